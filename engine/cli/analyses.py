"""Reducts, backtests and tuned thresholds, as people read them."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext, redirect_stdout
from fractions import Fraction

from trisect.engine.analysis.executors import executor
from trisect.engine.analysis.findings import Backtest, Reduct, Reducts, Score, Tuning
from trisect.engine.cli.audits import show_effect
from trisect.engine.cli.terminal import notice, paragraph, progress_bar, say, show_table, write_csv
from trisect.engine.engine import connect
from trisect.engine.progress import Report
from trisect.engine.view import View
from trisect.events import Configured, Event, ReviewerAmended, ReviewerJoined
from trisect.events.errors import counted
from trisect.events.wording import chance, figure, join, percent
from trisect.projections.narration import sentence

_COSTS = ("result_cost", "test_cost", "total_cost", "saving", "held_out_cost")


@contextmanager
def working(jobs: int | None, cluster: str | None) -> Iterator[tuple[Executor | None, Report]]:
    with executor(jobs, cluster) as pool, progress_bar() as progress:
        yield pool, progress


def apply(log: str, results: Sequence[Reducts | Tuning], reviewer: str | None, by: str | None, quiet: bool) -> None:
    """Show what the results would move, and record them unless the log has changed meanwhile."""
    with connect(log) as engine, redirect_stdout(sys.stderr) if quiet else nullcontext():
        now = engine.pinned()
        supposed, events = now.what_if(), []
        say()
        for result in results:
            event = supposed.proposal(result, reviewer).model_copy(update={"by": by} if by else {})
            if isinstance(event, Configured) and event.use == now.model.in_use:
                notice("Those are the attributes in use already, so nothing was appended.")
                return
            events.append(event)
            supposed = now.what_if(*events)
            paragraph(f"Applying: {_applied(result, event, supposed)}")
        for target in now.model.targets:
            show_effect(supposed.effect(target))
        receipt = engine.append(*events, expected_position=now.position)
        say()
        say(f"Appended {counted(receipt.position - receipt.start, 'event')}.", bold=True)
        say(f"  Position {receipt.position}, head {receipt.head}")


def _applied(result: Reducts | Tuning, event: Event, supposed: View) -> str:
    if not isinstance(result, Tuning) or not isinstance(event, ReviewerJoined | ReviewerAmended):
        return f"{sentence(event)}."
    replacing = ", in place of their losses or thresholds" * isinstance(event, ReviewerAmended)
    others = [name for name in supposed.classify({}, result.target).votes if name != event.reviewer]
    diluted = f" The panel also has {join(others)}, so it may not meet the aim." * bool(others)
    pair = f"α {chance(result.alpha)} and β {chance(result.beta)}"
    return f"for {result.target}, reviewer {event.reviewer} gets {pair}{replacing}.{diluted}"


def _priced(cost: Fraction | None) -> str:
    return "" if cost is None else figure(cost)


def show_reducts(found: Reducts) -> None:
    kind = {"cost": f"Minimum-cost reducts ({found.objective})", "pawlak": "Pawlak reducts"}.get(found.kind)
    say(f"{kind or f'α-positive-region reducts at α = {chance(found.alpha)}'}: {len(found.reducts):,} found", bold=True)
    paragraph(
        f"{counted(found.evidence, 'evidence case')} in {counted(found.blocks, 'block')} on all "
        f"{len(found.baselines[0].attributes):,} attributes; {found.positive_region:,} in the "
        f"{'α-' * (found.kind == 'alpha')}positive region. Pawlak core: {', '.join(found.core) or 'none'}.",
        "  ",
    )
    priced = any(each.result_cost is not None for each in found.baselines)
    costs = _COSTS if priced else ("test_cost",) * any(each.test_cost for each in found.baselines)
    specific = found.baselines[0].target is not None

    def row(reduct: Reduct, name: str) -> tuple[str, ...]:
        figures = (_priced(getattr(reduct, cost)) for cost in costs)
        return (*[reduct.target or ""] * specific, str(len(reduct.attributes)), *figures, name)

    rows = []
    for baseline in found.baselines:
        for each in (reduct for reduct in found.reducts if reduct.target == baseline.target):
            flag = " (holds a smaller one)" * (each.minimal is False)
            rows.append(row(each, (", ".join(each.attributes) or "(none)") + flag))
        rows += [row(baseline, "(all attributes)")] * bool(costs)
    names = (f"#{cost.removesuffix('_cost').replace('_', '-')}" for cost in costs)
    show_table((*["target"] * specific, "#size", *names, "attributes"), rows)
    say()
    if len(shared := found.reducts[0].target_costs) > 1 and not specific:
        totals = ", ".join(f"{target} {figure(cost)}" for target, cost in shared.items())
        paragraph(f"The first one's total for each target alone: {totals}.", "  ")
    if found.strategy == "exact" and found.complete:
        say("  The search was exact: " + ("no other does better." if found.kind == "cost" else "none is shorter."))
    if priced:
        paragraph("Costs are sums over the evidence. The result cost flatters; the held-out cost does not.", "  ")


def reducts_csv(found: Reducts) -> None:
    write_csv(
        ("target", "size", "attributes", "minimal", *_COSTS),
        (
            (
                each.target,
                len(each.attributes),
                ", ".join(each.attributes),
                each.minimal,
                *(getattr(each, c) for c in _COSTS),
            )
            for each in found.reducts
        ),
    )


def show_backtest(found: Backtest) -> None:
    how = f"in {found.folds} folds" if found.folds else "each as decided at its opening"
    say(f"Target {found.target}: {counted(found.cases, 'held-out case')}, {how}", bold=True)
    paragraph(" ".join(found.sentences))
    engine = Score(f"the engine ({found.estimator})", found.cost, found.deferred, found.error)
    show_table(
        ("", "#cost", "#deferred", "#error"),
        [
            (each.name, _priced(each.cost), percent(each.deferred), percent(each.error) if each.deferred < 1 else "")
            for each in (engine, *found.alternatives)
        ],
    )
    show_table(
        ("probability", "#cases", "#predicted", "#observed"),
        [
            (f"{each.low:.1f} to {each.high:.1f}", f"{each.cases:,}", percent(each.predicted), percent(each.observed))
            for each in found.calibration
        ],
    )


def show_tuning(found: Tuning) -> None:
    say(f"Target {found.target}: {counted(found.cases, 'held-out case')}", bold=True)
    if chosen := found.chosen:
        sides = (("accepted", chosen.accepted, chosen.accept_error), ("rejected", chosen.rejected, chosen.reject_error))
        paragraph(
            f"α = {chance(chosen.alpha)} and β = {chance(chosen.beta)} defer {percent(chosen.deferred)} of them. "
            + "".join(f"Of {count:,} {verb}, {percent(error)} are wrong. " for verb, count, error in sides if count)
            + "They were chosen on these cases, so expect a little worse on new ones."
        )
    show_table(
        ("#deferred", "#α", "#β", "#errors", "#accept error", "#reject error"),
        [
            (
                percent(each.deferred),
                *map(chance, (each.alpha, each.beta)),
                f"{each.errors:,}",
                percent(each.accept_error) if each.accepted else "",
                percent(each.reject_error) if each.rejected else "",
            )
            for each in found.curve
        ],
    )
    for text in (
        found.notices if chosen else ["Choose a point with --budget, or with --accept-error and --reject-error."]
    ):
        notice(text)


def backtests_csv(every: Sequence[Backtest]) -> None:
    rows = (
        (found.target, each.name, each.cost, each.deferred, each.error)
        for found in every
        for each in (Score("the engine", found.cost, found.deferred, found.error), *found.alternatives)
    )
    write_csv(("target", "name", "cost", "deferred", "error"), rows)


def tunings_csv(every: Sequence[Tuning]) -> None:
    rows = [{"target": found.target} | each.fields() for found in every for each in found.curve]
    write_csv(list(rows[0]), (list(row.values()) for row in rows))
