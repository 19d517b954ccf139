"""A replay told as a story: each step, what it moved and why, then the regions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from trisect.engine.cli.listings import chance, paragraph, show_import, show_regions, some
from trisect.engine.cli.terminal import COLOURS, say
from trisect.engine.files.scenario import SETS
from trisect.engine.replay import Checked, Effect, Imported, Played, Replay
from trisect.engine.results import Rule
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
from trisect.events.cases import DEFER, PENDING
from trisect.events.clock import spell_duration, spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import ModelFields, Pooling
from trisect.events.numbers import spell
from trisect.events.values import Raw
from trisect.projections.thresholds import Cutoffs, from_losses

_INDENT = " " * 7
_MOST_EFFECTS = 8
_WHY = {
    "own": "its own facts",
    "peer": "another case changed the evidence",
    "panel": "the panel changed",
    "model": "the model changed",
    "fit": "a new fit",
    "assessment": "an assessment",
}


def tell(replay: Replay) -> None:
    say(replay.name, bold=True)
    if replay.description:
        paragraph(replay.description)
    say()
    paragraph(f"{1:>5}  The model has {_model(replay.model, first=True)}.", hanging=_INDENT)
    several = len(replay.regions) > 1
    date = None
    for scene in replay.scenes:
        if isinstance(scene, Played):
            _played(scene, several, dated=scene.step.events[0].at != date)
            date = scene.step.events[0].at
        elif isinstance(scene, Imported):
            _note(scene.note)
            show_import(replace(scene.summary, source=scene.file), _INDENT)
        else:
            _checked(scene)
    say()
    show_regions(replay.regions, replay.examples)
    if checks := [scene for scene in replay.scenes if isinstance(scene, Checked)]:
        say()
        failed = sum(bool(check.failures) for check in checks)
        verdict = f"{failed} failed" if failed else "all met"
        say(f"{counted(len(checks), 'expectation')}, {verdict}.", bold=True, fg="red" if failed else None)
        for failure in replay.failures:
            say(f"  {failure}", fg="red")


def _note(note: str | None) -> None:
    if note:
        say()
        paragraph(note, _INDENT, italic=True)


def _checked(scene: Checked) -> None:
    expect = scene.expect
    _note(expect.note)
    for failure in scene.failures:
        say(f"{_INDENT}✗ {failure}", fg="red")
    if not scene.failures:
        sets = [
            f"{name} {cases:,}" if isinstance(cases, int) else f"{name} {{{', '.join(sorted(cases))}}}"
            for name in SETS
            if (cases := getattr(expect, name)) is not None
        ]
        sets += [f"p({case}) = {'none' if p is None else p}" for case, p in expect.probability.items()]
        target = f"{expect.target}: " if expect.target else ""
        paragraph(f"{_INDENT}✓ {target}{'; '.join(sets)}", hanging=_INDENT + "  ", fg="green")


def _played(scene: Played, several: bool, dated: bool) -> None:
    step, (event, *derived) = scene.step, scene.step.events
    _note(event.note)
    date = f"{spell_moment(event.at)}{' (late)' if step.late else ''}: " if event.at and (dated or step.late) else ""
    standing = ", ".join(f"{rule.target}: {rule.label}" if several else rule.label for rule in scene.standing)
    stands = f" → {standing}" if isinstance(event, Opened) else ""
    tag = f" [{event.tag}]" if event.tag else ""
    paragraph(f"{step.position - len(derived):>5}  {date}{_sentence(event)}{stands}{tag}", hanging=_INDENT)
    for position, each in enumerate(derived, step.position - len(derived) + 1):
        say(f"{position:>5}  so {_sentence(each)}")
    # A newcomer's first decision is on its own line already.
    effects = [each for each in scene.effects if not (each.change.case and isinstance(event, Opened))]
    effects.sort(key=lambda each: (each.change.case is None, -each.change.cases))
    for effect in effects[:_MOST_EFFECTS]:
        _effect(effect, several)
    if rest := effects[_MOST_EFFECTS:]:
        cases = sum(each.change.cases for each in rest)
        say(f"{_INDENT}  and {counted(len(rest), 'smaller change')}, to {counted(cases, 'decision')}")


def _effect(effect: Effect, several: bool) -> None:
    change, was, rule = effect.change, effect.was, effect.rule
    target = f" for {change.target}" if several else ""
    moved = f"{effect.label} → {rule.label}"
    head = f"{_INDENT}  {some(effect.cases, change.cases)}{target}: {moved} ({_WHY[change.reason]})"
    say(head, fg=COLOURS[change.after])
    earlier = f"{chance(was.probability)} → " if was and was.probability != rule.probability else ""
    source = "assessed" if rule.assessed else f"{rule.member_count} of {rule.evidence_count}"
    block = describe(rule.where) or "every case"
    why = f"{block}: p {earlier}{chance(rule.probability)} ({source}); {_panel(rule)}"
    paragraph(why, _INDENT + "    ", dim=True)


def _cutoffs(cutoffs: Cutoffs) -> str:
    if cutoffs.alpha == cutoffs.beta:
        return f"α = β = {chance(cutoffs.alpha)}, so deferring never pays"
    return f"α {chance(cutoffs.alpha)}, β {chance(cutoffs.beta)}"


def _panel(rule: Rule) -> str:
    if not rule.votes:
        return "the panel is empty"
    if rule.probability is None:
        return "there is too little evidence"
    if len(rule.votes) == 1:
        return _cutoffs(next(iter(rule.thresholds.values())))
    if rule.pooled:
        return f"the panel's {_cutoffs(rule.pooled)}"
    return ", ".join(f"{reviewer} {vote}s" for reviewer, vote in rule.votes.items())


def _values(values: Mapping[str, Raw]) -> str:
    return ", ".join(f"{name} {'missing' if value is None else value}" for name, value in values.items())


def _stance(event: ReviewerJoined | ReviewerAmended) -> str:
    parts = []
    if event.losses:
        parts.append(f"losses that give {_cutoffs(from_losses(event.losses))}")
    if event.thresholds:
        parts.append(_cutoffs(Cutoffs(event.thresholds.alpha, event.thresholds.beta)))
    if event.weight and "weight" in event.model_fields_set:
        parts.append(f"weight {spell(event.weight)}")
    if event.exceptions is not None and "exceptions" in event.model_fields_set:
        parts.append(counted(len(event.exceptions), "exception"))
    return "; ".join(parts) or "no change"


def _model(model: ModelFields, first: bool = False) -> str:
    def parts() -> Iterator[tuple[str, str]]:
        yield "targets", f"{'target' if len(model.targets) == 1 else 'targets'} {', '.join(model.targets)}"
        cuts = {name: f" cut at {' and '.join(map(spell, a.cuts))}" for name, a in model.attributes.items() if a.cuts}
        yield "attributes", "attributes " + ", ".join(name + cuts.get(name, "") for name in model.attributes)
        yield "use", "compared on " + ("all attributes" if model.use is None else ", ".join(model.use) or "nothing")
        yield "transfers", "transfers " + ", ".join(model.transfers)
        yield "estimator", f"estimator {model.estimator.kind}"
        policy = model.policy
        yield "policy", f"policy {f'{policy.alpha} α, {policy.beta} β' if isinstance(policy, Pooling) else policy}"
        yield "horizon", f"horizon {spell_duration(model.horizon) if model.horizon else 'none'}"
        if not first:
            yield from ((field, f"new {field}") for field in ("name", "labels", "layout"))

    shown = {field for field, value in model if value} if first else model.model_fields_set
    return "; ".join(text for field, text in parts() if field in shown) or "no change"


def _sentence(event: Event) -> str:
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
        case Acted():
            against = "" if event.said in (event.decision, DEFER) else ", against the engine"
            return f"{event.by or 'a person'} {event.decision}s {event.case}{against}; the engine said {event.said}"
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
            return f"the model changes: {_model(event)}"
        case Fitted():
            return "the estimator is refitted"
    return "the clock advances"
