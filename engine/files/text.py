"""From a path to bytes, and from bytes to lines, within stated limits."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from trisect.events.errors import InvalidInput, quoted, suggestion

MAX_LINE = 10_000_000
MAX_UNPACKED = 4_000_000_000
MAX_RATIO = 250
FREE_UNPACKED = 100_000_000
"""Up to this size a packed file may have any ratio."""
_CHUNK = 1 << 16
_BYTE_ORDER_MARK = "\ufeff"
"""Where files were joined end to end, it stands before a later line too."""
_GZIP_SIGNATURE = b"\x1f\x8b"


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    """Refuse a file that unpacks to so many bytes that it could fill the disk."""
    allowed_by_ratio = max(FREE_UNPACKED, packed * MAX_RATIO)
    if unpacked > min(MAX_UNPACKED, allowed_by_ratio):
        raise InvalidInput(
            f"{name}: it unpacks to more than {MAX_UNPACKED // 10**9} GB, or to over {MAX_RATIO} times its size. "
            "If that is right, unpack it yourself or save it as CSV."
        )


@contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """The bytes of a file, or with no path those of standard input, unpacked if they are gzipped.

    The result can always seek, because a pipe is first copied to a temporary file.
    Raises InvalidInput if the file cannot be read.
    """
    name = "standard input" if path is None else str(path)
    with ExitStack() as stack:
        try:
            file = _open_seekable(path, stack)
            if file.read(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE:
                file = _unpack(name, file, stack)
            file.seek(0)
        except FileNotFoundError:
            assert path
            raise _no_such_file(path) from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidInput(f"{name}: the gzip data is damaged or cut short. Copy the file again.") from None
        except (OSError, ValueError) as error:
            cause = str(error)
            if isinstance(error, OSError) and error.strerror:
                cause = error.strerror
            raise InvalidInput(f"{name}: {cause}. Name a file that you can read.") from None
        yield file


def _open_seekable(path: Path | None, stack: ExitStack) -> IO[bytes]:
    if path is None:
        return _copy(sys.stdin.buffer, stack)
    file = stack.enter_context(path.open("rb"))
    if file.seekable():
        return file
    return _copy(file, stack)


def _temporary_file(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(tempfile.TemporaryFile())


def _copy(pipe: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = _temporary_file(stack)
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy


def _unpack(name: str, file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    unpacked = _temporary_file(stack)
    packed_size = size(file)
    with gzip.open(file) as source:
        while chunk := source.read(_CHUNK):
            unpacked.write(chunk)
            check_unpacked(name, packed_size, unpacked.tell())
    return unpacked


def _no_such_file(path: Path) -> InvalidInput:
    neighbours = [neighbour.name for neighbour in path.parent.glob("*")]
    remedy = suggestion(path.name, neighbours)
    if not remedy:
        remedy = "Check the name."
    return InvalidInput(f"{path}: there is no such file. {remedy}")


def size(file: IO[bytes]) -> int:
    """The file's length in bytes. This rewinds the file to its start."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return length


def lines(
    file: IO[bytes], name: str, encoding: str | None = None, remedy: str = "", longest: int = MAX_LINE
) -> Iterator[str]:
    """A file's lines, each ending in a line feed whatever ended it in the file.

    The `encoding` is any that Python knows, and UTF-8 by default. Raises InvalidInput if a line has more than
    `longest` characters, or if the file is not in that encoding; `remedy` is added to the advice in the second case.
    """
    encoding = encoding or "utf-8"
    _check_encoding(encoding)
    wrong_encoding = f"the file's encoding is not {encoding}. Save it as UTF-8{remedy}."
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    byte_chunks = iter(partial(file.read, _CHUNK), b"")
    lines_read = 0
    unfinished = ""
    try:
        for chunk in codecs.iterdecode(byte_chunks, encoding):
            text = unfinished + newlines.decode(chunk)
            if not lines_read and "\0" in text.partition("\n")[0]:  # No text begins so, though it decodes.
                raise InvalidInput(f"{name}, line 1: {wrong_encoding}")
            *finished, unfinished = text.split("\n")
            for line in finished:
                yield line.lstrip(_BYTE_ORDER_MARK) + "\n"
            lines_read += len(finished)
            if len(unfinished) > longest:
                raise InvalidInput(f"{name}, line {lines_read + 1}: it is over {longest:,} characters long. Split it.")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            lines_read += error.object[: error.start].count(b"\n")
        raise InvalidInput(f"{name}, line {lines_read + 1}: {wrong_encoding}") from None
    if unfinished:
        yield unfinished.lstrip(_BYTE_ORDER_MARK) + "\n"


def _check_encoding(encoding: str) -> None:
    try:
        "text".encode(encoding)  # Unlike codecs.lookup, this also refuses codecs that are not for text, such as zip.
    except (LookupError, ValueError):
        raise InvalidInput(
            f"unknown encoding {quoted(encoding)}. Try utf-8, windows-1252, utf-16 or shift_jis."
        ) from None
