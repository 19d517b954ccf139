"""The estimators: each is one class that finds P(target | block), exactly.

Nothing outside this package asks which kind is in force.
"""

from trisect.events.estimator import Estimator
from trisect.events.model import ModelFields
from trisect.projections.model.estimators.blended import Blended
from trisect.projections.model.estimators.given import Given
from trisect.projections.model.estimators.interface import BaseEstimator
from trisect.projections.model.estimators.naive_bayes import NaiveBayes
from trisect.projections.model.estimators.ratio import Ratio
from trisect.projections.model.estimators.scorecard import ScorecardEstimator

ESTIMATORS: dict[str, type[BaseEstimator]] = {
    "scorecard": ScorecardEstimator,
    "blended": Blended,
    "ratio": Ratio,
    "naive-bayes": NaiveBayes,
    "given": Given,
}


def make_estimator(settings: Estimator) -> BaseEstimator:
    """The estimator that a model's settings describe. It has yet to be fitted."""
    return ESTIMATORS[settings.kind](settings)


def goes_by_points(model: ModelFields) -> bool:
    """Whether a reader should be shown a block's points, and not its k and n, which then play no part."""
    return ESTIMATORS[model.estimator.kind].is_recorded


def goes_by_counts(model: ModelFields) -> bool:
    """Whether a reader should be shown a block's k and n beside its probability."""
    estimator = ESTIMATORS[model.estimator.kind]
    return estimator.learns and not estimator.is_recorded
