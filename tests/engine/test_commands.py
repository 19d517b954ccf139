"""The everyday commands: what they print, what they read and how they exit."""

import csv
import io
import json
from pathlib import Path

import pytest
from support import MODEL, REVIEWER, opened, tamper

import trisect


@pytest.fixture
def suspects(run):
    run("replay", "suspects", "--log", "log.db")


def printed_json(result):
    return json.loads(result.stdout)


def printed_csv(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_json_has_the_promised_keys(run, suspects):
    verified = printed_json(run("verify", "log.db", "--json"))
    assert verified["ok"] is True
    assert verified["position"] == 19

    regions = printed_json(run("regions", "log.db", "--json"))
    counts = {"cases": 11, "blocks": 5, "lower": 4, "upper": 8, "accept": 4, "defer": 2, "reject": 5}
    assert regions.items() >= {"position": 19, "head": verified["head"], "target": "involved", **counts}.items()

    first = printed_json(run("cases", "log.db", "--json"))[0]
    expected = {"case": "x0", "decision": "accept", "probability": 0.265, "member_count": 1, "evidence_count": 2}
    assert first.items() >= {"target": "involved", "outcome": "involved", **expected}.items()

    at_start = printed_json(run("regions", "log.db", "--json", "--as-of", "start"))
    assert at_start["accept"] == 2


def test_listings_and_their_filters(run, suspects):
    case_lines = run("cases", "log.db", "--decision", "defer").stdout.splitlines()
    cells = [line.split() for line in case_lines[1:]]
    assert cells == [[case, "delay", "0.265", "2", "2", "involved", "2"] for case in ("x2", "x9")]

    rule_lines = run("rules", "log.db", "--decision", "defer").stdout.splitlines()
    assert rule_lines[1:] == [
        "  if profile = b",
        "    then delay: p = 0.265, 2 of 2 in the evidence, 2 cases in block 2",
    ]

    rules = printed_csv(run("rules", "log.db", "--csv"))
    assert [rule["if profile"] for rule in rules] == list("abcde")

    assert printed_json(run("cases", "log.db", "--block", "99", "--json")) == []

    refused = run("cases", "log.db", "--target", "involve", "--json", status=2)
    assert 'Did you mean "involved"?' in refused.stderr


def test_several_targets_answer_for_each(run):
    run("replay", "triage", "--log", "log.db")
    every_target = printed_json(run("regions", "log.db", "--json"))
    assert [regions["target"] for regions in every_target] == ["outage", "breach"]
    breach = printed_json(run("regions", "log.db", "--json", "--target", "breach"))
    assert breach["accept"] == 4
    listing = run("cases", "log.db", "--as-of", "12").stdout
    assert listing.count("conflict") == 8
    csv_lines = run("regions", "log.db", "--csv").stdout.splitlines()
    assert len(csv_lines) == 3


def test_five_hundred_rules_print(run):
    cases = [opened(number, "t", colour=number, size=15) for number in range(500)]
    with trisect.create("log.db", MODEL) as engine:
        engine.append(REVIEWER, *cases)
    shown = run("rules", "log.db").stdout
    assert shown.count(" and 10 ≤ size < 20\n    then accept") == 500
    rules = printed_json(run("rules", "log.db", "--json"))
    assert rules[7]["where"] == {"colour": "7", "size": {"at_least": 10, "below": 20}}


@pytest.mark.parametrize(
    "text",
    [
        '{"type": "opened", "case": "A"}\n\n{"type": "opened", "case": "B"}\n',
        '\ufeff{"type": "opened", "case": "A"}\r\n{"type": "opened", "case": "B"}',
        '[{"type": "opened", "case": "A"},\n\t{"type": "opened", "case": "B"}]',
        "- {type: opened, case: A}\n- type: opened\n  case: B\n",
        "type: opened\ncase: A\n---\ntype: opened\ncase: B\n",
    ],
)
@pytest.mark.parametrize("from_file", [False, True])
def test_append_reads_json_lines_and_yaml(run, suspects, text, from_file):
    Path("events").write_bytes(text.encode())
    result = run("append", "log.db", "events") if from_file else run("append", "log.db", input=text)
    assert result.stdout.startswith("Appended 2 events.")


def test_append_tells_what_moved(run, suspects):
    event = "{type: reviewer_left, reviewer: investigator}"
    receipt = printed_json(run("append", "log.db", "--json", input=event))
    moves = [(move["before"], move["after"], move["cases"]) for move in receipt["moved"]]
    assert moves == [("accept", "defer", 4), ("reject", "defer", 5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"type": "withdrawn", "case": "X1"}', 'unknown case "X1". Did you mean "x1"?'),
        ('{"type": "opened", "case": "B", "values": {"profile": NaN}}', 'values: "profile": "NaN" is not a number'),
        ('{"type": "opened", "case": "B", "values": {"profile": 1e999999999}}', 'values: "profile": a number may have'),
        ('{"type": "opened", "case": "B", "case": "C"}', '"case" is given twice'),
        ('{"type": "opened"', "Expecting"),
        ("[" * 100_000, "it is nested too deeply"),
    ],
    ids=range(6),
)
def test_append_is_all_or_nothing(run, suspects, line, message):
    result = run("append", "log.db", input='{"type": "opened", "case": "A"}\n' + line, status=2)
    assert result.stderr.startswith(f"standard input, line 2: {message}")
    verified = printed_json(run("verify", "log.db", "--json"))
    assert verified["position"] == 19


def test_only_the_creating_commands_create(run):
    for command in ("append", "regions", "cases", "rules", "verify"):
        assert "no such log" in run(command, "none.db", status=2, input="").stderr
    assert not list(Path().iterdir())


def test_verify_fails_with_status_one(run, suspects):
    tamper("log.db", "DELETE FROM events WHERE position = 7")
    assert "event 7 is missing" in run("verify", "log.db", status=1).stdout


def test_users_text_stays_text(run):
    """Ids that look like formulas, markup or terminal codes are escaped where needed, and exact in JSON."""
    ids = ["=1+1", "@x", "-2+3", "a;=b", "[red]x[/]", "\x1b[2Jx", "a\nb", "-5"]
    with trisect.create("log.db", MODEL) as engine:
        engine.append(*(opened(case, colour=case) for case in ids))

    rows = printed_csv(run("cases", "log.db", "--csv"))
    assert [row["case"] for row in rows] == ["'=1+1", "'@x", "'-2+3", "a;'=b", "[red]x[/]", "\\x1b[2Jx", "a\\nb", "-5"]

    rows = printed_json(run("cases", "log.db", "--json"))
    assert [row["case"] for row in rows] == ids

    for command in ("cases", "rules"):
        shown = run(command, "log.db").stdout
        assert "[red]x[/]" in shown
        assert "\\x1b[2" in shown
        assert "a\\nb" in shown
