"""Where the model, the panel and the fit changed, and the cards of many fits at once."""

from trisect.events.light_cards import LightCard, card_in
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

_ERA_STARTS = """
SELECT DISTINCT position FROM settings WHERE position <= ?
AND entry IN (SELECT entry FROM settings WHERE kind IN ('model', 'reviewer')) ORDER BY position
"""
_FITS = "SELECT position FROM fits WHERE position <= ? ORDER BY position"
_BODIES = "SELECT position, body FROM events WHERE position IN (SELECT value FROM json_each(?)) AND type = 'fitted'"


def era_starts(snapshot: Snapshot) -> list[int]:
    """Each position so far at which the model or the panel changed."""
    return [position for (position,) in snapshot.execute(_ERA_STARTS, (snapshot.position,))]


def fit_positions(snapshot: Snapshot) -> list[int]:
    """That of each fit so far, including the empty one with which a partition begins."""
    return [position for (position,) in snapshot.execute(_FITS, (snapshot.position,))]


def cards_of(snapshot: Snapshot, fits: list[int], target: str) -> list[LightCard | None]:
    """The card that the fit at each of these positions recorded for a target, if any."""
    cards = {position: card_in(body, target) for position, body in snapshot.execute(_BODIES, (dumps(fits),))}
    return list(map(cards.get, fits))
