"""Air that walls seal in with the liquid follows Boyle's law, and nothing else. See docs/air.md."""

import numpy as np
import pytest
from tanks import (
    CELL_VOLUME,
    Baked,
    ball,
    box,
    box_obj,
    cylinder,
    inflow,
    metres,
    pool,
    probe,
    tank,
)
from test_air import PASCALS_PER_CELL, air, glide


def sealed_can(folder, half):
    """The name of its mesh file. Its cavity is a box about the origin, in a wall of half a cell."""
    half = np.array(half)
    (folder / "can.obj").write_text(box_obj(-half, half) + box_obj(-half - 0.5, half + 0.5))
    return "can.obj"


@pytest.mark.parametrize("travel", [-20, 20])
def test_a_piston_squeezes_or_stretches_air_far_from_the_liquid(tmp_path, travel):
    piston = box([-9, -9, 44.3], [29, 29, 50], keyframes=glide([0, 0, 0], [0, 0, travel], 0.5))
    tables = {"probe": [probe("floor", "pressure", [5, 5, 0])], "output": {"loads": True}}
    baked = Baked(tmp_path, tank([10, 10, 80], 14, pool(4.3), collider=[piston], **tables))
    pressure = 101325 * (40 / (40 + travel) - 1)
    assert baked.probes()["floor"][-1] == pytest.approx(pressure, rel=0.04)
    assert baked.stats[-1]["loads"][0]["force"][2] == pytest.approx(0.01 * pressure, rel=0.04)
    assert baked.rms_speed() < 0.005


def test_a_tap_in_a_sealed_can_squeezes_its_air_but_not_in_a_walled_domain(tmp_path):
    can = {"mesh": sealed_can(tmp_path, [6, 6, 10]), "translate": metres([8.3, 8.3, 11.3])}
    tap = inflow([6, 6, 14], [10, 10, 16], [0, 0, -0.5], stop=1)
    sealed = Baked(tmp_path, tank([16, 16, 24], 36, tap, collider=[can]))
    room = 12 * 12 * 20 - sealed.series("volume") / CELL_VOLUME
    content = ((101325 + air(sealed, "max_pressure")) * room)[1:]
    assert room[0] - room[-1] == pytest.approx(800, rel=0.05)
    assert content == pytest.approx(101325 * room[0], rel=0.015)

    gauge = [probe("floor", "pressure", [2, 2, 0])]
    walled = Baked(tmp_path, tank([16, 16, 24], 24, tap, probe=gauge))
    assert walled.probes()["floor"].max() < 12 * PASCALS_PER_CELL


@pytest.mark.slow
def test_a_sealed_can_that_is_shaken_keeps_its_air(tmp_path):
    keys = [
        {"time": step / 6, "translate": metres([16 + 4 * (-1) ** step, 12, 14])}
        for step in range(7)
    ]
    keys = [key | {"rotate": [0, 25 * step, 0]} for step, key in enumerate(keys)]
    water = box([14, 6, 6], [26, 18, 16])
    can = {"mesh": sealed_can(tmp_path, [6, 6, 8]), "keyframes": keys}
    baked = Baked(tmp_path, tank([32, 24, 28], 48, water, collider=[can]))
    assert baked.stats[-1]["volume"] == baked.stats[0]["volume"]
    assert air(baked, "volume")[-1] == pytest.approx(12 * 12 * 6 * CELL_VOLUME, rel=0.08)
    assert abs(air(baked, "max_pressure")).max() < 0.03 * 101325
    assert baked.rms_speed() < 0.15


@pytest.mark.parametrize("half", [5.8, 6.1, 6.35])
def test_a_sealed_can_at_rest_gains_no_pressure(tmp_path, half):
    can = {"mesh": sealed_can(tmp_path, [half] * 3), "translate": metres([8, 8, 8])}
    water = box([8 - half] * 3, [8 + half, 8 + half, 11.6])
    baked = Baked(tmp_path, tank([16, 16, 16], 24, water, collider=[can]))
    assert abs(air(baked, "max_pressure")).max() < 0.002 * 101325


def test_an_outflow_vents_a_sealed_can(tmp_path):
    can = {"mesh": sealed_can(tmp_path, [6, 6, 10]), "translate": metres([8.3, 8.3, 11.3])}
    tap = inflow([6, 6, 14], [10, 10, 16], [0, 0, -0.5])
    vent = box([2, 2, 20], [4, 4, 22])
    baked = Baked(tmp_path, tank([16, 16, 24], 12, tap, collider=[can], outflow=[vent]))
    assert air(baked, "volume").max() < 100 * CELL_VOLUME


def test_a_pump_cannot_raise_a_pockets_pressure_without_bound(tmp_path):
    can = {"mesh": sealed_can(tmp_path, [4, 4, 4]), "translate": metres([6.3, 6.3, 6.3])}
    pump = ball([6, 6, 9], 1, mode="inflow", gives="air", rate=2000 * CELL_VOLUME)
    baked = Baked(
        tmp_path, tank([12, 12, 12], 36, box([3, 3, 3], [10, 10, 6]), pump, collider=[can])
    )
    assert air(baked, "max_pressure")[-1] == pytest.approx(10 * 101325, rel=0.02)


@pytest.mark.slow
def test_the_bubble_of_a_spirit_level_keeps_its_size_and_pressure(tmp_path):
    keys = [{"time": t, "rotate": [0, tilt, 0]} for t, tilt in ((0, 0), (0.4, -20), (1.2, 20))]
    keys = [key | {"translate": metres([16, 7, 12])} for key in keys]
    vial = {"mesh": sealed_can(tmp_path, [13, 4.3, 4.6]), "keyframes": keys}
    oil, bubble = box([3, 2.7, 7.4], [29, 11.3, 16.6]), ball([16, 7, 12], 3.6, gives="air")
    baked = Baked(
        tmp_path, tank([32, 14, 24], 40, oil, bubble, collider=[vial], liquid={"preset": "oil"})
    )
    volume = air(baked, "volume")
    assert volume[-6:].mean() == pytest.approx(volume[0], rel=0.12)
    assert abs(air(baked, "max_pressure")).max() < 0.02 * 101325


@pytest.mark.slow
def test_a_sealed_can_that_is_dipped_keeps_its_pressure(tmp_path):
    """Its thin wall is then wet on both sides."""
    can = {
        "mesh": sealed_can(tmp_path, [4, 4, 5]),
        "keyframes": glide([9.2, 8.9, 19], [9.2, 8.9, 7], 0.5),
    }
    drink = box([5.2, 4.9, 14], [13.2, 12.9, 19])
    baked = Baked(tmp_path, tank([18, 18, 28], 18, pool(12), drink, collider=[can]))
    assert air(baked, "volume")[-1] == pytest.approx(320 * CELL_VOLUME, rel=0.1)
    assert abs(air(baked, "min_pressure")).max() < 0.02 * 101325


@pytest.mark.parametrize("height", [8, 38])
def test_a_late_fill_squeezes_only_the_air_of_its_own_vessel(tmp_path, height):
    """A lid and a partition make two vessels. The higher fill is off the active bricks."""
    walls = [box([-9, -9, 44], [39, 29, 47]), box([12, -9, -9], [14, 29, 45])]
    late = box([1, 1, height], [11, 11, height + 5], start=0.1)
    gauges = [probe("filled", "pressure", [6, 6, 30]), probe("other", "pressure", [20, 6, 30])]
    scene = tank([26, 12, 48], 20, pool(4), late, collider=walls, probe=gauges)
    read = Baked(tmp_path, scene).probes()
    assert read["filled"][-1] == pytest.approx(101325 * 500 / (12 * 12 * 40 - 500), rel=0.15)
    assert abs(read["other"]).max() < 200


def test_a_piston_that_pumps_to_and_fro_comes_back_to_the_same_pressure(tmp_path):
    keys = [{"time": k / 4, "translate": metres([0, 0, -8 * (k % 2)])} for k in range(7)]
    piston = box([-9, -9, 20.3], [29, 29, 34], keyframes=keys)
    baked = Baked(tmp_path, tank([10, 10, 24], 36, pool(4.3), collider=[piston]))
    pressure = air(baked, "max_pressure")
    assert pressure[6::12] == pytest.approx(101325, rel=0.04)
    assert abs(pressure[::12]).max() < 0.01 * 101325
    assert baked.positions()[:, 2].mean() == pytest.approx(4.3 / 2, rel=0.02)


@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_block_that_throbs_in_a_sealed_can_leaves_no_pressure_behind(tmp_path, is_mesh):
    """A flux that was first order in time would lose some of the volume in every beat."""
    (tmp_path / "block.obj").write_text(box_obj([-3, -3, -3], [3, 3, 3]))
    shape = {"mesh": "block.obj"} if is_mesh else box([-3, -3, -3], [3, 3, 3])
    beats = [{"time": k / 24, "scale": [1 + 0.3 * (k % 2)] * 3} for k in range(25)]
    block = {**shape, "translate": metres([8.3, 8.2, 14.4]), "keyframes": beats}
    can = {"mesh": sealed_can(tmp_path, [6, 6, 10]), "translate": metres([8.3, 8.3, 11.3])}
    water = box([2.3, 2.3, 1.3], [14.3, 14.3, 6])
    baked = Baked(tmp_path, tank([16, 16, 24], 24, water, collider=[can, block]))
    pressure = air(baked, "max_pressure") / 101325
    room = 12 * 12 * 15.3 - 6**3
    assert pressure[1] == pytest.approx(room / (room - 7.8**3 + 6**3) - 1, abs=0.04)
    assert abs(pressure[-1]) < 0.04


SWELLING = [{"time": 0, "scale": 1}, {"time": 0.5, "scale": 1.6}]


@pytest.mark.parametrize(
    ("intruder", "growth"),
    [
        (
            ball([0, 0, 0], 2.5, translate=metres([8.3, 8.2, 7.4]), keyframes=SWELLING),
            4 / 3 * np.pi * (4**3 - 2.5**3),
        ),
        (
            cylinder([8.3, 8.2, -30], [8.3, 8.2, 3], 3, keyframes=glide([0, 0, 0], [0, 0, 8], 0.5)),
            np.pi * 3**2 * 8,
        ),
    ],
    ids=["swelling_ball", "rod_through_the_floor"],
)
def test_what_grows_under_water_in_a_sealed_can_squeezes_the_air(tmp_path, intruder, growth):
    can = {"mesh": sealed_can(tmp_path, [6, 6, 10]), "translate": metres([8.3, 8.3, 11.3])}
    water = box([2.3, 2.3, 1.3], [14.3, 14.3, 15])
    baked = Baked(tmp_path, tank([16, 16, 24], 15, water, collider=[can, intruder]))
    room = 12 * 12 * 6.3
    boyle = 101325 * (room / (room - growth) - 1)
    assert air(baked, "max_pressure")[-1] == pytest.approx(boyle, rel=0.15)
    occupied = baked.series("occupied_volume") / baked.series("volume")
    assert occupied[-1] == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("half_width", [2.5, 4])
def test_a_narrow_can_that_is_jerked_sideways_takes_in_no_air(tmp_path, half_width):
    """In each substep, a quarter or more of the can's cells were outside it in the one before."""
    keys = glide([8.3, 6.4, 12.2], [44.3, 6.4, 12.2], 4 / 24)
    can = {"mesh": sealed_can(tmp_path, [half_width, 4, 10]), "keyframes": keys}
    water = box([8.3 - half_width, 2.4, 2.2], [8.3 + half_width, 10.4, 7.2])
    baked = Baked(tmp_path, tank([52, 13, 24], 12, water, collider=[can]))
    assert np.abs(air(baked, "max_pressure")).max() < 0.05 * 101325
