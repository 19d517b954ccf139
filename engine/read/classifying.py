"""Deciding many rows of values at once, without recording them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain, repeat

from trisect.engine.read import notices
from trisect.engine.read.reasons import Reasons
from trisect.engine.read.spellings import Spellings
from trisect.events.cases import Decision
from trisect.projections.bulk import BulkJudge
from trisect.projections.judge import Judge
from trisect.projections.model.estimators.interface import Estimate
from trisect.projections.model.partition import Key
from trisect.projections.result import Answer, Rows, from_columns
from trisect.projections.storage.snapshot import Snapshot

_REMEMBERED_PROBABILITIES = 4_096


@dataclass(frozen=True, slots=True)
class Classified(Answer):
    """The decision that one row of a table would get for one target, as `View.classify` gives it.

    Attributes
    ----------
    case : str
        The row's id, or its number from 1 if the table has no ids.
    target : str
    decision : {"accept", "defer", "reject"}
    label : str
        The model's word for the decision.
    probability : Fraction or None
        That the case is in the target. None when the evidence does not say.
    reasons : tuple of str
        From one to four phrases in plain words, the most important first.
    """

    case: str
    target: str
    decision: Decision
    label: str
    probability: Fraction | None
    reasons: tuple[str, ...]


class ClassifiedRows(Rows[Classified]):
    """What `View.classify` gives for a table: a `Classified` for each row and target, in the table's order.

    Attributes
    ----------
    notices : tuple of str
        What a reader should know of how the table was read, and of the rules that decided it.
    """

    notices: tuple[str, ...] = ()


KeyedRow = tuple[str, Key]
"""A row's case, and the key of the block that it would join. The garbage collector passes over a plain tuple."""


def classify_rows(
    snapshot: Snapshot,
    rows: Sequence[KeyedRow],
    spellings: Spellings,
    targets: Sequence[str],
    table_notices: Sequence[str],
) -> ClassifiedRows:
    """Each row's decision for each target in turn."""
    by_target = [_for_target(snapshot, rows, spellings, target) for target in targets]
    classified = ClassifiedRows(chain.from_iterable(zip(*by_target, strict=True)))
    to_know = [*table_notices, *notices.empty_panel(snapshot.rulebook)]
    for target in targets:
        to_know += Judge(snapshot).estimator(target).notices()
    classified.notices = tuple(dict.fromkeys(to_know))
    return classified


def _for_target(snapshot: Snapshot, rows: Sequence[KeyedRow], spellings: Spellings, target: str) -> list[Classified]:
    bulk = BulkJudge(Judge(snapshot), target, [key for _, key in rows])
    reasons = Reasons(bulk.judge, target, spellings)
    labels = snapshot.rulebook.model.labels.by_decision()
    probability_at = lru_cache(_REMEMBERED_PROBABILITIES)(Estimate.at)  # Reducing a fraction is slow.
    return from_columns(
        Classified,
        len(rows),
        case=[case for case, _ in rows],
        target=repeat(target),
        decision=bulk.decisions,
        label=map(labels.__getitem__, bulk.decisions),
        probability=map(probability_at, bulk.estimates, bulk.shares),
        reasons=reasons.of_all(bulk),
        restated=repeat(snapshot.late_events),
    )
