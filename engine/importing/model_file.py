"""What the file named by `--model` gives to an import."""

from dataclasses import dataclass

from trisect.events.model import ModelFields
from trisect.events.vocabulary import NewEvent


@dataclass(frozen=True)
class ModelFile:
    """A model and a first panel, as `trisect.engine.scenario.script.read_model_file` reads them."""

    name: str
    """The file's path as it was given, for messages."""
    model: ModelFields
    panel: list[tuple[str, NewEvent]]
    """The steps about reviewers, each with its place in the file."""
    other_steps: int
    """How many other steps the file has. An import ignores them."""
