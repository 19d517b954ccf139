"""Lineage: a directed acyclic graph from events, through cases' states and blocks' counts, to decisions.

    event → state → block → decision        a case changes, and so do the blocks it leaves and enters
    event → block → decision                the panel, the model, a fit or an assessment changes

Each state follows the case's state before, each block its earlier counts, and each decision the one it replaces.
This module chooses the nodes and links them; `lineage_nodes` names and labels them.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from trisect.events.cases import DEFER, CaseEvent, Decision, Migration
from trisect.events.errors import InvalidInput
from trisect.projections.changes import Change, Step, last_step, steps
from trisect.projections.judge import Judge
from trisect.projections.lineage_nodes import Graph, GrowingGraph, StepNodes, block_name, state_name
from trisect.projections.storage.journeys import journey
from trisect.projections.storage.late_events import Cut
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

__all__ = ["Graph", "of_case", "of_window"]

MAX_STEPS = 50_000


def of_case(snapshot: Snapshot, case: str, targets: list[str], after: Cut, limit: int) -> Graph:
    """A case's own steps with all that they changed, and the other steps that changed its decision.

    `after`, `limit` and the error are as for `of_window`. Raises NotFound if the case has never been opened.
    """
    stays = journey(snapshot, case)
    step_ends = {snapshot.step_end(stay.position) for stay in stays}
    for target in targets:
        course = Timeline(snapshot, target).course(stays)
        step_ends.update(turn.position for turn in course)
    in_window = sorted(end for end in step_ends if not after.covers(end))
    _check_size(len(in_window))
    chosen = [last_step(snapshot.at(end)) for end in in_window]
    return _LineageBuilder(snapshot, chosen, targets, focus=case, limit=limit).build()


def of_window(snapshot: Snapshot, targets: list[str], after: Cut, limit: int) -> Graph:
    """Every step after a point, with all that it changed.

    Of the decisions of cases that a step does not name, the first `limit` get a node each. The rest are counted in
    groups. Raises InvalidInput if the graph would span more than MAX_STEPS.
    """
    _check_size(snapshot.position - after.events)
    chosen = [step for step in steps(snapshot, after.position) if not after.covers(step.position)]
    return _LineageBuilder(snapshot, chosen, targets, focus=None, limit=limit).build()


def _check_size(count: int) -> None:
    if count > MAX_STEPS:
        raise InvalidInput(
            f"that lineage would span {count:,} events, and the most is {MAX_STEPS:,}. "
            "Name a case or an event, or a later point to start from."
        )


class _LineageBuilder:
    """Builds the graph of some steps. With a `focus`, it is the lineage of that case."""

    def __init__(
        self, snapshot: Snapshot, chosen: list[Step], targets: list[str], *, focus: str | None, limit: int
    ) -> None:
        self._snapshot = snapshot
        self._steps = chosen
        self._targets = targets
        self._focus = focus
        self._names_left = limit
        self._growing = GrowingGraph(snapshot, targets)
        self._link = self._growing.link
        self._visits = _visits(snapshot, self._blocks_with_changes())

    def build(self) -> Graph:
        for step in self._steps:
            self._add_step(step)
        return self._growing.graph

    def _shows_all_of(self, step: Step) -> bool:
        """A case's lineage shows all that its own steps did, but of other steps only what they did to it."""
        return self._focus is None or _case_named_by(step) == self._focus

    def _changes_to_others(self, step: Step) -> list[Change]:
        """What the step did, for the targets that are shown, to the cases that it does not name."""
        return [change for change in step.changes if change.case is None and change.target in self._targets]

    def _blocks_with_changes(self) -> set[int]:
        """The blocks whose cases may have to be named."""
        blocks: set[int] = set()
        for step in filter(self._shows_all_of, self._steps):
            blocks.update(change.block for change in self._changes_to_others(step))
        return blocks

    def _add_step(self, step: Step) -> None:
        nodes = StepNodes(self._growing, self._snapshot, step)
        event_nodes = [nodes.event(position, event) for position, event in enumerate(step.events, nodes.start)]
        first_node, *derived_nodes = event_nodes
        for node in derived_nodes:
            self._link(first_node, node, "derives")

        case = _case_named_by(step)
        stay = None if case is None else nodes.now.stay(case)
        if stay is not None:
            self._add_states(nodes, step, event_nodes, stay.case)
            self._add_blocks_touched(nodes, stay)

        if self._shows_all_of(step):
            if stay is not None:
                self._add_own_decisions(nodes, stay)
            for change in self._changes_to_others(step):
                self._add_decisions_of_others(nodes, change, named_case=case)
        else:
            self._add_effect_on_focus(nodes, first_node)

        if stay is not None:
            self._link_family(nodes, step, stay)
        for node, event in zip(event_nodes, step.events, strict=True):
            if not isinstance(event, CaseEvent):
                for block_node in nodes.blocks:
                    self._link(node, block_node, "bears on")

    def _add_states(self, nodes: StepNodes, step: Step, event_nodes: list[str], case: str) -> None:
        """Link each of the step's events about the case to the state in which it left the case."""
        for position, (event, node) in enumerate(zip(step.events, event_nodes, strict=True), nodes.start):
            if not isinstance(event, CaseEvent):
                continue
            stay = self._snapshot.at(position).stay(case)
            if stay is None:
                continue
            if isinstance(event, Migration) and event.via:
                self._link(node, nodes.state(stay), event.type, via=event.via)
            else:
                self._link(node, nodes.state(stay), event.type)

    def _add_blocks_touched(self, nodes: StepNodes, stay: Stay) -> None:
        """Link a case's last state in the step to the blocks whose counts it changed."""
        state = nodes.state(stay)
        earlier = nodes.before.stay(stay.case)
        if earlier is not None and earlier.block == stay.block:
            counts_differently = earlier.outcome != stay.outcome or earlier.evidence != stay.evidence
            if stay.block is not None and counts_differently:
                self._link(state, nodes.block(stay.block), "counts in")
            return
        if earlier is not None and earlier.block is not None:
            self._link(state, nodes.block(earlier.block), "leaves")
        if stay.block is not None:
            self._link(state, nodes.block(stay.block), "enters")

    def _link_family(self, nodes: StepNodes, step: Step, stay: Stay) -> None:
        """A case's outcome also counts in the blocks that differ from its own only in their numbers."""
        if not nodes.judge.rulebook.partition.numbers:
            return
        state = nodes.state(stay)
        for change in step.changes:
            block = block_name(change.block, nodes.now.position)
            if change.reason == "peer" and block in nodes.blocks and not self._growing.graph.has_edge(state, block):
                self._link(state, block, "counts in")

    def _add_effect_on_focus(self, nodes: StepNodes, event_node: str) -> None:
        """Add what a step that does not name the focus did to it."""
        assert self._focus is not None
        stay = nodes.now.stay(self._focus)
        if stay is None or stay.block is None:
            return
        if stay.position >= nodes.start:  # Only a change of partition gives a stay to a case that it does not name.
            state = nodes.state(stay)
            self._link(event_node, state, "repartitions")
            self._link(state, nodes.block(stay.block), "enters")
        self._add_own_decisions(nodes, stay)

    def _add_own_decisions(self, nodes: StepNodes, stay: Stay) -> None:
        """Add those of one case's decisions that are new in the step, its first included."""
        if stay.block is None:
            return
        graph = self._growing.graph
        for target in self._targets:
            if target not in nodes.judge.rulebook.places:
                continue
            old = _decision(nodes.before, stay.case, target)
            new = nodes.judge.decision(nodes.now.block(stay.block), target)
            if old == new:
                continue
            node = nodes.decision(stay.case, target, old, new)
            graph.nodes[node]["own"] = True
            self._link(nodes.block(stay.block), node, "decides")
            state = state_name(stay)
            if state in graph:
                self._link(state, node, "holds")

    def _add_decisions_of_others(self, nodes: StepNodes, change: Change, named_case: str | None) -> None:
        """Add a node for each case of a change while the limit allows, and then one for the rest."""
        block_node = nodes.block(change.block)
        room = min(self._names_left, change.cases)
        cases = list(islice(self._cases_of(nodes, change, named_case), room))
        self._names_left -= len(cases)
        for case in cases:
            self._link(block_node, nodes.decision(case, change.target, change.before, change.after), "decides")
        if len(cases) < change.cases:
            self._link(block_node, nodes.group(change, named=len(cases)), "decides")

    def _cases_of(self, nodes: StepNodes, change: Change, named_case: str | None) -> Iterator[str]:
        """The cases that a change counts. The one that the step names is never among them."""
        position = nodes.now.position
        repartitioned = nodes.before.fit.partition != nodes.now.fit.partition
        for case, start, until in self._visits[change.block]:
            if not start <= position < until or case == named_case:
                continue
            if repartitioned:
                # The block's cases came from several others, so they did not all have the same decision.
                old = _decision(nodes.before, case, change.target) or DEFER
                if old != change.before:
                    continue
            yield case


class _Visit(NamedTuple):
    """A case was in a block from the position `start`, up to but not including `until`."""

    case: str
    start: int
    until: int


def _visits(snapshot: Snapshot, blocks: set[int]) -> defaultdict[int, list[_Visit]]:
    """Who has been in each of the blocks, and when. One pass over the stays finds them all."""
    visits: defaultdict[int, list[_Visit]] = defaultdict(list)
    if not blocks:
        return visits
    for case, same_case in groupby(snapshot.journeys_through(blocks), key=attrgetter("case")):
        stays = list(same_case)
        ends = [stay.position for stay in stays[1:]]
        ends.append(snapshot.position + 1)
        for stay, until in zip(stays, ends, strict=True):
            if stay.block in blocks:
                visits[stay.block].append(_Visit(case, stay.position, until))
    return visits


def _case_named_by(step: Step) -> str | None:
    event = step.events[0]
    if isinstance(event, CaseEvent):
        return event.case
    return None


def _decision(snapshot: Snapshot, case: str, target: str) -> Decision | None:
    """A case's decision; None if the case is not open, or the target is yet to be declared."""
    stay = snapshot.stay(case)
    if stay is None or stay.block is None or target not in snapshot.rulebook.places:
        return None
    return Judge(snapshot).decision(snapshot.block(stay.block), target)
