"""Committing to an event's `by` apart from the rest of its body, so that erasing the name can change nothing else.

Such a record's digest covers its body with a token in place of the name. The token is a hash of the name and a salt of
its own, which follows the body's salt. To erase the name is to put the token in the body and blot out that salt.
"""

import re
from hashlib import sha256

from trisect.events.log.protocol import BLOTTED_SALT_BYTES, SALT_BYTES, SEALED_SALT_BYTES, Record
from trisect.events.tokens import token_of

BLOT = b"\xff" * (BLOTTED_SALT_BYTES - SALT_BYTES)
"""No text has these bytes, so no ordinary salt and body can pass for a blotted salt and its body."""

_NAME = re.compile(r'\{"by":"((?:[^"\\]|\\.)*)"')
"""`by` is the first field of a body."""


def is_sealed(record: Record) -> bool:
    """Whether the record has a name that can be erased without breaking its digest."""
    return len(record.salt) == SEALED_SALT_BYTES


def without_name(salt: bytes, body: str) -> tuple[bytes, str]:
    """A sealed record's salt and body as they are once its name is erased. Its digest is made from these."""
    if found := _NAME.match(body):
        token = token_of(sha256(salt[SALT_BYTES:] + found[1].encode()).hexdigest())
        body = body[: found.start(1)] + token + body[found.end(1) :]
    return salt[:SALT_BYTES] + BLOT, body
