"""Whom a mistake hurt, against a comparison of two logs that were made apart. The small histories are invented."""

import csv
import io
import json
import random
from datetime import UTC, date, datetime, timedelta

import networkx as nx
import pytest
from support import MODEL, REVIEWER, SHARED, given, needs_shared, opened, table

import trisect

COLUMNS = {"id": "id", "time": "screened", "outcome_time": "offended", "outcome": "again", "target": "yes"}
COMPAS = {
    "id": "id",
    "time": "compas_screening_date",
    "outcome_time": "r_offense_date",
    "outcome": "two_year_recid",
    "target": "1",
    "horizon": "180d",
    "thresholds": (0.25, 0.15),
}


def history(seed, length=200):
    """Two people are screened a day, and those of a riskier kind more often offend in the next ten."""
    draw = random.Random(seed)
    rows = []
    for number in range(length):
        kind = draw.choice("abc")
        day = date(2020, 1, 1) + timedelta(number // 2)
        row = {"id": f"p{number}", "screened": str(day), "kind": kind, "offended": "", "again": "no"}
        if draw.random() < {"a": 0.2, "b": 0.5, "c": 0.7}[kind]:
            row |= {"offended": str(day + timedelta(draw.randint(1, 9))), "again": "yes"}
        rows.append(row)
    return rows


def imported(files, options):
    """A log in memory with the same model, whichever file comes first."""
    model = {"targets": ["yes"], "attributes": {"kind": {}}, "horizon": "10d"} | options
    engine = trisect.create(":memory:", model)
    for rows in files:
        trisect.import_table(engine, rows, thresholds=(0.5, 0.3), **COLUMNS)
    return engine


def decisions_at_opening(engine, cases):
    return {case: engine.as_of(engine.events(case)[0].position).decide(case).decision for case in cases}


def differing(was, would_be):
    return {case: (was[case], would_be[case]) for case in was if was[case] != would_be[case]}


def without_offence(engine, case):
    (offence,) = [logged.position for logged in engine.events(case) if logged.event.type == "migrated_in"]
    return offence, engine.what_if(without=offence)


def by_case(affected):
    return {row.case: (row.before, row.after) for row in affected}


def with_wrong_offence(rows):
    """The id of an early person who never offended, and the rows as they would be if it were said that they had."""
    victim = next(row for row in rows if row["kind"] == "b" and row["again"] == "no")
    wrong = victim | {"again": "yes", "offended": str(date.fromisoformat(victim["screened"]) + timedelta(2))}
    return victim["id"], [wrong if row is victim else row for row in rows]


def reached(graph, position):
    nodes = [graph.nodes[name] for name in nx.descendants(graph, f"event:{position}")]
    return {node["case"]: (node["decision"], node["otherwise"]) for node in nodes if node["kind"] == "affected"}


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["ratio", "scorecard"])
@pytest.mark.parametrize("halves", [False, True])
def test_affected_is_the_comparison_of_a_log_with_the_mistake_and_one_without(estimator, halves):
    true_rows = history(seed=1)
    victim, wrong_rows = with_wrong_offence(true_rows)
    logs = []
    for rows in (wrong_rows, true_rows):
        logs.append(imported([rows[:120], rows[120:]] if halves else [rows], {"estimator": estimator}))
    wrong, true = logs
    cases = [row["id"] for row in true_rows]
    expected = differing(decisions_at_opening(wrong, cases), decisions_at_opening(true, cases))
    assert expected

    offence, supposed = without_offence(wrong, victim)
    assert by_case(supposed.affected()) == expected
    assert table(supposed) == table(true)
    assert supposed.position == true.position

    graph = wrong.lineage(event=offence)
    assert nx.is_directed_acyclic_graph(graph)
    assert reached(graph, offence) == expected
    if estimator == "scorecard" and not halves:
        for name, node in graph.nodes(data=True):
            if node["kind"] == "affected":
                assert [graph.nodes[source]["type"] for source in graph.predecessors(name)] == ["fitted"]


@pytest.mark.parametrize("decide_at", ["0d", "3d"])
@pytest.mark.parametrize("first", [0, 1])
def test_the_order_of_two_halves_does_not_change_who_was_affected(first, decide_at):
    true_rows = history(seed=1)
    victim, rows = with_wrong_offence(true_rows)
    options = {"estimator": "ratio", "decide_at": decide_at}
    wrong = imported([rows], options)
    true = imported([true_rows], options)
    if decide_at == "0d":
        was, would_be = (decisions_at_opening(log, [row["id"] for row in rows]) for log in (wrong, true))
    else:
        eves = {row["id"]: date.fromisoformat(row["screened"]) + timedelta(2) for row in rows}
        was, would_be = (
            {case: log.as_of(eve).decide(case).decision for case, eve in eves.items()} for log in (wrong, true)
        )

    halves = [rows[:30], rows[30:]]
    split = imported([halves[first], halves[1 - first]], options)
    _, supposed = without_offence(split, victim)
    assert by_case(supposed.affected()) == differing(was, would_be) != {}


def test_an_action_is_affected_even_if_it_would_have_needed_a_note():
    engine = given(
        REVIEWER,
        opened("B", colour="red"),
        opened("A", "t", colour="red"),
        opened("wrong", "outside", colour="red") | {"tag": "mistake"},
        {"type": "acted", "case": "B", "decision": "reject"},
    )
    supposed = engine.what_if(without="mistake")
    (row,) = supposed.affected()
    assert (row.case, row.occasion, row.before, row.after) == ("B", "action", "defer", "accept")
    assert (row.at, row.position) == (engine.decide("B").actions[0].at, 6)
    assert supposed.skipped == ()


def test_a_live_log_is_judged_by_what_the_engine_really_said():
    """The mistake is dated before both openings, but reached the log between them."""
    yesterday = datetime.now(UTC) - timedelta(days=1)
    engine = given(REVIEWER, opened("early"), opened("wrong", "t", at=yesterday), opened("late"))
    assert by_case(engine.what_if(without=4).affected()) == {"late": ("accept", "defer")}


def test_supposed_events_affect_the_past_only_if_they_are_backdated():
    engine = given(REVIEWER, opened("A", at="2024-01-01"), opened("B", at="2024-03-01"), decide_at="5d")
    assert engine.what_if(opened("C", "t")).affected() == ()
    assert by_case(engine.what_if(opened("C", "t", at="2024-02-01")).affected()) == {"B": ("defer", "accept")}


def test_an_undated_import_is_repeated_with_one_fit_and_decided_when_it_is_in():
    rows = [{"id": "new", "colour": "red", "size": 1, "is": ""}]
    rows += [
        {"id": f"c{number}", "colour": "red", "size": 1, "is": outcome}
        for number, outcome in enumerate(["t", "t", "outside"])
    ]
    engine = given(REVIEWER, estimator="naive-bayes")
    trisect.import_table(engine, rows, id="id", outcome="is", target="t")
    supposed = engine.what_if(without=engine.events("c0")[0].position)
    other = given(REVIEWER, estimator="naive-bayes")
    trisect.import_table(other, [row for row in rows if row["id"] != "c0"], id="id", outcome="is", target="t")
    assert supposed.position == other.position
    assert table(supposed) == table(other)
    assert by_case(supposed.affected()) == {"new": (engine.decide("new").decision, other.decide("new").decision)}


def test_an_erased_intervention_still_counts_unless_it_is_dropped():
    engine = given(REVIEWER, horizon="10d")
    engine.append(
        opened("other", at="2024-01-01", colour="blue"),
        opened("A", at="2024-01-01"),
        {"type": "acted", "case": "A", "decision": "accept", "at": "2024-01-02"},
        opened("B", at="2024-02-01"),
    )
    engine.erase("A")
    assert by_case(engine.what_if(without=3).affected()) == {"other": ("defer", None)}
    assert by_case(engine.what_if(without=5).affected()) == {"B": ("defer", "reject")}


def test_the_commands_lead_with_the_cases_that_were_hurt(run):
    with trisect.create("log.db", MODEL) as engine:
        engine.append(REVIEWER, opened("wrong", "t", at="2024-01-01"), opened("B", at="2024-02-01"))
        engine.append({"type": "withdrawn", "case": "wrong"})
    lines = run("what-if", "log.db", "--without", 3).stdout.splitlines()
    assert lines[0] == "Target t: 1 case would have been decided differently at the time"
    assert lines[3].split() == ["B", "2024-02-01", "decision", "point", "accept", "defer"]
    assert "Target t: 0 decisions would differ now" in lines

    (row,) = json.loads(run("what-if", "log.db", "--without", 3, "--json").stdout)["affected"]
    assert (row["case"], row["at"], row["before"], row["after"]) == (
        "B",
        "2024-02-01T00:00:00+00:00",
        "accept",
        "defer",
    )
    listed = csv.DictReader(io.StringIO(run("what-if", "log.db", "--without", 3, "--affected", "--csv").stdout))
    assert [row["case"] for row in listed] == ["B"]

    assert "B: accept at the decision point, but defer without event 3" in run("lineage", "log.db", "--event", 3).stdout
    assert "1 case: accept at the decision point" in run("lineage", "log.db", "--event", 3, "--limit", 0).stdout
    for name in ("g.graphml", "g.svg"):
        run("lineage", "log.db", "--event", 3, "-o", name)
    assert reached(nx.read_graphml("g.graphml"), 3) == {"B": ("accept", "defer")}


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["ratio", "scorecard"])
def test_one_wrong_offence_in_compas(estimator, tmp_path):
    with open(SHARED / "data" / "histories" / "compas.csv") as file:
        true_rows = list(csv.DictReader(file))
    victim = next(
        row for row in true_rows if row["compas_screening_date"] == "2013-01-03" and not row["r_offense_date"]
    )
    mistake = victim | {"r_offense_date": "2013-02-01", "two_year_recid": "1"}
    wrong_rows = [mistake if row is victim else row for row in true_rows]
    attributes = ["age_cat", "priors_count", "c_charge_degree"]
    for name, rows in (("wrong.db", wrong_rows), ("true.db", true_rows)):
        trisect.import_table(tmp_path / name, rows, estimator=estimator, attributes=attributes, **COMPAS)
    with trisect.connect(tmp_path / "wrong.db") as wrong, trisect.connect(tmp_path / "true.db") as true:
        cases = [row["id"] for row in true_rows]
        expected = differing(decisions_at_opening(wrong, cases), decisions_at_opening(true, cases))
        _, supposed = without_offence(wrong, victim["id"])
        assert by_case(supposed.affected()) == expected != {}
