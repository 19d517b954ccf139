"""A model's choice of estimator, and that estimator's settings."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Final, Literal, Self

from pydantic import Field, model_validator

from trisect.events.base import Strict
from trisect.events.errors import InvalidInput
from trisect.events.numbers import GivenNumber, NotNegative, Positive
from trisect.events.values import AnyCase, Name

EstimatorName = Literal["scorecard", "blended", "ratio", "naive-bayes", "given"]
"""Each has a class in `trisect.projections.model.estimators`."""
EstimatorKind = Annotated[EstimatorName, AnyCase]
DEFAULT_ESTIMATOR: Final = "scorecard"
_SETTING_OWNERS = {"strength": "blended", "floor": "blended", "smoothing": "naive-bayes", "attribute": "given"}


class Estimator(Strict):
    """How a block's probability is found."""

    kind: EstimatorKind = DEFAULT_ESTIMATOR
    strength: Positive = Fraction(20)
    """blended: how many cases the prior is worth."""
    floor: int = Field(default=10, ge=0)
    """blended: the members, and the non-members, needed before anything is decided."""
    smoothing: NotNegative = Fraction(1)
    """naive-bayes: added to each count."""
    attribute: Name | None = None
    """given: the attribute that holds each case's probability."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            kind: EstimatorName = ...,
            strength: GivenNumber = ...,
            floor: int = ...,
            smoothing: GivenNumber = ...,
            attribute: str | None = ...,
        ) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _with_its_kind(cls, given: object) -> object:
        """A bare kind takes every default, and a bare setting names its kind. A log always records the kind."""
        if isinstance(given, str):
            return {"kind": given}
        if not isinstance(given, Mapping) or "kind" in given:
            return given
        owners = [owner for setting, owner in _SETTING_OWNERS.items() if setting in given]
        return {**given, "kind": next(iter(owners), DEFAULT_ESTIMATOR)}

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        for setting, owner in _SETTING_OWNERS.items():
            default = Estimator.model_fields[setting].default
            if owner != self.kind and getattr(self, setting) != default:
                raise InvalidInput(f"{setting} belongs to {owner}, not to {self.kind}. Remove it.")
        if self.kind == "given" and self.attribute is None:
            raise InvalidInput(
                "given needs the attribute that holds each case's probability. "
                "Write {kind: given, attribute: NAME}, or in an import given:COLUMN."
            )
        return self
