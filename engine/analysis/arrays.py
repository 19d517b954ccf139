"""Arrays and frames as a sample, without making an event of each row."""

from collections import Counter
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from trisect.engine.analysis.sample import Numbering, Numbers, Sample
from trisect.engine.importing.columns import MANY
from trisect.engine.importing.numerals import quantile_cuts
from trisect.engine.importing.options import ImportOptions
from trisect.events.errors import InvalidInput, listed, unknown
from trisect.events.model import Model
from trisect.events.panel import FIRST_REVIEWER, ReviewerJoined
from trisect.events.values import Raw, category, raw
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.rulebook import Rulebook

_OPTIONS = {"target", "use", "cuts", "categorical", "losses", "thresholds", "estimator"}
_DENSE_RANGE = 4_096
_ROWS_AT_ONCE = 4_096


def _raw(value: object) -> Raw:
    """NaN and pandas' marks are missing; what is neither number nor text goes by how it prints."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool) or (isinstance(value, Real) and isfinite(value)):
        return raw(value)
    return None if str(value) in ("nan", "<NA>", "NaT") else str(value)


def distinct(column: Numbers) -> tuple[list[Raw], Numbers]:
    """Values that may occur, and each row's place among them."""
    if column.dtype.kind in "iu" and len(column) and int(column.max()) - (low := int(column.min())) < _DENSE_RANGE:
        places = column if low == 0 and column.dtype != np.uint64 else column.astype(np.int64) - low
        return list(range(low, low + int(places.max()) + 1)), places
    if column.dtype.kind == "O":
        numbering = Numbering()
        cells = (each if type(each) is str else _raw(each) for each in column.tolist())
        places = np.fromiter(map(numbering.__getitem__, cells), np.int64, len(column))
        return list(numbering), places
    values, places = np.unique(column, return_inverse=True)
    return list(map(_raw, values)), places


def columns_of(data: Any) -> dict[str, Numbers]:
    if hasattr(data, "columns"):
        if len({str(name) for name in data.columns}) < len(data.columns):
            raise InvalidInput("two columns have the same name. Rename one.")
        return {str(name): np.asarray(data[name]) for name in data.columns}
    grid = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if grid.ndim != 2:
        raise InvalidInput("the attributes are not a table. Give rows of one length, a 2-D array or a frame.")
    turned = np.empty(grid.shape[::-1], grid.dtype)
    for start in range(0, len(grid), _ROWS_AT_ONCE):  # In pieces that fit the cache, which is several times as quick.
        turned[:, start : start + _ROWS_AT_ONCE] = grid[start : start + _ROWS_AT_ONCE].T
    return {f"x{place}": column for place, column in enumerate(turned)}


def coded(name: str, model: Model, values: list[Raw], places: Numbers) -> tuple[list[Code], Numbers]:
    codes, numbering = Codes(name, model.attributes[name]), Numbering()
    lookup = [numbering[codes[value]] for value in values]
    return list(numbering), places if len(numbering) == len(values) else np.array(lookup, np.int32)[places]


def _cuts(values: list[Raw], places: Numbers) -> dict[str, Any]:
    """As an import cuts a column of many different numbers."""
    if len(values) <= MANY or any(isinstance(value, str) for value in values):
        return {}
    counts = zip(values, np.bincount(places).tolist(), strict=False)
    numbers = Counter({value: count for value, count in counts if count and isinstance(value, int | float)})
    return {"cuts": quantile_cuts(numbers)} if len(numbers) > MANY else {}


def sample_from_arrays(data: Any, outcome: Any, options: ImportOptions, priced: dict[str, Any]) -> Sample:
    if others := options.model_fields_set - _OPTIONS:
        raise InvalidInput(f"{listed(sorted(others))} can apply only to a table that is read. Name its outcome column.")
    given, truths = columns_of(data), np.asarray(outcome, dtype=None if hasattr(outcome, "dtype") else object)
    if truths.ndim != 1 or any(len(column) != len(truths) for column in given.values()):
        raise InvalidInput("the outcomes do not match the rows. Give one outcome for each.")
    names, outcomes = _outcomes(truths, options.target)
    if (pending := outcomes < 0).any():
        given, outcomes = {name: column[~pending] for name, column in given.items()}, outcomes[~pending]
    found = {name: distinct(column) for name, column in given.items()}
    attributes = {name: {} if options.categorical else _cuts(*each) for name, each in found.items()}
    for name, part in (*priced.items(), *((name, {"cuts": cuts}) for name, cuts in options.cuts.items())):
        if name not in attributes:
            raise unknown("attribute", name, attributes)
        attributes[name] |= part
    fields = {
        "targets": names,
        "attributes": attributes,
        "use": options.use,
        "estimator": options.estimator or "blended",
    }
    model = Model.parse(fields)
    stance = {"losses": options.losses, "thresholds": options.thresholds}
    panel = [(2, ReviewerJoined.parse({"reviewer": FIRST_REVIEWER} | stance))] if any(stance.values()) else []
    codes = [coded(name, model, *each) for name, each in found.items()]
    return Sample(Rulebook(model, panel), [places for _, places in codes], [kinds for kinds, _ in codes], outcomes)


def _outcomes(truths: Numbers, wanted: tuple[str, ...]) -> tuple[list[str], Numbers]:
    """The targets, and each row's place among them: past the last if it is outside, and -1 if it is pending."""
    values, places = distinct(truths)
    counts = np.bincount(places, minlength=len(values))
    seen = {key: str(value) for value, count in zip(values, counts, strict=True) if count and (key := category(value))}
    if not seen:
        raise InvalidInput("there is no evidence to analyse: no row has an outcome. Give some.")
    for name in wanted:
        if category(name) not in seen:
            raise unknown("target", name, seen.values())
    targets = {category(name): name for name in wanted or seen.values() if category(name) not in ("outside", "pending")}
    order = {key: place for place, key in enumerate(targets)} | {None: -1, "pending": -1}
    return list(targets.values()), np.array([order.get(category(value), len(targets)) for value in values])[places]
