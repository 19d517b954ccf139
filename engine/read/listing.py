"""Listing cases, by their decisions and by what people have done about them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import TypedDict

from trisect.engine.arguments import whole_number
from trisect.engine.read import decisions as queries
from trisect.engine.read.actions import Waits, actions, overrides_withdrawn
from trisect.engine.read.verdicts import Rule, Verdict, Waiting
from trisect.events.cases import DEFER, OUTSIDE, PENDING
from trisect.events.errors import unknown
from trisect.projections.judge import Judge
from trisect.projections.storage.snapshot import EVERY_CASE, Snapshot

PAGE = 20_000
_KEPT_RULES = 50_000
_FLAGS = ("overridden", "outdated")


class Only(TypedDict, total=False):
    """Which cases to list. All that are given must hold."""

    decision: str | None
    """A region, or its label."""
    block: int | None
    outcome: str | None
    overridden: bool
    """Also gives cases that were withdrawn since, as they stood then."""
    outdated: bool
    unattended: bool
    """Deferred, with no action since. The rows are then `Waiting`."""
    limit: int | None


def limit(only: Only) -> int | None:
    return None if only.get("limit") is None else whole_number(only["limit"], "limit", least=0)


def pages(snapshot: Snapshot, only: Only) -> list[tuple[int, int]]:
    """Spans of case numbers that can be listed one after another."""
    if only.get("unattended") or any(map(only.get, _FLAGS)):
        return [EVERY_CASE]
    (last,) = snapshot.db.execute("SELECT coalesce(max(number), 1) FROM cases").fetchone()
    return [(first, first + PAGE - 1) for first in range(1, last + 1, PAGE)]


def cases(
    snapshot: Snapshot, target: str | None, only: Only, time: int = 0, span: tuple[int, int] = EVERY_CASE
) -> Iterator[Verdict]:
    """The limit is for the caller to apply. Waits run up to `time`."""
    for name in only.keys() - Only.__optional_keys__:
        raise unknown("filter", name, Only.__annotations__)
    if (outcome := only.get("outcome")) not in (None, *(known := [*snapshot.rulebook.places, OUTSIDE, PENDING])):
        raise unknown("outcome", outcome, known)
    decision = queries.region_named(snapshot, only.get("decision")) or (DEFER if only.get("unattended") else None)
    judge, targets, done = Judge(snapshot), queries.targets(snapshot, target), dict(actions(snapshot, span))

    @lru_cache(maxsize=_KEPT_RULES // len(targets))
    def rules_of(block: int) -> list[Rule]:
        found = queries.block_rules(judge, snapshot.block(block), targets)
        return [rule for rule in found if decision in (None, rule.decision)]

    flags = [flag for flag in _FLAGS if only.get(flag)]
    rows: Iterator[Verdict] = (
        queries.verdict(rule, stay, done.get(stay.case, ()))
        for stay in (filter(None, map(snapshot.stay, done)) if flags else snapshot.stays(span))
        if only.get("block") in (None, stay.block) and outcome in (None, stay.outcome)
        for rule in rules_of(stay.block)
    )
    if flags:
        wanted = {"decision": decision, "block": only.get("block"), "outcome": outcome} | dict.fromkeys(flags, True)
        every = [*rows, *(_withdrawn(snapshot, targets) if flags == ["overridden"] else ())]
        rows = (row for row in every if all(value in (None, getattr(row, name)) for name, value in wanted.items()))
    return _waiting(rows, Waits(snapshot, time)) if only.get("unattended") else rows


def _withdrawn(snapshot: Snapshot, targets: list[str]) -> Iterator[Verdict]:
    """Withdrawing a case must not hide that someone went against the engine."""
    for case, target, withdrawal in overrides_withdrawn(snapshot):
        if target in targets:
            yield replace(queries.decide(snapshot.at(withdrawal - 1), case, target), withdrawn=True)


def _waiting(verdicts: Iterator[Verdict], waits: Waits) -> Iterator[Waiting]:
    rows = (
        Waiting(**row.fields(), since=wait[0], waited=wait[1])
        for row in verdicts
        if row.decision == DEFER and not row.withdrawn and (wait := waits.of(row.case, row.target, row.actions))
    )
    yield from sorted(rows, key=attrgetter("since"))
