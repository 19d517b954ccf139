"""What goes into the dossier of one case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from trisect.engine.present.picture import MOST_STEPS, picture
from trisect.engine.present.report import plots
from trisect.engine.present.report.overview import TimeAxis, evenly_spaced, step_ends
from trisect.engine.read.explanation import Explanation, explain
from trisect.engine.read.history import Entry, history_of
from trisect.events.cases import Decision
from trisect.projections import lineage
from trisect.projections.storage.late_events import Cut
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_SAMPLES = 300
_MOST_OTHER_CASES = 200
_NO_PROBABILITY = plots.ProbabilitySample(probability=None, limits=None, changed_to=None)


@dataclass(frozen=True)
class DossierSection:
    """A case's past and present for one target."""

    target: str
    explanation: Explanation | None
    """None if the case is withdrawn."""
    history: Sequence[Entry]
    plot: str
    samples: int
    """At how many positions the plot reads the probability."""


def dossier_context(snapshot: Snapshot, case: str, targets: list[str]) -> dict[str, object]:
    """The variables of dossier.html."""
    axis = TimeAxis(snapshot)
    histories = {target: history_of(snapshot, case, target, own_events=True) for target in targets}
    sections = []
    for target, history in histories.items():
        # A case has no history for a target that was declared after its withdrawal.
        if history:
            sections.append(_section(snapshot, axis, case, target, history))
    since = _lineage_start(histories.values())
    return {
        "case": case,
        "sections": sections,
        "lineage": _lineage_picture(snapshot, case, targets, since),
        "since": since,
    }


def _section(snapshot: Snapshot, axis: TimeAxis, case: str, target: str, history: Sequence[Entry]) -> DossierSection:
    changes = {entry.position: entry.decision for entry in history if entry.decision != entry.before}
    wanted = evenly_spaced(history[0].position, snapshot.position, _SAMPLES)
    wanted.update(list(changes)[-_SAMPLES:])
    positions = step_ends(snapshot, wanted)
    timeline = Timeline(snapshot, target)
    samples = [_sample(snapshot.at(position), timeline, case, target, changes) for position in positions]

    explanation = None
    if _block_of(snapshot, case):
        explanation = explain(snapshot, case, target)
    labels = snapshot.rulebook.model.labels.by_decision()
    return DossierSection(
        target=target,
        explanation=explanation,
        history=history,
        plot=plots.probability(axis.places(positions), samples, labels),
        samples=len(positions),
    )


def _block_of(snapshot: Snapshot, case: str) -> int | None:
    """None if the case is not open."""
    stay = snapshot.stay(case)
    if stay is None:
        return None
    return stay.block


def _sample(
    snapshot: Snapshot, timeline: Timeline, case: str, target: str, changes: Mapping[int, Decision | None]
) -> plots.ProbabilitySample:
    block = _block_of(snapshot, case)
    if not block or target not in snapshot.rulebook.places:
        return _NO_PROBABILITY
    judge = timeline.judge(snapshot.position)
    judgement = judge(snapshot.block(block), target)
    return plots.ProbabilitySample(
        probability=judgement.probability,
        limits=judgement.panel.limits(),
        changed_to=changes.get(snapshot.position),
    )


def _lineage_start(histories: Iterable[Sequence[Entry]]) -> int | None:
    """The position after which the case's steps fit in the picture; None if they all do."""
    step_starts: set[int] = set()
    for history in histories:
        step_starts.update(entry.event_position for entry in history)
    if len(step_starts) <= MOST_STEPS:
        return None
    return sorted(step_starts)[-MOST_STEPS] - 1


def _lineage_picture(snapshot: Snapshot, case: str, targets: list[str], since: int | None) -> str:
    """For the one target of the dossier, or else for all of the model's."""
    if len(targets) != 1:
        targets = list(snapshot.rulebook.model.targets)
    if since is None:
        since = 1
    graph = lineage.of_case(snapshot, case, targets, Cut(snapshot.step_end(since)), _MOST_OTHER_CASES)
    return picture(graph)
