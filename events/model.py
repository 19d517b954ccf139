"""The model: what is decided, on which attributes, and how."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict, TypeVar, Unpack, get_args

from frozendict import frozendict
from pydantic import BeforeValidator, Field, field_validator, model_validator

from trisect.events.base import (
    WHOLE,
    Circumstances,
    Event,
    Patch,
    Renaming,
    Strict,
    renamed_keys,
    renamed_names,
    replaced,
)
from trisect.events.cases import ACCEPT, DECISIONS, OUTSIDE, PENDING, Decision
from trisect.events.clock import Age, Duration
from trisect.events.conditions import Condition
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.estimator import Estimator, EstimatorKind, EstimatorName
from trisect.events.numbers import Exact, GivenNumber, NotNegative, Probability
from trisect.events.values import AnyCase, Name, Text, folded, name

FORMAT = 3
"""The newest that this release reads."""
FORMAT_OF_NEW_LOGS = 2
"""A log is marked with a later one only when it gains an event that needs it."""
MAX_ATTRIBUTES = 2_000
MAX_TARGETS = 200


def _one_or_more(given: object) -> object:
    return [given] if isinstance(given, str) else given


class Attribute(Patch):
    """A category, or with `cuts` a number."""

    cuts: tuple[Exact, ...] | None = None
    """Ascending. A value equal to a cut falls in the bin above it."""
    cost: NotNegative = Fraction(0)
    """What it costs to find out for one case."""
    exact: bool = False
    """Compare the text as it is, without trimming, normalising or case folding."""
    protected: bool = False
    """It is recorded for comparing groups, and is never in use, a reason or advice."""
    formerly: Annotated[tuple[Name, ...], BeforeValidator(_one_or_more, json_schema_input_type=Name | list[Name])] = ()
    """Its earlier names. Giving its present name here, under a new one, renames it."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            cuts: Sequence[GivenNumber] | None = ...,
            cost: GivenNumber = ...,
            exact: bool = ...,
            protected: bool = ...,
            formerly: str | Sequence[str] = ...,
        ) -> None: ...

    @field_validator("cuts")
    @classmethod
    def _ascending(cls, cuts: tuple[Fraction, ...] | None) -> tuple[Fraction, ...] | None:
        if cuts is None:
            return None
        ascending = all(low < high for low, high in pairwise(cuts))
        if not cuts or not ascending:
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

    if TYPE_CHECKING:

        def __init__(
            self, *, into: str | None = ..., out_of: str | None = ..., when: Mapping[str, object] | None = ...
        ) -> None: ...


class Labels(Patch):
    """The model's own words for the three regions."""

    accept: Name = "accept"
    defer: Name = "defer"
    reject: Name = "reject"

    def by_decision(self) -> Mapping[Decision, str]:
        """The label of each region."""
        return frozendict({decision: getattr(self, decision) for decision in DECISIONS})


Pool = Annotated[Literal["min", "max", "mean", "median"], AnyCase]


class Pooling(Strict):
    """A policy that pools the reviewers' thresholds."""

    alpha: Pool
    beta: Pool


NamedPolicy = Literal["conservative", "risky", "weighted"]


def _policy(given: object) -> object:
    if not isinstance(given, str):
        return Pooling.parse(given)
    policies = get_args(NamedPolicy)
    if folded(given) not in policies:
        raise unknown("policy", given, policies)
    return folded(given)


RowOrder = Literal["oldest-first", "newest-first"]


class Layout(Patch):
    """How the columns of a table become events. The model keeps it, so the next import needs no options."""

    id: Name | None = None
    outcome: Name | None = None
    target: tuple[Name, ...] = ()
    """The outcomes that are targets; each one if empty."""
    missing: tuple[Name, ...] = ()
    missing_in: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    """Spellings of missing that hold for one column only."""
    categorical: bool = False
    time: Name | None = None
    outcome_time: Name | None = None
    outcomes_known_at_once: bool = False
    """An outcome on the row that opens a case was known at that row's time."""
    date_format: Name | None = None
    timezone: Name | None = None
    """The zone of times that name none, if it is not UTC."""
    row_order: RowOrder | None = None
    """As given. It overrules what a file's times show."""
    newest_first: bool = False
    """What earlier files showed; it settles a file whose times do not show the order of its rows."""
    day_first: bool | None = None
    """What earlier files showed; it settles a file whose dates could be read either way."""
    decimal: Literal["point", "comma"] | None = None
    """As given, or as earlier files showed; it settles a file whose numbers could be read either way."""
    numbers: dict[Name, bool] = Field(default_factory=dict)
    """Whether the first file held only numbers for an attribute without cuts. Later files are read alike."""
    awaits_cuts: dict[Name, bool] = Field(default_factory=dict)
    """Whether an attribute has had too few different numbers to cut, so that a later import may cut it."""
    sheet: Name | None = None
    enters: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    leaves: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    ends: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    withdraws: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)


def _by_name(given: object) -> object:
    """A list of names, or a name with nothing after it, takes every default."""
    if isinstance(given, list | tuple):
        names = list(map(name, given))
        parts = [None] * len(names)
    elif isinstance(given, Mapping):
        names = list(map(name, given))
        parts = list(given.values())
    else:
        return given
    _check_once_each(names)
    by_name: dict[str, object] = dict(zip(names, parts, strict=True))
    for key, part in by_name.items():
        if part is None:
            by_name[key] = {}
    return by_name


def _check_once_each(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for given in names:
        if given in seen:
            raise InvalidInput(f"{quoted(given)} is given twice. Remove one.")
        seen.add(given)


_ByName = list[str] | tuple[str, ...] | Mapping[str, object]


class _GivenFields(TypedDict, total=False):
    """What a caller may give for the fields of a model, its targets aside."""

    name: str | None
    labels: Labels | Mapping[str, str]
    attributes: _ByName
    use: list[str] | tuple[str, ...] | None
    transfers: Mapping[str, object]
    estimator: EstimatorName | Estimator | Mapping[str, object]
    policy: NamedPolicy | Pooling | Mapping[str, str]
    horizon: timedelta | str | None
    unobserved_after: Sequence[Decision]
    decide_at: timedelta | str | Literal[0]
    settled: GivenNumber
    layout: Layout | Mapping[str, object] | None


class _GivenChange(_GivenFields, Circumstances, total=False):
    type: Literal["configured"]
    targets: _ByName
    format: int | None
    removed: list[str] | tuple[str, ...]


class ModelFields(Patch):
    """The fields that a model, a `configured` event and a scenario share."""

    name: Text | None = None
    targets: Annotated[
        dict[Name, Target],
        BeforeValidator(_by_name, json_schema_input_type=list[Name] | dict[str, Target | None]),
    ] = Field(default_factory=dict)
    """The sets that cases may belong to. They exclude each other."""
    labels: Labels = Field(default_factory=lambda: Labels.model_construct())
    attributes: Annotated[
        dict[Name, Attribute],
        BeforeValidator(_by_name, json_schema_input_type=list[Name] | dict[str, Attribute | None]),
    ] = Field(default_factory=dict)
    use: tuple[Name, ...] | None = None
    """The attributes that cases are compared on; if left out, all that are not protected."""
    transfers: Mapping[Name, Transfer | None] = Field(default_factory=dict)
    """Null removes one."""
    estimator: Annotated[
        Estimator,
        BeforeValidator(lambda given: given, json_schema_input_type=EstimatorKind | Estimator),
    ] = Field(default_factory=lambda: Estimator.model_construct())
    policy: Annotated[NamedPolicy | Pooling, BeforeValidator(_policy)] = "conservative"
    horizon: Duration | None = None
    """The age, such as 730d, at which a case becomes evidence."""
    unobserved_after: tuple[Annotated[Decision, AnyCase], ...] = (ACCEPT,)
    """Under a horizon, a pending case that was last acted on with one of these decisions stays pending."""
    decide_at: Age = timedelta(0)
    """The age, such as 2h, at which cases are decided. A scorecard learns from the values that they had by then."""
    settled: Probability = Fraction(9, 10)
    """A scorecard learns from an outcome once this share of the cases opened around the same time have theirs."""
    layout: Layout | None = None

    def model_part(self) -> dict[str, Any]:
        """The model's fields among those that were given.

        Examples
        --------
        >>> Configured(policy="risky", by="audit").model_part()
        {'policy': 'risky'}
        """
        return {field: value for field, value in self.given().items() if field in ModelFields.model_fields}

    def amended(self, change: "ModelFields") -> "Model":
        """The model that a change would leave.

        Parameters
        ----------
        change : Configured or Model
            Its attributes, targets, transfers and labels merge by name. Its other given fields replace these.

        Raises
        ------
        InvalidInput
            If the result would not be consistent, or the change removes something that is not there.

        Examples
        --------
        >>> model = Model(targets=["fraud"], attributes=["kind"])
        >>> list(model.amended(Configured(attributes=["channel"])).attributes)
        ['kind', 'channel']
        """
        for via, transfer in change.transfers.items():
            if transfer is None and not self.transfers.get(via):
                raise unknown("transfer", via, self.transfers)
        for attribute in _removed_by(change):
            if attribute not in self.attributes:
                raise InvalidInput(
                    f"there is no attribute {quoted(attribute)} to remove. To add one, give it {{}} and not null.",
                    code="unknown_attribute",
                )
        return Model.parse(merged_fields(self, change))


class Configured(ModelFields, Event):
    """Changes only the fields given; attributes, targets, transfers and labels merge by name."""

    type: Literal["configured"] = "configured"
    format: int | None = None
    """The log's format version. The engine puts it in the first event."""
    removed: tuple[Name, ...] = ()
    """The attributes to remove. Giving one as null in `attributes` puts it here."""

    if TYPE_CHECKING:

        def __init__(self, **fields: Unpack[_GivenChange]) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _null_removes(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        if _given_as_null(given.get("targets")):
            raise InvalidInput("targets: a target cannot be removed. To add one, give it {} and not null.")
        removed = _given_as_null(given.get("attributes"))
        if not removed:
            return given
        if "removed" in given:
            raise InvalidInput("attributes are removed both by null and in removed. Use one of the two.")
        fields = {**given, "removed": removed}
        fields["attributes"] = {key: part for key, part in given["attributes"].items() if part is not None}
        if not fields["attributes"]:
            del fields["attributes"]
        return fields

    def __eq__(self, other: object) -> bool:
        """Giving a field its default is a change, and leaving it out is none."""
        if not isinstance(other, Configured) or not super().__eq__(other):
            return False
        changing = set(ModelFields.model_fields)
        return self.model_dump(include=changing) == other.model_dump(include=changing)

    @property
    def only_layout(self) -> bool:
        """Whether all it changes is how tables are imported, which moves no decision."""
        return self.model_part().keys() == {"layout"} and not self.removed


def _given_as_null(parts: object) -> list[object]:
    if not isinstance(parts, Mapping):
        return []
    return [key for key, part in parts.items() if part is None]


def _removed_by(change: ModelFields) -> tuple[str, ...]:
    return change.removed if isinstance(change, Configured) else ()


def renames(model: ModelFields, change: ModelFields) -> Renaming:
    """The new names that a change gives to a model's attributes."""
    renaming = {}
    for new, attribute in change.attributes.items():
        old = next((name for name in attribute.formerly if name in model.attributes), None)
        if old is not None and new not in model.attributes:
            renaming[old] = new
    return renaming


def renamed_fields(model: ModelFields, renaming: Renaming) -> dict[str, Any]:
    """Each field that names attributes, with their new names."""
    fields: dict[str, Any] = {"attributes": renamed_keys(model.attributes, renaming)}
    if model.use:
        fields["use"] = renamed_names(model.use, renaming)
    fields["transfers"] = dict(model.transfers)
    for via, transfer in model.transfers.items():
        if transfer and transfer.when:
            fields["transfers"][via] = replaced(transfer, when=renamed_keys(transfer.when, renaming))
    if score := model.estimator.attribute:
        fields["estimator"] = replaced(model.estimator, attribute=renaming.get(score, score))
    if layout := model.layout:  # Its other fields name columns, which an import finds by any of an attribute's names.
        numbers = renamed_keys(layout.numbers, renaming)
        fields["layout"] = replaced(layout, numbers=numbers, awaits_cuts=renamed_keys(layout.awaits_cuts, renaming))
    return fields


SomeModel = TypeVar("SomeModel", bound=ModelFields)


def renamed_model(model: SomeModel, renaming: Renaming) -> SomeModel:
    """The same model but for its attributes' names. Each keeps its place, and remembers what it was called."""
    if not renaming:
        return model
    fields = renamed_fields(model, renaming)
    for old, new in renaming.items():
        attribute = model.attributes[old]
        formerly = tuple(name for name in (*attribute.formerly, old) if name != new)
        fields["attributes"][new] = replaced(attribute, formerly=formerly)
    return replaced(model, **fields)


def decides_alike(model: ModelFields, change: ModelFields) -> bool:
    """Whether a change is only one of words: to names, labels or the layout, or the removal of what is not in use."""
    after = Model.model_construct(**merged_fields(model, change))
    before = Model.model_construct(**renamed_model(model, renames(model, change)).model_part())
    for key, attribute in after.attributes.items():
        if key not in before.attributes or replaced(attribute, formerly=()) != replaced(
            before.attributes[key], formerly=()
        ):
            return False
    others = ModelFields.model_fields.keys() - {"name", "labels", "layout", "attributes", "use"}
    return before.in_use == after.in_use and all(getattr(before, field) == getattr(after, field) for field in others)


def merged_fields(model: ModelFields, change: ModelFields) -> dict[str, Any]:
    """The fields of a model after a change, with no check that they are consistent."""
    model = renamed_model(model, renames(model, change))
    if removed := _removed_by(change):
        attributes = {key: attribute for key, attribute in model.attributes.items() if key not in removed}
        use = model.use and tuple(key for key in model.use if key not in removed)
        model = replaced(model, attributes=attributes, use=use)
    merged = {
        "targets": _merged_by_name(model.targets, change.targets),
        "attributes": _merged_by_name(model.attributes, change.attributes),
        "transfers": _merged_by_name(model.transfers, change.transfers),
        "labels": _merged(model.labels, change.labels),
    }
    return model.model_part() | change.model_part() | merged


Part = TypeVar("Part", bound=Patch)


def _merged_by_name(old: Mapping[str, Part | None], changes: Mapping[str, Part | None]) -> dict[str, Part]:
    parts = {key: part for key, part in old.items() if part is not None}
    for key, change in changes.items():
        if change is None:
            parts.pop(key, None)
        elif key in parts:
            parts[key] = _merged(parts[key], change)
        else:
            parts[key] = change
    return parts


def _merged(old: Part, change: Part) -> Part:
    fields = old.given() | change.given()
    if isinstance(old, Transfer) and isinstance(change, Transfer):
        # A transfer leads one way, so a new direction replaces the old one.
        leading = change if change.into or change.out_of else old
        fields |= {"into": leading.into, "out_of": leading.out_of}
    if isinstance(old, Attribute) and isinstance(change, Attribute) and old.formerly:
        fields["formerly"] = tuple(dict.fromkeys((*old.formerly, *change.formerly)))
    return type(old).model_construct(**fields)


class Model(ModelFields):
    """What is decided, on which attributes, and how. It is consistent in itself.

    Its fields are those of a `configured` event, and docs/events.md describes each. Only `targets` must be given.

    Raises
    ------
    InvalidInput
        If a field is unknown or cannot be accepted, or one names a target or an attribute that is not declared.

    Examples
    --------
    >>> model = Model(targets=["defaulted"], attributes={"history": {}, "months": {"cuts": [12, 24]}})
    >>> model.in_use
    ('history', 'months')
    """

    transfers: Mapping[Name, Transfer] = Field(default_factory=dict)

    if TYPE_CHECKING:

        def __init__(self, *, targets: _ByName, **fields: Unpack[_GivenFields]) -> None: ...

    @property
    def in_use(self) -> tuple[str, ...]:
        """The attributes that cases are compared on."""
        if self.use is None:
            return tuple(name for name, attribute in self.attributes.items() if not attribute.protected)
        return self.use

    @property
    def first_target(self) -> str:
        """The target that a recorded event means if it names none. There was no other when it was accepted."""
        return next(iter(self.targets))

    def target(self, named: str | None) -> str:
        """The name of the target that is meant.

        Parameters
        ----------
        named : str or None
            It may be None when there is only one.

        Raises
        ------
        InvalidInput
            If there is no such target, or there are several and none is named.

        Examples
        --------
        >>> Model(targets=["fraud"]).target(None)
        'fraud'
        """
        if named is None:
            if len(self.targets) > 1:
                raise InvalidInput(f"there are several targets. Name one of {listed(self.targets)}.")
            return self.first_target
        if not isinstance(named, str) or named not in self.targets:
            raise unknown("target", named, self.targets)
        return named

    def attribute(self, named: str) -> Attribute:
        """How an attribute is declared.

        Parameters
        ----------
        named : str
            Its name.

        Raises
        ------
        InvalidInput
            If there is no such attribute.

        Examples
        --------
        >>> Model(targets=["fraud"], attributes={"amount": {"cuts": [500]}}).attribute("amount").cuts
        (Fraction(500, 1),)
        """
        if not isinstance(named, str) or named not in self.attributes:
            for key, attribute in self.attributes.items():
                if isinstance(named, str) and named in attribute.formerly:
                    message = f"attribute {quoted(named)} is now called {quoted(key)}. Use that name."
                    raise InvalidInput(message, code="unknown_attribute")
            raise unknown("attribute", named, self.attributes)
        return self.attributes[named]

    def first_event(self) -> Configured:
        """The event that a log begins with: the whole model with every default spelled out, so that it stands alone.

        Examples
        --------
        >>> Model(targets=["fraud"]).first_event().given()["policy"]
        'conservative'
        """
        fields = self.model_dump(context=WHOLE)
        return Configured.parse(fields | {"format": FORMAT_OF_NEW_LOGS})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_targets()
        if len(self.attributes) > MAX_ATTRIBUTES:
            raise InvalidInput(f"attributes: there are more than {MAX_ATTRIBUTES:,}. Declare fewer.")
        self._check_former_names()
        with located("labels"):
            _check_once_each(self.labels.by_decision().values())
        with located("use"):
            _check_once_each(self.in_use)
            for attribute in self.in_use:
                if self.attribute(attribute).protected:
                    raise InvalidInput(
                        f"{quoted(attribute)} is protected, so cases are never compared on it. "
                        "Leave it out, or give it protected: false."
                    )
        for via, transfer in self.transfers.items():
            with located(f"transfers.{via}"):
                self._check_transfer(transfer)
        return self

    def _check_targets(self) -> None:
        if not 0 < len(self.targets) <= MAX_TARGETS:
            raise InvalidInput(f"targets: there are {len(self.targets):,}. Name from 1 to {MAX_TARGETS}.")
        for target in self.targets:
            if target.casefold() in (PENDING, OUTSIDE):
                raise InvalidInput(f"targets: {quoted(target)} is an outcome of its own. Use another name.")

    def _check_former_names(self) -> None:
        taken = set(self.attributes)
        for key, attribute in self.attributes.items():
            for former in attribute.formerly:
                if former in taken:
                    raise InvalidInput(
                        f"attributes: {quoted(key)} was formerly {quoted(former)}, so no attribute can have or have "
                        "had that name as well. Choose another."
                    )
                taken.add(former)

    def _check_transfer(self, transfer: Transfer) -> None:
        if (transfer.into is None) == (transfer.out_of is None):
            raise InvalidInput("give either into or out_of.")
        target = self.target(transfer.into or transfer.out_of)
        if transfer.out_of and self.targets[target].direction == "in-only":
            raise InvalidInput(f"{quoted(target)} is in-only, so nothing leads out of it. Remove one of the two.")
        if transfer.when == {}:
            raise InvalidInput("when is empty. Name an attribute in it, or leave it out.")
        for attribute in transfer.when or ():
            self.attribute(attribute)
