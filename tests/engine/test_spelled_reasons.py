"""Reasons are sent to people, so they spell a category as it was recorded."""

import pytest

import trisect


def applications():
    for number in range(60):
        town, result = [("Gießen", "good"), ("Berlin", "bad")][number % 2]
        yield {"id": f"A{number}", "town": town, "result": result}
    yield {"id": "waiting", "town": "Berlin", "result": ""}


@pytest.mark.parametrize("estimator", ["scorecard", "naive-bayes"])
def test_every_route_keeps_the_spelling(tmp_path, estimator):
    log = tmp_path / "log.db"
    options = {"id": "id", "outcome": "result", "target": "bad", "thresholds": (1, 0), "use": "town"}
    trisect.import_table(log, list(applications()), estimator=estimator, **options)
    berlin = ("town is Berlin, which counts towards accept",)
    giessen = ("town is Gießen, which counts towards reject",)
    with trisect.connect(log) as engine:
        assert engine.explain("A0").reasons == giessen
        assert engine.explain(values={"town": " Berlin "}).reasons == berlin
        assert [row.reasons for row in engine.queue()] == [berlin]
        assert engine.reasons(["A0", "A1"]) == {"A0": giessen, "A1": berlin}
        rows = engine.classify([{"id": "N1", "town": "Berlin"}, {"id": "N2", "town": "Gießen"}])
        assert [row.reasons for row in rows] == [berlin, giessen]
