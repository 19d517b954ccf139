"""A lineage graph for reading: step by step, with the decisions that changed together under one heading."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from trisect.engine.files.output import write_file
from trisect.engine.present.text import plain

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph

LANES = ("event", "state", "block", "decision")


@dataclass
class Item:
    """A node, or several decisions that are the same but for their case."""

    nodes: list[str]
    lane: str
    position: int
    text: str
    decision: str | None = None
    cases: list[str] = field(default_factory=list)
    count: int = 0


def outline(graph: "Graph") -> list[list[Item]]:
    """For each step, its items in the order they were made."""
    steps: defaultdict[int, dict[object, Item]] = defaultdict(dict)
    for name, node in graph.nodes(data=True):
        items = steps[node["step"]]
        if node["kind"] in LANES[:3]:
            items[name] = Item([name], node["kind"], node["position"], node["label"])
            continue
        block = next(each for each in graph.predecessors(name) if graph.nodes[each]["kind"] == "block")
        key = name if node.get("own") else (block, node["target"], node["change"])
        item = items.setdefault(key, Item([], "decision", node["position"], node["change"], node["decision"]))
        item.nodes.append(name)
        item.cases += [node["case"]] if "case" in node else []
        item.count += node.get("cases", 1)
    return [list(items.values()) for items in steps.values()]


def tree(graph: "Graph") -> Iterator[tuple[str, Item]]:
    """Each item once, under the first that leads to it within its step, after the lines that join them."""
    for items in outline(graph):
        owner = {name: item for item in items for name in item.nodes}
        children: defaultdict[int, list[Item]] = defaultdict(list)
        for item in items[1:]:
            leads = [(each, edge["kind"]) for each, edge in graph.pred[item.nodes[0]].items() if each in owner]
            parent = min(leads, key=lambda lead: lead[1] in ("holds", "then", "bears on"))[0]
            children[id(owner[parent])].append(item)
        yield "", items[0]
        yield from _below(items[0], children, "")


def _below(item: Item, children: dict[int, list[Item]], stem: str) -> Iterator[tuple[str, Item]]:
    for child in children[id(item)]:
        last = child is children[id(item)][-1]
        yield stem + ("└─ " if last else "├─ "), child
        yield from _below(child, children, stem + ("   " if last else "│  "))


def node_link(graph: "Graph") -> dict[str, object]:
    import networkx as nx

    data: dict[str, object] = nx.node_link_data(graph, edges="edges")
    return data


def write_lineage(graph: "Graph", to: str | os.PathLike[str]) -> None:
    """Write GraphML, node-link JSON or an SVG picture, as the file's name says."""
    write_file(to, _written(graph, Path(to).suffix.lower()), (".graphml", ".json", ".svg"))


def _written(graph: "Graph", suffix: str) -> Iterator[str]:
    if suffix == ".json":
        yield json.dumps(node_link(graph), indent=1) + "\n"
    elif suffix == ".svg":
        from trisect.engine.present.picture import picture

        yield picture(graph)
    else:
        import networkx as nx

        # XML cannot hold control codes at all. Doubled backslashes keep two different ids apart.
        safe = nx.relabel_nodes(graph, lambda name: plain(name.replace("\\", "\\\\")))
        for fields in (*(each for _, each in safe.nodes(data=True)), *(each for *_, each in safe.edges(data=True))):
            fields.update({key: plain(value) for key, value in fields.items() if isinstance(value, str)})
        yield '<?xml version="1.0" encoding="utf-8"?>\n'
        yield from (line + "\n" for line in nx.generate_graphml(safe))
