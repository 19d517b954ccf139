"""Printing how two states differ: two points of a log, or a log and its what-if."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from trisect.engine.cli.data_output import write_fields_csv
from trisect.engine.cli.terminal import list_item, notice, or_blank, say, show_table
from trisect.engine.present.display_text import name_cases
from trisect.engine.read.diff import ABSENT, Comparison, Diff, Tally
from trisect.events.errors import counted

_MOST_MEMBERS_NAMED = 8
_MOST_MOVED_NAMED = 20


def show_diff(diff: Diff) -> None:
    """The target's members at both points, the moves between them, and the decisions that changed."""
    span = "restated" if diff.restated else f"from position {diff.start} to {diff.position}"
    say(f"Target {diff.target_label}, {span}", bold=True)
    _show_members("X ", "members at first", diff.membership.before)
    _show_members("X′", "of them never left", diff.membership.kept)
    _show_members("X*", "members at last", diff.membership.after)
    show_table(("moves", "transfer", "#cases"), [_tally_row(tally) for tally in diff.transfers])
    _show_comparison(diff, corner="from \\ to")


def _show_members(symbol: str, meaning: str, cases: Collection[str]) -> None:
    line = f"  {symbol}  {len(cases):,} {meaning}"
    if cases:
        named = sorted(cases)[:_MOST_MEMBERS_NAMED]
        line += f": {name_cases(named, len(cases))}"
    say(line)


def _tally_row(tally: Tally) -> list[str]:
    direction = "in" if tally.inwards else "out"
    kind = tally.type.removesuffix("_in").removesuffix("_out")
    return [f"{direction}, {kind}", or_blank(tally.via), f"{tally.cases:,}"]


def show_effect(effect: Comparison, when: str = "") -> None:
    """The decisions that a what-if would change. `when` ends the heading."""
    moved = sum(difference.before != difference.after for difference in effect.cases)
    say(f"Target {effect.target_label}: {counted(moved, 'decision')} would differ{when}", bold=True)
    if effect.cases:
        _show_comparison(effect, corner="is \\ would be")


def _show_comparison(comparison: Comparison, corner: str) -> None:
    # The matrix says ABSENT of a case that is not there, and the list of cases says None.
    labels: dict[str | None, str] = {ABSENT: ABSENT, None: ABSENT}
    labels.update(comparison.labels.items())
    _show_matrix(comparison.matrix, labels, corner)
    _show_moved_cases(comparison, labels)


def _show_matrix(matrix: Mapping[str, Mapping[str, int]], labels: Mapping[str | None, str], corner: str) -> None:
    """The row and the column for absent cases are each left out if they are empty."""
    befores = list(matrix)
    if not any(matrix[ABSENT].values()):
        befores.remove(ABSENT)
    afters = list(matrix)
    if not any(counts[ABSENT] for counts in matrix.values()):
        afters.remove(ABSENT)
    rows = []
    for before in befores:
        cells = [f"{matrix[before][after]:,}" for after in afters]
        rows.append([labels[before], *cells])
    headings = [f"#{labels[after]}" for after in afters]
    show_table([corner, *headings], rows)


def _show_moved_cases(comparison: Comparison, labels: Mapping[str | None, str]) -> None:
    """The commonest move first, but the cases that came or went after all the others."""
    cases_by_move: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for difference in comparison.cases:
        if difference.before != difference.after:
            move = (labels[difference.before], labels[difference.after])
            cases_by_move[move].append(difference.case)
    if not cases_by_move:
        return
    say()
    moves = sorted(cases_by_move, key=lambda move: (ABSENT in move, -len(cases_by_move[move])))
    for before, after in moves:
        cases = cases_by_move[before, after]
        named = name_cases(cases[:_MOST_MOVED_NAMED], len(cases))
        list_item(f"  {before} → {after}: {named}", hanging="    ")
    if any(len(cases) > _MOST_MOVED_NAMED for cases in cases_by_move.values()):
        notice("--csv and --json list every case.")


def differences_csv(comparisons: Iterable[Comparison]) -> None:
    """A row for each case and target whose decision or outcome differs."""
    differences = chain.from_iterable(comparison.cases for comparison in comparisons)
    write_fields_csv(("case", "target", "before", "after", "outcome_before", "outcome_after"), differences)
