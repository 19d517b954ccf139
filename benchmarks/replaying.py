"""Rebuilding and verifying a log, beside eventsourcing's replay."""

from functools import partial

from bench import LOGS, Bench
from contenders import Peer
from measure import Cost, apart, in_turn, show, timed

import trisect


def replay(bench: Bench) -> None:
    """Our three ways to go through a whole log, beside eventsourcing's replay."""
    print("Replays: the time of eventsourcing's unchecked replay into memory over ours, so more is better")
    for shape, events, values_each in LOGS:
        logs = bench.filled(events, values_each)
        with bench.copy_of(logs.ours) as copy:
            rebuilding, peers, verifying, checking_chain = in_turn(
                3 if events < 1e6 and bench.scale >= 1 else 1,
                partial(apart, _rebuild, copy),
                partial(apart, _peer_replay, logs.peers),
                partial(apart, _verify, logs.ours),
                partial(apart, _verify_chain, logs.ours),
            )
        log = f"{bench.size(events):,} events, {shape}"
        show(f"{log}, rebuild", peers, rebuilding, f"ours in {rebuilding.megabytes:.0f} MB")
        show(f"{log}, verify", peers, verifying, f"ours in {verifying.megabytes:.0f} MB")
        show(f"{log}, the chain alone", peers, checking_chain)


def _rebuild(path: str) -> Cost:
    with trisect.connect(path) as engine:
        return timed(engine.rebuild)


def _verify(path: str) -> Cost:
    with trisect.connect(path) as engine:
        return timed(engine.verify)


def _verify_chain(path: str) -> Cost:
    with trisect.connect(path) as engine:
        return timed(engine.verify, events_only=True)


def _peer_replay(path: str) -> Cost:
    return timed(Peer(path).replay)
