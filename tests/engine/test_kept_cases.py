"""What fits keep of the cases from one to the next must never show in what they learn."""

import random
from contextlib import suppress
from datetime import datetime, timedelta

import pytest

import trisect


def copy_of(engine, folder):
    export = folder / f"{engine.position}.jsonl"
    engine.export(export)
    return trisect.restore(":memory:", export)


def happenings(chance, count):
    """Invented events, some late and some that the log will refuse."""
    for step in range(count):
        at = datetime(2020, 1, 1) + timedelta(hours=step // 3 - chance.choice([0, 0, 0, 0, 60]))
        values = {"a": chance.randrange(3)}
        old = f"c{chance.randint(max(0, step - chance.choice([20, 20, count])), step)}"
        outcome = chance.choice(["pending", "pending", "bad", "outside"])
        yield {"type": "opened", "case": f"c{step}", "values": values, "outcome": outcome, "at": at}
        yield {"type": chance.choice(["migrated_in", "migrated_out"]), "case": old, "at": at}
        other = chance.choice(
            [
                {"type": "withdrawn"},
                {"type": "opened", "values": values},
                {"type": "opened", "values": values, "replaces": True, "at": at - timedelta(days=30)},
                {"type": "revised", "values": values, "corrects": True},
            ]
        )
        yield {"case": f"c{chance.randint(0, step)}", "at": at} | other


@pytest.mark.parametrize("most_kept", [25, 1_000])
@pytest.mark.parametrize("horizon", [None, "1d"])
def test_a_fit_learns_the_same_as_one_that_has_kept_nothing(tmp_path, monkeypatch, horizon, most_kept):
    monkeypatch.setattr("trisect.engine.learning.fitting.MOST_PRECEDENTS", 24)
    monkeypatch.setattr("trisect.engine.learning.logged_cases._MOST_KEPT", most_kept)
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["a"], "horizon": horizon})
    used = set()
    for number, event in enumerate(happenings(random.Random(5), 160), 1):
        with suppress(trisect.InvalidInput):
            engine.append(event)
        if number % 80 == 0:
            fit = {"type": "fitted", "at": event["at"]}
            with monkeypatch.context() as patch:
                patch.setattr("trisect.engine.learning.logged_cases._MOST_KEPT", 0)
                (afresh,) = copy_of(engine, tmp_path).append(fit).steps[0].events
            (kept,) = engine.append(fit).steps[0].events
            assert (kept.scorecards, kept.precedents) == (afresh.scorecards, afresh.precedents)
            used.add(kept.precedents.used)
    assert 24 in used
