"""Printing the regions: their sizes, and the rules that make them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from trisect.engine.cli.data_output import value_cell, write_csv, write_fields_csv
from trisect.engine.cli.terminal import COLOURS, aligned, notice, notices, say, show_each
from trisect.engine.present.display_text import default_meanings, name_cases, share, state_in_words
from trisect.engine.read.verdicts import Regions, Rule
from trisect.events.cases import DECISIONS, Decision
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.wording import chance
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.points import points_in_words

_ExampleCases = Mapping[tuple[str, str], Sequence[str]]
"""The first few cases of each target and region."""

_REGIONS_FIELDS = ("position", "head", "target", "cases", "blocks", "evidence", "members", "lower", "upper", *DECISIONS)
_RULE_FIELDS = (
    "block",
    "target",
    "decision",
    "label",
    "probability",
    "member_count",
    "evidence_count",
    "cases",
    "conflict",
)


def show_regions(per_target: Sequence[Regions], examples: _ExampleCases | None = None) -> None:
    """Each target's regions, then their notices. A notice that several targets share is given once."""
    show_each(per_target, lambda regions: _show_target_regions(regions, examples))
    notices(text for regions in per_target for text in regions.notices)


def show_regions_with_news(per_target: Sequence[Regions], news: Sequence[str]) -> None:
    """The same with only some of the notices, since a scheduler may mail whatever is on standard error."""
    show_each(per_target, lambda regions: _show_target_regions(regions, None))
    notices(news)


def _show_target_regions(regions: Regions, examples: _ExampleCases | None) -> None:
    size = f"{counted(regions.cases, 'case')} in {counted(regions.blocks, 'block')}"
    say(f"Target {regions.target_label}: {size}, {state_in_words(regions.position, regions.restated)}", bold=True)
    rows = [_region_row(regions, decision, examples) for decision in DECISIONS]
    lines = aligned(rows, flush_right=(1, 2), indent="  ")
    for decision, line in zip(DECISIONS, lines, strict=True):
        say(line, fg=COLOURS[decision])
    evidence = f"Evidence: {counted(regions.evidence, 'case')}, {regions.members:,} in the target."
    approximations = f"Approximations: lower {regions.lower:,}, upper {regions.upper:,}."
    say(f"  {evidence} {approximations}")
    for meaning in default_meanings(regions.labels):
        say(f"  {meaning}")


def _region_row(regions: Regions, decision: Decision, examples: _ExampleCases | None) -> list[str]:
    name = regions.labels[decision]
    if name != decision:
        name += f" ({decision})"
    count = getattr(regions, decision)
    cases = ""
    if examples and count:
        cases = name_cases(examples[regions.target, decision], count)
    return [name, f"{count:,}", share(count, regions.cases), cases]


def regions_csv(per_target: Iterable[Regions]) -> None:
    """A row for each target."""
    write_fields_csv(_REGIONS_FIELDS, per_target)


def show_rules(rules: Iterable[Rule], model: Model) -> None:
    """The rules by target in the model's order, then by region, then the largest block first."""
    targets = list(model.targets)

    def order(rule: Rule) -> tuple[int, int, int]:
        return targets.index(rule.target), DECISIONS.index(rule.decision), -rule.cases

    ordered = sorted(rules, key=order)
    if not ordered:
        notice("No block matches, so there are no rules.")
    per_target = [list(target_rules) for _, target_rules in groupby(ordered, key=lambda rule: rule.target)]
    show_each(per_target, lambda target_rules: _show_target_rules(target_rules, model))


def _show_target_rules(rules: list[Rule], model: Model) -> None:
    say(f"Target {target_in_words(model, rules[0].target)}", bold=True)
    for rule in rules:
        if rule.where:
            say(f"  if {describe(rule.where)}")
        else:
            say("  for every case")
        parts = [f"p = {chance(rule.probability)}"]
        if rule.points is not None:
            parts.append(points_in_words(rule.points))
        elif goes_by_counts(model):
            parts.append(f"{rule.member_count:,} of {rule.evidence_count:,} in the evidence")
        parts.append(f"{counted(rule.cases, 'case')} in block {rule.block}")
        conclusion = f"    then {rule.label}: {', '.join(parts)}"
        if rule.conflict:
            conclusion += ", in conflict"
        say(conclusion, fg=COLOURS[rule.decision])


def rules_csv(rules: Sequence[Rule], attributes: Sequence[str]) -> None:
    """A row for each rule, with a column for its condition on each attribute, and on any score or amount."""
    if rules:
        attributes = list(rules[0].where)

    def record(rule: Rule) -> list[object]:
        fields = [getattr(rule, name) for name in _RULE_FIELDS]
        conditions = [value_cell(rule.where[attribute]) for attribute in attributes]
        return [*fields, *conditions, rule.points]

    condition_headings = [f"if {attribute}" for attribute in attributes]
    write_csv([*_RULE_FIELDS, *condition_headings, "points"], map(record, rules))
