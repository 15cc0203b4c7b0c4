"""Free sheets are meshed whole and steadily, and drops and threads are not joined into any."""

import numpy as np
import pytest
from tanks import CELL, WEIGHTLESS, Baked, ball, box, cylinder, inflow, tank
from test_command import undine
from test_mesh_files import needs_openvdb
from test_passes import columns, read_ply, volume_of
from test_surface import mesh

pytestmark = needs_openvdb


def open_share(corners, spots):
    """The share of spots in a plane that none of the triangles covers."""
    edges, covered = np.roll(corners, -1, axis=1) - corners, 0
    for spot in spots:
        near = np.abs(corners[:, 0] - spot).max(axis=1) < 1.5
        ways = spot - corners[near]
        turns = edges[near, :, 0] * ways[:, :, 1] - edges[near, :, 1] * ways[:, :, 0]
        covered += (turns > 0).all(axis=1).any()
    return 1 - covered / len(spots)


def test_a_falling_curtain_is_whole_down_to_a_seventh_of_a_cell(tmp_path):
    """Its particles leave one void, 4 cells wide. Round kernels leave a fifth of it open."""
    slit = inflow([4, 4.3, 69], [28, 5.3, 71], [0, 0, -0.4])
    baked = Baked(tmp_path, tank([32, 10, 72], 10, slit, sides={"z": "open"}))
    x, _, z = baked.positions().T
    thickness = np.sum((abs(x - 16) < 9) & (abs(z - 28) < 18)) / 8 / (18 * 36)
    assert thickness == pytest.approx(1 / 7, rel=0.1)
    vertices, triangles = mesh(baked)
    points = columns(vertices) / CELL
    spots = np.mgrid[7.1:25:0.5, 10.1:46:0.5].reshape(2, -1).T
    assert open_share(points[triangles][:, :, [0, 2]], spots) < 0.03
    lower = points[abs(points[:, 2] - 28) < 18]
    assert np.ptp(lower[:, 0]) < np.ptp(x[abs(z - 28) < 19]) + 1
    assert 2 * np.abs(lower[:, 1] - lower[:, 1].mean()).mean() < 0.25


def slanted_sheet(folder, thickness):
    film = box([-13, -thickness / 2, -13], [13, thickness / 2, 13], rotate=[20, 10, 30])
    return Baked(folder, tank([40] * 3, 0, film | {"translate": [0.2] * 3}))


def meshed_volume(baked, *settings):
    """In cells."""
    undine("mesh", baked.cache, "--threads=1", *(f"--set=surface.{one}" for one in settings))
    points, faces = read_ply(baked.cache / "surface/surface_0000.ply")
    return volume_of(columns(points), faces) / CELL**3


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["standard", "fine"])
@pytest.mark.parametrize("thickness", [0.15, 0.3, 0.45])
def test_a_thin_sheet_has_the_volume_of_its_particles(tmp_path, thickness, preset):
    baked = slanted_sheet(tmp_path, thickness)
    volume = meshed_volume(baked, f"preset={preset}")
    assert volume == pytest.approx(baked.stats[0]["particles"] / 8, rel=0.1)


@pytest.mark.slow
def test_a_larger_particle_radius_thickens_a_sheet_on_both_sides(tmp_path):
    baked = slanted_sheet(tmp_path, 0.2)
    added = meshed_volume(baked, "particle_radius=0.51") - meshed_volume(baked)
    assert added == pytest.approx(2 * 0.2 * 26**2, rel=0.15)


@pytest.mark.slow
def test_a_thin_sheet_that_drifts_through_the_grid_does_not_flicker(tmp_path):
    film = box([-8, -0.1, -8], [8, 0.1, 8], velocity=[0.02, 0.03, 0.01], rotate=[20, 0, 30])
    film["translate"] = [0.12, 0.12, 0.12]
    baked = Baked(tmp_path, tank([24, 24, 24], 8, film, forces=WEIGHTLESS))
    undine("mesh", baked.cache, "--threads=1")
    meshes = [read_ply(path) for path in sorted((baked.cache / "surface").iterdir())]
    volumes = np.array([volume_of(columns(points), faces) for points, faces in meshes])
    assert np.abs(np.diff(volumes)).max() < 0.01 * volumes.mean()


def test_threads_and_drops_that_lie_in_one_plane_stay_apart(tmp_path):
    threads = [cylinder([x, 6, 2], [x, 6, 14], 0.4) for x in (4, 7.5, 11)]
    drops = [ball([x, 6, z], 0.5) for x in (15, 18, 21) for z in (4, 7, 10)]
    vertices, _ = mesh(Baked(tmp_path, tank([24, 12, 16], 0, *threads, *drops)))
    x, _, z = columns(vertices).T / CELL
    assert np.abs(x[:, None] - [4, 7.5, 11, 15, 18, 21]).min(axis=1).max() < 0.8
    assert np.abs(z[x > 13, None] - [4, 7, 10]).min(axis=1).max() < 0.8
