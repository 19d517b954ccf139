"""The random names that an erasure puts in place of an id, a handler's name, or a value that was one case's alone."""

import re
import secrets

_TOKEN = re.compile(r"erased-[0-9a-f]{24} *")
"""Spaces at the end tell apart the spellings of one value, for an attribute that is `exact`."""


def new_token() -> str:
    """A name that nothing else has, and that says nothing."""
    return token_of(secrets.token_hex(12))


def token_of(digits: str) -> str:
    """The token that begins with these hexadecimal digits."""
    return f"erased-{digits[:24]}"


def is_token(value: object) -> bool:
    """Whether an erasure made this name.

    >>> is_token(new_token()), is_token("erased-by-mistake")
    (True, False)
    """
    return isinstance(value, str) and _TOKEN.fullmatch(value) is not None
