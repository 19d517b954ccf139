"""Invented logs of each format, with the answers that they gave when they were written. Neither may ever be edited.

`blended-horizon`, `naive-bayes` and `ratio` have format 1. `adopted` began in format 1 and took up the scorecard. The
rest have format 2: `retold` has cases that were told afresh, `given` has that estimator, and `amounts` has losses that
go by each case's amount. Only `repeated` has format 3.
"""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, sql, tamper

import trisect
from trisect.events.vocabulary import TYPES

GOLDEN = ROOT / "tests" / "golden"
NAMES = sorted(path.stem for path in GOLDEN.glob("*.db"))


def history_line(engine, case, target):
    entries = engine.history(case, target)
    return "; ".join(f"{entry.position} {entry.decision} {entry.reason} {entry.probability}" for entry in entries)


def answers(engine):
    """Every open case's exact decision, and every case's history."""
    graph = engine.lineage(limit=0)
    cases = sorted({node["case"] for _, node in graph.nodes(data=True) if node["kind"] == "state"})
    targets = list(engine.model.targets)
    head = engine.regions(targets[0]).head
    decisions = {f"{row.case} {row.target}": f"{row.decision} {row.probability}" for row in engine.cases()}
    histories = {}
    for case in cases:
        for target in targets:
            histories[f"{case} {target}"] = history_line(engine, case, target)
    return {"head": head, "decisions": decisions, "histories": histories}


def recorded_answers(name):
    return json.loads((GOLDEN / f"{name}.json").read_text())


@pytest.mark.parametrize("name", NAMES)
def test_a_golden_log_gives_the_same_answers_as_stored_rebuilt_and_restored(name, tmp_path):
    expected = recorded_answers(name)
    copy = shutil.copy(GOLDEN / f"{name}.db", tmp_path)
    with trisect.connect(copy) as engine:
        assert answers(engine) == expected
        assert engine.verify().ok
        engine.rebuild()
        assert answers(engine) == expected
    restored = trisect.restore(":memory:", GOLDEN / f"{name}.jsonl")
    assert answers(restored) == expected


def test_the_golden_logs_use_every_event_type():
    used = set()
    for name in NAMES:
        for line in (GOLDEN / f"{name}.jsonl").read_text().splitlines():
            used.add(json.loads(line)["type"])
    assert used == set(TYPES)


@pytest.mark.parametrize("name", NAMES)
def test_the_manuals_script_verifies_a_log_with_the_standard_library_alone(name, tmp_path):
    manual = (ROOT / "docs" / "log.md").read_text()
    script = re.search(r"(?s)```python file=check.py\n(.*?)```", manual)[1]

    def printed_head(change="SELECT 1"):
        """What the script prints for a fresh copy after this change: the head, or nothing if the chain is broken."""
        copy = shutil.copy(GOLDEN / f"{name}.db", tmp_path)
        tamper(copy, change)
        shown = subprocess.run([sys.executable, "-I", "-S", "-c", script, copy], capture_output=True, text=True)
        return shown.stdout.strip()

    assert printed_head() == recorded_answers(name)["head"]
    ((erased,),) = sql(tmp_path / f"{name}.db", "SELECT min(position) FROM events WHERE length(salt) = 32")
    for position in (2, erased):
        assert printed_head(f"UPDATE events SET body = body || ' ' WHERE position = {position}") == ""
    assert printed_head("DELETE FROM events WHERE position = 5") == ""
