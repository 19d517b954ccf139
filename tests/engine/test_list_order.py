"""Sorting from the command line, and telling a cursor that cannot be used from other mistakes."""

import json

import pytest
from support import MODEL, REVIEWER, opened

import trisect


def test_the_command_sorts_before_it_limits(run):
    with trisect.create("log.db", MODEL) as engine:
        engine.append(REVIEWER, opened("B"), opened("A"), opened("C"))
    rows = json.loads(run("cases", "log.db", "--order-by", "-case", "--limit", 2, "--json").stdout)
    assert [row["case"] for row in rows] == ["C", "B"]


def test_a_cursor_that_cannot_be_used_has_its_own_code():
    one, other = trisect.create(":memory:", MODEL), trisect.create(":memory:", MODEL)
    one.append(opened("A"))
    for cursor in (one.case_changes().cursor, other.cases().cursor, "nonsense"):
        with pytest.raises(trisect.InvalidInput) as caught:
            other.case_changes(cursor)
        assert caught.value.code == "invalid_cursor"
