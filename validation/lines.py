"""Line probes: the grid fields, interpolated along straight lines."""

from __future__ import annotations

import csv
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from validation.bake import Array


@dataclass(frozen=True)
class Line:
    """Its ends, as shares of the domain along each axis."""

    start: tuple[float, ...]
    end: tuple[float, ...]


class Cells:
    """The liquid's cells, from the columns of `undine export --format csv`."""

    def __init__(self, columns: Mapping[str, Array], low: Array, cell_size: float) -> None:
        self.names = [name for name in columns if name not in ("x", "y", "z")]
        self._values = np.column_stack([columns[name] for name in self.names])
        self._first_centre = low + cell_size / 2
        self._cell_size = cell_size
        centres = np.column_stack([columns[axis] for axis in "xyz"])
        indices = np.rint((centres - self._first_centre) / cell_size).astype(int)
        self._rows = {tuple(index): row for row, index in enumerate(indices.tolist())}

    def sample(self, point: Array) -> Array | None:
        """Trilinear among the liquid cells about a point. None if the point is in none of them."""
        place = (point - self._first_centre) / self._cell_size
        total, weights, inside = np.zeros(len(self.names)), 0.0, False
        for offset in itertools.product((0, 1), repeat=3):
            cell = np.floor(place).astype(int) + offset
            row = self._rows.get(tuple(cell.tolist()))
            if row is not None:
                away = np.abs(place - cell)
                weight = float(np.prod(1 - away))
                total, weights = total + weight * self._values[row], weights + weight
                inside = inside or bool(away.max() < 0.5 + 1e-6)
        return total / weights if inside else None


def write_lines(
    path: Path, lines: Sequence[Line], columns: Mapping[str, Array], domain: Mapping[str, Any]
) -> None:
    """A row for each cell's length of each line, where that is in liquid."""
    low, high = np.array(domain["min"], dtype=float), np.array(domain["max"], dtype=float)
    cell_size = 1 / domain["voxels_per_meter"]
    cells = Cells(columns, low, cell_size)
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["line", "distance", "x", "y", "z", *cells.names])
        for index, line in enumerate(lines):
            start, end = (low + (high - low) * share for share in (line.start, line.end))
            length = float(np.linalg.norm(end - start))
            count = max(1, round(length / cell_size))
            for share in ((step + 0.5) / count for step in range(count)):
                point = start + share * (end - start)
                values = cells.sample(point)
                if values is not None:
                    table.writerow([index, share * length, *point.tolist(), *values.tolist()])
