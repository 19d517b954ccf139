"""The commands that check, move and erase."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import Case, Json, Log, explained, option

app = typer.Typer()


@app.command(epilog="Example: trisect verify loans.db")
def verify(
    log: Log,
    head: Annotated[str | None, option("An earlier head that the log must still contain.", "HASH")] = None,
    rebuild: Annotated[bool, option("First make the projections again from the events.", None, "--rebuild")] = False,
    events_only: Annotated[bool, option("Check the chain alone, which is quicker.", None, "--events-only")] = False,
    as_json: Json = False,
) -> None:
    """Check that no event was changed, removed or slipped in, and that the projections follow from the events.

    Only a head that you kept elsewhere can show that the end was cut off or rewritten.
    """
    from trisect.engine.cli import terminal
    from trisect.engine.engine import connect
    from trisect.events.errors import counted

    with explained(), connect(log, read_only=not rebuild) as engine:
        if rebuild and engine.verify(head, events_only=True).ok:
            engine.rebuild()
            terminal.notice("The projections were made again.")
        result = engine.verify(head, events_only=events_only)
    if as_json:
        terminal.write_json(result)
    elif result.ok:
        erased = f", with {counted(result.erasures, 'erasure')}" if result.erasures else ""
        terminal.say(f"The {'chain' if events_only else 'log'} is sound up to position {result.position}{erased}.")
        terminal.say(f"Head: {result.head}")
        if head is None:
            terminal.notice(
                "Keep the head elsewhere: only verify --head can show later that the end was not rewritten."
            )
    else:
        terminal.say(f"{engine.name}: {result.problem}", fg="red")
    raise typer.Exit(0 if result.ok else 1)


@app.command(epilog="Example: trisect export loans.db -o loans.jsonl")
def export(
    log: Log,
    output: Annotated[Path | None, option("A .jsonl file; else standard output.", "FILE", "--output", "-o")] = None,
) -> None:
    """Write every event as JSON Lines, with its hash. Writers may go on meanwhile."""
    from trisect.engine.engine import connect

    with explained(), connect(log, read_only=True) as engine:
        engine.export(output or sys.stdout)


@app.command(epilog="Example: trisect restore copy.db loans.jsonl")
def restore(
    log: Log,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export, perhaps gzipped; - for standard input.")],
) -> None:
    """Make a new log from an export, with the same head. A damaged export is refused."""
    from trisect.engine.cli import terminal
    from trisect.engine.custody.exports import restore as restored
    from trisect.engine.write.store import Store

    with explained():
        restored(log, None if file == Path("-") else file)
        with closing(Store.open(log, read_only=True)) as store:
            position, head = store.source.head()
    terminal.say(f"Restored {position:,} events.")
    terminal.say(f"Head: {head.hex()}")


@app.command(epilog="Example: trisect erase loans.db L17 --by privacy-office")
def erase(
    log: Log,
    case: Case,
    by: Annotated[str | None, option("Who is erasing it, for the record.", "NAME")] = None,
    yes: Annotated[bool, option("Do not ask first.", None, "--yes", "-y")] = False,
    as_json: Json = False,
) -> None:
    """Destroy a case's id, notes, keys and raw values for good. Other cases' past decisions stay as they were."""
    from trisect.engine.cli import terminal
    from trisect.engine.engine import connect
    from trisect.engine.present.text import plain
    from trisect.events.errors import InvalidInput, counted, quoted

    with explained(), connect(log) as engine:
        if not yes:
            events = counted(len(engine.events(case)), "event")
            question = plain(f"Erase case {quoted(case)} from its {events}? This cannot be undone.")
            try:
                typer.confirm(question, err=True, abort=True)
            except typer.Abort:
                raise InvalidInput("Nothing was erased. Answer y, or pass --yes.") from None
        done = engine.erase(case, by=by)
    if as_json:
        terminal.write_json(done)
    else:
        terminal.say(f"Erased the case from {counted(done.events, 'event')}. What remains is called {done.token}.")
        terminal.say(f"  Position {done.position}, head {done.head}")
    if done.mentions:
        places = ", ".join(map(str, done.mentions))
        terminal.notice(f"The id also occurs in the note, tag or key of other events, which stay: {places}.")
    terminal.notice("Earlier copies, exports and reports still hold it, and importing its row again brings it back.")
