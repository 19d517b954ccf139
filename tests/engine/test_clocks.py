"""Clients and machines whose clocks are wrong."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support import REVIEWER, given, opened, table, types

import trisect

START = datetime(2025, 3, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
YEARS = timedelta(days=3650)


@pytest.fixture
def set_clock(monkeypatch):
    """A function that stops the system's clock at a time. It begins at START."""

    def set_to(when):
        monkeypatch.setattr(time, "time_ns", lambda: int(when.timestamp()) * 10**9)

    set_to(START)
    return set_to


def revised(case, at=None, **values):
    return {"type": "revised", "case": case, "values": values, "at": at}


def test_a_client_a_few_minutes_fast_is_accepted_and_blocks_nobody(set_clock):
    engine = given(REVIEWER, opened("A", at=START + timedelta(minutes=5), colour="red"))
    set_clock(START + timedelta(minutes=1))
    engine.append(revised("A", colour="blue"))
    assert engine.decide("A").where["colour"] == "blue"
    with pytest.raises(trisect.InvalidInput, match="would overwrite"):
        engine.append(revised("A", at=START, colour="green"))
    with pytest.raises(trisect.InvalidInput, match="in the future"):
        engine.append(opened("B", at=START + HOUR))


@pytest.mark.parametrize("wrong_appends", [1, 3])
@pytest.mark.parametrize("error", [3 * DAY, YEARS])
def test_appends_under_a_clock_that_was_ahead_affect_only_themselves(set_clock, error, wrong_appends):
    engine = given(REVIEWER, opened("A", colour="red"))
    for number in range(wrong_appends):
        set_clock(START + number * HOUR + error)
        engine.append(revised("A", colour=f"shade {number}"))

    set_clock(START + DAY)
    with pytest.raises(trisect.InvalidInput, match="in the future"):
        engine.append(opened("B", at=START + 2 * DAY))
    engine.append(opened("B"))
    (opening,) = engine.events("B")
    assert opening.recorded == opening.event.at == START + DAY

    with pytest.raises(trisect.InvalidInput, match="would overwrite"):
        engine.append(revised("A", at=START - DAY, colour="stale"))
    engine.append(revised("A", at=START + DAY - HOUR, colour="blue"))
    with pytest.raises(trisect.InvalidInput, match="would overwrite"):
        engine.append(revised("A", at=START + HOUR, colour="stale"))
    assert engine.decide("A").where["colour"] == "blue"
    assert engine.verify().ok

    supposed = engine.what_if(without=2)
    assert supposed.skipped == ()
    assert supposed.decide("A").where["colour"] == "blue"


@pytest.mark.parametrize("error", [YEARS, -YEARS, -5 * DAY])
def test_what_was_known_at_a_past_time_never_changes(set_clock, error):
    engine = given(REVIEWER)
    known = {}
    for day in range(1, 20):
        now = START + day * DAY
        is_wrong = day in (8, 15)
        set_clock(now + error if is_wrong else now)
        engine.append(opened(f"c{day}"))
        if not is_wrong:
            assert engine.known_at(now).position == engine.position
            assert engine.events(f"c{day}")[0].event.at == now
        if not is_wrong and day not in (7, 14):  # A slow clock cannot tell how long after these its append was made.
            known[now + HOUR] = engine.position
        assert {when: engine.known_at(when).position for when in known} == known
    assert engine.verify().ok


def test_a_clock_that_is_far_behind_dates_nothing_before_the_last_append(set_clock):
    engine = given(REVIEWER, opened("A", colour="red"))
    set_clock(START - YEARS)
    engine.append(revised("A", colour="blue"))
    assert [logged.event.at for logged in engine.events("A")] == [START, START]


def test_cases_do_not_mature_by_a_clock_that_was_ahead(set_clock):
    engine = given(REVIEWER, horizon="30d")
    set_clock(START + YEARS)
    engine.append(opened("wrong", at=START + YEARS))
    set_clock(START + DAY)
    assert types(engine.append(opened("A", at=START + DAY))) == ["opened"]
    set_clock(START + 40 * DAY)
    assert types(engine.append({"type": "clock_advanced", "at": START + 40 * DAY})) == ["matured", "clock_advanced"]
    assert table(engine.what_if(without=2)).keys() == table(engine).keys()
    assert engine.what_if(without=2).regions().evidence == 1
    assert engine.verify().ok


def test_an_import_revises_what_was_set_under_a_clock_that_was_ahead(set_clock):
    engine = given(REVIEWER, opened("A", colour="red"))
    set_clock(START + YEARS)
    engine.append(revised("A", colour="green"))
    set_clock(START + 2 * DAY)
    rows = [{"id": "A", "on": "2025-03-02", "colour": "blue", "is": ""}]
    trisect.import_table(engine, rows, id="id", time="on", outcome="is", target="t")
    assert engine.decide("A").where["colour"] == "blue"


def test_a_wait_begins_at_the_latest_when_the_clock_was_put_right(set_clock):
    engine = given(REVIEWER)
    set_clock(START + YEARS)
    engine.append(opened("A"))
    set_clock(START + DAY)
    engine.append(opened("B"))
    set_clock(START + 3 * DAY)
    assert [row.waited for row in engine.cases(unattended=True)] == [2 * DAY, 2 * DAY]


def test_a_change_of_rules_in_an_old_history_is_dated_when_it_is_made(set_clock):
    engine = given(REVIEWER, opened("A", "t", at="2024-01-01"), opened("B", at="2024-02-01"))
    receipt = engine.append({"type": "reviewer_left", "reviewer": "r"})
    assert receipt.steps[0].events[0].at == START
    assert engine.as_of("2024-06-01").decide("B").decision == "accept"
