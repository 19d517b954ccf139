"""What a change to the model, the panel or an assessment must meet before it is recorded."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from trisect.engine.arguments import check_amount, check_score
from trisect.engine.write.appender import Appender
from trisect.events.conditions import Range, Test, choices
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.model import Configured, Model, renames
from trisect.events.numbers import spell
from trisect.events.panel import Assessed, ReviewerAmended, ReviewerJoined, Special, amount_attributes
from trisect.events.tokens import is_token
from trisect.events.values import Raw, quantity
from trisect.projections.model.attribute_names import AttributeNames
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.transfers import numeric_attributes
from trisect.projections.storage.facts import facts


def check_change(event: Configured, log: Appender) -> None:
    """The model must stay consistent, and fit the conditions and the cases that are there."""
    if not log.progress.position:
        check_model(Model.parse(event.model_part()))
        return
    if event.format is not None:
        raise InvalidInput("format: a log's format is set when it is created. Leave it out.")
    model = log.fold.rulebook.model.amended(event)
    renaming = renames(log.fold.rulebook.model, event)
    rulebook = log.fold.rulebook.renamed(renaming)
    if any(attribute.formerly for attribute in model.attributes.values()) or log.fold.renaming:
        _check_names(model, log)
    old_names = {new: old for old, new in renaming.items()}
    check_model(model)
    _check_nothing_orphaned(rulebook, model)
    if model.horizon != rulebook.model.horizon and log.progress.cases:
        raise InvalidInput("the horizon cannot change once there are cases. Start a new log with it.")
    newly_numeric = numeric_attributes(model) - rulebook.triggers.numeric
    if newly_numeric:
        _check_cases({old_names.get(name, name) for name in newly_numeric}, quantity, log)
    score = model.estimator.attribute
    if score is not None and score != rulebook.partition.score:
        _check_cases({old_names.get(score, score)}, check_score, log)


def check_model(model: Model) -> None:
    """Its transfers must compare numbers with numbers, and its estimator have what it reads."""
    _check_transfers(model)
    if model.estimator.attribute is None:
        return
    with located("estimator"):
        check_readable(model.estimator.attribute, model)
        if len(model.targets) > 1:
            raise InvalidInput(
                f"{quoted(model.estimator.attribute)} can be the probability of only one target, and there are "
                f"{listed(model.targets)}. Keep to one; in an import, name it with --target."
            )


def check_readable(attribute: str, model: Model) -> None:
    """A score or an amount must be declared, and not protected."""
    if model.attribute(attribute).protected:
        raise InvalidInput(
            f"{quoted(attribute)} is protected, so no decision may go by it. Name another, or give it protected: false."
        )


def _check_names(model: Model, log: Appender) -> None:
    """A name stays with its attribute for good, since the values that were stored under it do."""
    known = AttributeNames(log.snapshot().models())
    owners: dict[str, str] = {}
    for name, attribute in model.attributes.items():
        earlier = set(filter(None, map(known.first, (name, *attribute.formerly))))
        if attribute.formerly and not earlier:
            raise unknown("attribute", attribute.formerly[0], log.fold.rulebook.model.attributes).at(f"{name}.formerly")
        if len(earlier) > 1 or any(owners.setdefault(first, name) != name for first in earlier):
            raise InvalidInput(
                f"attributes: {quoted(name)} would take a name that another attribute has had, "
                "and with it that one's values. Choose a new name."
            )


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
            for attribute in sorted(reviewer.amounts):
                check_readable(attribute, model)
    for assessment in rulebook.assessments:
        with located(f"the assessment at position {assessment.entry}"):
            _check_where(assessment.where, model)


def _check_cases(attributes: set[str], check: Callable[[Raw], object], log: Appender) -> None:
    snapshot = log.snapshot()
    attributes = {snapshot.renaming.get(name, name) for name in attributes}
    for stay, values in facts(snapshot):
        if is_token(stay.case):  # Nobody can correct it, and a value that will not do counts as missing.
            continue
        for name in sorted(attributes & values.keys()):
            with located(f"attribute {quoted(name)} of case {quoted(stay.case)}"):
                check(values[name])


def check_joining(event: ReviewerJoined, log: Appender) -> None:
    """The reviewer must be new, and their exceptions and losses fit the model."""
    rulebook = log.fold.rulebook
    if event.reviewer in rulebook.reviewers:
        raise InvalidInput(
            f"reviewer {quoted(event.reviewer)} is already on the panel. Use reviewer_amended.", code="reviewer_exists"
        )
    _check_exceptions(event.exceptions, rulebook.model)
    _check_amounts(event, log)


def check_amendment(event: ReviewerAmended, log: Appender) -> None:
    """The reviewer must be on the panel, and be left with one stance."""
    rulebook = log.fold.rulebook
    check_on_panel(event.reviewer, rulebook)
    if event.losses and event.thresholds:
        raise InvalidInput("give either losses or thresholds.")
    _check_exceptions(event.exceptions or (), rulebook.model)
    _check_amounts(event, log)


def _check_amounts(event: ReviewerJoined | ReviewerAmended, log: Appender) -> None:
    """What losses go by must be declared, and be an amount in every case that has it."""
    rulebook = log.fold.rulebook
    new = amount_attributes(event).difference(rulebook.partition.amounts)
    with located("losses"):
        for attribute in sorted(new):
            check_readable(attribute, rulebook.model)
    if new:
        _check_cases(new, check_amount, log)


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
