"""A fit under the estimator `scorecard`: select the precedents, learn a card for each target, and check its record."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from trisect.engine.learning.coding import Coder
from trisect.engine.learning.learner import CodedColumn, learn
from trisect.engine.learning.precedents import MOST_PRECEDENTS, Cases, Precedents, Selection, select
from trisect.engine.learning.standing_down import LATEST_OUTCOMES, Scored, standing_down
from trisect.engine.learning.stories import Story
from trisect.events.cards import Card, PrecedentCounts
from trisect.events.cases import Fitted
from trisect.events.clock import MICROSECOND
from trisect.events.model import Model
from trisect.events.numbers import stored_number
from trisect.events.values import Raw
from trisect.projections.model.evidence import RecordedFit
from trisect.projections.model.partition import Code, Codes, Key
from trisect.projections.model.points import FEWEST_OF_EACH, CardReader, card_reader
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.snapshot import Snapshot

_RARELY = 0.2
"""An attribute that a smaller share of the precedents had at their decision point is rarely known."""
_MANY_NUMBERS = 10
"""An attribute with more different numbers than this needs cuts."""


class EarlierCards(Protocol):
    """The scorecards that were in force before this fit."""

    def total(self, story: Story, target: str) -> int | None:
        """The points that the card of its decision point gave a case, whether or not that card was standing down."""


class RecordedCards:
    """Those that a log holds."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._epochs = snapshot.epochs(after=0)

    def total(self, story: Story, target: str) -> int | None:
        """The points that the card of its decision point gave a case, whether or not that card was standing down."""
        position = story.decision_position(self._snapshot)
        epoch = self._epochs[bisect_right(self._epochs, position) - 1]
        reader, rulebook = self._snapshot.remembered((f"card for {target}", epoch), lambda: self._read(epoch, target))
        if reader is None:
            return None
        return reader.total(rulebook.partition.key(self._snapshot.as_named_in(rulebook.model, story.as_decided)))

    def _read(self, epoch: int, target: str) -> tuple[CardReader | None, Rulebook]:
        then = self._snapshot.at(epoch)
        model = then.rulebook.model
        return card_reader(RecordedFit(then.fitted(), target, model, model.in_use)), then.rulebook


class Fitter:
    """Makes fits on some attributes for some targets, by a rulebook's settings and panel. Later ones are quicker."""

    def __init__(self, rulebook: Rulebook, attributes: Sequence[str], targets: Sequence[str]) -> None:
        self.rulebook = rulebook
        self._attributes = attributes
        self._codes = [Codes(name, rulebook.model.attributes[name]) for name in attributes]
        self._coder = Coder(self._codes)
        self._targets = targets

    def fit(self, cases: Cases, now: int | None, earlier: EarlierCards) -> Fitted:
        """The event that records a fit on these cases, when the log's clock is at `now`."""
        selection = select(cases, self.rulebook.model, now, MOST_PRECEDENTS, LATEST_OUTCOMES)
        precedents = selection.precedents
        columns = self._coder.columns([story.values for story in precedents.stories])
        cards = {}
        members = {}
        for target in self._targets:
            is_member = precedents.cases.outcome == target
            members[target] = int(is_member.sum())
            card = learn(columns, is_member, precedents.cases.opened)
            if card is not None:
                cards[target] = self._checked(card, target, selection.latest, earlier)
        return Fitted.model_construct(
            scorecards=cards, precedents=_counts(selection, self.rulebook.model, members, columns)
        )

    def _checked(self, card: Card, target: str, latest: Precedents, earlier: EarlierCards) -> Card:
        """The card, marked to stand down if on the latest outcomes the cards of the day lost, or it would itself."""
        reader = CardReader(card, self.rulebook.model, self._attributes)
        by_cards_of_the_day = []
        by_this_card = []
        for outcome, story in zip(latest.cases.outcome, latest.stories, strict=True):
            key = self.rulebook.partition.key(story.as_decided)
            is_member = outcome == target
            by_this_card.append(Scored(key, reader.total(self.key(story.values)), is_member))
            total = earlier.total(story, target)
            if total is not None:
                by_cards_of_the_day.append(Scored(key, total, is_member))
        for scored in (by_cards_of_the_day, by_this_card):
            verdict = standing_down(scored, self.rulebook, target)
            if verdict is not None:
                return Card.model_construct(**card.given(), standing_down=verdict)
        return card

    def key(self, values: Mapping[str, Raw]) -> Key:
        """The codes of these values for the attributes that it fits."""
        return tuple([codes[values.get(codes.name)] for codes in self._codes])


def _counts(
    selection: Selection, model: Model, members: dict[str, int], columns: Sequence[CodedColumn]
) -> PrecedentCounts:
    used = len(selection.precedents)
    left_out: dict[str, Any] = {
        "unsettled": selection.unsettled,
        "too_soon": selection.too_soon,
        "given_up": selection.given_up,
        "after_horizon": _after_horizon(selection.precedents, model),
    }
    if used >= 2 * FEWEST_OF_EACH:
        known = {column.name: _known(column) for column in columns}
        left_out["rarely_known"] = {name: count for name, count in known.items() if count < _RARELY * used}
        left_out["uncut"] = tuple(column.name for column in columns if _lacks_cuts(column.codes))
    worth_recording = {field: value for field, value in left_out.items() if value}
    return PrecedentCounts.model_construct(used=used, members=members, **worth_recording)


def _after_horizon(precedents: Precedents, model: Model) -> int:
    """How many entered their target only after they had matured."""
    if model.horizon is None:
        return 0
    horizon = model.horizon // MICROSECOND
    cases = precedents.cases
    return sum(outcome in model.targets for outcome in cases.outcome[cases.stated > cases.opened + horizon])


def _known(column: CodedColumn) -> int:
    if None not in column.codes:
        return len(column.rows)
    return int((column.rows != column.codes.index(None)).sum())


def _lacks_cuts(codes: Sequence[Code]) -> bool:
    """Whether these are many categories, all of them numbers."""
    categories = [code for code in codes if isinstance(code, str)]
    return len(categories) > _MANY_NUMBERS and all(stored_number(code) is not None for code in categories)
