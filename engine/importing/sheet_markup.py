"""What calamine does not tell of a sheet, and its XML does: formulas never calculated, and digits only shown.

It is read for xlsx and ods, with lxml, which is imported only when there is a workbook to read.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

from trisect.engine.importing.text_formulas import text_of_formula
from trisect.events.numbers import MAX_DIGITS
from trisect.events.values import Raw

_EXACT_DIGITS = 15
"""A float holds every whole number of so many digits."""
_PADDING_FORMAT = re.compile("00+")
_PADDED = re.compile(r"0\d+")
_WHOLE = re.compile(r"-?\d+")
_TRUE = ("1", "true")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_ODS_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")


class Merge(NamedTuple):
    """A range of cells that are shown as one. Lines count from 1, and places from 0."""

    lines: range
    places: range


@dataclass
class SheetMarkup:
    """Its cells are named by their line and their place."""

    shown: defaultdict[int, dict[int, Raw]] = field(default_factory=lambda: defaultdict(dict))
    """By line and then place, the cells that show something other than the value that calamine gives."""
    uncalculated: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By line, the places of formulas that have no result."""
    merges: list[Merge] = field(default_factory=list)


def read_markup(archive: ZipFile, title: str) -> SheetMarkup:
    """The markup of the sheet with this title. It is empty for xlsb, which has no XML."""
    parts = archive.namelist()
    if "xl/workbook.xml" in parts:
        return _xlsx_markup(archive, title)
    if "content.xml" in parts:
        return _ods_markup(archive, title)
    return SheetMarkup()


def _root(archive: ZipFile, part: str) -> Any:
    from lxml import etree

    return etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))


def _elements(part: IO[bytes], tag: str) -> Iterator[Any]:
    """The elements with a tag, each dropped once it has been looked at."""
    from lxml import etree

    for _, element in etree.iterparse(part, tag=tag, resolve_entities=False):
        yield element
        element.clear()


def _xlsx_markup(archive: ZipFile, title: str) -> SheetMarkup:
    workbook = _root(archive, "xl/workbook.xml")
    widths = _padded_widths(archive)
    markup = SheetMarkup()
    lines_of_zeros: defaultdict[int, list[int]] = defaultdict(list)
    places_with_results = set()
    with archive.open(sheet_part(archive, title)) as part:
        for line, place, cell, stored in _xlsx_cells(part, widths):
            if cell.get("t", "n") == "n" and stored and _WHOLE.fullmatch(stored):
                if width := widths.get(cell.get("s")):
                    markup.shown[line][place] = stored.zfill(width)
                elif len(stored) > MAX_DIGITS:  # A log holds no such number, so it is text, as it would be in CSV.
                    markup.shown[line][place] = stored
                elif len(stored) > _EXACT_DIGITS:
                    markup.shown[line][place] = int(stored)
            if cell.find("{*}f") is None or cell.find("{*}is") is not None:
                continue
            if (text := text_of_formula("=" + cell.findtext("{*}f"))) is not None:
                markup.shown[line][place] = text
            elif stored is None or (not stored and cell.get("t") != "str"):
                markup.uncalculated[line].append(place)
            elif stored in ("", "0"):
                lines_of_zeros[place].append(line)
            else:
                places_with_results.add(place)

    # A program that writes formulas and cannot calculate them saves 0 for each, and asks Excel to do it on opening.
    if any(setting.get("fullCalcOnLoad") in _TRUE for setting in workbook.iterfind("{*}calcPr")):
        for place in lines_of_zeros.keys() - places_with_results:
            for line in lines_of_zeros[place]:
                markup.uncalculated[line].append(place)
    return markup


def sheet_part(archive: ZipFile, title: str) -> str:
    """The name of the part of an xlsx workbook that holds a sheet."""
    workbook = _root(archive, "xl/workbook.xml")
    sheet = next(sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == title)
    link_id = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    link = next(link for link in _root(archive, "xl/_rels/workbook.xml.rels") if link.get("Id") == link_id)
    return posixpath.normpath(posixpath.join("/xl", link.get("Target"))).lstrip("/")


def _padded_widths(archive: ZipFile) -> dict[str, int]:
    """For the number of each style with a format such as 000, how many digits it shows."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _root(archive, "xl/styles.xml")
    formats = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/{*}numFmt")}
    widths = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        pattern = formats.get(style.get("numFmtId"), "")
        if _PADDING_FORMAT.fullmatch(pattern):
            widths[str(number)] = len(pattern)
    return widths


def _xlsx_cells(part: IO[bytes], widths: dict[str, int]) -> Iterator[tuple[int, int, Any, str | None]]:
    """The line, place, element and stored value of each cell that has a formula, a padded style or many digits."""
    from lxml import etree

    tests = ["*[local-name() = 'f']", f"(not(@t) or @t = 'n') and string-length() > {_EXACT_DIGITS}"]
    if widths:
        tests.append("contains($styles, concat(' ', @s, ' '))")
    of_interest: Any = etree.XPath(f"*[{' or '.join(tests)}]")  # This keeps the loop over plain cells out of Python.
    styles = f" {' '.join(widths)} "
    line = 0
    for row in _elements(part, "{*}row"):
        line = int(row.get("r", line + 1))
        for cell in of_interest(row, styles=styles):
            yield line, _place_of(cell), cell, cell.findtext("{*}v")


def _place_of(cell: Any) -> int:
    """A cell that does not give its address follows the one before it."""
    steps = 0
    while cell is not None and not cell.get("r"):
        cell = cell.getprevious()
        steps += 1
    number = 0
    if cell is not None:
        for letter in cell.get("r").rstrip("0123456789").upper():
            number = 26 * number + ord(letter) - ord("A") + 1
    return number + steps - 1


def _ods_markup(archive: ZipFile, title: str) -> SheetMarkup:
    markup = SheetMarkup()
    next_line = 1
    with archive.open("content.xml") as part:
        for row in _elements(part, f"{_TABLE}table-row"):
            if next(row.iterancestors(f"{_TABLE}table")).get(f"{_TABLE}name") != title:
                continue
            lines = _run(next_line, row, "number-rows-repeated")
            next_line = lines.stop
            next_place = 0
            for cell in row.iterchildren(*_ODS_CELLS):
                places = _run(next_place, cell, "number-columns-repeated")
                next_place = places.stop
                _add_ods_cell(markup, cell, lines, places)
    return markup


def _run(start: int, element: Any, attribute: str) -> range:
    return range(start, start + int(element.get(_TABLE + attribute, 1)))


def _add_ods_cell(markup: SheetMarkup, cell: Any, lines: range, places: range) -> None:
    """Add one element, which stands for the same cell on each of the `lines` at each of the `places`."""
    merge = Merge(_run(lines.start, cell, "number-rows-spanned"), _run(places.start, cell, "number-columns-spanned"))
    if len(merge.lines) > 1 or len(merge.places) > 1:
        markup.merges.append(merge)

    kind = cell.get(f"{_OFFICE}value-type")
    shown = "".join(text for paragraph in cell.iterchildren("{*}p") for text in paragraph.itertext())
    if cell.get(f"{_CALC}value-type") == "error" or (kind == "float" and _PADDED.fullmatch(shown)):
        for line in lines:
            markup.shown[line].update(dict.fromkeys(places, shown))
    elif cell.get(f"{_TABLE}formula") and kind is None and cell.find("{*}p") is None:
        markup.uncalculated[lines.start].append(places.start)
