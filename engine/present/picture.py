"""A lineage graph as an SVG picture: a lane for each kind of node, and time running down."""

from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len

from trisect.engine.present.lineage_tree import LANES, Item, outline
from trisect.engine.present.rendering import clipped, templates
from trisect.engine.present.text import some
from trisect.events.errors import counted
from trisect.projections.lineage import Graph

MOST_STEPS = 40
_MOST_IN_LANE = 8
_LANES = dict(zip(LANES, ((46, 270), (348, 160), (540, 220), (792, 202)), strict=True))
"""Each one's left edge and width."""
_LINE, _LETTER, _GAP = 15, 6.7, 7


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    lines: list[str]
    item: Item


def _lines(item: Item, width: int) -> list[str]:
    text = clipped(f"{some(item.cases[:3], item.count)}{item.text}" if item.lane == "decision" else item.text)
    return wrap(text, int((width - 18) / _LETTER * len(text) / cell_len(text)), max_lines=4, placeholder=" …")


def picture(graph: Graph) -> str:
    """The first step and the last ones, if there are many."""
    steps, rules, y = outline(graph), [], 40
    boxes: dict[str, Box] = {}
    left_out = [counted(len(steps) - MOST_STEPS, "step") + " after the first"] if len(steps) > MOST_STEPS else []
    crowded = 0
    for items in steps[:1] + steps[1:][1 - MOST_STEPS :]:
        rules.append(y - 6)
        bottoms = []
        for lane, (x, width) in _LANES.items():
            here, below = [item for item in items if item.lane == lane], y
            crowded += len(here[_MOST_IN_LANE:])
            for item in here[:_MOST_IN_LANE]:
                lines = _lines(item, width)
                box = Box(x, below, width, len(lines) * _LINE + 10, lines, item)
                boxes.update(dict.fromkeys(item.nodes, box))
                below += box.height + _GAP
            bottoms.append(below)
        y = max(bottoms) + 8
    left_out += [counted(crowded, "node") + " from crowded steps"] * bool(crowded)
    edges = dict.fromkeys(
        _path(boxes[source], boxes[end])
        for source, end, edge in graph.edges(data=True)
        if source in boxes and end in boxes and _drawn(boxes[source], boxes[end], edge["kind"])
    )
    return (
        templates()
        .get_template("lineage.svg")
        .render(
            boxes={id(box): box for box in boxes.values()}.values(),
            edges=edges,
            rules=rules,
            lanes=_LANES,
            height=y + 22 * bool(left_out),
            left_out=" and ".join(left_out),
        )
    )


def _drawn(source: Box, end: Box, kind: str) -> bool:
    """Time is shown by the order of the steps, and a case's decision is reached through its block."""
    return (
        kind not in ("then", "holds")
        and source is not end
        and (kind != "derives" or end.item.position - source.item.position < 4)
    )


def _path(source: Box, end: Box) -> str:
    start, finish = source.y + min(source.height // 2, 13), end.y + min(end.height // 2, 13)
    if source.x == end.x:
        return f"M{source.x + 20},{end.y - _GAP} V{end.y}"
    left, right = source.x + source.width, end.x
    return f"M{left},{start} H{right - 30} C{right - 12},{start} {right - 22},{finish} {right},{finish}"
