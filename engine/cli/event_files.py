"""A file of events, appended or only supposed."""

from contextlib import closing
from pathlib import Path

from trisect.engine.files import text
from trisect.engine.files.documents import placed_events
from trisect.engine.view import View, WhatIf
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.store import Store
from trisect.events.errors import InvalidInput
from trisect.events.model import Model
from trisect.projections.net_moves import Shift, shifts


def append_file(log: str, path: Path | None, expected_position: int | None) -> tuple[Receipt, list[Shift], Model]:
    """Append the events of a file, or of standard input; also give the net moves and the model afterwards."""
    name = str(path or "standard input")
    with closing(Store.open(log)) as store, text.opened(path) as file:
        receipt = append(store, placed_events(text.lines(file, name), name), expected_position)
        _check_some(receipt, name)
        with store.reading() as snapshot:
            now = snapshot.at(receipt.position)
            return receipt, list(shifts(now.at(receipt.start), now)), now.rulebook.model


def suppose_file(view: View, path: Path | None, without: list[str]) -> WhatIf:
    """With no file, the events are those of standard input, unless steps are to be dropped."""
    if path is None and without:
        return WhatIf(view, (), without)
    path = None if path == Path("-") else path
    name = str(path or "standard input")
    with text.opened(path) as file:
        supposed = WhatIf(view, placed_events(text.lines(file, name), name), without)
    if not without:
        _check_some(supposed.receipt, name)
    return supposed


def _check_some(receipt: Receipt, name: str) -> None:
    if receipt.position == receipt.start and not receipt.skipped:
        raise InvalidInput(f"{name}: there are no events in it. Give them as JSON Lines or YAML.")
