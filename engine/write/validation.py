"""What an event must meet before it is recorded.

These rules hold for new events only. A replay never runs them, so they can be made tighter in any release.
"""

from collections.abc import Mapping
from typing import assert_never

from trisect.engine.arguments import check_values
from trisect.engine.write import rule_validation
from trisect.engine.write.appender import Appender
from trisect.events.cases import (
    BY_IMPORT,
    DEFER,
    OUTSIDE,
    PENDING,
    Acted,
    MigratedIn,
    MigratedOut,
    Migration,
    Opened,
    Revised,
)
from trisect.events.clock import from_micros, spell_moment, to_micros
from trisect.events.errors import Conflict, InvalidInput, listed, quoted, unknown
from trisect.events.log.protocol import Record
from trisect.events.model import Model, Transfer
from trisect.events.values import Raw, category
from trisect.events.vocabulary import NewEvent
from trisect.projections.model.transfers import may_leave, named_target
from trisect.projections.storage.facts import values_by
from trisect.projections.storage.repeats import repeats_since
from trisect.projections.storage.rows import Case
from trisect.projections.storage.snapshot import END

_ABSENT = object()
_FILLED_IN = ("said", "scorecards", "precedents")
"""The fields that the engine adds to a caller's event."""


def validate(event: NewEvent, at: int | None, log: Appender) -> None:
    """Raise `InvalidInput` unless the event, dated `at`, can follow what the log holds."""
    match event.type:
        case "opened":
            _check_opening(event, at, log)
        case "revised":
            _check_revision(event, at, log)
        case "migrated_in" | "migrated_out":
            _check_migration(event, at, log)
        case "withdrawn":
            log.open_case(event.case)
        case "acted":
            _check_action(event, log)
        case "configured":
            rule_validation.check_change(event, log)
        case "reviewer_joined":
            rule_validation.check_joining(event, log)
        case "reviewer_amended":
            rule_validation.check_amendment(event, log)
        case "reviewer_left":
            rule_validation.check_on_panel(event.reviewer, log.fold.rulebook)
        case "assessed":
            rule_validation.check_assessment(event, log.fold.rulebook)
        case "matured":
            raise InvalidInput("only the engine records that a case has matured. Append clock_advanced instead.")
        case "erased":
            raise InvalidInput("only the engine records an erasure. Use erase.")
        case "repeated":
            raise InvalidInput("only an import records that rows were repeated. Import them, or append revised.")
        case "fitted":
            if event.scorecards is not None or event.precedents is not None:
                raise InvalidInput("the engine fills in a fit's scorecards and precedents. Leave them out.")
        case "clock_advanced":
            pass
        case _:
            assert_never(event)
    if event.tag is not None and log.position_of("tags", event.tag) is not None:
        raise InvalidInput(f"tag {quoted(event.tag)} already names another point. Choose a new one.", code="tag_taken")


def check_same(event: NewEvent, stored: Record) -> None:
    """Raise `Conflict` unless an event that reuses a key is a retry. A retry need not repeat the date."""
    first = stored.event().model_dump()
    again = event.model_dump()
    first["at"] = again["at"] = stored.at
    if stored.rewrites:  # Its handler's name was erased.
        first["by"] = again["by"]
    if event.at is not None:
        again["at"] = to_micros(event.at)
    given = [name for name in first | again if name not in _FILLED_IN]
    differences = [name for name in given if first.get(name, _ABSENT) != again.get(name, _ABSENT)]
    if "type" in differences:
        differences = ["type"]
    if differences:
        raise Conflict(
            f"key {quoted(event.key)} belongs to event {stored.position}, which differs in "
            f"{listed(differences)}. Give a new event a new key.",
            code="key_conflict",
        )


def _check_opening(event: Opened, at: int | None, log: Appender) -> None:
    rulebook = log.fold.rulebook
    earlier = log.fold.cases.get(event.case)
    if earlier is not None:
        if event.replaces:
            _check_begins_no_later(event, at, log.facts(earlier).opened)
        elif earlier.block:
            raise InvalidInput(
                f"case {quoted(event.case)} is already open. Use revised, or give it another id.", code="already_open"
            )
        elif log.is_late(event.type, at):
            _check_not_newer(event.case, "facts", log.facts(earlier).latest(earlier.stated), at, log)
        if log.fold.cases.is_erased(earlier):
            raise InvalidInput(f"{quoted(event.case)} is what remains of a case that was erased. Give another id.")
    outcome = event.outcome
    if outcome not in (PENDING, OUTSIDE) and outcome not in rulebook.places:
        raise unknown("outcome", outcome, [*rulebook.places, OUTSIDE, PENDING])
    check_values(event.values, rulebook)


def _check_begins_no_later(event: Opened, at: int | None, opened: int | None) -> None:
    if at is not None and (opened is None or at > opened):
        raise InvalidInput(
            f"this is dated after the opening of case {quoted(event.case)} that it replaces. "
            "Date it no later than that, or withdraw the case and open it again."
        )


def _check_revision(event: Revised, at: int | None, log: Appender) -> None:
    case = log.open_case(event.case)
    if event.confirms not in (None, case.outcome):
        raise InvalidInput(
            f"confirms: the outcome of case {quoted(event.case)} is {quoted(case.outcome)}. "
            "To change it, use migrated_in or migrated_out."
        )
    if log.is_late(event.type, at):
        _check_late_values(event, at, log)
    check_values(event.values, log.fold.rulebook)
    if not event.corrects:
        _check_not_repeated_since(event, at, log)


def _check_migration(event: MigratedIn | MigratedOut, at: int | None, log: Appender) -> None:
    case = log.open_case(event.case)
    rulebook = log.fold.rulebook
    if log.is_late(event.type, at):
        _check_late_values(event, at, log)
        _check_not_newer(event.case, "outcome", case.stated, at, log)
    if event.type == "migrated_in":
        _check_way_in(event, case.outcome, rulebook.model)
    else:
        _check_way_out(event, case.outcome, rulebook.model)
    if not may_leave(rulebook.model, case.outcome):
        raise InvalidInput(
            f"case {quoted(event.case)} is in {quoted(case.outcome)}, which is in-only: no member leaves it. "
            "If it is there by mistake, withdraw it and open it again.",
            code="in_only",
        )
    if event.values:
        check_values(event.values, rulebook)
    _check_not_repeated_since(event, at, log)


def _check_way_in(event: MigratedIn, outcome: str, model: Model) -> None:
    target = model.target(named_target(model, event))
    declared = _declared(event, model)
    if declared and declared.into != target:
        raise _misused(event, declared)
    if outcome == target:
        raise _already(event, f"in {quoted(target)}")


def _check_way_out(event: MigratedOut, outcome: str, model: Model) -> None:
    declared = _declared(event, model)
    if declared:
        leaves_another_target = outcome in model.targets and declared.out_of != outcome
        if declared.into or leaves_another_target:
            raise _misused(event, declared)
    if outcome == OUTSIDE:
        raise _already(event, OUTSIDE)


def _declared(event: Migration, model: Model) -> Transfer | None:
    if event.via is None:
        return None
    return model.transfers.get(event.via)


def _misused(event: Migration, declared: Transfer) -> InvalidInput:
    way = f"into {quoted(declared.into)}" if declared.into else f"out of {quoted(declared.out_of)}"
    return InvalidInput(f"transfer {quoted(event.via)} leads only {way}. Use another name for this move.")


def _already(event: Migration, where: str) -> InvalidInput:
    return InvalidInput(
        f"case {quoted(event.case)} is already {where}. To change its values, use revised.", code="same_outcome"
    )


def _check_action(event: Acted, log: Appender) -> None:
    log.open_case(event.case)
    log.fold.rulebook.model.target(event.target)


def check_new_action(event: Acted, log: Appender) -> None:
    """What an action must meet when a caller gives it, but not when a private copy repeats it."""
    if event.said:
        raise InvalidInput("said: the engine fills this in. Leave it out.")
    if event.seen is None:
        return
    remedy = "Give the position of the verdict that was shown."
    if event.seen > log.progress.position:
        raise InvalidInput(f"seen: there is no position {event.seen}. {remedy}")
    now = log.snapshot()
    shown = now.at(now.step_end(event.seen))
    stay = shown.stay(event.case)
    if stay is None or stay.block is None:
        raise InvalidInput(f"seen: case {quoted(event.case)} was not open at position {event.seen}. {remedy}")
    target = log.fold.rulebook.model.target(event.target)
    if target not in shown.rulebook.places:
        raise InvalidInput(f"seen: there was no target {quoted(target)} at position {event.seen}. {remedy}")


def check_explained(event: Acted) -> None:
    """Going against an accept or a reject needs a note. This can be asked only once `said` has been filled in."""
    has_note = event.note is not None and event.note.strip()
    if event.said not in (DEFER, event.decision) and not has_note:
        says = "says" if event.seen is None else "said"
        raise InvalidInput(
            f"the engine {says} {event.said} for case {quoted(event.case)}, not {event.decision}. "
            "Give the reason in a note.",
            code="note_needed",
        )


def _check_late_values(event: Revised | Migration, at: int | None, log: Appender) -> None:
    if not event.values:
        return
    facts = log.facts(log.open_case(event.case))
    for name in _changed(event, facts.values):
        _check_not_newer(event.case, f"value of {quoted(name)}", facts.given_at(name), at, log)


def _changed(event: Revised | Migration, values: Mapping[str, Raw]) -> list[str]:
    """The attributes to which an event gives another value."""
    return [
        name
        for name, value in event.values.items()
        if category(value, as_is=True) != category(values.get(name), as_is=True)
    ]


def _check_not_repeated_since(event: Revised | Migration, at: int | None, log: Appender) -> None:
    """A value is also newer than an event if a later row gave it again. An import brings such rows back itself."""
    if event.by == BY_IMPORT or event.at is None or at is None or not log.has_repeats_since(at + 1):
        return
    case = log.open_case(event.case)
    values_until = _values_replaced(event, at, case, log)
    replaces_an_outcome = event.type != "revised" and case.outcome != PENDING
    if not (values_until or replaces_an_outcome) or _is_being_retold(case, log):
        return
    for alike in repeats_since(log.snapshot(), at + 1):
        at_stake = {f"value of {quoted(name)}": end for name, end in values_until.items() if name in alike.attributes}
        if alike.outcome and replaces_an_outcome:
            at_stake["outcome"] = END
        if not at_stake or case.number not in alike.cases:
            continue
        times = [time for number, time in alike.cases_and_times() if number == case.number]
        for what, end in at_stake.items():
            latest = max((time for time in times if time < end), default=None)
            _check_not_newer(event.case, what, latest, at, log)


def _values_replaced(event: Revised | Migration, at: int, case: Case, log: Appender) -> dict[str, int]:
    """The attributes that an event changes, and until when: for good, or until the case got that value anyway."""
    facts = log.facts(case)
    until = dict.fromkeys(_changed(event, facts.values), END)
    if event.values:
        then = values_by(log.snapshot(), case.id, at)
        for name in _changed(event, then or {}):
            until.setdefault(name, facts.given_at(name) or at)
    return until


def _is_being_retold(case: Case, log: Appender) -> bool:
    """Whether this very append has begun the case's story afresh. Its events then come again, with their old dates."""
    record = log.record_at(case.opening)
    opening = record.event()
    return record.recorded == log.now and isinstance(opening, Opened) and opening.replaces


def _check_not_newer(case: str, what: str, held_from: int | None, at: int | None, log: Appender) -> None:
    """A late event may not overwrite something newer."""
    held_from = log.believed(held_from)
    if held_from is not None and at is not None and held_from > at:
        raise InvalidInput(
            f"this is dated {spell_moment(from_micros(at))}, and would overwrite the {what} that case "
            f"{quoted(case)} has from {spell_moment(from_micros(held_from))}. Leave it out, or correct its date.",
            code="late_event",
        )
