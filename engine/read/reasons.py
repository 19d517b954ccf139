"""A decision's reasons, in words for the person whom it falls on.

They name the case's own values. They give no points, losses or cut-offs, and never a protected attribute.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import log
from operator import attrgetter, getitem
from typing import NamedTuple

from trisect.engine.read.spellings import Spellings
from trisect.events.cases import ACCEPT, REJECT, Decision
from trisect.events.conditions import Range, Test, choices
from trisect.events.errors import counted
from trisect.events.model import Labels
from trisect.events.numbers import spell
from trisect.events.wording import join
from trisect.projections.bulk import BulkJudge
from trisect.projections.judge import Judge
from trisect.projections.model.estimators.interface import Estimate, Lean
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.regions import Scale, numbers_lacking
from trisect.projections.storage.block_columns import blocks_numbered
from trisect.projections.storage.open_cases import blocks_of_cases
from trisect.projections.storage.snapshot import Snapshot

MOST_REASONS = 4
_NO_PANEL = "every case is decided by a person for now"
_PAUSED = "automatic decisions are paused for now"
_TOO_FEW = "too few similar cases have a known outcome"
_USUAL = "this is the usual decision, and nothing in the case weighs enough against it"


class _Reason(NamedTuple):
    weight: float
    """Above 0 if it makes the target likelier, and below 0 if less likely."""
    strength: float
    """The weight without its sign."""
    words: str
    words_with_side: str
    """They also say which decision it counts towards."""


_weight = attrgetter("weight")
_strength = attrgetter("strength")


class _ReasonsByCode(dict[Code, _Reason]):
    """What each value of one attribute does, worked out when first asked for."""

    def __init__(self, judge: Judge, target: str, place: int, name: str, spellings: Spellings) -> None:
        codes = judge.rulebook.partition.codes(name)
        assert codes is not None
        self._codes = codes
        self._estimator = judge.estimator(target)
        self._place = place
        self._spellings = spellings
        self._labels = judge.rulebook.model.labels

    def __missing__(self, code: Code) -> _Reason:
        where = {self._codes.name: self._codes.meaning(code)}
        lean = self._estimator.lean(self._place, code, where)
        reason = self[code] = _of_lean(lean, self._spellings, self._labels)
        return reason


class Reasons:
    """Gives the reasons for one target's decisions. One of these serves any number of blocks quickly.

    Note a case in `spellings` before asking for its reasons.
    """

    def __init__(self, judge: Judge, target: str, spellings: Spellings | None = None) -> None:
        self.spellings = spellings or Spellings(judge.rulebook)
        self._rulebook = judge.rulebook
        self._target = target
        self._estimator = judge.estimator(target)
        model = judge.rulebook.model
        self._labels = model.labels
        self._by_code = [
            _ReasonsByCode(judge, target, place, name, self.spellings) for place, name in enumerate(model.in_use)
        ]
        self._of_pairs: dict[Lean, _Reason] = {}
        self._has_exceptions = any(reviewer.joined.exceptions for reviewer in judge.rulebook.reviewers.values())

    def of(self, key: Key, scale: Scale, share: Share, decision: Decision) -> tuple[str, ...]:
        """From one to four phrases, the most important first."""
        obstacles = self._obstacles(scale, share)
        if obstacles:
            return tuple(obstacles[:MOST_REASONS])
        exceptions = self._exceptions(key, scale, share, decision)
        return self._with_stakes([*exceptions, *self._of_probability(key, scale, share, decision)], key)

    def of_all(self, bulk: BulkJudge) -> list[tuple[str, ...]]:
        """The same for each of many blocks. Most have only their values and amounts, so no panel is made for them."""
        rulebook = self._rulebook
        has_plain_rules = bool(rulebook.reviewers) and not self._has_exceptions and rulebook.partition.score is None
        in_doubt = set(bulk.rows_in_doubt())
        each_block = zip(bulk.keys, bulk.estimates, bulk.assessments, bulk.decisions, strict=True)
        all_phrases = []
        for row, (key, estimate, assessment, decision) in enumerate(each_block):
            if has_plain_rules and assessment is None and not estimate.weight and row not in in_doubt:
                phrases = self._with_stakes(_strongest(self._of_values(key), decision), key)
            else:
                phrases = self.of(key, bulk.scale(row), bulk.shares[row], decision)
            all_phrases.append(phrases)
        return all_phrases

    def of_cases(self, bulk: BulkJudge, cases: Sequence[str]) -> list[tuple[str, ...]]:
        """The same for blocks of the log, given an open case of each to take spellings from."""
        self.spellings.note_cases(bulk.keys, bulk.judge.snapshot, cases)
        return self.of_all(bulk)

    def _obstacles(self, scale: Scale, share: Share) -> list[str]:
        """What defers a block whatever its other values."""
        if not self._rulebook.reviewers:
            return [_NO_PANEL]
        if self._rulebook.partition.numbers and (lacking := numbers_lacking(self._rulebook, scale)):
            return self._own_numbers(dict.fromkeys(lacking)) or ["a figure that is needed is missing"]
        if scale.estimate.total or scale.estimate.weight * share.n:
            return []
        if self._estimator.reader() is not None:
            return [_PAUSED]
        return [_TOO_FEW]

    def _exceptions(self, key: Key, scale: Scale, share: Share, decision: Decision) -> list[str]:
        """The reviewers' exceptions that apply, if the decision would be another without them."""
        if not self._has_exceptions:
            return []
        rulebook = self._rulebook
        stances = rulebook.stances(self._target, key)
        general = stances._replace(places=rulebook.general_stances(self._target).places)
        if scale._replace(panel=rulebook.panel_of(general)).decide(*share) == decision:
            return []
        where = rulebook.partition.family_where(key)
        phrases = []
        for reviewer, place, usual in zip(rulebook.reviewers.values(), stances.places, general.places, strict=True):
            if place != usual:
                own = {name: where[name] for name in reviewer.joined.exceptions[place].where}
                phrases.append(f"a special rule applies because {in_plain_words(self.spellings.applied_to(own))}")
        return list(dict.fromkeys(phrases))

    def _with_stakes(self, leading: list[str], key: Key) -> tuple[str, ...]:
        """As many of the leading phrases as leave room for what is at stake, and then that."""
        if self._rulebook.partition.amounts:
            stakes = self._stakes(key)
            room = max(1, MOST_REASONS - len(stakes))
            leading = leading[:room] + stakes
        return tuple(leading[:MOST_REASONS]) or (_USUAL,)

    def _stakes(self, key: Key) -> list[str]:
        """The amounts that the block's losses go by."""
        amounts = self._rulebook.amounts_gone_by(self._target, key)
        phrases = self._own_numbers({name: spell(amount) for name, amount in amounts.items()})
        return [f"{phrase}, which sets how much is at stake" for phrase in phrases]

    def _own_numbers(self, numbers: Mapping[str, Test]) -> list[str]:
        """Unlike the attributes in use, one that is read as a number might be protected."""
        attributes = self._rulebook.model.attributes
        return [in_plain_words({name: value}) for name, value in numbers.items() if not attributes[name].protected]

    def _of_probability(self, key: Key, scale: Scale, share: Share, decision: Decision) -> list[str]:
        if scale.assessed:
            return [self._assessed(key)]
        score = self._rulebook.partition.score
        if score is not None:
            return self._own_numbers({score: key[-1]})
        if not scale.estimate.total:
            return [_similar_cases(share)]

        reasons = self._of_values(key)
        if scale.estimate.weight and share.n:
            reasons.append(_reason(_weight_of_evidence(scale.estimate, share), _similar_cases(share), self._labels))
        return _strongest(reasons, decision)

    def _of_values(self, key: Key) -> list[_Reason]:
        """What each of a block's values does, and then each pair of them that counts."""
        return [*map(getitem, self._by_code, key), *map(self._of_pair, self._estimator.pair_leans(key))]

    def _of_pair(self, lean: Lean) -> _Reason:
        if lean not in self._of_pairs:
            self._of_pairs[lean] = _of_lean(lean, self.spellings, self._labels)
        return self._of_pairs[lean]

    def _assessed(self, key: Key) -> str:
        assessment = self._rulebook.assessments.matching(self._target, key)
        assert assessment is not None
        if not assessment.where:
            return "one assessment was made for all cases"
        where = self._rulebook.partition.family_where(key)
        own = {name: where[name] for name in assessment.where}
        return f"an assessment was made for all cases in which {in_plain_words(self.spellings.applied_to(own))}"


def reasons_of_cases(snapshot: Snapshot, cases: Iterable[str], target: str | None) -> dict[str, tuple[str, ...]]:
    """The reasons for each of these cases that is open."""
    target = snapshot.rulebook.model.target(target)
    judge = Judge(snapshot)
    reasons = Reasons(judge, target)
    block_of_case = blocks_of_cases(snapshot, cases)
    by_block: dict[int, tuple[str, ...]] = {}
    case_of_block = {block: case for case, block in block_of_case.items()}
    for blocks in blocks_numbered(snapshot, set(case_of_block)):
        bulk = BulkJudge.of_blocks(judge, target, blocks)
        phrases = reasons.of_cases(bulk, [case_of_block[number] for number in blocks.numbers])
        by_block.update(zip(blocks.numbers, phrases, strict=True))
    return {case: by_block[block] for case, block in block_of_case.items()}


def in_plain_words(condition: Mapping[str, Test]) -> str:
    """A condition without symbols.

    >>> in_plain_words({"policy_months": Range(at_least=5, below=7), "kind": None})
    'policy months is at least 5 but less than 7 and kind is missing'
    """
    return join([f"{name.replace('_', ' ').strip()} is {_test_in_words(test)}" for name, test in condition.items()])


def _test_in_words(test: Test) -> str:
    if test is None:
        return "missing"
    if not isinstance(test, Range):
        return " or ".join(map(str, choices(test)))
    bounds = []
    if test.at_least is not None:
        bounds.append(f"at least {spell(test.at_least)}")
    if test.below is not None:
        bounds.append(f"less than {spell(test.below)}")
    return " but ".join(bounds) or "any number"


def _strongest(reasons: list[_Reason], decision: Decision) -> list[str]:
    """Those that push towards the decision. For a deferral they push either way, so each says which."""
    if decision == ACCEPT:
        reasons.sort(key=_weight, reverse=True)
        return [reason.words for reason in reasons[:MOST_REASONS] if reason.weight > 0]
    if decision == REJECT:
        reasons.sort(key=_weight)
        return [reason.words for reason in reasons[:MOST_REASONS] if reason.weight < 0]
    reasons.sort(key=_strength, reverse=True)
    return [reason.words_with_side for reason in reasons[:MOST_REASONS] if reason.weight]


def _of_lean(lean: Lean, spellings: Spellings, labels: Labels) -> _Reason:
    return _reason(lean.weight, in_plain_words(spellings.applied_to(lean.when)), labels)


def _reason(weight: float, words: str, labels: Labels) -> _Reason:
    side = labels.accept if weight > 0 else labels.reject
    return _Reason(weight, abs(weight), words, words_with_side=f"{words}, which counts towards {side}")


def _similar_cases(share: Share) -> str:
    return f"the outcome in question came about in {share.k:,} of {counted(share.n, 'case')} with the same details"


def _weight_of_evidence(estimate: Estimate, share: Share) -> float:
    """How far a block's own evidence moves the logarithm of the odds from where its values alone put them."""
    weight, pro, total = estimate
    con = total - pro
    return log((share.k * weight + pro) * con) - log(((share.n - share.k) * weight + con) * pro)
