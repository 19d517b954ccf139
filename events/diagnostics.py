"""What Trisect tells the standard `logging`. It is silent until the application sets that up.

A message may hold a log's name, positions, counts and times. It never holds an id, a value or a password.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("trisect")
logger.addHandler(logging.NullHandler())

_NOTICEABLE_SECONDS = 0.1


def note_wait(log_name: str, since: float) -> None:
    """Say so if a writer waited noticeably for its turn. `since` is from `time.monotonic`."""
    waited = time.monotonic() - since
    if waited >= _NOTICEABLE_SECONDS:
        logger.info("%s: waited %.2f s for its turn to write", log_name, waited)


@contextmanager
def timed(log_name: str, work: str, level: int = logging.INFO) -> Iterator[None]:
    """Say how long some work took, if it comes to its end."""
    started = time.monotonic()
    yield
    logger.log(level, "%s: %s took %.2f s", log_name, work, time.monotonic() - started)
