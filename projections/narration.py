"""Events in words, for histories, the terminal and pages alike."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from trisect.events.base import Event
from trisect.events.cases import (
    BY_IMPORT,
    DEFER,
    OUTSIDE,
    PENDING,
    Acted,
    Effaced,
    Fitted,
    HandlerErased,
    MigratedIn,
    MigratedOut,
    Opened,
)
from trisect.events.clock import spell_duration, spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.estimator import Estimator
from trisect.events.model import Configured, Labels, ModelFields, Pooling
from trisect.events.numbers import spell
from trisect.events.panel import Assessed, ReviewerAmended, ReviewerJoined
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.events.wording import chance, join, percent
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.thresholds import Cutoffs, from_losses


def sentence(event: AnyEvent, labels: Labels | None = None) -> str:
    """What happened, with no capital and no full stop. `labels` are the model's words for the regions.

    >>> sentence(Opened(case="L1", values={"months": 18}))
    'L1 opens with months 18'
    """
    labels = labels or Labels()
    match event.type:
        case "opened":
            return _opening(event)
        case "revised" if event.corrects:
            return f"{event.case} is corrected to {_values(event.values) or 'the same values'}"
        case "revised":
            return f"{event.case} is revised to {_values(event.values) or 'the same values'}"
        case "migrated_in" | "migrated_out":
            return _migration(event)
        case "withdrawn":
            return f"{event.case} is withdrawn"
        case "matured" if event.unobserved:
            return f"{event.case} reaches the horizon, and stays pending: after what was done, silence is no evidence"
        case "matured":
            return f"{event.case} has been watched for long enough, so its outcome now counts"
        case "erased":
            if isinstance(event, HandlerErased):
                return f"a handler's name is erased from {counted(len(event.rows), 'event')}"
            if event.keeps_evidence:
                return f"a case is erased, and its outcome goes on counting as {event.case}"
            return f"a case is erased, and what remains is called {event.case}"
        case "acted":
            return _action(event, labels)
        case "reviewer_joined":
            return f"reviewer {event.reviewer} joins with {_stance(event, labels)}"
        case "reviewer_amended":
            return f"reviewer {event.reviewer} now has {_stance(event, labels)}"
        case "reviewer_left":
            return f"reviewer {event.reviewer} leaves"
        case "assessed":
            return _assessment(event)
        case "configured":
            return f"the model changes: {model_parts(event)}"
        case "fitted":
            return _fit(event)
        case "clock_advanced":
            return "the clock advances"
        case "repeated":
            rows = counted(sum(len(alike.cases) for alike in event.rows), "row")
            return f"an import notes {rows} with cells that had not changed"
        case _:
            assert_never(event)


def step_sentence(events: Sequence[AnyEvent], labels: Labels) -> str:
    """An event, and then those that the engine derived from it."""
    return "; so ".join(sentence(event, labels) for event in events)


def dated(event: Event) -> str:
    """The date to put before an event's sentence, if it has one."""
    if event.at is None:
        return ""
    return f"{spell_moment(event.at)}: "


def thresholds(cutoffs: Cutoffs) -> str:
    """α and β in words."""
    if cutoffs.alpha == cutoffs.beta:
        return f"α = β = {chance(cutoffs.alpha)}, so deferring never pays"
    return f"α {chance(cutoffs.alpha)}, β {chance(cutoffs.beta)}"


def _estimator(estimator: Estimator) -> str:
    if estimator.attribute is None:
        return estimator.kind
    return f"{estimator.kind} as {estimator.attribute}"


def _policy(policy: str | Pooling) -> str:
    if isinstance(policy, Pooling):
        return f"{policy.alpha} α, {policy.beta} β"
    return policy


def model_parts(model: ModelFields, first: bool = False) -> str:
    """The fields that a change gives or, for the `first` model of a log, those that are not empty."""
    if first:
        shown = {field for field, value in model if value} - {"name", "labels", "layout"}
        shown -= {field for field in ("unobserved_after", "settled") if _is_default(model, field)}
    else:
        shown = model.model_fields_set
    parts = {
        "targets": _targets(model),
        "attributes": _attributes(model),
        "removed": f"without {', '.join(model.removed)}" if isinstance(model, Configured) else "",
        "use": f"compared on {_use(model)}",
        "transfers": f"transfers {', '.join(model.transfers)}",
        "estimator": f"estimator {_estimator(model.estimator)}",
        "policy": f"policy {_policy(model.policy)}",
        "horizon": f"horizon {spell_duration(model.horizon) if model.horizon else 'none'}",
        "unobserved_after": f"outcomes unobserved after {', '.join(model.unobserved_after) or 'nothing'}",
        "decide_at": f"decided at an age of {spell_duration(model.decide_at)}",
        "settled": f"outcomes settled at {percent(model.settled)}",
        "name": "new name",
        "labels": "new labels",
        "layout": "how tables are imported",
    }
    return "; ".join(text for field, text in parts.items() if field in shown) or "no change"


def _is_default(model: ModelFields, field: str) -> bool:
    return bool(getattr(model, field) == ModelFields.model_fields[field].default)


def _targets(model: ModelFields) -> str:
    noun = "target" if len(model.targets) == 1 else "targets"
    return f"{noun} {', '.join(target_in_words(model, target) for target in model.targets)}"


def _attributes(model: ModelFields) -> str:
    described = []
    for name, attribute in model.attributes.items():
        words = name
        if attribute.formerly:
            words += f" (formerly {', '.join(attribute.formerly)})"
        if attribute.cuts:
            words += f" (cut at {', '.join(map(spell, attribute.cuts))})"
        if attribute.protected:
            words += " (protected)"
        described.append(words)
    return f"attributes {', '.join(described)}"


def _use(model: ModelFields) -> str:
    if model.use is None:
        return "all attributes"
    return ", ".join(model.use) or "nothing"


def _values(values: Mapping[str, Raw]) -> str:
    return ", ".join(f"{name} {'missing' if value is None else value}" for name, value in values.items())


def _opening(event: Opened) -> str:
    verb = "is told afresh, and opens" if event.replaces else "opens"
    words = f"{event.case} {verb} with {_values(event.values) or 'no values'}"
    if event.outcome == OUTSIDE:
        words += ", known not to have the outcome"
    elif event.outcome != PENDING:
        words += f", outcome {event.outcome}"
    return words


def _migration(event: MigratedIn | MigratedOut) -> str:
    if isinstance(event, MigratedOut):
        words = f"{event.case} is recorded as not having the outcome"
    elif event.target:
        words = f"{event.case} is recorded as having the outcome {event.target}"
    else:
        words = f"{event.case} is recorded as having the outcome"
    if event.via and event.via != BY_IMPORT:
        words += f" ({event.via})"
    if event.values:
        words += f", with {_values(event.values)}"
    return words


def _fit(event: Fitted) -> str:
    if event.precedents is None:
        return "the estimator is refitted"
    precedents = counted(event.precedents.used, "precedent")
    if not event.scorecards:
        return f"a fit on {precedents} has too little to learn a scorecard from"
    words = f"the scorecard is refitted on {precedents}"
    standing_down = [target for target, card in event.scorecards.items() if card.standing_down]
    if not standing_down:
        return words
    if len(standing_down) == len(event.scorecards):
        return f"{words}, and stands down"
    return f"{words}, and stands down for {join(standing_down)}"


def _action(event: Acted | Effaced, labels: Labels) -> str:
    if isinstance(event, Effaced):
        return f"someone acts on {event.case}"
    label = labels.by_decision()
    words = f"{event.by or 'a person'} decides {label[event.decision]} on {event.case}"
    if event.said is None:  # It has yet to be recorded.
        return words
    if event.said not in (event.decision, DEFER):
        words += ", against the engine"
    return f"{words}; the engine said {label[event.said]}"


def _stance(event: ReviewerJoined | ReviewerAmended, labels: Labels) -> str:
    given = event.model_fields_set
    parts = []
    if event.losses and event.losses.attributes:
        parts.append(f"the losses {event.losses.in_words()}")
    elif event.losses:
        parts.append(f"losses that give {_lines(from_losses(event.losses), labels)}")
    if event.thresholds:
        parts.append(_lines(Cutoffs(event.thresholds.alpha, event.thresholds.beta), labels))
    if event.weight and "weight" in given:
        parts.append(f"weight {spell(event.weight)}")
    if event.exceptions is not None and "exceptions" in given:
        parts.append(counted(len(event.exceptions), "exception"))
    return "; ".join(parts) or "no change"


def _lines(cutoffs: Cutoffs, labels: Labels) -> str:
    if cutoffs.two_way:
        return f"one threshold, {chance(cutoffs.alpha)}, so deferring never pays"
    return f"thresholds of {chance(cutoffs.alpha)} for {labels.accept} and {chance(cutoffs.beta)} for {labels.reject}"


def _assessment(event: Assessed) -> str:
    blocks = "every block"
    if event.where:
        blocks = f"blocks with {describe(event.where)}"
    if event.probability is None:
        return f"the assessment of {blocks} is lifted"
    return f"a probability of {chance(event.probability)} is assessed for {blocks}"
