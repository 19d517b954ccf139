"""The facts that the benchmarks record: invented ones, and those of a public log of incidents."""

import csv
import gzip
import random
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple


class Fact(NamedTuple):
    """Something that happened to a case, in a form that every contender can record."""

    kind: str
    case: str
    values: dict[str, str]
    target: str | None = None


class Workload(NamedTuple):
    """Invented facts, the same every time: half openings, a quarter revisions and a quarter migrations."""

    events: int
    values_each: int = 2
    """Two values for each of ten attributes make 1,024 blocks, and ten values a block per case."""
    attributes: int = 10
    reviewers: int = 1
    targets: int = 1
    migrating: float = 1
    """The share of the migrations that are kept. Revisions take the place of the rest."""
    one_case: bool = False
    """Every revision falls on the first case."""

    @property
    def names(self) -> list[str]:
        """The names of the attributes."""
        return [f"a{number}" for number in range(self.attributes)]

    def model(self) -> dict[str, Any]:
        """The model of a log for these facts."""
        return {"targets": [f"t{number}" for number in range(self.targets)], "attributes": self.names}

    def panel(self) -> list[dict[str, Any]]:
        """The events by which the reviewers join. Their losses differ a little."""
        return [reviewer(f"r{number}", miss=5 + number / 10) for number in range(self.reviewers)]

    def facts(self) -> Iterator[Fact]:
        """Every other fact opens a case. Those between revise or migrate any case that is open by then."""
        chance = random.Random(1)
        names = self.names
        choices = [f"v{number}" for number in range(self.values_each)]
        is_inside = bytearray(self.events // 2 + 1)  # A byte a case, since this counts towards the writer's memory.
        for number in range(self.events):
            newest_case = number // 2
            if number % 2 == 0:
                values = chance.choices(choices, k=len(names))
                yield Fact("opened", f"c{newest_case}", dict(zip(names, values, strict=True)))
                continue

            case = chance.randint(0, newest_case)
            if number % 4 == 1 or chance.random() >= self.migrating:
                yield self._revision(case, {chance.choice(names): chance.choice(choices)})
            else:
                is_inside[case] = not is_inside[case]
                yield self._migration(case, inwards=bool(is_inside[case]))

    def _revision(self, case: int, values: dict[str, str]) -> Fact:
        if self.one_case:
            case = 0
        return Fact("revised", f"c{case}", values)

    def _migration(self, case: int, inwards: bool) -> Fact:
        if not inwards:
            return Fact("migrated_out", f"c{case}", {})
        if self.targets == 1:
            return Fact("migrated_in", f"c{case}", {})
        return Fact("migrated_in", f"c{case}", {}, target=f"t{case % self.targets}")


def reviewer(name: str, miss: float) -> dict[str, Any]:
    """The event by which a reviewer joins, who loses `miss` by rejecting a member."""
    return {"type": "reviewer_joined", "reviewer": name, "losses": {"accept": 1, "defer": 0.4, "reject": miss}}


class Incidents(NamedTuple):
    """The public incident log's openings, revisions and migrations, on ten of its columns.

    The target is the incidents that missed their service level.
    """

    file: Path
    names = (
        "priority",
        "category",
        "contact_type",
        "impact",
        "urgency",
        "subcategory",
        "location",
        "incident_state",
        "assignment_group",
        "knowledge",
    )

    def model(self) -> dict[str, Any]:
        """The model of a log for these facts."""
        return {"targets": ["t0"], "attributes": self.names, "use": self.names[:3]}

    def panel(self) -> list[dict[str, Any]]:
        """The event by which the one reviewer joins."""
        return [reviewer("r", miss=5)]

    def facts(self) -> Iterator[Fact]:
        """Each row is the whole state of an incident at some time. The facts are what changed since its last row."""
        with gzip.open(self.file, "rt") as lines:
            rows = sorted(csv.DictReader(lines), key=_updated_at)

        last_values: dict[str, dict[str, str]] = {}
        last_migration: dict[str, str] = {}
        for row in rows:
            case = row["number"]
            values = {name: row[name] for name in self.names}
            if case not in last_values:
                yield Fact("opened", case, values)
            elif values != last_values[case]:
                changed = {name: value for name, value in values.items() if value != last_values[case][name]}
                yield Fact("revised", case, changed)
            last_values[case] = values

            migration = _migration_of(row)
            if migration is not None and migration != last_migration.get(case):
                last_migration[case] = migration
                yield Fact(migration, case, {})


def _updated_at(row: dict[str, str]) -> datetime:
    return datetime.strptime(row["sys_updated_at"], "%d/%m/%Y %H:%M")


def _migration_of(row: dict[str, str]) -> str | None:
    if row["made_sla"] == "false":
        return "migrated_in"
    if row["incident_state"] == "Closed":
        return "migrated_out"
    return None
