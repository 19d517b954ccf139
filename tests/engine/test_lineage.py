import csv
import io
import json
from xml.etree import ElementTree

import networkx as nx
import pytest
from stories import step_ends, told
from support import MODEL, NASTY, REVIEWER, given, opened

import trisect


def decided(graph, nodes=None):
    return {
        (node["position"], node["case"], node["target"], node["decision"])
        for name, node in graph.nodes(data=True)
        if node["kind"] == "decision" and (nodes is None or name in nodes)
    }


@pytest.mark.parametrize("seed", range(15))
def test_descendants_say_whom_and_ancestors_why(seed, tmp_path):
    engine, _, receipts = told(seed, length=50)
    last, everything, start = {}, set(), 2
    for end in step_ends(receipts):
        now = {(row.case, row.target): row.decision for row in engine.as_of(end).cases()}
        new_target = {target for _, target in now} - {target for _, target in last} if last else ()
        changed = {
            (end, *key, decision)
            for key, decision in now.items()
            if decision != last.get(key, "defer" if key[1] in new_target else None)
        }
        graph = engine.lineage(event=end)
        assert decided(graph, nx.descendants(graph, f"event:{start}")) == decided(graph) == changed
        last, everything, start = now, everything | changed, end + 1
    whole = engine.lineage()
    assert nx.is_directed_acyclic_graph(whole)
    assert decided(whole) == everything
    for case in {case for case, _ in last}:
        graph = engine.lineage(case, target="a")
        history = [entry for entry in engine.history(case, "a") if entry.decision]
        assert {each for each in decided(graph) if each[1] == case} == {
            (e.position, case, "a", e.decision) for e in history
        }
        latest = max(
            (name for name, node in graph.nodes(data=True) if node["kind"] == "decision" and node["case"] == case),
            key=lambda name: graph.nodes[name]["position"],
        )
        assert {f"event:{entry.event_position}" for entry in history} <= nx.ancestors(graph, latest)
        assert nx.is_directed_acyclic_graph(graph)
    for graph_of in (whole, graph):
        trisect.write_lineage(graph_of, tmp_path / "picture.svg")
        assert ElementTree.parse(tmp_path / "picture.svg").getroot().tag.endswith("svg")


def test_past_its_limit_it_counts_cases_in_a_group():
    engine = given(REVIEWER, *(opened(f"c{number}") for number in range(30)), opened("last", "t"))
    graph = engine.lineage(event=engine.position, limit=10)
    groups = [node["cases"] for _, node in graph.nodes(data=True) if node["kind"] == "group"]
    assert (len(decided(graph)), groups, graph.graph["unnamed"]) == (11, [20], 20)


def test_users_text_stays_text_in_graph_files_the_terminal_and_csv(run):
    with trisect.create("log.db", MODEL) as engine:
        engine.append(
            REVIEWER, opened(NASTY, "t", colour=NASTY) | {"note": NASTY, "by": NASTY}, opened("B", colour=NASTY)
        )
        engine.append({"type": "acted", "case": NASTY, "decision": "reject", "note": NASTY, "by": NASTY})
        graph = engine.lineage(NASTY)
    for name in ("g.graphml", "g.json", "g.svg"):
        run("lineage", "log.db", NASTY, "-o", name)
    read = nx.read_graphml("g.graphml")
    assert (len(read), read.size(), read.nodes["event:3"]["note"]) == (
        len(graph),
        graph.size(),
        NASTY.replace("\x1b", "\\x1b"),
    )
    with open("g.json") as file:
        assert nx.utils.graphs_equal(nx.node_link_graph(json.load(file), edges="edges"), graph)
    assert not [each for each in ElementTree.parse("g.svg").iter() if each.tag.endswith(("script", "img"))]
    for command in (
        ["explain", NASTY],
        ["history", NASTY, "--events"],
        ["lineage", NASTY],
        ["diff", 1],
        ["cases", "--overridden"],
    ):
        shown = run(command[0], "log.db", *command[1:]).stdout
        assert ("\x1b" in shown, "[bold]" in shown) == (False, True)
    for command in (
        ["history", NASTY, "--events"],
        ["diff", 1],
        ["cases"],
        ["regions", "--by", "colour"],
        ["what-if", "--without", 3],
    ):
        cells = [
            cell
            for row in csv.reader(io.StringIO(run(command[0], "log.db", *command[1:], "--csv").stdout))
            for cell in row
        ]
        assert any(cell.startswith("'=") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("name", "message"), [("log.db", "End it in"), ("log.json", "never overwritten"), ("no/g.svg", "folder")]
)
def test_a_graph_file_never_replaces_a_log(run, name, message):
    for each in ("log.db", "log.json"):
        trisect.create(each, MODEL).close()
    assert message in run("lineage", "log.db", "-o", name, status=2).stderr
    run("verify", "log.db")
