"""Surface tension and wetting are as accurate as docs/materials.md says."""

import os
from pathlib import Path

import numpy as np
import pytest
from tanks import CELL, FAR, GRAVITY, WEIGHTLESS, Baked, ball, box, cylinder, metres, probe, tank

from validation.cases.drops import cap_of, sessile_case
from validation.runs import Run, Settings, perform


@pytest.mark.parametrize("centre", [[8, 8, 8], [8.5, 8.3, 7.8]])
def test_a_drop_of_four_cells_radius_has_laplaces_pressure(tmp_path, centre):
    tables = {"liquid": {"surface_tension": 0.5}, "probe": [probe("p", "pressure", centre)]}
    baked = Baked(tmp_path, tank([16, 16, 16], 12, ball(centre, 4), forces=WEIGHTLESS, **tables))
    assert baked.probes()["p"][1:].mean() == pytest.approx(2 * 0.5 / (4 * CELL), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [30, 75, 110, 150])
def test_a_contact_angle_is_within_six_degrees_at_a_radius_of_eight_cells(tmp_path, degrees):
    limit = 100 * 6 / degrees
    run = Run(sessile_case("drop", degrees, (limit,) * 3), 8)
    result = perform(run, Settings(Path(os.environ["UNDINE"]), tmp_path))
    assert not result.faults
    assert result.measurement.errors["angle"] < limit


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [30, 150])
def test_it_is_within_seven_where_the_wall_lies_worst_in_its_cell(tmp_path, monkeypatch, degrees):
    monkeypatch.setattr("validation.cases.drops.plate_height", lambda cell: 2.6 * cell)
    case = sessile_case("drop", degrees, (100,) * 3)
    assert case.measure(Baked(tmp_path, case.scene(8))).errors["angle"] * degrees / 100 < 7


def drop_on_slanted_wall(folder, degrees, radius):
    """Bakes 0.24 s of a weightless drop of water that starts in its true shape.

    It has the volume of half a ball of 2 mm, whose `radius` is given in cells. Returns its angle,
    and its drift and its root mean square speed in m/s, over the second half of that time.
    """
    normal = np.array([0.416, 0.073, 0.906])
    normal /= np.linalg.norm(normal)
    foot = np.array([0.806, 0.802, 0.504])
    sphere = 0.2 * cap_of(np.radians(degrees))[0]
    drop = ball(foot - sphere * np.cos(np.radians(degrees)) * normal, sphere)
    wall = cylinder(foot - FAR * normal, foot, FAR, contact_angle=degrees)
    tables = {"collider": [wall], "liquid": {"preset": "water"}, "forces": WEIGHTLESS}
    scene = tank([1.6, 1.6, 1.2], 12, drop, time={"fps": 50}, **tables)
    baked = Baked(folder, scene, "--set", f"domain.voxels_per_meter={radius / 0.002}")
    centres = np.array([baked.positions(frame).mean(axis=0) for frame in range(6, 13)])
    angles = np.linspace(10, 175, 331)
    height = ((centres - foot) @ normal).mean() / 0.2
    squares = [(baked.velocities(frame) ** 2).sum(axis=1).mean() for frame in range(6, 13)]
    return (
        np.interp(height, cap_of(np.radians(angles))[1], angles),
        CELL * np.linalg.norm(centres[-1] - centres[0]) / 0.12,
        np.sqrt(np.mean(squares)),
    )


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [60, 90, 130])
def test_a_drop_keeps_its_angle_and_its_place_on_a_slanted_wall(tmp_path, degrees):
    angle, drift, stirring = drop_on_slanted_wall(tmp_path, degrees, 8)
    assert angle == pytest.approx(degrees, abs=2.5)
    assert drift < 0.005
    assert stirring < 0.015
    if degrees == 130:  # It stirs the most.
        assert drop_on_slanted_wall(tmp_path, degrees, 12)[2] < stirring


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.15, 0.3, 0.45, 0.6])
def test_a_drop_hangs_still_wherever_in_a_cell_its_ceiling_lies(tmp_path, share):
    """The cells are a third of a millimetre, and `share` of the ceiling's own is open."""
    height = (15 + share) / 30
    ceiling = box([-FAR, -FAR, height], [FAR, FAR, FAR], contact_angle=70)
    tables = {"collider": [ceiling], "liquid": {"preset": "water"}, "time": {"fps": 100}}
    scene = tank([1.2, 1.2, 0.7], 16, ball([0.6, 0.6, height], 0.23), **tables)
    baked = Baked(tmp_path, scene, "--set", "domain.voxels_per_meter=3000")
    assert baked.positions()[:, 2].min() > height - 0.25
    assert baked.rms_speed() < 0.007


@pytest.mark.parametrize("spin", [0, 2])
def test_a_thick_drop_keeps_its_angular_momentum_while_it_grows_round(tmp_path, spin):
    """Its long axis is slanted to the grid, whose errors would exert a torque."""
    centre = [14.2, 14.1, 13.7]
    egg = {"ellipsoid": {"center": [0, 0, 0], "radii": metres([7.3, 7.3, 9.6])}}
    egg |= {"rotate": [30, 20, 0], "translate": metres(centre)}
    push = {"keyframes": [{"time": 0.04, "value": spin}, {"time": 0.08, "value": 0}]}
    stir = {"kind": "vortex", "at": metres(centre), "direction": [0, 0, 1], "strength": push}
    liquid = {"surface_tension": 200, "viscosity": 0.5}
    scene = tank([28, 28, 28], 12, egg, liquid=liquid, forces=WEIGHTLESS, field=[stir])
    baked = Baked(tmp_path, scene)

    def rate(frame):
        arms = CELL * (baked.positions(frame) - centre)
        return np.cross(arms, baked.velocities(frame)).mean(axis=0) / (0.4 * (8 * CELL) ** 2)

    assert rate(12) == pytest.approx(rate(2), abs=0.05)


@pytest.mark.parametrize("tension", [0, 0.05])
def test_a_drop_that_a_wind_holds_up_stays_in_its_place(tmp_path, tension):
    wind = {"kind": "wind", "strength": GRAVITY, "direction": [0, 0, 1]}
    tables = {"liquid": {"surface_tension": tension}, "field": [wind]}
    baked = Baked(tmp_path, tank([24, 24, 24], 12, ball([12, 12, 12], 4), **tables))
    assert baked.positions().mean(axis=0) == pytest.approx([12, 12, 12], abs=0.1)
