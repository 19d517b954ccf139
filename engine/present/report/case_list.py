"""The cases that a report lists, each with what its row opens to.

Cases of one block share their explanation, and explanations share their phrases. The page holds each only once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from trisect.engine.present.rendering import clipped
from trisect.engine.present.report.rules import limits_in_words
from trisect.engine.read import listing
from trisect.engine.read.cutoffs import point_cutoffs
from trisect.engine.read.explanation_text import cutoffs_in_words
from trisect.engine.read.reasons import Reasons
from trisect.engine.read.verdicts import Regions, Verdict
from trisect.events.cases import PENDING
from trisect.events.errors import counted
from trisect.events.wording import join
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.points import CardReader
from trisect.projections.model.policies import Panel
from trisect.projections.model.terms import CardTerm, attribute_term, pair_term
from trisect.projections.storage.snapshot import Snapshot

_MOST_TERMS = 8


class Why(NamedTuple):
    """One block's explanation. Each phrase is given by its place in the list of them."""

    grounds: list[int]
    reasons: list[int]
    terms: list[tuple[int, int]]
    """A phrase and its points."""


@dataclass(frozen=True)
class ListedCases:
    """Rows for the page, and the data for its script."""

    rows: list[Verdict]
    whys: dict[int, Why]
    """By block."""
    phrases: list[str]


def verdicts(snapshot: Snapshot, target: str, only: listing.Only) -> Iterator[Verdict]:
    """The cases that pass a filter, read a page at a time."""
    for span in listing.pages(snapshot, only):
        yield from listing.cases(snapshot, target, only, span=span)


def case_list(snapshot: Snapshot, regions: Regions, most: int) -> ListedCases:
    """The cases in order of opening. If not all of them fit, the pending ones come first."""
    rows = list(islice(verdicts(snapshot, regions.target, {}), most))
    if regions.cases > most:
        pending = list(islice(verdicts(snapshot, regions.target, {"outcome": PENDING}), most))
        settled = [verdict for verdict in rows if verdict.outcome != PENDING]
        rows = (pending + settled)[:most]
    explainer = _Explainer(snapshot, regions.target)
    case_by_block = {row.block: row.case for row in rows if row.block}
    whys = {block: explainer.why(block, case) for block, case in case_by_block.items()}
    return ListedCases(rows=rows, whys=whys, phrases=[clipped(phrase) for phrase in explainer.phrases])


class _Explainer:
    def __init__(self, snapshot: Snapshot, target: str) -> None:
        self._snapshot = snapshot
        self._target = target
        self._model = snapshot.rulebook.model
        self._judge = Judge(snapshot)
        self._reasons = Reasons(self._judge, target)
        self._reader = self._judge.estimator(target).reader()
        self._terms: dict[tuple[str, Code], CardTerm] = {}
        self._lines: dict[tuple[Panel, bool], str] = {}
        self.phrases: dict[str, int] = {}

    def why(self, number: int, case: str) -> Why:
        """For a block, with categories spelled as one of its cases has them."""
        block = self._snapshot.block(number)
        scale = self._judge.scale(block.key, self._target)
        share = block.share(self._snapshot.rulebook.places[self._target])
        grounds = []
        terms = []
        if self._reader and not scale.assessed:
            terms = self._points(self._reader, block.key)
        if goes_by_counts(self._model) and not scale.assessed:
            grounds.append(f"Of {counted(share.n, 'case')} like it whose outcome counts, {share.k:,} had that outcome.")
        grounds.append(self._lines_drawn(scale.panel, in_points=bool(terms)))
        self._reasons.spellings.note_case(block.key, self._snapshot, case)
        reasons = self._reasons.of(block.key, scale, share, scale.decide(*share))
        return Why(
            grounds=list(map(self._place, grounds)),
            reasons=list(map(self._place, reasons)),
            terms=[(self._place(words), points) for words, points in terms],
        )

    def _place(self, phrase: str) -> int:
        return self.phrases.setdefault(phrase, len(self.phrases))

    def _lines_drawn(self, panel: Panel, in_points: bool) -> str:
        if (panel, in_points) not in self._lines:
            self._lines[panel, in_points] = self._lines_in_words(panel, in_points)
        return self._lines[panel, in_points]

    def _lines_in_words(self, panel: Panel, in_points: bool) -> str:
        labels = self._model.labels
        limits = panel.limits()
        if panel.lacking:
            return f"Its thresholds go by its {join(panel.lacking)}, which it lacks."
        if not panel.thresholds:
            return "Nobody has set thresholds."
        if limits is None:
            return "No thresholds apply to it: each reviewer votes for what should cost least."
        if in_points:
            return f"The rule for it: {cutoffs_in_words(point_cutoffs(panel), labels.by_decision())}."
        return f"The rule for it: {limits_in_words(limits, labels)}."

    def _points(self, reader: CardReader, key: Key) -> list[tuple[str, int]]:
        """Lines that add up to the block's total: the base, the largest terms, and the rest together."""
        terms = [self._term(reader, name, code) for name, code in zip(self._model.in_use, key, strict=False)]
        terms += map(pair_term, reader.pairs_holding(key))
        scoring = sorted((term for term in terms if term.points), key=lambda term: -abs(term.points))
        lines = [("every case starts with", reader.card.base)]
        lines += [(term.condition, term.points) for term in scoring[:_MOST_TERMS]]
        if rest := scoring[_MOST_TERMS:]:
            lines.append((counted(len(rest), "smaller line"), sum(term.points for term in rest)))
        return lines

    def _term(self, reader: CardReader, name: str, code: Code) -> CardTerm:
        if (name, code) not in self._terms:
            codes = self._snapshot.rulebook.partition.codes(name)
            assert codes is not None
            self._terms[name, code] = attribute_term(name, reader.card.attributes[name], codes.meaning(code))
        return self._terms[name, code]
