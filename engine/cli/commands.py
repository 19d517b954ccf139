"""The commands, thin over the library."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from trisect.engine.view import View

app = typer.Typer(
    name="trisect",
    help="Exact, explainable accept / defer / reject decisions from an append-only log.\n\n"
    "Start with: trisect replay suspects",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _option(help: str, metavar: str | None = None, *names: str) -> object:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Log = Annotated[Path, typer.Argument(metavar="LOG", help="The log's file.")]
Target = Annotated[str | None, _option("Answer for this target; for each if left out.", "NAME", "--target")]
AsOf = Annotated[str | None, _option("Answer as the log stood at this position, tag or time.", "POINT")]
Json = Annotated[bool, _option("Write JSON.", None, "--json")]
Csv = Annotated[bool, _option("Write CSV.", None, "--csv")]
Only = Annotated[Literal["accept", "defer", "reject"] | None, _option("Only this region.")]


@contextmanager
def _explained() -> Iterator[None]:
    """Trisect's errors end the command with their message and exit status 2."""
    from trisect.engine.cli.terminal import notice
    from trisect.events.errors import TrisectError

    try:
        yield
    except TrisectError as error:
        for line in str(error).split("\n"):
            notice(line, fg="red")
        raise typer.Exit(2) from None


@contextmanager
def _asking(log: Path, as_of: str | None, as_json: bool, as_csv: bool) -> Iterator["View"]:
    from trisect.engine.engine import connect

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both.")
    with _explained(), connect(log, read_only=True) as engine:
        yield engine.as_of(engine.position if as_of is None else as_of)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"trisect {version('trisect')}")
        raise typer.Exit


@app.callback()
def _before_any(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command(epilog="Example: trisect replay suspects --log suspects.db")
def replay(
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="A file, or a bundled name.")] = None,
    log: Annotated[Path | None, _option("Keep the events in this new file.", "LOG", "--log")] = None,
    schema: Annotated[bool, _option("Print the JSON Schema of scenario files.", None, "--schema")] = False,
) -> None:
    """Play a scenario and tell what each step changed. With no name, list the bundled ones."""
    from trisect.engine.cli import story, terminal
    from trisect.engine.files import scenario as scenarios
    from trisect.engine.replay import replay as play

    with _explained():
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
    id: Annotated[str | None, _option("The column of case ids; else 1, 2, … by row.", "COL")] = None,
    outcome: Annotated[str | None, _option("The column of outcomes; blank is pending.", "COL")] = None,
    target: Annotated[
        list[str] | None, _option("An outcome to decide on; else each is one. Repeatable.", "VALUE")
    ] = None,
    attributes: Annotated[list[str] | None, _option("The columns to record.", "A,B")] = None,
    use: Annotated[list[str] | None, _option("Those of them to compare cases on.", "A,B")] = None,
    missing: Annotated[list[str] | None, _option("Spellings of missing, besides blank and ?.", "A,B")] = None,
    cuts: Annotated[list[str] | None, _option("Where to cut a number column. Repeatable.", "COL=1,4")] = None,
    categorical: Annotated[bool | None, _option("Cut no other column.", None, "--categorical")] = None,
    losses: Annotated[
        str | None, _option("A first reviewer's costs: a wrong accept, a deferral, a wrong reject.", "A,D,R")
    ] = None,
    thresholds: Annotated[str | None, _option("A first reviewer's thresholds.", "ALPHA,BETA")] = None,
    estimator: Annotated[str | None, _option("blended (the default), ratio or naive-bayes.", "KIND")] = None,
    horizon: Annotated[str | None, _option("The age at which a case becomes evidence.", "730d")] = None,
    model: Annotated[str | None, _option("The model and first panel, in a scenario's form.", "FILE")] = None,
    time: Annotated[str | None, _option("The column that dates each row; an id may then repeat.", "COL")] = None,
    date_format: Annotated[str | None, _option("How dates are written, such as %d/%m/%Y.", "FORMAT")] = None,
    outcome_time: Annotated[str | None, _option("The column that dates the outcome.", "COL")] = None,
    enters: Annotated[list[str] | None, _option("The rows on which a case migrates in.", "COL=V")] = None,
    leaves: Annotated[list[str] | None, _option("The rows on which a case migrates out.", "COL=V")] = None,
    decimal: Annotated[str | None, _option("point or comma, for numbers such as 1,234.", "MARK")] = None,
    sheet: Annotated[str | None, _option("The workbook's sheet.", "NAME")] = None,
    encoding: Annotated[str | None, _option("The file's encoding, if not UTF-8.", "NAME")] = None,
    dry_run: Annotated[bool, _option("Show the summary and write nothing.", None, "--dry-run")] = False,
    as_json: Json = False,
) -> None:
    """Turn a table into events, creating the log if need be. Importing again appends only the differences."""
    from trisect.engine.cli import listings, terminal
    from trisect.engine.imports.options import ImportOptions
    from trisect.engine.imports.run import import_table

    options = {k: v for k, v in context.params.items() if k in ImportOptions.model_fields and v not in ((), [])}
    options |= {name: ",".join(options[name]) for name in ("attributes", "use", "missing") if options.get(name)}
    with _explained(), terminal.progress_bar() as report:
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
    expected_position: Annotated[int | None, _option("Refuse unless the log is at this position.", "N")] = None,
    as_json: Json = False,
) -> None:
    """Append events, written as JSON Lines or YAML: all of them, or none."""
    from trisect.engine.cli import listings, terminal
    from trisect.engine.files.batch import append_file

    with _explained():
        receipt, moved, model = append_file(log, None if file in (None, Path("-")) else file, expected_position)
    if as_json:
        fields = {name: getattr(receipt, name) for name in ("position", "head", "start", "skipped")}
        terminal.write_json(fields | {"moved": moved})
    else:
        listings.show_receipt(receipt, moved, model)


@app.command(epilog="Example: trisect regions loans.db")
def regions(log: Log, target: Target = None, as_of: AsOf = None, as_json: Json = False, as_csv: Csv = False) -> None:
    """Count the cases in each of the three regions."""
    from trisect.engine.cli import listings, terminal

    with _asking(log, as_of, as_json, as_csv) as view:
        every = [view.regions(each) for each in ([target] if target is not None else view.model.targets)]
    if as_json:
        terminal.write_json(every if len(every) > 1 else every[0])
    else:
        (listings.regions_csv if as_csv else listings.show_regions)(every)


@app.command(epilog="Example: trisect cases loans.db --decision defer --csv")
def cases(
    log: Log,
    target: Target = None,
    decision: Only = None,
    block: Annotated[int | None, _option("Only the cases of this block.", "N")] = None,
    as_of: AsOf = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List each case with its decision."""
    from trisect.engine.cli import listings, terminal

    with _asking(log, as_of, as_json, as_csv) as view, view.each_case(target, decision=decision, block=block) as rows:
        if as_json:
            terminal.write_json(rows)
        elif as_csv:
            listings.cases_csv(rows)
        else:
            listings.show_cases(rows, several=len(view.model.targets) > 1)


@app.command(epilog="Example: trisect rules loans.db --decision accept")
def rules(
    log: Log,
    target: Target = None,
    decision: Only = None,
    as_of: AsOf = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the blocks as if-then rules."""
    from trisect.engine.cli import listings, terminal

    with _asking(log, as_of, as_json, as_csv) as view:
        found, model = view.rules(target, decision=decision), view.model
    if as_json:
        terminal.write_json(iter(found))
    elif as_csv:
        listings.rules_csv(found, model.in_use)
    else:
        listings.show_rules(found, list(model.targets))


@app.command(epilog="Example: trisect verify loans.db")
def verify(
    log: Log,
    head: Annotated[str | None, _option("An earlier head that the log must still contain.", "HASH")] = None,
    as_json: Json = False,
) -> None:
    """Check that no event has been changed, removed or slipped in."""
    from trisect.engine.cli import terminal
    from trisect.engine.engine import connect

    with _explained(), connect(log, read_only=True) as engine:
        result = engine.verify(head)
    if as_json:
        terminal.write_json(result)
    elif result.ok:
        terminal.say(f"The chain is sound up to position {result.position}. Head: {result.head}")
    else:
        terminal.say(f"{log}: {result.problem}", fg="red")
    raise typer.Exit(0 if result.ok else 1)
