"""A log as JSON Lines, and a new log from such an export.

Each line is the flat event, after the log's own fields. The hashes cover the stored bodies byte for byte, so a body
is spliced into its line as text, and cut out of it as text: it is never parsed and written again.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from trisect.engine.files import text
from trisect.engine.write.store import Store
from trisect.events.clock import from_micros, to_micros
from trisect.events.codec import FORMAT_OF_TYPE
from trisect.events.errors import InvalidInput, LogError
from trisect.events.log.chain import BrokenChain, checked
from trisect.events.log.locations import Location, draft_log
from trisect.events.log.protocol import Log, Record
from trisect.events.log.sqlite import SqliteLog, check_format
from trisect.events.vocabulary import MAX_BODY

_LINE = re.compile(
    r'\{"position":(\d{1,18}),'
    r'"type":"(\w{1,40})",'
    r'"at":(?:null|"([^"]{20,32})"),'
    r'"recorded":"([^"]{20,32})",'
    r'"cause":(?:null|([1-9]\d{0,17})),'
    r'"(?:salt|digest)":"((?:[0-9a-f]{2}){16,})",'
    r'"hash":"([0-9a-f]{64})"'
    r'(,"last":true)?'
    r'(?:,(".*))?\}',  # The fields of the body, if it has any.
    re.ASCII,
)
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Characters that JSON lets stand, but that terminals obey or some readers break lines at."""
_ESCAPED = re.compile(r"\\(?:\\|u(?P<code>007f|00[89][0-9a-f]|202[89a-e]|206[6-9]))")
"""The escape of such a character; or an escaped backslash, whose second half must not be taken to begin one."""
_LONGEST_LINE = 7 * MAX_BODY
"""An escape takes six characters for one, and the log's own fields need room too."""
_REMEDY = "Use the file just as export wrote it."


def lines(log: Log) -> Generator[str]:
    """The lines of an export of one state of the log. Raises `BrokenChain` on reaching a record that is not sound.

    Each record is held back until the next is checked, so only a sound and whole export has a line marked `last`.
    """
    with log.reading():
        try:
            held_back = None
            for record in checked(log.read()):
                if held_back is not None:
                    yield _write_line(held_back, last=False)
                held_back = record
            if held_back is not None:
                yield _write_line(held_back, last=True)
        except BrokenChain as error:
            raise error.at(log.name) from None


def _write_line(record: Record, last: bool) -> str:
    at = "null"
    if record.at is not None:
        at = f'"{_time_text(record.at)}"'
    recorded = _time_text(record.recorded)
    cause = record.cause if record.cause else "null"
    salt_key = "digest" if record.redacted else "salt"

    line = (
        f'{{"position":{record.position},"type":"{record.type}","at":{at},"recorded":"{recorded}",'
        f'"cause":{cause},"{salt_key}":"{record.salt.hex()}","hash":"{record.hash.hex()}"'
    )
    if last:
        line += ',"last":true'
    fields = _UNSAFE.sub(_escape, record.body[1:-1])
    if fields:
        return f"{line},{fields}}}\n"
    return f"{line}}}\n"


@lru_cache(maxsize=1_024)
def _time_text(micros: int) -> str:
    """Neighbouring events often share a time, and spelling it takes as long as all the rest of a line."""
    return from_micros(micros).isoformat()


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character.group()):04x}"


def _unescape(escape: re.Match[str]) -> str:
    if code := escape["code"]:
        return chr(int(code, 16))
    return escape.group()


def _read_line(line: str) -> tuple[Record, bool]:
    """The record on a line, and whether the line is marked as the last."""
    match = _LINE.fullmatch(line)
    if not match:
        raise ValueError
    position, kind, at, recorded, cause, salt, link, last, fields = match.groups(default="")
    fields = _ESCAPED.sub(_unescape, fields)
    record = Record(
        position=int(position),
        recorded=to_micros(datetime.fromisoformat(recorded)),
        at=to_micros(datetime.fromisoformat(at)) if at else None,
        cause=int(cause) if cause else None,
        type=kind,
        body=f"{{{fields}}}",
        salt=bytes.fromhex(salt),
        hash=bytes.fromhex(link),
    )
    return record, bool(last)


def _read_records(export: Iterable[str], name: str) -> Iterator[Record]:
    """The records on the lines of an export, which must be whole. Their hashes are not checked here."""
    ended = False
    for number, line in enumerate(export, 1):
        line = line.strip()
        if not line:
            continue
        if ended:
            raise InvalidInput(f"{name}, line {number}: the export has already ended. {_REMEDY}")
        try:
            record, ended = _read_line(line)
        except (ValueError, TypeError, OverflowError):
            raise InvalidInput(f"{name}, line {number}: this is not a line of an export. {_REMEDY}") from None
        if record.position == 1:
            check_format(name, record.body)
        yield record
    if not ended:
        raise InvalidInput(f"{name}: it is cut short, for no line is marked as the last. Export or copy it again.")


def restore(location: Location, source: Path | None) -> SqliteLog:
    """Make a new log from an export, or from standard input if `source` is None.

    Only a log in memory is still open afterwards. Raises `InvalidInput` if the export is damaged, and `LogError` if
    the log cannot be made.
    """
    name = "standard input"
    if source is not None:
        name = str(source)
    with text.opened(source) as file, draft_log(location) as log:
        try:
            export = text.lines(file, name, longest=_LONGEST_LINE)
            log.append(_marking_format(log, checked(_read_records(export, name))))
            Store(log).catch_up()
        except LogError as error:
            if error.__cause__:  # The database failed, not the export.
                raise
            raise _blame_export(error, export_name=name, log_name=log.name) from None
    return log


def _marking_format(log: SqliteLog, records: Iterable[Record]) -> Iterator[Record]:
    """The same records. The log is marked with any later format that one of them needs."""
    for record in records:
        if record.type in FORMAT_OF_TYPE:
            log.need_format(FORMAT_OF_TYPE[record.type])
        yield record


def _blame_export(error: LogError, export_name: str, log_name: str) -> InvalidInput:
    """Reword a complaint about the new log as one about the export that it was made from."""
    fault = str(error)
    fault = fault.removeprefix(f"{log_name}: ")
    fault = fault.removesuffix(" Restore the log from a copy.")
    fault = fault.removeprefix(f"{export_name} ")
    return InvalidInput(f"{export_name}: {fault} {_REMEDY}")
