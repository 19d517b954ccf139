"""The queue: the pending, deferred cases that nobody has acted on, those most worth a review first.

All pending cases are sorted by floats. Only those that come up are then decided exactly, and have their waits traced.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from heapq import merge
from itertools import islice
from typing import NamedTuple

from trisect.engine.read import decisions
from trisect.engine.read.actions import Waits, actions
from trisect.engine.read.reasons import Reasons
from trisect.engine.read.verdicts import Waiting
from trisect.engine.read.worth import rough_worths, worth_of
from trisect.events.cases import DEFER, Decision
from trisect.events.tokens import is_token
from trisect.projections.bulk import BulkJudge
from trisect.projections.judge import Judge
from trisect.projections.result import Rows
from trisect.projections.storage.pending_rows import PendingCases, id_of, pending_cases
from trisect.projections.storage.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Queued(Waiting):
    """A case in the queue, as `View.queue` gives it: its `Verdict`, its wait, and what a review of it is worth.

    Attributes
    ----------
    worth : Fraction or None
        The expected loss of the better of accepting and rejecting, less the cost of a review. Where reviewers gave
        only thresholds, a review costs 1. None without a probability, a panel, or an amount that the losses go by.
    fallback : {"accept", "reject"} or None
        That better decision: what to do if nobody gets to the case. None where `worth` is: it needs a person.
    fallback_label : str or None
        The model's word for it.
    reasons : tuple of str
        Why it is deferred, in plain words.
    """

    worth: Fraction | None
    fallback: Decision | None
    fallback_label: str | None
    reasons: tuple[str, ...]


class _Ticket(NamedTuple):
    """A place in the queue. The least comes first."""

    negated_worth: float
    case_number: int
    target_place: int
    case: str


def queue(snapshot: Snapshot, target: str | None, limit: int | None, time: int) -> Rows[Queued]:
    """The first rows of the queue, for one target or for all. Waits run up to `time`, in microseconds since 1970."""
    targets = decisions.targets(snapshot, target)
    pending = pending_cases(snapshot)
    if not pending.numbers:
        return Rows()
    tickets = merge(*(_tickets(snapshot, pending, name) for name in targets))
    judge = Judge(snapshot)
    waits = Waits(snapshot, time)
    reasons = {name: Reasons(judge, name) for name in targets}
    all_targets = list(snapshot.rulebook.places)
    rows = []
    for ticket in islice(tickets, limit):
        name = all_targets[ticket.target_place]
        rows.append(_queued(snapshot, ticket.case, name, judge, waits, reasons[name]))
    return Rows(rows)


def _tickets(snapshot: Snapshot, pending: PendingCases, target: str) -> Iterator[_Ticket]:
    """One target's queue, in order."""
    import numpy as np

    bulk = BulkJudge(Judge(snapshot), target, pending.keys)
    negated_worths = -rough_worths(bulk)
    for row in np.lexsort((np.array(pending.numbers), negated_worths)).tolist():
        if bulk.scale(row).decide(*bulk.shares[row]) != DEFER:
            continue
        number = pending.numbers[row]
        case = id_of(snapshot, number)
        if not is_token(case) and not _is_acted_on(snapshot, case, target):
            yield _Ticket(float(negated_worths[row]), number, snapshot.rulebook.places[target], case)


def _is_acted_on(snapshot: Snapshot, case: str, target: str) -> bool:
    return any(action.target == target for _, taken in actions(snapshot, case) for action in taken)


def _queued(snapshot: Snapshot, case: str, target: str, judge: Judge, waits: Waits, reasons: Reasons) -> Queued:
    verdict = decisions.decide(snapshot, case, target)
    assert verdict.block is not None
    block = snapshot.block(verdict.block)
    wait = waits.of(case, target, taken=())
    assert wait is not None
    saving = fallback = fallback_label = None
    if worth := worth_of(judge, block, target):
        saving, fallback = worth
        fallback_label = snapshot.rulebook.model.labels.by_decision()[fallback]
    share = block.share(snapshot.rulebook.places[target])
    reasons.spellings.note_case(block.key, snapshot, case)
    return Queued(
        **verdict.fields(),
        since=wait.since,
        waited=wait.waited,
        worth=saving,
        fallback=fallback,
        fallback_label=fallback_label,
        reasons=reasons.of(block.key, judge.scale(block.key, target), share, DEFER),
    )
