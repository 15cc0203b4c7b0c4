"""Bakes that are killed, stopped, changed or short of room, and what `--resume` makes of them."""

from __future__ import annotations

import contextlib
import csv
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from test_command import command, frame_files, names, stats, undine

SCENE = """\
version = 1
time.frames = 12
domain = { max = [0.4, 0.2, 0.3], voxels_per_meter = 40 }
numerics.substeps = 4
output = { channels = ["id", "age"], lossless = true }
bake.checkpoint_interval = 4

[[emitter]]
box = { min = [0, 0, 0], max = [0.4, 0.2, 0.08] }

[[emitter]]
name = "tap"
mode = "inflow"
sphere = { center = [0.3, 0.1, 0.22], radius = 0.03 }
velocity = [-0.3, 0, -1]

[[collider]]
mesh = "paddle.obj"
keyframes = [{ time = 0, translate = [0, 0, 0] }, { time = 0.4, translate = [0.1, 0, 0] }]

[[outflow]]
box = { min = [0.35, 0, 0], max = [0.4, 0.2, 0.05] }

[[probe]]
name = "floor"
kind = "pressure"
at = [0.25, 0.1, 0]
"""
ENDLESS = ("--frames", 1_000_000)


def paddle(x: float) -> str:
    return f"v {x} 0.04 -1\nv {x} 0.16 -1\nv {x} 0.16 1\nv {x} 0.04 1\nf 1 2 3 4\n"


def write_scene(folder: Path) -> Path:
    (folder / "paddle.obj").write_text(paddle(0.06))
    (folder / "scene.toml").write_text(SCENE)
    return folder / "scene.toml"


def files(folder: Path) -> dict[Path, bytes]:
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def results(cache: Path) -> tuple[object, ...]:
    """All that must not depend on breaks."""
    rows = [{**row, "stage_times": None} for row in stats(cache)]
    return frame_files(cache), rows, (cache / "probes.csv").read_bytes(), files(cache / "geometry")


def checkpoints(cache: Path) -> list[str]:
    return [name[len("checkpoint_") : -len(".undine")] for name in names(cache / "checkpoints")]


def count_rows(cache: Path) -> int:
    try:
        return (cache / "stats.jsonl").read_bytes().count(b"\n")
    except FileNotFoundError:
        return 0


def flip_a_bit(path: Path) -> None:
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@contextlib.contextmanager
def baking(*words: object) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command("run", *words), stderr=subprocess.PIPE, text=True) as bake:
        try:
            yield bake
        finally:
            bake.kill()


def wait_until(holds: Callable[[], bool], bake: subprocess.Popen[str]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline and (bake.poll() is None or holds())
        time.sleep(0.001)


@pytest.fixture(scope="module")
def scene(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="module")
def whole(scene: Path) -> Path:
    undine("run", scene, "--out", scene.parent / "whole")
    return scene.parent / "whole"


@pytest.fixture
def copy(whole: Path, tmp_path: Path) -> Path:
    return shutil.copytree(whole, tmp_path / "moved")


def test_kills_change_no_byte(scene: Path, whole: Path, tmp_path: Path) -> None:
    chance = random.Random(1)
    for rows in range(12):
        with baking(scene, "--out", tmp_path, "--resume", "--threads", 1 + rows % 3) as bake:
            wait_until(lambda rows=rows: count_rows(tmp_path) >= rows, bake)
            time.sleep(0.02 * chance.random())
        for name, data in frame_files(tmp_path).items() if rows else ():
            assert name.endswith("-partial") or data == (whole / "particles" / name).read_bytes()
    assert "Baked frames 0 " not in undine("run", scene, "--out", tmp_path, "--resume").stderr
    assert results(tmp_path) == results(whole)
    assert not list(tmp_path.rglob("*-partial")) and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_at_a_checkpoint(scene: Path, tmp_path: Path, number: int) -> None:
    words = (scene, "--set", "bake.checkpoint_interval=0", "--out")
    with baking(*words, tmp_path / "broken", *ENDLESS) as bake:
        wait_until(lambda: count_rows(tmp_path / "broken") >= 3, bake)
        bake.send_signal(number)
        said = bake.communicate()[1]
    last = count_rows(tmp_path / "broken") - 1
    assert bake.returncode == -number and f"Stopped after frame {last};" in said
    assert checkpoints(tmp_path / "broken") in ([f"{last:04}"], [f"{last:04}_partway"])
    done = undine("run", *words, tmp_path / "broken", "--resume", "--frames", last + 2)
    assert f"Baked frames {last + 1} to {last + 2}" in done.stderr
    undine("run", *words, tmp_path / "whole", "--frames", last + 2)
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_a_finished_bake_is_lengthened(scene: Path, whole: Path, tmp_path: Path) -> None:
    undine("run", scene, "--out", tmp_path, "--frames", 5)
    assert "Baked frames 6 to 12" in undine("run", scene, "--out", tmp_path, "--resume").stderr
    assert results(tmp_path) == results(whole)


@pytest.mark.parametrize("frames", [12, 6])
def test_resuming_a_finished_bake_changes_nothing(scene: Path, copy: Path, frames: int) -> None:
    before = files(copy)
    done = undine("run", scene, "--out", copy, "--resume", "--frames", frames)
    assert "already holds" in done.stderr and files(copy) == before


def test_checkpoints_follow_their_settings(scene: Path, whole: Path, tmp_path: Path) -> None:
    assert checkpoints(whole) == ["0008", "0012"]
    sets = ("--set", "bake.checkpoint_interval=2", "--set", "bake.checkpoints_kept=3")
    undine("run", scene, "--out", tmp_path, "--frames", 7, *sets)
    assert checkpoints(tmp_path) == ["0004", "0006", "0007"]


@pytest.mark.parametrize(
    ("damaged", "first_baked"),
    [
        (["checkpoints/checkpoint_0012.undine"], 9),
        (["checkpoints/checkpoint_0012.undine", "checkpoints/checkpoint_0008.undine"], 0),
        (["particles/frame_0010.undine"], 9),
        (["particles/frame_0003.undine"], 0),
    ],
)
def test_damage_is_reported_and_baked_again(
    scene: Path, whole: Path, copy: Path, damaged: list[str], first_baked: int
) -> None:
    for name in damaged:
        flip_a_bit(copy / name)
    said = undine("run", scene, "--out", copy, "--resume").stderr
    assert all(f"{name}: is damaged" in said for name in damaged)
    assert f"Baked frames {first_baked} to 12" in said
    assert results(copy) == results(whole)
    assert files(copy / "checkpoints") == files(whole / "checkpoints")


@pytest.mark.parametrize("name", ["stats.jsonl", "probes.csv"])
def test_a_torn_row_is_mended(scene: Path, whole: Path, copy: Path, name: str) -> None:
    (copy / name).write_bytes((copy / name).read_bytes()[:-5])
    assert name in undine("run", scene, "--out", copy, "--resume").stderr
    assert results(copy) == results(whole)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--set", "liquid.density=900"), "liquid.density was 1000.0, and is now 900.0"),
        (("--set", "emitter.tap.stop=3"), "emitter[1].stop was not set, and is now 3.0"),
        (("--set", "outflow=[]"), "outflow[0] is gone"),
        (("--precision", "double"), "the precision was float, and is now double"),
    ],
)
def test_a_changed_scene_is_refused(
    scene: Path, copy: Path, words: tuple[str, str], message: str
) -> None:
    before = files(copy)
    assert message in undine("run", scene, "--out", copy, "--resume", *words, status=2).stderr
    assert files(copy) == before


def test_a_mesh_is_known_by_its_contents(copy: Path, tmp_path: Path) -> None:
    words = ("run", write_scene(tmp_path), "--out", copy, "--resume", "--frames", 13)
    (tmp_path / "paddle.obj").write_text(paddle(0.07))
    assert "collider[0].mesh (paddle.obj) has other contents" in undine(*words, status=2).stderr
    (tmp_path / "renamed.obj").write_text("# Saved again.\n" + paddle(0.06))
    undine(*words, "--set", "collider.0.mesh=renamed.obj")


def test_only_a_sequences_later_frames_may_change(scene: Path, tmp_path: Path) -> None:
    for frame in range(7):
        (tmp_path / f"paddle_{frame}.obj").write_text(paddle(0.06 + 0.005 * frame))
    words = ("run", scene, "--set", f"collider.0.mesh_sequence='{tmp_path}/paddle_#.obj'", "--out")
    undine(*words, tmp_path / "broken", "--frames", 3)
    (tmp_path / "paddle_5.obj").write_text(paddle(0.08))
    undine(*words, tmp_path / "broken", "--frames", 6, "--resume")
    undine(*words, tmp_path / "whole", "--frames", 6)
    assert results(tmp_path / "broken") == results(tmp_path / "whole")
    (tmp_path / "paddle_2.obj").write_text(paddle(0.08))
    done = undine(*words, tmp_path / "broken", "--resume", status=2)
    assert "collider[0].mesh_sequence has other contents at frame 2" in done.stderr


def test_a_restart_takes_changed_settings(scene: Path, whole: Path, copy: Path) -> None:
    sets = ("--set", "emitter.tap.stop=0.1", "--set", "probe.0.name=renamed", "--frames", 11)
    assert (
        "frames 9 to 11" in undine("run", scene, "--out", copy, "--restart-from", 9, *sets).stderr
    )
    old, new = frame_files(whole), frame_files(copy)
    assert [new[name] == old[name] for name in sorted(new)] == [True] * 9 + [False] * 3
    assert stats(copy)[10]["emitted"] == 0 < stats(whole)[10]["emitted"]
    probes = list(csv.DictReader((copy / "probes.csv").read_text().splitlines()))
    assert probes[8]["renamed"] == "nan" and float(probes[9]["renamed"]) > 0
    (restart,) = json.loads((copy / "cache.json").read_text())["restarts"]
    assert restart["frame"] == 8 and "emitter[1].stop" in restart["changes"][0]
    undine("report", copy)
    undine("run", scene, "--out", copy, "--resume", status=2)
    undine("run", scene, "--out", copy, "--resume", *sets[:4], "--frames", 12)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--restart-from", 7), "it has checkpoint_0012.undine, checkpoint_0008.undine"),
        (("--restart-from", 8, "--set", "domain.voxels_per_meter=50"), "domain.voxels_per_meter"),
        (("--resume", "--overwrite"), "excludes"),
    ],
)
def test_a_restart_that_cannot_be_loses_nothing(
    scene: Path, copy: Path, words: tuple[object, ...], message: str
) -> None:
    before = files(copy)
    assert message in undine("run", scene, "--out", copy, *words, status=2).stderr
    assert files(copy) == before


def test_a_running_bake_is_read_but_not_shared(scene: Path, tmp_path: Path) -> None:
    cache = tmp_path / "cache"
    with baking(scene, "--out", cache, *ENDLESS) as bake:
        wait_until(lambda: count_rows(cache) >= 2, bake)
        for flags in ((), ("--resume",), ("--overwrite",)):
            assert "another bake" in undine("run", scene, "--out", cache, *flags, status=2).stderr
        undine("export", cache, "--out", tmp_path / "ply")
        undine("report", cache)
        assert len(names(tmp_path / "ply")) >= 2


def test_a_bake_whose_folder_is_moved_stops(scene: Path, tmp_path: Path) -> None:
    with baking(scene, "--out", tmp_path / "here", *ENDLESS) as bake:
        wait_until(lambda: count_rows(tmp_path / "here") >= 6, bake)
        (tmp_path / "here").rename(tmp_path / "there")
        said = bake.communicate()[1]
    assert bake.returncode == 1 and "here/" in said and not (tmp_path / "here").exists()
    undine("run", scene, "--out", tmp_path / "there", "--resume")


def test_other_files_outlive_every_kind_of_run(scene: Path, copy: Path) -> None:
    mine = ["notes.txt", "particles/frame_0003.undine.bak", "checkpoints/checkpoint_12.undine"]
    for name in mine:
        (copy / name).write_text("mine")
    for flags in (("--resume", "--frames", 13), ("--restart-from", 12), ("--overwrite",)):
        undine("run", scene, "--out", copy, *flags)
    assert [(copy / name).read_text() for name in mine] == ["mine"] * 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "name",
    [
        "cache.json",
        "geometry/collider_0.ply",
        "particles/frame_0006.undine",
        "checkpoints/checkpoint_0008.undine",
    ],
)
def test_a_full_disk_names_the_file(scene: Path, whole: Path, tmp_path: Path, name: str) -> None:
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / f"{name}.undine-partial").symlink_to("/dev/full")
    said = undine("run", scene, "--out", tmp_path, status=1).stderr
    assert f"{name}: cannot be written: No space left" in said and not (tmp_path / name).exists()
    undine("run", scene, "--out", tmp_path, "--resume")
    assert results(tmp_path) == results(whole)


def test_a_size_limit_on_checkpoints_leaves_the_frames(
    scene: Path, whole: Path, tmp_path: Path
) -> None:
    most = max(map(len, frame_files(whole).values()))

    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    said = undine("run", scene, "--out", tmp_path, status=1, preexec_fn=limit_files).stderr
    assert "checkpoint_0004.undine: cannot be written: File too large" in said
    assert count_rows(tmp_path) == 5 and not checkpoints(tmp_path)


@pytest.mark.parametrize("folder", [".", "particles", "checkpoints"])
def test_a_read_only_folder_names_the_file(scene: Path, copy: Path, folder: str) -> None:
    # Root may write anywhere, unless it gives that right up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    (copy / folder).chmod(0o555)
    words = command("run", scene, "--out", copy, "--resume", "--frames", 13)
    done = subprocess.run(prefix + words, capture_output=True, text=True, check=False)
    (copy / folder).chmod(0o755)
    if done.stderr.startswith("setpriv"):
        pytest.skip(done.stderr)
    assert done.returncode == 1 and "cannot be written: Permission denied" in done.stderr
    assert f"{copy / folder}/" in done.stderr.splitlines()[-1]


FLOOD = """\
version = 1
domain = { max = [1, 1, 1], resolution = 64, sides = { z = ["wall", "open"] } }
forces.gravity = [0, 0, 0]
time = { fps = 2, frames = 1000 }

[[emitter]]
mode = "inflow"
box = { min = [0, 0, 0], max = [1, 1, 0.03] }
velocity = [0, 0, 0.03]
"""


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux's count of memory")
def test_a_bake_that_outgrows_its_budget_stops_at_a_checkpoint(tmp_path: Path) -> None:
    (tmp_path / "flood.toml").write_text(FLOOD)
    words = ("run", tmp_path / "flood.toml", "--out")
    need = json.loads(undine("check", words[1], "--json").stdout)["memory_bytes"] / 1e6
    said = undine(
        *words, tmp_path / "a", "--set", f"bake.memory_budget={need - 1}", status=2
    ).stderr
    assert "bake.memory_budget is" in said and not (tmp_path / "a").exists()

    said = undine(
        *words, tmp_path / "a", "--set", f"bake.memory_budget={1.5 * need}", status=1
    ).stderr
    last = count_rows(tmp_path / "a") - 1
    assert f"stopped at a checkpoint after frame {last}: it has grown to" in said
    said = undine(*words, tmp_path / "a", "--resume", "--frames", last + 1).stderr
    assert f"Baked frames {last + 1} to {last + 1}" in said
    undine(*words, tmp_path / "b", "--frames", last + 1)
    assert results(tmp_path / "a") == results(tmp_path / "b")
