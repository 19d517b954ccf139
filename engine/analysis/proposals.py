"""The results of analyses as ordinary events."""

from trisect.engine.analysis.findings import Reduct, Reducts, Tuning
from trisect.events.base import Event
from trisect.events.errors import InvalidInput, listed, quoted, suggestion
from trisect.events.model import Configured
from trisect.events.panel import FIRST_REVIEWER, ReviewerAmended, ReviewerJoined, Special, Thresholds
from trisect.events.wording import percent
from trisect.projections.model.rulebook import Rulebook


def for_reduct(result: Reducts | Reduct) -> Event:
    """A log compares on one set of attributes: the first reduct, or for a family all that its targets' first use."""
    if isinstance(result, Reduct):
        return Configured(use=result.attributes, note="These attributes are a reduct.")
    first = {each.target: each.attributes for each in reversed(result.reducts)}
    use = tuple(name for name in result.baselines[0].attributes if any(name in each for each in first.values()))
    what = f"each target's {result.kind} reduct" if len(first) > 1 else f"a reduct of the kind {result.kind}"
    return Configured(use=use, note=f"These attributes are {what}, on {result.evidence:,} evidence cases.")


def for_thresholds(rulebook: Rulebook, tuning: Tuning, reviewer: str | None) -> Event:
    """They become a reviewer's stance or, among several targets, their exception for the one that was tuned."""
    if not (chosen := tuning.chosen):
        raise InvalidInput("there are no thresholds to apply. Give a review budget, or two error rates.")
    if reviewer is None and len(rulebook.reviewers) > 1:
        raise InvalidInput(f"the panel has several reviewers. Name one of {listed(rulebook.reviewers)}, or a new one.")
    if reviewer and reviewer not in rulebook.reviewers and (near := suggestion(reviewer, rulebook.reviewers)):
        raise InvalidInput(f"unknown reviewer {quoted(reviewer)}. {near} A new one needs a name less like theirs.")
    reviewer = reviewer or next(iter(rulebook.reviewers), FIRST_REVIEWER)
    thresholds, target = Thresholds(alpha=chosen.alpha, beta=chosen.beta), rulebook.model.target(tuning.target)
    note = (
        f"Tuned on {tuning.cases:,} held-out cases: {percent(chosen.deferred)} deferred, {percent(chosen.error)} wrong."
    )
    special, several = Special(target=target, thresholds=thresholds), len(rulebook.places) > 1
    if reviewer not in rulebook.reviewers:
        if several:  # On the other targets they decide only what is certain.
            cautious = Thresholds.parse({"alpha": 1, "beta": 0})
            return ReviewerJoined(reviewer=reviewer, thresholds=cautious, exceptions=(special,), note=note)
        return ReviewerJoined(reviewer=reviewer, thresholds=thresholds, note=note)
    kept = [each for each in rulebook.reviewers[reviewer].joined.exceptions if each.where or each.target != target]
    general = next((place for place, each in enumerate(kept) if not each.where and each.target is None), len(kept))
    if several or general < len(kept):
        return ReviewerAmended(reviewer=reviewer, exceptions=(*kept[:general], special, *kept[general:]), note=note)
    return ReviewerAmended(reviewer=reviewer, thresholds=thresholds, exceptions=tuple(kept), note=note)
