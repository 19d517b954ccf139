"""The decisions at one snapshot: of a case, of each block, and of the regions as a whole."""

from collections import Counter
from collections.abc import Iterator, Mapping
from operator import attrgetter

from trisect.engine.arguments import check_values
from trisect.engine.read import notices
from trisect.engine.read.actions import actions
from trisect.engine.read.verdicts import Action, Regions, Rule, Verdict
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.errors import unknown
from trisect.events.tokens import is_token
from trisect.events.values import Raw
from trisect.projections.judge import Judge, Judgement
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.evidence import Block, Share
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.regions import in_lower, in_upper, numbers_lacking
from trisect.projections.storage.open_cases import OpenCase, open_case
from trisect.projections.storage.snapshot import Snapshot

_rule_fields = attrgetter(*Rule.__match_args__)


def targets(snapshot: Snapshot, target: str | None) -> list[str]:
    """The target that is named, or else all of them."""
    model = snapshot.rulebook.model
    if target is None:
        return list(model.targets)
    return [model.target(target)]


def block_rules(judge: Judge, block: Block, targets: list[str]) -> list[Rule]:
    """One block's rule for each of these targets."""
    model = judge.rulebook.model
    where = judge.rulebook.partition.where(block.key)
    judgements = {target: judge(block, target) for target in model.targets}
    accepted = [target for target, judgement in judgements.items() if judgement.decision == ACCEPT]
    rules = []
    for target in targets:
        judgement = judgements[target]
        panel = judgement.panel
        rule = Rule(
            target=target,
            decision=judgement.decision,
            label=getattr(model.labels, judgement.decision),
            probability=judgement.probability,
            member_count=judgement.share.k,
            evidence_count=judgement.share.n,
            block=block.number or None,
            where=where,
            cases=block.cases,
            assessed=judgement.assessed,
            basis=_basis(judge, judgement, target),
            votes=panel.votes(judgement.probability),
            thresholds=panel.thresholds,
            pooled=panel.pooled,
            conflict=len(accepted) > 1,
            points=judgement.points,
        )
        rules.append(rule)
    return rules


def _basis(judge: Judge, judgement: Judgement, target: str) -> str:
    besides = judge.estimator(target).basis(has_probability=judgement.probability is not None)
    if judgement.assessed:
        besides = "assessed from outside"
    if besides and not goes_by_counts(judge.rulebook.model):
        return besides
    k, n = judgement.share
    own = "the block has no evidence of its own"
    if n:
        own = f"{k:,} of {n:,} in the block's evidence"
    if judgement.assessed:
        return f"{besides}; {own}"
    if besides is None:
        return own
    return f"{own}; {besides}"


def verdict(rule: Rule, case: OpenCase, done: tuple[Action, ...], position: int) -> Verdict:
    """A case's verdict at a position, from its block's rule and what people have `done` about it for any target."""
    is_evidence = bool(case.evidence)
    lower = upper = False
    if is_evidence:
        share = Share(rule.member_count, rule.evidence_count)
        lower = in_lower(share)
        upper = in_upper(share)
    overridden = outdated = withdrawn = False
    if done:
        done = tuple(action for action in done if action.target == rule.target)
    if done:
        overridden = any(action.override for action in done)
        outdated = rule.decision not in (done[-1].said, done[-1].decision)
    # A listing makes one of these for each case, and 28 keywords would take half as long again.
    own_fields = (case.case, case.outcome, is_evidence, lower, upper, done, overridden, outdated, withdrawn)
    return Verdict(*_rule_fields(rule) + own_fields + (position, case.version, case.serial))


def decide(snapshot: Snapshot, case: str, target: str | None) -> Verdict:
    """One case's verdict. Raises `NotFound` unless it is open."""
    found = open_case(snapshot, case)
    if found is None:
        raise snapshot.no_such_case(case)
    target = snapshot.rulebook.model.target(target)
    (rule,) = block_rules(Judge(snapshot), snapshot.block(found.block), [target])
    done = dict(actions(snapshot, case))
    return verdict(rule, found, done.get(case, ()), snapshot.position)


def classify(snapshot: Snapshot, values: Mapping[str, Raw], target: str | None) -> Rule:
    """The rule that a new case with these values would get."""
    rulebook = snapshot.rulebook
    check_values(values, rulebook)
    block = snapshot.block_with(snapshot.fit.partition, rulebook.partition.key(values))
    (rule,) = block_rules(Judge(snapshot), block, [rulebook.model.target(target)])
    return rule


def region_named(snapshot: Snapshot, given: str | None) -> Decision | None:
    """A region by its own name, or else by the model's label."""
    if given is None:
        return None
    labels = snapshot.rulebook.model.labels.by_decision()
    names = {label: decision for decision, label in labels.items()}
    names |= {decision: decision for decision in DECISIONS}
    if not isinstance(given, str) or given not in names:
        raise unknown("decision", given, names)
    return names[given]


def rules(snapshot: Snapshot, target: str | None, decision: str | None) -> Iterator[Rule]:
    """A rule for each block and target, or for those in one region."""
    judge = Judge(snapshot)
    wanted = targets(snapshot, target)
    region = region_named(snapshot, decision)
    for block in snapshot.blocks():
        for rule in block_rules(judge, block, wanted):
            if region is None or rule.decision == region:
                yield rule


def regions(snapshot: Snapshot, target: str | None) -> Regions:
    """How many cases each region and approximation of a target holds."""
    judge = Judge(snapshot)
    model = snapshot.rulebook.model
    target = model.target(target)
    place = snapshot.rulebook.places[target]
    cases: Counter[Decision] = Counter()
    blocks = evidence = members = lower = upper = 0
    any_estimated = False
    families_counted = set()
    lacking: Counter[str] = Counter()
    for block in snapshot.blocks():
        scale = judge.scale(block.key, target)
        share = block.share(place)
        cases[scale.decide(share.k, share.n)] += block.cases
        blocks += 1
        if not scale.assessed:
            any_estimated = True
        if block.family:
            missing = numbers_lacking(snapshot.rulebook, scale)
            if missing and not any(map(is_token, block.key)):  # What an erasure took cannot be given again.
                lacking.update(dict.fromkeys(missing, block.cases))
            if block.family in families_counted:
                continue
            families_counted.add(block.family)
        evidence += share.n
        members += share.k
        if in_lower(share):
            lower += share.n
        if in_upper(share):
            upper += share.n
    to_know = list(notices.empty_panel(snapshot.rulebook))
    if any_estimated:
        estimator = judge.estimator(target)
        to_know += notices.thin_evidence(snapshot.rulebook, estimator, target, Share(members, evidence))
        to_know += notices.learning(snapshot, estimator)
    to_know += notices.missing_numbers(lacking)
    to_know += notices.uncut_amounts(snapshot.rulebook)
    to_know += notices.two_way_reviewers(snapshot.rulebook, target)
    return Regions(
        position=snapshot.position,
        head=snapshot.record(snapshot.position).hash.hex(),
        target=target,
        cases=cases.total(),
        blocks=blocks,
        evidence=evidence,
        members=members,
        lower=lower,
        upper=upper,
        accept=cases[ACCEPT],
        defer=cases[DEFER],
        reject=cases[REJECT],
        labels=model.labels.by_decision(),
        notices=tuple(to_know),
        target_label=target_in_words(model, target),
    )
