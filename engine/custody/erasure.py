"""Erasing people: their events are rewritten under random tokens, and the old bytes are destroyed.

`remains` says what the rewritten events keep, `stand_ins` what becomes of their values, and `survey` finds what the
rest of the log says of them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from trisect.engine.custody.handlers import nameless
from trisect.engine.custody.remains import CaseRemains, Partitions
from trisect.engine.custody.stand_ins import StandIns, category_of
from trisect.engine.custody.survey import Sought, Survey
from trisect.engine.write.store import Store
from trisect.events.cases import BY_IMPORT, Erased, HandlerErased
from trisect.events.errors import InvalidInput, NotFound, listed, quoted
from trisect.events.log.chain import voucher
from trisect.events.log.protocol import Record
from trisect.events.tokens import is_token, new_token
from trisect.projections.result import Result
from trisect.projections.storage.digests import Digests
from trisect.projections.storage.snapshot import Snapshot

_ROWS_AN_EVENT = 10_000
"""A handler may have recorded millions of events, and no line of an export should grow with that."""


@dataclass(frozen=True, slots=True)
class RemainingValue(Result):
    """A value that an erasure cannot take away, because other cases were compared with it.

    Attributes
    ----------
    attribute : str
    condition : str
        What can still be told, in words: the category, or for a number its bin.
    cases : int
        Of how many of the erased cases.
    """

    attribute: str
    condition: str
    cases: int


@dataclass(frozen=True, slots=True)
class Erasure(Result):
    """What `Engine.erase` did or, in a dry run, would do.

    Attributes
    ----------
    token : str or None
        The first of `tokens`, if there is one.
    events : int
        How many of the cases' events were rewritten.
    position : int
        The log's position after the erasure.
    head : str
        The log's head after the erasure, in hexadecimal. Earlier heads still verify.
    mentions : tuple of int
        The positions of the first 20 other events that hold an id, a handler's name, or a value that no other case
        has had: in a note, tag, key, value, condition, cut or scorecard. They are not the cases' own, and stay.
    cases : int
        How many cases were erased.
    tokens : tuple of str
        The random id that the remains of each now have, in the order given. A dry run has none.
    already_erased : int
        How many more of the ids had been erased before.
    kept_as_evidence : int
        How many of the cases go on counting as evidence.
    handler_events : int
        How many other events lost a handler's name.
    replaced_values : int
        How many values became random tokens, since no other case has had them.
    remaining : tuple of RemainingValue
        The values that stay under the tokens, beside the outcomes and the events' types and times.
    digests : int
        How many digests of ids and keys were kept.
    scrub_owed : bool
        Whether old copies of what was erased may still lie in the log's free space. Erase again to finish.
    scrub_obstacle : str or None
        If so, what was in the way.
    dry_run : bool
        Whether this was a dry run, so that nothing was written.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour", "email"], "targets": ["fraud"]})
    >>> receipt = engine.append(
    ...     {"type": "opened", "case": "Anna", "values": {"colour": "red", "email": "anna@example.org"}},
    ...     {"type": "opened", "case": "Ben", "values": {"colour": "red"}, "note": "Referred by Anna"},
    ... )
    >>> erasure = engine.erase("Anna")
    >>> erasure.events, erasure.position, erasure.mentions
    (1, 4, (3,))
    >>> erasure.replaced_values, [value.condition for value in erasure.remaining]
    (1, ['colour = red'])
    """

    token: str | None
    events: int
    position: int
    head: str
    mentions: tuple[int, ...]
    cases: int
    tokens: tuple[str, ...]
    already_erased: int
    kept_as_evidence: int
    handler_events: int
    replaced_values: int
    remaining: tuple[RemainingValue, ...]
    digests: int
    scrub_owed: bool
    scrub_obstacle: str | None
    dry_run: bool


class ErasureRequest(NamedTuple):
    """The arguments of `Engine.erase`, each checked by itself."""

    cases: Sequence[str]
    handlers: Sequence[str]
    by: str | None
    keep_evidence: bool
    keep_digest: bool


def erase(store: Store, request: ErasureRequest, dry_run: bool) -> Erasure:
    """Rewrite the events in one transaction, and then try briefly to destroy the old copies in free space.

    Raises `NotFound` for an unknown case or handler, and `InvalidInput` for remains from which no more can go.
    """
    _check_handlers(request)
    if dry_run:
        with store.reading() as snapshot:
            erasure = _Plan(snapshot, request).result()
        return replace(erasure, scrub_owed=store.owes_scrub())

    try:
        erasure = _rewrite_events(store, request)
    except NotFound as error:
        # This may be a retry of an erasure that left nothing to know the name by.
        obstacle = store.scrub()
        if obstacle is None:
            message = f"{error} No scrub is owed."
        else:
            message = f"{error}\nThe scrub after an earlier erasure is still owed. {obstacle}."
        raise NotFound(message, code=error.code, case=error.case) from None
    obstacle = store.scrub()
    return replace(erasure, scrub_owed=obstacle is not None, scrub_obstacle=obstacle)


def _check_handlers(request: ErasureRequest) -> None:
    if BY_IMPORT in request.handlers:
        raise InvalidInput(f"handlers: {quoted(BY_IMPORT)} marks what imports recorded, and is nobody. Leave it out.")
    if request.by in request.handlers:
        raise InvalidInput(f"by: {quoted(request.by)} is to be erased, and this would record it anew. Give another.")


def _rewrite_events(store: Store, request: ErasureRequest) -> Erasure:
    with store.reading() as snapshot:  # Reading the whole log takes a while, so writers are not kept waiting for it.
        plan = _Plan(snapshot, request)
    if plan.is_empty:
        return replace(plan.result(), dry_run=False)

    with store.writing() as writer:
        if writer.head != plan.head:
            plan = _Plan(writer.snapshot(), request, plan.survey)
        writer.erase(plan.redacted, plan.events)
        position = writer.position
        head = writer.head
    return replace(
        plan.result(),
        token=next(iter(plan.tokens), None),
        tokens=tuple(plan.tokens),
        position=position,
        head=head.hex(),
        dry_run=False,
    )


class _Plan:
    """All that an erasure would write at a snapshot. `earlier` is a survey that may only need to go on."""

    def __init__(self, snapshot: Snapshot, request: ErasureRequest, earlier: Survey | None = None) -> None:
        self._request = request
        self._position = snapshot.position
        self.head = snapshot.record(snapshot.position).hash
        digests = Digests(snapshot)
        self._cases = _cases_to_erase(snapshot, request, digests)
        self.survey = _surveyed(snapshot, self._cases, request.handlers, earlier)
        self._stand_ins = StandIns(self._cases, self.survey.spellings)
        self._digests = _digests_to_keep(self._cases, digests) if request.keep_digest else []

        self.redacted: list[Record] = []
        self.events: list[Erased | HandlerErased] = []
        self.tokens: list[str] = []
        for number, case in enumerate(self._cases):
            # They are dealt out, so that a digest does not say which of the remains were whose.
            self._add_case(case, self._digests[number :: len(self._cases)])
        self._case_events = len(self.redacted)
        self._check_changes_something()
        self._add_handlers(snapshot)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to write."""
        return not self.events

    def result(self) -> Erasure:
        """As a dry run gives it."""
        return Erasure(
            token=None,
            events=self._case_events,
            position=self._position,
            head=self.head.hex(),
            mentions=self.survey.mentions(self._stand_ins.unique),
            cases=len(self._cases),
            tokens=(),
            already_erased=len(set(self._request.cases)) - len(self._cases),
            kept_as_evidence=sum(case.keeps_evidence for case in self._cases),
            handler_events=len(self.redacted) - self._case_events,
            replaced_values=self._stand_ins.replaced,
            remaining=tuple(self._remaining_values()),
            digests=len(self._digests),
            scrub_owed=False,
            scrub_obstacle=None,
            dry_run=True,
        )

    def _add_case(self, case: CaseRemains, digests: list[str]) -> None:
        token = case.case if is_token(case.case) else new_token()
        redacted = case.redacted(token, self._stand_ins.of)
        new_in_format_2: dict[str, Any] = {}
        if digests or any(record.rewrites > 1 for record in redacted):
            new_in_format_2["digests"] = tuple(digests)
        if case.keeps_evidence:
            new_in_format_2["keeps_evidence"] = True
        rows = tuple(record.position for record in redacted)
        event = Erased(case=token, rows=rows, voucher=voucher(redacted), by=self._request.by, **new_in_format_2)
        self.tokens.append(token)
        self.redacted += redacted
        self.events.append(event)

    def _check_changes_something(self) -> None:
        """Remains can be erased again: to end their evidence, or for values that are now nobody else's."""
        old_bodies = [record.body for case in self._cases for record in case.records]
        is_same = old_bodies == [record.body for record in self.redacted]
        withdraws = any(case.is_open and not case.keeps_evidence for case in self._cases)
        if self._cases and is_same and not withdraws:
            remains = quoted(self._cases[0].case)
            raise InvalidInput(f"{remains} is what remains of a case that was erased. There is no more to erase.")

    def _add_handlers(self, snapshot: Snapshot) -> None:
        handlers = self._request.handlers
        not_met = set(handlers) - self.survey.handlers_met
        for case in self._cases:
            not_met.difference_update(record.event().by for record in case.records)
        redacted = []
        for position in self.survey.handled:
            record = snapshot.record(position)
            if record.event().by in handlers:  # Otherwise another erasure has come first.
                redacted.append(nameless(record))
        if not_met:
            raise NotFound(
                f"no event is by {listed(sorted(not_met))}, so nothing was erased. "
                "Check how the handlers' names are spelled; one that was erased before is no longer known.",
                code="unknown_handler",
            )

        self.redacted += redacted
        for start in range(0, len(redacted), _ROWS_AN_EVENT):
            some = redacted[start : start + _ROWS_AN_EVENT]
            rows = tuple(record.position for record in some)
            vouchers = tuple(voucher([record]) for record in some)
            self.events.append(HandlerErased(rows=rows, vouchers=vouchers, by=self._request.by))

    def _remaining_values(self) -> Iterator[RemainingValue]:
        cases_with: Counter[tuple[str, str]] = Counter()
        for case in self._cases:
            told = dict.fromkeys((held.attribute, self._stand_ins.still_told(held)) for held in case.held_values())
            cases_with.update((attribute, condition) for attribute, condition in told if condition is not None)
        for (attribute, condition), cases in sorted(cases_with.items()):
            yield RemainingValue(attribute, condition, cases)


def _cases_to_erase(snapshot: Snapshot, request: ErasureRequest, digests: Digests) -> list[CaseRemains]:
    """Those that were not erased before. A near miss is never suggested: it would be another person."""
    partitions = Partitions(snapshot)
    cases = []
    unknown = []
    for case in dict.fromkeys(request.cases):
        if snapshot.stay(case) is not None:
            cases.append(CaseRemains(snapshot, partitions, case, request.keep_evidence))
        elif not digests.has("case", case):
            unknown.append(case)
    if unknown:
        noun = "case" if len(unknown) == 1 else "cases"
        raise NotFound(
            f"unknown {noun} {listed(unknown)}, so nothing was erased. "
            "Check the id; one that was erased before, with no digest, is no longer known.",
            code="unknown_case",
            case=unknown[0],
        )
    return cases


def _surveyed(
    snapshot: Snapshot, cases: Sequence[CaseRemains], handlers: Sequence[str], earlier: Survey | None
) -> Survey:
    categories = (category_of(held.attribute, held.value) for case in cases for held in case.held_values())
    sought = Sought(
        cases=frozenset(case.case for case in cases),
        handlers=frozenset(handlers),
        categories=frozenset(filter(None, categories)),
    )
    survey = earlier
    if survey is None or survey.sought != sought:
        survey = Survey(sought)
    if cases or handlers:
        survey.read_to(snapshot)
    return survey


def _digests_to_keep(cases: Sequence[CaseRemains], digests: Digests) -> list[str]:
    kept = set()
    for case in cases:
        if not is_token(case.case):
            kept.add(digests.of("case", case.case))
        kept.update(digests.of("key", key) for key in case.keys)
    return sorted(kept)
