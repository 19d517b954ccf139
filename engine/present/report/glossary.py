"""The engine's own terms, each explained where a page first uses it."""

import re

_TERMS = {
    "assessment": (r"assess(ed|ments?)", "a probability that a person supplied, in place of the engine's own."),
    "block": (r"blocks?", "the cases that are alike in everything that the engine compares."),
    "decision point": (r"decision points?", "when a case is due to be decided: as it opens, or at a set age."),
    "deferring": (r"deferr(ed|ing)", "leaving a case to a person."),
    "estimator": (r"estimators?", "a method of working out a case's probability."),
    "evidence": (r"evidence", "the cases whose outcome is known and counts."),
    "fit": (r"(re)?fit(s|ted)?", "the engine learning afresh from the outcomes known by then."),
    "horizon": (r"horizon", "how long a case is watched. Its outcome counts only after that."),
    "late event": (r"late events?", "a fact that was recorded after others that are dated later."),
    "losses": (r"loss(es)?", "what each mistake, and each look by a person, is reckoned to cost."),
    "member": (r"members?", "a case that had the outcome."),
    "model": (
        r"model(?! that gave)",
        "the settings for what is recorded of a case, what is compared, and by which method.",
    ),
    "outside": (r"(?<!from )outside", "known not to have had the outcome."),
    "panel": (r"panel", "the reviewers together."),
    "pending": (r"pending", "its outcome is not yet known."),
    "policy": (r"policy", "how the reviewers' votes are combined into one decision."),
    "position": (r"positions?", "an event's number in the log, which is the record that this page is made from."),
    "precedent": (r"precedents?", "an earlier case, with its outcome, that the scorecard learns from."),
    "reviewer": (r"reviewers?", "a person or a body whose thresholds turn probabilities into decisions."),
    "rules of the day": (r"rules of the day", "those that were really in force when each case was decided."),
    "standing down": (r"stand(s|ing) down", "the scorecard did badly of late, so cases go to a person for now."),
    "target": (r"targets?", "the outcome that is being decided on."),
    "transfer": (r"transfers?", "a named way in which a case gains or loses the outcome."),
    "two-way rule": (r"two-way", "one that never leaves a case to a person. Its threshold is chosen with hindsight."),
    "α": (r"α", "the probability from which a case is treated as having the outcome."),
    "β": (r"β", "the probability up to which a case is treated as not having it."),
}


class Glossary:
    """Remembers which terms one page has explained so far."""

    def __init__(self) -> None:
        self._unexplained = {term: re.compile(rf"\b{pattern}\b", re.I) for term, (pattern, _) in _TERMS.items()}

    def new_in(self, text: str) -> list[tuple[str, str]]:
        """Each term that this text is the first to use, with its meaning."""
        terms = [term for term, pattern in self._unexplained.items() if pattern.search(text)]
        for term in terms:
            del self._unexplained[term]
        return [(term, _TERMS[term][1]) for term in terms]
