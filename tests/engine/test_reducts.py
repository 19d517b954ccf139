"""Every kind of reduct against brute force, and against published counts."""

import csv
import itertools
import random
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
import pytest
from naive import loss_pairs
from support import INPUTS, REVIEWER, SHARED, given, needs_shared, opened

import trisect

TABLES = SHARED / "data" / "tables"
LOSSES = [
    {"accept": 1, "defer": 0.4, "reject": 5},
    {"accept": 2, "defer": 1, "reject": 2},
    {"accept": [0.1, 3], "defer": [3, 3], "reject": [4, "1/3"]},
]


class Brute:
    """Every subset of a small random table, priced by the definitions."""

    def __init__(self, seed):
        chance = random.Random(seed)
        width = chance.randint(1, 5)
        self.rows = [
            [chance.randrange(chance.choice([2, 2, 3])) for _ in range(width)] for _ in range(chance.randint(1, 24))
        ]
        rule = [
            lambda r: r[0] ^ r[-1],
            lambda r: chance.randrange(3),
            lambda r: 1,
            lambda r: r[0] ^ (chance.random() < 0.2),
        ][seed % 4]
        self.outcomes = [f"d{rule(row)}" for row in self.rows]
        self.targets, self.losses = sorted(set(self.outcomes)), chance.choice(LOSSES)
        self.costs = {f"x{place}": chance.choice([0, 0, F(1, 100), F(1, 10), 1]) for place in range(width)}
        self.table = trisect.Table(self.rows, self.outcomes, losses=self.losses, costs=self.costs)
        self.everything = frozenset(self.costs)
        self.subsets = [
            frozenset(each) for size in range(width + 1) for each in itertools.combinations(self.costs, size)
        ]

    def blocks(self, subset):
        found = defaultdict(list)
        for row, outcome in zip(self.rows, self.outcomes, strict=True):
            found[tuple(row[int(name[1:])] for name in sorted(subset))].append(outcome)
        return found.values()

    def positive(self, subset, alpha, target):
        wanted = [target] if target else self.targets
        return sum(len(b) for b in self.blocks(subset) if any(F(b.count(each), len(b)) >= alpha for each in wanted))

    def result(self, subset, target):
        return sum(
            min(
                member * b.count(each) + other * (len(b) - b.count(each))
                for member, other in loss_pairs(self.losses).values()
            )
            for b in self.blocks(subset)
            for each in ([target] if target else self.targets)
        )

    def test(self, subset):
        return len(self.rows) * sum(self.costs[name] for name in subset)


def sets(result):
    return sorted((frozenset(each.attributes) for each in result.reducts), key=sorted)


def minimal(subsets):
    return sorted((each for each in subsets if not any(other < each for other in subsets)), key=sorted)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_pawlak_and_alpha_reducts_equal_brute_force(seed):
    brute = Brute(seed)
    for target, alpha in itertools.product([None, brute.targets[0]], [None, F(2, 3), F(1, 2)]):
        size = {each: brute.positive(each, alpha or 1, target) for each in brute.subsets}
        large = [each for each in brute.subsets if size[each] >= size[brute.everything]]
        expected = sorted((each for each in large if all(size[each - {a}] < size[each] for a in each)), key=sorted)
        options = {"kind": "alpha" if alpha else "pawlak", "alpha": alpha, "target": target}
        every = brute.table.reducts(all=True, **options)
        assert (sets(every), every.complete, every.positive_region) == (expected, True, size[brute.everything])
        assert sorted((frozenset(r.attributes) for r in every.reducts if r.minimal), key=sorted) == minimal(large)
        assert alpha or set(every.core) == frozenset.intersection(*expected)
        assert len(sets(brute.table.reducts(**options))[0]) == min(map(len, expected))
        for strategy in ("add-delete", "delete"):
            (found,) = brute.table.reducts(strategy=strategy, **options).reducts
            assert (frozenset(found.attributes) in expected, found.minimal) == (
                True,
                set(found.attributes) in minimal(large),
            )
        assert (
            sorted((each for each in brute.subsets if brute.table.is_reduct(each, **options)), key=sorted) == expected
        )


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_cost_reducts_equal_brute_force(seed):
    brute = Brute(seed)
    for target, objective in itertools.product([None, brute.targets[-1]], ["total", "preserve"]):
        result = {each: brute.result(each, target) for each in brute.subsets}
        assert all(result[each] <= result[each - {a}] for each in brute.subsets for a in each)
        value = {b: result[b] + brute.test(b) if objective == "total" else (result[b], brute.test(b)) for b in result}
        best = minimal([each for each in value if value[each] == min(value.values())])
        options = {"kind": "cost", "objective": objective, "target": target}
        assert sets(brute.table.reducts(all=True, **options)) == best
        sound = [b for b in value if all(value[c] > value[b] for c in value if c < b)]
        if objective == "total":
            sound = [b for b in sound if value[b] <= value[brute.everything]]
        else:
            sound = [b for b in sound if result[b] == result[brute.everything]]
        assert [each for each in brute.subsets if brute.table.is_reduct(each, **options)] == sound
        for strategy in ("exact", "add-delete", "delete"):
            (found,) = brute.table.reducts(strategy=strategy, **options).reducts
            chosen, everything = frozenset(found.attributes), result[brute.everything] + brute.test(brute.everything)
            assert chosen in (best if strategy == "exact" else sound)
            assert (found.result_cost, found.test_cost) == (result[chosen], brute.test(chosen))
            assert found.saving == everything - found.total_cost
    family = brute.table.reducts(each_target=True).reducts
    assert {each.target: each for each in family} == {
        t: brute.table.reducts(target=t).reducts[0] for t in brute.targets
    }


def test_the_published_small_cases():
    table = trisect.Table([[0, 0, 0], [0, 1, 0], [0, 1, 1], [1, 1, 1]], [0, 1, 0, 1])
    found = table.reducts(alpha="2/3", all=True)
    # The second attribute alone splits the rows 1 to 3, just as the first does.
    assert {each.attributes: each.minimal for each in found.reducts} == {
        ("x0",): True,
        ("x1",): True,
        ("x0", "x1", "x2"): False,
    }
    assert "commonest outcome reaches α" in table.reducts(alpha=0.5).notices[0]
    with open(INPUTS / "inconsistent.csv") as file:
        outcome = next(csv.reader(file))[-1]
    assert sets(trisect.Table(INPUTS / "inconsistent.csv", outcome).reducts(all=True)) == [{"b"}]


def test_wide_rows_and_huge_losses_stay_exact():
    chance = np.random.RandomState(1)
    rows = chance.randint(0, 9, (6000, 40))
    outcomes = (rows[:, 3] + rows[:, 38]) % 2
    table = trisect.Table(rows, outcomes, losses=[10**30, F(1, 7), 10**30])
    for strategy in ("add-delete", "delete"):
        assert table.is_reduct(trisect.Table(rows, outcomes).reducts(strategy=strategy).reducts[0].attributes, "pawlak")
    small = trisect.Table(rows[:400, [0, 3, 38, 39]], outcomes[:400], losses=[10**30, F(1, 7), 10**30])
    assert sets(small.reducts()) == [{"x1", "x2"}]


@pytest.mark.parametrize(
    "options", [{"kind": "pawlak", "all": True}, {"kind": "alpha", "alpha": 0.9}, {"kind": "cost"}]
)
def test_at_its_budget_a_search_gives_the_best_so_far(options):
    chance, told = np.random.RandomState(0), []
    table = trisect.Table(
        chance.randint(0, 2, (150, 40)),
        chance.randint(0, 2, 150),
        losses="1,0.4,5" if "cost" in options.values() else None,
    )
    found = table.reducts(seconds=0.05, progress=lambda stage, share: told.append(share), **options)
    assert (found.complete, bool(told), "reached its limit" in found.notices[0]) == (False, True, True)
    checked = {"objective": "preserve"} if options["kind"] == "cost" else {"alpha": options.get("alpha")}
    assert table.is_reduct(found.reducts[0].attributes, options["kind"], **checked)


def test_a_panels_losses_are_its_weighted_mean():
    def reviewer(name, weight, defer):
        return {
            "type": "reviewer_joined",
            "reviewer": name,
            "weight": weight,
            "losses": {"accept": 9, "defer": defer, "reject": 9},
        }

    engine = given(
        reviewer("p", 3, 1), reviewer("q", 1, 3), REVIEWER, opened("A", "t"), opened("B", "outside"), opened("C")
    )
    assert engine.reducts().reducts[0].result_cost == 2 * F(3 * 1 + 3, 4)


def test_reducts_at_a_point_and_applied(run):
    run("replay", "clinic", "--log", "log.db")
    with trisect.connect("log.db") as engine:
        before = engine.append({"type": "configured", "use": None}).position
        shared, family = engine.reducts(), engine.reducts(each_target=True)
        assert (shared.reducts[0].target_costs["flu"], family.reducts[0].total_cost) == (896, 380)
        for own in family.reducts:
            assert own.total_cost < shared.reducts[0].target_costs[own.target]
        moved = sum(each.before != each.after for each in engine.what_if(engine.proposal(shared)).effect("flu").cases)
        assert f"Target flu: {moved} decisions would differ" in run("reducts", "log.db", "--apply").stdout
        assert engine.model.use == ("fever", "cough", "swab")
        engine.append({"type": "revised", "case": "P1", "values": {"swab": "spoiled"}})
        assert engine.as_of(before).reducts() == shared != engine.reducts()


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
    table = trisect.Table(TABLES / f"{file}.csv", outcome, categorical=True)
    found, (shortest,) = table.reducts(all=True), table.reducts().reducts
    assert (
        found.blocks,
        found.positive_region,
        len(found.core),
        len(found.reducts),
        len(shortest.attributes),
    ) == expected
    if file == "nursery":
        assert sets(table.reducts(target="not_recom", all=True)) == [{"health"}]
    if file == "soybean":
        assert len(table.reducts(target="purple-seed-stain", all=True, seconds=300).reducts) == 39_322


@needs_shared
def test_the_heart_table_has_a_proved_minimum_under_turneys_costs():
    with open(TABLES / "heart-costs.csv") as file:
        costs = {row["attribute"]: F(row["cost"]) for row in csv.DictReader(file)}
    with open(TABLES / "heart-cleveland-binned.csv") as file:
        rows = list(csv.DictReader(file))
    found = trisect.Table(rows, "num", target="present", losses="1000,400,5000", costs=costs).reducts()

    def total(subset):
        blocks = defaultdict(lambda: [0, 0])
        for row in rows:
            blocks[tuple(row[name] for name in subset)][row["num"] == "present"] += 1
        return sum(min(1000 * j, 400 * (j + k), 5000 * k) for j, k in blocks.values()) + len(rows) * sum(
            map(costs.get, subset)
        )

    least = min(total(each) for size in range(14) for each in itertools.combinations(costs, size))
    assert (found.complete, found.reducts[0].total_cost) == (True, least)
