"""What an erasure destroys, what it leaves, and what it keeps out. All the people here are invented."""

import random
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from support import MODEL, REVIEWER, given, opened, sql, table, tamper

import trisect

ESTIMATORS = ["ratio", "blended", "naive-bayes", "scorecard"]
PEOPLE = {
    "targets": ["t"],
    "attributes": {"colour": {}, "size": {"cuts": [10, 20]}, "email": {}, "code": {"exact": True}, "pin": {}},
}
CHANGES = [
    {"use": ["colour", "email"]},
    {"attributes": {"email": {"exact": True}, "code": {"exact": False}}, "use": None},
    {"attributes": {"pin": {"cuts": [7_000_020, 7_000_040]}, "size": {"cuts": [5, 10, 15, 20]}}},
]


def traces(*paths):
    """The files' bytes in lower case. Another process reads them, since closing a file here would drop our locks."""
    return subprocess.run(["cat", *paths], capture_output=True, check=True).stdout.decode("latin-1").lower()


def marks(number):
    """What a byte search must not find of a person: the first is in their id, keys, notes and text values."""
    return [f"-{number}-zq", f"{7_000_000 + number}.125"]


def history(seed, people=50):
    """Events in which each person has values of their own, in several spellings, while the model changes."""
    chance = random.Random(seed)
    events = [REVIEWER]
    for number in range(people):
        mark, pin = marks(number)
        about = {"case": f"id{mark}", "note": f"note{mark}", "by": chance.choice(["Clerk One", "Clerk Two"])}
        colour = chance.choice(["red", "blue"])
        is_member = chance.random() < {"red": 0.8, "blue": 0.2}[colour]
        values = {"colour": colour, "size": chance.randrange(25), "email": f"Mail{mark}", "code": f"c{mark}"}
        opening = {"type": "opened", **about, "key": f"open{mark}", "values": values | {"pin": float(pin)}}
        if number % 2:
            events.append(opening | {"outcome": "t" if is_member else "outside"})
        else:
            events += [opening, {"type": "acted", **about, "decision": "reject"}]
            if number % 10:
                events.append({"type": "migrated_in" if is_member else "migrated_out", **about})
        if chance.random() < 0.4:
            earlier, _ = marks(chance.randrange(number + 1))
            respelled = {"email": f"MAIL{earlier}", "code": f"C{earlier}", "size": chance.randrange(25)}
            events.append({"type": "revised", "case": f"id{earlier}", "values": respelled})
        if number in (30, 36, 42):
            events.append({"type": "configured", **CHANGES[(number - 30) // 6]})
    start = datetime(2020, 1, 1, tzinfo=UTC)
    return [event | {"at": start + timedelta(hours=hour)} for hour, event in enumerate(events)]


def past(view, end, but):
    """Every other case's decision, probability and counts, at each position."""
    return [
        {key: row for key, row in table(view.as_of(position)).items() if key[0] not in but}
        for position in range(1, end + 1)
    ]


def files_of(location, folder, request):
    """All that lies in the folder and, for a log on a server, each file of its table."""
    files = list(folder.iterdir())
    if location.startswith("postgresql"):
        import psycopg

        server = request.getfixturevalue("server")
        _, _, name = location.rpartition("=")
        query = f"""SELECT pg_relation_filepath(oid) FROM pg_class WHERE oid IN (
            SELECT unnest(ARRAY[oid, reltoastrelid]) FROM pg_class WHERE relname = 'trisect_{name}')"""
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            files += [server.folder / "data" / file for (file,) in connection.execute(query)]
    return files


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.slow
def test_nothing_of_a_person_is_left_and_nobodys_past_moves(estimator, new_location, tmp_path, request):
    seed = ESTIMATORS.index(estimator)
    location = new_location()
    trisect.create(location, PEOPLE | {"estimator": estimator}).close()
    own, others = location, location
    if location.startswith("postgresql"):
        own, others = f"{location}&cache={tmp_path}/own", f"{location}&cache={tmp_path}/other"
    numbers = random.Random(seed).sample(range(50), 9)
    ids = [f"id{marks(number)[0]}" for number in numbers]
    sought = [*(mark for number in numbers for mark in marks(number)), "clerk one"]

    with trisect.connect(own) as engine, trisect.connect(others, read_only=True) as other:
        receipt = engine.append(*history(seed))
        before = past(other, receipt.position, but=ids)
        assert len({row[0] for row in before[-1].values()}) > 1
        stored = traces(*files_of(location, tmp_path, request))
        assert all(mark in stored for mark in sought)

        tokens = engine.erase(*ids[:3], handlers=["Clerk One"], by="Clerk Two").tokens
        tokens += engine.erase(*ids[3:6], keep_evidence=True).tokens
        engine.erase(handlers=["Clerk Two"])
        tokens += engine.erase(*ids[6:], keep_digest=False).tokens
        engine.export(tmp_path / "export.jsonl")

        assert past(other, receipt.position, but=tokens) == before
        stored = traces(*files_of(location, tmp_path, request))
        assert [mark for mark in [*sought, "clerk two"] if mark in stored] == []
        for view in (engine, other):
            assert view.verify(receipt.head).problem is None
        with trisect.restore(":memory:", tmp_path / "export.jsonl") as restored:
            assert past(restored, receipt.position, but=tokens) == before
        assert not engine.what_if(without=2).skipped


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.slow
def test_kept_evidence_moves_no_decision_now_or_at_the_next_fit(estimator):
    model = PEOPLE | {"estimator": estimator}
    events = [*history(seed=7), {"type": "fitted", "at": "2021-01-01"}]
    engine, twin = trisect.create(":memory:", model), trisect.create(":memory:", model)
    engine.append(*events)
    twin.append(*events)
    old = [row.case for row in engine.cases()[:35] if row.outcome != "pending"]

    erasure = engine.erase(*old, keep_evidence=True)
    assert erasure.kept_as_evidence == len(old)
    assert not engine.changes(after=twin.position)
    for later in ([], [opened("new", colour="red", size=3), {"type": "fitted"}]):
        engine.append(*later)
        twin.append(*later)
        assert list(table(engine).values()) == list(table(twin).values())
    assert not {row.case for row in engine.cases(unattended=True)} & set(erasure.tokens)
    assert table(engine.what_if(without=engine.position)).keys() == table(engine).keys()
    assert engine.history(erasure.token)[-1].decision is not None
    assert engine.lineage(limit=0)
    assert engine.verify().ok


def test_only_evidence_is_kept_and_it_can_be_ended():
    engine = given(REVIEWER, opened("A", "t", colour="red"), opened("B", colour="red"), opened("C", colour="red"))
    erasure = engine.erase("A", "B", keep_evidence=True)
    assert (erasure.cases, erasure.kept_as_evidence) == (2, 1)
    assert [row.case for row in engine.cases()] == [erasure.token, "C"]
    assert engine.decide("C").decision == "accept"
    engine.erase(erasure.token)
    assert engine.decide("C").evidence_count == 0
    assert engine.verify().erasures == 2


def test_a_kept_token_does_not_stop_an_attribute_from_being_cut():
    engine = given(opened("A", "t", colour=41), opened("B", colour=5))
    engine.erase("A", keep_evidence=True)
    engine.append({"type": "configured", "attributes": {"colour": {"cuts": [10]}}})
    assert engine.verify().ok


def test_a_value_that_comes_again_has_no_evidence_from_the_erased():
    """What was worked out for the value before the erasure must not be used after it."""
    others = [opened(f"c{number}", "t" if number % 2 else "outside", colour="red") for number in range(40)]
    engine = given(REVIEWER, *others, opened("A", "t", colour="teal"), {"type": "fitted"}, estimator="naive-bayes")
    engine.decide("A")
    engine.erase("A", keep_evidence=True)
    engine.append(opened("B", colour="teal"), opened("C", colour="mauve"))
    assert engine.decide("B").probability == engine.decide("C").probability


def test_a_value_that_two_people_shared_goes_once_both_are_erased(tmp_path):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(opened("A", "t", colour="Vermilion"), opened("B", "t", colour="vermilion"))
        first = engine.erase("A")
        assert [(value.condition, value.cases) for value in first.remaining] == [("colour = vermilion", 1)]
        second = engine.erase("B", first.token)
        assert (second.remaining, second.replaced_values) == ((), 1)
        assert "vermilion" not in traces(*tmp_path.iterdir())
        assert engine.as_of(3).decide(first.token).evidence_count == 2
        assert engine.verify().ok


def test_other_events_that_name_a_person_are_listed():
    exception = {"where": {"colour": ["teal", "red"]}, "thresholds": {"alpha": 0.9, "beta": 0.1}}
    engine = given(
        opened("Anna", colour="Teal", size=12),
        {"type": "assessed", "probability": 0.5, "where": {"colour": "TEAL"}},
        REVIEWER | {"exceptions": [exception]},
        opened("B", colour="anna"),
        opened("C", colour="red", size=12) | {"key": "like-ANNA"},
        opened("D", colour="red") | {"note": "not quite teal"},
        {"type": "assessed", "probability": 0.5, "where": {"colour": "red"}},
    )
    preview = engine.erase("Anna", dry_run=True)
    assert engine.position == preview.position == 8
    erasure = engine.erase(case="Anna")
    assert preview.mentions == erasure.mentions == (3, 4, 5, 6, 7)
    assert [value.condition for value in erasure.remaining] == ["10 ≤ size < 20"]


def test_a_value_that_only_the_erased_had_is_listed_where_a_scorecard_names_it():
    events = [opened(f"a{number}", "t", colour="teal") for number in range(12)]
    events += [opened(f"b{number}", "outside", colour="red") for number in range(12)]
    engine = given(*events, estimator="scorecard")
    fit = engine.append({"type": "fitted"})
    assert fit.position in engine.erase(*(f"a{number}" for number in range(12))).mentions


def test_a_cut_that_is_one_persons_number_is_listed():
    assert given(opened("A", size=20), opened("B", size=21)).erase("A").mentions == (1,)


def test_a_restated_past_is_the_same_after_erasing():
    late = opened("late", "t", at="2020-01-01T05:30", colour="red", email="late-mail") | {"by": "Clerk One"}
    action = {"type": "acted", "case": "late", "decision": "defer", "note": "n", "at": "2020-01-01T05:40"}
    engine = trisect.create(":memory:", PEOPLE | {"estimator": "naive-bayes"})
    engine.append(*history(seed=1, people=12), late, action)
    before = table(engine.as_of("2020-01-01T12:00"))
    token = engine.erase("late", handlers=["Clerk One"], keep_evidence=True).token
    before[token, "t"] = before.pop(("late", "t"))
    assert table(engine.as_of("2020-01-01T12:00")) == before


def test_folding_never_lengthens_a_value_past_what_can_be_given():
    engine = given(opened("A", colour="ß" * 99_000), opened("B", colour="ß" * 99_000))
    token = engine.erase("A").token
    assert len(engine.events(token)[0].event.values["colour"]) == 99_000
    assert engine.verify().ok


def test_retries_and_imports_do_not_bring_a_person_back(tmp_path):
    opening = opened("A", colour="red") | {"key": "k1"}
    engine = given(opening, opened("B", colour="red"))
    position = engine.erase("A").position
    engine.export(tmp_path / "export.jsonl")
    rows = [{"id": "A", "colour": "red", "size": 1}, {"id": "C", "colour": "red", "size": 1}]

    for log in (engine, trisect.restore(":memory:", tmp_path / "export.jsonl")):
        retried = [opening, opened("A"), {"type": "migrated_in", "case": "A"}, opened("Z") | {"key": "k1"}]
        receipt = log.append(*retried, expected_position=1)
        assert (receipt.position, receipt.skipped, receipt.erased) == (position, 4, 4)
        summary = trisect.import_table(log, rows, id="id")
        assert (summary.erased, summary.opened) == (1, 1)

        log.append(opened("A", colour="blue") | {"readmit": True})
        assert trisect.import_table(log, rows).revised == 1
        assert log.append(opening).erased == 1
        assert log.verify().ok


def test_with_no_digest_nothing_knows_the_id():
    engine = given(opened("A") | {"key": "k"}, opened("A1"))
    assert engine.erase("A", keep_digest=False).digests == 0
    with pytest.raises(trisect.NotFound) as refusal:
        engine.erase("A")
    assert "A1" not in str(refusal.value)
    assert engine.append(opened("A") | {"key": "k"}).skipped == 0


def test_a_value_that_another_case_gains_while_the_log_is_read_is_not_replaced(path, monkeypatch):
    with trisect.connect(path) as engine, trisect.connect(path) as other:
        engine.append(opened("C", "t", colour="teal"))
        writing = engine._store.writing

        def after_another_writer():
            other.append(opened("D", colour="teal"))
            return writing()

        monkeypatch.setattr(engine._store, "writing", after_another_writer)
        erasure = engine.erase("C")
        assert engine.as_of(erasure.position - 1).decide("D").evidence_count == 1
        assert engine.verify().ok


def test_one_unknown_name_erases_nobody():
    engine = given(opened("A") | {"by": "Ann"})
    for names in ({"case": "B"}, {"handlers": ["Anne"]}):
        with pytest.raises(trisect.NotFound, match="nothing was erased"):
            engine.erase("A", **names)
    assert engine.position == 2


def test_a_handlers_events_are_otherwise_as_they_were():
    action = {"type": "acted", "case": "A", "decision": "reject", "by": "Ann", "note": "n", "key": "k"}
    engine = given(REVIEWER | {"by": "Ann"}, opened("A") | {"by": "Ben", "note": "ask Ann"}, action)
    erasure = engine.erase(handlers=["Ann"])
    assert (erasure.handler_events, erasure.mentions, erasure.token) == (2, (3,), None)
    (kept,) = engine.decide("A").actions
    assert (kept.decision, kept.note, kept.by[:7]) == ("reject", "n", "erased-")
    assert engine.append(action).skipped == 1
    assert engine.what_if(without=2).decide("A").actions
    assert engine.changes().position == erasure.position
    verification = engine.verify()
    assert (verification.ok, verification.erasures, verification.handler_events) == (True, 0, 2)


@pytest.fixture
def path(tmp_path):
    """The model, a reviewer, and the cases A and B, all by the handler Ann."""
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        events = [REVIEWER, opened("A", "t", colour="red", size=12), opened("B", "t", colour="red")]
        engine.append(*(event | {"by": "Ann"} for event in events))
    return tmp_path / "log.db"


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE events SET body = replace(body, '0.6', '0.7') WHERE position = 2",
        "UPDATE events SET body = replace(body, 'red', 'blue') WHERE position = 3",
        "UPDATE events SET body = replace(body, 'red', 'blue') WHERE position = 4",
        "UPDATE events SET body = '{}', salt = CAST(salt || x'00' AS BLOB) WHERE position = 2",
        "UPDATE events SET salt = CAST(substr(salt, 1, 32) || x'01' AS BLOB) WHERE position = 3",
        "UPDATE events SET (body, salt) = (SELECT body, salt FROM earlier) WHERE position = 3",
        "UPDATE events SET body = (SELECT body FROM earlier) WHERE position = 3",
        "DELETE FROM events WHERE position = 6",
    ],
)
def test_tampering_shows_in_events_that_were_rewritten_once_or_twice(path, change):
    with trisect.connect(path) as engine:
        engine.erase(handlers=["Ann"])
    sql(path, "CREATE TABLE earlier AS SELECT * FROM events WHERE position = 3")
    with trisect.connect(path) as engine:
        engine.erase("A")
        assert engine.verify().ok
    tamper(path, change)
    with trisect.connect(path, read_only=True) as engine:
        assert not engine.verify(events_only=True).ok


def test_the_command_lists_what_remains_before_it_asks_and_after(path, run):
    result = run("erase", path, "A", input="y\n")
    asked, _, _ = result.stderr.partition("cannot be undone")
    for text in (asked, result.stdout):
        assert "colour = red" in text
        assert "10 ≤ size < 20" in text


def test_a_scrub_that_is_owed_is_said_and_erasing_again_finishes_it(path, run, monkeypatch):
    monkeypatch.setattr("trisect.engine.write.store.SCRUB_PATIENCE_SECONDS", 0.05)
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM events").fetchall()
        assert "scrub is still owed" in run("erase", path, "--handler", "Ann", "A", "--yes", status=1).stderr
        assert "scrub is still owed" in run("verify", path).stdout
        assert "still owed" in run("erase", path, "--handler", "Ann", "--yes", status=2).stderr
        reader.execute("COMMIT")
        assert "no scrub is owed" in run("erase", path, "A").stdout
        assert '"ann"' not in traces(*path.parent.iterdir())
    assert "owed" not in run("verify", path).stdout
