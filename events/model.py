"""The model: what is decided, on which attributes, and how."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from frozendict import frozendict
from pydantic import BeforeValidator, Field, field_validator, model_validator

from trisect.events.base import WHOLE, Event, Patch, Strict
from trisect.events.cases import DECISIONS, OUTSIDE, PENDING, Decision
from trisect.events.clock import Duration
from trisect.events.conditions import Condition
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.numbers import Exact, NotNegative, Positive
from trisect.events.values import AnyCase, Name, Text, folded, name

FORMAT = 1
MAX_ATTRIBUTES = 2_000
MAX_TARGETS = 200


class Attribute(Patch):
    """A category, or with `cuts` a number."""

    cuts: tuple[Exact, ...] | None = None
    """Ascending. A value equal to a cut falls in the bin above it."""
    cost: NotNegative = Fraction(0)
    """What it costs to find out for one case."""
    exact: bool = False
    """Compare the text as it is, without trimming, normalising or case folding."""

    @field_validator("cuts")
    @classmethod
    def _ascending(cls, cuts: tuple[Fraction, ...] | None) -> tuple[Fraction, ...] | None:
        if cuts is not None and (not cuts or any(low >= high for low, high in pairwise(cuts))):
            raise InvalidInput("give at least one cut, in ascending order, each once.")
        return cuts


class Target(Patch):
    """A named set of cases."""

    direction: Annotated[Literal["both", "in-only"], AnyCase] = "both"
    """No member leaves a target that is `in-only`."""


class Transfer(Patch):
    """A named way into, or out of, a target."""

    into: Name | None = None
    out_of: Name | None = None
    when: Condition | None = None
    """Fires when an opening or a revision turns this from false to true."""

    def merged(self, patch: Self) -> Self:
        direction = patch if patch.into or patch.out_of else self
        return self.parse(self.given() | patch.given() | {"into": direction.into, "out_of": direction.out_of})


class Labels(Patch):
    """The model's own words for the three regions."""

    accept: Name = "accept"
    defer: Name = "defer"
    reject: Name = "reject"

    def by_decision(self) -> Mapping[Decision, str]:
        return frozendict({each: getattr(self, each) for each in DECISIONS})


EstimatorKind = Annotated[Literal["blended", "ratio", "naive-bayes"], AnyCase]


class Estimator(Strict):
    """How a block's probability is found."""

    kind: EstimatorKind = "blended"
    strength: Positive = Fraction(20)
    """blended: how many cases the prior is worth."""
    floor: int = Field(default=10, ge=0)
    """blended: the members, and the non-members, needed before anything is decided."""
    smoothing: NotNegative = Fraction(1)
    """naive-bayes: added to each count."""

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        for setting, kind in (("strength", "blended"), ("floor", "blended"), ("smoothing", "naive-bayes")):
            if kind != self.kind and getattr(self, setting) != Estimator.model_fields[setting].default:
                raise InvalidInput(f"{setting} belongs to {kind}, not to {self.kind}. Remove it.")
        return self


Pool = Annotated[Literal["min", "max", "mean", "median"], AnyCase]


class Pooling(Strict):
    """A policy that pools the reviewers' thresholds."""

    alpha: Pool
    beta: Pool


NamedPolicy = Literal["conservative", "risky", "weighted"]


def _policy(given: object) -> object:
    if not isinstance(given, str):
        return Pooling.parse(given)
    if folded(given) not in get_args(NamedPolicy):
        raise unknown("policy", given, get_args(NamedPolicy))
    return folded(given)


class Layout(Patch):
    """How the columns of a table become events. The model keeps it, so the next import needs no options."""

    id: Name | None = None
    outcome: Name | None = None
    target: tuple[Name, ...] = ()
    """The outcomes that are targets; each one if empty."""
    missing: tuple[Name, ...] = ()
    categorical: bool = False
    time: Name | None = None
    outcome_time: Name | None = None
    date_format: Name | None = None
    day_first: bool | None = None
    """What earlier files showed; it settles a file whose dates could be read either way."""
    decimal: Literal["point", "comma"] | None = None
    """As given, or as earlier files showed; it settles a file whose numbers could be read either way."""
    numbers: dict[Name, bool] = Field(default_factory=dict)
    """Whether the first file held only numbers for an attribute without cuts. Later files are read alike."""
    sheet: Name | None = None
    enters: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    leaves: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)


def _by_name(given: object) -> object:
    """A list of names, or a name with nothing after it, takes every default."""
    if isinstance(given, list | tuple):
        pairs = [(name(each), None) for each in given]
    elif isinstance(given, Mapping):
        pairs = [(name(each), part) for each, part in given.items()]
    else:
        return given
    _once_each([each for each, _ in pairs])
    return {each: {} if part is None else part for each, part in pairs}


def _once_each(names: list[str]) -> None:
    seen: set[str] = set()
    for each in names:
        if each in seen:
            raise InvalidInput(f"{quoted(each)} is given twice. Remove one.")
        seen.add(each)


class ModelFields(Patch):
    """The fields that a model, a `configured` event and a scenario share."""

    name: Text | None = None
    targets: Annotated[
        dict[Name, Target],
        BeforeValidator(_by_name, json_schema_input_type=list[Name] | dict[str, Target | None]),
    ] = Field(default_factory=dict)
    """The sets that cases may belong to. They exclude each other."""
    labels: Labels = Field(default_factory=Labels)
    attributes: Annotated[
        dict[Name, Attribute],
        BeforeValidator(_by_name, json_schema_input_type=list[Name] | dict[str, Attribute | None]),
    ] = Field(default_factory=dict)
    use: tuple[Name, ...] | None = None
    """The attributes that cases are compared on; all if left out."""
    transfers: Mapping[Name, Transfer | None] = Field(default_factory=dict)
    """Null removes one."""
    estimator: Annotated[
        Estimator,
        BeforeValidator(
            lambda given: {"kind": given} if isinstance(given, str) else given,
            json_schema_input_type=EstimatorKind | Estimator,
        ),
    ] = Field(default_factory=Estimator)
    policy: Annotated[NamedPolicy | Pooling, BeforeValidator(_policy)] = "conservative"
    horizon: Duration | None = None
    """The age, such as 730d, at which a case becomes evidence."""
    layout: Layout | None = None

    def model_part(self) -> dict[str, Any]:
        """The model's fields among those that were given."""
        return {key: value for key, value in self.given().items() if key in ModelFields.model_fields}

    def amended(self, change: "ModelFields") -> "Model":
        merged = {
            "targets": _merged(self.targets, change.targets),
            "attributes": _merged(self.attributes, change.attributes),
            "transfers": _merged({k: v for k, v in self.transfers.items() if v}, change.transfers),
            "labels": self.labels.merged(change.labels),
        }
        return Model.parse(self.model_part() | change.model_part() | merged)


class Configured(ModelFields, Event):
    """Changes only the fields given; attributes, targets, transfers and labels merge by name."""

    type: Literal["configured"] = "configured"
    format: int | None = None
    """The log's format version. The engine puts it in the first event."""


Part = TypeVar("Part", bound=Patch)


def _merged(old: Mapping[str, Part], new: Mapping[str, Part | None]) -> dict[str, Part]:
    parts = dict(old)
    for key, part in new.items():
        if part is not None:
            parts[key] = parts[key].merged(part) if key in parts else part
        elif parts.pop(key, None) is None:
            raise unknown("transfer", key, old)
    return parts


class Model(ModelFields):
    """A whole model, consistent in itself."""

    transfers: Mapping[Name, Transfer] = Field(default_factory=dict)

    @property
    def in_use(self) -> tuple[str, ...]:
        return tuple(self.attributes) if self.use is None else self.use

    def target(self, named: str | None) -> str:
        """The target that is meant; it may go unnamed when there is only one."""
        if named is None:
            if len(self.targets) > 1:
                raise InvalidInput(f"there are several targets. Name one of {listed(self.targets)}.")
            return next(iter(self.targets))
        if not isinstance(named, str) or named not in self.targets:
            raise unknown("target", named, self.targets)
        return named

    def attribute(self, named: str) -> Attribute:
        if not isinstance(named, str) or named not in self.attributes:
            raise unknown("attribute", named, self.attributes)
        return self.attributes[named]

    def first_event(self) -> Configured:
        """The whole model with every default spelled out, so that a log stands on its own."""
        return Configured.parse(self.model_dump(context=WHOLE) | {"format": FORMAT})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 0 < len(self.targets) <= MAX_TARGETS:
            raise InvalidInput(f"targets: there are {len(self.targets):,}. Name from 1 to {MAX_TARGETS}.")
        if len(self.attributes) > MAX_ATTRIBUTES:
            raise InvalidInput(f"attributes: there are more than {MAX_ATTRIBUTES:,}. Declare fewer.")
        for target in self.targets:
            if target.casefold() in (PENDING, OUTSIDE):
                raise InvalidInput(f"targets: {quoted(target)} is an outcome of its own. Use another name.")
        with located("labels"):
            _once_each([getattr(self.labels, decision) for decision in DECISIONS])
        with located("use"):
            _once_each(list(self.in_use))
            for attribute in self.in_use:
                self.attribute(attribute)
        for via, transfer in self.transfers.items():
            with located(f"transfers.{via}"):
                self._check(transfer)
        return self

    def _check(self, transfer: Transfer) -> None:
        if (transfer.into is None) == (transfer.out_of is None):
            raise InvalidInput("give either into or out_of.")
        target = self.target(transfer.into or transfer.out_of)
        if transfer.out_of and self.targets[target].direction == "in-only":
            raise InvalidInput(f"{quoted(target)} is in-only, so nothing leads out of it. Remove one of the two.")
        if transfer.when == {}:
            raise InvalidInput("when is empty. Name an attribute in it, or leave it out.")
        for attribute in transfer.when or ():
            self.attribute(attribute)
