"""What a log holds is read whatever today's rules for input are."""

import importlib
import json
import shutil
from fractions import Fraction

import pytest
from support import MODEL, REVIEWER, ROOT, given, opened, table

import trisect
from trisect.events import Attribute, Configured, Estimator, Opened, ReviewerJoined, Revised, Target, parse_event
from trisect.events.codec import decode, encode
from trisect.events.numbers import NumberLimits

GOLDEN = ROOT / "tests" / "golden"
NAMES = sorted(path.stem for path in GOLDEN.glob("*.db"))
LOG_FIELDS = {"position", "at", "recorded", "cause", "salt", "hash", "last"}


def refuse(*_, **__):
    raise trisect.InvalidInput("this is no longer allowed.")


@pytest.fixture
def nothing_is_allowed(monkeypatch):
    """The tightest rules there could be: no input is accepted at all."""
    importlib.import_module("trisect.engine.api")  # A module that loaded later would keep the limits below.
    monkeypatch.setattr("trisect.events.base.Strict.parse", refuse)
    monkeypatch.setattr("trisect.events.base.Strict.__init__", refuse)
    monkeypatch.setattr("trisect.engine.write.writer.validate", refuse)
    monkeypatch.setattr("trisect.events.model.MAX_TARGETS", 0)
    monkeypatch.setattr("trisect.events.values.MAX_TEXT", 0)
    monkeypatch.setattr("trisect.events.numbers._INPUT_LIMITS", NumberLimits(digits=0, exponent=0, bound=0))


@pytest.mark.parametrize("name", NAMES)
def test_a_log_replays_under_rules_that_would_refuse_all_of_it(name, tmp_path, nothing_is_allowed):
    expected = json.loads((GOLDEN / f"{name}.json").read_text())["decisions"]
    with trisect.connect(shutil.copy(GOLDEN / f"{name}.db", tmp_path)) as engine:
        with pytest.raises(trisect.InvalidInput, match="no longer allowed"):
            engine.append({"type": "fitted"})
        assert engine.verify().ok
        engine.rebuild()
        decisions = {f"{row.case} {row.target}": f"{row.decision} {row.probability}" for row in engine.cases()}
    assert decisions == expected


def test_a_log_replays_though_the_write_path_would_now_refuse_its_events(tmp_path, monkeypatch):
    """An earlier release is played by one that lets a member leave an in-only target, and two events share a tag."""
    model = MODEL | {"targets": {"t": {"direction": "in-only"}}}
    leaving = {"type": "migrated_out", "case": "A", "tag": "twice"}
    with trisect.create(tmp_path / "log.db", model) as engine:
        engine.append(REVIEWER | {"tag": "twice"}, opened("A", "t"))
        with pytest.raises(trisect.InvalidInput, match="in-only"):
            engine.append(leaving)
        with monkeypatch.context() as lenient:
            lenient.setattr("trisect.engine.write.writer.validate", lambda *_: None)
            engine.append(leaving)
        before = table(engine)
        engine.rebuild()
        assert table(engine) == before
        assert engine.decide("A").outcome == "outside"
        assert engine.verify().ok


def test_a_value_that_an_erasure_made_longer_than_any_input_is_read():
    """Case folding doubles each ß."""
    engine = given(opened("A", "t", colour="ß" * 99_000), opened("B", "t"))
    engine.erase("A")
    engine.rebuild()
    assert engine.verify().ok
    assert [row.case for row in engine.cases()] == ["B"]


@pytest.mark.parametrize("name", NAMES)
def test_the_codec_reads_each_golden_event_as_the_input_classes_do(name):
    for line in (GOLDEN / f"{name}.jsonl").read_text().splitlines():
        stored = json.loads(line)
        if "digest" in stored or "vouchers" in stored:  # An erasure has rewritten it, or it names no case.
            continue
        event = parse_event({field: value for field, value in stored.items() if field not in LOG_FIELDS})
        body = encode(event)
        decoded = decode(event.type, body)
        if stored.get("format") == 1:
            event = event.model_copy(update={"unobserved_after": []})
        assert decoded == event
        assert encode(decoded) == encode(event)


def test_the_defaults_that_stored_bodies_leave_out_are_those_of_format_1():
    """If this fails, the codec must give old bodies their old meaning."""
    assert decode("opened", '{"case":"A"}') == Opened(case="A", values={}, outcome="pending", fires=True)
    assert decode("revised", '{"case":"A","values":{}}') == Revised(case="A", values={}, fires=True, corrects=False)
    joined = decode("reviewer_joined", '{"reviewer":"r","thresholds":{"alpha":"1","beta":"0"}}')
    assert joined == ReviewerJoined(reviewer="r", thresholds={"alpha": 1, "beta": 0}, weight=1, exceptions=[])
    change = decode("configured", '{"targets":{"t":{}},"attributes":{"a":{}},"estimator":{}}')
    assert decode("matured", '{"case":"A"}').unobserved is False
    assert change.targets == {"t": Target(direction="both")}
    assert change.attributes == {"a": Attribute(cuts=None, cost=Fraction(0), exact=False, protected=False)}
    assert change.estimator == Estimator(kind="blended", strength=20, floor=10, smoothing=1)


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("moved", "{}", "does not know events of type"),
        ("opened", '{"case":"A","colour":1}', 'does not know its field "colour"'),
        ("opened", "{}", '"case" is missing'),
        ("opened", '{"case":5}', "is not text"),
        ("opened", "[]", "is not a mapping"),
        ("assessed", '{"probability":"1e999999999"}', "is not a number"),
        ("erased", '{"case":"A","voucher":"v","rows":[]}', "is not a list of positions"),
    ],
)
def test_a_body_of_another_shape_is_not_guessed_at(kind, body, message):
    with pytest.raises(ValueError, match=message):
        decode(kind, body)


def test_changes_are_equal_only_if_they_change_the_same():
    assert Configured() != Configured(policy="conservative")
    assert Configured() != Configured(use=None)
    assert Configured(attributes={"a": {}}) != Configured(attributes={"a": {"exact": False}})
    assert Configured(labels={}) != Configured(labels={"accept": "accept"})
    assert Configured(policy="Risky", note=None) == Configured(policy="risky")


def test_models_are_equal_whether_defaults_are_given_or_not():
    spelled_out = trisect.Model(targets={"t": {"direction": "both"}}, policy="conservative")
    assert trisect.Model(targets=["t"]) == spelled_out
