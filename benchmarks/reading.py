"""Replaying, verifying, asking and starting."""

import itertools
import random
import shutil
import sys
from functools import partial
from pathlib import Path

from bench import SHAPES, Bench
from contenders import Ours, Peer, fill
from measure import Cost, apart, command, in_turn, middle, show, timed
from workload import Workload

import trisect

TRISECT = Path(sys.executable).with_name("trisect")
EMPTY_APP = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: None); app()"


def ask(path: str, question: str, *arguments: object) -> Cost:
    with trisect.connect(path) as engine:
        return timed(getattr(engine, question), *arguments)


def _chain(path: str) -> Cost:
    with trisect.connect(path) as engine:
        return timed(engine.verify, events_only=True)


def _peer_replay(path: str) -> Cost:
    return timed(Peer(path).replay)


def replay(bench: Bench) -> None:
    print("Replays: the time of eventsourcing's unchecked replay into memory over ours, so more is better")
    for (shape, values_each), events in itertools.product(SHAPES.items(), (1e5, 1e6)):
        logs = bench.filled(events, values_each)
        copy = shutil.copy(logs.ours, bench.new_file())
        measures = (ask, copy, "rebuild"), (_peer_replay, logs.peers), (ask, logs.ours, "verify"), (_chain, logs.ours)
        rebuilt, peers, verified, chained = in_turn(
            3 if events < 1e6 else 1, *(partial(apart, *each) for each in measures)
        )
        for what, ours in (("rebuild", rebuilt), ("verify", verified), ("the chain alone", chained)):
            show(f"{bench.size(events):,} events, {shape}, {what}", peers, ours)
        Path(copy).unlink()


def _one_case(path: str, cases: int) -> dict[str, Cost]:
    chance = random.Random(3)
    with trisect.connect(path) as engine:
        end, asked = engine.position, [chance.randrange(cases) for _ in range(500)]
        return {
            "a decision": middle(timed(engine.decide, f"c{case}") for case in asked[:100]),
            "a past decision": middle(
                timed(
                    lambda c, point: engine.as_of(point).decide(f"c{c}"),
                    case,
                    chance.randint(min(end, 2 * case + 200), end),
                )
                for case in asked[100:300]
            ),
            "a history": middle(timed(engine.history, f"c{case}") for case in asked[300:]),
        }


def _connect_and_decide(path: str) -> None:
    with trisect.connect(path) as engine:
        engine.decide("c3")


def cases(bench: Bench) -> None:
    print("One case, in a large log over a small one")
    small, tiny = bench.new_file(), bench.new_file()
    fill({Ours: small}, Workload(bench.size(1e4)))
    fill({Ours: tiny}, Workload(1_000))
    few = apart(_one_case, small, bench.size(1e4) // 2)
    for shape, values_each in SHAPES.items():
        for what, cost in apart(_one_case, bench.filled(1e6, values_each).ours, bench.size(1e6) // 2).items():
            show(f"{what}, {bench.size(1e6):,} events, {shape}, over {bench.size(1e4):,}", cost, few[what])
    large = bench.filled(1e6).ours
    show(
        "connecting and deciding",
        *in_turn(300, *(partial(timed, _connect_and_decide, each) for each in (large, small))),
    )
    rounds = max(1, bench.size(1500) // 100)
    show(
        "explain from a cold start, over 1,000 events",
        *in_turn(rounds, *(partial(command, TRISECT, "explain", each, "c3") for each in (large, tiny))),
    )
    show(
        "--help over an empty typer app's",
        *in_turn(
            rounds, partial(command, TRISECT, "--help"), partial(command, sys.executable, "-c", EMPTY_APP, "--help")
        ),
    )
