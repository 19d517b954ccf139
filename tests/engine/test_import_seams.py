"""Margins, rules, recoded outcomes and other things that invented exports do to an import."""

import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import INPUTS, sql

import trisect

PLAIN = {"id": "id", "outcome": "o", "target": "bad"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in (["id", "k", "o"], *rows):
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def outcomes():
    with trisect.connect("log.db") as engine:
        return {verdict.case: verdict.outcome for verdict in engine.cases()}


@pytest.mark.parametrize("margin", [["ask about this"], [None, "ok"], [12.5], ["=1+1"]])
def test_cells_to_the_right_of_a_header_are_not_read(margin):
    source = sheet(["a", "x", "bad", *margin], ["b", "y", "ok"], [None, None, None, *margin])
    summary = trisect.import_table("log.db", source, **PLAIN)
    assert outcomes() == {"a": "bad", "b": "outside"}
    assert "Cells to the right of the header were not read: in 2 rows, from row 2." in summary.notices


@pytest.mark.parametrize(("shifted", "usual"), [("bad", "Bad"), (1, 0), ("2024-01-02", "2023-11-30")])
def test_a_row_that_has_shifted_is_refused(shifted, usual):
    source = sheet(["a", "Smith", "Jones", shifted], ["b", "y", usual])
    with pytest.raises(trisect.InvalidInput, match=r"row 2: .* have shifted"):
        trisect.import_table("log.db", source, id="id", outcome="o")


def test_formulas_never_calculated_in_xls_are_not_taken_for_pending_outcomes():
    with pytest.raises(trisect.InvalidInput, match=r'row 2: column "o" .* never calculated'):
        trisect.import_table("log.db", INPUTS / "uncalculated.xls", **PLAIN)


@pytest.mark.parametrize("top", ["id,k,o\n--,-,-----\n", "id,k,o\n:--,:-:,--:\n", "id,k,o\n==,=,=\n"])
def test_a_rule_under_the_header_is_no_case(top):
    Path("t.csv").write_text(top + "a,x,bad\n")
    with pytest.raises(trisect.InvalidInput, match=r"line 2: .* --footers skip"):
        trisect.import_table("log.db", "t.csv", **PLAIN)
    trisect.import_table("log.db", "t.csv", **PLAIN, footers="skip")
    assert outcomes() == {"a": "bad"}


@pytest.mark.slow
def test_periods_in_parquet_are_read_by_a_process_that_never_met_one():
    months = pd.PeriodIndex(["2024-01", None], freq="M")
    spans = pd.arrays.IntervalArray.from_breaks([0, 1, 2])
    pd.DataFrame({"id": ["a", "b"], "month": months, "span": spans, "o": "bad"}).to_parquet("t.parquet")
    program = f"import trisect; trisect.import_table('log.db', 't.parquet', attributes='month,span', **{PLAIN})"
    subprocess.run([sys.executable, "-c", program], check=True)
    query = "SELECT json_extract(body, '$.values') FROM events WHERE type = 'opened'"
    assert sql("log.db", query) == [('{"month":"2024-01","span":"(0, 1]"}',), ('{"span":"(1, 2]"}',)]


def rows(member, other):
    return [{"id": f"c{number}", "k": "x", "o": member if number % 2 else other} for number in range(20)]


@pytest.mark.parametrize("dated", [False, True])
def test_outcomes_in_a_new_spelling_do_not_empty_the_target(dated):
    times = {"t": "2024-01-01", "known": "2024-02-01"} if dated else {}
    options = {"time": "t", "outcome_time": "known", "use": "k"} if dated else {}
    trisect.import_table("log.db", [row | times for row in rows("bad", "ok")], **PLAIN, **options)
    with pytest.raises(trisect.InvalidInput, match="10 members would become outside"):
        trisect.import_table("log.db", [row | times for row in rows("defaulted", "repaid")])
    assert "bad" in outcomes().values()
    trisect.import_table("log.db", [row | times for row in rows("outside", "repaid")])
    assert set(outcomes().values()) == {"outside"}


def test_whoever_ran_imports_is_recorded_once_for_each_and_can_be_erased():
    trisect.import_table("log.db", rows("bad", ""), **PLAIN, by="Zelda")
    trisect.import_table("log.db", rows("bad", "ok"), by="Zelda")
    assert trisect.import_table("log.db", rows("bad", "ok"), by="Zelda").appended == 0
    with trisect.connect("log.db") as engine:
        erasure = engine.erase(handlers=["Zelda"])
    assert (erasure.handler_events, erasure.mentions) == (2, ())
    assert b"Zelda" not in Path("log.db").read_bytes()
