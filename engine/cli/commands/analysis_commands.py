"""The commands that weigh attributes and thresholds, and watch for drift."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trisect.engine.cli.commands.shared import (
    AsOfOption,
    CsvFlag,
    JsonFlag,
    KnownAtOption,
    LogArgument,
    TargetOption,
    check_one_format,
    chosen_targets,
    exit_on_error,
    open_view,
    option,
)

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from trisect.engine.analysis.findings import Tuning
    from trisect.engine.progress import Report

app = typer.Typer()

JobsOption = Annotated[int | None, option("Spread the work over this many local processes.", metavar="N")]
ClusterOption = Annotated[str | None, option("Spread it over the Dask cluster at this address.", metavar="ADDRESS")]
FoldsOption = Annotated[int, typer.Option(help="How many folds, on an undated log.", metavar="N")]
MethodOption = Annotated[
    Literal["folds", "opening"] | None, option("Hold out by folds, or each case at its opening; a dated log's default.")
]
ApplyFlag = Annotated[bool, option("Record the result, after showing which decisions it moves.", "--apply")]
GroupsOption = Annotated[
    str | None, option("Compare the groups that share a value of this attribute, in use or not.", metavar="ATTRIBUTE")
]
AppliedByOption = Annotated[str | None, option("Who is applying it, for the record.", metavar="NAME")]


@contextmanager
def _workers(jobs: int | None, cluster: str | None) -> Iterator[tuple["Executor | None", "Report"]]:
    """The executor that the options ask for, if any, and a progress bar."""
    from trisect.engine.analysis.executors import executor
    from trisect.engine.cli.terminal import progress_bar

    with executor(jobs, cluster) as pool, progress_bar() as progress:
        yield pool, progress


@app.command(epilog="Example: trisect reducts loans.db --kind cost --each-target")
def reducts(
    log: LogArgument,
    kind: Annotated[Literal["cost", "pawlak", "alpha"] | None, option("cost if there are losses, else pawlak.")] = None,
    list_all: Annotated[bool, option("List them all, not one.", "--all")] = False,
    target: Annotated[str | None, option("Find reducts for this target alone.", "--target", metavar="NAME")] = None,
    each_target: Annotated[bool, option("Find them for each target on its own.", "--each-target")] = False,
    alpha: Annotated[str | None, option("The share that an alpha reduct keeps to.", metavar="A")] = None,
    objective: Annotated[
        Literal["total", "preserve"] | None,
        option("Least result and test cost; or least test cost at no worse result."),
    ] = None,
    strategy: Annotated[Literal["exact", "add-delete", "delete"], typer.Option(help="How to search.")] = "exact",
    seconds: Annotated[float, typer.Option(help="How long to search for.", metavar="S")] = 30,
    bins: Annotated[
        int | None, option("Search with each number's bins merged down to so many; 4 under a scorecard.", metavar="N")
    ] = None,
    method: MethodOption = None,
    apply: ApplyFlag = False,
    by: AppliedByOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Find the attributes worth knowing: sets that do as well as all of them."""
    from trisect.engine.cli import applying, data_output, print_analyses, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view, _workers(jobs, cluster) as (executor, progress):
        result = view.reducts(
            kind,
            target=target,
            each_target=each_target,
            all=list_all,
            alpha=alpha,
            objective=objective,
            strategy=strategy,
            seconds=seconds,
            bins=bins,
            method=method,
            executor=executor,
            progress=progress,
        )
    if as_json:
        data_output.write_json(result)
    elif as_csv:
        print_analyses.reducts_csv(result)
    else:
        print_analyses.show_reducts(result)
    for text in result.notices:
        terminal.notice(text)
    if apply:
        with exit_on_error():
            applying.apply_results(log, [result], reviewer=None, by=by, to_stderr=as_json or as_csv)


@app.command(epilog="Example: trisect backtest loans.db --folds 10")
def backtest(
    log: LogArgument,
    by: GroupsOption = None,
    folds: FoldsOption = 10,
    method: MethodOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Measure the engine on cases it has not seen, beside always deferring and other ways of deciding."""
    from trisect.engine.cli import data_output, print_analyses, print_groups, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view, _workers(jobs, cluster) as (executor, progress):
        backtests = [
            view.backtest(name, by=by, folds=folds, method=method, executor=executor, progress=progress)
            for name in chosen_targets(view, target)
        ]
        model = view.model
    if as_json:
        data_output.write_json_answers(backtests)
    elif as_csv and by is not None:
        print_groups.groups_csv(group for result in backtests for group in result.groups)
    elif as_csv:
        print_analyses.backtests_csv(backtests)
    else:
        terminal.show_each(backtests, partial(print_analyses.show_backtest, model=model))


@app.command(epilog="Example: trisect monitor loans.db --every month")
def monitor(
    log: LogArgument,
    every: Annotated[
        Literal["day", "week", "month", "quarter", "year"], typer.Option(help="The length of a period.")
    ] = "week",
    by: GroupsOption = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Follow decisions and outcomes by period. Exit with status 1 if the latest that can be judged is off."""
    from trisect.engine.cli import data_output, print_monitoring, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view, terminal.progress_bar() as progress:
        monitorings = [
            view.monitor(name, every=every, by=by, progress=progress) for name in chosen_targets(view, target)
        ]
        model = view.model
    if as_json:
        data_output.write_json_answers(monitorings)
    elif as_csv and by is not None:
        print_monitoring.groups_by_period_csv(monitorings)
    elif as_csv:
        print_monitoring.periods_csv(monitorings)
    else:
        terminal.show_each(monitorings, partial(print_monitoring.show_monitoring, model=model))
    alarms = [monitoring for monitoring in monitorings if monitoring.alarm]
    for monitoring in alarms:
        terminal.notice(f"Alarm for {monitoring.target} in {monitoring.judged}.", fg="red")
    if alarms:
        raise typer.Exit(1)


@app.command(epilog="Example: trisect tune loans.db --budget 0.2")
def tune(
    log: LogArgument,
    budget: Annotated[str | None, option("The share of cases that may be deferred.", metavar="SHARE")] = None,
    accept_error: Annotated[str | None, option("The share of accepts that may be wrong.", metavar="SHARE")] = None,
    reject_error: Annotated[str | None, option("The share of rejects that may be wrong.", metavar="SHARE")] = None,
    apply: ApplyFlag = False,
    reviewer: Annotated[
        str | None, option("Whose thresholds they become, on a panel of several.", metavar="NAME")
    ] = None,
    by: AppliedByOption = None,
    folds: FoldsOption = 10,
    method: MethodOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Learn thresholds from a review budget or from error rates. With no aim, show the trade-off."""
    from trisect.engine.cli import applying, data_output, print_analyses, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view, _workers(jobs, cluster) as (executor, progress):
        tune_target = partial(
            view.tune,
            budget=budget,
            accept_error=accept_error,
            reject_error=reject_error,
            folds=folds,
            method=method,
            executor=executor,
            progress=progress,
        )
        tunings = _tune_each(tune_target, chosen_targets(view, target))
        model = view.model
    if as_json:
        data_output.write_json_answers(tunings)
    elif as_csv:
        print_analyses.tunings_csv(tunings)
    else:
        terminal.show_each(tunings, partial(print_analyses.show_tuning, model=model))
    if apply:
        with exit_on_error():
            applying.apply_results(log, tunings, reviewer=reviewer, by=by, to_stderr=as_json or as_csv)


def _tune_each(tune_target: Callable[[str], "Tuning"], targets: list[str]) -> list["Tuning"]:
    """A target that is too rare to tune must not keep the others from their answers, so it only gets a notice.

    If no target can be tuned, the last one's error is raised.
    """
    from trisect.engine.cli.terminal import notice
    from trisect.events.errors import InvalidInput

    tunings = []
    for target in targets:
        try:
            tunings.append(tune_target(target))
        except InvalidInput as error:
            about_the_target = str(error).startswith("target ")
            all_failed = target == targets[-1] and not tunings
            if not about_the_target or all_failed:
                raise
            notice(str(error))
    return tunings
