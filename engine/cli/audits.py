"""Explanations, histories, differences and lineage, as people read them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from trisect.engine.cli.terminal import COLOURS, notice, paragraph, say, show_table, write_csv
from trisect.engine.present.text import WHY, some
from trisect.engine.read.diff import ABSENT, Comparison, Diff, Flow
from trisect.engine.read.explanation import Explanation
from trisect.engine.read.history import Entry
from trisect.engine.write.what_if import Skipped
from trisect.events.cases import DECISIONS
from trisect.events.clock import spell_moment
from trisect.events.errors import counted
from trisect.events.wording import chance, figure
from trisect.projections.narration import sentence

if TYPE_CHECKING:
    from trisect.engine.present.lineage_tree import Item

Labels = Mapping[Any, str]
_NAMED = 20


def show_explanation(found: Explanation, labels: Labels) -> None:
    paragraph(found.sentences[0], bold=True, fg=COLOURS[found.decision])
    for text in found.sentences[1:]:
        paragraph(text, hanging="  ")
    say()
    counts = f"{found.member_count:,} of {found.evidence_count:,}"
    say(f"  Block {found.block} at position {found.position}: {counts}, p = {chance(found.probability)}")
    show_table(
        ("value", "#k", "#n", "#odds ×"),
        [
            (
                each.condition,
                f"{each.member_count:,}",
                f"{each.evidence_count:,}",
                "∞" if each.factor is None else figure(each.factor),
            )
            for each in found.pulls
        ],
    )
    priced = any(each.expected_losses for each in found.opinions)
    show_table(
        ("reviewer", "#α", "#β", "vote", *(f"#loss if {labels[each]}" for each in DECISIONS if priced)),
        [
            (
                each.reviewer + (f" (exception {each.exception})" if each.exception else ""),
                chance(each.alpha),
                chance(each.beta),
                labels[each.vote],
                *(figure(each.expected_losses[a]) if each.expected_losses else "" for a in DECISIONS if priced),
            )
            for each in found.opinions
        ],
    )
    show_table(
        ("to find out", "#gain", "#cost", "#worth", ""),
        [
            (each.attribute, *map(figure, (each.gain, each.cost, each.worth)), "recorded, not in use" * each.recorded)
            for each in found.prospects[:5]
        ],
    )


def show_history(case: str, entries: Sequence[Entry]) -> None:
    say(f"Case {case}, target {entries[0].target}", bold=True)
    width, earlier = len(str(entries[-1].position)) + 2, None
    for entry in entries:
        changed, label = entry.decision != entry.before, entry.label or "no decision"
        turn = f"{earlier} → {label}" if earlier and changed else label if changed else f"still {label}"
        date = f"{spell_moment(entry.at)}{' (late)' * entry.late}  " if entry.at else ""
        counts = f": p {chance(entry.probability)}, {entry.member_count:,} of {entry.evidence_count:,}" * bool(
            entry.decision
        )
        say(
            f"{entry.position:>{width}}  {date}{turn}{counts}",
            fg=COLOURS.get(entry.decision or "") if changed else None,
        )
        event = f"event {entry.event_position}{f', by {entry.by}' if entry.by else ''}"
        indent, earlier = " " * (width + 2), entry.label
        paragraph(f"{indent}{WHY[entry.reason]} ({event}): {entry.what}", hanging=indent + "  ")
        if entry.event.note:
            paragraph(entry.event.note, indent + "  ", italic=True)


def history_csv(entries: Iterable[Entry]) -> None:
    header = ["position", "at", "target", "decision", "label", "before", "reason", "probability", "member_count"]
    header += ["evidence_count", "event_position", "what", "by", "recorded", "late"]
    write_csv([*header, "note"], ([*(getattr(each, name) for name in header), each.event.note] for each in entries))


def show_diff(diff: Diff) -> None:
    say(f"Target {diff.target}, from position {diff.start} to {diff.position}", bold=True)
    sets = diff.membership
    for name, cases in (("X ", sets.before), ("X′", sets.kept), ("X*", sets.after)):
        what = {"X ": "members at first", "X′": "of them never left", "X*": "members at last"}[name]
        say(f"  {name}  {len(cases):,} {what}{f': {some(sorted(cases)[:8], len(cases))}' if cases else ''}")
    show_table(
        ("moves", "transfer", "#cases"),
        [
            (
                f"{'in' if each.inwards else 'out'}, {each.type.removesuffix('_in').removesuffix('_out')}",
                each.via or "",
                f"{each.cases:,}",
            )
            for each in diff.transfers
        ],
    )
    _show_comparison(diff, "from \\ to")


def show_effect(effect: Comparison) -> None:
    moved = sum(each.before != each.after for each in effect.cases)
    say(f"Target {effect.target}: {counted(moved, 'decision')} would differ", bold=True)
    if effect.cases:
        _show_comparison(effect, "is \\ would be")


def _show_comparison(found: Comparison, corner: str) -> None:
    matrix = found.matrix
    labels: dict[str | None, str] = {ABSENT: ABSENT, None: ABSENT} | dict(found.labels.items())
    rows = [each for each in matrix if each != ABSENT or any(matrix[each].values())]
    columns = [each for each in matrix if each != ABSENT or any(row[each] for row in matrix.values())]
    show_table(
        (corner, *(f"#{labels[each]}" for each in columns)),
        [(labels[row], *(f"{matrix[row][column]:,}" for column in columns)) for row in rows],
    )
    moved: dict[tuple[str, str], list[str]] = {}
    for each in found.cases:
        if each.before != each.after:
            moved.setdefault((labels[each.before], labels[each.after]), []).append(each.case)
    if moved:
        say()
    for (before, after), cases in sorted(moved.items(), key=lambda item: (ABSENT in item[0], -len(item[1]))):
        paragraph(f"  {before} → {after}: {some(cases[:_NAMED], len(cases))}", hanging="    ")
    if any(len(cases) > _NAMED for cases in moved.values()):
        notice("--csv and --json list every case.")


def differences_csv(every: Iterable[Comparison]) -> None:
    header = ("case", "target", "before", "after", "outcome_before", "outcome_after")
    write_csv(header, ([getattr(row, name) for name in header] for each in every for row in each.cases))


def tell_skipped(skipped: Sequence[Skipped]) -> None:
    for each in skipped[:_NAMED]:
        notice(f"Skipped event {each.position} ({sentence(each.event)}): {each.why.partition('. ')[0]}.")
    if skipped[_NAMED:]:
        notice(f"Skipped {len(skipped) - _NAMED:,} more; --json lists them all.")


def show_flows(flows: Sequence[Flow], labels: Labels) -> None:
    for target, its in groupby(flows, key=lambda flow: flow.target):
        say(f"Target {target}", bold=True)
        rows = [
            (
                each.via or "",
                "in" if each.inwards else "out",
                labels.get(each.before, "new"),
                labels[each.after],
                f"{each.cases:,}",
            )
            for each in its
        ]
        show_table(("transfer", "way", "region before", "region after", "#migrations"), rows, gap=False)
    if not flows:
        notice("No case migrated in that window.")


def flows_csv(flows: Iterable[Flow]) -> None:
    write_csv(
        ("target", "via", "inwards", "before", "after", "cases"), (list(each.fields().values()) for each in flows)
    )


def show_tree(branches: Iterable[tuple[str, "Item"]]) -> None:
    empty = True
    for stem, item in branches:
        empty, under = False, stem.replace("├─", "│ ").replace("└─", "  ") + "  "
        if item.lane == "decision":
            paragraph(stem + some(item.cases, item.count) + item.text, hanging=under, fg=COLOURS[item.decision or ""])
        else:
            paragraph(
                stem + f"{item.position}  " * (item.lane == "event") + item.text, hanging=under, bold=not stem or None
            )
    if empty:
        notice("Nothing happened in that window.")
