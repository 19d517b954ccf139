"""Random events of every kind. After each, the engine equals the naive model, a reopened log and a rebuilt one."""

import shutil
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from naive import Naive, Refused
from support import sql, table, types

import trisect
from trisect.events.vocabulary import TYPES

START = datetime(2020, 1, 1, tzinfo=UTC)
SEEN = Counter()
one = st.sampled_from


def fields(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def event(kind, required=None, **optional):
    return fields({"type": st.just(kind), **(required or {})}, **optional)


targets = one(["a", "a", "a", "b", "c"])
values = fields(
    colour=one(["red", " RED", "blue", "Straße", "strasse", None]),
    size=one([0, 1, 1.5, "2", 2, 3, 7, None]),
    flag=one([0, 1, 1.0, "1", "x"]),
)
wheres = one(
    [{}, {"colour": "red"}, {"colour": ["blue", None]}, {"size": {"at_least": 2}}, {"flag": 1, "colour": "red"}]
)
shares = one([0, "1/4", 0.3, "1/3", 0.5, 0.6, "2/3", 1])
rising = st.lists(one([0, 0.1, 0.5, 1, 2, 5]), min_size=3, max_size=3).map(sorted)
stances = st.one_of(
    st.tuples(rising, rising)
    .filter(lambda pair: any(costs[0] < costs[2] for costs in pair))
    .map(
        lambda x: {"losses": {"accept": [x[0][0], x[1][2]], "defer": [x[0][1], x[1][1]], "reject": [x[0][2], x[1][0]]}}
    ),
    one([(1, 0), (0.6, 0.3), ("2/3", "1/3"), (0.5, 0.5), (0.3, 0.25), (0.9, 0.6)]).map(
        lambda pair: {"thresholds": {"alpha": pair[0], "beta": pair[1]}}
    ),
)
exceptions = st.lists(st.builds(dict.__or__, stances, fields(where=wheres, target=targets)), max_size=2)
estimators = one(
    [
        {"kind": "blended", "floor": 1},
        "ratio",
        "naive-bayes",
        {"kind": "naive-bayes", "smoothing": 0},
        {"kind": "naive-bayes", "smoothing": 0.5},
        {"kind": "blended", "floor": 0, "strength": "1/3"},
    ]
)
pools = one(["min", "max", "mean", "median"])
policies = one(["conservative", "risky", "weighted"]) | fields({"alpha": pools, "beta": pools})
TRANSFERS = {
    "big": {"into": "a", "when": {"size": {"at_least": 3}}},
    "calm": {"out_of": "a", "when": {"colour": "blue"}},
    "flagged": {"into": "b", "when": {"flag": 1, "size": {"below": 5}}},
}
model_changes = st.one_of(
    fields({"estimator": estimators}),
    fields({"policy": policies}),
    fields({"use": one([None, ["colour"], ["size", "colour"], ["flag"], []])}),
    fields({"attributes": one([{"size": {"cuts": [2]}}, {"size": {"cuts": [1, 2, 5]}}, {"size": {"cuts": None}}])}),
    fields({"attributes": one([{"flag": {"cuts": [1]}}, {"colour": {"exact": True}}, {"colour": {"exact": False}}])}),
    fields({"targets": one([["b"], ["c"], {"a": {"direction": "in-only"}}, {"b": {"direction": "in-only"}}])}),
    fields({"transfers": one([{"big": None}, *({via: each} for via, each in TRANSFERS.items())])}),
    fields({"horizon": st.just("4d")}),
)
reviewers = {"reviewer": one(["p", "q", "r"])}
cases = {"case": one("ABCDEFGHIJKLMNOPQRST")}
vias = one(["big", "calm", "flagged", "appeal"])
openings = event("opened", cases | {"values": values}, outcome=one(["a", "outside", "a", "outside", "b", "pending"]))
joinings = st.builds(
    dict.__or__, event("reviewer_joined", reviewers, weight=one([1, 3, 0.5]), exceptions=exceptions), stances
)
EVENTS = [
    openings,
    event("revised", cases | {"values": values}),
    event("migrated_in", cases, via=vias, target=targets, values=values),
    event("migrated_out", cases, via=vias, values=values),
    event("withdrawn", cases),
    event("acted", cases | {"decision": one(["accept", "defer", "reject"])}, target=targets, note=st.just("why")),
    joinings,
    st.builds(
        dict.__or__,
        event("reviewer_amended", reviewers, weight=one([2, 0.25]), exceptions=exceptions),
        st.just({}) | stances,
    ),
    event("reviewer_left", reviewers),
    event("assessed", {"probability": shares | st.none()}, where=wheres, target=targets),
    model_changes.map(lambda change: {"type": "configured", **change}),
    event("fitted"),
    event("clock_advanced"),
]
days = one([0, 1, 1, 2, 3, -2])
# Taken in turn, so that every run meets every kind of event.
TURNS = [1, 9, 2, 10, 0, 7, 3, 5, 10, 1, 6, 9, 2, 12, 4, 10, 0, 11, 3, 1, 8, 7]


class Machine(RuleBasedStateMachine):
    engine = None

    @initialize(
        model=fields({"estimator": estimators, "policy": policies}, horizon=one(["3d", None])),
        several=st.booleans(),
        transfers=st.booleans(),
        first=st.lists(openings, min_size=4, max_size=20, unique_by=lambda each: each["case"]),
        panel=st.lists(joinings, min_size=1, max_size=3),
    )
    def start(self, model, several, transfers, first, panel):
        model |= {
            "targets": ["a", "b"][: 1 + several],
            "attributes": {"colour": {}, "size": {"cuts": [2, 5]}, "flag": {}},
        }
        model |= {"transfers": dict(list(TRANSFERS.items())[: transfers * (2 + several)])}
        self.folder = Path(tempfile.mkdtemp())
        self.path = self.folder / "log.db"
        self.engine, self.naive = trisect.create(self.path, model), Naive(model)
        self.one_by_one = trisect.create(":memory:", model)
        self.day, self.turn, self.past = 0, len(first), []
        for each in first + panel:
            self.append([(each, 1)])

    def teardown(self):
        if self.engine:
            self.engine.close()
            shutil.rmtree(self.folder)

    @rule(data=st.data(), size=one([1, 1, 1, 2, 3]), extra=one(["look back", "reconnect", "rebuild", None]))
    def act(self, data, size, extra):
        self.turn += size
        kinds = [EVENTS[TURNS[turn % len(TURNS)]] for turn in range(self.turn - size, self.turn)]
        self.append([(self.likelier(data.draw(kind), data.draw(one(range(7)))), data.draw(days)) for kind in kinds])
        self.classify(data.draw(values))
        if extra == "look back":
            self.look_back(data.draw(st.integers(0, 100)))
        elif extra == "reconnect":
            self.engine.close()
            self.engine = trisect.connect(self.path)
        elif extra == "rebuild":
            self.rebuilding_in_place_gives_the_same_rows()

    def likelier(self, event, pick):
        """Mostly names things that are there, so that most events apply."""
        naive, known = self.naive, {}
        if pick == 6:
            return event
        if "case" in event and event["type"] != "opened":
            known["case"] = list(naive.cases)
        if event["type"] in ("reviewer_amended", "reviewer_left"):
            known["reviewer"] = list(naive.reviewers)
        if event["type"] in ("migrated_in", "acted", "assessed") and (
            len(naive.model["targets"]) > 1 or "target" in event
        ):
            known["target"] = list(naive.model["targets"])
        event = event | {field: names[pick % len(names)] for field, names in known.items() if names}
        if event["type"] == "assessed" and event["probability"] is None and naive.assessments:
            event |= naive.assessments[pick % len(naive.assessments)] | {"probability": None}
        return event

    def append(self, batch):
        events = []
        for each, shift in batch:
            self.day += shift
            events.append(each | {"at": START + timedelta(days=self.day)})
        before = self.naive
        try:
            self.naive = before.append(*events)
        except Refused:
            SEEN["refused"] += 1
            with pytest.raises(trisect.InvalidInput):
                self.engine.append(*events)
            return
        receipt = self.engine.append(*events)
        assert types(receipt) == self.naive.types[len(before.types) :]
        assert receipt.changes == tuple(c for each in events for c in self.one_by_one.append(each).changes)
        SEEN.update(types(receipt) + [change.reason for change in receipt.changes])
        SEEN["fired"] += any(e.type.startswith("migrated") for step in receipt.steps for e in step.events[1:])
        SEEN["late"] += any(step.late for step in receipt.steps)
        if len(receipt.steps) == 1:
            self.check_changes(receipt.changes, before, events[0])
        self.past.append((receipt.position, self.naive))

    def check_changes(self, changes, before, event):
        """Each case whose decision moved is counted once, in its block."""
        old, new = before.table(), self.naive.table()
        blocks = {verdict.case: verdict.block for verdict in self.engine.cases()}
        moved = Counter()
        for (case, target), (decision, *_) in new.items():
            if case not in before.cases:
                was = before.decision(self.naive.cases[case]["values"], target)
            else:
                was = old.get((case, target), ["defer"])[0]
            if was != decision:
                moved[target, blocks[case], was, decision, case if case == event.get("case") else None] += 1
        assert {(c.target, c.block, c.before, c.after, c.case): c.cases for c in changes} == moved

    def classify(self, probe):
        if probe.get("flag") != "x":
            rule = self.engine.classify(probe, "a")
            assert (rule.decision, rule.probability) == (
                self.naive.decision(probe, "a"),
                self.naive.probability(probe, "a"),
            )

    def look_back(self, pick):
        position, then = self.past[pick % len(self.past)] if self.past else (self.engine.position, self.naive)
        assert table(self.engine.as_of(position)) == then.table()
        membership = self.engine.membership(position, "a")
        left = {move.case for move in membership.moves if not move.inwards}
        assert (membership.before, membership.after) == (then.members("a"), self.naive.members("a"))
        assert membership.kept == then.members("a") - left
        assert all(membership.kept <= later.members("a") for at, later in self.past if at >= position)

    @invariant()
    def all_agree(self):
        expected = self.naive.table()
        assert table(self.engine) == expected
        assert self.engine.position == len(self.naive.types)
        for target in self.naive.model["targets"]:
            rows = [row for (_, each), row in expected.items() if each == target]
            regions = self.engine.regions(target)
            assert Counter(accept=regions.accept, defer=regions.defer, reject=regions.reject) == Counter(
                r[0] for r in rows
            )
            assert (regions.lower, regions.upper) == (sum(r[5] for r in rows), sum(r[6] for r in rows))
            assert regions.blocks == len({self.naive.key(case["values"]) for case in self.naive.cases.values()})
        with trisect.connect(self.path, read_only=True) as reopened:
            assert reopened.cases() == self.engine.cases()
            # Being read-only, it rebuilds into tables of its own and leaves the incremental ones to go on.
            reopened.rebuild()
            assert reopened.cases() == self.engine.cases()
            assert reopened.verify().ok

    def rebuilding_in_place_gives_the_same_rows(self):
        def rows():
            names = sql(self.path, "SELECT name FROM sqlite_master WHERE type = 'table'")
            return {name: sql(self.path, f"SELECT * FROM {name}") for (name,) in names}

        before = rows()
        self.engine.rebuild()
        assert rows() == before


@pytest.mark.parametrize("cramped", [False, True])
def test_the_engine_equals_the_naive_model(cramped):
    """Cramped, the fold must write and forget its working copy all the time."""
    SEEN.clear()
    limits = {"BATCH": 2, "_KEPT_BYTES": 1} if cramped else {"BATCH": 5_000}
    with (
        patch.multiple("trisect.projections.storage.workspace", **limits),
        patch("trisect.projections.fold._TIDY_EVERY", 1),
    ):
        examples = settings().max_examples // 6
        run_state_machine_as_test(Machine, settings=settings(max_examples=examples, stateful_step_count=40))
    reasons = {"own", "peer", "panel", "model", "fit", "assessment"}
    assert set(+SEEN) == {*TYPES, *reasons, "refused", "fired", "late"} - {"erased"}  # Erasure has its own tests.
