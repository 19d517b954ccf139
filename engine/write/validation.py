"""What a caller's event must meet before it is recorded, beyond applying to the projections."""

from trisect.events.base import Event
from trisect.events.cases import DEFER, Acted, Erased, Matured, Migration, Opened, Revised
from trisect.events.clock import from_micros, spell_moment, to_micros
from trisect.events.errors import Conflict, InvalidInput, listed, quoted
from trisect.events.log.protocol import Record
from trisect.events.model import Configured
from trisect.events.values import category
from trisect.projections.fold import Fold
from trisect.projections.judge import Judge
from trisect.projections.storage.rows import Case, Facts


def completed(event: Event, fold: Fold) -> Event:
    """The event with what the engine adds to it. What only the engine may say is refused."""
    if isinstance(event, Matured):
        raise InvalidInput("only the engine records that a case has matured. Append clock_advanced instead.")
    if isinstance(event, Erased):
        raise InvalidInput("only the engine records an erasure. Use erase.")
    if isinstance(event, Configured) and event.format is not None and fold.progress.position:
        raise InvalidInput("format: a log's format is set when it is created. Leave it out.")
    if not isinstance(event, Acted):
        return event
    if event.said:
        raise InvalidInput("said: the engine fills this in. Leave it out.")
    block, target = fold.open_case(event.case).block, fold.rulebook.model.target(event.target)
    assert block
    said = Judge(fold.snapshot()).decision(block, target)
    if said not in (DEFER, event.decision) and not (event.note or "").strip():
        raise InvalidInput(
            f"the engine says {said} for case {quoted(event.case)}, not {event.decision}. Give the reason in a note."
        )
    return event.model_copy(update={"said": said})


def check_same(event: Event, stored: Record) -> None:
    """Refuse an event that reuses a key. A retry need not repeat the date."""
    first, again = stored.event().model_dump(), event.model_dump()
    first["at"], again["at"] = stored.at, to_micros(event.at) if event.at else stored.at
    differences = [name for name in first | again if name != "said" and first.get(name, ...) != again.get(name, ...)]
    if differences:
        raise Conflict(
            f"key {quoted(event.key)} belongs to event {stored.position}, which differs in "
            f"{listed(['type'] if 'type' in differences else differences)}. Give a new event a new key."
        )


def check_late(event: Opened | Revised | Migration, at: int, case: Case, facts: Facts) -> None:
    """Refuse a late event that would overwrite something newer."""
    dates = {}
    if isinstance(event, Opened):
        dates["facts"] = None if case.block else facts.latest(case.stated)
    elif case.block:
        for name, value in event.values.items():
            if category(value, as_is=True) != category(facts.values.get(name), as_is=True):
                dates[f"value of {quoted(name)}"] = facts.given_at(name)
        if isinstance(event, Migration):
            dates["outcome"] = case.stated
    for what, newer in dates.items():
        if newer is not None and newer > at:
            raise InvalidInput(
                f"this is dated {spell_moment(from_micros(at))}, and would overwrite the {what} that case "
                f"{quoted(case.id)} has from {spell_moment(from_micros(newer))}. Leave it out, or correct its date."
            )
