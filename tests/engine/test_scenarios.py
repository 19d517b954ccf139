"""Scenario files: the bundled ones, their schema, and what is said about bad ones."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml
from naive import Naive
from support import cards, precedent_counts, table

import trisect
import trisect.scenarios

BUNDLED = Path(trisect.scenarios.__file__).parent
NAMES = sorted(path.stem for path in BUNDLED.glob("*.yaml"))
HEAD = "targets: [t]\nattributes: [a]\nestimator: ratio\nsteps:\n"


def published_schema():
    return json.loads((BUNDLED / "scenario.schema.json").read_text())


def bundled(name):
    return yaml.safe_load((BUNDLED / f"{name}.yaml").read_text())


def write_scenario(*steps):
    """Writes s.yaml, whose first step is on line 5."""
    lines = [f"- {step}\n" for step in steps]
    Path("s.yaml").write_text(HEAD + "".join(lines))


def test_the_bundled_scenarios_are_listed(run):
    lines = run("replay").stdout.splitlines()
    assert [line.split()[0] for line in lines] == NAMES
    assert {"suspects", "panel", "triage", "claims-queue"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_each_meets_its_expectations_and_the_schema(run, name):
    assert "expectations, all met." in run("replay", name).stdout
    as_an_editor_reads_it = json.loads(json.dumps(bundled(name), default=str))
    jsonschema.validate(as_an_editor_reads_it, published_schema())


def test_the_published_schema_is_current_and_catches_slips(run):
    schema = published_schema()
    assert json.loads(run("replay", "--schema").stdout) == schema
    for step in ({"type": "opened", "cse": "A"}, {"case": "A"}, {"type": "matured", "case": "A"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"targets": ["t"], "steps": [step]}, schema)


def claims(now):
    outcomes = {"": "pending", "honest": "outside", "fraud": "fraud"}
    with (BUNDLED / "claims-queue.csv").open() as file:
        for row in csv.DictReader(file):
            claim = row.pop("claim")
            finding = row.pop("finding")
            yield {"type": "opened", "case": claim, "values": row, "outcome": outcomes[finding], "at": now}


@pytest.mark.slow
def test_the_queue_ends_as_the_naive_model_does(tmp_path):
    scenario = bundled("claims-queue")
    now = datetime.now(UTC)
    events = [step | {"at": now} for step in scenario["steps"] if step["type"] not in ("import", "expect")]
    joining, *later_events = events
    played = trisect.replay("claims-queue", tmp_path / "log.db")
    steps = [scene.step for scene in played.scenes if hasattr(scene, "step")]

    naive = Naive({"targets": ["fraud"], "attributes": scenario["attributes"]}).append(joining)
    naive.record({"type": "configured"})  # The import records its layout.
    for opening in claims(now):
        naive.record(opening)  # No fit falls due inside an undated import. It ends with one.
    naive = naive.append({"type": "fitted"}, *later_events, cards=cards(steps))
    with trisect.connect(tmp_path / "log.db") as engine:
        assert table(engine) == naive.table()
    assert precedent_counts(steps).items() <= naive.precedent_counts.items()


def test_the_story_says_who_moved_and_why(run):
    story = " ".join(run("replay", "suspects").stdout.split())
    assert (
        "14 x3 is recorded as not having the outcome (alibi) "
        "x3: delay → release (its own facts) profile = c: p 0.5 → 0 (0 of 2); α 0.75, "
        "β 0.25 x5: delay → release (another case changed the evidence)"
    ) in story
    assert "detain (accept) 4 36% x0, x1, x7, x10" in story


def test_a_failed_expect_shows_the_difference(run):
    write_scenario(
        "{type: opened, case: A}",
        "{type: expect, defer: [B], accept: 2, probability: {A: 0.5}}",
    )
    shown = run("replay", "s.yaml", status=1).stdout
    assert 's.yaml, line 6: defer: expected but not there: "B"; there but not expected: "A"' in shown
    assert "accept: expected 2, found 0" in shown
    assert "probability of A: expected 0.5, found none" in shown


def test_scalars_mean_what_was_typed_and_dates_carry_on(run):
    write_scenario(
        "{type: opened, case: 007, values: {a: no}}",
        "{type: opened, case: 7, values: {a: 3.10}, at: 2024-01-05}",
        "{type: opened, case: 1.10, values: {a: ~}}",
    )
    events = [scene.step.events[0] for scene in trisect.replay("s.yaml").scenes]
    assert [event.case for event in events] == ["007", "7", "1.10"]
    assert [event.values["a"] for event in events] == ["no", "3.10", None]
    undated, dated, following = events
    assert undated.at is None
    assert dated.at.day == 5
    assert following.at.day == 5


def test_json_scenarios_and_a_first_import_that_makes_the_model(run):
    Path("in").mkdir()
    Path("in/t.csv").write_text("id,a,y,when\n1,x,bad,2024-01-01\n2,x,,2024-01-02\n")
    first_import = {
        "type": "import",
        "file": "t.csv",
        "id": "id",
        "outcome": "y",
        "thresholds": [0.6, 0.3],
        "date-format": "%Y-%m-%d",
        "time": "when",
        "outcomes-known-at-once": True,
        "use": ["a"],
    }
    scenario = {"estimator": "ratio", "steps": [first_import, {"type": "expect", "accept": [1, 2]}]}
    Path("in/s.json").write_text(json.dumps(scenario, indent="\t"))
    assert "1 expectation, all met" in run("replay", "in/s.json").stdout


def alias_bomb():
    """Ten lines of YAML, each of which stands for ten of the line before."""
    text = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
    for level in range(1, 10):
        aliases = f"*a{level - 1}, " * 10
        text += f"a{level}: &a{level} [{aliases}]\n"
    return text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEAD + "- {type: opened, case: A}\n- {type: withdrawn, case: a}\n",
            's.yaml, line 6: unknown case "a". Did you mean "A"?',
        ),
        (HEAD + "- {type: expect, acept: 1}\n", 'line 5: unknown field "acept". Did you mean "accept"?'),
        (HEAD + "- {type: expect}\n", "this expects nothing"),
        (HEAD + "- {type: opened, case: A, case: B}\n", 'line 5: "case" is given twice'),
        (HEAD + "- {type: opened, case: A\n", "Correct the YAML"),
        (HEAD + "- {type: import, file: none.csv}\n", "none.csv: there is no such file"),
        (HEAD + "- !!python/object:os.system x\n", "Correct the YAML"),
        (HEAD + "- !!int x\n", "Correct the YAML"),
        ("target: [t]\n", 'unknown field "target". Did you mean "targets"?'),
        ("", "a scenario is one mapping"),
        ("a: " + "[" * 33 + "]" * 33, "nested more than 32 deep"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: &a [*a]", "aliases stand for more than"),
        (alias_bomb(), "aliases stand for more than"),
    ],
    ids=range(14),
)
def test_a_bad_scenario_is_explained_and_leaves_no_log(run, text, message):
    Path("s.yaml").write_text(text)
    assert message in run("replay", "s.yaml", "--log", "log.db", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["s.yaml"]


def test_a_mistyped_name_and_an_existing_log(run):
    assert 'Did you mean "suspects"?' in run("replay", "suspect", status=2).stderr
    run("replay", "panel", "--log", "log.db")
    assert "never overwritten" in run("replay", "suspects", "--log", "log.db", status=2).stderr
