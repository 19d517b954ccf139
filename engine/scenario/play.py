"""Playing a scenario, step by step."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

from frozendict import frozendict

from trisect.engine.importing.run import Import, prepared
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.read import decisions as queries
from trisect.engine.read import listing as selection
from trisect.engine.read.diff import membership
from trisect.engine.read.points import resolve
from trisect.engine.read.verdicts import Regions, Rule
from trisect.engine.scenario.script import SETS, Expect, ImportStep, find_scenario, read_model_file, read_scenario
from trisect.engine.write.store import drafting
from trisect.engine.write.writer import Writer
from trisect.events.cases import CaseEvent
from trisect.events.errors import listed, located
from trisect.events.log.database import MEMORY
from trisect.events.log.locations import Location
from trisect.events.model import Model, ModelFields
from trisect.events.numbers import spell
from trisect.projections.changes import Change, Step, steps
from trisect.projections.judge import Judge
from trisect.projections.storage.snapshot import Snapshot

_NAMED = 6


@dataclass(frozen=True, slots=True)
class Effect:
    """A change with its block's rule before and after the step, and the first few of its cases."""

    change: Change
    label: str
    """The model's word for the earlier decision."""
    was: Rule | None
    rule: Rule
    cases: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Played:
    step: Step
    effects: tuple[Effect, ...]
    standing: tuple[Rule, ...]
    """For a step about a case: its rule afterwards, for each target."""


@dataclass(frozen=True, slots=True)
class Checked:
    place: str
    expect: Expect
    failures: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Imported:
    file: str
    note: str | None
    summary: ImportSummary


@dataclass(frozen=True, slots=True)
class Replay:
    name: str
    description: str | None
    model: Model
    """As it was at the start."""
    scenes: tuple[Played | Checked | Imported, ...]
    regions: tuple[Regions, ...]
    examples: Mapping[tuple[str, str], tuple[str, ...]]
    """The first few cases of each target and region."""

    @property
    def failures(self) -> tuple[str, ...]:
        checks = (scene for scene in self.scenes if isinstance(scene, Checked))
        return tuple(f"{check.place}: {failure}" for check in checks for failure in check.failures)

    @property
    def ok(self) -> bool:
        return not self.failures


def replay(scenario: str | Path, log: Location = MEMORY) -> Replay:
    """Play a scenario file, or a bundled one by name, into a new log. A failed `expect` does not stop it."""
    script = read_scenario(find_scenario(scenario))
    scenes: list[Played | Checked | Imported] = []
    with ExitStack() as stack:
        # A scenario that begins with an import may leave its model to that import.
        first = None
        if script.steps and isinstance(step := script.steps[0][1], ImportStep):
            with located(script.steps[0][0]):
                first = stack.enter_context(_prepared(script.path, step, script.model))
        with located(str(scenario)):
            model = first.model if first else Model.parse(script.model.given())
        writer = stack.enter_context(stack.enter_context(drafting(log, model)).writing(scripted=True))
        roster = _Roster()
        for place, each in script.steps:
            with located(place):
                if isinstance(each, Expect):
                    scenes.append(Checked(place, each, tuple(_failures(each, writer))))
                elif isinstance(each, ImportStep):
                    base = writer.rulebook.model
                    with nullcontext(first) if first else _prepared(script.path, each, base) as ready:
                        scenes.append(Imported(each.file, each.note, ready.write(writer)))
                    first = None
                    roster.refill(writer.snapshot())
                else:
                    start = writer.position
                    writer.submit(each)
                    scenes += _played(writer, start, roster)
        end = writer.snapshot()
        regions = tuple(queries.regions(end, target) for target in end.rulebook.places)
        return Replay(model.name or script.path.stem, script.description, model, tuple(scenes), regions, _examples(end))


def _prepared(scenario: Path, step: ImportStep, base: ModelFields) -> AbstractContextManager[Import]:
    model_file = read_model_file(str(scenario.parent / step.model)) if step.model else None
    return prepared(scenario.parent / step.file, step, base, model_file)


def _examples(snapshot: Snapshot) -> Mapping[tuple[str, str], tuple[str, ...]]:
    found: dict[tuple[str, str], tuple[str, ...]] = {}
    for row in selection.cases(snapshot, None, {}):
        if len(cases := found.get((row.target, row.decision), ())) < _NAMED:
            found[row.target, row.decision] = (*cases, row.case)
    return frozendict(found)


class _Roster:
    """Who is in which block, so that naming a block's cases does not mean searching them all."""

    def __init__(self) -> None:
        self._blocks: dict[str, int | None] = {}
        self._cases: dict[int | None, dict[str, None]] = {}

    def refill(self, snapshot: Snapshot) -> None:
        self._blocks, self._cases = {}, {}
        for stay in snapshot.stays():
            self.move(stay.case, stay.block)

    def move(self, case: str, block: int | None) -> None:
        if (old := self._blocks.get(case)) != block:
            self._cases.get(old, {}).pop(case, None)
            self._cases.setdefault(block, {})[case] = None
            self._blocks[case] = block

    def some(self, block: int, but: str | None) -> tuple[str, ...]:
        return tuple(islice((case for case in self._cases[block] if case != but), _NAMED))


def _played(writer: Writer, start: int, roster: _Roster) -> Iterator[Played]:
    end = writer.snapshot()
    before = end.at(start)
    for step in steps(end, start):
        now, event = end.at(step.position), step.events[0]
        old, new = Judge(before), Judge(now)
        case, standing, left = None, [], None
        if isinstance(event, CaseEvent) and (stay := now.stay(event.case)):
            case = stay.case
            roster.move(case, stay.block)
            left = earlier.block if (earlier := before.stay(case)) else None
            standing = queries.block_rules(new, now.block(stay.block), list(now.rulebook.places)) if stay.block else []
        if repartitioned := before.fit.partition != now.fit.partition:
            roster.refill(now)
        effects = []
        for change in step.changes:
            block, was = now.block(change.block), None
            if not repartitioned and change.target in before.rulebook.places:
                origin = before.block(left) if change.case and left else before.block_with(old.fit.partition, block.key)
                (was,) = queries.block_rules(old, origin, [change.target])
            (rule,) = queries.block_rules(new, block, [change.target])
            cases = (change.case,) if change.case else roster.some(block.number, but=case)
            # Where blocks have merged, only some of the new block's cases may have changed.
            named = cases if not repartitioned or change.cases == block.cases else ()
            effects.append(Effect(change, getattr(now.rulebook.model.labels, change.before), was, rule, named))
        yield Played(step, tuple(effects), tuple(standing))
        before = now


def _failures(expect: Expect, writer: Writer) -> Iterator[str]:
    snapshot, model = writer.snapshot(), writer.rulebook.model
    only_conflict = not expect.probability and all(getattr(expect, each) is None for each in SETS if each != "conflict")
    target = model.target(expect.target or (next(iter(model.targets)) if only_conflict else None))
    found: dict[str, set[str]] = {each: set() for each in SETS}
    for row in selection.cases(snapshot, target, {}):
        found[row.decision].add(row.case)
        flags = {"members": row.outcome == target, "lower": row.lower, "upper": row.upper, "conflict": row.conflict}
        for each in filter(flags.get, flags):
            found[each].add(row.case)
    if expect.since:
        since = resolve(snapshot, expect.since)
        found["kept"] = set(membership(snapshot, snapshot.at(since), target).kept)
    for each in SETS:
        wanted, actual = getattr(expect, each), found[each]
        if isinstance(wanted, int) and wanted != len(actual):
            yield f"{each}: expected {wanted:,}, found {len(actual):,}{': ' if actual else ''}{listed(sorted(actual))}"
        elif isinstance(wanted, frozenset) and wanted != actual:
            sides = {"expected but not there": wanted - actual, "there but not expected": actual - wanted}
            yield f"{each}: " + "; ".join(f"{side}: {listed(sorted(ids))}" for side, ids in sides.items() if ids)
    for case, wanted in expect.probability.items():
        if (p := queries.decide(snapshot, case, target).probability) != wanted:
            yield f"probability of {case}: expected {_shown(wanted)}, found {_shown(p)}"


def _shown(p: Fraction | None) -> str:
    return "none" if p is None else spell(p) if p.denominator < 10**40 else f"about {float(p)}"
