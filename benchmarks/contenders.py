"""Trisect, the `eventsourcing` package and bare sqlite3, each making the same facts durable."""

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


def _event(fact: Fact) -> Event:
    kind, case, values, target = fact
    if kind == "opened":
        return Opened(case=case, values=values)
    if kind == "revised":
        return Revised(case=case, values=values)
    if kind == "migrated_out":
        return MigratedOut(case=case)
    return MigratedIn(case=case, target=target) if target else MigratedIn(case=case)


class Ours:
    def __init__(self, path: str, workload: Workload | Incidents) -> None:
        self._engine = trisect.create(path, workload.model())
        self._engine.append(*workload.panel())

    def append(self, batch: Iterable[Fact]) -> None:
        self._engine.append(*map(_event, batch))

    def close(self) -> None:
        self._engine.close()


class Case(Aggregate):
    def __init__(self, case: str, values: dict[str, str]) -> None:
        self.values = values
        self.member = False

    @event("Revised")
    def revise(self, values: dict[str, str]) -> None:
        self.values = self.values | values

    @event("Migrated")
    def migrate(self, member: bool) -> None:
        self.member = member


class Peer:
    """Its aggregates stay in memory, so it never has to read one back."""

    def __init__(self, path: str, workload: object = None) -> None:
        self._application: Any = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": path})
        self._cases: dict[Any, Case] = {}

    def append(self, batch: Iterable[Fact]) -> None:
        touched = {}
        for kind, case, values, _ in batch:
            if kind == "opened":
                self._cases[case] = Case(case, values)
            elif kind == "revised":
                self._cases[case].revise(values)
            else:
                self._cases[case].migrate(kind == "migrated_in")
            touched[case] = self._cases[case]
        self._application.save(*touched.values())

    def replay(self) -> None:
        """Every event in order, into aggregates in memory."""
        application, start = self._application, 1
        while page := application.recorder.select_notifications(start, 2_000):
            for stored in page:
                happened = application.mapper.to_domain_event(stored)
                self._cases[happened.originator_id] = happened.mutate(self._cases.get(happened.originator_id))
            start = page[-1].id + 1

    def close(self) -> None:
        self._application.close()


class Bare:
    """The floor: one row of JSON for each fact, as durably."""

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
_writing: dict[str, Any] = {}


def _begin(contender: Contender, path: str, workload: Workload | Incidents) -> None:
    _writing.update(log=contender(path, workload), facts=workload.facts())


def _turn(batch: int) -> Cost | None:
    """Making the events counts, and so does closing; inventing the facts does not."""
    if (log := _writing.get("log")) is None:
        return None
    if not (facts := list(islice(_writing["facts"], min(5_000, 500 * batch)))):
        return timed(_writing.pop("log").close)
    return timed(lambda: [log.append(facts[start : start + batch]) for start in range(0, len(facts), batch)] and None)


def fill(paths: dict[Contender, str], workload: Workload | Incidents, batch: int = 1_000) -> list[Cost]:
    """Each contender has a process, and they take turns of a fraction of a second."""
    pools, costs = [process() for _ in paths], []
    for pool, (contender, path) in zip(pools, paths.items(), strict=True):
        pool.submit(_begin, contender, path, workload).result()
    while all(turn := [pool.submit(_turn, batch).result() for pool in pools]):
        costs.append(turn)
    for pool in pools:
        pool.shutdown()
    return [total(each) for each in zip(*costs, strict=True)]
