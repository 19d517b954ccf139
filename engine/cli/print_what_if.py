"""Printing a what-if: the decisions that would differ, the regions, and perhaps one case's explanation."""

from collections.abc import Sequence
from dataclasses import dataclass

from trisect.engine.cli.data_output import write_json_answers
from trisect.engine.cli.print_case import show_explanation
from trisect.engine.cli.print_comparisons import differences_csv, show_effect
from trisect.engine.cli.print_regions import show_regions
from trisect.engine.cli.terminal import notice, say, show_each
from trisect.engine.read.diff import Comparison
from trisect.engine.read.explanation import Explanation
from trisect.engine.read.verdicts import Regions
from trisect.engine.view import WhatIf
from trisect.engine.write.resubmission import Skipped
from trisect.events.model import Model
from trisect.projections.narration import sentence

_MOST_SKIPPED_NAMED = 20


@dataclass(frozen=True)
class WhatIfAnswer:
    """All that is printed for one target."""

    effect: Comparison
    regions: Regions
    explanation: Explanation | None


def answer_for(supposed: WhatIf, target: str, case: str | None) -> WhatIfAnswer:
    """Ask a what-if about one target, and about a case if one is given."""
    effect = supposed.effect(target)
    regions = supposed.regions(target)
    explanation = None
    if case:
        explanation = supposed.explain(case, target)
    return WhatIfAnswer(effect=effect, regions=regions, explanation=explanation)


def show_what_if(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped], model: Model) -> None:
    """The effects on all the targets, then their regions, then the explanations."""
    show_each([answer.effect for answer in answers], show_effect)
    say()
    show_regions([answer.regions for answer in answers])
    for answer in answers:
        if answer.explanation is not None:
            say()
            show_explanation(answer.explanation, model)
    _closing_notices(skipped)


def what_if_csv(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped]) -> None:
    """A row for each case and target that would differ."""
    differences_csv(answer.effect for answer in answers)
    _closing_notices(skipped)


def what_if_json(answers: Sequence[WhatIfAnswer], skipped: Sequence[Skipped]) -> None:
    """For each target, the fields of its regions with the rest added."""
    documents = []
    for answer in answers:
        document = answer.regions.fields()
        document.update(skipped=skipped, effect=answer.effect, explanation=answer.explanation)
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
