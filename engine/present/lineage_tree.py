"""A lineage graph for reading: step by step, with the decisions that changed together under one heading."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph

_WEAK_EDGES = ("holds", "then", "bears on")
"""An item hangs from an edge of these kinds only if no other edge leads to it."""


@dataclass(eq=False)
class LineageItem:
    """One node, or several decisions that are the same but for their case."""

    nodes: list[str]
    lane: str
    """What it stands for: "event", "state", "block" or "decision"."""
    position: int
    text: str
    """For decisions, the words that follow the names of their cases."""
    decision: str | None = None
    cases: list[str] = field(default_factory=list)
    """The cases of its decisions, as far as the graph names them."""
    count: int = 0
    """How many cases its decisions cover, named or not."""


_Children = Mapping[LineageItem, list[LineageItem]]


def items_by_step(graph: "Graph") -> list[list[LineageItem]]:
    """For each step, its items in the order they were made. The first is the event that began the step."""
    steps: defaultdict[int, dict[object, LineageItem]] = defaultdict(dict)
    for name, node in graph.nodes(data=True):
        items = steps[node["step"]]
        if node["kind"] in ("event", "state", "block"):
            items[name] = LineageItem(nodes=[name], lane=node["kind"], position=node["position"], text=node["label"])
        else:
            _add_decision(items, _heading_key(graph, name, node), name, node)
    return [list(items.values()) for items in steps.values()]


def _heading_key(graph: "Graph", name: str, node: Mapping[str, Any]) -> object:
    """Decisions share a heading if one block or event bore on them alike. A case's own decision stands alone."""
    if node.get("own"):
        return name
    if "occasion" in node:
        return next(graph.predecessors(name)), node["change"]
    block = next(source for source in graph.predecessors(name) if graph.nodes[source]["kind"] == "block")
    return block, node["target"], node["change"]


def _add_decision(items: dict[object, LineageItem], key: object, name: str, node: Mapping[str, Any]) -> None:
    """The node is one case's decision, or a group of cases that are only counted."""
    if key not in items:
        items[key] = LineageItem(
            nodes=[], lane="decision", position=node["position"], text=node["change"], decision=node.get("decision")
        )
    item = items[key]
    item.nodes.append(name)
    if "case" in node:
        item.cases.append(node["case"])
    item.count += node.get("cases", 1)


def tree(graph: "Graph") -> Iterator[tuple[str, LineageItem]]:
    """A tree for each step, from top to bottom: the guide lines to draw before an item, and the item.

    Each item appears once, under the first item of its step that leads to it.
    """
    for items in items_by_step(graph):
        root = items[0]
        yield "", root
        yield from _descendants(root, _children(graph, items), stem="")


def _children(graph: "Graph", items: list[LineageItem]) -> _Children:
    item_of: dict[str, LineageItem] = {}
    for item in items:
        item_of.update(dict.fromkeys(item.nodes, item))
    children: defaultdict[LineageItem, list[LineageItem]] = defaultdict(list)
    for item in items[1:]:
        children[_parent(graph, item, item_of)].append(item)
    return children


def _parent(graph: "Graph", item: LineageItem, item_of: Mapping[str, LineageItem]) -> LineageItem:
    edges = graph.pred[item.nodes[0]]
    sources = [source for source in edges if source in item_of]
    for source in sources:
        if edges[source]["kind"] not in _WEAK_EDGES:
            return item_of[source]
    return item_of[sources[0]]


def _descendants(item: LineageItem, children: _Children, stem: str) -> Iterator[tuple[str, LineageItem]]:
    siblings = children.get(item, [])
    for child in siblings:
        if child is siblings[-1]:
            yield stem + "└─ ", child
            yield from _descendants(child, children, stem + "   ")
        else:
            yield stem + "├─ ", child
            yield from _descendants(child, children, stem + "│  ")
