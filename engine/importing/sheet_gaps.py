"""Closing the gaps between the rows of an xlsx sheet.

calamine keeps 32 bytes for each cell from the first filled one to the last, so one stray cell in the sheet's last row
would cost 32 MB a column. It is given a copy of such a sheet instead, in which the rows follow each other directly.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from io import BytesIO
from shutil import copyfileobj
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

_FEW_EMPTY_ROWS = 50_000
_BYTES_AT_ONCE = 1 << 20
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^>]*?\sr=["'](\d+))?""")
_ROW_OR_CELL = re.compile(rb"""(<(?:\w+:)?(?:row|c)\b[^>]*?\sr=["'][A-Za-z]*)(\d+)""")


class ClosedUp(NamedTuple):
    """A copy of a workbook, and the line that each row of the one sheet has in the original."""

    workbook: BytesIO
    lines: Sequence[int]


def closed_up(archive: ZipFile, part: str) -> ClosedUp | None:
    """None if the sheet in this part has few empty rows, or does not number all the others in order."""
    lines = array("q")
    for piece in _pieces(archive, part):
        for number in _ROW.findall(piece):
            if not number or (lines and int(number) <= lines[-1]):
                return None
            lines.append(int(number))
    if not lines or lines[-1] - len(lines) <= _FEW_EMPTY_ROWS:
        return None
    return ClosedUp(_renumbered(archive, part, lines), lines)


def _renumbered(archive: ZipFile, part: str, lines: Sequence[int]) -> BytesIO:
    new_numbers = {line: number for number, line in enumerate(lines, 1)}

    def renumber(tag: re.Match[bytes]) -> bytes:
        return b"%s%d" % (tag[1], new_numbers[int(tag[2])])

    workbook = BytesIO()
    with ZipFile(workbook, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            with copy.open(name, "w", force_zip64=True) as written:
                if name == part:
                    written.writelines(_ROW_OR_CELL.sub(renumber, piece) for piece in _pieces(archive, part))
                else:
                    with archive.open(name) as original:
                        copyfileobj(original, written)
    workbook.seek(0)
    return workbook


def _pieces(archive: ZipFile, part: str) -> Iterator[bytes]:
    """A part's XML, cut only where a tag begins."""
    rest = b""
    with archive.open(part) as xml:
        while more := xml.read(_BYTES_AT_ONCE):
            whole_tags, bracket, last_tag = more.rpartition(b"<")
            if bracket:
                yield rest + whole_tags
                rest = b""
            rest += bracket + last_tag
    yield rest
