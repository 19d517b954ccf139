"""A time in a table is read right or refused, and every remedy that a refusal names works."""

import random
import re
import shlex
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support import INPUTS

import trisect

HISTORY = {"id": "id", "time": "t", "use": "k", "outcome": "o", "target": "bad", "estimator": "ratio"}
AT_ONCE = HISTORY | {"outcomes_known_at_once": True}
BERLIN = {"timezone": "Europe/Berlin"}


def imported(source, **options):
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    trisect.import_table(engine, source, **AT_ONCE | options)
    return engine


def rows(*lines):
    """From texts such as "A|2024-03-01|new"."""
    return [dict(zip(("id", "t", "k", "o"), [*line.split("|"), ""], strict=False)) for line in lines]


def story(engine, case="A"):
    """The time and the value of k in each event that gives the case one."""
    events = [logged.event for logged in engine.events(case)]
    return [(event.at.replace(tzinfo=None).isoformat(" "), event.values["k"]) for event in events if event.values]


def time_of(cell, **options):
    ((at, _),) = story(imported([{"id": "A", "t": cell, "k": "x", "o": ""}], **options))
    return at


def remedies(error):
    """The options with a value that a message offers, and the time that it promises for each, if any."""
    offers = re.findall(r"--(date-format|timezone) ('[^']+'|\S*[\w%])(?: if it is ([\d :-]*\d))?", str(error))
    return [({option: shlex.split(value)[0]}, promised) for option, value, promised in offers]


@pytest.mark.parametrize(
    ("cell", "options", "utc"),
    [
        ("2024-03-04 10:00 GMT +01:00", {}, "2024-03-04 09:00:00"),
        ("2024-03-04 10:00 UTC-5", {}, "2024-03-04 15:00:00"),
        ("2024-03-04 10:00:00 +0100 CET", {}, "2024-03-04 09:00:00"),
        ("Mon Mar 04 2024 10:00:00 GMT+0100 (Central European Standard Time)", {}, "2024-03-04 09:00:00"),
        ("Mon Mar 04 10:00:00 +0530 2024", {}, "2024-03-04 04:30:00"),
        ("04/Mar/2024:10:00:00 -0700", {}, "2024-03-04 17:00:00"),
        ("2024-07-04 10:00 Europe/Berlin", {}, "2024-07-04 08:00:00"),
        ("2024-03-04 14.30", {}, "2024-03-04 14:30:00"),
        ("2024-03-04 10.05.07", {}, "2024-03-04 10:05:07"),
        ("2024-03-04 14h30", {}, "2024-03-04 14:30:00"),
        ("04-MAR-24 02.30.00.250000000 PM", {}, "2024-03-04 14:30:00.250000"),
        ("04MAR2024:10:00:00", {}, "2024-03-04 10:00:00"),
        ("March 4th, 2024 at 12:05 a.m.", {}, "2024-03-04 00:05:00"),
        ("4/Mar/24 12:05 PM", {}, "2024-03-04 12:05:00"),
        ("20240304T1430Z", {}, "2024-03-04 14:30:00"),
        (20240304, {}, "2024-03-04 00:00:00"),
        ("2024-W10-2", {}, "2024-03-05 00:00:00"),
        *[(month, {}, "2011-12-01 00:00:00") for month in ("Dec-2011", "2011-12", "12/2011", "2011M12")],
        ("2024-07-04 10:00", BERLIN, "2024-07-04 08:00:00"),
        ("2024-01-04", BERLIN, "2024-01-03 23:00:00"),
        ("2024-07-04 10:00Z", BERLIN, "2024-07-04 10:00:00"),
        ("2024-07-04 10:00", {"timezone": "-03:00"}, "2024-07-04 13:00:00"),
        ("2023-10-29 02:30 CET", BERLIN, "2023-10-29 01:30:00"),
        ("2023-10-29 02:30 CEST", BERLIN, "2023-10-29 00:30:00"),
        (1710255900, BERLIN | {"date_format": "unix"}, "2024-03-12 15:05:00"),
        ("45363,75", BERLIN | {"date_format": "excel"}, "2024-03-12 17:00:00"),
        (45363.6284722222, {"date_format": "excel"}, "2024-03-12 15:05:00"),
        ("1703121030000", {"date_format": "unix-ms"}, "2023-12-21 01:10:30"),
        ("15074", {"date_format": "sas"}, "2001-04-09 00:00:00"),
        ("03/04/2024 09:30", {"date_format": "%d/%m/%Y"}, "2024-04-03 09:30:00"),
        ("21-03-04 09:30", {"date_format": "%y-%m-%d"}, "2021-03-04 09:30:00"),
        ("2024-03-12 15:05 UTC", BERLIN | {"date_format": "%Y-%m-%d %H:%M %Z"}, "2024-03-12 15:05:00"),
    ],
)
def test_a_time_is_read_right(cell, options, utc):
    assert time_of(cell, **options) == utc


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2024-03-04 14:30.5", {}),
        ("2024-03-04 14.5", {}),
        ("2024-03-04+01:00", {}),
        ("2024-03-04 10:00 - 11:00", {}),
        ("2024-03-04 10:00 EST+5", {}),
        ("2024-03-04 14:30 AM", {}),
        ("2024/13/02", {}),
        ("1 Mar 10:15", {}),
        ("before 1 Mar 2024", {}),
        ("1.71026E+12", {"date_format": "unix-ms"}),
        ("1710255900", {"date_format": "unix-ms"}),
        ("15,074", {"date_format": "sas"}),
        ("2024-03-31 02:30", BERLIN),
        ("2024-07-04 10:00 EST", BERLIN),
        ("2024-07-04", {"timezone": "Berlin"}),
        ("2024-07-04", {"timezone": "../Europe"}),
        ("04/03/2024", {"date_format": "%d/%M/%Y"}),
        ("04.03.2024", {"date_format": "%m/%d/%Y"}),
        ("04/03/2024 02:00 PM", {"date_format": "%d/%m/%Y %H:%M %p"}),
    ],
)
def test_a_time_in_doubt_is_refused(cell, options):
    with pytest.raises(trisect.InvalidInput):
        time_of(cell, **options)


@pytest.mark.parametrize(
    ("cell", "one_reading"),
    [
        ("1703121030000", "2023-12-21 01:10:30"),
        ("1710255900", "2024-03-12 15:05:00"),
        ("1710255900000000000", "2024-03-12 15:05:00"),
        ("15074", "2001-04-09 00:00:00"),
        ("45363", "2024-03-12 00:00:00"),
        ("Dec-11", "2011-12-01 00:00:00"),
        ("201112", "2011-12-01 00:00:00"),
        ("2011", "2011-01-01 00:00:00"),
        ("20240304143000", "2024-03-04 14:30:00"),
        ("03/04/2024 9:30 PM", "2024-04-03 21:30:00"),
        ("20240304.0", "2024-03-04 00:00:00"),
        ("03-25-21", "2021-03-25 00:00:00"),
        ("03-04-21", "2003-04-21 00:00:00"),
        ("2024-03-12 15:05:00 EDT", "2024-03-12 19:05:00"),
        ("2024-01-12 15:05:00 EST", "2024-01-12 20:05:00"),
        ("2024-03-12 15:05:00 EST", "2024-03-12 20:05:00"),
    ],
)
def test_every_remedy_works(cell, one_reading):
    with pytest.raises(trisect.InvalidInput) as refusal:
        time_of(cell)
    readings = []
    for options, promised in remedies(refusal.value):
        readings.append(time_of(cell, **options))
        assert readings[-1].startswith(promised)
    assert one_reading in readings


@pytest.mark.parametrize(
    ("file", "options", "first"),
    [
        ("epoch.csv", {}, "2024-03-12 15:05:00"),
        ("sas-days.csv", {}, "2001-04-09 00:00:00"),
        ("zone-name.csv", {"date_format": "%Y-%m-%d %H:%M:%S %Z"}, "2024-03-12 20:05:00"),
    ],
)
def test_the_first_remedy_reads_the_whole_file(file, options, first):
    with pytest.raises(trisect.InvalidInput) as refusal:
        imported(INPUTS / file, **options)
    (remedy, _), *_ = remedies(refusal.value)
    assert story(imported(INPUTS / file, **options, **remedy)) == [(first, "x")]


def test_an_outcome_dated_only_by_its_day_or_month_does_not_come_before_its_case():
    assert story(imported(INPUTS / "month-only.csv")) == [("2011-12-01 00:00:00", "x")]
    for closed in ("Dec-2011", "2011-12-15"):
        row = {"id": "A", "t": "2011-12-15 22:00", "k": "x", "o": "bad", "closed": closed}
        engine = imported([row], outcome_time="closed", timezone="America/New_York")
        dates = {logged.event.at for logged in engine.events("A")}
        assert dates == {datetime(2011, 12, 16, 3, tzinfo=UTC)}


def values(engine, case="A"):
    return [value for _, value in story(engine, case)]


def test_a_file_with_its_newest_rows_first():
    engine = imported(INPUTS / "newest-first.csv")
    assert values(engine) == ["new", "assigned", "triaged", "closed"]
    assert trisect.import_table(engine, INPUTS / "newest-first.csv").appended == 0

    trisect.import_table(engine, rows("B|2024-03-15|assigned", "B|2024-03-15|new"))
    assert values(engine, "B") == ["new", "assigned"]
    overruled = imported(INPUTS / "newest-first.csv", row_order="oldest-first")
    assert values(overruled) == ["assigned", "new", "closed", "triaged"]


def test_rows_that_share_a_time_are_not_applied_again():
    engine = imported(INPUTS / "tie-both.csv")
    assert trisect.import_table(engine, INPUTS / "tie-first-only.csv").appended == 0
    trisect.import_table(engine, rows(*(f"A|2024-03-13 09:00|{value}" for value in "aba")))
    assert values(engine) == ["a", "b", "a"]
    assert trisect.import_table(engine, INPUTS / "tie-both.csv").appended == 0


def test_the_order_of_rows_settles_a_repeated_hour():
    engine = imported(INPUTS / "dst.csv", **BERLIN)
    assert story(engine) == [("2023-10-29 00:40:00", "low"), ("2023-10-29 01:10:00", "high")]
    assert trisect.import_table(engine, INPUTS / "dst.csv").appended == 0


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_night_when_the_clocks_go_back_is_read_as_it_is_in_utc(seed, newest_first):
    chance = random.Random(seed)
    when = datetime(2023, 11, 5, 3, tzinfo=UTC)
    in_utc, local = [], []
    for number in range(40):
        when += timedelta(minutes=chance.choice([0, 5, 20]))
        row = {"id": chance.choice("ABC"), "k": f"v{number}", "o": ""}
        in_utc.append(row | {"t": when.isoformat()})
        local.append(row | {"t": f"{when.astimezone(ZoneInfo('America/New_York')):%Y-%m-%d %H:%M}"})
    if newest_first:
        local.reverse()
    expected, engine = imported(in_utc), imported(local, timezone="America/New_York")
    assert [story(engine, case) for case in "ABC"] == [story(expected, case) for case in "ABC"]


@pytest.mark.parametrize(
    "point", ["1 Mar 2024 9am UTC", "2024-03-01 09.00", "1 Mar 2024 10 am +01:00", "2024-03-01 09"]
)
def test_a_point_with_a_time_of_day_means_that_time(point):
    engine = imported(rows("A|2024-03-01 09:00|x", "B|2024-03-01 09:01|x"))
    assert engine.as_of(point).regions().cases == 1


def test_a_bare_date_as_a_point_is_a_day_in_the_zone_of_the_imports():
    engine = imported(rows("A|2024-03-01 23:30|x", "B|2024-03-02|x"), **BERLIN)
    assert engine.as_of("2024-03-01").regions().cases == 1
