"""Trisect and the `eventsourcing` package, each doing the same durable work on the same facts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from workload import MODEL, REVIEWER, Fact

import trisect
from trisect.events import Event, MigratedIn, MigratedOut, Opened, Revised


def _event(fact: Fact) -> Event:
    kind, case, values = fact
    if kind == "opened":
        return Opened(case=case, values=values)
    if kind == "revised":
        return Revised(case=case, values=values)
    return MigratedIn(case=case) if kind == "migrated_in" else MigratedOut(case=case)


class Ours:
    def __init__(self, path: Path) -> None:
        self._engine = trisect.create(path, MODEL)
        self._engine.append(REVIEWER)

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

    def __init__(self, path: Path) -> None:
        environment = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)}
        self._application: Any = Application(env=environment)
        self._cases: dict[str, Case] = {}

    def append(self, batch: Iterable[Fact]) -> None:
        touched = {}
        for kind, case, values in batch:
            if kind == "opened":
                self._cases[case] = Case(case, values)
            elif kind == "revised":
                self._cases[case].revise(values)
            else:
                self._cases[case].migrate(kind == "migrated_in")
            touched[case] = self._cases[case]
        self._application.save(*touched.values())

    def close(self) -> None:
        self._application.close()
