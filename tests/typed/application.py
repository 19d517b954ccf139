"""Code as an application would write it, for strict mypy. Each ignored line is a mistake that it must go on finding."""

from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import trisect
from trisect import Model
from trisect.events import Acted, Attribute, Configured, Losses, MigratedIn, Opened, Range, ReviewerJoined, Thresholds

claim = uuid4()
values = {"kind": "theft", "amount": Decimal("120.50"), "filed": date(2024, 3, 4)}
model = Model(targets=["fraud"], attributes={"kind": {}, "amount": Attribute(cuts=[500, 2e3])}, horizon=timedelta(90))
engine = trisect.create("claims.db", model, exist_ok=True)
moved: list[str] = [row.case for row in engine.configure(Model(targets=["fraud"]), dry_run=True).moved]

engine.append(
    ReviewerJoined(reviewer="risk", losses=Losses(accept=1, defer=0.4, reject={"per": "amount", "rate": 0.5})),
    ReviewerJoined(reviewer="audit", thresholds=Thresholds(alpha=0.7, beta="1/3"), weight=2),
    Configured(attributes={"kind": None}, estimator="ratio", by="release"),
    Opened(case=claim, values=values, at=date(2024, 3, 4), key=uuid4()),
    MigratedIn(case=17, at="2024-04-01"),
    Acted(case=claim, decision="accept", seen=engine.decide(claim).position),
)
engine.cases(ids=[claim], decision="defer")
engine.erase(claim)
second_year = Range(at_least=12, below=24)
trisect.import_table(engine, Path("claims.csv"), id="claim", use=["kind"], losses=(2, 1, 8), cuts={"amount": [500]})

try:
    engine.explain(claim)
except trisect.TrisectError as error:
    is_gone = error.code == "case_withdrawn"
    is_gone = error.code == "case_withdran"  # type: ignore[comparison-overlap]

Acted(case=claim, decision="acept")  # type: ignore[arg-type]
engine.cases(decision="acept")  # type: ignore[arg-type]
Opened(case=claim, value=values)  # type: ignore[call-arg]
Model(targets="fraud")  # type: ignore[arg-type]
Model(targets=["fraud"], estimator="scorcard")  # type: ignore[arg-type]
Losses(accept=1, defer=1)  # type: ignore[call-arg]
trisect.import_table(engine, "claims.csv", outcom="finding")  # type: ignore[call-arg]
