"""The partition [x]*_R: cases that agree on every attribute in use share a block.

Where the rules read a case's own numbers, its amounts or its score, those join the key as well. The blocks that differ
only in these are a *family*, and share their evidence.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import pairwise, repeat
from operator import getitem, itemgetter
from typing import TypeGuard

from frozendict import frozendict

from trisect.events.conditions import Range, Test, choices
from trisect.events.model import Attribute, Model
from trisect.events.numbers import stored_number
from trisect.events.values import Raw, category

Code = str | int | None
"""What one attribute is compared by: a category, the number of a bin, or None for missing."""
Key = tuple[Code, ...]
"""A block's codes, in the order of the attributes in use. Then come its amounts, and last its score."""
Where = Mapping[str, Range | str | None]
"""A block's value, or its bin, for each of some attributes. None is missing."""
Selector = frozenset[tuple[int, frozenset[Code]]]
"""A condition on blocks: places in the key, and the codes allowed at each."""

_REMEMBERED = 2_000
_LARGE = Fraction(10**300)
_AS_WRITTEN = Attribute.model_construct()
"""A number that the rules read is kept as a category would be, so an erasure can put a token in its place."""


class Codes(dict[Raw, Code]):
    """One attribute's code for each value, worked out when first asked for.

    Every value has a code. For an attribute with cuts, text that is no number counts as missing: a case may have had
    some before the attribute was cut.

    >>> months = Codes("months", Attribute(cuts=[12, 24]))
    >>> months[6], months[12], months["30"], months[None]
    (0, 1, 2, None)
    """

    def __init__(self, name: str, attribute: Attribute) -> None:
        self.name = name
        self.attribute = attribute
        self.cuts = attribute.cuts or ()
        self._rounded_cuts = list(map(_nearest_float, self.cuts))
        self._ties = frozenset(self._rounded_cuts)

    def __missing__(self, value: Raw) -> Code:
        if len(self) >= _REMEMBERED:
            self.clear()
        code: Code
        if not self.cuts:
            code = category(value, as_is=self.attribute.exact)
        elif _is_a_float(value) and value not in self._ties:
            code = bisect_right(self._rounded_cuts, value)  # Rounding keeps order, so only a tie needs exactness.
        else:
            code = self._exact_bin(value)
        self[value] = code
        return code

    def _exact_bin(self, value: Raw) -> int | None:
        number = stored_number(value)
        if number is None:
            return None
        return bisect_right(self.cuts, number)

    def meaning(self, code: Code) -> Range | str | None:
        """The category, or the range of numbers, that a code stands for."""
        if not isinstance(code, int):
            return code
        return self._bins[code]

    def meanings(self, codes: Iterable[Code]) -> Iterable[Range | str | None]:
        """The same for many."""
        return map(cache(self.meaning), codes)

    @cached_property
    def _bins(self) -> list[Range]:
        edges = pairwise((None, *self.cuts, None))
        return [Range.model_construct(at_least=lower, below=upper) for lower, upper in edges]

    def allowed(self, test: Test) -> frozenset[Code]:
        """The codes that meet a test. A range's bounds are among the cuts."""
        if not isinstance(test, Range):
            return frozenset(self[value] for value in choices(test))
        return bins_within(self.cuts, test)


def bins_within(cuts: Sequence[Fraction], bounds: Range) -> frozenset[Code]:
    """The numbers of the bins that make up a range whose bounds are cuts."""
    first = 0
    last = len(cuts)
    if bounds.at_least is not None:
        first = bisect_right(cuts, bounds.at_least)
    if bounds.below is not None:
        last = bisect_left(cuts, bounds.below)
    return frozenset(range(first, last + 1))


def _is_a_float(value: Raw) -> TypeGuard[float]:
    """Whether it is one, or is a whole number that one holds exactly."""
    return type(value) is float or (type(value) is int and abs(value) < 2**53)


def _nearest_float(number: Fraction) -> float:
    return float(max(-_LARGE, min(number, _LARGE)))


@lru_cache(maxsize=_REMEMBERED)
def amount_in(code: Code) -> Fraction | None:
    """The amount that a code stands for. What could not be given as one today counts as missing.

    >>> amount_in("12.5"), amount_in("-1"), amount_in(None)
    (Fraction(25, 2), None, None)
    """
    number = stored_number(code)
    if number is None or number < 0:
        return None
    return number


def score_in(key: Key) -> Fraction | None:
    """The probability that a block was given, under an estimator that reads one."""
    number = amount_in(key[-1])
    if number is None or number > 1:
        return None
    return number


class Partition:
    """Puts values in blocks as a model says, and by these `amounts`. Two are equal when they do it alike."""

    def __init__(self, model: Model, amounts: Collection[str] = ()) -> None:
        self.amounts = tuple(name for name in model.attributes if name in amounts)
        """The attributes that losses go by, in the model's order, which renaming leaves as it is."""
        self.score = model.estimator.attribute
        """The attribute that the estimator takes probabilities from, if it does."""
        self.numbers = self.amounts if self.score is None else (*self.amounts, self.score)
        """Those whose exact values end a key."""
        self._places = {name: place for place, name in enumerate(model.in_use)}
        self._width = len(self._places)
        self._codes = [Codes(name, model.attributes[name]) for name in model.in_use]
        self._scheme = [(codes.name, codes.cuts or codes.attribute.exact) for codes in self._codes]
        self._codes += [Codes(name, _AS_WRITTEN) for name in self.numbers]
        self._names = [codes.name for codes in self._codes]
        self._all_places: dict[str, list[int]] = {}
        for place, name in enumerate(self._names):
            self._all_places.setdefault(name, []).append(place)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partition) and self._scheme == other._scheme and self.numbers == other.numbers

    def key(self, values: Mapping[str, Raw]) -> Key:
        """The key of the block that holds these values. Every opening passes here, so there is no loop in Python."""
        in_order = map(values.get, self._names)
        return tuple(map(getitem, self._codes, in_order))

    def revised(self, key: Key, values: Mapping[str, Raw]) -> Key:
        """The key once these values have changed."""
        codes = list(key)
        for name, value in values.items():
            for place in self._all_places.get(name, ()):
                codes[place] = self._codes[place][value]
        return tuple(codes)

    def family_key(self, key: Key) -> Key:
        """The part of a key that is for the attributes in use."""
        return key[: self._width]

    def number_codes(self, key: Key) -> Key:
        """The rest of a key: the codes of the `numbers`."""
        return key[self._width :]

    def number_codings(self) -> list[Codes]:
        """How each of the `numbers` is coded."""
        return self._codes[self._width :]

    def codes(self, attribute: str) -> Codes | None:
        """How an attribute is compared, if it is in use."""
        if attribute not in self._places:
            return None
        return self._codes[self._places[attribute]]

    def codings(self, attribute: str) -> list[Codes]:
        """Each way in which an attribute enters a key."""
        return [self._codes[place] for place in self._all_places.get(attribute, ())]

    def where(self, key: Key) -> Where:
        """The condition that holds for this block alone. A number that is read takes the place of its bin."""
        return frozendict(zip(self._names, map(Codes.meaning, self._codes, key), strict=True))

    def wheres(self, keys: Sequence[Key]) -> list[Where]:
        """`where` for each of many keys. Going column by column keeps the loop over the values out of Python."""
        if not self._codes:
            return [frozendict()] * len(keys)
        columns = (codes.meanings(map(itemgetter(place), keys)) for place, codes in enumerate(self._codes))
        return list(map(frozendict, map(zip, repeat(self._names), zip(*columns, strict=True))))

    def family_where(self, key: Key) -> Where:
        """The block's value, or its bin, for each attribute in use."""
        pairs = zip(self._codes, self.family_key(key), strict=False)
        return frozendict({codes.name: codes.meaning(code) for codes, code in pairs})

    def selector(self, where: Mapping[str, Test]) -> Selector:
        """A condition on attributes in use, as one on keys."""
        clauses = []
        for name, test in where.items():
            place = self._places[name]
            clauses.append((place, self._codes[place].allowed(test)))
        return frozenset(clauses)


def selects(selector: Selector, key: Key) -> bool:
    """Whether the block with this key meets the condition."""
    # With `all`, it takes three times as long.
    for place, allowed in selector:  # noqa: SIM110
        if key[place] not in allowed:
            return False
    return True
