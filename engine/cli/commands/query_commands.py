"""The commands that list regions, cases, rules and the scorecard."""

from typing import TYPE_CHECKING, Annotated, cast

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
    open_view,
    option,
)

if TYPE_CHECKING:
    from trisect.engine.read.ordering import OrderBy
    from trisect.engine.read.scorecard import Scorecard
    from trisect.engine.view import View
    from trisect.events.cases import Decision

_ORDER_HELP = "Sort by opened, case, decision, probability, points or version. A minus puts the highest first."

app = typer.Typer()

DecisionOption = Annotated[
    str | None, option("Only this region: accept, defer, reject, or its label.", metavar="REGION")
]


@app.command(epilog="Example: trisect regions loans.db --by region")
def regions(
    log: LogArgument,
    by: Annotated[
        str | None,
        option("Compare the groups that share a value of this attribute, in use or not.", metavar="ATTRIBUTE"),
    ] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Count the cases in each of the three regions."""
    from trisect.engine.cli import data_output, print_groups, print_regions
    from trisect.engine.read.groups import Group

    check_one_format(as_json, as_csv)
    groups: list[Group] = []
    with open_view(log, as_of, known_at) as view:
        per_target = [view.regions(name) for name in chosen_targets(view, target)]
        model = view.model
        if by is not None:
            for totals in per_target:
                groups += view.regions(totals.target, by=by)
    if by is None:
        if as_json:
            data_output.write_json_answers(per_target)
        elif as_csv:
            print_regions.regions_csv(per_target)
        else:
            print_regions.show_regions(per_target)
    elif as_json:
        data_output.write_json_rows(groups)
    elif as_csv:
        print_groups.groups_csv(groups)
    else:
        print_groups.show_groups(groups, model)


@app.command(epilog="Example: trisect cases loans.db --unattended --outcome pending")
def cases(
    log: LogArgument,
    target: TargetOption = None,
    decision: DecisionOption = None,
    block: Annotated[int | None, option("Only the cases of this block.", metavar="N")] = None,
    outcome: Annotated[str | None, option("Only this outcome: a target, outside or pending.", metavar="NAME")] = None,
    overridden: Annotated[bool, option("Only where someone went against the engine.", "--overridden")] = False,
    outdated: Annotated[bool, option("Only actions that it would now decide otherwise.", "--outdated")] = False,
    unattended: Annotated[bool, option("Only deferred cases not acted on, longest first.", "--unattended")] = False,
    order_by: Annotated[str | None, option(_ORDER_HELP, metavar="FIELD")] = None,
    limit: Annotated[int | None, option("At most this many rows.", metavar="N")] = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """List each case with its decision."""
    from trisect.engine.cli import data_output, print_case_lists
    from trisect.projections.model.estimators import goes_by_points

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        # The rows are read as they are printed, so the log stays open.
        targets = chosen_targets(view, target)
        is_plain = {decision, block, outcome, order_by, limit} == {None} and not (overridden or outdated or unattended)
        if as_csv and is_plain and len(targets) == 1:
            print_case_lists.all_cases_csv(view, targets[0])
            return
        verdicts = view.each_case(
            target,
            decision=cast("Decision | None", decision),  # It may be a label, and is checked there.
            block=block,
            outcome=outcome,
            overridden=overridden,
            outdated=outdated,
            unattended=unattended,
            order_by=cast("OrderBy | None", order_by),
            limit=limit,
        )
        model = view.model
        with_target = len(model.targets) > 1
        if as_json:
            data_output.write_json_rows(verdicts)
        elif as_csv:
            print_case_lists.cases_csv(view, verdicts, waiting=unattended)
        elif unattended:
            print_case_lists.show_waiting(verdicts, with_target)
        elif overridden or outdated:
            print_case_lists.show_actions(verdicts, model.labels.by_decision(), with_target, overrides=overridden)
        else:
            print_case_lists.show_cases(verdicts, with_target, by_points=goes_by_points(model))


@app.command(epilog="Example: trisect rules loans.db --decision accept")
def rules(
    log: LogArgument,
    target: TargetOption = None,
    decision: DecisionOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """List the blocks as if-then rules."""
    from trisect.engine.cli import data_output, print_regions

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        matching = view.rules(target, decision=cast("Decision | None", decision))
        model = view.model
    if as_json:
        data_output.write_json_rows(matching)
    elif as_csv:
        print_regions.rules_csv(matching, model.in_use)
    else:
        print_regions.show_rules(matching, model)


@app.command(epilog="Example: trisect scorecard loans.db --as-of 2024-03-01")
def scorecard(
    log: LogArgument,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show the scorecard in force: the points for each value, and the cut-offs."""
    from trisect.engine.cli import data_output, print_scorecard

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        targets = chosen_targets(view, target)
        cards = _each_scorecard(view, targets)
    if as_json:
        data_output.write_json(cards if len(targets) > 1 else cards[0])
    elif as_csv:
        print_scorecard.scorecards_csv(cards)
    else:
        print_scorecard.show_scorecards(cards)


def _each_scorecard(view: "View", targets: list[str]) -> list["Scorecard"]:
    """A target that is too rare for a card only gets a notice. If no target has a card, that is an error."""
    from trisect.engine.cli.terminal import notices
    from trisect.events.errors import InvalidInput

    cards = []
    complaints = []
    for target in targets:
        try:
            cards.append(view.scorecard(target))
        except InvalidInput as error:
            complaints += str(error).split("\n")
    if not cards:
        raise InvalidInput("\n".join(dict.fromkeys(complaints)))
    notices(complaints)
    return cards
