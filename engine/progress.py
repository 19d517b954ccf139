"""How long jobs say how far they have come."""

from collections.abc import Callable

Report = Callable[[str, float | None], None]
"""Told the stage that a job is in, and the share of it that is done if that is known."""


def quietly(stage: str, share: float | None) -> None:
    """Report nothing."""
