"""Versions of cases, and what a handler saw."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import stories
from support import MODEL, REVIEWER, opened, sql

import trisect


def acted(case, decision="reject", **more):
    return {"type": "acted", "case": case, "decision": decision, **more}


@pytest.fixture
def engine():
    engine = trisect.create(":memory:", MODEL)
    engine.append(REVIEWER, opened("A", colour="red"), opened("B", colour="red"))
    return engine


@pytest.mark.parametrize("seed", range(3))
def test_version_and_serial_are_the_last_and_first_events_of_the_case(seed):
    engine, _, receipts = stories.told(seed, length=50)
    for end in stories.step_ends(receipts)[::3]:
        view = engine.as_of(end)
        for row in view.cases():
            own = view.events(row.case)
            alone = view.decide(row.case, row.target)
            assert (row.serial, row.version, row.position) == (own[0].position, own[-1].position, end)
            assert (alone.serial, alone.version, alone.position) == (row.serial, row.version, end)


def test_only_an_event_of_the_case_conflicts(engine):
    version = engine.decide("B").version
    engine.append({"type": "migrated_in", "case": "A"}, {"type": "configured", "use": []})
    engine.append({"type": "configured", "use": ["colour"]})
    engine.append(acted("B", "accept", key="k"), expected={"B": version})
    position = engine.position

    with pytest.raises(trisect.Conflict, match=f'case "B" is at version {position}, not {version}'):
        engine.append(acted("B", "accept"), expected={"B": version})
    assert engine.append(acted("B", "accept", key="k"), expected={"B": version}).skipped == 1
    assert engine.position == position


def test_a_case_that_is_not_open_has_version_0(engine):
    version = engine.decide("B").version
    with pytest.raises(trisect.Conflict, match="not 0"):
        engine.append(opened("C"), expected={"B": 0})
    engine.append({"type": "withdrawn", "case": "B"})
    with pytest.raises(trisect.Conflict, match="not open"):
        engine.append(opened("C"), expected={"B": version})
    engine.append(opened("B"), opened("C"), expected={"B": 0, "C": 0})


@pytest.mark.parametrize("expected", [4, ["B"], {"B": "4"}, {"B": -1}, {"B": None}, {None: 4}])
def test_versions_of_the_wrong_kind_are_refused(engine, expected):
    with pytest.raises(trisect.InvalidInput, match=r"^expected: "):
        engine.append(acted("B"), expected=expected)


def test_handlers_conflict_only_over_one_case(new_location):
    cases = [f"C{number}" for number in range(16)]
    with trisect.create(new_location(), MODEL) as engine:
        engine.append(*map(opened, cases))
        shown = engine.cases()

        def handle(verdict):
            try:
                engine.append(acted(verdict.case, seen=verdict.position), expected={verdict.case: verdict.version})
            except trisect.Conflict:
                return False
            return True

        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(handle, shown + shown)) == len(cases)
        assert [len(row.actions) for row in engine.cases()] == [1] * len(cases)


def test_said_is_what_was_on_the_screen(engine):
    shown = engine.decide("B")
    engine.append({"type": "migrated_in", "case": "A"}, opened("C"))
    with pytest.raises(trisect.InvalidInput, match="says accept"):
        engine.append(acted("B"))
    engine.append(acted("B", seen=shown.position))

    for view in (engine, engine.what_if(without=6)):
        verdict = view.decide("B")
        (action,) = verdict.actions
        assert (action.said, action.seen, action.override) == ("defer", shown.position, False)
        assert verdict.outdated
    assert engine.verify().ok


def test_going_against_what_was_seen_needs_a_note(engine):
    seen = engine.append({"type": "migrated_in", "case": "A"}).position
    engine.append({"type": "migrated_out", "case": "A"})
    with pytest.raises(trisect.InvalidInput, match="said accept"):
        engine.append(acted("B", "reject", seen=seen))


@pytest.mark.parametrize(
    ("seen", "cause"),
    [(3, "was not open"), (4, "no target"), (99, "no position 99"), (0, "seen"), (True, "seen"), ("x", "seen")],
)
def test_a_position_that_showed_no_such_verdict_is_refused(engine, seen, cause):
    engine.append({"type": "configured", "targets": ["late"]})
    with pytest.raises(trisect.InvalidInput, match=cause):
        engine.append(acted("B", target="late", seen=seen))


def test_seen_marks_a_log_of_format_1(tmp_path):
    log = tmp_path / "old.db"
    with trisect.create(log, MODEL) as engine:
        engine.append(opened("A"))
    sql(log, "PRAGMA user_version = 1")
    with trisect.connect(log) as engine:
        engine.append(acted("A", seen=2))
    assert sql(log, "PRAGMA user_version") == [(2,)]
