"""Trisect, the `eventsourcing` package and bare sqlite3, each making the same facts durable.

A contender is made from a path and a workload, and has `append` for one transaction of facts, and `close`.
"""

import json
import sqlite3
from collections.abc import Iterable
from itertools import islice
from typing import Any

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from measure import Cost, process, timed, total
from workload import Fact, Incidents, Workload

import trisect
from trisect.events import Event, MigratedIn, MigratedOut, Opened, Revised

_MOST_FACTS_IN_A_TURN = 5_000
_MOST_BATCHES_IN_A_TURN = 500
_EVENTS_IN_A_PAGE = 2_000


def _event(fact: Fact) -> Event:
    kind, case, values, outcome = fact
    match kind:
        case "opened" if outcome:
            return Opened(case=case, values=values, outcome=outcome)
        case "opened":
            return Opened(case=case, values=values)
        case "revised":
            return Revised(case=case, values=values)
        case "migrated_out":
            return MigratedOut(case=case)
        case "migrated_in" if outcome:
            return MigratedIn(case=case, target=outcome)
        case "migrated_in":
            return MigratedIn(case=case)
    raise ValueError(f"no event stands for a fact of the kind {kind}")


class Ours:
    """Trisect, which also keeps every decision up to date."""

    def __init__(self, path: str, workload: Workload | Incidents) -> None:
        self._engine = trisect.create(path, workload.model())
        self._engine.append(*workload.panel())

    def append(self, batch: Iterable[Fact]) -> None:
        self._engine.append(*map(_event, batch))

    def close(self) -> None:
        self._engine.close()


class Case(Aggregate):
    """A case, as the eventsourcing package would have it."""

    def __init__(self, case: str, values: dict[str, str], member: bool) -> None:
        self.values = values
        self.member = member

    @event("Revised")
    def revise(self, values: dict[str, str]) -> None:
        self.values = self.values | values

    @event("Migrated")
    def migrate(self, member: bool) -> None:
        self.member = member


class Peer:
    """The eventsourcing package. Its aggregates stay in memory, so it never has to read one back."""

    def __init__(self, path: str, workload: object = None) -> None:
        self._application: Any = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": path})
        self._cases: dict[Any, Case] = {}

    def append(self, batch: Iterable[Fact]) -> None:
        touched = {}
        for kind, case, values, outcome in batch:
            if kind == "opened":
                self._cases[case] = Case(case, values, outcome not in (None, "outside"))
            elif kind == "revised":
                self._cases[case].revise(values)
            else:
                self._cases[case].migrate(kind == "migrated_in")
            touched[case] = self._cases[case]
        self._application.save(*touched.values())

    def replay(self) -> None:
        """Read every event in order, into aggregates in memory."""
        application = self._application
        start = 1
        while page := application.recorder.select_notifications(start, _EVENTS_IN_A_PAGE):
            for stored in page:
                happened = application.mapper.to_domain_event(stored)
                before = self._cases.get(happened.originator_id)
                self._cases[happened.originator_id] = happened.mutate(before)
            start = page[-1].id + 1

    def close(self) -> None:
        self._application.close()


class Bare:
    """The least that could be done: one row of JSON for each fact, written just as durably."""

    def __init__(self, path: str, workload: object) -> None:
        self._connection = sqlite3.connect(path)
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE facts (body)"
        )

    def append(self, batch: Iterable[Fact]) -> None:
        with self._connection:
            self._connection.executemany("INSERT INTO facts VALUES (?)", ([json.dumps(fact)] for fact in batch))

    def close(self) -> None:
        self._connection.close()


Contender = type[Ours | Peer | Bare]

_this_process: dict[str, Any] = {}
"""What a contender's process keeps between its turns: its open log, and the facts that are still to come."""


def _begin(contender: Contender, path: str, workload: Workload | Incidents) -> None:
    _this_process["log"] = contender(path, workload)
    _this_process["facts"] = workload.facts()


def _take_turn(batch: int) -> Cost | None:
    """Append the next facts, or close the log when there are none. After that there is no cost.

    Making the events counts, and so does closing. Inventing the facts does not.
    """
    if "log" not in _this_process:
        return None
    wanted = min(_MOST_FACTS_IN_A_TURN, _MOST_BATCHES_IN_A_TURN * batch)
    facts = list(islice(_this_process["facts"], wanted))
    if not facts:
        return timed(_this_process.pop("log").close)
    return timed(_append_in_batches, _this_process["log"], facts, batch)


def _append_in_batches(log: Ours | Peer | Bare, facts: list[Fact], batch: int) -> None:
    for start in range(0, len(facts), batch):
        log.append(facts[start : start + batch])


def fill(paths: dict[Contender, str], workload: Workload | Incidents, batch: int = 1_000) -> list[Cost]:
    """Have each contender write the workload to its path, `batch` facts at a time, and return the cost of each.

    Each has a process of its own, and they take turns of a fraction of a second.
    """
    pools = [process() for _ in paths]
    for pool, (contender, path) in zip(pools, paths.items(), strict=True):
        pool.submit(_begin, contender, path, workload).result()

    rounds = []
    while True:
        costs = [pool.submit(_take_turn, batch).result() for pool in pools]
        if None in costs:
            break
        rounds.append(costs)

    for pool in pools:
        pool.shutdown()
    return [total(turns) for turns in zip(*rounds, strict=True)]
