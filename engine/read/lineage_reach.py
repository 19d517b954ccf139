"""The later reach of one step in its lineage: the cases that it affected, and the fits that carried it to them."""

from collections.abc import Sequence

from trisect.engine.read.occasions import Affected
from trisect.events.errors import counted
from trisect.projections.lineage_nodes import Graph, event_attributes, event_label, event_name
from trisect.projections.model.naming import target_in_words
from trisect.projections.storage.snapshot import Snapshot

_WHEN = {"decision point": "at the decision point", "action": "when acted on"}


class Reach:
    """Adds to the graph of the step that begins at `start`."""

    def __init__(self, graph: Graph, snapshot: Snapshot, start: int) -> None:
        self._graph = graph
        self._snapshot = snapshot
        self._start = start
        self._rulebook = snapshot.rulebook

    def add(self, affected: Sequence[Affected], limit: int) -> None:
        """Give a node to each of the first `limit` rows, and count the rest in groups."""
        for row in affected[:limit]:
            self._add_named(row)
        for row in affected[limit:]:
            self._add_counted(row)

    def _add_named(self, row: Affected) -> None:
        change = self._change_text(row)
        name = f"affected:{row.case}@{row.position}{self._suffix(row)}"
        self._add_node(name, "affected", row, self._source(row))
        self._graph.nodes[name].update(case=row.case, at=row.at.isoformat(), label=row.case + change)

    def _add_counted(self, row: Affected) -> None:
        source = self._source(row)
        name = f"group:{source}{self._suffix(row)}/{row.before}/{row.after}"
        if name not in self._graph:
            self._add_node(name, "group", row, source)
        node = self._graph.nodes[name]
        node["cases"] = node.get("cases", 0) + 1
        node["label"] = counted(node["cases"], "case") + node["change"]
        self._graph.graph["unnamed"] += 1

    def _add_node(self, name: str, kind: str, row: Affected, source: str) -> None:
        decisions = {"decision": row.before, "otherwise": row.after}
        self._graph.add_node(
            name,
            kind=kind,
            position=row.position,
            step=self._graph.nodes[source]["step"],
            target=row.target,
            occasion=row.occasion,
            change=self._change_text(row),
            **{key: value for key, value in decisions.items() if value is not None},  # GraphML cannot hold None.
        )
        self._graph.add_edge(source, name, kind="affects")

    def _source(self, row: Affected) -> str:
        """The fit that decided the case, if it came after the step; otherwise the step's own event."""
        origin = event_name(self._start)
        then = self._snapshot.at(row.position)
        position = then.fit.position
        if row.restated or position <= self._start or then.fitted() is None:
            return origin
        name = event_name(position)
        if name not in self._graph:
            event = then.record(position).dated()
            label = event_label(event, then.rulebook.model)
            self._graph.add_node(
                name, kind="event", position=position, step=position, label=label, **event_attributes(event)
            )
            self._graph.add_edge(origin, name, kind="informs")
        return name

    def _suffix(self, row: Affected) -> str:
        suffix = ""
        if len(self._rulebook.places) > 1:
            suffix += f"/{self._rulebook.places[row.target]}"
        if row.occasion == "action":
            suffix += "/action"
        return suffix

    def _change_text(self, row: Affected) -> str:
        """What follows a case's id in a label, such as ": accept when acted on, but defer without event 7"."""
        model = self._rulebook.model
        labels: dict[str | None, str] = {None: "absent"}
        labels.update(model.labels.by_decision().items())
        text = f": {labels[row.before]} {_WHEN[row.occasion]}, but {labels[row.after]} without event {self._start}"
        if len(self._rulebook.places) > 1:
            return f" for {target_in_words(model, row.target)}{text}"
        return text
