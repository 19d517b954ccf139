"""What an import did."""

from dataclasses import dataclass

from trisect.engine.importing.attributes import ColumnUse
from trisect.engine.read.verdicts import Regions
from trisect.projections.net_moves import Shift
from trisect.projections.result import Result


@dataclass(frozen=True, slots=True)
class ImportSummary(Result):
    """What `import_table` did or, in a dry run, would have done.

    Attributes
    ----------
    source : str
        The file's path, "the rows" or "the frame".
    rows : int
        How many rows were read, not counting the header and empty rows.
    appended : int
        How many events of every type were appended, derived ones included.
    opened, revised, migrated_in, migrated_out, matured : int
        How many of them were of each of these types.
    late : int
        How many of them were dated before the log's clock.
    superseded : int
        How many back-dated rows were left out, because both the log and the file have a newer value for the same thing.
    corrected : int
        How many rows repeat the last import for a case that was changed since. The change stands.
    withdrawn : int
        How many rows were ignored because their case is withdrawn.
    erased : int
        How many rows were skipped because their case was erased.
    columns : tuple of ColumnUse
        What became of each column.
    moved : tuple of Shift
        How the decisions changed, if the log had cases before.
    regions : tuple of Regions
        The regions of each target afterwards.
    notices : tuple of str
        What the user should check, in sentences.
    dry_run : bool
        Whether this was a dry run, so that nothing was written.
    withdrawals : int
        How many cases were withdrawn by rows that meet `withdraws`.
    taken_back : tuple of int
        The positions of the outcomes that an earlier import gave and this one replaced. `View.what_if` takes them as
        `without`, to show whom they affected.
    retold : int
        How many cases were told afresh, because the table changes their past. They do not count as `opened`, but their
        other events are counted again.
    news : tuple of str
        Those of the `regions`' notices that are new, or that keep cases from being decided. After a log's first import,
        all of them.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"targets": ["defaulted"]})
    >>> first = trisect.import_table(engine, [{"loan": "L1", "income": "low"}], id="loan")
    >>> second = trisect.import_table(engine, [{"loan": "L1", "income": "high"}, {"loan": "L2", "income": "low"}])
    >>> second.rows, second.opened, second.revised
    (2, 1, 1)
    """

    source: str
    rows: int
    appended: int
    opened: int
    revised: int
    migrated_in: int
    migrated_out: int
    matured: int
    late: int
    superseded: int
    corrected: int
    withdrawn: int
    erased: int
    columns: tuple[ColumnUse, ...]
    moved: tuple[Shift, ...]
    regions: tuple[Regions, ...]
    notices: tuple[str, ...]
    dry_run: bool
    withdrawals: int
    taken_back: tuple[int, ...]
    retold: int
    news: tuple[str, ...]
