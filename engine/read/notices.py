"""What a reader should know of the decisions as a whole, each with the way out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from trisect.events.clock import spell_duration
from trisect.events.errors import counted, quoted
from trisect.events.numbers import spell
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.estimators.interface import BaseEstimator
from trisect.projections.model.evidence import Share
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.precedent_rows import newest_cases, unobserved_count
from trisect.projections.storage.snapshot import Snapshot

_FIGURES_AND_PLURALS = re.compile(r"[\d,.]+|s\b")


def news(notices: Iterable[str], before: Snapshot, now: Snapshot, target: str) -> list[str]:
    """Those of a target's notices that are worth saying again after a write, to someone who had those from before it.

    Whatever keeps cases from being decided always is. Of the rest, one that has only changed its figures is not.
    """
    if target not in before.rulebook.places:
        return list(notices)
    known = {_without_figures(notice) for notice in _lasting(before, target)}
    routine = Judge(now).estimator(target).routine_notices()
    return [notice for notice in notices if notice not in routine and _without_figures(notice) not in known]


def _lasting(snapshot: Snapshot, target: str) -> Iterator[str]:
    """The notices that a log can have for years while it decides as it should."""
    yield from uncut_amounts(snapshot.rulebook)
    yield from two_way_reviewers(snapshot.rulebook, target)
    estimator = Judge(snapshot).estimator(target)
    reader = estimator.reader()
    if not (estimator.shortage() or (reader and reader.card.standing_down)):
        routine = estimator.routine_notices()
        yield from (notice for notice in learning(snapshot, estimator) if notice not in routine)


def _without_figures(notice: str) -> str:
    return _FIGURES_AND_PLURALS.sub("", notice)


def empty_panel(rulebook: Rulebook) -> Iterator[str]:
    """That nobody is there to decide."""
    if not rulebook.reviewers:
        yield "The panel is empty, so everything is deferred. A reviewer brings losses or thresholds."


def thin_evidence(rulebook: Rulebook, estimator: BaseEstimator, target: str, whole: Share) -> Iterator[str]:
    """That the `whole` of the evidence is too little, or all on one side."""
    named = target_in_words(rulebook.model, target)
    shortage = estimator.shortage()
    if shortage:
        yield f"There is too little evidence on {named} to decide: {shortage}. Record more outcomes."
    elif estimator.learns and not 0 < whole.k < whole.n:
        which = "Every" if whole.k else "No"
        yield f"{which} case in the evidence has the outcome {named}, so its shares say little."


def learning(snapshot: Snapshot, estimator: BaseEstimator) -> Iterator[str]:
    """What keeps outcomes from being learnt from, and whatever else the estimator has to say of its last fit."""
    yield from estimator.notices()
    model = snapshot.rulebook.model
    if model.horizon is None:
        return
    unobserved = unobserved_count(snapshot)
    if estimator.shortage() and _awaits_the_horizon(snapshot, unobserved):
        yield (
            f"Outcomes still wait for the horizon: each counts only once its case is {spell_duration(model.horizon)} "
            "old by the log's clock. If more time has passed, append {type: clock_advanced, at: DATE}."
        )
    if unobserved:
        yield (
            f"Still pending past the horizon: {counted(unobserved, 'case')}, where what was done may have kept the "
            "outcome from showing. State any outcome that is known. To take silence for evidence from now on, "
            "append {type: configured, unobserved_after: []}; or [reject], if it is the rejected who cannot show it."
        )


def _awaits_the_horizon(snapshot: Snapshot, unobserved: int) -> bool:
    """Whether some case is not evidence, besides the `unobserved` ones that have passed the horizon."""
    not_evidence = (case for case in newest_cases(snapshot, evidence_only=False) if not case.is_evidence)
    return any(islice(not_evidence, unobserved, None))


def missing_numbers(cases_lacking: Mapping[str, int]) -> Iterator[str]:
    """How many cases are deferred for want of each score or amount."""
    for attribute, cases in cases_lacking.items():
        yield f"Deferred because {quoted(attribute)} is missing: {counted(cases, 'case')}. Revise each with its value."


def uncut_amounts(rulebook: Rulebook) -> Iterator[str]:
    """Each amount that is also in use as a category, so that every sum has a record of its own."""
    model = rulebook.model
    if not ESTIMATORS[model.estimator.kind].learns:
        return
    for attribute in rulebook.partition.amounts:
        if attribute in model.in_use and not model.attributes[attribute].cuts:
            yield (
                f"{quoted(attribute)} is in use with no cuts, so cases are alike only if theirs is exactly the same. "
                "Give it cuts, or leave it out of the model's use: the losses go by it either way."
            )


def two_way_reviewers(rulebook: Rulebook, target: str) -> Iterator[str]:
    """Each reviewer who never defers."""
    for name, reviewer in rulebook.reviewers.items():
        for stance in reviewer.stances:
            if stance.cutoffs and stance.cutoffs.two_way and stance.target in (None, target):
                scope = " in some blocks" if stance.where else ""
                yield (
                    f"Deferring never pays for reviewer {quoted(name)}{scope}: "
                    f"they accept from {spell(stance.cutoffs.alpha)} and reject below it."
                )
