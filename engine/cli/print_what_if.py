"""Printing a what-if: whom it affects, the decisions that would differ, the regions, and perhaps an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trisect.engine.cli.data_output import write_fields_csv, write_json_answers, write_json_rows
from trisect.engine.cli.print_case import show_explanation
from trisect.engine.cli.print_comparisons import differences_csv, show_effect
from trisect.engine.cli.print_regions import show_regions
from trisect.engine.cli.terminal import notice, say, show_each, show_table
from trisect.engine.read.diff import ABSENT, Comparison
from trisect.engine.read.explanation import Explanation
from trisect.engine.read.occasions import Affected
from trisect.engine.read.verdicts import Regions
from trisect.engine.view import WhatIf
from trisect.engine.write.resubmission import Skipped
from trisect.events.clock import spell_moment
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.projections.narration import sentence

_MOST_SKIPPED_NAMED = 20
_MOST_AFFECTED_SHOWN = 20


@dataclass(frozen=True)
class WhatIfAnswer:
    """All that is printed for one target."""

    affected: Sequence[Affected]
    effect: Comparison
    regions: Regions
    explanation: Explanation | None


def answer_for(supposed: WhatIf, target: str, case: str | None) -> WhatIfAnswer:
    """Ask a what-if about one target, and about a case if one is given."""
    effect = supposed.effect(target)
    regions = replace(supposed.regions(target), restated=supposed.restated)
    explanation = None
    if case:
        explanation = supposed.explain(case, target)
    return WhatIfAnswer(affected=supposed.affected(target), effect=effect, regions=regions, explanation=explanation)


def show_what_if(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped], model: Model) -> None:
    """The effects on all the targets, past and present, then their regions, then the explanations."""
    show_each(answers, _show_past_and_present)
    say()
    show_regions([answer.regions for answer in answers])
    for answer in answers:
        if answer.explanation is not None:
            say()
            show_explanation(answer.explanation, model)
    _closing_notices(skipped)


def _show_past_and_present(answer: WhatIfAnswer) -> None:
    if not answer.affected:
        show_effect(answer.effect)
        return
    _show_affected(answer, most=_MOST_AFFECTED_SHOWN)
    say()
    show_effect(answer.effect, when=" now")


def _show_affected(answer: WhatIfAnswer, most: int | None = None) -> None:
    cases = counted(len({row.case for row in answer.affected}), "case")
    say(f"Target {answer.effect.target_label}: {cases} would have been decided differently at the time", bold=True)
    if not answer.affected:
        return
    labels: dict[str | None, str] = {None: ABSENT}
    labels.update(answer.effect.labels.items())
    shown = answer.affected[:most]
    rows = [[row.case, spell_moment(row.at), row.occasion, labels[row.before], labels[row.after]] for row in shown]
    show_table(("case", "at", "occasion", "was", "would have been"), rows)
    if len(shown) < len(answer.affected):
        notice(f"Those are the first {len(shown)} of {len(answer.affected):,} occasions. --affected lists them all.")
    if any(row.restated for row in answer.affected):
        notice("Restated: this history was recorded out of order, so its decisions go by the events' dates.")


def list_affected(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped], *, as_json: bool, as_csv: bool) -> None:
    """Every occasion on which a case would have been decided differently, and nothing else."""
    rows = [row for answer in answers for row in answer.affected]
    if as_json:
        write_json_rows(rows)
    elif as_csv:
        write_fields_csv(("case", "target", "occasion", "at", "before", "after", "position", "restated"), rows)
    else:
        show_each(answers, _show_affected)
    _closing_notices(skipped)


def what_if_csv(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped]) -> None:
    """A row for each case and target that would differ."""
    differences_csv(answer.effect for answer in answers)
    if any(answer.affected for answer in answers):
        notice("These rows are about now. Add --affected for the cases that were decided differently at the time.")
    _closing_notices(skipped)


def what_if_json(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped]) -> None:
    """For each target, the fields of its regions with the rest added."""
    documents = []
    for answer in answers:
        document = answer.regions.fields()
        document.update(skipped=skipped, affected=answer.affected, effect=answer.effect, explanation=answer.explanation)
        documents.append(document)
    write_json_answers(documents)


def _closing_notices(skipped: Sequence[Skipped]) -> None:
    """Name the later events that no longer applied."""
    for skip in skipped[:_MOST_SKIPPED_NAMED]:
        first_sentence, _, _ = skip.why.partition(". ")
        notice(f"Skipped event {skip.position} ({sentence(skip.event)}): {first_sentence}.")
    unnamed = len(skipped) - _MOST_SKIPPED_NAMED
    if unnamed > 0:
        notice(f"Skipped {unnamed:,} more; --json lists them all.")
    notice("Nothing was written.")
