"""Categories as people wrote them. A block knows only "berlin", but a reason that is sent on should say "Berlin"."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TypeVar

from trisect.events.conditions import Test, describe
from trisect.events.values import Raw, category
from trisect.projections.model.partition import Key, Where
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.facts import latest_values, values_of
from trisect.projections.storage.snapshot import Snapshot

_Test = TypeVar("_Test", bound=Test)
_EVENTS_SEARCHED = 20_000
"""A scorecard names only common categories, so nearly every search ends long before this."""


class Spellings:
    """The first spelling of each category among the cases of one answer."""

    def __init__(self, rulebook: Rulebook) -> None:
        model = rulebook.model
        self._places = {name: place for place, name in enumerate(model.in_use) if not model.attributes[name].cuts}
        self._by_name: dict[str, dict[str, str]] = {name: {} for name in self._places}

    def note(self, key: Key, values: Mapping[str, Raw]) -> None:
        """Take spellings from the values that gave this key."""
        for name, place in self._places.items():
            code = key[place]
            spellings = self._by_name[name]
            if code not in spellings and isinstance(code, str):
                spellings[code] = spelling(values.get(name), code)

    def note_case(self, key: Key, snapshot: Snapshot, case: str) -> None:
        """Take spellings from an open case. Its events are read only if its key has a category that is new."""
        if any(key[place] and key[place] not in self._by_name[name] for name, place in self._places.items()):
            self.note(key, values_of(snapshot, case))

    def note_cases(self, keys: Sequence[Key], snapshot: Snapshot, cases: Sequence[str]) -> None:
        """The same for each of many in turn. Only the first with each category can have anything new."""
        rows = range(len(keys))
        first_rows: set[int] = set()
        for place in self._places.values():
            first_row_of_code = dict(zip(map(itemgetter(place), reversed(keys)), reversed(rows), strict=True))
            first_rows.update(first_row_of_code.values())
        for row in sorted(first_rows):
            self.note_case(keys[row], snapshot, cases[row])

    def note_latest(self, snapshot: Snapshot, conditions: Iterable[Where]) -> None:
        """Take the spellings that these conditions need from the latest events, for an answer with no case to go by."""
        attributes = snapshot.rulebook.model.attributes
        wanted: dict[str, set[str]] = {}
        for condition in conditions:
            for name, test in condition.items():
                if isinstance(test, str) and name in self._places and not attributes[name].exact:
                    wanted.setdefault(name, set()).add(test)
        for values in latest_values(snapshot, _EVENTS_SEARCHED):
            for name, codes in wanted.items():
                if codes and (code := category(values.get(name))) in codes:
                    codes.remove(code)
                    self._by_name[name][code] = spelling(values[name], code)
            if not any(wanted.values()):
                return

    def applied_to(self, condition: Mapping[str, _Test]) -> dict[str, _Test | str]:
        """The condition with each category that has been noted in its spelling."""
        spelled: dict[str, _Test | str] = dict(condition)
        for name, test in condition.items():
            if isinstance(test, str):
                spelled[name] = self._by_name.get(name, {}).get(test, test)
        return spelled


def spelled_where(rulebook: Rulebook, key: Key, values: Mapping[str, Raw]) -> Where:
    """What the cases of a key's family have in common, spelled as in these values, which gave the key."""
    spellings = Spellings(rulebook)
    spellings.note(key, values)
    return spellings.applied_to(rulebook.partition.family_where(key))


def as_last_spelled(snapshot: Snapshot, conditions: Sequence[Where]) -> list[str]:
    """Each condition in words, with its categories as they were last written."""
    spellings = Spellings(snapshot.rulebook)
    spellings.note_latest(snapshot, conditions)
    return [describe(spellings.applied_to(condition)) for condition in conditions]


def spelling(value: Raw, code: str) -> str:
    """How a value writes the category that is its code. An exact one keeps its spaces, since they count."""
    if isinstance(value, str) and value != code:
        return value.strip()
    return code
