"""Listing cases, by their decisions and by what people have done about them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import TypedDict

from trisect.engine.read import decisions
from trisect.engine.read.actions import Waits, actions
from trisect.engine.read.verdicts import Action, Rule, Verdict, Waiting
from trisect.events.cases import DEFER, OUTSIDE, PENDING, Decision
from trisect.events.errors import unknown
from trisect.events.tokens import is_token
from trisect.projections.judge import Judge
from trisect.projections.storage.action_rows import withdrawn_overrides
from trisect.projections.storage.journeys import last_case_number
from trisect.projections.storage.open_cases import OpenCase, open_cases_among, open_cases_in_span
from trisect.projections.storage.snapshot import EVERY_CASE, Snapshot

PAGE = 20_000
"""How many cases are read at a time."""
_MOST_CACHED_RULES = 50_000


class Only(TypedDict, total=False):
    """Which cases to list. All that are given must hold."""

    ids: Iterable[str] | None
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
    wanted = _checked_filter(snapshot, only)
    targets = decisions.targets(snapshot, target)
    if wanted.ids is None:
        actions_by_case = dict(actions(snapshot, span))
    else:
        actions_by_case = dict(chain.from_iterable(actions(snapshot, case) for case in wanted.ids))
    if wanted.overridden or wanted.outdated:
        rows = _acted_on(snapshot, targets, wanted, actions_by_case)
    elif wanted.ids is None:
        rows = _verdicts(snapshot, open_cases_in_span(snapshot, span), targets, wanted, actions_by_case)
    else:
        rows = _verdicts(snapshot, open_cases_among(snapshot, wanted.ids), targets, wanted, actions_by_case)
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
        ids=None if ids is None else frozenset(ids),
        decision=decision,
        block=only.get("block"),
        outcome=outcome,
        overridden=bool(only.get("overridden")),
        outdated=bool(only.get("outdated")),
    )


def _verdicts(
    snapshot: Snapshot,
    open_cases: Iterable[OpenCase],
    targets: list[str],
    wanted: _Filter,
    actions_by_case: Mapping[str, tuple[Action, ...]],
) -> Iterator[Verdict]:
    """The rows of these open cases. The block, the outcome and the decision are tested before a row is made."""
    judge = Judge(snapshot)

    @lru_cache(maxsize=_MOST_CACHED_RULES // len(targets))
    def wanted_rules(block: int) -> list[Rule]:
        rules = decisions.block_rules(judge, snapshot.block(block), targets)
        return [rule for rule in rules if wanted.decision in (None, rule.decision)]

    for case in open_cases:
        if wanted.block in (None, case.block) and wanted.outcome in (None, case.outcome):
            for rule in wanted_rules(case.block):
                yield decisions.verdict(rule, case, actions_by_case.get(case.case, ()), snapshot.position)


def _acted_on(
    snapshot: Snapshot, targets: list[str], wanted: _Filter, actions_by_case: Mapping[str, tuple[Action, ...]]
) -> Iterator[Verdict]:
    """The rows that are overridden or outdated. Only cases that have actions need to be read."""
    acted_on = open_cases_among(snapshot, actions_by_case)
    rows = list(_verdicts(snapshot, acted_on, targets, wanted, actions_by_case))
    if wanted.overridden and not wanted.outdated:
        rows.extend(_overridden_then_withdrawn(snapshot, targets))
    return filter(wanted.admits, rows)


def _overridden_then_withdrawn(snapshot: Snapshot, targets: list[str]) -> Iterator[Verdict]:
    """Each as it stood just before its withdrawal, which must not hide that someone went against the engine."""
    for override in withdrawn_overrides(snapshot):
        if override.target in targets:
            last_open = snapshot.at(override.withdrawal - 1)
            verdict = decisions.decide(last_open, override.case, override.target)
            yield replace(verdict, withdrawn=True)


def _longest_waiting_first(verdicts: Iterable[Verdict], waits: Waits) -> Iterator[Waiting]:
    """Those of the rows that are deferred and have had no action since."""
    waiting = []
    for verdict in verdicts:
        if verdict.decision != DEFER or verdict.withdrawn or is_token(verdict.case):
            continue
        wait = waits.of(verdict.case, verdict.target, verdict.actions)
        if wait is not None:
            waiting.append(Waiting(**verdict.fields(), since=wait.since, waited=wait.waited))
    yield from sorted(waiting, key=attrgetter("since"))
