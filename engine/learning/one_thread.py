"""Keeps numpy's linear algebra on one thread during a fit.

A fit makes many small calls, at each of which the threads would wait for each other. On a busy machine that makes it
ten times slower. One thread also adds in one order, so a card does not depend on the number of cores.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_TURN = Lock()
"""The limit holds for the whole process. If two fits overlapped, the later would restore the other's limit for good."""


@cache
def _controller() -> ThreadpoolController:
    """Finding the libraries that are loaded takes as long as a small fit, so it is done once."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the threads, and restore their number afterwards."""
    with _TURN, _controller().limit(limits=1, user_api="blas"):
        yield
