"""The facts that the benchmarks record: invented ones, and those of a public log of incidents."""

import csv
import gzip
import random
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from math import exp
from pathlib import Path
from typing import Any, NamedTuple

_AWAITING = 200
"""So many cases await their outcomes at any time."""


def chance_of_member(signals: list[float]) -> float:
    """Each signal is from 0 to 1, and raises the log odds. About three cases in ten are members."""
    log_odds = -1.3 + sum(3 * (signal - 0.5) for signal in signals)
    return 1 / (1 + exp(-log_odds))


class Fact(NamedTuple):
    """Something that happened to a case, in a form that every contender can record."""

    kind: str
    case: str
    values: dict[str, str]
    outcome: str | None = None
    """That which a case opens with, or migrates into."""


class Workload(NamedTuple):
    """Invented facts, the same every time: half openings, a quarter revisions and a quarter migrations.

    The chance that a case is a member depends on the values that its first three attributes opened with. Every other
    case opens with its outcome, and the rest get theirs soon after. So cohorts settle, and fits do their full work.
    """

    events: int
    values_each: int = 10
    """Ten values for each of ten attributes make a block per case, and two values 1,024 blocks."""
    attributes: int = 10
    reviewers: int = 1
    targets: int = 1
    with_outcomes: float = 1
    """The share of the cases that ever have an outcome. Revisions take the place of the others' migrations."""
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
        """Every other fact opens a case. A revision can fall on any case, however old."""
        chance = random.Random(1)
        names = self.names
        choices = [f"v{number}" for number in range(self.values_each)]
        signal_of = {choice: (place + 0.5) / len(choices) for place, choice in enumerate(choices)}
        migrations: deque[Fact] = deque()
        for number in range(self.events):
            case = number // 2
            if number % 2 == 0:
                values = chance.choices(choices, k=len(names))
                outcome = self._outcome(case, [signal_of[value] for value in values[:3]], chance)
                if outcome and case % 2:
                    migrations.append(_migration(f"c{case}", outcome))
                    outcome = None
                yield Fact("opened", f"c{case}", dict(zip(names, values, strict=True)), outcome)
            elif number % 4 == 3 and len(migrations) > _AWAITING * self.with_outcomes:
                yield migrations.popleft()
            else:
                revised = 0 if self.one_case else chance.randint(0, case)
                yield Fact("revised", f"c{revised}", {chance.choice(names): chance.choice(choices)})

    def _outcome(self, case: int, signals: list[float], chance: random.Random) -> str | None:
        if chance.random() >= self.with_outcomes:
            return None
        if chance.random() < chance_of_member(signals):
            return f"t{case % self.targets}"
        return "outside"


def _migration(case: str, outcome: str) -> Fact:
    if outcome == "outside":
        return Fact("migrated_out", case, {})
    return Fact("migrated_in", case, {}, outcome)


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
