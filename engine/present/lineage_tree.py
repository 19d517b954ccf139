"""A lineage graph for reading: step by step, with the decisions that changed together under one heading."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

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
