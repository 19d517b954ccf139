"""What happened: the vocabulary of events, and in `trisect.events.log` the log that keeps them."""

from trisect.events.base import Event
from trisect.events.cards import AttributePoints, Card, PairPoints, PrecedentCounts, StandingDown
from trisect.events.cases import (
    Acted,
    ClockAdvanced,
    Decision,
    Erased,
    Fitted,
    Matured,
    MigratedIn,
    MigratedOut,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.conditions import Range
from trisect.events.estimator import Estimator
from trisect.events.model import Attribute, Configured, Labels, Model, Pooling, Target, Transfer
from trisect.events.panel import (
    Assessed,
    Losses,
    PerUnit,
    ReviewerAmended,
    ReviewerJoined,
    ReviewerLeft,
    Special,
    Thresholds,
)
from trisect.events.repeats import Repeated, RepeatedRows
from trisect.events.vocabulary import parse_event

__all__ = [
    "Acted",
    "Assessed",
    "Attribute",
    "AttributePoints",
    "Card",
    "ClockAdvanced",
    "Configured",
    "Decision",
    "Erased",
    "Estimator",
    "Event",
    "Fitted",
    "Labels",
    "Losses",
    "Matured",
    "MigratedIn",
    "MigratedOut",
    "Model",
    "Opened",
    "PairPoints",
    "PerUnit",
    "Pooling",
    "PrecedentCounts",
    "Range",
    "Repeated",
    "RepeatedRows",
    "ReviewerAmended",
    "ReviewerJoined",
    "ReviewerLeft",
    "Revised",
    "Special",
    "StandingDown",
    "Target",
    "Thresholds",
    "Transfer",
    "Withdrawn",
    "parse_event",
]
