"""One table gives the same values and decisions, whichever way it comes in. All the data here is invented."""

import csv
import pickle
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from random import Random
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.pipeline import make_pipeline

import trisect
from trisect import InvalidInput
from trisect.sklearn import ReductSelector, ThreeWayClassifier

LOSSES = (2, 0.7, 3)

KINDS = {
    # How to draw a value, and the types that could hold it in pandas and in Arrow.
    "ratio": (lambda chance: chance.randrange(1, 30) / 10, ["float32", "Float32", "float16", "float64"], pa.float32()),
    "amount": (lambda chance: chance.randrange(-20, 400), ["Int64", "Int16", "float64", "int64[pyarrow]"], pa.int32()),
    "price": (lambda chance: Decimal(chance.randrange(500)) / 20, ["object"], pa.decimal128(8, 2)),
    "priors": (lambda chance: chance.randrange(3), ["UInt8", "float32", "category", "object"], pa.uint8()),
    "insured": (lambda chance: chance.random() < 0.5, ["boolean", "object", "bool[pyarrow]"], pa.bool_()),
    "region": (lambda chance: chance.choice(["North", " north", "South", "?"]), ["str", "category"], pa.string()),
    "renewal": (lambda chance: date(2024, chance.randrange(1, 3), 1), ["object", "date32[pyarrow]"], pa.date32()),
}


def invented_table(chance):
    """Some of the kinds of column, with gaps. The first bears on the outcome."""
    names = chance.sample(sorted(KINDS), 3)
    columns = {}
    for name in names:
        gaps = chance.choice([0, 0.1])
        columns[name] = [None if chance.random() < gaps else KINDS[name][0](chance) for _ in range(150)]
    pivot = sorted(value for value in columns[names[0]] if value is not None)[70]
    risks = [0.85 if value is not None and value > pivot else 0.15 for value in columns[names[0]]]
    outcomes = ["bad" if chance.random() < risk else "good" for risk in risks]
    return columns, outcomes


def as_rows(columns):
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def as_frames(columns, chance):
    in_pandas = pd.DataFrame(
        {name: pd.Series(values, dtype=chance.choice(KINDS[name][1])) for name, values in columns.items()}
    )
    in_arrow = pa.table({name: pa.array(values, KINDS[name][2]) for name, values in columns.items()})
    in_chunks = pa.concat_tables([in_arrow[:50], in_arrow[50:]])
    return {"pandas": in_pandas, "arrow": in_chunks, "polars": pl.from_arrow(in_arrow)}


def as_sources(columns, outcomes, frames, folder):
    rows = as_rows(columns | {"result": outcomes})
    with open(folder / "cases.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    in_arrow = frames["arrow"].append_column("result", pa.array(outcomes).dictionary_encode())
    in_pandas = frames["pandas"].assign(result=outcomes)
    pq.write_table(in_arrow, folder / "arrow.parquet", row_group_size=40)
    in_pandas.to_parquet(folder / "pandas.parquet")
    return {
        "file": folder / "cases.csv",
        "rows": rows,
        "pandas": in_pandas,
        "arrow": in_arrow,
        "polars": frames["polars"].with_columns(result=pl.Series(outcomes)),
        "parquet from arrow": folder / "arrow.parquet",
        "parquet from pandas": folder / "pandas.parquet",
    }


def imported(source, **options):
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    trisect.import_table(engine, source, outcome="result", target="bad", **options)
    return engine


def verdicts(engine):
    return [(verdict.decision, verdict.probability) for verdict in engine.cases()]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_every_route_gives_the_same_decisions(seed, tmp_path):
    chance = Random(seed)
    columns, outcomes = invented_table(chance)
    frames = as_frames(columns, chance)
    estimator = ["blended", "scorecard", "ratio"][seed % 3]
    options = {"losses": LOSSES, "estimator": estimator}

    sources = as_sources(columns, outcomes, frames, tmp_path)
    with imported(sources.pop("file"), attributes=list(columns), **options) as engine:
        expected = verdicts(engine)
        attributes = engine.model.attributes
    assert len(set(expected)) > 1
    for route, source in sources.items():
        with imported(source, attributes=list(columns), **options) as engine:
            assert engine.model.attributes == attributes, route
            assert verdicts(engine) == expected, route

    plain_rows = [list(row.values()) for row in as_rows(columns)]
    from_file = trisect.Table(tmp_path / "cases.csv", "result", attributes=list(columns), target="bad", **options)
    backtest = from_file.backtest(folds=3)
    for route, attributes in (frames | {"rows": plain_rows, "array": np.array(plain_rows, object)}).items():
        found = trisect.Table(attributes, outcomes, target="bad", **options).backtest(folds=3)
        assert (found.cost, found.deferred, found.error) == (backtest.cost, backtest.deferred, backtest.error), route
        classifier = ThreeWayClassifier(target="bad", **options).fit(attributes, outcomes)
        assert classifier.decide(attributes).tolist() == [decision for decision, _ in expected], route


@pytest.mark.parametrize("seed", range(4))
def test_a_row_is_decided_alike_alone_and_among_others(seed):
    chance = Random(seed)
    columns, outcomes = invented_table(chance)
    rows = [list(row.values()) for row in as_rows(columns)]
    classifier = ThreeWayClassifier(estimator="blended").fit(pd.DataFrame(rows), outcomes)
    together = classifier.predict_proba(rows)
    for place in chance.sample(range(len(rows)), 10):
        # pandas finds each column a type that depends on the rows that it is given.
        for alone in ([rows[place]], pd.DataFrame([rows[place]]), pd.DataFrame([rows[place], [None] * 3])):
            assert classifier.predict_proba(alone)[0].tolist() == together[place].tolist()


def test_pending_rows_count_towards_the_cuts_as_in_an_import():
    amounts = list(range(100))
    results = ["bad" if amount % 50 < 20 else "good" for amount in amounts[:50]] + [None, np.nan, "", "?", pd.NA] * 10
    frame = pd.DataFrame({"amount": amounts, "result": results})
    beside = trisect.Table(frame[["amount"]], results, estimator="ratio").reducts()
    assert beside.blocks == trisect.Table(frame, "result", estimator="ratio").reducts().blocks == 2


def values_of(column):
    """What a log records for a column, which must be the same from the frame and from each of its rows."""
    frame = pa.table({"it": column}) if isinstance(column, pa.Array) else pd.DataFrame({"it": column})
    if isinstance(column, pl.Series):
        frame = pl.DataFrame({"it": column, "result": ["bad"] * len(column)})
    elif isinstance(column, pa.Array):
        frame = frame.append_column("result", pa.array(["bad"] * len(column)))
    else:
        frame["result"] = "bad"
    with imported(frame, attributes=["it"]) as engine:
        return [engine.explain(str(row)).values.get("it") for row in range(1, len(column) + 1)]


MOMENT = datetime(2024, 3, 4, 10, 30, 0, 5)
KEY = UUID(int=7)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (np.array([0.7, np.nan], np.float32), [0.7, None]),
        (np.array([0.7, 2], np.float16), [0.7, 2]),
        (pd.array([0.7, None], "Float32"), [0.7, None]),
        (pd.array([0.7, None], "float32[pyarrow]"), [0.7, None]),
        (pd.arrays.SparseArray(np.array([0.7, np.nan], np.float32)), [0.7, None]),
        (pd.Categorical(np.array([0.7, np.nan], np.float32)), [0.7, None]),
        (pd.array([2**62 + 1, None], "Int64"), [2**62 + 1, None]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [2**64 - 1, 2**64 - 2]),
        (pd.array([True, None], "boolean"), ["true", None]),
        (np.array([np.True_, 1, np.float32(0.7), pd.NA, pd.NaT], object), ["true", 1, 0.7, None, None]),
        ([Decimal("0.70"), Decimal("NaN")], [0.7, None]),
        ([KEY, None], [str(KEY), None]),
        (np.array([MOMENT, "NaT"], "datetime64[ns]"), [MOMENT.isoformat(), None]),
        (pd.to_datetime([MOMENT, None], utc=True), [MOMENT.replace(tzinfo=UTC).isoformat(), None]),
        (pd.to_timedelta(["26h", None]), [str(timedelta(hours=26)), None]),
        (pd.PeriodIndex(["2024-03", None], freq="M"), ["2024-03", None]),
        (pd.cut([5, 15, 99], [0, 10, 20]), ["(0, 10]", "(10, 20]", None]),
        (pa.array(pd.cut([5, 15, 99], [0, 10, 20])), ["(0, 10]", "(10, 20]", None]),
        (pa.array([0.7, None, np.nan], pa.float32()), [0.7, None, None]),
        (pa.array(np.array([0.7], np.float16)), [0.7]),
        (pa.array([0.7, None], pa.float32()).dictionary_encode(), [0.7, None]),
        (pa.array([2**62 + 1, None]), [2**62 + 1, None]),
        (pa.array([KEY.bytes, None], pa.uuid()), [str(KEY), None]),
        (pa.array([1_001, None], pa.timestamp("ns")), ["1970-01-01T00:00:00.000001", None]),
        (pa.array([b"north", None]), ["north", None]),
        (pl.Series([0.7, None], dtype=pl.Float32), [0.7, None]),
        (pl.Series([2**62 + 1, None]), [2**62 + 1, None]),
        (pl.Series([KEY, None], dtype=pl.Object), [str(KEY), None]),
        (pl.Series(["a", None], dtype=pl.Enum(["a", "b"])), ["a", None]),
        (pl.Series([MOMENT, None]), [MOMENT.isoformat(), None]),
    ],
    ids=lambda given: str(getattr(given, "dtype", getattr(given, "type", ""))),
)
def test_typed_columns_are_recorded_as_they_would_be_written(column, values):
    assert values_of(column) == values


def test_a_short_float_at_a_cut_is_in_the_bin_above():
    ratios = np.array([0.6, 0.7, 0.8] * 4, np.float32)
    results = ["good", "bad", "bad"] * 4
    frame = pd.DataFrame({"x0": ratios, "x1": 1.5})
    grid = ratios[:, None]
    for data in (grid, list(grid), [[ratio] for ratio in ratios], frame, pa.table(frame), pl.from_pandas(frame)):
        assert trisect.Table(data, results, cuts={"x0": [0.7]}).reducts().core == ("x0",)


@pytest.mark.parametrize("odd", [np.inf, -np.inf, "n/a", Decimal("Infinity")])
def test_one_odd_cell_among_numbers_is_refused_by_every_route(odd):
    amounts = [*range(30), odd]
    results = ["bad"] * 15 + ["good"] * 16
    frame = pd.DataFrame({"amount": amounts})
    fitted = ThreeWayClassifier().fit(frame[:30], results[:30])
    for attempt in (
        lambda: imported(frame.assign(result=results)),
        lambda: trisect.Table(frame, results),
        lambda: ThreeWayClassifier().fit(frame, results),
        lambda: ReductSelector().fit(frame, results),
        lambda: fitted.decide(frame, "bad"),
    ):
        with pytest.raises(InvalidInput, match=r'row 31: ".*" in column "amount" is not a number'):
            attempt()

    spelling = odd if isinstance(odd, str) else str(float(odd))
    assert trisect.Table(frame, results, missing=spelling).reducts(bins=99).blocks > 2
    classifier = ThreeWayClassifier(estimator="ratio", missing=spelling).fit(frame, results)
    assert classifier.decide(pd.DataFrame({"amount": [odd, None, 0]}), "bad").tolist() == ["reject", "reject", "accept"]


def test_a_number_that_means_missing_leaves_the_classes_alone():
    classifier = ThreeWayClassifier(estimator="ratio", missing=0).fit([[0], [None], [1]], [0, 1, 1])
    assert classifier.predict_proba([[0.0], [None], [1]])[:, 1].tolist() == [0.5, 0.5, 1]


def test_codes_and_special_values_are_treated_as_in_an_import():
    frame = pd.DataFrame({"postcode": [10_115 + 37 * n for n in range(20)] * 3, "balance": [-999] * 6 + [*range(54)]})
    results = ["bad"] * 6 + ["good"] * 53 + ["bad"]
    for name in frame:
        with imported(frame[[name]].assign(result=results), attributes=[name], estimator="ratio") as engine:
            expected = [float(probability) for _, probability in verdicts(engine)]
        classifier = ThreeWayClassifier(estimator="ratio").fit(frame[[name]], results)
        assert classifier.predict_proba(frame[[name]])[:, 0] == pytest.approx(expected)
    assert expected[:7] == [1] * 6 + [0]
    assert trisect.Table(frame[["postcode"]], results).reducts().blocks == 20


def test_an_outcome_that_is_none_is_refused_as_in_an_import():
    with pytest.raises(InvalidInput, match=r'"N/A" in 1 row, which is no outcome'):
        trisect.Table([[1], [2], [3]], ["bad", "good", "N/A"], target="bad")


@pytest.mark.parametrize("selects_first", [False, True])
def test_a_gap_among_booleans_changes_no_other_row(selects_first):
    frame = pd.DataFrame({"insured": [True, False] * 20, "ratio": np.array([0.7, 0.7, 0.2, 0.2] * 10, np.float32)})
    model = ThreeWayClassifier(estimator="ratio")
    deciding = model.decide
    if selects_first:
        model = make_pipeline(ReductSelector(), model)
        deciding = lambda rows: model[1].decide(model[0].transform(rows))  # noqa: E731
    model.fit(frame, [1, 0, 0, 0] * 10)
    with_gap = pd.DataFrame({"insured": [True, False, None], "ratio": [0.7, 0.7, 0.7]})
    assert deciding(with_gap).tolist() == ["accept", "reject", "defer"]
    assert deciding(with_gap[:2].astype({"insured": bool})).tolist() == ["accept", "reject"]


def test_categories_that_are_numbers_are_not_cut(tmp_path):
    branches = pd.Categorical(list(range(20)) * 3)
    results = ["bad", "good"] * 30
    frame = pd.DataFrame({"branch": branches, "result": results})
    frame.to_parquet(tmp_path / "cases.parquet")
    for source in (frame, pa.table(frame), tmp_path / "cases.parquet"):
        with imported(source) as engine:
            assert engine.model.attributes["branch"].cuts is None
    for data in (frame[["branch"]], pa.table(frame[["branch"]])):
        assert trisect.Table(data, results).reducts().blocks == 20
        for model in (
            ThreeWayClassifier(estimator="ratio"),
            make_pipeline(ReductSelector(), ThreeWayClassifier(estimator="ratio")),
        ):
            assert model.fit(data, results).score(data, results) == 1
    with imported(frame, cuts={"branch": [10]}) as engine:
        assert engine.model.attributes["branch"].cuts == (Fraction(10),)


def test_uuids_are_ids_and_numpys_booleans_are_values():
    with imported([{"key": KEY, "insured": np.True_, "result": "bad"}], id="key") as engine:
        engine.append({"type": "opened", "case": UUID(int=8), "values": {"insured": np.False_}})
        assert engine.explain(KEY).values == engine.explain(str(KEY)).values == {"insured": "true"}
        assert engine.explain(UUID(int=8)).values == {"insured": "false"}


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 8, name="id"), pd.Index([5, 6, 7], name="id")])
def test_a_named_index_is_a_column_and_any_other_is_not(index, tmp_path):
    frame = pd.DataFrame({"kind": ["a", "b", "a"], "result": "bad"}, index=index)
    frame.to_parquet(tmp_path / "named.parquet")
    for source in (frame, tmp_path / "named.parquet"):
        with imported(source, id="id") as engine:
            assert [verdict.case for verdict in engine.cases()] == ["5", "6", "7"]
    frame.set_axis([9, 2, 4]).to_parquet(tmp_path / "unnamed.parquet")
    with imported(tmp_path / "unnamed.parquet") as engine:
        assert list(engine.model.attributes) == ["kind"]


def test_values_taken_from_a_frame_can_be_given_back():
    frame = pd.DataFrame({"band": pd.cut([5, 15], [0, 10, 20]), "result": [True, False]})
    engine = trisect.create(":memory:", {"targets": ["true"], "estimator": "ratio"})
    with engine:
        trisect.import_table(engine, frame, outcome="result", target=frame["result"][0], losses=LOSSES)
        assert engine.classify({"band": frame["band"][0]}).decision == "accept"


def test_a_date_that_python_cannot_hold_refuses_only_its_own_column():
    table = pa.table({"until": pa.array([10**8], pa.date32()), "kind": ["a"], "result": ["bad"]})
    with imported(table) as engine:
        assert list(engine.model.attributes) == ["kind"]
    with pytest.raises(InvalidInput, match='column "until": a value of type date32'):
        imported(table, attributes="until")


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pl.from_pandas])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_selector_passes_values_on_as_they_were(convert, output):
    frame = pd.DataFrame({"priors": [1, 2] * 2, "ratio": np.array([0.7, 0.7, 0.1, 0.1], np.float32), "day": MOMENT})
    selector = ReductSelector().set_output(transform=output)
    kept = selector.fit_transform(convert(frame), [0, 1, 1, 0])
    name = "x1" if isinstance(kept, np.ndarray) else "ratio"
    assert trisect.Table(kept, [0, 1, 1, 0], cuts={name: [0.7]}).reducts().blocks == 4


def test_a_saved_classifier_reads_cells_as_before():
    amounts = [[f"{amount},5"] for amount in range(40)]
    classifier = ThreeWayClassifier(estimator="ratio").fit(amounts, [1] * 20 + [0] * 20)
    restored = pickle.loads(pickle.dumps(classifier))
    assert restored.decide([["1,234"], [39]]).tolist() == ["accept", "reject"]


def test_parquet_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    path = tmp_path / "cases.parquet"
    pd.DataFrame({"result": ["bad"]}).to_parquet(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InvalidInput, match=r"cases\.parquet: it cannot be read as Parquet"):
        imported(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InvalidInput, match=r"extra \[arrow\]"):
        imported(path)
