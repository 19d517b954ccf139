"""The commands that tell how decisions came about."""

from pathlib import Path
from typing import Annotated

import typer

from trisect.engine.cli.commands.shared import AsOf, Case, Csv, Json, KnownAt, Log, Target, asking, option, targets

app = typer.Typer()


@app.command(epilog="Example: trisect explain loans.db L17 --as-of 2024-03-01")
def explain(
    log: Log, case: Case, target: Target = None, as_of: AsOf = None, known_at: KnownAt = None, as_json: Json = False
) -> None:
    """Say why a case has its decision, and what would change it."""
    from trisect.engine.cli import audits, terminal

    with asking(log, as_of, known_at) as view:
        every, labels = [view.explain(case, each) for each in targets(view, target)], view.model.labels.by_decision()
    terminal.write_each(every, as_json, lambda each: audits.show_explanation(each, labels))


@app.command(epilog="Example: trisect history loans.db L17 --events")
def history(
    log: Log,
    case: Case,
    events: Annotated[bool, option("Also the case's own events that changed nothing.", None, "--events")] = False,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List a case's first decision and each step that changed it, with its cause and who recorded it."""
    from trisect.engine.cli import audits, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        every = [found for each in targets(view, target) if (found := view.history(case, each, events=events))]
    if as_json:
        terminal.write_json(entry for each in every for entry in each)
    elif as_csv:
        audits.history_csv(entry for each in every for entry in each)
    else:
        terminal.write_each(every, False, lambda each: audits.show_history(case, each))


@app.command(epilog="Example: trisect diff loans.db 2024-01-01 2024-06-30")
def diff(
    log: Log,
    start: Annotated[str, typer.Argument(metavar="FROM", help="A position, tag or time.")],
    end: Annotated[str | None, typer.Argument(metavar="[TO]", help="Another; the end if left out.")] = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Show what changed between two points: the members, the moves, the regions and the cases."""
    from trisect.engine.cli import audits, terminal

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        every = [view.diff(start, end, each) for each in targets(view, target)]
    audits.differences_csv(every) if as_csv else terminal.write_each(every, as_json, audits.show_diff)


@app.command("what-if", epilog="Example: trisect what-if loans.db --without 412")
def what_if(
    log: Log,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Events to suppose. Standard input if -, or if nothing else is given."),
    ] = None,
    without: Annotated[
        list[str] | None, option("Drop the step at this position or tag. Repeatable.", "POSITION")
    ] = None,
    case: Annotated[str | None, option("Also explain this case as it would be.", "CASE", "--case")] = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Show which decisions would differ with some events more, or some steps less. Nothing is written."""
    from trisect.engine.cli import audits, listings, terminal
    from trisect.engine.cli.event_files import suppose_file

    with asking(log, as_of, known_at, as_json, as_csv) as view:
        supposed = suppose_file(view, file, [point for each in without or () for point in each.split(",")])
        names, labels = targets(supposed, target), supposed.model.labels.by_decision()
        effects, regions = [supposed.effect(each) for each in names], [supposed.regions(each) for each in names]
        explained = [supposed.explain(case, each) if case else None for each in names]
    if as_json:
        every = zip(regions, effects, explained, strict=True)
        more = {"skipped": supposed.skipped}
        terminal.write_each([r.fields() | more | {"effect": e, "explanation": x} for r, e, x in every], True, print)
        return
    if as_csv:
        audits.differences_csv(effects)
    else:
        terminal.write_each(effects, False, audits.show_effect)
        terminal.say()
        listings.show_regions(regions)
        for each in filter(None, explained):
            terminal.say()
            audits.show_explanation(each, labels)
    audits.tell_skipped(supposed.skipped)
    terminal.notice("Nothing was written.")


@app.command(epilog="Example: trisect lineage loans.db --event 412 -o whom.svg")
def lineage(
    log: Log,
    case: Annotated[
        str | None, typer.Argument(metavar="[CASE]", help="A case's id; else a window or an event.")
    ] = None,
    event: Annotated[str | None, option("Whom the event at this position or tag affected.", "POSITION")] = None,
    since: Annotated[str | None, option("Begin after this point; --as-of gives the end.", "POINT")] = None,
    flows: Annotated[bool, option("Instead, count the moves between regions by transfer.", None, "--flows")] = False,
    limit: Annotated[int, typer.Option(help="How many other cases to name.", metavar="N")] = 10_000,
    output: Annotated[Path | None, option("A .graphml, .json or .svg file.", "FILE", "--output", "-o")] = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Trace events through cases and blocks to the decisions that they changed."""
    from trisect.engine.cli import audits, terminal
    from trisect.engine.present import lineage_files, lineage_tree

    if flows and (case or event or output):
        raise typer.BadParameter("--flows covers a window, and is printed. Give it with --since or alone.")
    if as_csv and not flows:
        raise typer.BadParameter("a graph is not a table. Use --json or -o, or give --csv with --flows.")
    with asking(log, as_of, known_at, as_json, as_csv) as view:
        if flows:
            found = [flow for each in targets(view, target) for flow in view.flows(since or 1, target=each)]
            if as_json:
                terminal.write_json(iter(found))
            else:
                audits.flows_csv(found) if as_csv else audits.show_flows(found, view.model.labels.by_decision())
            return
        graph = view.lineage(case, event=event, since=since, target=target, limit=limit)
        if output:
            lineage_files.write_lineage(graph, output)
            terminal.notice(f"Wrote {output}: {len(graph):,} nodes and {graph.number_of_edges():,} edges.")
    if as_json:
        terminal.write_json(lineage_files.node_link(graph))
    elif not output:
        audits.show_tree(lineage_tree.tree(graph))
    if unnamed := graph.graph["unnamed"]:
        terminal.notice(f"{unnamed:,} changed decisions are counted but not named. Raise --limit to name them.")


@app.command(epilog="Example: trisect report loans.db -o audit.html")
def report(
    log: Log,
    output: Annotated[Path, option("The .html file to write.", "FILE", "--output", "-o")],
    case: Annotated[str | None, option("Write this case's dossier instead.", "CASE", "--case")] = None,
    target: Target = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
) -> None:
    """Write one self-contained page for an auditor, on the whole log or on one case."""
    from trisect.engine.cli import terminal

    with asking(log, as_of, known_at) as view, terminal.progress_bar() as progress:
        progress("Writing", None)
        view.report(output, case=case, target=target)
    terminal.notice(f"Wrote {output}.")
