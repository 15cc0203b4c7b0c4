"""Where the solver is wrong, it is as wrong as the manual admits, and less so on a finer grid.

Each test has bounds on both sides. One that fails because the solver has improved names the page
to correct, and should then give way to a test of the right answer.
"""

import numpy as np
import pytest
from tanks import (
    CELL,
    FAR,
    GRAVITY,
    WEIGHTLESS,
    Baked,
    ball,
    box,
    cylinder,
    metres,
    pool,
    sheet,
    tank,
)
from test_air import air, glide
from test_sealed_air import sealed_can
from test_slanted_walls import turned_obj

from validation.cases.air import measure_tube, tube_scene
from validation.cases.ducts import Duct

ENDLESS = {"x": "periodic", "y": "periodic"}


def refined(folder, scene, times):
    return Baked(folder, scene, "--set", f"domain.voxels_per_meter={times / CELL}")


@pytest.mark.slow
@pytest.mark.parametrize(("below", "above", "lack"), [(0.01, 1, 0.07), (1, 0.01, 0.22)])
def test_viscosity_two_layers_of_unlike_liquids_run_slow(tmp_path, below, above, lack):
    layers = (box([0, 0, 0], [8, 8, 4]), box([0, 0, 4], [8, 8, 8], material="upper"))
    tables = {
        "forces": {"gravity": [0.1, 0, -GRAVITY]},
        "liquid": {"viscosity": below, "friction": 1},
        "materials": {"upper": {"viscosity": above, "friction": 1}},
    }

    def stress_integral(height):
        """Of the shear stress over density, from the floor up to that many metres."""
        return 0.1 * (8 * CELL * height - height**2 / 2)

    def lack_at(times):
        baked = refined(tmp_path, tank([8, 8, 12], 36, *layers, sides=ENDLESS, **tables), times)
        whole = stress_integral(CELL * baked.positions()[:, 2])
        in_lower = np.minimum(whole, stress_integral(4 * CELL))
        exact = in_lower / below + (whole - in_lower) / above
        return 1 - baked.velocities()[:, 0].mean() / exact.mean()

    coarse, fine = lack_at(1), lack_at(2)
    assert coarse == pytest.approx(lack, abs=0.04)
    assert abs(fine) < 0.65 * coarse


@pytest.mark.slow
def test_method_a_slanted_sheet_that_is_wet_on_both_sides_slows_the_flow_along_it(tmp_path):
    """In a periodic box, the flow runs once along a plate that lies in its own direction."""
    plate = sheet([4.2, -FAR, 6.3], [24, 0, 12], [0, 2 * FAR, 0])
    sides = {"x": "periodic", "z": "periodic"}
    stream = pool(FAR, velocity=[0.4, 0, 0.2])
    scene = tank([32, 2, 24], 12, stream, collider=[plate], sides=sides, forces=WEIGHTLESS)
    coarse, fine = (
        1 - refined(tmp_path, scene, times).velocities()[:, 0].mean() / 0.4 for times in (1, 2)
    )
    assert 0.01 < coarse < 0.15
    assert fine < 0.65 * coarse


@pytest.mark.slow
def test_floating_some_drag_is_unreported_where_the_boundary_layer_is_inside_a_cell(tmp_path):
    post = cylinder([8.1, -FAR, 8.2], [8.1, FAR, 8.2], 3)
    tables = {"liquid": {"viscosity": 1e-5, "friction": 1}, "output": {"loads": True}}
    sides = {"x": "periodic", "y": {"friction": 0}, "z": "periodic"}
    stream = pool(FAR, velocity=[0.2, 0, 0])
    scene = tank([16, 2, 16], 12, stream, collider=[post], sides=sides, forces=WEIGHTLESS, **tables)

    def unreported(times):
        stats = refined(tmp_path, scene, times).stats
        impulse = sum(row["loads"][0]["force"][0] for row in stats[3:]) / 24
        return 1 - impulse / (stats[2]["momentum"][0] - stats[-1]["momentum"][0])

    coarse, fine = unreported(1), unreported(3)
    assert 0.025 < coarse < 0.2
    assert abs(fine) < coarse


@pytest.mark.slow
@pytest.mark.parametrize("pole_digits", [12, 30])
@pytest.mark.parametrize(
    "fills",
    [
        (ball([12.3, 12.1, 12.2], 6.6), box([0, 0, 13], [24, 24, 24], gives="air")),
        (ball([12.3, 12.1, 11.5], 6),),
    ],
    ids=["half_full", "thin_crescent_of_air"],
)
def test_air_sealed_in_a_ball_that_is_squashed_fast_errs_in_its_pressure(
    tmp_path, fills, pole_digits
):
    """The ball keeps its volume, so the pressure should stay at zero.

    With 30 digits, a bore as thin as rounding runs from the inner pole to the outer one.
    """
    angles = np.linspace(0, np.pi, 13)
    for frame in range(10):
        stretch = 1 + 0.25 * np.sin(np.pi * frame / 4)
        outline = [
            (r * np.sin(a).round(pole_digits) / stretch**0.5, r * np.cos(a) * stretch)
            for r, way in ((6.5, 1), (8.5, -1))
            for a in angles[::way]
        ]
        (tmp_path / f"ball.{frame:04}.obj").write_text(turned_obj(outline))
    shell = {"mesh_sequence": "ball.####.obj", "translate": metres([12.3, 12.1, 12.2])}
    scene = tank([24, 24, 24], 8, *fills, collider=[shell])

    def error_at(times):
        baked = refined(tmp_path, scene, times)
        room = baked.series("occupied_volume") / baked.series("volume")
        assert room[-1] == pytest.approx(1, abs=0.03 / times)
        return max(abs(row["air"]["max_pressure"]) for row in baked.stats) / 101325

    coarse, fine = error_at(1), error_at(2)
    assert 0.02 < coarse < 0.08
    assert fine < min(0.045, 0.75 * coarse)


@pytest.mark.slow
def test_air_a_thin_rod_displaces_its_volume(tmp_path):
    can = {"mesh": sealed_can(tmp_path, [6, 6, 10]), "translate": metres([8.3, 8.3, 11.3])}
    keys = glide([0, 0, 0], [0, 0, 8], 0.5)
    rod = cylinder([8.3, 8.2, -30], [8.3, 8.2, 3], 3, keyframes=keys)
    scene = tank([16, 16, 24], 15, box([2.3, 2.3, 1.3], [14.3, 14.3, 15]), collider=[can, rod])

    baked = Baked(tmp_path, scene)
    kept = 101325 / (101325 + air(baked, "max_pressure")[-1])
    displaced = air(baked, "volume")[0] * (1 - kept) / CELL**3
    assert displaced == pytest.approx(np.pi * 3**2 * 8, rel=0.03)


@pytest.mark.slow
def test_viscosity_a_plug_needs_only_four_cells_of_shear_beside_it(tmp_path):
    pipe = Duct(is_pipe=True, plug=0.75)
    coarse, fine = (
        pipe.measure(Baked(tmp_path, pipe.scene(cells) | {"numerics": {}})).errors["profile"]
        for cells in (32, 64)
    )
    assert coarse < 2.5
    assert fine < coarse / 2


@pytest.mark.slow
@pytest.mark.parametrize(("cells", "most"), [(12, 25), (18, 20)])
def test_air_a_bubble_that_fills_a_coarse_tube_rises_too_fast(tmp_path, cells, most):
    assert 8 < measure_tube(Baked(tmp_path, tube_scene(cells))).errors["speed"] < most
