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


@pytest.mark.parametrize("estimator", ["scorecard", "naive-bayes", "blended", "ratio"])
def test_an_explanation_and_a_history_keep_it_too(estimator):
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    options = {"id": "id", "outcome": "result", "target": "bad", "thresholds": (0.7, 0.3), "use": "town"}
    trisect.import_table(engine, list(applications()), estimator=estimator, **options)
    explanation = engine.explain("waiting")
    assert "town = Berlin" in str(explanation)
    assert "berlin" not in str(explanation)
    assert explanation.where == {"town": "berlin"}
    if estimator == "scorecard":
        assert "If it had town = Gießen instead" in str(explanation)
        assert "town = Bonn (a rare value)" in [
            term.condition for term in engine.explain(values={"town": "Bonn"}).terms
        ]
        trisect.import_table(engine, [{"id": n, "town": "Berlin", "result": "good"} for n in range(200)])
        assert "town = Berlin" in engine.history("waiting")[-1].what


def test_an_exact_category_keeps_the_spaces_that_tell_it_from_another():
    model = {"targets": ["bad"], "attributes": {"town": {"exact": True}}, "estimator": "ratio"}
    engine = trisect.create(":memory:", model)
    engine.append({"type": "opened", "case": "a", "values": {"town": " Bonn"}})
    assert "town =  Bonn" in " ".join(engine.explain("a").sentences)


def test_a_scorecard_has_the_latest_spelling_but_never_that_of_an_erased_case():
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    options = {"id": "id", "outcome": "result", "target": "bad", "thresholds": (0.7, 0.3), "use": "town"}
    trisect.import_table(engine, list(applications()), estimator="scorecard", **options)

    def conditions():
        return {term.when["town"]: term.condition for term in engine.scorecard().terms if term.when.get("town")}

    engine.append({"type": "opened", "case": "loud", "values": {"town": "BERLIN"}})
    assert conditions() == {"berlin": "town = BERLIN", "giessen": "town = Gießen"}
    engine.erase("loud")
    assert conditions() == {"berlin": "town = Berlin", "giessen": "town = Gießen"}
