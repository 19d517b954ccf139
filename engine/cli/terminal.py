"""Writing for a person at a terminal. Control codes in users' text are escaped, so the terminal never obeys them.

`style` is always what `typer.secho` takes, such as `bold` or `fg`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import wrap
from typing import Any, TypeVar

import typer
from rich.cells import cell_len

from trisect.engine.present.display_text import plain

COLOURS = {"accept": "blue", "defer": "yellow", "reject": "magenta"}
_WIDTH = 100
_WIDEST_COLUMN = 40
"""A longer cell pushes the rest of its own row along, and leaves the other rows as they are."""

_Shown = TypeVar("_Shown")


def say(text: str = "", **style: Any) -> None:
    """One line of results."""
    typer.secho(plain(text).rstrip(), **style)


def notice(text: str, **style: Any) -> None:
    """One line on standard error."""
    typer.secho(plain(text), err=True, **style)


def notices(texts: Iterable[str]) -> None:
    """Each on a line of standard error. One that several targets share is given once."""
    for text in dict.fromkeys(texts):
        notice(text)


def paragraph(text: str, indent: str = "", **style: Any) -> None:
    """Wrapped text that keeps its own line breaks."""
    for line in text.strip().split("\n"):
        _say_wrapped(line, indent, indent, style)


def list_item(text: str, hanging: str, **style: Any) -> None:
    """Wrapped text whose later lines begin with `hanging`. Its own line breaks are escaped."""
    _say_wrapped(plain(text), "", hanging, style)


def _say_wrapped(text: str, first_indent: str, later_indent: str, style: dict[str, Any]) -> None:
    lines = wrap(text, _WIDTH, initial_indent=first_indent, subsequent_indent=later_indent, break_on_hyphens=False)
    if not lines:
        say(**style)
    for line in lines:
        say(line, **style)


def show_each(results: Iterable[_Shown], show: Callable[[_Shown], None]) -> None:
    """Show several results, with a blank line between them."""
    for number, result in enumerate(results):
        if number > 0:
            say()
        show(result)


def or_blank(text: str | None) -> str:
    """A table's cell for text that may be missing."""
    if text is None:
        return ""
    return text


def aligned(rows: Iterable[Sequence[str]], flush_right: Collection[int] = (), indent: str = "") -> Iterator[str]:
    """Lines with their columns lined up. Nothing is cut or wrapped, so they can be searched and piped.

    `flush_right` holds the places of the columns to align on the right, counting from 0.
    """
    escaped = [tuple(map(plain, row)) for row in rows]
    widths = [_column_width(column) for column in zip(*escaped, strict=True)]
    for row in escaped:
        cells = []
        for place, cell in enumerate(row):
            padding = " " * (widths[place] - cell_len(cell))
            if place in flush_right:
                cells.append(padding + cell)
            else:
                cells.append(cell + padding)
        line = indent + "  ".join(cells)
        yield line.rstrip()


def _column_width(cells: Iterable[str]) -> int:
    return min(_WIDEST_COLUMN, max(map(cell_len, cells)))


def write_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """A bold header, then the rows. A # before a heading marks a column of numbers."""
    numeric = {place for place, heading in enumerate(header) if heading.startswith("#")}
    headings = [heading.removeprefix("#") for heading in header]
    lines = aligned([headings, *rows], numeric, indent)
    say(next(lines), bold=True)
    for line in lines:
        say(line)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], gap: bool = True) -> None:
    """As `write_table`, but indented, after a blank line if `gap`, and only if there are rows."""
    if not rows:
        return
    if gap:
        say()
    write_table(header, rows, indent="  ")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """A progress callback that draws a bar for the current stage on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        tasks: dict[str, TaskID] = {}

        def report(stage: str, share: float | None) -> None:
            if stage not in tasks:
                for earlier in tasks.values():
                    bar.update(earlier, visible=False)
                total = None if share is None else 1
                tasks[stage] = bar.add_task(stage, total=total)
            bar.update(tasks[stage], completed=share)

        yield report
