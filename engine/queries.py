"""Answers from one snapshot."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from operator import attrgetter

from frozendict import frozendict

from trisect.engine.results import Membership, Move, Regions, Rule, Verdict
from trisect.events.cases import ACCEPT, DECISIONS, Decision, Migration
from trisect.events.errors import counted, quoted, unknown
from trisect.events.log.protocol import Log
from trisect.events.numbers import spell
from trisect.events.values import Raw
from trisect.projections.estimators import Share
from trisect.projections.membership import passages
from trisect.projections.regions import Judge, Judgement, in_lower, in_upper
from trisect.projections.snapshot import Snapshot, Stay
from trisect.projections.state import Block

_rule_fields = attrgetter(*(each.name for each in fields(Rule)))


def _targets(snapshot: Snapshot, target: str | None) -> list[str]:
    model = snapshot.rulebook.model
    return list(model.targets) if target is None else [model.target(target)]


def block_rules(judge: Judge, block: Block, targets: list[str]) -> list[Rule]:
    model, where = judge.rulebook.model, judge.rulebook.partition.where(block.key)
    judged = {target: judge(block, target) for target in model.targets}
    conflict = sum(each.decision == ACCEPT for each in judged.values()) > 1
    rules = []
    for target in targets:
        decision, p, assessed, (k, n), (thresholds, pooled) = judged[target]
        votes = frozendict({reviewer: cutoffs.decide(p) for reviewer, cutoffs in thresholds.items()})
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
                thresholds=thresholds,
                pooled=pooled,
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
        return f"{own}; {_too_little(judge, target) or 'naive Bayes gives 0/0'}"
    return f"{own}; {'blended with' if kind == 'blended' else 'naive Bayes on'} cases that share its values"


def _too_little(judge: Judge, target: str) -> str | None:
    estimator, (k, n) = judge.rulebook.model.estimator, judge.fit.share(judge.rulebook.places[target])
    if estimator.kind != "blended" or min(k, n - k) >= estimator.floor:
        return None
    return (
        f"the last fit had {counted(k, 'member')} and {counted(n - k, 'non-member')}, "
        f"and the blended estimator needs {estimator.floor} of each"
    )


def _verdict(rule: Rule, stay: Stay) -> Verdict:
    share, evidence = Share(rule.member_count, rule.evidence_count), bool(stay.evidence)
    standing = (stay.case, stay.outcome, evidence, evidence and in_lower(share), evidence and in_upper(share))
    return Verdict(*_rule_fields(rule) + standing)


def decide(snapshot: Snapshot, case: str, target: str | None) -> Verdict:
    stay = snapshot.stay(case)
    if stay is None or stay.block is None:
        raise snapshot.no_such_case(case)
    (rule,) = block_rules(Judge(snapshot), snapshot.block(stay.block), [snapshot.rulebook.model.target(target)])
    return _verdict(rule, stay)


def classify(snapshot: Snapshot, values: Mapping[str, Raw], target: str | None) -> Rule:
    rulebook = snapshot.rulebook
    rulebook.triggers.check(values)
    block = snapshot.block_with(snapshot.fit.partition, rulebook.partition.key(values))
    return block_rules(Judge(snapshot), block, [rulebook.model.target(target)])[0]


def rules(snapshot: Snapshot, target: str | None, decision: str | None) -> Iterator[Rule]:
    if decision not in (None, *DECISIONS):
        raise unknown("decision", decision, DECISIONS)
    judge, targets = Judge(snapshot), _targets(snapshot, target)
    for block in snapshot.blocks():
        yield from (rule for rule in block_rules(judge, block, targets) if decision in (None, rule.decision))


def cases(snapshot: Snapshot, target: str | None, decision: str | None, block: int | None) -> Iterator[Verdict]:
    by_block: dict[int | None, list[Rule]] = {}
    for rule in rules(snapshot, target, decision):
        if block in (None, rule.block):
            by_block.setdefault(rule.block, []).append(rule)
    return (_verdict(rule, stay) for stay in snapshot.stays() for rule in by_block.get(stay.block, ()))


def regions(snapshot: Snapshot, log: Log, target: str | None) -> Regions:
    judge, model = Judge(snapshot), snapshot.rulebook.model
    target = model.target(target)
    sums: Counter[str] = Counter()
    for block in snapshot.blocks():
        decision, _, assessed, share, _ = judge(block, target)
        sums["estimated"] += not assessed
        sums[decision] += block.cases
        sums["blocks"] += 1
        sums["evidence"] += share.n
        sums["members"] += share.k
        sums["lower"] += share.n * in_lower(share)
        sums["upper"] += share.n * in_upper(share)
    labels: dict[Decision, str] = {each: getattr(model.labels, each) for each in DECISIONS}
    return Regions(
        position=snapshot.position,
        head=next(log.read(snapshot.position - 1, snapshot.position)).hash.hex(),
        target=target,
        cases=sum(sums[each] for each in DECISIONS),
        labels=frozendict(labels),
        notices=tuple(_notices(judge, target, Share(sums["members"], sums["evidence"]), bool(sums["estimated"]))),
        **{each: sums[each] for each in ("blocks", "evidence", "members", "lower", "upper", *DECISIONS)},
    )


def _notices(judge: Judge, target: str, whole: Share, estimated: bool) -> Iterator[str]:
    if not judge.rulebook.reviewers:
        yield "The panel is empty, so everything is deferred. A reviewer brings losses or thresholds."
    if estimated and (too_little := _too_little(judge, target)):
        yield f"There is too little evidence on {quoted(target)} to decide: {too_little}."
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


def membership(snapshot: Snapshot, log: Log, since: int, target: str | None) -> Membership:
    target = snapshot.rulebook.model.target(target)
    found = list(passages(snapshot.journeys(), target, since))
    moves = []
    for position, inwards, case in sorted((*crossing, each.case) for each in found for crossing in each.crossings):
        event = next(log.read(position - 1, position)).event()
        moves.append(Move(position, case, inwards, event.type, event.via if isinstance(event, Migration) else None))
    return Membership(
        target,
        frozenset(each.case for each in found if each.before),
        frozenset(each.case for each in found if each.kept),
        frozenset(each.case for each in found if each.after),
        tuple(moves),
    )
