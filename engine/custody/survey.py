"""Reading the rest of a log before an erasure: who else has had the same values, and who names the people."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from trisect.engine.custody.handlers import can_lose_name
from trisect.engine.custody.stand_ins import Category, category_of
from trisect.events.base import Renaming, renamed_keys
from trisect.events.log.protocol import Record
from trisect.events.numbers import stored_number
from trisect.events.values import Raw, category, folded
from trisect.projections.storage.snapshot import Snapshot

MOST_MENTIONS = 20
_FREE_TEXT = ("note", "tag", "key")
_NAMES = ("by", "via", "reviewer")
_VALUES_BY_ATTRIBUTE = ("where", "when", "enters", "leaves", "ends", "withdraws")
_SHORTEST_TELLING = 4
"""A shorter value would be found in other text by chance."""
_REMEMBERED_VALUES = 100_000


class Sought(NamedTuple):
    """What is to be erased."""

    cases: frozenset[str]
    handlers: frozenset[str]
    categories: frozenset[Category]


class Survey:
    """What the events that are not about the sought cases say of them. It can go on from where it stopped."""

    def __init__(self, sought: Sought) -> None:
        self.sought = sought
        self.spellings: defaultdict[Category, set[str | None]] = defaultdict(set)
        """How other cases have spelled the sought categories."""
        self.handled: list[int] = []
        """The positions of the events whose `by` is a sought handler, and can be erased."""
        self.handlers_met: set[str] = set()
        self._position = 0
        self._seen_values: set[tuple[str, Raw]] = set()
        self._mentions: defaultdict[str | Category, list[int]] = defaultdict(list)

        self._names = {folded(name) for name in sought.cases | sought.handlers}
        self._texts = self._names | {spelled for _, spelled in sought.categories if _is_telling(spelled)}
        self._whole_texts = {text for text in self._texts if stored_number(text) is None}
        self._by_beginning: defaultdict[str, list[str]] = defaultdict(list)
        for text in self._texts:
            self._by_beginning[text[:_SHORTEST_TELLING]].append(text)
        self._beginning_lengths = set(map(len, self._by_beginning))

    def read_to(self, snapshot: Snapshot) -> None:
        """Take in the events up to the snapshot."""
        for record in snapshot.records(after=self._position):
            self._read(record, snapshot.renaming)
        self._position = snapshot.position

    def mentions(self, unique: Collection[Category]) -> tuple[int, ...]:
        """The first positions whose event holds a sought id or name, or one of these values."""
        subjects: list[str | Category] = [*self._names, *unique]
        subjects += [spelled for _, spelled in unique]
        positions: set[int] = set()
        for subject in subjects:
            positions.update(self._mentions.get(subject, ()))
        return tuple(sorted(positions)[:MOST_MENTIONS])

    def _read(self, record: Record, renaming: Renaming) -> None:
        position = record.position
        fields = from_json(record.body)
        if fields.get("case") in self.sought.cases and record.type != "erased":
            return
        if fields.get("by") in self.sought.handlers:
            handler = fields.pop("by")
            self.handlers_met.add(handler)
            if can_lose_name(record):
                self.handled.append(position)
            else:
                self._note(folded(handler), position)

        for field in _FREE_TEXT:
            if fields.get(field):
                for text in self._texts_within(folded(fields[field])):
                    self._note(text, position)
        for field in _NAMES:
            if fields.get(field) and folded(fields[field]) in self._whole_texts:
                self._note(folded(fields[field]), position)
        if "case" in fields:
            values = fields.get("values", {})
            self._read_values(renamed_keys(values, renaming) if renaming else values, position)
            return
        for attribute, value in _values_in_rules(fields):
            found = category_of(renaming.get(attribute, attribute), value)
            if found in self.sought.categories:
                self._note(found, position)

    def _read_values(self, values: Mapping[str, Raw], position: int) -> None:
        """Most values have been met before, and those are passed over without a loop in Python."""
        if len(self._seen_values) > _REMEMBERED_VALUES:
            self._seen_values.clear()
        for attribute, value in set(values.items()).difference(self._seen_values):
            spelled = category(value)
            if spelled is None:
                continue
            if (attribute, spelled) in self.sought.categories:
                self.spellings[attribute, spelled].add(category(value, as_is=True))
            if spelled in self._whole_texts and self._note(spelled, position):
                continue
            self._seen_values.add((attribute, value))

    def _texts_within(self, free_text: str) -> set[str]:
        """The sought texts that it contains. They are looked up by how they begin, since there may be thousands."""
        found = set()
        for length in self._beginning_lengths:
            for start in range(len(free_text) - length + 1):
                for text in self._by_beginning.get(free_text[start : start + length], ()):
                    if free_text.startswith(text, start):
                        found.add(text)
        return found

    def _note(self, subject: str | Category, position: int) -> bool:
        """Returns whether there was room for another mention."""
        positions = self._mentions[subject]
        if len(positions) >= MOST_MENTIONS:
            return False
        if position not in positions:
            positions.append(position)
        return True


def _is_telling(spelled: str) -> bool:
    return len(spelled) >= _SHORTEST_TELLING


def _values_in_rules(part: Any) -> Iterator[tuple[str, Raw]]:
    """Each attribute and value that a condition, a cut, a layout or a card names, in a part of an event's body."""
    if isinstance(part, list):
        for item in part:
            yield from _values_in_rules(item)
    if not isinstance(part, dict):
        return
    for name, inner in part.items():
        if isinstance(inner, dict):
            if name in _VALUES_BY_ATTRIBUTE:
                yield from _values_in_condition(inner)
            for field in ("values", "cuts"):  # The model's or a card's entry for the attribute of this name.
                if isinstance(inner.get(field), dict | list):
                    yield from _values_in_condition({name: list(inner[field])})
        yield from _values_in_rules(inner)


def _values_in_condition(condition: Mapping[str, Any]) -> Iterator[tuple[str, Raw]]:
    for attribute, test in condition.items():
        choices = test if isinstance(test, list) else [test]
        for choice in choices:
            if isinstance(choice, str | int | float) and not isinstance(choice, bool):
                yield attribute, choice
