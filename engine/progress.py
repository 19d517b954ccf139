"""How long jobs say how far they have come."""

from collections.abc import Callable

from trisect.engine.arguments import refusal
from trisect.events.errors import callers_code

Report = Callable[[str, float | None], None]
"""Told the stage that a job is in, and the share of it that is done if that is known."""


def quietly(stage: str, share: float | None) -> None:
    """Report nothing."""


def reporter(progress: Report | None) -> Report:
    """The parameter `progress`, ready to call. Whatever it raises reaches the caller unchanged."""
    if progress is None:
        return quietly
    if not callable(progress):
        raise refusal(progress, "progress", "Give a function that takes a stage and the share done.")

    def report(stage: str, share: float | None) -> None:
        with callers_code():
            progress(stage, share)

    return report
