"""Bubbles keep their air as they rise, split and merge, and show in meshes and whitewater."""

import numpy as np
import pytest
from tanks import CELL, CELL_VOLUME, GRAVITY, WEIGHTLESS, Baked, ball, box, pool, scene_file, tank
from test_air import air
from test_command import undine
from test_mesh_files import needs_openvdb
from test_passes import columns, volume_of
from test_surface import mesh
from test_whitewater import whitewater


def bubble(centre, radius):
    return ball(centre, radius, gives="air")


def cells_in(radius):
    return 4 / 3 * np.pi * radius**3


def centre_of_void(baked, frame, size):
    """The centre of what the liquid leaves empty of a box from the origin, in cells."""
    counts = np.histogramdd(baked.positions(frame), [np.arange(n + 1) for n in size])[0]
    return np.argwhere(counts < 2).mean(axis=0) + 0.5


@pytest.mark.parametrize("precision", ["float", "double"])
def test_a_bubble_keeps_its_volume_until_it_bursts(tmp_path, precision):
    liquid = {"surface_tension": 0.6}
    scene = tank([20, 20, 48], 36, pool(40), bubble([10, 10, 7], 4.5), liquid=liquid)
    baked = Baked(tmp_path, scene, "--precision", precision)
    volume = air(baked, "volume") / CELL_VOLUME
    burst = np.argmax(volume < volume[0] / 2)  # A small bubble of its wake may outlast it.
    # Its top has 28 cells to rise, and does so at under 0.7 m/s.
    assert burst > 10
    assert volume[: burst - 1] == pytest.approx(cells_in(4.5), rel=0.1)
    assert volume[-1] == 0
    assert 2 * baked.positions()[:, 2].mean() == pytest.approx(40 - cells_in(4.5) / 400, abs=0.3)


@pytest.mark.slow
def test_a_bubble_in_syrup_rises_at_hadamards_speed(tmp_path):
    """The walls' factor is that of Haberman and Sayre (1958), for a tube of the tank's area."""
    liquid = {"viscosity": 0.1, "friction": 1}
    scene = tank([24, 24, 48], 36, pool(44), bubble([12, 12, 18], 4), liquid=liquid)
    baked = Baked(tmp_path, scene)
    first, last = (centre_of_void(baked, frame, [24, 24, 42])[2] for frame in (0, 36))
    ratio = 4 / (24 / np.sqrt(np.pi))
    walls = (1 + 1.137 * ratio**5) / (1 - 1.4034 * ratio + 1.137 * ratio**5 - 0.726 * ratio**6)
    speed = GRAVITY * (4 * CELL) ** 2 / (3 * 0.1) / walls
    assert (last - first) * CELL / 1.5 == pytest.approx(speed, rel=0.08)
    assert air(baked, "volume") / CELL_VOLUME == pytest.approx(cells_in(4), rel=0.05)


@pytest.mark.slow
def test_a_bubble_stays_put_in_a_paste(tmp_path):
    tables = {"liquid": {"preset": "toothpaste"}}
    baked = Baked(tmp_path, tank([16, 16, 24], 24, pool(20), bubble([8, 8, 8], 3), **tables))
    assert centre_of_void(baked, 24, [16, 16, 18]) == pytest.approx([8, 8, 8], abs=0.5)
    assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(cells_in(3), rel=0.15)


def test_blowing_a_bubble_in_syrup_takes_the_same_pressure_at_any_step(tmp_path):
    """In boundless liquid that is 4 μ / 3 times the rate over the volume."""
    straw = ball([12, 12, 12], 1, mode="inflow", gives="air", rate=250 * CELL_VOLUME)
    tables = {"liquid": {"dynamic_viscosity": 300}, "forces": WEIGHTLESS}
    for substeps in (1, 3):
        numerics = {"substeps": substeps}
        baked = Baked(
            tmp_path, tank([24, 24, 28], 24, pool(24), straw, numerics=numerics, **tables)
        )
        assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(250, rel=0.1)
        assert air(baked, "max_pressure")[-1] == pytest.approx(4 * 300 / 3, rel=0.2)


@pytest.mark.parametrize("preset", ["water", "honey"])
def test_an_outflow_that_stops_under_the_surface_leaves_no_bubble(tmp_path, preset):
    tables = {"outflow": [ball([8, 8, 4], 3, stop=0.1)], "liquid": {"preset": preset}}
    baked = Baked(tmp_path, tank([16, 16, 28], 12, pool(24), **tables))
    assert air(baked, "volume").max() + air(baked, "shed").sum() < 10 * CELL_VOLUME
    assert baked.stats[-1]["occupied_volume"] == pytest.approx(baked.stats[-1]["volume"], rel=0.02)
    assert np.sum(np.linalg.norm(baked.positions() - [8, 8, 4], axis=1) < 2) > 6 * cells_in(2)


def test_tension_raises_a_bubbles_pressure(tmp_path):
    tables = {"liquid": {"surface_tension": 0.5, "viscosity": 1e-4}, "forces": WEIGHTLESS}
    baked = Baked(tmp_path, tank([20, 20, 28], 24, pool(20), bubble([10, 10, 10], 5), **tables))
    assert air(baked, "max_pressure")[12:].mean() == pytest.approx(2 * 0.5 / (5 * CELL), rel=0.15)
    assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(cells_in(5), rel=0.08)


def test_bubbles_merge_under_a_dome_without_loss(tmp_path):
    roof = [box([-9, -9, 24], [16, 29, 26]), box([14, -9, 16], [16, 29, 26])]
    bubbles = [bubble([4 + 6 * (k % 2), 6, 5 + 7 * k], 3) for k in range(3)]
    tables = {"collider": roof, "liquid": {"surface_tension": 0.3, "viscosity": 2e-4}}
    baked = Baked(tmp_path, tank([24, 12, 36], 36, pool(30), *bubbles, **tables))
    assert air(baked, "pockets")[[0, -1]].tolist() == [3, 1]
    assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(3 * cells_in(3), rel=0.15)


def test_a_blade_splits_a_bubble_into_two_that_share_its_air(tmp_path):
    blade = box([13.7, -9, 16], [14.3, 29, 40])
    tables = {"collider": [blade], "liquid": {"surface_tension": 0.3, "viscosity": 3e-4}}
    baked = Baked(tmp_path, tank([28, 14, 56], 11, pool(52), bubble([14, 7, 8], 5), **tables))
    assert air(baked, "pockets")[-1] == 2
    assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(cells_in(5), rel=0.1)


def test_a_stream_carries_a_bubble_across_a_periodic_side(tmp_path):
    stream = pool(16, velocity=[0.4, 0, 0])
    tables = {"forces": WEIGHTLESS, "sides": {"x": "periodic"}}
    baked = Baked(tmp_path, tank([24, 16, 24], 18, stream, bubble([8, 8, 8], 4), **tables))
    assert (air(baked, "pockets") == 1).all()
    assert air(baked, "volume") / CELL_VOLUME == pytest.approx(cells_in(4), rel=0.1)
    assert centre_of_void(baked, 18, [24, 16, 15]) == pytest.approx([14, 8, 8], abs=0.6)


def test_an_inflow_of_air_fills_a_hood_at_its_rate(tmp_path):
    hood = [box([-9, -9, 24], [16, 29, 26]), box([14, -9, 8], [16, 29, 26])]
    straw = ball([6, 6, 4], 1.5, mode="inflow", gives="air", rate=800 * CELL_VOLUME, stop=1)
    tables = {"collider": hood, "liquid": {"surface_tension": 0.3, "viscosity": 1e-4}}
    baked = Baked(tmp_path, tank([24, 12, 40], 48, pool(30), straw, **tables))
    assert air(baked, "pockets").max() > 1
    assert air(baked, "volume")[-1] / CELL_VOLUME == pytest.approx(800, rel=0.15)
    assert baked.stats[-1]["volume"] == baked.stats[0]["volume"]


@pytest.mark.parametrize(("start", "removed"), [(0, 0), (0.1, 6**3)])
def test_only_a_late_fill_of_air_counts_as_drained(tmp_path, start, removed):
    """The fill comes before the pool in the list, and happens in frame 3 if it is late."""
    fill = box([5, 5, 5], [11, 11, 11], gives="air", start=start)
    baked = Baked(tmp_path, tank([16, 16, 20], 5, fill, pool(16), forces=WEIGHTLESS))
    drained, volume = (baked.series(key) / CELL_VOLUME for key in ("drained", "volume"))
    assert drained == pytest.approx([0, 0, 0, removed, 0, 0], rel=0.01)
    assert volume[0] - volume[-1] == pytest.approx(drained.sum())
    assert volume[-1] == pytest.approx(16**3 - 6**3, abs=2)
    assert not baked.series("lost").any()


NO_EFFECT = "has no effect on an emitter that gives air"
BLOWING = {"mode": "inflow", "rate": 1e-5}


@pytest.mark.parametrize(
    ("keys", "words", "message"),
    [
        ({"velocity": [0, 0, 1]}, (), f"velocity: {NO_EFFECT}"),
        (BLOWING | {"velocity": [0, 0, 1]}, (), f"velocity: {NO_EFFECT}"),
        (BLOWING | {"inherit": 0.5}, (), f"inherit: {NO_EFFECT}"),
        ({"color": [1, 0, 0]}, (), f"color: {NO_EFFECT}"),
        ({"material": "oil"}, (), f"material: {NO_EFFECT}"),
        ({"mode": "inflow"}, (), "rate: is missing, and an inflow of air needs it"),
        ({}, ("--set", "air.enabled=false"), 'gives: is "air", but air.enabled is false'),
    ],
)
def test_a_key_that_suits_only_liquid_is_refused_for_air(tmp_path, keys, words, message):
    def checked(gives, status):
        emitter = ball([6, 6, 4], 2, gives=gives, **keys)
        scene = tank([12, 12, 12], 1, pool(8), emitter, materials={"oil": {"preset": "oil"}})
        return undine("check", scene_file(tmp_path, scene), *words, status=status).stderr

    checked("liquid", 0)
    assert f"emitter[1].{message}" in checked("air", 2)


@needs_openvdb
def test_a_bubble_is_an_inner_surface_of_the_mesh(tmp_path):
    scene = tank([20, 20, 24], 2, pool(20), bubble([10, 10, 10], 4), forces=WEIGHTLESS)
    vertices, triangles = mesh(Baked(tmp_path, scene))
    points = columns(vertices)
    is_inner = np.linalg.norm(points / CELL - 10, axis=1) < 6
    inner = triangles[is_inner[triangles].all(axis=1)]
    assert volume_of(points, inner) / CELL_VOLUME == pytest.approx(-cells_in(4), rel=0.15)


@pytest.mark.parametrize("start", [0, 0.03])
def test_a_bubble_too_small_for_the_grid_rises_as_whitewater(tmp_path, start):
    scene = tank([12, 12, 32], 8, pool(28), bubble([6, 6, 6], 1.3) | {"start": start})
    baked = Baked(tmp_path, scene)
    assert 0.25 < air(baked, "shed").sum() / CELL_VOLUME / cells_in(1.3) < 1.3
    frames = whitewater(baked)
    assert len(frames[2]) > 10
    assert 5 < frames[2]["z"].mean() / CELL < frames[-1]["z"].mean() / CELL - 1


def test_a_scene_with_only_air_is_warned_of(tmp_path):
    baked = Baked(tmp_path, tank([8, 8, 8], 1, ball([4, 4, 4], 3, gives="air")))
    assert baked.events() == {"no_liquid"}
