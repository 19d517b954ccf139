"""Pieces of text that the terminal and the pages share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from trisect.events.cases import ACCEPT, REJECT, Decision
from trisect.events.errors import counted
from trisect.events.wording import percent

BETWEEN_REASONS = "; "
RegionLabels = Mapping[Decision, str]
"""The model's own word for each decision."""

REASONS = {
    "own": "its own facts",
    "peer": "another case changed the evidence",
    "panel": "the panel changed",
    "model": "the model changed",
    "fit": "a new fit",
    "assessment": "an assessment",
}
"""Each reason why a decision can change, in words."""

# Control codes, and the marks that break lines or reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def plain(text: str) -> str:
    """Users' text, with a backslash escape for each character that a terminal would obey or that XML forbids."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def share(part: int, whole: int) -> str:
    """A percentage with no decimals. A share of nothing is 0%."""
    return percent(part / max(whole, 1), places=0)


def signed(points: int) -> str:
    """Points that are to be added up: +3, 0 or -3."""
    if points == 0:
        return "0"
    return f"{points:+,}"


def points_cell(points: int | None) -> str:
    """A table's cell for a total, which a case may lack."""
    if points is None:
        return ""
    return f"{points:,}"


def default_meanings(labels: RegionLabels) -> Iterator[str]:
    """A sentence on what accept and reject mean, unless the model has its own words for both."""
    if labels[ACCEPT] == ACCEPT or labels[REJECT] == REJECT:
        yield "To accept is to treat a case as having that outcome, and to reject as not having it."


def duration(time: timedelta) -> str:
    """A length of time in its largest whole unit: days, hours or minutes."""
    if time.days:
        return counted(time.days, "day")
    hours, seconds = divmod(time.seconds, 3600)
    if hours:
        return counted(hours, "hour")
    return counted(seconds // 60, "minute")


def name_cases(names: Sequence[str], count: int) -> str:
    """Describe `count` cases by the ids of some: "a, b and 3 more", or "5 cases" if there are no ids."""
    if not names:
        return counted(count, "case")
    named = ", ".join(names)
    if count > len(names):
        return f"{named} and {count - len(names):,} more"
    return named


def restated_in_words(late_events: int) -> str:
    """What a reader must know of a restated answer."""
    return (
        f"Restated with {counted(late_events, 'late event')}, recorded after later-dated ones. "
        "This is what the facts up to that time imply, which may not be what the system said then: "
        "for that, use --known-at or a position."
    )


def state_in_words(position: int, restated: int) -> str:
    """Which state of the log an answer is of. A restated one was never at any position."""
    if restated:
        return "restated"
    return f"at position {position}"
