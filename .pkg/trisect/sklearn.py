"""A three-way classifier and a reduct feature selector. They need the extra [sklearn]."""

from trisect.engine.analysis.scikit import ReductSelector, ThreeWayClassifier
from trisect.engine.present.notebook import enable_notebook_display

__all__ = ["ReductSelector", "ThreeWayClassifier"]

enable_notebook_display()
