"""Lists of cases: by id, in order, and in pages."""

import pickle
import random
from urllib.parse import quote

import pytest
import stories
from support import MODEL, REVIEWER, opened

import trisect

FIELDS = {"opened": "serial"} | {name: name for name in ("case", "decision", "probability", "points", "version")}
FILTERS = [{}, {"decision": "defer"}, {"overridden": True}, {"outdated": True}, {"unattended": True}]


def in_order(rows, order_by):
    if order_by is None:
        return list(rows)
    field = FIELDS[order_by.lstrip("-")]
    rows = sorted(rows, key=lambda row: (row.serial, row.version, row.target))
    known = [row for row in rows if getattr(row, field) is not None]
    known.sort(key=lambda row: getattr(row, field), reverse=order_by.startswith("-"))
    return known + [row for row in rows if getattr(row, field) is None]


def marks(rows):
    return [(row.case, row.target, row.version, row.decision, row.position) for row in rows]


@pytest.mark.parametrize("seed", [1, 3, pytest.param(1001, marks=pytest.mark.slow)])
def test_pages_join_up_to_the_list_as_it_was_whatever_is_appended(seed, monkeypatch):
    monkeypatch.setattr("trisect.engine.read.listing.PAGE", 4)
    chance = random.Random(seed)
    model, events = stories.story(seed, length=130)
    engine = trisect.create(":memory:", model)
    engine.append(*events[:-60])
    later = events[-60:]
    for order_by in (None, *FIELDS, *(f"-{name}" for name in FIELDS)):
        for only in FILTERS:
            expected = in_order(engine.cases(**only), order_by)
            assert marks(engine.each_case(order_by=order_by, **only)) == marks(expected)
            page = engine.cases(order_by=order_by, limit=chance.randint(0, 3), **only)
            rows = list(page)
            if later:
                engine.append(later.pop(0))
            while page.more:
                assert quote(page.cursor) == page.cursor
                page = engine.cases(order_by=order_by, after=page.cursor, limit=chance.randint(1, 9), **only)
                assert page
                rows += page
            assert marks(rows) == marks(expected)
            assert engine.cases(order_by=order_by, after=page.cursor, **only) == ()


def test_ids_narrow_every_list():
    engine, _, _ = stories.told(3, length=90)
    ids = [f"person-{number}-x" for number in (9, 2, 2, 5, 7, 0, 77)]
    for only in FILTERS:
        expected = [row for row in engine.cases(**only) if row.case in ids]
        assert marks(engine.cases(ids=iter(ids), **only)) == marks(expected)
    assert engine.cases(ids=ids)
    assert engine.cases(ids=[]) == ()


@pytest.fixture
def engine():
    engine = trisect.create(":memory:", MODEL)
    engine.append(REVIEWER, *map(opened, ("Anna", "Ben", "Cleo")))
    return engine


def test_a_cursor_holds_no_id_and_outlasts_an_erasure_except_in_the_order_of_ids(engine):
    by_opening = engine.cases(limit=1).cursor
    by_id = engine.cases(order_by="case", limit=1).cursor
    assert "Anna" not in by_opening + by_id
    engine.erase("Anna")
    assert [row.case for row in engine.cases(after=by_opening)] == ["Ben", "Cleo"]
    with pytest.raises(trisect.InvalidInput, match="erased since"):
        engine.cases(order_by="case", after=by_id)


def test_a_restated_list_has_pages_and_real_positions():
    engine = trisect.create(":memory:", MODEL)
    for case, day in (("A", 2), ("B", 9), ("C", 3)):
        engine.append(opened(case) | {"at": f"2024-01-0{day}"})
    first = engine.as_of("2024-01-05").cases(limit=1)
    (row,) = engine.as_of("2024-01-05").cases(after=first.cursor)
    assert (first.more, row.case, row.restated) == (True, "C", 1)
    assert (row.position, row.version, row.serial) == (4, 4, 4)


def test_an_order_takes_the_place_of_the_longest_wait():
    engine = trisect.create(":memory:", MODEL)
    engine.append(opened("A") | {"at": "2024-01-09"}, opened("B") | {"at": "2024-01-02"})
    assert [row.case for row in engine.cases(unattended=True)] == ["B", "A"]
    assert [row.case for row in engine.cases(unattended=True, order_by="opened")] == ["A", "B"]


def test_a_page_pickles(engine):
    page = engine.cases(limit=1)
    copy = pickle.loads(pickle.dumps(page))
    assert (copy, copy.cursor, copy.more) == (page, page.cursor, True)


def test_mistakes_are_named(engine):
    cursor = engine.cases(limit=1).cursor
    mistakes = [
        ({"ids": "Anna"}, "ids: .* Give a list"),
        ({"order_by": "probabilty"}, 'Did you mean "probability"'),
        ({"after": "Anna"}, "not a cursor"),
        ({"after": 3}, "not a cursor"),
        ({"after": cursor, "order_by": "points"}, "another list or order"),
        ({"after": cursor.replace(".3.", ".4.")}, "damaged"),
    ]
    for given, message in mistakes:
        with pytest.raises(trisect.InvalidInput, match=message):
            engine.cases(**given)
