"""Every table of presets in the manual gives the values that are in effect."""

import json
import re
import struct

import pytest
from tanks import CELL, Baked, box, pool, tank
from test_command import frame_files, undine
from test_mesh_files import needs_openvdb

from tests.manual_tables import manual_table


def rows(page):
    table = manual_table(page, "`preset`")[1:]
    return [pytest.param(re.search(r"\w+", row[0])[0], row[1:], id=row[0]) for row in table]


def numbers(text):
    return [float(number) for number in re.findall(r"\d[\d.]*(?:e-\d+)?", text.replace(",0", "0"))]


@pytest.mark.parametrize(("preset", "row"), rows("materials.md"))
def test_a_liquid(tmp_path, preset, row):
    liquid = Baked(tmp_path, tank([8, 8, 8], 0, pool(1), liquid={"preset": preset})).scene["liquid"]
    law = {**liquid, **liquid["rheology"], **liquid["memory"]}
    order = ("dynamic_viscosity", "yield_stress", "consistency", "flow_index")
    flow = [law[key] for key in (*order, "relaxation_time", "polymer_ratio") if key in law]
    assert [numbers(cell) for cell in row[:3]] == [[law["density"]], flow, [law["surface_tension"]]]
    model = row[1].partition(":")[0] if ":" in row[1] else "newtonian"
    assert law["model"] == re.sub(r"\W", "_", model.lower())
    assert law["friction"] == (preset not in ("water", "milk"))


@pytest.mark.parametrize(("preset", "row"), rows("solves.md"))
def test_a_pressure_solve(tmp_path, preset, row):
    def frames(pressure):
        scene = tank([16, 8, 16], 2, box([0, 0, 0], [8, 8, 12]), numerics={"pressure": pressure})
        lossless = scene | {"output": {"lossless": True}}
        return frame_files(Baked(tmp_path, lossless, "--precision", "double").cache)

    tolerance, iterations, sweeps = map(float, row)
    other = {"preset": "fast" if preset == "precise" else "precise"}
    keys = {"tolerance": tolerance, "max_iterations": iterations, "multigrid": {"sweeps": sweeps}}
    assert frames({"preset": preset}) == frames(other | keys) != frames(other)


@pytest.mark.parametrize(("preset", "row"), rows("viscosity.md"))
def test_a_viscous_solve(tmp_path, preset, row):
    def bake(liquid, **numerics):
        heap = box([2, 0, 0], [6, 8, 6])
        tables = {"liquid": liquid, "numerics": numerics, "output": {"lossless": True}}
        return Baked(tmp_path, tank([8, 8, 8], 1, heap, time={"fps": 100}, **tables))

    def frames(viscosity, rheology):
        """Paint starts gently, so a preset does not run its Picard iterations again."""
        numerics = {"viscosity_mode": "stokes", "viscosity": viscosity, "rheology": rheology}
        return frame_files(bake({"preset": "paint"}, **numerics).cache)

    *values, stiffness = map(float, row)
    other = {"preset": "fast" if preset == "quality" else "quality"}
    keys = dict(zip(("tolerance", "max_iterations", "min_substeps"), values[:3], strict=True))
    picard = dict(zip(("max_iterations", "tolerance"), values[3:], strict=True))
    assert frames({"preset": preset}, {}) == frames(other | keys, picard) != frames(other, {})
    for share in (0.95, 1.05):
        liquid = {"viscosity": share * stiffness * CELL**2 * 100}
        mode = bake(liquid, viscosity={"preset": preset}).stats[1]["viscosity_mode"]
        assert (mode == "stokes") == (share > 1)


def test_a_preset_runs_its_picard_iterations_again_for_a_paste_that_starts_from_rest(tmp_path):
    def iterations(rheology):
        numerics = {"viscosity_mode": "stokes", "rheology": rheology, "substeps": 1}
        tables = {"liquid": {"preset": "mud"}, "numerics": numerics, "time": {"fps": 100}}
        baked = Baked(tmp_path, tank([8, 8, 8], 1, box([2, 0, 0], [6, 8, 6]), **tables))
        return baked.stats[1]["rheology_iterations"]

    assert iterations({"max_iterations": 8}) == 8 < iterations({}) <= 3 * 8


@needs_openvdb
@pytest.mark.parametrize(("preset", "row"), rows("surface.md"))
def test_a_surface(tmp_path, preset, row):
    scene = tank([8, 8, 8], 0, pool(2), surface={"preset": preset, "with_bake": True})
    ply = (Baked(tmp_path, scene).cache / "surface/surface_0000.ply").read_bytes()
    used = json.loads(re.search(rb"comment settings (.*)", ply)[1])
    assert used["field"] == row[0].strip("`")
    assert [used[key] for key in ("upres", "kernel_radius", "smoothing")] == [*map(float, row[1:])]


@pytest.mark.parametrize("gravity", [9.81, 1000])
@pytest.mark.parametrize(("preset", "row"), rows("whitewater.md"))
def test_whitewater(tmp_path, preset, row, gravity):
    cache = Baked(tmp_path, tank([8, 8, 8], 0, pool(2), forces={"gravity": [0, 0, -gravity]})).cache
    undine("whitewater", cache, "--set", f"whitewater.preset={preset}")
    data = (cache / "whitewater/whitewater_0000.undine").read_bytes()
    used = json.loads(data[96 : 96 + struct.unpack_from("<Q", data, 88)[0]])
    budget, births, waterline, speed, lifetime = ((numbers(cell) or [1])[0] for cell in row)
    assert (used["budget"], used["foam"]["lifetime"]) == (budget, lifetime)
    assert used["trapped_air"] == used["wave_crests"] == births
    assert used["waterline"] == waterline
    assert used["detail"] == pytest.approx(8 * CELL / 64)
    assert used["foam"]["lace_size"] == pytest.approx(3 * used["detail"])
    assert used["min_speed"] == pytest.approx(speed * max(0.8, 1.2 * (gravity * CELL / 8) ** 0.5))
    assert used["full_speed"] == pytest.approx(3 * used["min_speed"])
