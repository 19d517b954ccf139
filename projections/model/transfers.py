"""Migration: where a move takes a case, and which declared transfers a change of values sets off."""

from collections.abc import Callable, Mapping

from trisect.events.cases import OUTSIDE, MigratedIn, MigratedOut
from trisect.events.conditions import Range, Test, choices
from trisect.events.model import Attribute, Model, Transfer
from trisect.events.numbers import stored_number
from trisect.events.values import Raw, category

_Predicate = Callable[[Raw], bool]


def destination(model: Model, event: MigratedIn | MigratedOut) -> str:
    """The outcome that a recorded migration gives its case."""
    if event.type == "migrated_out":
        return OUTSIDE
    return named_target(model, event) or model.first_target


def named_target(model: Model, event: MigratedIn) -> str | None:
    """The target that a migration names, itself or through its declared transfer."""
    if event.target:
        return event.target
    if event.via and event.via in model.transfers:
        return model.transfers[event.via].into
    return None


def may_leave(model: Model, outcome: str) -> bool:
    """No member leaves a target that is in-only."""
    return outcome not in model.targets or model.targets[outcome].direction != "in-only"


def numeric_attributes(model: Model) -> set[str]:
    """The attributes that must hold numbers: those with cuts, and those that a transfer's condition bounds."""
    numeric = {name for name, attribute in model.attributes.items() if attribute.cuts}
    for transfer in model.transfers.values():
        for name, test in (transfer.when or {}).items():
            if isinstance(test, Range):
                numeric.add(name)
    return numeric


class Triggers:
    """The conditions of a model's transfers."""

    def __init__(self, model: Model) -> None:
        self._transfers = model.transfers
        self.numeric = numeric_attributes(model)
        self._conditions: dict[str, dict[str, _Predicate]] = {}
        for via, transfer in model.transfers.items():
            if transfer.when:
                self._conditions[via] = {
                    name: _predicate(test, model.attributes[name], numeric=name in self.numeric)
                    for name, test in transfer.when.items()
                }

    def set_off(self, before: Mapping[str, Raw] | None, after: Mapping[str, Raw]) -> dict[str, Transfer]:
        """The transfers whose condition has turned from false to true. Before an opening, all are false."""
        return {
            via: self._transfers[via]
            for via, condition in self._conditions.items()
            if _holds(condition, after) and not _holds(condition, before)
        }


def _holds(condition: Mapping[str, _Predicate], values: Mapping[str, Raw] | None) -> bool:
    if values is None:
        return False
    return all(meets(values.get(name)) for name, meets in condition.items())


def _predicate(test: Test, attribute: Attribute, numeric: bool) -> _Predicate:
    if isinstance(test, Range):
        return lambda value: _within(value, test)

    def compared(value: Raw) -> object:
        if numeric:
            return stored_number(value)
        return category(value, as_is=attribute.exact)

    allowed = set(map(compared, choices(test)))
    return lambda value: compared(value) in allowed


def _within(value: Raw, bounds: Range) -> bool:
    number = stored_number(value)
    return number is not None and number in bounds
