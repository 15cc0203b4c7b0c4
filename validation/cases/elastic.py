"""An Oldroyd-B liquid between plates."""

from __future__ import annotations

import numpy as np

from validation.bake import Array, Bake, Scene, read_columns
from validation.case import Case, Curve, Measurement, Tolerance
from validation.measures import bin_means, rms_error
from validation.scenes import between_plates, between_walls

GAP = 0.04
DENSITY = 1000.0
VISCOSITY = 1e-3
POLYMER_RATIO = 0.75
RELAXATION_TIME = 0.5
DRIVE = 0.2
SHEAR_RATE = 3.0


def liquid(viscosity: float) -> dict[str, object]:
    memory = {"relaxation_time": RELAXATION_TIME, "polymer_ratio": POLYMER_RATIO}
    return {"density": DENSITY, "viscosity": viscosity, "friction": 1, "memory": memory}


def start_up_speed(height: Array, time: Array | float) -> Array:
    """m/s, at metres and seconds that broadcast together (Waters and King 1970).

    Each sine's amplitude is a damped oscillator, which starts from rest with the drive's
    acceleration and ends at its share of the parabola.
    """
    speed: Array = DRIVE * height * (GAP - height) / (2 * VISCOSITY) + 0 * np.asarray(time)
    for mode in range(1, 200, 2):
        wave = mode * np.pi / GAP
        push, rate = 4 * DRIVE / (mode * np.pi), VISCOSITY * wave**2
        terms = [1, 1 / RELAXATION_TIME + (1 - POLYMER_RATIO) * rate, rate / RELAXATION_TIME]
        first, second = np.roots(terms).astype(complex)
        share = (push + second * push / rate) / (first - second)
        lack = share * np.exp(first * time) - (push / rate + share) * np.exp(second * time)
        speed = speed + lack.real * np.sin(wave * height)
    return speed


def start_up_scene(cells: int) -> Scene:
    return between_plates(
        GAP,
        cells,
        0,
        seconds=4 * RELAXATION_TIME,
        frames=20,
        gravity=(DRIVE, 0, 0),
        liquid=liquid(VISCOSITY),
    )


def measure_start_up(bake: Bake) -> Measurement:
    frames = [bake.particles(frame) for frame in range(bake.last_frame + 1)]
    mean = np.array([particles.velocity[:, 0].mean() for particles in frames])
    heights = GAP * (np.arange(200) + 0.5) / 200
    exact = start_up_speed(heights, bake.times[:, None]).mean(axis=1)
    peak = int(exact.argmax())
    height, speed = frames[peak].position[:, 2], frames[peak].velocity[:, 0]
    profile = start_up_speed(height, float(bake.times[peak]))
    means = bin_means(height / GAP, bake.cell_size / GAP / 2, speed, profile)
    errors = {
        "mean speed": rms_error(mean, exact, float(exact.max())),
        "profile": rms_error(speed, profile, float(profile.max())),
    }
    curves = (
        Curve(
            "mean speed", "time / relaxation time", "m/s", bake.times / RELAXATION_TIME, mean, exact
        ),
        Curve("at the overshoot", "z / gap", "m/s", *means),
    )
    return Measurement(errors, curves)


THICK = 0.02
"""m²/s, at which inertia soon stops mattering."""


def shear_scene(cells: int) -> Scene:
    return between_walls(
        GAP,
        cells,
        SHEAR_RATE * GAP,
        seconds=12 * RELAXATION_TIME,
        frames=2,
        liquid=liquid(THICK),
        output={"fields": ["stress"]},
    )


def measure_shear(bake: Bake) -> Measurement:
    cells = read_columns(bake.export_fields(bake.last_frame))
    shear = DENSITY * THICK * SHEAR_RATE
    normal = 2 * RELAXATION_TIME * POLYMER_RATIO * shear * SHEAR_RATE
    first = cells["stress.xx"] - cells["stress.zz"]
    second = cells["stress.zz"] - cells["stress.yy"]
    ones = np.ones_like(first)
    errors = {
        "first difference": rms_error(first, normal * ones, normal),
        "second difference": rms_error(second, 0 * ones, normal),
        "shear stress": rms_error(cells["stress.zx"], shear * ones, shear),
    }
    means = bin_means(cells["z"] / GAP, bake.cell_size / GAP, first, normal * ones)
    return Measurement(errors, (Curve("first normal stress difference", "z / gap", "Pa", *means),))


CASES = (
    Case(
        name="oldroyd_b_start_up",
        description="A channel flow starts from rest, overshoots and rings. Its walls lie off the "
        "grid's lines, and the elastic limit shrinks the step with the cell size.",
        reference="Waters and King 1970",
        across="the gap",
        cells=(8, 16, 32),
        scene=start_up_scene,
        measure=measure_start_up,
        tolerances={
            "mean speed": Tolerance("RMS over time, of its peak", (12, 6, 2.9), order=0.85),
            "profile": Tolerance("RMS over the particles, of its peak", (12, 6.5, 3.4), order=0.85),
        },
    ),
    Case(
        name="normal_stress",
        description="Steady shear at a Weissenberg number of 1.5. Only the upper-convected term "
        "gives a normal stress. The elastic limit shrinks the step with the cell size.",
        reference="Twice the relaxation time, times the polymer's viscosity and the rate squared",
        across="the gap",
        cells=(8, 16, 32),
        scene=shear_scene,
        measure=measure_shear,
        tolerances={
            "first difference": Tolerance("RMS over the cells", (4.5, 2.3, 1.2), order=0.9),
            "second difference": Tolerance("RMS, of the first; it should be 0", (0.05, 0.05, 0.05)),
            "shear stress": Tolerance("RMS over the cells", (0.05, 0.05, 0.05)),
        },
    ),
)
