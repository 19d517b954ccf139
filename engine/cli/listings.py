"""Regions, cases, rules and import summaries, as people read them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from trisect.engine.cli.terminal import COLOURS, notice, paragraph, say, show_table, table, write_csv
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.present.text import length, share, some
from trisect.engine.read.groups import Group
from trisect.engine.read.verdicts import Regions, Rule, Verdict, Waiting
from trisect.engine.write.receipts import Receipt
from trisect.events.cases import DECISIONS
from trisect.events.clock import spell_moment
from trisect.events.conditions import Range, describe
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.numbers import spell
from trisect.events.wording import chance
from trisect.projections.net_moves import Shift

_NUMBERS = ("probability", "member_count", "evidence_count")


def show_regions(every: Iterable[Regions], examples: Mapping[tuple[str, str], Sequence[str]] | None = None) -> None:
    notices: dict[str, None] = {}
    for number, regions in enumerate(every):
        if number:
            say()
        say(
            f"Target {regions.target}: {counted(regions.cases, 'case')} in {counted(regions.blocks, 'block')}, "
            f"at position {regions.position}",
            bold=True,
        )
        rows = []
        for decision in DECISIONS:
            count, label = getattr(regions, decision), regions.labels[decision]
            names = some(examples[regions.target, decision], count) if examples and count else ""
            name = decision if label == decision else f"{label} ({decision})"
            rows.append((name, f"{count:,}", share(count, regions.cases), names))
        for decision, line in zip(DECISIONS, table(rows, right=(1, 2), indent="  "), strict=True):
            say(line, fg=COLOURS[decision])
        say(
            f"  Evidence: {counted(regions.evidence, 'case')}, {regions.members:,} in the target. "
            f"Approximations: lower {regions.lower:,}, upper {regions.upper:,}."
        )
        notices |= dict.fromkeys(regions.notices)
    for text in notices:
        notice(text)


def regions_csv(every: Iterable[Regions]) -> None:
    header = ("position", "head", "target", "cases", "blocks", "evidence", "members", "lower", "upper", *DECISIONS)
    write_csv(header, ([getattr(regions, name) for name in header] for regions in every))


def show_cases(verdicts: Iterable[Verdict], several: bool) -> None:
    header = ("case", "target", "decision", "probability", "k", "n", "outcome", "block", "")
    rows = [header] + [
        (
            each.case,
            each.target,
            each.label,
            chance(each.probability),
            str(each.member_count),
            str(each.evidence_count),
            each.outcome,
            str(each.block),
            "conflict" if each.conflict else "",
        )
        for each in verdicts
    ]
    shown = rows if several else [(row[0], *row[2:]) for row in rows]
    for number, line in enumerate(table(shown, right=(place + several for place in (2, 3, 4, 6)))):
        say(line, bold=number == 0 or None)


def show_actions(verdicts: Iterable[Verdict], labels: Mapping[Any, str], several: bool, overrides: bool) -> None:
    """Each override, or else each case's last action."""
    rows = [
        (
            each.case,
            *[each.target] * several,
            str(action.position),
            spell_moment(action.at),
            action.by or "",
            labels[action.decision],
            labels[action.said],
            "(withdrawn)" if each.withdrawn else labels[each.decision],
            action.note or "",
        )
        for each in verdicts
        for action in ([action for action in each.actions if action.override] if overrides else each.actions[-1:])
    ]
    header = ("case", *["target"] * several, "#position", "at", "by", "decided", "engine then", "engine now", "note")
    show_table(header, rows, gap=False) if rows else notice("No case matches.")


def show_waiting(verdicts: Iterable[Verdict], several: bool) -> None:
    rows = [
        (
            each.case,
            *[each.target] * several,
            spell_moment(each.since),
            length(each.waited),
            chance(each.probability),
            each.outcome,
        )
        for each in verdicts
        if isinstance(each, Waiting)
    ]
    header = ("case", *["target"] * several, "deferred since", "#waited", "#probability", "outcome")
    show_table(header, rows, gap=False) if rows else notice("No case matches.")


def cases_csv(verdicts: Iterable[Verdict], waiting: bool) -> None:
    header = (
        "case",
        "target",
        "decision",
        "label",
        *_NUMBERS,
        "outcome",
        "block",
        "conflict",
        "overridden",
        "outdated",
        "withdrawn",
    )
    acted = ("decision", "said", "position", "at", "by", "note")

    def row(each: Verdict) -> list[object]:
        last = [getattr(each.actions[-1], name) if each.actions else None for name in acted]
        wait = [each.since, round(each.waited.total_seconds() / 86_400, 2)] if isinstance(each, Waiting) else []
        return [*(getattr(each, name) for name in header), *last, *wait]

    write_csv([*header, *(f"action_{name}" for name in acted), *["since", "days_waited"] * waiting], map(row, verdicts))


def show_groups(groups: Sequence[Group], labels: Mapping[Any, str]) -> None:
    for target, its in groupby(groups, key=lambda group: group.target):
        say(f"Target {target}, by {groups[0].attribute}", bold=True)
        rows = [
            (
                each.name,
                f"{each.cases:,}",
                *(share(getattr(each, decision), each.cases) for decision in DECISIONS),
                *(
                    f"{share(part, whole)} of {whole:,}" if whole else ""
                    for part, whole in (
                        (each.members, each.evidence),
                        (each.accepted_others, each.evidence - each.members),
                        (each.rejected_members, each.members),
                    )
                ),
            )
            for each in its
        ]
        regions = (f"#{labels[decision]}" for decision in DECISIONS)
        show_table(("", "#cases", *regions, "#members", "#others accepted", "#members rejected"), rows, gap=False)
    if not groups:
        notice("There are no cases.")


def groups_csv(groups: Iterable[Group]) -> None:
    header = ("cases", *DECISIONS, "evidence", "members", "accepted_others", "rejected_members")
    rows = (
        [each.target, each.attribute, _bin(each.value), *(getattr(each, name) for name in header)] for each in groups
    )
    write_csv(("target", "attribute", "value", *header), rows)


def show_rules(rules: Iterable[Rule], targets: Sequence[str]) -> None:
    ordered = sorted(rules, key=lambda rule: (targets.index(rule.target), DECISIONS.index(rule.decision), -rule.cases))
    for number, (target, group) in enumerate(groupby(ordered, key=lambda rule: rule.target)):
        if number:
            say()
        say(f"Target {target}", bold=True)
        for rule in group:
            say(f"  if {describe(rule.where)}" if rule.where else "  for every case")
            say(
                f"    then {rule.label}: p = {chance(rule.probability)}, {rule.member_count:,} of "
                f"{rule.evidence_count:,} in the evidence, {counted(rule.cases, 'case')} in block {rule.block}"
                + (", in conflict" if rule.conflict else ""),
                fg=COLOURS[rule.decision],
            )
    if not ordered:
        notice("No block matches, so there are no rules.")


def rules_csv(rules: Iterable[Rule], attributes: Sequence[str]) -> None:
    header = ("block", "target", "decision", "label", *_NUMBERS, "cases", "conflict")
    write_csv(
        [*header, *(f"if {name}" for name in attributes)],
        (
            [*(getattr(rule, name) for name in header), *(_bin(rule.where[name]) for name in attributes)]
            for rule in rules
        ),
    )


def _bin(value: Range | str | None) -> str | None:
    if not isinstance(value, Range):
        return value
    return ", ".join(f"{side.replace('_', ' ')} {spell(bound)}" for side, bound in value.bounds().items())


def show_import(summary: ImportSummary, indent: str = "") -> None:
    kinds = ("opened", "revised", "migrated_in", "migrated_out", "matured")
    done = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind in kinds if (count := getattr(summary, kind)))
    appended = f"{counted(summary.appended, 'event')} {'would be ' if summary.dry_run else ''}appended"
    say(
        f"{indent}Read {counted(summary.rows, 'row')} of {summary.source}: "
        + (
            f"{done or 'no case changed'}; {appended}."
            if summary.appended
            else "nothing is new, so nothing was appended."
        ),
        bold=True,
    )
    indent += "  "
    for count, text in (
        (summary.late, f"Late: {counted(summary.late, 'event')} dated before the log's clock."),
        (summary.superseded, f"Passed over: {counted(summary.superseded, 'back-dated row')}, overruled by later ones."),
        (summary.corrected, f"Kept: changes to {counted(summary.corrected, 'case')} made since the last import."),
        (summary.withdrawn, f"Left alone: {counted(summary.withdrawn, 'row')} of withdrawn cases."),
    ):
        if count:
            say(indent + text)
    recorded = [each for each in summary.columns if each.recorded]
    compared = ", ".join(each.column for each in recorded if each.in_use)
    paragraph(f"Columns compared on: {compared or 'none'}.", indent)
    if idle := ", ".join(each.column for each in recorded if not each.in_use):
        paragraph(f"Recorded, but not compared on: {idle}.", indent)
    for each in recorded:
        if each.cuts:
            say(f"{indent}Cut {each.column} at {', '.join(map(spell, each.cuts))} ({each.reason}).")
    left_out: dict[str, list[str]] = {}
    for each in summary.columns:
        if not each.recorded:
            left_out.setdefault(each.reason, []).append(each.column)
    for reason, columns in left_out.items():
        paragraph(f"Left out {', '.join(columns)} ({reason}).", indent)
    for text in summary.notices:
        paragraph(text, indent)
    _show_shifts(summary.moved, summary.regions[0].labels, len(summary.regions) > 1, indent)


def _show_shifts(moved: Iterable[Shift], labels: Mapping[Any, str], several: bool, indent: str) -> None:
    for shift in moved:
        target = f" for {shift.target}" if several else ""
        say(f"{indent}Moved {counted(shift.cases, 'case')}{target}: {labels[shift.before]} → {labels[shift.after]}.")


def show_receipt(receipt: Receipt, moved: Iterable[Shift], model: Model) -> None:
    skipped = f", and skipped {receipt.skipped:,} already there" if receipt.skipped else ""
    say(f"Appended {counted(receipt.position - receipt.start, 'event')}{skipped}.", bold=True)
    _show_shifts(moved, dict(model.labels), len(model.targets) > 1, "  ")
    say(f"  Position {receipt.position}, head {receipt.head}")
