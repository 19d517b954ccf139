"""Which columns an import leaves out unasked, and which honest ones it keeps. All people here are invented."""

import random
from datetime import date, timedelta
from pathlib import Path

import pytest
from support import SHARED, needs_shared

import trisect

INPUTS = Path(__file__).parents[1] / "inputs"
DATA = SHARED / "data"
OPTIONS = {"id": "id", "outcome": "result", "target": "bad"}
GIVEN = ["Zofia", "Kwame", "Ingrid", "Tariq", "Mei", "Oisin", "Nkechi", "Bjorn", "Leila", "Yusuf", "Aroha", "Dmitri"]
COMMON = ["Mary", "John", "Linda", "David", "Sarah", "Peter"]


def table(count=200, **columns):
    """Rows of which about three in ten are bad. Each column is a function of the row's number and of that."""
    chance = random.Random(1)
    rows = []
    for n in range(count):
        bad = chance.random() < 0.3
        row = {"id": n, "kind": chance.choice("abc"), "result": "bad" if bad else "good"}
        rows.append(row | {name: cell(n, bad) for name, cell in columns.items()})
    return rows


def left_out(rows, **options):
    summary = trisect.import_table(":memory:", rows, **OPTIONS | {"estimator": "ratio"} | options)
    return {use.column: use.reason for use in summary.columns if not use.recorded and "--" not in use.reason}


def test_names_and_a_leak_never_reach_the_log(run, tmp_path):
    arguments = [INPUTS / "names-and-leak.csv", "--id", "id", "--outcome", "result", "--target", "bad"]
    printed = run("import", "log.db", *arguments).stdout
    assert "Columns compared on: kind." in printed
    assert "Left out first, last (people's names)." in printed
    assert "Left out written_off (a copy of the outcome)." in printed
    assert "--attributes" in printed
    run("import", "log.db", *arguments)
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("log.db*"))
    assert b"kind" in stored
    assert b"Family" not in stored
    assert b"written_off" not in stored

    printed = run("import", "named.db", *arguments, "--attributes", "last,written_off").stdout
    assert "Columns compared on: last, written_off." in printed
    assert '"written_off" alone nearly settles the outcome' in printed


PERSONAL = [
    *((name, lambda n: GIVEN[n % 5], "people's names") for name in ("FirstName", "given_name", "Surname", "lname")),
    *((name, lambda n: GIVEN[n % 12], "people's names") for name in ("Name", "Customer's name", "Vorname", "last")),
    ("patient", lambda n: f"{GIVEN[n % 12]} Okafor", "people's names"),
    ("x", lambda n: f"{COMMON[n % 6]} Okafor", "people's names"),
    ("x", lambda n: f"OKAFOR, {COMMON[n % 6].upper()}", "people's names"),
    ("x", lambda n: f"Mrs. {GIVEN[n % 12]}", "people's names"),
    ("x", lambda n: f"{GIVEN[n % 12]}@example.org", "e-mail addresses"),
    ("E-Mail", lambda n: f"{GIVEN[n % 3]}@intranet", "e-mail addresses"),
    *(
        ("x", lambda n, form=form: form.format(n % 20 + 10), "phone numbers")
        for form in ("+44 20 7946 09{}", "(202) 555-01{}", "202.555.01{}", "020 7946 09{}", "077009001{}")
    ),
    *(
        ("x", lambda n, form=form: form.format(n % 20 + 10), "phone numbers")
        for form in ("06 39 98 12 {}", "+120255501{}", "07700 9001{}", "202-555-01{} x12", "030/231250{}")
    ),
    *((name, lambda n: 2025550100 + n, "phone numbers") for name in ("Phone", "mobile_no", "Tel.", "homePhone2")),
    ("x", lambda n: f"{n % 20 + 1} Mill Lane, Exampleton", "street addresses"),
    ("x", lambda n: f"Hauptstraße {n % 20 + 1}", "street addresses"),
    ("Address Line 1", lambda n: f"Flat {n % 9}, The Maltings", "street addresses"),
    ("billing_street", lambda n: f"{GIVEN[n % 12]} Road", "street addresses"),
    ("SSN", lambda n: 900000000 + n % 50, "numbers that identify a person"),
]


@pytest.mark.parametrize(("name", "cell", "reason"), PERSONAL)
def test_personal_columns(name, cell, reason):
    assert left_out(table(60, **{name: lambda n, bad: cell(n)})) == {name: reason}


HONEST = {
    "phone": lambda n: ("yes", "no")[n % 2],
    "telephone": lambda n: ("A191", "A192")[n % 2],
    "email": lambda n: n % 2,
    "email_domain": lambda n: ("example.org", "example.com")[n % 2],
    "contact": lambda n: ("cellular", "telephone")[n % 2],
    "address": lambda n: "UR"[n % 2],
    "years_at_address": lambda n: n % 30,
    "same_address": lambda n: ("same as billing", "not the same")[n % 2],
    "addr_state": lambda n: ("TX", "NY")[n % 2],
    "product_name": lambda n: ("Gold Card", "Basic Card")[n % 2],
    "customer": lambda n: ("new", "returning")[n % 2],
    "last": lambda n: ("paid", "late")[n % 2],
    "balance": lambda n: f"+{1_000_000 + n * 37}.50",
    "price": lambda n: f"{100 + n} 250 000",
    "ratio": lambda n: f"0.{1234567890 + n}",
    "term": lambda n: f"{n % 4 + 1} year fixed",
    "band": lambda n: ("100-200", "200-300")[n % 2],
    "spend_on_mobile": lambda n: 12.345678 + n,
}


def test_columns_that_only_sound_personal_stay():
    columns = {name: lambda n, bad, cell=cell: cell(n) for name, cell in HONEST.items()}
    assert left_out(table(60, **columns)) == {}


LEAKS = [
    ("x", lambda n, bad: "YN"[bad], "a copy of the outcome"),
    ("x", lambda n, bad: 7 if bad else 2, "a copy of the outcome"),
    ("x", lambda n, bad: "pq"[n % 2] if bad else "r", "a copy of the outcome"),
    ("x", lambda n, bad: int(bad != (n == 5)), "a copy of the outcome"),
    ("loan_status", lambda n, bad: "abcd"[n % 4] if bad else "efg"[n % 3], "a copy of the outcome"),
    ("x", lambda n, bad: "pq"[n % 2] if bad and n % 3 else None, "filled only for one outcome"),
    ("x", lambda n, bad: "pq"[n % 2] if bad and n % 3 else "NA", "filled only for one outcome"),
    ("x", lambda n, bad: n * 1.5 if not bad and n % 3 else "", "filled only for one outcome"),
    ("x", lambda n, bad: "FM"[n % 2] if bad or n % 40 == 0 else "", "filled only for one outcome"),
    ("x", lambda n, bad: f"{n * 3.1:.2f}" if bad and n % 3 else "0.00", "zero or none except for one outcome"),
    ("x", lambda n, bad: n + 1 if bad else -1, "the same value except for one outcome"),
    ("recoveries", lambda n, bad: 50 if bad and n % 3 == 0 else 0, "zero or none except for one outcome"),
    ("chargedOff", lambda n, bad: "yes" if bad and n % 2 else "no", "zero or none except for one outcome"),
    ("days_until_closed", lambda n, bad: n + 500 * bad + 1, "named like the outcome, and nearly settles it"),
]


@pytest.mark.parametrize(("name", "cell", "reason"), LEAKS)
def test_leaks(name, cell, reason):
    assert left_out(table(**{name: cell})) == {name: reason}


def test_a_flag_named_like_the_outcome_may_differ_from_it_a_little():
    rows = table(400, recid_in_2y=lambda n, bad: int(bad), flag=lambda n, bad: int(bad or n % 25 == 0))
    options = {"outcome": "recid_in_2y", "target": 1}
    for row in rows:
        del row["result"]
    assert left_out(rows, **options) == {}
    renamed = [{name.replace("flag", "is_recid"): cell for name, cell in row.items()} for row in rows]
    assert list(left_out(renamed, **options)) == ["is_recid"]


def test_a_leak_is_found_among_several_outcomes_and_pending_cases():
    rows = table(300, x=lambda n, bad: n + 1 if bad else 0, is_bad=lambda n, bad: int(bad))
    for row in rows:
        if row["result"] == "good":
            row["result"] = ("repaid", "repaid early", None)[row["id"] % 3]
    assert list(left_out(rows)) == ["x", "is_bad"]


@pytest.mark.parametrize(
    "cell",
    [
        lambda n, bad: "pq"[bad != (n % 25 == 0)],
        lambda n, bad: n + 500 * bad,
        lambda n, bad: "abcdefgh"[n % 4 + 4 * bad],
    ],
)
def test_an_attribute_that_nearly_settles_the_outcome_stays_and_is_named(cell):
    summary = trisect.import_table(":memory:", table(test=cell), estimator="ratio", **OPTIONS)
    assert [use.column for use in summary.columns if use.in_use] == ["kind", "test"]
    assert [notice.split(" alone ")[0] for notice in summary.notices if " alone " in notice] == ['"test"']


def test_small_tables_lose_nothing_by_chance():
    chance = random.Random(0)
    for count in [4, 6, 8, 12, 20, 40] * 8:
        rows = table(
            count,
            flag=lambda n, bad: chance.choice("yn"),
            sparse=lambda n, bad: chance.choice(["p", None, None]) if n else "p",
            amount=lambda n, bad: chance.choice([0, 0, chance.randint(1, 999)]),
        )
        rows[0]["result"] = "bad"
        assert left_out(rows) == {}


def test_a_log_keeps_an_attribute_that_it_has():
    with trisect.create(":memory:", {"targets": ["bad"], "estimator": "ratio"}) as engine:
        rows = table(x=lambda n, bad: "YN"[bad])
        trisect.import_table(engine, rows[:6], **OPTIONS)
        summary = trisect.import_table(engine, rows)
        assert engine.model.in_use == ("kind", "x")
        assert any('"x" alone nearly settles' in notice for notice in summary.notices)


PUBLIC = [
    *((f"cases/{name}.csv", "y", 1) for name in ("mushroom", "vote", "kr-vs-kp", "lending-club", "german-credit")),
    ("tables/zoo.csv", "type", "mammal"),
    ("tables/nursery.csv", "class", "not_recom"),
    ("tables/soybean.csv", "class", ()),
]


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(("file", "outcome", "target"), PUBLIC)
def test_public_tables_lose_no_attribute(file, outcome, target):
    assert left_out(DATA / file, id=None, outcome=outcome, target=target) == {}


@pytest.mark.parametrize("dated", [False, True])
def test_the_backtest_names_an_attribute_that_nearly_settles_the_outcome(dated):
    def day(n, bad):
        return date(2024, 1, 1) + timedelta(days=n)

    rows = table(test=lambda n, bad: "pq"[bad != (n % 25 == 0)], day=day)
    dating = {"time": "day", "outcome_time": "day"} if dated else {}
    with trisect.create(":memory:", {"targets": ["bad"], "estimator": "ratio"}) as engine:
        trisect.import_table(engine, rows, attributes="kind,test", losses="2,0.8,2", **OPTIONS, **dating)
        backtest = engine.backtest()
    assert backtest.method == ("opening" if dated else "folds")
    assert [text.split(" alone ")[0] for text in backtest.sentences if " alone " in text] == ['"test"']
