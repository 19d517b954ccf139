"""The commands that tell how decisions came about."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trisect.engine.cli.commands.shared import (
    AsOfOption,
    CaseArgument,
    CsvFlag,
    JsonFlag,
    KnownAtOption,
    LogArgument,
    TargetOption,
    argument,
    check_one_format,
    chosen_targets,
    file_or_stdin,
    open_view,
    option,
    say_if_restated,
)

if TYPE_CHECKING:
    from trisect.engine.view import View, WhatIf

app = typer.Typer()


@app.command(epilog="Example: trisect explain loans.db L17 --as-of 2024-03-01")
def explain(
    log: LogArgument,
    case: CaseArgument,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say why a case has its decision, and what would change it."""
    from trisect.engine.cli import data_output, print_case

    with open_view(log, as_of, known_at) as view:
        explanations = [view.explain(case, name) for name in chosen_targets(view, target)]
        model = view.model
    if as_json:
        data_output.write_json_answers(explanations)
    else:
        print_case.show_explanations(explanations, model)


@app.command(epilog="Example: trisect history loans.db L17 --events")
def history(
    log: LogArgument,
    case: CaseArgument,
    events: Annotated[bool, option("Also the case's own events that changed nothing.", "--events")] = False,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """List a case's first decision and each step that changed it, with its cause and who recorded it."""
    from trisect.engine.cli import data_output, print_case, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        histories = [view.history(case, name, events=events) for name in chosen_targets(view, target)]
        model = view.model
    # A case has no history for a target that was declared after its withdrawal.
    histories = [entries for entries in histories if entries]
    if as_json:
        data_output.write_json_rows(chain.from_iterable(histories))
    elif as_csv:
        print_case.history_csv(chain.from_iterable(histories))
    else:
        terminal.show_each(histories, lambda entries: print_case.show_history(case, entries, model))


@app.command(epilog="Example: trisect diff loans.db 2024-01-01 2024-06-30")
def diff(
    log: LogArgument,
    start: Annotated[str, argument("FROM", "A position, tag or time.")],
    end: Annotated[str | None, argument("[TO]", "Another; the end if left out.")] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show what changed between two points: the members, the moves, the regions and the cases."""
    from trisect.engine.cli import data_output, print_comparisons, terminal

    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        diffs = [view.diff(start, end, name) for name in chosen_targets(view, target)]
        if not view.restated:  # Otherwise it has been said.
            say_if_restated(diffs[0].restated)
    if as_json:
        data_output.write_json_answers(diffs)
    elif as_csv:
        print_comparisons.differences_csv(diffs)
    else:
        terminal.show_each(diffs, print_comparisons.show_diff)


@app.command("what-if", epilog="Example: trisect what-if loans.db --without 412")
def what_if(
    log: LogArgument,
    file: Annotated[
        Path | None, argument("[FILE]", "Events to suppose. Standard input if -, or if nothing else is given.")
    ] = None,
    without: Annotated[
        list[str] | None, option("Drop the step at this position or tag. Repeatable.", metavar="POSITION")
    ] = None,
    case: Annotated[str | None, option("Also explain this case as it would be.", "--case", metavar="CASE")] = None,
    affected: Annotated[
        bool, option("List just the cases that would have been decided otherwise at the time.", "--affected")
    ] = False,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show which decisions would differ with some events more, or some steps less. Nothing is written."""
    from trisect.engine.cli import print_what_if

    if affected and case:
        raise typer.BadParameter("--affected lists cases, and --case explains one. Give one or the other.")
    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        supposed = _suppose(view, file, without)
        answers = [print_what_if.answer_for(supposed, name, case) for name in chosen_targets(supposed, target)]
        model = supposed.model
    if affected:
        print_what_if.list_affected(answers, supposed.skipped, as_json=as_json, as_csv=as_csv)
    elif as_json:
        print_what_if.what_if_json(answers, supposed.skipped)
    elif as_csv:
        print_what_if.what_if_csv(answers, supposed.skipped)
    else:
        print_what_if.show_what_if(answers, supposed.skipped, model)


def _suppose(view: "View", file: Path | None, without: list[str] | None) -> "WhatIf":
    """With no file the events come from standard input, unless there are steps to drop."""
    from trisect.engine.cli.event_files import suppose_file

    points = []
    if without:
        points = ",".join(without).split(",")
    if file is None and points:
        return view.what_if(without=points)
    return suppose_file(view, file_or_stdin(file), points)


@app.command(epilog="Example: trisect lineage loans.db --event 412 -o whom.svg")
def lineage(
    log: LogArgument,
    case: Annotated[str | None, argument("[CASE]", "A case's id; else a window or an event.")] = None,
    event: Annotated[str | None, option("Whom the event at this position or tag affected.", metavar="POSITION")] = None,
    since: Annotated[str | None, option("Begin after this point; --as-of gives the end.", metavar="POINT")] = None,
    flows: Annotated[bool, option("Instead, count the moves between regions by transfer.", "--flows")] = False,
    limit: Annotated[int, typer.Option(help="How many other cases to name.", metavar="N")] = 10_000,
    output: Annotated[Path | None, option("A .graphml, .json or .svg file.", "--output", "-o", metavar="FILE")] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Trace events through cases and blocks to the decisions that they changed."""
    from trisect.engine.cli import data_output, print_lineage, terminal
    from trisect.engine.present.lineage_files import node_link, write_lineage

    if flows and (case or event or output):
        raise typer.BadParameter("--flows covers a window, and is printed. Give it with --since or alone.")
    if as_csv and not flows:
        raise typer.BadParameter("a graph is not a table. Use --json or -o, or give --csv with --flows.")
    check_one_format(as_json, as_csv)
    with open_view(log, as_of, known_at) as view:
        if flows:
            _answer_flows(view, since, target, as_json=as_json, as_csv=as_csv)
            return
        graph = view.lineage(case, event=event, since=since, target=target, limit=limit)
        if output:
            write_lineage(graph, output)
            terminal.notice(f"Wrote {output}: {len(graph):,} nodes and {graph.number_of_edges():,} edges.")
    if as_json:
        data_output.write_json(node_link(graph))
    elif not output:
        print_lineage.show_tree(graph)
    unnamed = graph.graph["unnamed"]
    if unnamed:
        terminal.notice(f"{unnamed:,} changed decisions are counted but not named. Raise --limit to name them.")


def _answer_flows(view: "View", since: str | None, target: str | None, as_json: bool, as_csv: bool) -> None:
    from trisect.engine.cli import data_output, print_lineage
    from trisect.engine.read.diff import Flow

    start: str | int = 1
    if since:
        start = since
    flows: list[Flow] = []
    for name in chosen_targets(view, target):
        flows += view.flows(start, target=name)
    if as_json:
        data_output.write_json_rows(flows)
    elif as_csv:
        print_lineage.flows_csv(flows)
    else:
        print_lineage.show_flows(flows, view.model)


@app.command(epilog="Example: trisect report loans.db -o audit.html")
def report(
    log: LogArgument,
    output: Annotated[Path, option("The .html file to write.", "--output", "-o", metavar="FILE")],
    case: Annotated[str | None, option("Write this case's dossier instead.", "--case", metavar="CASE")] = None,
    target: TargetOption = None,
    as_of: AsOfOption = None,
    known_at: KnownAtOption = None,
) -> None:
    """Write one self-contained page for an auditor, on the whole log or on one case."""
    from trisect.engine.cli import terminal

    with open_view(log, as_of, known_at) as view, terminal.progress_bar() as progress:
        progress("Writing", None)
        view.report(output, case=case, target=target)
    terminal.notice(f"Wrote {output}.")
