"""Shots of the kinds that artists bake, described once for both Undine and Mantaflow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float, float]
Points = NDArray[np.float64]
FPS = 24


@dataclass(frozen=True)
class Mesh:
    """Its vertices in each frame, or in all frames if it has only one pose."""

    poses: list[Points]
    faces: list[list[int]]
    at: Point = (0, 0, 0)
    tilt: float = 0
    """The degrees by which it turns about y in a second."""

    def as_job(self) -> dict[str, Any]:
        poses = [pose.tolist() for pose in self.poses]
        return {"poses": poses, "faces": self.faces, "at": self.at, "tilt": self.tilt}

    def as_object(self, stem: Path) -> dict[str, Any]:
        """Writes its OBJ files, and returns a table of a scene."""
        faces = [f"f {' '.join(str(corner + 1) for corner in face)}" for face in self.faces]
        for frame, pose in enumerate(self.poses):
            lines = [f"v {x:.7f} {y:.7f} {z:.7f}" for x, y, z in pose]
            Path(f"{stem}.{frame:03}.obj").write_text("\n".join(lines + faces) + "\n")
        moves = len(self.poses) > 1
        table: dict[str, Any] = (
            {"mesh_sequence": f"{stem}.###.obj"} if moves else {"mesh": f"{stem}.000.obj"}
        )
        if self.tilt:
            table["keyframes"] = [{"time": t, "rotate": (0, self.tilt * t, 0)} for t in (0, 1)]
        return {**table, "translate": self.at}


def tube(rings: list[tuple[Point, float]], around: int) -> tuple[Points, list[list[int]]]:
    """A closed surface through level circles, each of which has a centre and a radius."""
    angles = np.arange(around) * 2 * np.pi / around
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(around)])
    points = np.concatenate([np.add(centre, radius * circle) for centre, radius in rings])
    faces = [
        [first + k, first + (k + 1) % around, first + around + (k + 1) % around, first + around + k]
        for first in range(0, len(points) - around, around)
        for k in range(around)
    ]
    ends = [list(range(around))[::-1], list(range(len(points) - around, len(points)))]
    return points, faces + ends


def rod(at: Point, radius: float, height: float) -> Mesh:
    points, faces = tube([((0, 0, 0), radius), ((0, 0, height), radius)], 32)
    return Mesh([points], faces, at)


def tumbler(at: Point, tilt: float = 0) -> Mesh:
    """It is 9 cm high and flares, has a wall of 1.5 mm, and has 20,000 triangles."""
    heights = np.linspace(0, 0.09, 79).tolist()
    inside = [((0.0, 0.0, z), 0.027 + 0.022 * z**0.5) for z in heights]
    outside = [(centre, radius + 0.0015) for centre, radius in inside]
    points, faces = tube([((0, 0, -0.004), outside[0][1]), *outside, *inside[::-1]], 64)
    return Mesh([points], faces, at, tilt)


def leg(y: float, phase: float, frames: int) -> Mesh:
    """It bends as it strides at 0.8 m/s."""
    poses = []
    for frame in range(frames + 1):
        swing = 0.18 * np.sin(2 * np.pi * (frame / FPS + phase))
        hip = 0.3 + 0.8 * frame / FPS
        shares = np.linspace(0, 1, 90).tolist()
        rings = [((hip + swing * (1 - s) ** 2, y, 0.03 + 0.5 * s), 0.05) for s in shares]
        points, faces = tube(rings, 32)
        poses.append(points)
    return Mesh(poses, faces)


@dataclass(frozen=True)
class Shot:
    tank: Point
    cell: float
    frames: int
    preset: str | None
    liquid: list[Mesh] = field(default_factory=list)
    inflow: Point | None = None
    """The velocity with which `liquid` flows in. Without one, it is there from the start."""
    colliders: list[Mesh] = field(default_factory=list)

    @property
    def suits_mantaflow(self) -> bool:
        """Only water is compared, since Mantaflow has nothing to match the thick presets."""
        return self.preset in {None, "water"}

    def as_job(self) -> dict[str, Any]:
        return {
            "tank": self.tank,
            "cells": round(max(self.tank) / self.cell),
            "frames": self.frames,
            "viscosity": 0,
            "mesh": False,
            "liquid": [mesh.as_job() for mesh in self.liquid],
            "inflow": self.inflow,
            "colliders": [mesh.as_job() for mesh in self.colliders],
        }

    def as_scene(self, folder: Path) -> dict[str, Any]:
        flow = {"mode": "inflow", "velocity": self.inflow} if self.inflow else {}
        return {
            "version": 1,
            "time": {"frames": self.frames},
            "domain": {"max": self.tank, "voxels_per_meter": 1 / self.cell},
            "liquid": {"preset": self.preset} if self.preset else {},
            "emitter": [
                {**mesh.as_object(folder / f"liquid{k}"), **flow}
                for k, mesh in enumerate(self.liquid)
            ],
            "collider": [
                mesh.as_object(folder / f"collider{k}") for k, mesh in enumerate(self.colliders)
            ],
        }


def tap() -> Shot:
    spout, glass = rod((0.05, 0.06, 0.13), 0.007, 0.01), tumbler((0.06, 0.061, 0.01))
    return Shot((0.12, 0.12, 0.15), 0.002, 18, "water", [spout], (0.1, 0, -0.6), [glass])


def wade() -> Shot:
    corners = np.array([(x, y, z) for z in (0, 0.12) for y in (0, 0.6) for x in (0, 1.5)], float)
    sides = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [1, 3, 7, 5], [3, 2, 6, 7], [2, 0, 4, 6]]
    legs = [leg(0.2, 0, FPS), leg(0.4, 0.5, FPS)]
    return Shot((1.5, 0.6, 0.6), 0.014, FPS, None, [Mesh([corners], sides)], None, legs)


def pour() -> Shot:
    high, low = (0.05, 0.06, 0.14), (0.15, 0.06, 0.01)
    drinks = [rod(high, 0.027, 0.07), rod(low, 0.027, 0.04)]
    glasses = [tumbler(high, 100), tumbler(low)]
    return Shot((0.22, 0.12, 0.25), 0.003, FPS, "water", drinks, None, glasses)


def glaze() -> Shot:
    angles = np.linspace(0.05, np.pi - 0.05, 32).tolist()
    points, faces = tube([((0, 0, -0.016 * np.cos(a)), 0.016 * np.sin(a)) for a in angles], 64)
    ladle, ball = (
        rod((0.035, 0.035, 0.05), 0.005, 0.006),
        Mesh([points], faces, (0.036, 0.035, 0.016)),
    )
    return Shot((0.07, 0.07, 0.06), 0.0012, 48, "honey", [ladle], (0, 0, -0.12), [ball])


def paste() -> Shot:
    nozzle = rod((0.016, 0.016, 0.012), 0.0034, 0.004)
    return Shot((0.032, 0.032, 0.02), 0.0008, 30, "toothpaste", [nozzle], (0.004, 0, -0.02))


SHOTS: dict[str, Callable[[], Shot]] = {
    "A tap fills a thin glass": tap,
    "Two bending legs wade": wade,
    "One glass pours into another": pour,
    "Honey runs over a ball": glaze,
    "Toothpaste leaves a nozzle": paste,
}
