"""Lineage: a directed acyclic graph from events, through cases' states and blocks' counts, to decisions.

    event → state → block → decision        a case changes, and so do the blocks it leaves and enters
    event → block → decision                the panel, the model, a fit or an assessment changes

Each state follows the case's state before, each block its earlier counts, and each decision the one it replaces.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import networkx as nx

from trisect.events.cases import DEFER, CaseEvent, Decision, Migration
from trisect.events.conditions import describe
from trisect.events.errors import InvalidInput, counted
from trisect.events.wording import chance
from trisect.projections.changes import Change, Step, last_step, steps
from trisect.projections.judge import Judge
from trisect.projections.narration import dated, sentence
from trisect.projections.storage.journeys import journey
from trisect.projections.storage.snapshot import Snapshot, Stay
from trisect.projections.timeline import Timeline

if TYPE_CHECKING:
    Graph = nx.DiGraph[str]
else:
    Graph = nx.DiGraph

MAX_STEPS = 50_000


def of_case(snapshot: Snapshot, case: str, targets: list[str], after: int, limit: int) -> Graph:
    """Its own steps with all that they changed, and the other steps that changed its decision."""
    stays = journey(snapshot, case)
    ends = {snapshot.step_end(stay.position) for stay in stays}
    ends |= {turn.position for target in targets for turn in Timeline(snapshot, target).course(stays)}
    _check_size(len(wanted := sorted(end for end in ends if end > after)))
    found = [last_step(snapshot.at(end)) for end in wanted]
    return _Builder(snapshot, targets, case).build(found, limit)


def of_window(snapshot: Snapshot, targets: list[str], after: int, limit: int) -> Graph:
    _check_size(snapshot.position - after)
    return _Builder(snapshot, targets, None).build(list(steps(snapshot, after)), limit)


def _check_size(count: int) -> None:
    if count > MAX_STEPS:
        raise InvalidInput(
            f"that lineage would span {count:,} events, and the most is {MAX_STEPS:,}. "
            "Name a case or an event, or a later point to start from."
        )


class _Builder:
    def __init__(self, snapshot: Snapshot, targets: list[str], focus: str | None) -> None:
        self._snapshot, self._targets, self._focus = snapshot, targets, focus
        self._graph = Graph(position=snapshot.position, head=snapshot.record(snapshot.position).hash.hex())
        self._last: dict[tuple[object, ...], str] = {}
        self._blocks_made: list[str] = []
        self._start = 0

    def build(self, found: list[Step], limit: int) -> Graph:
        """At most `limit` decisions of other cases get a node each. The rest are counted in groups."""
        wanted = [(step, [each for each in step.changes if each.target in self._targets]) for step in found]
        blocks = {each.block for step, changes in wanted for each in changes if not each.case and self._whole(step)}
        self._visits = _visits(self._snapshot, blocks)
        self._room, self._graph.graph["unnamed"] = limit, 0
        for step, changes in wanted:
            self._step(step, changes)
        return self._graph

    def _whole(self, step: Step) -> bool:
        """A case's lineage shows all that its own steps did, but of other steps only what they did to it."""
        return self._focus is None or getattr(step.events[0], "case", None) == self._focus

    def _node(self, name: str, kind: str, position: int, label: str, series: tuple[object, ...], **more: Any) -> str:
        """A node, after the last one of its series."""
        if name not in self._graph:
            known = {key: value for key, value in more.items() if value is not None}
            self._graph.add_node(name, kind=kind, position=position, step=self._start, label=label, **known)
            if series and (earlier := self._last.get(series)):
                self._edge(earlier, name, "then")
            self._last[series] = name
        return name

    def _edge(self, source: str, end: str, kind: str) -> None:
        self._graph.add_edge(source, end, kind=kind)

    def _step(self, step: Step, changes: list[Change]) -> None:
        now, start = self._snapshot.at(step.position), step.position - len(step.events) + 1
        before, judge, first = now.at(start - 1), Judge(now), step.events[0]
        self._blocks_made, self._start = [], start
        events = [self._event(now, position, event) for position, event in enumerate(step.events, start)]
        for derived in events[1:]:
            self._edge(events[0], derived, "derives")
        if named := now.stay(first.case) if isinstance(first, CaseEvent) else None:
            self._case_step(before, now, judge, step, events, named)
        if self._whole(step):
            for change in changes:
                if not change.case:
                    self._others(before, now, judge, change, but=named and named.case)
        elif mine := now.stay(self._focus or ""):
            if mine.position >= start:
                self._edge(events[0], state := self._state(mine), "repartitions")
                self._edge(state, self._block(now, judge, mine.block or 0), "enters")
            self._own_decisions(before, now, judge, mine)
        for node, event in zip(events, step.events, strict=True):
            for block in () if isinstance(event, CaseEvent) else self._blocks_made:
                self._edge(node, block, "bears on")

    def _event(self, now: Snapshot, position: int, event: Any) -> str:
        fields = {"type": event.type, "at": event.at and event.at.isoformat(), "by": event.by, "note": event.note}
        fields |= {"case": getattr(event, "case", None), "via": event.via if isinstance(event, Migration) else None}
        label = dated(event) + sentence(event, now.rulebook.model.labels)
        name = self._node(f"event:{position}", "event", position, label, (), **fields)
        if event.type == "matured" and (opening := f"event:{now.record(position).cause}") in self._graph:
            self._edge(opening, name, "derives")
        return name

    def _state(self, stay: Stay) -> str:
        where = f"{stay.outcome}, in block {stay.block}" if stay.block else "withdrawn"
        fields = {"case": stay.case, "outcome": stay.outcome, "block": stay.block, "evidence": bool(stay.evidence)}
        name = f"state:{stay.case}@{stay.position}"
        return self._node(name, "state", stay.position, f"{stay.case}: {where}", ("state", stay.case), **fields)

    def _block(self, now: Snapshot, judge: Judge, number: int) -> str:
        if (name := f"block:{number}@{now.position}") in self._graph:
            return name
        block = now.block(number)
        self._blocks_made.append(name)
        counts = "; ".join(
            f"{f'{target} ' * (len(self._targets) > 1)}{share.k:,} of {share.n:,}, p {chance(p)}"
            for target in self._targets
            if target in judge.rulebook.places
            for _, p, _, share, _ in [judge(block, target)]
        )
        where = describe(judge.rulebook.partition.where(block.key))
        fields = {"block": number, "where": where, "cases": block.cases, "evidence_count": block.evidence}
        return self._node(name, "block", now.position, f"block {number}: {counts}", ("block", number), **fields)

    def _case_step(
        self, before: Snapshot, now: Snapshot, judge: Judge, step: Step, events: list[str], last: Stay
    ) -> None:
        was = before.stay(last.case)
        for position, event, node in zip(
            range(before.position + 1, now.position + 1), step.events, events, strict=True
        ):
            if isinstance(event, CaseEvent) and (stay := now.at(position).stay(last.case)):
                via = event.via if isinstance(event, Migration) else None
                self._graph.add_edge(node, self._state(stay), kind=event.type, **({"via": via} if via else {}))
        state, left = self._state(last), was.block if was else None
        if left and left != last.block:
            self._edge(state, self._block(now, judge, left), "leaves")
        if last.block and (left != last.block or (was and was[3:5] != last[3:5])):
            self._edge(state, self._block(now, judge, last.block), "counts in" if left == last.block else "enters")
        if self._whole(step):
            self._own_decisions(before, now, judge, last)

    def _own_decisions(self, before: Snapshot, now: Snapshot, judge: Judge, stay: Stay) -> None:
        """Those of one case that are new, its first included."""
        for target in self._targets:
            if stay.block and target in judge.rulebook.places:
                old, new = _decision(before, stay.case, target), judge.decision(now.block(stay.block), target)
                if old != new:
                    node = self._decided(now, judge, stay.case, target, old, new)
                    self._graph.nodes[node]["own"] = True
                    self._edge(self._block(now, judge, stay.block), node, "decides")
                    if (state := f"state:{stay.case}@{stay.position}") in self._graph:
                        self._edge(state, node, "holds")

    def _decided(self, now: Snapshot, judge: Judge, case: str, target: str, old: Decision | None, new: Decision) -> str:
        change, name = self._turn(judge, target, old, new), f"decision:{case}@{now.position}"
        label, fields = f"{case}{change}", {"case": case, "target": target, "before": old, "change": change}
        name += f"/{judge.rulebook.places[target]}" * (len(self._snapshot.rulebook.places) > 1)
        return self._node(name, "decision", now.position, label, ("decision", case, target), decision=new, **fields)

    def _turn(self, judge: Judge, target: str, old: Decision | None, new: Decision) -> str:
        labels = judge.rulebook.model.labels.by_decision()
        return f"{f' for {target}' * (len(self._targets) > 1)}: {f'{labels[old]} → ' if old else ''}{labels[new]}"

    def _others(self, before: Snapshot, now: Snapshot, judge: Judge, change: Change, but: str | None) -> None:
        block = self._block(now, judge, change.block)
        cases: Iterable[str] = (
            case for case, first, last in self._visits[change.block] if first <= now.position < last and case != but
        )
        if before.fit.partition != now.fit.partition:  # The block's cases came from several others.
            cases = (case for case in cases if (_decision(before, case, change.target) or DEFER) == change.before)
        named = list(islice(cases, min(self._room, change.cases)))
        self._room -= len(named)
        for case in named:
            self._edge(block, self._decided(now, judge, case, change.target, change.before, change.after), "decides")
        if rest := change.cases - len(named):
            self._graph.graph["unnamed"] += rest
            turn = self._turn(judge, change.target, change.before, change.after)
            label = counted(rest, "more case" if named else "case") + turn
            name = f"group:{change.block}@{now.position}/{judge.rulebook.places[change.target]}/{change.before}"
            fields = {"cases": rest, "target": change.target, "before": change.before, "decision": change.after}
            self._edge(block, self._node(name, "group", now.position, label, (), change=turn, **fields), "decides")


def _decision(snapshot: Snapshot, case: str, target: str) -> Decision | None:
    if (stay := snapshot.stay(case)) is None or not stay.block or target not in snapshot.rulebook.places:
        return None
    return Judge(snapshot).decision(snapshot.block(stay.block), target)


def _visits(snapshot: Snapshot, blocks: set[int]) -> dict[int, list[tuple[str, int, int]]]:
    """Who was in each of the blocks, from which position until which. One pass finds them all."""
    visits: defaultdict[int, list[tuple[str, int, int]]] = defaultdict(list)
    beyond = Stay("", snapshot.position + 1, None, "", False, False)
    for stay, following in pairwise([*snapshot.journeys_through(blocks), beyond] if blocks else ()):
        if stay.block in blocks:
            until = following.position if following.case == stay.case else beyond.position
            visits[stay.block].append((stay.case, stay.position, until))
    return visits
