"""Asking about one case, and starting up."""

import random
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path

from bench import Bench
from contenders import Ours, fill
from measure import Cost, apart, command, in_turn, middle, show, timed
from workload import Workload, chance_of_member

import trisect
from trisect.events import Opened

TRISECT = Path(sys.executable).with_name("trisect")
EMPTY_APP = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: None); app()"


def cases(bench: Bench) -> None:
    """Whether a question about one case takes longer in a large log."""
    print("One case, in a large log over a small one")
    small_events = bench.size(1e4)
    large_events = bench.size(1e6)
    small_log = bench.new_file()
    tiny_log = bench.new_file()
    fill({Ours: small_log}, Workload(small_events))
    fill({Ours: tiny_log}, Workload(1_000))

    in_small = apart(_ask_about_cases, small_log, small_events // 2)
    large_log = bench.filled(1e6).ours
    for question, cost in apart(_ask_about_cases, large_log, large_events // 2).items():
        show(f"{question}, {large_events:,} events over {small_events:,}", cost, in_small[question])

    _compare_deferrals(bench)
    _compare_connecting(large_log, small_log)
    _compare_cold_starts(large_log, tiny_log, rounds=max(1, bench.size(1500) // 100))


def _ask_about_cases(path: str, cases: int) -> dict[str, Cost]:
    """The median cost of each question, over random cases."""
    chance = random.Random(3)
    with trisect.connect(path) as engine:
        end = engine.position
        asked = [chance.randrange(cases) for _ in range(500)]

        def decide_at(case: int, point: int) -> None:
            engine.as_of(point).decide(f"c{case}")

        def point_after_opening(case: int) -> int:
            # Every other event opens a case, after the few that set up the log.
            surely_open = min(end, 2 * case + 200)
            return chance.randint(surely_open, end)

        return {
            "a decision": middle(timed(engine.decide, f"c{case}") for case in asked[:100]),
            "a past decision": middle(timed(decide_at, case, point_after_opening(case)) for case in asked[100:300]),
            "a history": middle(timed(engine.history, f"c{case}") for case in asked[300:]),
        }


def _compare_deferrals(bench: Bench) -> None:
    """A deferred case that lacks a value is the dearest to explain, since other cases say what the value is worth."""
    few = bench.size(5e3)
    many = bench.size(1e5)
    in_small = apart(_explain_a_deferral, bench.new_file(), few)
    in_large = apart(_explain_a_deferral, bench.new_file(), many)
    show(f"explaining a deferral that lacks a value, {many:,} cases over {few:,}", in_large, in_small)


def _explain_a_deferral(path: str, cases: int) -> Cost:
    """The newest tenth of the cases are pending."""
    chance = random.Random(4)
    workload = Workload(cases)

    def opening(number: int) -> Opened:
        levels = chance.choices(range(workload.values_each), k=workload.attributes)
        values = {name: f"v{level}" for name, level in zip(workload.names, levels, strict=True)}
        is_member = chance.random() < chance_of_member([(level + 0.5) / workload.values_each for level in levels[:3]])
        outcome = "t0" if is_member else "outside"
        return Opened(case=f"c{number}", values=values, outcome=outcome if number < 0.9 * cases else "pending")

    with trisect.create(path, workload.model()) as engine:
        engine.append(*workload.panel())
        for first in range(0, cases, 1_000):
            engine.append(*map(opening, range(first, min(cases, first + 1_000))))
        engine.append(Opened(case="lacking", values=dict.fromkeys(workload.names[1:], "v5")))
        assert engine.decide("lacking").decision == "defer"
        return middle(timed(engine.explain, "lacking") for _ in range(20))


def restating(bench: Bench) -> None:
    """What an answer as of a time costs when some events are late, beside a replay of the log."""
    print("A restated decision, over a rebuild of its log")
    for events in (bench.size(1e4), bench.size(1e5)):
        rebuild, by_late_events = apart(_restate, bench.new_file(), events, (1, max(2, events // 100)))
        for late_events, cost in by_late_events.items():
            show(f"{late_events:,} late among {events:,} events", cost, rebuild)


def _restate(path: str, events: int, late_counts: tuple[int, ...]) -> tuple[Cost, dict[int, Cost]]:
    """A case opens every minute, and the late ones are dated at the very start."""
    start = datetime(2020, 1, 1, tzinfo=UTC)
    half_way = start + timedelta(minutes=events // 2)

    def opening(case: str, minute: int) -> Opened:
        return Opened(case=case, values={"kind": minute % 50}, at=start + timedelta(minutes=minute))

    def decide_half_way() -> None:
        engine.as_of(half_way).decide("c0")

    costs = {}
    with trisect.create(path, {"targets": ["t"], "attributes": ["kind"]}) as engine:
        for first in range(0, events, 1_000):
            engine.append(*(opening(f"c{minute}", minute) for minute in range(first, min(events, first + 1_000))))
        for so_far, count in pairwise((0, *late_counts)):
            engine.append(*(opening(f"late{number}", 0) for number in range(so_far, count)))
            costs[count] = timed(decide_half_way)
        return timed(engine.rebuild), costs


def _compare_connecting(large_log: str, small_log: str) -> None:
    in_large, in_small = in_turn(
        300,
        partial(timed, _connect_and_decide, large_log),
        partial(timed, _connect_and_decide, small_log),
    )
    show("connecting and deciding", in_large, in_small)


def _connect_and_decide(path: str) -> None:
    with trisect.connect(path) as engine:
        engine.decide("c3")


def _compare_cold_starts(large_log: str, tiny_log: str, rounds: int) -> None:
    in_large, in_tiny = in_turn(
        rounds,
        partial(command, TRISECT, "explain", large_log, "c3"),
        partial(command, TRISECT, "explain", tiny_log, "c3"),
    )
    show("explain from a cold start, over 1,000 events", in_large, in_tiny)

    ours, empty = in_turn(
        rounds,
        partial(command, TRISECT, "--help"),
        partial(command, sys.executable, "-c", EMPTY_APP, "--help"),
    )
    show("--help over an empty typer app's", ours, empty)
