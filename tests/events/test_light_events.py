"""The fold's quick way to read an event must agree with the full one, on sound bodies and on damaged ones."""

import json
import random

import pytest

from trisect.events.codec import decode, decode_lightly

SOUND = {
    "values": [{}, {"a": "é\0", "b": None, "c": 10**30, "d": 0.1, "e": 1e22, "f": -0.0}],
    "fires": [False],
    "replaces": [True],
    "unobserved": [True],
    "outcome": ["t"],
    "target": ["t"],
    "via": ["v"],
    "key": ["k"],
    "tag": ["x"],
    "never_a_field": [1],
}
ODD = [None, 1, "text", True, [], {"a": [1]}, {"a": True}, {"a": float("nan")}]


@pytest.mark.parametrize("kind", ["opened", "revised", "migrated_in", "migrated_out", "matured"])
def test_a_light_event_has_the_fields_of_the_full_one(kind):
    chance = random.Random(kind)
    taken = set()
    for _ in range(400):
        fields = {"case": chance.choice(["A"] * 20 + ODD)}
        for name in chance.sample(sorted(SOUND), chance.randrange(3)):
            fields[name] = chance.choice(SOUND[name] if chance.random() < 0.7 else ODD)
        body = json.dumps(fields)
        light = decode_lightly(kind, body)
        taken.add(light is not None)
        if light is None:
            continue
        for name, value in decode(kind, body):
            if name == "values" and value is not None:
                assert repr(dict(light.values)) == repr(dict(value))
            elif name != "at":
                assert getattr(light, name) == value
    assert taken == {True, False}
