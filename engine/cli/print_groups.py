"""Printing comparisons of groups."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from trisect.engine.cli.data_output import value_cell, write_csv
from trisect.engine.cli.terminal import notice, paragraph, say, show_each, show_table
from trisect.engine.present.display_text import share
from trisect.engine.read.groups import FEWEST_COMPARED, ErrorRate, Group
from trisect.events.cases import DECISIONS
from trisect.events.model import Model
from trisect.events.wording import percent
from trisect.projections.model.naming import target_in_words

_COUNT_FIELDS = ("cases", *DECISIONS, "evidence", "members", "accepted_others", "rejected_members")
_ERRORS = {"false_accepts": "others accepted", "false_rejects": "members rejected"}
_RATE_FIELDS = ("rate", "low", "high", "ratio", "worse")
GROUP_COLUMNS = (
    "target",
    "attribute",
    "value",
    *_COUNT_FIELDS,
    *[f"{error}_{name}" for error in _ERRORS for name in _RATE_FIELDS],
)


def show_groups(groups: Sequence[Group], model: Model) -> None:
    """The tables for each target. The groups of one target must be next to each other."""
    if not groups:
        notice("There are no cases.")

    def show(of_target: list[Group]) -> None:
        say(f"Target {target_in_words(model, of_target[0].target)}, by {of_target[0].attribute}", bold=True)
        show_group_tables(of_target, model, gap=False)

    show_each([list(of_target) for _, of_target in groupby(groups, key=lambda group: group.target)], show)


def show_group_tables(groups: Sequence[Group], model: Model, gap: bool = True) -> None:
    """One target's groups: their regions, then each kind of error."""
    labels = model.labels.by_decision()
    region_headings = [f"#{labels[decision]}" for decision in DECISIONS]
    show_table(["", "#cases", *region_headings, "#members"], [_regions_row(group) for group in groups], gap)
    if not any(group.evidence for group in groups):
        return
    for error, heading in _ERRORS.items():
        rows = [_error_row(group.name, getattr(group, error)) for group in groups if getattr(group, error).cases]
        show_table([heading, "#rate", "#95% interval", "#ratio", ""], rows)
    say()
    paragraph(
        "Each error is of a decision made without that case's outcome. A ratio is to the lowest rate among the "
        f"groups with at least {FEWEST_COMPARED} such cases, unless that is 0.",
        "  ",
    )


def _regions_row(group: Group) -> list[str]:
    shares = [_share(getattr(group, decision), group.cases) for decision in DECISIONS]
    return [group.name, f"{group.cases:,}", *shares, _share_of(group.members, group.evidence)]


def _error_row(name: str, error: ErrorRate) -> list[str]:
    interval = f"{percent(error.low or 0, places=0)} to {percent(error.high or 0, places=0)}"
    ratio = "" if error.ratio is None else f"{float(error.ratio):.2f}"
    return [name, _share_of(error.errors, error.cases), interval, ratio, _remark(error)]


def _remark(error: ErrorRate) -> str:
    if not error.compared:
        return "too few to compare"
    if error.best:
        return "lowest"
    if error.worse:
        return "higher, beyond chance"
    return "may be chance"


def _share(part: int, whole: int) -> str:
    if whole == 0:
        return ""
    return share(part, whole)


def _share_of(part: int, whole: int) -> str:
    if whole == 0:
        return ""
    return f"{share(part, whole)} of {whole:,}"


def groups_csv(groups: Iterable[Group]) -> None:
    """A row for each target and group."""
    write_csv(GROUP_COLUMNS, map(group_record, groups))


def group_record(group: Group) -> list[object]:
    """A group's cells, under `GROUP_COLUMNS`."""
    counts = [getattr(group, name) for name in _COUNT_FIELDS]
    rates = [getattr(getattr(group, error), name) for error in _ERRORS for name in _RATE_FIELDS]
    return [group.target, group.attribute, value_cell(group.value), *counts, *rates]
