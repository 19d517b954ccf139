"""The feed by case, against `cases` at the end of every step."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import stories
from support import MODEL, REVIEWER, opened

import trisect

IN_EVERY_STORY = [
    {"type": "opened", "case": "returner", "values": {"colour": "red", "size": 4}},
    {"type": "withdrawn", "case": "returner"},
    {"type": "configured", "attributes": {"size": {"cuts": [2, 5]}}},
    {"type": "configured", "targets": ["late"]},
    {"type": "opened", "case": "returner", "values": {"colour": "blue", "size": 1}},
    {"type": "fitted"},
]


class Mirror:
    """A consumer's table, as the manual says to keep it."""

    def __init__(self, probabilities):
        self.probabilities = probabilities
        self.rows = {}
        self.cursor = 0

    def read(self, engine, limit):
        page = engine.case_changes(self.cursor, limit=limit, probabilities=self.probabilities)
        assert len(page) == limit or not page.more
        for change in page:
            key = change.serial, change.target
            _, decision, _ = self.rows.pop(key, (None, None, None))
            assert change.before == decision
            if change.after is not None:
                self.rows[key] = self._kept(change, change.after)
        self.cursor = page.cursor
        return page

    def catch_up(self, engine, limit):
        changes = []
        while page := self.read(engine, limit):
            changes += page
        assert self.rows == {(row.serial, row.target): self._kept(row, row.decision) for row in engine.cases()}
        return changes

    def _kept(self, row, decision):
        return row.case, decision, row.probability if self.probabilities else None


@pytest.mark.parametrize(
    "seed", [0, 1, 4, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 5, 9, 1001, 1004))]
)
def test_a_table_kept_from_the_feed_equals_cases(seed):
    chance = random.Random(seed)
    model, events = stories.story(seed, length=60)
    for number, event in enumerate(IN_EVERY_STORY):
        events.insert(5 * number - 35, event | {"at": events[-1]["at"]})
    engine = trisect.create(":memory:", model)
    level = [Mirror(False), Mirror(True)]
    behind = [Mirror(False), Mirror(True)]
    known = set()
    for number, event in enumerate(events, 1):
        if stories.accepted(engine, event) and event["type"] == "opened":
            known.add(event["case"])
        if number % 17 == 0:
            cases = chance.sample(sorted(known - {"returner"}), min(2, len(known - {"returner"})))
            engine.erase(*cases, keep_evidence=chance.random() < 0.5, keep_digest=False)
            known -= set(cases)
        for mirror in level:
            mirror.catch_up(engine, chance.choice([1, 2, 7, None]))
        for mirror in behind:
            if chance.random() < 0.4:
                mirror.read(engine, chance.randint(1, 3))

    engine.rebuild()
    for mirror in behind:
        mirror.catch_up(engine, 5)
    from_the_start = Mirror(True).catch_up(engine, 3)
    assert from_the_start == list(engine.case_changes(probabilities=True))
    assert {change.case for change in from_the_start if not change.erased} == known
    assert any(change.erased for change in from_the_start)
    assert "late" in engine.model.targets


@pytest.mark.parametrize("seed", [1, 2, pytest.param(1002, marks=pytest.mark.slow)])
def test_the_rows_are_those_of_every_history(seed):
    engine, _, _ = stories.told(seed, length=50)
    cases = {logged.event.case for logged in engine.events() if logged.event.type == "opened"}
    expected = {
        (entry.position, case, target, entry.before, entry.decision, entry.probability, entry.reason)
        for case in cases
        for target in engine.model.targets
        for entry in engine.history(case, target)
    }
    rows = [
        (row.position, row.case, row.target, row.before, row.after, row.probability, row.reason)
        for row in engine.case_changes()
    ]
    assert len(rows) == len(expected)
    assert set(rows) == expected


@pytest.fixture
def engine():
    engine = trisect.create(":memory:", MODEL)
    engine.append(REVIEWER, opened("Anna", colour="red"), opened("Ben", colour="red"))
    return engine


def test_an_erasure_reaches_a_case_that_was_withdrawn_and_a_readmitted_id_is_a_new_case(engine):
    engine.append({"type": "withdrawn", "case": "Anna"})
    cursor = engine.case_changes().cursor
    token = engine.erase("Anna").token
    engine.append(opened("Anna") | {"readmit": True})
    rows = [(row.case, row.serial, row.before, row.after, row.erased) for row in engine.case_changes(cursor)]
    assert rows == [(token, 3, None, None, True), ("Anna", 7, None, "defer", False)]


def test_a_table_can_begin_from_a_list(engine):
    for after in (engine.cases()[0].position, "4"):
        assert engine.case_changes(after) == ()
    for after in (None, "", "0"):
        assert len(engine.case_changes(after)) == 2


def test_a_cursor_of_another_log_or_list_is_refused(engine):
    other = trisect.create(":memory:", MODEL)
    other.append(REVIEWER, opened("A"), opened("B"))
    cursor = engine.case_changes().cursor
    for after in (other.case_changes().cursor, engine.cases().cursor, cursor[:-1], "x", -1, 5, 1.5, True):
        with pytest.raises(trisect.InvalidInput, match=r"^after: "):
            engine.case_changes(after)
    with pytest.raises(trisect.InvalidInput, match="later state"):
        engine.as_of(3).case_changes(cursor)


def test_a_follower_waits_for_a_row_and_sees_another_engines_erasure(new_location):
    location = new_location()
    with trisect.create(location, MODEL) as writer, trisect.connect(location) as reader:
        writer.append(opened("Anna"))
        cursor = reader.case_changes().cursor
        assert reader.case_changes(cursor, wait=0.01) == reader.pinned().case_changes(cursor, wait=600) == ()
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(reader.case_changes, cursor, wait=30)
            writer.append(REVIEWER)
            token = writer.erase("Anna").token
            assert [(row.case, row.after) for row in waiting.result()] == [(token, None)]
        assert {row.case for row in reader.case_changes()} == {token}


@pytest.mark.parametrize("event", [{"type": "migrated_in", "case": "C0"}, {"type": "assessed", "probability": 1}])
def test_a_page_of_a_big_step_holds_only_its_own_rows(event):
    engine = trisect.create(":memory:", MODEL)
    start = engine.append(REVIEWER, *(opened(f"C{number}") for number in range(3_000))).position
    engine.append(event)
    cursor = engine.case_changes(start, limit=1_500).cursor
    tracemalloc.start()
    page = engine.case_changes(cursor, limit=10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [row.case for row in page] == [f"C{number}" for number in range(1_500, 1_510)]
    assert peak < 100_000


def test_events_gives_the_log_itself(engine):
    engine.append({"type": "migrated_in", "case": "Anna"})
    assert [logged.position for logged in engine.events()] == [1, 2, 3, 4, 5]
    assert [logged.event.case for logged in engine.events(after=2, limit=2)] == ["Anna", "Ben"]
    assert [logged.position for logged in engine.events("Anna", after=3)] == [5]
    assert engine.events(after=5) == engine.as_of(4).events(after=4) == ()
    with pytest.raises(trisect.InvalidInput, match="no position 6"):
        engine.events(after=6)
