"""Cross-validation: a case is held out by leaving its fold out of the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.packing import Packed, dense
from trisect.engine.analysis.sample import Numbering, Numbers, Sample, TooLittleEvidence, sampled_cases
from trisect.engine.analysis.trials import Contender, Decider, HeldOut
from trisect.engine.learning.learner import CodedColumn, learn
from trisect.engine.learning.precedents import MOST_PRECEDENTS
from trisect.engine.read.groups import GroupedCase
from trisect.events.cases import Decision, Fitted
from trisect.events.errors import counted
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.evidence import Evidence, Share, Totals, lot
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.rulebook import Stances
from trisect.projections.storage.snapshot import Snapshot

LEAK = "This log is dated, and folds use values and outcomes that came later, so these figures may flatter."
_MOST_TASKS = 10
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio."""


class Grouping(NamedTuple):
    """A sample's cases in blocks, on the attributes at some of its places."""

    sample: Sample
    places: Sequence[int]
    block_of_case: Numbers

    @classmethod
    def of(cls, sample: Sample, places: Sequence[int]) -> "Grouping":
        """Put the cases in blocks."""
        columns = [sample.columns[place] for place in places]
        packed = Packed.of(columns, len(sample.outcomes), room=0)
        return cls(sample, places, dense(packed.keys(packed.everything)).astype(np.int32))

    def blocks_among(self, rows: Numbers) -> tuple[Numbers, list[Key]]:
        """The numbers and the keys of the blocks that these rows are in. Rows are given as a mask."""
        numbers, first = np.unique(self.block_of_case[rows], return_index=True)
        if not self.places:
            return numbers, [()] * len(numbers)
        examples = np.flatnonzero(rows)[first]
        columns = []
        for place in self.places:
            codes = self.sample.codes[place]
            columns.append([codes[index] for index in self.sample.columns[place][examples].tolist()])
        return numbers, list(zip(*columns, strict=True))

    def sizes(self, blocks: Numbers, rows: Numbers) -> list[int]:
        """How many of these rows each of the blocks holds. Their numbers ascend."""
        counts = np.bincount(self.block_of_case[rows], minlength=blocks[-1] + 1)
        sizes: list[int] = counts[blocks].tolist()
        return sizes

    def shares(self, blocks: Numbers, rows: Numbers, target: str) -> list[Share]:
        """k and n in each of the blocks, if only these rows are evidence."""
        members = rows & self.sample.members(target)
        return list(map(Share, self.sizes(blocks, members), self.sizes(blocks, rows)))

    def fitted(self, contender: Contender, rows: Numbers, event: Fitted | None) -> Decider:
        """What decides each block, for a contender that has these rows as evidence, and their `fit_event`."""
        return contender.fitted(self._evidence(rows, contender.target), self.sample.rulebook, event)

    def fit_event(self, contender: Contender, rows: Numbers) -> Fitted | None:
        """What a fit on these rows would record, if the contender's estimator records anything."""
        if not contender.is_recorded:
            return None
        target = contender.target
        sample = self.sample
        indexes = np.flatnonzero(rows)
        if len(indexes) > MOST_PRECEDENTS:
            indexes = indexes[np.argsort(self._lots(rows))[-MOST_PRECEDENTS:]]
        attributes = list(sample.rulebook.model.attributes.items())
        columns = []
        for place in self.places:
            name, attribute = attributes[place]
            columns.append(CodedColumn(name, attribute.cuts or (), sample.codes[place], sample.columns[place][indexes]))
        card = learn(columns, sample.members(target)[indexes])
        return Fitted.model_construct(scorecards={} if card is None else {target: card})

    def _lots(self, rows: Numbers) -> Numbers:
        """A number that looks random for each of these rows, and does not depend on their order."""
        sample = self.sample
        lots = sample.outcomes[rows].astype(np.uint64)
        for place in self.places:
            by_code = np.array([lot((code,), "", 0) for code in sample.codes[place]], np.uint64)
            lots = _mixed(lots + by_code[sample.columns[place][rows]])
        order = np.argsort(lots)
        in_order = lots[order]
        earlier_alike = np.arange(len(lots)) - np.searchsorted(in_order, in_order)
        lots[order] = _mixed(in_order + earlier_alike.astype(np.uint64))
        return lots

    def _evidence(self, rows: Numbers, target: str) -> Evidence:
        evidence = Evidence({target: 0}, Totals(kinds=[0] * len(self.places)))
        is_member = self.sample.members(target)
        for outcome, chosen in ((0, rows & is_member), (None, rows & ~is_member)):
            indexes = np.flatnonzero(chosen)
            evidence.count_many(outcome, len(indexes), [self._by_code(place, indexes) for place in self.places])
        return evidence

    def _by_code(self, place: int, indexes: Numbers) -> dict[Code, int]:
        codes = self.sample.codes[place]
        counts = np.bincount(self.sample.columns[place][indexes], minlength=len(codes))
        return {code: count for code, count in zip(codes, counts.tolist(), strict=True) if count}


def _mixed(numbers: Numbers) -> Numbers:
    """Scatter 64-bit numbers, so that near ones end far apart."""
    for _ in range(2):
        numbers = (numbers ^ (numbers >> np.uint64(31))) * _ODD_MULTIPLIER
    return numbers


class Folds:
    """Each fold has its share of every outcome, and the deal is the same everywhere and always."""

    method: Method = "folds"

    def __init__(
        self,
        sample: Sample,
        folds: int,
        dated: bool = False,
        left_out: Sequence[Assessment] = (),
        snapshot: Snapshot | None = None,
    ) -> None:
        self.sample = sample
        self.rulebook = sample.rulebook
        self.model = (snapshot or sample).rulebook.model
        self._snapshot = snapshot
        """What the sample was taken from, unless that is a table."""
        self._left_out = left_out
        self._count = min(folds, len(sample.outcomes))
        self.folds: int | None = self._count
        self.dated = dated

    def fold_of_each(self) -> Numbers:
        """The number of each case's fold."""
        if self._count < 2:
            raise TooLittleEvidence(
                "there is only one evidence case, so none can be held out. Record more outcomes first."
            )
        outcomes = self.sample.outcomes
        shuffled = np.random.RandomState(0).permutation(len(outcomes))  # Unlike numpy's newer streams, it is frozen.
        by_outcome = shuffled[np.argsort(outcomes[shuffled], kind="stable")]
        fold = np.empty(len(outcomes), np.int64)
        fold[by_outcome] = np.arange(len(outcomes)) % self._count
        return fold

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """How each contender decides each fold, having learnt from the others."""
        sample = self.sample.compact()
        fold_of_case = self.fold_of_each().astype(np.int16)
        attribute_sets = {contender.attributes for contender in contenders}
        groupings = {attributes: Grouping.of(sample, sample.places(attributes)) for attributes in attribute_sets}
        batches = np.array_split(range(self._count), min(self._count, _MOST_TASKS))
        circumstances = {
            target: _circumstances(sample, target) for target in {contender.target for contender in contenders}
        }
        tasks = [(contenders, groupings, circumstances, fold_of_case, batch.tolist()) for batch in batches]
        by_task = budget.spread(_hold_out, tasks)
        return [HeldOut.joined(parts) for parts in zip(*by_task, strict=True)]

    def by_todays_settings(self, target: str, budget: Budget) -> HeldOut:
        """By today's model and panel."""
        (held_out,) = self.run([Contender.of_model(self.rulebook.model, target)], budget)
        return held_out

    def grouped(self, attribute: str, target: str, budget: Budget) -> list[GroupedCase]:
        """The cases of `by_todays_settings` one by one, each with its value of an attribute, protected or not."""
        assert self._snapshot, "a table keeps no values to group by"
        contender = Contender.of_model(self.rulebook.model, target)
        grouping = Grouping.of(self.sample, self.sample.places(contender.attributes))
        circumstances = _circumstances(self.sample, target)
        fold_of_case = self.fold_of_each()
        decisions = np.empty(len(fold_of_case), object)
        for fold in range(self._count):
            budget.check()
            held = fold_of_case == fold
            blocks = grouping.blocks_among(held)
            decisions[held] = _decide_held(contender, grouping, held, blocks, circumstances, HeldOut())
        return [
            GroupedCase(values.get(attribute), decision, outcome == target)
            for (outcome, values), decision in zip(sampled_cases(self._snapshot), decisions, strict=True)
        ]

    def by_rules_of_the_day(self, target: str, budget: Budget) -> None:
        """Folds have no days."""

    def caveats(self, target: str) -> Iterator[str]:
        """What to know before relying on the results."""
        if left_out := sum(assessment.target == target for assessment in self._left_out):
            yield f"This leaves out {counted(left_out, 'assessment')} made when outcomes were already known."
        if self.dated:
            yield LEAK


class _Circumstances(NamedTuple):
    """What decides each case besides its block: the stances that apply to it, and the codes of its numbers."""

    kinds: list[tuple[Stances, Key]]
    kind_of_case: Numbers


def _circumstances(sample: Sample, target: str) -> _Circumstances:
    rulebook = sample.rulebook
    exceptions = [special for reviewer in rulebook.reviewers.values() for special in reviewer.joined.exceptions]
    if not sample.number_columns and not any(special.where for special in exceptions):
        return _Circumstances([(rulebook.general_stances(target), ())], np.zeros(len(sample.outcomes), np.int8))
    wide = replace(
        sample, columns=[*sample.columns, *sample.number_columns], codes=[*sample.codes, *sample.number_codes]
    )
    places = [*sample.places(rulebook.model.in_use), *range(len(sample.columns), len(wide.columns))]
    grouping = Grouping.of(wide, places)
    blocks, keys = grouping.blocks_among(np.ones(len(sample.outcomes), bool))
    numbering = Numbering()
    kinds = [numbering[rulebook.stances(target, key), rulebook.partition.number_codes(key)] for key in keys]
    return _Circumstances(list(numbering), np.array(kinds)[np.searchsorted(blocks, grouping.block_of_case)])


def _hold_out(
    contenders: Sequence[Contender],
    groupings: dict[tuple[str, ...], Grouping],
    circumstances: dict[str, _Circumstances],
    fold_of_case: Numbers,
    folds: list[int],
) -> list[HeldOut]:
    """One task, which may run in another process: each contender's results on some of the folds."""
    results = [HeldOut() for _ in contenders]
    for fold in folds:
        held = fold_of_case == fold
        blocks = {attributes: grouping.blocks_among(held) for attributes, grouping in groupings.items()}
        for contender, result in zip(contenders, results, strict=True):
            attributes = contender.attributes
            _decide_held(
                contender, groupings[attributes], held, blocks[attributes], circumstances[contender.target], result
            )
    return results


def _decide_held(
    contender: Contender,
    grouping: Grouping,
    held: Numbers,
    held_blocks: tuple[Numbers, list[Key]],
    circumstances: _Circumstances,
    result: HeldOut,
) -> Numbers:
    """Add the held rows to the result, and give the decision on each.

    `held_blocks` has the numbers and the keys of the blocks that they are in.
    """
    blocks, keys = held_blocks
    decider = grouping.fitted(contender, ~held, grouping.fit_event(contender, ~held))
    is_member = grouping.sample.members(contender.target)
    shares = grouping.shares(blocks, ~held, contender.target)
    kinds, kind_of_case = circumstances
    # Cases in one block and in the same circumstances are decided together, as a group.
    numbered = np.searchsorted(blocks, grouping.block_of_case[held]) * len(kinds) + kind_of_case[held]
    groups, group_of_case, sizes = np.unique(numbered, return_inverse=True, return_counts=True)
    member_counts = np.bincount(group_of_case[is_member[held]], minlength=len(groups))
    decisions: list[Decision] = []
    for group, size, members in zip(groups.tolist(), sizes.tolist(), member_counts.tolist(), strict=True):
        place, kind = divmod(group, len(kinds))
        stances, numbers = kinds[kind]
        ruling = decider.rule(keys[place] + numbers, shares[place], stances)
        result.add(ruling, members, size - members)
        decisions.append(ruling.decision)
    if not contender.keeps_chances:
        result.chances.clear()
    result.merge_equal_chances()
    return np.array(decisions, object)[group_of_case]
