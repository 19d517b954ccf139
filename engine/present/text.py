"""Pieces of text that the terminal and the pages share."""

import re
from collections.abc import Sequence
from datetime import timedelta

from trisect.events.errors import counted
from trisect.events.wording import percent

# Control codes, and the marks that break lines or turn text round.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


WHY = {
    "own": "its own facts",
    "peer": "another case changed the evidence",
    "panel": "the panel changed",
    "model": "the model changed",
    "fit": "a new fit",
    "assessment": "an assessment",
}


def plain(text: str) -> str:
    """Users' text with nothing in it that a terminal would obey, or that XML forbids."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def share(part: int, whole: int) -> str:
    return percent(part / (whole or 1), places=0)


def length(time: timedelta) -> str:
    hours, seconds = divmod(time.seconds, 3600)
    return counted(*((time.days, "day") if time.days else (hours, "hour") if hours else (seconds // 60, "minute")))


def some(names: Sequence[str], count: int) -> str:
    if not names:
        return counted(count, "case")
    return ", ".join(names) + (f" and {count - len(names):,} more" if count > len(names) else "")
