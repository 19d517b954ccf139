"""The commands that verify, export, restore and erase."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import (
    CaseArgument,
    JsonFlag,
    LogArgument,
    argument,
    exit_on_error,
    file_or_stdin,
    option,
)

app = typer.Typer()


@app.command(epilog="Example: trisect verify loans.db")
def verify(
    log: LogArgument,
    head: Annotated[str | None, option("An earlier head that the log must still contain.", metavar="HASH")] = None,
    rebuild: Annotated[bool, option("First make the projections again from the events.", "--rebuild")] = False,
    events_only: Annotated[bool, option("Check the chain alone, which is quicker.", "--events-only")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check that no event was changed, removed or slipped in, and that the projections follow from the events.

    Only a head that you kept elsewhere can show that the end was cut off or rewritten.
    """
    from trisect.engine.cli import data_output, print_custody, terminal
    from trisect.engine.engine import connect

    with exit_on_error(), connect(log, read_only=not rebuild) as engine:
        # The projections are made again only from a chain that is sound.
        if rebuild and engine.verify(head, events_only=True).ok:
            engine.rebuild()
            terminal.notice("The projections were made again.")
        result = engine.verify(head, events_only=events_only)
    if as_json:
        data_output.write_json(result)
    else:
        print_custody.show_verification(result, engine.name, events_only=events_only, head_given=head is not None)
    if not result.ok:
        raise typer.Exit(1)


@app.command(epilog="Example: trisect export loans.db -o loans.jsonl")
def export(
    log: LogArgument,
    output: Annotated[
        Path | None, option("A .jsonl file; else standard output.", "--output", "-o", metavar="FILE")
    ] = None,
) -> None:
    """Write every event as JSON Lines, with its hash. Writers may go on meanwhile."""
    from trisect.engine.engine import connect

    with exit_on_error(), connect(log, read_only=True) as engine:
        if output is None:
            engine.export(sys.stdout)
        else:
            engine.export(output)


@app.command(epilog="Example: trisect restore copy.db loans.jsonl")
def restore(
    log: LogArgument,
    file: Annotated[Path, argument("FILE", "An export, perhaps gzipped; - for standard input.")],
) -> None:
    """Make a new log from an export, with the same head. A damaged export is refused."""
    from trisect.engine.cli import terminal
    from trisect.engine.custody import exports
    from trisect.engine.write.store import Store

    with exit_on_error():
        exports.restore(log, file_or_stdin(file))
        with closing(Store.open(log, read_only=True)) as store:
            position, head = store.source.head()
    terminal.say(f"Restored {position:,} events.")
    terminal.say(f"Head: {head.hex()}")


@app.command(epilog="Example: trisect erase loans.db L17 --by privacy-office")
def erase(
    log: LogArgument,
    case: CaseArgument,
    by: Annotated[str | None, option("Who is erasing it, for the record.", metavar="NAME")] = None,
    yes: Annotated[bool, option("Do not ask first.", "--yes", "-y")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Destroy a case's id, notes, keys and raw values for good. Other cases' past decisions stay as they were."""
    from trisect.engine.cli import data_output, print_custody
    from trisect.engine.engine import connect

    with exit_on_error(), connect(log) as engine:
        if not yes:
            _confirm_erasure(case, event_count=len(engine.events(case)))
        erasure = engine.erase(case, by=by)
    if as_json:
        data_output.write_json(erasure)
    else:
        print_custody.show_erasure(erasure)
    print_custody.warn_of_traces(erasure)


def _confirm_erasure(case: str, event_count: int) -> None:
    """Ask on standard error, and raise InvalidInput unless the answer is yes."""
    from trisect.engine.present.display_text import plain
    from trisect.events.errors import InvalidInput, counted, quoted

    question = f"Erase case {quoted(case)} from its {counted(event_count, 'event')}? This cannot be undone."
    try:
        typer.confirm(plain(question), err=True, abort=True)
    except typer.Abort:
        raise InvalidInput("Nothing was erased. Answer y, or pass --yes.") from None
