"""The nodes of a lineage graph: their names, labels and attributes."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import networkx as nx

from trisect.events.cases import CaseEvent, Decision, Matured, Migration
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.vocabulary import AnyEvent
from trisect.events.wording import chance
from trisect.projections.changes import Change, Step
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.evidence import Block
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.points import points_in_words
from trisect.projections.narration import dated, sentence
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot

if TYPE_CHECKING:
    Graph = nx.DiGraph[str]
else:
    Graph = nx.DiGraph  # It is generic only in its type stubs.


class GrowingGraph:
    """A lineage graph of some `targets` up to a snapshot, to which steps are added in order."""

    def __init__(self, snapshot: Snapshot, targets: list[str]) -> None:
        last = snapshot.last_real_record
        self.graph = Graph(position=last.position, head=last.hash.hex(), unnamed=0, restated=snapshot.late_events)
        self.targets = targets
        self.model_has_several_targets = len(snapshot.rulebook.places) > 1
        self._last_in_series: dict[Hashable, str] = {}

    def link(self, source: str, end: str, kind: str, **attributes: str) -> None:
        """Add an edge between two nodes."""
        self.graph.add_edge(source, end, kind=kind, **attributes)

    def extend_series(self, series: Hashable, node: str) -> None:
        """Make a node follow the last one in its series, such as the states of one case."""
        previous = self._last_in_series.get(series)
        if previous is not None:
            self.link(previous, node, "then")
        self._last_in_series[series] = node


class StepNodes:
    """Adds the nodes of one step to a graph. Each method adds its node unless it is there, and gives its name."""

    def __init__(self, growing: GrowingGraph, snapshot: Snapshot, step: Step) -> None:
        self._growing = growing
        self._graph = growing.graph
        self.start = step.position - len(step.events) + 1
        """The position at which the step begins."""
        self.before = snapshot.at(self.start - 1)
        self.now = snapshot.at(step.position)
        self.judge = Judge(self.now)
        self.blocks: list[str] = []
        """The block nodes that have been added for this step."""

    def event(self, position: int, event: AnyEvent) -> str:
        """An event. One that matures a case is linked to the case's opening, if the graph has that."""
        name = event_name(position)
        label = event_label(event, self.judge.rulebook.model)
        self._add(name, "event", position, label, event_attributes(event))
        if isinstance(event, Matured):
            opening = event_name(self.now.record(position).cause)
            if opening in self._graph:
                self._growing.link(opening, name, "derives")
        return name

    def state(self, stay: Stay) -> str:
        """A case's outcome and block from a position on."""
        if stay.block is None:
            label = f"{stay.case}: withdrawn"
        else:
            label = f"{stay.case}: {stay.outcome}, in block {stay.block}"
        attributes = {"case": stay.case, "outcome": stay.outcome, "block": stay.block, "evidence": bool(stay.evidence)}
        return self._add(state_name(stay), "state", stay.position, label, attributes, series=("state", stay.case))

    def block(self, number: int) -> str:
        """A block's counts at the end of the step."""
        name = block_name(number, self.now.position)
        if name in self._graph:
            return name
        self.blocks.append(name)
        block = self.now.block(number)
        rulebook = self.judge.rulebook
        shares = [self._share_text(block, target) for target in self._growing.targets if target in rulebook.places]
        label = f"block {number}: {'; '.join(shares)}"
        attributes = {
            "block": number,
            "where": describe(rulebook.partition.where(block.key)),
            "cases": block.cases,
            "evidence_count": block.evidence,
        }
        return self._add(name, "block", self.now.position, label, attributes, series=("block", number))

    def decision(self, case: str, target: str, old: Decision | None, new: Decision) -> str:
        """A case's new decision. `old` is None for its first."""
        name = f"decision:{case}@{self.now.position}"
        if self._growing.model_has_several_targets:
            name += f"/{self.judge.rulebook.places[target]}"
        change = self._change_text(target, old, new)
        attributes = {"decision": new, "case": case, "target": target, "before": old, "change": change}
        series = ("decision", case, target)
        return self._add(name, "decision", self.now.position, case + change, attributes, series)

    def group(self, change: Change, named: int) -> str:
        """The cases of a change that are left when `named` of them have a node of their own."""
        place = self.judge.rulebook.places[change.target]
        name = f"group:{change.block}@{self.now.position}/{place}/{change.before}"
        cases = change.cases - named
        self._graph.graph["unnamed"] += cases
        change_text = self._change_text(change.target, change.before, change.after)
        label = counted(cases, "more case" if named else "case") + change_text
        attributes = {
            "change": change_text,
            "cases": cases,
            "target": change.target,
            "before": change.before,
            "decision": change.after,
        }
        return self._add(name, "group", self.now.position, label, attributes)

    def _add(
        self, name: str, kind: str, position: int, label: str, attributes: Mapping[str, object], series: Hashable = None
    ) -> str:
        if name in self._graph:
            return name
        known = {key: value for key, value in attributes.items() if value is not None}  # GraphML cannot hold None.
        self._graph.add_node(name, kind=kind, position=self.now.cite(position), step=self.start, label=label, **known)
        if series is not None:
            self._growing.extend_series(series, name)
        return name

    def _share_text(self, block: Block, target: str) -> str:
        judgement = self.judge(block, target)
        text = f"p {chance(judgement.probability)}"
        if judgement.points is not None:
            text = f"{points_in_words(judgement.points)}, {text}"
        elif goes_by_counts(self.judge.rulebook.model):
            text = f"{judgement.share.k:,} of {judgement.share.n:,}, {text}"
        if len(self._growing.targets) > 1:
            return f"{target} {text}"
        return text

    def _change_text(self, target: str, old: Decision | None, new: Decision) -> str:
        """What follows a case's id in a label, such as ": defer → accept" or " for fraud: accept"."""
        labels = self.judge.rulebook.model.labels.by_decision()
        text = labels[new]
        if old is not None:
            text = f"{labels[old]} → {text}"
        if len(self._growing.targets) > 1:
            return f" for {target_in_words(self.judge.rulebook.model, target)}: {text}"
        return f": {text}"


def block_name(number: int, position: int) -> str:
    """The name of a block's node, whether or not the graph has it."""
    return f"block:{number}@{position}"


def state_name(stay: Stay) -> str:
    """The name of a stay's node, whether or not the graph has it."""
    return f"state:{stay.case}@{stay.position}"


def event_name(position: int | None) -> str:
    """The name of an event's node, whether or not the graph has it."""
    return f"event:{position}"


def event_label(event: AnyEvent, model: Model) -> str:
    """An event's date and what it says."""
    return dated(event) + sentence(event, model.labels)


def event_attributes(event: AnyEvent) -> dict[str, str]:
    """Those of an event's attributes that it has."""
    attributes: dict[str, str | None] = {"type": event.type}
    if event.at is not None:
        attributes["at"] = event.at.isoformat()
    attributes["by"] = event.by
    attributes["note"] = event.note
    if isinstance(event, CaseEvent):
        attributes["case"] = event.case
    if isinstance(event, Migration):
        attributes["via"] = event.via
    return {key: value for key, value in attributes.items() if value is not None}
