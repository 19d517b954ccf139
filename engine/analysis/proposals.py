"""The ordinary events that would put a reduct, or tuned thresholds, into effect."""

from trisect.engine.analysis.findings import Reduct, Reducts, Tuning
from trisect.events.errors import InvalidInput, listed, quoted, suggestion
from trisect.events.model import Configured
from trisect.events.panel import FIRST_REVIEWER, ReviewerAmended, ReviewerJoined, Special, Thresholds
from trisect.events.vocabulary import NewEvent
from trisect.events.wording import percent
from trisect.projections.model.rulebook import Rulebook


def for_reduct(result: Reducts | Reduct) -> NewEvent:
    """The event that makes a log compare cases on a reduct: on the first, if the result has several.

    A log has only one set of attributes in use. So if each target has reducts of its own, the event uses every
    attribute that is in some target's first reduct.
    """
    if isinstance(result, Reduct):
        return Configured(use=result.attributes, note="These attributes are a reduct.")

    first_by_target: dict[str | None, Reduct] = {}
    for reduct in result.reducts:
        first_by_target.setdefault(reduct.target, reduct)
    needed: set[str] = set()
    for reduct in first_by_target.values():
        needed.update(reduct.attributes)
    all_attributes = result.baselines[0].attributes
    use = tuple(name for name in all_attributes if name in needed)

    what = f"a reduct of the kind {result.kind}"
    if len(first_by_target) > 1:
        what = f"each target's {result.kind} reduct"
    return Configured(use=use, note=f"These attributes are {what}, on {result.evidence:,} evidence cases.")


def for_thresholds(rulebook: Rulebook, tuning: Tuning, reviewer: str | None) -> NewEvent:
    """The event that gives tuned thresholds to a reviewer, who joins the panel if they are new.

    The thresholds become the reviewer's stance or, among several targets, their exception for the one that was tuned.

    Raises `InvalidInput` if the tuning chose no thresholds, or if it is not clear which reviewer is meant.
    """
    chosen = tuning.chosen
    if chosen is None:
        raise InvalidInput("there are no thresholds to apply. Give a review budget, or two error rates.")
    reviewer = _reviewer_meant(rulebook, reviewer)
    thresholds = Thresholds(alpha=chosen.alpha, beta=chosen.beta)
    tuned = Special(target=rulebook.model.target(tuning.target), thresholds=thresholds)
    note = (
        f"Tuned on {tuning.cases:,} held-out cases: {percent(chosen.deferred)} deferred, {percent(chosen.error)} wrong."
    )
    if reviewer in rulebook.reviewers:
        return _amendment(rulebook, reviewer, tuned, note)
    return _joining(rulebook, reviewer, tuned, note)


def _reviewer_meant(rulebook: Rulebook, named: str | None) -> str:
    """The name may be left out unless the panel has several reviewers. A new name must not look like a misspelling."""
    panel = rulebook.reviewers
    if named is None and len(panel) > 1:
        raise InvalidInput(f"the panel has several reviewers. Name one of {listed(panel)}, or a new one.")
    if not named:
        return next(iter(panel), FIRST_REVIEWER)
    if named not in panel:
        hint = suggestion(named, panel)
        if hint:
            raise InvalidInput(f"unknown reviewer {quoted(named)}. {hint} A new one needs a name less like theirs.")
    return named


def _joining(rulebook: Rulebook, reviewer: str, tuned: Special, note: str) -> NewEvent:
    if len(rulebook.places) == 1:
        return ReviewerJoined(reviewer=reviewer, thresholds=tuned.thresholds, note=note)
    # On the other targets they decide only what is certain.
    cautious = Thresholds.parse({"alpha": 1, "beta": 0})
    return ReviewerJoined(reviewer=reviewer, thresholds=cautious, exceptions=(tuned,), note=note)


def _amendment(rulebook: Rulebook, reviewer: str, tuned: Special, note: str) -> NewEvent:
    """An earlier exception for the whole of the tuned target is dropped. Those for some blocks are kept."""
    earlier = rulebook.reviewers[reviewer].joined.exceptions
    exceptions = [special for special in earlier if special.where or special.target != tuned.target]

    # The first exception that fits is the one that applies, so one that fits everything would hide the thresholds.
    for place, special in enumerate(exceptions):
        if not special.where and special.target is None:
            exceptions.insert(place, tuned)
            return ReviewerAmended(reviewer=reviewer, exceptions=tuple(exceptions), note=note)

    if len(rulebook.places) > 1:
        return ReviewerAmended(reviewer=reviewer, exceptions=(*exceptions, tuned), note=note)
    return ReviewerAmended(reviewer=reviewer, thresholds=tuned.thresholds, exceptions=tuple(exceptions), note=note)
