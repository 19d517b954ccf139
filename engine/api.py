"""The names that `import trisect` offers."""

from trisect.engine.changes import Change, Step
from trisect.engine.engine import Engine, Receipt, connect, create
from trisect.engine.results import Membership, Move, Regions, Rule, Verdict
from trisect.engine.view import View
from trisect.events.errors import Conflict, InvalidInput, LogError, TrisectError
from trisect.events.log.chain import Verification
from trisect.events.model import Model
from trisect.projections.thresholds import Cutoffs

__all__ = [
    "Change",
    "Conflict",
    "Cutoffs",
    "Engine",
    "InvalidInput",
    "LogError",
    "Membership",
    "Model",
    "Move",
    "Receipt",
    "Regions",
    "Rule",
    "Step",
    "TrisectError",
    "Verdict",
    "Verification",
    "View",
    "connect",
    "create",
]
