"""A caller's mistake is the caller's error, and is never blamed on the log."""

import inspect
import io
import re
import sqlite3
from collections import UserDict
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import pytest
from support import MODEL, given, opened, sql

import trisect
from trisect.engine.importing.options import ImportOptions

PRICED_REVIEWER = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 1, "reject": 8}}
EVENTS = [
    PRICED_REVIEWER,
    opened("A", "t", colour="red"),
    opened("B", "t", colour="red"),
    opened("C", "outside", colour="blue"),
    opened("D", "outside", colour="blue"),
]
ROWS = [{"colour": "red", "result": "t"}, {"colour": "blue", "result": "u"}] * 2
ANALYSES = ["reducts", "backtest", "tune"]


class CallersError(ValueError):
    """Of a type that damaged projections could also raise."""


def fail(*_):
    raise CallersError("mine")


def failing_generator():
    yield from ()
    fail()


class FailingMapping(UserDict):
    __getitem__ = fail


class RefusingExecutor(Executor):
    submit = fail


class FailingExecutor(Executor):
    def submit(self, *_):
        future = Future()
        future.set_exception(CallersError("mine"))
        return future


def junk():
    """Made afresh for each parameter, since some can be used only once."""
    return [
        *(None, True, 4, -1, 10**30, 1.5, float("nan"), 1j),
        *("x", "", "x\0", "\ud800", b"x"),
        *([], [1], [[1]], {}, {1: 1}, np.array([1, 2]), object(), int, io.BytesIO()),
        *(fail, failing_generator(), FailingMapping(type="opened"), RefusingExecutor(), FailingExecutor()),
    ]


@pytest.fixture
def engine():
    return given(*EVENTS)


@pytest.fixture
def table():
    return trisect.Table(ROWS, "result", target="t", losses=(2, 1, 8), estimator="ratio")


# What the sweep passes to the required parameters that are not being tried.
SOUND = {
    "attributes": ["colour"],
    "case": "A",
    "data": [["red"], ["blue"]],
    "export": "export.jsonl",
    "location": ":memory:",
    "members": [True],
    "model": MODEL,
    "outcome": ["t", "u"],
    "point": 2,
    "probabilities": [0.5],
    "since": 2,
    "to": "out.jsonl",
    "values": {},
    "when": "2200-01-01",
}
# The keywords that each ** parameter stands for.
KEYWORDS = {
    "aim": ["budget", "accept_error", "reject_error"],
    "options": ["target", "use", "cuts", "categorical", "losses", "thresholds", "estimator"],
}
READING_KEYWORDS = ["id", "missing", "decimal", "footers"]
# The words by which a message may name a parameter, besides its own.
POINT = "point|position|tag"
OTHER_WORDS = {
    "accept_error": "accept error",
    "attributes": "attribute",
    "by": "attribute",
    "cases": "case",
    "costs": "attribute",
    "cuts": "attribute",
    "data": "table|rows?|file",
    "date_format": "date-format",
    "each_target": "target",
    "event": POINT,
    "events": "event",
    "export": "file",
    "members": "member|outcomes",
    "model": "file",
    "outcome": "outcomes|table|row",
    "outcome_time": "outcome-time",
    "probabilities": "case 1",
    "reject_error": "reject error",
    "since": POINT,
    "point": POINT,
    "until": POINT,
    "values": "attribute|table|rows?|file",
    "when": "date|point",
    "to": "file",
}


def parameters_of(owner, method):
    """Each parameter as a test case. The keywords behind a ** parameter count one by one."""
    signature = inspect.signature(getattr(owner, method))
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords = READING_KEYWORDS if method == "classify" else KEYWORDS[name]
            yield from ((method, keyword) for keyword in keywords)
        elif name != "self":
            yield method, name


def parameters_of_methods(cls):
    methods = [name for name, member in inspect.getmembers(cls, inspect.isfunction) if not name.startswith("_")]
    return [case for method in methods for case in parameters_of(cls, method)]


def call_with(function, name, value, sound):
    """Call with this value for one parameter, and sound ones for the others that are required."""
    parameters = inspect.signature(function).parameters
    if name in parameters and parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
        return function(value)
    required = [key for key, parameter in parameters.items() if key in sound and parameter.default is parameter.empty]
    return function(**{key: sound[key] for key in required} | {name: value})


def is_fair(error, name, value):
    """Whether an error is the caller's own, or says which parameter is wrong and what to do."""
    message = str(error)
    if isinstance(error, CallersError):
        return message == "mine"
    if isinstance(error, trisect.Conflict):
        return (name == "expected_position" and isinstance(value, int)) or (name == "expected" and value == {1: 1})
    if isinstance(error, trisect.LogError):  # Any text is a sound location, and there may be no log at it.
        return name == "location" and isinstance(value, str) and "rebuild" not in message
    if isinstance(error, trisect.InvalidInput):
        if message == f"{name}: mine":  # pydantic reports any ValueError that it meets as a fault of the field.
            return True
        names_parameter = re.search(rf"\b({name}|{OTHER_WORDS.get(name, name)})\b", message)
        has_remedy = re.search(r"[.?] [A-Z]|\bgive\b", message)
        return bool(names_parameter and has_remedy)
    return name == "progress" and value is int and isinstance(error, TypeError)  # It is called, and fails by itself.


def sweep(function, name, sound=SOUND):
    unfair = []
    for value in junk():
        try:
            result = call_with(function, name, value, sound)
        except Exception as error:
            if not is_fair(error, name, value):
                unfair.append(f"{value!r}: {error!r}")
        else:
            if isinstance(result, trisect.Engine):
                result.close()
    assert not unfair, "\n".join(unfair)


def erase_from_a_new_log(*cases, **options):
    """Each try needs a case that is still there."""
    return given(opened("A")).erase(*cases, **options)


erase_from_a_new_log.__signature__ = inspect.signature(given().erase)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("method", "name"), parameters_of_methods(trisect.Engine))
def test_junk_given_to_an_engine(engine, method, name):
    sound = SOUND | {"result": engine.tune(budget=1), "cases": ["A"]}
    if method == "erase":
        sweep(erase_from_a_new_log, name)
    elif method == "classify" and name in (*READING_KEYWORDS, "to"):
        sweep(engine.classify, name, {"values": [{"colour": "red", "size": 1}]})
    elif (method, name) == ("explain", "target"):
        sweep(lambda target: engine.explain("A", target), name)
    else:
        sweep(getattr(engine, method), name, sound)
    assert engine.verify().ok


def test_junk_given_to_a_what_if(engine):
    sweep(engine.what_if().effect, "target")


@pytest.mark.parametrize(("method", "name"), parameters_of_methods(trisect.Table))
def test_junk_given_to_a_table(table, method, name):
    sweep(getattr(table, method), name)


@pytest.mark.parametrize("name", ["data", "costs", *ImportOptions.model_fields])
def test_junk_given_to_a_table_that_is_imported(name):
    sweep(partial(trisect.Table, outcome="result"), name, {"data": ROWS})


FUNCTIONS = ["create", "connect", "restore", "learn_thresholds", "Table"]


@pytest.mark.parametrize(("function", "name"), [case for name in FUNCTIONS for case in parameters_of(trisect, name)])
def test_junk_given_to_a_function(engine, function, name):
    engine.export(SOUND["export"])
    sound = SOUND
    if function == "connect":
        trisect.create("log.db", MODEL).close()
        sound = {"location": "log.db"}
    sweep(getattr(trisect, function), name, sound)


def test_a_number_is_no_executor(engine):
    with pytest.raises(trisect.InvalidInput) as raised:
        engine.backtest(executor=4)
    assert str(raised.value) == 'executor: "4" will not do. Give a concurrent.futures.Executor, or leave it out.'


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("error_type", [ValueError, KeyError, sqlite3.OperationalError])
def test_an_error_in_a_progress_callback_is_unchanged(engine, analysis, error_type):
    error = error_type("mine")

    def progress(stage, share):
        raise error

    with pytest.raises(error_type) as raised:
        getattr(engine, analysis)(progress=progress)
    assert raised.value is error
    assert error.args == ("mine",)


@pytest.mark.parametrize("executor", [RefusingExecutor(), FailingExecutor()], ids=["submit", "future"])
def test_an_error_of_an_executor_is_unchanged(engine, executor):
    with pytest.raises(CallersError, match=r"^mine$"):
        engine.backtest(executor=executor)


def test_a_sound_executor_and_callback_are_used(engine):
    stages = []
    expected = engine.backtest(progress=lambda stage, share: stages.append(stage))
    with ThreadPoolExecutor(2) as pool:
        assert engine.backtest(executor=pool) == expected
    assert stages[0] == "Holding out"


def test_an_error_in_a_generator_of_points_is_unchanged(engine):
    with pytest.raises(CallersError, match=r"^mine$"):
        engine.what_if(without=failing_generator())


def test_endless_points_are_refused_at_the_end_of_the_log(engine):
    with pytest.raises(trisect.InvalidInput, match='without: there is no position "7"'):
        engine.what_if(without=count(2))


def test_a_location_of_the_wrong_type_is_not_repeated():
    with pytest.raises(trisect.InvalidInput) as raised:
        trisect.connect(b"password=secret")
    assert "secret" not in str(raised.value)


def test_damaged_projections_still_give_the_advice_to_rebuild():
    with trisect.create("log.db", MODEL) as engine:
        engine.append(*EVENTS)
    sql("log.db", "UPDATE blocks SET key = 'damaged' || number")
    with trisect.connect("log.db") as engine:
        with pytest.raises(trisect.LogError, match="Run trisect verify --rebuild"):
            engine.decide("A")
        engine.rebuild()
        assert engine.decide("A").decision == "accept"


def test_an_event_that_was_spoilt_after_it_was_made_is_the_callers_mistake():
    engine = trisect.create(":memory:", {"targets": ["t"], "attributes": ["colour"]})
    event = trisect.events.Assessed(probability=1, where={"colour": "red"})
    event.where["colour"] = object()
    with pytest.raises(trisect.InvalidInput, match="changed after the event was made"):
        engine.append(event)
