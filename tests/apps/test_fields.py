"""The grid fields of `output.fields`, from the bake through the cache to CSV."""

from __future__ import annotations

import csv
import json
import shutil
import struct
from pathlib import Path
from typing import Any

import pytest
from test_command import names, undine, vertices
from test_resume import files, flip_a_bit

FIELDS = ["pressure", "velocity", "shear_rate", "viscosity", "stress"]
STRESS = [f"stress.{part}" for part in ("xx", "yy", "zz", "yz", "zx", "xy")]
CELL = 0.01

# A pool six cells deep on a slab, which fills the lowest two cells.
POOL = {
    "version": 1,
    "time": {"frames": 4},
    "domain": {"min": [1, 2, 3], "max": [1.12, 2.05, 3.12], "voxels_per_meter": 1 / CELL},
    "liquid": {"viscosity": 0.001},
    "emitter": [{"box": {"min": [0, 0, 0], "max": [9, 9, 3.08]}}],
    "collider": [{"box": {"min": [0, 0, 0], "max": [9, 9, 3.02]}}],
    "output": {"fields": FIELDS},
    "bake": {"checkpoint_interval": 2, "checkpoints_kept": 9},
}


def write(folder: Path, scene: dict[str, Any]) -> Path:
    (folder / "scene.json").write_text(json.dumps(scene))
    return folder / "scene.json"


def table(path: Path) -> dict[str, list[float]]:
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    return {name: [float(row[index]) for row in rows] for index, name in enumerate(header)}


def export(cache: Path, out: Path, *words: object, status: int = 0) -> str:
    return undine("export", cache, "--format", "csv", "--out", out, *words, status=status).stderr


@pytest.fixture(scope="module")
def scene(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write(tmp_path_factory.mktemp("pool"), POOL)


@pytest.fixture(scope="module")
def pool(scene: Path) -> Path:
    """Shared between tests, which must not change it."""
    undine("run", scene, "--out", scene.parent / "cache")
    return scene.parent / "cache"


@pytest.fixture
def copy(pool: Path, tmp_path: Path) -> Path:
    return Path(shutil.copytree(pool, tmp_path / "cache"))


def test_a_pool_has_its_weight_in_the_liquids_cells_and_no_others(pool, tmp_path):
    export(pool, tmp_path)
    assert names(tmp_path) == [f"{k}_{n:04}.csv" for k in ("fields", "particles") for n in range(5)]
    cells = table(tmp_path / "fields_0004.csv")
    velocity = [f"velocity.{axis}" for axis in "xyz"]
    assert list(cells) == [*"xyz", "pressure", *velocity, "shear_rate", "viscosity", *STRESS]
    places = zip(cells["x"], cells["y"], cells["z"], strict=True)
    found = [tuple(round(part / CELL - 0.5, 3) for part in place) for place in places]
    assert sorted(found) == [
        (100 + i, 200 + j, 302 + k) for i in range(12) for j in range(5) for k in range(6)
    ]
    assert cells["pressure"] == pytest.approx([9810 * (3.08 - z) for z in cells["z"]], abs=10)
    assert cells["viscosity"] == pytest.approx([0.001] * len(found))
    assert set(table(tmp_path / "fields_0000.csv")["pressure"]) == {0}


@pytest.mark.parametrize(("precision", "scale"), [("double", 1), ("float", 0.5)])
def test_steady_shear_has_its_exact_fields_and_only_velocity_follows_the_time_scale(
    tmp_path, precision, scale
):
    # The lid moves along y, so the shear is yz. Liquid fills two bricks along each periodic axis.
    sides = {"x": "periodic", "y": "periodic", "z": ["wall", {"velocity": [0, 0.04, 0]}]}
    shear = {
        "version": 1,
        "time": {"frames": 1, "fps": 4, "scale": scale},
        "domain": {"max": [0.08, 0.16, 0.04], "voxels_per_meter": 1 / CELL, "sides": sides},
        "forces": {"gravity": [0, 0, 0]},
        "liquid": {"viscosity": 0.1, "density": 1200, "friction": 1},
        "numerics": {"substeps": 6},
        "emitter": [{"box": {"min": [0, 0, 0], "max": [1, 1, 1]}}],
        "output": {"fields": FIELDS},
    }
    undine("run", write(tmp_path, shear), "--out", tmp_path / "cache", "--precision", precision)
    export(tmp_path / "cache", tmp_path / "csv", "--frames", 1)
    cells = table(tmp_path / "csv" / "fields_0001.csv")
    count = 8 * 16 * 4
    # Particles within half a cell of the domain's wall move with the first cell.
    assert cells["velocity.y"] == pytest.approx([scale * z for z in cells["z"]], abs=scale * 2e-3)
    assert cells["shear_rate"] == pytest.approx([1] * count, rel=0.01)
    for name in STRESS:
        assert cells[name] == pytest.approx([120 * (name == "stress.yz")] * count, abs=1.2), name


def test_particles_are_the_same_numbers_as_in_ply(pool, tmp_path):
    export(pool, tmp_path, "--frames", 3)
    undine("export", pool, "--out", tmp_path, "--frames", 3)
    columns = table(tmp_path / "particles_0003.csv")
    assert list(columns) == ["x", "y", "z", "vx", "vy", "vz"]
    rows = [struct.unpack("6f", struct.pack("6f", *r)) for r in zip(*columns.values(), strict=True)]
    assert rows == vertices(tmp_path / "particles_0003.ply")


def test_channels_are_columns_and_a_cache_without_fields_has_no_files_of_them(scene, tmp_path):
    words = ("--set", "output.fields=[]", "--set", 'output.channels=["color","id","source","age"]')
    undine("run", scene, "--out", tmp_path / "cache", "--frames", 1, *words)
    assert not (tmp_path / "cache" / "fields").exists()
    export(tmp_path / "cache", tmp_path / "csv", "--frames", 1)
    assert names(tmp_path / "csv") == ["particles_0001.csv"]
    columns = table(tmp_path / "csv" / "particles_0001.csv")
    assert list(columns)[6:] == ["id", "age", "source", "red", "green", "blue"]
    count = len(columns["x"])
    assert len(set(columns["id"])) == count
    assert columns["age"] == pytest.approx([1 / 24] * count)
    assert set(columns["source"]) == {0}


def test_a_scene_without_liquid_has_a_header_alone(tmp_path):
    undine("run", write(tmp_path, POOL | {"emitter": []}), "--out", tmp_path / "cache")
    export(tmp_path / "cache", tmp_path / "csv", "--frames", 4)
    assert table(tmp_path / "csv" / "fields_0004.csv")["pressure"] == []


def test_a_lengthened_bake_has_the_fields_of_an_unbroken_one(scene, pool, tmp_path):
    undine("run", scene, "--out", tmp_path, "--frames", 1)
    undine("run", scene, "--out", tmp_path, "--resume")
    assert files(tmp_path / "fields") == files(pool / "fields")


@pytest.mark.parametrize(
    "spoil", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])]
)
def test_a_spoilt_file_is_named_and_baked_again(scene, pool, copy, tmp_path, spoil):
    spoil(copy / "fields" / "frame_0003.undine")
    assert "fields/frame_0003.undine" in export(copy, tmp_path / "csv", status=1)
    assert not (tmp_path / "csv" / "fields_0003.csv").exists()
    assert "checkpoint_0002" in undine("run", scene, "--out", copy, "--resume").stderr
    assert files(copy / "fields") == files(pool / "fields")


def test_overwriting_removes_old_fields_and_nothing_else(scene, copy):
    (copy / "fields" / "notes.txt").write_text("mine")
    (copy / "fields" / "frame_0005.undine.undine-partial").write_text("half")
    undine("run", scene, "--out", copy, "--overwrite", "--frames", 0)
    assert names(copy / "fields") == ["frame_0000.undine", "notes.txt"]
    undine("run", scene, "--out", copy, "--overwrite", "--frames", 0, "--set", "output.fields=[]")
    assert names(copy / "fields") == ["notes.txt"]


@pytest.mark.parametrize("name", ["fields", "fields/frame_0001.undine"])
def test_someone_elses_file_is_not_replaced(scene, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert name in undine("run", scene, "--out", tmp_path, "--overwrite", status=2).stderr
    assert (tmp_path / name).read_text() == "mine"


def test_a_restart_can_begin_to_keep_fields(scene, pool, tmp_path):
    cache = tmp_path / "cache"
    undine("run", scene, "--out", cache, "--set", "output.fields=[]")
    assert "output.fields" in undine("run", scene, "--out", cache, "--resume", status=2).stderr
    undine("run", scene, "--out", cache, "--restart-from", 2)
    assert (
        "checkpoint_0004" in undine("run", scene, "--out", cache, "--resume", "--frames", 5).stderr
    )
    export(cache, tmp_path / "csv")
    assert names(tmp_path / "csv")[:4] == [
        *(f"fields_000{frame}.csv" for frame in (3, 4, 5)),
        "particles_0000.csv",
    ]
    kept = Path("frame_0004.undine")
    assert files(cache / "fields")[kept] == files(pool / "fields")[kept]
