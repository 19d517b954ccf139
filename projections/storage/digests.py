"""The digests by which a log recognises the ids and keys of erased cases, without holding them."""

import hmac
from functools import cached_property
from typing import Literal

from trisect.projections.storage.snapshot import Snapshot

NameKind = Literal["case", "key"]
_DIGITS = 32


class Digests:
    """Those that the tables hold when this is made."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.any = snapshot.execute("SELECT 1 FROM digests LIMIT 1").fetchone() is not None
        """Most logs have none, and then no name need be hashed."""

    @cached_property
    def _salt(self) -> bytes:
        """The first event's hash is random, and the same in every copy of one log."""
        return self._snapshot.record(1).hash

    def of(self, kind: NameKind, name: str) -> str:
        """The digest of an id or a key, in this log."""
        return hmac.digest(self._salt, f"{kind} {name}".encode(), "sha256").hex()[:_DIGITS]

    def has(self, kind: NameKind, name: str) -> bool:
        """Whether an erasure left the digest of this id or key."""
        if not self.any:
            return False
        query = "SELECT 1 FROM digests WHERE digest = ?"
        return self._snapshot.execute(query, (self.of(kind, name),)).fetchone() is not None
