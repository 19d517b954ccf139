"""A log as JSON Lines. Each line is the flat event, after the log's own fields; the stored body keeps its bytes."""

import re
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path

from trisect.engine.files import text
from trisect.engine.write.store import Store
from trisect.events.clock import from_micros, to_micros
from trisect.events.errors import InvalidInput, LogError
from trisect.events.log.chain import BrokenChain, checked
from trisect.events.log.locations import Location, draft_log
from trisect.events.log.protocol import Log, Record
from trisect.events.log.sqlite import SqliteLog, check_format
from trisect.events.vocabulary import MAX_BODY

_LINE = re.compile(
    r'\{"position":(\d{1,18}),"type":"(\w{1,40})","at":(?:null|"([^"]{20,32})"),"recorded":"([^"]{20,32})",'
    r'"cause":(?:null|([1-9]\d{0,17})),"(?:salt|digest)":"((?:[0-9a-f]{32}){1,2})","hash":"([0-9a-f]{64})"'
    r'(,"last":true)?(?:,(".*))?\}',
    re.ASCII,
)
# JSON lets these stand, but terminals obey them and some readers break lines at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ESCAPED = re.compile(r"\\(?:\\|u(007f|00[89][0-9a-f]|202[89a-e]|206[6-9]))")
_REMEDY = "Use the file just as export wrote it."


def lines(log: Log) -> Generator[str]:
    """One state of the log, checked as it goes. Only a sound and whole export has a line marked `last`."""
    with log.reading():
        try:
            for record, following in pairwise(chain(checked(log.read()), [None])):
                assert record
                yield _line(record, last=following is None)
        except BrokenChain as error:
            raise error.at(log.name) from None


def _line(record: Record, last: bool) -> str:
    position, recorded, at, cause, kind, body, salt, link = record
    when = "null" if at is None else f'"{from_micros(at).isoformat()}"'
    fields = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", body[1:-1])
    return (
        f'{{"position":{position},"type":"{kind}","at":{when},"recorded":"{from_micros(recorded).isoformat()}",'
        f'"cause":{cause or "null"},"{"digest" if record.redacted else "salt"}":"{salt.hex()}","hash":"{link.hex()}"'
        + ',"last":true' * last
        + f"{fields and ','}{fields}}}\n"
    )


def _record(line: str) -> tuple[Record, bool]:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError
    position, kind, at, recorded, cause, salt, link, last, fields = match.groups()
    body = _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else escape[0], fields or "")
    times = to_micros(datetime.fromisoformat(recorded)), to_micros(datetime.fromisoformat(at)) if at else None
    sealed = bytes.fromhex(salt), bytes.fromhex(link)
    return Record(int(position), *times, int(cause) if cause else None, kind, f"{{{body}}}", *sealed), bool(last)


def _records(given: Iterable[str], name: str) -> Iterator[Record]:
    last = False
    for number, line in enumerate(given, 1):
        if line := line.strip():
            if last:
                raise InvalidInput(f"{name}, line {number}: the export has already ended. {_REMEDY}")
            try:
                record, last = _record(line)
            except (ValueError, TypeError, OverflowError):
                raise InvalidInput(f"{name}, line {number}: this is not a line of an export. {_REMEDY}") from None
            if record.position == 1:
                check_format(name, record.body)
            yield record
    if not last:
        raise InvalidInput(f"{name}: it is cut short, for no line is marked as the last. Export or copy it again.")


def restore(location: Location, source: Path | None) -> SqliteLog:
    """Make a new log from an export, or from standard input. Only one in memory is still open afterwards."""
    name = str(source or "standard input")
    with text.opened(source) as file, draft_log(location) as log:
        try:
            log.append(checked(_records(text.lines(file, name, longest=7 * MAX_BODY), name)))
            Store(log).catch_up()
        except LogError as error:
            if error.__cause__:  # The database failed, not the export.
                raise
            fault = str(error).removeprefix(f"{log.name}: ").removesuffix(" Restore the log from a copy.")
            raise InvalidInput(f"{name}: {fault.removeprefix(f'{name} ')} {_REMEDY}") from None
    return log
