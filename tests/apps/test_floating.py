"""Loads and floating bodies are as accurate as docs/floating.md says."""

import numpy as np
import pytest
from tanks import (
    CELL,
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
    probe,
    sheet,
    tank,
)
from test_slanted_walls import turned_obj

from tests.manual_tables import manual_table

# Each solid of the manual's table, with the cells of water that it displaces.
SOLIDS = {
    "A box, under water": (box([7.3, 7, 3.3], [17.1, 17, 9.6]), 9.8 * 10 * 6.3),
    "A tilted box": (
        box([-4, -3, -2], [4, 3, 2], rotate=[20, 30, 10], translate=metres([12, 12, 8])),
        8 * 6 * 4,
    ),
    "A box through the surface": (box([7.3, 7, 3.3], [17.1, 17, 30]), 9.8 * 10 * 12.7),
    **{
        f"A ball, {2 * radius} cells across": (
            ball([12.3, 11.8, 8.4], radius),
            4 / 3 * np.pi * radius**3,
        )
        for radius in (2, 4, 6)
    },
}
DISTANT_MOVER = ball([3, 3, 21], 1, keyframes=[{"time": 0}, {"time": 1, "translate": [0.02, 0, 0]}])


def body(baked, frame=-1, index=0):
    return baked.stats[frame]["bodies"][index]


def draft_error(baked, tank_width, size, density_ratio):
    """Cells, over the last second. The liquid's volume fixes its level about the upright box."""
    bottom = np.mean([body(baked, frame)["center"][2] for frame in range(-24, 0)]) / CELL
    bottom -= size[2] / 2
    area = size[0] * size[1]
    level = (baked.stats[-1]["volume"] / CELL_VOLUME - area * bottom) / (tank_width**2 - area)
    return level - bottom - density_ratio * size[2]


@pytest.mark.parametrize("row", manual_table("floating.md", "solid")[1:], ids=lambda row: row[0])
def test_the_lift_is_as_near_to_archimedes_as_the_manual_says(tmp_path, row):
    solid, displaced = SOLIDS[row[0]]
    for others, stated in zip(([], [DISTANT_MOVER]), row[1:], strict=True):
        scene = tank([24, 24, 24], 2, pool(16), collider=[solid, *others], output={"loads": True})
        lift = Baked(tmp_path, scene).stats[-1]["loads"][0]["force"][2]
        error = 100 * (lift / (1000 * GRAVITY * displaced * CELL_VOLUME) - 1)
        assert error == pytest.approx(float(stated.rstrip("%")), abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "density"), [(0.3, 800), (0.6, 300)])
def test_the_waterline_of_a_body_four_cells_high_is_good_to_a_fifth_of_one(
    tmp_path, shift, density
):
    raft = box([4 + shift, 4, 8.5], [12 + shift, 12, 12.5], density=density)
    baked = Baked(tmp_path, tank([16, 16, 16], 60, pool(8 + shift), collider=[raft]))
    assert abs(draft_error(baked, 16, (8, 8, 4), density / 1000)) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("liquid", "density", "most_solves"), [({}, 1000, 1.3), ({"preset": "honey"}, 1420, 1.5)]
)
def test_a_large_box_floats_half_under_after_few_solves(tmp_path, liquid, density, most_solves):
    crate = box([8, 8, 11.3], [24, 24, 19.3], density=density / 2)
    baked = Baked(tmp_path, tank([32, 32, 24], 72, pool(12), collider=[crate], liquid=liquid))
    assert abs(draft_error(baked, 32, (16, 16, 8), 0.5)) < 0.1
    assert 1 + baked.series("body_solves").sum() / baked.series("substeps").sum() < most_solves


def test_a_dropped_body_does_not_bounce(tmp_path):
    stone = ball([8, 8, 20], 3, density=2000)
    baked = Baked(tmp_path, tank([16, 16, 24], 40, collider=[stone], time={"fps": 100}))
    heights = np.array([row["bodies"][0]["center"][2] for row in baked.stats]) / CELL
    assert heights[np.argmax(heights < 3.5) :].max() < 3.5
    assert heights[-1] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("count", [6, pytest.param(12, marks=pytest.mark.slow)])
def test_a_tower_of_boxes_stands(tmp_path, count):
    boxes = [box([5, 5, 3.5 * k], [11, 11, 3.5 * (k + 1)], density=2000) for k in range(count)]
    baked = Baked(tmp_path, tank([16, 16, 48], 24, collider=boxes))
    moved = (np.array(body(baked, index=-1)["center"]) - body(baked, 0, -1)["center"]) / CELL
    assert np.hypot(*moved[:2]) < 0.05
    assert 0 < moved[2] <= 0.05 * count


def test_between_two_bodies_the_lower_friction_holds(tmp_path):
    def spin_left(below, above):
        """Of a disc that spins on a far heavier one."""
        discs = [
            cylinder([8, 8, z], [8, 8, z + 2], 5, mass=mass, contact_friction=friction)
            for z, mass, friction in ((0.05, 100, below), (2.1, 0.1, above))
        ]
        discs[1]["angular_velocity"] = [0, 0, 10]
        baked = Baked(tmp_path, tank([16, 16, 8], 2, collider=discs))
        return body(baked, index=1)["angular_velocity"][2]

    slippery = spin_left(0.1, 0.1)
    assert spin_left(1, 1) + 1 < slippery < 9
    assert [spin_left(0.1, 1), spin_left(1, 0.1)] == pytest.approx([slippery] * 2, rel=0.01)


def test_a_centre_of_mass_does_not_change_the_inertia(tmp_path):
    def spin(**keys):
        """A free body tumbles by its inertia tensor alone."""
        brick = box([14, 13, 12], [18, 19, 22], density=700, angular_velocity=[3, 4, 1], **keys)
        scene = tank([32, 32, 32], 8, collider=[brick], forces=WEIGHTLESS, numerics={"dt": 0.01})
        return body(Baked(tmp_path, scene))["angular_velocity"]

    assert spin() != pytest.approx([3, 4, 1], abs=0.1)
    assert spin(center_of_mass=metres([15, 15, 14])) == pytest.approx(spin(), abs=1e-6)


def test_fields_and_drag_act_on_a_dry_body(tmp_path):
    stone = ball([8, 8, 8], 2, density=500, velocity=[0.1, 0, 0])
    wind = {"kind": "wind", "strength": 2, "direction": [0, 1, 0]}
    scene = tank([16, 16, 16], 4, collider=[stone], field=[wind], forces=WEIGHTLESS | {"drag": 9})
    last, kept = body(Baked(tmp_path, scene)), np.exp(-9 * 4 / 24)
    assert last["velocity"] == pytest.approx([0.1 * kept, 2 / 9 * (1 - kept), 0], abs=1e-6)
    assert last["angular_velocity"] == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_body_floats_under_a_field_as_under_gravity(tmp_path):
    down = {"kind": "wind", "strength": GRAVITY, "direction": [0, 0, -1]}
    crate = box([4, 4, 5], [12, 12, 9], density=500)
    scene = tank([16, 16, 16], 36, pool(7), collider=[crate], field=[down], forces=WEIGHTLESS)
    assert abs(draft_error(Baked(tmp_path, scene), 16, [8, 8, 4], 0.5)) < 0.2


def test_a_vortex_field_spins_a_body_on_its_axis(tmp_path):
    """The field's torque on a disc of radius R is 2 m a R / 3, and its inertia m R² / 2."""
    stir = {"kind": "vortex", "at": metres([16, 16, 0]), "direction": [0, 0, 1], "strength": 0.3}
    disc = cylinder([16, 16, 6], [16, 16, 10], 10, density=500)
    scene = tank([32, 32, 16], 6, collider=[disc], field=[stir], forces=WEIGHTLESS)
    spin = body(Baked(tmp_path, scene))["angular_velocity"]
    assert spin == pytest.approx([0, 0, 4 / 3 * 0.3 / (10 * CELL) * 6 / 24], rel=0.04, abs=1e-6)


def test_overlapping_parts_of_a_mesh_count_once_in_its_mass(tmp_path):
    (tmp_path / "parts.obj").write_text(box_obj([2] * 3, [8] * 3) + box_obj([5] * 3, [13] * 3))
    scene = tank([16, 16, 16], 0, collider=[{"mesh": "parts.obj", "density": 1000}])
    start, volume = body(Baked(tmp_path, scene)), 216 + 512 - 27
    assert start["mass"] == pytest.approx(1000 * volume * CELL_VOLUME, rel=2e-3)
    centre = (216 * 5 + 512 * 9 - 27 * 6.5) / volume
    assert start["center"] == pytest.approx(metres([centre] * 3), rel=1e-3)


@pytest.mark.parametrize("support", ["spikes", "blades"])
def test_a_wide_body_rests_on_supports_that_are_thinner_than_its_points_lie_apart(
    tmp_path, support
):
    feet = [(20.7, 20.6), (75.3, 22.1), (47.4, 77.7)]
    supports = {
        "spikes": [cylinder([x, y, 0], [x, y, 10], 0.2) for x, y in feet],
        "blades": [sheet([x, -200, 0], [0, 500, 0], [0, 0, 10]) for x in (21.3, 74.9)],
    }
    slab = box([5, 5, 11], [91, 91, 15], density=2000)
    baked = Baked(tmp_path, tank([96, 96, 24], 12, collider=[slab, *supports[support]]))
    assert body(baked)["center"] == pytest.approx(metres([48, 48, 12]), abs=0.15 * CELL)
    assert baked.events() == {"no_liquid"}


@pytest.mark.parametrize("liquid", [{}, {"viscosity": 0.01, "friction": 1}], ids=["thin", "thick"])
def test_sealed_liquid_bears_a_heavy_piston(tmp_path, liquid):
    """The piston fits the tank exactly, so that no air touches the liquid."""
    piston = box([0, 0, 8.3], [12, 12, 12.3], mass=5, contact_friction=0)
    tables = {"liquid": liquid, "probe": [probe("p", "pressure", [6, 6, 2.5])]}
    baked = Baked(tmp_path, tank([12, 12, 16], 24, pool(8.3), collider=[piston], **tables))
    assert body(baked)["center"][2] / CELL == pytest.approx(10.3, abs=0.05)
    assert baked.stats[-1]["loads"][0]["force"][2] == pytest.approx(5 * GRAVITY, rel=0.02)
    pressure = 5 * GRAVITY / (12 * CELL) ** 2 + 1000 * GRAVITY * 5.8 * CELL
    assert baked.probes()["p"][-1] == pytest.approx(pressure, rel=0.02)
    assert baked.events() == set()


def test_a_piston_between_two_sealed_regions_follows_the_one_that_is_pushed(tmp_path):
    keys = [{"time": 0}, {"time": 1, "translate": metres([8, 0, 0])}]
    solids = [
        box([12, 0, 0], [15, 8, 8], density=3000, contact_friction=0),
        box([-9, -9, -9], [2, 19, 19], keyframes=keys),
        box([24, -9, -9], [FAR, 19, 19], keyframes=keys),
    ]
    baked = Baked(tmp_path, tank([32, 8, 8], 12, pool(FAR), collider=solids, forces=WEIGHTLESS))
    assert body(baked)["center"][0] / CELL == pytest.approx(13.5 + 4, abs=0.1)
    assert baked.events() == set()


def test_a_balanced_press_stays_still(tmp_path):
    solids = [
        box([0, 0, 10], [6, 8, 14], mass=0.5),
        box([8, 0, 10], [20, 8, 14], mass=1),
        box([6, -FAR, 4], [8, FAR, FAR]),
    ]
    baked = Baked(tmp_path, tank([20, 8, 20], 24, pool(10), collider=solids))
    assert [body(baked, index=k)["center"][2] / CELL for k in (0, 1)] == pytest.approx(
        [12, 12], abs=0.1
    )
    assert baked.events() == set()


@pytest.mark.parametrize("clearance", [0, 0.02])
def test_a_piston_that_fits_a_dry_bore_falls_freely(tmp_path, clearance):
    bore = cylinder([7, 7, 1.3], [7, 7, FAR], 5, invert=True)
    piston = cylinder([7, 7, 24], [7, 7, 28], 5 - clearance, mass=2)
    baked = Baked(tmp_path, tank([14, 14, 30], 4, collider=[bore, piston]))
    assert body(baked)["velocity"][2] == pytest.approx(-GRAVITY * 4 / 24, rel=0.02)


@pytest.mark.parametrize("kind", ["ball", "cylinder", "mesh"])
def test_a_round_body_rolls_on_at_its_speed(tmp_path, kind):
    angles = np.linspace(0, np.pi, 33)
    (tmp_path / "ball.obj").write_text(
        turned_obj([(3 * np.sin(a), -3 * np.cos(a)) for a in angles])
    )
    shapes = {
        "ball": ball([0, 0, 0], 3),
        "cylinder": cylinder([0, -4, 0], [0, 4, 0], 3),
        "mesh": {"mesh": "ball.obj"},
    }
    rolling = {"density": 2000, "velocity": [0.3, 0, 0], "angular_velocity": [0, 10, 0]}
    roller = shapes[kind] | rolling | {"translate": metres([7, 8, 3.05])}
    speed = body(Baked(tmp_path, tank([48, 16, 16], 24, collider=[roller])))["velocity"][0]
    assert speed == pytest.approx(0.3, rel=0.15 if kind == "mesh" else 0.01)


@pytest.mark.parametrize("degrees", [2, 30])
def test_a_ball_rolls_down_a_ramp_at_five_sevenths_of_its_slide(tmp_path, degrees):
    place = {"rotate": [0, degrees, 0], "translate": metres([8, 8, 24])}
    solids = [ball([0, 0, 3.05], 3, density=2000, **place), box([-FAR] * 3, [FAR, FAR, 0], **place)]
    speed = np.linalg.norm(
        body(Baked(tmp_path, tank([48, 16, 32], 8, collider=solids)))["velocity"]
    )
    assert speed == pytest.approx(5 / 7 * GRAVITY * np.sin(np.radians(degrees)) / 3, rel=0.02)


@pytest.mark.parametrize("friction", [0, 0.2])
def test_a_plank_slides_down_stairs_as_down_a_ramp(tmp_path, friction):
    """Its front end does not reach another step's edge, on which it could catch."""
    tilt = np.arctan(0.5)
    steps = [box([0, 0, 0], [8 * k, 16, 24 - 4 * k]) for k in range(1, 6)]
    place = {"rotate": [0, np.degrees(tilt), 0], "translate": metres([19.02, 8, 14.56])}
    plank = box([-16, -4, 0], [16, 4, 2], density=700, contact_friction=friction, **place)
    baked = Baked(tmp_path, tank([48, 16, 32], 4, collider=[plank, *steps]))
    expected = GRAVITY * (np.sin(tilt) - friction * np.cos(tilt)) / 6
    assert np.linalg.norm(body(baked)["velocity"]) == pytest.approx(expected, rel=0.03)


def test_a_light_body_rises_from_the_floor_of_a_sealed_tank(tmp_path):
    crate = box([5, 5, 0.6], [11, 11, 4.6], density=500)
    baked = Baked(tmp_path, tank([16, 16, 16], 24, pool(FAR), collider=[crate]))
    assert body(baked)["center"][2] / CELL > 11


def test_a_body_inside_another_solid_is_reported_and_eased_out(tmp_path):
    solids = [box([4, 4, 3], [12, 12, 9], density=500), box([-9, -9, -9], [25, 25, 5.5])]
    baked = Baked(tmp_path, tank([16, 16, 24], 24, collider=solids))
    assert "body_overlap" in baked.events()
    heights = np.array([row["bodies"][0]["center"][2] for row in baked.stats]) / CELL
    assert (heights[-1], heights.max()) == pytest.approx((8.5, 8.5), abs=0.5)
