"""A case's rows may come in several files, in any order. The data are invented, but for the sepsis history."""

import csv
import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from support import REVIEWER, SHARED, needs_shared, table

import trisect
from trisect.projections import fold

START = date(2023, 1, 1)
DAYS = 60
COLUMNS = {"id": "id", "time": "when", "attributes": ["colour"]}
AS_RECORDED = ("position", "head")
STATES = {"enters": "state=bad", "leaves": "state=cured", "ends": "state=closed", "withdraws": "state=void"}


def day(number):
    return START + timedelta(days=number)


def rows(*lines):
    """From texts such as "A,3,red,bad", where 3 is the number of a day."""
    parts = [[*line.split(","), "", ""] for line in lines]
    return [{"id": id_, "when": day(int(n)), "colour": colour, "state": state} for id_, n, colour, state, *_ in parts]


def new_log(**settings):
    """Its layout names every state already, so that a file need not have them all."""
    layout = {option: {"state": [condition.split("=")[1]]} for option, condition in STATES.items()}
    model = {"targets": ["bad"], "attributes": ["colour"], "estimator": "ratio", "layout": layout}
    model["transfers"] = {"cure": {"out_of": "bad"}}
    engine = trisect.create(":memory:", model | settings)
    engine.append(REVIEWER)
    return engine


def load(engine, *files):
    return [trisect.import_table(engine, file, **COLUMNS) for file in files][-1]


def random_history(chance):
    history = []
    for number in range(30):
        days = sorted(chance.sample(range(DAYS), chance.randint(1, 5)))
        colours = chance.choices(["red", "red", "blue", ""], k=5)
        states = ["new", *chance.choices(["seen", "bad", "bad", "closed", "cured", "void"], k=4)]
        history += rows(
            *(f"c{number},{n},{colour},{state}" for n, colour, state in zip(days, colours, states, strict=False))
        )
    return sorted(history, key=lambda row: row["when"])


def by_period(history, chance):
    files = [[row for row in history if (row["when"] - START).days // 15 == period] for period in range(4)]
    chance.shuffle(files)
    return files


def by_chance(history, chance):
    files = [[], [], []]
    for row in history:
        chance.choice(files).append(row)
    return files


def overlapping(history, chance):
    """Each row is in one file or in several. All have the entries, or one could pass for a corrected export."""
    files = by_chance(history, chance)
    return [[row for row in history if row in file or row["state"] == "bad" or chance.random() < 0.3] for file in files]


def backtest(engine):
    return {name: part for name, part in engine.backtest().to_dict().items() if name not in AS_RECORDED}


def changes(engine, since, until):
    diff = engine.diff(since, until)
    members = diff.membership
    return diff.matrix, members.before, members.kept, members.after, Counter(diff.transfers)


@pytest.mark.parametrize("horizon", [None, "22d"])
@pytest.mark.parametrize("split", [by_period, by_chance, overlapping])
@pytest.mark.parametrize("seed", range(3))
def test_rows_split_into_files_in_any_order_answer_as_one_file_does(seed, split, horizon, monkeypatch):
    monkeypatch.setattr(fold, "_CHECKPOINT_EVERY", 16)
    chance = random.Random(seed)
    history = random_history(chance)
    whole, parts = (new_log(horizon=horizon) for _ in range(2))
    load(whole, history)
    said = []
    for file in split(history, chance):
        load(parts, file)
        said.append((datetime.now(UTC), parts.position, table(parts)))

    assert table(parts) == table(whole)
    for time in map(day, range(6, DAYS + 6, 7)):
        assert table(parts.as_of(time)) == table(whole.as_of(time)), time
    for until in (day(40), None):
        assert changes(parts, day(20), until) == changes(whole, day(20), until)
    assert backtest(parts) == backtest(whole)
    for when, position, answers in said:
        assert table(parts.known_at(when)) == table(parts.as_of(position)) == answers
    assert load(parts, history).appended == 0


def test_a_middle_file_does_not_overrule_a_later_row_that_changed_nothing():
    engine = new_log()
    oldest, middle = rows("A,1,red", "A,2,,bad"), rows("A,10,blue", "A,11,,cured")
    newest = rows("A,20,red", "A,21,,bad")
    load(engine, oldest, newest, middle)
    views = (engine.as_of(day(5)), engine.as_of(day(15)), engine)
    standing = [(view.decide("A").where["colour"], view.decide("A").outcome) for view in views]
    assert standing == [("red", "bad"), ("blue", "outside"), ("red", "bad")]
    assert [load(engine, file).appended for file in (oldest, middle, newest)] == [0, 0, 0]


@pytest.mark.parametrize(
    "files",
    [
        [("A,10,,closed", "A,11,,cured"), ("A,1,red", "A,2,,bad")],
        [("A,10,red", "A,40,,cured"), ("A,1,red", "A,2,,bad")],
        [("A,1,red",), ("A,40,,cured", "A,41"), ("A,9,,bad",)],
    ],
)
def test_a_row_that_takes_a_case_outside_counts_though_it_had_ended_or_matured(files):
    engine = new_log(horizon="20d")
    load(engine, *(rows(*file) for file in files))
    assert engine.decide("A").outcome == "outside"
    assert engine.as_of(day(9)).decide("A").outcome == "bad"


@pytest.fixture
def retold():
    """Two cases of which the later rows came first, with facts by hand and an action in between."""
    engine = new_log(horizon="30d", unobserved_after=["accept"])
    load(engine, rows("A,20,blue", "B,20,blue", "A,22,,bad"))
    engine.append(
        {"type": "revised", "case": "A", "values": {"colour": "green"}, "at": day(23), "by": "desk", "key": "k"},
        {"type": "acted", "case": "B", "decision": "accept", "at": day(24), "note": "Seen."},
        {"type": "clock_advanced", "at": day(40), "tag": "before"},
    )
    summary = load(engine, rows("A,1,red", "B,2,red"))
    assert (summary.opened, summary.retold, summary.matured) == (0, 2, 2)
    return engine


def test_facts_by_hand_and_actions_still_belong_to_the_case(retold):
    assert retold.decide("A").where["colour"] == "green"
    assert [row.event.by for row in retold.events("A") if row.event.at.date() == day(23)] == ["desk", "desk"]
    for view in (retold, retold.as_of(day(35))):
        assert (view.decide("B").outcome, len(view.decide("B").actions)) == ("pending", 1)
    retold.append({"type": "opened", "case": "C", "at": day(3), "outcome": "outside"})
    assert retold.backtest().cases == 2
    assert retold.diff("before").membership.moves == ()


def test_a_what_if_judges_a_retold_case_at_its_true_opening(retold):
    member = {"type": "opened", "case": "Z", "values": {"colour": "red"}, "at": day(-40), "outcome": "bad"}
    affected = retold.what_if(member, member | {"case": "Y", "values": {"colour": "blue"}}).affected()
    decided = [(row.case, row.at.date()) for row in affected]
    assert decided == [("A", day(1)), ("B", day(2)), ("B", day(24))]
    supposed = retold.what_if(without="before")
    assert not supposed.skipped
    assert supposed.as_of(day(5)).regions().cases == 2


def test_erasing_a_retold_case_leaves_a_log_that_replays(retold, tmp_path):
    token = retold.erase("A", keep_evidence=True).token
    retold.export(tmp_path / "log.jsonl")
    assert '"A\\"' not in (tmp_path / "log.jsonl").read_text()
    trisect.restore(tmp_path / "log.db", tmp_path / "log.jsonl")
    with trisect.connect(tmp_path / "log.db") as replayed:
        assert table(replayed) == table(retold)
    assert retold.as_of(day(5)).decide(token).outcome == "pending"


def test_a_message_gives_the_true_opening(retold):
    retold.append({"type": "opened", "case": "first", "at": day(0)})
    with pytest.raises(trisect.NotFound, match=f"on {day(2)}"):
        retold.as_of(day(1)).decide("B")


def test_an_opening_cannot_replace_an_earlier_one(retold):
    with pytest.raises(trisect.InvalidInput, match="Date it no later"):
        retold.append({"type": "opened", "case": "A", "replaces": True, "at": day(9)})


def test_a_scorecard_learns_from_each_case_once_and_at_its_true_decision_point():
    chance = random.Random(1)
    history = []
    for number in range(90):
        colour = chance.choice(["red", "blue"])
        state = "bad" if chance.random() < {"red": 0.9, "blue": 0.1}[colour] else "closed"
        history += rows(
            f"{number},{number},", f"{number},{number + 1},{colour}", f"{number},{number + 20},grey,{state}"
        )
    history.sort(key=lambda row: row["when"])
    whole, parts = (new_log(estimator="scorecard", decide_at="2d", horizon="25d") for _ in range(2))
    load(whole, history)
    load(parts, history[130:], history[:130])
    fits = [engine.append({"type": "fitted"}).steps[0].events[0] for engine in (whole, parts)]
    assert fits[0].precedents == fits[1].precedents
    assert fits[0].scorecards == fits[1].scorecards
    assert backtest(parts) == backtest(whole)


def test_an_outcome_that_a_later_export_fills_in_on_the_opening_row_is_not_too_soon():
    model = {"targets": ["bad"], "attributes": ["colour"], "estimator": "scorecard", "horizon": "9d", "decide_at": "1d"}
    engine = trisect.create(":memory:", model)
    for file in (rows("A,1,red", "B,1,red"), rows("A,1,red,bad", "B,1,red,good", "C,20,red")):
        trisect.import_table(engine, file, **COLUMNS, outcome="state", target="bad")
    engine.erase("A", keep_evidence=True)
    counts = engine.append({"type": "fitted"}).steps[0].events[0].precedents
    assert (counts.used, counts.too_soon) == (2, 0)


def test_rows_that_another_column_withdraws_are_not_counted_as_outside():
    results = [("bad", "kept"), ("good", "kept"), ("good", "void"), ("N/A", "void")]
    file = [{"id": n, "colour": "red", "result": result, "state": state} for n, (result, state) in enumerate(results)]
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["colour"]})
    summary = trisect.import_table(engine, file, id="id", outcome="result", use="colour", withdraws="state=void")
    assert 'Counted as outside the target: "good" (1).' in summary.notices


@pytest.mark.parametrize(("horizon", "outcome"), [(None, "pending"), ("15d", "outside")])
def test_a_blank_takes_back_an_outcome_that_the_file_could_have_known(horizon, outcome):
    def export(result, known):
        first, second = rows(f"A,1,red,{result}", "B,20,red,bad")
        return [first | {"known": known}, second | {"known": day(30)}]

    engine = trisect.create(":memory:", {"targets": ["bad"], "estimator": "ratio", "horizon": horizon})
    engine.append(REVIEWER)
    trisect.import_table(engine, export("bad", day(5)), **COLUMNS, outcome="state", outcome_time="known")
    start = engine.position
    summary = load(engine, export("", ""))
    assert engine.decide("A").outcome == outcome
    assert engine.diff(start).membership.after == {"B"}
    assert [row.case for row in engine.as_of(start).what_if(without=summary.taken_back).affected()] == ["B"]
    assert load(engine, export("", "")).appended == 0


@needs_shared
@pytest.mark.slow
def test_sepsis_in_two_periods_newest_first_answers_as_one_file_does():
    with (SHARED / "data" / "histories" / "sepsis.csv").open(newline="") as file:
        history = [row for row in csv.DictReader(file, delimiter=";") if row["Case ID"] < "D"]
    periods = [[], []]
    for row in history:
        periods[row["Complete Timestamp"] < "2014/07"].append(row)
    options = {"id": "Case ID", "time": "Complete Timestamp", "attributes": "Age,CRP", "enters": "Activity=Return ER"}
    attributes = {"Age": {"cuts": [70]}, "CRP": {"cuts": [100]}}
    model = {"targets": ["back"], "attributes": attributes, "estimator": "ratio", "horizon": "90d"}
    whole, parts = (trisect.create(":memory:", model) for _ in range(2))
    for engine, files in ((whole, [history]), (parts, periods)):
        engine.append(REVIEWER)
        summaries = [trisect.import_table(engine, file, **options) for file in files]
    assert summaries[-1].retold
    for time in ("2014-03-31", "2014-06-30", "2014-09-30", "2015-12-31"):
        assert table(parts.as_of(time)) == table(whole.as_of(time)), time
    assert backtest(parts) == backtest(whole)
    assert trisect.import_table(parts, history).appended == 0
