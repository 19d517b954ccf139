"""The numbers that a log holds for attributes which have had too few different ones to be cut."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice
from typing import NamedTuple

from trisect.events.tokens import is_token
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

_NEWEST_CASES = 2_000

LoggedNumbers = Mapping[str, Counter[int | float]]


class InLog(NamedTuple):
    """What a log has already: its attributes, and their `logged_numbers`."""

    attributes: Collection[str]
    numbers: LoggedNumbers


def logged_numbers(snapshot: Snapshot) -> LoggedNumbers:
    """For each attribute that an import may yet cut, how often each number occurs among the newest cases.

    One that holds text cannot be cut, nor can one whose values an exception or an assessment names.
    """
    rulebook = snapshot.rulebook
    layout = rulebook.model.layout
    if layout is None:
        return {}
    names = {name for name, awaits in layout.awaits_cuts.items() if awaits}
    for reviewer in rulebook.reviewers.values():
        for exception in reviewer.joined.exceptions:
            names.difference_update(exception.where)
    for assessment in rulebook.assessments:
        names.difference_update(assessment.where)
    if not names:
        return {}

    numbers: dict[str, Counter[int | float]] = {name: Counter() for name in names}
    for _, values in islice(facts(snapshot, newest_first=True), _NEWEST_CASES):
        for name in numbers.keys() & values.keys():
            value = values[name]
            if is_token(value):  # An erasure left it, and it will count as missing.
                continue
            if isinstance(value, str):
                del numbers[name]
            elif value is not None:
                numbers[name][value] += 1
    return numbers
