"""Events about cases, and about the evidence they make."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Final, Literal, Unpack

from frozendict import frozendict
from pydantic import Field

from trisect.events.base import Circumstances, Event
from trisect.events.cards import Card, PrecedentCounts
from trisect.events.values import AnyCase, Id, Name, Values

Decision = Literal["accept", "defer", "reject"]
ACCEPT: Final = "accept"
DEFER: Final = "defer"
REJECT: Final = "reject"
DECISIONS: Final[tuple[Decision, ...]] = (ACCEPT, DEFER, REJECT)

PENDING: Final = "pending"
OUTSIDE: Final = "outside"

ON_THE_CLOCK = frozenset({"opened", "revised", "migrated_in", "migrated_out", "withdrawn", "clock_advanced"})
"""The events whose dates move the log's clock."""
BY_IMPORT: Final = "import"
"""The `by` of the case events that an import writes, and the `via` of its migrations."""
VIA_ENDING: Final = "end of case"
"""The `via` by which a row of a history that meets `ends` takes a pending case outside."""
VIA_OPENING_ROW: Final = "opening row"
"""The `via` of an outcome that a later export fills in on a case's first row. The case counts as opened with it."""
_NO_VALUES: Values = frozendict()


class CaseEvent(Event):
    """An event that names a case."""

    case: Name
    """The case's id."""


class Opened(CaseEvent):
    """A case joins."""

    type: Literal["opened"] = "opened"
    values: Values = Field(default_factory=lambda: _NO_VALUES)
    outcome: Name = PENDING
    """A target, `outside` or `pending`."""
    fires: bool = True
    """False keeps declared transfers from firing."""
    readmit: bool = False
    """True opens an id that was erased, where the event would otherwise be skipped."""
    replaces: bool = False
    """True begins the case's story afresh, no later than it began before. Of its earlier events only actions count."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            case: Id,
            values: Mapping[str, object] = ...,
            outcome: str = ...,
            fires: bool = ...,
            readmit: bool = ...,
            replaces: bool = ...,
            type: Literal["opened"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class Revised(CaseEvent):
    """Only the given attributes change; null clears one."""

    type: Literal["revised"] = "revised"
    values: Values
    fires: bool = True
    """False keeps declared transfers from firing."""
    corrects: bool = False
    """True if the earlier values were wrong all along, so that a scorecard should learn from these instead."""
    confirms: Name | None = None
    """The case's outcome, if it was stated again. That changes nothing, but overrules an older row that comes late."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            case: Id,
            values: Mapping[str, object],
            fires: bool = ...,
            corrects: bool = ...,
            confirms: str | None = ...,
            type: Literal["revised"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class Migration(CaseEvent):
    """A change of outcome, which may revise attributes in the same step."""

    via: Name | None = None
    """The transfer: any name. A declared one must be used in its own direction."""
    values: Values = Field(default_factory=lambda: _NO_VALUES)


class MigratedIn(Migration):
    """A case enters a target, from pending, from outside or from another target."""

    type: Literal["migrated_in"] = "migrated_in"
    target: Name | None = None

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            case: Id,
            target: str | None = ...,
            via: str | None = ...,
            values: Mapping[str, object] = ...,
            type: Literal["migrated_in"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class MigratedOut(Migration):
    """A case goes outside, from a target or from pending."""

    type: Literal["migrated_out"] = "migrated_out"

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            case: Id,
            via: str | None = ...,
            values: Mapping[str, object] = ...,
            type: Literal["migrated_out"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class Withdrawn(CaseEvent):
    """A case leaves the regions and the evidence. Its history stays, and its id may be opened again."""

    type: Literal["withdrawn"] = "withdrawn"

    if TYPE_CHECKING:

        def __init__(
            self, *, case: Id, type: Literal["withdrawn"] = ..., **circumstances: Unpack[Circumstances]
        ) -> None: ...


class Acted(CaseEvent):
    """What a person did. Going against an accept or a reject needs a note."""

    type: Literal["acted"] = "acted"
    decision: Annotated[Decision, AnyCase]
    target: Name | None = None
    seen: Annotated[int, Field(strict=True, gt=0, lt=2**62)] | None = None
    """The `position` of the verdict that the person was shown."""
    said: Decision | None = None
    """What the engine said at `seen`, or else at the time. The engine fills this in."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            case: Id,
            decision: Decision,
            target: str | None = ...,
            seen: int | None = ...,
            said: Decision | None = ...,
            type: Literal["acted"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class Matured(CaseEvent):
    """A case reaches the horizon and becomes evidence. Written by the engine only."""

    type: Literal["matured"] = "matured"
    unobserved: bool = False
    """It stays pending, because what was done about it kept its outcome from showing."""


class Erased(CaseEvent):
    """A case was erased; `case` is now a random token. Written by the engine only."""

    type: Literal["erased"] = "erased"
    rows: tuple[Annotated[int, Field(gt=0, lt=2**62)], ...] = Field(min_length=1)
    """The positions of the events that were rewritten."""
    voucher: Name
    """A hash of what they now say."""
    digests: tuple[Name, ...] = ()
    """Salted digests of ids and keys that were erased in the same call. Events that have one of those are skipped."""
    keeps_evidence: bool = False
    """If true the case stays open under its token, and its outcome goes on counting. Otherwise it is withdrawn."""


class HandlerErased(Event):
    """A name was erased from the `by` of some events, which are otherwise as they were. Written by the engine only."""

    type: Literal["erased"] = "erased"
    rows: tuple[int, ...]
    """The positions of the events that were rewritten."""
    vouchers: tuple[Name, ...]
    """For each of them, a hash of what it now says."""


class Effaced(CaseEvent):
    """What an erasure leaves of an action."""

    type: Literal["acted"] = "acted"


class Fitted(Event):
    """The estimator takes up the evidence as it now stands."""

    type: Literal["fitted"] = "fitted"
    scorecards: dict[str, Card] | None = Field(default=None, repr=False)
    """Under the estimator `scorecard`, one for each target that has enough precedents. The engine fills this in."""
    precedents: PrecedentCounts | None = None
    """What they were learnt from. The engine fills this in."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            scorecards: dict[str, Card] | None = ...,
            precedents: PrecedentCounts | None = ...,
            type: Literal["fitted"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class ClockAdvanced(Event):
    """Time passes, and cases that have reached the horizon mature."""

    type: Literal["clock_advanced"] = "clock_advanced"

    if TYPE_CHECKING:

        def __init__(
            self, *, type: Literal["clock_advanced"] = ..., **circumstances: Unpack[Circumstances]
        ) -> None: ...
