"""An import reads pages of columns, and does not check its events again. It must do what row by row would do."""

import csv
import json
import random
import zipfile
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import openpyxl
import pandas as pd
import pytest
from support import sql

import trisect
from trisect.engine.importing import updates
from trisect.events import MigratedIn, MigratedOut, Opened, Revised, Withdrawn

EVENTS = {
    "opened": Opened,
    "revised": Revised,
    "migrated_in": MigratedIn,
    "migrated_out": MigratedOut,
    "withdrawn": Withdrawn,
}
OPTIONS = {"id": "id", "outcome": "result", "target": "bad", "estimator": "ratio"}
SEVERAL_PAGES = 4_500
NUMERALS = ["2", "2.0", "-0.0", "0.10", " 3.5 ", "1e20", "1e-40", "12%", "0.1234567890123456789", "9" * 30, "", "?"]
TEXTS = ["north", " North ", "é", "e\u0301", "007", '5" disk', "two\nlines", "\U0001f600", ""]
TYPED = [2.0, -0.0, 1e20, 1e-40, 1e15 + 0.5, 10**30, Decimal("0.70"), None]
FLOATS = [2.0, -0.0, 0.1, 1e20, 1e-40, 1e15 + 0.5, None]


def as_csv(rows, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def case_events(log):
    return [(kind, body) for kind, body in sql(log, "SELECT type, body FROM events") if kind in EVENTS]


@pytest.mark.parametrize("dated", [{}, {"time": "when", "outcomes_known_at_once": True}])
@pytest.mark.parametrize(
    ("convert", "amounts", "kinds"),
    [
        (as_csv, NUMERALS, TEXTS),
        (lambda rows, _: rows, TYPED, [*TEXTS, *TYPED, Fraction(1, 3), True, date(2024, 3, 4)]),
        (lambda rows, _: pd.DataFrame(rows), FLOATS, [True, False]),
    ],
)
def test_events_are_recorded_as_their_classes_would_make_them(convert, amounts, kinds, dated, tmp_path):
    chance = random.Random(0)
    log = tmp_path / "log.db"
    for day in (1, 2):
        rows = [
            {
                "id": f" é{number} ",
                "when": f"2024-01-0{day}",
                "amount": chance.choice(amounts),
                "kind": chance.choice(kinds),
                "result": chance.choice(["bad", " BAD", "good", "", "", "void"]),
            }
            for number in range(100)
        ]
        source = convert(rows, tmp_path / "rows.csv")
        options = {"attributes": "amount,kind", "cuts": "amount=1", "withdraws": "result=void"}
        trisect.import_table(log, source, **OPTIONS, **options, **dated)

    events = case_events(log)
    assert {kind for kind, _ in events} == set(EVENTS)
    for kind, body in events:
        assert EVENTS[kind].parse(json.loads(body)).model_dump_json(exclude_unset=True) == body


def test_a_workbook_cannot_bring_in_a_number_that_is_too_long(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "kind", "result"])
    book.active.append(["A", 777, "bad"])
    book.save(tmp_path / "short.xlsx")
    with zipfile.ZipFile(tmp_path / "short.xlsx") as short, zipfile.ZipFile(tmp_path / "long.xlsx", "w") as long:
        for part in short.namelist():
            long.writestr(part, short.read(part).replace(b"<v>777", b"<v>" + b"7" * 450))
    trisect.import_table(tmp_path / "log.db", tmp_path / "long.xlsx", **OPTIONS, use="kind")
    ((_, body),) = case_events(tmp_path / "log.db")
    assert json.loads(body)["values"] == {"kind": "7" * 450}


def test_a_long_table_that_comes_again_records_just_its_changes(tmp_path):
    chance = random.Random(0)
    log = tmp_path / "log.db"

    def cells():
        return {"kind": chance.choice(["a", "b", None]), "result": chance.choice(["bad", "outside", None])}

    first = {f"c{number}": cells() for number in range(SEVERAL_PAGES)}
    trisect.import_table(log, [{"id": case, **row} for case, row in first.items()], **OPTIONS)
    second = {case: cells() if chance.random() < 0.2 else row for case, row in reversed(first.items())}
    summary = trisect.import_table(log, [{"id": case, **row} for case, row in second.items()])

    expected = []
    taken_back = 0
    for case, row in second.items():
        values = {}
        if row["kind"] != first[case]["kind"]:
            values = {"kind": row["kind"]}
        if row["result"] not in (None, first[case]["result"]):
            expected.append(("migrated_in" if row["result"] == "bad" else "migrated_out", case, values))
            taken_back += first[case]["result"] == "bad"
        elif values:
            expected.append(("revised", case, values))
    bodies = [(kind, json.loads(body)) for kind, body in case_events(log)[SEVERAL_PAGES:]]
    assert [(kind, body["case"], body.get("values", {})) for kind, body in bodies] == expected
    assert len(summary.taken_back) == taken_back


@pytest.mark.parametrize("dated", [{}, {"time": "when"}])
def test_the_first_ten_problems_are_named_whatever_their_columns(dated):
    rows = [{"id": number, "when": "2024-01-01", "a": 1, "b": 2, "result": None} for number in range(SEVERAL_PAGES)]
    faulty = [7, 1_999, 2_000, 2_001, 2_002, *range(3_000, 3_020)]
    for turn, index in enumerate(faulty):
        rows[index] |= [{"id": None}, {"b": "x"}, {"a": "y"}][turn % 3]
    with pytest.raises(trisect.InvalidInput) as refusal:
        trisect.import_table(":memory:", rows, **OPTIONS, cuts={"a": [1], "b": [1]}, use="a,b", **dated)
    places = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert places == [*(f"the rows, row {index + 1}" for index in faulty[:10]), "the rows"]


def day(number):
    return date(2020, 1, 1) + timedelta(days=number)


def dated_row(chance, case, last_day):
    when = chance.randrange(last_day)
    return {
        "id": f"c{case}",
        "when": day(when),
        "kind": chance.choice(["a", "a", "A", "b", None]),
        "size": chance.choice([1, 1, 2, None]),
        "result": chance.choice([None, None, None, None, "bad", "good"]),
        "known": day(when + chance.randrange(3)),
        "state": chance.choice([*["open"] * 20, *["closed"] * 6, "void"]),
    }


def by_hand(chance):
    change = chance.choice(
        [
            {"type": "revised", "values": {"kind": chance.choice(["a", "b", None])}},
            {"type": "revised", "values": {}, "confirms": "outside"},
            {"type": "migrated_in"},
            {"type": "migrated_out"},
            {"type": "withdrawn"},
            {"type": "opened", "values": {"kind": "a"}},
        ]
    )
    return change | {"case": f"c{chance.randrange(40)}", "at": day(chance.randrange(10))}


def nightly_imports(seed):
    """What is said and recorded, as a history comes again and again with rows added, changed and left out."""
    chance = random.Random(seed)
    options = OPTIONS | {"time": "when", "use": "kind,size", "outcomes_known_at_once": True}
    options |= chance.choice([{}, {"outcome_time": "known"}, {"outcome": None, "enters": "result=bad"}])
    options |= chance.choice([{}, {"horizon": "3d"}])
    options |= chance.choice([{}, {"ends": "state=closed"}, {"ends": "state=closed", "withdraws": "state=void"}])
    rows = [dated_row(chance, chance.randrange(40), last_day=6) for _ in range(100)]
    rows.append(rows[0] | {"id": "c40", "state": "void"})
    said = []
    with trisect.create(":memory:", {"targets": ["bad"], "estimator": "ratio"}) as engine:
        trisect.import_table(engine, rows, **options)
        for night in range(6):
            for _ in range(3):
                with suppress(trisect.InvalidInput, trisect.NotFound):
                    engine.append(by_hand(chance))
            file = [row for row in rows if chance.random() < 0.95]
            for place in chance.sample(range(len(file)), 4):
                column = chance.choice(["kind", "size", "result", "known", "state"])
                file[place] = file[place] | {column: dated_row(chance, 0, last_day=6)[column]}
            file += [dated_row(chance, chance.randrange(42), last_day=6 + night) for _ in range(4)]
            try:
                summary = trisect.import_table(engine, file).to_dict()
            except trisect.InvalidInput as refusal:
                said.append(str(refusal))
            else:
                said.append(summary | {"regions": None})
                rows = file
        return said, [logged.event for logged in engine.events() if logged.event.type != "configured"]


@pytest.mark.parametrize("seed", range(12))
def test_passing_over_cases_that_the_log_has_in_full_changes_nothing(seed, monkeypatch):
    quickly = nightly_imports(seed)
    monkeypatch.setattr(updates, "pass_over_told_cases", lambda *_: None)
    assert quickly == nightly_imports(seed)


def row(case, when, kind, **cells):
    return {"id": case, "when": day(when), "kind": kind, "result": None, **cells}


def test_a_change_and_back_at_the_time_of_a_row_that_changed_nothing_is_recorded(tmp_path):
    log = tmp_path / "log.db"
    history = [row("A", 0, "a"), row("A", 1, "a"), row("B", 2, "a")]
    trisect.import_table(log, history, **OPTIONS, time="when", use="kind")
    history.insert(1, row("A", 1, "b"))
    assert trisect.import_table(log, history).revised == 2


def test_a_case_whose_events_are_not_in_order_of_date_is_not_passed_over(tmp_path):
    log = tmp_path / "log.db"
    first = [row("A", 0, "a", size=1), row("A", 5, None, size=2)]
    trisect.import_table(log, first, **OPTIONS, time="when", use="kind,size")
    trisect.import_table(log, [row("A", 2, "b"), row("A", 3, "b")])
    # In the log's order nothing changes the kind until after day 5, so this row would seem to agree.
    assert trisect.import_table(log, [row("A", 3, "a")]).revised == 1
