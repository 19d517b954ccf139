"""The report's plots, each as SVG text."""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from math import nan
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from trisect.engine.analysis.findings import Backtest, Setting
from trisect.engine.present.display_text import RegionLabels
from trisect.engine.present.rendering import COLOURS, FAINT, INK, clipped
from trisect.events.cases import DECISIONS, Decision
from trisect.events.wording import chance, figure
from trisect.projections.model.thresholds import Cutoffs

_AxisPlaces = Sequence[Any]
"""Points along a time axis: all dates, or all positions."""
_LegendEntry = tuple[Artist, str]

# In inches.
_FULL_WIDTH = 9
_HALF_WIDTH = 4.4
_HEIGHT = 3.2

_PALE = "#b9c0c9"
_THIN = 0.9
_WHOLE_NUMBER = "{x:,.0f}"
_LONGEST_BAR = Fraction(10**300)
"""An exact cost can be too large for a float."""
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
    "axes.edgecolor": FAINT,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
_NO_METADATA = {"Creator": None, "Date": None, "Format": None, "Type": None}
_DRAWING = threading.Lock()
"""matplotlib's settings belong to the whole process, so only one thread draws at a time."""


class _ChangeLine(NamedTuple):
    """How one kind of change to the rules is marked."""

    name: str
    dashes: str
    marker: str
    marked_end: int
    """0 for the bottom of the line, 1 for the top."""


_CHANGE_LINES = {
    "panel": _ChangeLine("panel change", dashes="--", marker="v", marked_end=1),
    "model": _ChangeLine("model change", dashes="-", marker="s", marked_end=0),
    "assessment": _ChangeLine("assessment", dashes=":", marker="o", marked_end=1),
}


class BlockDot(NamedTuple):
    """One block on the probability axis."""

    probability: float
    evidence: int
    cases: int
    decision: Decision


class ProbabilitySample(NamedTuple):
    """One case at one position."""

    probability: Fraction | None
    limits: Cutoffs | None
    changed_to: Decision | None
    """Its new decision, if that changed here."""


@contextmanager
def _plot(svg: io.StringIO, width: float, height: float) -> Iterator[Axes]:
    """Axes in the report's style, whatever the caller's settings. They are saved to `svg` at the end."""
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The browser draws the text, so it does not matter which letters matplotlib's fonts lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawing = Figure(figsize=(width, height), layout="constrained")
        yield drawing.add_subplot()
        drawing.savefig(svg, format="svg", metadata=_NO_METADATA)


def _legend(axes: Axes, entries: Sequence[_LegendEntry]) -> None:
    handles = [handle for handle, _ in entries]
    names = [" " + clipped(name, 30) for _, name in entries]
    axes.figure.legend(handles, names, loc="outside lower center", ncols=min(6, len(names)), handletextpad=0.2)


def _time_axis(axes: Axes, places: _AxisPlaces) -> None:
    if isinstance(places[0], int):
        axes.set_xlabel("position in the log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter(_WHOLE_NUMBER))
    else:
        locator = AutoDateLocator()
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.margins(x=0.01)


def regions(
    places: _AxisPlaces, sizes: Sequence[Counter[Decision]], changes: Sequence[tuple[Any, str]], labels: RegionLabels
) -> str:
    """The size of each region at each place in time, with a line at each change: its place and its kind."""
    svg = io.StringIO()
    with _plot(svg, _FULL_WIDTH, _HEIGHT) as axes:
        entries = _stack_regions(axes, places, sizes, labels)
        entries += _mark_changes(axes, changes)
        _time_axis(axes, places)
        axes.set_ylabel("cases")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(StrMethodFormatter(_WHOLE_NUMBER))
        _legend(axes, entries)
    return svg.getvalue()


def _stack_regions(
    axes: Axes, places: _AxisPlaces, sizes: Sequence[Counter[Decision]], labels: RegionLabels
) -> list[_LegendEntry]:
    bottom_up = DECISIONS[::-1]
    layers = []
    for decision in bottom_up:
        layers.append([size[decision] for size in sizes])
    colours = [COLOURS[decision] for decision in bottom_up]
    areas = axes.stackplot(places, layers, colors=colours, step="post")
    area_of = dict(zip(bottom_up, areas, strict=True))
    return [(area_of[decision], labels[decision]) for decision in DECISIONS]


def _mark_changes(axes: Axes, changes: Sequence[tuple[Any, str]]) -> list[_LegendEntry]:
    entries: list[_LegendEntry] = []
    for kind, style in _CHANGE_LINES.items():
        lines = [_mark_change(axes, place, style) for place, changed in changes if changed == kind]
        if lines:
            entries.append((lines[0], style.name))
    return entries


def _mark_change(axes: Axes, place: Any, style: _ChangeLine) -> Artist:
    return axes.axvline(
        place,
        clip_on=False,
        color=INK,
        linestyle=style.dashes,
        linewidth=_THIN,
        marker=style.marker,
        markevery=[style.marked_end],
    )


def blocks(dots: Sequence[BlockDot], limits: Sequence[Cutoffs], labels: RegionLabels) -> str:
    """Each block by its probability and its evidence, with a line at each α and β."""
    svg = io.StringIO()
    with _plot(svg, _FULL_WIDTH, _HEIGHT) as axes:
        entries = []
        for decision in DECISIONS:
            handle = _scatter_region(axes, dots, decision)
            entries.append((handle, labels[decision]))
        with_value = len(limits) == 1
        for cutoffs in limits:
            _mark_threshold(axes, "α", cutoffs.alpha, align="left", with_value=with_value)
            _mark_threshold(axes, "β", cutoffs.beta, align="right", with_value=with_value)
        _evidence_axis(axes, most=max((dot.evidence for dot in dots), default=1))
        axes.set_xlim(-0.02, 1.02)
        axes.set_xlabel("probability of being in the target")
        _legend(axes, entries)
    return svg.getvalue()


def _scatter_region(axes: Axes, dots: Sequence[BlockDot], decision: Decision) -> Artist:
    """Draw the blocks that have one decision, and return a mark of standard size for the legend."""
    style: dict[str, Any] = {
        "color": COLOURS[decision],
        "marker": _SHAPES[decision],
        "edgecolors": INK,
        "linewidths": 0.3,
    }
    most_cases = max((dot.cases for dot in dots), default=1)
    # Past 60 blocks, all the marks shrink.
    shrinkage = (60 / max(60, len(dots))) ** 0.5
    in_region = [dot for dot in dots if dot.decision == decision]
    probabilities = [dot.probability for dot in in_region]
    evidence = [dot.evidence for dot in in_region]
    areas = [12 + 260 * dot.cases / most_cases * shrinkage for dot in in_region]
    axes.scatter(probabilities, evidence, s=areas, alpha=0.8, clip_on=False, **style)
    return axes.scatter([], [], s=40, **style)


def _mark_threshold(axes: Axes, name: str, threshold: Fraction, align: str, with_value: bool) -> None:
    x = float(threshold)
    axes.axvline(x, color=INK, linestyle="--", linewidth=_THIN)
    text = name
    if with_value:
        text = f" {name} = {chance(threshold)} "
    axes.text(x, 1.02, text, transform=axes.get_xaxis_transform(), ha=align)


def _evidence_axis(axes: Axes, most: int) -> None:
    if most > 100:
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        headroom = 2.0
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        headroom = 1.1
    axes.yaxis.set_major_formatter(StrMethodFormatter(_WHOLE_NUMBER))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(-0.5, most * headroom + 0.5)
    axes.set_ylabel("evidence in the block (n)")


def probability(places: _AxisPlaces, samples: Sequence[ProbabilitySample], labels: RegionLabels) -> str:
    """A case's probability over time, on a band for each region, with a mark wherever its decision changed."""
    heights = [_height(sample.probability) for sample in samples]
    alphas, betas = _threshold_heights(samples)
    svg = io.StringIO()
    with _plot(svg, _FULL_WIDTH, height=3) as axes:
        (curve,) = axes.step(places, heights, where="post", color=INK, clip_on=False)
        # After an import only the last position has a probability, and that makes no line.
        axes.plot(places[-1:], heights[-1:], ".", color=INK, clip_on=False)
        bands = _shade_regions(axes, places, alphas, betas, labels)
        for threshold in (alphas, betas):
            (dashed,) = axes.step(places, threshold, where="post", color=FAINT, linestyle="--", linewidth=_THIN)
        for place, sample in zip(places, samples, strict=True):
            if sample.changed_to is not None and sample.probability is not None:
                _mark_decision(axes, place, float(sample.probability), sample.changed_to)
        _time_axis(axes, places)
        axes.set(ylim=(0, 1), ylabel="probability")
        _legend(axes, [(curve, "probability"), *bands, (dashed, "α and β")])
    return svg.getvalue()


def _height(probability: Fraction | None) -> float:
    """matplotlib leaves a gap in a line at NaN."""
    if probability is None:
        return nan
    return float(probability)


def _threshold_heights(samples: Sequence[ProbabilitySample]) -> tuple[list[float], list[float]]:
    """α at each sample, and β."""
    alphas = []
    betas = []
    for sample in samples:
        if sample.limits is None:
            alphas.append(nan)
            betas.append(nan)
        else:
            alphas.append(float(sample.limits.alpha))
            betas.append(float(sample.limits.beta))
    return alphas, betas


def _shade_regions(
    axes: Axes, places: _AxisPlaces, alphas: list[float], betas: list[float], labels: RegionLabels
) -> list[_LegendEntry]:
    top = [1.0] * len(places)
    bottom = [0.0] * len(places)
    edges = pairwise([top, alphas, betas, bottom])
    entries: list[_LegendEntry] = []
    for decision, (high, low) in zip(DECISIONS, edges, strict=True):
        band = axes.fill_between(places, low, high, step="post", color=COLOURS[decision], alpha=0.25, linewidth=0)
        entries.append((band, labels[decision]))
    return entries


def _mark_decision(axes: Axes, place: Any, height: float, decision: Decision) -> None:
    axes.plot(
        [place],
        [height],
        _SHAPES[decision],
        color=COLOURS[decision],
        markeredgecolor=INK,
        markersize=7,
        clip_on=False,
    )


def costs(result: Backtest) -> str:
    """The engine's mean loss, above that of each other way of deciding."""
    names = [f"the engine ({result.estimator})"]
    lengths = [_bar_length(result.cost)]
    colours = [INK]
    for alternative in result.alternatives:
        names.append(alternative.name)
        lengths.append(_bar_length(alternative.cost))
        colours.append(_PALE)
    svg = io.StringIO()
    with _plot(svg, _FULL_WIDTH, height=1.9) as axes:
        bars = axes.barh(names, lengths, color=colours, height=0.65)
        axes.bar_label(bars, [clipped(figure(length), 12) for length in lengths], padding=3)
        axes.invert_yaxis()
        axes.set_xlabel("mean loss for a held-out case")
    return svg.getvalue()


def _bar_length(cost: Fraction | None) -> float:
    if cost is None:
        return 0.0
    return float(min(cost, _LONGEST_BAR))


def calibration(result: Backtest) -> str:
    """For each tenth of the probability scale, the mean probability against the share that were members."""
    tenths = result.calibration
    most_cases = max((tenth.cases for tenth in tenths), default=1)
    predicted = [tenth.predicted for tenth in tenths]
    observed = [float(tenth.observed) for tenth in tenths]
    areas = [12 + 200 * tenth.cases / most_cases for tenth in tenths]
    svg = io.StringIO()
    with _plot(svg, _HALF_WIDTH, _HEIGHT) as axes:
        axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=_THIN)
        axes.scatter(predicted, observed, s=areas, c=INK, alpha=0.8)
        axes.set(xlim=(-0.04, 1.04), xlabel="probability given")
        axes.set(ylim=(-0.06, 1.06), ylabel="share that were members")
    return svg.getvalue()


def trade_off(curve: Sequence[Setting], result: Backtest) -> str:
    """The fewest errors possible for each share of deferrals, and where the panel stands."""
    deferred = [float(setting.deferred) for setting in curve]
    wrong = [setting.errors / result.cases for setting in curve]
    panel_deferred = float(result.deferred)
    # A backtest's error is a share of the decided cases, and this axis shows a share of all.
    panel_wrong = float(result.error * (1 - result.deferred))
    highest = max(0.01, *wrong, panel_wrong)
    svg = io.StringIO()
    with _plot(svg, _HALF_WIDTH, _HEIGHT) as axes:
        (best,) = axes.plot(deferred, wrong, ".-", color=FAINT, linewidth=1, clip_on=False)
        (panel,) = axes.plot(panel_deferred, panel_wrong, "D", color=INK, clip_on=False)
        axes.set(xlim=(0, 1), xlabel="cases deferred")
        axes.set(ylim=(0, highest * 1.1), ylabel="cases decided wrongly")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend([best, panel], ["fewest errors possible", "the panel"], loc="best")
    return svg.getvalue()
