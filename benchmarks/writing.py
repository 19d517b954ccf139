"""Appending: in batches, one event at a time, and from several processes at once."""

import itertools
import os
import random
import sys
from pathlib import Path

import pandas
from bench import LOGS, Bench
from contenders import Bare, Ours, Peer, fill
from measure import Cost, apart, in_turn, process, show, timed
from workload import Incidents, Workload, reviewer

import trisect

_USUAL = Workload(events=0)
"""For its model and the names of its attributes."""
_VALUES = [f"v{number}" for number in range(_USUAL.values_each)]
_CHANGES_IN_A_TURN = 50


def append(bench: Bench) -> None:
    """Appending a thousand events at a time, beside eventsourcing."""
    print("Batched appends: eventsourcing's time over ours, so more is better")
    for shape, events, values_each in LOGS:
        logs = bench.filled(events, values_each)
        count = bench.size(events)
        our_bytes = os.path.getsize(logs.ours) // count
        peer_bytes = os.path.getsize(logs.peers) // count
        more = f"ours in {logs.our_cost.megabytes:.0f} MB; {our_bytes} and its {peer_bytes} bytes an event"
        show(f"{count:,} events, {shape}", logs.peer_cost, logs.our_cost, more)

    incidents = Incidents(bench.data / "histories" / "incident_event_log.csv.gz")
    if incidents.file.exists() and bench.scale >= 1:
        ours, peers = fill({Ours: bench.new_file(), Peer: bench.new_file()}, incidents)
        count = sum(1 for _ in incidents.facts())
        show(f"the incident log, {count:,} events", peers, ours)


def single(bench: Bench) -> None:
    """Appending one event at a time, beside eventsourcing and bare sqlite3."""
    count = bench.size(1e4)
    print(f"One durable append, {count:,} times: our time over theirs, so less is better")
    paths = {contender: bench.new_file() for contender in (Ours, Peer, Bare)}
    ours, peers, bare = fill(paths, Workload(count), batch=1)
    show("over eventsourcing", ours, peers)
    show("over bare sqlite3", ours, bare)


def change(bench: Bench) -> None:
    """Revising a case and deciding it again, beside working out every block afresh with pandas."""
    print("A durable change and the new decision: a pandas group-by's time over ours")
    cases = bench.size(1e6) // 2
    with bench.copy_of(bench.filled(1e6).ours) as copy:
        with_pandas, ours = apart(_time_changes, copy, cases)
    show(f"{cases:,} cases", with_pandas, ours)


def _time_changes(path: str, cases: int) -> list[Cost]:
    chance = random.Random(2)
    names = _USUAL.names
    rows = []
    for _ in range(cases):
        values = chance.choices(_VALUES, k=len(names))
        is_member = chance.random() < 0.5
        rows.append([*values, is_member])
    frame = pandas.DataFrame(rows, columns=[*names, "member"]).astype(dict.fromkeys(names, "category"))

    def change_frame(case: int) -> object:
        frame.loc[case, "a0"] = chance.choice(_VALUES)
        shares = frame.groupby(names, observed=True)["member"].mean()
        block = tuple(frame.loc[case, names])
        return shares[block] >= 0.6

    def change_log(times: int) -> None:
        for _ in range(times):
            case = f"c{chance.randrange(cases)}"
            engine.append({"type": "revised", "case": case, "values": {"a0": chance.choice(_VALUES)}})
            engine.decide(case)

    def with_pandas() -> Cost:
        return timed(change_frame, chance.randrange(cases))

    def ours() -> Cost:
        """One change is too quick to time well, so this is the mean of several."""
        cost = timed(change_log, _CHANGES_IN_A_TURN)
        return Cost(wall=cost.wall / _CHANGES_IN_A_TURN, cpu=cost.cpu / _CHANGES_IN_A_TURN, megabytes=0)

    with trisect.connect(path) as engine:
        return in_turn(15, with_pandas, ours)


def panel(bench: Bench) -> None:
    """A change to the panel, which may move every block's decision, beside an ordinary append."""
    print("A reviewer joins: its time over an ordinary append's")
    with bench.copy_of(bench.filled(1e6).ours) as copy:
        joining, opening = apart(_time_joining, copy)
    show(f"{bench.size(5e5):,} blocks", joining, opening)


def _time_joining(path: str) -> list[Cost]:
    new_names = (f"new{number}" for number in itertools.count())
    with trisect.connect(path) as engine:

        def join() -> Cost:
            name = next(new_names)
            cost = timed(engine.append, reviewer(name, miss=3))
            engine.append({"type": "reviewer_left", "reviewer": name})
            return cost

        def open_case() -> Cost:
            return timed(engine.append, {"type": "opened", "case": next(new_names)})

        return in_turn(200, join, open_case)


def postgres(bench: Bench) -> None:
    """One writer and four, on PostgreSQL and on a SQLite file. The server is the one that the tests start."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from server import Server

    if not Server.programs():
        print("PostgreSQL is not installed, so it is left out")
        return
    print("PostgreSQL on a local socket: its rate over a SQLite file's, by wall time")
    appends_by_batch = {1: bench.size(2_000), 200: bench.size(100)}
    with Server() as server:
        for (batch, appends), writers in itertools.product(appends_by_batch.items(), (1, 4)):
            on_server = _events_a_second(server.new_url(), writers, appends, batch)
            on_file = _events_a_second(bench.new_file(), writers, appends, batch)
            rates = f"{on_server:,.0f} and {on_file:,.0f} /s"
            print(f"  {writers} writing batches of {batch}: {on_server / on_file:.2f}× ({rates})")


def _events_a_second(location: str, writers: int, appends: int, batch: int) -> float:
    """The rate at which several processes fill a new log, when they share so many appends between them."""
    trisect.create(location, _USUAL.model()).close()
    pools = [process() for _ in range(writers)]
    for pool in pools:
        pool.submit(_open_cases, location, prefix=f"warm{id(pool)}-", appends=1, batch=1).result()

    appends_each = appends // writers
    futures = [
        pool.submit(_open_cases, location, prefix=f"w{id(pool)}-", appends=appends_each, batch=batch) for pool in pools
    ]
    longest = max(future.result().wall for future in futures)
    for pool in pools:
        pool.shutdown()
    return appends_each * writers * batch / longest


def _open_cases(location: str, prefix: str, appends: int, batch: int) -> Cost:
    with trisect.connect(location) as engine:
        events = [
            {"type": "opened", "case": f"{prefix}{number}", "values": {"a0": number % 7}}
            for number in range(appends * batch)
        ]

        def append_all() -> None:
            for start in range(0, len(events), batch):
                engine.append(*events[start : start + batch])

        return timed(append_all)
