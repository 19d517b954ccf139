"""What makes a command start and end quickly. It changes the whole process, so the library itself does none of it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_ONLY_FOR_THEIR_TYPES = ("numpy", "pandas")


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Spare the garbage collector its searches through modules and caches, which hold no garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()  # Python would search them again, several times, on its way out.


def load_sqlite_utils_alone() -> None:
    """Import sqlite-utils without numpy and pandas, which would double the start. They can still be imported later.

    It loads them, if they are installed, only to know their types in rows, and no command gives it any.
    """
    hidden = [name for name in _ONLY_FOR_THEIR_TYPES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail.
    try:
        import_module("sqlite_utils")
    finally:
        for name in hidden:
            del sys.modules[name]
