"""Protected attributes, how finely imports cut numbers, and how the reduct searches merge those bins."""

import csv
import json
import random
import time
from datetime import date, timedelta
from itertools import combinations

import openpyxl
import pandas
import pytest
from support import given, opened

import trisect
from trisect import InvalidInput
from trisect.sklearn import ReductSelector, ThreeWayClassifier

OPTIONS = {"id": "id", "outcome": "result", "target": "bad", "losses": (2, 0.8, 2)}
ARGUMENTS = ["--id", "id", "--outcome", "result", "--target", "bad", "--losses", "2,0.8,2"]


def applicants(count=80):
    """Their sex gives the result away, and nothing else says anything of it."""
    rows = []
    for n in range(count):
        rows.append({"id": n, "sex": "fm"[n % 2], "branch": "ns"[n // 2 % 2], "result": ("bad", "good")[n % 2]})
    return rows


def loans(count=160):
    """Every amount and every income from 0 up occurs once. The larger amounts go bad more often."""
    chance = random.Random(0)
    incomes = chance.sample(range(count), count)
    rows = []
    for amount, income in enumerate(incomes):
        result = "bad" if chance.random() < amount / count else "good"
        rows.append({"id": amount, "amount": amount, "income": income, "kind": chance.choice("abc"), "result": result})
    return rows


def written(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def imported(rows, **options):
    engine = trisect.create(":memory:", {"targets": ["bad"], "estimator": options.pop("estimator", "scorecard")})
    trisect.import_table(engine, rows, **OPTIONS, **options)
    return engine


def protected_in(model):
    return [name for name, attribute in model.attributes.items() if attribute.protected]


def test_names_are_judged_by_whole_words():
    sensitive = [
        *("sex", "applicant_sex", "Gender", "personal_status_sex", "foreign_worker", "foreign", "MaritalStatus"),
        *("SEXUALORIENTATION", "race/ethnicity", "case:religion", "USCitizenship", "Nationality2", "is.pregnant"),
        *("has disability?", "native-country"),
    ]
    harmless = ["sussex_branch", "trace", "age", "racecourse", "foreign_payment", "card_disabled", "engendered"]
    row = dict.fromkeys(sensitive + harmless, "x") | {"result": "bad"}
    summary = trisect.import_table(":memory:", [row], outcome="result")
    assert [use.column for use in summary.columns if use.protected] == sensitive
    assert [use.column for use in summary.columns if use.in_use] == harmless


@pytest.mark.parametrize(
    ("options", "protected", "in_use"),
    [
        ({}, ["sex"], ("branch",)),
        ({"attributes": "sex,branch"}, ["sex"], ("branch",)),
        ({"use": "branch"}, ["sex"], ("branch",)),
        ({"use": "SEX,branch"}, [], ("sex", "branch")),
        ({"protect": "Branch"}, ["sex", "branch"], ()),
        ({"attributes": "sex", "use": "sex", "protect": "branch"}, ["branch"], ("sex",)),
    ],
)
def test_only_use_overrules_a_name(options, protected, in_use):
    engine = imported(applicants(), **options)
    assert protected_in(engine.model) == protected
    assert engine.model.in_use == in_use
    assert trisect.import_table(engine, applicants(), **OPTIONS, **options).appended == 0
    assert trisect.import_table(engine, applicants()).appended == 0


def test_mistakes_in_protect():
    with pytest.raises(InvalidInput, match='"sex" cannot be both compared on and protected'):
        imported(applicants(), use="sex", protect="Sex")
    with pytest.raises(InvalidInput, match='--protect: unknown column "brnch"'):
        imported(applicants(), protect="brnch")


def test_an_existing_log_keeps_what_it_has_until_told():
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["sex", "branch"]})
    trisect.import_table(engine, applicants(), **OPTIONS)
    assert engine.model.in_use == ("sex", "branch")
    assert engine.regions().defer == 0

    trisect.import_table(engine, applicants(), protect="sex")
    assert engine.model.in_use == ("branch",)
    assert engine.regions().defer == 80

    trisect.import_table(engine, applicants(), use="sex,branch")
    assert protected_in(engine.model) == []
    assert engine.regions().defer == 0

    with_race = [row | {"race": "x"} for row in applicants()]
    trisect.import_table(engine, with_race, attributes="sex,branch,race", protect="branch")
    assert protected_in(engine.model) == ["branch", "race"]
    assert engine.model.in_use == ("sex",)


@pytest.mark.parametrize(
    ("model", "protected"),
    [
        ("attributes: [sex, branch]", ["sex"]),
        ("attributes: [sex, branch]\nuse: [sex]", []),
        ("attributes: {sex: {protected: false}, branch: {protected: true}}", ["branch"]),
    ],
)
def test_a_model_file_or_a_scenario_may_say(tmp_path, model, protected):
    table = written(tmp_path / "table.csv", applicants())
    model_file = tmp_path / "model.yaml"
    model_file.write_text(f"targets: [bad]\n{model}\n")
    summary = trisect.import_table(tmp_path / "log.db", table, model=model_file, **OPTIONS)
    assert [use.column for use in summary.columns if use.protected] == protected
    assert trisect.import_table(tmp_path / "log.db", table, model=model_file, **OPTIONS).appended == 0

    scenario = tmp_path / "scenario.yaml"
    scenario.write_text(f"targets: [bad]\n{model}\nsteps:\n- {{type: import, file: table.csv, outcome: result}}\n")
    assert protected_in(trisect.replay(scenario).model) == protected


def test_a_model_file_cannot_use_what_it_protects(tmp_path):
    model_file = tmp_path / "model.yaml"
    model_file.write_text("targets: [bad]\nattributes: {sex: {protected: true}}\nuse: [sex]\n")
    with pytest.raises(InvalidInput, match='"sex" is protected'):
        trisect.import_table(":memory:", applicants(), model=model_file, **OPTIONS)


def test_the_commands_compare_groups_and_never_use_them(run, tmp_path):
    table = written(tmp_path / "table.csv", applicants())
    summary = " ".join(run("import", "log.db", table, *ARGUMENTS, "--use", "branch").stdout.split())
    assert "Protected, so recorded only for comparing groups: sex. To decide on one, name it in --use" in summary
    assert "sex = f" in run("regions", "log.db", "--by", "sex").stdout
    assert "sex" not in run("explain", "log.db", "0").stdout
    assert "sex" not in run("reducts", "log.db", "--apply").stdout
    with trisect.connect(tmp_path / "log.db") as engine:
        assert engine.model.in_use == ()


@pytest.mark.parametrize("estimator", ["scorecard", "ratio"])
def test_no_analysis_sees_a_protected_attribute(estimator):
    frame = pandas.DataFrame(applicants())
    attributes = frame[["sex", "branch"]]
    options = {"target": "bad", "losses": (2, 0.8, 2), "estimator": estimator}
    from_rows = trisect.Table(applicants(), "result", id="id", costs={"sex": 1}, **options)
    from_frame = trisect.Table(attributes, frame["result"], costs={"sex": 1}, **options)
    assert from_rows.protected == from_frame.protected == ("sex",)

    for source in (imported(applicants(), estimator=estimator), from_rows, from_frame):
        (baseline,) = source.reducts().baselines
        assert baseline.attributes == ("branch",)
        assert baseline.test_cost == 0
        assert source.backtest().deferred == 1
        with pytest.raises(InvalidInput, match='"sex" is protected'):
            source.is_reduct(["sex"])

    overruled = trisect.Table(attributes, frame["result"], use=["sex"], protect=["branch"], **options)
    assert overruled.protected == ("branch",)
    assert overruled.reducts().reducts[0].attributes == ("sex",)


def test_a_table_with_nothing_left_to_compare_on():
    frame = pandas.DataFrame(applicants())
    table = trisect.Table(frame[["sex"]], frame["result"], target="bad", losses=(2, 0.8, 2))
    assert table.reducts().reducts[0].attributes == ()
    assert table.backtest().deferred == 1


def test_scikit_learn_uses_every_column():
    frame = pandas.DataFrame(applicants())
    attributes = frame[["sex", "branch"]]
    assert ThreeWayClassifier().fit(attributes, frame["result"]).score(attributes, frame["result"]) == 1


def test_advice_is_only_on_what_is_lacking_and_not_protected():
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.8, "reject": 2}}
    attributes = {"race": {"protected": True}, "known": {}, "test": {"cost": 0.1}}
    cases = [opened(f"c{n}", ("t", "outside")[n % 2], race=n % 2, known=n % 2, test=n % 2) for n in range(8)]
    explanation = given(reviewer, *cases, opened("new", known=0), attributes=attributes, use=[]).explain("new")
    assert [prospect.attribute for prospect in explanation.prospects] == ["test"]
    assert explanation.next.recorded is False


def test_a_scorecard_gets_sixteen_bins_and_cuts_stay():
    assert imported(loans()).model.attributes["amount"].cuts == tuple(range(10, 160, 10))
    engine = imported(loans(), estimator="blended")
    assert engine.model.attributes["amount"].cuts == (40, 80, 120)
    trisect.import_table(engine, loans(), estimator="scorecard")
    assert engine.model.attributes["amount"].cuts == (40, 80, 120)


@pytest.mark.parametrize(("estimator", "blocks"), [("scorecard", 16), ("ratio", 4)])
def test_tables_are_cut_as_imports_are(estimator, blocks):
    amounts = [[row["amount"]] for row in loans()]
    results = [row["result"] for row in loans()]
    assert trisect.Table(amounts, results, estimator=estimator).reducts(bins=99).blocks == blocks
    summary = trisect.import_table(":memory:", loans(), attributes="amount", estimator=estimator, **OPTIONS)
    assert summary.regions[0].blocks == blocks


def test_the_model_keeps_decide_at_and_the_outcome_as_spelled(run, tmp_path):
    table = written(tmp_path / "table.csv", [{"id": 1, "kind": "a", "Went Bad": "yes"}])
    run("import", "log.db", table, "--id", "id", "--outcome", "went_bad", "--decide-at", "2h")
    with trisect.connect(tmp_path / "log.db") as engine:
        respelled = [{"id": 1, "kind": "a", "WENT BAD": "yes"}]
        assert trisect.import_table(engine, respelled, outcome="went-bad").appended == 0
        assert engine.model.layout.outcome == "Went Bad"
        assert engine.model.decide_at == timedelta(hours=2)
        trisect.import_table(engine, table, decide_at=0)
        assert engine.model.decide_at == timedelta(0)
        summary = trisect.import_table(engine, table, decide_at="1d", estimator="ratio")
        assert any("--decide-at" in notice for notice in summary.notices)


def without_held_out(result):
    return result.blocks, result.core, [(reduct.attributes, reduct.result_cost) for reduct in result.reducts]


@pytest.mark.parametrize(("bins", "cuts"), [(None, [40, 80, 120]), (2, [80]), (8, list(range(20, 160, 20)))])
def test_searching_merged_bins_is_searching_a_log_cut_coarsely(bins, cuts):
    fine = imported(loans())
    coarse = imported(loans(), estimator="ratio", cuts={"amount": cuts, "income": cuts})
    result = fine.reducts(bins=bins)
    assert result.bins == len(cuts) + 1
    assert result.merged == ("amount", "income")
    assert without_held_out(result) == without_held_out(coarse.reducts())
    for size in range(4):
        for attributes in combinations(("amount", "income", "kind"), size):
            assert fine.is_reduct(attributes, "pawlak", bins=bins) == coarse.is_reduct(attributes, "pawlak")


def test_held_out_costs_are_those_of_the_real_bins():
    engine = imported(loans())
    result = engine.reducts(bins=2)
    engine.append(engine.proposal(result))
    assert result.reducts[0].held_out_cost == 160 * engine.backtest().cost


def test_bins_are_merged_by_cases_and_missing_stays_apart():
    """Half of the numbers are in the lowest of five bins, and they are the bad ones."""
    amounts = [0] * 8 + [1, 2, 3, 4] * 2 + [None] * 4
    results = ["bad"] * 8 + ["good"] * 8 + ["bad", "good"] * 2
    table = trisect.Table([[amount] for amount in amounts], results, cuts={"x0": [1, 2, 3, 4]}, estimator="ratio")
    untouched = table.reducts()
    assert (untouched.blocks, untouched.bins, untouched.merged) == (6, None, ())
    halved = table.reducts(bins=2)
    assert (halved.blocks, halved.positive_region) == (3, 16)


def test_the_selector_merges_bins():
    frame = pandas.DataFrame(loans())
    assert ReductSelector().fit(frame[["amount"]], frame["result"]).result_.blocks == 4
    assert ReductSelector(bins=8).fit(frame[["amount"]], frame["result"]).result_.blocks == 8


@pytest.mark.parametrize("bins", [1, 0, -4, 2.5, True, "many"])
def test_bins_must_be_two_or_more(bins):
    with pytest.raises(InvalidInput, match="bins"):
        trisect.Table([[0], [1]], ["a", "b"]).reducts(bins=bins)


def test_the_commands_say_how_they_cut_and_merged(run, tmp_path):
    summary = run("import", "log.db", written(tmp_path / "table.csv", loans()), *ARGUMENTS).stdout
    assert "Cut amount into 16 bins, at 10, 20, …, 150 (" in summary
    assert "the bins of amount, income were merged down to 4" in run("reducts", "log.db").stdout
    assert json.loads(run("reducts", "log.db", "--bins", "3", "--json").stdout)["bins"] == 3


@pytest.mark.slow
def test_held_out_costs_on_a_dated_log_stop_when_time_is_up(monkeypatch):
    """Each of them means dozens of fits. Here every look at the clock takes ten seconds."""
    rows = loans()
    random.Random(0).shuffle(rows)
    for day, row in enumerate(rows):
        row["day"] = date(2024, 1, 1) + timedelta(days=day)
    engine = imported(rows, time="day", outcomes_known_at_once=True, use="amount,kind")
    assert engine.reducts().reducts[0].held_out_cost is not None

    seconds = iter(range(0, 10**9, 10))
    monkeypatch.setattr(time, "time", lambda: next(seconds))
    hurried = engine.reducts()
    assert hurried.reducts[0].held_out_cost is None
    assert any("no time" in notice for notice in hurried.notices)


def test_a_table_may_begin_far_to_the_right(tmp_path):
    table = tmp_path / "wide.xlsx"
    workbook = openpyxl.Workbook()
    workbook.active.cell(row=1, column=2_100, value="result")
    workbook.active.cell(row=2, column=2_100, value="bad")
    workbook.save(table)
    assert trisect.import_table(":memory:", table, outcome="result").opened == 1
