"""Telling damaged projections from other errors."""

from dataclasses import dataclass

from trisect.events.errors import LogError, TrisectError, raised_by_caller

SYMPTOMS = (ValueError, TypeError, LookupError, AttributeError, AssertionError, ArithmeticError)
"""Rows of projections are not checked as they are read, so damage to them can surface as any of these errors."""


@dataclass
class DamageExplained:
    """Inside `with`, a symptom becomes a `LogError` that says what to do.

    Arguments are checked before this is entered, and a caller's own code marks what it raises.
    """

    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, SYMPTOMS) or isinstance(error, TrisectError) or raised_by_caller(error):
            return
        raise LogError(
            f"{self.name}: its projections could not be used ({type(error).__name__}). Run trisect verify "
            "--rebuild. If this happens again afterwards, it is a fault in Trisect: please report it.",
            code="log_damaged",
        ) from error
