"""A scorecard line by line, each in words: all its terms, or those that make up one block's total."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from frozendict import frozendict

from trisect.events.cards import AttributePoints, Card, PairPoints
from trisect.events.conditions import Range, describe
from trisect.projections.model.partition import Key, Where
from trisect.projections.model.points import CardReader, card_bin

TermKind = Literal["base", "value", "other", "pair"]
_NO_CONDITION: Where = frozendict()


class CardTerm(NamedTuple):
    """One line of a card. Its fields are those of `trisect.ScoreTerm`, which describes them."""

    kind: TermKind
    attributes: tuple[str, ...]
    when: Where
    condition: str
    points: int


def all_terms(card: Card) -> Iterator[CardTerm]:
    """The base; each attribute's bins in order, or its values from the most points down; and the pairs."""
    yield _base(card)
    for name, points in card.attributes.items():
        for number in range(len(points.bins)):
            yield _bin(name, points, number)
        for value in sorted(points.values, key=points.values.__getitem__, reverse=True):
            yield _value(name, value, points.values[value])
        if not points.bins:
            yield _other(name, f"{name} has any other value", points.other)
        yield _value(name, None, points.missing)
    yield from map(pair_term, card.pairs)


def terms_of(reader: CardReader, key: Key, where: Where) -> list[CardTerm]:
    """The terms that add up to a block's total: the base, and then the others with the largest first.

    Their words spell each category as `where` does.
    """
    terms = []
    for code, (name, value) in zip(key, where.items(), strict=False):
        points = reader.card.attributes[name]
        if isinstance(code, str) and code in points.values:
            terms.append(_spelled(attribute_term(name, points, code), where))
        elif isinstance(code, str):
            terms.append(_rare(name, value, points.other))
        else:
            terms.append(attribute_term(name, points, value))
    terms += (_spelled(pair_term(pair), where) for pair in reader.pairs_holding(key))
    terms.sort(key=lambda term: -abs(term.points))
    return [_base(reader.card), *terms]


def attribute_term(name: str, points: AttributePoints, value: Range | str | None) -> CardTerm:
    """The term that holds for a block's value, or its bin."""
    if value is None:
        return _value(name, None, points.missing)
    if isinstance(value, Range):
        return _bin(name, points, card_bin(points, value.at_least))
    if value in points.values:
        return _value(name, value, points.values[value])
    return _rare(name, value, points.other)


def _rare(name: str, value: Range | str | None, points: int) -> CardTerm:
    return _other(name, f"{describe({name: value})} (a rare value)", points)


def _spelled(term: CardTerm, where: Where) -> CardTerm:
    when = {name: where[name] if isinstance(test, str) else test for name, test in term.when.items()}
    return term._replace(condition=describe(when))


def _base(card: Card) -> CardTerm:
    return CardTerm("base", attributes=(), when=_NO_CONDITION, condition="base", points=card.base)


def _bin(name: str, points: AttributePoints, number: int) -> CardTerm:
    """A card keeps only the cuts at which the points change, so equal neighbours are one bin here."""
    if not points.cuts:
        return _other(name, f"{name} is any number", points.bins[number])
    edges = (None, *points.cuts, None)
    bounds = Range.model_construct(at_least=edges[number], below=edges[number + 1])
    return _value(name, bounds, points.bins[number])


def _value(name: str, value: Range | str | None, points: int) -> CardTerm:
    when = frozendict({name: value})
    return CardTerm("value", attributes=(name,), when=when, condition=describe(when), points=points)


def _other(name: str, condition: str, points: int) -> CardTerm:
    return CardTerm("other", attributes=(name,), when=_NO_CONDITION, condition=condition, points=points)


def pair_term(pair: PairPoints) -> CardTerm:
    """The term for two conditions together."""
    when: dict[str, Range | str | None] = {}
    for name, test in pair.when.items():
        assert test is None or isinstance(test, Range | str)
        when[name] = test
    return CardTerm("pair", attributes=tuple(when), when=frozendict(when), condition=describe(when), points=pair.points)
