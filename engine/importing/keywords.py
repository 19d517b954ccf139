"""An import's options as a type checker sees them. `ImportOptions` describes each; a test compares the two."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal, TypedDict

from trisect.engine.importing.numerals import DecimalMark
from trisect.events.estimator import Estimator
from trisect.events.model import RowOrder
from trisect.events.numbers import GivenNumber
from trisect.events.panel import GivenLoss, Losses, Thresholds

_Names = str | Sequence[str]
_Cells = GivenNumber | Sequence[object]
_ByColumn = _Names | Mapping[str, object]


class ImportKeywords(TypedDict, total=False):
    """What `import_table` takes. None leaves an option out."""

    id: str | None
    outcome: str | None
    target: _Cells | None
    attributes: _Names | None
    use: _Names | None
    protect: _Names | None
    missing: _Cells | Mapping[str, object] | None
    cuts: _ByColumn | None
    categorical: bool | None
    losses: Losses | Sequence[GivenLoss] | Mapping[str, object] | None
    thresholds: Thresholds | Sequence[GivenNumber] | Mapping[str, object] | None
    estimator: Estimator | str | Mapping[str, object] | None
    horizon: timedelta | str | None
    decide_at: timedelta | str | Literal[0] | None
    model: str | os.PathLike[str] | None
    time: str | None
    date_format: str | None
    timezone: str | None
    row_order: RowOrder | None
    outcome_time: str | None
    outcomes_known_at_once: bool | None
    enters: _ByColumn | None
    leaves: _ByColumn | None
    ends: _ByColumn | None
    withdraws: _ByColumn | None
    by: str | None
    decimal: DecimalMark | None
    sheet: str | None
    encoding: str | None
    footers: Literal["skip", "keep"] | None
