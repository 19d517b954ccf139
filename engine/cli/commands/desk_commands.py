"""The commands of a desk's daily work: classifying a file, and the queue."""

from pathlib import Path
from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import (
    AsOfOption,
    CsvFlag,
    JsonFlag,
    KnownAtOption,
    LogArgument,
    TargetOption,
    argument,
    check_one_format,
    open_view,
    option,
)

app = typer.Typer()


@app.command(epilog="Example: trisect classify loans.db applications.csv -o decided.xlsx")
def classify(
    log: LogArgument,
    file: Annotated[Path, argument("FILE", "Any table that import reads. It needs no outcomes.")],
    output: Annotated[
        Path | None,
        option("Write its columns and the decisions to a .csv, .tsv or .xlsx file.", "-o", "--output", metavar="FILE"),
    ] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    id: Annotated[str | None, option("The column of case ids, if not the log's.", metavar="COL")] = None,
    time: Annotated[str | None, option("The column that dates each row, if not the log's.", metavar="COL")] = None,
    missing: Annotated[
        list[str] | None, option("More spellings of missing; COL=V for one column.", metavar="A,B")
    ] = None,
    decimal: Annotated[str | None, option("point or comma, for numbers such as 1,234.", metavar="MARK")] = None,
    date_format: Annotated[str | None, option("How dates are written, as for import.", metavar="FORMAT")] = None,
    timezone: Annotated[str | None, option("The zone of the file's times.", metavar="ZONE")] = None,
    row_order: Annotated[str | None, option("oldest-first or newest-first.", metavar="ORDER")] = None,
    sheet: Annotated[str | None, option("The workbook's sheet.", metavar="NAME")] = None,
    encoding: Annotated[str | None, option("The file's encoding, if not UTF-8.", metavar="NAME")] = None,
    footers: Annotated[
        str | None, option("skip or keep the rows that seem to be totals or notes.", metavar="CHOICE")
    ] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Decide each row of a table, with its reasons. Nothing is recorded."""
    from trisect.engine.cli import data_output, print_desk, terminal
    from trisect.engine.importing.options import missing_items

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        classified = view.classify(
            file,
            target,
            to=output,
            id=id,
            time=time,
            missing=tuple(item for text in missing or () for item in missing_items(text)),
            decimal=decimal,
            date_format=date_format,
            timezone=timezone,
            row_order=row_order,
            sheet=sheet,
            encoding=encoding,
            footers=footers,
        )
        model = view.model
    if as_json:
        data_output.write_json_rows(classified)
    elif as_csv:
        print_desk.classified_csv(classified)
    elif output is None:
        print_desk.show_classified(classified, model)
    else:
        print_desk.show_written(classified, model, output)
    terminal.notices(classified.notices)


@app.command(epilog="Example: trisect queue loans.db --limit 30")
def queue(
    log: LogArgument,
    limit: Annotated[int | None, option("At most this many rows.", metavar="N")] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """List the deferred cases that await a person, those most worth a review first."""
    from trisect.engine.cli import data_output, print_desk

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        queued = view.queue(target, limit=limit)
        model = view.model
    if as_json:
        data_output.write_json_rows(queued)
    elif as_csv:
        print_desk.queue_csv(queued)
    else:
        print_desk.show_queue(queued, model)
