"""The append-only log: what a back end must offer, the hash chain, and the SQLite back end."""
