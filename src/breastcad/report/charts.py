"""This module draws charts. Import it only to draw, as Matplotlib takes half a second to load."""

import io
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from breastcad.evaluation.froc import RATES
from breastcad.io.files import replacing
from breastcad.report.pictures import data_address

INK = "#1c2530"
COLOURS = ["#0b5f9e", "#e08a00", "#00926b", "#c2579a", "#56b4e9", "#c4430d", "#6b6f76"]
"""These colours are based on the Okabe-Ito palette, which is safe for colour-blind readers."""
CURVE_INCHES = (4.6, 3.5)
FILE_DPI = 150

mpl.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": "#8b95a1",
        "axes.grid": True,
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": "medium",
        "figure.constrained_layout.use": True,
        "font.size": 10,
        "grid.color": "#e8ebef",
        "legend.fontsize": "small",
        "legend.frameon": False,
        "svg.hashsalt": "breastcad",  # The same figures then give the same page.
        "text.parse_math": False,
    }
)


def froc(
    curves: Mapping[str, pd.DataFrame],
    at_rates: pd.DataFrame,
    point: tuple[float, float],
    case: str,
) -> str:
    """Plot FROC curves, and return the chart as an SVG `data:` URL.

    Args:
        curves: The curves by name, each with the columns of `froc.csv`.
        at_rates: The `low` and `high` ends of the first curve's interval at each of `RATES`.
        point: The first curve's operating point, as false positives per case and sensitivity.
        case: The branch's word for a case, for the axis label.
    """
    figure, axes = _curve_axes(f"False findings per {case}", "Lesions found")
    low, high = RATES[0] / 1.3, RATES[-1] * 1.3
    for name, curve in curves.items():
        corners = curve.drop_duplicates("sensitivity")
        rates = np.clip([0, *corners["false_per_case"], high], low, high)
        found = np.maximum.accumulate([0, *corners["sensitivity"], 0])
        axes.step(rates, found, where="post", label=name)
    axes.vlines(RATES, at_rates["low"], at_rates["high"], COLOURS[0], lw=5, alpha=0.2)
    axes.plot(np.clip(point[0], low, high), point[1], "o", color=INK, clip_on=False)
    axes.set(xscale="log", xlim=(low, high))
    axes.set_xticks(RATES, [f"{rate:g}" for rate in RATES])
    axes.minorticks_off()
    return _svg(figure, legend=len(curves) > 1)


def roc(curves: Mapping[str, pd.DataFrame]) -> str:
    """Plot named curves of `sensitivity` against `false_rate`, and return an SVG `data:` URL."""
    figure, axes = _curve_axes("1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], ":", color=COLOURS[-1], lw=1)
    for name, curve in curves.items():
        axes.plot(curve["false_rate"], curve["sensitivity"], label=name)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _svg(figure, legend=any(curves))


def losses(histories: Mapping[str, list[pd.DataFrame]]) -> str:
    """Plot training histories of `loss` against `step`, and return an SVG `data:` URL.

    The histories under one name share a colour.
    """
    figure = Figure(CURVE_INCHES)
    axes = figure.add_subplot(xlabel="Training step", ylabel="Loss", yscale="log")
    for index, (name, folds) in enumerate(histories.items()):
        for history, label in zip_longest(folds, [name]):
            marker = "." if len(history) == 1 else ""
            axes.plot(history["step"], history["loss"], f"{marker}-C{index}", lw=1, label=label)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    return _svg(figure, legend=len(histories) > 1)


def bars(axes: Axes, heights: pd.DataFrame) -> None:
    """Draw a group of bars for each row of `heights`, with a colour for each column."""
    width = 0.8 / max(len(heights.columns), 1)
    places = np.arange(len(heights))
    for index, (name, column) in enumerate(heights.items()):
        axes.bar(places - 0.4 + width * (index + 0.5), column, 0.92 * width, label=str(name))
    axes.set_xticks(places, heights.index)
    axes.grid(visible=False, axis="x")


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=FILE_DPI)


def _curve_axes(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(CURVE_INCHES)
    axes = figure.add_subplot(xlabel=across, ylabel=up, ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _svg(figure: Figure, legend: bool) -> str:
    if legend:
        figure.axes[0].legend()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date"]))
    return data_address(buffer.getvalue(), "image/svg+xml")
