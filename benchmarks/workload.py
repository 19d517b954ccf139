"""Invented events: ten attributes; half openings, a quarter revisions and a quarter migrations."""

import csv
import gzip
import random
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple


class Fact(NamedTuple):
    kind: str
    case: str
    values: dict[str, str]
    target: str | None = None


class Workload(NamedTuple):
    """Two values for each attribute make 1,024 blocks, and ten a block per case."""

    events: int
    values_each: int = 2
    attributes: int = 10
    reviewers: int = 1
    targets: int = 1
    migrating: float = 1
    """The share of the migrations that are kept. Revisions take the place of the rest."""
    one_case: bool = False
    """Every revision falls on the first case."""

    @property
    def names(self) -> list[str]:
        return [f"a{number}" for number in range(self.attributes)]

    def model(self) -> dict[str, Any]:
        return {"targets": [f"t{number}" for number in range(self.targets)], "attributes": self.names}

    def panel(self) -> list[dict[str, Any]]:
        return [reviewer(f"r{number}", 5 + number / 10) for number in range(self.reviewers)]

    def facts(self) -> Iterator[Fact]:
        """Revisions and migrations fall on any earlier case."""
        chance, names = random.Random(1), self.names
        choices, inside = [f"v{number}" for number in range(self.values_each)], bytearray(self.events // 2 + 1)
        for number in range(self.events):
            opened = number // 2
            if number % 2 == 0:
                yield Fact("opened", f"c{opened}", dict(zip(names, chance.choices(choices, k=len(names)), strict=True)))
                continue
            case = chance.randint(0, opened)
            if number % 4 == 1 or chance.random() >= self.migrating:
                yield Fact(
                    "revised", f"c{0 if self.one_case else case}", {chance.choice(names): chance.choice(choices)}
                )
            else:
                inside[case] ^= 1
                target = f"t{case % self.targets}" if inside[case] and self.targets > 1 else None
                yield Fact("migrated_in" if inside[case] else "migrated_out", f"c{case}", {}, target)


def reviewer(name: str, miss: float) -> dict[str, Any]:
    return {"type": "reviewer_joined", "reviewer": name, "losses": {"accept": 1, "defer": 0.4, "reject": miss}}


class Incidents(NamedTuple):
    """The public incident log's openings, revisions and migrations, on ten of its columns."""

    file: Path
    names = (
        *("priority", "category", "contact_type", "impact", "urgency", "subcategory", "location"),
        *("incident_state", "assignment_group", "knowledge"),
    )

    def model(self) -> dict[str, Any]:
        return {"targets": ["t0"], "attributes": self.names, "use": self.names[:3]}

    def panel(self) -> list[dict[str, Any]]:
        return [reviewer("r", 5)]

    def facts(self) -> Iterator[Fact]:
        with gzip.open(self.file, "rt") as lines:
            rows = sorted(
                csv.DictReader(lines), key=lambda row: datetime.strptime(row["sys_updated_at"], "%d/%m/%Y %H:%M")
            )
        known: dict[str, dict[str, str]] = {}
        outcomes: dict[str, str] = {}
        for row in rows:
            case, values = row["number"], {name: row[name] for name in self.names}
            if news := {name: value for name, value in values.items() if known.get(case, {}).get(name) != value}:
                yield Fact("revised" if case in known else "opened", case, news)
            known[case] = values
            move = "migrated_in" if row["made_sla"] == "false" else "migrated_out" * (row["incident_state"] == "Closed")
            if move and outcomes.get(case) != move:
                outcomes[case] = move
                yield Fact(move, case, {})
