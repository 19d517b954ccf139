"""A three-way classifier and a reduct feature selector. They need the extra [sklearn]."""

from trisect.engine.analysis.scikit import ReductSelector, ThreeWayClassifier

__all__ = ["ReductSelector", "ThreeWayClassifier"]
