"""Printing lineage: a graph as a tree for each step, and the flows between regions."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from trisect.engine.cli.data_output import write_fields_csv
from trisect.engine.cli.terminal import COLOURS, list_item, notice, or_blank, say, show_table
from trisect.engine.present.display_text import RegionLabels, name_cases
from trisect.engine.present.lineage_tree import LineageItem, tree
from trisect.engine.read.diff import Flow
from trisect.events.model import Model
from trisect.projections.model.naming import target_in_words

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph


def show_tree(graph: "Graph") -> None:
    """Each step's first event, and under it all that it led to."""
    if len(graph) == 0:
        notice("Nothing happened in that window.")
    for stem, item in tree(graph):
        _show_item(stem, item)


def _show_item(stem: str, item: LineageItem) -> None:
    # If the item wraps, only the lines to later items continue beside it.
    hanging = stem.replace("├─", "│ ").replace("└─", "  ") + "  "
    text = item.text
    if item.lane == "decision":
        text = name_cases(item.cases, item.count) + text
    if item.decision is not None:
        list_item(stem + text, hanging, fg=COLOURS[item.decision])
        return
    if item.lane == "event":
        text = f"{item.position}  {text}"
    if stem:
        list_item(stem + text, hanging)
    else:
        list_item(text, hanging, bold=True)


def show_flows(flows: Sequence[Flow], model: Model) -> None:
    """A table for each target. The flows of one target must be next to each other."""
    if not flows:
        notice("No case migrated in that window.")
    labels = model.labels.by_decision()
    header = ("transfer", "way", "region before", "region after", "#migrations")
    for target, target_flows in groupby(flows, key=lambda flow: flow.target):
        say(f"Target {target_in_words(model, target)}", bold=True)
        show_table(header, [_flow_row(flow, labels) for flow in target_flows], gap=False)


def _flow_row(flow: Flow, labels: RegionLabels) -> list[str]:
    way = "in" if flow.inwards else "out"
    before = "new"
    if flow.before is not None:
        before = labels[flow.before]
    return [or_blank(flow.via), way, before, labels[flow.after], f"{flow.cases:,}"]


def flows_csv(flows: Iterable[Flow]) -> None:
    """A row for each flow."""
    write_fields_csv(("target", "via", "inwards", "before", "after", "cases"), flows)
