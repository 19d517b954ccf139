"""Listing the cases of one moment a page at a time, so that a long listing holds neither memory nor the log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from numbers import Real

from trisect.engine.arguments import flag, optional_text, refusal
from trisect.engine.read import listing
from trisect.engine.read.listing import Only
from trisect.engine.read.verdicts import Verdict
from trisect.projections.storage.snapshot import Snapshot

Reading = Callable[[], AbstractContextManager[Snapshot]]
"""Opens a snapshot, of the same position each time."""


def check_filters(only: Only) -> None:
    """Refuse filters of the wrong type. Whether the log knows a decision or an outcome is left to the listing."""
    optional_text(only.get("outcome"), "outcome")
    for name in ("overridden", "outdated", "unattended"):
        flag(only.get(name), name)
    block: object = only.get("block")
    if block is not None and not isinstance(block, Real):
        raise refusal(block, "block", "Give the number of a block.")
    listing.limit(only)


def stream_cases(reading: Reading, target: str | None, only: Only, view_time: int | None) -> Iterator[Verdict]:
    """The rows that pass the filters. The first page is read at once, so that a mistake is raised at once."""
    limit = listing.limit(only)
    waits_end = _end_of_waits(view_time)

    def read_page(snapshot: Snapshot, span: tuple[int, int]) -> list[Verdict]:
        rows = listing.cases(snapshot, target, only, waits_end, span)
        return list(islice(rows, limit))

    def read_later_page(span: tuple[int, int]) -> list[Verdict]:
        with reading() as snapshot:
            return read_page(snapshot, span)

    with reading() as snapshot:
        first_span, *later_spans = listing.pages(snapshot, only)
        first_page = read_page(snapshot, first_span)
    later_rows = chain.from_iterable(map(read_later_page, later_spans))
    # A chain keeps its arguments, so it gets an iterator, which lets go of the page once that is read.
    return islice(chain(iter(first_page), later_rows), limit)


def _end_of_waits(view_time: int | None) -> int:
    """Cases have waited until the view's time, if it has one, and never past the present."""
    now = time.time_ns() // 1000
    if not view_time:
        return now
    return min(view_time, now)
