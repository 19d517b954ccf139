"""What several commands share: arguments and options, opening the log, and reporting errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from trisect.engine.view import View

# A password after the user's name in a URL, among its parameters, or in a connection string. The groups hold what
# comes before it.
_PASSWORD = re.compile(
    r"(postgres[\w+]*:/+[^:/@\s]*:)\S*(?=@)"
    r"|([?&]password=)[^&\s]*"
    r"|(\bpassword\s*=\s*)(?:'(?:[^'\\]|\\.)*'?|(?:[^\s\\]|\\.)*)"
)


def argument(metavar: str, help: str) -> object:
    """Declare a positional argument."""
    return typer.Argument(metavar=metavar, help=help)


def option(help: str, *names: str, metavar: str | None = None) -> object:
    """Declare an option whose default is not shown. With no names, it is named after its parameter."""
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


LogArgument = Annotated[str, argument("LOG", "The log's file, or a postgresql:// URL.")]
CaseArgument = Annotated[str, argument("CASE", "The case's id.")]
TargetOption = Annotated[
    str | None, option("Answer for this target; for each if left out.", "--target", metavar="NAME")
]
AsOfOption = Annotated[
    str | None,
    option(
        "Answer as the log stood at this position or tag, or from all facts dated up to this time.", metavar="POINT"
    ),
]
KnownAtOption = Annotated[str | None, option("Answer from what had been recorded by this time.", metavar="TIME")]
JsonFlag = Annotated[bool, option("Write JSON.", "--json")]
CsvFlag = Annotated[bool, option("Write CSV.", "--csv")]


def check_one_format(as_json: bool, as_csv: bool) -> None:
    """Refuse --json together with --csv."""
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both.")


def file_or_stdin(file: Path | None) -> Path | None:
    """None, which the library takes for standard input, in place of the name `-`."""
    if file == Path("-"):
        return None
    return file


def mask_passwords(message: str) -> str:
    """Hide the password of any PostgreSQL address. One may have been given where something else belongs."""
    return _PASSWORD.sub(r"\1\2\3***", message)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the command on any of Trisect's errors, with its message and exit status 2."""
    from trisect.engine.cli.terminal import notice
    from trisect.events.errors import TrisectError

    try:
        yield
    except TrisectError as error:
        message = mask_passwords(str(error))
        for line in message.split("\n"):
            notice(line, fg="red")
        raise typer.Exit(2) from None


@contextmanager
def open_view(log: str, as_of: str | None, known_at: str | None) -> Iterator["View"]:
    """The log, read-only and held at one position. Inside, errors end the command as with `exit_on_error`."""
    from trisect.engine.engine import connect

    with exit_on_error(), connect(log, read_only=True) as engine:
        view = engine.pinned() if known_at is None else engine.known_at(known_at)
        if as_of is not None:
            view = view.as_of(as_of)
        say_if_restated(view.restated)
        yield view


def say_if_restated(late_events: int) -> None:
    """Give the notice that goes with a restated answer."""
    from trisect.engine.cli.terminal import notice
    from trisect.engine.present.display_text import restated_in_words

    if late_events:
        notice(restated_in_words(late_events))


def chosen_targets(view: "View", target: str | None) -> list[str]:
    """The target that --target names, or else all of them."""
    if target is None:
        return list(view.model.targets)
    return [target]
