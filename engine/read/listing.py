"""Listing cases, by their decisions and by what people have done about them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import attrgetter
from typing import TypedDict, TypeVar

from trisect.engine.arguments import names
from trisect.engine.read import decisions
from trisect.engine.read.actions import Waits
from trisect.engine.read.bulk_verdicts import BulkVerdicts
from trisect.engine.read.verdicts import Verdict, Waiting
from trisect.events.cases import DEFER, OUTSIDE, PENDING, Decision
from trisect.events.errors import unknown
from trisect.events.tokens import is_token
from trisect.events.values import Id
from trisect.projections.judge import Judge
from trisect.projections.storage.action_rows import ever_acted_on, withdrawn_overrides
from trisect.projections.storage.journeys import last_case_number
from trisect.projections.storage.open_cases import OpenCase, open_cases_among, open_cases_in_span, open_cases_numbered
from trisect.projections.storage.snapshot import EVERY_CASE, Snapshot

PAGE = 20_000
"""How many cases are read at a time."""
_FIRST_BATCH = 32
_MOST_RULES_AT_ONCE = 5_000
_Item = TypeVar("_Item")


class Only(TypedDict, total=False):
    """Which cases to list. All that are given must hold."""

    ids: Iterable[Id] | None
    decision: str | None
    """A region, or its label."""
    block: int | None
    outcome: str | None
    overridden: bool
    """Also gives cases that were withdrawn since, as they stood then."""
    outdated: bool
    unattended: bool
    """Deferred, with no action since. The rows are then `Waiting`."""


@dataclass(frozen=True)
class _Filter:
    """An `Only` that has been checked. None and False let every row through."""

    ids: frozenset[str] | None
    decision: Decision | None
    block: int | None
    outcome: str | None
    overridden: bool
    outdated: bool

    def admits(self, row: Verdict) -> bool:
        if self.ids is not None and row.case not in self.ids:
            return False
        if self.overridden and not row.overridden:
            return False
        if self.outdated and not row.outdated:
            return False
        return (
            self.decision in (None, row.decision)
            and self.block in (None, row.block)
            and self.outcome in (None, row.outcome)
        )


def pages(snapshot: Snapshot, only: Only, first: int = 1) -> list[tuple[int, int]]:
    """Spans of case numbers, from `first` on, that can be listed one after another. There is always at least one."""
    if only.get("ids") is not None or only.get("unattended") or only.get("overridden") or only.get("outdated"):
        return [EVERY_CASE]  # These lists are gathered or sorted as a whole.
    starts = range(first, last_case_number(snapshot) + 1, PAGE)
    return [(start, start + PAGE - 1) for start in starts]


def cases(
    snapshot: Snapshot, target: str | None, only: Only, time: int = 0, span: tuple[int, int] = EVERY_CASE
) -> Iterator[Verdict]:
    """A row for each case in the span and each target, or for the one `target`, if it passes the filters.

    Unattended cases' waits run up to `time`, in microseconds since 1970.
    Raises InvalidInput at once for an unknown outcome, decision or target.
    """
    lister = Lister(snapshot, target, only)
    wanted = lister.wanted
    if wanted.overridden or wanted.outdated:
        rows = _acted_on(snapshot, lister)
    elif wanted.ids is None:
        rows = lister.rows(open_cases_in_span(snapshot, span))
    else:
        rows = lister.rows(open_cases_among(snapshot, wanted.ids))
    if only.get("unattended"):
        return _longest_waiting_first(rows, Waits(snapshot, time))
    return rows


def _checked_filter(snapshot: Snapshot, only: Only) -> _Filter:
    outcome = only.get("outcome")
    outcomes = [*snapshot.rulebook.places, OUTSIDE, PENDING]
    if outcome is not None and outcome not in outcomes:
        raise unknown("outcome", outcome, outcomes)

    decision = decisions.region_named(snapshot, only.get("decision"))
    if decision is None and only.get("unattended"):
        decision = DEFER

    ids = only.get("ids")
    return _Filter(
        ids=None if ids is None else frozenset(names(ids, "ids")),
        decision=decision,
        block=only.get("block"),
        outcome=outcome,
        overridden=bool(only.get("overridden")),
        outdated=bool(only.get("outdated")),
    )


class Lister:
    """Makes the rows of open cases. It tests their block, outcome and decision, and leaves the other filters."""

    def __init__(self, snapshot: Snapshot, target: str | None, only: Only) -> None:
        self._snapshot = snapshot
        self.wanted = _checked_filter(snapshot, only)
        self.targets = decisions.targets(snapshot, target)
        self._bulk = BulkVerdicts(Judge(snapshot), self.targets, self.wanted.decision)

    def rows(self, open_cases: Iterable[OpenCase]) -> Iterator[Verdict]:
        """The rows of these cases, in their order."""
        return (row for batch in self.batches(open_cases) for _, row in self._rows_of_batch(batch))

    def numbered(self, numbers: Iterable[int]) -> Iterator[Verdict]:
        """The same for the open cases among those with these numbers."""
        return (row for batch in self.batches(numbers) for _, row in self.with_numbers(batch))

    def with_numbers(self, numbers: Collection[int]) -> Iterator[tuple[int, Verdict]]:
        """As `numbered` for one batch, with each row after its case's number."""
        return self._rows_of_batch(open_cases_numbered(self._snapshot, numbers))

    def batches(self, items: Iterable[_Item]) -> Iterator[list[_Item]]:
        """They start small and grow, so that a short page judges few cases in vain."""
        remaining = iter(items)
        size = _FIRST_BATCH
        while batch := list(islice(remaining, size)):
            yield batch
            size = min(2 * size, _MOST_RULES_AT_ONCE // len(self.targets) + 1)

    def _rows_of_batch(self, batch: list[OpenCase]) -> Iterator[tuple[int, Verdict]]:
        wanted = self.wanted
        batch = [
            case for case in batch if wanted.block in (None, case.block) and wanted.outcome in (None, case.outcome)
        ]
        return self._bulk.verdicts(batch)


def _acted_on(snapshot: Snapshot, lister: Lister) -> Iterator[Verdict]:
    """The rows that are overridden or outdated. Only cases that have actions need to be read."""
    wanted = lister.wanted
    if wanted.ids is None:
        rows = lister.numbered(ever_acted_on(snapshot))
    else:
        rows = lister.rows(open_cases_among(snapshot, wanted.ids))
    if wanted.overridden and not wanted.outdated:
        rows = chain(rows, _overridden_then_withdrawn(snapshot, lister.targets))
    return filter(wanted.admits, rows)


def _overridden_then_withdrawn(snapshot: Snapshot, targets: list[str]) -> Iterator[Verdict]:
    """Each as it stood just before its withdrawal, which must not hide that someone went against the engine."""
    for override in withdrawn_overrides(snapshot):
        if override.target in targets:
            last_open = snapshot.at(override.withdrawal - 1)
            verdict = decisions.decide(last_open, override.case, override.target)
            yield replace(verdict, withdrawn=True)


def may_be_waiting(verdict: Verdict) -> bool:
    """Whether a row is of a deferred case on which someone could act."""
    return verdict.decision == DEFER and not verdict.withdrawn and not is_token(verdict.case)


def _longest_waiting_first(verdicts: Iterable[Verdict], waits: Waits) -> Iterator[Waiting]:
    """Those of the rows that are deferred and have had no action since."""
    waiting = []
    for verdict in filter(may_be_waiting, verdicts):
        wait = waits.of(verdict.case, verdict.target, verdict.actions)
        if wait is not None:
            waiting.append(Waiting(**verdict.fields(), since=wait.since, waited=wait.waited))
    yield from sorted(waiting, key=attrgetter("since"))
