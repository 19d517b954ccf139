"""The results that describe decisions and membership. All of them are immutable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction

from trisect.events.cases import Decision
from trisect.projections.model.partition import Where
from trisect.projections.model.thresholds import Cutoffs
from trisect.projections.result import Answer, Result, Rows


@dataclass(frozen=True, slots=True)
class Rule(Answer):
    """One block's decision for one target: if `where`, then `decision`.

    A block is the set of cases that agree on every attribute in use. `View.rules` and `View.classify` give rules.

    Attributes
    ----------
    target : str
    decision : {"accept", "defer", "reject"}
    label : str
        The model's word for the decision.
    probability : Fraction or None
        That a case of the block is in the target. None when the evidence does not say; the block then defers.
    member_count : int
        k: the members among the block's evidence.
    evidence_count : int
        n: the block's cases whose outcome counts.
    block : int or None
        The block's number; None for values that no case has had.
    where : mapping
        The block's value, or its bin, for each attribute in use. None stands for a missing value. A score or an
        amount that the rules read is there too, exactly, as text. Blocks that differ only in those share k and n.
    cases : int
        How many cases the block holds.
    assessed : bool
        Whether the probability was supplied from outside.
    basis : str
        What the probability rests on, in words.
    votes : mapping of str to str
        Each reviewer's own decision.
    thresholds : mapping of str to Cutoffs
        Each reviewer's α and β for this block. One whose losses go by an amount that it lacks is left out.
    pooled : Cutoffs or None
        The panel's α* and β*, under a policy that has them.
    conflict : bool
        Whether the block is accepted for more than one target.
    points : int or None
        Its total on the scorecard. None if there is no card, or the probability was assessed.
    """

    target: str
    decision: Decision
    label: str
    probability: Fraction | None
    member_count: int
    evidence_count: int
    block: int | None
    where: Where
    cases: int
    assessed: bool
    basis: str
    votes: Mapping[str, Decision]
    thresholds: Mapping[str, Cutoffs]
    pooled: Cutoffs | None
    conflict: bool
    points: int | None


@dataclass(frozen=True, slots=True)
class Action(Result):
    """What a person decided about a case, beside what the engine said at the time.

    Attributes
    ----------
    position : int
        Of the `acted` event.
    target : str
    decision : {"accept", "defer", "reject"}
        The person's.
    said : {"accept", "defer", "reject"}
        The engine's: at `seen`, or else when the action was recorded.
    at : datetime
        When it happened or, if the event does not say, when it was recorded.
    by, note : str or None
        Who acted, and why.
    override : bool
        Whether it went against an accept or a reject.
    seen : int or None
        The position that the person was shown, if the event says.
    """

    position: int
    target: str
    decision: Decision
    said: Decision
    at: datetime
    by: str | None
    note: str | None
    override: bool
    seen: int | None


@dataclass(frozen=True, slots=True)
class Verdict(Rule):
    """One case's decision for one target: every field of its block's `Rule`, then the case's own.

    `View.decide` and `View.cases` give verdicts.

    Attributes
    ----------
    case : str
        The case's id.
    outcome : str
        The target that it is in, "outside" or "pending".
    evidence : bool
        Whether its own outcome is counted in k and n.
    lower : bool
        Whether it is in the target's lower approximation: it is evidence, and all its block's evidence are members.
    upper : bool
        Whether it is in the upper approximation: it is evidence, and some of its block's evidence are members.
    actions : tuple of Action
        What people have done about it for this target since it last opened, in order.
    overridden : bool
        Whether one of those actions went against the engine.
    outdated : bool
        Whether the engine has changed its decision since the last action, and not to the one that was taken.
    withdrawn : bool
        Whether the case has been withdrawn since, and this is how it stood. Only a list of overrides has such rows.
    position : int
        The position of the log that it was read at. Give it to `acted` as `seen`.
    version : int
        The position of the last event that names the case. Give it to `append` in `expected`.
    serial : int
        The position of the case's first opening. Unlike the id it outlasts an erasure, so keep rows under it.

    Those three positions play no part when verdicts are compared with `==`.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["ripe"], "estimator": "ratio"})
    >>> _ = engine.append(
    ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.8, "beta": 0.2}},
    ...     {"type": "opened", "case": "A", "values": {"colour": "red"}, "outcome": "ripe"},
    ...     {"type": "opened", "case": "B", "values": {"colour": "red"}},
    ... )
    >>> verdict = engine.decide("B")
    >>> verdict.decision, verdict.probability, verdict.outcome
    ('accept', Fraction(1, 1), 'pending')
    """

    case: str
    outcome: str
    evidence: bool
    lower: bool
    upper: bool
    actions: tuple[Action, ...]
    overridden: bool
    outdated: bool
    withdrawn: bool
    position: int = field(compare=False)
    version: int = field(compare=False)
    serial: int = field(compare=False)


@dataclass(frozen=True, slots=True)
class Waiting(Verdict):
    """The `Verdict` of a deferred case on which nobody has acted since it was deferred.

    `View.cases` gives these when it is asked for `unattended` cases.

    Attributes
    ----------
    since : datetime
        When it was last deferred.
    waited : timedelta
        From then until now or, in a view of the past, until that view's time.
    """

    since: datetime
    waited: timedelta


@dataclass(frozen=True, slots=True)
class Regions(Answer):
    """The sizes of one target's regions and approximations, as `View.regions` gives them.

    Attributes
    ----------
    position : int
        Of the last event that is counted.
    head : str
        That event's hash, in hexadecimal.
    target : str
    cases : int
        How many cases are open.
    blocks : int
        How many blocks hold them.
    evidence : int
        How many cases have an outcome that counts.
    members : int
        The members among the evidence.
    lower, upper : int
        How many cases are in the lower and in the upper approximation.
    accept, defer, reject : int
        How many cases are in each region.
    labels : mapping of str to str
        The model's word for each decision.
    notices : tuple of str
        What a reader should know: an empty panel, too little evidence, a reviewer who never defers, outcomes that
        are held back, a scorecard that is standing down.
    target_label : str
        The target in words: with the name of its column, such as "risk = bad", if it was imported from one.
    """

    position: int
    head: str
    target: str
    cases: int
    blocks: int
    evidence: int
    members: int
    lower: int
    upper: int
    accept: int
    defer: int
    reject: int
    labels: Mapping[Decision, str]
    notices: tuple[str, ...]
    target_label: str


@dataclass(frozen=True, slots=True)
class Move(Result):
    """A case entered or left a target.

    Attributes
    ----------
    position : int
        Of the event that moved it.
    case : str
    inwards : bool
        True if it entered, False if it left.
    type : str
        The type of that event: a migration, or the case's opening or withdrawal.
    via : str or None
        The transfer, if the event names one.
    """

    position: int
    case: str
    inwards: bool
    type: str
    via: str | None


@dataclass(frozen=True, slots=True)
class Membership(Answer):
    """One target's members between two points, as `View.membership` gives them.

    Attributes
    ----------
    target : str
    before : frozenset of str
        X: the members at the first point.
    kept : frozenset of str
        X′: X less the cases that moved out, even if they came back.
    after : frozenset of str
        X*: X′ with the cases that moved in, which makes the members at the second point.
    moves : Rows of Move
        Every move in or out between the points, in order.
    """

    target: str
    before: frozenset[str]
    kept: frozenset[str]
    after: frozenset[str]
    moves: Rows[Move]
