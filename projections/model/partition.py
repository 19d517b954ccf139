"""The partition [x]*_R: cases that agree on every attribute in use share a block."""

from bisect import bisect_right
from collections.abc import Mapping
from fractions import Fraction
from operator import getitem

from frozendict import frozendict

from trisect.events.conditions import Range, Test, choices
from trisect.events.errors import InvalidInput, listed, located, quoted
from trisect.events.model import Attribute, Model
from trisect.events.numbers import spell
from trisect.events.values import Raw, category, quantity

Code = str | int | None
"""What one attribute is compared by: a category, the number of a bin, or None for missing."""
Key = tuple[Code, ...]
"""A block's codes, in the order of the attributes in use."""
Where = Mapping[str, Range | str | None]
"""A block's value, or its bin, for each attribute in use. None is missing."""
Selector = frozenset[tuple[int, frozenset[Code]]]
"""A condition on blocks: places in the key, and the codes allowed at each."""

_REMEMBERED = 2_000
_LARGE = Fraction(10**300)


class Codes(dict[Raw, Code]):
    """One attribute's code for each value, worked out when first asked for."""

    def __init__(self, name: str, attribute: Attribute) -> None:
        self.name = name
        self.attribute = attribute
        self.cuts = attribute.cuts or ()
        self._rounded = [float(max(-_LARGE, min(cut, _LARGE))) for cut in self.cuts]

    def __missing__(self, value: Raw) -> Code:
        if len(self) >= _REMEMBERED:
            self.clear()
        code: Code
        try:
            if self.cuts and type(value) is float and value not in self._rounded:
                code = bisect_right(self._rounded, value)  # Rounding keeps order, so only a tie needs exactness.
            elif self.cuts:
                number = quantity(value)
                code = None if number is None else bisect_right(self.cuts, number)
            else:
                code = category(value, self.attribute.exact)
        except InvalidInput as error:
            raise error.at(f"attribute {quoted(self.name)}") from None
        self[value] = code
        return code

    def or_missing(self, value: Raw) -> Code:
        """For a value from the past, which may be text from before the attribute was cut."""
        try:
            return self[value]
        except InvalidInput:
            return None

    def meaning(self, code: Code) -> Range | str | None:
        if not isinstance(code, int):
            return code
        edges = (None, *self.cuts, None)
        return Range.model_construct(at_least=edges[code], below=edges[code + 1])

    def allowed(self, test: Test) -> frozenset[Code]:
        if not isinstance(test, Range):
            if self.cuts and any(value is not None for value in choices(test)):
                raise InvalidInput("blocks know only its bin. Give {at_least, below} with its cuts as bounds.")
            return frozenset(self[value] for value in choices(test))
        for bound in test.bounds().values():
            if bound not in self.cuts:
                remedy = f"Use one of {listed(map(spell, self.cuts))}" if self.cuts else "Name its values"
                raise InvalidInput(f"{spell(bound)} is not one of its cuts. {remedy}, or cut it there.")
        first = 0 if test.at_least is None else self.cuts.index(test.at_least) + 1
        last = len(self.cuts) if test.below is None else self.cuts.index(test.below)
        return frozenset(range(first, last + 1))


class Partition:
    """Puts values in blocks as a model says. Two are equal when they do it alike."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._codes = [(name, Codes(name, model.attributes[name])) for name in model.in_use]
        self._coders = [codes for _, codes in self._codes]
        self._places = {name: place for place, name in enumerate(model.in_use)}
        self._scheme = [(name, codes.cuts or codes.attribute.exact) for name, codes in self._codes]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partition) and self._scheme == other._scheme

    def key(self, values: Mapping[str, Raw]) -> Key:
        return tuple(map(getitem, self._coders, map(values.get, self._places)))

    def revised(self, key: Key, values: Mapping[str, Raw]) -> Key:
        """The key once these values have changed."""
        codes = list(key)
        for name, value in values.items():
            if (place := self._places.get(name)) is not None:
                codes[place] = self._coders[place][value]
        return tuple(codes)

    def codes(self, attribute: str) -> Codes | None:
        """How an attribute is compared, if it is in use."""
        return self._codes[self._places[attribute]][1] if attribute in self._places else None

    def where(self, key: Key) -> Mapping[str, Range | str | None]:
        """The condition that holds for this block alone."""
        return frozendict({name: codes.meaning(code) for (name, codes), code in zip(self._codes, key, strict=True)})

    def selector(self, where: Mapping[str, Test]) -> Selector:
        clauses = []
        for name, test in where.items():
            self._model.attribute(name)
            with located(f"the condition on {quoted(name)}"):
                if name not in self._places:
                    raise InvalidInput("it is not in use, so blocks do not know it. Use it, or drop the condition.")
                place = self._places[name]
                clauses.append((place, self._codes[place][1].allowed(test)))
        return frozenset(clauses)


def selects(selector: Selector, key: Key) -> bool:
    return all(key[place] in allowed for place, allowed in selector)
