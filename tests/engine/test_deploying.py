"""Creating, configuring and dropping logs as an application does; and errors, receipts and logging as it meets them."""

import logging
import os
import pickle
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import get_args
from uuid import UUID

import pytest
from server import execute
from support import REVIEWER, opened, table, types

import trisect
from trisect.events.errors import ErrorCode

MODEL = {"targets": ["bad"], "attributes": {"kind": {}, "size": {"cuts": [3]}}}


def filled(location=":memory:", count=70):
    engine = trisect.create(location, MODEL)
    chance = random.Random(1)
    events = []
    for number in range(count):
        size = chance.randrange(9)
        outcome = "bad" if chance.random() < size / 8 else "outside"
        events.append(opened(f"C{number}", outcome, kind=chance.choice("ab"), size=size))
    engine.append(REVIEWER, *events)
    return engine


def code_of(call, *arguments, **keywords):
    with pytest.raises(trisect.TrisectError) as caught:
        call(*arguments, **keywords)
    return caught.value.code


def test_workers_that_start_together_share_one_log_and_make_one_change(new_location):
    location = new_location()
    barrier = threading.Barrier(4)

    def start(number):
        barrier.wait()
        with trisect.create(location, MODEL, exist_ok=True) as engine:
            engine.append(opened(f"C{number}"))
            return engine.configure(MODEL | {"policy": "risky"}).changed

    with ThreadPoolExecutor(4) as workers:
        assert sum(workers.map(start, range(4))) == 1
    with trisect.create(location, MODEL, exist_ok=True) as engine:
        assert (len(engine.cases()), engine.model.policy) == (4, "risky")
    assert code_of(trisect.create, location, MODEL) == "log_exists"


def test_a_dropped_log_is_gone_and_its_name_is_free(new_location, tmp_path):
    location = new_location()
    if location.startswith("postgres"):
        location += f"&cache={tmp_path / 'cache.db'}"
    with filled(location, count=2):
        assert code_of(trisect.drop, location) == "log_busy"
    trisect.drop(location)
    assert os.listdir(tmp_path) == []
    assert code_of(trisect.drop, location) == code_of(trisect.connect, location) == "no_log"
    trisect.drop(location, missing_ok=True)
    with trisect.create(location, MODEL) as engine:
        assert engine.position == 1


@pytest.mark.parametrize("content", [b"", b"id,kind\n1,a\n"])
def test_another_file_is_neither_dropped_nor_taken_for_a_log(tmp_path, content):
    path = tmp_path / "claims.db"
    path.write_bytes(content)
    assert code_of(trisect.drop, path, missing_ok=True) == "not_a_log"
    assert code_of(trisect.create, path, MODEL, exist_ok=True) == "not_a_log"
    assert code_of(trisect.drop, tmp_path) == "not_a_log"
    assert path.read_bytes() == content


def test_a_table_that_only_has_a_logs_name_is_not_dropped(server):
    execute(server.url, "CREATE TABLE trisect_notes (position bigint, body text)")
    assert code_of(trisect.drop, f"{server.url}{'&' if '?' in server.url else '?'}log=notes") == "not_a_log"
    execute(server.url, "DROP TABLE trisect_notes")


def test_the_same_model_again_records_and_fits_nothing():
    engine = filled()
    position, decisions = engine.position, table(engine)
    reordered = MODEL | {"attributes": dict(reversed(MODEL["attributes"].items()))}
    for same in (MODEL, reordered, engine.model):
        assert not engine.configure(same).changed
    assert engine.append({"type": "configured", **MODEL}).position == position
    assert types(engine.append({"type": "configured", **MODEL, "tag": "deployed"})) == ["configured"]
    assert table(engine) == decisions


def test_a_dry_run_names_the_cases_that_then_move():
    engine = filled()
    wanted = {"targets": ["bad"], "attributes": {"size": {"cuts": [2, 4, 6]}}}
    position, before = engine.position, table(engine)
    trial = engine.configure(wanted, dry_run=True)
    assert engine.position == trial.position == position
    done = engine.configure(wanted, by="release")
    moved = {case for (case, target), row in table(engine).items() if row[0] != before[case, target][0]}
    assert moved == {row.case for row in done.moved} != set()
    assert (trial.moved, engine.model) == (done.moved, trisect.Model.parse(wanted))
    assert done.to_dict()["event"]["removed"] == ["kind"]
    assert code_of(engine.configure, {"targets": ["other"]}) == "invalid_input"


def test_configure_keeps_what_an_import_protected_and_remembered():
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    trisect.import_table(engine, [{"id": "A", "sex": "f", "kind": "x"}], id="id", attributes="sex,kind")
    assert not engine.configure({"targets": ["bad"], "attributes": ["sex", "kind"]}).changed
    assert engine.model.in_use == ("kind",)


@pytest.mark.parametrize(
    ("event", "code", "case"),
    [
        (opened("C0"), "already_open", "C0"),
        (opened(7, colour="red"), "unknown_attribute", "7"),
        (opened("N", "good"), "unknown_outcome", "N"),
        (opened("N", at="2999-01-01"), "future_date", "N"),
        ({"type": "withdrawn", "case": "N"}, "unknown_case", "N"),
        ({"type": "withdrawn", "case": "first", "key": "k"}, "key_conflict", "first"),
        ({"type": "acted", "case": "C0", "decision": "acept"}, "invalid_input", "C0"),
        (REVIEWER, "reviewer_exists", None),
    ],
)
def test_an_error_says_its_code_case_and_index_even_after_pickling(event, code, case):
    with pytest.raises(trisect.TrisectError) as caught:
        filled(count=1).append(opened("first") | {"key": "k"}, event)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error)) == (caught.type, str(caught.value))
    assert (error.code, error.case, error.index) == (code, case, 1)


def test_the_manual_lists_every_code():
    page = (Path(__file__).parents[2] / "docs/embedding.md").read_text()
    assert set(get_args(ErrorCode)) <= set(re.findall(r"`(\w+)`", page))


@pytest.mark.parametrize("horizon", [None, "2d"])
def test_a_retry_gives_the_original_receipt_which_pickles(new_location, horizon):
    with trisect.create(new_location(), MODEL | {"horizon": horizon}) as engine:
        engine.append(REVIEWER, opened("A", at="2024-01-05"))
        events = [opened("B", at="2024-01-09") | {"key": "b"}, opened("C", "bad", at="2024-01-01") | {"key": "c"}]
        first = engine.append(*events)
        engine.append(opened("D", at="2024-02-01"))
        retry = engine.append(*events)
    assert (retry, retry.steps, retry.skipped) == (first, first.steps, 2)
    copy = pickle.loads(pickle.dumps(retry))
    assert (copy, copy.steps, copy.changes) == (first, first.steps, first.changes)


@pytest.mark.parametrize(
    ("given", "kept"),
    [(UUID(int=1), "00000000-0000-0000-0000-000000000001"), (date(2024, 3, 4), "2024-03-04"), (Decimal(12), "12")],
)
def test_uuids_dates_and_decimals_serve_as_ids_and_values(given, kept):
    engine = trisect.create(":memory:", MODEL)
    engine.append(opened(given, kind=given, size=Decimal("2.50")) | {"key": given}, expected={given: 0})
    assert (engine.decide(given).case, engine.decide(given).where["kind"]) == (kept, kept)
    assert engine.explain(given).values["size"] == 2.5
    assert engine.classify({"kind": given, "size": 1}).block == engine.cases(ids=[given])[0].block
    assert engine.erase(given).cases == 1


def test_fits_rebuilds_waits_and_scrubs_are_logged_without_values(new_location, caplog):
    caplog.set_level(logging.INFO, "trisect")
    location = new_location()
    with filled(location, count=2) as engine, trisect.connect(location) as other:
        engine.append(opened("Secret-id", "bad", kind="secret-kind"))
        other.append(opened("first"))
        waiter = threading.Thread(target=other.append, args=[opened("second")])

        class Slow(dict):
            """An event that keeps the log locked while it is read."""

            def get(self, *arguments):
                if waiter.ident is None:
                    waiter.start()
                    waiter.join(timeout=0.5)
                return super().get(*arguments)

        engine.append(Slow(opened("third")))
        waiter.join()
        engine.rebuild()
        engine.erase("Secret-id")
    for word in ("the fit", "the rebuild", "waited", "scrubbed"):
        assert word in caplog.text
    assert "secret" not in caplog.text.lower()
