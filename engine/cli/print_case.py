"""Printing one case's explanation and its history."""

from collections.abc import Iterable, Sequence

from trisect.engine.cli.data_output import write_csv
from trisect.engine.cli.terminal import COLOURS, list_item, notices, paragraph, say, show_each, show_table
from trisect.engine.present.display_text import REASONS, RegionLabels, signed, state_in_words
from trisect.engine.read.explanation import Explanation, Opinion, Pull
from trisect.engine.read.history import Entry
from trisect.engine.read.prospects import Prospect
from trisect.engine.read.scorecard import ScoreTerm
from trisect.events.cases import DECISIONS
from trisect.events.clock import spell_moment
from trisect.events.conditions import Range
from trisect.events.model import Model
from trisect.events.wording import chance, figure
from trisect.projections.model.estimators import goes_by_counts, goes_by_points
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.points import points_in_words

_MOST_PROSPECTS = 5
_ENTRY_FIELDS = (
    "position",
    "at",
    "target",
    "decision",
    "label",
    "before",
    "reason",
    "probability",
    "member_count",
    "evidence_count",
    "event_position",
    "what",
    "by",
    "recorded",
    "late",
)


def show_explanations(explanations: Sequence[Explanation], model: Model) -> None:
    """One for each target. Their notices come last, so as not to bury the decisions."""
    show_each(explanations, lambda explanation: show_explanation(explanation, model))
    notices(text for explanation in explanations for text in explanation.notices)


def show_explanation(explanation: Explanation, model: Model) -> None:
    """The sentences, then tables of the terms or the values, the reviewers and what is worth finding out."""
    headline, *details = explanation.sentences
    list_item(headline, hanging="  ", bold=True, fg=COLOURS[explanation.decision])
    for text in details:
        list_item(text, hanging="  ")
    labels = model.labels.by_decision()
    if goes_by_points(model):
        _show_terms(explanation)
    elif goes_by_counts(model):
        _show_pulls(explanation)
    _show_opinions(explanation.opinions, labels)
    prospects = [_prospect_row(prospect) for prospect in explanation.prospects[:_MOST_PROSPECTS]]
    show_table(("to find out", "#gain", "#cost", "#worth"), prospects)


def _show_terms(explanation: Explanation) -> None:
    if explanation.points is None:
        return
    rows = [(signed(term.points), term.condition, _own_values(term, explanation)) for term in explanation.terms]
    rows.append(
        (signed(explanation.points), f"in all, {state_in_words(explanation.position, explanation.restated)}", "")
    )
    has_numbers = any(numbers for _, _, numbers in rows)
    show_table(("#points", "for", "it has" if has_numbers else ""), rows)


def _own_values(term: ScoreTerm, explanation: Explanation) -> str:
    """The case's own numbers, where a term speaks of a range."""
    conditions = {**explanation.where, **term.when}
    numbers = [name for name in term.attributes if isinstance(conditions[name], Range)]
    return ", ".join(str(explanation.values[name]) for name in numbers)


def _show_pulls(explanation: Explanation) -> None:
    say()
    block = f"Block {explanation.block} {state_in_words(explanation.position, explanation.restated)}"
    counts = f"{explanation.member_count:,} of {explanation.evidence_count:,}"
    say(f"  {block}: {counts}, p = {chance(explanation.probability)}")
    show_table(("value", "#k", "#n", "#odds ×"), [_pull_row(pull) for pull in explanation.pulls])


def _pull_row(pull: Pull) -> list[str]:
    factor = "∞"
    if pull.factor is not None:
        factor = figure(pull.factor)
    return [pull.condition, f"{pull.member_count:,}", f"{pull.evidence_count:,}", factor]


def _show_opinions(opinions: Sequence[Opinion], labels: RegionLabels) -> None:
    header = ["reviewer", "#α", "#β", "vote"]
    rows = [_opinion_row(opinion, labels) for opinion in opinions]
    if any(opinion.expected_losses for opinion in opinions):
        header += [f"#loss if {labels[decision]}" for decision in DECISIONS]
        for row, opinion in zip(rows, opinions, strict=True):
            row.extend(_loss_cells(opinion))
    show_table(header, rows)


def _opinion_row(opinion: Opinion, labels: RegionLabels) -> list[str]:
    name = opinion.reviewer
    if opinion.exception:
        name += f" (exception {opinion.exception})"
    return [name, chance(opinion.alpha), chance(opinion.beta), labels[opinion.vote]]


def _loss_cells(opinion: Opinion) -> list[str]:
    if not opinion.expected_losses:
        return [""] * len(DECISIONS)
    return [figure(opinion.expected_losses[decision]) for decision in DECISIONS]


def _prospect_row(prospect: Prospect) -> list[str]:
    return [prospect.attribute, figure(prospect.gain), figure(prospect.cost), figure(prospect.worth)]


def show_history(case: str, entries: Sequence[Entry], model: Model) -> None:
    """For each of one target's entries, the decision and then its cause. There must be at least one."""
    say(f"Case {case}, target {target_in_words(model, entries[0].target)}", bold=True)
    position_width = len(str(entries[-1].position)) + 2
    indent = " " * (position_width + 2)
    earlier_label = None
    for entry in entries:
        decision = _entry_decision(entry, earlier_label)
        if entry.decision is not None:
            decision += f": {_entry_figures(entry, goes_by_counts(model))}"
        line = f"{entry.position:>{position_width}}  {_entry_date(entry)}{decision}"
        say(line, fg=_entry_colour(entry))
        list_item(indent + _entry_cause(entry), hanging=indent + "  ")
        if entry.event.note:
            paragraph(entry.event.note, indent + "  ", italic=True)
        earlier_label = entry.label


def _entry_date(entry: Entry) -> str:
    if entry.at is None:
        return ""
    if entry.late:
        return f"{spell_moment(entry.at)} (late)  "
    return f"{spell_moment(entry.at)}  "


def _entry_decision(entry: Entry, earlier_label: str | None) -> str:
    text = "no decision" if entry.label is None else entry.label
    if entry.decision == entry.before:
        text = f"still {text}"
    elif earlier_label:
        text = f"{earlier_label} → {text}"
    return text


def _entry_figures(entry: Entry, by_counts: bool) -> str:
    """Under some estimators the block's k and n play no part."""
    probability = f"p {chance(entry.probability)}"
    if entry.points is not None:
        return f"{probability}, {points_in_words(entry.points)}"
    if not by_counts:
        return probability
    return f"{probability}, {entry.member_count:,} of {entry.evidence_count:,}"


def _entry_colour(entry: Entry) -> str | None:
    if entry.decision is None or entry.decision == entry.before:
        return None
    return COLOURS[entry.decision]


def _entry_cause(entry: Entry) -> str:
    event = f"event {entry.event_position}"
    if entry.by:
        event += f", by {entry.by}"
    return f"{REASONS[entry.reason]} ({event}): {entry.what}"


def history_csv(entries: Iterable[Entry]) -> None:
    """A row for each entry."""
    write_csv([*_ENTRY_FIELDS, "note", "points", "standing_down"], map(_entry_record, entries))


def _entry_record(entry: Entry) -> list[object]:
    fields = [getattr(entry, name) for name in _ENTRY_FIELDS]
    return [*fields, entry.event.note, entry.points, entry.standing_down]
