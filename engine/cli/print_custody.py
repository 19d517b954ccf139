"""Printing what a verification found and what an erasure did."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from trisect.engine.cli.terminal import notice, say
from trisect.engine.custody.erasure import Erasure
from trisect.engine.custody.survey import MOST_MENTIONS
from trisect.engine.custody.verification import Verification
from trisect.events.errors import counted

_MOST_VALUES_LISTED = 8
_LONGEST_VALUE = 100
_MOST_POSITIONS_LISTED = 20
_UNPROVED = "Events that only their erasure vouches for, and no head from before it"
_SCRUB_OWED = "A scrub is still owed: old copies of what was erased may lie in the log's free space."


def show_verification(result: Verification, log_name: str, events_only: bool, head_given: bool) -> None:
    """The problem, or else how far the log is sound and its head."""
    if not result.ok:
        say(f"{log_name}: {result.problem}", fg="red")
        return
    checked = "chain" if events_only else "log"
    finding = f"The {checked} is sound up to position {result.position}"
    if result.erasures:
        finding += f", with {counted(result.erasures, 'erasure')}"
    say(f"{finding}.")
    if result.handler_events:
        say(f"A handler's name was erased from {counted(result.handler_events, 'event')}.")
    if result.unproved:
        say(f"{_UNPROVED}, by position: {_first_positions(result.unproved)}.")
    if result.scrub_owed:
        say(f"{_SCRUB_OWED} Run trisect erase with no case to finish it.", fg="yellow")
    say(f"Head: {result.head}")
    if not head_given:
        notice("Keep the head elsewhere: only verify --head can show later that the end was not rewritten.")


def _first_positions(positions: Sequence[int]) -> str:
    first = ", ".join(map(str, positions[:_MOST_POSITIONS_LISTED]))
    if len(positions) <= _MOST_POSITIONS_LISTED:
        return first
    return f"{first} and {len(positions) - _MOST_POSITIONS_LISTED:,} more, which --json lists"


def show_erasure(erasure: Erasure) -> None:
    """What was erased, what remains, and the new head."""
    for line in _erasure_lines(erasure):
        say(line)
    if not erasure.dry_run:
        say(f"Position {erasure.position}, head {erasure.head}")


def show_preview(preview: Erasure) -> None:
    """What a dry run found, on standard error."""
    for line in _erasure_lines(preview):
        notice(line)


def warn_of_owed_scrub(obstacle: str | None) -> None:
    """On standard error, that an erasure is not finished, and how to finish it."""
    notice(f"The erasure is recorded, and no answer shows what was erased. {_SCRUB_OWED}", fg="yellow")
    notice(f"{obstacle}. Once that is over, run erase again, with the same cases or with none.", fg="yellow")


def _erasure_lines(erasure: Erasure) -> Iterator[str]:
    verb = "This would erase" if erasure.dry_run else "Erased"
    if erasure.cases:
        headline = f"{verb} {counted(erasure.cases, 'case')} from {counted(erasure.events, 'event')}."
        if len(erasure.tokens) == 1:
            headline += f" What remains is called {erasure.token}."
        yield headline
    if erasure.handler_events:
        yield f"{verb} a handler's name from {counted(erasure.handler_events, 'event')}."
    if erasure.already_erased:
        yield f"Erased already: {counted(erasure.already_erased, 'case')}."
    if erasure.mentions and not (erasure.cases or erasure.handler_events):
        yield "The name is only in events from which it cannot be erased."
    elif not (erasure.cases or erasure.handler_events):
        yield "There is nothing to erase." if erasure.scrub_owed else "There is nothing to erase, and no scrub is owed."
        return
    if erasure.replaced_values:
        yield f"A random token stands for {counted(erasure.replaced_values, 'value')} that no other case has had."
    yield "What would remain:" if erasure.dry_run else "What remains:"
    for line in _what_remains(erasure):
        yield f"  {line}"


def _what_remains(erasure: Erasure) -> Iterator[str]:
    if erasure.cases:
        yield "Outcomes, and the type and time of each event."
    if erasure.kept_as_evidence:
        yield f"The evidence of {counted(erasure.kept_as_evidence, 'case')}, which goes on counting."
    if erasure.remaining:
        yield "Values that other cases' decisions rest on:"
    for _, values in groupby(erasure.remaining, key=attrgetter("attribute")):
        conditions = [_shortened(value.condition) for value in values]
        line = "; ".join(conditions[:_MOST_VALUES_LISTED])
        if len(conditions) > _MOST_VALUES_LISTED:
            line += f"; and {len(conditions) - _MOST_VALUES_LISTED:,} more, which --json lists"
        yield f"  {line}"
    if erasure.mentions:
        positions = ", ".join(map(str, erasure.mentions))
        if len(erasure.mentions) == MOST_MENTIONS:
            positions += " and perhaps more"
        yield f"Other events that hold an id, a name or one of the unique values, by position: {positions}."
    if erasure.digests:
        yield "A digest (a scrambled form) of each id and key, so that later rows and events for them are skipped."
        yield "  Someone who guesses an id can check the guess against it."
    elif erasure.cases:
        yield "No new digest. Without one, a retried event or an imported row can bring a case back."
    yield "Earlier copies, exports and reports."


def _shortened(condition: str) -> str:
    if len(condition) <= _LONGEST_VALUE:
        return condition
    return f"{condition[:_LONGEST_VALUE]}…"
