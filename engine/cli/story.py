"""A replay told as a story: each step, what it moved and why, then the regions."""

from dataclasses import replace

from trisect.engine.cli.listings import show_import, show_regions
from trisect.engine.cli.terminal import COLOURS, paragraph, say
from trisect.engine.present.text import WHY, some
from trisect.engine.read.verdicts import Rule
from trisect.engine.scenario.play import Checked, Effect, Imported, Played, Replay
from trisect.engine.scenario.script import SETS
from trisect.events import (
    Labels,
    Opened,
)
from trisect.events.clock import spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.wording import chance
from trisect.projections.narration import model_parts, sentence, thresholds

_INDENT = " " * 7
_MOST_EFFECTS = 8


def tell(replay: Replay) -> None:
    say(replay.name, bold=True)
    if replay.description:
        paragraph(replay.description)
    say()
    paragraph(f"{1:>5}  The model has {model_parts(replay.model, first=True)}.", hanging=_INDENT)
    several = len(replay.regions) > 1
    date = None
    for scene in replay.scenes:
        if isinstance(scene, Played):
            _played(scene, replay.model.labels, several, dated=scene.step.events[0].at != date)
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


def _played(scene: Played, labels: Labels, several: bool, dated: bool) -> None:
    step, (event, *derived) = scene.step, scene.step.events
    _note(event.note)
    date = f"{spell_moment(event.at)}{' (late)' if step.late else ''}: " if event.at and (dated or step.late) else ""
    standing = ", ".join(f"{rule.target}: {rule.label}" if several else rule.label for rule in scene.standing)
    stands = f" → {standing}" if isinstance(event, Opened) else ""
    tag = f" [{event.tag}]" if event.tag else ""
    paragraph(f"{step.position - len(derived):>5}  {date}{sentence(event, labels)}{stands}{tag}", hanging=_INDENT)
    for position, each in enumerate(derived, step.position - len(derived) + 1):
        say(f"{position:>5}  so {sentence(each)}")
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
    head = f"{_INDENT}  {some(effect.cases, change.cases)}{target}: {moved} ({WHY[change.reason]})"
    say(head, fg=COLOURS[change.after])
    earlier = f"{chance(was.probability)} → " if was and was.probability != rule.probability else ""
    source = "assessed" if rule.assessed else f"{rule.member_count} of {rule.evidence_count}"
    block = describe(rule.where) or "every case"
    why = f"{block}: p {earlier}{chance(rule.probability)} ({source}); {_panel(rule)}"
    paragraph(why, _INDENT + "    ", dim=True)


def _panel(rule: Rule) -> str:
    if not rule.votes:
        return "the panel is empty"
    if rule.probability is None:
        return "there is too little evidence"
    if len(rule.votes) == 1:
        return thresholds(next(iter(rule.thresholds.values())))
    if rule.pooled:
        return f"the panel's {thresholds(rule.pooled)}"
    return ", ".join(f"{reviewer} {vote}s" for reviewer, vote in rule.votes.items())
