"""Writing for a terminal, a spreadsheet or a program. Users' text stays text in each."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from fractions import Fraction
from typing import Any

import typer
from rich.cells import cell_len

# Control codes, and the marks that break lines or turn text round.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Some spreadsheets begin a new cell at a semicolon.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_WIDEST = 40
COLOURS = {"accept": "blue", "defer": "yellow", "reject": "magenta"}


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "", **style: Any) -> None:
    """One line of results."""
    typer.secho(plain(text).rstrip(), **style)


def notice(text: str, **style: Any) -> None:
    """One line on standard error."""
    typer.secho(plain(text), err=True, **style)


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


def _jsonable(value: object) -> object:
    if isinstance(value, Fraction):
        return value.numerator if value.denominator == 1 else float(value)
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if bounds := getattr(value, "bounds", None):
        return bounds()
    raise TypeError(type(value))


_JSON = json.JSONEncoder(default=_jsonable)


def write_json(value: object) -> None:
    """One value, or from an iterator a list with an item on each line."""
    if not isinstance(value, Iterator):
        print(json.dumps(value, default=_jsonable, indent=2))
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
        return float(value) if isinstance(value, Fraction) else value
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
