"""The report's plots, each as SVG text."""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from trisect.engine.analysis.findings import Backtest, Setting
from trisect.engine.present.rendering import COLOURS, FAINT, INK, clipped
from trisect.events.cases import DECISIONS, Decision
from trisect.events.wording import chance, figure
from trisect.projections.model.thresholds import Cutoffs

Labels = Mapping[Decision, str]
_SHAPES = {"accept": "^", "defer": "o", "reject": "v"}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "trisect",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "timezone": "UTC",
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), FAINT),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
_DRAWING = threading.Lock()
"""matplotlib's settings belong to the whole process."""


@contextmanager
def _plot(svg: io.StringIO, width: float, height: float) -> Iterator[Axes]:
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # Browsers draw it.
        drawing = Figure(figsize=(width, height), layout="constrained")
        yield drawing.add_subplot()
        drawing.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))


def _legend(axes: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    handles, names = [handle for handle, _ in entries], [" " + clipped(name, 30) for _, name in entries]
    axes.figure.legend(handles, names, loc="outside lower center", ncols=min(6, len(names)), handletextpad=0.2)


def _time_axis(axes: Axes, places: Sequence[Any]) -> None:
    if isinstance(places[0], int):
        axes.set_xlabel("position in the log")
        axes.xaxis.set(major_locator=MaxNLocator(integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
    else:
        locator = AutoDateLocator()
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.margins(x=0.01)


def regions(
    places: Sequence[Any], counts: Sequence[Counter[Decision]], marks: list[tuple[Any, str]], labels: Labels
) -> str:
    with _plot(svg := io.StringIO(), 9, 3.2) as axes:
        order = DECISIONS[::-1]
        layers = [[each[decision] for each in counts] for decision in order]
        areas = axes.stackplot(places, layers, colors=[COLOURS[each] for each in order], step="post")
        entries: list[tuple[Any, str]] = [(area, labels[each]) for area, each in zip(areas, order, strict=True)][::-1]
        for kind, dashes, shape, end, name in (
            ("panel", "--", "v", 1, "panel change"),
            ("model", "-", "s", 0, "model change"),
            ("assessment", ":", "o", 1, "assessment"),
        ):
            style: dict[str, Any] = {
                "color": INK,
                "linestyle": dashes,
                "linewidth": 0.9,
                "marker": shape,
                "markevery": [end],
            }
            lines = [axes.axvline(place, clip_on=False, **style) for place, its in marks if its == kind]
            entries += [(line, name) for line in lines[:1]]
        _time_axis(axes, places)
        axes.set_ylabel("cases")
        axes.yaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
        _legend(axes, entries)
    return svg.getvalue()


class Dot(NamedTuple):
    p: float
    evidence: int
    cases: int
    decision: Decision


def blocks(dots: Sequence[Dot], limits: Sequence[Cutoffs], labels: Labels) -> str:
    with _plot(svg := io.StringIO(), 9, 3.2) as axes:
        largest, entries = max((dot.cases for dot in dots), default=1), []
        for decision in DECISIONS:
            style: dict[str, Any] = {
                "color": COLOURS[decision],
                "marker": _SHAPES[decision],
                "edgecolors": INK,
                "linewidths": 0.3,
            }
            its = [dot for dot in dots if dot.decision == decision]
            sizes = [12 + 260 * dot.cases / largest * min(1, 60 / len(dots)) ** 0.5 for dot in its]
            axes.scatter(
                [dot.p for dot in its], [dot.evidence for dot in its], sizes, alpha=0.8, clip_on=False, **style
            )
            entries.append((axes.scatter([], [], 40, **style), labels[decision]))
        for cutoffs in limits:
            for name, mark, side in (("α", cutoffs.alpha, "left"), ("β", cutoffs.beta, "right")):
                axes.axvline(float(mark), color=INK, linestyle="--", linewidth=0.9)
                text = f" {name} = {chance(mark)} " if len(limits) == 1 else name
                axes.text(float(mark), 1.02, text, transform=axes.get_xaxis_transform(), ha=side)
        if (most := max((dot.evidence for dot in dots), default=1)) > 100:
            axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        else:
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.5, most * (2 if most > 100 else 1.1) + 0.5))
        axes.set(xlabel="probability of being in the target", ylabel="evidence in the block (n)")
        _legend(axes, entries)
    return svg.getvalue()


class Moment(NamedTuple):
    probability: Fraction | None
    limits: Cutoffs | None
    changed_to: Decision | None


def probability(places: Sequence[Any], moments: Sequence[Moment], labels: Labels) -> str:
    with _plot(svg := io.StringIO(), 9, 3) as axes:
        gap = float("nan")
        p = [gap if each.probability is None else float(each.probability) for each in moments]
        alpha, beta = (
            [float(getattr(m.limits, side)) if m.limits else gap for m in moments] for side in ("alpha", "beta")
        )
        entries: list[tuple[Any, str]] = [
            (axes.step(places, p, where="post", color=INK, clip_on=False)[0], "probability")
        ]
        edges = [1.0] * len(p), alpha, beta, [0.0] * len(p)
        for decision, (high, low) in zip(DECISIONS, pairwise(edges), strict=True):
            band = axes.fill_between(places, low, high, step="post", color=COLOURS[decision], alpha=0.25, linewidth=0)
            entries.append((band, labels[decision]))
        for side in (alpha, beta):
            line = axes.step(places, side, where="post", color=FAINT, linestyle="--", linewidth=0.9)[0]
        for place, height, each in zip(places, p, moments, strict=True):
            if each.changed_to and each.probability is not None:
                shape, colour = _SHAPES[each.changed_to], COLOURS[each.changed_to]
                axes.plot([place], [height], shape, color=colour, markeredgecolor=INK, markersize=7, clip_on=False)
        _time_axis(axes, places)
        axes.set(ylim=(0, 1), ylabel="probability")
        _legend(axes, [*entries, (line, "α and β")])
    return svg.getvalue()


def costs(result: Backtest) -> str:
    with _plot(svg := io.StringIO(), 9, 1.9) as axes:
        scores = [
            (f"the engine ({result.estimator})", result.cost),
            *((each.name, each.cost) for each in result.alternatives),
        ]
        heights = [float(min(cost or 0, 10**300)) for _, cost in scores]
        bars = axes.barh(
            [name for name, _ in scores], heights, color=[INK, *["#b9c0c9"] * (len(scores) - 1)], height=0.65
        )
        axes.bar_label(bars, [clipped(figure(each), 12) for each in heights], padding=3)
        axes.invert_yaxis()
        axes.set_xlabel("mean loss for a held-out case")
    return svg.getvalue()


def calibration(result: Backtest) -> str:
    with _plot(svg := io.StringIO(), 4.4, 3.2) as axes:
        bins = result.calibration
        axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=0.9)
        sizes = [12 + 200 * each.cases / max(other.cases for other in bins) for each in bins]
        axes.scatter([each.predicted for each in bins], [float(each.observed) for each in bins], sizes, INK, alpha=0.8)
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.06, 1.06), xlabel="probability given", ylabel="share that were members")
    return svg.getvalue()


def trade_off(curve: Sequence[Setting], result: Backtest) -> str:
    with _plot(svg := io.StringIO(), 4.4, 3.2) as axes:
        deferred, wrong = [float(each.deferred) for each in curve], [each.errors / result.cases for each in curve]
        best = axes.plot(deferred, wrong, ".-", color=FAINT, linewidth=1, clip_on=False)[0]
        point = float(result.deferred), float(result.error * (1 - result.deferred))
        now = axes.plot(*point, "D", color=INK, clip_on=False)[0]
        axes.set(
            xlim=(0, 1),
            ylim=(0, max(0.01, *wrong, point[1]) * 1.1),
            xlabel="cases deferred",
            ylabel="cases decided wrongly",
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend([best, now], ["fewest errors possible", "the panel"], loc="best")
    return svg.getvalue()
