"""A mistake in the code that calls `import_table` is the caller's error, and is not blamed on the log."""

import sqlite3

import pytest

import trisect

MODEL = {"targets": ["fraud"]}
OPTIONS = {"id": "claim", "outcome": "finding"}
ROWS = [
    {"claim": "A", "region": "north", "finding": "fraud"},
    {"claim": "B", "region": "south", "finding": "honest"},
]


def error_from_own_database():
    """An error with the code that Trisect's own temporary database gives when there is no room for it."""
    error = sqlite3.OperationalError("unable to open database file")
    error.sqlite_errorcode = sqlite3.SQLITE_CANTOPEN
    return error


CALLERS_ERRORS = {
    "value": lambda: ValueError("mine"),
    "key": lambda: KeyError("mine"),
    "file": lambda: FileNotFoundError("mine"),
    "decoding": lambda: UnicodeDecodeError("utf-8", b"\xff", 0, 1, "mine"),
    "database": error_from_own_database,
    "trisect": lambda: trisect.InvalidInput("mine"),
}


@pytest.fixture(params=CALLERS_ERRORS)
def error(request):
    return CALLERS_ERRORS[request.param]()


@pytest.fixture
def engine():
    with trisect.create(":memory:", MODEL) as engine:
        yield engine


def progress_that_raises(error, failing_stage):
    def progress(stage, share):
        if stage == failing_stage:
            raise error

    return progress


def assert_comes_out_unchanged(error, log, rows, **arguments):
    message = str(error)
    with pytest.raises(type(error)) as raised:
        trisect.import_table(log, rows, **OPTIONS, **arguments)
    assert raised.value is error
    assert str(error) == message
    assert error.__context__ is None


@pytest.mark.parametrize("stage", ["Reading", "Looking at the columns", "Recording", "Deciding"])
def test_an_error_in_progress_comes_out_unchanged_and_nothing_is_written(engine, error, stage):
    assert_comes_out_unchanged(error, engine, ROWS, progress=progress_that_raises(error, stage))
    assert engine.position == 1
    assert trisect.import_table(engine, ROWS, **OPTIONS).opened == len(ROWS)


def test_an_error_in_progress_while_rows_are_checked(engine, error):
    enough_to_be_reported = [{"claim": number, "finding": "fraud"} for number in range(2_000)]
    assert_comes_out_unchanged(error, engine, enough_to_be_reported, progress=progress_that_raises(error, "Checking"))


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_error_in_progress_leaves_no_new_log(tmp_path, error, dry_run):
    progress = progress_that_raises(error, "Deciding")
    assert_comes_out_unchanged(error, tmp_path / "log.db", ROWS, progress=progress, dry_run=dry_run)
    assert list(tmp_path.iterdir()) == []


def test_an_error_in_a_generator_of_rows_comes_out_unchanged(engine, error):
    def rows():
        yield from ROWS
        raise error

    assert_comes_out_unchanged(error, engine, rows())
    assert engine.position == 1


def test_progress_must_be_callable(engine):
    with pytest.raises(trisect.InvalidInput, match=r'^progress: "4" will not do'):
        trisect.import_table(engine, ROWS, progress=4, **OPTIONS)


def test_progress_may_be_none(engine):
    assert trisect.import_table(engine, ROWS, progress=None, **OPTIONS).opened == len(ROWS)


@pytest.mark.parametrize("log", [4, None, b"log.db", ROWS])
def test_the_log_must_be_a_location_or_an_engine(log):
    with pytest.raises(trisect.InvalidInput, match=r"^log: .* will not do"):
        trisect.import_table(log, ROWS, **OPTIONS)


@pytest.mark.parametrize("source", [4, None, b"claims.csv", ROWS[0]])
def test_the_source_must_be_a_table(engine, source):
    with pytest.raises(trisect.InvalidInput, match="this is not a table"):
        trisect.import_table(engine, source, **OPTIONS)
