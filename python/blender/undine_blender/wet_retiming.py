"""Carries a moving collider back to where it stood in the wet map that a retimed cache shows."""

import bisect
import math
from typing import Any

from mathutils import Matrix

from . import cache, pace
from .nodes import NEARLY_HALF

Course = list[tuple[float, Any]]  # Frames, and a collider's matrix at each, in metres.


def nearest_files(retiming: pace.Retiming, count: int) -> list[int]:
    """Which of `count` baked frames each frame that plays shows."""
    return [min(math.floor(place + NEARLY_HALF), count - 1) for place in retiming.table()]


def _matrix_at(course: Course, frame: float) -> Any:
    after = bisect.bisect_right(course, frame, key=lambda entry: entry[0])
    if after in (0, len(course)):
        return course[max(after - 1, 0)][1]
    (start, first), (end, second) = course[after - 1 : after + 1]
    return first.lerp(second, (frame - start) / (end - start))


def moves_back(scene: Any, found: cache.Cache, name: str, count: int) -> list[Any]:
    """For each frame that plays, a keyed collider's move from its place then, in Blender's units.

    `name` is its name in the cache, and `count` is the number of wet maps. The list is empty if
    the cache is not retimed, or if the collider's placement does not change.
    """
    retiming, document = found.retiming(scene) if count else None, found.baked_scene()
    if retiming is None:
        return []
    course = [
        (key["time"] * document["time"]["fps"], Matrix(key["matrix"]))
        for collider in document["collider"]
        for key in collider.get("keyframes", [])
        if collider.get("name") == name and "matrix" in key
    ]
    to_metres = Matrix.Scale(found.placement(scene)["metres_per_unit"], 4)
    return [
        to_metres.inverted()
        @ _matrix_at(course, retiming.baked.animation_frame(file))
        @ _matrix_at(course, retiming.now.animation_frame(frame)).inverted_safe()
        @ to_metres
        for frame, file in enumerate(nearest_files(retiming, count) if course else [])
    ]


def body_places(scene: Any, found: cache.Cache, name: str, count: int) -> list[Any]:
    """For each frame that plays, a floating body's matrix in the wet map that it shows.

    `name` is its name in Blender. The list is empty if the cache is not retimed.
    """
    retiming, placement = found.retiming(scene) if count else None, found.placement(scene)
    if retiming is None:
        return []
    course = [
        (row["frame"], Matrix(body["matrix"]))
        for row in found.stats()
        for body in row.get("bodies", [])
        if placement.get("names", {}).get(f"collider.{body['name']}", body["name"]) == name
    ]
    to_units = Matrix.Scale(1 / placement["metres_per_unit"], 4)
    files = nearest_files(retiming, count) if course else []
    return [to_units @ _matrix_at(course, file) for file in files]
