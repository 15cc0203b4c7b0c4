"""Emitters and outflows with a keyed switch, and emitters that aim with their objects."""

import math

import numpy as np
import pytest
from tanks import (
    CELL,
    CELL_VOLUME,
    WEIGHTLESS,
    Baked,
    ball,
    box,
    cylinder,
    inflow,
    metres,
    pool,
    scene_file,
    sheet,
    tank,
)
from test_command import undine

slow = pytest.mark.slow
# On for 0.013 + 0.003 + 0.05 s. One pulse lies within a frame, and no switch is at a frame's end.
PULSES = [(0, False), (0.011, True), (0.024, False), (0.03, True), (0.033, False)]
PULSES += [(0.07, True), (0.12, False)]
SECONDS_ON = 0.066


def keyed(pairs):
    return {"keyframes": [{"time": time, "value": value} for time, value in pairs]}


def given(bake):
    """The volume that was emitted, in cells."""
    return bake.series("emitted").sum() / CELL_VOLUME


def sprinkler(centre, radius, speed, **keys):
    return ball(centre, radius, mode="inflow", normal_speed=speed, **keys)


@pytest.mark.parametrize("numerics", [{}, pytest.param({"substeps": 7}, marks=slow)])
def test_a_switched_inflow_gives_its_rate_times_its_time_on(tmp_path, numerics):
    tap = ball([8, 8, 8], 4, mode="inflow", rate=2e-3, enabled=keyed(PULSES))
    bake = Baked(tmp_path, tank([16] * 3, 4, tap, forces=WEIGHTLESS, numerics=numerics))
    assert given(bake) == pytest.approx(2e-3 * SECONDS_ON / CELL_VOLUME, abs=1 / 8)
    assert bake.series("emitted")[4] == 0


def test_a_switched_jet_gives_its_flux_times_its_time_on(tmp_path):
    jet = inflow([2, 2, 2], [4, 10, 10], [1, 0, 0], enabled=keyed(PULSES))
    bake = Baked(tmp_path, tank([24, 12, 12], 4, jet, forces=WEIGHTLESS))
    assert bake.stats[0]["particles"] == 0
    assert given(bake) == pytest.approx(64 * (2 + SECONDS_ON / CELL), rel=0.02)


def test_a_fill_happens_each_time_that_it_is_switched_on_and_resumes(tmp_path):
    shots = [(0, True), (0.01, False), (0.05, True), (0.06, False), (0.1, True)]
    gun = box([1, 2, 2], [5, 6, 6], velocity=[1.2, 0, 0], enabled=keyed(shots))
    scene = tank([32, 8, 8], 4, gun, forces=WEIGHTLESS)
    bake = Baked(tmp_path, scene)
    assert bake.series("emitted") / CELL_VOLUME == pytest.approx([64, 0, 64, 64, 0], abs=0.5)

    run = ("run", scene_file(tmp_path, scene), "--out", tmp_path / "resumed", "--threads", 1)
    undine(*run, "--set", "time.frames=1")
    undine(*run, "--resume")
    last = "particles/frame_0004.undine"
    assert (tmp_path / "resumed" / last).read_bytes() == (bake.cache / last).read_bytes()


def test_an_outflow_drains_only_while_it_is_on(tmp_path):
    drain = box([0, 0, 0], [3, 8, 2], enabled=keyed([(0, False), (0.05, True), (0.08, False)]))
    drained = Baked(tmp_path, tank([12, 8, 8], 4, pool(5), outflow=[drain])).series("drained")
    assert (drained > 0).tolist() == [False, False, True, False, False]


def test_a_velocity_along_the_objects_axes_turns_with_it(tmp_path):
    turn = [{"time": 0, "rotate": [0, 0, 0]}, {"time": 0.125, "rotate": [0, 0, 180]}]
    nozzle = ball([0, 0, 0], 1, mode="inflow", rate=2e-5, velocity=[1, 0, 0], keyframes=turn)
    nozzle |= {"velocity_axes": "object", "translate": metres([16, 4, 4]), "scale": 1.5}
    bake = Baked(tmp_path, tank([32, 20, 8], 3, nozzle, forces=WEIGHTLESS))
    velocity, place = bake.velocities(), bake.positions() - [16, 4, 4]
    assert np.linalg.norm(velocity, axis=1) == pytest.approx(1, abs=0.01)
    # Each drop has flown for as long as its distance says, and left as the nozzle then pointed.
    born = 0.125 - np.linalg.norm(place, axis=1) * CELL
    angle = np.degrees(np.arctan2(np.abs(velocity[:, 1]), velocity[:, 0]))
    assert np.abs(angle - 180 * born / 0.125).mean() < 10


def test_a_ball_gives_its_area_times_its_speed_along_its_normals(tmp_path):
    bake = Baked(tmp_path, tank([32] * 3, 2, sprinkler([16] * 3, 4, 1), forces=WEIGHTLESS))
    assert given(bake) == pytest.approx(4 * math.pi * 16 * 100 / 12, rel=0.005)
    place = bake.positions() - 16
    radius = np.linalg.norm(place, axis=1)
    outwards = (bake.velocities() * place).sum(axis=1) / radius
    assert np.median(outwards[abs(radius - 4) < 0.5]) == pytest.approx(1, abs=0.05)
    # The liquid is a solid shell, which starts half a cell behind the surface.
    middle = (3.5**3 + 0.5 * given(bake) / (4 / 3 * math.pi)) ** (1 / 3)
    assert np.median(radius) == pytest.approx(middle, abs=0.3)
    assert np.linalg.norm(bake.velocities().mean(axis=0)) < 0.01
    assert (radius < 2.5).mean() < 0.005
    assert not bake.events() and bake.stats[-1]["air"]["min_pressure"] > -100


@slow
def test_a_surface_stops_in_a_full_vessel(tmp_path):
    bake = Baked(tmp_path, tank([16] * 3, 3, pool(99), sprinkler([8] * 3, 3, 0.3)))
    assert bake.events() == {"inflow_blocked"}
    assert given(bake) == pytest.approx(16**3)


@slow
@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (ball([8, 8, 5], 3), 4 * math.pi * 9),
        (sheet([3.2, 3.3, 0], [9, 0, 0], [0, 9, 0]), 81),
        (sheet([3.2, 3.3, 2.4], [9, 0, 3], [0, 9, 0]), 9 * math.sqrt(90)),
        (cylinder([8, 8, -9], [8, 8, 5], 2.5), math.pi * 2.5 * (2.5 + 2 * 5)),
    ],
)
def test_a_submerged_surface_pumps_with_no_help_from_the_density_projection(tmp_path, shape, area):
    source = shape | {"mode": "inflow", "normal_speed": 0.15}
    numerics = {"density_projection": {"enabled": False}}
    bake = Baked(tmp_path, tank([16, 16, 24], 12, pool(12), source, numerics=numerics))
    poured = given(bake) - 16 * 16 * 12
    assert poured == pytest.approx(area * 15 * 0.5, rel=0.03)
    # The particles that were in the pool's top layer have risen by the volume over the area.
    risen = np.quantile(bake.positions()[:, 2], 0.98) - np.quantile(bake.positions(0)[:, 2], 0.98)
    assert risen == pytest.approx(0.98 * poured / 256, rel=0.15)


def write_ball(path, rings=24):
    """A mesh of the unit ball."""
    angles = np.mgrid[0 : rings + 1, 0 : 2 * rings].reshape(2, -1) * math.pi / rings
    lines = [
        f"v {math.sin(a) * math.cos(b)} {math.sin(a) * math.sin(b)} {math.cos(a)}"
        for a, b in angles.T
    ]
    for ring, step in np.ndindex(rings, 2 * rings):
        corners = ((ring, step), (ring + 1, step), (ring + 1, step + 1), (ring, step + 1))
        lines.append("f " + " ".join(str(2 * rings * i + j % (2 * rings) + 1) for i, j in corners))
    path.write_text("\n".join(lines) + "\n")


@slow
@pytest.mark.parametrize("centre", [(20, 20, 20), (20.3, 20.5, 20.2)])
@pytest.mark.parametrize(
    ("shape", "roughness"), [(ball([0, 0, 0], 100), 0.03), ({"mesh": "ball.obj"}, 0.05)]
)
def test_a_ball_that_wells_up_stays_round(tmp_path, shape, roughness, centre):
    """Jets from the steps of the grid's staircase would make it 9% rough."""
    write_ball(tmp_path / "ball.obj")
    keys = {"mode": "inflow", "normal_speed": 0.5, "scale": 5 * CELL, "translate": metres(centre)}
    place = Baked(tmp_path, tank([40] * 3, 8, shape | keys, forces=WEIGHTLESS)).positions() - centre
    radius = np.linalg.norm(place, axis=1)
    ways = np.random.default_rng(0).normal(size=(400, 3))
    cones = (ways @ place.T) / np.outer(np.linalg.norm(ways, axis=1), radius) > math.cos(0.16)
    # In a full shell, the mean of r³ is halfway between its inner and outer values.
    fronts = np.cbrt([2 * np.mean(radius[cone] ** 3) - 5**3 for cone in cones])
    exact = np.cbrt(5**3 + 3 * 5**2 * 50 / 3)
    assert fronts.mean() == pytest.approx(exact, rel=0.02)
    assert fronts.std() < roughness * exact


def test_a_curved_sheet_emits_from_its_front_only(tmp_path):
    """A quarter of a cylinder about the z axis, with its normals outwards."""
    angles = np.linspace(0, math.pi / 2, 13)
    corners = [metres([8 * math.cos(a), 8 * math.sin(a), z]) for a in angles for z in (4, 8)]
    lines = [f"v {x} {y} {z}" for x, y, z in corners]
    lines += [f"f {k + 1} {k + 3} {k + 4} {k + 2}" for k in range(0, 24, 2)]
    (tmp_path / "fan.obj").write_text("\n".join(lines) + "\n")
    fan = {"mesh": "fan.obj", "mode": "inflow", "normal_speed": 1, "translate": metres([2, 2, 0])}
    bake = Baked(tmp_path, tank([24, 24, 12], 2, fan, forces=WEIGHTLESS))
    assert not bake.events()
    assert given(bake) == pytest.approx(4 * math.pi * 4 * 100 / 12, rel=0.005)
    place = bake.positions()[:, :2] - 2
    radius = np.linalg.norm(place, axis=1)
    assert radius.min() > 6.5
    outwards = (bake.velocities()[:, :2] * place).sum(axis=1) / radius
    assert np.median(outwards) == pytest.approx(1, abs=0.1)


def test_a_huge_sheet_emits_only_within_the_domain(tmp_path):
    floor = sheet([-1e6, -1e6, 1], [3e6, 0, 0], [0, 3e6, 0], mode="inflow", normal_speed=0.5)
    bake = Baked(tmp_path, tank([16, 16, 12], 2, floor, forces=WEIGHTLESS))
    assert given(bake) == pytest.approx(256 * 50 / 12, rel=0.01)


def test_a_sprinkler_with_a_rate_gives_it_from_its_open_part(tmp_path):
    source = sprinkler([12, 12, 0], 3, 1, rate=5e-4)
    bake = Baked(tmp_path, tank([24, 24, 16], 2, source, forces=WEIGHTLESS))
    assert given(bake) == pytest.approx(500 / 12, abs=1 / 8)
    assert np.median(np.linalg.norm(bake.velocities(), axis=1)) == pytest.approx(1, abs=0.02)


def test_a_fill_takes_no_normal_speed(tmp_path):
    scene = scene_file(tmp_path, tank([8] * 3, 1, ball([4] * 3, 2, normal_speed=1)))
    assert "a fill cannot swell" in undine("check", scene, status=2).stderr
