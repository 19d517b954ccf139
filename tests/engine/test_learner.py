"""The scorecard's learner, on invented data."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from trisect.engine.learning import curvature, regression
from trisect.engine.learning.feature_matrix import FeatureMatrix
from trisect.engine.learning.features import attribute_term
from trisect.engine.learning.learner import FEWEST_OF_EACH, CodedColumn, learn
from trisect.engine.learning.levels import distinct_rows
from trisect.engine.learning.regression import regress
from trisect.events.cards import Card
from trisect.events.conditions import Range

POINT = np.log(21 / 20)


@pytest.fixture
def random():
    return np.random.default_rng(7)


def category(name, values):
    codes = list(dict.fromkeys(values))
    index = {code: position for position, code in enumerate(codes)}
    rows = np.array([index[value] for value in values])
    return CodedColumn(name, (), [code if code is None else str(code) for code in codes], rows)


def number(name, bins, count=16):
    """The cuts are 1, 2 and so on, so a bin's index is also a number in it. The index `count` stands for missing."""
    return CodedColumn(name, tuple(map(Fraction, range(1, count))), [*range(count), None], np.asarray(bins))


def outcomes(random, log_odds):
    return random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def points_of(card, column):
    entry = card.attributes[column.name]

    def points(code):
        if code is None:
            return entry.missing
        if column.cuts:
            return entry.bins[sum(cut <= code for cut in entry.cuts)]
        return entry.values.get(code, entry.other)

    return np.array([points(code) for code in column.codes])[column.rows]


def holds(pair, columns):
    def passes(code, test):
        if isinstance(test, Range):
            return code is not None and code in test
        return code == test

    first, second = (
        np.array([passes(code, pair.when[column.name]) for code in column.codes])[column.rows]
        for column in columns
        if column.name in pair.when
    )
    return first & second


def totals(card, columns):
    main = sum(points_of(card, column) for column in columns)
    return card.base + main + sum(pair.points * holds(pair, columns) for pair in card.pairs)


def mixed_table(random, size):
    """Two numbers and two categories, with missing and rare values, and one pair."""
    age = random.integers(17, size=size)
    debt = random.integers(16, size=size)
    job = random.integers(4, size=size)
    town = random.geometric(0.08, size=size)
    log_odds = 0.1 * age - 0.5 * job + 2 * ((debt >= 11) & (job == 2)) + 0.3 * (town % 3) - 1
    columns = [number("age", age), number("debt", debt), category("job", job), category("town", town)]
    return columns, outcomes(random, log_odds), log_odds


@pytest.mark.parametrize("size", [400, 5000])
@pytest.mark.parametrize("most_exact_features", [0, 300])
def test_the_regression_is_scikit_learns_at_the_same_penalty(random, monkeypatch, most_exact_features, size):
    monkeypatch.setattr(curvature, "_MOST_EXACT_FEATURES", most_exact_features)
    columns, is_member, _ = mixed_table(random, size)
    rows = distinct_rows(columns, is_member)
    matrix = FeatureMatrix(list(map(attribute_term, rows.attributes, rows.levels)), len(rows.sizes))
    fit = regress(matrix, rows.is_member, rows.sizes)

    features = matrix.dense.astype(float)
    reference = LogisticRegression(C=1 / fit.penalty, solver="newton-cholesky", tol=1e-10)
    reference.fit(features[rows.row_of_precedent], is_member)
    assert fit.log_odds == pytest.approx(reference.decision_function(features), abs=POINT / 2)


def test_the_penalty_is_a_fixed_point_of_the_evidence_update(random):
    columns, is_member, _ = mixed_table(random, 1000)
    rows = distinct_rows(columns, is_member)
    matrix = FeatureMatrix(list(map(attribute_term, rows.attributes, rows.levels)), len(rows.sizes))
    fit = regress(matrix, rows.is_member, rows.sizes)

    features = np.column_stack([np.ones(matrix.height), matrix.dense])
    hessian = (features.T * rows.sizes * fit.variances()) @ features + np.diag([0] + [fit.penalty] * matrix.width)
    determined = 1 - fit.penalty * np.linalg.inv(hessian).diagonal()[1:]
    prior_penalty = max(4, matrix.dense[rows.row_of_precedent].var(axis=0).sum())
    updated = (determined.sum() + 1) / (np.sum(fit.coefficients**2) + 1 / prior_penalty)
    assert fit.penalty == pytest.approx(updated, rel=0.1)


def test_the_card_recovers_the_odds_and_is_centred_and_unbiased(random):
    columns, is_member, log_odds = mixed_table(random, 20_000)
    card = learn(columns, is_member)
    learnt = totals(card, columns) * POINT
    assert np.abs(learnt - log_odds).mean() < 0.12
    assert np.mean(1 / (1 + np.exp(-learnt))) == pytest.approx(is_member.mean(), abs=POINT / 8)
    assert all(abs(points_of(card, column).mean()) <= 0.5 for column in columns)
    assert card.pairs[0].when == {"debt": Range(at_least=11), "job": "2"}
    assert card.pairs[0].points * POINT == pytest.approx(2, abs=0.3)


def test_the_card_would_pass_its_own_checks(random):
    columns, is_member, _ = mixed_table(random, 5000)
    card = learn(columns, is_member)
    assert card.pairs
    assert Card.model_validate_json(card.model_dump_json()) == card
    assert list(card.attributes) == [column.name for column in columns]


@pytest.mark.parametrize(("members", "others"), [(0, 0), (0, 50), (50, 0), (9, 50), (50, 9)])
def test_there_is_no_card_without_ten_of_each_outcome(members, others):
    assert learn([], np.repeat([True, False], [members, others])) is None


def test_with_no_attributes_the_base_is_the_odds():
    assert learn([], np.repeat([True, False], FEWEST_OF_EACH)).base == 0
    assert learn([], np.repeat([True, False], [10, 90])).base == round(np.log(1 / 9) / POINT)


def test_rare_and_long_values_share_one_entry_and_are_never_named(random):
    values = np.repeat(["ten", "nine", "x" * 200, "x" * 201, None, "usual"], [10, 9, 50, 50, 50, 300]).tolist()
    is_member = np.array([value in ("nine", "x" * 201) for value in values])
    entry = learn([category("note", values)], is_member).attributes["note"]
    assert list(entry.values) == ["ten", "usual", "x" * 200]
    assert entry.other > 0 > entry.missing


def test_what_never_occurred_is_average_or_like_its_neighbour():
    is_member = np.repeat([True, False, True, False], [10, 90, 90, 10])
    columns = [number("size", np.repeat([3, 9], 100)), category("kind", ["a"] * 100 + ["b"] * 100)]
    size, kind = learn(columns, is_member).attributes.values()
    assert size.cuts == (9,)
    assert size.bins[0] < 0 < size.bins[1]
    assert (size.missing, kind.missing, kind.other) == (0, 0, 0)


def test_equal_neighbouring_bins_are_merged(random):
    entry = learn([number("size", np.repeat(range(16), 20))], np.tile([True, False], 160)).attributes["size"]
    assert (entry.cuts, entry.bins) == ((), (0,))


def test_a_pair_is_found_where_neither_attribute_matters_alone(random):
    left, right = random.integers(2, size=(2, 1000))
    columns = [category("left", left), category("right", right)]
    card = learn(columns, outcomes(random, np.where(left == right, 2, -2)))
    assert len(card.pairs) == 1
    assert np.array_equal(totals(card, columns) > 0, left == right)


def test_a_missing_number_is_in_no_range_but_can_be_in_a_pair(random):
    income = np.where(random.random(4000) < 0.3, 16, random.integers(16, size=4000))
    owner = random.random(4000) < 0.3
    columns = [number("income", income), category("owner", owner)]
    card = learn(columns, outcomes(random, 3 * ((income == 16) & owner) - 1))
    assert card.pairs[0].when == {"income": None, "owner": "True"}


def test_no_pair_is_about_fewer_than_ten_precedents():
    def pairs(exceptions):
        sizes = [exceptions, 300, 300, 300]
        columns = [category("a", np.repeat([1, 1, 0, 0], sizes)), category("b", np.repeat([1, 0, 1, 0], sizes))]
        is_member = np.arange(sum(sizes)) % 20 == 0
        is_member[:exceptions] = True
        return learn(columns, is_member).pairs

    assert pairs(10)
    assert not pairs(9)


@pytest.mark.parametrize("make", [category, number])
def test_noise_gets_no_pairs_and_little_confidence(random, make):
    columns = [make(f"c{index}", random.integers(8, size=200)) for index in range(100)]
    card = learn(columns, random.random(200) < 0.5)
    unseen = [column._replace(rows=random.permutation(column.rows)) for column in columns]
    assert not card.pairs
    assert np.std(totals(card, unseen)) * POINT < 0.4


def test_one_telling_attribute_is_found_among_many(random):
    columns = [category(f"c{index}", random.integers(2, size=400)) for index in range(100)]
    card = learn(columns, outcomes(random, 5 * columns[0].rows - 2.5))
    telling, *noise = (np.ptp(points_of(card, column)) for column in columns)
    assert telling * POINT > 5 / 2
    assert telling > 3 * max(noise)


def drifting_table(random):
    kind = random.integers(2, size=6000)
    sign = np.where(np.arange(6000) < 3500, 1, -1)
    return [category("kind", kind)], outcomes(random, sign * (2 * kind - 1))


@pytest.mark.parametrize("at_one_time", [1, 70, 1500])
def test_newer_precedents_weigh_more_when_the_world_has_changed(random, at_one_time):
    columns, is_member = drifting_table(random)
    card = learn(columns, is_member, np.arange(6000) // at_one_time)
    assert card.half_life == 1000
    assert card.attributes["kind"].values["1"] < 0


def test_without_different_times_there_is_no_recency(random):
    columns, is_member = drifting_table(random)
    card = learn(columns, is_member)
    assert card.half_life is None
    assert learn(columns, is_member, np.zeros(6000, dtype=np.int64)) == card


def test_steady_precedents_weigh_the_same(random):
    columns, is_member, _ = mixed_table(random, 6000)
    assert learn(columns, is_member, np.arange(6000)).half_life is None


@pytest.mark.parametrize("members", [slice(10), slice(-10, None)])
def test_all_the_members_may_be_the_oldest_or_the_newest(random, members):
    is_member = np.zeros(20_000, dtype=bool)
    is_member[members] = True
    columns = [category("kind", random.integers(3, size=20_000))]
    assert -450 < learn(columns, is_member, np.arange(20_000)).base < 0


def test_no_bit_depends_on_the_order_of_precedents_or_codes(random, monkeypatch):
    columns, _, log_odds = mixed_table(random, 6000)
    columns += [number(f"extra{index}", random.integers(16, size=6000)) for index in range(14)]
    is_member = outcomes(random, 2 * log_odds + np.linspace(-1.5, 1.5, 6000))
    times = np.arange(6000) // 50

    def reordered(column, order):
        shuffle = random.permutation(len(column.codes))
        rows = np.argsort(shuffle)[column.rows[order]].astype(np.uint8)
        return column._replace(codes=[column.codes[index] for index in shuffle], rows=rows)

    losses = []
    penalised_loss = regression._penalised_loss

    def recorded_loss(*arguments):
        losses.append(penalised_loss(*arguments))
        return losses[-1]

    monkeypatch.setattr(regression, "_penalised_loss", recorded_loss)
    card = learn(columns, is_member, times)
    first_losses = losses.copy()
    losses.clear()
    order = random.permutation(6000)
    again = learn([reordered(column, order) for column in columns], is_member[order], times[order])
    assert card.half_life
    assert card.pairs
    assert again.model_dump_json() == card.model_dump_json()
    assert losses == first_losses


AWKWARD = {
    "constant": lambda y, random: [category("a", ["x"] * len(y)), number("b", np.full(len(y), 5))],
    "all missing": lambda y, random: [category("a", [None] * len(y)), number("b", np.full(len(y), 16))],
    "one bin and missing": lambda y, random: [number("a", np.where(y, 16, 2))],
    "separating": lambda y, random: [category("a", y)],
    "duplicated": lambda y, random: [number(f"c{index}", y * 9) for index in range(40)],
    "all different": lambda y, random: [category("a", range(len(y)))],
    "many values": lambda y, random: [category("a", np.arange(len(y)) // 10)],
    "many cuts": lambda y, random: [number("a", random.integers(300, size=len(y)), count=300)],
    "wide": lambda y, random: [number(f"c{index}", random.integers(17, size=len(y))) for index in range(120)],
}


@pytest.mark.parametrize(("members", "others"), [(10, 10), (10, 990), (1500, 1500)])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_columns_give_modest_points(random, kind, members, others):
    is_member = np.repeat([True, False], [members, others])
    columns = AWKWARD[kind](is_member, random)
    card = learn(columns, is_member, random.permutation(len(is_member)))
    assert np.abs(totals(card, columns)).max() < 600


def test_a_separating_attribute_is_trusted_as_far_as_its_precedents_go():
    def points(size):
        is_member = np.repeat([True, False], size)
        return learn([category("a", is_member)], is_member).attributes["a"].values["True"]

    assert 40 < points(10) < points(100) < points(10_000) < 300


def test_a_fit_that_runs_out_of_steps_still_gives_a_card(random, monkeypatch):
    monkeypatch.setattr(regression, "_MOST_STEPS", 1)
    columns, is_member, log_odds = mixed_table(random, 2000)
    assert np.corrcoef(totals(learn(columns, is_member), columns), log_odds)[0, 1] > 0.9


def test_the_number_of_threads_is_restored():
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        learn([], np.repeat([True, False], 10))
        assert threadpool_info() == before
