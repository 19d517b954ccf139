"""Seeded random histories, with events of every kind. They are invented."""

import random
from datetime import UTC, datetime, timedelta

import trisect

ESTIMATORS = ["ratio", {"kind": "blended", "floor": 1, "strength": 2}, "naive-bayes"]
STANCES = [
    {"thresholds": {"alpha": 0.6, "beta": 0.3}},
    {"thresholds": {"alpha": 0.5, "beta": 0.5}},
    {"losses": {"accept": 2, "defer": 0.7, "reject": 2}},
    {"losses": {"accept": 4, "defer": 1, "reject": 3}},
]
CHANGES = [
    *({"use": use} for use in (["colour"], ["size"], ["colour", "size"], [])),
    *({"estimator": each} for each in ESTIMATORS),
    *({"policy": each} for each in ("risky", "weighted", "conservative")),
    *({"attributes": {"size": {"cuts": cuts}}} for cuts in ([3], [2, 6], None)),
    {"targets": ["c"]},
]


def story(seed, length=70, cases=12):
    """A model, and events that it accepts."""
    chance = random.Random(seed)
    one = chance.choice
    model = {
        "targets": ["a", "b"][: 1 + seed % 2],
        "attributes": {"colour": {}, "size": {"cuts": [3]}, "secret": {}},
        "use": ["colour", "size"],
        "estimator": ESTIMATORS[seed % 3],
        "transfers": {
            "big": {"into": "a", "when": {"size": {"at_least": 8}}},
            "calm": {"out_of": "a", "when": {"colour": "blue"}},
        },
        "horizon": "6d" if seed % 5 == 4 else None,
    }
    engine, events, day = trisect.create(":memory:", model), [], 0
    while len(events) < length:
        number, target = chance.randrange(cases), one(list(engine.model.targets))
        case, day = {"case": f"person-{number}-x"}, day + one([0, 1, 1, 2, -1])
        case |= {"key": f"key-{number}-x{len(events)}", "note": f"note-{number}-x", "by": f"clerk-{number}-x"}
        values = {"colour": one(["red", "RED ", "blue", None]), "size": one([1, 2.25, 4, 7.5, 9])}
        values["secret"] = f"secret-{number}-x"
        some = dict(chance.sample(sorted(values.items()), 1))
        event = one(
            [
                *[{"type": "opened", **case, "values": values, "outcome": one(["pending", "outside", target])}] * 8,
                *[{"type": "revised", **case, "values": some}] * 3,
                *[{"type": "migrated_in", **case, "target": target, "via": one([None, "appeal"])}] * 2,
                *[{"type": "migrated_out", **case, "values": one([{}, some])}] * 2,
                *[{"type": "acted", **case, "target": target, "decision": one(["accept", "defer", "reject"])}] * 2,
                {"type": "withdrawn", **case},
                *[{"type": "reviewer_joined", "reviewer": one("pq"), **one(STANCES)}] * (9 if len(events) < 3 else 1),
                {"type": "reviewer_amended", "reviewer": one("pq"), **one(STANCES)},
                {"type": "assessed", "target": target, "probability": one([None, None, 0.9]), "where": {}},
                {"type": "configured", **one(CHANGES)},
                {"type": one(["fitted", "clock_advanced"])},
            ]
        ) | {"at": datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=day)}
        if accepted(engine, event):
            events.append(event)
    return model, events


def accepted(engine, event):
    try:
        return engine.append(event)
    except trisect.InvalidInput:
        return None


def told(seed, location=":memory:", first=(), **sizes):
    """An engine after a story, and the story's events with their receipts."""
    model, events = story(seed, **sizes)
    engine = trisect.create(location, model)
    return engine, model, [(event, engine.append(event)) for event in (*first, *events)]


def step_ends(receipts):
    return [step.position for _, receipt in receipts for step in receipt.steps]
