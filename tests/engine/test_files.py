"""One table, saved in many ways, gives the same events."""

import gzip
import json
import zipfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pandas as pd
import pytest
from support import sql

import trisect

HEADER = ["id", "when", "town", "amount", "outcome"]
ROWS = [
    ["007", datetime(2024, 3, 4, 9, 30), "Genève", 1200.5, "fraud"],
    ["NA", datetime(2024, 3, 13, 14, 0), "Bern, Ost", 80, "clean"],
    ["7", datetime(2024, 4, 1, 0, 0), None, -0.25, None],
]
OPTIONS = {
    "id": "id",
    "time": "when",
    "outcomes_known_at_once": True,
    "use": "town,amount",
    "cuts": "amount=100",
    "outcome": "outcome",
    "target": "fraud",
}
EXPECTED = [
    (1709544600, {"case": "007", "values": {"town": "Genève", "amount": 1200.5}, "outcome": "fraud"}),
    (1710338400, {"case": "NA", "values": {"town": "Bern, Ost", "amount": 80}, "outcome": "outside"}),
    (1711929600, {"case": "7", "values": {"amount": -0.25}}),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Opening(NamedTuple):
    seconds: int
    body: dict


def imported(source, **options):
    """Import into log.db, and return every opening that the log then holds."""
    trisect.import_table("log.db", source, **OPTIONS | options)
    rows = sql("log.db", "SELECT at / 1000000, json_remove(body, '$.by') FROM events WHERE type = 'opened'")
    return [Opening(seconds, json.loads(body)) for seconds, body in rows]


def saved(content, name="t.csv"):
    """Write text or bytes to a file, and return its name."""
    if isinstance(content, str):
        content = content.encode()
    Path(name).write_bytes(content)
    return name


def delimited_line(cells, separator):
    """A cell that holds the separator is quoted. Cells that are None are left empty."""
    written = []
    for cell in cells:
        if cell is None:
            written.append("")
        elif separator.strip(" ") in cell:
            written.append(f'"{cell}"')
        else:
            written.append(cell)
    return separator.join(written) + "\n"


def text(separator=",", date="%Y-%m-%d %H:%M", amounts=("1200.5", "80", "-0.25"), header=HEADER):
    """The table as delimited text, with its dates in this format and its amounts spelled like this."""
    lines = [delimited_line(header, separator)]
    for record, amount in zip(RECORDS, amounts, strict=True):
        cells = [record["id"], record["when"].strftime(date), record["town"], amount, record["outcome"]]
        lines.append(delimited_line(cells, separator))
    return "".join(lines)


SAVED = {
    "clean": text(),
    "semicolons and decimal commas": text(";", amounts=("1.200,50", "80,00", "-0,25")),
    "tabs": text("\t"),
    "bars": text("|"),
    "thousands": text(amounts=("1,200.50", "80", "-.25")),
    "formatted": text(";", amounts=("1\xa0200,50 €", "80 €", "−25%")),
    "accounting": text(amounts=("$1,200.50", "8.0E+1", "(0.25)")),
    "byte order mark and Windows line ends": "\ufeff" + text().replace("\n", "\r\n"),
    "old Mac line ends": text().replace("\n", "\r"),
    "gzip": gzip.compress(text().encode()),
    "title": "Claims, March\nExported:,today,,,\n\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "empty rows": "\n" + text().replace("\n", "\n,,,,\n\n"),
    "trailing separators": text().replace("\n", ",,\n"),
    "stray spaces": text(" , "),
    "repeated header": text() + text().splitlines()[0],
    "day first": text(date="%d/%m/%Y %H:%M"),
    "month first": text(date="%m/%d/%y %I:%M %p"),
    "dots": text(date="%d.%m.%Y %H:%M:%S"),
    "year first": text(date="%Y/%m/%d %H:%M:%S.000"),
    "month names": text(date="%d-%b-%Y %H:%M"),
    "long": text(date="%A, %B %d, %Y %H:%M GMT"),
    "ISO with a zone": text(date="%Y-%m-%dT%H:%M:%SZ"),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_it_is_saved(way):
    assert imported(saved(SAVED[way])) == EXPECTED


def test_a_later_file_may_spell_its_header_otherwise():
    imported(saved(text()))
    respelled = text(";", header=["ID", " When", "TOWN ", "Amount", "Outcome"])
    again = trisect.import_table("log.db", saved(respelled))
    assert again.appended == 0


@pytest.mark.parametrize("name", ["t.xlsx", "t.xlsx.gz"])
def test_a_workbook(name):
    """The table is on the second sheet, under a title and one column in. Its id "007" is the number 7, formatted."""
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Claims")
    for row in [["Claims"], [], HEADER, [7, *ROWS[0][1:]], ROWS[1], [7, *ROWS[2][1:]]]:
        sheet.append([None, *row])
    sheet["B4"].number_format = "000"
    book.save("t.xlsx")
    compressed = gzip.compress(Path("t.xlsx").read_bytes())
    saved(compressed, "t.xlsx.gz")
    assert imported(name) == EXPECTED

    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    with pytest.raises(trisect.InvalidInput, match="--sheet"):
        trisect.import_table("log.db", "t.xlsx")
    assert trisect.import_table("log.db", "t.xlsx", sheet="claims").rows == 3


def without_blanks(record):
    return {column: value for column, value in record.items() if value is not None}


def test_json_lines():
    lines = [json.dumps(without_blanks(record), default=str) for record in reversed(RECORDS)]
    file = saved("\n\n".join(lines), "t.jsonl")
    assert imported(file) == EXPECTED


def test_arff():
    content = "% invented\n@relation r\n"
    for column in HEADER:
        kind = "real" if column == "amount" else "string"
        content += f"@attribute {column} {kind}\n"
    content += "@data\n"
    for row in ROWS:
        cells = ["?" if cell is None else f"'{cell}'" for cell in row]
        content += ",".join(cells) + "\n"
    assert imported(saved(content, "t.arff")) == EXPECTED


def xes_trace(record):
    kinds = {"when": "date", "amount": "float"}
    attributes = ""
    for column, value in without_blanks(record).items():
        kind = kinds.get(column, "string")
        attributes += f'<{kind} key="{column}" value="{value}"/>'
    return f'<trace><string key="concept:name" value="{record["id"]}"/><event>{attributes}</event></trace>'


def test_xes():
    traces = "".join(xes_trace(record) for record in RECORDS)
    file = saved(f'<log xmlns="http://www.xes-standard.org/">{traces}</log>', "t.xes")
    assert imported(file, id=None) == EXPECTED


@pytest.mark.parametrize(
    "source",
    [
        lambda: iter(RECORDS),
        lambda: pd.DataFrame(RECORDS),
        lambda: pd.DataFrame(RECORDS).convert_dtypes().set_index("id"),
        lambda: pd.DataFrame(RECORDS).to_dict("records"),
    ],
)
def test_rows_and_frames(source):
    assert imported(source()) == EXPECTED


def test_offsets_are_honoured():
    rows = [
        {"id": 0, "when": "2024-03-04T10:30+01:00", "outcome": "fraud"},
        {"id": 1, "when": "4 Mar 2024 10:30 GMT+1", "outcome": "fraud"},
    ]
    openings = imported(rows, use=[], cuts=None)
    assert [opening.seconds for opening in openings] == [1709544600] * 2


def test_the_order_of_day_and_month_comes_from_the_column_the_option_or_earlier_files():
    ambiguous = saved("id,when,outcome\nA,03/04/2024,fraud\n", "either.csv")
    no_attributes = {"use": [], "cuts": None}
    openings = imported(ambiguous, date_format="%m/%d/%Y", **no_attributes)
    assert openings[0].seconds == 1709510400  # 4 March

    Path("log.db").unlink()
    day_first = saved("id,when,outcome\nB,13/03/2024,fraud\n")
    imported(day_first, **no_attributes)
    openings = imported(ambiguous, **no_attributes)
    assert openings[1].seconds == 1712102400  # 3 April


def test_a_number_that_reads_two_ways_needs_the_decimal_mark():
    file = saved(text(";", amounts=("1.200", "80", "5")))
    with pytest.raises(trisect.InvalidInput, match=r'"1.200" in column "amount" .* --decimal'):
        imported(file)
    openings = imported(file, decimal="comma")
    assert openings[0].body["values"]["amount"] == 1200


def zipped(size):
    """An archive with one part of a workbook in it, which unpacks to this many bytes."""
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(size))
    return Path("made.zip").read_bytes()


def nested_entities():
    """The start of a document type in which the entity a9 expands to ten billion characters."""
    declarations = "<!DOCTYPE log [<!ENTITY a0 'xxxxxxxxxx'>"
    for level in range(9):
        ten_references = f"&a{level};" * 10
        declarations += f"<!ENTITY a{level + 1} '{ten_references}'>"
    return declarations


ENTITIES = nested_entities()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", lambda: text() + 'X,2024-01-01,"open,1,\nY,2024-01-01,a,1,\n', "line 5: a quote is not closed"),
        ("t.csv", lambda: text() + "X,2024-01-01,a\n", "line 5: the header has 5 columns and this has 3"),
        ("t.csv", lambda: text() + "X,31/02/2024,a,1,\n", 'line 5: column "when": "31/02/2024" is not a date'),
        ("t.csv", lambda: text() + "X,4 March,a,1,\n", "is not a date"),
        ("t.csv", lambda: text() + "X,45352,a,1,\n", "day number"),
        ("t.csv", lambda: text() + "Total,,,1280.25,\n", "line 5: .* a total or a note"),
        ("t.csv", lambda: text() + "Exported by the case system,,,,\n", "line 5: .* a total or a note"),
        ("t.csv", lambda: text() + "X,4 Mar 2024 10:00 CST,a,1,\n", 'time zone "CST"'),
        ("t.csv", lambda: text() + "X,2999-01-01,a,1,\n", "line 5: at: 2999-01-01 UTC is in the future"),
        ("t.csv", lambda: text(date="%d/%m/%Y") + "X,03/14/2024,a,1,\n", "has the day first and"),
        ("t.csv", lambda: text() + "X,2024-01-01,a,1e999999999,\n", "is not a number"),
        (
            "t.csv",
            lambda: text() + f"X,2024-01-01,{'a' * 100_001},1,\n",
            'line 5: column "town": .* longer than 100,000',
        ),
        ("t.csv", lambda: text() + 'X,2024-01-01,"' + f"{'a' * 999}\n" * 10_100, "line 5: a cell is longer than"),
        ("t.csv", lambda: "x" * 10_100_000, "over 10,000,000 characters"),
        ("t.csv", lambda: ",".join(f"c{n}" for n in range(50_001)), "more than 50,000 columns"),
        ("t.csv", lambda: text().encode("utf-16-le"), "encoding"),
        ("t.csv", lambda: "", "no rows"),
        ("t.csv.gz", lambda: gzip.compress(text().encode())[:-9], "damaged or cut short"),
        ("t.csv.gz", lambda: gzip.compress(b"\n" * 10**6) * 200, "unpacks to more than"),
        ("t.xlsx", lambda: zipped(101 * 10**6), "unpacks to more than"),
        ("t.xlsx", lambda: zipped(1), "not a readable workbook"),
        ("t.xlsx", text, "not a readable workbook"),
        ("t.xls", text, "not a readable workbook"),
        ("t.numbers", text, "Save it as CSV"),
        (
            "t.jsonl",
            lambda: '{"id": [1]}\n[2]\n',
            r'line 2: a list is not a row.*\n.*line 1: column "id": a list is not a value',
        ),
        ("t.arff", lambda: "@relation r\n@attribute id {a}\n@data\nb\n", "line 4: this is not valid ARFF"),
        ("t.xes", lambda: "<log>\n<trace></log>", "line 2: .* Correct the XML"),
        ("t.xes", lambda: ENTITIES + "]><log><trace><string key='k' value='&a9;'/></trace></log>", "Correct the XML"),
    ],
)
def test_damaged_and_oversized_files_are_refused(name, content, message):
    with pytest.raises(trisect.InvalidInput, match=f"^{name}.*{message}"):
        imported(saved(content(), name))
    assert not Path("log.db").exists()


def test_a_formula_that_was_never_worked_out_is_not_a_blank():
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.active["C4"].number_format = "0.00"
    book.save("t.xlsx")
    assert imported("t.xlsx") == EXPECTED
    book.active["E4"] = '=IF(D4>0,"fraud","clean")'
    book.save("t.xlsx")
    with pytest.raises(trisect.InvalidInput, match='row 4: a formula in column "outcome" was never calculated'):
        trisect.import_table("log.db", "t.xlsx")


def test_narrow_floats_mean_what_they_show():
    frame = pd.DataFrame(RECORDS).assign(amount=[0.7, None, 1.1]).astype({"amount": "float32"})
    amounts = [opening.body["values"].get("amount") for opening in imported(frame)]
    assert amounts == [0.7, None, 1.1]
    assert frame["amount"].dtype == "float32"


@pytest.mark.parametrize("spelling", ['="007"', '"=""007"""'])
def test_a_formula_that_only_keeps_text_is_read_as_that_text(spelling):
    assert imported(saved(text().replace("007", spelling).replace("town", '="town"'))) == EXPECTED


def workbook_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("kind", ["f", "s"], ids=["never calculated", "as text"])
def test_so_is_one_in_a_workbook(kind):
    book = workbook_of([HEADER, ['="007"', *ROWS[0][1:]], *ROWS[1:]])
    book.active["A2"].data_type = kind
    book.save("t.xlsx")
    assert imported("t.xlsx") == EXPECTED


def test_rows_far_down_a_wide_sheet_keep_their_numbers_and_their_merges():
    """With its empty rows, this sheet has more cells than may be held in memory."""
    book = workbook_of([[*HEADER, *(f"spare{number}" for number in range(1_000))], ROWS[0]])
    for line, row in ((200_000, ROWS[1]), (200_001, ROWS[2]), (200_009, ["Made by the case system"])):
        for place, value in enumerate(row, 1):
            book.active.cell(line, place, value)
    book.active.merge_cells("C200000:C200001")
    book.save("t.xlsx")
    with pytest.raises(trisect.InvalidInput, match="row 200009"):
        imported("t.xlsx")
    towns = [opening.body["values"]["town"] for opening in imported("t.xlsx", footers="skip")]
    assert towns == ["Genève", "Bern, Ost", "Bern, Ost"]
