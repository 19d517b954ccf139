"""Printing what an import or an append did to a log."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from trisect.engine.cli.terminal import paragraph, say
from trisect.engine.importing.attributes import ColumnUse
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.present.display_text import RegionLabels
from trisect.engine.write.receipts import Receipt
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.numbers import spell
from trisect.projections.model.naming import target_in_words
from trisect.projections.net_moves import Shift

_MOST_COLUMNS_LISTED = 40
_MOST_CUTS_LISTED = 6
_HOW_TO_READMIT = "To admit one again, open it with readmit: true."
_HOW_TO_OVERRULE = "To decide on one, name it in --use with all the other columns to compare on."


def show_import(summary: ImportSummary, indent: str = "") -> None:
    """What was appended, what was passed over, how each column was used, and which decisions moved."""
    say(f"{indent}Read {counted(summary.rows, 'row')} of {summary.source}: {_import_result(summary)}.", bold=True)
    indent += "  "
    _show_special_rows(summary, indent)
    _show_recorded_columns(summary.columns, indent)
    _show_columns_left_out(summary.columns, indent)
    for text in summary.notices:
        sentences, _, command = text.partition("\n")
        paragraph(sentences, indent)
        if command:  # It is not wrapped, so that it can be copied.
            say(f"{indent}  {command}")
    labels = summary.regions[0].labels
    target_labels = {regions.target: regions.target_label for regions in summary.regions}
    _show_moves(summary.moved, labels, target_labels, indent)


def _import_result(summary: ImportSummary) -> str:
    if not summary.appended:
        return "nothing is new, so nothing was appended"
    counts = {
        "opened": summary.opened,
        "told afresh": summary.retold,
        "revised": summary.revised,
        "migrated in": summary.migrated_in,
        "migrated out": summary.migrated_out,
        "withdrawn": summary.withdrawals,
        "matured": summary.matured,
    }
    changes = ", ".join(f"{count:,} {change}" for change, count in counts.items() if count)
    if not changes:
        changes = "no case changed"
    events = counted(summary.appended, "event")
    if summary.dry_run:
        return f"{changes}; {events} would be appended"
    return f"{changes}; {events} appended"


def _show_special_rows(summary: ImportSummary, indent: str) -> None:
    if summary.late:
        say(f"{indent}Late: {counted(summary.late, 'event')} dated before the log's clock.")
    if summary.superseded:
        say(f"{indent}Passed over: {counted(summary.superseded, 'back-dated row')}, overruled by later ones.")
    if summary.corrected:
        say(f"{indent}Kept: changes to {counted(summary.corrected, 'case')} made since the last import.")
    if summary.withdrawn:
        say(f"{indent}Left alone: {counted(summary.withdrawn, 'row')} of withdrawn cases.")
    if summary.erased:
        say(f"{indent}Skipped: {counted(summary.erased, 'row')} of erased cases. {_HOW_TO_READMIT}")


def _show_recorded_columns(uses: Sequence[ColumnUse], indent: str) -> None:
    recorded = [use for use in uses if use.recorded]
    compared = ", ".join(use.column for use in recorded if use.in_use)
    if not compared:
        compared = "none"
    paragraph(f"Columns compared on: {compared}.", indent)
    not_compared = ", ".join(use.column for use in recorded if not (use.in_use or use.protected))
    if not_compared:
        paragraph(f"Recorded, but not compared on: {not_compared}.", indent)
    protected = ", ".join(use.column for use in recorded if use.protected)
    if protected:
        paragraph(f"Protected, so recorded only for comparing groups: {protected}. {_HOW_TO_OVERRULE}", indent)
    for use in recorded:
        if use.cuts:
            say(f"{indent}Cut {use.column} {_where_cut(use.cuts)} ({use.reason}).")


def _where_cut(cuts: Sequence[Fraction]) -> str:
    if len(cuts) <= _MOST_CUTS_LISTED:
        return f"at {', '.join(map(spell, cuts))}"
    return f"into {len(cuts) + 1} bins, at {spell(cuts[0])}, {spell(cuts[1])}, …, {spell(cuts[-1])}"


def _show_columns_left_out(uses: Sequence[ColumnUse], indent: str) -> None:
    columns_by_reason: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        if not use.recorded:
            columns_by_reason[use.reason][use.column] += 1
    for reason, columns in columns_by_reason.items():
        names = [name if count == 1 else f"{name} ×{count:,}" for name, count in columns.items()]
        shown = ", ".join(names[:_MOST_COLUMNS_LISTED])
        if len(names) > _MOST_COLUMNS_LISTED:
            shown += f" and {len(names) - _MOST_COLUMNS_LISTED:,} more, which --json lists"
        paragraph(f"Left out {shown} ({reason}).", indent)


def show_receipt(receipt: Receipt, moved: Iterable[Shift], model: Model) -> None:
    """How many events were appended, which decisions moved, and the new head."""
    headline = f"Appended {counted(receipt.position - receipt.start, 'event')}"
    if receipt.skipped > receipt.erased:
        headline += f", and skipped {receipt.skipped - receipt.erased:,} already there"
    say(f"{headline}.", bold=True)
    if receipt.erased:
        say(f"  Skipped: {counted(receipt.erased, 'event')} of erased cases. {_HOW_TO_READMIT}")
    target_labels = {target: target_in_words(model, target) for target in model.targets}
    _show_moves(moved, model.labels.by_decision(), target_labels, indent="  ")
    say(f"  Position {receipt.position}, head {receipt.head}")


def _show_moves(moved: Iterable[Shift], labels: RegionLabels, target_labels: Mapping[str, str], indent: str) -> None:
    for move in moved:
        cases = counted(move.cases, "case")
        if len(target_labels) > 1:
            cases += f" for {target_labels[move.target]}"
        say(f"{indent}Moved {cases}: {labels[move.before]} → {labels[move.after]}.")
