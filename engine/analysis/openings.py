"""On a dated log, a case is held out by deciding it as it opened, from the log as it stood just before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import from_json

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import Numbering, Sample, sample_of
from trisect.engine.analysis.trials import Contender, Folds, HeldOut, Trials
from trisect.events.clock import DAY
from trisect.projections.model.estimators import SILENT, Share
from trisect.projections.model.partition import Code, Codes, Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, Weights, fit_is_due
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

# Each case that is evidence now: its last opening, the block that it opened in, and its outcome now.
_OPENINGS = """
WITH scored AS (
    SELECT now.outcome, now."case", (
        SELECT min(position) FROM stays WHERE "case" = now."case" AND position > coalesce((
            SELECT max(position) FROM stays WHERE "case" = now."case" AND block IS NULL AND position <= ?1
        ), 0)
    ) position
    FROM cases CROSS JOIN stays now ON now."case" = number
    AND now.position = (SELECT max(position) FROM stays WHERE "case" = number AND position <= ?1)
    WHERE now.evidence
)
"""
_STAYS = """
SELECT s."case", position, s.block IS NOT NULL, iif(s.evidence, s.outcome, NULL), e.type, e.cause, e.body
FROM stays s CROSS JOIN events e USING (position) WHERE position <= ? AND e.type != 'configured' ORDER BY position
"""
_SCORE, _FIT = 0, 2


def evidence_of(snapshot: Snapshot, holding: Holding) -> tuple[Sample, Trials]:
    sample, dated = sample_of(snapshot), _is_dated(snapshot)
    by_opening = holding.method == "opening" if holding.method else dated
    return sample, Openings(snapshot) if by_opening else Folds(sample, holding.folds, dated)


def _is_dated(snapshot: Snapshot) -> bool:
    """Unless most of the evidence was opened at one time. An event that was given no date counts by its day."""
    moment = f"iif(at = recorded, at / {DAY}, at)"
    query = f"{_OPENINGS} SELECT count(*) FROM scored CROSS JOIN events USING (position) GROUP BY {moment}"
    counts = [count for (count,) in snapshot.db.execute(query, (snapshot.position,))]
    return 2 * max(counts, default=1) <= sum(counts)


@dataclass
class _Past:
    """The evidence's past. A move is +1 or -1 for a row and an outcome, a scoring, or a step's end."""

    rulebook: Rulebook
    rows: list[Key]
    moves: list[tuple[int, int, str]]

    def replay(self, contender: Contender) -> HeldOut:
        """As the engine would have gone, with these attributes and this estimator from the start."""
        names, numbering = list(self.rulebook.model.attributes), Numbering()
        places = list(map(names.index, contender.attributes))
        block_of = [numbering[tuple([row[place] for place in places])] for row in self.rows]
        keys, k, n = list(numbering), [0] * len(numbering), [0] * len(numbering)
        fit, tally, judge = _Fit(contender, keys), HeldOut(), contender.judging(self.rulebook)
        for move, row, outcome in self.moves:
            block, member = block_of[row], outcome == contender.target
            if move == _SCORE:
                tally.add(judge(fit.weights, keys[block]), Share(k[block], n[block]), member, not member)
            elif move == _FIT:
                fit.step()
            else:
                k[block], n[block] = k[block] + move * member, n[block] + move
                fit.changes[block, member] += move
        return tally


class _Fit:
    def __init__(self, contender: Contender, keys: list[Key]) -> None:
        self._estimator, self._keys = contender.estimator, keys
        self._shares: list[dict[Code, Share]] = [{} for _ in contender.attributes]
        self._whole, self._unfitted = Share(0, 0), 0
        self.changes: defaultdict[tuple[int, bool], int] = defaultdict(int)
        self._refit()

    def step(self) -> None:
        self._unfitted += 1
        if self._estimator.kind != "ratio" and fit_is_due(self._unfitted, self._whole.n):
            self._refit()

    def _refit(self) -> None:
        shares, none = self._shares, Share(0, 0)
        for (block, member), change in self.changes.items():
            self._whole = Share(self._whole.k + change * member, self._whole.n + change)
            for known, code in zip(shares, self._keys[block], strict=True):
                k, n = known.get(code, none)
                known[code] = Share(k + change * member, n + change)
        self.changes.clear()
        self._unfitted, kinds = 0, [sum(share.n > 0 for share in known.values()) for known in shares]
        self.weights = Weights(self._estimator, self._whole, kinds, lambda place, code: shares[place].get(code, none))


class Openings:
    method: Method = "opening"
    folds: int | None = None
    dated = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.outdated = snapshot.rules_since > min(self._scored)

    @cached_property
    def _scored(self) -> dict[int, tuple[int, str]]:
        query = (
            f'{_OPENINGS} SELECT position, block, scored.outcome FROM scored CROSS JOIN stays USING ("case", position)'
        )
        return {row[0]: row[1:] for row in self._snapshot.db.execute(query, (self._snapshot.position,))}

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        """By the panel, the model and the fit of the day."""
        snapshot, timeline, tally = self._snapshot, Timeline(self._snapshot, target), HeldOut()
        undeclared = Scale(SILENT, Panel({}, [], "conservative"), False)
        for position, (number, outcome) in sorted(self._scored.items()):
            budget.check()
            judge, member = timeline.judge(position - 1), outcome == target
            block = snapshot.at(position - 1).block(number)
            place = judge.rulebook.places.get(target)
            scale = undeclared if place is None else judge.scale(block.key, target)
            tally.add(scale, block.share(place or 0), member, not member)
        return tally

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        return budget.spread(self._past.replay, [(each,) for each in contenders])

    @cached_property
    def _past(self) -> _Past:
        numbering = Numbering()
        moves = list(self._moves(numbering))
        return _Past(self._snapshot.rulebook, list(numbering), moves)

    def _moves(self, numbering: Numbering) -> Iterator[tuple[int, int, str]]:
        model = self._snapshot.rulebook.model
        rows: list[Key] = []
        codes = {name: (place, Codes(name, each)) for place, (name, each) in enumerate(model.attributes.items())}
        in_use = [codes[name][0] for name in model.in_use]
        state: dict[int, tuple[int, str | None]] = {}
        altered = False
        for case, position, is_open, evidence, kind, cause, body in self._snapshot.db.execute(
            _STAYS, (self._snapshot.position,)
        ):
            if altered and (cause is None or kind == "matured"):
                altered = False
                yield _FIT, 0, ""
            was_row, was = state.get(case, (0, None))
            row: list[Code] = [None] * len(codes) if kind == "opened" else list(rows[was_row])
            for name, value in from_json(body).get("values", {}).items():
                row[codes[name][0]] = codes[name][1].or_missing(value)
            if (number := numbering[key := tuple(row)]) == len(rows):
                rows.append(key)
            state[case] = number, (now := evidence if is_open else None)
            if position in self._scored:
                yield _SCORE, number, self._scored[position][1]
            if (was_row, was) != (number, now):
                yield from [(-1, was_row, was)] if was else ()
                yield from [(1, number, now)] if now else ()
                altered |= was != now or bool(was and any(rows[was_row][place] != key[place] for place in in_use))
