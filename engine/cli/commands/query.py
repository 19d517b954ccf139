"""The commands that list regions, cases and rules."""

from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import AsOf, Csv, Json, KnownAt, Log, Target, asking, option, targets

app = typer.Typer()


Only = Annotated[str | None, option("Only this region: accept, defer, reject, or its label.", "REGION")]


@app.command(epilog="Example: trisect regions loans.db --by region")
def regions(
    log: Log,
    by: Annotated[str | None, option("Count within each value of this attribute, in use or not.", "ATTRIBUTE")] = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Count the cases in each of the three regions."""
    from trisect.engine.cli import listings, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        every = [view.regions(each) for each in targets(view, target)]
        groups = [] if by is None else [group for each in every for group in view.regions(each.target, by=by)]
    if as_json:
        terminal.write_json((every if len(every) > 1 else every[0]) if by is None else iter(groups))
    elif by is None:
        (listings.regions_csv if as_csv else listings.show_regions)(every)
    else:
        listings.groups_csv(groups) if as_csv else listings.show_groups(groups, every[0].labels)


@app.command(epilog="Example: trisect cases loans.db --unattended --outcome pending")
def cases(
    log: Log,
    target: Target = None,
    decision: Only = None,
    block: Annotated[int | None, option("Only the cases of this block.", "N")] = None,
    outcome: Annotated[str | None, option("Only this outcome: a target, outside or pending.", "NAME")] = None,
    overridden: Annotated[bool, option("Only where someone went against the engine.", None, "--overridden")] = False,
    outdated: Annotated[bool, option("Only actions that it would now decide otherwise.", None, "--outdated")] = False,
    unattended: Annotated[
        bool, option("Only deferred cases not acted on, longest first.", None, "--unattended")
    ] = False,
    limit: Annotated[int | None, option("At most this many rows.", "N")] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List each case with its decision."""
    from trisect.engine.cli import listings, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        rows = view.each_case(
            target,
            decision=decision,
            block=block,
            outcome=outcome,
            overridden=overridden,
            outdated=outdated,
            unattended=unattended,
            limit=limit,
        )
        model = view.model
        if as_json:
            terminal.write_json(rows)
        elif as_csv:
            listings.cases_csv(rows, waiting=unattended)
        elif unattended:
            listings.show_waiting(rows, len(model.targets) > 1)
        elif overridden or outdated:
            listings.show_actions(rows, model.labels.by_decision(), len(model.targets) > 1, overrides=overridden)
        else:
            listings.show_cases(rows, len(model.targets) > 1)


@app.command(epilog="Example: trisect rules loans.db --decision accept")
def rules(
    log: Log,
    target: Target = None,
    decision: Only = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the blocks as if-then rules."""
    from trisect.engine.cli import listings, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        found, model = view.rules(target, decision=decision), view.model
    if as_json:
        terminal.write_json(iter(found))
    elif as_csv:
        listings.rules_csv(found, model.in_use)
    else:
        listings.show_rules(found, list(model.targets))
