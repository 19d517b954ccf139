"""The commands that record events."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from trisect.engine.cli.commands.shared import JsonFlag, LogArgument, argument, exit_on_error, file_or_stdin, option

app = typer.Typer()

_COMMA_SEPARATED = ("attributes", "use", "protect")
"""The options of `import` that may be repeated, and may each hold several values."""


@app.command(epilog="Example: trisect replay suspects --log suspects.db")
def replay(
    scenario: Annotated[str | None, argument("[SCENARIO]", "A file, or a bundled name.")] = None,
    log: Annotated[str | None, option("Keep the events in this new file.", "--log", metavar="LOG")] = None,
    schema: Annotated[bool, option("Print the JSON Schema of scenario files.", "--schema")] = False,
) -> None:
    """Play a scenario and tell what each step changed. With no name, list the bundled ones."""
    from trisect.engine.cli import data_output, print_replay
    from trisect.engine.scenario import play, script

    with exit_on_error():
        if schema:
            data_output.write_json(script.json_schema())
            return
        if scenario is None:
            print_replay.show_bundled_scenarios()
            return
        played = play.replay(scenario, log) if log else play.replay(scenario)
        print_replay.show_replay(played)
    if not played.ok:
        raise typer.Exit(1)


@app.command(
    "import",
    epilog="Example: trisect import loans.db loans.csv --id id --outcome result --target defaulted --losses 1,0.4,5",
)
def import_(
    context: typer.Context,
    log: LogArgument,
    file: Annotated[Path, argument("FILE", "CSV, TSV, a workbook, JSON Lines, Parquet, ARFF or XES; may be gzipped.")],
    id: Annotated[str | None, option("The column of case ids; else 1, 2, … by row.", metavar="COL")] = None,
    outcome: Annotated[str | None, option("The column of outcomes; blank is pending.", metavar="COL")] = None,
    target: Annotated[
        list[str] | None, option("An outcome to decide on; else each is one. Repeatable.", metavar="VALUE")
    ] = None,
    attributes: Annotated[list[str] | None, option("The columns to record.", metavar="A,B")] = None,
    use: Annotated[list[str] | None, option("Those of them to compare cases on.", metavar="A,B")] = None,
    protect: Annotated[
        list[str] | None,
        option("Never decide on these, nor on sex, race and the like unless --use names them.", metavar="A,B"),
    ] = None,
    missing: Annotated[
        list[str] | None, option("Spellings of missing, besides blank and ?; COL=V for one column.", metavar="A,B")
    ] = None,
    cuts: Annotated[list[str] | None, option("Where to cut a number column. Repeatable.", metavar="COL=1,4")] = None,
    categorical: Annotated[bool | None, option("Cut no other column.", "--categorical")] = None,
    losses: Annotated[
        str | None,
        option(
            "A first reviewer's costs: a wrong accept, a deferral, a wrong reject; any as RATE*COL.", metavar="A,D,R"
        ),
    ] = None,
    thresholds: Annotated[str | None, option("A first reviewer's thresholds.", metavar="ALPHA,BETA")] = None,
    estimator: Annotated[
        str | None,
        option("scorecard (default), ratio, naive-bayes, blended, or given:COL for your own.", metavar="KIND"),
    ] = None,
    horizon: Annotated[str | None, option("The age at which a case becomes evidence.", metavar="730d")] = None,
    decide_at: Annotated[
        str | None, option("The age at which cases are decided; a scorecard learns from then.", metavar="2h")
    ] = None,
    model: Annotated[str | None, option("The model and first panel, in a scenario's form.", metavar="FILE")] = None,
    time: Annotated[str | None, option("The column that dates each row; an id may then repeat.", metavar="COL")] = None,
    date_format: Annotated[
        str | None, option("How dates are written: %d/%m/%Y, say, or unix, unix-ms, excel or sas.", metavar="FORMAT")
    ] = None,
    timezone: Annotated[
        str | None, option("The zone of the file's times, such as Europe/Berlin; else UTC.", metavar="ZONE")
    ] = None,
    row_order: Annotated[
        str | None, option("oldest-first or newest-first, if the times do not show it.", metavar="ORDER")
    ] = None,
    outcome_time: Annotated[str | None, option("The column that dates the outcome.", metavar="COL")] = None,
    outcomes_known_at_once: Annotated[
        bool | None, option("An outcome on a case's first row was known at that time.", "--outcomes-known-at-once")
    ] = None,
    enters: Annotated[list[str] | None, option("The rows on which a case migrates in.", metavar="COL=V")] = None,
    leaves: Annotated[list[str] | None, option("The rows on which a case migrates out.", metavar="COL=V")] = None,
    ends: Annotated[
        list[str] | None, option("The rows that settle a case: outside, unless it is a member.", metavar="COL=V")
    ] = None,
    withdraws: Annotated[
        list[str] | None, option("The rows of cases that will never have an outcome.", metavar="COL=V")
    ] = None,
    by: Annotated[str | None, option("Who runs the import, and sets its losses.", metavar="NAME")] = None,
    decimal: Annotated[str | None, option("point or comma, for numbers such as 1,234.", metavar="MARK")] = None,
    sheet: Annotated[str | None, option("The workbook's sheet.", metavar="NAME")] = None,
    encoding: Annotated[str | None, option("The file's encoding, if not UTF-8.", metavar="NAME")] = None,
    footers: Annotated[
        str | None, option("skip or keep the rows that seem to be totals or notes.", metavar="CHOICE")
    ] = None,
    dry_run: Annotated[bool, option("Show the summary and write nothing.", "--dry-run")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a table into events, creating the log if need be. Importing again appends only the differences."""
    from trisect.engine.cli import data_output, print_regions, print_writes, terminal
    from trisect.engine.imports import import_table

    with exit_on_error(), terminal.progress_bar() as progress:
        options = _import_options(context.params)
        summary = import_table(log, file, dry_run=dry_run, progress=progress, **options)
    if as_json:
        data_output.write_json(summary)
    else:
        print_writes.show_import(summary)
        terminal.say()
        print_regions.show_regions_with_news(summary.regions, summary.news)
    if dry_run:
        terminal.notice("This was a dry run: nothing was written.")


def _import_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The command's parameters that `import_table` takes as options, under the same names."""
    from trisect.engine.importing.options import ImportOptions, missing_items

    options: dict[str, Any] = {}
    for name, value in parameters.items():
        # A repeatable option that was not given is empty, not None.
        if name not in ImportOptions.model_fields or value in ((), []):
            continue
        if name in _COMMA_SEPARATED and value:
            options[name] = ",".join(value)
        elif name == "missing" and value:  # Joined, a spelling for every column would go to the column before it.
            options[name] = [item for text in value for item in missing_items(text)]
        else:
            options[name] = value
    return options


@app.command(epilog="Example: trisect append loans.db events.jsonl")
def append(
    log: LogArgument,
    file: Annotated[Path | None, argument("[FILE]", "Standard input if left out or -.")] = None,
    expected_position: Annotated[int | None, option("Refuse unless the log is at this position.", metavar="N")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Append events, written as JSON Lines or YAML: all of them, or none."""
    from trisect.engine.cli import data_output, event_files, print_writes

    with exit_on_error():
        appended = event_files.append_file(log, file_or_stdin(file), expected_position)
    receipt = appended.receipt
    if as_json:
        answer = {
            "position": receipt.position,
            "head": receipt.head,
            "start": receipt.start,
            "skipped": receipt.skipped,
            "moved": appended.moved,
        }
        data_output.write_json(answer)
    else:
        print_writes.show_receipt(receipt, appended.moved, appended.model)
