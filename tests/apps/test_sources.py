"""Emitters, outflows and particles do what docs/sources.md says."""

import numpy as np
import pytest
from tanks import (
    CELL,
    CELL_VOLUME,
    WEIGHTLESS,
    Baked,
    box,
    inflow,
    metres,
    pool,
    scene_file,
    tank,
)
from test_command import undine
from test_passes import read_ply


def flow_of(baked):
    """m³/s, once the inflow's shape has been filled."""
    return baked.series("emitted")[2:].sum() / (baked.times[-1] - baked.times[1])


@pytest.mark.parametrize("back", [-5, 4], ids=["through a wall", "clear of it"])
def test_an_inflow_under_water_raises_an_open_pool_by_its_flow(tmp_path, back):
    nozzle = inflow([back, 5, 2], [max(back, 0) + 3, 11, 8], [0.25, 0, 0])
    baked = Baked(tmp_path, tank([32, 16, 32], 12, pool(10), nozzle))
    assert flow_of(baked) == pytest.approx(36 * CELL**2 * 0.25, rel=0.01)
    depth = baked.stats[-1]["volume"] / CELL_VOLUME / (32 * 16)
    assert 2 * baked.positions()[:, 2].mean() == pytest.approx(depth, rel=0.015)


def test_a_slanted_inflow_gives_the_area_that_it_shows_to_the_flow(tmp_path):
    nozzle = inflow([2.2, 2.4, 2.1], [6.2, 5.4, 7.1], [0.3, 0.4, 0])
    baked = Baked(tmp_path, tank([40, 40, 10], 12, nozzle, forces=WEIGHTLESS))
    assert flow_of(baked) == pytest.approx((3 * 5 * 0.3 + 4 * 5 * 0.4) * CELL**2, rel=0.01)


def test_inflows_that_overlap_each_give_their_own_flow(tmp_path):
    nozzles = [inflow([2, y, 4], [4, y + 4, 8], [0.5, 0, 0]) for y in (4, 6)]
    baked = Baked(tmp_path, tank([40, 16, 12], 8, *nozzles, forces=WEIGHTLESS))
    assert flow_of(baked) == pytest.approx(2 * 16 * CELL**2 * 0.5, rel=0.01)


def test_a_shape_is_cut_off_at_a_periodic_side(tmp_path):
    scene = tank([8, 8, 8], 0, box([-3, 0, 0], [2, 8, 4]), sides={"x": "periodic"})
    x = Baked(tmp_path, scene).positions()[:, 0]
    assert (len(x), x.max() < 2) == (8 * 2 * 8 * 4, True)


def test_a_fill_takes_no_stop(tmp_path):
    scene = scene_file(tmp_path, tank([8, 8, 8], 1, pool(2, stop=1)))
    assert "emitter[0].stop" in undine("check", scene, status=2).stderr


def test_a_moving_outflow_takes_what_it_passes_through(tmp_path):
    keyframes = [{"time": 0}, {"time": 1 / 24, "translate": metres([30, 0, 0])}]
    wiper = box([1, -1, -1], [1.2, 4, 9], keyframes=keyframes)
    slab = box([8, 0, 2], [24, 8, 6])
    baked = Baked(tmp_path, tank([32, 8, 8], 1, slab, outflow=[wiper], forces=WEIGHTLESS))
    assert baked.stats[1]["substeps"] == 1
    assert baked.stats[1]["drained"] == pytest.approx(baked.stats[0]["volume"] / 2)


def test_an_id_is_never_used_again(tmp_path):
    tap = inflow([2, 2, 12], [6, 6, 14], [0, 0, -1])
    scene = tank([8, 8, 16], 8, tap, sides={"z": "open"}, output={"channels": ["id"]})
    baked = Baked(tmp_path, scene)
    undine("export", baked.cache, "--out", tmp_path / "ply")
    seen, before = set(), set()
    for file in sorted((tmp_path / "ply").iterdir()):
        ids = read_ply(file)[0]["id"]
        assert len(set(ids)) == len(ids)
        assert not (set(ids) - before) & seen
        before = set(ids)
        seen |= before
    assert min(seen) == 0
    assert len(seen) > 3 * len(before)


@pytest.mark.parametrize(
    "setting", [{"separation": {"iterations": 4}}, {"reseed": True}, {"refill": True}]
)
def test_redistribution_only_moves_particles(tmp_path, setting):
    """A sheet with holes drifts along a wall, just clear of it."""
    parts = [box([x, 0, 0.8], [x + 3, 8, 2.3], velocity=[0.2, 0, 0]) for x in (0, 4)]
    scene = tank([8, 8, 8], 4, *parts, forces=WEIGHTLESS, sides={"x": "periodic"})
    plain, evened = (Baked(tmp_path, scene | {"particles": keys}) for keys in ({}, setting))
    assert not np.array_equal(plain.positions(), evened.positions())
    assert len(set(evened.series("particles"))) == 1
    assert np.abs(evened.velocities() - [0.2, 0, 0]).max() < 1e-4


@pytest.mark.parametrize("share", [0.1, 0.15, 0.35, 0.6, 0.88])
def test_a_fill_has_its_volume_wherever_its_top_and_its_floor_cut_a_cell(tmp_path, share):
    floor = box([-1, -1, -1], [17, 17, 1 + share])
    baked = Baked(tmp_path, tank([16, 16, 8], 1, pool(5 - share), collider=[floor]))
    depth = len(baked.positions(0)) / (8 * 16**2)
    assert depth == pytest.approx(4 - 2 * share, abs=0.07)


@pytest.mark.parametrize("per_cell", [8, 12, 27])
def test_a_fill_has_no_empty_plane_or_line_along_which_it_could_tear(tmp_path, per_cell):
    baked = Baked(tmp_path, tank([16, 16, 16], 1, pool(12), particles={"per_cell": per_cell}))
    positions = baked.positions(0)
    within_cells = positions[abs(positions - 6).max(axis=1) < 5] % 1
    for axis in range(3):
        planes = np.histogram(within_cells[:, axis], 8, (0, 1))[0]
        assert planes.min() > 0.5 * planes.mean()
        if per_cell == 8:
            lines = np.histogramdd(np.delete(within_cells, axis, 1), 4, [(0, 1)] * 2)[0]
            assert lines.min() > 0.8 * lines.mean()


@pytest.mark.parametrize("depth", [4.55, 4.69, 4.95])
def test_a_pool_whose_level_cuts_a_cell_starts_no_rougher_than_any_other(tmp_path, depth):
    cut, whole = (Baked(tmp_path, tank([16, 16, 8], 1, pool(level))) for level in (depth, 4))
    assert cut.rms_speed() < whole.rms_speed()


def test_a_pool_with_no_jitter_that_is_flush_with_its_tank_starts_at_rest(tmp_path):
    scene = tank([12, 10, 8], 2, box([0, 0, 0], [12, 10, 4]), particles={"jitter": 0})
    assert Baked(tmp_path, scene).series("max_speed").max() < 0.001
