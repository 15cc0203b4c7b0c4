"""A mesh lies and moves as docs/surface.md says. test_passes.py has the command's own behaviour."""

import numpy as np
import pytest
from tanks import CELL, CELL_VOLUME, WEIGHTLESS, Baked, ball, box, pool, tank
from test_command import undine
from test_mesh_files import needs_openvdb
from test_passes import columns, read_ply, volume_of

pytestmark = needs_openvdb


def mesh(baked, *overrides):
    """The last frame's vertices, and its triangles."""
    words = [f"--set=surface.{override}" for override in overrides]
    undine("mesh", baked.cache, "--frames", baked.last_frame, "--threads", 1, *words)
    return read_ply(baked.cache / f"surface/surface_{baked.last_frame:04}.ply")


def test_a_mesh_is_in_scene_coordinates_and_moves_in_playback_time(tmp_path):
    drop = ball([108, 8, 8], 4, velocity=[0.4, 0, 0])
    scene = tank([124, 16, 16], 4, drop, forces=WEIGHTLESS, time={"scale": 0.25})
    scene["domain"]["min"] = [1, 0, 0]
    vertices, triangles = mesh(Baked(tmp_path, scene))
    assert columns(vertices).mean(axis=0) == pytest.approx([1.08 + 0.1 / 6, 0.08, 0.08], abs=0.001)
    assert np.abs(columns(vertices, "vx vy vz") - [0.1, 0, 0]).max() < 1e-3
    volume = volume_of(columns(vertices), triangles) / CELL_VOLUME
    assert volume == pytest.approx(4 / 3 * np.pi * 4**3, rel=0.03)


def test_a_body_that_crosses_a_periodic_side_is_solid_on_both(tmp_path):
    raft = box([-4, 4, 5], [4, 12, 9], density=500)
    baked = Baked(
        tmp_path, tank([24, 16, 16], 2, pool(7), collider=[raft], sides={"x": "periodic"})
    )
    x, y, z = columns(mesh(baked)[0]).T / CELL
    for under in (abs(x - 2) < 1, abs(x - 22) < 1):
        hull = z[under & (abs(y - 8) < 2) & (z > 2)]
        assert hull == pytest.approx(np.full(len(hull), hull.mean()), abs=0.02)
        assert hull.mean() == pytest.approx(
            baked.stats[-1]["bodies"][0]["center"][2] / CELL - 2, abs=0.05
        )


def test_a_margin_counts_as_solid(tmp_path):
    floor = box([-9, -9, -9], [19, 19, 2], margin=1.3 * CELL)
    vertices, _ = mesh(Baked(tmp_path, tank([8, 8, 12], 2, pool(8), collider=[floor])))
    assert vertices["z"].min() / CELL == pytest.approx(3.3, abs=0.06)


@pytest.mark.parametrize("preset", ["live", "standard", "fine", "hero"])
def test_the_slopes_of_a_still_pool_are_slight(tmp_path, preset):
    vertices, triangles = mesh(
        Baked(tmp_path, tank([16, 16, 12], 4, pool(6.4))), f"preset={preset}"
    )
    corners = columns(vertices)[triangles] / CELL
    centres = corners.mean(axis=1)
    top = corners[(centres[:, 2] > 4) & (np.abs(centres[:, :2] - 8).max(axis=1) < 6)]
    normals = np.cross(top[:, 1] - top[:, 0], top[:, 2] - top[:, 0])
    slopes = np.degrees(np.arctan2(np.hypot(*normals[:, :2].T), normals[:, 2]))
    assert np.sqrt(np.mean(slopes**2)) < (2 if preset == "live" else 1)
