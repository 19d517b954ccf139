"""Printing a replay as a story: each step, what it moved and why, then the regions."""

from dataclasses import replace
from typing import assert_never

from trisect.engine.cli.print_regions import show_regions
from trisect.engine.cli.print_writes import show_import
from trisect.engine.cli.terminal import COLOURS, aligned, list_item, notice, or_blank, paragraph, say
from trisect.engine.present.display_text import REASONS, name_cases
from trisect.engine.read.verdicts import Rule
from trisect.engine.scenario.play import Checked, Effect, Imported, Played, Replay
from trisect.engine.scenario.script import BUNDLED, SETS, Expect, bundled, read_scenario
from trisect.events import Labels, Opened
from trisect.events.clock import spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.wording import chance
from trisect.projections.model.points import points_in_words
from trisect.projections.narration import model_parts, sentence, thresholds

_POSITION_WIDTH = 5
_INDENT = " " * (_POSITION_WIDTH + 2)
_MOST_EFFECTS = 8


def show_bundled_scenarios() -> None:
    """The name and the title of each scenario that comes with Trisect."""
    rows = []
    for name, path in bundled().items():
        title = read_scenario(path).model.name
        rows.append((name, or_blank(title)))
    for line in aligned(rows):
        say(line)
    notice(f"Play one with trisect replay NAME. Their files are in {BUNDLED}")


def show_replay(replay: Replay) -> None:
    """The whole story, ending with whether its expectations were met."""
    say(replay.name, bold=True)
    if replay.description:
        paragraph(replay.description)
    say()
    list_item(_numbered(1, f"The model has {model_parts(replay.model, first=True)}."), hanging=_INDENT)
    _show_scenes(replay)
    say()
    show_regions(replay.regions, replay.examples)
    _show_expectations_met(replay)


def _numbered(position: int, text: str) -> str:
    return f"{position:>{_POSITION_WIDTH}}  {text}"


def _show_scenes(replay: Replay) -> None:
    with_target = len(replay.regions) > 1
    last_date = None
    for scene in replay.scenes:
        match scene:
            case Played():
                date = scene.step.events[0].at
                _show_step(scene, replay.model.labels, with_target, new_date=date != last_date)
                _show_effects(scene, replay.model.labels, with_target)
                last_date = date
            case Imported():
                _show_note(scene.note)
                show_import(replace(scene.summary, source=scene.file), _INDENT)
            case Checked():
                _show_check(scene)
            case _:
                assert_never(scene)


def _show_note(note: str | None) -> None:
    if note:
        say()
        paragraph(note, _INDENT, italic=True)


def _show_step(scene: Played, labels: Labels, with_target: bool, new_date: bool) -> None:
    """The step's own event, then each event derived from it."""
    event, *derived = scene.step.events
    first_position = scene.step.position - len(derived)
    _show_note(event.note)
    text = _date_prefix(scene, new_date) + sentence(event, labels)
    if isinstance(event, Opened):
        text += f" → {_first_decisions(scene, with_target)}"
    if event.tag:
        text += f" [{event.tag}]"
    list_item(_numbered(first_position, text), hanging=_INDENT)
    for position, consequence in enumerate(derived, first_position + 1):
        say(_numbered(position, f"so {sentence(consequence)}"))


def _date_prefix(scene: Played, new_date: bool) -> str:
    """A date is not repeated from the step before, unless the event is late."""
    date = scene.step.events[0].at
    if date is None:
        return ""
    if scene.step.late:
        return f"{spell_moment(date)} (late): "
    if new_date:
        return f"{spell_moment(date)}: "
    return ""


def _first_decisions(scene: Played, with_target: bool) -> str:
    if with_target:
        return ", ".join(f"{rule.target}: {rule.label}" for rule in scene.standing)
    return ", ".join(rule.label for rule in scene.standing)


def _show_effects(scene: Played, labels: Labels, with_target: bool) -> None:
    """The change to the step's own case first, then the largest changes to others."""
    effects = list(scene.effects)
    if isinstance(scene.step.events[0], Opened):
        # A new case's first decision is on the line of its event already.
        effects = [effect for effect in effects if not effect.change.case]
    effects.sort(key=lambda effect: (effect.change.case is None, -effect.change.cases))
    for effect in effects[:_MOST_EFFECTS]:
        _show_effect(effect, labels, with_target)
    smaller = effects[_MOST_EFFECTS:]
    if smaller:
        decisions = sum(effect.change.cases for effect in smaller)
        say(f"{_INDENT}  and {counted(len(smaller), 'smaller change')}, to {counted(decisions, 'decision')}")


def _show_effect(effect: Effect, labels: Labels, with_target: bool) -> None:
    change = effect.change
    cases = name_cases(effect.cases, change.cases)
    if with_target:
        cases += f" for {change.target}"
    move = f"{effect.label} → {effect.rule.label}"
    say(f"{_INDENT}  {cases}: {move} ({REASONS[change.reason]})", fg=COLOURS[change.after])
    why = f"{_describe_block(effect.rule, earlier=effect.was)}; {_describe_panel(effect.rule, labels)}"
    paragraph(why, _INDENT + "    ", dim=True)


def _describe_block(rule: Rule, earlier: Rule | None) -> str:
    """The block's values, and how its points and its probability moved."""
    block = describe(rule.where)
    if not block:
        block = "every case"
    probability = chance(rule.probability)
    if earlier is not None and earlier.probability != rule.probability:
        probability = f"{chance(earlier.probability)} → {probability}"
    if rule.points is not None:
        return f"{block}: {_describe_points(rule.points, earlier)}, p {probability}"
    source = f"{rule.member_count} of {rule.evidence_count}"
    if rule.assessed:
        source = "assessed"
    return f"{block}: p {probability} ({source})"


def _describe_points(points: int, earlier: Rule | None) -> str:
    if earlier is None or earlier.points in (None, points):
        return points_in_words(points)
    return f"{earlier.points:,} → {points_in_words(points)}"


def _describe_panel(rule: Rule, labels: Labels) -> str:
    if not rule.votes:
        return "the panel is empty"
    if rule.probability is None and rule.points is not None:
        return "the scorecard is standing down"
    if rule.probability is None and rule.basis.endswith("is missing"):
        return rule.basis
    if rule.probability is None:
        return "there is too little evidence"
    if len(rule.thresholds) < len(rule.votes):
        return "an amount that the losses go by is missing"
    if len(rule.votes) == 1:
        (cutoffs,) = rule.thresholds.values()
        return thresholds(cutoffs)
    if rule.pooled:
        return f"the panel's {thresholds(rule.pooled)}"
    label = labels.by_decision()
    return ", ".join(f"{reviewer} says {label[vote]}" for reviewer, vote in rule.votes.items())


def _show_check(check: Checked) -> None:
    _show_note(check.expect.note)
    for failure in check.failures:
        say(f"{_INDENT}✗ {failure}", fg="red")
    if not check.failures:
        list_item(f"{_INDENT}✓ {_describe_expectation(check.expect)}", hanging=_INDENT + "  ", fg="green")


def _describe_expectation(expect: Expect) -> str:
    claims = []
    for name in SETS:
        expected = getattr(expect, name)
        if isinstance(expected, int):
            claims.append(f"{name} {expected:,}")
        elif expected is not None:
            cases = ", ".join(sorted(expected))
            claims.append(f"{name} {{{cases}}}")
    for case, probability in expect.probability.items():
        if probability is None:
            claims.append(f"p({case}) = none")
        else:
            claims.append(f"p({case}) = {probability}")
    text = "; ".join(claims)
    if expect.target:
        return f"{expect.target}: {text}"
    return text


def _show_expectations_met(replay: Replay) -> None:
    checks = [scene for scene in replay.scenes if isinstance(scene, Checked)]
    if not checks:
        return
    say()
    expectations = counted(len(checks), "expectation")
    failed = [check for check in checks if check.failures]
    if failed:
        say(f"{expectations}, {len(failed)} failed.", bold=True, fg="red")
    else:
        say(f"{expectations}, all met.", bold=True)
    for failure in replay.failures:
        say(f"  {failure}", fg="red")
