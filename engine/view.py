"""The questions that can be put to a log: at its end, at an earlier point, or as it might have been.

Each method checks its arguments, opens one snapshot, and hands it to a plain function in `read` or `analysis`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVarTuple, overload

from trisect.engine import arguments
from trisect.engine.analysis import questions
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Kind, Method, Objective, Reduct, Reducts, Strategy, Tuning
from trisect.engine.analysis.monitor_findings import Monitoring
from trisect.engine.analysis.questions import Number
from trisect.engine.analysis.requests import Every, Holding, Watch
from trisect.engine.files.output import write_file
from trisect.engine.progress import Report, reporter
from trisect.engine.read import decisions, explanation
from trisect.engine.read import diff as differences
from trisect.engine.read.case_feed import CaseChange, case_changes
from trisect.engine.read.case_table import case_columns
from trisect.engine.read.classifying import ClassifiedRows
from trisect.engine.read.cursors import Page
from trisect.engine.read.diff import Comparison, Diff, Flow
from trisect.engine.read.explanation import Explanation
from trisect.engine.read.groups import Group
from trisect.engine.read.history import Entry, Logged, events_of, history_of
from trisect.engine.read.listing import Only
from trisect.engine.read.marking import Marked, marked
from trisect.engine.read.occasions import Affected
from trisect.engine.read.ordering import OrderBy
from trisect.engine.read.paging import CaseList, end_of_waits
from trisect.engine.read.points import Point, cut_at, named_time, recorded_by
from trisect.engine.read.queue import Queued, queue
from trisect.engine.read.reasons import reasons_of_cases
from trisect.engine.read.scorecard import Scorecard, scorecard
from trisect.engine.read.verdicts import Membership, Regions, Rule, Verdict
from trisect.engine.read.windows import LineageScope, Window
from trisect.engine.write.affected import DecidedLog, affected, supposed_past
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.restating import restate
from trisect.engine.write.resubmission import Skipped
from trisect.engine.write.store import Store
from trisect.engine.write.what_if import fork, steps_named
from trisect.events.base import Event
from trisect.events.cases import Decision, Revised
from trisect.events.clock import from_micros
from trisect.events.errors import InvalidInput
from trisect.events.model import Model
from trisect.events.values import Id, Name, Raw
from trisect.events.vocabulary import NewEvent
from trisect.projections.changes import Feed, feed
from trisect.projections.result import Rows
from trisect.projections.storage.late_events import date_reached
from trisect.projections.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from trisect.engine.analysis.trials import Trials
    from trisect.engine.importing.formats import Source
    from trisect.projections.lineage import Graph

Given = TypeVarTuple("Given")


class View:
    """A log, open for questions only.

    An `Engine` is a view that follows the end of its log. `as_of`, `known_at` and `pinned` give views that stay at one
    position, and `what_if` one of a private copy. Views are not constructed directly, and last until their engine is
    closed.

    A *target* is an outcome that cases are decided for; it may go unnamed when the model has only one. A *block* is a
    set of cases that look alike. A *step* is one event together with those that the engine derived from it. A *point*
    is a position, a tag or a time, and stands for the end of a step.

    Besides the errors that it lists, every method raises `InvalidInput` for an argument of the wrong type, and
    `LogError` if the log cannot be read. An exception from your own callback, generator or executor is left unchanged.

    Examples
    --------
    >>> import trisect
    >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
    >>> engine = trisect.create(":memory:", model)
    >>> receipt = engine.append(
    ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
    ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
    ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
    ... )
    >>> view = engine.pinned()
    >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
    >>> view.decide("C2").decision, engine.decide("C2").decision
    ('accept', 'reject')
    """

    def __init__(self, store: Store, position: int | None = None, time: int | None = None) -> None:
        self._store = store
        self._position = position
        """None follows the end of the log."""
        self._time = time
        """What waits are measured up to, in microseconds. None is the present."""

    @property
    def position(self) -> int:
        """The position of the last event in view."""
        with self._reading() as snapshot:
            return snapshot.position

    @property
    def restated(self) -> int:
        """How many late events this view was restated with; 0 if it shows what the log really held. See `as_of`."""
        return 0

    @property
    def model(self) -> Model:
        """A copy of the model that is in force."""
        with self._reading() as snapshot:
            return snapshot.rulebook.model.model_copy(deep=True)

    # Decisions

    def decide(self, case: Id, target: str | None = None) -> Verdict:
        """Give one case's decision: accept, defer or reject.

        Parameters
        ----------
        case : str
            The id of the case.
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Verdict
            The rule of the case's block, with the case's `outcome` and people's `actions`.

        Raises
        ------
        NotFound
            If the case is unknown, or not open at this point.
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> verdict = engine.decide("C2")
        >>> verdict.decision, verdict.probability
        ('accept', Fraction(1, 1))
        """
        case = arguments.case_id(case)
        return self._ask(decisions.decide, case, target)

    @overload
    def classify(self, values: Mapping[str, object], target: str | None = None) -> Rule: ...
    @overload
    def classify(
        self, values: "Source", target: str | None = None, *, to: str | os.PathLike[str] | None = None, **options: Any
    ) -> ClassifiedRows: ...
    def classify(
        self, values: "Source", target: str | None = None, *, to: str | os.PathLike[str] | None = None, **options: Any
    ) -> Rule | ClassifiedRows:
        """Give the decision that a new case with these values would get, or each row of a table. Nothing is recorded.

        Parameters
        ----------
        values : mapping, or a table
            A mapping has one case's values, and attributes that are left out count as missing. A table is a path,
            rows or a frame. It is read as `import_table` would read it into this log, but needs no outcomes.
        target : str, optional
            For one case it may be left out when the model has only one. For a table the default is every target.
        to : str or path, optional
            Also write the table's own columns and the decisions to this .csv, .tsv or .xlsx file, whole or not at all.
        **options
            How to read the table, where that differs from the log's imports: `id`, `time`, `missing`, `decimal`,
            `date_format`, `timezone`, `row_order`, `sheet`, `encoding` and `footers`.

        Returns
        -------
        Rule or ClassifiedRows
            The rule of the block that one case would join; or a `Classified`, with `reasons`, for each row and target.

        Raises
        ------
        InvalidInput
            If an attribute or the target is unknown, a value does not suit its attribute, a table lacks a column that
            its new cases need, or `to` is a log, is the table itself or cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.classify({"kind": "theft"}).decision, engine.classify({"kind": "fire"}).decision
        ('accept', 'defer')
        >>> [(row.case, row.decision) for row in engine.classify([{"kind": "theft"}, {"kind": "fire"}])]
        [('1', 'accept'), ('2', 'defer')]
        """
        if not isinstance(values, Mapping):
            from trisect.engine.present.classified_table import classify_table  # The readers of tables load only now.

            return classify_table(self.pinned()._reading, values, target, to, options)
        if to is not None or options:
            raise InvalidInput("to and the options for reading are for a table. Put the values in a list: [values].")
        return self._ask(decisions.classify, _checked_values(values), target)

    def queue(self, target: str | None = None, *, limit: int | None = None) -> Rows[Queued]:
        """List the pending, deferred cases that nobody has acted on, those most worth a review first.

        Parameters
        ----------
        target : str, optional
            By default, every target.
        limit : int, optional
            The most rows to give. A page is far quicker than a long queue.

        Returns
        -------
        Rows of Queued
            Each with its `worth`, how long it has `waited`, and its `fallback` if nobody gets to it. Cases that have
            no worth, as for want of a probability, come first. Among equals, the one that was opened first does.

        Raises
        ------
        InvalidInput
            If the target is unknown.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "losses": {"accept": 4, "defer": 1, "reject": 6}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}, "outcome": "outside"},
        ...     {"type": "opened", "case": "C3", "values": {"kind": "theft"}},
        ... )
        >>> [(row.case, row.worth, row.fallback) for row in engine.queue(limit=30)]
        [('C3', Fraction(1, 1), 'accept')]
        """
        if limit is not None:
            limit = arguments.whole_number(limit, "limit", least=0)
        return self._ask(queue, target, limit, end_of_waits(self._time))

    def reasons(self, cases: Iterable[str], target: str | None = None) -> dict[str, tuple[str, ...]]:
        """Give the reasons for many cases' decisions, far more quickly than by explaining each.

        Parameters
        ----------
        cases : iterable of str
            Their ids. Those that are not open are left out.
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        dict of str to tuple of str
            For each id, the `reasons` that `explain` gives.

        Raises
        ------
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "losses": {"accept": 4, "defer": 1, "reject": 6}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}, "outcome": "outside"},
        ...     {"type": "opened", "case": "C3", "values": {"kind": "theft"}},
        ... )
        >>> engine.reasons(["C3"])
        {'C3': ('the outcome in question came about in 1 of 2 cases with the same details',)}
        """
        return self._ask(reasons_of_cases, arguments.names(cases, "cases"), target)

    @overload
    def regions(self, target: str | None = None) -> Regions: ...
    @overload
    def regions(self, target: str | None = None, *, by: str) -> Rows[Group]: ...
    def regions(self, target: str | None = None, *, by: str | None = None) -> Regions | Rows[Group]:
        """Count the cases that are accepted, deferred and rejected.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.
        by : str, optional
            An attribute, in use or not. The cases are then counted within each of its values or bins, with the errors
            that `backtest` finds there. That takes about as long as a backtest.

        Returns
        -------
        Regions or Rows of Group
            The counts, with `notices` such as an empty panel. With `by`, a row for each value or bin.

        Raises
        ------
        InvalidInput
            If the attribute or the target is unknown, or the model has several targets and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> regions = engine.regions()
        >>> regions.accept, regions.defer, regions.reject
        (2, 0, 0)
        >>> [(group.name, group.accept) for group in engine.regions(by="kind")]
        [('kind = theft', 2)]
        """
        by = arguments.optional_text(by, "by")
        if by is None:
            return self._ask(decisions.regions, target)
        from trisect.engine.analysis.group_rates import regions_by

        return self._ask(regions_by, by, target)

    def cases(
        self,
        target: str | None = None,
        *,
        ids: Iterable[Id] | None = None,
        decision: Decision | None = None,
        block: int | None = None,
        outcome: str | None = None,
        overridden: bool = False,
        outdated: bool = False,
        unattended: bool = False,
        order_by: OrderBy | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> Page[Verdict]:
        """List the cases with their decisions. All the filters that are given must hold.

        Parameters
        ----------
        target : str, optional
            By default, every target.
        ids : list of str, optional
            Only these cases. One that is unknown, or not open, is left out.
        decision : {"accept", "defer", "reject"}, optional
            The model's label for one is also understood.
        block : int, optional
            The number of a block.
        outcome : str, optional
            A target, "outside" or "pending".
        overridden : bool, default False
            Someone acted against an accept or a reject. Cases that were withdrawn since follow, as they stood then.
        outdated : bool, default False
            Since the last action the engine has changed its decision, and not to the one taken.
        unattended : bool, default False
            Deferred, with no action since. The rows are then `Waiting`, by default the longest wait first.
        order_by : {"opened", "case", "decision", "probability", "points", "version"}, default "opened"
            With a minus in front, the highest comes first. Ties are in the order of opening, and None comes last.
        after : str, optional
            The `cursor` of the page before. Every page is of the log as it stood at the first, so that no row is
            missed or repeated, whatever is appended in between.
        limit : int, optional
            The most rows to give.

        Returns
        -------
        Page of Verdict
            A row for each case and target, with the `cursor` for the next page, and whether there are `more`.

        Raises
        ------
        InvalidInput
            If the target, the decision, the outcome or the order is unknown, or the cursor is of another order or log.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> [(row.case, row.decision) for row in engine.cases(outcome="pending")]
        [('C2', 'accept')]
        """
        only = Only(
            ids=ids,
            decision=decision,
            block=block,
            outcome=outcome,
            overridden=overridden,
            outdated=outdated,
            unattended=unattended,
        )
        return self._marked(CaseList(self._reading, target, only, order_by, after, self._time).page(limit))

    def each_case(
        self,
        target: str | None = None,
        *,
        ids: Iterable[Id] | None = None,
        decision: Decision | None = None,
        block: int | None = None,
        outcome: str | None = None,
        overridden: bool = False,
        outdated: bool = False,
        unattended: bool = False,
        order_by: OrderBy | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Verdict]:
        """Stream the rows of `cases`, for a log that is too large to list.

        All rows are of the log as it stood at this call, whatever is appended while they are read.

        Parameters
        ----------
        target : str, optional
            By default, every target.
        ids, decision, block, outcome, overridden, outdated, unattended, order_by, after, limit
            As for `cases`. Any order but that of opening needs all the rows in memory, up to the limit.

        Returns
        -------
        iterator of Verdict
            It reads a page at a time, and does not hold the log between pages.

        Raises
        ------
        InvalidInput
            As `cases` does, at this call rather than at the first row.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> next(engine.each_case(decision="accept")).case
        'C1'
        """
        only = Only(
            ids=ids,
            decision=decision,
            block=block,
            outcome=outcome,
            overridden=overridden,
            outdated=outdated,
            unattended=unattended,
        )
        return self._marked(CaseList(self._reading, target, only, order_by, after, self._time).stream(limit))

    def case_columns(self, target: str | None = None) -> Iterator[dict[str, list[Any]]]:
        """Stream every open case with its decision and its reasons, as columns, which is the quickest way.

        All rows are of the log as it stood at this call, whatever is appended while they are read.

        Parameters
        ----------
        target : str, optional
            It may go unnamed if the model has only one.

        Returns
        -------
        iterator of dict of str to list
            Each has some thousands of cases, in the order of opening, and can be given to `pandas.DataFrame`.
            `reasons` is what the method of that name gives. The other columns are fields of `Verdict`: `case`,
            `target`, `decision`, `label`, `probability`, `points`, `member_count`, `evidence_count`, `outcome`,
            `block`, `conflict`, `actions`, `overridden` and `outdated`.

        Raises
        ------
        InvalidInput
            If the target is unknown, or must be named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "fire"}},
        ... )
        >>> columns = next(engine.case_columns())
        >>> columns["case"], columns["decision"]
        (['C1', 'C2'], ['accept', 'defer'])
        """
        view = self.pinned()
        return case_columns(view._reading, view.model.target(target))

    def rules(self, target: str | None = None, *, decision: Decision | None = None) -> Rows[Rule]:
        """List the blocks as if–then rules.

        Parameters
        ----------
        target : str, optional
            By default, every target.
        decision : str, optional
            Only the rules that "accept", "defer" or "reject". The model's label for one will also do.

        Returns
        -------
        Rows of Rule
            A row for each block and target.

        Raises
        ------
        InvalidInput
            If the target or the decision is unknown.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> [(dict(rule.where), rule.decision) for rule in engine.rules()]
        [({'kind': 'theft'}, 'accept')]
        """
        with self._reading() as snapshot:
            return self._marked(Rows(decisions.rules(snapshot, target, decision)))

    def scorecard(self, target: str | None = None) -> Scorecard:
        """Give the scorecard in force, with the panel's cut-offs in points. Any decision can be checked by adding.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Scorecard
            Its `terms` and `cutoffs`, what it was learnt from and when, and any `notices`.

        Raises
        ------
        InvalidInput
            If there is no card, because the log has another estimator or too few precedents; or if the target is
            unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}}})
        >>> usual = [{"kind": "theft", "finding": "fraud"}, {"kind": "fire", "finding": "honest"}]
        >>> unusual = [{"kind": "theft", "finding": "honest"}, {"kind": "fire", "finding": "fraud"}]
        >>> rows = usual * 30 + unusual * 10
        >>> summary = trisect.import_table(engine, rows, outcome="finding", target="fraud", losses=(3, 1, 3))
        >>> card = engine.scorecard()
        >>> [term.condition for term in card.terms if term.points > 0]
        ['kind = theft']
        >>> card.cutoffs.accept_from, card.cutoffs.reject_up_to
        (15, -15)
        """
        return self._ask(scorecard, target)

    # Why decisions are as they are, and how they came to be

    def explain(
        self, case: Id | None = None, target: str | None = None, *, values: Mapping[str, object] | None = None
    ) -> Explanation:
        """Say why a case has its decision, in sentences and in figures.

        Parameters
        ----------
        case : str, optional
            The id of the case.
        target : str, optional
            It may be left out when the model has only one.
        values : mapping, optional
            In place of `case`: the values of a new one, as for `classify`. Nothing is recorded, and its id is empty.

        Returns
        -------
        Explanation
            A `Verdict` with `sentences`, the main `reasons`, the `terms` that add up to its `points`, what would
            change the decision, each reviewer's opinion, and what to find out `next`.

        Raises
        ------
        NotFound
            If the case is unknown, or not open at this point.
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.explain("C2").sentences[0]
        'Case C2 is treated as having the outcome fraud (accept that outcome).'
        >>> engine.explain(values={"kind": "fire"}).reasons
        ('too few similar cases have a known outcome',)
        """
        if (case is None) == (values is None):
            raise InvalidInput("explain needs either a case or values. Give one of the two.")
        if values is not None:
            return self._ask(explanation.explain_values, _checked_values(values), target)
        case = arguments.case_id(case)
        return self._ask(explanation.explain, case, target)

    def history(self, case: Id, target: str | None = None, *, events: bool = False) -> Rows[Entry]:
        """List a case's first decision, then each step that changed it.

        Parameters
        ----------
        case : str
            The id of the case, which may have been withdrawn.
        target : str, optional
            It may be left out when the model has only one.
        events : bool, default False
            Also list the case's own events that changed nothing.

        Returns
        -------
        Rows of Entry
            In the order of the log, each with the event that began the step and the `reason` that it mattered.
            Under a scorecard each has the case's `points`, and the `moves` that a fit made to them.

        Raises
        ------
        NotFound
            If the case had not been opened by this point.
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
        >>> [(entry.position, entry.decision, entry.reason) for entry in engine.history("C2")]
        [(4, 'accept', 'own'), (5, 'reject', 'peer')]
        """
        case = arguments.case_id(case)
        events = arguments.flag(events, "events")
        return self._ask(history_of, case, target, events)

    def events(self, case: Id | None = None, *, after: int = 0, limit: int | None = None) -> Rows[Logged]:
        """List the log's events, or those that name a case, derived ones included.

        Parameters
        ----------
        case : str, optional
            The id of a case, which may have been withdrawn.
        after : int, default 0
            Only events after this position. To go on, give the `position` of the last row.
        limit : int, optional
            The most rows to give.

        Returns
        -------
        Rows of Logged
            In the order of the log.

        Raises
        ------
        NotFound
            If the case had not been opened by this point.
        InvalidInput
            If no case is named, and `after` is past the end of the log.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> [(logged.position, logged.event.type) for logged in engine.events("C2")]
        [(4, 'opened')]
        >>> [logged.event.type for logged in engine.events(after=1, limit=2)]
        ['reviewer_joined', 'opened']
        """
        if case is not None:
            case = arguments.case_id(case)
        after = arguments.whole_number(after, "after", least=0)
        if limit is not None:
            limit = arguments.whole_number(limit, "limit", least=1)
        return self._ask(events_of, case, after, limit)

    def membership(self, since: Point, target: str | None = None) -> Membership:
        """Say who has entered and left a target since a point, and by which transfer.

        Parameters
        ----------
        since : int, str, date or datetime
            A position, a tag or a time.
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Membership
            The members at that point (X, as `before`), those of them who never left (X′, as `kept`), the members now
            (X*, as `after`), and the `moves`.

        Raises
        ------
        InvalidInput
            If the point or the target is unknown, or the model has several targets and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_in", "case": "C2", "via": "audit"})
        >>> membership = engine.membership(since=4)
        >>> sorted(membership.before), sorted(membership.after), membership.moves[0].via
        (['C1'], ['C1', 'C2'], 'audit')
        """
        arguments.check_point(since, "since")
        with self._reading() as snapshot:
            return self._marked(differences.membership(snapshot, cut_at(snapshot, since), target))

    def diff(self, since: Point, until: Point | None = None, target: str | None = None) -> Diff:
        """Say what changed between two points: the members, the moves, the regions and the cases.

        Parameters
        ----------
        since : int, str, date or datetime
            The first point: a position, a tag or a time.
        until : int, str, date or datetime, optional
            The last point. By default, the end of this view.
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Diff
            A `matrix` of decisions before and after, the `cases` that differ, the `membership` and the `transfers`.

        Raises
        ------
        InvalidInput
            If a point or the target is unknown, or `since` is after `until`.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
        >>> engine.diff(since=4).matrix["accept"]["reject"]
        2
        """
        last = self._at_end_of(Window(since, until))
        first = last.as_of(since)
        with last._reading() as end, first._reading() as start:
            return last._marked(differences.diff(start, end, cut_at(end, since), target))

    def flows(self, since: Point = 1, until: Point | None = None, target: str | None = None) -> Rows[Flow]:
        """Count, for each transfer, the regions that its migrations took their cases from and to.

        Parameters
        ----------
        since : int, str, date or datetime, default 1
            Count the migrations after this position, tag or time.
        until : int, str, date or datetime, optional
            The last point. By default, the end of this view.
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Rows of Flow
            A row for each transfer, direction and pair of regions. Migrations into the target come first.

        Raises
        ------
        InvalidInput
            If a point or the target is unknown, or `since` is after `until`.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1", "via": "appeal"})
        >>> [(flow.via, flow.before, flow.after, flow.cases) for flow in engine.flows()]
        [('appeal', 'accept', 'reject', 1)]
        """
        last = self._at_end_of(Window(since, until))
        with last._reading() as end:
            return last._marked(differences.flows(end, cut_at(end, since), target))

    def lineage(
        self,
        case: Id | None = None,
        *,
        event: Point | None = None,
        since: Point | None = None,
        until: Point | None = None,
        target: str | None = None,
        limit: int = 10_000,
    ) -> "Graph":
        """Trace events to the decisions that they changed, as a directed acyclic graph.

        A node's ancestors answer "why", and its descendants "whom did it affect".

        Parameters
        ----------
        case : str, optional
            Only this case's own steps with all that they changed, and the other steps that changed its decision.
        event : int, str, date or datetime, optional
            Only the step at this point, with the cases that it `affected` later, which takes as long as a `what_if`.
            It cannot be combined with `case`, `since` or `until`.
        since : int, str, date or datetime, optional
            Cover the steps after this position, tag or time. By default, all of them.
        until : int, str, date or datetime, optional
            The last point. By default, the end of this view.
        target : str, optional
            By default, every target.
        limit : int, default 10,000
            Past so many, other cases' decisions are counted in groups and get no nodes of their own.

        Returns
        -------
        networkx.DiGraph
            Its nodes are events, states of cases, counts of blocks and decisions. `write_lineage` writes it to a file.

        Raises
        ------
        NotFound
            If the case had not been opened by the end of the window.
        InvalidInput
            If a point or the target is unknown, the options conflict, or the graph would span over 50,000 events.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
        >>> sorted(node for node in engine.lineage(event=5) if node.startswith("decision"))
        ['decision:C1@5', 'decision:C2@5']
        """
        scope = LineageScope(case=case, event=event, since=since, until=until, limit=limit)
        with self._at_end_of(scope.window)._reading() as snapshot:
            graph = scope.graph(snapshot, target)
            step = scope.droppable_step(snapshot)
            if step is not None:
                supposed = self.what_if(without=snapshot.cite(step))
                declared = supposed.model.targets  # The step itself may have declared one.
                names = [name for name in decisions.targets(snapshot, target) if name in declared]
                rows = [row for name in names for row in supposed.affected(name)]
                scope.add_reach(graph, snapshot, step, rows)
        return graph

    def changes(self, after: int = 0, *, limit: int | None = None, wait: float = 0) -> Feed:
        """List the decisions that moved after a position, for all writers and in the order of the log.

        Pass the feed's `position` as `after` next time, and nothing is missed or repeated.

        Parameters
        ----------
        after : int, default 0
            The position up to which changes have been dealt with.
        limit : int, optional
            The most steps to read.
        wait : float, default 0
            If nothing has been appended, wait up to so many seconds for that. A view at a fixed position never waits.

        Returns
        -------
        Feed
            Rows of `Change`, with the `position` that they reach.

        Raises
        ------
        InvalidInput
            If `after` is past the end of the log.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
        >>> feed = engine.changes(after=4)
        >>> feed.position, [(change.reason, change.before, change.after) for change in feed]
        (5, [('own', 'accept', 'reject'), ('peer', 'accept', 'reject')])
        """
        after = arguments.whole_number(after, "after", least=0)
        if limit is not None:
            limit = arguments.whole_number(limit, "limit", least=1)
        seconds = arguments.seconds_to_wait(wait)
        if seconds > 0:
            self._wait_for_events(after, seconds)
        with self._reading() as snapshot:
            return feed(snapshot, after, limit)

    def case_changes(
        self, after: int | str | None = 0, *, limit: int | None = None, wait: float = 0, probabilities: bool = False
    ) -> Page[CaseChange]:
        """List each case whose decision moved, or that opened, was withdrawn or was erased, in the order of the log.

        Keep a row under each `serial` and `target`, and delete it when `after` is None. Whenever a page has no `more`,
        those rows have the ids and the decisions of `cases`.

        Parameters
        ----------
        after : str or int, default 0
            The `cursor` of the page before; or, to begin, a position. 0, None and "" are the start of the log.
            A row's own `position` will not do to go on from, since a page may end inside a step.
        limit : int, optional
            The most rows to give.
        wait : float, default 0
            If there are no rows yet, wait up to so many seconds for one. A view at a fixed position never waits.
        probabilities : bool, default False
            Also give a row when only the probability moves, so that your rows have the probabilities of `cases` too.

        Returns
        -------
        Page of CaseChange
            With the `cursor` to go on from, even if it is empty, and whether there are `more` rows already.

        Raises
        ------
        InvalidInput
            If `after` is past the end of the log, or a cursor of another log.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> page = engine.case_changes()
        >>> [(change.case, change.before, change.after) for change in page]
        [('C1', None, 'accept'), ('C2', None, 'accept')]
        >>> receipt = engine.append({"type": "withdrawn", "case": "C1"})
        >>> [(change.case, change.after, change.reason) for change in engine.case_changes(page.cursor)]
        [('C1', None, 'own'), ('C2', 'defer', 'peer')]
        """
        if limit is not None:
            limit = arguments.whole_number(limit, "limit", least=1)
        probabilities = arguments.flag(probabilities, "probabilities")
        deadline = monotonic() + arguments.seconds_to_wait(wait)
        while True:
            with self._reading() as snapshot:
                page = case_changes(snapshot, after, limit, probabilities)
            seconds_left = deadline - monotonic()
            if page or seconds_left <= 0 or self._position is not None:
                return page
            after = page.cursor
            self._wait_for_events(snapshot.position, seconds_left)

    def report(
        self, to: str | os.PathLike[str] | None = None, case: Id | None = None, target: str | None = None
    ) -> str:
        """Make one self-contained HTML page for an auditor, on the log or on one case.

        Parameters
        ----------
        to : str or path, optional
            Also write the page to this .html file, whole or not at all, and readable by its owner only.
        case : str, optional
            Make this case's dossier: its decision, reasons, points, probability over time and history.
        target : str, optional
            By default, every target.

        Returns
        -------
        str
            The page. It says in place what it left out of a large log.

        Raises
        ------
        NotFound
            If the case had not been opened by this point.
        InvalidInput
            If the target is unknown, or the file is not named .html or cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> "Case C2 is treated as having the outcome fraud" in engine.report(case="C2")
        True
        """
        from trisect.engine.present.report.pages import page

        if to is not None:
            arguments.check_path(to, "to")
        if case is not None:
            case = arguments.case_id(case)
        with self._reading() as snapshot:
            html = page(self._store, snapshot, self._time, case, target)
        if to is not None:
            write_file(to, [html], (".html", ".htm"))
        return html

    # Other views

    def as_of(self, point: Point) -> "View":
        """View the log as it stood at an earlier point.

        Parameters
        ----------
        point : int, str, date or datetime
            A position or a tag means the end of its step: what the system really said there. A time covers every
            fact dated up to then, wherever it lies in this view. A bare date means the end of that day, in UTC.

        Returns
        -------
        View
            It stays at that point, and measures waits up to it. If some of those facts were appended after later
            ones, the view is `restated`: it is of a private copy, to which they have been applied in date order.

        Raises
        ------
        InvalidInput
            If there is no such position or tag in this view, or no event is dated by that time.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
        >>> engine.as_of(4).decide("C2").decision, engine.decide("C2").decision
        ('accept', 'reject')
        """
        arguments.check_point(point, "point")
        with self._reading() as snapshot:
            cut = cut_at(snapshot, point)
            time = named_time(snapshot, point)
            if time is None:
                time = date_reached(snapshot.at(cut.position))
            if not cut.late:
                return View(self._store, cut.position, time)
            copy = restate(self._store, snapshot, cut, time)
        return _Restated(copy, real=View(self._store, cut.last, time), time=time)

    def known_at(self, when: str | date) -> "View":
        """View the log as it had been recorded by a time, whatever dates its events bear.

        Parameters
        ----------
        when : str, date or datetime
            A bare date means the end of that day. With no zone, it is in UTC.

        Returns
        -------
        View
            It stays at the last position recorded by then, and never cuts through an append.

        Raises
        ------
        InvalidInput
            If that is not a time, or nothing had been recorded by then.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> recorded = engine.events("C2")[0].recorded
        >>> engine.known_at(recorded).position
        4
        """
        arguments.check_time(when, "when")
        with self._reading() as snapshot:
            position, time = recorded_by(snapshot, when)
        return View(self._store, position, time)

    def pinned(self) -> "View":
        """View the log as it stands, for several questions that must agree whatever is appended meanwhile.

        Returns
        -------
        View
            It stays at the present position, and holds no lock.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> view = engine.pinned()
        >>> receipt = engine.append({"type": "opened", "case": "C3"})
        >>> view.regions().cases, engine.regions().cases
        (2, 3)
        """
        return View(self._store, self.position, self._time)

    def what_if(self, *events: Event | Mapping[str, Any], without: Point | Iterable[Point] = ()) -> "WhatIf":
        """View the log as it would be without some steps, and then with some more events. The log is only read.

        Parameters
        ----------
        *events : Event or mapping
            Events to suppose, as `Engine.append` takes them.
        without : point or iterable of points, optional
            The positions, tags or times of steps to drop. What the engine derived after them is derived afresh, which
            takes about as long as `Engine.verify`.

        Returns
        -------
        WhatIf
            A view of a private copy. Its `effect` and `affected` compare it with the real log.

        Raises
        ------
        InvalidInput
            If an event would be refused, a point is unknown, or a step is the model or one of the engine's own.
        Conflict
            If an event's `key` belongs to another event.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.what_if({"type": "migrated_out", "case": "C1"}).decide("C2").decision
        'reject'
        >>> engine.what_if(without=3).decide("C2").decision
        'defer'
        """
        return WhatIf(self.pinned(), arguments.callers_events(events), arguments.callers_points(without, "without"))

    # Analyses of the evidence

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
        kind : {"cost", "pawlak", "alpha"}, optional
            "cost" minimises the panel's losses and the attributes' costs, "pawlak" keeps the positive region, and
            "alpha" the α-positive region. By default `alpha` or `objective` says which is meant. Failing that it is
            "cost" if the panel has losses and `all` is not set, and otherwise "pawlak".
        target : str, optional
            Find reducts for this target alone. By default they are for all outcomes together.
        each_target : bool, default False
            Find reducts for each target alone.
        all : bool, default False
            List every reduct, up to a million. For cost reducts, list all that tie.
        alpha : number or str, optional
            The α of alpha reducts: above 0 and up to 1, or a percentage such as "80%".
        objective : {"total", "preserve"}, optional
            For cost reducts: the least result cost plus test cost (the default), or the least test cost that keeps the
            result cost.
        strategy : {"exact", "add-delete", "delete"}, default "exact"
            "exact" proves the cheapest or the shortest. The others find some reduct quickly.
        seconds : float, default 30
            After so long the best so far comes back, with `complete` false. The heuristics get five seconds however
            small this is, and the held-out costs get this much again; the first reduct's may always take a minute.
        bins : int, optional
            Search with each number's neighbouring bins merged down to so many, at least 2. The default is 4 under a
            scorecard, whose fine bins would tell every case apart, and no merging otherwise.
        method : {"folds", "opening"}, optional
            Hold cases out by cross-validation, or decide each at its decision point, on the outcomes dated strictly
            before it. The default is "opening", unless more than half of the evidence was opened at one time.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Reducts
            The `reducts` with their costs, and all attributes as a baseline. `proposal` turns it into an event.

        Raises
        ------
        InvalidInput
            If there is no evidence, the target is unknown, the options conflict, or a cost reduct has no losses.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}, "channel": {}}})
        >>> rows = [
        ...     {"kind": "theft", "channel": "web", "finding": "fraud"},
        ...     {"kind": "fire", "channel": "web", "finding": "honest"},
        ... ]
        >>> summary = trisect.import_table(engine, rows * 20, outcome="finding", target="fraud", losses=(2, 1, 8))
        >>> engine.reducts("pawlak").reducts[0].attributes
        ('kind',)
        """
        found = questions.reducts(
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
        return self._marked(found)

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
            Which definition to check against, as for `reducts`.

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
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}, "channel": {}}})
        >>> rows = [
        ...     {"kind": "theft", "channel": "web", "finding": "fraud"},
        ...     {"kind": "fire", "channel": "web", "finding": "honest"},
        ... ]
        >>> summary = trisect.import_table(engine, rows * 20, outcome="finding", target="fraud", losses=(2, 1, 8))
        >>> engine.is_reduct(["kind"], "pawlak"), engine.is_reduct(["kind", "channel"], "pawlak")
        (True, False)
        """
        return questions.is_reduct(
            self._evidence, attributes, kind=kind, target=target, alpha=alpha, objective=objective, bins=bins
        )

    def backtest(
        self,
        target: str | None = None,
        *,
        by: str | None = None,
        folds: int = 10,
        method: Method | None = None,
        executor: Executor | None = None,
        progress: Report | None = None,
    ) -> Backtest:
        """Measure how today's settings do on cases whose outcomes they have not seen.

        The result is the same every time and, on a dated log, in whatever order the facts arrived.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.
        by : str, optional
            An attribute, in use or not. The errors within each of its values or bins are then compared, as `groups`.
        folds : int, default 10
            The number of folds of cross-validation, from 2 to 1,000.
        method : {"folds", "opening"}, optional
            Hold cases out by cross-validation, or decide each at its decision point, on the outcomes dated strictly
            before it. The default is "opening", unless more than half of the evidence was opened at one time.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Backtest
            The mean `cost`, the shares `deferred` and in `error`, other ways of deciding, `periods` and `calibration`.

        Raises
        ------
        InvalidInput
            If there is too little evidence, the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}, "channel": {}}})
        >>> rows = [
        ...     {"kind": "theft", "channel": "web", "finding": "fraud"},
        ...     {"kind": "fire", "channel": "web", "finding": "honest"},
        ... ]
        >>> summary = trisect.import_table(engine, rows * 20, outcome="finding", target="fraud", losses=(2, 1, 8))
        >>> backtest = engine.backtest(folds=5)
        >>> backtest.cases, float(backtest.error), backtest.beats_deferring
        (40, 0.0, True)
        """
        found = questions.backtest(
            self._evidence, target=target, by=by, folds=folds, method=method, executor=executor, progress=progress
        )
        return self._marked(found)

    def monitor(
        self,
        target: str | None = None,
        *,
        every: Every = "week",
        by: str | None = None,
        progress: Report | None = None,
    ) -> Monitoring:
        """Follow decisions and their outcomes period by period, and say if the latest that can be judged is off.

        Each case counts with what the log said at its decision point or, if it is imported history, with what today's
        settings would have said then. Outcomes that are still to come cannot cause an alarm.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.
        every : {"day", "week", "month", "quarter", "year"}, default "week"
            The length of a period, in UTC.
        by : str, optional
            An attribute, in use or not. The errors within each of its values or bins are then compared, as `groups`.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Monitoring
            Whether there is an `alarm`, the findings as `sentences`, and the figures of the `periods`.

        Raises
        ------
        InvalidInput
            If the attribute or the target is unknown, or the model has several targets and none is named.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"]})
        >>> days = {"2024-03-01": ["outside"] * 45 + ["fraud"] * 5, "2024-03-02": ["outside", "fraud"] * 25}
        >>> for day, outcomes in days.items():
        ...     for number, outcome in enumerate(outcomes):
        ...         _ = engine.append({"type": "opened", "case": f"{day}/{number}", "at": day, "outcome": outcome})
        >>> monitoring = engine.monitor(every="day")
        >>> monitoring.alarm, [float(period.observed) for period in monitoring.periods]
        (True, [0.1, 0.5])
        """
        from trisect.engine.analysis.monitor import monitor

        watch = Watch(every=every)
        by = arguments.optional_text(by, "by")
        unlimited = Budget(float("inf"), reporter(progress), stage="Monitoring")
        return self._ask(monitor, target, watch.every, by, unlimited)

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
            It may be left out when the model has only one.
        budget : number or str, optional
            Make the fewest errors while deferring at most this share of cases: from 0 to 1, or such as "10%".
        accept_error, reject_error : number or str, optional
            Defer the fewest cases while at most these shares of the accepted and of the rejected are wrong. Give both,
            and no `budget`.
        folds : int, default 10
            The number of folds of cross-validation, from 2 to 1,000.
        method : {"folds", "opening"}, optional
            Hold cases out by cross-validation, or decide each at its decision point, on the outcomes dated strictly
            before it. The default is "opening", unless more than half of the evidence was opened at one time.
        executor : concurrent.futures.Executor, optional
            Where to run the parts of the work. A result that is complete is the same with it and without.
        progress : callable, optional
            Called now and then with the name of the stage, and the share of it that is done or else None.

        Returns
        -------
        Tuning
            The thresholds `alpha` and `beta`, what they did, and the `curve`. `proposal` turns it into an event.

        Raises
        ------
        InvalidInput
            As `backtest` does, or if no held-out case has a probability. An aim that cannot be met says what can.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}, "channel": {}}})
        >>> rows = [
        ...     {"kind": "theft", "channel": "web", "finding": "fraud"},
        ...     {"kind": "fire", "channel": "web", "finding": "honest"},
        ... ]
        >>> summary = trisect.import_table(engine, rows * 20, outcome="finding", target="fraud", losses=(2, 1, 8))
        >>> chosen = engine.tune(budget="10%").chosen
        >>> chosen.accepted, chosen.rejected, chosen.errors
        (20, 20, 0)
        """
        found = questions.tune(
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
        return self._marked(found)

    def proposal(self, result: Reducts | Reduct | Tuning, reviewer: Name | None = None) -> NewEvent:
        """Make the event that would put a reduct, or tuned thresholds, into effect. Nothing is recorded.

        Parameters
        ----------
        result : Reducts, Reduct or Tuning
            Of several reducts the first is used or, if they are for each target, all that each target's first needs.
        reviewer : str, optional
            Who gets the thresholds: one of the panel, or a new reviewer. It may be left out if there is at most one.

        Returns
        -------
        Event
            Append it, or try it with `what_if`.

        Raises
        ------
        InvalidInput
            If the tuning had no aim, or it is not clear which reviewer is meant.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}, "channel": {}}})
        >>> rows = [
        ...     {"kind": "theft", "channel": "web", "finding": "fraud"},
        ...     {"kind": "fire", "channel": "web", "finding": "honest"},
        ... ]
        >>> summary = trisect.import_table(engine, rows * 20, outcome="finding", target="fraud", losses=(2, 1, 8))
        >>> receipt = engine.append(engine.proposal(engine.reducts("pawlak")))
        >>> engine.model.use
        ('kind',)
        """
        from trisect.engine.analysis.proposals import for_reduct, for_thresholds

        reviewer = arguments.optional_text(reviewer, "reviewer")
        if isinstance(result, Reducts | Reduct):
            return for_reduct(result)
        if not isinstance(result, Tuning):
            raise arguments.refusal(result, "result", "Give what reducts or tune returned.")
        with self._reading() as snapshot:
            return for_thresholds(snapshot.rulebook, result, reviewer)

    # Reaching the log

    def _ask(self, question: Callable[[Snapshot, *Given], Marked], *given: *Given) -> Marked:
        """The answer to a question about this view's snapshot."""
        with self._reading() as snapshot:
            return self._marked(question(snapshot, *given))

    def _marked(self, answer: Marked) -> Marked:
        """Every answer leaves through here, so that a restated one says so."""
        return marked(answer, self._store.restatement)

    def _at_end_of(self, window: Window) -> "View":
        with self._reading() as snapshot:
            window.check_order(snapshot)
        if window.until is None:
            return self.pinned()
        return self.as_of(window.until)

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._store.reading() as end:
            if self._position is None:
                yield end
            else:
                yield end.at(self._position)

    @contextmanager
    def _evidence(self, holding: Holding) -> Iterator["Trials"]:
        from trisect.engine.analysis.openings import evidence_of

        with self._reading() as snapshot:
            yield evidence_of(snapshot, holding)

    def _wait_for_events(self, after: int, seconds: float) -> None:
        if self._position is not None:
            return
        end, _ = self._store.source.head()
        if end == after:
            self._store.source.wait(after, seconds)


def _checked_values(values: Mapping[str, object]) -> Mapping[str, Raw]:
    return Revised.parse({"case": "new", "values": values}).values


class _Restated(View):
    """A view of a private copy that `restate` has made. Its points, and its feed, are those of the real log."""

    def __init__(self, copy: Store, real: View, time: int) -> None:
        assert copy.restatement is not None
        super().__init__(copy, time=time)
        self._restatement = copy.restatement
        self._real = real
        """The real log, up to the last of the late events."""

    @property
    def position(self) -> int:
        return self._restatement.last.position

    @property
    def restated(self) -> int:
        return self._restatement.late_events

    def as_of(self, point: Point) -> View:
        arguments.check_point(point, "point")
        with self._real._reading() as snapshot:
            time = named_time(snapshot, point)
        if time is not None and time >= self._restatement.time:
            return self
        return self._real.as_of(point)

    def known_at(self, when: str | date) -> View:
        return self._real.known_at(when).as_of(from_micros(self._restatement.time))

    def pinned(self) -> View:
        return self

    def changes(self, after: int = 0, *, limit: int | None = None, wait: float = 0) -> Feed:
        return self._real.changes(after, limit=limit, wait=wait)

    def case_changes(
        self, after: int | str | None = 0, *, limit: int | None = None, wait: float = 0, probabilities: bool = False
    ) -> Page[CaseChange]:
        return self._real.case_changes(after, limit=limit, wait=wait, probabilities=probabilities)

    def events(self, case: Id | None = None, *, after: int = 0, limit: int | None = None) -> Rows[Logged]:
        if case is None:
            return self._real.events(after=after, limit=limit)
        return super().events(case, after=after, limit=limit)


class WhatIf(View):
    """A view of a private copy of a log, as `View.what_if` makes it.

    From the first step that was dropped, its positions are its own.

    Attributes
    ----------
    real : View
        The log as it is.
    skipped : Rows of Skipped
        The later events of the real log that no longer applied once steps were dropped.
    receipt : Receipt
        The receipt for the events that were supposed.

    Examples
    --------
    >>> import trisect
    >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
    >>> engine = trisect.create(":memory:", model)
    >>> receipt = engine.append(
    ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
    ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
    ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
    ... )
    >>> receipt = engine.append({"type": "migrated_out", "case": "C1"})
    >>> supposed = engine.what_if(without=3)
    >>> [(skipped.position, skipped.event.type) for skipped in supposed.skipped]
    [(5, 'migrated_out')]
    """

    def __init__(self, real: View, events: Iterable[tuple[str | int, object]], without: Iterable[Point]) -> None:
        """Each event comes with its place in a file, or its number in a call, for errors to name."""
        with real._reading() as snapshot:
            dropped = steps_named(snapshot, without)
            store, skipped = fork(real._store, snapshot, dropped)
        self._has_dropped = bool(dropped)
        self.receipt: Receipt = append(store, events, scripted=True)
        self.real = real
        self.skipped: Rows[Skipped] = real._marked(Rows(skipped))
        super().__init__(store, self.receipt.position, real._time)

    @property
    def restated(self) -> int:
        """That of the view which it was made from."""
        return self.real.restated

    def effect(self, target: str | None = None) -> Comparison:
        """Compare the real decisions with those that there would be.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Comparison
            A `matrix` from real to supposed decisions, and the `cases` whose decision or outcome would differ.

        Raises
        ------
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> effect = engine.what_if({"type": "migrated_out", "case": "C1"}).effect()
        >>> [(row.case, row.before, row.after) for row in effect.cases]
        [('C1', 'accept', 'reject'), ('C2', 'accept', 'reject')]
        """
        target = self.model.target(target)
        with self.real._reading() as real:
            real_standing = differences.standing(real, target)
        with self._reading() as supposed:
            return differences.compare(real_standing, self.real.position, supposed, target)

    def affected(self, target: str | None = None) -> Rows[Affected]:
        """List the cases whose decision would have differed at their decision point, or when someone acted on them.

        `effect` compares the decisions at the end, by when a mistake may have washed out. This says whom it hurt.

        Parameters
        ----------
        target : str, optional
            It may be left out when the model has only one.

        Returns
        -------
        Rows of Affected
            A row for each such time, earliest first, with both decisions. A case can have several.

        Raises
        ------
        InvalidInput
            If the target is unknown, or the model has several and none is named.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ...     {"type": "withdrawn", "case": "C1"},
        ... )
        >>> supposed = engine.what_if(without=3)
        >>> len(supposed.effect().cases), [(row.case, row.before, row.after) for row in supposed.affected()]
        (0, [('C2', 'accept', 'defer')])
        """
        target = self.model.target(target)
        real_past, other_past = self._pasts
        if other_past is None:
            return Rows()
        return self.real._marked(Rows(affected(real_past, other_past, target, self._time)))

    @cached_property
    def _pasts(self) -> tuple[DecidedLog, DecidedLog | None]:
        with self.real._reading() as snapshot:
            real_past = DecidedLog(self.real._store, snapshot.position)
        return real_past, supposed_past(self._store, self.receipt, self._has_dropped)
