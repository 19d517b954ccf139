"""Playing a scenario, step by step. Each step leaves scenes, from which the command tells the story."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from trisect.engine.importing.logged_numbers import LoggedNumbers, logged_numbers
from trisect.engine.importing.run import PreparedImport, prepared
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.read import decisions
from trisect.engine.read.verdicts import Regions, Rule
from trisect.engine.scenario import expectations
from trisect.engine.scenario.roster import Roster, region_examples
from trisect.engine.scenario.script import (
    Expect,
    ImportStep,
    Scenario,
    ScenarioStep,
    find_scenario,
    read_model_file,
    read_scenario,
)
from trisect.engine.write.store import drafting
from trisect.engine.write.writer import Writer
from trisect.events.base import Event
from trisect.events.cases import CaseEvent
from trisect.events.errors import located
from trisect.events.log.database import MEMORY
from trisect.events.log.locations import Location
from trisect.events.model import Model, ModelFields
from trisect.events.vocabulary import NewEvent
from trisect.projections.changes import Change, Step, steps
from trisect.projections.judge import Judge
from trisect.projections.storage.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Effect:
    """A change of decision that a step caused, with what is needed to tell it."""

    change: Change
    label: str
    """The model's word for the earlier decision."""
    was: Rule | None
    """The rule that decided these cases before the step. None if the step made new blocks, or added the target."""
    rule: Rule
    """The rule that decides them after the step."""
    cases: tuple[str, ...]
    """The first few of the cases, if it is known which they are."""


@dataclass(frozen=True, slots=True)
class Played:
    """The scene of one step in the log: an event, those derived from it, and the decisions that changed."""

    step: Step
    effects: tuple[Effect, ...]
    standing: tuple[Rule, ...]
    """For a step about a case: its rule afterwards, for each target."""


@dataclass(frozen=True, slots=True)
class Checked:
    """The scene of an `expect` step."""

    place: str
    """Where the step is in the scenario's file."""
    expect: Expect
    failures: tuple[str, ...]
    """A message for each thing that was not as expected."""


@dataclass(frozen=True, slots=True)
class Imported:
    """The scene of an `import` step."""

    file: str
    """The table's path, as the scenario gives it."""
    note: str | None
    summary: ImportSummary


@dataclass(frozen=True, slots=True)
class Replay:
    """What happened when `replay` played a scenario.

    Attributes
    ----------
    name : str
        The model's name or, if it has none, the file's name without its suffix.
    description : str or None
        The scenario's own description.
    model : Model
        The model as it was at the start.
    scenes : tuple
        What the steps did, in order. An event gives a `Played` scene, and so does each case that it makes mature. An
        ``expect`` step gives a `Checked` scene, and an ``import`` step an `Imported` one.
    regions : tuple of Regions
        The regions of each target at the end.
    examples : mapping
        The first few cases of each region at the end, by ``(target, decision)``.

    Examples
    --------
    >>> import trisect
    >>> played = trisect.replay("suspects")
    >>> played.ok, played.failures
    (True, ())
    """

    name: str
    description: str | None
    model: Model
    scenes: tuple[Played | Checked | Imported, ...]
    regions: tuple[Regions, ...]
    examples: Mapping[tuple[str, str], tuple[str, ...]]

    @property
    def failures(self) -> tuple[str, ...]:
        """A message for each thing that an ``expect`` step found otherwise, beginning with the step's place."""
        messages = []
        for scene in self.scenes:
            if isinstance(scene, Checked):
                for failure in scene.failures:
                    messages.append(f"{scene.place}: {failure}")
        return tuple(messages)

    @property
    def ok(self) -> bool:
        """Whether every ``expect`` step was met."""
        return not self.failures


def replay(scenario: str | Path, log: Location = MEMORY) -> Replay:
    """Play a scenario into a new log.

    A failed ``expect`` step does not stop the scenario: look at the result's `ok` and `failures`.

    Parameters
    ----------
    scenario : str or pathlib.Path
        A YAML or JSON file, or the name of a bundled scenario, such as "suspects".
    log : str or path, default ":memory:"
        The file or ``postgresql://`` URL at which to keep the events. By default they are not kept.

    Returns
    -------
    Replay
        What each step did, and the regions at the end.

    Raises
    ------
    InvalidInput
        If there is no such scenario, or its model or one of its steps cannot be accepted. No log is then created.
    Conflict
        If two different events in it have the same key.
    LogError
        If the log exists already, or cannot be created.

    Examples
    --------
    >>> import trisect
    >>> trisect.replay("suspects").ok
    True
    """
    script = read_scenario(find_scenario(scenario))
    with ExitStack() as stack:
        # A scenario that begins with an import may leave its model to that import.
        opening_import = _prepare_opening_import(script, stack)
        if opening_import:
            model = opening_import.model
        else:
            with located(str(scenario)):
                model = Model.parse(script.model.given())

        store = stack.enter_context(drafting(log, model))
        writer = stack.enter_context(store.writing(scripted=True))
        player = _Player(script, writer, opening_import)
        for place, step in script.steps:
            with located(place):
                player.play(place, step)

        end = writer.snapshot()
        return Replay(
            name=model.name if model.name else script.path.stem,
            description=script.description,
            model=model,
            scenes=tuple(player.scenes),
            regions=tuple(decisions.regions(end, target) for target in end.rulebook.places),
            examples=region_examples(end),
        )


def _prepare_opening_import(script: Scenario, stack: ExitStack) -> PreparedImport | None:
    if not script.steps:
        return None
    place, step = script.steps[0]
    if not isinstance(step, ImportStep):
        return None
    with located(place):
        return stack.enter_context(_prepare(script, step, script.model))


def _prepare(
    script: Scenario, step: ImportStep, base: ModelFields, logged: LoggedNumbers | None = None
) -> AbstractContextManager[PreparedImport]:
    """An import step's paths are relative to the scenario."""
    folder = script.path.parent
    model_file = None
    if step.model:
        model_file = read_model_file(str(folder / step.model))
    return prepared(folder / step.file, step, base, model_file, logged=logged)


class _Player:
    """Gives a scenario's steps to a writer, and gathers their scenes."""

    def __init__(self, script: Scenario, writer: Writer, opening_import: PreparedImport | None) -> None:
        self.scenes: list[Played | Checked | Imported] = []
        self._script = script
        self._writer = writer
        self._opening_import = opening_import
        self._roster = Roster()

    def play(self, place: str, step: ScenarioStep) -> None:
        match step:
            case Expect():
                failures = expectations.failures(step, self._writer.snapshot())
                self.scenes.append(Checked(place=place, expect=step, failures=tuple(failures)))
            case ImportStep():
                self.scenes.append(self._import(step))
            case Event():
                self.scenes.extend(self._submit(step))
            case _:
                assert_never(step)

    def _import(self, step: ImportStep) -> Imported:
        preparation: AbstractContextManager[PreparedImport]
        if self._opening_import:
            preparation = nullcontext(self._opening_import)
            self._opening_import = None
        else:
            logged = logged_numbers(self._writer.snapshot())
            preparation = _prepare(self._script, step, self._writer.rulebook.model, logged)
        with preparation as ready:
            summary = ready.write(self._writer)
        self._roster.refill(self._writer.snapshot())
        return Imported(file=step.file, note=step.note, summary=summary)

    def _submit(self, event: NewEvent) -> Iterator[Played]:
        """One event can make several steps in the log, because cases may mature before and after it."""
        start = self._writer.position
        self._writer.submit(event)
        end = self._writer.snapshot()
        before = end.at(start)
        for step in steps(end, start):
            after = end.at(step.position)
            yield _SceneMaker(step, before, after, self._roster).played()
            before = after


class _SceneMaker:
    """Compares the log before and after one of its steps."""

    def __init__(self, step: Step, before: Snapshot, after: Snapshot, roster: Roster) -> None:
        self._step = step
        self._before = before
        self._after = after
        self._roster = roster
        self._judge_before = Judge(before)
        self._judge_after = Judge(after)
        self._repartitioned = before.fit.partition != after.fit.partition

        # The case that the step is about, if there is one, and its blocks on either side.
        self._case: str | None = None
        self._old_block: int | None = None
        self._new_block: int | None = None
        event = step.events[0]
        if isinstance(event, CaseEvent):
            self._locate(event.case)

    def _locate(self, case: str) -> None:
        stay = self._after.stay(case)
        if stay is None:
            return
        self._case = stay.case
        self._new_block = stay.block
        if earlier_stay := self._before.stay(stay.case):
            self._old_block = earlier_stay.block

    def played(self) -> Played:
        """The step's scene. This also brings the roster up to the end of the step."""
        if self._repartitioned:
            self._roster.refill(self._after)
        elif self._case is not None:
            self._roster.move(self._case, self._new_block)
        standing = self._standing()
        effects = tuple(self._effect(change) for change in self._step.changes)
        return Played(step=self._step, effects=effects, standing=standing)

    def _standing(self) -> tuple[Rule, ...]:
        if not self._new_block:
            return ()
        block = self._after.block(self._new_block)
        targets = list(self._after.rulebook.places)
        return tuple(decisions.block_rules(self._judge_after, block, targets))

    def _effect(self, change: Change) -> Effect:
        block = self._after.block(change.block)
        (rule,) = decisions.block_rules(self._judge_after, block, [change.target])

        cases: tuple[str, ...]
        if self._repartitioned and change.cases != block.cases:
            cases = ()  # Blocks have merged and only some of the new block's cases changed. Which ones is not known.
        elif change.case:
            cases = (change.case,)
        else:
            cases = self._roster.first_cases(block.number, but=self._case)

        earlier_rule = None
        if not self._repartitioned and change.target in self._before.rulebook.places:
            if change.case and self._old_block:
                origin = self._before.block(self._old_block)
            else:
                origin = self._before.block_with(self._judge_before.fit.partition, block.key)
            (earlier_rule,) = decisions.block_rules(self._judge_before, origin, [change.target])

        earlier_label = getattr(self._after.rulebook.model.labels, change.before)
        return Effect(change=change, label=earlier_label, was=earlier_rule, rule=rule, cases=cases)
