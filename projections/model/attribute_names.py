"""Which names have meant the same attribute.

A name never passes from one attribute to another. So a stored value can be read under any model, whenever it was given.
"""

from collections.abc import Iterable

from trisect.events.base import Renaming
from trisect.events.model import Model


class AttributeNames:
    """The names that some models of one log have given their attributes."""

    def __init__(self, models: Iterable[Model] = ()) -> None:
        self._first: dict[str, str] = {}
        """For each name, the one by which its attribute was first met here."""
        for model in models:
            self.follow(model)

    def follow(self, model: Model) -> None:
        """Take in the log's next model."""
        for name, attribute in model.attributes.items():
            names = (name, *attribute.formerly)
            first = next(filter(None, map(self.first, names)), name)
            self._first.update(dict.fromkeys(names, first))

    def first(self, name: str) -> str | None:
        """What stands for the attribute that has had this name; None if none has."""
        return self._first.get(name)

    def towards(self, model: Model) -> Renaming:
        """From each attribute's other names to the one that it has in a model. One that is not there gets one name."""
        in_model = {self.first(name): name for name in model.attributes}
        renaming = {name: in_model.get(first, first) for name, first in self._first.items()}
        return {old: new for old, new in renaming.items() if old != new}
