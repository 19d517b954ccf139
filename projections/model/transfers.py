"""A case's raw values: which are allowed, and which declared transfers they set off."""

from collections.abc import Callable, Mapping

from trisect.events.conditions import Range, Test, choices
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.model import Attribute, Model, Transfer
from trisect.events.values import Raw, category, quantity


class Triggers:
    """The conditions of a model's transfers."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._declared = frozenset(model.attributes)
        self.numeric = {name for name, attribute in model.attributes.items() if attribute.cuts}
        """The attributes that must hold numbers: those with cuts, and those that a condition bounds."""
        for transfer in model.transfers.values():
            self.numeric |= {name for name, test in (transfer.when or {}).items() if isinstance(test, Range)}
        self._numeric_outside_key = self.numeric - {n for n in model.in_use if model.attributes[n].cuts}
        self._conditions = {}
        for via, transfer in model.transfers.items():
            if transfer.when:
                with located(f"transfers.{via}"):
                    self._conditions[via] = [
                        (name, _predicate(test, model.attributes[name], name in self.numeric))
                        for name, test in transfer.when.items()
                    ]

    def check(self, values: Mapping[str, Raw]) -> None:
        """Refuse undeclared attributes, and text for a number that the partition will not itself read."""
        if not self._declared.issuperset(values):
            for name in values:
                self._model.attribute(name)
        for name in self._numeric_outside_key:
            try:
                quantity(values.get(name))
            except InvalidInput as error:
                raise error.at(f"attribute {quoted(name)}") from None

    def set_off(self, before: Mapping[str, Raw] | None, after: Mapping[str, Raw]) -> dict[str, Transfer]:
        """The transfers whose condition has turned from false to true. Before an opening, all are false."""
        return {
            via: self._model.transfers[via]
            for via, clauses in self._conditions.items()
            if all(holds(after.get(name)) for name, holds in clauses)
            and (before is None or not all(holds(before.get(name)) for name, holds in clauses))
        }


def _predicate(test: Test, attribute: Attribute, numeric: bool) -> Callable[[Raw], bool]:
    if isinstance(test, Range):
        return lambda value: (number := quantity(value)) is not None and number in test

    def compared(value: Raw) -> object:
        return quantity(value) if numeric else category(value, attribute.exact)

    allowed = set(map(compared, choices(test)))
    return lambda value: compared(value) in allowed
