"""What is most worth finding out about a deferred case."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from operator import itemgetter

from trisect.events.panel import Losses
from trisect.events.values import Raw
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.thresholds import expected_losses
from trisect.projections.result import Result
from trisect.projections.storage.facts import outcomes_and_values
from trisect.projections.storage.latest_evidence import EvidenceBatch, latest_evidence
from trisect.projections.storage.snapshot import Snapshot

AT_ONCE = 1_000
"""Cases are counted so many at a time, from the one that opened last, until an attribute has enough of them."""
ENOUGH_OF_EACH = 500
"""So many members and as many others are enough, provided that they come to `ENOUGH_A_VALUE` for each value."""
ENOUGH_A_VALUE = 50
MOST_EVIDENCE = 20_000

_EvidenceByValue = Counter[tuple[Code, bool]]
"""Evidence cases by their value of one attribute, and by whether they are members."""


@dataclass(frozen=True, slots=True)
class Prospect(Result):
    """An attribute that a deferred case lacks, and what knowing it would be worth.

    Attributes
    ----------
    attribute : str
    worth : Fraction
        The gain less the cost.
    gain : Fraction
        By how much knowing its value is expected to lower the loss.
    cost : Fraction
        What the model says it costs to find out.
    recorded : bool
        Always False, since only attributes that the case lacks are priced.
    """

    attribute: str
    worth: Fraction
    gain: Fraction
    cost: Fraction
    recorded: bool = False


def prospects(snapshot: Snapshot, target: str, values: Mapping[str, Raw], p: Fraction) -> list[Prospect]:
    """The attributes that a case lacks, best first. A protected one is never among them.

    `values` and `p` are the case's values and probability. With no losses to weigh, there are no prospects.
    """
    rulebook = snapshot.rulebook
    model = rulebook.model
    stances = rulebook.stances(target, rulebook.partition.key(values))
    losses = rulebook.losses(target, stances)
    codes = {name: Codes(name, attribute) for name, attribute in model.attributes.items() if not attribute.protected}
    candidates = {name: codes[name] for name in codes if codes[name][values.get(name)] is None}
    if not losses or not candidates or rulebook.panel_of(stances).lacking:
        return []

    unranked = []
    for name, evidence in _count_evidence(snapshot, target, candidates).items():
        gain = _expected_gain(evidence, p, losses)
        cost = model.attributes[name].cost
        unranked.append(Prospect(attribute=name, worth=gain - cost, gain=gain, cost=cost))
    return sorted(unranked, key=lambda prospect: -prospect.worth)


def _count_evidence(snapshot: Snapshot, target: str, candidates: Mapping[str, Codes]) -> dict[str, _EvidenceByValue]:
    """Count the latest evidence by its value of each candidate attribute. Missing values are left out."""
    counts: dict[str, _EvidenceByValue] = {name: Counter() for name in candidates}
    wanting = candidates
    with closing(latest_evidence(snapshot, AT_ONCE, MOST_EVIDENCE)) as batches:
        for batch in batches:
            are_members = [outcome == target for outcome in batch.outcomes]
            for name, codes in _codes_in(batch, snapshot, wanting).items():
                counts[name].update(zip(codes, are_members, strict=True))
                del counts[name][None, True], counts[name][None, False]
            wanting = {name: codes for name, codes in wanting.items() if not _is_enough(counts[name])}
            if not wanting:
                break
    return counts


def _codes_in(batch: EvidenceBatch, snapshot: Snapshot, attributes: Mapping[str, Codes]) -> dict[str, Iterable[Code]]:
    """Each case's code for each attribute. Keys have those of the attributes in use; the others take reading events."""
    in_use = snapshot.rulebook.model.in_use
    if attributes.keys() <= set(in_use):
        return {name: map(itemgetter(in_use.index(name)), batch.keys) for name in attributes}
    by_case = outcomes_and_values(snapshot, batch.cases)
    all_values = [values for _, values in map(by_case.__getitem__, batch.cases)]
    return {name: [codes[values.get(name)] for values in all_values] for name, codes in attributes.items()}


def _is_enough(evidence: _EvidenceByValue) -> bool:
    codes = {code for code, _is_member in evidence}
    members = sum(evidence[code, True] for code in codes)
    others = evidence.total() - members
    return min(members, others) >= max(ENOUGH_OF_EACH, ENOUGH_A_VALUE * len(codes))


def _expected_gain(evidence: _EvidenceByValue, p: Fraction, losses: Losses) -> Fraction:
    """ρ(p) − Σ P(v)·ρ(p_v), where ρ is the least expected loss and p_v the probability once v is known."""
    codes = {code for code, _is_member in evidence}
    if len(codes) == evidence.total():
        return Fraction(0)  # No value has come twice, so the next will be new too, and will tell nothing.

    # P(v | member) and P(v | non-member) have add-one smoothing.
    all_members = sum(evidence[code, True] + 1 for code in codes)
    all_others = sum(evidence[code, False] + 1 for code in codes)
    # Values with the same counts have the same term in the sum. Fractions are slow, so each term is worked out once.
    values_by_counts = Counter((evidence[code, True], evidence[code, False]) for code in codes)

    loss_once_known = Fraction(0)
    for (members, others), values in values_by_counts.items():
        value_and_member = p * (members + 1) / all_members
        value_and_other = (1 - p) * (others + 1) / all_others
        chance_of_value = value_and_member + value_and_other
        loss_once_known += values * chance_of_value * _least_loss(losses, value_and_member / chance_of_value)
    return _least_loss(losses, p) - loss_once_known


def _least_loss(losses: Losses, p: Fraction) -> Fraction:
    """ρ(p): the expected loss of the best decision."""
    return min(expected_losses(losses, p).values())
