"""Walls that cut the grid are as good as those on its lines: solids, thin shells and sheets."""

import numpy as np
import pytest
from tanks import (
    CELL_VOLUME,
    FAR,
    GRAVITY,
    WEIGHTLESS,
    Baked,
    ball,
    box,
    box_obj,
    cylinder,
    metres,
    pool,
    sheet,
    tank,
)
from test_command import frame_files, undine


def plate(thickness, **keys):
    """Its upper face is z = 0."""
    if thickness == 0:
        return sheet([-300, -300, 0], [600, 0, 0], [0, 600, 0], **keys)
    return box([-300, -300, -thickness], [300, 300, 0], **keys)


def turned_obj(outline):
    """The OBJ text of an outline of (radius, height) in cells, turned about z."""
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    lines = [
        "v {} {} {}".format(*metres([radius * np.cos(angle), radius * np.sin(angle), height]))
        for radius, height in outline
        for angle in angles
    ]
    for first in range(1, 64 * (len(outline) - 1), 64):
        for step in range(64):
            a, b = first + step, first + (step + 1) % 64
            lines.append(f"f {a} {b} {b + 64} {a + 64}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("thickness", "degrees", "heading", "cfl"),
    [
        (300, 7, 0, 2),
        (300, 25, 30, 2),
        (300, 12, 40, 0.5),
        (0, 7, 0, 2),
        (0.5, 25, 30, 2),
        (1.5, 40, 75, 2),
    ],
)
def test_a_patch_on_a_smooth_slope_gains_g_sin_angle(tmp_path, thickness, degrees, heading, cfl):
    """By the last frame it has spread into a film."""
    tilt, turn = np.radians([degrees, heading])
    place = {"rotate": [0, degrees, heading], "translate": metres([50, 50, 70])}
    tables = {"collider": [plate(thickness, **place)], "numerics": {"cfl": cfl}}
    baked = Baked(
        tmp_path, tank([150, 150, 110], 8, box([-4, -4, 0], [4, 4, 4], **place), **tables)
    )
    downhill = [np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), -np.sin(tilt)]
    speeds = baked.series("momentum") @ downhill / (1000 * baked.series("volume"))
    assert speeds[2:] / (GRAVITY * baked.times[2:]) == pytest.approx(np.sin(tilt), abs=0.01)


@pytest.mark.parametrize(
    ("depth", "radius"), [(3.8, 25), (4.25, 25), (4.5, 25), (3.5, 60), (3.6, 40)]
)
def test_a_shallow_puddle_on_a_curved_bed_is_nearly_still(tmp_path, depth, radius):
    bowl = ball([16.2, 15.9, 1.3 + radius], radius, invert=True)
    assert Baked(tmp_path, tank([32, 32, 16], 72, pool(depth), collider=[bowl])).rms_speed() < 0.003


@pytest.mark.slow
@pytest.mark.parametrize(("cells_per_metre", "most"), [(150, 3e-4), (300, 1.5e-4)])
def test_glycerin_on_a_beach_stirs_less_on_a_finer_grid(tmp_path, cells_per_metre, most):
    """It starts level, so its edge first draws back to its contact angle."""
    beach = box([-FAR] * 3, [FAR, FAR, 0], rotate=[0, -20, 0], translate=metres([0, 0, -0.5]))
    scene = tank([16, 6, 10], 96, pool(4.37), collider=[beach], liquid={"preset": "glycerin"})
    baked = Baked(tmp_path, scene, "--set", f"domain.voxels_per_meter={cells_per_metre}")
    assert baked.rms_speed() < most


@pytest.mark.parametrize("wall", [0, 0.5], ids=["sheet", "shell"])
def test_stirred_water_keeps_its_spin_in_a_thin_glass(tmp_path, wall):
    outside = [(9, -9), (9 + wall, -9), (9 + wall, 20)] if wall else []
    (tmp_path / "glass.obj").write_text(turned_obj([*outside, (9, 20), (9, -9)]))
    axis = [12.3, 12.1, 0]
    push = {"keyframes": [{"time": 0.2, "value": 2}, {"time": 0.25, "value": 0}]}
    tables = {
        "field": [{"kind": "vortex", "at": metres(axis), "direction": [0, 0, 1], "strength": push}],
        "collider": [{"mesh": "glass.obj", "translate": metres(axis)}],
    }
    water = cylinder(axis, [12.3, 12.1, 6], 8.95)
    baked = Baked(tmp_path, tank([24, 24, 12], 30, water, **tables))
    first, last = (
        np.cross(baked.positions(frame) - axis, baked.velocities(frame))[:, 2].mean()
        for frame in (6, 30)
    )
    assert 0.9 < last / first < 1.01


@pytest.mark.parametrize("tilt", [20, 35, 50])
@pytest.mark.parametrize(
    "height", [0.26, *(pytest.param(h, marks=pytest.mark.slow) for h in (0.62, 0.92))]
)
@pytest.mark.parametrize("times", [1, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("thickness", [0, pytest.param(3, marks=pytest.mark.slow)])
def test_a_layer_slides_off_a_slanted_edge(tmp_path, tilt, height, times, thickness):
    place = {"rotate": [0, tilt, 0], "translate": metres([20, 0, 30 + height])}
    along = np.array([np.cos(np.radians(tilt)), 0, -np.sin(np.radians(tilt))])
    layer = box([-16, -FAR, 0], [-4, FAR, 2], velocity=list(2 * along), **place)
    chute = sheet([-20, -FAR, 0], [20, 0, 0], [0, 2 * FAR, 0], **place)
    if thickness:
        chute = box([-20, -FAR, -thickness], [0, FAR, 0], **place)
    tables = {"collider": [chute], "forces": WEIGHTLESS, "sides": {"y": "periodic"}}
    finer = ("--set", f"domain.voxels_per_meter={100 * times}")
    leaving = (
        Baked(tmp_path, tank([52, 8 / times, 50], 3, layer, **tables), *finer)
        .velocities()
        .mean(axis=0)
    )
    speed = np.linalg.norm(leaving)
    assert speed == pytest.approx(2, rel=0.05)
    assert np.degrees(np.arccos(leaving @ along / speed)) < 15 / np.sqrt(times)


def test_a_drop_under_a_sheet_takes_nothing_from_the_stream_above(tmp_path):
    place = {"rotate": [0, 20, 0], "translate": metres([16, 8, 12])}
    along = np.array([np.cos(np.radians(20)), 0, -np.sin(np.radians(20))])
    stream = box([-12, -6, 0], [4, 6, 3], velocity=(0.4 * along).tolist(), **place)
    drop = box([-1, -1, -0.6], [1, 1, 0], **place)
    tables = {"collider": [plate(0, **place)], "forces": WEIGHTLESS}
    baked = Baked(tmp_path, tank([32, 16, 24], 3, stream, drop, **tables))
    is_under = (baked.positions() - [16, 8, 12]) @ np.cross(along, [0, 1, 0]) < 0
    assert is_under.any()
    assert np.abs(baked.velocities()[is_under]).max() < 0.02


def resumes_to_the_same_bytes(folder, scene, *stops):
    whole = Baked(folder, scene)
    broken = Baked(folder, scene, "--frames", stops[0])
    for frames in (*stops[1:], whole.last_frame):
        words = ("--out", broken.cache, "--resume", "--frames", frames, "--threads", 2)
        undine("run", folder / "scene.json", "--backend", "cpu", *words)
    return frame_files(broken.cache) == frame_files(whole.cache)


def test_a_drop_that_passes_a_sheet_resumes_to_the_same_bytes(tmp_path):
    """The sheet comes into the active bricks and leaves them, while a solid stays in them."""
    ramp = box([-FAR, -FAR, -9], [400, FAR, 3.3], rotate=[2, 0, 0])
    fin = sheet([50.3, 13.2, 0], [6, 1, 0], [0, 0, 12])
    drop = ball([8, 8, 7.5], 4, velocity=[2, 0, 0])
    scene = tank([128, 16, 16], 12, drop, collider=[ramp, fin])
    assert resumes_to_the_same_bytes(tmp_path, scene, 2, 5, 8, 10)


def test_a_wave_in_a_thin_tub_resumes_to_the_same_bytes(tmp_path):
    """It spills over the rim, so that the wall's two sides get wet and dry by turns."""
    (tmp_path / "tub.obj").write_text(box_obj([-7, -5, -3], [7, 5, 3], has_lid=False))
    place = {"rotate": [4, 9, 25], "translate": metres([12, 12, 9])}
    water = box([-6.9, -4.9, -2.9], [-1, 4.9, 8], **place)
    scene = tank([24, 24, 24], 8, water, collider=[{"mesh": "tub.obj", **place}])
    assert resumes_to_the_same_bytes(tmp_path, scene, 2, 5)


def test_a_piston_wider_than_its_bore_pushes_only_on_the_bore(tmp_path):
    bore = cylinder([6.2, 5.9, -99], [6.2, 5.9, 99], 4.5, invert=True)
    keys = [{"time": 0}, {"time": 1, "translate": [0, 0, 0.2]}]
    piston = box([-FAR, -FAR, -FAR], [FAR, FAR, 2.3], keyframes=keys)
    scene = tank([12, 12, 24], 6, pool(14), collider=[piston, bore], output={"loads": True})
    baked = Baked(tmp_path, scene)
    assert baked.velocities()[:, 2].mean() == pytest.approx(0.2, rel=0.02)
    weight = 1000 * GRAVITY * np.pi * 4.5**2 * (14 - 2.3) * CELL_VOLUME
    assert baked.stats[-1]["loads"][0]["force"][2] == pytest.approx(-weight, rel=0.04)


def test_a_jet_fills_the_throat_of_a_nozzle(tmp_path):
    bore = [(6, -9), (6, 6), (3, 20), (3, 26)]
    outline = [*bore, *[(radius + 3, height) for radius, height in bore[::-1]], bore[0]]
    (tmp_path / "nozzle.obj").write_text(turned_obj(outline))
    foot = [10.2, 9.9, 0]
    pump = cylinder(foot, [10.2, 9.9, 3], 6, mode="inflow", velocity=[0, 0, 0.8])
    tables = {"collider": [{"mesh": "nozzle.obj", "translate": metres(foot)}]}
    sides = {"x": "open", "y": "open", "z": ["wall", "open"]}
    baked = Baked(tmp_path, tank([20, 20, 30], 9, pump, sides=sides, **tables))
    in_throat = abs(baked.positions()[:, 2] - 24.5) < 1
    assert baked.velocities()[in_throat, 2].mean() == pytest.approx(3.2, rel=0.05)


def test_an_inflow_slides_along_a_thin_pipe_under_water(tmp_path):
    (tmp_path / "pipe.obj").write_text(turned_obj([(2.5, -6), (2.5, 9)]))
    place = {"rotate": [0, 70, 0], "translate": metres([0, 6, 3.5])}
    velocity = [0.2 * np.sin(np.radians(70)), 0, 0.2 * np.cos(np.radians(70))]
    pump = cylinder([0, 0, -4], [0, 0, 4], 2.49, mode="inflow", velocity=velocity, **place)
    tables = {"collider": [{"mesh": "pipe.obj", **place}], "output": {"loads": True}}
    last = Baked(tmp_path, tank([20, 12, 16], 8, pool(10), pump, **tables)).stats[-1]
    assert np.linalg.norm(last["loads"][0]["force"]) < 0.1 * 1000 * GRAVITY * last["volume"]
    assert last["occupied_volume"] == pytest.approx(last["volume"], rel=0.02)


@pytest.mark.parametrize(
    "liquid",
    [
        *({"preset": preset} for preset in ("oil", "glycerin", "honey")),
        *(
            pytest.param({"preset": preset}, marks=pytest.mark.slow)
            for preset in ("mud", "toothpaste")
        ),
        pytest.param({"viscosity": 100, "friction": 1}, marks=pytest.mark.slow),
    ],
)
def test_a_light_cup_of_thick_liquid_falls_with_gravity(tmp_path, liquid):
    (tmp_path / "cup.obj").write_text(turned_obj([(0, 0), (5, 0), (5, 8)]))
    cup = {"mesh": "cup.obj", "mass": 0.05, "translate": metres([8, 8, 25.3])}
    drink = cylinder([8, 8, 25.3], [8, 8, 31.3], 4.97)
    baked = Baked(tmp_path, tank([16, 16, 40], 4, drink, collider=[cup], liquid=liquid))
    fall = -baked.stats[-1]["bodies"][0]["velocity"][2]
    assert fall == pytest.approx(GRAVITY * baked.times[-1], rel=0.02)
    assert "bodies_unsettled" not in baked.events()


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_cup_of_no_thickness_that_is_a_sequence_and_also_tilts_loses_nothing(tmp_path, seed):
    for frame in range(2):
        (tmp_path / f"cup.{frame}.obj").write_text(turned_obj([(0, 0), (5, 0), (6.2, 12)]))
    keys = [
        {"time": 0, "translate": metres([10, 12, 5]), "rotate": [0, 0, 0]},
        {"time": 1, "translate": metres([27, 12, 7]), "rotate": [0, 15, 0]},
    ]
    cup = {"mesh_sequence": "cup.#.obj", "keyframes": keys}
    drink = cylinder([10, 12, 5.1], [10, 12, 10], 4.8)
    scene = tank([40, 24, 28], 30, drink, collider=[cup], particles={"seed": seed})
    assert Baked(tmp_path, scene).positions()[:, 2].min() > 5.5
