"""Heat and setting, against known answers. Cells are 1 cm."""

import math
import re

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
    check,
    cylinder,
    inflow,
    metres,
    pool,
    scene_file,
    sheet,
    tank,
)
from test_command import frame_files, undine
from test_emitter_control import keyed
from test_mesh_files import needs_openvdb

from tests.manual_tables import manual_table
from validation.bake import read_columns

slow = pytest.mark.slow
erf = np.vectorize(math.erf)
ENDLESS = {"x": "periodic", "y": "periodic"}
OUTPUT = {"channels": ["id", "source", "temperature"], "lossless": True}
CAPACITY = 1e6  # J/(m³ K), of `plain` liquid.


def plain(conductivity=100, emissivity=0, **keys):
    """By default heat diffuses by one square cell in a second."""
    thermal = {"specific_heat": 1000, "conductivity": conductivity, "emissivity": emissivity}
    return {"density": 1000, "thermal": thermal | keys.pop("thermal", {}), **keys}


def bake(folder, size, frames, *emitters, words=(), **tables):
    """Weightless, and in air that insulates, unless the tables say otherwise."""
    usual = {"liquid": plain(), "forces": WEIGHTLESS, "output": OUTPUT}
    heat = {"air_transfer": 0} | tables.pop("heat", {})
    return Baked(folder, tank(size, frames, *emitters, heat=heat, **usual | tables), *words)


def state(baked, frame=None):
    """The particles' columns in the order of their ids. `at` is their positions in cells."""
    frame = baked.last_frame if frame is None else frame
    out = baked.cache / "export"
    undine("export", baked.cache, "--format", "csv", "--frames", frame, "--out", out)
    columns = read_columns(out / f"particles_{frame:04}.csv")
    order = np.argsort(columns["id"])
    columns = {name: values[order] for name, values in columns.items()}
    return columns | {"at": np.column_stack([columns[axis] for axis in "xyz"]) / CELL}


def assert_is_erf(depth, temperature, spread):
    """For a wall at 0 °C and liquid at 100, where `spread` is κ t in square cells."""
    exact = 100 * erf(depth / (2 * np.sqrt(spread)))
    assert (100 - temperature).sum() == pytest.approx((100 - exact).sum(), rel=0.06)
    assert np.sqrt(np.mean((temperature - exact) ** 2)) < 2
    assert temperature.min() > -1e-3 and temperature.max() < 100.001


@pytest.mark.parametrize(
    ("wall", "height", "steps"),
    [
        ("side", 0, 80),
        ("box", 2.3, 16),
        *(
            pytest.param(*case, marks=slow)
            for case in (
                *(("side", 0, steps) for steps in (1, 16, 400)),
                *(("box", height, 80) for height in (0, 2, 2.3, 2.5, 2.8)),
                *(("sheet", height, 80) for height in (2.1, 2.7)),
            )
        ),
    ],
)
def test_a_cold_wall_cools_a_half_space_by_the_error_function(tmp_path, wall, height, steps):
    tables = {
        "side": {"sides": ENDLESS | {"z": [{"temperature": 0}, "wall"]}},
        "box": {"collider": [pool(height, temperature=0)]},
        "sheet": {"collider": [sheet([-9, -9, height], [30, 0, 0], [0, 30, 0], temperature=0)]},
    }[wall]
    liquid = box([-FAR, -FAR, height], [FAR, FAR, FAR], temperature=100)
    tables |= {"heat": {"speed": 16 * 24}, "numerics": {"substeps": steps, "max_substeps": 400}}
    found = state(bake(tmp_path, [8, 8, 24], 1, liquid, **{"sides": ENDLESS} | tables))
    assert_is_erf(found["at"][:, 2] - height, found["temperature"], 16)


@slow
def test_a_ball_of_liquid_cools_in_a_mould_as_fouriers_series_says(tmp_path):
    radius, spread = 9.3, 8
    mould = ball([11.2, 11, 10.9], radius, invert=True, temperature=0)
    tables = {"collider": [mould], "heat": {"speed": spread * 24}, "numerics": {"substeps": 40}}
    found = state(bake(tmp_path, [22, 22, 22], 1, pool(FAR, temperature=100), **tables))
    modes = np.pi * np.arange(1, 50)
    kept = (6 / modes**2 * np.exp(-(modes**2) * spread / radius**2)).sum()
    assert 100 - found["temperature"].mean() == pytest.approx(100 * (1 - kept), rel=0.04)


def test_a_colliders_heat_transfer_and_keyframes_count_and_others_insulate(tmp_path):
    def mean(**keys):
        tables = {"sides": ENDLESS, "collider": [pool(2.3, **keys)], "liquid": plain(1e4)}
        baked = bake(tmp_path, [8, 8, 8], 24, pool(FAR, temperature=100), **tables)
        return state(baked)["temperature"].mean()

    transfer, depth = 2e4, 5.7 * CELL
    rate = 1 / (1 / transfer + depth / 3e4) / (CAPACITY * depth)
    assert mean() == pytest.approx(100, abs=1e-3)
    falling = {"keyframes": [{"time": 0, "value": 100}, {"time": 1, "value": 0}]}
    lost = 100 * (1 - (1 - np.exp(-rate)) / rate)
    assert 100 - mean(temperature=falling, heat_transfer=transfer) == pytest.approx(lost, rel=0.04)


@pytest.mark.parametrize("shape", ["ball", pytest.param("layer", marks=slow)])
def test_a_good_conductor_cools_in_air_by_newtons_law(tmp_path, shape):
    body = {"ball": ball([10, 10.2, 9.9], 6), "layer": pool(4.3)}[shape] | {"temperature": 100}
    heat = {"speed": 2000, "air_temperature": 10, "air_transfer": 10}
    baked = bake(tmp_path, [20, 20, 20], 12, body, heat=heat, liquid=plain(40))
    volume_over_area = {"ball": 6 / 3, "layer": 4.3}[shape] * CELL
    decay = -np.log((state(baked)["temperature"].mean() - 10) / 90)
    assert decay == pytest.approx(10 * 1000 / (CAPACITY * volume_over_area), rel=0.06)


def test_a_glowing_layer_cools_by_the_law_of_stefan_and_boltzmann(tmp_path):
    tables = {"heat": {"speed": 400, "air_temperature": -273}, "liquid": plain(2000, 0.8)}
    baked = bake(tmp_path, [8, 8, 8], 24, pool(4, temperature=1200), sides=ENDLESS, **tables)
    exact = (1473.15**-3 + 3 * 0.8 * 5.67e-8 * 400 / (CAPACITY * 4 * CELL)) ** (-1 / 3) - 273.15
    lost = 1200 - state(baked)["temperature"].mean()
    assert lost == pytest.approx(1200 - exact, rel=0.03)


@slow
def test_a_poor_conductor_under_a_fan_loses_the_heat_of_a_half_space(tmp_path):
    """The exact solution has the Biot number b = h √(κ t) / k, which here is 4."""
    heat = {"speed": 16 * 24, "air_temperature": 0, "air_transfer": 1e4}
    tables = {"sides": ENDLESS, "heat": heat, "numerics": {"substeps": 80, "max_substeps": 80}}
    found = state(bake(tmp_path, [8, 8, 24], 1, pool(20, temperature=100), **tables))
    lost = 100 * (math.exp(16) * math.erfc(4) - 1 + 8 / math.sqrt(math.pi))
    assert 20 * (100 - found["temperature"].mean()) == pytest.approx(lost, rel=0.06)


def two_liquids(folder, frames, speed, **tables):
    emitters = [
        box([0, 0, 0], [5, 8, 10], temperature=90),
        box([5, 0, 0], [12, 8, 4], temperature=10, material="other"),
    ]
    other = plain(300, density=800, thermal={"specific_heat": 4000})
    tables |= {"materials": {"other": other}, "heat": {"speed": speed}, "forces": {}}
    return bake(folder, [12, 8, 12], frames, *emitters, **tables)


def mixing_temperature(found):
    return np.average(found["temperature"], weights=np.where(found["source"] == 0, 1, 3.2))


def test_two_liquids_keep_their_heat_as_they_splash_past_a_sheet(tmp_path):
    baffle = sheet([7.3, 1.5, 1], [0.6, 5, 0], [1, 0, 6])
    baked = two_liquids(tmp_path, 8, 6, collider=[baffle])
    first, last = state(baked, 0), state(baked)
    assert mixing_temperature(last) == pytest.approx(mixing_temperature(first), abs=1e-3)
    assert last["temperature"].std() < 0.8 * first["temperature"].std()
    assert last["temperature"].min() > 9.999 and last["temperature"].max() < 90.001


def test_at_any_speed_two_liquids_end_at_their_mixing_temperature(tmp_path):
    baked = two_liquids(tmp_path, 4, 1e9)
    assert state(baked)["temperature"] == pytest.approx(
        mixing_temperature(state(baked, 0)), abs=0.1
    )
    assert "conduction_cap" in baked.events()


def test_a_front_freezes_as_in_neumanns_solution(tmp_path):
    """With a Stefan number of 1, the front is at 2 λ √(κ t) with λ = 0.620."""
    setting = {"solidus": 49.5, "liquidus": 50, "latent_heat": 5e4}
    tables = {
        "liquid": plain(setting=setting),
        "sides": ENDLESS | {"z": [{"temperature": 0}, "wall"]},
        "heat": {"speed": 36 * 24},
        "numerics": {"substeps": 120, "max_substeps": 120, "viscosity_mode": "off"},
    }
    found = state(bake(tmp_path, [8, 8, 16], 1, pool(FAR, temperature=50), **tables))
    frozen = 16 * np.clip((50 - found["temperature"]) / 0.5, 0, 1).mean()
    assert frozen == pytest.approx(2 * 0.620 * 6, rel=0.05)


def film_speed(folder, liquid, *layers, **tables):
    """The mean speed of a film 8 cells deep, which a tenth of gravity drives along the floor."""
    tables |= {"sides": ENDLESS | tables.get("sides", {}), "liquid": liquid}
    forces = {"gravity": [GRAVITY / 10, 0, -GRAVITY]}
    baked = bake(folder, [8, 8, 12], 6, *layers, forces=forces, **tables)
    return baked.velocities()[:, 0].mean()


@pytest.mark.parametrize("temperature", [0, 50])
def test_nusselts_film_runs_with_the_viscosity_of_its_temperature(tmp_path, temperature):
    liquid = plain(viscosity=1, friction=1, thermal={"halving": 10})
    viscosity = 2 ** ((20 - temperature) / 10)
    speed = film_speed(tmp_path, liquid, pool(8, temperature=temperature))
    assert speed == pytest.approx(GRAVITY / 10 * (8 * CELL) ** 2 / (3 * viscosity), rel=0.04)


@slow
def test_each_material_has_its_own_law_and_cold_raises_a_yield_stress(tmp_path):
    """The stress at the floor is 78 Pa, so 20 Pa yields and 160 does not."""
    law = {"model": "bingham", "yield_stress": 20, "consistency": 200}
    paste = plain(rheology=law, friction=1, thermal={"halving": 10, "temperature": 60})

    def speed(**keys):
        layer = pool(8, material="paste", **keys)
        tables = {"materials": {"paste": paste}, "heat": {"air_temperature": 20}}
        return film_speed(tmp_path, plain(), layer, **tables)

    stress = 1000 * GRAVITY / 10 * 8 * CELL
    plug = 20 / stress
    exact = stress * 8 * CELL / (3 * 200) * (1 - 1.5 * plug + 0.5 * plug**3)
    assert speed() == pytest.approx(exact, rel=0.08)
    assert speed(temperature=30) < 0.01 * exact


def block(folder, frames, plate, speed=1, size=(16, 16, 12), **tables):
    """Cold wax on a plate."""
    wax = box([5, 5, 2.3], [11, 11, 9], temperature=20)
    usual = {"liquid": {"preset": "wax"}, "forces": {}, "heat": {"speed": speed}}
    return bake(folder, size, frames, wax, collider=[pool(2.3, **plate)], **usual | tables)


def travel(baked, since=0, carried=(0, 0, 0)):
    """How far each particle has gone, in cells."""
    return np.linalg.norm(state(baked)["at"] - state(baked, since)["at"] - carried, axis=1)


@pytest.mark.parametrize("frames", [16, pytest.param(120, marks=slow)])
def test_cold_wax_stands(tmp_path, frames):
    baked = block(tmp_path, frames, {"temperature": 20})
    assert travel(baked).mean() < 0.03
    assert travel(baked).max() < 0.15
    assert travel(baked, since=frames // 2).max() < 0.05
    assert not baked.events() - {"viscosity_clamp"}


@slow
@pytest.mark.parametrize("fps", [6, 24])
def test_the_corners_of_cold_wax_sag_no_more_than_the_rest(tmp_path, fps):
    """At 10⁴ m²/s, the top of this block sinks by about 10⁻⁴ cell in a second."""
    baked = block(tmp_path, 2 * fps, {"temperature": 20}, time={"fps": fps})
    assert travel(baked, since=fps).max() < 1e-3


@slow
def test_a_set_thread_that_is_thinner_than_a_cell_hangs_still(tmp_path):
    parts = box([5, 5, 13], [11, 11, 16]), cylinder([8.2, 7.9, 14], [8.2, 7.9, 7], 0.3)
    cold = (part | {"temperature": 20} for part in parts)
    baked = bake(tmp_path, [16] * 3, 48, *cold, liquid={"preset": "wax"}, forces={})
    assert travel(baked, since=24).max() < 0.005


@slow
def test_wax_melts_on_a_hot_plate_into_a_level_pool(tmp_path):
    baked = block(tmp_path, 84, {"temperature": 150}, speed=2000)
    early, last = state(baked, 6), state(baked)
    assert early["at"][:, 2].max() > 6 and early["temperature"].min() < 50
    assert last["temperature"].min() > 58
    assert np.quantile(last["at"][:, 2], 0.99) < 2.3 + 6 * 6 * 6.7 / 16**2 + 0.7
    assert not {code for code in baked.events() if code.startswith("retry")}


@slow
def test_cold_wax_rides_a_moving_plate(tmp_path):
    keyframes = [{"time": 0.1}, {"time": 1.1, "translate": metres([9, 0, 3])}]
    baked = block(tmp_path, 36, {"keyframes": keyframes}, size=(24, 16, 16))
    assert travel(baked, carried=(9, 0, 3)).max() < 0.3


def test_liquid_sets_by_age_and_carries_nothing_that_is_not_asked_for(tmp_path):
    def heap(**setting):
        liquid = {"preset": "honey", "dynamic_viscosity": 100, "setting": setting}
        tables = {"liquid": liquid, "output": {"channels": ["id"], "lossless": True}}
        return Baked(tmp_path, tank([16, 8, 8], 12, box([0, 0, 0], [5, 8, 6]), **tables))

    sets, flows = heap(from_age=0.1, by_age=0.2), heap()
    assert state(sets, 2)["at"] == pytest.approx(state(flows, 2)["at"], abs=0.02)
    assert travel(sets, 6).max() < 0.05 < 0.5 < travel(flows, 6).max()
    sizes = [sorted(map(len, frame_files(baked.cache).values()))[0] for baked in (sets, flows)]
    assert sizes[0] == sizes[1]


@slow
@pytest.mark.parametrize(("strength", "stands"), [(2000, True), (100, False)])
def test_a_solid_yields_under_more_than_its_strength(tmp_path, strength, stands):
    """The block's weight presses on its foot with 510 Pa."""
    liquid = {"preset": "wax", "setting": {"strength": strength}}
    sunk = travel(block(tmp_path, 12, {}, liquid=liquid)).mean()
    assert sunk < 0.03 if stands else sunk > 0.5


@slow
@pytest.mark.parametrize("thickness", [0.4, 1.5])
def test_a_set_coat_rides_a_ball_that_moves_and_turns(tmp_path, thickness):
    keyframes = [
        {"time": 0, "rotate": [0, 0, 0], "translate": metres([8, 8, 8])},
        {"time": 1, "rotate": [0, 60, 0], "translate": metres([13, 8, 9])},
    ]
    tables = {"liquid": {"preset": "coating_chocolate"}, "forces": {}}
    tables["collider"] = [ball([0, 0, 0], 4.5, keyframes=keyframes)]
    coat = ball([8, 8, 8], 4.5 + thickness, temperature=20)
    baked = bake(tmp_path, [22, 16, 18], 24, coat, **tables)
    turn = np.array([[1, 0, -(3**0.5)], [0, 2, 0], [3**0.5, 0, 1]]) / 2
    carried = (state(baked, 0)["at"] - 8) @ turn + [13, 8, 9]
    assert np.linalg.norm(state(baked)["at"] - carried, axis=1).max() < 0.3


@slow
def test_lava_crusts_over_a_core_that_is_still_molten(tmp_path):
    tables = {"liquid": {"preset": "lava"}, "heat": {"speed": 900, "air_transfer": 10}}
    found = state(bake(tmp_path, [20, 20, 20], 12, ball([10] * 3, 7, temperature=1170), **tables))
    radius = np.linalg.norm(found["at"] - 10, axis=1)
    assert found["temperature"][radius > 6.5].max() < 980
    assert found["temperature"][radius < 3].min() > 1130


@slow
def test_elastic_liquid_sets_too(tmp_path):
    liquid = {"preset": "slime", "setting": {"by_age": 0.2}}
    tables = {"liquid": liquid, "output": {"channels": ["id"], "lossless": True}}
    baked = Baked(tmp_path, tank([16, 8, 8], 24, box([0, 0, 0], [5, 8, 6]), **tables))
    assert travel(baked, 12).max() < 0.05


@slow
def test_coating_chocolate_drains_from_a_wall_to_the_coat_that_its_yield_stress_holds(tmp_path):
    """That is the yield stress over the weight of a volume, or 0.82 mm. Cells are 0.25 mm."""

    def speed(thickness):
        domain = {"max": [0.002] * 3, "voxels_per_meter": 4000}
        domain["sides"] = {"y": "periodic", "z": "periodic"}
        coat = {"box": {"min": [-1] * 3, "max": [thickness, 1, 1]}}
        scene = tank([8, 8, 8], 2, coat, liquid={"preset": "coating_chocolate"})
        return -Baked(tmp_path, scene | {"domain": domain}).velocities()[:, 2].mean()

    assert abs(speed(0.0005)) < 1e-5 and speed(0.0015) > 5e-4


def test_an_inflow_gives_its_keyed_temperature(tmp_path):
    warming = {"keyframes": [{"time": 0, "value": 0}, {"time": 0.25, "value": 60}]}
    tap = inflow([2, 2, 20], [6, 6, 22], [0, 0, -0.48], temperature=warming)
    output = {"channels": ["id", "age", "temperature"]}
    found = state(bake(tmp_path, [8, 8, 24], 6, tap, heat={"speed": 0}, output=output))
    assert np.ptp(found["temperature"]) == pytest.approx(60)
    assert found["temperature"] == pytest.approx(60 - 240 * found["age"], abs=1e-3)


def pour(frames, **tables):
    """Lava and a paste that sets by age run onto a cold, moving ball."""
    stone = ball([6, 4, 1], 3, temperature=20)
    stone["keyframes"] = [{"time": 0}, {"time": 1, "translate": metres([4, 0, 0])}]
    emitters = [
        inflow([3, 2, 7], [7, 6, 9], [0, 0, -0.3], temperature=1250),
        box([9, 1, 0], [15, 7, 3], material="glue"),
    ]
    usual = {
        "liquid": {"preset": "lava"},
        "materials": {"glue": {"preset": "syrup", "setting": {"by_age": 0.1}}},
        "collider": [stone],
        "heat": {"speed": 300},
        "output": OUTPUT,
    }
    return tank([16, 8, 10], frames, *emitters, **usual | tables)


def test_threads_and_a_resume_change_no_byte(tmp_path):
    whole = frame_files(Baked(tmp_path, pour(4)).cache)
    cache = Baked(tmp_path, pour(2)).cache
    undine("run", scene_file(tmp_path, pour(4)), "--out", cache, "--resume", "--threads", 3)
    assert frame_files(cache) == whole


@slow
def test_liquid_has_its_emitters_temperature_when_a_restart_brings_heat(tmp_path):
    cold = tank([8, 8, 8], 1, pool(3), output={"channels": ["id"]})
    cache = Baked(tmp_path, cold).cache
    warm = tank([8, 8, 8], 2, pool(3, temperature=70), output=OUTPUT)
    undine("run", scene_file(tmp_path, warm), "--out", cache, "--restart-from", 1)
    undine("export", cache, "--format", "csv", "--frames", 2, "--out", tmp_path)
    found = read_columns(tmp_path / "particles_0002.csv")["temperature"]
    assert found == pytest.approx(70, abs=0.1)


@slow
def test_a_larger_shot_cools_alike_under_the_scale_lock(tmp_path):
    def temperatures(factor):
        scene = tank([8 * factor] * 3, 6, pool(4 * factor, temperature=1000), output=OUTPUT)
        scene["domain"] |= {"voxels_per_meter": 1 / (CELL * factor), "temperature": 500}
        scale = {"behavior": "cinematic", "reference_extent": 8 * CELL}
        tables = {"scale": scale, "heat": {"speed": 1000, "air_transfer": 50}}
        return state(Baked(tmp_path, scene | tables))["temperature"]

    small = temperatures(1)
    assert small.mean() < 900
    assert temperatures(4) == pytest.approx(small, abs=1)


@needs_openvdb
def test_the_surface_carries_the_temperature(tmp_path):
    halves = box([0, 0, 0], [8, 8, 4], temperature=10), box([8, 0, 0], [16, 8, 4], temperature=80)
    surface = {"with_bake": True, "upres": 1, "attributes": ["temperature"]}
    cache = bake(tmp_path, [16, 8, 8], 0, *halves, surface=surface).cache
    undine("export", cache, "--what", "surface", "--format", "csv", "--out", tmp_path)
    found = read_columns(tmp_path / "surface_0000.csv")
    x = found["x"] / CELL
    assert found["temperature"][x < 7] == pytest.approx(10, abs=1e-3)
    assert found["temperature"][x > 9] == pytest.approx(80, abs=1e-3)


def test_a_presets_thermal_values_do_nothing_without_a_temperature(tmp_path):
    def frames(**liquid):
        scene = tank([8, 8, 8], 2, box([0, 0, 0], [4, 8, 5]), liquid={"preset": "wax", **liquid})
        return frame_files(Baked(tmp_path, scene).cache)

    assert frames() == frames(thermal={"temperature": 0, "halving": 1})


@pytest.mark.parametrize("row", manual_table("heat.md", "`preset`")[1:], ids=lambda row: row[0])
def test_the_presets_are_those_of_the_manual(tmp_path, row):
    names = ("temperature", "specific_heat", "conductivity", "emissivity", "halving")
    names += ("solidus", "liquidus", "latent_heat")
    given = zip(names, row[1:], strict=True)
    wanted = {name: float(cell.replace(",", "")) for name, cell in given if cell}
    for preset in re.findall(r"\w+", row[0]):
        scene = tank([8, 8, 8], 0, pool(1), liquid={"preset": preset})
        liquid = Baked(tmp_path, scene).scene["liquid"]
        assert liquid["thermal"] | liquid["setting"] == wanted


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"liquid": {"setting": {"solidus": 0}}}, "setting.liquidus: is missing"),
        ({"liquid": {"setting": {"latent_heat": 1}}}, "setting.solidus: is missing"),
        ({"liquid": {"preset": "wax", "setting": {"solidus": 60}}}, "above the solidus of 60"),
        ({"liquid": {"setting": {"from_age": 1}}}, "setting.by_age: must be given"),
        ({"liquid": {"setting": {"strength": 1}}}, "setting.strength: has no effect"),
        ({"collider": [pool(1, heat_transfer=5)]}, "heat_transfer needs it"),
        ({"output": OUTPUT}, "but nothing has one"),
        ({"sides": {"x": {"kind": "open", "temperature": 5}}}, "to have a temperature"),
        ({"emitter": [pool(1, gives="air", temperature=5)]}, "an emitter that gives air"),
    ],
)
def test_keys_that_cannot_act_are_refused(tmp_path, tables, words):
    scene = scene_file(tmp_path, tank([8, 8, 8], 1, pool(2), **tables))
    assert words in undine("check", scene, status=2).stderr


def test_keys_of_heat_without_a_temperature_give_a_warning(tmp_path):
    def warns(**tables):
        found = check(tmp_path, tank([16, 16, 16], 1, pool(2), **tables))["warnings"]
        return "no_temperature" in {warning["code"] for warning in found}

    assert warns(heat={"speed": 9}) and warns(liquid={"thermal": {"halving": 9}})
    assert not warns(heat={"speed": 9, "air_temperature": 0})
    assert not warns(liquid={"preset": "lava", "setting": {"by_age": 1, "strength": 9}})


def test_a_second_fill_and_a_surface_give_their_temperatures_and_new_liquid(tmp_path):
    switch = keyed([(0, True), (1 / 24, False), (3 / 24, True)])
    warming = keyed([(1 / 24, 30), (2 / 24, 70)])
    fill = box([1, 1, 1], [4, 4, 4], velocity=[0.72, 0, 0], enabled=switch, temperature=warming)
    tap = sheet([2, 8, 1], [0, 3, 0], [0, 0, 3], mode="inflow", normal_speed=0.48, temperature=90)
    output = {"channels": ["id", "age", "source", "temperature"]}
    found = state(bake(tmp_path, [24, 12, 6], 4, fill, tap, heat={"speed": 0}, output=output))
    x, frames, is_tap = found["at"][:, 0], 24 * found["age"], found["source"] == 1
    for part, temperature, age in ((~is_tap & (x > 10), 30, 4), (~is_tap & (x < 10), 70, 1)):
        assert part.sum() == pytest.approx(27 * 8, rel=0.1)
        assert found["temperature"][part] == pytest.approx(temperature)
        assert frames[part] == pytest.approx(age, abs=0.51)
    assert is_tap.sum() > 500 and found["temperature"][is_tap] == pytest.approx(90)
    assert np.abs(frames - (x - 2) / 2)[is_tap].mean() < 0.5


def test_keyed_heat_follows_slow_motion(tmp_path):
    def temperatures(speed):
        ramp = keyed([(0, 20), (2 / 24, 80)])
        plate = box([-FAR, -FAR, -FAR], [FAR, FAR, 1], temperature=ramp)
        late = box([0, 0, 7], [4, 4, 9], start=1 / 24, temperature=ramp)
        heat = {"speed": keyed([(0, 0), (2 / 24, 40)]), "air_temperature": ramp}
        tables = {"time": {"speed": speed}, "numerics": {"dt": 1 / 192}, "collider": [plate]}
        tables["heat"] = heat | {"air_transfer": 1000}
        baked = bake(tmp_path, [4, 4, 10], round(2 / speed), pool(4), late, **tables)
        return state(baked)["temperature"]

    usual = temperatures(1)
    assert np.ptp(usual) > 20
    assert temperatures(0.25) == pytest.approx(usual, abs=0.01)
