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


def test_json_has_the_promised_keys(run, suspects):
    verified = json.loads(run("verify", "log.db", "--json").stdout)
    assert (verified["ok"], verified["position"]) == (True, 19)
    regions = json.loads(run("regions", "log.db", "--json").stdout)
    counts = {"cases": 11, "blocks": 5, "lower": 4, "upper": 8, "accept": 4, "defer": 2, "reject": 5}
    assert regions.items() >= {"position": 19, "head": verified["head"], "target": "involved", **counts}.items()
    first = json.loads(run("cases", "log.db", "--json").stdout)[0]
    expected = {"case": "x0", "decision": "accept", "probability": 0.265, "member_count": 1, "evidence_count": 2}
    assert first.items() >= {"target": "involved", "outcome": "involved", **expected}.items()
    assert json.loads(run("regions", "log.db", "--json", "--as-of", "start").stdout)["accept"] == 2


def test_listings_and_their_filters(run, suspects):
    lines = [line.split() for line in run("cases", "log.db", "--decision", "defer").stdout.splitlines()]
    assert lines[1:] == [[case, "delay", "0.265", "2", "2", "involved", "2"] for case in ("x2", "x9")]
    assert run("rules", "log.db", "--decision", "defer").stdout.splitlines()[1:] == [
        "  if profile = b",
        "    then delay: p = 0.265, 2 of 2 in the evidence, 2 cases in block 2",
    ]
    assert [row["if profile"] for row in csv.DictReader(io.StringIO(run("rules", "log.db", "--csv").stdout))] == list(
        "abcde"
    )
    assert json.loads(run("cases", "log.db", "--block", "99", "--json").stdout) == []
    assert 'Did you mean "involved"?' in run("cases", "log.db", "--target", "involve", "--json", status=2).stderr


def test_several_targets_answer_for_each(run):
    run("replay", "triage", "--log", "log.db")
    assert [each["target"] for each in json.loads(run("regions", "log.db", "--json").stdout)] == ["outage", "breach"]
    assert json.loads(run("regions", "log.db", "--json", "--target", "breach").stdout)["accept"] == 4
    assert run("cases", "log.db", "--as-of", "12").stdout.count("conflict") == 8
    assert len(run("regions", "log.db", "--csv").stdout.splitlines()) == 3


def test_five_hundred_rules_print(run):
    with trisect.create("log.db", MODEL) as engine:
        engine.append(REVIEWER, *(opened(n, "t", colour=n, size=15) for n in range(500)))
    assert run("rules", "log.db").stdout.count(" and 10 ≤ size < 20\n    then accept") == 500
    assert json.loads(run("rules", "log.db", "--json").stdout)[7]["where"] == {
        "colour": "7",
        "size": {"at_least": 10, "below": 20},
    }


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
    receipt = json.loads(
        run("append", "log.db", "--json", input="{type: reviewer_left, reviewer: investigator}").stdout
    )
    assert [(each["before"], each["after"], each["cases"]) for each in receipt["moved"]] == [
        ("accept", "defer", 4),
        ("reject", "defer", 5),
    ]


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
    assert json.loads(run("verify", "log.db", "--json").stdout)["position"] == 19


def test_only_the_creating_commands_create(run):
    for command in ("append", "regions", "cases", "rules", "verify"):
        assert "no such log" in run(command, "none.db", status=2, input="").stderr
    assert not list(Path().iterdir())


def test_verify_fails_with_status_one(run, suspects):
    tamper("log.db", "DELETE FROM events WHERE position = 7")
    assert "event 7 is missing" in run("verify", "log.db", status=1).stdout


def test_users_text_stays_text(run):
    ids = ["=1+1", "@x", "-2+3", "a;=b", "[red]x[/]", "\x1b[2Jx", "a\nb", "-5"]
    with trisect.create("log.db", MODEL) as engine:
        engine.append(*(opened(case, colour=case) for case in ids))
    rows = list(csv.DictReader(io.StringIO(run("cases", "log.db", "--csv").stdout)))
    assert [row["case"] for row in rows] == ["'=1+1", "'@x", "'-2+3", "a;'=b", "[red]x[/]", "\\x1b[2Jx", "a\\nb", "-5"]
    assert [row["case"] for row in json.loads(run("cases", "log.db", "--json").stdout)] == ids
    for command in ("cases", "rules"):
        shown = run(command, "log.db").stdout
        assert ("[red]x[/]" in shown, "\\x1b[2" in shown, "a\\nb" in shown) == (True, True, True)
