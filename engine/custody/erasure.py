"""Erasing a case: its events are rewritten to keep only what other cases' past decisions rest on."""

import secrets
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from trisect.engine.read.history import own_records
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.cases import Erased, MigratedIn, Migration, Opened, Revised, Withdrawn
from trisect.events.errors import InvalidInput, LogError, quoted
from trisect.events.log.chain import redact, voucher
from trisect.events.log.protocol import PATIENCE_SECONDS, Record
from trisect.events.values import Raw, category, quantity, raw
from trisect.projections.model.partition import Codes
from trisect.projections.result import Result
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

_MOST_MENTIONS = 20


@dataclass(frozen=True, slots=True)
class Erasure(Result):
    """The log's new `position` and `head`, after so many `events` were rewritten."""

    token: str
    """The random id that the case's remains now bear."""
    events: int
    position: int
    head: str
    mentions: tuple[int, ...]
    """The first few other events whose note, tag or key has the id in it. They are not the case's, and stay."""


def erase(store: Store, case: str, by: str | None) -> Erasure:
    with store.writing() as writer:
        erasure = _erase(writer, case, by)
    try:
        store.log.scrub(PATIENCE_SECONDS)
        store.source.scrub(PATIENCE_SECONDS)
    except LogError as error:
        cause = str(error).partition(". ")[0]
        raise LogError(
            f"{cause}. The case is erased from the events, but old copies may lie in its free space until "
            "it is rewritten. That is tried each time the log is opened for writing, and needs room for two copies."
        ) from error
    return erasure


def _erase(writer: Writer, case: str, by: str | None) -> Erasure:
    snapshot, token = writer.snapshot(), f"erased-{secrets.token_hex(12)}"
    if (records := own_records(snapshot, case))[-1].type == "erased":
        raise InvalidInput(f"{quoted(case)} is what remains of a case that was erased. There is no more to erase.")
    redacted = [
        redact(record, dumps({"case": token, **kept}))
        for record, kept in zip(records, _kept(snapshot, case, records), strict=True)
    ]
    rows = tuple(record.position for record in redacted)
    writer.erase(redacted, Erased(case=token, rows=rows, voucher=voucher(redacted), by=by))
    return Erasure(token, len(rows), writer.position, writer.head.hex(), tuple(_mentions(snapshot, case)))


def _kept(snapshot: Snapshot, case: str, records: list[Record]) -> list[dict[str, Any]]:
    """For each event: its outcome, and a stand-in for each value that was compared on while the case had it."""
    starts = snapshot.partitions()
    partitions = [snapshot.at(start).rulebook.partition for start in starts]
    outcomes = {stay.position: stay.outcome for stay in snapshot.journeys(case)}
    events = [record.event() for record in records]
    kept: list[dict[str, Any]] = [{} for _ in records]
    closed = snapshot.position + 1
    replaced: dict[str, int] = {}
    for record, event, fields in reversed(list(zip(records, events, kept, strict=True))):
        if isinstance(event, Withdrawn):
            closed, replaced = record.position, {}
        if isinstance(event, Opened | Revised | Migration):
            fields["values"] = {}
            for name, value in event.values.items():
                since, until = (bisect_right(starts, end) for end in (record.position, replaced.get(name, closed)))
                schemes = [codes for each in partitions[since - 1 : until] if (codes := each.codes(name)) is not None]
                fields["values"][name], replaced[name] = _stand_in(value, schemes), record.position
        if isinstance(event, Opened | MigratedIn):
            fields["outcome" if isinstance(event, Opened) else "target"] = outcomes[record.position]
    held: set[str] = set()  # A null is worth keeping only where it clears something.
    for fields in kept:
        if "values" in fields:
            fields["values"] = {name: v for name, v in fields["values"].items() if v is not None or name in held}
            held |= fields["values"].keys()
    return kept


def _stand_in(value: Raw, schemes: list[Codes]) -> Raw:
    """The least telling value that every one of the schemes files as it does this one."""
    return next(each for each in _vaguer(value, schemes) if _filed_alike(each, value, schemes))


def _vaguer(value: Raw, schemes: list[Codes]) -> Iterator[Raw]:
    yield None
    if (cuts := sorted({cut for codes in schemes for cut in codes.cuts})) and (number := quantity(value)) is not None:
        yield raw(max((cut for cut in cuts if cut <= number), default=cuts[0] - 1))
    yield category(value)
    yield value


def _filed_alike(one: Raw, other: Raw, schemes: list[Codes]) -> bool:
    with suppress(InvalidInput):
        return all(codes[one] == codes[other] for codes in schemes)
    return False


def _mentions(snapshot: Snapshot, case: str) -> Iterator[int]:
    texts = " || ' ' || ".join(f"coalesce(json_extract(body, '$.{field}'), '')" for field in ("note", "tag", "key"))
    query = f"SELECT position FROM events WHERE instr(body, ?) AND instr({texts}, ?) LIMIT {_MOST_MENTIONS}"
    return (position for (position,) in snapshot.execute(query, (dumps(case)[1:-1], case)))
