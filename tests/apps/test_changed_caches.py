"""Caches that were damaged, moved or added to, and scenes that changed, between two bakes."""

from __future__ import annotations

import csv
import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
import test_resume
from test_command import names, stats, undine
from test_resume import (
    baking,
    checkpoints,
    count_rows,
    files,
    flip_a_bit,
    paddle,
    results,
    wait_until,
)

MIXED = """\
version = 1
time.frames = 2
domain = { max = [0.8, 0.2, 0.2], voxels_per_meter = 20 }
bake.checkpoint_interval = 1
output.lossless = true
materials.honey = { density = 1400, viscosity = 0.5 }
"""
HONEY = 'material = "honey"\nbox = { min = [0, 0, 0], max = [0.2, 0.2, 0.15] }\n'
WATER = "box = { min = [0.7, 0, 0], max = [0.8, 0.2, 0.15] }\n"
A, B = 'name = "a"\n' + HONEY, 'name = "b"\n' + WATER
SOURCES = ("--set", "output.channels=['source']")

# Fixtures, which pytest finds by their names in this module.
scene, whole, copy = test_resume.scene, test_resume.whole, test_resume.copy


def refusal(scene: Path, cache: Path, *words: object, status: int = 2) -> str:
    before = files(cache)
    said = undine("run", scene, "--out", cache, *words, status=status).stderr
    assert files(cache) == before
    return said


def with_emitters(folder: Path, *emitters: str) -> Path:
    (folder / "mixed.toml").write_text("[[emitter]]\n".join((MIXED, *emitters)))
    return folder / "mixed.toml"


def count_sources(cache: Path, frame: int) -> Counter[float]:
    undine("export", cache, "--out", cache / "csv", "--format", "csv", "--frames", frame)
    lines = (cache / f"csv/particles_{frame:04}.csv").read_text().splitlines()
    return Counter(float(row["source"]) for row in csv.DictReader(lines))


def with_sequence(folder: Path) -> tuple[str, str]:
    for frame in range(7):
        (folder / f"paddle_{frame}.obj").write_text(paddle(0.06 + 0.005 * frame))
    return "--set", f"collider.0.mesh_sequence='{folder}/paddle_#.obj'"


def test_a_restart_past_the_last_frame_is_refused(scene: Path, copy: Path) -> None:
    assert "past time.frames (8)" in refusal(scene, copy, "--restart-from", 12, "--frames", 8)


@pytest.mark.parametrize("name", ["particles/frame_0005.undine", "stats.jsonl"])
def test_mending_a_cache_never_shortens_it(scene: Path, whole: Path, copy: Path, name: str) -> None:
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    said = refusal(scene, copy, "--resume", "--frames", 6)
    assert name in said and "--resume --frames 12" in said
    undine("run", scene, "--out", copy, "--resume", "--frames", 12)
    assert results(copy) == results(whole)


def test_a_row_that_no_reader_would_take_is_mended(scene: Path, whole: Path, copy: Path) -> None:
    lines = (copy / "stats.jsonl").read_text().splitlines(keepends=True)
    lines[10] = lines[10][:-2] + ',"x":' + "[" * 9999 + "]" * 9999 + "}\n"
    (copy / "stats.jsonl").write_text("".join(lines))
    undine("run", scene, "--out", copy, "--resume")
    assert results(copy) == results(whole)


def test_damage_after_the_last_checkpoint_is_named(scene: Path, copy: Path) -> None:
    (copy / "checkpoints/checkpoint_0012.undine").unlink()
    flip_a_bit(copy / "particles/frame_0011.undine")
    assert "frame_0011.undine: is damaged" in undine("run", scene, "--out", copy, "--resume").stderr


def test_a_stopped_repair_keeps_what_comes_later(scene: Path, tmp_path: Path) -> None:
    words = (scene, "--out", tmp_path, "--frames", 100, "--resume")
    undine("run", *words)
    before = results(tmp_path)
    first = tmp_path / "particles/frame_0000.undine"
    first.unlink()
    with baking(*words) as bake:
        wait_until(first.exists, bake)
        bake.send_signal(signal.SIGTERM)
        assert "Stopped" in bake.communicate()[1]
    assert checkpoints(tmp_path)[-2:] == ["0096", "0100"] and results(tmp_path) == before
    assert "already holds" in undine("run", *words).stderr


def test_later_rows_that_a_repair_does_not_repeat_are_replaced(
    scene: Path, whole: Path, copy: Path
) -> None:
    rows = stats(copy)
    rows[10]["max_speed"] += 1
    lines = [json.dumps(row, separators=(",", ":")) + "\n" for row in rows[10:]]
    earlier = (copy / "stats.jsonl").read_text().splitlines(keepends=True)[:10]
    (copy / "stats.jsonl").write_text("".join(earlier + lines))
    (copy / "particles/frame_0009.undine").unlink()
    undine("run", scene, "--out", copy, "--resume")
    assert results(copy) == results(whole) and checkpoints(copy) == ["0008", "0012"]


def test_reordered_emitters_keep_their_liquids(tmp_path: Path) -> None:
    cache = tmp_path / "cache"
    undine("run", with_emitters(tmp_path, A, B), "--out", cache, *SOURCES)
    before, speed = count_sources(cache, 2), stats(cache)[2]["max_speed"]
    undine("run", with_emitters(tmp_path, B, A), "--out", cache, *SOURCES, "--restart-from", 1)
    assert before[0] > before[1] and count_sources(cache, 2) == {0: before[1], 1: before[0]}
    assert stats(cache)[2]["max_speed"] == pytest.approx(speed, rel=1e-3)


def test_one_liquid_keeps_its_material_among_several(tmp_path: Path) -> None:
    cache = tmp_path / "cache"
    undine("run", with_emitters(tmp_path, A), "--out", cache)
    undine("run", with_emitters(tmp_path, B, A), "--out", cache, *SOURCES, "--restart-from", 1)
    assert count_sources(cache, 2) == {1: stats(cache)[1]["particles"]}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ((A, B), (B,), "[materials.honey] from emitter.a, which is gone"),
        ((HONEY, WATER), (WATER, HONEY), "which has no name and now gives"),
        ((A,), (B,), "[materials.honey], which no emitter now gives"),
    ],
    ids=["deleted", "unnamed", "replaced"],
)
def test_liquid_that_would_change_its_material_is_refused(
    tmp_path: Path, before: tuple[str, ...], after: tuple[str, ...], message: str
) -> None:
    cache = tmp_path / "cache"
    undine("run", with_emitters(tmp_path, *before), "--out", cache)
    assert message in refusal(with_emitters(tmp_path, *after), cache, "--restart-from", 1)


def test_a_moved_bake_writes_nothing_under_its_old_name(
    scene: Path, whole: Path, tmp_path: Path
) -> None:
    here = tmp_path / "here"
    slow = ("--set", "numerics={max_substeps=1000,substeps=1000}")
    with baking(scene, "--out", here, *slow) as bake:
        wait_until(lambda: count_rows(here) >= 1, bake)
        bake.send_signal(signal.SIGSTOP)
        here.rename(tmp_path / "there")
        shutil.copytree(whole, here)
        bake.send_signal(signal.SIGTERM)
        bake.send_signal(signal.SIGCONT)
        said = bake.communicate()[1]
    assert "moved or removed" in said and files(here) == files(whole)


def test_files_that_the_manifest_does_not_account_for_stay(
    scene: Path, copy: Path, tmp_path: Path
) -> None:
    mine = ["geometry/collider_1.ply", "geometry/collider_0_0002.ply", "sequences.txt"]
    for name in mine:
        (copy / name).write_text("mine")
    for flags in (("--restart-from", 12), ("--overwrite", "--frames", 0)):
        undine("run", scene, "--out", copy, *flags)
    assert [(copy / name).read_text() for name in mine] == ["mine"] * 3

    (copy / "fields").mkdir()
    (copy / "fields/frame_0000.undine").write_text("mine")
    for name in ("sequences.txt", "fields/frame_0000.undine", "geometry/collider_0_0002.ply"):
        said = refusal(scene, copy, "--overwrite", *with_sequence(tmp_path))
        assert f"{name}: is in the way" in said
        (copy / name).unlink()


@pytest.mark.parametrize("restarted", [False, True])
def test_a_used_frame_of_a_sequence_is_known_without_a_checkpoint(
    scene: Path, tmp_path: Path, restarted: bool
) -> None:
    cache, words = tmp_path / "cache", (*with_sequence(tmp_path), "--frames", 6)
    if restarted:
        undine("run", scene, "--out", cache, *words)
    words += ("--set", "bake.checkpoint_interval=0")
    undine("run", scene, "--out", cache, *words, *(("--restart-from", 4) if restarted else ()))
    for frame in (5, 2):
        (tmp_path / f"paddle_{frame}.obj").write_text(paddle(0.1))
        assert f"other contents at frame {frame}" in refusal(scene, cache, *words, "--resume")
    undine("run", scene, "--out", cache, "--overwrite", "--frames", 0)
    assert "sequences.txt" not in names(cache)


@pytest.mark.parametrize("spoil", [flip_a_bit, Path.unlink])
@pytest.mark.parametrize("name", ["collider_0.ply", "collider_0_0004.ply"])
def test_lost_geometry_is_written_again(scene: Path, tmp_path: Path, name: str, spoil) -> None:
    cache, sets = tmp_path / "cache", with_sequence(tmp_path) if "0004" in name else ()
    undine("run", scene, "--out", cache, *sets, "--frames", 5)
    before = files(cache)
    spoil(cache / "geometry" / name)
    said = undine("run", scene, "--out", cache, *sets, "--frames", 3, "--resume").stderr
    assert f"{name}: was missing or damaged" in said and files(cache) == before


@pytest.mark.parametrize("length", [0, 300])
def test_a_damaged_manifest_is_named(scene: Path, whole: Path, copy: Path, length: int) -> None:
    (copy / "cache.json").write_bytes((copy / "cache.json").read_bytes()[:length])
    for flags in ((), ("--resume",), ("--restart-from", 8)):
        said = refusal(scene, copy, *flags, status=1)
        assert "cache.json" in said and "damaged" in said and "--overwrite" in said
    undine("run", scene, "--out", copy, "--overwrite")
    assert results(copy) == results(whole)
