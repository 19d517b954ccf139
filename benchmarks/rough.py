"""Times scikit-rough's greedy reduct on saved arrays. It runs in an environment of its own."""

import sys

import numpy as np
from measure import timed
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import gini_impurity


def reduct(rows: np.ndarray, outcomes: np.ndarray) -> None:
    found.append(get_approx_reduct_greedy_heuristic(rows, outcomes, gini_impurity, epsilon=0.0, seed=0)[0].attrs)


saved, found = np.load(sys.argv[1]), []
rows, outcomes = saved["rows"], saved["outcomes"]
reduct(rows[:500], outcomes[:500])  # Compiling does not count.
print(*timed(reduct, rows, outcomes), len(found[-1]))
