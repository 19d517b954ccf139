"""On a dated log, a case is held out by deciding it at its decision point, on the facts dated strictly before that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.folds import Folds
from trisect.engine.analysis.lives import Codebook, Life, lives
from trisect.engine.analysis.past import Past, Question
from trisect.engine.analysis.relearning import Relearning, Update, updates
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import NoPrecedents, Sample, no_evidence, sample_of
from trisect.engine.analysis.trials import Contender, HeldOut, HeldOutCase, Prices, Ruling, Trials
from trisect.engine.read.groups import GroupedCase
from trisect.events.cases import DEFER
from trisect.events.clock import DAY
from trisect.events.codec import change_in
from trisect.events.errors import counted
from trisect.events.model import Configured
from trisect.events.values import Raw
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.storage.clock_resets import last_recorded_by
from trisect.projections.storage.evidence_rows import first_outcome_position, opened_together, rule_changes
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_PROMPTLY = 7 * DAY
"""An opening that was recorded within so long of its date was news."""


def evidence_of(snapshot: Snapshot, holding: Holding) -> Trials:
    """A log's evidence, with the way to hold it out: as asked, or else by openings if the log is dated."""
    dated = _is_dated(snapshot)
    if holding.method == "opening" or (holding.method is None and dated):
        openings = Openings(snapshot)
        openings.check_scored()
        return openings
    return _folds(snapshot, holding.folds, dated)


def _is_dated(snapshot: Snapshot) -> bool:
    """A log is, unless most of its evidence was opened at one time."""
    counts = opened_together(snapshot)
    return 2 * max(counts, default=1) <= sum(counts)


def _folds(snapshot: Snapshot, folds: int, dated: bool) -> Folds:
    """Folds have no dates, so an assessment counts only if it was made before any outcome was recorded."""
    sample = sample_of(snapshot)
    assessments = list(sample.rulebook.assessments)
    if not assessments:
        return Folds(sample, folds, dated, snapshot=snapshot)
    first_outcome = first_outcome_position(snapshot)
    rulebook = sample.rulebook.without_assessments()
    left_out = []
    for assessment in assessments:
        if assessment.entry < first_outcome:
            rulebook.assessments = rulebook.assessments.including(assessment)
        else:
            left_out.append(assessment)
    return Folds(replace(sample, rulebook=rulebook), folds, dated, left_out, snapshot)


class _DecisionPoint(NamedTuple):
    """When a case is decided, and on which values."""

    at: int
    values: Mapping[str, Raw]
    life: Life


class Openings:
    """Each open case is decided at its decision point, and scored if it is evidence now.

    `replayed`, `recorded` and `as_decided` give the results case by case. The rest needs `check_scored` first.
    """

    method: Method = "opening"
    folds: int | None = None
    dated = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.rulebook = snapshot.rulebook
        self.model = self.rulebook.model
        self._waits = ESTIMATORS[self.model.estimator.kind].is_recorded
        self._codebook = Codebook(self.rulebook)
        self._lives = list(lives(snapshot, self._codebook))
        self._points = sorted(self._decision_points(), key=lambda point: (point.at, point.life.case))
        self._scored = [point for point in self._points if point.life.outcome is not None]
        self._replayed: dict[str, list[HeldOutCase]] = {}
        self._ends_of_tables: dict[int, int] = {}

    def check_scored(self) -> None:
        """Raise `TooLittleEvidence` if no case can be scored."""
        if not any(life.outcome for life in self._lives):
            raise no_evidence(self.model)
        if not self._scored:
            raise NoPrecedents(
                "there are no precedents to analyse yet: every outcome came before its case's decision point. "
                "Record more outcomes, or lower the model's decide_at."
            )

    @cached_property
    def sample(self) -> Sample:
        """The evidence as it is today."""
        return sample_of(self._snapshot)

    def replayed(self, target: str, budget: Budget) -> list[HeldOutCase]:
        """Each open case as today's settings would have decided it, by date. The order of the log plays no part."""
        if target not in self._replayed:
            contender = Contender.of_model(self.model, target)
            rulings = self._past.rulings(contender, self._relearning(contender, budget))
            self._replayed[target] = self._cases(target, rulings)
        return self._replayed[target]

    def recorded(self, target: str, budget: Budget) -> list[HeldOutCase]:
        """The same cases as the log really decided them: by the panel, the model and the fit of the day.

        They are priced at today's losses. A case that was recorded late was decided on all that the log held by then,
        so that decision is not held out.
        """
        timeline = Timeline(self._snapshot, target)
        rulings = []
        for point in self._points:
            budget.check()
            rulings.append(self._as_recorded(point, timeline, target))
        return self._cases(target, rulings)

    def as_decided(self, target: str, budget: Budget) -> list[HeldOutCase]:
        """The same cases as `recorded`, except that those which are `history` are as `replayed`."""
        timeline = Timeline(self._snapshot, target)
        rulings = []
        for number, point in enumerate(self._points):
            budget.check()
            if point.life.case in self.history:
                rulings.append(self.replayed(target, budget)[number].ruling)
            else:
                rulings.append(self._as_recorded(point, timeline, target))
        return self._cases(target, rulings)

    @cached_property
    def history(self) -> set[str]:
        """The cases that the log was told of too late for what it said to have been a decision."""
        return {point.life.case for point in self._points if self._is_history(point.life)}

    @cached_property
    def undecided(self) -> set[str]:
        """The cases of an undated table that came with the log's first outcomes. There is no time before those."""
        first_outcome = min((life.stages[0].at for life in self._lives if life.stages), default=None)
        return {
            life.case
            for life in self._lives
            if life.story.came_with_outcome and life.story.opened == first_outcome and self._is_undated_row(life)
        }

    def grouped(self, attribute: str, target: str, budget: Budget) -> list[GroupedCase]:
        """The cases of `by_todays_settings` one by one, each with its value of an attribute, protected or not."""
        return self.in_groups(self.by_todays_settings(target, budget).cases, attribute)

    def in_groups(self, cases: Iterable[HeldOutCase], attribute: str) -> list[GroupedCase]:
        """Each with the value that it was decided on. A protected value decided nothing, so the latest is the best."""
        is_protected = self.model.attribute(attribute).protected
        grouped = []
        for case in cases:
            values = self._latest_values[case.case] if is_protected else case.values
            grouped.append(GroupedCase(values.get(attribute), case.ruling.decision, case.is_member))
        return grouped

    def by_todays_settings(self, target: str, budget: Budget) -> HeldOut:
        """With today's model and panel from the start."""
        return HeldOut.of(self.replayed(target, budget))

    def by_rules_of_the_day(self, target: str, budget: Budget) -> HeldOut | None:
        """None unless the rules changed between the first decision and the last, and every case came in its turn."""
        if any(point.life.is_late for point in self._scored):
            return None
        for record in rule_changes(self._snapshot, after=self._scored[0].at, until=self._scored[-1].at):
            event = record.event()
            if not (isinstance(event, Configured) and event.only_layout):
                return HeldOut.of(self.recorded(target, budget))
        return None

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """With a contender's attributes and estimator from the start."""
        counting = [(contender,) for contender in contenders if not contender.is_recorded]
        counted_results = iter(budget.spread(self._past.held_out, counting))
        results = []
        for contender in contenders:
            if contender.is_recorded:  # It learns from raw values, which are not sent elsewhere.
                results.append(self._past.held_out(contender, self._relearning(contender, budget)))
            else:
                results.append(next(counted_results))
        return results

    def caveats(self, target: str) -> Iterator[str]:
        """What to know before relying on the results."""
        first = self._scored[0].at
        later = sum(at >= first and assessment.target == target for at, assessment in self._assessments)
        if later:
            yield (
                f"Some cases were decided before {counted(later, 'assessment')} had been made, "
                "and an assessment counts only for later cases."
            )

    def _decision_points(self) -> Iterator[_DecisionPoint]:
        """Only a scorecard waits for `decide_at`; under other estimators a case is decided as it opens."""
        for life in self._lives:
            story = life.story
            if not life.is_open:
                continue
            if not self._waits:
                yield _DecisionPoint(story.opened, story.at_opening, life)
            elif not story.too_soon:
                yield _DecisionPoint(story.decision_time, story.as_decided, life)

    def _is_history(self, life: Life) -> bool:
        """It came with its outcome; or long after its date, in an import or out of its turn."""
        if life.story.came_with_outcome:
            return True
        opening = self._snapshot.record(life.story.opening)
        if opening.recorded - life.story.opened <= _PROMPTLY:
            return False
        _, _, by_import = change_in(opening.body)
        return by_import or life.is_late

    def _is_undated_row(self, life: Life) -> bool:
        opening = self._snapshot.record(life.story.opening)
        if opening.at != opening.recorded:
            return False
        _, _, by_import = change_in(opening.body)
        return by_import

    def _decision_position(self, life: Life) -> int:
        story = life.story
        position = story.decision_position(self._snapshot) if self._waits else story.opening - 1
        if story.came_with_outcome or not self._is_undated_row(life):
            return position
        if story.opened not in self._ends_of_tables:
            self._ends_of_tables[story.opened] = last_recorded_by(self._snapshot, story.opened)
        end_of_table = self._ends_of_tables[story.opened]  # A table's rows are all decided when it is in.
        if story.outcome_position is not None and story.outcome_position <= end_of_table:
            return position
        return max(position, end_of_table)

    def _as_recorded(self, point: _DecisionPoint, timeline: Timeline, target: str) -> Ruling:
        position = self._decision_position(point.life)
        stances = self.rulebook.stances(target, self.rulebook.partition.key(point.values))
        judge = timeline.judge(position)
        place = judge.rulebook.places.get(target)
        if place is None:  # The target had yet to be declared.
            return Ruling(DEFER, numerator=0, denominator=0, stances=stances)
        key = judge.rulebook.partition.key(self._snapshot.as_named_in(judge.rulebook.model, point.values))
        block = self._snapshot.at(position).block_with(judge.fit.partition, key)
        return Ruling.by(judge.scale(key, target), block.share(place), stances)

    def _cases(self, target: str, rulings: Sequence[Ruling]) -> list[HeldOutCase]:
        prices = Prices(self.rulebook, target)
        cases = []
        for (at, values, life), ruling in zip(self._points, rulings, strict=True):
            is_member = cost = None
            if life.outcome is not None:
                is_member = life.outcome == target
                cost = prices.of(ruling.stances, ruling.decision, is_member)
            cases.append(HeldOutCase(life.case, at, values, ruling, life.outcome, is_member, cost))
        return cases

    def _relearning(self, contender: Contender, budget: Budget) -> Relearning | None:
        if not contender.is_recorded:
            return None
        return Relearning(self._updates, self.rulebook, contender, budget)

    @cached_property
    def _latest_values(self) -> dict[str, Mapping[str, Raw]]:
        return {stay.case: values for stay, values in facts(self._snapshot)}

    @cached_property
    def _updates(self) -> list[Update]:
        return updates(self._lives, self._codebook, self.rulebook.partition)

    @cached_property
    def _assessments(self) -> list[tuple[int, Assessment]]:
        """Those in force today, each with its date."""
        record = self._snapshot.record
        return [(record(assessment.entry).at or 0, assessment) for assessment in self.rulebook.assessments]

    @cached_property
    def _past(self) -> Past:
        questions = []
        for at, values, life in self._points:
            last_row = life.stages[-1].row if life.stages else None
            questions.append(Question(at, self._codebook.row_of(values), life.outcome, last_row))
        return Past(self.rulebook, self._codebook, self._lives, questions, self._assessments)
