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
from trisect.events.cards import AttributePoints, Card, PairPoints, PrecedentCounts, StandingDown
from trisect.events.errors import InvalidInput, listed, located, quoted, suggestion
from trisect.events.model import ModelFields
from trisect.events.numbers import Probability
from trisect.events.values import Name, Text, name
from trisect.events.vocabulary import ENGINES_OWN, TYPES, NewEvent, parse_typed

BUNDLED = Path(trisect.scenarios.__file__).parent
_MOST_PROBLEMS = 10
_PANEL_TYPES = ("reviewer_joined", "reviewer_amended", "reviewer_left", "assessed")


def _ids_or_count(given: object) -> frozenset[str] | int:
    if isinstance(given, list | tuple):
        return frozenset(map(name, given))
    digits = str(given)
    if digits.isascii() and digits.isdigit() and len(digits) < 20:
        return int(digits)
    raise InvalidInput(f"{quoted(given)} is neither ids nor a count. Write [A, B], [] or a whole number.")


_IdsOrCount = Annotated[frozenset[str] | int, PlainValidator(_ids_or_count, json_schema_input_type=list[Name] | int)]
SETS = ("accept", "defer", "reject", "members", "kept", "lower", "upper", "conflict")
"""The fields of `Expect` that each give a set of cases."""


# The docstrings in the next three classes are published in the JSON Schema.
class Expect(Strict):
    """Checks whole sets of cases: each is a list of ids, or a count."""

    type: Literal["expect"] = "expect"
    target: Name | None = None
    note: Text | None = None
    accept: _IdsOrCount | None = None
    defer: _IdsOrCount | None = None
    reject: _IdsOrCount | None = None
    members: _IdsOrCount | None = None
    """X*: the target's members now."""
    since: Name | None = None
    """The position, tag or time that `kept` counts from."""
    kept: _IdsOrCount | None = None
    """X′: the members at `since` that have not moved out."""
    lower: _IdsOrCount | None = None
    upper: _IdsOrCount | None = None
    conflict: _IdsOrCount | None = None
    """The cases accepted for more than one target."""
    probability: dict[Name, Probability | None] = Field(default_factory=dict)
    """The exact probability of each case named."""

    def expected_sets(self) -> dict[str, frozenset[str] | int]:
        """The ids or the count of each set that this checks, in the order of `SETS`."""
        return {field: getattr(self, field) for field in SETS if getattr(self, field) is not None}

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.expected_sets() and not self.probability:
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


ScenarioStep = NewEvent | Expect | ImportStep
_STEP_TYPES: dict[str, type[ScenarioStep]] = {**TYPES, "expect": Expect, "import": ImportStep}


# The top level of a scenario file. Its steps are checked one by one, so that each complaint can name its line.
class _Heading(ModelFields):
    description: Text | None = None
    """Told before the first step."""
    steps: tuple[Any, ...] | None = None


@dataclass(frozen=True)
class Scenario:
    """A scenario file that has been read and checked."""

    path: Path
    description: str | None
    model: ModelFields
    """The fields that the file gives. They need not make a whole model if the first step is an import."""
    steps: list[tuple[str, ScenarioStep]]
    """Each step after its place in the file."""


def bundled() -> dict[str, Path]:
    """The files of the scenarios that come with Trisect, by name."""
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def find_scenario(given: str | Path) -> Path:
    """The file at this path or, if there is none, the bundled scenario of this name. Raises InvalidInput."""
    path = Path(given)
    if os.path.exists(path) and not path.is_dir():
        return path
    bundled_paths = bundled()
    if str(given) in bundled_paths:
        return bundled_paths[str(given)]
    neighbours = [str(neighbour) for neighbour in path.parent.glob("*.*")]
    remedy = suggestion(given, [*bundled_paths, *neighbours])
    if not remedy:
        remedy = f"Choose from {listed(bundled_paths)}."
    raise InvalidInput(f"{given}: there is no such file or bundled scenario. {remedy}")


def read_scenario(path: Path) -> Scenario:
    """Read a YAML or JSON scenario. Raises InvalidInput, which names up to ten faulty steps."""
    file_name = path.name if path.parent == BUNDLED else str(path)
    fields = _read_mapping(path, file_name)
    fields.pop("$schema", None)  # It is there for editors.
    with located(file_name):
        heading = _Heading.parse(fields)
    steps = []
    if heading.steps:
        steps = _parse_steps(heading.steps, file_name)
    model = ModelFields.parse(heading.model_part())
    return Scenario(path=path, description=heading.description, model=model, steps=steps)


def _read_mapping(path: Path, file_name: str) -> dict[str, Any]:
    with text.opened(path) as file:
        contents = documents(text.lines(file, file_name), file_name)
    match contents:
        case [dict() as mapping]:
            return dict(mapping)
    raise InvalidInput(f"{file_name}: a scenario is one mapping. Write the model's fields, then steps.")


def _parse_steps(given_steps: tuple[Any, ...], file_name: str) -> list[tuple[str, ScenarioStep]]:
    steps = []
    problems = []
    for number, given in enumerate(given_steps, 1):
        where = place(file_name, given, f"step {number}")
        try:
            step = parse_typed(given, _STEP_TYPES)
        except InvalidInput as error:
            problems.append(str(error.at(where)))
        else:
            steps.append((where, step))
    if problems:
        raise InvalidInput("\n".join(problems[:_MOST_PROBLEMS]))
    return steps


def read_model_file(path: str | None) -> ModelFile | None:
    """The model and the first panel in the file that an import's `--model` names, if it names one."""
    if not path:
        return None
    scenario = read_scenario(Path(path))
    panel = []
    for where, step in scenario.steps:
        if isinstance(step, Event) and step.type in _PANEL_TYPES:
            panel.append((where, step))
    other_steps = len(scenario.steps) - len(panel)
    return ModelFile(name=path, model=scenario.model, panel=panel, other_steps=other_steps)


def json_schema() -> dict[str, Any]:
    """The JSON Schema of scenario files."""
    step_classes = tuple(step_class for kind, step_class in _STEP_TYPES.items() if kind not in ENGINES_OWN)
    any_step: Any = Annotated[Union[step_classes], Field(discriminator="type")]  # noqa: UP007
    scenario_class = create_model("Scenario", __base__=_Heading, steps=(list[any_step], []))
    schema = scenario_class.model_json_schema()
    definitions = schema["$defs"]

    # Each class has a default for its type, but a file must give it.
    for step_class in step_classes:
        definition = definitions[step_class.__name__]
        definition["required"] = ["type", *definition.get("required", ())]

    # Only the engine writes these fields.
    del definitions["Acted"]["properties"]["said"]
    for field in ("scorecards", "precedents"):
        del definitions["Fitted"]["properties"][field]
    for part in (Card, AttributePoints, PairPoints, StandingDown, PrecedentCounts):
        del definitions[part.__name__]
    del definitions["Configured"]["properties"]["format"]

    # An editor shows the descriptions, and has no use for examples in Python.
    for definition in definitions.values():
        if "description" in definition:
            definition["description"] = definition["description"].partition("\n\nParameters\n")[0]

    # An import's options may also be spelled as the command spells them.
    options = definitions["ImportStep"]["properties"]
    options |= {option.replace("_", "-"): definition for option, definition in options.items()}

    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Trisect scenario"}
