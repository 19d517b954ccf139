"""The scorecards that would have been learnt, had the facts come in the order of their dates."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import count, groupby, islice
from operator import attrgetter, itemgetter
from typing import NamedTuple

from pydantic_core import to_json

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.lives import Codebook, Life
from trisect.engine.analysis.trials import Contender
from trisect.engine.learning.case_columns import CaseColumns
from trisect.engine.learning.fitting import Fitter
from trisect.engine.learning.stories import Story
from trisect.events.cases import PENDING, Fitted
from trisect.projections.model.evidence import RecordedFit, lot
from trisect.projections.model.partition import Key, Partition
from trisect.projections.model.points import CardReader, card_reader
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.precedent_rows import SCATTER, CaseToLearnFrom
from trisect.projections.storage.snapshot import END

_opened = attrgetter("story.opened")


class Update(NamedTuple):
    """How a case stands from a date on. Cases are numbered from 0, by the date of their opening."""

    at: int
    number: int
    case: CaseToLearnFrom | None
    """None once it has been withdrawn."""
    story: Story


def updates(lives: Sequence[Life], codebook: Codebook, partition: Partition) -> list[Update]:
    """All that a fit can see of these lives, by date.

    A fit takes so many of the latest cases, and of the latest outcomes. Where a log breaks ties by position, here each
    case draws a lot, so the order of arrival decides nothing.
    """
    every: list[Update] = []
    alike: Counter[Key] = Counter()
    numbers = count()
    for _, group in groupby(sorted(lives, key=_opened), key=_opened):
        together = list(group)
        if len(together) > 1:
            together.sort(key=lambda life: _content(life, codebook))
        drawn = []
        for life in together:
            key = partition.family_key(partition.key(life.story.at_opening))
            drawn.append((lot(key, PENDING, alike[key]), life))
            alike[key] += 1
        for draw, life in sorted(drawn, key=itemgetter(0)):
            every += _updates_of(life, next(numbers), draw)
    return sorted(every, key=attrgetter("at"))


def _content(life: Life, codebook: Codebook) -> tuple[object, ...]:
    """Sorts lives that opened together by what happened in them: the first date at which two differ decides."""
    story = life.story
    as_decided = to_json(codebook.rows[codebook.row_of(story.as_decided)])
    stages = [(stage.at, to_json((codebook.rows[stage.row], stage.outcome))) for stage in life.stages]
    return story.came_with_outcome, as_decided, *stages, (END, b"")


def _updates_of(life: Life, number: int, draw: int) -> Iterator[Update]:
    pending = CaseToLearnFrom(
        number=number,
        opening=number,
        opened=life.story.opened,
        lot=draw if life.story.came_with_outcome else 0,
        last_position=draw,
        outcome=PENDING,
        is_evidence=False,
        stated=0,
    )
    yield Update(pending.opened, number, pending, life.story)
    for stage in life.stages:
        case = None
        if stage.outcome is not None:
            case = pending._replace(outcome=stage.outcome, is_evidence=True, stated=stage.stated)
        yield Update(stage.at, number, case, stage.story)


class Relearning:
    """Makes a contender's fits, at dates that never go back, with the learner of the write path.

    To that learner it is both the open cases and the earlier cards.
    """

    def __init__(self, updates: Sequence[Update], rulebook: Rulebook, contender: Contender, budget: Budget) -> None:
        self._coming = deque(updates)
        self._standing: dict[int, Update] = {}
        self._model = rulebook.model
        self._contender = contender
        self._budget = budget
        self._fitter = Fitter(rulebook, contender.attributes, [contender.target])
        self._dates: list[int] = []
        self._readers: list[CardReader | None] = [None]

    def fit(self, now: int) -> Fitted:
        """The event of a fit on the facts dated up to `now`."""
        self._budget.check()
        while self._coming and self._coming[0].at <= now:
            update = self._coming.popleft()
            self._standing[update.number] = update
        event = self._fitter.fit(self, now, earlier=self)
        recorded = RecordedFit(event, self._contender.target, self._model, self._contender.attributes)
        self._dates.append(now)
        self._readers.append(card_reader(recorded))
        return event

    def newest(
        self, most: int | None, evidence_only: bool, older_than: CaseToLearnFrom | None = None, every: int = 1
    ) -> CaseColumns:
        """By the date of their opening, latest first. With `every` above 1, just one case in so many."""
        return CaseColumns.of(islice(self._newest(evidence_only, older_than, every), most))

    def _newest(self, evidence_only: bool, older_than: CaseToLearnFrom | None, every: int) -> Iterator[CaseToLearnFrom]:
        end = len(self._standing) if older_than is None else older_than.number
        for number in reversed(range(end)):
            case = self._standing[number].case
            if case and (case.is_evidence or not evidence_only) and (number * SCATTER >> 16) % every == 0:
                yield case

    def stories(self, cases: CaseColumns, decide_at: timedelta) -> list[Story]:
        """What was known of each of these."""
        return [self._standing[number].story for number in cases.number.tolist()]

    def total(self, story: Story, target: str) -> int | None:
        """The points that the last card from before its decision point gave a case."""
        reader = self._readers[bisect_left(self._dates, story.decision_time)]
        if reader is None:
            return None
        return reader.total(self._fitter.key(story.as_decided))
