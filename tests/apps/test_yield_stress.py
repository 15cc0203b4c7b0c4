"""Liquids with a yield stress, beside slanted and turning walls, and round floating bodies."""

import numpy as np
import pytest
from tanks import CELL, FAR, GRAVITY, WEIGHTLESS, Baked, ball, box, cylinder, metres, pool, tank

from tests.manual_tables import manual_table

pytestmark = pytest.mark.slow


def bingham(yield_stress, consistency):
    law = {"model": "bingham", "yield_stress": yield_stress, "consistency": consistency}
    return {"density": 1000, "friction": 1, "rheology": law}


def test_a_viscometer_whose_gap_is_partly_unyielded_has_the_torque_of_reiner_and_riwlin(tmp_path):
    axis, bob, yielded, stress, consistency = [16, 16, 0], 6.7, 11.3, 500, 20
    spin = stress / (2 * consistency) * ((yielded / bob) ** 2 - 1 - 2 * np.log(yielded / bob))
    keys = [{"time": time, "rotate": [0, 0, np.degrees(spin * time)]} for time in (0, 1)]
    ends = [0, 0, -FAR], [0, 0, FAR]
    colliders = [
        cylinder(*ends, bob, translate=metres(axis), keyframes=keys),
        cylinder(*ends, 15.3, translate=metres(axis), invert=True),
    ]
    tables = {"liquid": bingham(stress, consistency), "forces": WEIGHTLESS, "collider": colliders}
    scene = tank([32, 32, 8], 8, pool(FAR), sides={"z": "periodic"}, **tables)
    baked = Baked(tmp_path, scene | {"output": {"loads": True}})
    torque = 2 * np.pi * stress * yielded**2 * 8 * CELL**3
    assert not [code for code in baked.events() if code.startswith("retry")]
    assert -baked.stats[-1]["loads"][0]["torque"][2] == pytest.approx(torque, rel=0.05)


@pytest.mark.parametrize("shift", [0.35, 0.47, 0.6, 0.72])
def test_a_plug_slides_down_a_slope_wherever_in_a_cell_the_slope_lies(tmp_path, shift):
    """Each side is periodic, so a stack of slabs with a gradient of 1/2 is one endless slope."""
    angle, depth, sheared, consistency = np.arctan(0.5), 12, 6, 200
    drive = 1000 * GRAVITY * np.sin(angle)

    def layers(low, high):
        place = [metres([0, 0, 24 * k + shift]) for k in range(-1, 4)]
        turn = [0, np.degrees(angle), 0]
        return [box([-FAR, -FAR, low], [FAR, FAR, high], rotate=turn, translate=at) for at in place]

    tables = {
        "liquid": bingham(drive * (depth - sheared) * CELL, consistency),
        "collider": layers(-5, 0),
        "air": {"enabled": False},
    }
    sides = dict.fromkeys("xyz", "periodic")
    baked = Baked(tmp_path, tank([48, 8, 24], 12, *layers(0, depth), sides=sides, **tables))
    speeds = baked.velocities() @ [np.cos(angle), 0, -np.sin(angle)]
    plug = drive * (sheared * CELL) ** 2 / (2 * consistency)
    assert np.quantile(speeds, 0.8) == pytest.approx(plug, rel=0.1)


@pytest.mark.parametrize(("number", "is_held"), [(0.2, True), (0.1, False)])
def test_paste_holds_a_ball_above_the_critical_yield_number(tmp_path, number, is_held):
    """Y = 3 τ / (2 R g Δρ) is critical at 0.143 (Beris et al. 1985)."""
    radius, stress = 2.5, 80
    density = 1000 + 3 * stress / (2 * radius * CELL * GRAVITY * number)
    stone = ball([10.2, 10, 13.4], radius, density=density)
    scene = tank([20, 20, 26], 12, pool(22.5), collider=[stone], liquid=bingham(stress, 10))
    speeds = [-row["bodies"][0]["velocity"][2] for row in Baked(tmp_path, scene).stats[6:]]
    assert max(np.abs(speeds)) < 1e-4 if is_held else min(speeds) > 0.01


@pytest.mark.parametrize("depth", [0.75e-3, 1e-3, 1.5e-3])
def test_coating_chocolate_runs_off_an_upright_wall_only_above_its_coat(tmp_path, depth):
    """The yield stress bears the weight of the coat. A deeper film has a plug that is as thick."""
    (row,) = (row for row in manual_table("materials.md", "`preset`") if "coating" in row[0])
    weight, cell = 1250 * GRAVITY, 1e-3 / 16
    coat = 10 / weight
    assert f"a coat of {1000 * coat:.1f} mm" in row[-1]
    sides = {"y": "periodic", "z": "periodic"}
    scene = {
        "time": {"frames": 24, "fps": 100},
        "domain": {
            "max": [32 * cell, 8 * cell, 8 * cell],
            "voxels_per_meter": 1 / cell,
            "sides": sides,
        },
        "liquid": {"preset": "coating_chocolate"},
        "emitter": [{"box": {"min": [0, 0, 0], "max": [depth, 1, 1]}}],
        "output": {"lossless": True},
    }
    speed = -Baked(tmp_path, scene).velocities()[:, 2].min()
    plug = depth - np.sqrt(2 * 1.5 * speed / weight)
    assert plug == pytest.approx(min(depth, coat), abs=0.02e-3)
