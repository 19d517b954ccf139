"""What an import did."""

from dataclasses import dataclass

from trisect.engine.display import Result
from trisect.engine.imports.attributes import ColumnUse
from trisect.engine.results import Regions
from trisect.engine.shifts import Shift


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
