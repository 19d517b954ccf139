"""Scenario files: the model's fields, then steps."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, Union

from pydantic import Field, PlainValidator, create_model, model_validator

import trisect.scenarios
from trisect.engine.files import text
from trisect.engine.files.documents import documents, place
from trisect.engine.importing.model_file import ModelFile
from trisect.engine.importing.options import ImportOptions
from trisect.events.base import Event, Strict
from trisect.events.errors import InvalidInput, listed, located, quoted, suggestion
from trisect.events.model import ModelFields
from trisect.events.numbers import Probability
from trisect.events.values import Name, Text, name
from trisect.events.vocabulary import ENGINES_OWN, TYPES, parse_typed

BUNDLED = Path(trisect.scenarios.__file__).parent
_PANEL = ("reviewer_joined", "reviewer_amended", "reviewer_left", "assessed")


def _cases(given: object) -> frozenset[str] | int:
    if isinstance(given, list | tuple):
        return frozenset(map(name, given))
    if str(given).isascii() and str(given).isdigit() and len(str(given)) < 20:
        return int(str(given))
    raise InvalidInput(f"{quoted(given)} is neither ids nor a count. Write [A, B], [] or a whole number.")


Cases = Annotated[frozenset[str] | int, PlainValidator(_cases, json_schema_input_type=list[Name] | int)]
SETS = ("accept", "defer", "reject", "members", "kept", "lower", "upper", "conflict")


class Expect(Strict):
    """Checks whole sets of cases: each is a list of ids, or a count."""

    type: Literal["expect"] = "expect"
    target: Name | None = None
    note: Text | None = None
    accept: Cases | None = None
    defer: Cases | None = None
    reject: Cases | None = None
    members: Cases | None = None
    """X*: the target's members now."""
    since: Name | None = None
    """The position, tag or time that `kept` counts from."""
    kept: Cases | None = None
    """X′: the members at `since` that have not moved out."""
    lower: Cases | None = None
    upper: Cases | None = None
    conflict: Cases | None = None
    """The cases accepted for more than one target."""
    probability: dict[Name, Probability | None] = Field(default_factory=dict)
    """The exact probability of each case named."""

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if all(getattr(self, each) is None for each in SETS) and not self.probability:
            raise InvalidInput(f"this expects nothing. Give one of {listed([*SETS, 'probability'])}.")
        if (self.since is None) != (self.kept is None):
            raise InvalidInput("kept counts from the point in since. Give both.")
        return self


class ImportStep(ImportOptions):
    """Imports a table, with the command's options."""

    type: Literal["import"] = "import"
    file: str
    """Relative to the scenario."""
    note: Text | None = None


Step = Event | Expect | ImportStep
_STEPS: dict[str, type[Step]] = {**TYPES, "expect": Expect, "import": ImportStep}


class _Heading(ModelFields):
    description: Text | None = None
    """Told before the first step."""
    steps: tuple[Any, ...] | None = None


@dataclass(frozen=True)
class Scenario:
    path: Path
    description: str | None
    model: ModelFields
    steps: list[tuple[str, Step]]
    """Each with its place in the file."""


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def find_scenario(given: str | Path) -> Path:
    """A file or, if there is none of that name, a bundled scenario."""
    path, names = Path(given), bundled()
    if os.path.exists(path) and not path.is_dir():
        return path
    if str(given) in names:
        return names[str(given)]
    near = suggestion(given, [*names, *(str(each) for each in path.parent.glob("*.*"))])
    raise InvalidInput(f"{given}: there is no such file or bundled scenario. {near or f'Choose from {listed(names)}.'}")


def read_scenario(path: Path) -> Scenario:
    shown = path.name if path.parent == BUNDLED else str(path)
    with text.opened(path) as file:
        found = documents(text.lines(file, shown), shown)
    if len(found) != 1 or not isinstance(found[0], dict):
        raise InvalidInput(f"{shown}: a scenario is one mapping. Write the model's fields, then steps.")
    with located(shown):
        heading = _Heading.parse({key: value for key, value in found[0].items() if key != "$schema"})
    steps, problems = [], []
    for number, given in enumerate(heading.steps or (), 1):
        where = place(shown, given, f"step {number}")
        try:
            steps.append((where, parse_typed(given, _STEPS)))
        except InvalidInput as error:
            problems.append(str(error.at(where)))
    if problems:
        raise InvalidInput("\n".join(problems[:10]))
    return Scenario(path, heading.description, ModelFields.parse(heading.model_part()), steps)


def read_model_file(path: str | None) -> ModelFile | None:
    """The model and the first panel in the file that an import's `--model` names, if it names one."""
    if not path:
        return None
    scenario = read_scenario(Path(path))
    panel = [(where, step) for where, step in scenario.steps if isinstance(step, Event) and step.type in _PANEL]
    return ModelFile(name=path, model=scenario.model, panel=panel, other_steps=len(scenario.steps) - len(panel))


def json_schema() -> dict[str, Any]:
    """The JSON Schema of scenario files."""
    written = tuple(each for kind, each in _STEPS.items() if kind not in ENGINES_OWN)
    step: Any = Annotated[Union[written], Field(discriminator="type")]  # noqa: UP007
    schema = create_model("Scenario", __base__=_Heading, steps=(list[step], [])).model_json_schema()
    for each in written:
        part = schema["$defs"][each.__name__]
        part["required"] = ["type", *part.get("required", ())]
    del schema["$defs"]["Acted"]["properties"]["said"], schema["$defs"]["Configured"]["properties"]["format"]
    options = schema["$defs"]["ImportStep"]["properties"]
    options |= {key.replace("_", "-"): value for key, value in options.items()}
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Trisect scenario"}
