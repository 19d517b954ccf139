"""Answers from one snapshot."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from operator import attrgetter

from frozendict import frozendict

from trisect.engine.read.actions import actions
from trisect.engine.read.verdicts import Action, Regions, Rule, Verdict
from trisect.events.cases import ACCEPT, DECISIONS, Decision
from trisect.events.errors import counted, quoted, unknown
from trisect.events.numbers import spell
from trisect.events.values import Raw
from trisect.projections.judge import Judge, Judgement
from trisect.projections.model.estimators import Share
from trisect.projections.model.evidence import Block
from trisect.projections.model.regions import in_lower, in_upper
from trisect.projections.storage.snapshot import Snapshot, Stay

_rule_fields = attrgetter(*(each.name for each in fields(Rule)))


def targets(snapshot: Snapshot, target: str | None) -> list[str]:
    model = snapshot.rulebook.model
    return list(model.targets) if target is None else [model.target(target)]


def block_rules(judge: Judge, block: Block, targets: list[str]) -> list[Rule]:
    model, where = judge.rulebook.model, judge.rulebook.partition.where(block.key)
    judged = {target: judge(block, target) for target in model.targets}
    conflict = sum(each.decision == ACCEPT for each in judged.values()) > 1
    rules = []
    for target in targets:
        decision, p, assessed, (k, n), panel = judged[target]
        votes = frozendict({reviewer: cutoffs.decide(p) for reviewer, cutoffs in panel.thresholds.items()})
        rules.append(
            Rule(
                target=target,
                decision=decision,
                label=getattr(model.labels, decision),
                probability=p,
                member_count=k,
                evidence_count=n,
                block=block.number or None,
                where=where,
                cases=block.cases,
                assessed=assessed,
                basis=_basis(judge, judged[target], target),
                votes=votes,
                thresholds=panel.thresholds,
                pooled=panel.pooled,
                conflict=conflict,
            )
        )
    return rules


def _basis(judge: Judge, judgement: Judgement, target: str) -> str:
    (k, n), kind = judgement.share, judge.rulebook.model.estimator.kind
    own = f"{k:,} of {n:,} in the block's evidence" if n else "the block has no evidence of its own"
    if judgement.assessed:
        return f"assessed from outside; {own}"
    if kind == "ratio":
        return own
    if judgement.probability is None:
        return f"{own}; {too_little(judge, target) or 'naive Bayes gives 0/0'}"
    return f"{own}; {'blended with' if kind == 'blended' else 'naive Bayes on'} cases that share its values"


def too_little(judge: Judge, target: str) -> str | None:
    estimator, (k, n) = judge.rulebook.model.estimator, judge.whole(target)
    if estimator.kind != "blended" or min(k, n - k) >= estimator.floor:
        return None
    return (
        f"the last fit had {counted(k, 'member')} and {counted(n - k, 'non-member')}, "
        f"and the blended estimator needs {estimator.floor} of each"
    )


def verdict(rule: Rule, stay: Stay, done: tuple[Action, ...]) -> Verdict:
    share, evidence = Share(rule.member_count, rule.evidence_count), bool(stay.evidence)
    standing = (stay.case, stay.outcome, evidence, evidence and in_lower(share), evidence and in_upper(share))
    done = done and tuple(each for each in done if each.target == rule.target)
    overridden = bool(done) and any(each.override for each in done)
    outdated = bool(done) and rule.decision not in (done[-1].said, done[-1].decision)
    return Verdict(*_rule_fields(rule) + standing + (done, overridden, outdated, False))


def decide(snapshot: Snapshot, case: str, target: str | None) -> Verdict:
    stay = snapshot.stay(case)
    if stay is None or stay.block is None:
        raise snapshot.no_such_case(case)
    (rule,) = block_rules(Judge(snapshot), snapshot.block(stay.block), [snapshot.rulebook.model.target(target)])
    return verdict(rule, stay, dict(actions(snapshot, case)).get(case, ()))


def classify(snapshot: Snapshot, values: Mapping[str, Raw], target: str | None) -> Rule:
    rulebook = snapshot.rulebook
    rulebook.triggers.check(values)
    block = snapshot.block_with(snapshot.fit.partition, rulebook.partition.key(values))
    return block_rules(Judge(snapshot), block, [rulebook.model.target(target)])[0]


def region_named(snapshot: Snapshot, given: str | None) -> Decision | None:
    """A region by its own name, or else by the model's label."""
    names = {label: decision for decision, label in snapshot.rulebook.model.labels.by_decision().items()}
    names |= {decision: decision for decision in DECISIONS}
    if given is not None and (not isinstance(given, str) or given not in names):
        raise unknown("decision", given, names)
    return None if given is None else names[given]


def rules(snapshot: Snapshot, target: str | None, decision: str | None) -> Iterator[Rule]:
    judge, wanted, decision = Judge(snapshot), targets(snapshot, target), region_named(snapshot, decision)
    for block in snapshot.blocks():
        yield from (rule for rule in block_rules(judge, block, wanted) if decision in (None, rule.decision))


def regions(snapshot: Snapshot, target: str | None) -> Regions:
    judge, model = Judge(snapshot), snapshot.rulebook.model
    target = model.target(target)
    sums: Counter[str] = Counter()
    for block in snapshot.blocks():
        scale, share = judge.scale(block.key, target), block.share(judge.rulebook.places[target])
        sums["estimated"] += not scale.assessed
        sums[scale.decide(*share)] += block.cases
        sums["blocks"] += 1
        sums["evidence"] += share.n
        sums["members"] += share.k
        sums["lower"] += share.n * in_lower(share)
        sums["upper"] += share.n * in_upper(share)
    return Regions(
        position=snapshot.position,
        head=snapshot.record(snapshot.position).hash.hex(),
        target=target,
        cases=sum(sums[each] for each in DECISIONS),
        labels=model.labels.by_decision(),
        notices=tuple(_notices(judge, target, Share(sums["members"], sums["evidence"]), bool(sums["estimated"]))),
        **{each: sums[each] for each in ("blocks", "evidence", "members", "lower", "upper", *DECISIONS)},
    )


def _notices(judge: Judge, target: str, whole: Share, estimated: bool) -> Iterator[str]:
    if not judge.rulebook.reviewers:
        yield "The panel is empty, so everything is deferred. A reviewer brings losses or thresholds."
    if estimated and (lack := too_little(judge, target)):
        yield f"There is too little evidence on {quoted(target)} to decide: {lack}."
    elif estimated and not 0 < whole.k < whole.n:
        lacking = "a non-member" if whole.k else "a member"
        yield f"No case in the evidence is {lacking} of {quoted(target)}, so its shares say little."
    for who, reviewer in judge.rulebook.reviewers.items():
        for named, where, cutoffs in reviewer.stances:
            if cutoffs.two_way and named in (None, target):
                yield (
                    f"Deferring never pays for reviewer {quoted(who)}{' in some blocks' if where else ''}: "
                    f"they accept from {spell(cutoffs.alpha)} and reject below it."
                )
