"""Appending a file of events."""

from contextlib import closing
from pathlib import Path

from trisect.engine.engine import Receipt, append
from trisect.engine.files import text
from trisect.engine.files.documents import placed_events
from trisect.engine.shifts import Shift, shifts
from trisect.engine.store import Store
from trisect.events.errors import InvalidInput
from trisect.events.log.sqlite import open_log
from trisect.events.model import Model


def append_file(log: Path, path: Path | None, expected_position: int | None) -> tuple[Receipt, list[Shift], Model]:
    """Append the events of a file, or of standard input; also give the net moves and the model afterwards."""
    name = str(path or "standard input")
    with closing(Store(open_log(log))) as store, text.opened(path) as file:
        receipt = append(store, placed_events(text.lines(file, name), name), expected_position)
        if receipt.position == receipt.start and not receipt.skipped:
            raise InvalidInput(f"{name}: there are no events in it. Give them as JSON Lines or YAML.")
        with store.reading() as snapshot:
            now = snapshot.at(receipt.position)
            return receipt, list(shifts(now.at(receipt.start), now)), now.rulebook.model
