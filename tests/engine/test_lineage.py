"""The lineage graph against brute force, and the files that it is written to."""

import csv
import io
import json
from typing import NamedTuple
from xml.etree import ElementTree

import networkx as nx
import pytest
from stories import seeds, step_ends, told
from support import MODEL, NASTY, REVIEWER, given, opened

import trisect


class Decided(NamedTuple):
    position: int
    case: str
    target: str
    decision: str


def nodes_of_kind(graph, kind):
    return {name: node for name, node in graph.nodes(data=True) if node["kind"] == kind}


def decided(graph, among=None):
    """The decisions in the graph, or those among the named nodes."""
    decisions = set()
    for name, node in nodes_of_kind(graph, "decision").items():
        if among is None or name in among:
            decisions.add(Decided(node["position"], node["case"], node["target"], node["decision"]))
    return decisions


def changed_decisions(position, before, after):
    """Compare two tables of decisions by case and target. A target added since `before` starts out deferred."""
    new_targets = set()
    if before:
        new_targets = {target for _, target in after} - {target for _, target in before}
    changed = set()
    for (case, target), decision in after.items():
        previous = "defer" if target in new_targets else before.get((case, target))
        if decision != previous:
            changed.add(Decided(position, case, target, decision))
    return changed


def check_against_history(graph, engine, case):
    """The graph holds the case's decisions on target "a", and the latest descends from the events behind them all."""
    history = [entry for entry in engine.history(case, "a") if entry.decision]
    in_graph = {decision for decision in decided(graph) if decision.case == case}
    assert in_graph == {Decided(entry.position, case, "a", entry.decision) for entry in history}

    decision_nodes = nodes_of_kind(graph, "decision")
    positions = {name: node["position"] for name, node in decision_nodes.items() if node["case"] == case}
    latest = max(positions, key=positions.get)
    causes = {f"event:{entry.event_position}" for entry in history}
    assert causes <= nx.ancestors(graph, latest)


@pytest.mark.parametrize("seed", seeds(15))
@pytest.mark.slow
def test_descendants_say_whom_and_ancestors_why(seed, tmp_path):
    """A step's descendants are the decisions that it changed. A decision's ancestors include the events behind it."""
    engine, _, receipts = told(seed, length=50)
    decisions = {}
    every_change = set()
    start = 2
    for end in step_ends(receipts):
        before = decisions
        decisions = {(row.case, row.target): row.decision for row in engine.as_of(end).cases()}
        changed = changed_decisions(end, before, decisions)
        graph = engine.as_of(end).lineage(event=end)  # The later steps would only be replayed.
        descendants = nx.descendants(graph, f"event:{start}")
        assert decided(graph, among=descendants) == changed
        assert decided(graph) == changed
        every_change |= changed
        start = end + 1

    whole = engine.lineage()
    assert nx.is_directed_acyclic_graph(whole)
    assert decided(whole) == every_change

    for case in {case for case, _ in decisions}:
        graph = engine.lineage(case, target="a")
        check_against_history(graph, engine, case)
        assert nx.is_directed_acyclic_graph(graph)

    picture = tmp_path / "picture.svg"
    for drawn in (whole, graph):
        trisect.write_lineage(drawn, picture)
        assert ElementTree.parse(picture).getroot().tag.endswith("svg")


def test_past_its_limit_it_counts_cases_in_a_group():
    pending = [opened(f"c{number}") for number in range(30)]
    engine = given(REVIEWER, *pending, opened("last", "t"))
    graph = engine.lineage(event=engine.position, limit=10)
    group_sizes = [node["cases"] for node in nodes_of_kind(graph, "group").values()]
    assert len(decided(graph)) == 11
    assert group_sizes == [20]
    assert graph.graph["unnamed"] == 20


def csv_cells(text):
    cells = []
    for row in csv.reader(io.StringIO(text)):
        cells.extend(row)
    return cells


def test_users_text_stays_text_in_graph_files_the_terminal_and_csv(run):
    signed = {"note": NASTY, "by": NASTY}
    with trisect.create("log.db", MODEL) as engine:
        engine.append(REVIEWER, opened(NASTY, "t", colour=NASTY) | signed, opened("B", colour=NASTY))
        engine.append({"type": "acted", "case": NASTY, "decision": "reject"} | signed)
        graph = engine.lineage(NASTY)
    for name in ("g.graphml", "g.json", "g.svg"):
        run("lineage", "log.db", NASTY, "-o", name)

    from_graphml = nx.read_graphml("g.graphml")
    assert len(from_graphml) == len(graph)
    assert from_graphml.size() == graph.size()
    assert from_graphml.nodes["event:3"]["note"] == NASTY.replace("\x1b", "\\x1b")

    with open("g.json") as file:
        from_json = nx.node_link_graph(json.load(file), edges="edges")
    assert nx.utils.graphs_equal(from_json, graph)

    for element in ElementTree.parse("g.svg").iter():
        assert not element.tag.endswith(("script", "img"))

    for command, *arguments in (
        ["explain", NASTY],
        ["history", NASTY, "--events"],
        ["lineage", NASTY],
        ["diff", 1],
        ["cases", "--overridden"],
    ):
        shown = run(command, "log.db", *arguments).stdout
        assert "\x1b" not in shown
        assert "[bold]" in shown

    for command, *arguments in (
        ["history", NASTY, "--events"],
        ["diff", 1],
        ["cases"],
        ["regions", "--by", "colour"],
        ["what-if", "--without", 3],
    ):
        cells = csv_cells(run(command, "log.db", *arguments, "--csv").stdout)
        assert any(cell.startswith("'=") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("name", "message"), [("log.db", "End it in"), ("log.json", "never overwritten"), ("no/g.svg", "folder")]
)
def test_a_graph_file_never_replaces_a_log(run, name, message):
    for log in ("log.db", "log.json"):
        trisect.create(log, MODEL).close()
    assert message in run("lineage", "log.db", "-o", name, status=2).stderr
    run("verify", "log.db")
