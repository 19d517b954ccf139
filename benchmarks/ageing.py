"""The same questions of a log with a long past, and of a young one with the same cases."""

import random
import shutil
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from bench import Bench
from measure import Cost, apart, seconds, show, timed
from workload import chance_of_member, reviewer

import trisect

_NAMES = [f"a{number}" for number in range(10)]
_VALUES_EACH = 5
_CASES_A_NIGHT = 4
_NIGHTS_TO_AN_OUTCOME = 30
_FIRST_NIGHT = datetime(2020, 1, 1, tzinfo=UTC)
_PAGE = 20
_COLUMNS: dict[str, Any] = {
    "id": "id",
    "time": "opened",
    "outcome": "result",
    "outcome_time": "closed",
    "target": "late",
}

Event = dict[str, Any]
Row = dict[str, Any]
_QUESTIONS: dict[str, Callable[[trisect.Engine], object]] = {
    "a decision": lambda engine: engine.decide("c5"),
    "an explanation": lambda engine: engine.explain("c5"),
    "the history of one of the first cases": lambda engine: engine.history("c5"),
    "the first page of cases": lambda engine: engine.cases(limit=_PAGE),
    "the same by probability": lambda engine: engine.cases(order_by="-probability", limit=_PAGE),
    "the same of unattended cases": lambda engine: engine.cases(unattended=True, limit=_PAGE),
    "the same of the queue": lambda engine: engine.queue(limit=_PAGE),
    "the same of the feed": lambda engine: engine.case_changes(limit=_PAGE),
    "the regions": lambda engine: engine.regions(),
}


def aged(bench: Bench) -> None:
    """Whether questions take longer after years of nightly imports and fits, or after thousands of assessments."""
    nights = bench.size(3 * 365)
    assessments = bench.size(2_500)
    young_log, aged_log, assessed_log = bench.new_file(), bench.new_file(), bench.new_file()
    apart(import_at_once, young_log, nights)
    apart(import_nightly, aged_log, nights)
    shutil.copy(young_log, assessed_log)
    apart(assess, assessed_log, assessments)

    in_young = {question: apart(_ask_twice, young_log, question) for question in _QUESTIONS}
    for past, log in ((f"{nights:,} nightly imports", aged_log), (f"{assessments:,} assessments", assessed_log)):
        print(f"A first question after {past}, over that in a young log with its {nights * _CASES_A_NIGHT:,} cases")
        for question, (young_first, young_again) in in_young.items():
            first, again = apart(_ask_twice, log, question)
            show(question, first, young_first, f"asked again, {seconds(again.wall)} over {seconds(young_again.wall)}")


def _ask_twice(log: str, question: str) -> tuple[Cost, Cost]:
    with trisect.connect(log) as engine:
        return timed(_QUESTIONS[question], engine), timed(_QUESTIONS[question], engine)


def import_nightly(path: str, nights: int) -> None:
    """Each night's table has the cases that are pending, and those that got their outcomes that day."""
    cases = list(_cases(nights))
    with _new_log(path) as engine:
        for night in range(nights):
            first = max(0, night - _NIGHTS_TO_AN_OUTCOME) * _CASES_A_NIGHT
            current = cases[first : (night + 1) * _CASES_A_NIGHT]
            trisect.import_table(engine, _table(current, night), **_COLUMNS)


def import_at_once(path: str, nights: int) -> None:
    """One table has all the cases, as they stand after the last night."""
    with _new_log(path) as engine:
        trisect.import_table(engine, _table(_cases(nights), nights - 1), **_COLUMNS)


def assess(path: str, count: int) -> None:
    """Append so many assessments."""
    with trisect.connect(path) as engine:
        engine.append(*_assessments(count))


def _new_log(path: str) -> trisect.Engine:
    engine = trisect.create(path, {"targets": ["late"], "attributes": _NAMES})
    engine.append(reviewer("r", miss=2) | {"at": _FIRST_NIGHT})
    return engine


def _cases(nights: int) -> Iterator[Row]:
    """A few open each night, and each gets its outcome a month later."""
    chance = random.Random(1)
    for number in range(nights * _CASES_A_NIGHT):
        levels = chance.choices(range(_VALUES_EACH), k=len(_NAMES))
        values = {name: f"v{level}" for name, level in zip(_NAMES, levels, strict=True)}
        is_member = chance.random() < chance_of_member([(level + 0.5) / _VALUES_EACH for level in levels[:3]])
        opened = _FIRST_NIGHT + timedelta(days=number // _CASES_A_NIGHT)
        closed = opened + timedelta(days=_NIGHTS_TO_AN_OUTCOME)
        result = "late" if is_member else "on time"
        yield {"id": f"c{number}", "opened": opened, "closed": closed, "result": result} | values


def _table(cases: Iterable[Row], night: int) -> list[Row]:
    """The cases without the outcomes that are yet to come."""
    today = _FIRST_NIGHT + timedelta(days=night)
    return [case if case["closed"] <= today else case | {"closed": None, "result": None} for case in cases]


def _assessments(count: int) -> Iterator[Event]:
    """Each is of the cases with five given values, so few take another's place."""
    chance = random.Random(2)
    for _ in range(count):
        where = {name: f"v{chance.randrange(_VALUES_EACH)}" for name in chance.sample(_NAMES, 5)}
        yield {"type": "assessed", "where": where, "probability": chance.randrange(101) / 100}
