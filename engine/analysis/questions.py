"""The analyses that can be asked of a log at any point, or of a plain table. numpy loads only when one is."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Kind, Method, Objective, Reduct, Reducts, Strategy, Tuning
from trisect.engine.analysis.requests import Aim, Holding, Search
from trisect.engine.arguments import callers_executor
from trisect.engine.progress import Report, reporter
from trisect.engine.vantage import Vantage
from trisect.events.base import Event
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.numbers import exact
from trisect.events.values import Name
from trisect.projections.model.rulebook import Rulebook

if TYPE_CHECKING:
    from trisect.engine.analysis.sample import Sample
    from trisect.engine.analysis.trials import Trials

Number = Fraction | float | str
_UNLIMITED = float("inf")


def _search(rulebook: Rulebook, targets: Iterable[str], kind: str | None, **options: Any) -> Search:
    """With no kind named, the other options and the panel say which is meant."""
    if kind is None and options["alpha"] is not None:
        kind = "alpha"
    elif kind is None:
        priced = all(rulebook.losses(target) for target in targets) and not options.get("all")
        kind = "cost" if priced or options["objective"] else "pawlak"
    return Search.parse({"kind": kind} | {name: value for name, value in options.items() if value is not None})


class Analyses:
    """`executor` is any `concurrent.futures.Executor`; the results are the same with it and without."""

    def _evidence(self, holding: Holding) -> AbstractContextManager[tuple["Sample", "Trials"]]:
        raise NotImplementedError

    def reducts(
        self,
        kind: Kind | None = None,
        *,
        target: str | None = None,
        each_target: bool = False,
        all: bool = False,
        alpha: Number | None = None,
        objective: Objective | None = None,
        strategy: Strategy = "exact",
        seconds: float = 30,
        method: Method | None = None,
        executor: Executor | None = None,
        progress: Report | None = None,
    ) -> Reducts:
        """Sets of attributes that do as well as all of them: for all outcomes, for a `target`, or for each."""
        from trisect.engine.analysis.reducts import find

        progress = reporter(progress)
        executor = callers_executor(executor)
        if each_target and target is not None:
            raise InvalidInput("name one target or ask for each, not both.")
        with self._evidence(Holding(method=method)) as (sample, trials):
            model = sample.rulebook.model
            named = list(model.targets) if target is None else [model.target(target)]
            options = {"all": all, "alpha": alpha, "objective": objective, "strategy": strategy, "seconds": seconds}
            search = _search(sample.rulebook, named, kind, **options)
            targets: list[str | None] = [*named] if each_target else [target]
            return find(
                sample, trials, search, targets, Budget(float(min(search.seconds, Fraction(10**9))), progress, executor)
            )

    def is_reduct(
        self,
        attributes: Sequence[str],
        kind: Kind | None = None,
        *,
        target: str | None = None,
        alpha: Number | None = None,
        objective: Objective | None = None,
    ) -> bool:
        """Check a set against the definition, by code that the searches do not use."""
        from trisect.engine.analysis.checks import is_reduct

        with self._evidence(Holding(method="folds")) as (sample, _):
            model = sample.rulebook.model
            chosen = list(dict.fromkeys([attributes] if isinstance(attributes, str) else attributes))
            for name in chosen:
                model.attribute(name)
            named = model.targets if target is None else [model.target(target)]
            return is_reduct(
                sample, chosen, _search(sample.rulebook, named, kind, alpha=alpha, objective=objective), target
            )

    def backtest(
        self,
        target: str | None = None,
        *,
        folds: int = 10,
        method: Method | None = None,
        executor: Executor | None = None,
        progress: Report | None = None,
    ) -> Backtest:
        """How the engine does on held-out cases: by `folds` or, on a dated log, each as decided at its `opening`."""
        from trisect.engine.analysis.backtest import backtest

        progress = reporter(progress)
        executor = callers_executor(executor)
        with self._evidence(Holding(folds=folds, method=method)) as (sample, trials):
            budget = Budget(_UNLIMITED, progress, executor, "Holding out")
            return backtest(sample.rulebook, trials, sample.rulebook.model.target(target), budget)[0]

    def tune(
        self,
        target: str | None = None,
        *,
        budget: Number | None = None,
        accept_error: Number | None = None,
        reject_error: Number | None = None,
        folds: int = 10,
        method: Method | None = None,
        executor: Executor | None = None,
        progress: Report | None = None,
    ) -> Tuning:
        """The thresholds with the fewest errors within a review `budget`, or fewest deferrals within error rates."""
        from trisect.engine.analysis.trials import lacking
        from trisect.engine.analysis.tuning import Ladder, tune

        aim = Aim.parse({"budget": budget, "accept_error": accept_error, "reject_error": reject_error})
        progress = reporter(progress)
        executor = callers_executor(executor)
        with self._evidence(Holding(folds=folds, method=method)) as (sample, trials):
            target = sample.rulebook.model.target(target)
            tally = trials.as_it_is(target, Budget(_UNLIMITED, progress, executor, "Holding out"))
        with located(f"target {quoted(target)}"):
            return tune(Ladder(tally.chances), aim, target, lacking(sample.rulebook.model, trials.method))


def learn_thresholds(probabilities: Iterable[Number | None], members: Iterable[object], **aim: Number) -> Tuning:
    """As `tune`, on held-out probabilities from anywhere, and whether each case was a member."""
    from trisect.engine.analysis.tuning import Ladder, tune

    given, truths, chances = list(probabilities), list(members), []
    if len(given) != len(truths):
        raise InvalidInput(f"there are {len(given):,} probabilities and {len(truths):,} outcomes. Give one for each.")
    for number, (p, member) in enumerate(zip(given, truths, strict=True), 1):
        with located(f"case {number}"):
            if member not in (0, 1) or (p is not None and not 0 <= exact(p) <= 1):
                raise InvalidInput("give a probability from 0 to 1, and True or False for being a member.")
        chances.append((*((0, 0) if p is None else exact(p).as_integer_ratio()), int(bool(member)), int(not member)))
    return tune(Ladder(chances), Aim.parse(aim), None)


class Analysis(Analyses, Vantage):
    """The analyses of a log."""

    @contextmanager
    def _evidence(self, holding: Holding) -> Iterator[tuple["Sample", "Trials"]]:
        from trisect.engine.analysis.openings import evidence_of

        with self._reading() as snapshot:
            yield evidence_of(snapshot, holding)

    def proposal(self, result: Reducts | Reduct | Tuning, reviewer: Name | None = None) -> Event:
        """The event that would put a reduct, or tuned thresholds, into effect. Append it, or try it with `what_if`."""
        from trisect.engine.analysis.proposals import for_reduct, for_thresholds

        with self._reading() as snapshot:
            return (
                for_thresholds(snapshot.rulebook, result, reviewer)
                if isinstance(result, Tuning)
                else for_reduct(result)
            )
