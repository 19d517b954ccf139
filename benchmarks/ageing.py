"""The same questions of a log with a long past, and of a young one with the same cases."""

import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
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

Event = dict[str, Any]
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
    apart(fill_log, young_log, nights, False)
    apart(fill_log, aged_log, nights, True)
    apart(fill_log, assessed_log, nights, False, assessments)

    in_young = {question: apart(_ask_twice, young_log, question) for question in _QUESTIONS}
    for past, log in ((f"{nights:,} nightly fits", aged_log), (f"{assessments:,} assessments", assessed_log)):
        print(f"A first question after {past}, over that in a young log with its {nights * _CASES_A_NIGHT:,} cases")
        for question, (young_first, young_again) in in_young.items():
            first, again = apart(_ask_twice, log, question)
            show(question, first, young_first, f"asked again, {seconds(again.wall)} over {seconds(young_again.wall)}")


def _ask_twice(log: str, question: str) -> tuple[Cost, Cost]:
    with trisect.connect(log) as engine:
        return timed(_QUESTIONS[question], engine), timed(_QUESTIONS[question], engine)


def fill_log(path: str, nights: int, fits_nightly: bool, assessments: int = 0) -> None:
    """Each night has the events that an import of the day's table would append. A young log gets them all at once."""
    with trisect.create(path, {"targets": ["late"], "attributes": _NAMES}) as engine:
        engine.append(reviewer("r", miss=2) | {"at": _FIRST_NIGHT})
        if fits_nightly:
            for events in _nights(nights):
                engine.append(*events, {"type": "fitted", "at": events[0]["at"]})
        else:
            events = list(chain.from_iterable(_nights(nights)))
            engine.append(*events, {"type": "fitted", "at": events[-1]["at"]})
        if assessments:
            engine.append(*_assessments(assessments))


def _nights(nights: int) -> Iterator[list[Event]]:
    """A few cases open each night, and those of a month before get their outcomes."""
    chance = random.Random(1)
    outcomes_due: dict[int, list[Event]] = {}
    for night in range(nights):
        events = outcomes_due.pop(night, [])
        for number in range(night * _CASES_A_NIGHT, (night + 1) * _CASES_A_NIGHT):
            levels = chance.choices(range(_VALUES_EACH), k=len(_NAMES))
            values = {name: f"v{level}" for name, level in zip(_NAMES, levels, strict=True)}
            events.append({"type": "opened", "case": f"c{number}", "values": values})
            is_member = chance.random() < chance_of_member([(level + 0.5) / _VALUES_EACH for level in levels[:3]])
            outcome = {"type": "migrated_in" if is_member else "migrated_out", "case": f"c{number}"}
            outcomes_due.setdefault(night + _NIGHTS_TO_AN_OUTCOME, []).append(outcome)
        yield [event | {"at": _FIRST_NIGHT + timedelta(days=night)} for event in events]


def _assessments(count: int) -> Iterator[Event]:
    """Each is of the cases with five given values, so few take another's place."""
    chance = random.Random(2)
    for _ in range(count):
        where = {name: f"v{chance.randrange(_VALUES_EACH)}" for name in chance.sample(_NAMES, 5)}
        yield {"type": "assessed", "where": where, "probability": chance.randrange(101) / 100}
