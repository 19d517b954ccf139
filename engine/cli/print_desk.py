"""Printing a classified table, and the queue."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from trisect.engine.cli.data_output import write_csv
from trisect.engine.cli.print_case_lists import case_header, case_row, days_waited
from trisect.engine.cli.terminal import notice, say, write_table
from trisect.engine.present.display_text import BETWEEN_REASONS, duration
from trisect.engine.read.classifying import Classified
from trisect.engine.read.queue import Queued
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.wording import chance, figure
from trisect.projections.model.naming import target_in_words

_CLASSIFIED_COLUMNS = ("case", "target", "decision", "label", "probability", "reasons")
_QUEUE_COLUMNS = (
    *("case", "target", "worth", "probability", "since", "days_waited"),
    *("fallback", "fallback_label", "reasons"),
)


def show_classified(classified: Iterable[Classified], model: Model) -> None:
    """Each row's decision, with its reasons."""
    with_target = len(model.targets) > 1
    rows = []
    for row in classified:
        cells = (row.label, chance(row.probability), BETWEEN_REASONS.join(row.reasons))
        rows.append(case_row(row, cells, with_target))
    write_table(case_header(("decision", "#probability", "reasons"), with_target), rows)


def show_written(classified: Sequence[Classified], model: Model, output: Path) -> None:
    """How many rows went to a file, and how they were decided."""
    counts = Counter((row.target, row.decision) for row in classified)
    targets = dict.fromkeys(target for target, _ in counts)
    say(f"Wrote {counted(len(classified) // len(targets), 'row')} to {output}.")
    labels = model.labels.by_decision()
    for target in targets:
        split = ", ".join(f"{counts[target, decision]:,} {label}" for decision, label in labels.items())
        say(f"Target {target_in_words(model, target)}: {split}")


def classified_csv(classified: Iterable[Classified]) -> None:
    """A row for each row and target."""
    records = (
        (row.case, row.target, row.decision, row.label, row.probability, BETWEEN_REASONS.join(row.reasons))
        for row in classified
    )
    write_csv(_CLASSIFIED_COLUMNS, records)


def show_queue(queued: Sequence[Queued], model: Model) -> None:
    """Each case's worth, its wait, and what to do if nobody gets to it."""
    if not queued:
        notice("No case is waiting for a review.")
        return
    with_target = len(model.targets) > 1
    rows = []
    for row in queued:
        worth = "unknown" if row.worth is None else figure(row.worth)
        fallback = row.fallback_label or f"it needs a person: {BETWEEN_REASONS.join(row.reasons)}"
        rows.append(case_row(row, (worth, chance(row.probability), duration(row.waited), fallback), with_target))
    write_table(case_header(("#worth", "#probability", "#waited", "if nobody gets to it"), with_target), rows)


def queue_csv(queued: Iterable[Queued]) -> None:
    """A row for each case in the queue."""
    write_csv(_QUEUE_COLUMNS, map(_queue_record, queued))


def _queue_record(row: Queued) -> list[object]:
    record: list[object] = [row.case, row.target, row.worth, row.probability, row.since, days_waited(row)]
    return [*record, row.fallback, row.fallback_label, BETWEEN_REASONS.join(row.reasons)]
