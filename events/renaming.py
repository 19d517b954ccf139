"""Events as they read once attributes have other names. What the log holds is never rewritten for that."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic_core import from_json, to_json

from trisect.events.base import Event, Renaming, renamed_keys, renamed_names, replaced
from trisect.events.cards import Card
from trisect.events.cases import Fitted, Migration, Opened, Revised
from trisect.events.model import Configured, renamed_fields
from trisect.events.panel import Assessed, Loss, PerUnit, ReviewerAmended, ReviewerJoined, Special
from trisect.events.repeats import Repeated

SomeEvent = TypeVar("SomeEvent", bound=Event)


def renamed_body(body: str, renaming: Renaming) -> str:
    """The body of an event about a case, with its values under the new names."""
    fields = from_json(body)
    if renaming.keys().isdisjoint(fields.get("values", ())):
        return body
    return to_json(fields | {"values": renamed_keys(fields["values"], renaming)}).decode()


def renamed_event(event: SomeEvent, renaming: Renaming) -> SomeEvent:
    """The event with the new name wherever it names an attribute."""
    if not renaming:
        return event
    return replaced(event, **_new_fields(event, renaming))


def _new_fields(event: Event, renaming: Renaming) -> Mapping[str, object]:
    if isinstance(event, Opened | Revised | Migration):
        return {"values": renamed_keys(event.values, renaming)}
    if isinstance(event, Assessed):
        return {"where": renamed_keys(event.where, renaming)}
    if isinstance(event, ReviewerJoined | ReviewerAmended):
        exceptions = event.exceptions and tuple(_exception(each, renaming) for each in event.exceptions)
        return {"losses": _losses(event, renaming), "exceptions": exceptions}
    if isinstance(event, Fitted):
        return _fit_fields(event, renaming)
    if isinstance(event, Configured):
        return _change_fields(event, renaming)
    if isinstance(event, Repeated):
        rows = [replaced(alike, attributes=renamed_names(alike.attributes, renaming)) for alike in event.rows]
        return {"rows": tuple(rows)}
    return {}


def _exception(exception: Special, renaming: Renaming) -> Special:
    return replaced(exception, where=renamed_keys(exception.where, renaming), losses=_losses(exception, renaming))


def _losses(stance: ReviewerJoined | ReviewerAmended | Special, renaming: Renaming) -> object:
    if stance.losses is None:
        return None
    return replaced(stance.losses, **{action: _loss(loss, renaming) for action, loss in stance.losses})


def _loss(loss: Loss, renaming: Renaming) -> object:
    if isinstance(loss, tuple):
        return tuple(_loss(side, renaming) for side in loss)
    if isinstance(loss, PerUnit):
        return replaced(loss, per=renaming.get(loss.per, loss.per))
    return loss


def _fit_fields(fit: Fitted, renaming: Renaming) -> dict[str, object]:
    fields: dict[str, object] = {}
    if fit.scorecards:
        fields["scorecards"] = {target: _card(card, renaming) for target, card in fit.scorecards.items()}
    if counts := fit.precedents:
        rarely_known = renamed_keys(counts.rarely_known, renaming)
        fields["precedents"] = replaced(counts, rarely_known=rarely_known, uncut=renamed_names(counts.uncut, renaming))
    return fields


def _card(card: Card, renaming: Renaming) -> Card:
    pairs = tuple(replaced(pair, when=renamed_keys(pair.when, renaming)) for pair in card.pairs)
    return replaced(card, attributes=renamed_keys(card.attributes, renaming), pairs=pairs)


def _change_fields(change: Configured, renaming: Renaming) -> dict[str, object]:
    """A change that gives an attribute a name still does so, whatever that attribute is called by then."""
    attributes = dict(change.attributes)
    for name, attribute in change.attributes.items():
        if attribute.formerly and name in renaming:
            by_then = renaming[name]
            attributes[name] = replaced(attribute, formerly=(by_then,))
            renaming = {old: name if new == by_then else new for old, new in renaming.items() if old != name}
    fields = renamed_fields(replaced(change, attributes=attributes), renaming)
    return fields | {"removed": renamed_names(change.removed, renaming)}
