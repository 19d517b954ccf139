"""Classifying a table, the reasons, and the queue. The references are one-by-one questions and plain arithmetic."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path

import openpyxl
import pytest
from support import NASTY, REVIEWER, given, opened

import trisect

ESTIMATORS = ["scorecard", "ratio", "blended", "naive-bayes", {"kind": "given", "attribute": "score"}]
ATTRIBUTES = {"colour": {}, "size": {"cuts": [10, 20]}, "amount": {}, "score": {}, "sex": {"protected": True}}
PER_AMOUNT = {"accept": 3, "defer": 1, "reject": {"per": "amount", "rate": 0.5}}


def reviewer(name="r", **fields):
    return {"type": "reviewer_joined", "reviewer": name, **fields}


def losses(accept, defer, reject):
    return {"losses": {"accept": accept, "defer": defer, "reject": reject}}


def plain_losses(values):
    return 4, 1, 6


def mean_losses(values):
    if values["colour"] == "red":
        return 5, Fraction(5, 4), 9
    return 5, Fraction(5, 4), 6


def implied_losses(values):
    return 4, 1, 5


def amount_losses(values):
    return None if values["amount"] is None else (3, 1, Fraction(values["amount"], 2))


RED = {"where": {"colour": "red"}, **losses(8, 2, 18)}
PANELS = {
    plain_losses: [reviewer(**losses(4, 1, 6)), {"type": "assessed", "where": {"colour": "blue"}, "probability": 0.4}],
    mean_losses: [reviewer(weight=3, **losses(4, 1, 6)), reviewer("s", exceptions=[RED], **losses(8, 2, 6))],
    implied_losses: [reviewer(thresholds={"alpha": 0.75, "beta": 0.2})],
    amount_losses: [reviewer(losses=PER_AMOUNT)],
}


def invented_values(chance):
    return {
        "colour": chance.choice(["red", "green", "blue", None]),
        "size": chance.randrange(30),
        "amount": chance.choice([None, 1, 5, 12, 40]),
        "score": chance.choice([None, 0.1, 0.3, 0.45, 0.6, 0.9]),
        "sex": chance.choice("fm"),
    }


def invented_log(estimator, panel):
    """A log, and the values of its pending cases."""
    chance = random.Random(5)
    history = []
    for number in range(120):
        values = invented_values(chance)
        is_member = chance.random() < values["size"] / 40 + (0.2 if values["colour"] == "red" else 0)
        history.append(opened(f"h{number}", "t" if is_member else "outside", **values))
    pending = {f"p{number}": invented_values(chance) for number in range(40)}
    pending["odd"] = invented_values(chance) | {"colour": "mauve"}
    openings = [opened(case, **values) for case, values in pending.items()]
    engine = given(*panel, *history, *openings, attributes=ATTRIBUTES, use=["colour", "size"], estimator=estimator)
    return engine, pending


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("losses_of", PANELS)
def test_bulk_answers_agree_with_single_ones(estimator, losses_of):
    engine, pending = invented_log(estimator, PANELS[losses_of])
    position = engine.position
    classified = engine.classify([{"id": case, **values} for case, values in pending.items()], id="id")
    assert engine.position == position
    assert [row.case for row in classified] == list(pending)

    reasons = engine.reasons(pending)
    expected_queue = []
    for row in classified:
        verdict = engine.decide(row.case)
        assert (row.decision, row.label, row.probability) == (verdict.decision, verdict.label, verdict.probability)
        assert row.reasons == reasons[row.case]
        assert 1 <= len(row.reasons) <= 4
        assert "sex" not in str(row.reasons)
        if verdict.decision == "defer":
            expected_queue.append((row.case, *worth_and_fallback(verdict.probability, losses_of(pending[row.case]))))
    for row in classified[-3:]:
        assert engine.explain(values=pending[row.case]).reasons == engine.explain(row.case).reasons == row.reasons

    expected_queue.sort(key=lambda row: (row[1] is not None, -(row[1] or 0)))
    assert len(expected_queue) > 3
    assert [(row.case, row.worth, row.fallback) for row in engine.queue()] == expected_queue
    assert [row.case for row in engine.queue(limit=3)] == [case for case, _, _ in expected_queue[:3]]


def worth_and_fallback(p, three_losses):
    if p is None or three_losses is None:
        return None, None
    wrong_accept, review, wrong_reject = three_losses
    accepting = (1 - p) * wrong_accept
    rejecting = p * wrong_reject
    return min(accepting, rejecting) - review, "accept" if accepting <= rejecting else "reject"


def test_the_queue_leaves_out_what_is_settled_and_measures_waits():
    engine = given(REVIEWER, *(opened(case, at=f"2024-01-0{day}", colour=case) for day, case in enumerate("abcde", 1)))
    engine.append(
        {"type": "acted", "case": "a", "decision": "accept", "at": "2024-01-07"},
        {"type": "withdrawn", "case": "b", "at": "2024-01-07"},
        {"type": "migrated_in", "case": "c", "at": "2024-01-07"},
    )
    assert [row.case for row in engine.queue()] == ["d", "e"]
    earlier = engine.as_of("2024-01-06T00:00").queue(limit=2)
    assert [(row.case, row.waited) for row in earlier] == [("a", timedelta(5)), ("b", timedelta(4))]
    engine.erase("d")
    assert [row.case for row in engine.queue()] == ["e"]


def test_an_empty_panel_and_an_empty_log():
    assert given().queue() == ()
    (row,) = given(opened("a", "t", colour="red"), opened("b", colour="red")).queue()
    assert (row.case, row.worth, row.fallback) == ("b", None, None)


def test_a_history_is_decided_on_each_rows_values_at_its_time():
    engine = given(REVIEWER, opened("r", "t", "2024-01-01", colour="red", size=1))
    engine.append(opened("g", "outside", "2024-01-01", colour="green", size=1))
    engine.append(opened("known", at="2024-01-02", colour="red", size=1))
    rows = [
        {"id": "new", "on": "2024-02-04", "colour": None, "size": 2},
        {"id": "known", "on": "2024-02-03", "colour": None, "size": 3},
        {"id": "new", "on": "2024-02-02", "colour": "green", "size": None},
        {"id": "new", "on": "2024-02-01", "colour": "red", "size": 1},
    ]
    classified = engine.classify(rows, id="id", time="on")
    assert [row.decision for row in classified] == ["reject", "accept", "reject", "accept"]


def test_a_row_that_an_import_would_refuse_is_refused():
    engine, _ = invented_log(ESTIMATORS[-1], PANELS[plain_losses])
    good = {"colour": "red", "size": 1, "score": 0.5}
    with pytest.raises(trisect.InvalidInput, match=r"row 2: .*35 is not a probability"):
        engine.classify([good, good | {"score": 35}])
    with pytest.raises(trisect.InvalidInput, match=r"row 2: .*big.* is not a number"):
        engine.classify([good, good | {"size": "big"}])
    with pytest.raises(trisect.InvalidInput, match=r"no column for .*size"):
        engine.classify([{"colour": "red", "score": 0.5}])
    with pytest.raises(trisect.InvalidInput, match="unknown option"):
        engine.classify([good], losses="1,2,3")
    with pytest.raises(trisect.InvalidInput, match="either a case or values"):
        engine.explain("p1", values=good)


@pytest.fixture
def log(run):
    Path("old.csv").write_text("id;size;result\na;1,5;bad\nb;1.200,5;good\nc;n/a;good\nd;2,5;\ne;7,5;\n")
    options = ["--id", "id", "--outcome", "result", "--target", "bad", "--missing", "n/a", "--estimator", "ratio"]
    run("import", "log.db", "old.csv", *options, "--cuts", "size=5,100", "--losses", "4,1,6")


def read_csv(text, **options):
    return list(csv.DictReader(io.StringIO(text, newline=""), **options))


def test_a_file_is_read_by_the_kept_layout_and_its_columns_are_kept(run, log):
    notes = [NASTY, "two\nlines", "<r>x</r>"]
    with open("new.csv", "w", newline="") as file:
        rows = zip(["007", "x", "y"], ["1.200", "-1,5", "n/a"], notes, [1, 2, 3], strict=True)
        csv.writer(file, delimiter=";").writerows([["id", "Size", "decision", "count"], *rows])

    printed = json.loads(run("classify", "log.db", "new.csv", "--json").stdout)
    assert [(row["case"], row["decision"]) for row in printed] == [("007", "reject"), ("x", "accept"), ("y", "reject")]

    run("classify", "log.db", "new.csv", "-o", "out.csv")
    written = read_csv(Path("out.csv").read_text(), delimiter=";")
    assert [row["decision"] for row in written] == [f"'{NASTY}", *notes[1:]]
    assert (written[1]["Size"], written[1]["trisect_decision"], written[1]["probability"]) == ("-1,5", "accept", "1,0")

    run("classify", "log.db", "new.csv", "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:2]] == [("007", "s"), ("1.200", "s")]
    assert (sheet["C2"].data_type, sheet["C4"].value, sheet["D3"].value, sheet["H3"].value) == ("s", notes[2], 2, 1)


def test_a_workbooks_types_are_kept(run, log):
    book = openpyxl.Workbook()
    book.active.append(["id", "size", "received", "code"])
    book.active.append(["n", 1.5, datetime(2024, 3, 4, 9, 30), "12"])
    book.save("new.xlsx")
    run("classify", "log.db", "new.xlsx", "-o", "out.xlsx")
    _, row = openpyxl.load_workbook("out.xlsx").active.values
    assert row[:6] == ("n", 1.5, datetime(2024, 3, 4, 9, 30), "12", "n", "accept")


def test_neither_the_input_nor_a_log_is_overwritten(run, log):
    Path("link.csv").symlink_to("old.csv")
    Path("log.csv").write_bytes(Path("log.db").read_bytes())
    for name in ("old.csv", "link.csv", "log.db", "log.csv"):
        before = Path(name).read_bytes()
        run("classify", "log.db", "old.csv", "-o", name, status=2)
        assert Path(name).read_bytes() == before


def test_the_commands_csv(run, log):
    (queued,) = read_csv(run("queue", "log.db", "--limit", "30", "--csv").stdout)
    assert (queued["case"], queued["worth"], queued["fallback"]) == ("e", "", "")
    assert "it needs a person" in run("queue", "log.db").stdout
    listed = read_csv(run("cases", "log.db", "--csv").stdout)
    classified = read_csv(run("classify", "log.db", "old.csv", "--csv").stdout)
    assert [row["reasons"] for row in listed] == [row["reasons"] for row in classified]
    assert "1 of 1 case" in listed[0]["reasons"]
