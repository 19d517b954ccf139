"""Damaged input of every kind ends in a result or a TrisectError. FUZZ_ROUNDS raises the number of tries."""

import copy
import os
import random
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given as drawn
from hypothesis import strategies as st
from stories import SCORECARD_SEEDS, story, told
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
    """Call the action, which must succeed or raise a TrisectError of a readable length.

    The engine reports an unexpected fault as a damaged log. That does not pass here, because the log is sound.
    """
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
        **{"outcome": "is", "time": "at", "outcomes_known_at_once": True, "id": "id", "use": "size", option: text},
    )


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "1/" + "9" * 10**6, 10**5000], ids=range(4))
def test_a_huge_number_is_refused_not_computed(number):
    for event in (opened("C", size=number), {"type": "assessed", "probability": number}):
        with pytest.raises(trisect.InvalidInput):
            ENGINE.what_if(event)


def spoiled(value, chance):
    """A copy of the value with one part of it, at any depth, replaced by something odd."""
    has_parts = isinstance(value, dict | list) and len(value) > 0
    if not has_parts or chance.random() < 0.1:
        return chance.choice(ODD)
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key = chance.choice(keys)
    result = copy.copy(value)
    result[key] = spoiled(value[key], chance)
    return result


def test_events_and_models():
    model, events = story(1)
    chance = random.Random(0)
    engine = trisect.create(":memory:", model)

    def suppose(event):
        engine.what_if(parse_event(event)).cases()

    for event in events:
        for _ in ROUNDS[::6]:
            attempt(trisect.create, ":memory:", spoiled(model, chance))
            attempt(suppose, spoiled(event, chance))
        engine.append(event)


def garbled(data, chance):
    """The bytes with some stretches replaced by a space, noise, an earlier stretch or a character of syntax."""
    data = bytearray(data)
    stretches = chance.choice([1, 1, 3, 20])
    for _ in range(stretches):
        start = chance.randrange(len(data))
        length = chance.choice([1, 1, 4, 50])
        noise = chance.randbytes(length)
        earlier = data[start // 2 :][:length]
        syntax = bytes([chance.choice(b'{}[]:,"&*!\n-9')])
        data[start : start + length] = chance.choice([b" ", noise, earlier, syntax])
    return bytes(data)


@pytest.mark.parametrize("name", ["suspects", "panel", "triage"])
def test_scenarios(name, tmp_path):
    whole = (ROOT / "scenarios" / f"{name}.yaml").read_bytes()
    path = tmp_path / "s.yaml"
    for seed in ROUNDS:
        path.write_bytes(garbled(whole, random.Random(seed)))
        attempt(trisect.replay, path)


class SoundLog(NamedTuple):
    path: Path
    export: Path
    cases: Sequence


@pytest.fixture(scope="module", params=[0, pytest.param(SCORECARD_SEEDS[1], marks=pytest.mark.slow)])
def log(request, tmp_path_factory):
    """An undamaged log with an erasure in it, its export, and the verdicts that it gives."""
    path = tmp_path_factory.mktemp("fuzz") / "log.db"
    export = path.with_suffix(".jsonl")
    engine, _, _ = told(request.param, path, length=40)
    with engine:
        engine.erase(engine.cases()[0].case)
        engine.export(export)
        return SoundLog(path=path, export=export, cases=engine.cases())


def use_damaged_log(path, sound_cases):
    """Anything may raise a TrisectError, and nothing else. If the log verifies, its answers must be the right ones."""
    with suppress(trisect.TrisectError), trisect.connect(path) as engine:
        if engine.verify().ok:
            assert engine.cases() == sound_cases
        case = sound_cases[0].case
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
    whole = log.export.read_bytes()
    path = tmp_path / "e.jsonl"
    for seed in ROUNDS:
        path.write_bytes(garbled(whole, random.Random(seed)))
        with suppress(trisect.TrisectError):
            assert trisect.restore(":memory:", path).cases() == log.cases


@pytest.mark.slow
def test_log_files(log, tmp_path):
    whole = log.path.read_bytes()
    used_places = [place for place, byte in enumerate(whole) if byte]
    for seed in ROUNDS:
        chance = random.Random(seed)
        data = bytearray(whole)
        count = chance.choice([1, 2, 20])
        for place in chance.sample(used_places, count):
            data[place] = chance.randrange(256)
        path = tmp_path / f"{seed}.db"
        path.write_bytes(data)
        use_damaged_log(path, log.cases)


@pytest.mark.slow
def test_cells_of_a_log(log, tmp_path):
    """In one column of one table, the least or the greatest value is overwritten."""
    every_column = "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
    columns = sql(log.path, every_column)
    odd_values = ["NULL", "-1", "0", "1e300", "9223372036854775807", "'x'", "'[]'", "'{}'", "'[[9]]'", "x'ff'"]
    for seed in ROUNDS:
        chance = random.Random(seed)
        path = shutil.copy(log.path, tmp_path / f"{seed}.db")
        table, column = chance.choice(columns)
        new_value = chance.choice(odd_values)
        extreme = chance.choice(["min", "max"])
        old_value = f'(SELECT {extreme}("{column}") FROM {table})'
        with suppress(sqlite3.IntegrityError):
            tamper(path, f'UPDATE {table} SET "{column}" = {new_value} WHERE "{column}" = {old_value}')
        use_damaged_log(path, log.cases)
