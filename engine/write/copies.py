"""A private copy of a log as it stood at a position, for what-ifs and restated answers."""

from trisect.engine.write.store import Store
from trisect.events.log.database import SCRATCH
from trisect.events.log.sqlite import SqliteLog, new_log
from trisect.projections.storage import rewinding
from trisect.projections.storage.snapshot import Snapshot

_DROPS_PER_REPLAY = 20
"""About how many events can be copied and dropped again in the time that it takes to replay one."""


def private_copy(store: Store, snapshot: Snapshot) -> Store:
    """A store that ends at the snapshot, which the caller is reading from `store`.

    The file's pages are copied and taken back to a checkpoint, so only the few events since then are replayed.
    """
    end, _ = store.log.head()
    if snapshot.position == end:
        return Store(store.log.duplicate())
    copy = Store(_log_to_start_from(store, snapshot, end))
    reached, _ = copy.log.head()
    copy.take(snapshot.records(after=reached))
    return copy


def _log_to_start_from(store: Store, snapshot: Snapshot, end: int) -> SqliteLog:
    checkpoint = rewinding.last_checkpoint(snapshot)
    if checkpoint is None or checkpoint.position * _DROPS_PER_REPLAY < end:
        return new_log(SCRATCH, store.name)
    log = store.log.duplicate()
    with log.database.writing() as db:
        rewinding.rewind(db, checkpoint)
        log.cut_back(checkpoint.position)
    return log
