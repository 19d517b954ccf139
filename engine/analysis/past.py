"""A dated log's past, gone through again by today's settings, or with another estimator or other attributes.

It goes by dates alone. At each date the cases that are due are decided first, then the evidence takes in all that
happened at that date, and then there is a fit if one is due. So a decision rests only on facts dated strictly before
it, and neither the order of arrival nor the order of ties can matter. The same `Evidence` that the fold uses counts
the cases, and says when a fit falls due.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from trisect.engine.analysis.lives import Codebook, Life
from trisect.engine.analysis.relearning import Relearning
from trisect.engine.analysis.trials import Contender, HeldOut, Ruling
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.evidence import Block, Evidence, Totals
from trisect.projections.model.partition import Key
from trisect.projections.model.rulebook import Rulebook


class Question(NamedTuple):
    """A case is to be decided at a date, on a row of codes."""

    at: int
    row: int
    outcome: str | None
    """What it is evidence of now, if anything."""
    last_row: int | None
    """The row in which it is that evidence."""


class _Move(NamedTuple):
    """A case's row changes, or the outcome that it is evidence of."""

    left: int
    was: str | None
    entered: int
    now: str | None


@dataclass(slots=True)
class _Date:
    """All that happens at one date."""

    questions: list[int] = field(default_factory=list)
    """By their place among all the questions."""
    moves: list[_Move] = field(default_factory=list)
    assessments: list[Assessment] = field(default_factory=list)


class Past:
    """What happened to the evidence, by date. It holds no ids or raw values, and can be sent to another process."""

    def __init__(
        self,
        rulebook: Rulebook,
        codebook: Codebook,
        lives: Iterable[Life],
        questions: Sequence[Question],
        assessments: Iterable[tuple[int, Assessment]],
    ) -> None:
        self._rulebook = rulebook
        self._attributes = codebook.attributes
        self._rows = codebook.rows
        self._keys_in_use = self._keys(rulebook.model.in_use)
        self._numbers = [row[len(self._attributes) :] for row in self._rows]
        self._questions = questions
        self._last_asked = max(question.at for question in questions)
        dates: defaultdict[int, _Date] = defaultdict(_Date)
        for number, question in enumerate(questions):
            dates[question.at].questions.append(number)
        for life in lives:
            for at, move in _moves(life):
                dates[at].moves.append(move)
        for at, assessment in assessments:
            dates[at].assessments.append(assessment)
        self._dates = sorted(dates.items())

    def held_out(self, contender: Contender, relearning: Relearning | None = None) -> HeldOut:
        """How the contender would have decided the cases whose outcomes are now known."""
        held_out = HeldOut()
        for question, ruling in zip(self._questions, self.rulings(contender, relearning), strict=True):
            if question.outcome is not None:
                members = int(question.outcome == contender.target)
                held_out.add(ruling, members, 1 - members)
        if not contender.keeps_chances:
            held_out.chances.clear()
        return held_out

    def rulings(self, contender: Contender, relearning: Relearning | None = None) -> list[Ruling]:
        """The contender's answer to each question. One with a scorecard needs `relearning`."""
        rulebook = self._rulebook.without_assessments()
        block_of_row = self._blocks(contender.attributes)
        stances_of = cache(partial(rulebook.stances, contender.target))
        estimator = ESTIMATORS[contender.estimator.kind]
        evidence = Evidence({contender.target: 0}, Totals(kinds=[0] * len(contender.attributes)))
        decider = contender.fitted(evidence, rulebook, None)
        rulings = {}
        steps = 0
        for at, date in self._dates:
            for number in date.questions:
                row = self._questions[number].row
                block = block_of_row[row]
                numbers = self._numbers[row]
                ruling = decider.rule(block.key + numbers, block.share(0), stances_of(self._keys_in_use[row] + numbers))
                if estimator.learns and not ruling.denominator and (steps == 0 or decider.lacks_evidence):
                    ruling = ruling._replace(start_up=True)
                rulings[number] = ruling
            for assessment in date.assessments:
                rulebook.assessments = rulebook.assessments.including(assessment)
            for left, was, entered, now in date.moves:
                if block_of_row[entered] is not block_of_row[left] or now != was:
                    steps += 1
                    evidence.move(block_of_row[left], was, block_of_row[entered], now, steps)
            if estimator.needs_fits and at < self._last_asked and evidence.fit_is_due():
                evidence.fit()
                decider = contender.fitted(evidence, rulebook, relearning.fit(at) if relearning else None)

        if estimator.learns and not estimator.needs_fits:
            self._mark_early_blocks(rulings, block_of_row)
        return [rulings[number] for number in range(len(self._questions))]

    def _mark_early_blocks(self, rulings: dict[int, Ruling], block_of_row: Sequence[Block]) -> None:
        """Where each block learns by itself, it starts up by itself: some had no evidence then, and have by now."""
        for number, question in enumerate(self._questions):
            block = block_of_row[question.row]
            other_evidence = block.evidence
            if question.last_row is not None and block_of_row[question.last_row] is block:
                other_evidence -= 1
            if other_evidence and not rulings[number].denominator:
                rulings[number] = rulings[number]._replace(start_up=True)

    def _keys(self, attributes: Sequence[str]) -> list[Key]:
        """Each row's codes for these attributes."""
        places = list(map(self._attributes.index, attributes))
        return [tuple([row[place] for place in places]) for row in self._rows]

    def _blocks(self, attributes: Sequence[str]) -> list[Block]:
        """Each row's block, on these attributes."""
        keys = self._keys(attributes)
        by_key = {key: Block(key=key) for key in set(keys)}
        return [by_key[key] for key in keys]


def _moves(life: Life) -> Iterator[tuple[int, _Move]]:
    if not life.stages:
        return
    left = life.stages[0].row
    was = None
    for stage in life.stages:
        yield stage.at, _Move(left, was, stage.row, stage.outcome)
        left = stage.row
        was = stage.outcome
