"""A file of events, appended or only supposed."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from trisect.engine.files import text
from trisect.engine.files.documents import placed_events
from trisect.engine.view import View, WhatIf
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.store import Store
from trisect.events.errors import InvalidInput
from trisect.events.model import Model
from trisect.projections.net_moves import Shift, shifts


@dataclass(frozen=True)
class AppendedFile:
    """What appending a file did."""

    receipt: Receipt
    moved: list[Shift]
    """The net moves between regions."""
    model: Model
    """As it is afterwards."""


def append_file(log: str, path: Path | None, expected_position: int | None) -> AppendedFile:
    """Append the events of a file, or with no path those of standard input. A file without events is refused."""
    name = _source_name(path)
    with closing(Store.open(log)) as store, text.opened(path) as file:
        events = placed_events(text.lines(file, name), name)
        receipt = append(store, events, expected_position)
        _refuse_empty(receipt, name)
        with store.reading() as snapshot:
            before = snapshot.at(receipt.start)
            after = snapshot.at(receipt.position)
            return AppendedFile(receipt=receipt, moved=list(shifts(before, after)), model=after.rulebook.model)


def suppose_file(view: View, path: Path | None, without: list[str]) -> WhatIf:
    """The log without some steps, and then with the events of a file, or with no path those of standard input.

    A file without events is refused, unless there are steps to drop.
    """
    name = _source_name(path)
    with text.opened(path) as file:
        events = placed_events(text.lines(file, name), name)
        supposed = WhatIf(view, events, without)
    if not without:
        _refuse_empty(supposed.receipt, name)
    return supposed


def _source_name(path: Path | None) -> str:
    if path is None:
        return "standard input"
    return str(path)


def _refuse_empty(receipt: Receipt, name: str) -> None:
    if receipt.position == receipt.start and not receipt.skipped:
        raise InvalidInput(f"{name}: there are no events in it. Give them as JSON Lines or YAML.")
