"""The names that `import trisect` offers."""

from trisect.engine.analysis.findings import Backtest, Calibration, Period, Reduct, Reducts, Score, Setting, Tuning
from trisect.engine.analysis.monitor_findings import Drift, MixShift, MonitoredPeriod, Monitoring
from trisect.engine.analysis.questions import learn_thresholds
from trisect.engine.analysis.table import Table
from trisect.engine.custody.erasure import Erasure, RemainingValue
from trisect.engine.custody.verification import Verification
from trisect.engine.engine import Engine, connect, create, drop, restore
from trisect.engine.importing.attributes import ColumnUse
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.imports import import_table
from trisect.engine.present.lineage_files import write_lineage
from trisect.engine.present.notebook import enable_notebook_display
from trisect.engine.read.case_feed import CaseChange
from trisect.engine.read.classifying import Classified, ClassifiedRows
from trisect.engine.read.cursors import Page
from trisect.engine.read.cutoffs import PointCutoffs
from trisect.engine.read.diff import Comparison, Diff, Difference, Flow, Tally
from trisect.engine.read.explanation import Explanation, Opinion, Pull
from trisect.engine.read.fit_effects import PointsMove
from trisect.engine.read.flips import Flip
from trisect.engine.read.groups import ErrorRate, Group
from trisect.engine.read.history import Entry, Logged
from trisect.engine.read.occasions import Affected
from trisect.engine.read.prospects import Prospect
from trisect.engine.read.queue import Queued
from trisect.engine.read.scorecard import AssessedCases, Scorecard, ScoreTerm
from trisect.engine.read.value_changes import ValueChange
from trisect.engine.read.verdicts import Action, Membership, Move, Regions, Rule, Verdict, Waiting
from trisect.engine.scenario.play import Replay, replay
from trisect.engine.view import View, WhatIf
from trisect.engine.write.configuring import Configuration
from trisect.engine.write.receipts import Receipt
from trisect.engine.write.resubmission import Skipped
from trisect.events.errors import Conflict, InvalidInput, LogError, NotFound, TrisectError
from trisect.events.model import Model
from trisect.projections.changes import Change, Feed, Step
from trisect.projections.model.thresholds import Cutoffs
from trisect.projections.net_moves import Shift
from trisect.projections.result import Answer, Rows

__all__ = [
    "Action",
    "Affected",
    "Answer",
    "AssessedCases",
    "Backtest",
    "Calibration",
    "CaseChange",
    "Change",
    "Classified",
    "ClassifiedRows",
    "ColumnUse",
    "Comparison",
    "Configuration",
    "Conflict",
    "Cutoffs",
    "Diff",
    "Difference",
    "Drift",
    "Engine",
    "Entry",
    "Erasure",
    "ErrorRate",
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
    "MixShift",
    "Model",
    "MonitoredPeriod",
    "Monitoring",
    "Move",
    "NotFound",
    "Opinion",
    "Page",
    "Period",
    "PointCutoffs",
    "PointsMove",
    "Prospect",
    "Pull",
    "Queued",
    "Receipt",
    "Reduct",
    "Reducts",
    "Regions",
    "RemainingValue",
    "Replay",
    "Rows",
    "Rule",
    "Score",
    "ScoreTerm",
    "Scorecard",
    "Setting",
    "Shift",
    "Skipped",
    "Step",
    "Table",
    "Tally",
    "TrisectError",
    "Tuning",
    "ValueChange",
    "Verdict",
    "Verification",
    "View",
    "Waiting",
    "WhatIf",
    "connect",
    "create",
    "drop",
    "import_table",
    "learn_thresholds",
    "replay",
    "restore",
    "write_lineage",
]

enable_notebook_display()
