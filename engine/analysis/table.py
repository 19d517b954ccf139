"""A plain table, with the same analyses as a log."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Self

from trisect.engine.analysis import questions
from trisect.engine.analysis.findings import Backtest, Kind, Method, Objective, Reducts, Strategy, Tuning
from trisect.engine.analysis.questions import Number
from trisect.engine.analysis.requests import Holding
from trisect.engine.arguments import refusal
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.run import prepared
from trisect.engine.progress import Report
from trisect.engine.scenario.script import read_model_file
from trisect.engine.write.store import drafting
from trisect.events.errors import InvalidInput
from trisect.events.log.database import MEMORY
from trisect.events.model import Configured, ModelFields

if TYPE_CHECKING:
    from trisect.engine.analysis.sample import Sample
    from trisect.engine.analysis.trials import Trials


class Table:
    """Cases with their outcomes and no log, for the analyses alone.

    Parameters
    ----------
    data : path, rows, frame or 2-D array
        The cases. A frame may be of pandas, polars or Arrow. The columns of an array are called x0, x1 and so on.
    outcome : str or sequence
        The name of the outcome column, and `data` is then read as `import_table` reads it. Or the outcomes themselves,
        one for each row of an array or a frame, whose every column is then an attribute.
    costs : mapping, optional
        What it costs to find out each attribute, for cost reducts.
    **options
        The options of `import_table`, except `time`. Beside a sequence of outcomes only `target`, `use`, `protect`,
        `missing`, `decimal`, `cuts`, `categorical`, `losses`, `thresholds` and `estimator` apply.

    Attributes
    ----------
    protected : tuple of str
        The columns that no analysis sees: those in `protect`, and those with names such as sex or race that `use`
        does not name.
    left_out : mapping of str to str
        The columns that an import would not record, each with the reason. Name one in `attributes` to have it.

    Raises
    ------
    InvalidInput
        If the table cannot be read, no row has an outcome, or an option does not fit it.

    Examples
    --------
    >>> import trisect
    >>> rows = [{"kind": "theft", "finding": "fraud"}, {"kind": "fire", "finding": "honest"}] * 20
    >>> trisect.Table(rows, "finding").left_out["kind"]
    'a copy of the outcome'
    >>> trisect.Table(rows, "finding", attributes="kind", target="fraud", losses=(2, 1, 8)).backtest().beats_deferring
    True
    >>> trisect.Table([[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]).reducts().core
    ('x0', 'x1')
    """

    def __init__(self, data: Any, outcome: Any, *, costs: Mapping[str, Number] | None = None, **options: Any) -> None:
        from trisect.engine.analysis.arrays import ArrayTable, columns_of, outcomes_of

        priced = _priced_attributes(costs)
        self.left_out: Mapping[str, str] = {}
        if isinstance(outcome, str):
            self._sample, self.left_out = _imported(data, ImportOptions.parse(options | {"outcome": outcome}), priced)
        else:
            table = ArrayTable(columns_of(data), outcomes_of(outcome), ImportOptions.parse(options))
            self._sample = table.sample(priced)
        self.protected = self._sample.protected

    @classmethod
    def _of_sample(cls, sample: "Sample") -> Self:
        table = cls.__new__(cls)
        table._sample = sample
        table.protected = sample.protected
        table.left_out = {}
        return table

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
        bins: int | None = None,
        method: Method | None = None,
        executor: Executor | None = None,
        progress: Report | None = None,
    ) -> Reducts:
        """Find sets of attributes that do as well as all of them.

        Parameters
        ----------
        kind, target, each_target, all, alpha, objective, strategy, seconds, bins
            What to search for and for how long, as for `View.reducts`.
        method : {"folds"}, optional
            A table has no dates, so its cases can be held out only by folds.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Reducts
            The `reducts` with their costs, and all attributes as a baseline.

        Raises
        ------
        InvalidInput
            If the target is unknown, the options conflict, or a cost reduct is asked of a table with no `losses`.

        Examples
        --------
        >>> import trisect
        >>> rows = [["theft", "web"], ["fire", "web"]] * 20
        >>> table = trisect.Table(rows, ["fraud", "honest"] * 20, target="fraud", losses=(2, 1, 8))
        >>> table.reducts("pawlak").reducts[0].attributes
        ('x0',)
        """
        return questions.reducts(
            self._evidence,
            kind=kind,
            target=target,
            each_target=each_target,
            all=all,
            alpha=alpha,
            objective=objective,
            strategy=strategy,
            seconds=seconds,
            bins=bins,
            method=method,
            executor=executor,
            progress=progress,
        )

    def is_reduct(
        self,
        attributes: Sequence[str],
        kind: Kind | None = None,
        *,
        target: str | None = None,
        alpha: Number | None = None,
        objective: Objective | None = None,
        bins: int | None = None,
    ) -> bool:
        """Check a set of attributes against the definition of a reduct, by code that the searches do not use.

        Parameters
        ----------
        attributes : sequence of str
            The names of the attributes.
        kind, target, alpha, objective, bins : optional
            Which definition to check against, as for `View.reducts`.

        Returns
        -------
        bool
            Whether the set does as well as all attributes, and has none to spare.

        Raises
        ------
        InvalidInput
            As `reducts` does, or if an attribute is unknown or protected. A total cost is checked for at most 16
            attributes.

        Examples
        --------
        >>> import trisect
        >>> rows = [["theft", "web"], ["fire", "web"]] * 20
        >>> table = trisect.Table(rows, ["fraud", "honest"] * 20, target="fraud", losses=(2, 1, 8))
        >>> table.is_reduct(["x0"], "pawlak"), table.is_reduct(["x1"], "pawlak")
        (True, False)
        """
        return questions.is_reduct(
            self._evidence, attributes, kind=kind, target=target, alpha=alpha, objective=objective, bins=bins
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
        """Measure by cross-validation how a log of these cases would decide. The result is the same every time.

        Parameters
        ----------
        target : str, optional
            It may be left out when the table has only one.
        folds : int, default 10
            The number of folds of cross-validation, from 2 to 1,000.
        method : {"folds"}, optional
            A table has no dates, so its cases can be held out only by folds.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Backtest
            The mean `cost`, the shares `deferred` and in `error`, other ways of deciding, and the `calibration`.

        Raises
        ------
        InvalidInput
            If only one row has an outcome, the target is unknown, or there are several and none is named.

        Examples
        --------
        >>> import trisect
        >>> rows = [["theft", "web"], ["fire", "web"]] * 20
        >>> table = trisect.Table(rows, ["fraud", "honest"] * 20, target="fraud", losses=(2, 1, 8))
        >>> backtest = table.backtest(folds=5)
        >>> backtest.cases, float(backtest.error)
        (40, 0.0)
        """
        return questions.backtest(
            self._evidence, target=target, folds=folds, method=method, executor=executor, progress=progress
        )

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
        """Find the thresholds that best meet an aim on held-out cases. With no aim, show only the trade-off.

        Parameters
        ----------
        target : str, optional
            It may be left out when the table has only one.
        budget, accept_error, reject_error : number or str, optional
            The aim, as for `View.tune`: a share of cases to defer, or both shares of wrong decisions.
        folds : int, default 10
            The number of folds of cross-validation, from 2 to 1,000.
        method : {"folds"}, optional
            A table has no dates, so its cases can be held out only by folds.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Tuning
            The thresholds `alpha` and `beta`, what they did, and the `curve`.

        Raises
        ------
        InvalidInput
            As `backtest` does, or if no held-out case has a probability. An aim that cannot be met says what can.

        Examples
        --------
        >>> import trisect
        >>> rows = [["theft", "web"], ["fire", "web"]] * 20
        >>> table = trisect.Table(rows, ["fraud", "honest"] * 20, target="fraud", losses=(2, 1, 8))
        >>> chosen = table.tune(accept_error="5%", reject_error="1%").chosen
        >>> chosen.accepted, chosen.rejected, chosen.errors
        (20, 20, 0)
        """
        return questions.tune(
            self._evidence,
            target=target,
            budget=budget,
            accept_error=accept_error,
            reject_error=reject_error,
            folds=folds,
            method=method,
            executor=executor,
            progress=progress,
        )

    def _evidence(self, holding: Holding) -> AbstractContextManager["Trials"]:
        from trisect.engine.analysis.folds import Folds

        if holding.method == "opening":
            raise InvalidInput("a table has no openings to go by. Use folds, or import it into a log with its dates.")
        return nullcontext(Folds(self._sample, holding.folds))


def _priced_attributes(costs: Mapping[str, Number] | None) -> dict[str, Any]:
    """The costs, in the form of a model's `attributes`."""
    if costs is None:
        return {}
    if not isinstance(costs, Mapping):
        raise refusal(costs, "costs", "Give a mapping from each attribute's name to its cost.")
    return {name: {"cost": cost} for name, cost in costs.items()}


def _imported(source: Any, options: ImportOptions, priced: dict[str, Any]) -> tuple["Sample", dict[str, str]]:
    """Import the table into a log in memory. Keep only its evidence, and why each other column was left out."""
    from trisect.engine.analysis.sample import sample_of

    if options.time:
        raise InvalidInput("time: a table has no history, so its folds would see the future. Import it into a log.")
    model_file = read_model_file(options.model)
    with prepared(source, options, ModelFields(), model_file) as ready, drafting(MEMORY, ready.model) as store:
        with store.writing() as writer:
            summary = ready.write(writer)
            for name in priced:
                ready.model.attribute(name)
            writer.submit(Configured.parse({"attributes": priced}))
        with store.reading() as snapshot:
            return sample_of(snapshot), {use.column: use.reason for use in summary.columns if not use.recorded}
