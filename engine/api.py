"""The names that `import trisect` offers."""

from trisect.engine.analysis.information import Prospect
from trisect.engine.analysis.questions import learn_thresholds
from trisect.engine.analysis.results import Backtest, Calibration, Reduct, Reducts, Score, Setting, Tuning
from trisect.engine.analysis.table import Table
from trisect.engine.audit.differences import Comparison, Diff, Difference, Flow, Tally
from trisect.engine.audit.explanation import Explanation, Flip, Opinion, Pull
from trisect.engine.audit.forks import Skipped
from trisect.engine.audit.groups import Group
from trisect.engine.audit.history import Entry, Logged
from trisect.engine.audit.outline import write_lineage
from trisect.engine.changes import Change, Feed, Step
from trisect.engine.custody.erasure import Erasure
from trisect.engine.custody.verification import Verification
from trisect.engine.display import Rows
from trisect.engine.engine import Engine, connect, create, restore
from trisect.engine.imports.attributes import ColumnUse
from trisect.engine.imports.run import import_table
from trisect.engine.imports.summary import ImportSummary
from trisect.engine.receipts import Receipt
from trisect.engine.replay import Replay, replay
from trisect.engine.results import Action, Membership, Move, Regions, Rule, Verdict, Waiting
from trisect.engine.shifts import Shift
from trisect.engine.view import View, WhatIf
from trisect.events.errors import Conflict, InvalidInput, LogError, NotFound, TrisectError
from trisect.events.model import Model
from trisect.projections.thresholds import Cutoffs

__all__ = [
    "Action",
    "Backtest",
    "Calibration",
    "Change",
    "ColumnUse",
    "Comparison",
    "Conflict",
    "Cutoffs",
    "Diff",
    "Difference",
    "Engine",
    "Entry",
    "Erasure",
    "Explanation",
    "Feed",
    "Flip",
    "Flow",
    "Group",
    "ImportSummary",
    "InvalidInput",
    "LogError",
    "Logged",
    "Membership",
    "Model",
    "Move",
    "NotFound",
    "Opinion",
    "Prospect",
    "Pull",
    "Receipt",
    "Reduct",
    "Reducts",
    "Regions",
    "Replay",
    "Rows",
    "Rule",
    "Score",
    "Setting",
    "Shift",
    "Skipped",
    "Step",
    "Table",
    "Tally",
    "TrisectError",
    "Tuning",
    "Verdict",
    "Verification",
    "View",
    "Waiting",
    "WhatIf",
    "connect",
    "create",
    "import_table",
    "learn_thresholds",
    "replay",
    "restore",
    "write_lineage",
]
