"""Events in words, for the terminal and for pages alike."""

from collections.abc import Iterator, Mapping, Sequence

from trisect.events import (
    Acted,
    Assessed,
    Configured,
    Event,
    Fitted,
    Matured,
    MigratedIn,
    MigratedOut,
    Opened,
    ReviewerAmended,
    ReviewerJoined,
    ReviewerLeft,
    Revised,
    Withdrawn,
)
from trisect.events.cases import DEFER, PENDING, Effaced, Erased
from trisect.events.clock import spell_duration, spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Labels, ModelFields, Pooling
from trisect.events.numbers import spell
from trisect.events.values import Raw
from trisect.events.wording import chance
from trisect.projections.model.thresholds import Cutoffs, from_losses


def dated(event: Event) -> str:
    return f"{spell_moment(event.at)}: " if event.at else ""


def thresholds(cutoffs: Cutoffs) -> str:
    if cutoffs.alpha == cutoffs.beta:
        return f"α = β = {chance(cutoffs.alpha)}, so deferring never pays"
    return f"α {chance(cutoffs.alpha)}, β {chance(cutoffs.beta)}"


def _values(values: Mapping[str, Raw]) -> str:
    return ", ".join(f"{name} {'missing' if value is None else value}" for name, value in values.items())


def _stance(event: ReviewerJoined | ReviewerAmended) -> str:
    parts = []
    if event.losses:
        parts.append(f"losses that give {thresholds(from_losses(event.losses))}")
    if event.thresholds:
        parts.append(thresholds(Cutoffs(event.thresholds.alpha, event.thresholds.beta)))
    if event.weight and "weight" in event.model_fields_set:
        parts.append(f"weight {spell(event.weight)}")
    if event.exceptions is not None and "exceptions" in event.model_fields_set:
        parts.append(counted(len(event.exceptions), "exception"))
    return "; ".join(parts) or "no change"


def model_parts(model: ModelFields, first: bool = False) -> str:
    def parts() -> Iterator[tuple[str, str]]:
        yield "targets", f"{'target' if len(model.targets) == 1 else 'targets'} {', '.join(model.targets)}"
        cuts = {name: f" (cut at {', '.join(map(spell, a.cuts))})" for name, a in model.attributes.items() if a.cuts}
        yield "attributes", "attributes " + ", ".join(name + cuts.get(name, "") for name in model.attributes)
        yield "use", "compared on " + ("all attributes" if model.use is None else ", ".join(model.use) or "nothing")
        yield "transfers", "transfers " + ", ".join(model.transfers)
        yield "estimator", f"estimator {model.estimator.kind}"
        policy = model.policy
        yield "policy", f"policy {f'{policy.alpha} α, {policy.beta} β' if isinstance(policy, Pooling) else policy}"
        yield "horizon", f"horizon {spell_duration(model.horizon) if model.horizon else 'none'}"
        if not first:
            yield from ((field, f"new {field}") for field in ("name", "labels"))
            yield "layout", "how tables are imported"

    shown = {field for field, value in model if value} if first else model.model_fields_set
    return "; ".join(text for field, text in parts() if field in shown) or "no change"


def sentence(event: Event, labels: Labels | None = None) -> str:
    match event:
        case Opened():
            outcome = "" if event.outcome == PENDING else f", outcome {event.outcome}"
            return f"{event.case} opens with {_values(event.values) or 'no values'}{outcome}"
        case Revised():
            return f"{event.case} is revised to {_values(event.values) or 'the same values'}"
        case MigratedIn() | MigratedOut():
            way = "out" if isinstance(event, MigratedOut) else f"into {event.target}" if event.target else "in"
            via = f" via {event.via}" if event.via else ""
            return f"{event.case} migrates {way}{via}{f', with {_values(event.values)}' if event.values else ''}"
        case Withdrawn():
            return f"{event.case} is withdrawn"
        case Matured():
            return f"{event.case} reaches the horizon and becomes evidence"
        case Erased():
            return f"a case is erased, and what remains is called {event.case}"
        case Effaced():
            return f"someone acts on {event.case}"
        case Acted():
            against = "" if event.said in (event.decision, DEFER) else ", against the engine"
            chosen, said = (getattr(labels, each or "", each) for each in (event.decision, event.said))
            return f"{event.by or 'a person'} decides {chosen} on {event.case}{against}; the engine said {said}"
        case ReviewerJoined():
            return f"reviewer {event.reviewer} joins with {_stance(event)}"
        case ReviewerAmended():
            return f"reviewer {event.reviewer} now has {_stance(event)}"
        case ReviewerLeft():
            return f"reviewer {event.reviewer} leaves"
        case Assessed():
            blocks = f"blocks with {describe(event.where)}" if event.where else "every block"
            if event.probability is None:
                return f"the assessment of {blocks} is lifted"
            return f"p = {chance(event.probability)} is assessed for {blocks}"
        case Configured():
            return f"the model changes: {model_parts(event)}"
        case Fitted():
            return "the estimator is refitted"
    return "the clock advances"


def step_sentence(events: Sequence[Event], labels: Labels) -> str:
    return "; so ".join(sentence(event, labels) for event in events)
