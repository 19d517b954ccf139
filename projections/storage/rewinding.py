"""Taking a private copy's tables back to a checkpoint, so that a past state can be had without a replay.

Nearly every row says from which position it holds, and is never changed, so going back is deleting the later ones.
"""

from sqlite_utils import Database

from trisect.events.clock import MICROSECOND
from trisect.projections.storage import tables
from trisect.projections.storage.rows import Progress
from trisect.projections.storage.snapshot import Snapshot

_EVENTS_OF_CASES = "SELECT 1 FROM stays s CROSS JOIN events e USING (position)"
_OPENED_OR_ENDED_LATER = f"""
SELECT number FROM cases WHERE number <= :cases AND EXISTS (
    {_EVENTS_OF_CASES} WHERE s."case" = number AND s.position > :position
    AND e.type IN ('opened', 'matured', 'withdrawn', 'erased')
)
"""
_LAST_OPENING = """
SELECT e.position, e.at FROM stays s CROSS JOIN events e USING (position)
WHERE s."case" = ? AND s.position <= ? AND e.type = 'opened' ORDER BY s.position DESC LIMIT 1
"""
_ENDED = f"""{_EVENTS_OF_CASES}
WHERE s."case" = ? AND s.position BETWEEN ? AND ? AND e.type IN ('matured', 'withdrawn', 'erased')
"""


def last_checkpoint(snapshot: Snapshot) -> Progress | None:
    """The fold's progress at its last checkpoint up to the snapshot, if there has been one."""
    query = "SELECT state FROM checkpoints WHERE position <= ? ORDER BY position DESC LIMIT 1"
    for (state,) in snapshot.execute(query, (snapshot.position,)).fetchall():
        return tables.progress_from_json(state)
    return None


def rewind(db: Database, checkpoint: Progress) -> None:
    """Make the tables what they were at a checkpoint. The later events must still be there."""
    _restore_cases(db, checkpoint)
    execute = db.conn.execute
    execute("DELETE FROM cases WHERE number > ?", (checkpoint.cases,))
    execute("DELETE FROM blocks WHERE number > ?", (checkpoint.blocks,))
    execute("DELETE FROM families WHERE block > ?", (checkpoint.blocks,))
    execute("DELETE FROM value_counts WHERE since >= ?", (checkpoint.position,))
    for table in tables.BY_POSITION:
        execute(f"DELETE FROM {table} WHERE position > ?", (checkpoint.position,))
    tables.save_progress(db, checkpoint)


def _restore_cases(db: Database, checkpoint: Progress) -> None:
    """A case's row changes in place: when it opens again, and when it is no longer due to mature."""
    execute = db.conn.execute
    position = checkpoint.position
    horizon = Snapshot(db, position).rulebook.model.horizon
    changed = execute(_OPENED_OR_ENDED_LATER, {"cases": checkpoint.cases, "position": position}).fetchall()
    for (case,) in changed:
        opening, opened_at = execute(_LAST_OPENING, (case, position)).fetchone()
        due = None
        if horizon and opened_at is not None and not execute(_ENDED, (case, opening, position)).fetchall():
            due = opened_at + horizon // MICROSECOND
        execute("UPDATE cases SET opening = ?, due = ? WHERE number = ?", (opening, due, case))
