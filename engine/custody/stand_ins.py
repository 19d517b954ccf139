"""What takes the place of an erased case's values: for each, the least telling value that is compared just as it was.

No estimator looks at what a category says, only at which cases share it. So one that no other case has had can
become a random token, and every count stays as it was.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction

from trisect.engine.custody.remains import CaseRemains, HeldValue
from trisect.events.conditions import Range, describe
from trisect.events.numbers import spell
from trisect.events.tokens import is_token, new_token
from trisect.events.values import MAX_NAME, Raw, category, raw

Category = tuple[str, str]
"""An attribute, and one of its values with no regard to letter case or spacing."""
_NUMBERS_IN_A_BIN = 10**12


def category_of(attribute: str, value: Raw) -> Category | None:
    """None if the value is missing."""
    spelled = category(value)
    if spelled is None:
        return None
    return attribute, spelled


class StandIns:
    """Those for the values of the cases that are erased together.

    `others` has, for each of their categories that some other case has had, the spellings that it had there.
    """

    def __init__(self, cases: Sequence[CaseRemains], others: Mapping[Category, Collection[str | None]]) -> None:
        self._tokens: dict[tuple[str, Raw], Raw] = {}
        self.replaced = 0
        """How many different values become tokens."""
        self.unique: set[Category] = set()
        """The categories that no other case has had, whether they were compared on or not."""

        uses: defaultdict[Category, list[HeldValue]] = defaultdict(list)
        holders: defaultdict[Category, set[CaseRemains]] = defaultdict(set)
        for case in cases:
            for held in case.held_values():
                found = category_of(held.attribute, held.value)
                if found is not None and not is_token(held.value):
                    uses[found].append(held)
                    holders[found].add(case)

        for found, alike in uses.items():
            # Evidence that is kept must go on counting for new cases that have the value.
            is_common = len(holders[found]) > 1 and any(case.keeps_evidence for case in holders[found])
            if is_common or _is_shared(alike, others.get(found, ())):
                continue
            if found not in others:
                self.unique.add(found)
            self._make_tokens(alike)

    def of(self, held: HeldValue) -> Raw:
        """The stand-in for a value."""
        for candidate in (None, _bottom_of_bin(held)):
            if _compares_alike(candidate, held):
                return candidate
        if (held.attribute, held.value) in self._tokens:
            return self._tokens[held.attribute, held.value]
        if not isinstance(held.value, str):
            return held.value
        spelled = category(held.value)
        # Folding can make text many times as long, and what is stored must stay within what a caller could give.
        if spelled is not None and len(spelled) <= MAX_NAME and _compares_alike(spelled, held):
            return spelled
        return held.value

    def still_told(self, held: HeldValue) -> str | None:
        """What the stand-in says of the value, as a condition in words. None if it says nothing."""
        stand_in = self.of(held)
        if stand_in is None or is_token(stand_in):
            return None
        is_replaced = (held.attribute, held.value) in self._tokens
        bounds = _bin([held])
        if bounds is not None and (is_replaced or not _is_compared_as_category(held)):
            return describe({held.attribute: bounds})
        return describe({held.attribute: stand_in})

    def _make_tokens(self, alike: list[HeldValue]) -> None:
        """Give one category a token, with a spelling for each of its own that was told apart."""
        compared = list(filter(_is_compared_as_category, alike))
        if not compared:
            return
        token = _random_number_in(_bin(compared)) or new_token()
        is_exact = any(codes.attribute.exact for held in compared for codes in held.codings)
        spellings: list[str | None] = []
        tokens: dict[tuple[str, Raw], Raw] = {}
        for held in compared:
            spelling = category(held.value, as_is=is_exact)
            if spelling not in spellings:
                spellings.append(spelling)
            spelled_token = token + " " * spellings.index(spelling)
            if any(codes[spelled_token] != codes[held.value] for codes in held.codings if codes.cuts):
                return
            tokens[held.attribute, held.value] = spelled_token
        self._tokens.update(tokens)
        self.replaced += 1


def _is_shared(alike: Iterable[HeldValue], others_spellings: Collection[str | None]) -> bool:
    """Whether another case's value would have been taken for one of these."""
    if not others_spellings:
        return False
    for held in alike:
        for codes in held.codings:
            if not codes.cuts and (not codes.attribute.exact or codes[held.value] in others_spellings):
                return True
    return False


def _is_compared_as_category(held: HeldValue) -> bool:
    return any(not codes.cuts for codes in held.codings)


def _compares_alike(candidate: Raw, held: HeldValue) -> bool:
    return all(codes[candidate] == codes[held.value] for codes in held.codings)


def _bin(alike: Sequence[HeldValue]) -> Range | None:
    """The nearest cuts on either side of a number, of all that it was compared with. None if there are none."""
    reached: list[Fraction] = []
    not_reached: list[Fraction] = []
    for held in alike:
        for codes in held.codings:
            number_of_bin = codes[held.value]
            if isinstance(number_of_bin, int):
                reached += codes.cuts[:number_of_bin][-1:]
                not_reached += codes.cuts[number_of_bin:][:1]
    if not reached and not not_reached:
        return None
    return Range.model_construct(at_least=max(reached, default=None), below=min(not_reached, default=None))


def _bottom(bounds: Range) -> Fraction:
    """The cut at which a bin begins, or one less than the first cut."""
    if bounds.at_least is not None:
        return bounds.at_least
    assert bounds.below is not None
    return bounds.below - 1


def _bottom_of_bin(held: HeldValue) -> Raw:
    bounds = _bin([held])
    if bounds is None:
        return None
    return raw(_bottom(bounds))


def _random_number_in(bounds: Range | None) -> str | None:
    """The token for a number that was a category at one time and in a bin at another."""
    if bounds is None:
        return None
    bottom = _bottom(bounds)
    top = bottom + 1 if bounds.below is None else bounds.below
    if bottom < 0 < top:  # It may stand for an amount or a probability, and should then be one.
        bottom = Fraction(0)
    if bottom < 1 < top:
        top = Fraction(1)
    width = top - bottom
    share = Fraction(1 + secrets.randbelow(_NUMBERS_IN_A_BIN - 1), _NUMBERS_IN_A_BIN)
    return spell(bottom + width * share)
