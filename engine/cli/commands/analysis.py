"""The commands that weigh attributes and thresholds."""

from typing import Annotated, Literal

import typer

from trisect.engine.cli.commands.shared import AsOf, Csv, Json, KnownAt, Log, Target, asking, explained, option, targets

app = typer.Typer()

Jobs = Annotated[int | None, option("Spread the work over this many local processes.", "N")]
Cluster = Annotated[str | None, option("Spread it over the Dask cluster at this address.", "ADDRESS")]
Folds = Annotated[int, typer.Option(help="How many folds, on an undated log.", metavar="N")]
Method = Annotated[
    Literal["folds", "opening"] | None, option("Hold out by folds, or each case at its opening; a dated log's default.")
]
Apply = Annotated[bool, option("Record the result, after showing which decisions it moves.", None, "--apply")]
By = Annotated[str | None, option("Who is applying it, for the record.", "NAME")]


@app.command(epilog="Example: trisect reducts loans.db --kind cost --each-target")
def reducts(
    log: Log,
    kind: Annotated[Literal["cost", "pawlak", "alpha"] | None, option("cost if there are losses, else pawlak.")] = None,
    every: Annotated[bool, option("List them all, not one.", None, "--all")] = False,
    target: Annotated[str | None, option("Find reducts for this target alone.", "NAME", "--target")] = None,
    each_target: Annotated[bool, option("Find them for each target on its own.", None, "--each-target")] = False,
    alpha: Annotated[str | None, option("The share that an alpha reduct keeps to.", "A")] = None,
    objective: Annotated[
        Literal["total", "preserve"] | None,
        option("Least result and test cost; or least test cost at no worse result."),
    ] = None,
    strategy: Annotated[Literal["exact", "add-delete", "delete"], typer.Option(help="How to search.")] = "exact",
    seconds: Annotated[float, typer.Option(help="How long to search for.", metavar="S")] = 30,
    method: Method = None,
    apply: Apply = False,
    by: By = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Find the attributes worth knowing: sets that do as well as all of them."""
    from trisect.engine.cli import analyses, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view, analyses.working(jobs, cluster) as (executor, progress):
        found = view.reducts(
            kind,
            target=target,
            each_target=each_target,
            all=every,
            alpha=alpha,
            objective=objective,
            strategy=strategy,
            seconds=seconds,
            method=method,
            executor=executor,
            progress=progress,
        )
    if as_json:
        terminal.write_json(found)
    else:
        (analyses.reducts_csv if as_csv else analyses.show_reducts)(found)
    for text in found.notices:
        terminal.notice(text)
    if apply:
        with explained():
            analyses.apply(log, [found], None, by, quiet=as_json or as_csv)


@app.command(epilog="Example: trisect backtest loans.db --folds 10")
def backtest(
    log: Log,
    folds: Folds = 10,
    method: Method = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Measure the engine on cases it has not seen, beside always deferring and other ways of deciding."""
    from trisect.engine.cli import analyses, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view, analyses.working(jobs, cluster) as (executor, progress):
        every = [
            view.backtest(each, folds=folds, method=method, executor=executor, progress=progress)
            for each in targets(view, target)
        ]
    analyses.backtests_csv(every) if as_csv else terminal.write_each(every, as_json, analyses.show_backtest)


@app.command(epilog="Example: trisect tune loans.db --budget 0.2")
def tune(
    log: Log,
    budget: Annotated[str | None, option("The share of cases that may be deferred.", "SHARE")] = None,
    accept_error: Annotated[str | None, option("The share of accepts that may be wrong.", "SHARE")] = None,
    reject_error: Annotated[str | None, option("The share of rejects that may be wrong.", "SHARE")] = None,
    apply: Apply = False,
    reviewer: Annotated[str | None, option("Whose thresholds they become, on a panel of several.", "NAME")] = None,
    by: By = None,
    folds: Folds = 10,
    method: Method = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Learn thresholds from a review budget or from error rates. With no aim, show the trade-off."""
    from trisect.engine.cli import analyses, terminal
    from trisect.events.errors import InvalidInput

    aim = {"budget": budget, "accept_error": accept_error, "reject_error": reject_error}
    with asking(log, as_of, known_at, as_json, as_csv) as view, analyses.working(jobs, cluster) as (executor, progress):
        every, names = [], targets(view, target)
        for each in names:
            try:
                every.append(view.tune(each, **aim, folds=folds, method=method, executor=executor, progress=progress))
            except InvalidInput as error:  # One rare target must not keep the others from their answers.
                if not str(error).startswith("target ") or (each == names[-1] and not every):
                    raise
                terminal.notice(str(error))
    analyses.tunings_csv(every) if as_csv else terminal.write_each(every, as_json, analyses.show_tuning)
    if apply:
        with explained():
            analyses.apply(log, every, reviewer, by, quiet=as_json or as_csv)
