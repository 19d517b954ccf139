"""Lists that are made column by column say what each case's own answer says. The histories are invented."""

import csv
import io
import json
import random
from collections import Counter

import pytest
from stories import seeds, story
from support import MODEL, NASTY, REVIEWER, given, opened, split

import trisect


def rows_of(view, target=None):
    for columns in view.case_columns(target):
        for cells in zip(*columns.values(), strict=True):
            yield dict(zip(columns, cells, strict=True))


def check_columns(view):
    for target in view.model.targets:
        rows = list(rows_of(view, target))
        assert [row["case"] for row in rows] == [verdict.case for verdict in view.cases(target)]
        for row in rows:
            explained = view.explain(row["case"], target)
            # A list spells a category as its first case does.
            assert [text.lower() for text in row.pop("reasons")] == [text.lower() for text in explained.reasons]
            assert row == {name: getattr(explained, name) for name in row}


@pytest.mark.parametrize("seed", seeds(4))
def test_columns_give_each_cases_decision_and_reasons(seed):
    model, events = story(seed)
    engine = trisect.create(":memory:", model)
    engine.append(*events)
    check_columns(engine)


BY_SIZE = {"losses": {"accept": 10, "defer": 3, "reject": {"per": "size", "rate": 1}}, "thresholds": None}


@pytest.mark.parametrize("reviewer", [REVIEWER, REVIEWER | BY_SIZE], ids=["thresholds", "amounts"])
def test_columns_give_the_reasons_of_a_scorecard_and_of_an_assessment(reviewer):
    chance = random.Random(1)
    engine = given(reviewer, estimator="scorecard")
    for number in range(120):
        size = chance.randrange(30)
        outcome = "t" if chance.randrange(30) < size else "outside"
        engine.append(opened(f"c{number}", outcome, colour=chance.choice(["red", "blue", "grey", None]), size=size))
    engine.append(opened("no size", colour="red"))
    engine.append({"type": "fitted"}, {"type": "assessed", "where": {"colour": "grey"}, "probability": 0.5})
    assert all(split(engine))
    check_columns(engine)


def test_restated_columns_cite_an_action_by_its_real_position():
    action = {"type": "acted", "case": "a", "decision": "accept", "at": "2024-01-02"}
    engine = given(opened("a", at="2024-01-01"), opened("b", at="2024-03-01"), action)
    (row,) = rows_of(engine.as_of("2024-02-01"))
    assert [action.position for action in row["actions"]] == [4]


def test_columns_stay_at_the_position_of_the_call():
    engine = given(opened("a"))
    tables = engine.case_columns()
    engine.append(opened("b"))
    assert [table["case"] for table in tables] == [["a"]]


@pytest.mark.slow
def test_no_case_is_lost_or_repeated_between_batches():
    """Each case is a block of its own, so its outcome alone decides it."""
    chance = random.Random(1)
    decision_of = {"t": "accept", "pending": "defer", "outside": "reject"}
    outcomes = {f"c{number}": chance.choice(list(decision_of)) for number in range(21_000)}
    engine = given(REVIEWER, *(opened(case, outcome, colour=case) for case, outcome in outcomes.items()))
    start = engine.position
    withdrawn = chance.sample(list(outcomes), 500)
    engine.append(*({"type": "withdrawn", "case": case} for case in withdrawn))
    expected = {case: decision_of[outcome] for case, outcome in outcomes.items()}
    for case in withdrawn:
        del expected[case]

    assert [(row["case"], row["decision"]) for row in rows_of(engine)] == list(expected.items())
    assert [(verdict.case, verdict.decision) for verdict in engine.each_case()] == list(expected.items())
    assert [(rule.where["colour"], rule.decision) for rule in engine.rules()] == list(expected.items())
    assert list(engine.reasons(outcomes)) == list(expected)
    sizes = Counter(expected.values())
    assert split(engine) == (sizes["accept"], sizes["defer"], sizes["reject"])
    assert {difference.case for difference in engine.diff(start).cases} == set(withdrawn)


@pytest.mark.parametrize("options", [(), ("--order-by", "opened")])
def test_awkward_text_reads_back_from_csv_as_text(run, options):
    as_written = {
        "a,b": "a,b",
        'say "no"': 'say "no"',
        "=1+1": "'=1+1",
        'x; "@y': "x;' \"@y",
        "a-b": "a-b",
        "-1,5": "-1,5",
        "1": "1",
    }
    with trisect.create("log.db", MODEL) as engine:
        engine.append(*map(opened, as_written), {"type": "acted", "case": "1", "decision": "accept", "note": NASTY})
    rows = list(csv.DictReader(io.StringIO(run("cases", "log.db", "--csv", *options).stdout)))
    assert [row["case"] for row in rows] == list(as_written.values())
    assert [row["action_note"] for row in rows] == [""] * 6 + ["'" + NASTY.replace("\x1b", "\\x1b")]
    assert {(row["probability"], row["member_count"], row["conflict"]) for row in rows} == {("", "0", "false")}


def test_an_id_with_a_control_character_is_not_taken_for_another():
    ids = ["a", "a\0b", "a\1\3b", "a\1\2b", "a\1b", "a\1\0", "a\\u0000b", "\U0001f600"]
    engine = given(*map(opened, ids))
    for case in ids:
        assert [row.case for row in engine.cases(ids=[case])] == [case]
        assert list(engine.reasons([case])) == [case]
    assert [row["case"] for row in rows_of(engine)] == ids


def test_json_rows_are_each_results_plain_data(run):
    model = MODEL | {"attributes": {'100% "sure"': {}, "size": {"cuts": [10, 20]}}, "targets": ["t", "u"]}
    with trisect.create("log.db", model) as engine:
        engine.append(REVIEWER, REVIEWER | {"reviewer": "%s"})
        for number, outcome in enumerate(["t", "u", "outside", "pending"] * 3):
            values = {'100% "sure"': [NASTY[:20], None][number % 2], "size": [None, 5, 15.5][number % 3]}
            engine.append(opened(f"c{number}", outcome, **values))
        engine.append({"type": "acted", "case": "c3", "target": "u", "decision": "accept", "note": NASTY})
        expected = [json.dumps(row) for row in engine.cases().to_dicts()]
    assert run("cases", "log.db", "--json").stdout == "[\n" + ",\n".join(expected) + "\n]\n"
