"""Classifying a table, and writing it to a file: its own columns as they were, and then the decisions."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from trisect.engine.arguments import check_path
from trisect.engine.files.output import check_destination
from trisect.engine.files.spreadsheets import SheetCell, write_delimited, write_workbook
from trisect.engine.importing.formats import Source
from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.source_table import column_key, is_filled
from trisect.engine.importing.unrecorded import UnrecordedTable, reading_options
from trisect.engine.present.display_text import BETWEEN_REASONS
from trisect.engine.read import decisions
from trisect.engine.read.classifying import Classified, ClassifiedRows, classify_rows
from trisect.engine.read.paging import Reading
from trisect.events.values import Raw

_KINDS = (".csv", ".tsv", ".xlsx")
_ADDED = ("decision", "label", "probability", "reasons")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"(?=.{3,16}$)-?(0|[1-9][0-9]*)\.[0-9]+")
_TIME = re.compile(r"(19[1-9][0-9]|2[0-9]{3})-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}")


def classify_table(
    reading: Reading, source: Source, target: str | None, to: str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> ClassifiedRows:
    """Decide each row of a table, and write the file `to` if one is named. The log is not held while files are."""
    checked_options = reading_options(options)
    if to is not None:
        check_path(to, "to")
        check_destination(to, _KINDS, source)
    with reading() as snapshot:
        targets = decisions.targets(snapshot, target)
        rulebook = snapshot.rulebook
    with UnrecordedTable.read(source, checked_options, rulebook) as table:
        with reading() as snapshot:
            rows = table.keyed_rows(snapshot)
            classified = classify_rows(snapshot, rows, table.spellings, targets, table.plan.table.notices)
        if to is not None:
            _write(to, table.plan, classified)
    return classified


def _write(to: str | os.PathLike[str], plan: ImportPlan, classified: Sequence[Classified]) -> None:
    """Write each row of the table that `plan` has read, with its decision for each target."""
    suffix = Path(to).suffix.lower()
    if suffix == ".xlsx":
        write_workbook(to, _with_types(plan, _rows(plan, classified, float)))
    elif suffix == ".tsv":
        write_delimited(to, _rows(plan, classified, float), separator="\t")
    elif plan.table.separator != ";":
        write_delimited(to, _rows(plan, classified, float), separator=",")
    else:
        spell = _with_decimal_comma if _has_decimal_commas(plan) else float
        write_delimited(to, _rows(plan, classified, spell), separator=";")


def _has_decimal_commas(plan: ImportPlan) -> bool:
    if plan.layout.decimal:
        return plan.layout.decimal == "comma"
    return plan.table.separator == ";"


def _with_decimal_comma(number: float) -> str:
    return str(number).replace(".", ",")


def _rows(
    plan: ImportPlan, classified: Sequence[Classified], spell: Callable[[float], SheetCell]
) -> Iterator[list[SheetCell]]:
    """The header, and then the rows."""
    columns = plan.table.columns
    each = len(classified) // plan.spool.row_count
    has_case = column_key(plan.layout.id or "") == "case"
    added = [] if has_case else ["case"]
    for answer in classified[:each]:
        added += _ADDED if each == 1 else [f"{answer.target}_{name}" for name in _ADDED]
    taken = set(map(column_key, columns))
    yield [*columns, *(_unlike(name, taken) for name in added)]

    for number, (_, cells) in enumerate(plan.spool.rows()):
        answers = classified[number * each : (number + 1) * each]
        row: list[SheetCell] = [*cells, *[None] * (len(columns) - len(cells))]
        if not has_case:
            row.append(answers[0].case)
        for answer in answers:
            probability = None if answer.probability is None else spell(float(answer.probability))
            row += answer.decision, answer.label, probability, BETWEEN_REASONS.join(answer.reasons)
        yield row


def _unlike(name: str, taken: set[str]) -> str:
    """A name for an added column that none of the table's own has."""
    while column_key(name) in taken:
        name = f"trisect_{name}"
    return name


def _with_types(plan: ImportPlan, rows: Iterator[list[SheetCell]]) -> Iterator[list[SheetCell]]:
    """Make numbers and times of the columns that hold nothing else, so that a workbook can sort and add them."""
    converters = {place: _converter(plan, place) for place in range(len(plan.table.columns))}
    yield next(rows)
    for row in rows:
        for place, convert in converters.items():
            cell = row[place]
            if convert and isinstance(cell, str) and cell.strip():
                row[place] = convert(cell)
        yield row


def _converter(plan: ImportPlan, place: int) -> Callable[[str], SheetCell] | None:
    """None leaves a column as it was read. So it is for ids, and for codes such as 007."""
    if plan.layout.id and place == plan.table.place_of(plan.layout.id):
        return None
    cells = (cell for cell, _ in plan.spool.cells(place) if is_filled(cell))
    if plan.table.separator is None:  # The source had types, and reading it has spelled its times as text.
        return datetime.fromisoformat if all(map(_is_time, cells)) else None
    patterns = [_WHOLE_NUMBER] if _has_decimal_commas(plan) else [_WHOLE_NUMBER, _DECIMAL]
    if all(any(pattern.fullmatch(str(cell)) for pattern in patterns) for cell in cells):
        return float
    return None


def _is_time(cell: Raw) -> bool:
    if not isinstance(cell, str) or not _TIME.fullmatch(cell):
        return False
    try:
        datetime.fromisoformat(cell)
    except ValueError:
        return False
    return True
