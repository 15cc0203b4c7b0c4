"""The recipes' objects, modelled from Blender's primitives and keyframed. Lengths are in metres."""

import math
from typing import Any

import bmesh
import bpy
from mathutils import Euler, Matrix, Vector

from .stills import Triple


def _placed(at: Triple, size: Triple, degrees: Triple = (0, 0, 0)) -> Any:
    return Matrix.LocRotScale(at, Euler([math.radians(angle) for angle in degrees]), size)


def _cube(mesh: Any, *placement: Triple) -> None:
    bmesh.ops.create_cube(mesh, size=1, matrix=_placed(*placement))


def _ball(mesh: Any, *placement: Triple) -> None:
    matrix = _placed(*placement)
    bmesh.ops.create_uvsphere(mesh, u_segments=24, v_segments=12, radius=0.5, matrix=matrix)


def _cylinder(mesh: Any, *placement: Triple, flare: float = 1, sides: int = 64) -> list[Any]:
    """`flare` is its width at the top, over that at the bottom. Returns its vertices."""
    sizes = {"radius1": 0.5, "radius2": 0.5 * flare, "depth": 1, "segments": sides}
    made = bmesh.ops.create_cone(mesh, cap_ends=True, matrix=_placed(*placement), **sizes)
    return list(made["verts"])


def _object(name: str, mesh: Any, at: Triple = (0, 0, 0), degrees: Triple = (0, 0, 0)) -> Any:
    made = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    mesh.to_mesh(made.data)
    mesh.free()
    made.location, made.rotation_euler = at, [math.radians(angle) for angle in degrees]
    bpy.context.scene.collection.objects.link(made)
    return made


def _primitive(name: str, add: Any, at: Triple, size: Triple, degrees: Triple = (0, 0, 0)) -> Any:
    mesh = bmesh.new()
    add(mesh, (0, 0, 0), size)
    return _object(name, mesh, at, degrees)


def _modify(target: Any, kind: str, **settings: Any) -> None:
    modifier = target.modifiers.new(kind.title(), kind)
    for name, value in settings.items():
        setattr(modifier, name, value)


def drink() -> None:
    _primitive("Domain", _cube, (0, 0, 0.08), (0.13, 0.13, 0.16))
    mesh = bmesh.new()
    _cylinder(mesh, (0, 0, 0.045), (0.06, 0.06, 0.09), flare=1.2)
    top = max(mesh.faces, key=lambda face: face.calc_center_median().z)
    mesh.normal_update()
    bmesh.ops.inset_region(mesh, faces=[top], thickness=0.003, use_even_offset=True)
    bmesh.ops.inset_region(mesh, faces=[top], thickness=0.0055, depth=-0.078, use_even_offset=True)
    _modify(_object("Glass", mesh), "BEVEL", width=0.0012, segments=3)
    for number, (at, degrees) in enumerate(
        (
            ((-0.009, -0.004, 0.0245), (0, 0, 20)),
            ((0.008, 0.006, 0.0505), (0, 8, 50)),
            ((0.001, -0.008, 0.078), (10, 0, 5)),
        ),
        start=1,
    ):
        ice = _primitive(f"Ice {number}", _cube, at, (0.023, 0.023, 0.023), degrees)
        _modify(ice, "BEVEL", width=0.003, segments=3)
    _primitive("Spout", _cylinder, (-0.046, 0.004, 0.15), (0.014, 0.014, 0.01), (0, -28, 0))


def _biscuit(mesh: Any, at: Triple, turn: float = 0) -> None:
    """It is round, with a fluted edge, and `at` is the middle of its underside."""
    middle = Vector(at) + Vector((0, 0, 0.0035))
    for vertex in _cylinder(mesh, middle, (0.046, 0.046, 0.007), sides=120):
        out = (vertex.co - middle).xy
        flute = 0.022 * math.cos(20 * math.atan2(out.y, out.x) + turn)
        vertex.co.xy += flute * out


def chocolate() -> None:
    _primitive("Domain", _cube, (0, 0, 0.033), (0.072, 0.072, 0.066))
    mesh = bmesh.new()
    for layer, (x, y) in enumerate(((0, 0), (0.002, -0.001), (-0.0005, -0.001))):
        _biscuit(mesh, (x, y, 0.0068 * layer - 0.0002), turn=2 * layer)
    _modify(_object("Biscuits", mesh), "BEVEL", width=0.0015, segments=2)
    spout = _primitive("Spout", _cylinder, (0, 0, 0.062), (0.006, 0.006, 0.005))
    for frame in range(1, 48, 2):
        radius, angle = 0.013 * min(frame / 12, 1), 2 * math.pi * (frame - 1) / 30
        spout.location.xy = radius * math.cos(angle), radius * math.sin(angle)
        spout.keyframe_insert("location", frame=frame)


BOOT_LENGTH = 0.25
STRIDE, FRAMES_PER_STRIDE = 0.8, 26


def _eased(share: float) -> float:
    share = min(max(share, 0), 1)
    return share**2 * (3 - 2 * share)


def _ground_height(x: float, y: float) -> float:
    """Level, but for a hollow with a flat bed and an uneven shore."""
    angle = math.atan2(y, x)
    shore = 1 + 0.07 * math.sin(3 * angle + 1) + 0.05 * math.sin(5 * angle)
    out = math.hypot(x / 0.47, y / 0.28) / shore
    return -0.032 * _eased((1 - out) / 0.35) - 0.028 * _eased((2.1 - out) / 1.7)


def _boot(name: str) -> Any:
    """Its origin is under the back of the heel, and its toe points along x."""
    mesh = bmesh.new()
    _cylinder(mesh, (0.168, 0, 0.012), (0.164, 0.1, 0.024))
    _cylinder(mesh, (0.046, 0, 0.012), (0.092, 0.086, 0.024))
    _cube(mesh, (0.105, 0, 0.015), (0.12, 0.082, 0.018))
    _ball(mesh, (0.168, 0, 0.034), (0.156, 0.092, 0.064))
    _ball(mesh, (0.112, 0, 0.06), (0.16, 0.084, 0.085), (0, 28, 0))
    _ball(mesh, (0.05, 0, 0.056), (0.096, 0.082, 0.105))
    _cylinder(mesh, (0.056, 0, 0.18), (0.094, 0.078, 0.25), flare=1.3)
    made = _object(name, mesh)
    _modify(made, "REMESH", mode="VOXEL", voxel_size=0.005)
    _modify(made, "SMOOTH", iterations=8, factor=0.8)
    return made


def _key_steps(boot: Any, y: float, first_heel: float, first_landing: int) -> None:
    """Each step stamps down, stands, rolls off its toe, and swings on."""
    for step in (-1, 0, 1):
        heel, landing = first_heel + step * STRIDE, first_landing + step * FRAMES_PER_STRIDE
        floor = max(_ground_height(heel + along, y) for along in (0.02, BOOT_LENGTH - 0.04))
        toe = heel + 0.22

        def on_toe(degrees: float, toe: float = toe) -> Triple:
            angle = math.radians(degrees)
            return toe - 0.22 * math.cos(angle), 0.25 * math.sin(angle), degrees

        poses: dict[int, Triple] = {
            -4: (heel - 0.2, 0.18, 6),
            -2: (heel - 0.06, 0.16, -6),
            0: (heel, 0, 0),
        }
        poses |= {9: (heel, 0, 0), 12: on_toe(10), 15: on_toe(30), 18: (heel + 0.26, 0.2, 28)}
        for frame, (x, z, pitch) in poses.items():
            boot.location, boot.rotation_euler.y = (x, y, floor + z), math.radians(pitch)
            for channel in ("location", "rotation_euler"):
                boot.keyframe_insert(channel, frame=landing + frame)


def walk() -> None:
    _primitive("Domain", _cube, (0, 0, 0.165), (1.3, 1, 0.48))
    mesh = bmesh.new()
    matrix = _placed((0, 0, 0), (2.2, 1.4, 1))
    bmesh.ops.create_grid(mesh, x_segments=100, y_segments=70, size=0.5, matrix=matrix)
    for vertex in mesh.verts:
        vertex.co.z = _ground_height(*vertex.co.xy)
    _modify(_object("Ground", mesh), "SOLIDIFY", thickness=0.08)
    _primitive("Puddle", _cube, (0, 0, -0.0475), (1.1, 0.7, 0.04))
    # A boot that eased into its keyframes would land too softly to splash.
    editing = bpy.context.preferences.edit
    usual, editing.keyframe_new_interpolation_type = (
        editing.keyframe_new_interpolation_type,
        "LINEAR",
    )
    _key_steps(_boot("Right Boot"), -0.07, -0.31, 5)
    _key_steps(_boot("Left Boot"), 0.07, 0.07, 18)
    editing.keyframe_new_interpolation_type = usual
