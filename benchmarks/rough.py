"""Times scikit-rough's greedy reduct on saved arrays. It runs in an environment of its own.

It prints the three figures of a `Cost`, and then the length of the reduct.
"""

import sys

import numpy as np
from measure import timed
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import gini_impurity


def main(path: str) -> None:
    saved = np.load(path)
    rows = saved["rows"]
    outcomes = saved["outcomes"]
    lengths = []

    def find_reduct(rows: np.ndarray, outcomes: np.ndarray) -> None:
        reducts = get_approx_reduct_greedy_heuristic(rows, outcomes, gini_impurity, epsilon=0.0, seed=0)
        lengths.append(len(reducts[0].attrs))

    find_reduct(rows[:500], outcomes[:500])  # The first call compiles, which does not count.
    cost = timed(find_reduct, rows, outcomes)
    print(*cost, lengths[-1])


if __name__ == "__main__":
    main(sys.argv[1])
