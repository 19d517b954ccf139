"""Naming the kinds of file that are not read, so that nobody is sent to look for their encoding."""

import re
from typing import IO, NamedTuple

from trisect.events.errors import InvalidInput

_BYTES_LOOKED_AT = 64


class _Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    beginning: bytes
    """A pattern for its first bytes."""
    remedy: str


_KINDS = (
    _Kind(
        "a Stata file",
        (".dta",),
        rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
        "Save it as CSV with Stata's `export delimited`, or pass the frame from pandas.read_stata to import_table.",
    ),
    _Kind(
        "an SPSS file",
        (".sav", ".zsav", ".por"),
        rb"\$FL[23]@\(#\)",
        "Save it as CSV from SPSS, or pass the frame from pandas.read_spss to import_table.",
    ),
    _Kind(
        "a SAS file",
        (".sas7bdat", ".xpt", ".xport"),
        rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "Save it as CSV with PROC EXPORT, or pass the frame from pandas.read_sas to import_table.",
    ),
    _Kind("an R data file", (".rds", ".rda", ".rdata"), rb"RD[AX][23]\n", "Save it as CSV with write.csv."),
    _Kind("a SQLite database", (), rb"SQLite format 3\x00", "Name the log first, and then the table to import."),
    _Kind("a PDF document", (".pdf",), rb"%PDF-\d", "Export the table as CSV or xlsx."),
    _Kind(
        "a workbook or an archive",
        (),
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        "End its name in .xlsx, .xls or .ods if it is a workbook, or else unpack it.",
    ),
)


def refuse_if_foreign(file: IO[bytes], name: str, suffix: str) -> None:
    """Raise InvalidInput if a file's suffix or first bytes show that it is not text. This rewinds the file."""
    beginning = file.read(_BYTES_LOOKED_AT)
    file.seek(0)
    for kind in _KINDS:
        if suffix in kind.suffixes or re.match(kind.beginning, beginning):
            raise InvalidInput(f"{name}: this is {kind.name}, not a table in text. {kind.remedy}")
