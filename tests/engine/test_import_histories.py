"""When a history's outcomes were known, what ends a case, and files that come late or corrected."""

import random
import re
import shlex
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from support import INPUTS, sql, table

import trisect

COLUMNS = {"id": "id", "time": "on", "use": "k", "target": "bad"}
OUTCOMES = COLUMNS | {"outcome": "y"}
DATED_OUTCOMES = OUTCOMES | {"outcome_time": "then"}
STAYS = COLUMNS | {"enters": "y=admitted"}
RATIO = {"estimator": "ratio", "thresholds": (0.6, 0.3)}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(*lines):
    """From texts such as "A,2020-01-01,x,bad,2020-02-01". What is left out is blank."""
    return [dict(zip(("id", "on", "k", "y", "then"), [*line.split(","), "", ""], strict=False)) for line in lines]


def load(source, log="log.db", **options):
    return trisect.import_table(log, source, **options)


def facts(log="log.db"):
    """Each event about a case, as its case, its type and its day, in the order of the log."""
    query = "SELECT json_extract(body, '$.case') AS id, type, date(at / 1000000, 'unixepoch') FROM events WHERE id > ''"
    return [" ".join(fact) for fact in sql(log, query)]


def outcomes(log="log.db"):
    with trisect.connect(log) as engine:
        return {verdict.case: verdict.outcome for verdict in engine.cases()}


def day(number):
    return (date(2020, 1, 1) + timedelta(days=number)).isoformat()


def test_an_outcome_on_the_opening_row_needs_its_time():
    history = rows("A,2020-01-01,x,bad,2020-02-01", "B,2020-01-02,x,good,2020-02-02")
    with pytest.raises(trisect.InvalidInput, match=r"--outcome-time.*--horizon.*--outcomes-known-at-once"):
        load(history, **OUTCOMES)
    assert not Path("log.db").exists()

    remedies = [({"outcome_time": "then"}, 0), ({"horizon": "30d"}, 0), ({"outcomes_known_at_once": True}, 2)]
    for number, (remedy, known_on_the_second_day) in enumerate(remedies):
        load(history, f"{number}.db", **OUTCOMES, **remedy)
        load(rows("C,2020-03-01,x,bad,2020-03-01"), f"{number}.db")
        with trisect.connect(f"{number}.db") as engine:
            assert engine.as_of("2020-01-02").regions().evidence == known_on_the_second_day


def test_so_does_one_in_a_later_file_and_one_that_a_condition_gives():
    load(rows("A,2020-01-01,x", "A,2020-01-02,x,bad"), **OUTCOMES)
    with pytest.raises(trisect.InvalidInput, match="day one"):
        load(rows("B,2019-01-01,x,bad"))
    with pytest.raises(trisect.InvalidInput, match="day one"):
        load(rows(*(f"{number},{day(number)},x,admitted" for number in range(10))), "other.db", **STAYS)


def test_so_does_one_that_a_later_export_fills_in_on_the_opening_row():
    load(rows("A,2020-01-01,x"), **OUTCOMES)
    with pytest.raises(trisect.InvalidInput, match="day one"):
        load(rows("A,2020-01-01,x,bad"))
    load(rows("A,2020-01-01,x,bad,2020-02-01"), outcome_time="then")
    assert facts() == ["A opened 2020-01-01", "A migrated_in 2020-02-01"]


def invented(chance, count, prefix=""):
    """Cases of two kinds, one a day, with outcomes that come within 40 days."""
    lines = []
    for number in range(count):
        kind = chance.choice("ab")
        outcome = "bad" if chance.random() < {"a": 0.85, "b": 0.1}[kind] else "good"
        lines.append(f"{prefix}{number},{day(number)},{kind},{outcome},{day(number + chance.randrange(40))}")
    return rows(*lines)


@pytest.mark.parametrize("estimator", ["ratio", "blended", "scorecard"])
def test_under_a_horizon_an_outcome_counts_only_at_maturity(estimator):
    """Reversing the outcomes of the cases that open from day 70 changes nothing until the first of them matures."""
    history = invented(random.Random(1), 120)
    opposite = {"bad": "good", "good": "bad"}
    changed = history[:70] + [row | {"y": opposite[row["y"]]} for row in history[70:]]
    answers = []
    for log, source in (("a.db", history), ("b.db", changed)):
        load(source, log, **OUTCOMES, horizon="50d", estimator=estimator, losses=(1, 0.3, 1))
        with trisect.connect(log) as engine:
            decided = [(verdict.decision, verdict.probability) for verdict in engine.cases()]
            fits = sql(log, "SELECT position, body FROM events WHERE type = 'fitted'")
            answers.append((decided, fits, engine.regions().members, engine.backtest().cost))
            assert engine.regions().evidence == 69
    assert answers[0] == answers[1]


def test_ending_leaves_a_member_in_the_target():
    stays = rows(
        *("A,2020-01-01,x", "A,2020-01-02,,admitted", "A,2020-01-03,,released"),
        *("B,2020-01-01,x", "B,2020-01-03,,released"),
        *("C,2020-01-01,x", "C,2020-01-02,,released", "C,2020-01-04,,admitted", "C,2020-01-05,,released"),
        "D,2020-01-05,x",
    )
    with pytest.raises(trisect.InvalidInput, match=r"undo 2 of 2 entries.*--ends") as refusal:
        load(stays, **STAYS, leaves="y=released")
    load(stays, **STAYS, ends="y=released")
    assert outcomes() == {"A": "bad", "B": "outside", "C": "bad", "D": "pending"}
    assert load(stays).appended == 0
    assert load(rows("A,2020-02-01,,released")).appended == 0

    Path("model.yaml").write_text(str(refusal.value).split("--model file: ")[1])
    load(stays, "way-out.db", **STAYS, leaves="y=released", model="model.yaml")
    assert outcomes("way-out.db")["A"] == "outside"


def test_ends_mends_a_log_that_began_with_leaves():
    load(rows("A,2020-01-01,x", "A,2020-01-02,,admitted", "B,2020-01-02,x,released"), **STAYS, leaves="y=released")
    with pytest.raises(trisect.InvalidInput, match="--ends"):
        load(rows("A,2020-01-03,,released"))
    load(rows("A,2020-01-03,,released"), ends="y=released")
    assert outcomes() == {"A": "bad", "B": "outside"}


def test_ending_lets_a_transfer_fire_first():
    transfers = {"arrears": {"into": "bad", "when": {"k": "unpaid"}}}
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["k"], "transfers": transfers})
    history = rows("A,2020-01-01,new", "B,2020-01-01,new", "A,2020-01-02,unpaid,closed", "B,2020-01-02,paid,closed")
    load(history, engine, id="id", time="on", ends="y=closed")
    assert [verdict.outcome for verdict in engine.cases()] == ["bad", "outside"]


@pytest.mark.parametrize("columns", [{"id": "id", "use": "k", "outcome": "y"}, DATED_OUTCOMES])
def test_a_withdrawn_case_is_no_evidence(columns):
    history = rows("A,2020-01-01,x,bad,2020-02-01", "B,2020-01-01,x,Refused", "C,2020-01-01,x,refused,2020-01-09")
    summary = load(history, **columns, withdraws="y=refused")
    assert (summary.opened, summary.withdrawals, len(summary.regions)) == (3, 2, 1)
    assert outcomes() == {"A": "bad"}
    assert ("C withdrawn 2020-01-09" in facts()) == ("time" in columns)
    assert load(history).appended == 0


def test_who_ran_an_import_is_recorded_and_not_kept():
    load(rows("A,2020-01-01,x"), **OUTCOMES, **RATIO, by="desk")
    load(rows("B,2020-01-02,x"))
    assert sql("log.db", "SELECT type, json_extract(body, '$.by'), json_extract(body, '$.note') FROM events") == [
        ("configured", "desk", None),
        ("reviewer_joined", "desk", None),
        ("opened", "import", None),
        ("opened", "import", None),
    ]


@pytest.mark.parametrize("change", [{"thresholds": (0.4, 0.3)}, {"estimator": "blended"}, {"losses": (1, 0.9, 5)}])
def test_a_change_of_rules_is_dated_when_it_is_made(change):
    history = rows("A,2020-01-01,x,bad,2020-02-01", "B,2020-01-01,x,good,2020-02-01", "C,2020-03-01,x")
    load(history, **DATED_OUTCOMES, **RATIO)
    with trisect.connect("log.db") as engine:
        before, start, began = table(engine), engine.position, datetime.now(UTC)
        load(rows("D,2020-08-01,x"), engine, **change)
        assert table(engine.as_of("2020-06-30")) == before
    query = "SELECT at FROM events WHERE position > ? AND type IN ('configured', 'reviewer_amended')"
    ((at,),) = sql("log.db", query, start)
    assert at / 1e6 >= began.timestamp()
    assert facts()[-1] == "D opened 2020-08-01"


def by_case(log):
    return sorted(facts(log), key=lambda fact: fact.split()[0])


@pytest.mark.parametrize("horizon", [None, "25d"])
@pytest.mark.parametrize("seed", range(3))
def test_files_in_any_order_record_what_one_file_does(seed, horizon):
    chance = random.Random(seed)
    history = invented(chance, 60)
    options = DATED_OUTCOMES | RATIO | {"horizon": horizon}
    load(history, "whole.db", **options)
    files = [history[:20], history[20::2], history[21::2]]
    chance.shuffle(files)
    for file in files:
        load(file, **options)
    assert by_case("log.db") == by_case("whole.db")
    with trisect.connect("log.db") as engine:
        assert not engine.what_if(without=2).skipped  # Without the reviewer, every fact still applies.


@pytest.mark.parametrize("horizon", [None, "320d"])
def test_a_backfill_records_what_one_file_does(horizon):
    older, newer = ((INPUTS / f"backfill-{year}.csv") for year in (2023, 2024))
    Path("both.csv").write_text(older.read_text() + newer.read_text().partition("\n")[2])
    options = {"id": "id", "time": "opened", "outcome_time": "closed", "outcome": "result", "target": "bad"}
    for log, file in (("log.db", newer), ("log.db", older), ("whole.db", "both.csv")):
        load(file, log, **options, **RATIO, use="kind", horizon=horizon)
    assert by_case("log.db") == by_case("whole.db")


def test_rows_from_before_a_case_was_opened_are_pointed_out():
    """An id that was opened twice is the one whose story cannot be told afresh."""
    load(rows("A,2020-02-01,x"), **OUTCOMES)
    with trisect.connect("log.db") as engine:
        engine.append({"type": "withdrawn", "case": "A"}, {"type": "opened", "case": "A", "values": {"k": "x"}})
    assert any('before the log opened 1 case: "A"' in notice for notice in load(rows("A,2020-01-01,x")).notices)


MISTAKEN = rows("A,2020-01-01,x,bad,2020-01-20", "B,2020-03-01,x")


@pytest.mark.parametrize("when", ["", "2020-01-10", "2020-01-20"])
def test_a_corrected_export_takes_an_outcome_back_and_says_how_to_see_whom_it_hurt(run, when):
    load(MISTAKEN, **DATED_OUTCOMES, **RATIO, horizon="30d")
    corrected = rows(f"A,2020-01-01,x,good,{when}", "B,2020-03-01,x")
    summary = load(corrected)
    assert outcomes()["A"] == "outside"
    assert [(position,) for position in summary.taken_back] == sql(
        "log.db", "SELECT position FROM events WHERE type = 'migrated_in'"
    )
    assert load(corrected).appended == 0

    (command,) = re.findall(r"run:\ntrisect (.*)", "\n".join(summary.notices))
    answer = run(*shlex.split(command), "--json").stdout
    assert re.search(r'"affected": \[\s*{\s*"case": "B"', answer)

    load(MISTAKEN)
    assert outcomes()["A"] == "bad"


def test_a_history_that_has_lost_its_entering_row_takes_the_entry_back():
    opening, entering, ending = rows("A,2020-01-01,x", "A,2020-01-02,,admitted", "A,2020-01-03,,released")
    load([opening, entering, ending], **STAYS, ends="y=released")
    assert load([ending]).appended == 0
    assert load([opening, ending]).taken_back
    assert outcomes() == {"A": "outside"}


def test_a_blank_takes_nothing_back_and_the_summary_says_what_does():
    load(MISTAKEN, **DATED_OUTCOMES, **RATIO)
    summary = load(rows("A,2020-01-01,x"))
    assert summary.appended == 0
    assert any('give it as "outside"' in notice for notice in summary.notices)
    assert load(rows("A,2020-01-01,x,outside,2020-01-20")).taken_back


def test_an_older_export_is_not_taken_for_a_correction():
    def export(outcome):
        return rows(*(f"{number},{day(number)},x,{outcome}" for number in range(10)))

    load(export("bad,2020-06-01"), **DATED_OUTCOMES, **RATIO, horizon="365d")
    with pytest.raises(trisect.InvalidInput, match="older export"):
        load(export("good"))
    assert len(load(export("good,2020-06-01")).taken_back) == 10
