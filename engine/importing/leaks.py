"""Columns that give the outcome away, because they were filled in once it was known.

Counts alone cannot tell such a column from a very good attribute. So without a name that speaks of the outcome, only
a copy counts, or a column that is filled, or an amount that is not zero, for one outcome alone.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from itertools import compress, repeat
from random import Random
from typing import NamedTuple

from trisect.engine.importing.column_names import words_of
from trisect.engine.importing.columns import Column
from trisect.engine.importing.missing import is_no_answer
from trisect.engine.importing.numerals import quantile_values, read_number
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.settling import (
    ODDS_AGAINST_CHANCE,
    Split,
    beyond_chance,
    errors_left,
    nearly_settles,
    total,
)
from trisect.engine.importing.spool import RowPage, Spool
from trisect.events.cases import OUTSIDE
from trisect.events.values import Raw, category

_CELLS_SAMPLED = 300_000
_FEWEST_ROWS_SAMPLED = 1_000
_BINS = 32

_STRICT = 0.02
_LENIENT = 0.1
"""The shares of exceptions that "only" and "a copy" allow for."""
_ODDS_GIVEN_ITS_NAME = 20
_FEWEST_AMOUNTS = 5
"""A column with fewer different values is a flag or a grade. One of those may honestly occur with one outcome only."""
_NOTHING = {None, 0, "none", "no", "n", "false", "not applicable"}

_AFTERWARDS = re.compile(
    r"""
    \b ( recover(y|ies|ed) | (written | write | charged?) [ ]? offs? | closed | closure | resolved | resolution
       | cancell?(ed|ation) | terminat(ed|ion) | settle(d|ment) | outcome | disposition | censored
       ) \b
    | ^ (event | end | stop) $      # As survival analysis names the outcome and its time.
    """,
    re.VERBOSE,
)
_BEFOREHAND = re.compile(r"\b(prior|priors|previous|prev|past|history|family|score|risk|predicted|probability)\b")
_ANY_OUTCOME = re.compile(r"\b(status|state|stage|result|outcome|class|label|target|decision|reason|flag|bad|good)\b")
_FILLER = re.compile(r".{1,3}|flag|true|false|within|next|(day|week|month|year)s?")
_STEM = 5


class _Outcome(NamedTuple):
    stated: str
    """A target, or outside."""
    spelled: str | None
    """What the outcome column holds, which may tell several kinds of outside apart."""


_Counts = dict[_Outcome, int]
"""A column may have thousands of these, and a `Counter` is slow to make and to add to."""
_Tally = Mapping[Raw, _Counts]
"""For each value of a column, how many rows have each outcome."""


class Leaks:
    """Compares columns with the outcomes that the rows state, on a random sample if the table is long."""

    def __init__(self, spool: Spool, outcomes: OutcomeColumns, outcome: Column | None, width: int) -> None:
        @cache
        def outcome_of(stated: str, cell: Raw) -> _Outcome:
            if outcome is None:
                return _Outcome(stated, spelled=None)
            return _Outcome(stated, spelled=category(outcome.clean(cell)))

        sample = _sample(spool, width)
        stated, _ = outcomes.of_page(sample)
        self._columns = {place: list(compress(cells, stated)) for place, cells in sample.columns.items()}
        """The cells of the sampled rows that state an outcome."""
        outcome_cells = self._columns[outcome.place] if outcome else repeat(None)
        self._outcomes = list(map(outcome_of, filter(None, stated), outcome_cells))

        self._totals = Counter(self._outcomes)
        self._all = set(self._totals)
        self._odds = ODDS_AGAINST_CHANCE * width  # Each column is another chance of a fluke.
        self._targets = _target_groups(self._all)
        targets = {known.stated for known in self._all} - {OUTSIDE}
        names = {target for target in targets if target.isalpha()}  # No word of "brown stem rot" means the outcome.
        if outcome:
            names.add(outcome.name)
        self._stems = set(filter(None, map(_stem, names)))
        self._tallies: dict[int, _Tally] = {}
        self._settles: dict[int, bool] = {}

    def why_leaking(self, column: Column) -> str | None:
        """How a column gives the outcome away, or None if it does not seem to."""
        words = words_of(column.name)
        is_suspect = self._speaks_of_outcome(words)
        odds = _ODDS_GIVEN_ITS_NAME if is_suspect else self._odds
        tally = self._tally(column)
        filled = tally.keys() - {None}
        something = tally.keys() - _NOTHING

        if self._only_for_one(tally, filled, odds, for_target=_LENIENT):
            return "filled only for one outcome"
        may_summarise = is_suspect or _ANY_OUTCOME.search(words) is not None
        if not column.many_valued and self._is_copy(tally, odds, may_summarise):
            return "a copy of the outcome"
        may_be_amount = is_suspect or len(something) >= _FEWEST_AMOUNTS
        exceptions = _LENIENT if is_suspect else _STRICT
        if may_be_amount and self._only_for_one(tally, something, odds, for_target=exceptions):
            return "zero or none except for one outcome"
        if len(something) > _FEWEST_AMOUNTS:  # The likes of -1 or "still open" may stand in for zero.
            commonest = max(tally, key=lambda value: sum(tally[value].values()))
            if self._only_for_one(tally, something - {commonest}, odds, for_target=_STRICT):
                return "the same value except for one outcome"
        if self.nearly_settles(column) and is_suspect:  # It will be asked of every column, and the tally is at hand.
            return "named like the outcome, and nearly settles it"
        return None

    def nearly_settles(self, column: Column) -> bool:
        """Whether a column alone nearly settles who is in some target."""
        if column.place not in self._settles:
            tally = self._tally(column)
            if column.many_valued:
                tally = _binned(tally)
            splits = (_splits(tally.values(), target) for target in self._targets)
            self._settles[column.place] = any(map(nearly_settles, splits))
        return self._settles[column.place]

    def _speaks_of_outcome(self, words: str) -> bool:
        if _BEFOREHAND.search(words):
            return False
        stems = {word[:_STEM] for word in words.split()}
        return bool(_AFTERWARDS.search(words) or stems & self._stems)

    def _tally(self, column: Column) -> _Tally:
        if column.place not in self._tallies:
            counts = Counter(zip(self._columns[column.place], self._outcomes, strict=True))
            value_of = cache(partial(_value, column))
            tally: defaultdict[Raw, _Counts] = defaultdict(dict)
            for (cell, outcome), count in counts.items():
                outcomes = tally[value_of(cell)]
                outcomes[outcome] = outcomes.get(outcome, 0) + count
            self._tallies = {column.place: tally}
        return self._tallies[column.place]

    def _is_copy(self, tally: _Tally, odds: float, may_summarise: bool) -> bool:
        """Whether its values tell all the outcomes apart, and are hardly more than those.

        One that `may_summarise` the outcome need tell only the targets, and with any number of values.
        """
        groups = self._targets
        if not may_summarise:
            if len(tally) > 2 * len(self._all):
                return False
            groups = [{outcome} for outcome in self._all]
        splits_by_group = [_splits(tally.values(), group) for group in groups]
        if any(errors_left(splits) > _STRICT for splits in splits_by_group):
            return False
        return any(beyond_chance(splits, odds) for splits in splits_by_group)

    def _only_for_one(self, tally: _Tally, values: Collection[Raw], odds: float, for_target: float) -> bool:
        """Whether these values occur with one outcome only. `for_target` is the share of exceptions for a target."""
        without = _added(outcomes for value, outcomes in tally.items() if value not in values)
        with_them = self._totals - Counter(without)

        groups = [(target, for_target) for target in self._targets]
        groups.extend(({outcome}, _STRICT) for outcome in self._all)
        for group, exceptions in groups:
            splits = _splits([with_them, without], group)
            if _is_one_sided(splits[0], total(splits), exceptions) and beyond_chance(splits, odds):
                return True
        return False


def _sample(spool: Spool, width: int) -> RowPage:
    share = max(_CELLS_SAMPLED / width, _FEWEST_ROWS_SAMPLED) / spool.row_count
    chance = Random(0)
    lines: list[int] = []
    columns: dict[int, list[Raw]] = {place: [] for place in range(width)}
    for page in spool.row_pages(columns):
        chosen = [chance.random() < share for _ in page.lines]
        lines += compress(page.lines, chosen)
        for place, cells in page.columns.items():
            columns[place] += compress(cells, chosen)
    return RowPage(lines, columns)


def _target_groups(outcomes: set[_Outcome]) -> list[set[_Outcome]]:
    """The outcomes of each target, and those of all the targets together."""
    by_target = defaultdict(set)
    for outcome in outcomes:
        if outcome.stated != OUTSIDE:
            by_target[outcome.stated].add(outcome)
    groups = list(by_target.values())
    in_any = {outcome for outcome in outcomes if outcome.stated != OUTSIDE}
    if len(groups) > 1 and in_any != outcomes:
        groups.append(in_any)
    return groups


def _stem(name: str) -> str | None:
    """How the word that says what happened begins: "recid" for two_year_recid, and nothing for loan_status or 1."""
    words = [word for word in words_of(name).split() if not _FILLER.fullmatch(word)]
    if not words or _ANY_OUTCOME.search(words[-1]):
        return None
    return words[-1][:_STEM]


def _value(column: Column, cell: Raw) -> Raw:
    """What a cell is counted as: its number, its text in lower case, or None for any kind of blank."""
    cell = column.clean(cell)
    if not isinstance(cell, str):
        return cell
    if is_no_answer(cell) and cell.lower() not in _NOTHING:
        return None
    marks = column.profile.marks
    number = read_number(cell, "comma" if marks["comma"] > marks["point"] else "point")
    if number is None:
        return category(cell)
    return number


def _binned(tally: _Tally) -> _Tally:
    counts = {value: sum(outcomes.values()) for value, outcomes in tally.items() if isinstance(value, int | float)}
    cuts = quantile_values(counts, _BINS)
    binned = defaultdict(list)
    for value, outcomes in tally.items():
        if isinstance(value, int | float):
            value = bisect_right(cuts, value)
        binned[value].append(outcomes)
    return {value: _added(together) for value, together in binned.items()}


def _added(each: Iterable[_Counts]) -> _Counts:
    totals: _Counts = {}
    for outcomes in each:
        for outcome, count in outcomes.items():
            totals[outcome] = totals.get(outcome, 0) + count
    return totals


def _splits(outcomes_by_value: Iterable[_Counts], group: set[_Outcome]) -> list[Split]:
    splits = []
    for outcomes in outcomes_by_value:
        members = sum(outcomes.get(outcome, 0) for outcome in group)
        splits.append(Split(members=members, others=sum(outcomes.values()) - members))
    return splits


def _is_one_sided(some: Split, everyone: Split, exceptions: float) -> bool:
    """Whether hardly any of some cases are others, both in number and given how many others there are."""
    if not some.members or some.others > exceptions * sum(some):
        return False
    return some.others * everyone.members <= exceptions * some.members * everyone.others
