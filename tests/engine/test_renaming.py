"""Renaming and removing attributes. The reference is a twin log that has had the last names from the start."""

import random
from datetime import date, timedelta

import pytest
from support import REVIEWER, given, opened, table, types

import trisect

OLD = {"kind": "kind", "size": "size", "worth": "worth", "zone": "zone"}
NEW = {"kind": "sort", "size": "months", "worth": "amount", "zone": "zone"}


def model(names, estimator="scorecard"):
    kind, size, worth, zone = names.values()
    attributes = {kind: {}, size: {"cuts": [3, 6]}, worth: {}, zone: {}}
    return {
        "targets": ["bad"],
        "attributes": attributes,
        "use": [kind, size],
        "transfers": {"huge": {"into": "bad", "when": {size: {"at_least": 100}}}},
        "estimator": estimator,
    }


def renamed(estimator="scorecard"):
    wanted = model(NEW, estimator)
    for old, new in NEW.items():
        if old != new:
            wanted["attributes"][new]["formerly"] = old
    return wanted


def rules(names):
    exception = {"where": {names["kind"]: "c"}, "thresholds": {"alpha": 0.9, "beta": 0.1}}
    losses = {"accept": {"per": names["zone"], "rate": 3}, "defer": 1, "reject": {"per": names["worth"], "rate": 2}}
    return [
        {"type": "reviewer_joined", "reviewer": "r", "losses": losses, "exceptions": [exception]},
        {"type": "assessed", "where": {names["size"]: {"below": 3}, names["kind"]: "b"}, "probability": 0.5},
    ]


def day(number):
    return date(2024, 1, 1) + timedelta(days=number)


def cases(names, numbers):
    for number in numbers:
        chance = random.Random(number)
        values = {"kind": chance.choice("abc"), "size": chance.randrange(9), "worth": chance.choice([2, 5]), "zone": 1}
        outcome = "bad" if chance.random() < {"a": 0.85, "b": 0.4, "c": 0.1}[values["kind"]] else "outside"
        yield opened(f"C{number}", outcome, day(number), **{names[key]: value for key, value in values.items()})


def twins(estimator):
    pair = []
    for names in (OLD, NEW):
        engine = trisect.create(":memory:", model(names, estimator))
        rare = opened("rare", "bad", day(60), **{names["kind"]: "Quixotic", names["size"]: 4})
        shared = opened("shared", "bad", day(60), **{names["kind"]: "twice"})
        engine.append(*rules(names), *cases(names, range(60)), rare, shared)
        pair.append(engine)
    pair[0].append({"type": "configured", "attributes": renamed()["attributes"], "at": day(61)})
    return pair


@pytest.mark.parametrize("estimator", ["scorecard", "naive-bayes"])
def test_a_renamed_log_goes_on_as_if_it_had_always_had_the_new_names(estimator):
    engine, twin = twins(estimator)
    before = engine.as_of(engine.position - 1)
    past = before.explain("C7").to_dict()
    assert table(engine) == table(before) == table(twin)
    assert engine.explain("C7").sentences == twin.explain("C7").sentences
    assert not engine.configure(renamed(estimator)).changed

    later = [
        *cases(NEW, range(62, 80)),
        opened("other", "bad", day(80), sort="twice"),
        opened("waiting", at=day(80), sort="a"),
        {"type": "revised", "case": "waiting", "values": {"months": 200}, "at": day(81)},
        {"type": "revised", "case": "C3", "values": {"sort": "c"}, "at": day(81)},
        {"type": "configured", "attributes": {"months": {"cuts": [3, 5]}}, "at": day(82)},
        opened("late", "bad", day(30), sort="a", months=7, amount=5, zone=1),
    ]
    for each in (engine, twin):
        each.append(*later)
    assert table(engine) == table(twin)
    assert engine.decide("waiting").outcome == "bad"
    for when in (day(40), day(70)):
        assert table(engine.as_of(when)) == table(twin.as_of(when))
    assert "kind" in engine.as_of(day(40)).decide("late").where
    assert table(engine.what_if(without=before.position + 1)) == table(twin)
    assert before.explain("C7").to_dict() == past
    assert [entry.decision for entry in engine.history("C7")] == [entry.decision for entry in twin.history("C7")]

    erasures = [each.erase("rare", "shared", "C3") for each in (engine, twin)]
    assert erasures[0].remaining == erasures[1].remaining
    assert erasures[0].replaced_values == erasures[1].replaced_values == 1
    assert "quixotic" not in repr(engine.events(after=0)).lower()
    assert table(engine) == table(twin)
    assert before.decide("C7").probability == twin.as_of(before.position).decide("C7").probability
    assert engine.verify().ok


@pytest.mark.slow
def test_a_backtest_reads_the_values_that_were_given_under_old_names():
    engine, twin = twins("scorecard")
    for each in (engine, twin):
        each.append(*cases(NEW, range(62, 100)))
    results = [each.backtest() for each in (engine, twin)]
    assert results[0].cost == results[1].cost > 0


def test_an_import_finds_a_column_under_either_name():
    engine = trisect.create(":memory:", {"targets": ["bad"], "estimator": "ratio"})
    rows = [{"id": "A", "kind": "x", "result": "bad"}, {"id": "B", "kind": "none", "result": None}]
    trisect.import_table(engine, rows, id="id", outcome="result", missing="kind=none")
    engine.append({"type": "configured", "attributes": {"sort": {"formerly": "kind"}}})
    new_rows = [{"id": row["id"], "sort": row["kind"], "result": row["result"]} for row in rows]
    assert trisect.import_table(engine, rows).revised == 0
    assert trisect.import_table(engine, new_rows).revised == 0
    assert trisect.import_table(engine, [{"id": "A", "kind": "y"}]).revised == 1
    assert engine.explain("A").values == {"sort": "y"}


def small_log():
    attributes = {"kind": {}, "zone": {}}
    events = [REVIEWER, opened("A", "bad", kind="x", zone="n"), opened("B", kind="x", zone="s")]
    return given(*events, targets=["bad"], attributes=attributes, estimator="ratio")


def test_null_removes_an_attribute_and_declaring_it_again_brings_its_values_back():
    engine = small_log()
    engine.append({"type": "configured", "attributes": {"area": {"formerly": "zone"}}})
    before = engine.pinned()
    engine.append({"type": "configured", "attributes": {"area": None}})
    assert list(engine.model.attributes) == ["kind"]
    assert (engine.decide("B").decision, engine.explain("B").values) == ("accept", {"kind": "x"})
    assert before.decide("B").decision == "defer"
    engine.append({"type": "configured", "attributes": {"area": {}}})
    assert engine.explain("B").values == {"kind": "x", "area": "s"}
    assert table(engine) == table(before)
    assert engine.verify().ok


def test_the_earlier_model_takes_a_renaming_back_and_nothing_is_fitted():
    engine, twin = twins("scorecard")
    done = engine.configure(model(OLD))
    assert (done.moved, list(engine.model.attributes)) == ((), list(OLD))
    assert table(engine) == table(twin)
    assert not engine.configure(model(OLD)).changed
    assert types(engine.append({"type": "configured", "labels": {"accept": "stop"}})) == ["configured"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{"knid": None}], 'no attribute "knid" to remove'),
        ([{"sort": {"formerly": "knid"}}], 'Did you mean "kind"'),
        ([{"zone": {"formerly": "kind"}}], "no attribute can have"),
        ([{"sort": {"formerly": "kind"}}, {"kind": {}}], "no attribute can have"),
        ([{"zone": None}, {"zone": {"formerly": "kind"}}], "another attribute has had"),
        ([{"sort": {"formerly": "kind", "cuts": [1]}}], "is not a number"),
    ],
)
def test_a_change_that_would_lose_or_mix_values_is_refused(changes, message):
    engine = small_log()
    *accepted, refused = [{"type": "configured", "attributes": change} for change in changes]
    engine.append(*accepted)
    with pytest.raises(trisect.InvalidInput, match=message):
        engine.append(refused)


def test_an_attribute_that_a_rule_names_cannot_be_removed():
    engine = small_log()
    engine.append({"type": "assessed", "where": {"zone": "n"}, "probability": 1})
    with pytest.raises(trisect.InvalidInput, match="the assessment at position"):
        engine.append({"type": "configured", "attributes": {"zone": None}})
