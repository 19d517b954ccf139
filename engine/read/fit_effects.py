"""What a fit did to one case's points."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from trisect.engine.read.spellings import spelled_where
from trisect.events.values import Raw
from trisect.events.wording import join
from trisect.projections.judge import Judge
from trisect.projections.model.points import points_in_words
from trisect.projections.model.terms import CardTerm, terms_of
from trisect.projections.result import Result, Rows

_MOST_NAMED = 3


@dataclass(frozen=True, slots=True)
class PointsMove(Result):
    """One of a case's terms, to which a fit gave other points.

    Attributes
    ----------
    attributes : tuple of str
        The attribute that the term is about; two for a pair, and none for the base.
    condition : str
        The term in words.
    before, after : int
        Its points. They are 0 on a card that lacks the term.
    """

    attributes: tuple[str, ...]
    condition: str
    before: int
    after: int


class Scoring(NamedTuple):
    """How one card scores one block."""

    terms: list[CardTerm]
    standing_down: bool

    @property
    def total(self) -> int:
        """The sum of the terms."""
        return sum(term.points for term in self.terms)


class FitEffect(NamedTuple):
    """The terms that moved, the largest move first, and a clause to follow the words for the fit."""

    moves: Rows[PointsMove]
    clause: str


NO_EFFECT = FitEffect(Rows(), "")


def scoring(judge: Judge, values: Mapping[str, Raw], target: str) -> Scoring | None:
    """How the card in force scores these values. None if there is no card for the target."""
    if target not in judge.rulebook.places:
        return None
    reader = judge.estimator(target).reader()
    if reader is None:
        return None
    key = judge.rulebook.partition.key(values)
    terms = terms_of(reader, key, spelled_where(judge.rulebook, key, values))
    return Scoring(terms, standing_down=reader.card.standing_down is not None)


def fit_effect(old: Scoring | None, new: Scoring | None) -> FitEffect:
    """The difference between how a case was scored before a fit, and after it."""
    if new is None:
        return NO_EFFECT
    if old is None:
        return FitEffect(Rows(), f"; the case has {points_in_words(new.total)}")
    moves = Rows(sorted(_moves(old, new), key=lambda move: -abs(move.after - move.before)))
    clause = ""
    if old.standing_down and not new.standing_down:
        clause = "; it resumes deciding"
    if moves:
        clause += f"; the case's points go from {old.total:,} to {new.total:,}: {_in_words(moves)}"
    return FitEffect(moves, clause)


def _moves(old: Scoring, new: Scoring) -> Iterator[PointsMove]:
    before = {_subject(term): term for term in old.terms}
    after = {_subject(term): term for term in new.terms}
    for subject, term in (before | after).items():
        points_before = before[subject].points if subject in before else 0
        points_after = after[subject].points if subject in after else 0
        if points_before != points_after:
            yield PointsMove(term.attributes, term.condition, before=points_before, after=points_after)


def _subject(term: CardTerm) -> Hashable:
    """What a term is matched by. Two cards may merge an attribute's bins in different ways."""
    if term.kind == "pair":
        return frozenset(term.when.items())
    return term.attributes


def _in_words(moves: Rows[PointsMove]) -> str:
    parts = [f"{move.condition} ({move.after - move.before:+,})" for move in moves[:_MOST_NAMED]]
    rest = moves[_MOST_NAMED:]
    if rest:
        parts.append(f"{len(rest):,} more ({sum(move.after - move.before for move in rest):+,})")
    return join(parts)
