"""Damaged input of every kind ends in a result or a TrisectError. FUZZ_ROUNDS raises the number of tries."""

import copy
import os
import random
import shutil
import sqlite3
from contextlib import suppress

import pytest
from hypothesis import given as drawn
from hypothesis import strategies as st
from stories import story, told
from support import REVIEWER, ROOT, given, opened, sql, tamper

import trisect
from trisect.events import parse_event

ROUNDS = range(int(os.environ.get("FUZZ_ROUNDS", 60)))
ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    float("nan"),
    "",
    " ",
    "\0",
    "\ud800",
    "1e999999999",
    "1/0",
    "9" * 5000,
    "x" * 2000,
]
ODD += [
    "0001-01-01",
    "9999-12-31T23:59-23:59",
    "2020-02-30",
    [],
    [[]],
    {},
    {"": {}},
    {1: 2},
    b"x",
    "pending",
    {"below": "1e-400"},
]
PIECES = [
    "1",
    "9999",
    "0",
    "-",
    "+",
    ".",
    "/",
    "e",
    "E9",
    "d",
    "w",
    " ",
    ",",
    "=",
    ":",
    "T",
    "Z",
    "%",
    '"',
    "2020-01-05",
    "31/12/99",
    "jan",
    "pm",
    "٣",
    "²",
    "id",
    "size",
]
texts = st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(max_size=8) | st.sampled_from(ODD)
ENGINE = given(REVIEWER, opened("A", "t", at="2020-01-01", size=1), opened("B", "outside", at="2020-06-01", size=1))


def attempt(action, *arguments, **options):
    """A fault that was caught as damage does not count as handled: nothing here is damaged."""
    try:
        action(*arguments, **options)
    except trisect.TrisectError as error:
        assert "could not be used" not in str(error), error.__cause__  # noqa: PT017
        assert len(str(error)) < 20_000  # noqa: PT017


@drawn(texts)
def test_points_durations_conditions_and_numbers(text):
    for ask in (
        ENGINE.as_of,
        ENGINE.known_at,
        ENGINE.diff,
        ENGINE.explain,
        ENGINE.regions,
        lambda text: ENGINE.regions(by=text),
        ENGINE.changes,
        ENGINE.verify,
    ):
        attempt(ask, text)
    attempt(ENGINE.changes, wait=text)
    attempt(ENGINE.what_if, without=[text])
    attempt(ENGINE.tune, budget=text)
    attempt(ENGINE.reducts, alpha=text)
    attempt(ENGINE.classify, {"size": text})
    attempt(trisect.create, ":memory:", {"targets": ["t"], "horizon": text})
    for where in ({"size": text}, {"size": {"at_least": text}}, {"colour": [text]}, text):
        attempt(ENGINE.what_if, {"type": "assessed", "probability": 0.5, "where": where})
    attempt(ENGINE.what_if, {"type": "assessed", "probability": text}, {"type": "clock_advanced", "at": text})


@drawn(
    st.sampled_from(
        [
            "cuts",
            "losses",
            "thresholds",
            "enters",
            "use",
            "missing",
            "target",
            "date_format",
            "horizon",
            "encoding",
            "id",
        ]
    ),
    texts,
)
def test_import_options(option, text):
    rows = [{"id": "A", "size": "1", "is": "t", "at": "2020-01-05"}]
    attempt(
        trisect.import_table,
        ":memory:",
        rows,
        **{"outcome": "is", "time": "at", "id": "id", "use": "size", option: text},
    )


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "1/" + "9" * 10**6, 10**5000], ids=range(4))
def test_a_huge_number_is_refused_not_computed(number):
    for event in (opened("C", size=number), {"type": "assessed", "probability": number}):
        with pytest.raises(trisect.InvalidInput):
            ENGINE.what_if(event)


def spoiled(value, chance):
    """With one part of it replaced."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(ODD)
    value, key = copy.copy(value), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = spoiled(value[key], chance)
    return value


def test_events_and_models():
    (model, events), chance = story(1), random.Random(0)
    engine = trisect.create(":memory:", model)
    for event in events:
        for _ in ROUNDS[::6]:
            attempt(trisect.create, ":memory:", spoiled(model, chance))
            attempt(lambda event=event: engine.what_if(parse_event(spoiled(event, chance))).cases())
        engine.append(event)


def garbled(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 3, 20])):
        at, length = chance.randrange(len(data)), chance.choice([1, 1, 4, 50])
        data[at : at + length] = (
            chance.choice(
                [b"", chance.randbytes(length), data[at // 2 :][:length], bytes([chance.choice(b'{}[]:,"&*!\n-9')])]
            )
            or b" "
        )
    return bytes(data)


@pytest.mark.parametrize("name", ["suspects", "panel", "triage"])
def test_scenarios(name, tmp_path):
    for seed in ROUNDS:
        (tmp_path / "s.yaml").write_bytes(
            garbled((ROOT / "scenarios" / f"{name}.yaml").read_bytes(), random.Random(seed))
        )
        attempt(trisect.replay, tmp_path / "s.yaml")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    engine, _, _ = told(0, path := tmp_path_factory.mktemp("fuzz") / "log.db", length=40)
    with engine:
        engine.erase(engine.cases()[0].case)
        engine.export(path.with_suffix(".jsonl"))
        return path, engine.cases()


def use(path, sound):
    """If it verifies, its answers are the right ones."""
    with suppress(trisect.TrisectError), trisect.connect(path) as engine:
        if engine.verify().ok:
            assert engine.cases() == sound
        case = sound[0].case
        for ask in (
            engine.cases,
            engine.changes,
            engine.lineage,
            engine.reducts,
            lambda: engine.explain(case, "a"),
            lambda: engine.history(case, "a"),
            lambda: engine.export(path.with_suffix(".jsonl")),
            lambda: engine.append(opened("new", size=1)),
            lambda: engine.erase(case),
            engine.rebuild,
        ):
            with suppress(trisect.TrisectError):
                ask()


def test_exports(log, tmp_path):
    for seed in ROUNDS:
        (tmp_path / "e.jsonl").write_bytes(garbled(log[0].with_suffix(".jsonl").read_bytes(), random.Random(seed)))
        with suppress(trisect.TrisectError):
            assert trisect.restore(":memory:", tmp_path / "e.jsonl").cases() == log[1]


def test_log_files(log, tmp_path):
    whole = log[0].read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    for seed in ROUNDS:
        chance, data = random.Random(seed), bytearray(whole)
        for place in chance.sample(used, chance.choice([1, 2, 20])):
            data[place] = chance.randrange(256)
        (path := tmp_path / f"{seed}.db").write_bytes(data)
        use(path, log[1])


def test_cells_of_a_log(log, tmp_path):
    columns = sql(
        log[0], "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
    )
    for seed in ROUNDS:
        chance, path = random.Random(seed), shutil.copy(log[0], tmp_path / f"{seed}.db")
        table, column = chance.choice(columns)
        value = chance.choice(
            ["NULL", "-1", "0", "1e300", "9223372036854775807", "'x'", "'[]'", "'{}'", "'[[9]]'", "x'ff'"]
        )
        one = f'(SELECT {chance.choice(["min", "max"])}("{column}") FROM {table})'
        with suppress(sqlite3.IntegrityError):
            tamper(path, f'UPDATE {table} SET "{column}" = {value} WHERE "{column}" = {one}')
        use(path, log[1])
