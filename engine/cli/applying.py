"""The `--apply` option: recording a reduct or tuned thresholds, after showing which decisions that moves."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout

from trisect.engine.analysis.findings import Reducts, Tuning
from trisect.engine.cli.print_comparisons import show_effect
from trisect.engine.cli.terminal import notice, paragraph, say
from trisect.engine.engine import Engine, connect
from trisect.engine.view import View
from trisect.events import Configured, ReviewerAmended, ReviewerJoined
from trisect.events.errors import counted
from trisect.events.vocabulary import NewEvent
from trisect.events.wording import chance, join
from trisect.projections.model.naming import target_in_words
from trisect.projections.narration import sentence


def apply_results(
    log: str, results: Sequence[Reducts | Tuning], *, reviewer: str | None, by: str | None, to_stderr: bool
) -> None:
    """Show what the results would move, and record them unless the log has changed meanwhile.

    With `to_stderr` all of that is said on standard error, which keeps it out of JSON or CSV on standard output.
    """
    with connect(log) as engine, ExitStack() as stack:
        if to_stderr:
            stack.enter_context(redirect_stdout(sys.stderr))
        _apply(engine, results, reviewer, by)


def _apply(engine: Engine, results: Sequence[Reducts | Tuning], reviewer: str | None, by: str | None) -> None:
    now = engine.pinned()
    supposed = now.what_if()
    events = []
    say()
    for result in results:
        event = supposed.proposal(result, reviewer)
        if by:
            event = event.model_copy(update={"by": by})
        if isinstance(event, Configured) and event.use == now.model.in_use:
            notice("Those are the attributes in use already, so nothing was appended.")
            return
        events.append(event)
        supposed = now.what_if(*events)
        paragraph(f"Applying: {_describe_proposal(result, event, supposed)}")
    for target in now.model.targets:
        show_effect(supposed.effect(target))
    receipt = engine.append(*events, expected_position=now.position)
    say()
    say(f"Appended {counted(receipt.position - receipt.start, 'event')}.", bold=True)
    say(f"  Position {receipt.position}, head {receipt.head}")


def _describe_proposal(result: Reducts | Tuning, event: NewEvent, supposed: View) -> str:
    if isinstance(result, Tuning) and isinstance(event, ReviewerJoined | ReviewerAmended):
        return _describe_thresholds(result, event, supposed)
    return f"{sentence(event)}."


def _describe_thresholds(tuning: Tuning, event: ReviewerJoined | ReviewerAmended, supposed: View) -> str:
    pair = f"α {chance(tuning.alpha)} and β {chance(tuning.beta)}"
    model = supposed.model
    text = f"for {target_in_words(model, model.target(tuning.target))}, reviewer {event.reviewer} gets {pair}"
    if isinstance(event, ReviewerAmended):
        text += ", in place of their losses or thresholds"
    text += "."
    panel = supposed.classify({}, tuning.target).votes
    others = [name for name in panel if name != event.reviewer]
    if others:
        text += f" The panel also has {join(others)}, so it may not meet the aim."
    return text
