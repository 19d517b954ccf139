"""A lineage graph as an SVG picture: a lane for each kind of node, and time running down. Lengths are in pixels."""

from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len

from trisect.engine.present.display_text import name_cases
from trisect.engine.present.lineage_tree import LineageItem, items_by_step
from trisect.engine.present.rendering import clipped, render
from trisect.events.errors import counted
from trisect.projections.lineage import Graph

MOST_STEPS = 40
_MOST_IN_LANE = 8
_MOST_CASES_NAMED = 3
_LONGEST_DERIVATION = 3
"""An event is joined to one that it derives only if that is within so many positions."""

_TITLES_HEIGHT = 40
_FOOTNOTE_HEIGHT = 22
_LINE_HEIGHT = 15
_LETTER_WIDTH = 6.7
_PADDING_WIDTH = 18
_PADDING_HEIGHT = 10
_BOX_GAP = 7
_STEP_GAP = 8


class Lane(NamedTuple):
    """The column of the picture that holds one kind of item."""

    kind: str
    title: str
    x: int
    width: int


_LANES = (
    Lane("event", "Event", x=46, width=270),
    Lane("state", "Case", x=348, width=160),
    Lane("block", "Block", x=540, width=220),
    Lane("decision", "Decision", x=792, width=202),
)


class Box(NamedTuple):
    """An item as it is drawn."""

    x: int
    y: int
    width: int
    height: int
    lines: list[str]
    item: LineageItem


class _Canvas:
    """Places steps one below another."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self.dividers: list[int] = []
        self.height = _TITLES_HEIGHT
        self.crowded_out = 0

    def add_step(self, items: list[LineageItem]) -> None:
        self.dividers.append(self.height - 6)
        bottoms = [self._fill_lane(lane, items) for lane in _LANES]
        self.height = max(bottoms) + _STEP_GAP

    def _fill_lane(self, lane: Lane, items: list[LineageItem]) -> int:
        """Stack the step's items of one kind, and return where the stack ends."""
        in_lane = [item for item in items if item.lane == lane.kind]
        self.crowded_out += len(in_lane[_MOST_IN_LANE:])
        y = self.height
        for item in in_lane[:_MOST_IN_LANE]:
            lines = _wrapped(item, lane.width)
            height = len(lines) * _LINE_HEIGHT + _PADDING_HEIGHT
            self.boxes.append(Box(x=lane.x, y=y, width=lane.width, height=height, lines=lines, item=item))
            y += height + _BOX_GAP
        return y


def picture(graph: Graph) -> str:
    """The graph as SVG text. Of many steps it shows the first and the latest, and a footnote says what is missing."""
    steps = items_by_step(graph)
    skipped = max(0, len(steps) - MOST_STEPS)
    canvas = _Canvas()
    for items in steps[:1] + steps[1 + skipped :]:
        canvas.add_step(items)

    left_out = []
    if skipped:
        left_out.append(f"{counted(skipped, 'step')} after the first")
    if canvas.crowded_out:
        left_out.append(f"{counted(canvas.crowded_out, 'node')} from crowded steps")
    height = canvas.height
    if left_out:
        height += _FOOTNOTE_HEIGHT

    return render(
        "lineage.svg",
        lanes=_LANES,
        dividers=canvas.dividers,
        boxes=canvas.boxes,
        arrows=_arrows(graph, canvas.boxes),
        height=height,
        left_out=" and ".join(left_out),
    )


def _wrapped(item: LineageItem, width: int) -> list[str]:
    text = item.text
    if item.lane == "decision":
        text = name_cases(item.cases[:_MOST_CASES_NAMED], item.count) + text
    text = clipped(text)
    narrow_letters = (width - _PADDING_WIDTH) / _LETTER_WIDTH
    # Fewer fit on a line if some are wide, as in Chinese.
    letters = int(narrow_letters * len(text) / cell_len(text))
    return wrap(text, letters, max_lines=4, placeholder=" …")


def _arrows(graph: Graph, boxes: list[Box]) -> list[str]:
    """The SVG path of each arrow. Edges between the same two boxes share one."""
    box_of: dict[str, Box] = {}
    for box in boxes:
        box_of.update(dict.fromkeys(box.item.nodes, box))
    paths = []
    for source, end, edge in graph.edges(data=True):
        if source in box_of and end in box_of and _is_drawn(box_of[source], box_of[end], edge["kind"]):
            paths.append(_path(box_of[source], box_of[end]))
    return list(dict.fromkeys(paths))


def _is_drawn(source: Box, end: Box, kind: str) -> bool:
    # Time is shown by the order of the steps, and a case's decision is reached through its block.
    if kind in ("then", "holds") or source is end:
        return False
    if kind == "derives":
        return end.item.position - source.item.position <= _LONGEST_DERIVATION
    return True


def _path(source: Box, end: Box) -> str:
    """Straight down within a lane. To another lane it runs level, then curves."""
    if source.x == end.x:
        return f"M{source.x + 20},{end.y - _BOX_GAP} V{end.y}"
    start_x = source.x + source.width
    start_y = _first_line_y(source)
    end_y = _first_line_y(end)
    return f"M{start_x},{start_y} H{end.x - 30} C{end.x - 12},{start_y} {end.x - 22},{end_y} {end.x},{end_y}"


def _first_line_y(box: Box) -> int:
    return box.y + min(box.height // 2, 13)
