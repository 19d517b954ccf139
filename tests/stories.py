"""Seeded random histories, with events of every kind. They are invented.

Tests rely on what particular seeds give, so the order of the random draws matters.
"""

import random
from datetime import UTC, datetime, timedelta

import trisect

START = datetime(2020, 1, 1, tzinfo=UTC)
ESTIMATORS = ["ratio", {"kind": "blended", "floor": 1, "strength": 2}, "naive-bayes"]
SCORECARD_SEEDS = (1001, 1002, 1004, 1009)
"""Their stories are under the scorecard: with one target or two, and with a horizon or none."""
CROWD = 45
"""So many earlier cases begin each of those stories, so that there is a card."""
STANCES = [
    {"thresholds": {"alpha": 0.6, "beta": 0.3}},
    {"thresholds": {"alpha": 0.5, "beta": 0.5}},
    {"losses": {"accept": 2, "defer": 0.7, "reject": 2}},
    {"losses": {"accept": 4, "defer": 1, "reject": 3}},
]
USES = [{"use": use} for use in (["colour"], ["size"], ["colour", "size"], [])]
OTHER_CHANGES = [
    *({"policy": policy} for policy in ("risky", "weighted", "conservative")),
    *({"attributes": {"size": {"cuts": cuts}}} for cuts in ([3], [2, 6], None)),
    {"targets": ["c"]},
]
CHANGES = [*USES, *({"estimator": estimator} for estimator in ESTIMATORS), *OTHER_CHANGES]
SCORECARD_CHANGES = [
    *USES,
    *({"decide_at": age} for age in ("0d", "1d", "3d")),
    *({"settled": share} for share in (0.5, 0.95)),
    {"attributes": {"secret": {"protected": True}}},
    *OTHER_CHANGES,
]


def seeds(count):
    """So many of the stories under the other estimators, and then those under the scorecard."""
    return [*range(count), *SCORECARD_SEEDS]


def story(seed, length=70, cases=12):
    """A model, and events that it accepts: `length` of them, after the crowd's if there is one."""
    chance = random.Random(seed)
    model = _model(seed)
    engine = trisect.create(":memory:", model)
    is_scored = seed in SCORECARD_SEEDS
    crowd = _crowd(chance, model["targets"]) if is_scored else []
    engine.append(*crowd)
    events = []
    day = 0
    while len(events) < length:
        person = chance.randrange(cases)
        target = chance.choice(list(engine.model.targets))
        day += chance.choice([0, 1, 1, 2, -1])
        event = _random_event(chance, person, target, len(events), SCORECARD_CHANGES if is_scored else CHANGES)
        if is_scored and event["type"] == "revised":
            event["corrects"] = chance.random() < 0.3
        event["at"] = START + timedelta(days=day)
        if accepted(engine, event):
            events.append(event)
    return model, crowd + events


def _model(seed):
    """The seed settles the estimator, whether there is a second target, and whether there is a horizon."""
    model = {
        "targets": ["a"],
        "attributes": {"colour": {}, "size": {"cuts": [3]}, "secret": {}},
        "use": ["colour", "size"],
        "estimator": ESTIMATORS[seed % 3],
        "transfers": {
            "big": {"into": "a", "when": {"size": {"at_least": 8}}},
            "calm": {"out_of": "a", "when": {"colour": "blue"}},
        },
        "horizon": None,
    }
    if seed in SCORECARD_SEEDS:
        model["estimator"] = "scorecard"
    if seed % 2 == 1:
        model["targets"].append("b")
    if seed % 5 == 4:
        model["horizon"] = "6d"
    return model


def _crowd(chance, targets):
    """Cases from the weeks before the story. Red ones and big ones are more often members; a few must wait to know."""
    events = []
    for number in range(CROWD):
        person = 100 + number
        at = START - timedelta(days=CROWD + 10 - number)
        values = {"colour": chance.choice(["red", "blue"]), "size": chance.choice([1, 2.25, 4, 7.5])}
        risk = {"red": 0.65, "blue": 0.15}[values["colour"]] + values["size"] / 30
        outcome = "a" if chance.random() < risk else chance.choice(["outside", *targets[1:]])
        case = {"case": f"person-{person}-x", "at": at}
        opening = {"type": "opened", **case, "values": values | {"secret": f"secret-{person}-x"}}
        if outcome == "outside" and number % 3 == 0:
            events += [opening, {"type": "migrated_out", **case, "at": at + timedelta(days=1)}]
        else:
            events.append(opening | {"outcome": outcome})
    return events


def _random_event(chance, person, target, so_far, changes):
    """An event of any kind, which may not apply. Each text about a person holds their number, to be searched for."""
    one = chance.choice
    case = {
        "case": f"person-{person}-x",
        "key": f"key-{person}-x{so_far}",
        "note": f"note-{person}-x",
        "by": f"clerk-{person}-x",
    }
    values = {
        "colour": one(["red", "RED ", "blue", None]),
        "size": one([1, 2.25, 4, 7.5, 9]),
        "secret": f"secret-{person}-x",
    }
    one_value = dict(chance.sample(sorted(values.items()), 1))
    joining_weight = 9 if so_far < 3 else 1  # So that most stories have a panel from the start.
    weighted = [
        (8, {"type": "opened", **case, "values": values, "outcome": one(["pending", "outside", target])}),
        (3, {"type": "revised", **case, "values": one_value}),
        (2, {"type": "migrated_in", **case, "target": target, "via": one([None, "appeal"])}),
        (2, {"type": "migrated_out", **case, "values": one([{}, one_value])}),
        (2, {"type": "acted", **case, "target": target, "decision": one(["accept", "defer", "reject"])}),
        (1, {"type": "withdrawn", **case}),
        (joining_weight, {"type": "reviewer_joined", "reviewer": one("pq"), **one(STANCES)}),
        (1, {"type": "reviewer_amended", "reviewer": one("pq"), **one(STANCES)}),
        (1, {"type": "assessed", "target": target, "probability": one([None, None, 0.9]), "where": {}}),
        (1, {"type": "configured", **one(changes)}),
        (1, {"type": one(["fitted", "clock_advanced"])}),
    ]
    candidates = []
    for weight, event in weighted:
        candidates += [event] * weight
    return one(candidates)


def accepted(engine, event):
    """Appends the event and returns its receipt, or None if it is refused."""
    try:
        return engine.append(event)
    except trisect.InvalidInput:
        return None


def told(seed, location=":memory:", first=(), **sizes):
    """An engine after the events `first` and a story, its model, and each event paired with its receipt."""
    model, events = story(seed, **sizes)
    engine = trisect.create(location, model)
    receipts = [(event, engine.append(event)) for event in (*first, *events)]
    return engine, model, receipts


def step_ends(receipts):
    """The last position of each step, given the pairs that `told` returns."""
    ends = []
    for _, receipt in receipts:
        ends.extend(step.position for step in receipt.steps)
    return ends
