"""Checks on what callers pass to the library, and a way to tell their errors from the log's."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.values import name

_Result = TypeVar("_Result")
_CALLERS_MARK = "_raised_by_caller_of_trisect"


def case_id(given: object) -> str:
    """The id of a case, as the log spells it."""
    with located("case"):
        return name(given)


def whole_number(given: object, what: str, least: int) -> int:
    """The parameter `what` as an int of at least `least`."""
    if not isinstance(given, Integral) or isinstance(given, bool) or not least <= int(given) < 2**62:
        raise InvalidInput(f"{what}: {quoted(given)} will not do. Give a whole number from {least} up.")
    return int(given)


@contextmanager
def callers_code() -> Iterator[None]:
    """Mark any exception raised inside as the caller's own. It also works as a decorator.

    Damaged projections can surface as almost any exception, so the store blames them for most that occur while it is
    in use. Run a caller's callback, generator or executor in here, and its exceptions reach the caller unchanged.
    """
    try:
        yield
    except Exception as error:
        vars(error)[_CALLERS_MARK] = True
        raise


def raised_by_caller(error: BaseException) -> bool:
    """Whether the exception came out of `callers_code`."""
    return _CALLERS_MARK in vars(error)


def callers_executor(given: object) -> Executor | None:
    """The parameter `executor`, if there is one, with the errors of its `submit` and its futures marked."""
    if given is None:
        return None
    if not isinstance(given, Executor):
        raise InvalidInput(
            f"executor: {quoted(given)} will not do. Give a concurrent.futures.Executor, or leave it out."
        )
    return _CallersExecutor(given)


class _CallersExecutor(Executor):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, work: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        with callers_code():
            future = self._executor.submit(work, *args, **kwargs)
            # Waiting and cancelling need the executor's own future. A done callback would mark the error too late.
            future.result = callers_code()(future.result)  # type: ignore[method-assign]
        return future
