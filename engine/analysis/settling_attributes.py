"""The attributes that alone nearly settle an outcome. If one is not known beforehand, a backtest flatters."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from trisect.engine.analysis.sample import Sample
from trisect.engine.analysis.trials import HeldOutCase, Trials
from trisect.engine.importing.settling import Split, nearly_settles, settling_notice
from trisect.projections.model.partition import Codes


def settling_sentences(trials: Trials, target: str, cases: Sequence[HeldOutCase]) -> Iterator[str]:
    """A sentence that names them, if there are any. A dated log gives its held-out `cases`, as they were known then."""
    model = trials.rulebook.model
    names = []
    for name in model.in_use:
        if trials.method == "opening":
            splits = _splits_of_cases(cases, Codes(name, model.attributes[name]))
        else:
            splits = _splits_of_sample(trials.sample, name, target)
        if nearly_settles(splits):
            names.append(name)
    if names:
        yield settling_notice(names)


def _splits_of_cases(cases: Sequence[HeldOutCase], codes: Codes) -> list[Split]:
    counts = Counter((codes[case.values.get(codes.name)], case.is_member) for case in cases)
    occurring = {code for code, _ in counts}
    return [Split(members=counts[code, True], others=counts[code, False]) for code in occurring]


def _splits_of_sample(sample: Sample, name: str, target: str) -> list[Split]:
    (place,) = sample.places([name])
    column = sample.columns[place]
    is_member = sample.members(target)
    size = len(sample.codes[place])
    members = np.bincount(column[is_member], minlength=size).tolist()
    others = np.bincount(column[~is_member], minlength=size).tolist()
    return list(map(Split, members, others))
