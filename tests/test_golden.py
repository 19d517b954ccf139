"""Logs of format 1, with the answers that they gave when they were written. Neither may ever be edited."""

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


def answers(engine):
    """Every open case's exact decision, and every case's history."""
    graph = engine.lineage(limit=0)
    cases = sorted({node["case"] for _, node in graph.nodes(data=True) if node["kind"] == "state"})
    return {
        "head": engine.regions(next(iter(engine.model.targets))).head,
        "decisions": {f"{row.case} {row.target}": f"{row.decision} {row.probability}" for row in engine.cases()},
        "histories": {
            f"{case} {target}": "; ".join(
                f"{e.position} {e.decision} {e.reason} {e.probability}" for e in engine.history(case, target)
            )
            for case in cases
            for target in engine.model.targets
        },
    }


@pytest.mark.parametrize("name", NAMES)
def test_a_golden_log_gives_the_same_answers_as_stored_rebuilt_and_restored(name, tmp_path):
    expected = json.loads((GOLDEN / f"{name}.json").read_text())
    with trisect.connect(shutil.copy(GOLDEN / f"{name}.db", tmp_path)) as engine:
        assert (answers(engine), engine.verify().ok) == (expected, True)
        engine.rebuild()
        assert answers(engine) == expected
    assert answers(trisect.restore(":memory:", GOLDEN / f"{name}.jsonl")) == expected


def test_the_golden_logs_use_every_event_type():
    lines = [line for name in NAMES for line in (GOLDEN / f"{name}.jsonl").read_text().splitlines()]
    assert {json.loads(line)["type"] for line in lines} == set(TYPES)


@pytest.mark.parametrize("name", NAMES)
def test_the_manuals_script_verifies_a_log_with_the_standard_library_alone(name, tmp_path):
    script = re.search(r"(?s)```python file=check.py\n(.*?)```", (ROOT / "docs" / "log.md").read_text())[1]

    def checked(change="SELECT 1"):
        tamper(path := shutil.copy(GOLDEN / f"{name}.db", tmp_path), change)
        return subprocess.run(
            [sys.executable, "-I", "-S", "-c", script, path], capture_output=True, text=True
        ).stdout.strip()

    assert checked() == json.loads((GOLDEN / f"{name}.json").read_text())["head"]
    ((erased,),) = sql(tmp_path / f"{name}.db", "SELECT min(position) FROM events WHERE length(salt) = 32")
    for position in (2, erased):
        assert checked(f"UPDATE events SET body = body || ' ' WHERE position = {position}") == ""
    assert checked("DELETE FROM events WHERE position = 5") == ""
