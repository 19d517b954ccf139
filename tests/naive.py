"""The model of docs/model.md, recomputed from nothing for every question. It shares no code with Trisect.

The letters (k, n, K, N, α, β and so on) are that page's. Events are plain dicts. `Naive.append` raises `Refused` for
those that the engine must refuse.

It never learns a scorecard: it is given the cards that the engine recorded, and adds them up. Which cases are
precedents it works out for itself.
"""

import copy
import statistics
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from math import ceil, inf, prod
from typing import NamedTuple

# The events that move the log's clock.
DATED = {"opened", "revised", "migrated_in", "migrated_out", "withdrawn", "clock_advanced"}
DEFAULT_ESTIMATOR = {"kind": "scorecard", "strength": 20, "floor": 10, "smoothing": 1}
UNITS = {"d": timedelta(days=1), "h": timedelta(hours=1)}


class Refused(Exception):
    """The engine must refuse this event."""


def need(condition):
    if not condition:
        raise Refused


@cache
def number(value):
    """Exactly as written: 0.1 is one tenth."""
    try:
        return Fraction(str(value))
    except ValueError:
        raise Refused from None


def duration(text):
    return int(text[:-1]) * UNITS[text[-1]]


# Cases, blocks and evidence


class Statement(NamedTuple):
    """The values that one event gave a case."""

    at: datetime
    values: dict
    corrects: bool
    outcome_was_known: bool


@dataclass
class Case:
    values: dict
    outcome: str
    opened: datetime | None = None
    # When it reaches the horizon. None once it has, or if there is no horizon.
    due: datetime | None = None
    # The latest date on which each value, and the outcome, was stated.
    value_dates: dict = field(default_factory=dict)
    outcome_date: datetime | None = None
    opened_with_outcome: bool = False
    # When it stopped being pending, by a migration or at the horizon.
    first_outcome_date: datetime | None = None
    statements: list[Statement] = field(default_factory=list)
    # What a person last decided on it.
    last_action: str | None = None

    @property
    def is_evidence(self):
        return self.outcome != "pending" and self.due is None

    @property
    def last_date(self):
        dates = [self.opened, self.outcome_date, *self.value_dates.values()]
        return max(date for date in dates if date is not None)


class Evidence(NamedTuple):
    """All that counts about one case."""

    block: tuple
    outcome: str


class Row(NamedTuple):
    """How one case stands for one target."""

    decision: str
    probability: Fraction | None
    k: int
    n: int
    outcome: str
    lower: bool
    upper: bool


class Model:
    """What has been declared, and so how values are compared."""

    def __init__(self, declared):
        self.targets = {}
        self.attributes = {}
        self.transfers = {}
        self.use = None
        self.estimator = DEFAULT_ESTIMATOR
        self.policy = "conservative"
        self.horizon = None
        self.unobserved_after = ["accept"]
        self.decide_at = "0d"
        self.settled = 0.9
        self.merge(declared)

    def merge(self, change):
        merge_by_name(self.targets, change.get("targets", {}))
        merge_by_name(self.attributes, change.get("attributes", {}))
        merge_by_name(self.transfers, change.get("transfers", {}))
        self.use = change.get("use", self.use)
        self.policy = change.get("policy", self.policy)
        self.horizon = change.get("horizon", self.horizon)
        self.unobserved_after = change.get("unobserved_after", self.unobserved_after)
        self.decide_at = change.get("decide_at", self.decide_at)
        self.settled = change.get("settled", self.settled)
        estimator = change.get("estimator", self.estimator)
        if isinstance(estimator, str):
            estimator = {"kind": estimator}
        self.estimator = DEFAULT_ESTIMATOR | estimator

    def meaning(self):
        """All that was declared, with each default and each way of saying the same spelled alike."""
        attributes = {
            name: (self.cuts(name), self.is_exact(name), name in self.usable, settings.get("cost", 0))
            for name, settings in self.attributes.items()
        }
        targets = {name: settings.get("direction", "both") for name, settings in self.targets.items()}
        decide_at = "0d" if self.decide_at == 0 else self.decide_at
        spelled = {"attributes": attributes, "targets": targets, "use": list(self.in_use), "decide_at": decide_at}
        return copy.deepcopy(vars(self) | spelled)

    def has_already(self, change):
        after = copy.deepcopy(self)
        after.merge(change)
        return after.meaning() == self.meaning() and after.use == self.use

    @property
    def in_use(self):
        if self.use is None:
            return self.usable
        return self.use

    @property
    def usable(self):
        return [attribute for attribute, settings in self.attributes.items() if not settings.get("protected")]

    def cuts(self, attribute):
        cuts = self.attributes[attribute].get("cuts") or ()
        return [number(cut) for cut in cuts]

    def is_exact(self, attribute):
        return bool(self.attributes[attribute].get("exact"))

    def compared_as(self, attribute, value):
        """The value's bin or category. A value on a cut is in the bin above, and 1, 1.0 and "1" are one category."""
        if value is None:
            return None
        cuts = self.cuts(attribute)
        if cuts:
            return sum(cut <= number(value) for cut in cuts)
        if not isinstance(value, str):
            return str(value).removesuffix(".0")
        if self.is_exact(attribute):
            return value
        return unicodedata.normalize("NFKC", value).casefold().strip()

    def block(self, values):
        """Equal for cases that agree on all attributes in use."""
        return tuple(self.compared_as(attribute, values.get(attribute)) for attribute in self.in_use)

    @property
    def score(self):
        """The attribute that gives each case's probability, if one does."""
        return self.estimator.get("attribute")

    def scheme(self):
        """All that settles which cases share their evidence."""
        scheme = []
        for attribute in self.in_use:
            if self.cuts(attribute):
                scheme.append((attribute, self.cuts(attribute)))
            else:
                scheme.append((attribute, self.is_exact(attribute)))
        return scheme

    def holds(self, condition, values):
        tests = condition or {}
        return all(self.passes(attribute, test, values.get(attribute)) for attribute, test in tests.items())

    def passes(self, attribute, test, value):
        """A test is a range, a list of values or one value."""
        if isinstance(test, dict):
            if value is None:
                return False
            bounds = {side: number(bound) for side, bound in test.items()}
            return bounds.get("at_least", -inf) <= number(value) < bounds.get("below", inf)
        if not isinstance(test, list):
            test = [test]
        allowed = [self.compared_as(attribute, option) for option in test]
        return self.compared_as(attribute, value) in allowed

    def must_be_a_number(self, attribute):
        """Whether it has cuts, or a transfer tests it against a range."""
        if self.cuts(attribute):
            return True
        conditions = [transfer.get("when", {}) for transfer in self.transfers.values()]
        return any(isinstance(condition.get(attribute), dict) for condition in conditions)

    def is_in_only(self, outcome):
        return self.targets.get(outcome, {}).get("direction") == "in-only"

    def target(self, named):
        """The target that an event means. It need not name one if there is only one."""
        if named:
            need(named in self.targets)
            return named
        need(len(self.targets) == 1)
        return next(iter(self.targets))


def counts(evidence, block, target):
    """k and n."""
    outcomes = [case.outcome for case in evidence if case.block == block]
    return outcomes.count(target), len(outcomes)


def merge_by_name(declared, change):
    """A list only declares its names. In a dict, None removes a name, and anything else is added to its settings."""
    if isinstance(change, list):
        change = {name: {} for name in change}
    for name, settings in change.items():
        if settings is None:
            need(declared.pop(name, None))
        else:
            declared[name] = declared.get(name, {}) | settings


# Probability. `members` and `others` hold the block of each evidence case at the last fit.


def ratio(k, n):
    if n == 0:
        return None
    return Fraction(k, n)


def naive_bayes(block, members, others, smoothing):
    s = number(smoothing)
    everyone = members + others
    N = len(everyone)

    def joint(side):
        """P(X)·ΠP(v|X), where X is the members or the others."""
        K = len(side)
        result = (K + s) / (N + 2 * s)
        for place, v in enumerate(block):
            k_v = count_having(side, place, v)
            V = len({other[place] for other in everyone})
            result *= (k_v + s) / (K + s * V)
        return result

    if N == 0:
        return None
    try:
        return joint(members) / (joint(members) + joint(others))
    except ZeroDivisionError:
        return None


def blended(block, k, n, members, others, strength, floor):
    if len(members) < floor or len(others) < floor:
        return None
    m = number(strength)
    everyone = members + others
    b = Fraction(len(members) + 1, len(everyone) + 2)
    rates = []
    for place, v in enumerate(block):
        if v is not None:
            k_v = count_having(members, place, v)
            n_v = count_having(everyone, place, v)
            rates.append((k_v + m * b) / (n_v + m))
    product = prod(odds(r_v) / odds(b) for r_v in rates)
    product = min(max(product, Fraction(1, 20)), 20)
    odds_q = odds(b) * product
    q = odds_q / (1 + odds_q)
    return (k + m * q) / (n + m)


def count_having(blocks, place, value):
    return sum(block[place] == value for block in blocks)


def odds(p):
    return p / (1 - p)


# A scorecard. A card is as an export has it.


def scorecard(card, model, values):
    if card is None or "standing_down" in card:
        return None
    card_odds = Fraction(21, 20) ** total_points(card, model, values)
    return card_odds / (1 + card_odds)


def total_points(card, model, values):
    total = card["base"]
    for attribute in model.in_use:
        total += points_for(card["attributes"][attribute], model, attribute, values.get(attribute))
    for pair in card.get("pairs", ()):
        if model.holds(pair["when"], values):
            total += pair["points"]
    return total


def points_for(points, model, attribute, value):
    if value is None:
        return points["missing"]
    if model.cuts(attribute):
        cuts_reached = sum(number(cut) <= number(value) for cut in points.get("cuts", ()))
        return points["bins"][cuts_reached]
    return points.get("values", {}).get(model.compared_as(attribute, value), points["other"])


# Precedents


class Precedent(NamedTuple):
    values: dict
    outcome: str


class Selection(NamedTuple):
    """What a fit may learn from, and how many outcomes it must leave out."""

    precedents: list[Precedent]
    unsettled: int
    too_soon: int

    def counts(self, targets):
        """As a `fitted` event records them."""
        outcomes = [precedent.outcome for precedent in self.precedents]
        return {
            "used": len(outcomes),
            "members": {target: outcomes.count(target) for target in targets},
            "unsettled": self.unsettled,
            "too_soon": self.too_soon,
        }


def select_precedents(cases, model, clock):
    patience = longest_wait_that_holds_back(cases, clock)
    precedents = []
    unsettled = 0
    too_soon = 0
    for case in cases:
        if not case.is_evidence:
            continue
        decision_point = case.opened + duration(model.decide_at)
        if case.opened_with_outcome:
            precedents.append(Precedent(case.values, case.outcome))
        elif case.first_outcome_date < decision_point:
            too_soon += 1
        elif model.horizon or share_known(cohort(case, cases), clock, patience) >= number(model.settled):
            precedents.append(Precedent(values_by(decision_point, case), case.outcome))
        else:
            unsettled += 1
    return Selection(precedents, unsettled, too_soon)


def values_by(decision_point, case):
    """Only a correction can reach back once the outcome is in the log, whatever date a revision bears."""
    values = {}
    for statement in case.statements:
        was_knowable = statement.at <= decision_point and not statement.outcome_was_known
        if was_knowable or statement.corrects:
            values |= statement.values
    return values


def longest_wait_that_holds_back(cases, clock):
    """Twice the 99th percentile of the known waits; ten times that if over a third of those so old are pending."""
    waited = [case for case in cases if case.is_evidence and not case.opened_with_outcome]
    waits = sorted((case.outcome_date or case.first_outcome_date) - case.opened for case in waited)
    if not waits:
        return None
    patience = 2 * waits[ceil(Fraction(99, 100) * (len(waits) - 1))]
    old = [case for case in cases if clock - case.opened >= patience]
    pending = [case for case in old if not case.is_evidence]
    if 3 * len(pending) > len(old):
        return 10 * patience
    return patience


def cohort(case, cases):
    """The 2% of cases, at least 50, that opened around it: half before and half after, as far as there are any.

    Cases that opened at one time are never parted.
    """
    dates = sorted((other.opened for other in cases), reverse=True)
    size = min(len(dates), max(50, round(len(dates) / 50)))
    place = dates.index(case.opened) + dates.count(case.opened) // 2
    first = max(0, min(place - size // 2, len(dates) - size))
    newest = dates[first]
    oldest = dates[first + size - 1]
    return [other for other in cases if oldest <= other.opened <= newest]


def share_known(cases, clock, patience):
    known = sum(case.is_evidence for case in cases)
    awaited = sum(not case.is_evidence and clock - case.opened < patience for case in cases)
    return Fraction(known, known + awaited)


# One reviewer. A stance is a dict with either "losses" or "thresholds".


def amounts_needed(stance):
    """The attributes that its losses go by."""
    needed = set()
    for loss in (stance.get("losses") or {}).values():
        sides = loss if isinstance(loss, list) else [loss]
        needed |= {side["per"] for side in sides if isinstance(side, dict)}
    return needed


def for_case(stance, values):
    """The stance with plain numbers for its losses."""

    def plain(loss):
        if isinstance(loss, list):
            return [plain(side) for side in loss]
        if isinstance(loss, dict):
            return number(loss["rate"]) * number(values[loss["per"]])
        return loss

    if not stance.get("losses"):
        return stance
    return {"losses": {action: plain(loss) for action, loss in stance["losses"].items()}}


def is_upside_down(stance):
    """Whether the right decision costs more than another, as an amount can make it."""
    if not stance.get("losses"):
        return False
    pairs = loss_pairs(stance["losses"])
    on_members, on_others = zip(*pairs.values(), strict=True)
    return pairs["accept"][0] > min(on_members) or pairs["reject"][1] > min(on_others)


def loss_pairs(losses):
    """For each action, its loss [if member, if not]. A single number is the loss wherever the action is not right."""
    pairs = {}
    for action, loss in losses.items():
        if isinstance(loss, list):
            if_member, if_not = loss
        else:
            if_member, if_not = {"accept": (0, loss), "defer": (loss, loss), "reject": (loss, 0)}[action]
        pairs[action] = [number(if_member), number(if_not)]
    return pairs


def vote(stance, p):
    """By least expected loss, not by thresholds, wherever there are losses."""
    if p is None:
        return "defer"
    if not stance.get("losses"):
        alpha, beta = alpha_beta(stance)
        return by_thresholds(p, alpha, beta)
    pairs = loss_pairs(stance["losses"])

    def expected_loss(action):
        if_member, if_not = pairs[action]
        return if_member * p + if_not * (1 - p)

    return min(("accept", "reject", "defer"), key=expected_loss)  # Ties go to the first.


def by_thresholds(p, alpha, beta):
    if p >= alpha:
        return "accept"
    if p <= beta:
        return "reject"
    return "defer"


def alpha_beta(stance):
    """If α ≤ β, or either is 0/0, deferring never pays and both become γ."""
    if not stance.get("losses"):
        thresholds = stance["thresholds"]
        return number(thresholds["alpha"]), number(thresholds["beta"])
    pairs = loss_pairs(stance["losses"])
    PP, PN = pairs["accept"]
    BP, BN = pairs["defer"]
    NP, NN = pairs["reject"]
    if is_upside_down(stance):
        return rough_alpha_beta(pairs)
    if (PP, PN) == (NP, NN):
        return 0, 0
    try:
        alpha = (PN - BN) / ((PN - BN) + (BP - PP))
        beta = (BN - NN) / ((BN - NN) + (NP - BP))
        if alpha > beta and BP <= NP and BN <= PN:
            return alpha, beta
    except ZeroDivisionError:
        pass
    gamma = (PN - NN) / ((PN - NN) + (NP - PP))
    return gamma, gamma


def rough_alpha_beta(pairs):
    """The least p at which accepting is cheapest, or 1; and the greatest up to that at which rejecting is, or 0."""

    def stretch(action):
        low, high = Fraction(0), Fraction(1)
        for if_member, if_not in pairs.values():
            excess_at_0 = pairs[action][1] - if_not
            excess_at_1 = pairs[action][0] - if_member
            if excess_at_0 > 0 and excess_at_1 > 0:
                return None
            if excess_at_0 > 0:
                low = max(low, excess_at_0 / (excess_at_0 - excess_at_1))
            if excess_at_1 > 0:
                high = min(high, excess_at_0 / (excess_at_0 - excess_at_1))
        return (low, high) if low <= high else None

    alpha, _ = stretch("accept") or (1, 1)
    low, high = stretch("reject") or (0, 0)
    return alpha, min(alpha, high) if low <= alpha else 0


# A panel

POOLS = {"min": min, "max": max, "mean": statistics.mean, "median": statistics.median}


def panel_decision(policy, stances, weights, p):
    if p is None or not stances:
        return "defer"
    if policy in ("conservative", "risky"):
        return by_votes(policy, [vote(stance, p) for stance in stances])
    votes = {vote(stance, p) for stance in stances}
    if len(votes) == 1 and any(map(is_upside_down, stances)):
        return votes.pop()
    alphas, betas = zip(*map(alpha_beta, stances), strict=True)
    if policy == "weighted":
        alpha = weighted_mean(alphas, weights)
        beta = weighted_mean(betas, weights)
    else:
        alpha = POOLS[policy["alpha"]](alphas)
        beta = POOLS[policy["beta"]](betas)
    if beta > alpha and alpha <= p <= beta:  # It meets both rules.
        return "defer"
    return by_thresholds(p, alpha, beta)


def by_votes(policy, votes):
    if policy == "conservative" and set(votes) == {"accept"}:
        return "accept"
    if policy == "risky" and "accept" in votes:
        return "accept"
    if set(votes) == {"reject"}:
        return "reject"
    return "defer"


def weighted_mean(values, weights):
    return sum(weight * value for weight, value in zip(weights, values, strict=True)) / sum(weights)


class Naive:
    """The state of a log, and the decisions that follow from it."""

    def __init__(self, model):
        self.model = Model(model)
        self.cases = {}
        self.reviewers = {}
        self.assessments = []
        self.clock = None
        self.types = ["configured"]  # Of every event in the log, those that the engine adds included.
        self.order = []  # Every id, in order of first opening.
        self.withdrawn_until = {}  # For each withdrawn id, the last date that its case had.
        self.fit = []  # The evidence at the last fit.
        self.unfitted = 0  # The steps that have changed evidence since then.
        self.evidence_changed = False  # By the step in hand.
        self.recorded_cards = {}  # What the engine recorded at the fits to come, by position and then by target.
        self.cards = {}  # Those of the last fit.
        self.precedent_counts = {}  # For each fit of a scorecard, by position.

    # Decisions

    def evidence(self):
        return [self.as_evidence(case) for case in self.cases.values() if case.is_evidence]

    def as_evidence(self, case):
        if case is None or not case.is_evidence:
            return None
        return Evidence(self.model.block(case.values), case.outcome)

    def selection(self):
        return select_precedents(list(self.cases.values()), self.model, self.clock)

    def members(self, target):
        return {case_id for case_id, case in self.cases.items() if case.outcome == target}

    def probability(self, values, target):
        """That of the latest assessment that matches, or else the estimator's. None if it gives none."""
        for assessment in reversed(self.assessments):
            if assessment["target"] == target and self.model.holds(assessment["where"], values):
                return number(assessment["probability"])
        estimator = self.model.estimator
        if estimator["kind"] == "scorecard":
            return scorecard(self.cards.get(target), self.model, values)
        if estimator["kind"] == "given":
            score = values.get(self.model.score)
            return None if score is None else number(score)
        block = self.model.block(values)
        k, n = counts(self.evidence(), block, target)
        members = [case.block for case in self.fit if case.outcome == target]
        others = [case.block for case in self.fit if case.outcome != target]
        match estimator["kind"]:
            case "ratio":
                return ratio(k, n)
            case "naive-bayes":
                return naive_bayes(block, members, others, estimator["smoothing"])
            case "blended":
                return blended(block, k, n, members, others, estimator["strength"], estimator["floor"])
        raise NotImplementedError(estimator["kind"])

    def stance(self, reviewer, values, target):
        """The reviewer's first exception that matches, or else their usual stance."""
        for exception in reviewer.get("exceptions", ()):
            if exception.get("target", target) == target and self.model.holds(exception.get("where"), values):
                return exception
        return reviewer

    def decision(self, values, target):
        panel = self.reviewers.values()
        stances = [self.stance(reviewer, values, target) for reviewer in panel]
        if any(values.get(amount) is None for stance in stances for amount in amounts_needed(stance)):
            return "defer"
        stances = [for_case(stance, values) for stance in stances]
        weights = [number(reviewer.get("weight", 1)) for reviewer in panel]
        return panel_decision(self.model.policy, stances, weights, self.probability(values, target))

    def amounts(self):
        """The attributes that any reviewer's losses go by."""
        needed = set()
        for reviewer in self.reviewers.values():
            for stance in (reviewer, *reviewer.get("exceptions", ())):
                needed |= amounts_needed(stance)
        return sorted(needed)

    def numbers(self):
        """The attributes whose exact values part the cases that share their evidence into blocks."""
        return self.amounts() + ([self.model.score] if self.model.score else [])

    def whole_block(self, values):
        exactly = [values.get(attribute) for attribute in self.numbers()]
        return *self.model.block(values), *(None if value is None else number(value) for value in exactly)

    def table(self):
        """A `Row` for each case and target."""
        rows = {}
        evidence = self.evidence()
        for case_id, case in self.cases.items():
            for target in self.model.targets:
                k, n = counts(evidence, self.model.block(case.values), target)
                rows[case_id, target] = Row(
                    decision=self.decision(case.values, target),
                    probability=self.probability(case.values, target),
                    k=k,
                    n=n,
                    outcome=case.outcome,
                    lower=case.is_evidence and k == n,
                    upper=case.is_evidence and k > 0,
                )
        return rows

    # Steps

    def append(self, *events, cards=None):
        """The state after all the events; this one is left as it was. `cards` are those of the fits among them."""
        after = copy.deepcopy(self)
        after.recorded_cards = cards or {}
        for event in events:
            after.submit(copy.deepcopy(event))
        return after

    def submit(self, event):
        if event["type"] == "configured" and self.model.has_already(event):
            return
        if event["type"] not in DATED:
            self.step(event)
            return
        self.mature(before=event["at"])
        if self.clock is None or self.clock < event["at"]:
            self.clock = event["at"]
        self.step(event)
        self.mature(before=self.clock)  # A case that is opened late may be past the horizon already.

    def mature(self, before):
        due = []
        for case_id, case in self.cases.items():
            if case.due is not None and case.due < before:
                due.append((case.due, self.order.index(case_id), case_id))
        for _, _, case_id in sorted(due):
            self.step({"type": "matured", "case": case_id})

    def step(self, event):
        """An event with all that it causes: migrations, and a fit."""
        self.evidence_changed = False
        old_numbers = self.numbers()
        old_model = self.model.meaning()
        self.record(event)
        if self.evidence_changed:
            self.unfitted += 1
        reads_other_numbers = self.numbers() != old_numbers
        if reads_other_numbers:
            self.fit = []
            self.unfitted = 0
        if self.model.estimator["kind"] in ("ratio", "given"):
            return
        enough_changed = self.unfitted >= max(1, Fraction(len(self.fit), 10))
        if self.model.meaning() != old_model or reads_other_numbers or enough_changed:
            self.record({"type": "fitted"})

    def record(self, event):
        self.types.append(event["type"])
        apply = getattr(self, f"on_{event['type']}")
        if "case" not in event:
            apply(event)
            self.check_rules()
            return
        case_id = event["case"]
        if event["type"] == "opened":
            need(case_id not in self.cases)
        else:
            need(case_id in self.cases)
        before = self.as_evidence(self.cases.get(case_id))
        apply(event)
        if self.as_evidence(self.cases.get(case_id)) != before:
            self.evidence_changed = True

    # What must hold after every event

    def check_values(self, case):
        for attribute, value in case.values.items():
            need(attribute in self.model.attributes)
            if value is not None and self.model.must_be_a_number(attribute):
                number(value)
            if value is not None and attribute in self.numbers():
                need(number(value) >= 0)
                need(attribute != self.model.score or number(value) <= 1)

    def check_rules(self):
        need(set(self.numbers()) <= set(self.model.usable))
        need(not self.model.score or len(self.model.targets) == 1)
        for case in self.cases.values():
            self.check_values(case)
        for assessment in self.assessments:
            self.check_takes_whole_blocks(assessment["where"])
        for reviewer in self.reviewers.values():
            for exception in reviewer.get("exceptions", ()):
                need(exception.get("target") in (None, *self.model.targets))
                self.check_takes_whole_blocks(exception.get("where", {}))
        for transfer in self.model.transfers.values():
            target = transfer.get("into", transfer.get("out_of"))
            need(target in self.model.targets)
            need(not self.model.is_in_only(transfer.get("out_of")))

    def check_takes_whole_blocks(self, where):
        for attribute, test in where.items():
            need(attribute in self.model.in_use)
            cuts = self.model.cuts(attribute)
            if isinstance(test, dict):
                need(all(number(bound) in cuts for bound in test.values()))
            elif test is not None:
                need(not cuts)

    # Events about a case

    def on_opened(self, event):
        case_id = event["case"]
        at = event["at"]
        outcome = event.get("outcome", "pending")
        need(outcome in ("pending", "outside", *self.model.targets))
        need(self.withdrawn_until.get(case_id, at) <= at)
        case = Case(values=event["values"], outcome=outcome, opened=at, value_dates=dict.fromkeys(event["values"], at))
        if outcome != "pending":
            case.outcome_date = at
            case.opened_with_outcome = True
        case.statements.append(Statement(at, event["values"], corrects=False, outcome_was_known=False))
        if self.model.horizon:
            case.due = at + duration(self.model.horizon)
        self.cases[case_id] = case
        if case_id not in self.order:
            self.order.append(case_id)
        self.check_values(case)
        if outcome == "pending":  # An outcome stated in the event wins over transfers.
            self.fire_transfers(event, old_values=None)

    def on_revised(self, event):
        old_values = self.cases[event["case"]].values
        self.set_values(event)
        self.fire_transfers(event, old_values)

    def set_values(self, event):
        """An event that is older than a value may repeat it, but not change it."""
        case = self.cases[event["case"]]
        values = event.get("values", {})
        for attribute, value in values.items():
            is_late = event["at"] < case.value_dates.get(attribute, event["at"])
            if is_late:
                known = case.values.get(attribute)
                need(str(known).removesuffix(".0") == str(value).removesuffix(".0"))
            else:
                case.value_dates[attribute] = event["at"]
        case.values = case.values | values
        corrects = event.get("corrects", False)
        case.statements.append(Statement(event["at"], values, corrects, outcome_was_known=case.outcome != "pending"))
        self.check_values(case)

    def on_withdrawn(self, event):
        case = self.cases.pop(event["case"])
        self.withdrawn_until[event["case"]] = case.last_date

    def on_matured(self, event):
        case = self.cases[event["case"]]
        if case.outcome == "pending" and case.last_action not in self.model.unobserved_after:
            case.outcome = "outside"
            case.first_outcome_date = case.due
        case.due = None

    def on_acted(self, event):
        """Acting against an accept or a reject needs a note."""
        target = self.model.target(event.get("target"))
        case = self.cases[event["case"]]
        if self.decision(case.values, target) not in ("defer", event["decision"]):
            need(event.get("note"))
        case.last_action = event["decision"]

    # Migration

    def fire_transfers(self, event, old_values):
        """If a way out and a way in both fire, both are recorded, in that order."""
        case = self.cases[event["case"]]
        turned = self.turned_true(old_values, case.values)
        if self.model.is_in_only(case.outcome):
            return
        ways_out = []
        ways_in = []
        for via, transfer in turned.items():
            if transfer.get("out_of") == case.outcome:
                ways_out.append(via)
            if "into" in transfer and transfer["into"] != case.outcome:
                ways_in.append(via)
        targets = {turned[via]["into"] for via in ways_in}
        need(len(targets) <= 1)
        if ways_out:
            self.record({"type": "migrated_out", "case": event["case"], "via": ways_out[0], "at": event["at"]})
        if ways_in:
            self.record({"type": "migrated_in", "case": event["case"], "via": ways_in[0], "at": event["at"]})

    def turned_true(self, old_values, new_values):
        """The transfers whose condition holds now and did not before. A new case has None for its old values."""
        turned = {}
        for via, transfer in self.model.transfers.items():
            if "when" not in transfer or not self.model.holds(transfer["when"], new_values):
                continue
            if old_values is None or not self.model.holds(transfer["when"], old_values):
                turned[via] = transfer
        return turned

    def on_migrated_in(self, event):
        transfer = self.model.transfers.get(event.get("via"), {})
        named = event.get("target")
        if not named:
            named = transfer.get("into")
        target = self.model.target(named)
        if transfer:
            need(transfer.get("into") == target)
        self.migrate(event, target)

    def on_migrated_out(self, event):
        transfer = self.model.transfers.get(event.get("via"))
        if transfer:
            need("out_of" in transfer)
            need(self.cases[event["case"]].outcome in (transfer["out_of"], "pending"))
        self.migrate(event, "outside")

    def migrate(self, event, outcome):
        case = self.cases[event["case"]]
        need(outcome != case.outcome)
        need(not self.model.is_in_only(case.outcome))
        need(case.outcome_date is None or case.outcome_date <= event["at"])
        if case.outcome == "pending":
            case.first_outcome_date = event["at"]
        case.outcome = outcome
        case.outcome_date = event["at"]
        self.set_values(event)

    # Events about the model and the panel

    def on_clock_advanced(self, event):
        """Its date has already done all that it does."""

    def on_fitted(self, event):
        self.fit = self.evidence()
        self.unfitted = 0
        if self.model.estimator["kind"] == "scorecard":
            position = len(self.types)
            self.cards = self.recorded_cards.get(position, {})
            self.precedent_counts[position] = self.selection().counts(self.model.targets)

    def on_configured(self, event):
        old_scheme = self.model.scheme()
        old_horizon = self.model.horizon
        self.model.merge(event)
        if self.order:  # The first opening fixes the horizon.
            need(self.model.horizon == old_horizon)
        need(set(self.model.in_use) <= set(self.model.usable))
        if self.model.scheme() != old_scheme:
            self.fit = []
            self.unfitted = 0

    def on_reviewer_joined(self, event):
        need(event["reviewer"] not in self.reviewers)
        self.reviewers[event["reviewer"]] = event

    def on_reviewer_amended(self, event):
        need(event["reviewer"] in self.reviewers)
        reviewer = self.reviewers[event["reviewer"]]
        if "losses" in event or "thresholds" in event:  # Either replaces both.
            reviewer.update(losses=None, thresholds=None)
        reviewer.update(event)

    def on_reviewer_left(self, event):
        need(event["reviewer"] in self.reviewers)
        del self.reviewers[event["reviewer"]]

    def on_assessed(self, event):
        """Replaces the assessment with the same target and condition or, with no probability, lifts it."""
        target = self.model.target(event.get("target"))
        where = event.get("where", {})
        kept = [other for other in self.assessments if other["target"] != target or other["where"] != where]
        if event["probability"] is None:
            need(kept != self.assessments)
        else:
            kept.append({"target": target, "where": where, "probability": event["probability"]})
        self.assessments = kept
