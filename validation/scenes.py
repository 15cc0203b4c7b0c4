"""Parts that the cases build their scenes from. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from validation.bake import Scene

GRAVITY = 9.81
SLAB = 8
"""Cells along an axis on which nothing varies: the shortest period that a domain may have."""
FAR = 100.0
"""Beyond any case's domain."""

Point = Sequence[float]


def box(low: Point, high: Point, **keys: Any) -> dict[str, Any]:
    return {"box": {"min": low, "max": high}, **keys}


def cylinder(start: Point, end: Point, radius: float, **keys: Any) -> dict[str, Any]:
    return {"cylinder": {"from": start, "to": end, "radius": radius}, **keys}


def scene(
    *,
    low: Point = (0, 0, 0),
    high: Point,
    cell_size: float,
    sides: dict[str, Any],
    seconds: float,
    frames: int,
    fill: dict[str, Any],
    gravity: Point = (0, 0, -GRAVITY),
    **tables: Any,
) -> Scene:
    """A domain with one body of liquid, at rest. `tables` are further tables of the scene."""
    return {
        "version": 1,
        "time": {"fps": frames / seconds, "frames": frames},
        "domain": {"min": low, "max": high, "voxels_per_meter": 1 / cell_size, "sides": sides},
        "forces": {"gravity": gravity},
        "emitter": [fill],
        **tables,
    }
