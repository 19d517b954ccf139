"""From a path to bytes, and from bytes to lines, within stated limits."""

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

import webencodings

from trisect.events.errors import InvalidInput, quoted, suggestion

MAX_LINE = 10_000_000
MAX_UNPACKED = 4_000_000_000
MAX_RATIO = 250
FREE_UNPACKED = 100_000_000
"""Up to this size a packed file may have any ratio."""
_CHUNK = 1 << 16


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(FREE_UNPACKED, packed * MAX_RATIO)):
        raise InvalidInput(
            f"{name}: it unpacks to more than {MAX_UNPACKED // 10**9} GB, or to over {MAX_RATIO} times its size. "
            "If that is right, unpack it yourself or save it as CSV."
        )


@contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """The bytes of a file or of standard input, unpacked if gzipped. A pipe is read to its end first."""
    name = str(path or "standard input")
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            if not (path and file.seekable()):
                shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
                file.seek(0)
            if file.read(2) == b"\x1f\x8b":
                _unpack(name, file, file := stack.enter_context(tempfile.TemporaryFile()))
            file.seek(0)
        except FileNotFoundError:
            assert path
            near = suggestion(path.name, (each.name for each in path.parent.glob("*")))
            raise InvalidInput(f"{name}: there is no such file. {near or 'Check the name.'}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidInput(f"{name}: the gzip data is damaged or cut short. Copy the file again.") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidInput(f"{name}: {cause}. Name a file that you can read.") from None
        yield file


def _unpack(name: str, file: IO[bytes], into: IO[bytes]) -> None:
    packed = size(file)
    with gzip.open(file) as source:
        while chunk := source.read(_CHUNK):
            into.write(chunk)
            check_unpacked(name, packed, into.tell())


def size(file: IO[bytes]) -> int:
    """The file's length. It is left at its start."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return length


def lines(
    file: IO[bytes], name: str, encoding: str | None = None, remedy: str = "", longest: int = MAX_LINE
) -> Iterator[str]:
    """Lines that end in a line feed, whatever ended them. A byte order mark overrides `encoding`."""
    if not (codec := webencodings.lookup(encoding or "utf-8")):
        raise InvalidInput(f"unknown encoding {quoted(encoding)}. Try utf-8, windows-1252, utf-16 or shift_jis.")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    done, rest = 0, ""
    try:
        chunks, codec = webencodings.iter_decode(iter(partial(file.read, _CHUNK), b""), codec, errors="strict")
        for chunk in chunks:
            if "\0" in chunk:
                raise InvalidInput(f"{name}: this is not text in the encoding {codec.name}. Save it as UTF-8{remedy}.")
            *whole, rest = (rest + newlines.decode(chunk)).split("\n")
            for line in whole:
                yield line + "\n"
            done += len(whole)
            if len(rest) > longest:
                raise InvalidInput(f"{name}, line {done + 1}: it is over {longest:,} characters long. Split it.")
    except UnicodeDecodeError as error:
        line_number = done + 1 + error.object[: error.start].count(b"\n")
        raise InvalidInput(
            f"{name}, line {line_number}: the file's encoding is not {codec.name}. Save it as UTF-8{remedy}."
        ) from None
    if rest:
        yield rest + "\n"
