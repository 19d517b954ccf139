import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml
from naive import Case, Naive
from support import table

import trisect
import trisect.scenarios

BUNDLED = Path(trisect.scenarios.__file__).parent
NAMES = sorted(path.stem for path in BUNDLED.glob("*.yaml"))
HEAD = "targets: [t]\nattributes: [a]\nestimator: ratio\nsteps:\n"


def test_the_bundled_scenarios_are_listed(run):
    assert [line.split()[0] for line in run("replay").stdout.splitlines()] == NAMES
    assert {"suspects", "panel", "triage", "claims-queue"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_each_meets_its_expectations_and_the_schema(run, name):
    assert "expectations, all met." in run("replay", name).stdout
    schema = json.loads((BUNDLED / "scenario.schema.json").read_text())
    as_an_editor_reads_it = json.loads(json.dumps(yaml.safe_load((BUNDLED / f"{name}.yaml").read_text()), default=str))
    jsonschema.validate(as_an_editor_reads_it, schema)


def test_the_published_schema_is_current_and_catches_slips(run):
    schema = json.loads((BUNDLED / "scenario.schema.json").read_text())
    assert json.loads(run("replay", "--schema").stdout) == schema
    for step in ({"type": "opened", "cse": "A"}, {"case": "A"}, {"type": "matured", "case": "A"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"targets": ["t"], "steps": [step]}, schema)


@pytest.mark.slow
def test_the_queue_ends_as_the_naive_model_does(tmp_path):
    scenario = yaml.safe_load((BUNDLED / "claims-queue.yaml").read_text())
    naive, now = Naive({"targets": ["fraud"], "attributes": scenario["attributes"]}), datetime.now(UTC)
    with (BUNDLED / "claims-queue.csv").open() as file:
        for row in csv.DictReader(file):
            outcome = {"": "pending", "honest": "outside", "fraud": "fraud"}[row.pop("finding")]
            claim = row.pop("claim")
            naive.cases[claim] = Case(values=row, outcome=outcome)
    naive.order = list(naive.cases)
    events = [step | {"at": now} for step in scenario["steps"] if step["type"] not in ("import", "expect")]
    trisect.replay("claims-queue", tmp_path / "log.db")
    with trisect.connect(tmp_path / "log.db") as engine:
        assert table(engine) == naive.append({"type": "fitted"}, *events).table()


def test_the_story_says_who_moved_and_why(run):
    story = " ".join(run("replay", "suspects").stdout.split())
    assert (
        "14 x3 migrates out via alibi x3: delay → release (its own facts) profile = c: p 0.5 → 0 (0 of 2); α 0.75, "
        "β 0.25 x5: delay → release (another case changed the evidence)"
    ) in story
    assert "detain (accept) 4 36% x0, x1, x7, x10" in story


def test_a_failed_expect_shows_the_difference(run):
    Path("s.yaml").write_text(
        HEAD + "- {type: opened, case: A}\n- {type: expect, defer: [B], accept: 2, probability: {A: 0.5}}\n"
    )
    shown = run("replay", "s.yaml", status=1).stdout
    assert 's.yaml, line 6: defer: expected but not there: "B"; there but not expected: "A"' in shown
    assert "accept: expected 2, found 0" in shown
    assert "probability of A: expected 0.5, found none" in shown


def test_scalars_mean_what_was_typed_and_dates_carry_on(run):
    steps = ["{type: opened, case: 007, values: {a: no}}", "{type: opened, case: 7, values: {a: 3.10}, at: 2024-01-05}"]
    Path("s.yaml").write_text(
        HEAD + "".join(f"- {step}\n" for step in [*steps, "{type: opened, case: 1.10, values: {a: ~}}"])
    )
    events = [scene.step.events[0] for scene in trisect.replay("s.yaml").scenes]
    assert [(e.case, e.values["a"], e.at and e.at.day) for e in events] == [
        ("007", "no", None),
        ("7", "3.10", 5),
        ("1.10", None, 5),
    ]


def test_json_scenarios_and_a_first_import_that_makes_the_model(run):
    Path("in").mkdir()
    Path("in/t.csv").write_text("id,a,y,when\n1,x,bad,2024-01-01\n2,x,,2024-01-02\n")
    first = {
        "type": "import",
        "file": "t.csv",
        "id": "id",
        "outcome": "y",
        "thresholds": [0.6, 0.3],
        "date-format": "%Y-%m-%d",
    }
    scenario = {
        "estimator": "ratio",
        "steps": [first | {"time": "when", "use": ["a"]}, {"type": "expect", "accept": [1, 2]}],
    }
    Path("in/s.json").write_text(json.dumps(scenario, indent="\t"))
    assert "1 expectation, all met" in run("replay", "in/s.json").stdout


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)
)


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
        (BOMB, "aliases stand for more than"),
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
