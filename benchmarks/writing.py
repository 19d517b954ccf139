"""Appending."""

import itertools
import os
import random
import shutil
import sys
from pathlib import Path

import pandas
from bench import SHAPES, Bench
from contenders import Bare, Ours, Peer, fill
from measure import Cost, apart, in_turn, process, show, timed
from workload import Incidents, Workload, reviewer

import trisect


def append(bench: Bench) -> None:
    print("Batched appends: eventsourcing's time over ours, so more is better")
    for (shape, values_each), events in itertools.product(SHAPES.items(), (1e5, 1e6)):
        logs, count = bench.filled(events, values_each), bench.size(events)
        ours, peers = (os.path.getsize(path) // count for path in logs[:2])
        more = f"ours in {logs.our_cost.megabytes:.0f} MB; {ours} and its {peers} bytes an event"
        show(f"{count:,} events, {shape}", logs.peer_cost, logs.our_cost, more)
    if (file := bench.data / "histories" / "incident_event_log.csv.gz").exists() and bench.scale >= 1:
        ours, peers = fill({Ours: bench.new_file(), Peer: bench.new_file()}, Incidents(file))
        show(f"the incident log, {sum(1 for _ in Incidents(file).facts()):,} events", peers, ours)


def single(bench: Bench) -> None:
    print(f"One durable append, {(count := bench.size(2e4)):,} times: our time over theirs, so less is better")
    ours, peers, floor = fill({each: bench.new_file() for each in (Ours, Peer, Bare)}, Workload(count), batch=1)
    show("over eventsourcing", ours, peers)
    show("over bare sqlite3", ours, floor)


def _changing(path: str, cases: int) -> list[Cost]:
    chance, names = random.Random(2), Workload(0).names
    rows = [[*chance.choices(("v0", "v1"), k=len(names)), chance.random() < 0.5] for _ in range(cases)]
    frame = pandas.DataFrame(rows, columns=[*names, "member"]).astype(dict.fromkeys(names, "category"))

    def recompute(case: int) -> object:
        frame.loc[case, "a0"] = chance.choice(("v0", "v1"))
        shares = frame.groupby(names, observed=True)["member"].mean()
        return shares[tuple(frame.loc[case, names])] >= 0.6

    def change(case: int) -> object:
        engine.append({"type": "revised", "case": f"c{case}", "values": {"a0": chance.choice(("v0", "v1"))}})
        return engine.decide(f"c{case}").decision

    with trisect.create(path, Workload(0).model()) as engine:
        engine.append(reviewer("r", 5))
        for start in range(0, cases, 10_000):
            engine.append(
                *(
                    {
                        "type": "opened",
                        "case": f"c{case}",
                        "values": dict(zip(names, row, strict=False)),
                        "outcome": "t0" if row[-1] else "outside",
                    }
                    for case, row in enumerate(rows[start : start + 10_000], start)
                )
            )

        def several() -> Cost:
            cost = timed(lambda: [change(chance.randrange(cases)) for _ in range(50)])
            return Cost(cost.wall / 50, cost.cpu / 50, 0)

        return in_turn(15, lambda: timed(recompute, chance.randrange(cases)), several)


def change(bench: Bench) -> None:
    print("A durable change and the new decision: a pandas group-by's time over ours")
    show(f"{bench.size(1e6):,} cases", *apart(_changing, bench.new_file(), bench.size(1e6)))


def _joining(path: str) -> list[Cost]:
    numbers = itertools.count()
    with trisect.connect(path) as engine:

        def join() -> Cost:
            cost = timed(engine.append, reviewer(name := f"new{next(numbers)}", 3))
            engine.append({"type": "reviewer_left", "reviewer": name})
            return cost

        return in_turn(200, join, lambda: timed(engine.append, {"type": "opened", "case": f"new{next(numbers)}"}))


def panel(bench: Bench) -> None:
    print("A reviewer joins: its time over an ordinary append's")
    copy = shutil.copy(bench.filled(1e6, 10).ours, bench.new_file())
    show(f"{bench.size(5e5):,} blocks", *apart(_joining, copy))


def _write_alone(location: str, name: str, count: int, batch: int) -> Cost:
    with trisect.connect(location) as engine:
        events = [{"type": "opened", "case": f"{name}{n}", "values": {"a0": n % 7}} for n in range(count * batch)]
        return timed(lambda: [engine.append(*events[start : start + batch]) for start in range(0, len(events), batch)])


def _writers(location: str, writers: int, count: int, batch: int) -> float:
    """Events a second, between them."""
    trisect.create(location, Workload(0).model()).close()
    pools = [process() for _ in range(writers)]
    for pool in pools:
        pool.submit(_write_alone, location, f"warm{id(pool)}-", 1, 1).result()
    done = [pool.submit(_write_alone, location, f"w{id(pool)}-", count // writers, batch) for pool in pools]
    longest = max(each.result().wall for each in done)
    for pool in pools:
        pool.shutdown()
    return count // writers * writers * batch / longest


def postgres(bench: Bench) -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from server import Server

    if not Server.programs():
        print("PostgreSQL is not installed, so it is left out")
        return
    print("PostgreSQL on a local socket: its rate over a SQLite file's, by wall time")
    with Server() as server:
        for (count, batch), writers in itertools.product(((bench.size(4_000), 1), (bench.size(200), 200)), (1, 4)):
            theirs, files = (_writers(place, writers, count, batch) for place in (server.new_url(), bench.new_file()))
            print(f"  {writers} writing batches of {batch}: {theirs / files:.2f}× ({theirs:,.0f} and {files:,.0f} /s)")
