"""An object's triangles as the viewport shows them, in its own space, as a file for each change."""

import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bmesh
from mathutils import Vector

from . import ply
from .errors import UndineError
from .rigid import RigidMotion, keeps_lengths

HAS_MESH = ("MESH", "CURVE", "SURFACE", "FONT", "META")
SUMS = 13  # Each takes every 13th coordinate, and so all three axes.
HOLDS_PLACE = (
    "undine_holds_place"  # Marks the nodes of a wet map's modifier, which change no shape.
)


def _read(items: Any, name: str, code: str, width: int) -> "array[Any]":
    values = array(code, [0]) * (width * len(items))
    items.foreach_get(name, values)
    return values


def shaping_modifiers(source: Any) -> list[Any]:
    return [
        m for m in source.modifiers if HOLDS_PLACE not in (getattr(m, "node_group", None) or ())
    ]


def has_instances(source: Any) -> bool:
    return bool(source.is_instancer) or any(m.type == "NODES" for m in shaping_modifiers(source))


def _meshes(source: Any, depsgraph: Any) -> Iterator[Any]:
    """Temporary meshes: its own, and those of its instances."""
    evaluated = source.evaluated_get(depsgraph)

    def mesh_of(owner: Any, matrix: Any = None) -> Iterator[Any]:
        if owner.type in HAS_MESH and (mesh := owner.to_mesh()) is not None:
            if matrix is not None:
                mesh.transform(matrix)
            yield mesh
            owner.to_mesh_clear()

    # Among instances, the mesh of a curve or a text comes as one more, so it must not count twice.
    is_listed = has_instances(source) and source.type != "MESH"
    if not is_listed and (source.instance_type == "NONE" or source.show_instancer_for_viewport):
        yield from mesh_of(evaluated)
    if has_instances(source):
        inverse = evaluated.matrix_world.inverted_safe()
        for instance in depsgraph.object_instances:
            is_its = instance.is_instance and instance.parent.original == source
            if is_its and instance.object.type == "MESH":
                yield from mesh_of(instance.object, inverse @ instance.matrix_world)


def is_primitive(source: Any) -> bool:
    """Whether it is an empty that stands for a cube or a sphere."""
    is_empty = source.type == "EMPTY" and not has_instances(source)
    return is_empty and source.empty_display_type in ("CUBE", "SPHERE")


def is_fixed(source: Any) -> bool:
    """Whether it is a mesh that nothing can deform."""
    return (
        source.type == "MESH"
        and not (shaping_modifiers(source) or source.is_instancer or source.data.shape_keys)
        and source.data.animation_data is None
        # Such a parent deforms it with no modifier.
        and source.parent_type not in ("ARMATURE", "LATTICE")
    )


def _color_layer(mesh: Any) -> Any:
    return mesh.color_attributes.active_color or next(iter(mesh.color_attributes), None)


def digest(source: Any, depsgraph: Any, *, colors: bool, uvs: bool) -> list[float]:
    """Numbers that change with the shape in the object's own space, for `is_same_digest`.

    Older Blenders add up normals on several threads, so a modifier that uses them gives other last
    bits from time to time. Such a mesh has its reach and sums of its coordinates after a checksum
    of the rest.
    """
    if is_primitive(source):
        return [zlib.crc32(f"{source.empty_display_type} {source.empty_display_size}".encode())]
    value, inexact = 0, array("f")
    for mesh in _meshes(source, depsgraph):
        parts = [_read(mesh.vertices, "co", "f", 3), _read(mesh.loops, "vertex_index", "I", 1)]
        if shaping_modifiers(source):
            inexact += parts.pop(0)
        if colors and (layer := _color_layer(mesh)):
            parts.append(_read(layer.data, "color", "f", 4))
        if uvs and mesh.uv_layers.active:
            parts.append(_read(mesh.uv_layers.active.data, "uv", "f", 2))
        for part in parts:
            value = zlib.crc32(part, value)
    if not inexact:
        return [value]
    reach = max(max(inexact), -min(inexact))
    return [value, reach, *(sum(inexact[start::SUMS]) for start in range(SUMS))]


def is_same_digest(one: list[float], other: list[float]) -> bool:
    pairs = zip(one[1:], other[1:], strict=False)
    is_alike = (one[0], len(one)) == (other[0], len(other))
    return is_alike and all(abs(a - b) <= 1e-5 * one[1] for a, b in pairs)


def world_triangles(source: Any, depsgraph: Any) -> tuple[list[Any], list[tuple[int, ...]]]:
    """Its vertices where they are in the scene, and each triangle's three. Both may be empty."""
    points: list[Any] = []
    triangles: list[tuple[int, ...]] = []
    if is_primitive(source):
        shape = bmesh.new()
        if source.empty_display_type == "CUBE":
            bmesh.ops.create_cube(shape, size=2 * source.empty_display_size)
        else:
            bmesh.ops.create_icosphere(shape, subdivisions=4, radius=source.empty_display_size)
        shape.verts.index_update()
        points = [vertex.co.copy() for vertex in shape.verts]
        triangles = [tuple(c.vert.index for c in face) for face in shape.calc_loop_triangles()]
        shape.free()
    for mesh in _meshes(source, depsgraph):
        mesh.calc_loop_triangles()
        corners = [len(points) + index for index in _read(mesh.loop_triangles, "vertices", "I", 3)]
        triangles += zip(corners[::3], corners[1::3], corners[2::3], strict=True)
        parts = _read(mesh.vertices, "co", "f", 3)
        points += map(Vector, zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    world = source.evaluated_get(depsgraph).matrix_world
    return [world @ point for point in points], triangles


class ShapeSampler:
    """Writes STEM_0000.ply and so on, up to the last frame in which the shape changes."""

    def __init__(self, source: Any, stem: Path, *, colors: bool, uvs: bool) -> None:
        self.source = source
        self.stem = stem
        self.wants_colors = colors
        self.wants_uvs = uvs
        self.files = 0
        self.last = b""
        self.first: tuple[array[float], Any, tuple[bytes, ...]] = (array("f"), None, ())
        self.motion: RigidMotion | None = None
        self.bends = False
        self.splits: dict[int, tuple[array[int], array[int], array[int]]] = {}
        self.is_fixed = is_fixed(source)

    def sample(self, frame: int, depsgraph: Any) -> None:
        if frame > 0 and self.is_fixed:
            return
        positions, rest = self._gather(depsgraph)
        world = self.source.evaluated_get(depsgraph).matrix_world
        if frame == 0:
            self.first = (positions, world.copy(), rest)
        elif not self.bends:
            self.bends = rest != self.first[2] or not self._is_rigid(positions, world)
        contents = ply.encode(positions.tobytes(), *rest)
        if contents != self.last:
            for index in range(self.files, frame + 1):
                self._path(f"{index:04}").write_bytes(contents if index == frame else self.last)
            self.files, self.last = frame + 1, contents

    def _is_rigid(self, positions: "array[float]", world: Any) -> bool:
        if positions == self.first[0]:
            return keeps_lengths(world @ self.first[1].inverted_safe())
        self.motion = self.motion or RigidMotion(*self.first[:2])
        return self.motion.explains(positions, world)

    @property
    def moves_as_one(self) -> bool:
        """Once all frames are sampled: its vertices move, but a placement says how."""
        return self.files > 1 and not self.bends

    def placement(self, depsgraph: Any) -> Any:
        assert self.motion is not None
        world = self.source.evaluated_get(depsgraph).matrix_world
        return self.motion.placement(self._gather(depsgraph)[0], world)

    def finish(self, folder: Path) -> dict[str, str]:
        if self.moves_as_one:
            for index in range(1, self.files):
                self._path(f"{index:04}").unlink()
        is_one = self.files == 1 or self.moves_as_one
        key, number = ("mesh", "0000") if is_one else ("mesh_sequence", "####")
        return {key: self._path(number).relative_to(folder).as_posix()}

    def _path(self, number: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}_{number}.ply")

    def _triangles(self, part: int, mesh: Any) -> "tuple[array[int], array[int], array[int]]":
        """Each corner's vertex, and each triangle's corners and vertices.

        Blender splits a polygon anew as it bends. The solver follows vertices only while the
        triangles stay, so the first split is kept.
        """
        vertices = _read(mesh.loops, "vertex_index", "I", 1)
        if part not in self.splits or self.splits[part][0] != vertices:
            mesh.calc_loop_triangles()
            self.splits[part] = (
                vertices,
                _read(mesh.loop_triangles, "loops", "I", 3),
                _read(mesh.loop_triangles, "vertices", "I", 3),
            )
        return self.splits[part]

    def _colors(self, mesh: Any, vertex_of_corner: "array[int]") -> "array[float]":
        layer = _color_layer(mesh)
        if layer is None:
            raise UndineError(f'"{self.source.name}" has no colour attribute to take friction from')
        colors = _read(layer.data, "color", "f", 4)
        del colors[3::4]
        if layer.domain == "POINT":
            return colors
        of_vertices = array("f", [0]) * (3 * len(mesh.vertices))
        for corner, vertex in enumerate(vertex_of_corner):
            of_vertices[3 * vertex : 3 * vertex + 3] = colors[3 * corner : 3 * corner + 3]
        return of_vertices

    def _uvs(self, mesh: Any, corners: "array[int]") -> Iterator[float]:
        if mesh.uv_layers.active is None:
            raise UndineError(f'"{self.source.name}" has no UV map for its friction texture')
        uvs = _read(mesh.uv_layers.active.data, "uv", "f", 2)
        return (uvs[2 * corner + axis] for corner in corners for axis in (0, 1))

    def _gather(self, depsgraph: Any) -> "tuple[array[float], tuple[bytes, ...]]":
        """The positions, and the rest of what a file holds."""
        positions, colors, uvs, triangles = array("f"), array("f"), array("f"), array("I")
        for part, mesh in enumerate(_meshes(self.source, depsgraph)):
            if not mesh.polygons:
                continue
            vertex_of_corner, corners, vertices = self._triangles(part, mesh)
            before = len(positions) // 3
            triangles.extend((vertex + before for vertex in vertices) if before else vertices)
            positions.extend(_read(mesh.vertices, "co", "f", 3))
            if self.wants_colors:
                colors.extend(self._colors(mesh, vertex_of_corner))
            if self.wants_uvs:
                uvs.extend(self._uvs(mesh, corners))
        if not triangles:
            raise UndineError(
                f'"{self.source.name}" has no faces at frame {depsgraph.scene.frame_current}'
            )
        return positions, (triangles.tobytes(), colors.tobytes(), uvs.tobytes())
