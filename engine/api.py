"""The names that `import trisect` offers."""

from trisect.engine.changes import Change, Step
from trisect.engine.engine import Engine, Receipt, connect, create
from trisect.engine.imports.attributes import ColumnUse
from trisect.engine.imports.run import import_table
from trisect.engine.imports.summary import ImportSummary
from trisect.engine.replay import Replay, replay
from trisect.engine.results import Membership, Move, Regions, Rule, Verdict
from trisect.engine.shifts import Shift
from trisect.engine.view import View
from trisect.events.errors import Conflict, InvalidInput, LogError, TrisectError
from trisect.events.log.chain import Verification
from trisect.events.model import Model
from trisect.projections.thresholds import Cutoffs

__all__ = [
    "Change",
    "ColumnUse",
    "Conflict",
    "Cutoffs",
    "Engine",
    "ImportSummary",
    "InvalidInput",
    "LogError",
    "Membership",
    "Model",
    "Move",
    "Receipt",
    "Regions",
    "Replay",
    "Rule",
    "Shift",
    "Step",
    "TrisectError",
    "Verdict",
    "Verification",
    "View",
    "connect",
    "create",
    "import_table",
    "replay",
]
