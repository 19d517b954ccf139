"""`verify` replays a log on the connection that reads it, and must leave both as they were."""

import pytest
from support import MODEL, REVIEWER, opened, sql, table

import trisect


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL) as engine:
        engine.append(REVIEWER, opened("A", "t", colour="red"), opened("B", colour="red"))
    return path


def test_a_read_only_log_is_verified_and_not_changed(path):
    before = path.read_bytes()
    with trisect.connect(path, read_only=True) as engine:
        answers = table(engine)
        assert engine.verify().ok
        assert engine.verify().ok
        assert table(engine) == answers
    assert path.read_bytes() == before


@pytest.mark.parametrize("in_memory", [False, True])
def test_what_is_appended_after_verifying_is_seen(tmp_path, in_memory):
    with trisect.create(":memory:" if in_memory else tmp_path / "log.db", MODEL) as engine:
        for case in "AB":
            engine.append(opened(case, colour="red"))
            assert engine.verify().ok
        assert [verdict.case for verdict in engine.cases()] == ["A", "B"]


@pytest.mark.parametrize(
    "change",
    [
        'DELETE FROM stays WHERE "case" = 2',
        'UPDATE stays SET position = 9 WHERE "case" = 2',
        "UPDATE stays SET stated = NULL",
        "UPDATE stays SET outcome = CAST(outcome AS BLOB)",
        "UPDATE block_counts SET cases = NULL",
        "UPDATE cases SET id = lower(id)",
        "INSERT INTO progress SELECT version + 1, state FROM progress",
        "DROP INDEX cases_by_due",
        "ALTER TABLE cases ADD COLUMN more",
    ],
)
def test_any_difference_from_the_replay_is_found(path, change):
    sql(path, change)
    with trisect.connect(path, read_only=True) as engine:
        assert "differ from a replay" in engine.verify().problem
