"""The model of docs/model.md, recomputed from nothing for every question. It shares no code with Trisect.

Events are plain dicts. `Naive.append` raises `Refused` for those that the engine must refuse.
"""

import copy
import unicodedata
from datetime import timedelta
from fractions import Fraction as F
from math import prod

DATED = {"opened", "revised", "migrated_in", "migrated_out", "withdrawn", "clock_advanced"}


class Refused(Exception):
    pass


def need(condition):
    if not condition:
        raise Refused


def number(value):
    try:
        return F(str(value))
    except ValueError:
        raise Refused from None


def loss_pairs(losses):
    """For each action, its loss [if member, if not]."""
    short = {"accept": lambda x: (0, x), "defer": lambda x: (x, x), "reject": lambda x: (x, 0)}
    return {a: [number(x) for x in (v if isinstance(v, list) else short[a](v))] for a, v in losses.items()}


def vote(stance, p):
    """By least expected loss, not by thresholds, wherever there are losses."""
    if p is None:
        return "defer"
    if stance.get("losses"):
        pairs = loss_pairs(stance["losses"])
        return min(("accept", "reject", "defer"), key=lambda a: pairs[a][0] * p + pairs[a][1] * (1 - p))
    alpha, beta = alpha_beta(stance)
    return "accept" if p >= alpha else "reject" if p <= beta else "defer"


def alpha_beta(stance):
    if not stance.get("losses"):
        return number(stance["thresholds"]["alpha"]), number(stance["thresholds"]["beta"])
    pairs = loss_pairs(stance["losses"])
    (pp, pn), (bp, bn), (np, nn) = pairs["accept"], pairs["defer"], pairs["reject"]
    try:
        alpha, beta = (pn - bn) / (pn - bn + bp - pp), (bn - nn) / (bn - nn + np - bp)
        if alpha > beta:
            return alpha, beta
    except ZeroDivisionError:
        pass
    return ((pn - nn) / (pn - nn + np - pp),) * 2


def pool(kind, values):
    values = sorted(values)
    middle = (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2
    return {"min": values[0], "max": values[-1], "mean": sum(values) / len(values), "median": middle}[kind]


def odds(p):
    return p / (1 - p)


class Naive:
    def __init__(self, model):
        self.model = {"targets": {}, "attributes": {}, "transfers": {}, "policy": "conservative"}
        self.cases, self.reviewers, self.assessments = {}, {}, []
        self.order, self.fit, self.unfitted, self.clock = [], [], 0, None
        self.types, self.gone = ["configured"], {}
        self.merge(model)

    # Values and conditions

    def merge(self, change):
        for field, value in change.items():
            if field in ("targets", "attributes", "transfers"):
                for name, part in ({n: {} for n in value} if isinstance(value, list) else value).items():
                    if part is None:
                        need(self.model[field].pop(name, None))
                    else:
                        self.model[field][name] = self.model[field].get(name, {}) | part
            elif field == "estimator":
                self.model[field] = {"kind": value} if isinstance(value, str) else value
            elif field not in ("type", "at"):
                self.model[field] = value

    @property
    def use(self):
        return list(self.model["attributes"]) if self.model.get("use") is None else self.model["use"]

    @property
    def estimator(self):
        return {"kind": "blended", "strength": 20, "floor": 10, "smoothing": 1} | self.model.get("estimator", {})

    def cuts(self, attribute):
        return [number(cut) for cut in self.model["attributes"][attribute].get("cuts") or ()]

    def code(self, attribute, value):
        if value is None:
            return None
        if cuts := self.cuts(attribute):
            return sum(cut <= number(value) for cut in cuts)
        if not isinstance(value, str):
            return number(value)
        if not self.model["attributes"][attribute].get("exact"):
            value = unicodedata.normalize("NFKC", value).casefold().strip()
        return int(value) if value.isdigit() and str(int(value)) == value else value

    def key(self, values):
        return tuple(self.code(attribute, values.get(attribute)) for attribute in self.use)

    def holds(self, condition, values):
        for attribute, test in (condition or {}).items():
            value = values.get(attribute)
            if isinstance(test, dict):
                if value is None or not test.get("at_least", -1e9) <= number(value) < test.get("below", 1e9):
                    return False
            elif self.code(attribute, value) not in [
                self.code(attribute, each) for each in (test if isinstance(test, list) else [test])
            ]:
                return False
        return True

    def check_rules(self):
        wheres = [a["where"] for a in self.assessments]
        for exception in (e for r in self.reviewers.values() for e in r.get("exceptions", ())):
            wheres.append(exception.get("where", {}))
            need(exception.get("target") in (None, *self.model["targets"]))
        for attribute, test in (clause for where in wheres for clause in where.items()):
            need(attribute in self.use)
            if isinstance(test, dict):
                need(set(map(number, test.values())) <= set(self.cuts(attribute)))
            else:
                need(test is None or not self.cuts(attribute))
        for transfer in self.model["transfers"].values():
            need(transfer.get("into", transfer.get("out_of")) in self.model["targets"])
            need(not self.in_only(transfer.get("out_of")))

    def check_values(self):
        bounded = {a for t in self.model["transfers"].values() for a, x in t.get("when", {}).items() if type(x) is dict}
        for case in self.cases.values():
            for attribute, value in case["values"].items():
                need(attribute in self.model["attributes"])
                if value is not None and (self.cuts(attribute) or attribute in bounded):
                    number(value)

    def in_only(self, outcome):
        return self.model["targets"].get(outcome, {}).get("direction") == "in-only"

    def target(self, named):
        need(named in self.model["targets"] if named else len(self.model["targets"]) == 1)
        return named or next(iter(self.model["targets"]))

    # Decisions

    def evidence(self):
        counted = {i: c for i, c in self.cases.items() if c["outcome"] != "pending" and c["due"] is None}
        return {i: (self.key(c["values"]), c["outcome"]) for i, c in counted.items()}

    def counts(self, values, target):
        outcomes = [outcome for key, outcome in self.evidence().values() if key == self.key(values)]
        return outcomes.count(target), len(outcomes)

    def probability(self, values, target):
        for assessment in reversed(self.assessments):
            if assessment["target"] == target and self.holds(assessment["where"], values):
                return number(assessment["probability"])
        (k, n), key, settings = self.counts(values, target), self.key(values), self.estimator
        members = [each for each, outcome in self.fit if outcome == target]
        others = [each for each, outcome in self.fit if outcome != target]

        def having(keys, place):
            return sum(each[place] == key[place] for each in keys)

        if settings["kind"] == "ratio":
            return F(k, n) if n else None
        if settings["kind"] == "naive-bayes":
            s = number(settings["smoothing"])

            def joint(keys):
                kinds = [len({each[place] for each, _ in self.fit}) for place in range(len(key))]
                likelihood = prod((having(keys, i) + s) / (len(keys) + s * kinds[i]) for i in range(len(key)))
                return (len(keys) + s) / (len(self.fit) + 2 * s) * likelihood

            try:
                return joint(members) / (joint(members) + joint(others)) if self.fit else None
            except ZeroDivisionError:
                return None
        if min(len(members), len(others)) < settings["floor"]:
            return None
        m, b = number(settings["strength"]), F(len(members) + 1, len(self.fit) + 2)
        rates = [
            (having(members, i) + m * b) / (having(members + others, i) + m)
            for i in range(len(key))
            if key[i] is not None
        ]
        q = odds(b) * min(max(prod(odds(r) / odds(b) for r in rates), F(1, 20)), 20)
        return (k + m * q / (1 + q)) / (n + m)

    def decision(self, values, target):
        p, policy = self.probability(values, target), self.model["policy"]
        stances = [
            next(
                (
                    e
                    for e in r.get("exceptions", ())
                    if e.get("target", target) == target and self.holds(e.get("where"), values)
                ),
                r,
            )
            for r in self.reviewers.values()
        ]
        votes = [vote(stance, p) for stance in stances]
        if p is None or not votes:
            return "defer"
        if policy in ("conservative", "risky"):
            if (all if policy == "conservative" else any)(each == "accept" for each in votes):
                return "accept"
            return "reject" if all(each == "reject" for each in votes) else "defer"
        alphas, betas = zip(*map(alpha_beta, stances), strict=True)
        if policy == "weighted":
            weights = [number(r.get("weight", 1)) for r in self.reviewers.values()]
            alpha, beta = (sum(map(F.__mul__, weights, each)) / sum(weights) for each in (alphas, betas))
        else:
            alpha, beta = pool(policy["alpha"], alphas), pool(policy["beta"], betas)
        if beta > alpha and alpha <= p <= beta:
            return "defer"
        return "accept" if p >= alpha else "reject" if p <= beta else "defer"

    def table(self):
        """For each case and target: decision, probability, k, n, outcome, and whether in lower and in upper."""
        rows, evidence = {}, self.evidence()
        for case_id, case in self.cases.items():
            for target in self.model["targets"]:
                values, counted = case["values"], case_id in evidence
                k, n = self.counts(values, target)
                rows[case_id, target] = (
                    self.decision(values, target),
                    self.probability(values, target),
                    *(k, n, case["outcome"], counted and k == n, counted and k > 0),
                )
        return rows

    def members(self, target):
        return {case_id for case_id, case in self.cases.items() if case["outcome"] == target}

    # Events

    def append(self, *events):
        """The state after all the events; this one is left as it was."""
        after = copy.deepcopy(self)
        for event in events:
            if event["type"] in DATED:
                after.mature(event["at"])
                after.clock = max(after.clock or event["at"], event["at"])
            after.step(copy.deepcopy(event))
            if event["type"] in DATED:
                after.mature(after.clock)
        return after

    def mature(self, before):
        due = [(c["due"], self.order.index(i), i) for i, c in self.cases.items() if c["due"] and c["due"] < before]
        for _, _, case_id in sorted(due):
            self.step({"type": "matured", "case": case_id})

    def step(self, event):
        self.altered = False
        self.record(event)
        if self.estimator["kind"] != "ratio" and event["type"] == "configured":
            self.record({"type": "fitted"})
        self.unfitted += self.altered
        if self.estimator["kind"] != "ratio" and self.unfitted >= max(1, F(len(self.fit), 10)):
            self.record({"type": "fitted"})

    def record(self, event):
        self.types.append(event["type"])
        if "case" not in event:
            getattr(self, event["type"])(event)
            self.check_rules()
            return
        need((event["case"] in self.cases) != (event["type"] == "opened"))
        before = self.evidence().get(event["case"])
        getattr(self, event["type"])(event)
        self.check_values()
        self.altered |= before != self.evidence().get(event["case"])

    def opened(self, event):
        outcome, at, days = event.get("outcome", "pending"), event["at"], self.model.get("horizon")
        need(outcome in ("pending", "outside", *self.model["targets"]))
        need(all(date <= at for date in self.gone.get(event["case"], ())))
        self.order += [event["case"]] * (event["case"] not in self.order)
        self.cases[event["case"]] = {
            "values": event["values"],
            "outcome": outcome,
            "opened": at,
            "due": days and at + timedelta(days=int(days[:-1])),
            "dates": dict.fromkeys(event["values"], at) | ({} if outcome == "pending" else {None: at}),
        }
        self.check_values()
        if outcome == "pending":
            self.fire(event, None)

    def set_values(self, event):
        case = self.cases[event["case"]]
        for attribute, value in event.get("values", {}).items():
            newest = max(case["dates"].get(attribute, event["at"]), event["at"])
            old = case["values"].get(attribute)
            need(newest == event["at"] or str(old).removesuffix(".0") == str(value).removesuffix(".0"))
            case["dates"][attribute] = newest
        case["values"] = case["values"] | event.get("values", {})
        self.check_values()

    def revised(self, event):
        before = self.cases[event["case"]]["values"]
        self.set_values(event)
        self.fire(event, before)

    def fire(self, event, before):
        case = self.cases[event["case"]]
        turned = {
            via: t
            for via, t in self.model["transfers"].items()
            if "when" in t and self.holds(t["when"], case["values"])
            if before is None or not self.holds(t["when"], before)
        }
        if self.in_only(case["outcome"]):
            return
        outs = [via for via, t in turned.items() if t.get("out_of") == case["outcome"]]
        ins = [via for via, t in turned.items() if t.get("into", case["outcome"]) != case["outcome"]]
        need(len({turned[via]["into"] for via in ins}) <= 1)
        for kind, vias in (("migrated_out", outs), ("migrated_in", ins)):
            if vias:
                self.record({"type": kind, "case": event["case"], "via": vias[0], "at": event["at"]})

    def migrate(self, event, outcome):
        case = self.cases[event["case"]]
        need(outcome != case["outcome"] and not self.in_only(case["outcome"]))
        need(case["dates"].get(None, event["at"]) <= event["at"])
        case["outcome"], case["dates"][None] = outcome, event["at"]
        self.set_values(event)

    def migrated_in(self, event):
        declared = self.model["transfers"].get(event.get("via"), {})
        target = self.target(event.get("target") or declared.get("into"))
        need(not declared or declared.get("into") == target)
        self.migrate(event, target)

    def migrated_out(self, event):
        declared, outcome = self.model["transfers"].get(event.get("via")), self.cases[event["case"]]["outcome"]
        need(not declared or ("out_of" in declared and outcome in (declared["out_of"], "pending")))
        self.migrate(event, "outside")

    def withdrawn(self, event):
        case = self.cases.pop(event["case"])
        self.gone[event["case"]] = [case["opened"], *case["dates"].values()]

    def matured(self, event):
        case = self.cases[event["case"]]
        case["due"], case["outcome"] = None, case["outcome"].replace("pending", "outside")

    def acted(self, event):
        said = self.decision(self.cases[event["case"]]["values"], self.target(event.get("target")))
        need(said in ("defer", event["decision"]) or event.get("note"))

    def clock_advanced(self, event):
        pass

    def fitted(self, event):
        self.fit, self.unfitted, self.altered = list(self.evidence().values()), 0, False

    def configured(self, event):
        def scheme():
            return [(a, self.cuts(a) or bool(self.model["attributes"][a].get("exact"))) for a in self.use]

        before, horizon = scheme(), self.model.get("horizon")
        self.merge(event)
        need(horizon == self.model.get("horizon") or not self.order)
        need(set(self.use) <= set(self.model["attributes"]))
        self.check_values()
        if scheme() != before:
            self.fit, self.unfitted = [], 0

    def reviewer_joined(self, event):
        need(event["reviewer"] not in self.reviewers)
        self.reviewers[event["reviewer"]] = event

    def reviewer_amended(self, event):
        need(event["reviewer"] in self.reviewers)
        replaced = {"losses": None, "thresholds": None} if "losses" in event or "thresholds" in event else {}
        self.reviewers[event["reviewer"]] |= replaced | event

    def reviewer_left(self, event):
        need(self.reviewers.pop(event["reviewer"], None))

    def assessed(self, event):
        subject = {"target": self.target(event.get("target")), "where": event.get("where", {})}
        others = [each for each in self.assessments if each | subject != each]
        need(event["probability"] is not None or others != self.assessments)
        self.assessments = others + [subject | {"probability": event["probability"]}] * (
            event["probability"] is not None
        )
