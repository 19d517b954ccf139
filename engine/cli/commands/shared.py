"""The options and the manners that commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from trisect.engine.view import View


def option(help: str, metavar: str | None = None, *names: str) -> object:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Log = Annotated[str, typer.Argument(metavar="LOG", help="The log's file, or a postgresql:// URL.")]
Case = Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")]
Target = Annotated[str | None, option("Answer for this target; for each if left out.", "NAME", "--target")]
AsOf = Annotated[str | None, option("Answer as the log stood at this position, tag or time.", "POINT")]
KnownAt = Annotated[str | None, option("Answer from what had been recorded by this time.", "TIME")]
Json = Annotated[bool, option("Write JSON.", None, "--json")]
Csv = Annotated[bool, option("Write CSV.", None, "--csv")]


def masked(message: str) -> str:
    """A URL may have been given where something else belongs."""
    return re.sub(r"(postgres[\w+]*:/+[^:/@\s]*:)\S*(?=@)|([?&]password=)[^&\s]*", r"\1\2***", message)


@contextmanager
def explained() -> Iterator[None]:
    """Trisect's errors end the command with their message and exit status 2."""
    from trisect.engine.cli.terminal import notice
    from trisect.events.errors import TrisectError

    try:
        yield
    except TrisectError as error:
        for line in masked(str(error)).split("\n"):
            notice(line, fg="red")
        raise typer.Exit(2) from None


@contextmanager
def asking(
    log: str, as_of: str | None, known_at: str | None, as_json: bool = False, as_csv: bool = False
) -> Iterator["View"]:
    """The log, read-only and held at one position."""
    from trisect.engine.engine import connect

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both.")
    with explained(), connect(log, read_only=True) as engine:
        view = engine.pinned() if known_at is None else engine.known_at(known_at)
        yield view if as_of is None else view.as_of(as_of)


def targets(view: "View", target: str | None) -> list[str]:
    return list(view.model.targets) if target is None else [target]
