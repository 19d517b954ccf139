"""Every kind of reduct against brute force, and against published counts."""

import csv
import itertools
import random
from collections import Counter, defaultdict
from fractions import Fraction as F

import numpy as np
import pytest
from naive import loss_pairs
from support import HEART_COLUMNS, INPUTS, REVIEWER, SHARED, given, needs_shared, opened

import trisect

TABLES = SHARED / "data" / "tables"
LOSSES = [
    {"accept": 1, "defer": 0.4, "reject": 5},
    {"accept": 2, "defer": 1, "reject": 2},
    {"accept": [0.1, 3], "defer": [3, 3], "reject": [4, "1/3"]},
]


def all_subsets(names):
    """From the smallest to the largest."""
    for size in range(len(names) + 1):
        yield from itertools.combinations(names, size)


def random_row(chance, width):
    """Of bits, with now and then a 2."""
    return [chance.randrange(chance.choice([2, 2, 3])) for _ in range(width)]


def random_outcome(chance, row, seed):
    """By the seed, a table's outcomes are a parity, noise, a constant, or a noisy copy of its first attribute."""
    match seed % 4:
        case 0:
            return row[0] ^ row[-1]
        case 1:
            return chance.randrange(3)
        case 2:
            return 1
        case 3:
            flipped = chance.random() < 0.2
            return row[0] ^ flipped


class Brute:
    """Every subset of a small random table, priced by the definitions. A target of None means all outcomes."""

    def __init__(self, seed):
        chance = random.Random(seed)
        width = chance.randint(1, 5)
        height = chance.randint(1, 24)
        self.names = [f"x{place}" for place in range(width)]
        self.rows = [random_row(chance, width) for _ in range(height)]
        self.outcomes = [f"d{random_outcome(chance, row, seed)}" for row in self.rows]
        self.targets = sorted(set(self.outcomes))
        self.losses = chance.choice(LOSSES)
        self.costs = {name: chance.choice([0, 0, F(1, 100), F(1, 10), 1]) for name in self.names}
        self.table = trisect.Table(self.rows, self.outcomes, losses=self.losses, costs=self.costs)
        self.everything = frozenset(self.names)
        self.subsets = [frozenset(subset) for subset in all_subsets(self.names)]

    def blocks(self, subset):
        """The outcomes in each block."""
        places = [self.names.index(name) for name in subset]
        blocks = defaultdict(list)
        for row, outcome in zip(self.rows, self.outcomes, strict=True):
            key = tuple(row[place] for place in places)
            blocks[key].append(outcome)
        return blocks.values()

    def served(self, target):
        return [target] if target else self.targets

    def positive_region(self, subset, alpha, target):
        size = 0
        for block in self.blocks(subset):
            shares = [F(block.count(outcome), len(block)) for outcome in self.served(target)]
            if max(shares) >= alpha:
                size += len(block)
        return size

    def result_cost(self, subset, target):
        pairs = loss_pairs(self.losses).values()
        cost = 0
        for block in self.blocks(subset):
            for outcome in self.served(target):
                members = block.count(outcome)
                others = len(block) - members
                cost += min(if_member * members + if_not * others for if_member, if_not in pairs)
        return cost

    def test_cost(self, subset):
        return len(self.rows) * sum(self.costs[name] for name in subset)

    def passing_is_reduct(self, options):
        """The subsets that Trisect's own check takes for reducts."""
        return [subset for subset in self.subsets if self.table.is_reduct(subset, **options)]


def in_order(subsets):
    return sorted(map(frozenset, subsets), key=sorted)


def sets(result):
    return in_order(reduct.attributes for reduct in result.reducts)


def holds_another(subset, subsets):
    return any(other < subset for other in subsets)


def minimal(subsets):
    return in_order(subset for subset in subsets if not holds_another(subset, subsets))


def needs_every_attribute(subset, size):
    """Whether dropping any one attribute shrinks the positive region, given its size for each subset."""
    return all(size[subset - {name}] < size[subset] for name in subset)


def check_positive_region_reducts(brute, target, alpha):
    """An alpha of None means Pawlak's."""
    if alpha is None:
        kind = "pawlak"
        least_share = 1
    else:
        kind = "alpha"
        least_share = alpha
    options = {"kind": kind, "alpha": alpha, "target": target}
    size = {subset: brute.positive_region(subset, least_share, target) for subset in brute.subsets}
    large_enough = [subset for subset in brute.subsets if size[subset] >= size[brute.everything]]
    expected = in_order(subset for subset in large_enough if needs_every_attribute(subset, size))

    every = brute.table.reducts(all=True, **options)
    assert sets(every) == expected
    assert every.complete
    assert every.positive_region == size[brute.everything]
    assert in_order(reduct.attributes for reduct in every.reducts if reduct.minimal) == minimal(large_enough)
    if kind == "pawlak":
        assert set(every.core) == frozenset.intersection(*expected)

    shortest = sets(brute.table.reducts(**options))[0]
    assert len(shortest) == min(map(len, expected))
    for strategy in ("add-delete", "delete"):
        (reduct,) = brute.table.reducts(strategy=strategy, **options).reducts
        chosen = frozenset(reduct.attributes)
        assert chosen in expected
        assert reduct.minimal == (chosen in minimal(large_enough))
    assert in_order(brute.passing_is_reduct(options)) == expected


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_pawlak_and_alpha_reducts_equal_brute_force(seed):
    brute = Brute(seed)
    for target in (None, brute.targets[0]):
        for alpha in (None, F(2, 3), F(1, 2)):
            check_positive_region_reducts(brute, target, alpha)


def beats_its_proper_subsets(subset, price):
    return all(price[other] > price[subset] for other in price if other < subset)


def check_cost_reducts(brute, target, objective):
    options = {"kind": "cost", "objective": objective, "target": target}
    result_cost = {subset: brute.result_cost(subset, target) for subset in brute.subsets}
    total_cost = {subset: result_cost[subset] + brute.test_cost(subset) for subset in brute.subsets}
    for subset in brute.subsets:
        for name in subset:
            assert result_cost[subset] <= result_cost[subset - {name}]

    # The price is what the objective minimises. A sound subset is a reduct, though perhaps not the cheapest.
    if objective == "total":
        price = total_cost
        good_enough = [subset for subset in brute.subsets if total_cost[subset] <= total_cost[brute.everything]]
    else:
        price = {subset: (result_cost[subset], brute.test_cost(subset)) for subset in brute.subsets}
        good_enough = [subset for subset in brute.subsets if result_cost[subset] == result_cost[brute.everything]]
    lowest = min(price.values())
    best = minimal([subset for subset in brute.subsets if price[subset] == lowest])
    sound = [subset for subset in good_enough if beats_its_proper_subsets(subset, price)]

    assert sets(brute.table.reducts(all=True, **options)) == best
    assert brute.passing_is_reduct(options) == sound
    for strategy, allowed in {"exact": best, "add-delete": sound, "delete": sound}.items():
        (reduct,) = brute.table.reducts(strategy=strategy, **options).reducts
        chosen = frozenset(reduct.attributes)
        assert chosen in allowed
        assert reduct.result_cost == result_cost[chosen]
        assert reduct.test_cost == brute.test_cost(chosen)
        assert reduct.saving == total_cost[brute.everything] - reduct.total_cost


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_cost_reducts_equal_brute_force(seed):
    brute = Brute(seed)
    for target in (None, brute.targets[-1]):
        for objective in ("total", "preserve"):
            check_cost_reducts(brute, target, objective)
    family = brute.table.reducts(each_target=True).reducts
    one_by_one = {target: brute.table.reducts(target=target).reducts[0] for target in brute.targets}
    assert {reduct.target: reduct for reduct in family} == one_by_one


def test_the_published_small_cases():
    table = trisect.Table([[0, 0, 0], [0, 1, 0], [0, 1, 1], [1, 1, 1]], [0, 1, 0, 1])
    result = table.reducts(alpha="2/3", all=True)
    # The second attribute alone splits the rows 1 to 3, just as the first does.
    assert {reduct.attributes: reduct.minimal for reduct in result.reducts} == {
        ("x0",): True,
        ("x1",): True,
        ("x0", "x1", "x2"): False,
    }
    assert "commonest outcome reaches α" in table.reducts(alpha=0.5).notices[0]

    with open(INPUTS / "inconsistent.csv") as file:
        header = next(csv.reader(file))
    inconsistent = trisect.Table(INPUTS / "inconsistent.csv", header[-1])
    assert sets(inconsistent.reducts(all=True)) == [{"b"}]


def test_wide_rows_and_huge_losses_stay_exact():
    chance = np.random.RandomState(1)
    rows = chance.randint(0, 9, (6000, 40))
    outcomes = (rows[:, 3] + rows[:, 38]) % 2
    huge_losses = [10**30, F(1, 7), 10**30]
    table = trisect.Table(rows, outcomes, losses=huge_losses)
    for strategy in ("add-delete", "delete"):
        reduct = trisect.Table(rows, outcomes).reducts(strategy=strategy).reducts[0]
        assert table.is_reduct(reduct.attributes, "pawlak")
    small = trisect.Table(rows[:400, [0, 3, 38, 39]], outcomes[:400], losses=huge_losses)
    assert sets(small.reducts()) == [{"x1", "x2"}]


@pytest.mark.parametrize(
    "options", [{"kind": "pawlak", "all": True}, {"kind": "alpha", "alpha": 0.9}, {"kind": "cost"}]
)
def test_at_its_budget_a_search_gives_the_best_so_far(options):
    if options["kind"] == "cost":
        losses = "1,0.4,5"
        checked_as = {"objective": "preserve"}
    else:
        losses = None
        checked_as = {"alpha": options.get("alpha")}
    chance = np.random.RandomState(0)
    rows = chance.randint(0, 2, (150, 40))
    outcomes = chance.randint(0, 2, 150)
    table = trisect.Table(rows, outcomes, losses=losses)
    shares_reported = []
    result = table.reducts(seconds=0.05, progress=lambda stage, share: shares_reported.append(share), **options)
    assert result.complete is False
    assert shares_reported
    assert "reached its limit" in result.notices[0]
    assert table.is_reduct(result.reducts[0].attributes, options["kind"], **checked_as)


def test_a_panels_losses_are_its_weighted_mean():
    """The third reviewer has thresholds but no losses, and so counts for nothing."""

    def reviewer(name, weight, defer):
        return {
            "type": "reviewer_joined",
            "reviewer": name,
            "weight": weight,
            "losses": {"accept": 9, "defer": defer, "reject": 9},
        }

    panel = [reviewer("p", weight=3, defer=1), reviewer("q", weight=1, defer=3), REVIEWER]
    engine = given(*panel, opened("A", "t"), opened("B", "outside"), opened("C"))
    mean_loss_of_deferring = F(3 * 1 + 1 * 3, 4)
    assert engine.reducts().reducts[0].result_cost == 2 * mean_loss_of_deferring


@pytest.mark.slow
def test_reducts_at_a_point_and_applied(run):
    run("replay", "clinic", "--log", "log.db")
    with trisect.connect("log.db") as engine:
        before = engine.append({"type": "configured", "use": None}).position
        shared = engine.reducts()
        family = engine.reducts(each_target=True)
        shared_costs = shared.reducts[0].target_costs
        assert shared_costs["flu"] == 896
        assert family.reducts[0].total_cost == 380
        for own in family.reducts:
            assert own.total_cost < shared_costs[own.target]

        effect = engine.what_if(engine.proposal(shared)).effect("flu")
        moved = sum(case.before != case.after for case in effect.cases)
        assert f"flu: {moved} decisions would differ" in run("reducts", "log.db", "--apply").stdout
        assert engine.model.use == ("fever", "cough", "swab")

        engine.append({"type": "revised", "case": "P1", "values": {"swab": "spoiled"}})
        assert engine.as_of(before).reducts() == shared
        assert engine.reducts() != shared


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ([opened("A")], {}, "no evidence"),
        ([REVIEWER, opened("A", "t")], {"kind": "cost"}, "needs losses"),
        ([opened("A", "t")], {"kind": "alpha"}, "needs an alpha"),
        ([opened("A", "t")], {"kind": "pawlack"}, 'Did you mean "pawlak"'),
        ([opened("A", "t")], {"all": True, "strategy": "delete"}, "Use exact"),
        ([opened("A", "t")], {"target": "u"}, "unknown target"),
        ([opened("A", "t")], {"seconds": float("nan")}, "seconds"),
    ],
)
def test_what_is_missing_is_named(events, options, message):
    with pytest.raises(trisect.InvalidInput, match=message):
        given(*events).reducts(**options)


@needs_shared
@pytest.mark.parametrize(
    ("file", "outcome", "expected"),
    [
        ("mushroom", "class", (8124, 8124, 0, 292, 4)),
        ("kr-vs-kp", "class", (3196, 3196, 27, 4, 29)),
        ("car", "class", (1728, 1728, 6, 1, 6)),
        ("nursery", "class", (12960, 12960, 8, 1, 8)),
        ("tic-tac-toe", "class", (958, 958, 0, 9, 8)),
        ("zoo", "type", (59, 101, 2, 33, 5)),
        ("vote", "class", (342, 435, 7, 3, 9)),
        ("soybean", "class", (630, 681, 8, 570, 11)),
        ("heart-cleveland", "num", (303, 303, 0, 91, 3)),
        ("heart-cleveland-binned", "num", (277, 300, 11, 1, 11)),
    ],
)
@pytest.mark.slow
def test_pawlak_reducts_equal_rseslibs(file, outcome, expected):
    blocks, positive_region, core_size, reduct_count, shortest_size = expected
    use = HEART_COLUMNS if file.startswith("heart") else None
    table = trisect.Table(TABLES / f"{file}.csv", outcome, categorical=True, use=use)
    every = table.reducts(all=True)
    (shortest,) = table.reducts().reducts
    assert every.blocks == blocks
    assert every.positive_region == positive_region
    assert len(every.core) == core_size
    assert len(every.reducts) == reduct_count
    assert len(shortest.attributes) == shortest_size
    if file == "nursery":
        assert sets(table.reducts(target="not_recom", all=True)) == [{"health"}]
    if file == "soybean":
        assert len(table.reducts(target="purple-seed-stain", all=True, seconds=300).reducts) == 39_322


@needs_shared
@pytest.mark.slow
def test_the_heart_table_has_a_proved_minimum_under_turneys_costs():
    with open(TABLES / "heart-costs.csv") as file:
        costs = {row["attribute"]: F(row["cost"]) for row in csv.DictReader(file)}
    with open(TABLES / "heart-cleveland-binned.csv") as file:
        rows = list(csv.DictReader(file))
    table = trisect.Table(rows, "num", target="present", use=list(costs), losses="1000,400,5000", costs=costs)
    result = table.reducts()

    def total_cost(subset):
        sizes = Counter()
        members = Counter()
        for row in rows:
            block = tuple(row[name] for name in subset)
            sizes[block] += 1
            if row["num"] == "present":
                members[block] += 1
        result_cost = 0
        for block, n in sizes.items():
            k = members[block]
            result_cost += min(1000 * (n - k), 400 * n, 5000 * k)
        test_cost = len(rows) * sum(costs[name] for name in subset)
        return result_cost + test_cost

    assert result.complete
    assert result.reducts[0].total_cost == min(map(total_cost, all_subsets(costs)))
