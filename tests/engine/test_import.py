"""From rows to events: columns, outcomes, histories, and importing again."""

import json
import os
import random
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from support import INPUTS, MODEL, REVIEWER, given, opened, split, sql, table

import trisect

BASIC = ("--id", "id", "--outcome", "outcome", "--target", "fraud")


def events(path="log.db"):
    """Each stored event about a case, as a tuple: its type, its case, then its other fields but "by"."""
    rows = sql(path, "SELECT type, body FROM events WHERE json_extract(body, '$.case') IS NOT NULL")
    stored = []
    for kind, body in rows:
        fields = json.loads(body)
        fields.pop("by", None)
        stored.append((kind, *fields.values()))
    return stored


def case_ids():
    return [case for _, case, *_ in events()]


def types_and_cases():
    return [(kind, case) for kind, case, *_ in events()]


def headlines():
    return [f"{kind} {case}" for kind, case in types_and_cases()]


def values_of(opening):
    _, _, values, *_ = opening
    return values


def load(run, text, *options, status=0):
    """Save the text as a CSV file and import it into log.db."""
    Path("t.csv").write_text(text)
    return run("import", "log.db", "t.csv", *options, status=status)


def test_ids_are_text(run):
    run("import", "log.db", INPUTS / "ids.csv", *BASIC)
    assert case_ids() == ["NA", "007", "7"]


def test_an_excel_export(run):
    result = run("import", "log.db", INPUTS / "excel-export.csv", *BASIC, "--use", "region", "--json")
    summary = json.loads(result.stdout)
    assert summary["regions"][0]["blocks"] == 1
    assert events() == [
        ("opened", "1", {"Region": "Zürich", "Amount": 1200.5}, "fraud"),
        ("opened", "2", {"Region": "zürich", "Amount": 80}, "outside"),
    ]


def test_another_encoding_is_read_when_named(run):
    run("import", "log.db", INPUTS / "windows-1252.csv", *BASIC, "--encoding", "cp1252")
    assert values_of(events()[0]) == {"region": "Genève"}


def test_one_and_one_point_zero_share_a_block(run):
    run("import", "log.db", INPUTS / "zero-one.csv", "--id", "id", "--outcome", "outcome", "--target", "1")
    openings = [(values["priors"], outcome) for _, _, values, outcome in events()]
    assert openings == [(0, "1"), (1, "outside"), (1, "1")]
    rows = json.loads(run("cases", "log.db", "--json").stdout)
    assert [row["block"] for row in rows] == [1, 2, 2]


def test_a_history_is_sorted_by_time_then_line(run):
    run("import", "log.db", INPUTS / "unsorted.csv", *BASIC, "--time", "when", "--use", "stage")
    assert events() == [
        ("opened", "1", {"stage": "new"}),
        ("revised", "1", {"stage": "triaged"}),
        ("migrated_in", "1", "import", {"stage": "closed"}, "fraud"),
    ]


def test_an_inconsistent_table(run):
    run("import", "log.db", INPUTS / "inconsistent.csv", "--outcome", "outcome")
    regions = json.loads(run("regions", "log.db", "--json").stdout)
    counts = [(row["target"], row["blocks"], row["lower"], row["upper"]) for row in regions]
    assert counts == [("p", 3, 1, 5), ("q", 3, 0, 4)]


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("windows-1252.csv", (), "line 2: the file's encoding is not utf-8"),
        ("repeated-header.csv", ("--use", "region"), 'line 1: two columns are called "region"'),
        ("extra-cell.csv", (), "line 3: the header has 3 columns and this has 4"),
        ("repeated-id.csv", (), 'line 3: id "1" is also on line 2'),
        ("header-only.csv", (), "there are no rows"),
        ("ambiguous-dates.csv", ("--time", "when", "--use", "stage"), "--date-format"),
        ("unsorted.csv", ("--time", "when"), "--attributes or --use"),
        (
            "ids.csv",
            ("--target", "frod"),
            'has no value "frod". Did you mean "fraud"? Its values are "clean", "fraud".',
        ),
        ("ids.csv", ("--use", "regoin"), '--use: unknown column "regoin". Did you mean "region"?'),
        ("ids.csv", ("--cuts", "region=1"), 'line 2: "north" in column "region" is not a number'),
        ("ids.csv", ("--cuts", "1,2"), "names no column"),
        ("ids.csv", ("--losses", "1,2,5"), "out of order"),
        ("ids.csv", ("--losses", "1,0,4,5"), "give 3 numbers"),
        ("ids.csv", ("--horizon", "1d"), "--time"),
        ("ids.csv", ("--enters", "region=north"), "take the place of --outcome"),
        ("ids.csv", ("--encoding", "klingon"), "unknown encoding"),
        ("id.csv", (), 'no such file. Did you mean "ids.csv"?'),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_log(run, file, options, message):
    assert message in run("import", "log.db", INPUTS / file, *BASIC, *options, status=2).stderr
    assert os.listdir() == []


def test_several_problems_are_named_at_once(run):
    good_rows = [f"{n},{n * 3},fraud" for n in range(1, 30)]
    bad_rows = ["40,12 mo,fraud", ",5,fraud", "41,NaN,", "1,1,", "1,2"]
    text = "id,months,outcome\n" + "\n".join(good_rows + bad_rows)
    problems = load(run, text, *BASIC, status=2).stderr.splitlines()
    places = [problem.split(":")[0] for problem in problems]
    assert places == [f"t.csv, line {n}" for n in (31, 32, 33, 34, 35)]
    assert '"12 mo" in column "months" is not a number' in problems[0]
    assert "--categorical" in problems[0]


def test_which_columns_are_attributes_and_where_they_are_cut():
    rows = [
        {
            "row_id": n,
            "name": f"person {n}",
            "born": f"1980-01-{n % 28 + 1:02}",
            "empty": "",
            "zip": f"0{n % 15}",
            "age": n,
            "children": n % 3,
            "debts": max(0, n - 80),
            "y": n % 2,
        }
        for n in range(100)
    ]
    summary = trisect.import_table(":memory:", rows, outcome="y", target=1, estimator="blended")
    cuts = {use.column: use.cuts for use in summary.columns if use.recorded}
    assert cuts == {"zip": (), "age": (25, 50, 75), "children": (), "debts": (1, 7, 13)}
    left_out = {use.column: use.reason for use in summary.columns if not use.recorded}
    assert left_out == {
        "row_id": "numbered like an id",
        "name": "people's names",
        "born": "dates",
        "empty": "empty",
        "y": "the --outcome column",
    }

    named = trisect.import_table(":memory:", rows, outcome="y", attributes="name,age", categorical=True)
    assert [(use.column, use.cuts) for use in named.columns if use.recorded] == [("name", ()), ("age", ())]


def test_a_table_with_one_outcome_says_what_it_lacks():
    rows = [{"a": a, "y": "yes"} for a in (1, 1, 2)]
    summary = trisect.import_table(":memory:", rows, outcome="y", estimator="ratio")
    assert any(notice.startswith("Every case in the evidence has the outcome") for notice in summary.regions[0].notices)


def test_row_order_cannot_matter_and_there_is_one_fit(tmp_path):
    chance = random.Random(1)
    rows = [{"id": n, "a": chance.choice("xyz"), "b": chance.random(), "y": chance.choice("pq")} for n in range(200)]
    tables = []
    for name in ("one.db", "two.db"):
        trisect.import_table(tmp_path / name, rows, id="id", outcome="y", losses=(1, 0.45, 1))
        assert sql(tmp_path / name, "SELECT position FROM events WHERE type = 'fitted'") == [(203,)]
        with trisect.connect(tmp_path / name) as engine:
            tables.append(table(engine))
        chance.shuffle(rows)
    assert tables[0] == tables[1]


def test_importing_again_appends_only_the_differences(run):
    first = "id,region,outcome\nA,north,fraud\nB,north,\nC,south,clean\nD,south,clean\nW,south,\nX,south,\n"
    options = (*BASIC, "--thresholds", "0.6,0.3", "--estimator", "ratio")
    load(run, first, *options)
    assert "nothing is new" in load(run, first).stdout
    assert "nothing is new" in load(run, first, *options).stdout

    run("append", "log.db", input="{type: withdrawn, case: W}")
    second = "ID,Outcome,Region\nA,,NORTH\nB,clean,north\nC,clean,?\nW,fraud,east\nE,,north\n"
    before = Path("log.db").read_bytes()
    dry = load(run, second, "--dry-run")
    assert Path("log.db").read_bytes() == before

    shown = load(run, second).stdout
    assert shown == dry.stdout.replace("would be ", "")
    assert events()[7:] == [
        ("migrated_out", "B", "import"),
        ("revised", "C", {"region": None}),
        ("opened", "E", {"region": "north"}),
    ]
    assert "Moved 2 cases: accept → defer." in shown
    assert "Left alone: 1 row of withdrawn cases." in shown


def test_a_later_file_may_lack_columns_but_not_for_a_new_case(run):
    load(run, "id,region,outcome\nA,north,\nB,north,fraud\n", *BASIC)
    load(run, "id,outcome\nA,clean\n")
    assert "no outcome was read" in load(run, "id,region\nC,south\n").stdout
    assert 'there is no column for "region"' in load(run, "id,outcome\nD,clean\n", status=2).stderr
    assert types_and_cases()[2:] == [("migrated_out", "A"), ("opened", "C")]


def test_row_numbers_serve_as_ids_only_in_a_new_log(run):
    load(run, "a,y\nx,p\nx,q\n", "--outcome", "y")
    assert case_ids() == ["1", "2"]
    assert "--id" in load(run, "a,y\nx,p\n", status=2).stderr


def test_options_given_later_change_the_model_and_the_first_reviewer(run):
    text = "id,a,n,y\n1,x,1,p\n2,x,5,q\n"
    load(run, text, "--id", "id", "--outcome", "y", "--losses", "1,0.4,5")
    load(run, text + "3,x,5,r\n", "--cuts", "n=3", "--use", "n", "--estimator", "ratio", "--thresholds", "0.5,0.1")
    with trisect.connect("log.db") as engine:
        assert list(engine.model.targets) == ["p", "q", "r"]
        assert engine.model.use == ("n",)
        assert engine.model.attributes["n"].cuts == (3,)
        assert engine.decide("2", "r").thresholds == {"default": trisect.Cutoffs(Fraction(1, 2), Fraction(1, 10))}


def test_a_model_file_gives_the_model_and_the_panel(run):
    """The file's cases are not imported. Its transfer moves A, but not B or C, whose outcomes the table states."""
    steps = [REVIEWER, opened("invented")]
    transfers = {"big": {"into": "t", "when": {"size": 30}}}
    Path("m.json").write_text(json.dumps(MODEL | {"steps": steps, "transfers": transfers}))

    text = "id,Colour,Size,other,y\nA,red,30,x,\nB,red,30,x,no\nC,red,5,x,T\n"
    load(run, text, "--id", "id", "--outcome", "y", "--model", "m.json")
    text = text.replace("C,red,5,x,T", "C,red,5,x,no")
    load(run, text)
    text = text.replace("C,red,5", "C,red,30")
    load(run, text)
    assert "nothing is new" in load(run, text, "--model", "m.json").stdout

    with trisect.connect("log.db") as engine:
        outcomes = {verdict.case: verdict.outcome for verdict in engine.cases()}
        assert outcomes == {"A": "t", "B": "outside", "C": "outside"}
        assert list(engine.decide("A").votes) == ["r"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("exists", [False, True])
def test_ctrl_c_leaves_things_as_they_were(tmp_path, exists):
    path = tmp_path / "log.db"
    rows = [{"id": n, "y": n % 2} for n in range(7000)]
    if exists:
        trisect.import_table(path, rows[:10], id="id", outcome="y")
    before = contents(tmp_path)

    def interrupt(stage, share):
        if stage == "Recording" and share > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trisect.import_table(path, rows, id="id", outcome="y", progress=interrupt)
    assert contents(tmp_path) == before


def test_a_last_row_that_the_engine_refuses_undoes_the_import():
    engine = given(opened("A", "t"), targets={"t": {"direction": "in-only"}}, attributes=[])
    with pytest.raises(trisect.InvalidInput, match=r"the rows, row 2: .* in-only"):
        trisect.import_table(engine, [{"id": "B", "y": "t"}, {"id": "A", "y": "no"}], id="id", outcome="y")
    assert engine.position == 2


def test_a_dry_run_makes_no_log(run):
    assert "3 opened" in run("import", "log.db", INPUTS / "ids.csv", *BASIC, "--dry-run").stdout
    assert os.listdir() == []


HISTORY_COLUMNS = ("--id", "id", "--time", "on", "--use", "a")
AT_ONCE = "--outcomes-known-at-once"
DATED = (*HISTORY_COLUMNS, "--outcome", "y", "--target", "bad", "--estimator", "ratio", AT_ONCE)


def test_outcome_times_and_the_horizon(run):
    text = "id,on,a,y,then\nA,2020-01-01 09:00,x,bad,2020-01-01\nB,2020-01-02,x,good,\nC,2020-03-01,x,,\n"
    assert "--horizon" in load(run, text, *DATED, "--outcome-time", "then", status=2).stderr

    options = (*DATED, "--outcome-time", "then", "--horizon", "30d")
    undated_outcome = text.replace(",,\n", ",bad,\n")
    assert 'line 4: the outcome "bad" has no time' in load(run, undated_outcome, *options, status=2).stderr
    early_outcome = text.replace("bad,2020", "bad,2019")
    assert "before its first row" in load(run, early_outcome, *options, status=2).stderr

    load(run, text, *options)
    assert headlines() == ["opened A", "migrated_in A", "opened B", "matured A", "matured B", "opened C"]
    load(run, "id,on,a,y,then\nC,2020-06-01,x,,\n")
    assert events()[6:] == [("matured", "C")]


def test_entering_wins_over_leaving(run):
    text = "id,on,a,state,late\nA,2020-01-01,x,new,no\nA,2020-01-02,,closed,YES\nB,2020-01-03,x,Closed,no\n"
    load(run, text, *HISTORY_COLUMNS, "--target", "breach", "--enters", "late=yes", "--leaves", "state=closed")
    assert headlines() == ["opened A", "migrated_in A", "opened B", "migrated_out B"]


def test_late_rows(run):
    """A back-dated row takes its place in the past. One that contradicts a row of its very time is refused."""
    header = "id,on,a,y\n"
    january = "A,2020-01-01,x,bad\n"
    february = "A,2020-02-01,y,\n"
    march = "A,2020-03-01,z,\n"
    load(run, header + january + march, *DATED)
    assert "nothing is new" in load(run, header + january).stdout
    assert "Late: 1 event" in load(run, header + "B,2020-02-01,x,\n").stdout

    assert "1 told afresh" in load(run, header + february).stdout
    contradiction = february.replace(",y,", ",w,")
    refused = load(run, header + contradiction, status=2)
    assert 'line 2: this is late, and would overwrite the value of "a"' in refused.stderr
    assert "Passed over: 1 back-dated row" in load(run, header + contradiction + march).stdout
    assert types_and_cases()[3:] == [("opened", "A"), ("revised", "A"), ("revised", "A")]


history = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from("ABC"),
            "on": st.sampled_from([f"2020-01-0{day}" for day in (1, 2, 5, 9)]),
            "colour": st.sampled_from(["red", "blue", ""]),
            "size": st.sampled_from(["5", "15", "?"]),
            "y": st.sampled_from(["t", "no", "", ""]),
        }
    ),
    min_size=2,
    max_size=14,
)


@pytest.mark.slow
@for_all(history, st.integers(1, 13), st.sampled_from([None, "2d"]))
def test_a_history_in_two_parts_ends_as_it_does_whole(rows, cut, horizon):
    options = {"id": "id", "time": "on", "outcome": "y", "target": "t", "outcomes_known_at_once": True}
    options["row_order"] = "oldest-first"
    in_order = sorted(rows, key=lambda row: row["on"])
    whole, parts = (given(REVIEWER, horizon=horizon, layout=options | {"target": ["t"]}) for _ in range(2))

    trisect.import_table(whole, rows)
    trisect.import_table(parts, in_order[:cut])
    trisect.import_table(parts, rows)
    assert (table(parts), split(parts)) == (table(whole), split(whole))
    assert [trisect.import_table(engine, rows).appended for engine in (whole, parts)] == [0, 0]

    # Each case ends with the last colour and the last outcome that its rows state.
    for verdict in whole.cases():
        own = [row for row in in_order if row["id"] == verdict.case]
        assert verdict.where["colour"] == next((row["colour"] for row in reversed(own) if row["colour"]), None)
        if stated := [row["y"] for row in own if row["y"]]:
            assert verdict.outcome == stated[-1].replace("no", "outside")


def blocks(run):
    rows = json.loads(run("cases", "log.db", "--json").stdout)
    return {row["case"]: row["block"] for row in rows}


def test_a_cell_means_the_same_in_a_later_file(run):
    """The first file settles that codes and rates are text, and that amounts have a decimal comma."""
    head = "id,code,rate,amount,outcome\n"
    load(run, head + 'A,250.10,5%,"1.200,50",fraud\nB,V45,10%,80,clean\n', *BASIC, "--cuts", "amount=500")
    load(run, head + "A,250.10,5%,1.200,\nC,250.10,5%,1.300,\nD,250.1,tbd,5,\n")
    assert events()[2] == ("revised", "A", {"amount": 1200})
    assert blocks(run) == {"A": 1, "B": 2, "C": 1, "D": 3}


def test_the_same_table_spelled_otherwise_appends_nothing(run):
    load(run, "id,amount,outcome\nA,1.5,fraud\n", *BASIC)
    assert "nothing is new" in load(run, "id;amount;outcome\nA;1,5;fraud\n").stdout


def test_a_correction_outlasts_the_same_file_but_not_a_changed_one(run):
    text = "id,a,outcome\nA,,fraud\nB,x,fraud\n"
    load(run, text, *BASIC)
    run("append", "log.db", input="{type: migrated_out, case: A, via: appeal, values: {a: found}}")
    shown = load(run, text).stdout
    assert "nothing is new" in shown
    assert "Kept: changes to 1 case" in shown
    load(run, text.replace("A,,", "A,other,"))
    assert events()[3:] == [("revised", "A", {"a": "other"})]


@pytest.mark.parametrize("row", ["B,x,N/A", "B,x,null", "B,x,#REF!", "B,#N/A,clean"])
def test_a_non_answer_is_not_taken_for_a_value(run, row):
    text = f"id,a,outcome\nA,x,fraud\n{row}\n"
    assert "--missing" in load(run, text, *BASIC, status=2).stderr
    load(run, text, *BASIC, "--missing", "n/a,NULL", "--missing", "#REF!,#N/A")
    assert events()[1] in [("opened", "B", {"a": "x"}), ("opened", "B", {}, "outside")]


def test_renamed_columns_and_mangled_ids_are_pointed_out(run):
    load(run, "id,region,outcome\n001,north,fraud\n", *BASIC)
    shown = load(run, "id,regions,outcome\n001,south,\n").stdout
    unwrapped = " ".join(shown.split())
    assert 'Did you mean "regions"?' in unwrapped
    assert "None of these ids was in the log" in load(run, "id,region,outcome\n1,north,\n").stdout
    assert "rounded by a spreadsheet" in load(run, "id,region,outcome\n1.23457E+11,north,\n", status=2).stderr


def test_a_row_that_repeats_a_columns_name_is_not_the_header(run):
    load(run, ",grade,churn\n0,a,stay\n1,a,churn\n2,b,stay\n", "--outcome", "churn", "--target", "churn")
    assert [values_of(event) for event in events()] == [{"grade": "a"}, {"grade": "a"}, {"grade": "b"}]


def test_an_outcome_stated_at_one_time_wins_over_transfers_at_that_time():
    engine = given(transfers={"calm": {"out_of": "t", "when": {"colour": "blue"}}}, attributes=["colour"])
    rows = [
        {"id": "A", "on": "2020-01-01", "colour": "red", "y": "t"},
        {"id": "A", "on": "2020-01-01", "colour": "blue", "y": ""},
    ]
    trisect.import_table(engine, rows, id="id", time="on", outcome="y", outcomes_known_at_once=True)
    assert engine.decide("A").outcome == "t"
    assert trisect.import_table(engine, rows).appended == 0


def test_a_first_history_holds_no_event_dated_today(run):
    load(run, "id,on,a,y\nB,2020-02-01,x,bad\n", *DATED, "--thresholds", "0.6,0.3")
    assert sql("log.db", "SELECT date(max(at) / 1000000, 'unixepoch') FROM events") == [("2020-02-01",)]
