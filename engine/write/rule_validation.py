"""What a change to the model, the panel or an assessment must meet before it is recorded."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from trisect.engine.write.appender import Appender
from trisect.events.conditions import Range, Test, choices
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.model import Configured, Model
from trisect.events.numbers import spell
from trisect.events.panel import Assessed, ReviewerAmended, ReviewerJoined, Special
from trisect.events.tokens import is_token
from trisect.events.values import quantity
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.transfers import numeric_attributes
from trisect.projections.storage.facts import facts


def check_change(event: Configured, log: Appender) -> None:
    """The model must stay consistent, and fit the conditions and the cases that are there."""
    if not log.progress.position:
        _check_transfers(Model.parse(event.model_part()))
        return
    if event.format is not None:
        raise InvalidInput("format: a log's format is set when it is created. Leave it out.")
    rulebook = log.fold.rulebook
    model = rulebook.model.amended(event)
    _check_transfers(model)
    _check_nothing_orphaned(rulebook, model)
    if model.horizon != rulebook.model.horizon and log.progress.cases:
        raise InvalidInput("the horizon cannot change once there are cases. Start a new log with it.")
    newly_numeric = numeric_attributes(model) - rulebook.triggers.numeric
    if newly_numeric:
        _check_cases_hold_numbers(newly_numeric, log)


def _check_transfers(model: Model) -> None:
    """A condition can compare a number only with numbers."""
    numeric = numeric_attributes(model)
    for via, transfer in model.transfers.items():
        for name, test in (transfer.when or {}).items():
            if name in numeric and not isinstance(test, Range):
                with located(f"transfers.{via}"):
                    for value in choices(test):
                        quantity(value)


def _check_nothing_orphaned(rulebook: Rulebook, model: Model) -> None:
    for name, reviewer in rulebook.reviewers.items():
        with located(f"reviewer {quoted(name)}"):
            _check_exceptions(reviewer.joined.exceptions, model)
    for assessment in rulebook.assessments:
        with located(f"the assessment at position {assessment.entry}"):
            _check_where(assessment.made.where, model)


def _check_cases_hold_numbers(attributes: set[str], log: Appender) -> None:
    for stay, values in facts(log.snapshot()):
        for name in sorted(attributes & values.keys()):
            if is_token(values[name]):  # Nobody can correct it, and it will count as missing.
                continue
            with located(f"attribute {quoted(name)} of case {quoted(stay.case)}"):
                quantity(values[name])


def check_joining(event: ReviewerJoined, rulebook: Rulebook) -> None:
    """The reviewer must be new, and their exceptions fit the model."""
    if event.reviewer in rulebook.reviewers:
        raise InvalidInput(f"reviewer {quoted(event.reviewer)} is already on the panel. Use reviewer_amended.")
    _check_exceptions(event.exceptions, rulebook.model)


def check_amendment(event: ReviewerAmended, rulebook: Rulebook) -> None:
    """The reviewer must be on the panel, and be left with one stance."""
    check_on_panel(event.reviewer, rulebook)
    if event.losses and event.thresholds:
        raise InvalidInput("give either losses or thresholds.")
    _check_exceptions(event.exceptions or (), rulebook.model)


def check_on_panel(reviewer: str, rulebook: Rulebook) -> None:
    """Refuse a name that no reviewer has."""
    if reviewer not in rulebook.reviewers:
        raise unknown("reviewer", reviewer, rulebook.reviewers)


def check_assessment(event: Assessed, rulebook: Rulebook) -> None:
    """It must select blocks, and can lift only one that is in force."""
    target = rulebook.model.target(event.target)
    _check_where(event.where, rulebook.model)
    selector = rulebook.partition.selector(event.where)
    if event.probability is None and rulebook.assessments.of(target, selector) is None:
        raise InvalidInput("no assessment in force has this where. Give the one it was made with.")


def _check_exceptions(exceptions: Iterable[Special], model: Model) -> None:
    for number, exception in enumerate(exceptions, 1):
        with located(f"exceptions.{number}"):
            if exception.target is not None:
                model.target(exception.target)
            _check_where(exception.where, model)


def _check_where(where: Mapping[str, Test], model: Model) -> None:
    """A `where` selects whole blocks, so it can name only attributes in use, and its bounds must be cuts."""
    for name, test in where.items():
        cuts = model.attribute(name).cuts or ()
        with located(f"the condition on {quoted(name)}"):
            if name not in model.in_use:
                raise InvalidInput("it is not in use, so blocks do not know it. Use it, or drop the condition.")
            if isinstance(test, Range):
                _check_bounds(test, cuts)
            elif cuts and any(value is not None for value in choices(test)):
                raise InvalidInput("blocks know only its bin. Give {at_least, below} with its cuts as bounds.")


def _check_bounds(test: Range, cuts: tuple[Fraction, ...]) -> None:
    for bound in test.bounds().values():
        if bound not in cuts:
            remedy = f"Use one of {listed(map(spell, cuts))}" if cuts else "Name its values"
            raise InvalidInput(f"{spell(bound)} is not one of its cuts. {remedy}, or cut it there.")
