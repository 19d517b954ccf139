"""The decisions at one snapshot: of a case, of each block, and of the regions as a whole."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from trisect.engine.arguments import check_values
from trisect.engine.read import notices
from trisect.engine.read.actions import actions
from trisect.engine.read.bulk_verdicts import BulkVerdicts
from trisect.engine.read.grounds import approximations, grounds, handling
from trisect.engine.read.verdicts import Action, Regions, Rule, Verdict
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.errors import unknown
from trisect.events.tokens import is_token
from trisect.events.values import Raw
from trisect.projections.bulk import BulkJudge, cases_by
from trisect.projections.judge import Judge
from trisect.projections.model.evidence import Block, Share
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.regions import in_lower, in_upper, numbers_lacking
from trisect.projections.storage.block_columns import BlockColumns, all_blocks
from trisect.projections.storage.open_cases import OpenCase, open_case
from trisect.projections.storage.snapshot import Snapshot


def targets(snapshot: Snapshot, target: str | None) -> list[str]:
    """The target that is named, or else all of them."""
    model = snapshot.rulebook.model
    if target is None:
        return list(model.targets)
    return [model.target(target)]


def block_rules(judge: Judge, block: Block, targets: list[str]) -> list[Rule]:
    """One block's rule for each of these targets."""
    judgements = {target: judge(block, target) for target in judge.rulebook.places}
    accepted = [target for target, judgement in judgements.items() if judgement.decision == ACCEPT]
    where = judge.rulebook.partition.where(block.key)
    return [
        Rule(
            **grounds(judge, target, judgements[target])._asdict(),
            block=block.number or None,
            where=where,
            cases=block.cases,
            conflict=len(accepted) > 1,
        )
        for target in targets
    ]


def verdict(rule: Rule, case: OpenCase, done: tuple[Action, ...], position: int) -> Verdict:
    """A case's verdict at a position, from its block's rule and what people have `done` about it for any target."""
    is_evidence = bool(case.evidence)
    return Verdict(
        **rule.fields(),
        **approximations(is_evidence, rule.member_count, rule.evidence_count)._asdict(),
        **handling(done, rule.target, rule.decision)._asdict(),
        case=case.case,
        outcome=case.outcome,
        evidence=is_evidence,
        withdrawn=False,
        position=position,
        version=case.version,
        serial=case.serial,
    )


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
    bulk = BulkVerdicts(Judge(snapshot), targets(snapshot, target), region_named(snapshot, decision))
    for blocks in all_blocks(snapshot):
        yield from bulk.rules(blocks)


def regions(snapshot: Snapshot, target: str | None) -> Regions:
    """How many cases each region and approximation of a target holds."""
    judge = Judge(snapshot)
    model = snapshot.rulebook.model
    target = model.target(target)
    cases: Counter[Decision] = Counter()
    shares: Counter[Share] = Counter()
    lacking: Counter[str] = Counter()
    families_counted: set[int] = set()
    blocks = 0
    any_estimated = False
    for batch in all_blocks(snapshot):
        bulk = BulkJudge.of_blocks(judge, target, batch)
        cases += cases_by(bulk.decisions, batch.cases)
        blocks += len(batch.numbers)
        any_estimated = any_estimated or not all(bulk.assessments)
        if snapshot.rulebook.partition.numbers:
            lacking.update(_lacking_numbers(bulk, batch))
            shares.update(_of_new_families(bulk.shares, batch.families, families_counted))
        else:
            shares.update(bulk.shares)
    evidence = sum(share.n * count for share, count in shares.items())
    members = sum(share.k * count for share, count in shares.items())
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
        lower=sum(share.n * count for share, count in shares.items() if in_lower(share)),
        upper=sum(share.n * count for share, count in shares.items() if in_upper(share)),
        accept=cases[ACCEPT],
        defer=cases[DEFER],
        reject=cases[REJECT],
        labels=model.labels.by_decision(),
        notices=tuple(to_know),
        target_label=target_in_words(model, target),
    )


def _lacking_numbers(bulk: BulkJudge, blocks: BlockColumns) -> Counter[str]:
    """How many cases are deferred for want of each score or amount."""
    lacking: Counter[str] = Counter()
    for row in bulk.rows_in_doubt():
        missing = numbers_lacking(bulk.judge.rulebook, bulk.scale(row))
        if missing and not any(map(is_token, blocks.keys[row])):  # What an erasure took cannot be given again.
            lacking.update(dict.fromkeys(missing, blocks.cases[row]))
    return lacking


def _of_new_families(shares: Sequence[Share], families: Sequence[int], counted: set[int]) -> Iterator[Share]:
    """The evidence of each family that is not yet among those `counted`, which it joins."""
    for share, family in zip(shares, families, strict=True):
        if family not in counted:
            counted.add(family)
            yield share
