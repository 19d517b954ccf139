"""Nothing is acknowledged that cannot be read back: a write is either refused whole, or replays as it was given."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from server import execute
from support import INPUTS, MODEL, opened

import trisect
from trisect.events import Opened

CHARACTERS = "aZ 1¦¥‾〜ßİŉﷺǅ\0\x1f\x7f\x85\u2028\u202e\ufeff\uffff\U0001f600\U0010ffff\u0301\"'\\\n\r%$"
TEXTS = ["\\u007f", "\\\x7f", "\\.", "\\N", "NaN", "null", "1e999", "\ud800", "ß" * 99_000, "ﷺ" * 999]
NUMBERS = [-0.0, 5e-324, 1e308, 2**63, -(10**60), 10**400, 0.1 + 0.2, Fraction(1, 3), Decimal("1E+30"), True]
FOREIGN = [float("nan"), float("inf"), Decimal("NaN"), np.float32(0.1), np.int64(7), np.str_("x"), pd.NA, pd.NaT, b"x"]
TIMES = [
    pd.NaT,
    np.datetime64("NaT", "s"),
    pd.Timestamp("2020-01-01 00:00:00.000000999"),
    pd.Timestamp.min,
    datetime.min,
    datetime.min.replace(tzinfo=timezone(timedelta(hours=1))),
    datetime(1969, 12, 31, 23, 59, 59, 999_999),
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(2020, 1, 1, tzinfo=timezone(timedelta(microseconds=1))),
]


def awkward_text(chance):
    if chance.random() < 0.2:
        return chance.choice(TEXTS)
    return "".join(chance.choices(CHARACTERS, k=chance.randint(1, 4)))


def awkward_value(chance):
    return chance.choice([awkward_text(chance)] * 3 + [chance.choice(NUMBERS)] * 2 + [chance.choice(FOREIGN)])


def awkward_event(chance, cases):
    case = chance.choice(cases)
    values = {"colour": awkward_value(chance), "size": chance.choice(NUMBERS)}
    event = chance.choice(
        [
            {"type": "opened", "case": awkward_text(chance), "values": values, "outcome": "t"},
            {"type": "opened", "case": awkward_text(chance), "values": values, "outcome": "outside"},
            {"type": "revised", "case": case, "values": values},
            {"type": "migrated_out", "case": case, "via": awkward_text(chance)},
            {"type": "acted", "case": case, "decision": "accept", "note": awkward_text(chance)},
            {"type": "reviewer_joined", "reviewer": awkward_text(chance), "thresholds": {"alpha": 1, "beta": 0}},
            {"type": "assessed", "probability": Fraction(1, 3), "where": {"colour": awkward_value(chance)}},
        ]
    )
    event[chance.choice(["note", "by", "tag", "key"])] = awkward_value(chance)
    if chance.random() < 0.4:
        event["at"] = chance.choice(TIMES)
    return event


def check_awkward_writes(location, seed, tmp_path):
    chance = random.Random(seed)
    with trisect.create(location, MODEL) as engine:
        acknowledged = engine.append(opened("plain"))
        for turn in range(1, 81):
            cases = [verdict.case for verdict in engine.cases()]
            with suppress(trisect.TrisectError):
                if turn % 10 == 0 and len(cases) > 1:
                    acknowledged = engine.erase(chance.choice(cases[1:]), by=awkward_text(chance))
                else:
                    acknowledged = engine.append(awkward_event(chance, cases))
            assert engine.position == acknowledged.position
        answers = engine.cases()
    assert 15 < acknowledged.position < 80

    with trisect.connect(location) as engine:
        assert engine.verify(acknowledged.head).problem is None
        engine.export(tmp_path / "export.jsonl")
    assert trisect.restore(":memory:", tmp_path / "export.jsonl").cases() == answers


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 9))])
def test_awkward_values_are_refused_or_replay(new_location, seed, tmp_path):
    check_awkward_writes(new_location(), seed, tmp_path)


@pytest.mark.parametrize("encoding", ["EUC_JP", "SQL_ASCII"])
def test_awkward_values_in_a_database_of_another_encoding(server, encoding, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "CHARACTERS", "abcdefgh名前¦¥‾〜ß")
    check_awkward_writes(server.new_database(encoding), 1, tmp_path)


@pytest.mark.parametrize(("encoding", "text"), [("EUC_JP", "¦"), ("LATIN1", "名")])
def test_text_that_the_database_cannot_hold_is_refused_with_a_way_out(server, encoding, text):
    database = server.new_database(encoding)
    refusal = f"encoding, {encoding}, cannot hold .* UTF8"
    with pytest.raises(trisect.LogError, match=refusal):
        trisect.create(database, MODEL | {"name": text})
    with trisect.create(database, MODEL) as engine:
        with pytest.raises(trisect.LogError, match=refusal):
            engine.append(opened("A"), opened("B", colour=text))
        assert engine.append(opened("A", colour="±")).position == 2
        assert engine.verify().ok


@pytest.mark.parametrize("statement", ["INSERT", "UPDATE"])
def test_a_write_that_a_trigger_changes_is_not_committed(server, statement):
    database = server.new_database()
    with trisect.create(database, MODEL) as engine:
        head = engine.append(opened("A")).head
        execute(
            database,
            f"""CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.body = NEW.body::jsonb; RETURN NEW; END';
            CREATE TRIGGER tidy BEFORE {statement} ON trisect_main FOR EACH ROW EXECUTE FUNCTION tidy()""",
        )
        with pytest.raises(trisect.LogError, match="Remove any trigger"):
            engine.erase("A")
        assert (engine.verify().problem, engine.verify().head) == (None, head)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize("unchecked", [{"at": pd.NaT}, {"note": 5}, {"fires": "yes"}, {"values": {"colour": 10**5000}}])
def test_what_slips_past_the_checks_on_input_is_still_refused(new_location, unchecked):
    with trisect.create(new_location(), MODEL) as engine:
        with pytest.raises(trisect.InvalidInput):
            engine.append(opened("A"), Opened.model_construct(case="B", **unchecked))
        assert engine.append(opened("A")).position == 2
        assert engine.verify().ok


def test_not_a_time_is_not_a_date():
    engine = trisect.create(":memory:", MODEL)
    with pytest.raises(trisect.InvalidInput, match='at: "NaT" is not a date'):
        engine.append(opened("A", at=pd.NaT))
    with pytest.raises(trisect.InvalidInput, match="NaT"):
        engine.known_at(pd.NaT)


@pytest.mark.parametrize("fault", ["remains.dumps", "erasure.voucher"])
def test_an_erasure_that_would_not_replay_is_not_committed(new_location, monkeypatch, fault):
    with trisect.create(new_location(), MODEL) as engine:
        head = engine.append(opened("A")).head
        monkeypatch.setattr(f"trisect.engine.custody.{fault}", lambda _: "nonsense")
        with pytest.raises(trisect.TrisectError):
            engine.erase("A")
        assert (engine.verify().problem, engine.verify().head) == (None, head)


def test_a_value_that_grows_when_case_folded_can_be_erased(new_location):
    location = new_location()
    with trisect.create(location, MODEL) as engine:
        engine.append(*(opened(case, "t", colour="ß" * 99_000) for case in "AB"))
        engine.erase("A")
    with trisect.connect(location) as engine:
        engine.rebuild()
        assert engine.verify().ok
        assert engine.as_of(3).decide("B").evidence_count == 2


def test_a_log_in_which_format_1_erased_such_a_value_is_readable(new_location):
    """The export is of invented cases A and B, each with 99,000 times "ß", after that release had erased A."""
    with trisect.restore(new_location(), INPUTS / "overgrown-erasure.jsonl.gz") as engine:
        assert engine.verify().ok
        assert [engine.as_of(position).decide("B").evidence_count for position in (3, 4)] == [2, 1]
