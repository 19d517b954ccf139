"""How a command ends when it is told to stop, or when its output cannot be written."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STOPPING_SIGNALS = ("SIGTERM", "SIGHUP")


@contextmanager
def cleaning_up_when_stopped() -> Iterator[None]:
    """Inside, a signal to stop unwinds the command as Ctrl-C does, removing its drafts. Then it ends the process."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second, as when a whole group is signalled, must not cut the cleaning short.
            raise KeyboardInterrupt

    for name in _STOPPING_SIGNALS:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, one is ignored.
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


@contextmanager
def reporting_failed_output() -> Iterator[None]:
    """Inside, a full disk under the output ends the command with a message, and a closed pipe ends it quietly."""
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        sys.exit(1)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        _discard_output()
        with suppress(OSError):
            print(
                f"the output cannot be written: {error.strerror}. Make room, or send it elsewhere. "
                "Whatever the command had recorded is in the log.",
                file=sys.stderr,
            )
        sys.exit(2)


def _discard_output() -> None:
    """Otherwise Python would try again at exit to write what is buffered, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
