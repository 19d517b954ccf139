"""What the engine adds to a caller's event. It is decided here, once, and recorded, so a replay never decides again."""

from collections.abc import Mapping

from trisect.engine.write.appender import Appender
from trisect.events.cases import PENDING, Acted, Fitted, Matured, MigratedIn, MigratedOut, Opened, Revised
from trisect.events.errors import InvalidInput, listed, quoted
from trisect.events.model import Transfer
from trisect.events.vocabulary import NewEvent
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.transfers import may_leave
from trisect.projections.storage.open_cases import open_case
from trisect.projections.storage.precedent_rows import last_decision
from trisect.projections.storage.rows import Case


def with_what_was_said(event: Acted, log: Appender) -> Acted:
    """An action, with the engine's own decision on the case: where it was `seen`, or else at this moment."""
    snapshot = log.snapshot()
    target = log.fold.rulebook.model.target(event.target)
    if event.seen is None:
        block = log.open_case(event.case).block
        assert block
    else:
        snapshot = snapshot.at(snapshot.step_end(event.seen))
        case = open_case(snapshot, event.case)
        assert case
        block = snapshot.block(case.block)
    said = Judge(snapshot).decision(block, target)
    return event.model_copy(update={"said": said})


def with_scorecards(event: Fitted, log: Appender) -> Fitted:
    """A fit, with what is learnt from the precedents if the estimator is one that is recorded."""
    rulebook = log.fold.rulebook
    if not ESTIMATORS[rulebook.model.estimator.kind].is_recorded:
        return event
    from trisect.engine.learning.fitting import RecordedCards  # numpy loads only now.

    snapshot = log.snapshot()
    learnt = log.recent.fitter_for(rulebook).fit(log.recent.cases_at(snapshot), log.clock, RecordedCards(snapshot))
    return Fitted.model_construct(**event.given() | learnt.given())


def maturing(case: Case, log: Appender) -> Matured:
    """A case reaches the horizon. After an intervention, hearing nothing is no evidence that it is outside.

    An action that is dated after the horizon came too late to have kept anything from showing.
    """
    unobserved_after = log.fold.rulebook.model.unobserved_after
    if case.outcome == PENDING and unobserved_after and last_decision(log.fold.db, case) in unobserved_after:
        return Matured(case=case.id, unobserved=True)
    return Matured(case=case.id)


def migrations(event: NewEvent, log: Appender) -> list[MigratedIn | MigratedOut]:
    """The migrations by declared transfers that an event sets off. The event has yet to be appended."""
    rulebook = log.fold.rulebook
    if type(event) is Opened and event.fires and event.outcome == PENDING:
        set_off = rulebook.triggers.set_off(None, event.values)
        return _by_transfers(event.case, PENDING, set_off)
    if type(event) is Revised and event.fires:
        case = log.open_case(event.case)
        before = log.facts(case).values
        set_off = rulebook.triggers.set_off(before, {**before, **event.values})
        if may_leave(rulebook.model, case.outcome):
            return _by_transfers(case.id, case.outcome, set_off)
    return []


def _by_transfers(case: str, outcome: str, set_off: Mapping[str, Transfer]) -> list[MigratedIn | MigratedOut]:
    """The first way out of the case's target, and then the first way into another."""
    if not set_off:
        return []
    ways_out = [via for via, transfer in set_off.items() if transfer.out_of == outcome]
    ways_in = [via for via, transfer in set_off.items() if transfer.into not in (None, outcome)]
    targets = {set_off[via].into for via in ways_in}
    if len(targets) > 1:
        raise InvalidInput(
            f"transfers {listed(ways_in)} would take case {quoted(case)} into different targets. "
            "State its outcome in the event, or make the conditions exclude each other."
        )
    moves: list[MigratedIn | MigratedOut] = []
    if ways_out:
        moves.append(MigratedOut(case=case, via=ways_out[0]))
    if ways_in:
        moves.append(MigratedIn(case=case, via=ways_in[0], target=targets.pop()))
    return moves
