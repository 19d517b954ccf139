"""The questions that can be put to a log: at its end, at an earlier point, or as it might have been."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import chain, islice
from typing import Any, Unpack, overload

from trisect.engine.analysis.questions import Analysis
from trisect.engine.arguments import case_id
from trisect.engine.audit_mixin import Audit
from trisect.engine.files.output import write_file
from trisect.engine.read import decisions as queries
from trisect.engine.read import diff as differences
from trisect.engine.read import listing as selection
from trisect.engine.read.groups import Group, groups
from trisect.engine.read.points import Point, named_time, recorded_by, resolve
from trisect.engine.read.verdicts import Regions, Rule, Verdict
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.what_if import Skipped, fork
from trisect.events.base import Event
from trisect.events.cases import Revised
from trisect.events.model import Model
from trisect.projections.result import Rows


class View(Audit, Analysis):
    """Read-only. `target` may be left out when the model has only one."""

    @property
    def position(self) -> int:
        with self._reading() as snapshot:
            return snapshot.position

    @property
    def model(self) -> Model:
        with self._reading() as snapshot:
            return snapshot.rulebook.model.model_copy(deep=True)

    def decide(self, case: str, target: str | None = None) -> Verdict:
        """One case's decision."""
        with self._reading() as snapshot:
            return queries.decide(snapshot, case_id(case), target)

    def classify(self, values: Mapping[str, object], target: str | None = None) -> Rule:
        """The decision for a case that is not in the log. Attributes left out are missing."""
        checked = Revised.parse({"case": "new", "values": values}).values
        with self._reading() as snapshot:
            return queries.classify(snapshot, checked, target)

    @overload
    def regions(self, target: str | None = None) -> Regions: ...
    @overload
    def regions(self, target: str | None = None, *, by: str) -> Rows[Group]: ...
    def regions(self, target: str | None = None, *, by: str | None = None) -> Regions | Rows[Group]:
        """How many cases each region holds; `by` an attribute, in use or not, within each of its values or bins."""
        with self._reading() as snapshot:
            return queries.regions(snapshot, target) if by is None else groups(snapshot, by, target)

    def cases(self, target: str | None = None, **only: Unpack[selection.Only]) -> Rows[Verdict]:
        """A row for each case and target, in the order the cases were opened; `unattended`, the longest wait first."""
        return Rows(self.each_case(target, **only))

    def each_case(self, target: str | None = None, **only: Unpack[selection.Only]) -> Iterator[Verdict]:
        """The rows of `cases` as the log stands now, read a page at a time, for logs too large to list."""
        with self._reading() as snapshot:
            position, spans, most = snapshot.position, selection.pages(snapshot, only), selection.limit(only)
        now = time.time_ns() // 1000

        def page(span: tuple[int, int]) -> list[Verdict]:
            with self._store.reading() as end:
                return list(
                    islice(selection.cases(end.at(position), target, only, min(self._time or now, now), span), most)
                )

        return islice(chain(page(spans[0]), chain.from_iterable(map(page, spans[1:]))), most)

    def rules(self, target: str | None = None, *, decision: str | None = None) -> Rows[Rule]:
        """A rule for each block and target."""
        with self._reading() as snapshot:
            return Rows(queries.rules(snapshot, target, decision))

    def report(
        self, to: str | os.PathLike[str] | None = None, case: str | None = None, target: str | None = None
    ) -> str:
        """One self-contained HTML page on the log, or with `case` on that case. It is also written `to` a file."""
        from trisect.engine.present.report.pages import page

        with self._reading() as snapshot:
            html = page(snapshot, None if case is None else case_id(case), target)
        if to is not None:
            write_file(to, [html], (".html", ".htm"))
        return html

    def as_of(self, point: Point) -> "View":
        """The log as it stood at a position, a tag or a time. A bare date means the end of that day."""
        with self._reading() as snapshot:
            position = resolve(snapshot, point)
            return View(self._store, position, named_time(snapshot, point) or snapshot.date(position))

    def known_at(self, when: str | date) -> "View":
        """The log as it had been recorded by a time, whatever dates its events bear."""
        with self._reading() as snapshot:
            return View(self._store, *recorded_by(snapshot, when))

    def pinned(self) -> "View":
        """The log as it stands, for several questions that must agree whatever is appended meanwhile."""
        return View(self._store, self.position, self._time)

    def what_if(self, *events: Event | Mapping[str, Any], without: Point | Iterable[Point] = ()) -> "WhatIf":
        """The log without the steps at those points, and then with these events. Nothing is written."""
        return WhatIf(self.pinned(), enumerate(events, 1), [without] if isinstance(without, Point) else without)


class WhatIf(View):
    """A private copy. From the first step that was dropped, its positions are its own."""

    def __init__(self, real: View, events: Iterable[tuple[str | int, object]], without: Iterable[Point]) -> None:
        with real._reading() as snapshot:
            store, skipped = fork(real._store, snapshot, without)
        self.real = real
        """The log as it is."""
        self.skipped: Rows[Skipped] = Rows(skipped)
        """The later events that no longer applied."""
        self.receipt: Receipt = append(store, events, scripted=True)
        """Of the events that were supposed."""
        super().__init__(store, self.receipt.position, real._time)

    def effect(self, target: str | None = None) -> differences.Comparison:
        """How its decisions differ from the real ones."""
        target = self.model.target(target)
        with self.real._reading() as real:
            was, start = differences.standing(real, target), real.position
        with self._reading() as snapshot:
            return differences.compare(was, start, snapshot, target)
