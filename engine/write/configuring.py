"""Bringing a log to a model: the least change that does it, and the decisions that it moves."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from trisect.engine.read import diff
from trisect.engine.read.diff import Difference
from trisect.engine.write.copies import private_copy
from trisect.engine.write.store import Store
from trisect.events.base import Strict
from trisect.events.errors import InvalidInput, listed, located
from trisect.events.model import Attribute, Configured, Model, ModelFields, renamed_model
from trisect.projections.result import Result, Rows


@dataclass(frozen=True, slots=True)
class Configuration(Result):
    """What `Engine.configure` did or, in a dry run, would do.

    Attributes
    ----------
    changed : bool
        False if the log had this model already. Then nothing is recorded.
    event : Configured or None
        The change, which says only what differs.
    moved : Rows of Difference
        Each case whose decision moves, for each target, with the decisions `before` and `after`.
    position : int
        The log's position afterwards.
    dry_run : bool
        Whether this was a dry run, so that nothing was written.
    """

    changed: bool
    event: Configured | None
    moved: Rows[Difference]
    position: int
    dry_run: bool


def configure(store: Store, wanted: Model, by: str | None, dry_run: bool) -> Configuration:
    """Record the change to the wanted model, or in a dry run try it on a private copy."""
    with store.reading() as snapshot, located("model"):
        position = snapshot.position
        if change_towards(snapshot.rulebook.model, wanted) is None:
            return Configuration(changed=False, event=None, moved=Rows(), position=position, dry_run=dry_run)
        copy = private_copy(store, snapshot) if dry_run else None
    if copy is None:
        return _record(store, wanted, by)
    with closing(copy.log):
        return replace(_record(copy, wanted, by), position=position, dry_run=True)


def _record(store: Store, wanted: Model, by: str | None) -> Configuration:
    with store.writing() as writer, located("model"):
        event = change_towards(writer.rulebook.model, wanted)  # Another process may have been quicker.
        if event is not None:
            if by is not None:
                event = event.model_copy(update={"by": by})
            writer.submit(event)
        start = writer.start
        position = writer.position
    moved: list[Difference] = []
    if event is not None:
        with store.reading() as snapshot:
            for target in wanted.targets:
                before = diff.standing(snapshot.at(start), target)
                moved += diff.compare(before, start, snapshot.at(position), target).cases
    return Configuration(changed=event is not None, event=event, moved=Rows(moved), position=position, dry_run=False)


def change_towards(current: Model, wanted: Model) -> Configured | None:
    """The event that takes one model to the other, or None if there is nothing to change.

    The order of names makes no difference. A layout, and an attribute's protection, stay unless `wanted` gives them.
    """
    if lost := [target for target in current.targets if target not in wanted.targets]:
        raise InvalidInput(
            f"targets: the log has {listed(lost)}, and a target cannot be removed. Keep it in the model."
        )
    old_names = _old_names(current, wanted)
    current = renamed_model(current, {old: new for new, old in old_names.items()})

    change: dict[str, Any] = {
        "targets": _changed_parts(current.targets, wanted.targets),
        "transfers": _changed_parts(current.transfers, wanted.transfers),
        "attributes": _changed_attributes(current, wanted, old_names),
        "labels": _changed_fields(current.labels, wanted.labels),
    }
    other_fields = [field for field in ModelFields.model_fields if field not in change]
    change = {field: parts for field, parts in change.items() if parts}
    for field in other_fields:
        if getattr(current, field) != getattr(wanted, field):
            change[field] = getattr(wanted, field)

    if "layout" not in wanted.model_fields_set:
        change.pop("layout", None)
    if current.use is not None and wanted.use is not None and set(current.use) == set(wanted.use):
        change.pop("use", None)
    if not change:
        return None
    return Configured.parse(change)


def _old_names(current: Model, wanted: Model) -> dict[str, str]:
    """The present name of each attribute that is to get another. That may be one which it had before."""
    leaving = {name: attribute for name, attribute in current.attributes.items() if name not in wanted.attributes}
    old_names = {}
    for name, attribute in wanted.attributes.items():
        if name in current.attributes:
            continue
        for old_name, old in leaving.items():
            if not {name, *attribute.formerly}.isdisjoint({old_name, *old.formerly}):
                old_names[name] = old_name
    return old_names


def _changed_attributes(current: Model, wanted: Model, old_names: Mapping[str, str]) -> dict[str, object]:
    removed = [name for name in current.attributes if name not in wanted.attributes]
    changes: dict[str, object] = dict.fromkeys(removed)
    for name, attribute in wanted.attributes.items():
        fields = _changed_fields(current.attributes.get(name, Attribute()), attribute)
        if "protected" not in attribute.model_fields_set:
            fields.pop("protected", None)
        if name in old_names:
            fields["formerly"] = (old_names[name],)
        elif name in current.attributes or not removed:  # Beside a removal it may be mistyped, and is then refused.
            fields.pop("formerly", None)
        if fields or name not in current.attributes:
            changes[name] = fields
    return changes


def _changed_parts(current: Mapping[str, Strict], wanted: Mapping[str, Strict]) -> dict[str, object]:
    """Each part that differs, with all its fields. One that is to go is None."""
    changes: dict[str, object] = {name: None for name in current if name not in wanted}
    return changes | {name: dict(part) for name, part in wanted.items() if current.get(name) != part}


def _changed_fields(current: Strict, wanted: Strict) -> dict[str, object]:
    return {field: value for field, value in wanted if getattr(current, field) != value}
