"""The caches in tests/caches, which released programs wrote, open and resume for ever.

Checkpoints are read and written here from docs/cache.md alone, which holds that page to the truth.
"""

from __future__ import annotations

import csv
import ctypes
import ctypes.util
import json
import shutil
import struct
from pathlib import Path
from statistics import fmean

import pytest
from test_command import ROOT, frame_files, stats, undine

CHECKPOINT = "checkpoints/checkpoint_0002.undine"
Records = dict[str, tuple[int, bytes]]


def checksum(data: bytes) -> bytes:
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return struct.pack("<Q", xxh3(data, ctypes.c_size_t(len(data))))


def read_checkpoint(path: Path) -> tuple[Records, bytes]:
    """The state, and the notes as they are."""
    data = path.read_bytes()
    assert data[:16] == b"UNDINECP" + struct.pack("<II", 1, 0) and data[-8:] == checksum(data[:-8])
    records, at = {}, 16
    while True:
        size, letters, kind = struct.unpack_from("<QII", data, at)
        at += 16 + letters + size
        if letters == 0:
            assert data[-16:-8] == struct.pack("<Q", at)
            return records, data[at:-16]
        records[data[at - size - letters : at - size].decode()] = kind, data[at - size : at]


def write_checkpoint(path: Path, records: Records, notes: bytes) -> None:
    state = b"UNDINECP" + struct.pack("<II", 1, 0)
    for name, (kind, values) in records.items():
        state += struct.pack("<QII", len(values), len(name), kind) + name.encode() + values
    state += bytes(16)
    data = state + notes + struct.pack("<Q", len(state))
    path.write_bytes(data + checksum(data))


def particles(cache: Path, frame: int) -> list[tuple[float, ...]]:
    """x y z vx vy vz id age source red green blue"""
    undine("export", cache, "--out", cache / "ply", "--frames", frame)
    body = (cache / f"ply/particles_{frame:04}.ply").read_bytes().partition(b"end_header\n")[2]
    return list(struct.iter_unpack("<6fd5f", body))


@pytest.fixture
def old(tmp_path: Path) -> Path:
    return shutil.copytree(ROOT / "tests/caches/version_1", tmp_path / "old") / "cache"


def resume(cache: Path, status: int = 0) -> str:
    words = ("run", cache.parent / "scene.toml", "--out", cache, "--resume", "--frames", 4)
    return undine(*words, status=status).stderr


def check_goes_on(cache: Path) -> None:
    frames, rows, before = frame_files(cache), stats(cache), particles(cache, 2)
    assert "Baked frames 3 to 4" in resume(cache)
    assert frames.items() < frame_files(cache).items() and stats(cache)[:3] == rows
    after = particles(cache, 4)
    assert len({row[6] for row in after}) == len(after)
    assert {row[6] for row in before} < {row[6] for row in after}

    # The solver may have improved since, so an unbroken bake is only nearly the same.
    fresh = cache.parent / "fresh"
    undine("run", cache.parent / "scene.toml", "--out", fresh, "--frames", 4)
    assert stats(cache)[4].keys() == stats(fresh)[4].keys()
    assert len(after) == pytest.approx(stats(fresh)[4]["particles"], abs=2)
    for column, tolerance in ((0, 0.005), (2, 0.005), (3, 0.05), (5, 0.05), (7, 0.002)):
        expected = fmean(row[column] for row in particles(fresh, 4))
        assert fmean(row[column] for row in after) == pytest.approx(expected, abs=tolerance)
    undine("report", cache)


def test_version_1_opens(old: Path) -> None:
    rows = particles(old, 2)
    assert len(rows) == stats(old)[2]["particles"] == 303
    means = [
        0.102,
        0.0995,
        0.0675,
        0.2373,
        -0.0005,
        -0.3527,
        151.0,
        0.0802,
        0.0495,
        1.0,
        0.9505,
        0.9505,
    ]
    assert [fmean(column) for column in zip(*rows, strict=True)] == pytest.approx(means, abs=1e-4)
    undine("export", old, "--out", old / "csv", "--format", "csv", "--frames", 2)
    cells = list(csv.DictReader((old / "csv/fields_0002.csv").read_text().splitlines()))
    assert max(float(cell["pressure"]) for cell in cells) > 100
    assert cells[0].keys() == {"x", "y", "z", "pressure", "viscosity"}
    undine("report", old)


def test_version_1_resumes(old: Path) -> None:
    check_goes_on(old)


def test_a_cache_that_lacks_later_keys_columns_and_state_resumes(old: Path) -> None:
    manifest = json.loads((old / "cache.json").read_text())
    del manifest["scene"]["numerics"], manifest["scene"]["liquid"]["density"]
    manifest["program_version"] = "0.0.1"
    (old / "cache.json").write_text(json.dumps(manifest))

    first = ("frame", "time", "substeps", "particles", "volume", "pressure_iterations")
    rows = [json.dumps({k: row[k] for k in first}, separators=(",", ":")) for row in stats(old)]
    (old / "stats.jsonl").write_text("\n".join(rows) + "\n")

    records, notes = read_checkpoint(old / CHECKPOINT)
    for name in ("grid.pressure", "grid.released", "bricks.life", "stats.cfl", "progress.detour"):
        del records[name]
    records["state.that.was.retired"] = 1, bytes(4)
    write_checkpoint(old / CHECKPOINT, records, notes)
    check_goes_on(old)


def test_a_default_that_a_later_release_leaves_unset_is_no_change(old: Path) -> None:
    manifest = json.loads((old / "cache.json").read_text())
    assert "liquid.density" in manifest["at_default"]
    assert "domain.max" not in manifest["at_default"]
    manifest["scene"]["numerics"]["max_speed"] = 1000
    (old / "cache.json").write_text(json.dumps(manifest))
    assert "numerics.max_speed was 1000.0, and is now not set" in resume(old, status=2)
    manifest["at_default"].append("numerics.max_speed")
    (old / "cache.json").write_text(json.dumps(manifest))
    check_goes_on(old)


def test_a_sound_checksum_does_not_vouch_for_the_contents(old: Path) -> None:
    records, notes = read_checkpoint(old / CHECKPOINT)
    kind, starts = records["bins.starts"]
    records["bins.starts"] = kind, starts[:-4] + struct.pack("<I", 2**32 - 1)
    write_checkpoint(old / CHECKPOINT, records, notes)
    said = resume(old)
    assert "checkpoint_0002.undine" in said and "wrong size" in said
    assert "Baked frames 0 to 4" in said
