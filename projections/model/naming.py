"""How a target is named to a reader."""

from trisect.events.model import ModelFields


def target_in_words(model: ModelFields, target: str) -> str:
    """A target with the column that it is a value of, if it came from one. A bare "1" or "bad" would say nothing.

    >>> from trisect.events.model import Model
    >>> target_in_words(Model(targets=["bad"], layout={"outcome": "risk"}), "bad")
    'risk = bad'
    >>> target_in_words(Model(targets=["fraud"]), "fraud")
    'fraud'
    """
    if model.layout is None or model.layout.outcome in (None, target):
        return target
    return f"{model.layout.outcome} = {target}"
