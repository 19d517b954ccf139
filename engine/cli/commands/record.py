"""The commands that record events."""

from pathlib import Path
from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import Json, Log, explained, option

app = typer.Typer()


@app.command(epilog="Example: trisect replay suspects --log suspects.db")
def replay(
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="A file, or a bundled name.")] = None,
    log: Annotated[str | None, option("Keep the events in this new file.", "LOG", "--log")] = None,
    schema: Annotated[bool, option("Print the JSON Schema of scenario files.", None, "--schema")] = False,
) -> None:
    """Play a scenario and tell what each step changed. With no name, list the bundled ones."""
    from trisect.engine.cli import story, terminal
    from trisect.engine.scenario import script as scenarios
    from trisect.engine.scenario.play import replay as play

    with explained():
        if schema:
            terminal.write_json(scenarios.json_schema())
        elif scenario is None:
            rows = [
                (name, scenarios.read_scenario(path).model.name or "") for name, path in scenarios.bundled().items()
            ]
            for line in terminal.table(rows):
                terminal.say(line)
            terminal.notice(f"Play one with trisect replay NAME. Their files are in {scenarios.BUNDLED}")
        else:
            played = play(scenario, log) if log else play(scenario)
            story.tell(played)
            raise typer.Exit(0 if played.ok else 1)


@app.command(
    "import",
    epilog="Example: trisect import loans.db loans.csv --id id --outcome result --target defaulted --losses 1,0.4,5",
)
def import_(
    context: typer.Context,
    log: Log,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, JSON Lines, ARFF or XES; may be gzipped.")
    ],
    id: Annotated[str | None, option("The column of case ids; else 1, 2, … by row.", "COL")] = None,
    outcome: Annotated[str | None, option("The column of outcomes; blank is pending.", "COL")] = None,
    target: Annotated[
        list[str] | None, option("An outcome to decide on; else each is one. Repeatable.", "VALUE")
    ] = None,
    attributes: Annotated[list[str] | None, option("The columns to record.", "A,B")] = None,
    use: Annotated[list[str] | None, option("Those of them to compare cases on.", "A,B")] = None,
    missing: Annotated[list[str] | None, option("Spellings of missing, besides blank and ?.", "A,B")] = None,
    cuts: Annotated[list[str] | None, option("Where to cut a number column. Repeatable.", "COL=1,4")] = None,
    categorical: Annotated[bool | None, option("Cut no other column.", None, "--categorical")] = None,
    losses: Annotated[
        str | None, option("A first reviewer's costs: a wrong accept, a deferral, a wrong reject.", "A,D,R")
    ] = None,
    thresholds: Annotated[str | None, option("A first reviewer's thresholds.", "ALPHA,BETA")] = None,
    estimator: Annotated[str | None, option("blended (the default), ratio or naive-bayes.", "KIND")] = None,
    horizon: Annotated[str | None, option("The age at which a case becomes evidence.", "730d")] = None,
    model: Annotated[str | None, option("The model and first panel, in a scenario's form.", "FILE")] = None,
    time: Annotated[str | None, option("The column that dates each row; an id may then repeat.", "COL")] = None,
    date_format: Annotated[str | None, option("How dates are written, such as %d/%m/%Y.", "FORMAT")] = None,
    outcome_time: Annotated[str | None, option("The column that dates the outcome.", "COL")] = None,
    enters: Annotated[list[str] | None, option("The rows on which a case migrates in.", "COL=V")] = None,
    leaves: Annotated[list[str] | None, option("The rows on which a case migrates out.", "COL=V")] = None,
    decimal: Annotated[str | None, option("point or comma, for numbers such as 1,234.", "MARK")] = None,
    sheet: Annotated[str | None, option("The workbook's sheet.", "NAME")] = None,
    encoding: Annotated[str | None, option("The file's encoding, if not UTF-8.", "NAME")] = None,
    dry_run: Annotated[bool, option("Show the summary and write nothing.", None, "--dry-run")] = False,
    as_json: Json = False,
) -> None:
    """Turn a table into events, creating the log if need be. Importing again appends only the differences."""
    from trisect.engine.cli import listings, terminal
    from trisect.engine.importing.options import ImportOptions
    from trisect.engine.imports import import_table

    options = {k: v for k, v in context.params.items() if k in ImportOptions.model_fields and v not in ((), [])}
    options |= {name: ",".join(options[name]) for name in ("attributes", "use", "missing") if options.get(name)}
    with explained(), terminal.progress_bar() as report:
        summary = import_table(log, file, dry_run=dry_run, progress=report, **options)
    if as_json:
        terminal.write_json(summary)
    else:
        listings.show_import(summary)
        terminal.say()
        listings.show_regions(summary.regions)
    if dry_run:
        terminal.notice("This was a dry run: nothing was written.")


@app.command(epilog="Example: trisect append loans.db events.jsonl")
def append(
    log: Log,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Standard input if left out or -.")] = None,
    expected_position: Annotated[int | None, option("Refuse unless the log is at this position.", "N")] = None,
    as_json: Json = False,
) -> None:
    """Append events, written as JSON Lines or YAML: all of them, or none."""
    from trisect.engine.cli import listings, terminal
    from trisect.engine.cli.event_files import append_file

    with explained():
        receipt, moved, model = append_file(log, None if file in (None, Path("-")) else file, expected_position)
    if as_json:
        fields = {name: getattr(receipt, name) for name in ("position", "head", "start", "skipped")}
        terminal.write_json(fields | {"moved": moved})
    else:
        listings.show_receipt(receipt, moved, model)
