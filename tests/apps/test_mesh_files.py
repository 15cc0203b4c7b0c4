"""Mesh files as the `undine` program meets them. $UNDINE is its path."""

import itertools
import json
import math
import os
import struct
from pathlib import Path

import pytest
from test_command import undine

WEDGE = "v 0 0 0\nv 0.5 0 0\nv 0 0.25 0\nv 0 0 {}\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"

HUGE = struct.pack("<I", 4_000_000_000)
# A tree's buffers, background, tiles and children; then an active tile's corner and value.
ROOT = struct.pack("<IfII", 1, 3, 0, 1)
ROOT_WITH_TILE = struct.pack("<IfII3if?", 1, 3, 1, 1, 4096, 0, 0, -3, True)

needs_openvdb = pytest.mark.skipif(
    not list(Path(os.environ["UNDINE"]).parent.glob("*undine_openvdb*")),
    reason="the program was built without OpenVDB",
)


def scene_with(folder, *colliders):
    scene = {"time": {"frames": 2}, "domain": {"resolution": 16}, "collider": colliders}
    (folder / "scene.json").write_text(json.dumps(scene))
    return folder / "scene.json"


def described(scene, *options):
    return json.loads(undine("check", scene, "--json", *options).stdout)


def counted(word):
    return struct.pack("<I", len(word)) + word.encode()


def ball_tree():
    """A root, one child at each of two levels, and a leaf that holds a ball of radius 2.2."""
    tree = ROOT + struct.pack("<3i", 0, 0, 0)
    all_values_follow = b"\6"
    for entries in (32**3, 16**3):
        children, active = b"\1".ljust(entries // 8, b"\0"), bytes(entries // 8)
        tree += children + active + all_values_follow + struct.pack("<f", 3) * entries
    voxels = itertools.product(range(8), repeat=3)
    distances = [math.dist(voxel, [3.5] * 3) - 2.2 for voxel in voxels]
    topology = tree + b"\xff" * 64
    return topology, b"\xff" * 64 + all_values_follow + struct.pack("<512f", *distances)


def vdb(*classes):
    """An uncompressed OpenVDB stream with a ball for each class, in 0.1 m voxels from x = 1e6."""
    data = struct.pack("<qIII?", 0x56444220, 224, 8, 1, False)
    data += b"00000000-0000-4000-8000-000000000000" + struct.pack("<II", 0, len(classes))
    for index, kind in enumerate(classes):
        data += counted(f"ball{index}") + counted("Tree_float_5_4_3") + counted("") + bytes(24)
        data += struct.pack("<II", 0, 2) + counted("class") + counted("string") + counted(kind)
        data += counted("name") + counted("string") + counted(f"ball{index}")
        matrix = [0.1, 0, 0, 0, 0, 0.1, 0, 0, 0, 0, 0.1, 0, 1e6, 0, 0, 1]
        data += counted("AffineMap") + struct.pack("<16d", *matrix) + b"".join(ball_tree())
    return data


def test_check_lists_each_mesh_once_as_it_was_read(tmp_path):
    for name, height in [("wedge.obj", 1), ("wave_07.obj", 0.5), ("wave_08.obj", 2)]:
        (tmp_path / name).write_text(WEDGE.format(height))
    scene = scene_with(
        tmp_path,
        {"mesh": "wedge.obj", "scale": 0.5},
        {"mesh": "./wedge.obj"},
        {"mesh_sequence": "wave_##.obj"},
    )
    assert described(scene)["meshes"] == [
        {"file": "wedge.obj", "triangles": 4, "min": [0, 0, 0], "max": [0.5, 0.25, 1]},
        {"file": "wave_##.obj", "triangles": 4, "min": [0, 0, 0], "max": [0.5, 0.25, 0.5]},
    ]
    assert (
        "wedge.obj: 4 triangles, from (0, 0, 0) to (0.5, 0.25, 1)" in undine("check", scene).stdout
    )


def test_a_broken_mesh_stops_a_bake_before_it_starts_or_at_its_frame(tmp_path):
    (tmp_path / "wave_0.obj").write_text(WEDGE.format(1))
    (tmp_path / "wave_1.obj").write_text(WEDGE.format("nan"))
    cache = tmp_path / "cache"
    done = undine("run", scene_with(tmp_path, {"mesh": "wave_1.obj"}), "--out", cache, status=2)
    assert "scene.json:1: collider[0].mesh: " in done.stderr
    assert not cache.exists()
    scene = scene_with(tmp_path, {"mesh_sequence": "wave_#.obj"})
    assert "wave_1.obj: is damaged" in undine("run", scene, "--out", cache, status=1).stderr


@needs_openvdb
def test_the_first_level_set_is_read_in_world_space_and_wound_outward(tmp_path):
    (tmp_path / "ball.VDB").write_bytes(vdb("fog volume", "level set"))
    scene = scene_with(tmp_path, {"mesh": "ball.VDB", "translate": [-1e6, 0, 0]})
    (mesh,) = described(scene)["meshes"]
    assert mesh["min"] == pytest.approx([1e6 + 0.13, 0.13, 0.13], abs=0.02)
    assert mesh["max"] == pytest.approx([1e6 + 0.57, 0.57, 0.57], abs=0.02)

    undine("run", scene, "--out", tmp_path / "cache", "--frames", 0)
    body = (tmp_path / "cache/geometry/collider_0.ply").read_bytes().partition(b"end_header\n")[2]
    faces_at = len(body) - 13 * mesh["triangles"]
    vertices = [(x - 1e6, y, z) for x, y, z in struct.iter_unpack("<3d", body[:faces_at])]
    volume = 0
    for corners in struct.iter_unpack("<x3I", body[faces_at:]):
        a, b, c = (vertices[corner] for corner in corners)
        volume += sum(a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3)) / 6
    assert volume == pytest.approx(4 / 3 * math.pi * 0.22**3, rel=0.25)


@needs_openvdb
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (vdb(), "holds no grid"),
        (vdb("fog volume"), 'no level set of floats; "ball0" holds float, and its class is fog'),
        (vdb("level set")[:-100], "it is cut short"),
        (vdb("level set")[:200], "it is cut short"),
        (WEDGE.encode(), "not a VDB file"),
        (vdb("level set").replace(counted("ball0"), HUGE + b"ball0"), "claims 4000000000 bytes"),
        (vdb("level set").replace(counted("level set"), HUGE), "claims 4000000000 bytes"),
        (vdb("level set").replace(ROOT, ROOT_WITH_TILE), "active voxels, and the limit is"),
    ],
    ids=["empty", "fog", "cut late", "cut early", "text", "long name", "long value", "huge tile"],
)
def test_a_wrong_vdb_file_is_named(tmp_path, data, cause):
    (tmp_path / "ball.vdb").write_bytes(data)
    message = undine("check", scene_with(tmp_path, {"mesh": "ball.vdb"}), status=2).stderr
    assert "ball.vdb: " in message
    assert cause in message
