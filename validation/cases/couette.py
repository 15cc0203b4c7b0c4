"""Liquid between a plate at rest and one that starts to slide."""

from __future__ import annotations

import numpy as np

from validation.bake import Array, Bake, Scene
from validation.case import Case, Curve, Measurement, Tolerance
from validation.measures import bin_means, rms_error
from validation.scenes import between_plates, between_walls

GAP = 0.04
SPEED = 0.05
START_UP_SPEED = 2.0
"""m/s, at which the sliding plate, and not the frame, limits the step."""
VISCOSITY = 0.004
DIFFUSION_TIME = GAP**2 / VISCOSITY
LIQUID = {"viscosity": VISCOSITY, "friction": 1}


def exact_speed(height: Array, time: float) -> Array:
    """As shares of the plate's speed, at shares of the gap and of the diffusion time."""
    speed = height.copy()
    for mode in range(1, 40):
        wave = mode * np.pi
        speed += 2 * (-1) ** mode / wave * np.exp(-(wave**2) * time) * np.sin(wave * height)
    return speed


def compare(bake: Bake, frame: int, plate_speed: float) -> tuple[float, Curve]:
    particles = bake.particles(frame)
    time = float(bake.times[frame]) / DIFFUSION_TIME
    height, speed = particles.position[:, 2] / GAP, particles.velocity[:, 0] / plate_speed
    exact = exact_speed(height, time)
    means = bin_means(height, bake.cell_size / GAP / 2, speed, exact)
    curve = Curve(f"at {time:.3g} diffusion times", "z / gap", "speed / the plate's", *means)
    return rms_error(speed, exact, 1), curve


def steady_scene(cells: int) -> Scene:
    # At 25 frames a second. No step is longer than a frame, so the start has time to die away.
    return between_walls(GAP, cells, SPEED, seconds=2 * DIFFUSION_TIME, frames=20, liquid=LIQUID)


def measure_steady(bake: Bake) -> Measurement:
    error, curve = compare(bake, bake.last_frame, SPEED)
    return Measurement({"profile": error}, (curve,))


def start_up_scene(cells: int) -> Scene:
    return between_plates(
        GAP,
        cells,
        START_UP_SPEED,
        seconds=0.15 * DIFFUSION_TIME,
        frames=5,
        gravity=(0, 0, 0),
        liquid=LIQUID,
    )


def measure_start_up(bake: Bake) -> Measurement:
    (early, early_curve), (late, late_curve) = (
        compare(bake, at, START_UP_SPEED) for at in (1, bake.last_frame)
    )
    return Measurement({"early profile": early, "late profile": late}, (early_curve, late_curve))


PROFILE = "RMS over the particles, of the plate's speed"

CASES = (
    Case(
        name="couette",
        description="Steady shear between the domain's own walls. Particles within half a cell of "
        "such a wall move with the first cell, which makes the order 1.5.",
        reference="The straight profile",
        across="the gap",
        cells=(8, 16, 32),
        scene=steady_scene,
        measure=measure_steady,
        tolerances={"profile": Tolerance(PROFILE, (1.5, 0.55, 0.2), order=1.4)},
        quick=2,
    ),
    Case(
        name="couette_start_up",
        description="The same flow from rest, between colliders that lie off the grid's lines. "
        "The error is that of the step, which the sliding plate limits.",
        reference="The exact Fourier series",
        across="the gap",
        cells=(8, 16, 32),
        scene=start_up_scene,
        measure=measure_start_up,
        tolerances={
            "early profile": Tolerance(PROFILE, (3.4, 2, 0.95), order=0.85),
            "late profile": Tolerance(PROFILE, (1.3, 0.7, 0.35), order=0.85),
        },
    ),
)
