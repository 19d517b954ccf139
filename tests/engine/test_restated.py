"""Answers as of a time cover every fact dated up to it, in whatever order the facts arrived. The data are invented."""

import csv
import json
import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

import pytest
from stories import seeds, step_ends, told
from support import INPUTS, REVIEWER, SHARED, given, needs_shared, opened, table

import trisect
from trisect.projections import fold

START = date(2023, 1, 1)
DAYS = 120
TODAY = datetime.now(UTC).date()


def day(number):
    return START + timedelta(days=number)


def random_history(chance):
    """Rows of an event log: each case opens, may change its colour, and may become bad."""
    rows = []
    for number in range(40):
        when = chance.randrange(DAYS - 30)
        colour = chance.choice(["red", "blue", "green"])
        states = ["new", *chance.sample(["checked", "checked", "bad"], chance.randrange(4))]
        for state in states:
            rows.append({"id": f"c{number}", "when": day(when), "colour": colour, "state": state})
            when += chance.randrange(1, 10)
            colour = chance.choice([colour, colour, "red"])
    return sorted(rows, key=lambda row: row["when"])


def split_by_case(rows, chance):
    """Each case's rows go in one file: by branch, or by the period in which it opened. The files are shuffled."""
    by_period = chance.random() < 0.5
    file_of = {}
    files = [[], [], []]
    for row in rows:
        choice = (row["when"] - START).days // 31 if by_period else chance.randrange(3)
        files[file_of.setdefault(row["id"], choice)].append(row)
    chance.shuffle(files)
    return [file for file in files if file]


def new_log(horizon):
    model = {"targets": ["bad"], "attributes": ["colour"], "estimator": "ratio", "horizon": horizon}
    engine = trisect.create(":memory:", model)
    engine.append(REVIEWER)
    return engine


def load(engine, rows):
    trisect.import_table(engine, rows, id="id", time="when", attributes=["colour"], enters={"state": "bad"})


def happen_today(engine, kind, case, tokens):
    """An action, a new reviewer or an erasure. `tokens` learns which id an erased case had."""
    if kind == "action":
        engine.append({"type": "acted", "case": case, "decision": "accept", "note": "Today."})
    elif kind == "reviewer":
        engine.append({"type": "reviewer_joined", "reviewer": case, "thresholds": {"alpha": 0.2, "beta": 0.1}})
    else:
        tokens[engine.erase(case).token] = case


def standing(view, tokens):
    """Every case's decision and evidence, under the id that it was imported with."""
    return {tokens.get(case, case): row for (case, _), row in table(view).items()}


def changes_between(engine, since, until, tokens):
    diff = engine.diff(since, until)
    members = diff.membership
    ids = [{tokens.get(case, case) for case in cases} for cases in (members.before, members.kept, members.after)]
    differing = {tokens.get(row.case, row.case): (row.before, row.after, row.outcome_after) for row in diff.cases}
    return diff.matrix, ids, differing, Counter(diff.transfers)


def counted_by_hand(rows, time):
    """Without a horizon the evidence is the bad cases alone, so each colour's count is easy to make."""
    colours = {row["id"]: row["colour"] for row in rows if row["when"] <= time}
    bad = {row["id"] for row in rows if row["when"] <= time and row["state"] == "bad"}
    members = Counter(colours[case] for case in bad)
    return {case: members[colour] for case, colour in colours.items()}


@pytest.mark.parametrize("horizon", [None, "12d"])
@pytest.mark.parametrize("seed", range(5))
def test_a_history_split_into_files_in_any_order_answers_as_one_file_does(seed, horizon, monkeypatch):
    monkeypatch.setattr(fold, "_CHECKPOINT_EVERY", 16)
    chance = random.Random(seed)
    rows = random_history(chance)
    split = new_log(horizon)
    whole = new_log(horizon)
    load(whole, rows)
    tokens = {}
    said = []
    for file in split_by_case(rows, chance):
        load(split, file)
        cases = chance.sample(sorted({row["id"] for row in file}), 3)
        for kind, case in zip(("action", "reviewer", "erasure"), cases, strict=True):
            if chance.random() < 0.7:
                happen_today(split, kind, case, tokens)
                happen_today(whole, kind, case, tokens)
        said.append((datetime.now(UTC), standing(split, tokens)))

    times = [day(number) for number in range((rows[0]["when"] - START).days, DAYS, 9)]
    assert any(split.as_of(time).restated for time in times)
    for time in times:
        assert whole.as_of(time).restated == 0
        answers = standing(split.as_of(time), tokens)
        assert answers == standing(whole.as_of(time), tokens), time
        if horizon is None:
            assert {case: row[2] for case, row in answers.items()} == counted_by_hand(rows, time)
    for since, until in (times[1:3], (times[3], times[-1])):
        assert changes_between(split, since, until, tokens) == changes_between(whole, since, until, tokens)
    for when, answers in said:
        assert standing(split.known_at(when), tokens) == answers


@pytest.mark.parametrize("seed", seeds(6)[::2])
def test_a_copy_taken_back_to_a_checkpoint_goes_on_as_the_log_did(seed, monkeypatch):
    """A what-if of nothing is such a copy, and the same later events must bring it to the same end."""
    monkeypatch.setattr(fold, "_CHECKPOINT_EVERY", 8)
    engine, _, receipts = told(seed, length=50)
    for done in (len(receipts) - 30, len(receipts) - 12):
        position = step_ends(receipts[:done])[-1]
        later = [event for event, _ in receipts[done:]]
        assert table(engine.as_of(position).what_if(*later)) == table(engine)


@pytest.fixture
def interrupted():
    """The first half of 2024, an action today at position 5, the second half, and a case of 2023."""
    return given(
        REVIEWER,
        opened("spring", "t", "2024-03-01", colour="red"),
        opened("june", at="2024-06-01", colour="red"),
        {"type": "acted", "case": "june", "decision": "accept", "tag": "today"},
        opened("autumn", "outside", "2024-10-01", colour="red"),
        {"type": "migrated_in", "case": "june", "at": "2024-11-01", "via": "audit"},
        opened("next year", "outside", "2025-02-01", colour="red"),
        opened("last year", "outside", "2023-05-01", colour="red"),
    )


def test_a_restated_answer_is_marked_and_cites_the_real_log(interrupted):
    view = interrupted.as_of("2024-12-31")
    regions = view.regions()
    assert (view.restated, view.position, regions.cases, regions.position) == (3, 9, 4, 9)
    assert regions.head == interrupted.regions().head
    assert view.decide("june").probability == Fraction(2, 4)
    answers = [regions, view.explain("june"), *view.cases(), *view.rules(), *view.regions(by="colour")]
    assert {answer.to_dict()["restated"] for answer in answers} == {3}
    assert view.events("june") == (interrupted.events("june")[0], interrupted.events("june")[2])
    assert [(entry.event_position, entry.decision) for entry in view.history("june")] == [(4, "accept"), (9, "defer")]
    assert view.decide("june").actions == ()


def test_positions_and_tags_stay_what_the_system_said(interrupted):
    for view in (interrupted.as_of(5), interrupted.as_of("today"), interrupted.as_of("2024-12-31").as_of(5)):
        assert (view.restated, view.regions().cases, len(view.decide("june").actions)) == (0, 2, 1)
    assert interrupted.regions().restated == 0


def test_both_kinds_of_time_together_use_only_what_was_recorded_by_then(interrupted):
    then = datetime.now(UTC)
    interrupted.append(opened("found later", at="2024-07-01", colour="red"))
    assert interrupted.as_of("2024-12-31").regions().cases == 5
    assert interrupted.known_at(then).as_of("2024-12-31").regions().cases == 4
    assert interrupted.as_of("2024-12-31").known_at(then).regions().cases == 4


def test_a_time_before_the_first_event_in_the_log_finds_a_backfill(interrupted):
    assert [row.case for row in interrupted.as_of("2023-12-31").cases()] == ["last year"]
    with pytest.raises(trisect.InvalidInput, match="Choose 2023-05-01 or later"):
        interrupted.as_of("2022-12-31")


def test_messages_about_a_restated_view_speak_of_its_time(interrupted):
    view = interrupted.as_of("2024-12-31")
    with pytest.raises(trisect.NotFound, match="not yet there as of 2024-12-31: it opened at position 8, on 2025-02"):
        view.decide("next year")
    with pytest.raises(trisect.InvalidInput, match="no event at position 5 counts as of 2024-12-31"):
        view.what_if(without=5)


def test_a_window_between_times_holds_just_the_facts_dated_inside_it(interrupted):
    diff = interrupted.diff("2024-10-15", "2024-12-31")
    assert [(move.case, move.position) for move in diff.membership.moves] == [("june", 7)]
    assert [row.case for row in diff.cases if row.before is None] == []
    assert [row.case for row in interrupted.diff("2024-12-31").cases if row.before is None] == ["next year"]
    assert interrupted.diff("2024-12-31").restated == 3
    assert [flow.cases for flow in interrupted.flows("2024-10-15")] == [1]
    assert interrupted.flows("2024-11-15") == ()
    events = interrupted.lineage(since="2024-10-15", until="2024-12-31").nodes(data=True)
    assert [node["position"] for _, node in events if node["kind"] == "event"] == [7]
    with pytest.raises(trisect.InvalidInput, match="Swap them"):
        interrupted.diff("2024-12-31", "2024-10-15")


def test_a_what_if_on_a_restated_view_takes_real_positions(interrupted):
    supposed = interrupted.as_of("2024-12-31").what_if(without=9)
    assert [row.case for row in supposed.cases()] == ["spring", "june", "autumn"]
    assert supposed.restated == 3


def test_a_late_event_does_not_make_a_new_case_wait_since_before_it_opened():
    engine = given(REVIEWER, opened("old", "t", "2024-01-01", colour="red"), opened("new", colour="red"))
    engine.append(opened("older", "outside", "2022-01-01", colour="red"))
    waits = {row.case: row for row in engine.cases(unattended=True)}
    assert waits["new"].waited < timedelta(hours=1)
    assert waits["old"].since == datetime(2024, 1, 1, tzinfo=UTC)
    assert engine.as_of(engine.position).cases(unattended=True)[0].waited > timedelta(days=365)


def test_facts_count_even_if_their_target_and_attribute_were_declared_later():
    engine = given(
        REVIEWER,
        opened("a", "t", "2024-01-01", colour="red"),
        {"type": "configured", "targets": ["u"], "attributes": {"shape": {}}, "transfers": {"up": {"into": "u"}}},
        opened("b", "u", "2024-02-01", colour="red", shape="round"),
        {"type": "migrated_in", "case": "a", "via": "up", "at": "2024-03-01"},
    )
    view = engine.as_of("2024-12-31")
    assert view.model.in_use == ("colour", "size")
    assert (view.regions("t").members, view.regions("u").members) == (0, 2)


def test_an_event_dated_before_the_one_that_it_rests_on_follows_that():
    engine = given(
        opened("first", at="2024-01-01", colour="red"),
        {"type": "clock_advanced", "at": "2025-01-01"},
        REVIEWER | {"at": "2024-05-01"},
        {"type": "reviewer_amended", "reviewer": "r", "thresholds": {"alpha": 0.9, "beta": 0.1}, "at": "2024-04-01"},
        opened("a", at="2024-03-01", colour="red"),
        {"type": "acted", "case": "a", "decision": "reject", "at": "2024-02-01"},
    )
    verdict = engine.as_of("2024-12-31").decide("a")
    assert (verdict.thresholds["r"].alpha, len(verdict.actions)) == (Fraction(9, 10), 1)
    assert engine.as_of("2024-02-15").regions().cases == 1


def test_a_restated_action_keeps_what_the_engine_really_said():
    engine = given(
        REVIEWER,
        opened("a", at="2024-01-01", colour="red"),
        {"type": "clock_advanced", "at": "2025-01-01"},
        {"type": "acted", "case": "a", "decision": "reject", "at": "2024-06-01"},
        opened("b", "t", "2024-02-01", colour="red"),
    )
    verdict = engine.as_of("2024-12-31").decide("a")
    assert (verdict.decision, verdict.actions[0].said, verdict.overridden) == ("accept", "defer", False)


def test_an_action_after_the_horizon_does_not_keep_a_case_pending():
    engine = given(REVIEWER, opened("a", at="2024-01-01", colour="red"), horizon="30d")
    engine.append({"type": "acted", "case": "a", "decision": "accept"}, {"type": "clock_advanced", "at": "2024-06-01"})
    assert engine.decide("a").outcome == "outside"


def test_the_commands_and_the_report_say_that_an_answer_is_restated(interrupted, run):
    interrupted.export("log.jsonl")
    run("restore", "log.db", "log.jsonl")
    shown = run("regions", "log.db", "--as-of", "2024-12-31")
    assert "4 cases in 1 block, restated" in shown.stdout
    assert "Restated with 3 late events" in shown.stderr
    assert "Restated with 3 late events" in run("diff", "log.db", "2024-12-31").stderr
    assert "estated" not in run("regions", "log.db", "--as-of", "5").output
    for command, *rest in (["regions"], ["explain", "june"], ["backtest"], ["what-if", "--without", "9"]):
        answer = run(command, "log.db", *rest, "--as-of", "2024-12-31", "--json")
        assert json.loads(answer.stdout)["restated"] == 3
    for case in (None, "june"):
        page = interrupted.as_of("2024-12-31").report(case=case)
        assert "Restated with 3 late events" in page
        assert "--as-of 2024-12-31" in page
        assert interrupted.regions().head in page


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def imported(files, between=(), **options):
    engine = None
    for rows in files:
        if engine is None:
            engine = trisect.create(":memory:", options.pop("model"))
            engine.append(REVIEWER)
        trisect.import_table(engine, rows, **options)
        engine.append(*between)
        between = ()
    return engine


def test_a_backfilled_year_answers_as_one_file_does():
    earlier, later = (read_rows(INPUTS / f"backfill-{year}.csv") for year in (2023, 2024))
    options = {"id": "id", "time": "opened", "outcome": "result", "outcome_time": "closed", "target": "bad"}
    options["model"] = {"targets": ["bad"], "attributes": ["kind"], "estimator": "ratio"}
    split = imported([later, earlier], **options)
    whole = imported([earlier + later], **options)
    for time in ("2023-06-30", "2023-11-01", "2023-12-31", "2024-06-30", "2024-12-31", TODAY):
        assert table(split.as_of(time)) == table(whole.as_of(time)), time


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("newest_first", [False, True])
def test_compas_in_two_halves_answers_as_one_file_does(newest_first):
    rows = read_rows(SHARED / "data" / "histories" / "compas.csv")
    halves = [[], []]
    for row in rows:
        halves[row["compas_screening_date"] >= "2013-10-01"].append(row)
    if newest_first:
        halves.reverse()
    attributes = ["age_cat", "c_charge_degree"]
    options = {"id": "id", "time": "compas_screening_date", "attributes": attributes, "target": "1"}
    options |= {"outcome": "two_year_recid", "outcome_time": "r_offense_date"}
    options["model"] = {"targets": ["1"], "attributes": attributes, "estimator": "ratio", "horizon": "180d"}
    action = {"type": "acted", "case": halves[0][0]["id"], "decision": "accept", "note": "Today."}
    split = imported(halves, between=[action], **options)
    whole = imported([rows], **options)
    for time in ("2013-06-30", "2013-12-31", "2014-06-30", "2015-06-30"):
        assert table(split.as_of(time)) == table(whole.as_of(time)), time
