"""Shorthand that the tests share."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import trisect

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
INPUTS = ROOT / "tests" / "inputs"
needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the real data is not beside the project")

HEART_COLUMNS = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal"
"""Published figures for the Cleveland table count sex, which is protected unless `use` names it."""

MODEL = {"targets": ["t"], "attributes": {"colour": {}, "size": {"cuts": [10, 20]}}, "estimator": "ratio"}
REVIEWER = {"type": "reviewer_joined", "reviewer": "r", "thresholds": {"alpha": 0.6, "beta": 0.3}}


def opened(case, outcome="pending", at=None, **values):
    """An opening, with the keywords as its values."""
    return {"type": "opened", "case": case, "outcome": outcome, "values": values, "at": at}


def given(*events, **model):
    """An engine in memory, on MODEL with these fields replaced, after these events."""
    engine = trisect.create(":memory:", MODEL | model)
    engine.append(*events)
    return engine


def table(view):
    """In the form of `Naive.table`."""
    rows = {}
    for verdict in view.cases():
        rows[verdict.case, verdict.target] = (
            verdict.decision,
            verdict.probability,
            verdict.member_count,
            verdict.evidence_count,
            verdict.outcome,
            verdict.lower,
            verdict.upper,
        )
    return rows


def split(view, target=None):
    """How many cases are accepted, deferred and rejected."""
    regions = view.regions(target)
    return regions.accept, regions.defer, regions.reject


def types(receipt):
    """The type of each event that was recorded, the engine's own included."""
    recorded = []
    for step in receipt.steps:
        recorded.extend(event.type for event in step.events)
    return recorded


def scorecard_fits(steps):
    """Each fit of a scorecard among the steps, by its position, as plain data."""
    fits = {}
    for step in steps:
        last = step.events[-1]
        if last.type == "fitted" and last.precedents is not None:
            fits[step.position] = last.model_dump(mode="json", exclude_unset=True)
    return fits


def cards(steps):
    """In the form that `Naive.append` takes."""
    return {position: fit["scorecards"] for position, fit in scorecard_fits(steps).items()}


def precedent_counts(steps):
    """In the form of `Naive.precedent_counts`."""
    by_position = {}
    for position, fit in scorecard_fits(steps).items():
        recorded = {"unsettled": 0, "too_soon": 0} | fit["precedents"]
        by_position[position] = {name: recorded[name] for name in ("used", "members", "unsettled", "too_soon")}
    return by_position


def sql(path, query, *parameters):
    """Runs and commits one statement on a SQLite file, and returns its rows."""
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query, parameters).fetchall()


def tamper(path, *statements):
    """What someone with the file and a SQLite shell can do."""
    for (trigger,) in sql(path, "SELECT name FROM sqlite_master WHERE type = 'trigger'"):
        sql(path, f"DROP TRIGGER {trigger}")
    for statement in statements:
        sql(path, statement)


NASTY = "=1+1 </td></script><script>alert(1)</script><img src=x onerror=alert(2)> [bold]$\\frac{a$ {{7*7}} \x1b[2J & 名"
"""Text that a page, a plot, a terminal and a spreadsheet would each like to obey."""
