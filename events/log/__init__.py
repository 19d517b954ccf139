"""The append-only log.

`protocol` says what a back end must offer, and `chain` hashes and checks the records. `locations` opens or creates
a log, with one of two back ends:

- `sqlite`, on `database` (connections and transactions), `lock` (one writer at a time) and `drafts` (new files)
- `postgres`, on `pool` (connections and transactions), `address` (its URL) and `schemas` (where its table is)
"""
