"""Thick liquids do what docs/viscosity.md says. The validation suite has the exact solutions."""

import numpy as np
import pytest
from tanks import CELL, FAR, WEIGHTLESS, Baked, box, cylinder, inflow, pool, tank

from tests.manual_tables import manual_table

(_, *SHARES), _, *WAVES = manual_table("viscosity.md", "ξ")


@pytest.mark.parametrize(
    ("length", "row"),
    [
        (8, WAVES[0]),
        *(
            pytest.param(*wave, marks=pytest.mark.slow)
            for wave in zip((16, 64), WAVES[1:], strict=True)
        ),
    ],
)
def test_a_shear_wave_keeps_the_tabulated_share_in_a_substep(tmp_path, length, row):
    def speed(**numerics):
        layers = [
            box(
                [0, 0, z],
                [8, 8, z + 1],
                velocity=[0.01 * np.sin(2 * np.pi * (z + 0.5) / length), 0, 0],
            )
            for z in range(length)
        ]
        tables = {"sides": dict.fromkeys("xyz", "periodic"), "forces": WEIGHTLESS}
        return Baked(
            tmp_path, tank([8, 8, length], 1, *layers, numerics=numerics, **tables)
        ).rms_speed()

    assert row[0].startswith(f"L = {length}")
    inviscid = speed()
    kept = [
        speed(viscosity_mode="weighted_implicit", viscosity={"xi": float(xi)}) / inviscid
        for xi in SHARES
    ]
    assert kept == pytest.approx([float(share) for share in row[1:]], abs=0.003)


@pytest.mark.parametrize("viscosity", [0.01, 1])
def test_the_liquid_in_an_inflow_is_held_at_its_velocity(tmp_path, viscosity):
    tap = inflow([5, 5, 18], [11, 11, 22], [0, 0, -0.1])
    baked = Baked(tmp_path, tank([16, 16, 24], 4, tap, liquid={"viscosity": viscosity}))
    assert baked.velocities()[baked.positions()[:, 2] > 18.5, 2] == pytest.approx(-0.1, rel=0.01)


@pytest.mark.slow
def test_weighted_implicit_damps_a_film_at_the_rate_of_its_wavelength(tmp_path):
    """A film 8 cells deep is a quarter of the default wavelength. It settles at g / (nu k^2)."""
    tables = {
        "forces": {"gravity": [1, 0, -9.81]},
        "liquid": {"viscosity": 0.01, "friction": 1},
        "numerics": {"viscosity_mode": "weighted_implicit"},
    }
    sides = {"x": "periodic", "y": "periodic"}
    baked = Baked(tmp_path, tank([8, 8, 12], 36, pool(8), sides=sides, **tables))
    # It wavers by 2% from frame to frame.
    speed = np.mean(
        [baked.velocities(f)[baked.positions(f)[:, 2] > 2, 0].mean() for f in range(28, 37)]
    )
    assert speed == pytest.approx(1 / (0.01 * (2 * np.pi / (32 * CELL)) ** 2), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("substeps", [2, 4, 12])
def test_the_speed_of_a_weighted_implicit_film_does_not_follow_the_step(tmp_path, substeps):
    numerics = {"viscosity_mode": "weighted_implicit", "viscosity": {"wavelength": 16}}
    tables = {
        "forces": {"gravity": [1, 0, -9.81]},
        "liquid": {"viscosity": 0.01, "friction": 1},
        "numerics": numerics | {"substeps": substeps},
    }
    sides = {"x": "periodic", "y": "periodic"}
    baked = Baked(tmp_path, tank([8, 8, 12], 10, pool(4), sides=sides, **tables))
    assert baked.stats[-1]["substeps"] == substeps
    speed = baked.velocities()[baked.positions()[:, 2] > 2, 0].mean()
    assert speed == pytest.approx(1 / (0.01 * (2 * np.pi / (16 * CELL)) ** 2), rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "stokes"])
def test_syrup_that_was_thrown_about_stops_simmering(tmp_path, mode):
    """The splash leaves its particles in disorder, and so its surface rough."""
    tables = {"liquid": {"viscosity": 2e-3, "friction": 1}, "numerics": {"viscosity_mode": mode}}
    baked = Baked(tmp_path, tank([24, 24, 24], 168, box([0, 0, 0], [10, 24, 19]), **tables))
    assert baked.series("max_speed")[-12:].max() < 0.001


def hanging_column(folder, top):
    """Thick liquid, 8 cells across and 32 long, hangs from a ceiling and draws a thread."""
    column = cylinder([8, 8, top - 32], [8, 8, top], 4)
    ceiling = box([-FAR, -FAR, top], [FAR, FAR, 2 * FAR])
    liquid = {"viscosity": 0.1, "friction": 1}
    return Baked(folder, tank([16, 16, 152], 14, column, collider=[ceiling], liquid=liquid))


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.2, 0.4, 0.7])
def test_a_column_that_falls_from_a_ceiling_leaves_a_layer_on_it(tmp_path, share):
    depths = 148 + share - hanging_column(tmp_path, 148 + share).positions()[:, 2]
    assert 0.3 < np.sum(depths < 1) / (8 * np.pi * 4**2) < 0.8
