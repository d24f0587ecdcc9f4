"""This module draws Figures 5 to 8 of the mammography paper from a run's own results."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle

from breastcad.cohort.paths import MammographyPaths
from breastcad.grouping import grouped
from breastcad.io.result_tables import read_frame, read_rows
from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.report.methods import CLASSIFIERS, METHODS
from breastcad.mammography.report.views import PairFinding, PairLesion, PairView
from breastcad.mammography.study.tables import optional_tables
from breastcad.report import charts
from breastcad.report.pictures import Window
from breastcad.report.views import Annotation
from breastcad.report.words import heading
from breastcad.settings.mammography import Mammography

MEASURES = ("sensitivity", "specificity", "accuracy")
CALL_COLOURS = {"benign": "#2fd27f", "suspicious": "#ff4538"}
MAX_CLOSE_UPS = 3


def figure_numbers(paths: MammographyPaths, settings: Mammography) -> list[int]:
    """Return the numbers of the figures for which the run has data."""
    has_data = {
        5: len(read_frame(paths.table("figure_5"))) > 0,
        **{number: f"figure_{number}" in optional_tables(settings) for number in (6, 7)},
        8: _best_example(paths) is not None,
    }
    return [number for number, drawn in has_data.items() if drawn]


def write_figures(paths: MammographyPaths, settings: Mammography) -> None:
    """Write an image file for each figure for which the run has data."""
    paths.figures.mkdir(exist_ok=True)
    cohort = PairCohort.read(paths.cohort)
    for number in figure_numbers(paths, settings):
        if number == 8:
            name = _best_example(paths)
            view = PairView(paths, next(pair for pair in cohort.cases if pair.name == name))
            rows = read_rows(paths.findings, PairFinding)
            figure = example(view, [row for row in rows if row.pair == name])
        else:
            table = read_frame(paths.table(f"figure_{number}"), ["density"])
            figure = contrast(table) if number == 5 else classifiers(table)
        if cohort.phantoms:
            figure.supxlabel("Phantoms, not real patients", x=0.99, ha="right", size="small")
        charts.save(figure, paths.figure(number))


def _best_example(paths: MammographyPaths) -> str | None:
    """Return the name of the pair to show in Figure 8, or None if no mark was called correctly.

    Pairs are ranked by the number of distinct labels that were called correctly, then by the number
    of correct calls, and then by the highest score among those.
    """
    lesions = (row for row in read_rows(paths.lesions, PairLesion) if row.call == row.label)
    right = grouped(lesions, attrgetter("pair"))

    def merit(pair: str) -> tuple[int, int, float]:
        labels = [row.label for row in right[pair]]
        return len(set(labels)), len(labels), max(row.mass_score for row in right[pair])

    return max(right, key=merit, default=None)


def contrast(table: pd.DataFrame) -> Figure:
    """Draw Figure 5: the contrast ratio by breast density, before and after subtraction."""
    figure = Figure(charts.CURVE_INCHES)
    axes = figure.add_subplot(xlabel="Breast density (masses)", ylabel="Mean contrast ratio")
    names = {"contrast_before": "Recent image", "contrast_after": "Subtraction"}
    if len(table) == 2:  # With a single density, the row "all" would repeat it.
        table = table[:1]
    groups = table["density"] + " (" + table["masses"].astype(str) + ")"
    charts.bars(axes, table[list(names)].rename(columns=names).set_axis(list(groups)))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def classifiers(table: pd.DataFrame) -> Figure:
    """Draw Figure 6 or 7: each classifier under each validation scheme, in a row per method."""
    methods = list(table["method"].unique())
    figure = Figure((11, 1.2 + 2.2 * len(methods)))
    grid = figure.subplots(len(methods), len(MEASURES), sharex=True, sharey=True, squeeze=False)
    for method, row in zip(methods, grid, strict=True):
        rows = table[table["method"] == method]
        for measure, axes in zip(MEASURES, row, strict=True):
            heights = rows.pivot(index="classifier", columns="validation", values=measure)
            heights = heights.loc[rows["classifier"].unique(), rows["validation"].unique()]
            charts.bars(axes, heights.rename(index=CLASSIFIERS))
            axes.set(ylim=(0, 100), title=f"{heading(measure)} (%)" if method == methods[0] else "")
            axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick", labelsize="small")
        row[0].set_ylabel(heading(METHODS[method]))
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels))
    return figure


def example(view: PairView, findings: Sequence[PairFinding]) -> Figure:
    """Draw Figure 8: an image with its findings, and close-ups of those that hit a mark."""
    called = {row: view.annotate(row) for row in findings if row.kind in CALL_COLOURS}
    hits = [drawn for row, drawn in called.items() if row.mark is not None][:MAX_CLOSE_UPS]
    figure = Figure((charts.CURVE_INCHES[0], 3.5))
    grid = figure.add_gridspec(len(hits), 2)
    whole = figure.add_subplot(grid[:, 0])
    _show(whole, view, [*called.values()], view.whole, "A")
    for index, hit in enumerate(hits):
        window, axes = view.around(hit), figure.add_subplot(grid[index, 1])
        _show(axes, view, [*called.values()], window, f"{'BCD'[index]}: {hit.kind}")
        colour = CALL_COLOURS[hit.kind]
        whole.add_patch(
            Rectangle(window[:2], window.width, window.height, fill=False, color=colour, lw=0.7)
        )
    return figure


def _show(
    axes: Axes, view: PairView, findings: Sequence[Annotation], window: Window, title: str
) -> None:
    extent = (0, view.whole.width, view.whole.height, 0)
    axes.imshow(np.asarray(view.image()), "gray", vmin=0, vmax=255, extent=extent)
    for shape in (shape for finding in findings for shape in finding.shapes()):
        axes.add_patch(Polygon(shape.points, fill=False, color=CALL_COLOURS[shape.kind], lw=1))
    left, top, width, height = window
    axes.set(xlim=(left, left + width), ylim=(top + height, top), title=title)
    axes.set_axis_off()
