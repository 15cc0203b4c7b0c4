"""A study's picture: each curve against its reference, their difference, and the convergence."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from validation.case import Curve
from validation.study import Study

MARKERS = "os^Dv"


def draw_curves(values: Axes, differences: Axes, curves: Sequence[tuple[str, Curve]]) -> None:
    """`curves` are one curve from each run, with the run's label; the finest is last."""
    colors = colormaps["viridis"](np.linspace(0.8, 0.1, len(curves)))
    for (label, curve), color in zip(curves, colors, strict=True):
        values.plot(curve.x, curve.simulated, ".-", color=color, lw=1, ms=4, label=label)
        differences.plot(curve.x, curve.simulated - curve.reference, ".-", color=color, lw=1, ms=3)
    finest = curves[-1][1]
    style = "o" if finest.tabulated else "--"
    values.plot(finest.x, finest.reference, style, color="crimson", mfc="none", label="reference")
    values.set(title=finest.name, ylabel=finest.y_label)
    values.tick_params(labelbottom=False)
    values.legend(fontsize="small")
    differences.axhline(0, color="crimson", lw=0.8, ls="--")
    differences.set(xlabel=finest.x_label, ylabel="difference")


def draw_convergence(axes: Axes, study: Study) -> None:
    by_cells = study.varies == "cells"
    ticks: list[float] = []
    for index, name in enumerate(study.case.tolerances):
        sizes, errors = study.errors(name)
        ticks = [1 / size for size in sizes] if by_cells else sizes
        order = study.order(name)
        label = name if order is None else f"{name}: order {order:.2f}"
        color = f"C{index}"
        axes.plot(ticks, errors, marker=MARKERS[index % len(MARKERS)], color=color, label=label)
        if by_cells:
            limits = [study.case.limit(name, round(cells)) or np.nan for cells in ticks]
            axes.plot(ticks, limits, ":_", color=color, ms=12)
    x_labels = {
        "cells": f"cells across {study.case.across}",
        "step": "mean step, s",
        "regularization": "regularization, 1/s",
    }
    title = "errors, and their limits (dotted)" if by_cells else "errors"
    axes.set(xscale="log", yscale="log", xlabel=x_labels[study.varies], ylabel="%", title=title)
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend(fontsize="small")


def plot(study: Study) -> bytes | None:
    """An SVG picture, or None if no run finished."""
    runs = [(r.run.label, r.measurement.curves) for r in study.results if r.measurement]
    if not runs:
        return None
    count = len(runs[0][1])
    figure = Figure(figsize=(13, 4.6), layout="constrained")
    grid = figure.add_gridspec(2, count + 1, height_ratios=(5, 2))
    for index in range(count):
        values = figure.add_subplot(grid[0, index])
        differences = figure.add_subplot(grid[1, index], sharex=values)
        draw_curves(values, differences, [(label, curves[index]) for label, curves in runs])
    draw_convergence(figure.add_subplot(grid[:, count]), study)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
