"""Carries a moving collider back to where it stood in the wet map that a retimed cache shows."""

import bisect
import math
from typing import Any

from mathutils import Matrix

from . import cache, pace
from .nodes import NEARLY_HALF

Course = list[tuple[float, Any]]  # Frames of animation, and a collider's matrix at each, in metres.


def nearest_files(retiming: pace.Retiming, count: int) -> list[int]:
    """Which of `count` baked frames each frame that plays shows."""
    return [min(math.floor(place + NEARLY_HALF), count - 1) for place in retiming.table()]


def _course(found: cache.Cache, name: str, baked: pace.Pace) -> Course:
    """That of the collider which has this name in the cache."""
    floated = [
        (baked.animation_frame(row["frame"]), Matrix(body["matrix"]))
        for row in found.stats()
        for body in row.get("bodies", [])
        if body["name"] == name
    ]
    document = found.baked_scene()
    keyed = [
        (key["time"] * document["time"]["fps"], Matrix(key["matrix"]))
        for collider in document["collider"]
        for key in collider.get("keyframes", [])
        if collider.get("name") == name and "matrix" in key
    ]
    return floated or keyed


def _matrix_at(course: Course, frame: float) -> Any:
    after = bisect.bisect_right(course, frame, key=lambda entry: entry[0])
    if after in (0, len(course)):
        return course[max(after - 1, 0)][1]
    (start, first), (end, second) = course[after - 1 : after + 1]
    return first.lerp(second, (frame - start) / (end - start))


def moves_back(scene: Any, found: cache.Cache, name: str, count: int) -> list[Any]:
    """A matrix for each frame that plays, in Blender's units, given the number of wet maps.

    The list is empty if the cache is not retimed, or the collider's placement does not change.
    """
    retiming = found.retiming(scene) if count else None
    course = _course(found, name, retiming.baked) if retiming else []
    if not (retiming and course):
        return []
    to_metres = Matrix.Scale(found.placement(scene)["metres_per_unit"], 4)
    return [
        to_metres.inverted()
        @ _matrix_at(course, retiming.baked.animation_frame(file))
        @ _matrix_at(course, retiming.now.animation_frame(frame)).inverted_safe()
        @ to_metres
        for frame, file in enumerate(nearest_files(retiming, count))
    ]
