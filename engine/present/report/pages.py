"""A page for an auditor: the report on a log, or the dossier of a case."""

from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from markupsafe import Markup

from trisect.engine.present.display_text import restated_in_words
from trisect.engine.present.rendering import render
from trisect.engine.present.report import charts, rules
from trisect.engine.present.report.dossier import dossier_context
from trisect.engine.present.report.glossary import Glossary
from trisect.engine.present.report.overview import MOST_ROWS, report_context
from trisect.engine.present.report.performance import protected
from trisect.engine.read import decisions
from trisect.engine.read.explanation_text import cutoffs_in_words
from trisect.engine.write.store import Store
from trisect.events.clock import MICROSECOND, from_micros, spell_point
from trisect.events.dates import time_zone
from trisect.events.model import Model
from trisect.projections.model.estimators import goes_by_counts, goes_by_points
from trisect.projections.model.naming import target_in_words
from trisect.projections.storage.snapshot import Snapshot

MOST_TARGETS = 20


def page(store: Store, snapshot: Snapshot, time: int | None, case: str | None, target: str | None) -> str:
    """One self-contained HTML page on a snapshot that is being read from `store`.

    `time` is that of a view of the past. With no target the page covers the first `MOST_TARGETS` of the model's.
    """
    targets = decisions.targets(snapshot, target)
    shown = targets[:MOST_TARGETS]
    frame = _frame_context(snapshot, time, targets_left_out=len(targets) - len(shown))
    if case is None:
        return render("report.html", **frame, **report_context(store, snapshot, shown))
    return render("dossier.html", **frame, **dossier_context(store, snapshot, case, shown))


def _frame_context(snapshot: Snapshot, time: int | None, targets_left_out: int) -> dict[str, object]:
    """The variables that both kinds of page use."""
    model = snapshot.rulebook.model
    last = snapshot.last_real_record
    as_of = restated = None
    point = str(last.position)
    if time is not None:
        as_of = _time_as_asked(model, time)
    if snapshot.restatement:
        point = _time_as_asked(model, snapshot.restatement.time).replace(" ", "T")
        restated = restated_in_words(snapshot.late_events)
    script = files("trisect.engine.present").joinpath("templates/cases.js").read_text("utf-8")
    return {
        "model": model,
        "target_labels": {target: target_in_words(model, target) for target in model.targets},
        "labels": model.labels.by_decision(),
        "protected": [name for name in protected(model) if name not in snapshot.rulebook.partition.numbers],
        "by_points": goes_by_points(model),
        "by_counts": goes_by_counts(model),
        "reviewers": rules.reviewers(snapshot, MOST_ROWS),
        "reviewer_count": len(snapshot.rulebook.reviewers),
        "policy": rules.policy_in_words(model),
        "limits_in_words": rules.limits_in_words,
        "cutoffs_in_words": cutoffs_in_words,
        "date_of": charts.date_of,
        "glossary": Glossary(),
        "last": last,
        "as_of": as_of,
        "point": point,
        "restated": restated,
        "cite": snapshot.cite,
        "recorded": from_micros(last.recorded),
        "version": version("trisect"),
        "more_targets": targets_left_out,
        "most_rows": MOST_ROWS,
        "script": Markup(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }


def _time_as_asked(model: Model, time: int) -> str:
    """A bare date stood for the end of that day, in the zone by which the log's imports date their rows."""
    if model.layout and model.layout.timezone:
        local = from_micros(time).astimezone(time_zone(model.layout.timezone))
        if (local + MICROSECOND).date() != local.date():
            return local.date().isoformat()
    return spell_point(time)
