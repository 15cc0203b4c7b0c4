"""The studies' figures as CSV files."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from validation.runs import Run
from validation.study import Study

Row = Sequence[object]

RUN_COLUMNS = ("case", "cells", "step", "regularization")


def run_columns(run: Run) -> Row:
    return run.case.name, run.cells, run.step, run.regularization


def run_rows(studies: Sequence[Study]) -> Iterator[Row]:
    yield (*RUN_COLUMNS, "cell_size", "mean_step", "particles", "method", "seconds", "faults")
    for result in (result for study in studies for result in study.results):
        figures = result.cell_size, result.mean_step, result.particles, result.method
        yield (*run_columns(result.run), *figures, result.seconds, "; ".join(result.faults))


def error_rows(studies: Sequence[Study]) -> Iterator[Row]:
    yield (*RUN_COLUMNS, "error", "percent", "limit", "within_limit", "order", "least_order")
    for study in studies:
        for result in study.results:
            for name, error in result.measurement.errors.items() if result.measurement else ():
                verdict = study.case.limit(name, result.run.cells), int(study.holds(result, name))
                orders = study.order(name), study.least_order(name)
                yield (*run_columns(result.run), name, error, *verdict, *orders)


def curve_rows(studies: Sequence[Study]) -> Iterator[Row]:
    yield (*RUN_COLUMNS, "curve", "x_label", "y_label", "x", "simulated", "reference")
    for result in (result for study in studies for result in study.results):
        for curve in result.measurement.curves if result.measurement else ():
            labels = curve.name, curve.x_label, curve.y_label
            for point in zip(curve.x, curve.simulated, curve.reference, strict=True):
                yield (*run_columns(result.run), *labels, *map(float, point))


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_tables(folder: Path, studies: Sequence[Study]) -> None:
    write_csv(folder / "runs.csv", run_rows(studies))
    write_csv(folder / "errors.csv", error_rows(studies))
    write_csv(folder / "curves.csv", curve_rows(studies))
