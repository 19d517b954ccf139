"""A row that changed nothing still overrules an older one that comes later. The data are invented."""

import json
import os
import random
from datetime import date, timedelta

import pytest
from support import REVIEWER, sql, table

import trisect
from trisect.events.vocabulary import MAX_BODY

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "2"))
ATTRIBUTES = ("colour", "size")
LAYOUT = {
    "id": "id",
    "time": "when",
    "enters": {"state": ["bad"]},
    "leaves": {"state": ["cured"]},
    "ends": {"state": ["closed"]},
    "withdraws": {"state": ["void"]},
}
CURE = {"cure": {"out_of": "bad"}}
MODELS = {
    "plain": {},
    "horizon": {"horizon": "5d"},
    "no transfers": {"transfers": {}, "layout": LAYOUT | {"leaves": {}}},
    "one condition": {"transfers": CURE | {"worse": {"into": "bad", "when": {"colour": "blue"}}}},
    "two conditions": {"transfers": CURE | {"worse": {"into": "bad", "when": {"colour": "red", "size": "big"}}}},
}


def day(number):
    return date(2023, 1, 1) + timedelta(days=number)


def row(case, number, colour="", size="", state=""):
    return {"id": case, "when": day(number), "colour": colour, "size": size, "state": state}


def new_log(location=":memory:", **settings):
    model = {"targets": ["bad"], "attributes": ATTRIBUTES, "estimator": "ratio", "layout": LAYOUT, "transfers": CURE}
    engine = trisect.create(location, model | settings)
    engine.append(REVIEWER)
    return engine


def load(engine, *files):
    return [trisect.import_table(engine, file) for file in files][-1]


def colours(engine, *days, attribute="colour"):
    return [engine.as_of(day(number)).decide("A").where[attribute] for number in days]


def last_said(history, case, attribute, time):
    said = [each[attribute] for each in history if each["id"] == case and each["when"] <= time and each[attribute]]
    return said[-1] if said else None


def random_history(chance):
    history = []
    for number in range(12):
        for case in "ABCDEFGH":
            is_first = not any(each["id"] == case for each in history)
            state = "" if is_first else chance.choices(["", "bad", "cured", "closed", "void"], [20, 8, 5, 5, 1])[0]
            colour = chance.choice(["red", "red", "red", "blue", ""])
            if chance.random() < 0.6:
                history.append(row(case, number, colour, chance.choice(["big", "big", "small", ""]), state))
    return history


def as_snapshots(history, chance):
    files = [[each for each in history if each["when"] == day(number)] for number in range(12)]
    return chance.sample(files, len(files))


def overlapping(history, chance):
    files = [[], [], [], []]
    for each in history:
        for file in chance.sample(files, chance.choice([1, 1, 2])):
            file.append(each)
    for file in files:  # One that ends a case but lacks its entry could be a corrected export, and take that back.
        ended = {each["id"] for each in file if each["state"] == "closed"}
        file += [each for each in history if each["id"] in ended and each["state"] == "bad" and each not in file]
        file.sort(key=lambda each: each["when"])
    return files


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("split", [as_snapshots, overlapping])
def test_files_in_any_order_answer_as_one_file_does_and_none_is_news_twice(split, model):
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        history = random_history(chance)
        whole, parts = new_log(**MODELS[model]), new_log(**MODELS[model])
        load(whole, history)
        assert load(whole, history).appended == 0, seed
        files = list(filter(None, split(history, chance)))
        load(parts, *files)
        for time in map(day, range(1, 12)):
            then = parts.as_of(time)
            assert table(then) == table(whole.as_of(time)), (seed, time)
            for verdict in then.cases():
                assert verdict.where == {name: last_said(history, verdict.case, name, time) for name in ATTRIBUTES}
        assert table(parts) == table(whole), seed
        assert [load(parts, file).appended for file in (*files, history)] == [0] * (len(files) + 1), seed


@pytest.fixture
def red_twice():
    """A is red on days 1 and 60."""
    engine = new_log()
    load(engine, [row("A", 1, "red"), row("B", 1, "red")], [row("A", 60, "red"), row("B", 60, "red")])
    return engine


def test_a_late_snapshot_holds_only_until_the_next(red_twice):
    summary = load(red_twice, [row("A", 30, "blue")])
    assert (summary.revised, summary.retold) == (2, 0)
    assert colours(red_twice, 29, 30, 59, 60) == ["red", "blue", "blue", "red"]


def test_so_does_a_corrected_first_row(red_twice):
    load(red_twice, [row("A", 1, "blue")])
    assert colours(red_twice, 1, 60) == ["blue", "red"]


def test_so_does_a_late_row_of_a_case_that_was_opened_twice():
    engine = new_log()
    engine.append(*({"type": kind, "case": "A", "at": day(0)} for kind in ("opened", "withdrawn", "opened")))
    load(engine, [row("A", 1, "red")], [row("A", 60, "red")], [row("A", 30, "blue")])
    assert colours(engine, 30, 60) == ["blue", "red"]


def test_so_does_one_under_an_attributes_new_name(red_twice):
    red_twice.append({"type": "configured", "attributes": {"hue": {"formerly": ["colour"]}}})
    load(red_twice, [{"id": "A", "when": day(30), "hue": "blue", "state": ""}])
    assert red_twice.decide("A").where["hue"] == "red"


@pytest.mark.parametrize("colour", ["red", "blue"], ids=["a repeat", "a revision"])
def test_a_file_that_lacks_other_rows_of_a_case_does_not_take_its_entry_back(colour):
    opening, other, entering, ending = (
        row("A", 1, "red"),
        row("A", 2, colour),
        row("A", 3, state="bad"),
        row("A", 4, state="closed"),
    )
    engine = new_log()
    assert not load(engine, [opening, other, entering], [opening, ending]).taken_back
    assert engine.decide("A").outcome == "bad"
    assert load(engine, [opening, other, ending]).taken_back


def test_an_event_by_hand_cannot_outlast_a_later_row_either(red_twice):
    load(red_twice, [row("B", 70, state="bad"), row("B", 80, state="bad")])
    revision = {"type": "revised", "case": "A", "values": {"colour": "blue"}, "at": day(30)}
    for late in (revision, {"type": "migrated_out", "case": "B", "at": day(75)}):
        with pytest.raises(trisect.InvalidInput, match="would overwrite") as refusal:
            red_twice.append(late)
        assert refusal.value.code == "late_event"
    red_twice.append(revision | {"values": {"size": "big"}}, revision | {"at": day(60)})


def test_nor_can_one_that_gives_the_present_value_from_before_such_a_row(red_twice):
    load(red_twice, [row("A", 90, "blue"), row("A", 95, "blue")])
    revision = {"type": "revised", "case": "A", "values": {"colour": "blue"}}
    with pytest.raises(trisect.InvalidInput, match=f"has from {day(60)}"):
        red_twice.append(revision | {"at": day(30)})
    red_twice.append(revision | {"at": day(30), "values": {"size": "big"}}, revision | {"at": day(70)})
    assert colours(red_twice, 60, 70) == ["red", "blue"]


def test_a_late_outcome_of_a_pending_case_is_refused_only_for_its_values(red_twice):
    entry = {"type": "migrated_in", "case": "A", "at": day(30)}
    with pytest.raises(trisect.InvalidInput, match='would overwrite the value of "colour"'):
        red_twice.append(entry | {"values": {"colour": "blue"}})
    red_twice.append(entry)


def test_a_late_event_is_refused_even_if_it_is_recorded_at_the_same_instant_as_its_case(monkeypatch):
    """As all events are while the system's clock is behind the log's."""
    monkeypatch.setattr("trisect.engine.write.appender.time_of_append", lambda *_: 1_700_000_000_000_000)
    engine = new_log()
    load(engine, [row("A", 1, "red")], [row("A", 60, "red")])
    with pytest.raises(trisect.InvalidInput, match="would overwrite"):
        engine.append({"type": "revised", "case": "A", "values": {"colour": "blue"}, "at": day(30)})


def test_one_that_was_accepted_can_be_told_again():
    engine = new_log()
    load(engine, [row("A", 1, "red")])
    engine.append({"type": "revised", "case": "A", "values": {"colour": "blue"}, "at": day(2), "by": "desk"})
    load(engine, [row("A", 3, "blue")], [row("A", 0, "green")])
    assert colours(engine, 0, 1, 2, 3) == ["green", "red", "blue", "blue"]


def test_noting_rows_takes_one_event_and_changes_no_answer():
    first = [row(str(n), 1, ["red", "blue"][n % 2]) for n in range(40)]
    first += [row(str(n), 2, state=["bad", "cured"][n % 2]) for n in range(40)]
    engine = new_log(estimator="scorecard")
    load(engine, first)
    before = (table(engine), engine.history("7"), engine.events("7"), engine.decide("7").version)
    start = engine.position

    export = first
    for night in (3, 4):
        export = export + [each | {"when": day(night)} for each in first[:40]]
        summary = load(engine, export)
        assert (summary.appended, summary.revised, summary.late, summary.moved) == (1, 0, 0, ())
        (noted,) = engine.events(after=engine.position - 1)
        assert [len(alike.cases) for alike in noted.event.rows] == [40]
    assert (table(engine), engine.history("7"), engine.events("7"), engine.decide("7").version) == before
    assert not engine.case_changes(after=start)
    assert not engine.as_of(day(3)).regions().restated
    assert not engine.what_if(without=2).skipped


def test_rows_that_each_fill_other_columns_are_noted_in_events_of_bounded_length(tmp_path):
    """An export with a far longer event could not be restored."""
    chance = random.Random(0)
    names = [str(number).ljust(900, "x") for number in range(20)]
    history = [{"id": "A", "when": day(0), "state": ""} | dict.fromkeys(names, "old")]
    for number in range(1, 701):
        history.append({"id": "A", "when": day(number)} | dict.fromkeys(chance.sample(names, 10), "old"))
    with new_log(tmp_path / "log.db", attributes=names) as engine:
        load(engine, history)
        bodies = [body for (body,) in sql(tmp_path / "log.db", "SELECT body FROM events WHERE type = 'repeated'")]
        assert max(map(len, bodies)) < MAX_BODY < sum(map(len, bodies))
        noted = [alike["attributes"] for body in bodies for alike in json.loads(body)["rows"] for _ in alike["cases"]]
        assert sorted(noted) == sorted(sorted(each.keys() & names) for each in history[1:])
        assert load(engine, history).appended == 0


def test_a_removed_attribute_does_not_keep_the_others_from_being_brought_back():
    engine = new_log()
    load(engine, [row("A", 1, "red", "big")], [row("A", 60, "red", "big")])
    engine.append({"type": "configured", "removed": ["size"]})
    load(engine, [{"id": "A", "when": day(30), "colour": "blue", "state": ""}])
    assert colours(engine, 30, 60) == ["blue", "red"]


def test_a_restored_log_is_marked_with_the_format_that_it_needs(red_twice, tmp_path):
    red_twice.export(tmp_path / "log.jsonl")
    trisect.restore(tmp_path / "log.db", tmp_path / "log.jsonl").close()
    assert sql(tmp_path / "log.db", "PRAGMA user_version") == [(3,)]


def test_rows_that_one_connection_noted_are_brought_back_by_the_next(new_location):
    location = new_location()
    with new_log(location) as engine:
        load(engine, [row("Anna", 1, "red"), row("A", 1, "red")], [row("Anna", 60, "red"), row("A", 60, "red")])
        engine.erase("Anna")
    with trisect.connect(location) as engine:
        engine.append({"type": "opened", "case": "Anna", "readmit": True, "at": day(1)})
        load(engine, [row("Anna", 30, "blue"), row("A", 30, "blue")])
        assert colours(engine, 30, 60) == ["blue", "red"]
        assert engine.decide("Anna").where["colour"] == "blue"  # The erased case's row is not this one's.
        assert engine.verify().ok


def test_an_erasure_leaves_nothing_to_name_a_case_and_the_rest_still_works(tmp_path):
    path = tmp_path / "log.db"
    with new_log(path) as engine:
        load(engine, [row("Anna", 1, "mauve"), row("A", 1, "red")])
        assert sql(path, "PRAGMA user_version") == [(2,)]
        load(engine, [row("Anna", 60, "mauve"), row("A", 60, "red")])
        assert sql(path, "PRAGMA user_version") == [(3,)]
        engine.erase("Anna")
        engine.export(tmp_path / "log.jsonl")
        assert engine.verify().ok
    assert not any(secret in file.read_bytes() for file in tmp_path.iterdir() for secret in (b"Anna", b"mauve"))
    restored = trisect.restore(":memory:", tmp_path / "log.jsonl")
    assert load(restored, [row("Anna", 30, "blue"), row("A", 30, "blue")]).erased == 1
    assert colours(restored, 30, 60) == ["blue", "red"]


def test_a_row_that_opened_and_ended_a_case_can_still_set_off_a_transfer():
    engine = new_log(**MODELS["two conditions"])
    load(engine, [row("A", 2, "red", state="closed")], [row("A", 1, "blue", "big")])
    assert engine.decide("A").outcome == "bad"


def test_only_an_import_may_note_rows(red_twice):
    with pytest.raises(trisect.InvalidInput, match="only an import"):
        red_twice.append({"type": "repeated"})
