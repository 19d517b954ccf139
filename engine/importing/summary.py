"""What an import did."""

from dataclasses import dataclass

from trisect.engine.importing.attributes import ColumnUse
from trisect.engine.read.verdicts import Regions
from trisect.projections.net_moves import Shift
from trisect.projections.result import Result


@dataclass(frozen=True, slots=True)
class ImportSummary(Result):
    source: str
    rows: int
    appended: int
    """Events of every type, derived ones included."""
    opened: int
    revised: int
    migrated_in: int
    migrated_out: int
    matured: int
    late: int
    """Events dated before the log's clock."""
    superseded: int
    """Back-dated rows that were left out because the log, like the file, has a newer word on the same thing."""
    corrected: int
    """Rows that repeat the last import, on cases that were changed since. The change stands."""
    withdrawn: int
    """Rows that were left alone because their case is withdrawn."""
    columns: tuple[ColumnUse, ...]
    moved: tuple[Shift, ...]
    regions: tuple[Regions, ...]
    notices: tuple[str, ...]
    dry_run: bool
