"""The commands that verify, export, restore and erase."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trisect.engine.cli.commands.shared import (
    JsonFlag,
    LogArgument,
    argument,
    exit_on_error,
    file_or_stdin,
    option,
)

if TYPE_CHECKING:
    from trisect.engine.custody.erasure import Erasure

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


@app.command(epilog="Example: trisect erase loans.db L17 L52 --by privacy-office")
def erase(
    log: LogArgument,
    cases: Annotated[
        list[str] | None, argument("CASE...", "The cases' ids. With none, it finishes a scrub that is owed.")
    ] = None,
    handlers: Annotated[
        list[str] | None, option("Erase this name from the by of every event. Repeatable.", "--handler", metavar="NAME")
    ] = None,
    keep_evidence: Annotated[
        bool, option("Let outcomes that count go on counting, so that no decision moves.", "--keep-evidence")
    ] = False,
    no_digest: Annotated[
        bool, option("Keep no digest of ids and keys. A retry or an import can then bring them back.", "--no-digest")
    ] = False,
    by: Annotated[str | None, option("Who is erasing, for the record.", metavar="NAME")] = None,
    dry_run: Annotated[bool, option("Only list what would remain.", "--dry-run")] = False,
    yes: Annotated[bool, option("Do not ask first.", "--yes", "-y")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Destroy cases' ids, notes, keys and the values that were theirs alone, for good, and list what remains.

    Other cases' past decisions stay as they were. The exit status is 1 if old copies have yet to be scrubbed.
    """
    from trisect.engine.cli import data_output, print_custody, terminal
    from trisect.engine.engine import connect

    cases = cases or []
    handlers = handlers or []
    with exit_on_error(), connect(log, read_only=dry_run) as engine:
        erase_them = partial(
            engine.erase, *cases, handlers=handlers, by=by, keep_evidence=keep_evidence, keep_digest=not no_digest
        )
        if not (yes or dry_run):
            _confirm_erasure(erase_them(dry_run=True), cases, handlers)
        try:
            erasure = erase_them(dry_run=dry_run)
        except KeyboardInterrupt:
            terminal.notice("Stopped, perhaps with the erasure recorded and its scrub owed. Run it again to be sure.")
            raise
    if as_json:
        data_output.write_json(erasure)
    else:
        print_custody.show_erasure(erasure)
    if erasure.scrub_owed and not dry_run:
        print_custody.warn_of_owed_scrub(erasure.scrub_obstacle)
        raise typer.Exit(1)


def _confirm_erasure(preview: "Erasure", cases: list[str], handlers: list[str]) -> None:
    """Say on standard error what would remain, and raise InvalidInput unless the answer is yes."""
    from trisect.engine.cli import print_custody
    from trisect.engine.present.display_text import plain
    from trisect.events.errors import InvalidInput, listed

    if not (preview.cases or preview.handler_events):
        return
    print_custody.show_preview(preview)
    question = f"Erase {listed([*cases, *handlers])}? This cannot be undone."
    try:
        typer.confirm(plain(question), err=True, abort=True)
    except typer.Abort:
        raise InvalidInput("Nothing was erased. Answer y, or pass --yes.") from None
