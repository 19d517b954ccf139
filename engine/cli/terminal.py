"""Writing for a terminal, a spreadsheet or a program. Users' text stays text in each."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from fractions import Fraction
from textwrap import wrap
from typing import Any, TypeVar

import typer
from rich.cells import cell_len

from trisect.engine.present.text import plain
from trisect.projections.result import simpler

# Some spreadsheets begin a new cell at a semicolon.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
WIDTH = 100
_WIDEST = 40
Answer = TypeVar("Answer")
COLOURS = {"accept": "blue", "defer": "yellow", "reject": "magenta"}


def say(text: str = "", **style: Any) -> None:
    """One line of results."""
    typer.secho(plain(text).rstrip(), **style)


def notice(text: str, **style: Any) -> None:
    """One line on standard error."""
    typer.secho(plain(text), err=True, **style)


def paragraph(text: str, indent: str = "", hanging: str | None = None, **style: object) -> None:
    """Wrapped text. With `hanging` it is one item, whose later lines are indented by that."""
    for part in text.strip().split("\n") if hanging is None else [plain(text)]:
        later = indent if hanging is None else hanging
        for line in wrap(part, WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False) or [""]:
            say(line, **style)


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = (), indent: str = "") -> Iterator[str]:
    """Lines with their columns lined up. Nothing is cut or wrapped, so they can be searched and piped."""
    cells, flush_right = [[plain(cell) for cell in row] for row in rows], set(right)
    widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            pad + cell if place in flush_right else cell + pad
            for place, cell in enumerate(row)
            for pad in [" " * (widths[place] - cell_len(cell))]
        )
        yield (indent + "  ".join(padded)).rstrip()


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], gap: bool = True) -> None:
    """Nothing if there are no rows. A # before a heading marks a column of numbers."""
    numbers = (place for place, name in enumerate(header) if name.startswith("#"))
    if rows and gap:
        say()
    for number, line in enumerate(
        table([[name.removeprefix("#") for name in header], *rows], numbers, "  ") if rows else ()
    ):
        say(line, bold=number == 0 or None)


def write_each(every: Sequence[Answer], as_json: bool, show: Callable[[Answer], None]) -> None:
    """An answer for each target. In JSON, only several make a list."""
    if as_json:
        write_json(every if len(every) > 1 else every[0])
        return
    for number, each in enumerate(every):
        if number:
            say()
        show(each)


_JSON = json.JSONEncoder(default=simpler)


def write_json(value: object) -> None:
    """One value, or from an iterator a list with an item on each line."""
    if not isinstance(value, Iterator):
        print(json.dumps(value, default=simpler, indent=2))
        return
    opening = "[\n"
    for item in value:
        sys.stdout.write(opening + _JSON.encode(item))
        opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")


def _spreadsheet_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return simpler(value) if isinstance(value, Fraction | datetime | timedelta) else value
    return value if _NUMBER.fullmatch(value) else _FORMULA.sub("'", plain(value))


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_spreadsheet_cell, header))
    writer.writerows(map(_spreadsheet_cell, row) for row in rows)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        tasks: dict[str, Any] = {}

        def report(stage: str, share: float | None) -> None:
            if stage not in tasks:
                for task in tasks.values():
                    bar.update(task, visible=False)
                tasks[stage] = bar.add_task(stage, total=None if share is None else 1)
            bar.update(tasks[stage], completed=share)

        yield report
