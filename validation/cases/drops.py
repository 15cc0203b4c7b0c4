"""Weightless drops, which surface tension alone shapes."""

from __future__ import annotations

import numpy as np

from validation.bake import Array, Bake, Scene
from validation.case import Case, Curve, Measurement, Tolerance
from validation.measures import bin_means, damped_wave, relative_error
from validation.potential_drop import ring
from validation.scenes import FAR, box, scene

RADIUS = 0.004
DENSITY = 1000.0
TENSION = 0.07
STRETCH = 1.08
RAYLEIGH_PERIOD = 2 * np.pi * np.sqrt(DENSITY * RADIUS**3 / (8 * TENSION))
FRAMES_IN_A_PERIOD = 16


def ringing_scene(cells: int) -> Scene:
    cell = RADIUS / cells
    side = (2 * np.ceil(STRETCH * cells) + 8) * cell
    centre = side / 2 + cell * np.array([0.3, 0.1, 0.2])
    radii = RADIUS * np.array([STRETCH**-0.5, STRETCH**-0.5, STRETCH])
    return scene(
        high=(side, side, side),
        cell_size=cell,
        sides={},
        seconds=2 * RAYLEIGH_PERIOD,
        frames=2 * FRAMES_IN_A_PERIOD,
        gravity=(0, 0, 0),
        fill={"ellipsoid": {"center": centre.tolist(), "radii": radii.tolist()}},
        liquid={"density": DENSITY, "surface_tension": TENSION},
        probe=[{"name": "middle", "kind": "pressure", "at": centre.tolist()}],
    )


def measure_ringing(bake: Bake) -> Measurement:
    positions = [bake.particles(frame).position for frame in range(bake.last_frame + 1)]
    stretch = np.array([points.var(axis=0) @ (-0.5, -0.5, 1) for points in positions])
    interval = float(bake.times[1])
    period, kept = damped_wave(stretch, interval, FRAMES_IN_A_PERIOD // 4)
    time_scale = np.sqrt(DENSITY * RADIUS**3 / TENSION)
    exact, exact_pressure = ring(STRETCH, interval / time_scale, len(stretch))
    exact_period, exact_kept = damped_wave(exact, interval, FRAMES_IN_A_PERIOD // 4)
    pressure = float(bake.probes()["middle"][1:].mean())
    drift = np.linalg.norm(positions[-1].mean(axis=0) - positions[0].mean(axis=0))
    errors = {
        "period": relative_error(period, exact_period),
        "damping": relative_error(kept, exact_kept),
        "pressure": relative_error(pressure, exact_pressure[1:].mean() * TENSION / RADIUS),
        "drift": 100 * float(drift) / RADIUS,
    }
    periods = bake.times / exact_period
    shares = (stretch / stretch[0], exact / exact[0])
    curve = Curve("stretch", "periods", "of the first", periods, *shares)
    return Measurement(errors, (curve,))


def cap_of(angle: Array | float) -> tuple[Array, Array]:
    """For a cap that holds half a unit ball: its sphere's radius, and its centroid's height."""
    rise = 1 - np.cos(angle)
    radius = (2 / (rise**2 * (3 - rise))) ** (1 / 3)
    return radius, radius * rise * (4 - rise) / (4 * (3 - rise))


def plate_height(cell: float) -> float:
    return 2.3 * cell


def sessile_case(name: str, degrees: float, limits: tuple[float, float, float]) -> Case:
    def sessile_scene(cells: int) -> Scene:
        cell = RADIUS / cells
        side = np.ceil(4.2 * cells) * cell
        plate = plate_height(cell)
        return scene(
            high=(side, side, (np.ceil(1.6 * cells) + 6) * cell),
            cell_size=cell,
            sides={},
            seconds=3 * RAYLEIGH_PERIOD,  # A drop that beads up bounces for two.
            frames=1,
            gravity=(0, 0, 0),
            fill={"sphere": {"center": (side / 2, side / 2, plate), "radius": RADIUS}},
            liquid={"density": DENSITY, "surface_tension": TENSION, "viscosity": 2e-4},
            collider=[box((-FAR, -FAR, -FAR), (FAR, FAR, plate), contact_angle=degrees)],
        )

    def measure(bake: Bake) -> Measurement:
        points = bake.particles(bake.last_frame).position
        height = (points[:, 2] - plate_height(bake.cell_size)) / RADIUS
        angles = np.radians(np.linspace(5, 179, 700))
        angle = float(np.degrees(np.interp(height.mean(), cap_of(angles)[1], angles)))
        # A full disc's mean squared distance from its middle is half its radius squared.
        squares = ((points[:, :2] - points[:, :2].mean(axis=0)) ** 2).sum(axis=1) / RADIUS**2
        layers, spread = bin_means(height, bake.cell_size / RADIUS, squares)
        radius = cap_of(np.radians(degrees))[0]
        middle = -radius * np.cos(np.radians(degrees))
        exact = np.sqrt(np.maximum(radius**2 - (layers - middle) ** 2, 0))
        curve = Curve("outline", "height / R", "radius / R", layers, np.sqrt(2 * spread), exact)
        return Measurement({"angle": relative_error(angle, degrees)}, (curve,))

    return Case(
        name=name,
        description=f"Half a ball of thick liquid settles on a plate with a contact angle of "
        f"{degrees:g} degrees, which lies off the grid's lines.",
        reference="The spherical cap of Young's angle",
        across="the first radius",
        cells=(5, 8, 12),
        scene=sessile_scene,
        measure=measure,
        tolerances={"angle": Tolerance("Of the cap with the same centre of mass", limits)},
    )


CASES = (
    Case(
        name="oscillating_drop",
        description="An inviscid drop, 8% longer than round, rings for two periods.",
        reference="Potential flow by a spectral method, which is Rayleigh's (1879) at a small "
        "amplitude",
        across="the radius",
        cells=(6, 10, 18),
        scene=ringing_scene,
        measure=measure_ringing,
        tolerances={
            "period": Tolerance("Of the stretch along z", (8, 2, 0.5), order=1.6),
            "damping": Tolerance("Amplitude lost or gained in a period", (3, 2.5, 1)),
            "pressure": Tolerance("The mean at the middle", (1.6, 0.8, 0.4), order=1.6),
            "drift": Tolerance("Of the centre of mass, in radii", (0.05, 0.05, 0.05)),
        },
    ),
    sessile_case("sessile_drop", 60, (3, 1.5, 1.5)),
    sessile_case("beaded_drop", 130, (7, 4, 3.5)),
)
