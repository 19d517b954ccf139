"""Random events of every kind. After each, the engine equals the naive model, a reopened log and a rebuilt one."""

import random
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from naive import Naive, Refused
from support import cards, precedent_counts, scorecard_fits, sql, table, types

import trisect
from trisect.events.vocabulary import TYPES

START = datetime(2020, 1, 1, tzinfo=UTC)
# For the repeatable profile. Hypothesis would otherwise hash Machine's source, and try other events after every edit.
SEED = 0x357E0ADCDAC4D12FA53B5007904AC5A85036B642EC18B4D2C5E1856B999F1009D5597C29CD6479B99F92485F7E02E2D7
# What the run has met: types of event, reasons for a change, and the rarer things that a step can do.
SEEN = Counter()

one = st.sampled_from


def fields(required=None, **optional):
    """Dicts with every required field and some of the optional ones."""
    return st.fixed_dictionaries(required or {}, optional=optional)


def event(kind, required=None, **optional):
    return fields({"type": st.just(kind), **(required or {})}, **optional)


def merged(first, second):
    return st.builds(dict.__or__, first, second)


# Cases and conditions

cases = {"case": one("ABCDEFGHIJKLMNOPQRST")}
targets = one(["a", "a", "a", "b", "c"])
values = fields(
    colour=one(["red", " RED", "blue", "Straße", "strasse", None]),
    size=one([0, 1, 1.5, "2", 2, 3, 7, None]),
    flag=one([0, 1, 1.0, "1", "x"]),
)
wheres = one(
    [
        {},
        {"colour": "red"},
        {"colour": ["blue", None]},
        {"size": {"at_least": 2}},
        {"flag": 1, "colour": "red"},
    ]
)
shares = one([0, "1/4", 0.3, "1/3", 0.5, 0.6, "2/3", 1])
vias = one(["big", "calm", "flagged", "appeal"])


# Reviewers


def accepting_and_rejecting_differ(losses):
    return any(least < most for least, _, most in losses)


def stance_from_losses(losses):
    """Takes the losses on a member and those on a non-member, each from least to most."""
    (pp, bp, np), (nn, bn, pn) = losses
    return {"losses": {"accept": [pp, pn], "defer": [bp, bn], "reject": [np, nn]}}


def stance_from_thresholds(thresholds):
    alpha, beta = thresholds
    return {"thresholds": {"alpha": alpha, "beta": beta}}


reviewers = {"reviewer": one(["p", "q", "r"])}
rising = st.lists(one([0, 0.1, 0.5, 1, 2, 5]), min_size=3, max_size=3).map(sorted)
stances = st.one_of(
    st.tuples(rising, rising).filter(accepting_and_rejecting_differ).map(stance_from_losses),
    one([(1, 0), (0.6, 0.3), ("2/3", "1/3"), (0.5, 0.5), (0.3, 0.25), (0.9, 0.6)]).map(stance_from_thresholds),
)
exceptions = st.lists(merged(stances, fields(where=wheres, target=targets)), max_size=2)


# Models

estimators = one(
    [
        {"kind": "blended", "floor": 1},
        "ratio",
        "scorecard",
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
EACH_TRANSFER = [{via: transfer} for via, transfer in TRANSFERS.items()]
precedent_settings = fields(
    {"decide_at": one(["0d", "36h", "2d"])},
    settled=one([0.5, 0.9, 1]),
    unobserved_after=one([[], ["accept"], ["defer", "reject"]]),
)
model_changes = st.one_of(
    fields({"estimator": estimators}),
    fields({"policy": policies}),
    fields({"use": one([None, ["colour"], ["size", "colour"], ["flag"], []])}),
    fields({"attributes": one([{"size": {"cuts": [2]}}, {"size": {"cuts": [1, 2, 5]}}, {"size": {"cuts": None}}])}),
    fields({"attributes": one([{"flag": {"cuts": [1]}}, {"colour": {"exact": True}}, {"colour": {"exact": False}}])}),
    fields({"targets": one([["b"], ["c"], {"a": {"direction": "in-only"}}, {"b": {"direction": "in-only"}}])}),
    fields({"transfers": one([{"big": None}, *EACH_TRANSFER])}),
    fields({"horizon": st.just("4d")}),
    fields({"attributes": one([{"flag": {"protected": True}}, {"flag": {"protected": False}}])}),
    precedent_settings,
)


def first_model(choices, several_targets, with_transfers):
    model = choices | {
        "targets": ["a"],
        "attributes": {"colour": {}, "size": {"cuts": [2, 5]}, "flag": {}},
        "transfers": {},
    }
    if several_targets:
        model["targets"].append("b")
    if with_transfers:
        model["transfers"] = dict(TRANSFERS)
        if not several_targets:
            del model["transfers"]["flagged"]  # It leads into b.
    return model


# Events

openings = event("opened", cases | {"values": values}, outcome=one(["a", "outside", "a", "outside", "b", "pending"]))
revisions = event("revised", cases | {"values": values}, corrects=st.booleans())
migrations_in = event("migrated_in", cases, via=vias, target=targets, values=values)
migrations_out = event("migrated_out", cases, via=vias, values=values)
withdrawals = event("withdrawn", cases)
actions = event("acted", cases | {"decision": one(["accept", "defer", "reject"])}, target=targets, note=st.just("why"))
joinings = merged(event("reviewer_joined", reviewers, weight=one([1, 3, 0.5]), exceptions=exceptions), stances)
amendments = merged(
    event("reviewer_amended", reviewers, weight=one([2, 0.25]), exceptions=exceptions),
    st.just({}) | stances,
)
leavings = event("reviewer_left", reviewers)
assessments = event("assessed", {"probability": shares | st.none()}, where=wheres, target=targets)
configurings = model_changes.map(lambda change: {"type": "configured", **change})
fits = event("fitted")
clock_advances = event("clock_advanced")

# Taken in turn, so that every run meets every kind of event.
TURNS = [
    revisions,
    assessments,
    migrations_in,
    configurings,
    openings,
    amendments,
    migrations_out,
    actions,
    configurings,
    revisions,
    joinings,
    assessments,
    migrations_in,
    clock_advances,
    withdrawals,
    configurings,
    openings,
    fits,
    migrations_out,
    revisions,
    leavings,
    amendments,
]
days = one([0, 1, 1, 2, 3, -2])
picks = one(range(7))
LEAVE_AS_DRAWN = 6


def crowd(seed):
    """Enough cases for a scorecard, of which red ones and big ones are more often members; then an intervention."""
    chance = random.Random(seed)
    events = []
    for number in range(36):
        colour = chance.choice(["red", "blue"])
        size = chance.choice([1, 1.5, 2, 7, None])
        risk = {"red": 0.7, "blue": 0.2}[colour] + (size or 0) / 30
        outcome = "a" if chance.random() < risk else "outside"
        known = {"colour": colour, "size": size, "flag": number % 2}
        events.append({"type": "opened", "case": f"earlier {number}", "values": known, "outcome": outcome})
    events.append({"type": "opened", "case": "refused", "values": {}})
    events.append({"type": "acted", "case": "refused", "target": "a", "decision": "accept", "note": "why"})
    return events


def likelier(event, pick, naive):
    """The event, changed to name things that are there unless `pick` says not to, so that most events apply."""
    if pick == LEAVE_AS_DRAWN:
        return event
    event = dict(event)
    for field, names in known_names(event, naive).items():
        if names:
            event[field] = names[pick % len(names)]
    lifts_an_assessment = event["type"] == "assessed" and event["probability"] is None
    if lifts_an_assessment and naive.assessments:
        event |= naive.assessments[pick % len(naive.assessments)]
        event["probability"] = None
    return event


def known_names(event, naive):
    """For each field that must name something existing, the names that it could take."""
    known = {}
    if "case" in event and event["type"] != "opened":
        newest_first = list(reversed(naive.cases))
        pending = [case for case in newest_first if naive.cases[case].outcome == "pending"]
        known["case"] = pending[:3] + newest_first
    if event["type"] in ("reviewer_amended", "reviewer_left"):
        known["reviewer"] = list(naive.reviewers)
    if event["type"] in ("migrated_in", "acted", "assessed"):
        declared = list(naive.model.targets)
        if len(declared) > 1 or "target" in event:
            known["target"] = declared
    return known


def note_what_was_seen(receipt):
    SEEN.update(types(receipt))
    SEEN.update(change.reason for change in receipt.changes)
    for step in receipt.steps:
        if any(caused.type.startswith("migrated") for caused in step.events[1:]):
            SEEN["fired"] += 1
        if step.late:
            SEEN["late"] += 1
        if getattr(step.events[0], "unobserved", False):
            SEEN["unobserved"] += 1
    for fit in scorecard_fits(receipt.steps).values():
        SEEN.update(fit["precedents"].keys() & {"unsettled", "too_soon"})
        if fit["scorecards"]:
            SEEN["card"] += 1


def stored_rows(path):
    names = sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name: sql(path, f"SELECT * FROM {name}") for (name,) in names}


# Scores and amounts. The size serves as an amount too, so that one attribute is both in use and read.

GIVEN = {"kind": "given", "attribute": "score"}
PER_SIZE = {"per": "size", "rate": 0.5}
PER_SCORE = {"per": "score", "rate": 4}
LOSSES_BY_CASE = [
    {"accept": 2, "defer": 0.6, "reject": PER_SIZE},
    {"accept": PER_SCORE, "defer": {"per": "size", "rate": 0.1}, "reject": PER_SIZE},
    {"accept": [1, 3], "defer": [1.5, 1], "reject": [PER_SIZE, 0]},
    {"accept": [1, PER_SCORE], "defer": [PER_SIZE, 1], "reject": [3, 1]},
]


def with_numbers(event, chance):
    """The event, often with a score among its values, with losses that go by the case, or adopting given."""
    event = dict(event)
    if "values" in event and chance.random() < 0.8:
        score = 1.5 if chance.random() < 0.03 else chance.choice([0, 0.1, 0.3, "1/3", 0.5, "0.5", 0.6, 1, None])
        event["values"] = event["values"] | {"score": score}
    if event.keys() & {"losses", "thresholds"} and chance.random() < 0.6:
        event.pop("thresholds", None)
        event["losses"] = chance.choice(LOSSES_BY_CASE)
    if "exceptions" in event:
        event["exceptions"] = [with_numbers(exception, chance) for exception in event["exceptions"]]
    if "estimator" in event and chance.random() < 0.3:
        event["estimator"] = GIVEN
    return event


class Machine(RuleBasedStateMachine):
    """Gives the same events to a log on disk, to the naive model and, one at a time, to a log in memory."""

    engine = None
    with_a_card = False
    reads_numbers = False

    @initialize(
        model=fields({"estimator": estimators, "policy": policies}, horizon=one(["3d", None])),
        several=st.booleans(),
        transfers=st.booleans(),
        first=st.lists(openings, min_size=4, max_size=20, unique_by=lambda opening: opening["case"]),
        panel=st.lists(joinings, min_size=1, max_size=3),
        scorecard=precedent_settings,
    )
    def start(self, model, several, transfers, first, panel, scorecard):
        if self.with_a_card:
            model = model | scorecard | {"estimator": "scorecard"}
        model = first_model(model, several_targets=several, with_transfers=transfers)
        self.chance = random.Random(len(first) + 100 * len(panel))
        if self.reads_numbers:
            model["attributes"]["score"] = {}
            model["use"] = ["colour", "size", "flag"]
            if not several and not self.with_a_card and self.chance.random() < 0.5:
                model["estimator"] = GIVEN
        self.folder = Path(tempfile.mkdtemp())
        self.path = self.folder / "log.db"
        self.engine = trisect.create(self.path, model)
        self.naive = Naive(model)
        self.one_by_one = trisect.create(":memory:", model)
        self.day = 0
        self.turn = len(first)
        self.past = []  # The position and the naive model after each accepted batch.
        if self.with_a_card:
            self.append([self.dated(event, days_later=1) for event in crowd(seed=len(first))])
        for event in first + panel:
            self.append([self.dated(event, days_later=1)])

    def teardown(self):
        if self.engine:
            self.engine.close()
            shutil.rmtree(self.folder)

    @rule(data=st.data(), size=one([1, 1, 1, 2, 3]), extra=one(["look back", "reconnect", "rebuild", None]))
    def act(self, data, size, extra):
        self.append([self.next_event(data) for _ in range(size)])
        self.check_classify(data.draw(values))
        if extra == "look back":
            self.check_the_past(data.draw(st.integers(0, 100)))
        elif extra == "reconnect":
            self.engine.close()
            self.engine = trisect.connect(self.path)
        elif extra == "rebuild":
            self.check_rebuilding_in_place()

    def next_event(self, data):
        kind = TURNS[self.turn % len(TURNS)]
        self.turn += 1
        event = data.draw(kind)
        event = likelier(event, data.draw(picks), self.naive)
        return self.dated(event, days_later=data.draw(days))

    def dated(self, event, days_later):
        self.day += days_later
        if self.reads_numbers:
            event = with_numbers(event, self.chance)
        return event | {"at": START + timedelta(days=self.day)}

    def append(self, events):
        """The engine refuses what the naive model refuses, and records what it records."""
        before = self.naive
        try:
            receipt = self.engine.append(*events)
        except trisect.InvalidInput:
            SEEN["refused"] += 1
            with pytest.raises(Refused):
                before.append(*events, cards=self.cards_taken_back(events))
            return
        self.naive = before.append(*events, cards=cards(receipt.steps))
        assert types(receipt) == self.naive.types[len(before.types) :]
        expected_counts = self.naive.precedent_counts.items()
        assert precedent_counts(receipt.steps) == {at: counts for at, counts in expected_counts if at > receipt.start}
        assert receipt.changes == self.changes_one_by_one(events)
        note_what_was_seen(receipt)
        if len(receipt.steps) == 1:
            self.check_changes(receipt.changes, before, events[0])
        self.past.append((receipt.position, self.naive))

    def cards_taken_back(self, events):
        """Those of a refused batch, learnt again on a copy. Whether an action needs a note can depend on them."""
        export = self.folder / "copy.jsonl"
        self.one_by_one.export(export)
        steps = []
        with trisect.restore(":memory:", export) as copy, suppress(trisect.InvalidInput):
            for event in events:
                steps.extend(copy.append(event).steps)
        return cards(steps)

    def changes_one_by_one(self, events):
        changes = []
        for event in events:
            changes.extend(self.one_by_one.append(event).changes)
        return tuple(changes)

    def check_changes(self, changes, before, event):
        """Each case whose decision moved is counted once, in its block. Only the event's own case is named."""
        old_table = before.table()
        blocks = {verdict.case: verdict.block for verdict in self.engine.cases()}
        expected = Counter()
        for (case, target), row in self.naive.table().items():
            if case not in before.cases:
                old_decision = before.decision(self.naive.cases[case].values, target)
            elif (case, target) in old_table:
                old_decision = old_table[case, target].decision
            else:
                old_decision = "defer"  # The target is new.
            if old_decision != row.decision:
                named = case if case == event.get("case") else None
                expected[target, blocks[case], old_decision, row.decision, named] += 1
        reported = {
            (change.target, change.block, change.before, change.after, change.case): change.cases for change in changes
        }
        assert reported == expected

    def check_classify(self, probe):
        if probe.get("flag") == "x":  # Not a number, and by now flag may have cuts.
            return
        classified = self.engine.classify(probe, "a")
        assert classified.decision == self.naive.decision(probe, "a")
        assert classified.probability == self.naive.probability(probe, "a")

    def check_the_past(self, pick):
        points = self.past or [(self.engine.position, self.naive)]
        position, then = points[pick % len(points)]
        assert table(self.engine.as_of(position)) == then.table()

        membership = self.engine.membership(position, "a")
        left = {move.case for move in membership.moves if not move.inwards}
        assert membership.before == then.members("a")
        assert membership.after == self.naive.members("a")
        assert membership.kept == then.members("a") - left
        for later_position, later in self.past:
            if later_position >= position:
                assert membership.kept <= later.members("a")

    def check_rebuilding_in_place(self):
        before = stored_rows(self.path)
        self.engine.rebuild()
        assert stored_rows(self.path) == before

    @invariant()
    def all_agree(self):
        expected = self.naive.table()
        assert table(self.engine) == expected
        assert self.engine.position == len(self.naive.types)
        for target in self.naive.model.targets:
            rows = [expected[case, target] for case in self.naive.cases]
            self.check_regions(target, rows)
        self.check_reopened()

    def check_regions(self, target, rows):
        regions = self.engine.regions(target)
        sizes = Counter(accept=regions.accept, defer=regions.defer, reject=regions.reject)
        assert sizes == Counter(row.decision for row in rows)
        assert regions.lower == sum(row.lower for row in rows)
        assert regions.upper == sum(row.upper for row in rows)
        blocks = {self.naive.whole_block(case.values) for case in self.naive.cases.values()}
        assert regions.blocks == len(blocks)

    def check_reopened(self):
        with trisect.connect(self.path, read_only=True) as reopened:
            assert reopened.cases() == self.engine.cases()
            # Being read-only, it rebuilds into tables of its own and leaves the incremental ones to go on.
            reopened.rebuild()
            assert reopened.cases() == self.engine.cases()
            assert reopened.verify().ok


class ScorecardMachine(Machine):
    """Begins under the scorecard, with enough cases to learn one from."""

    with_a_card = True


class NumbersMachine(Machine):
    """Its cases have scores, and its losses often go by the case."""

    reads_numbers = True


class ScorecardNumbersMachine(ScorecardMachine):
    """The same, under the scorecard."""

    reads_numbers = True


@pytest.mark.parametrize(
    ("machine", "cramped"),
    [
        (Machine, False),
        (Machine, True),
        (ScorecardMachine, True),
        (NumbersMachine, True),
        (ScorecardNumbersMachine, False),
    ],
)
@pytest.mark.slow
def test_the_engine_equals_the_naive_model(machine, cramped):
    """Cramped, the fold must write and forget its working copy all the time."""
    SEEN.clear()
    if settings().derandomize:
        seed(SEED)(machine)
    limits = {"BATCH": 2, "_KEPT_BYTES": 1} if cramped else {"BATCH": 5_000}
    with (
        patch.multiple("trisect.projections.storage.caches", **limits),
        patch("trisect.projections.fold._TIDY_EVERY", 1),
    ):
        examples = settings().max_examples // (25 if machine is ScorecardNumbersMachine else 6)
        run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=40))
    reasons = {"own", "peer", "panel", "model", "fit", "assessment"}
    expected = {*TYPES, *reasons, "refused", "fired", "late"} - {"erased", "repeated"}  # These have their own tests.
    if machine.with_a_card:
        expected |= {"card", "unsettled", "too_soon", "unobserved"}
        expected.remove("peer")  # Under a scorecard, one case's outcome moves another only by bringing a fit.
    if machine is ScorecardNumbersMachine:  # It is run only briefly.
        expected = {"card", "panel", "refused"}
    assert expected <= set(SEEN)
