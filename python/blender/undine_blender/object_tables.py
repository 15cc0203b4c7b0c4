"""The tagged objects as the tables of a scene file, with tracks where their values may change."""

import functools
import shutil
from pathlib import Path
from typing import Any

import bpy

from . import schema
from .domain import extremes, local_corners
from .errors import UndineError
from .roles import SHAPED_FIELDS, has_shape, is_for_whitewater, tagged
from .shapes import HAS_MESH, ShapeSampler, has_instances, is_primitive
from .values import Track, metres_per_unit, short, table_of

DRAFT_POLYGONS = 20_000


class ObjectTables:
    """Makes the tables, is told to sample each frame, and then finishes them.

    Meshes go into `folder`/meshes. A draft has boxes in place of large ones.
    """

    def __init__(self, context: Any, folder: Path, *, draft: bool = False) -> None:
        self.scene = context.scene
        self.depsgraph = context.evaluated_depsgraph_get()
        self.folder = folder
        self.draft = draft
        self.unit = metres_per_unit(self.scene)
        self.warnings: list[str] = []
        self.tracks: list[Track] = []
        self.placements: list[tuple[dict[str, Any], Track]] = []
        self.shapes: list[tuple[dict[str, Any], ShapeSampler]] = []

    def of_role(self, role: str, *, for_whitewater: bool) -> list[dict[str, Any]]:
        tables: list[dict[str, Any]] = []
        for source in tagged(self.scene, role):
            if is_for_whitewater(source) != for_whitewater:
                continue
            if source.evaluated_get(self.depsgraph).is_evaluated:
                stem = f"{'whitewater_' * for_whitewater}{role}_{len(tables)}"
                tables.append(self._object(source, role, self.folder / "meshes" / stem))
            else:
                self.warnings.append(f'"{source.name}" is disabled in the viewport: left out')
        return tables

    def sample(self, index: int, time: float) -> None:
        for track in [*self.tracks, *(track for _, track in self.placements)]:
            track.sample(time)
        for _, shape in self.shapes:
            shape.sample(index, self.depsgraph)

    def restart_moving(self) -> list[Track]:
        """Empties the tracks of the placements that change, to be sampled again more finely."""
        as_one = {id(table): shape for table, shape in self.shapes if shape.moves_as_one}
        moving = []
        for table, track in self.placements:
            if shape := as_one.get(id(table)):
                track.read = functools.partial(self._rigid_rows, shape)
            if shape or track.changes:
                track.samples.clear()
                moving.append(track)
        return moving

    def finish(self) -> None:
        for table, shape in self.shapes:
            table |= shape.finish(self.folder)
        for table, track in self.placements:
            if track.changes:
                table["keyframes"] = track.keyframes("matrix")
            else:
                table["matrix"] = track.samples[0][1]

    def solid_shape(self, source: Any) -> dict[str, Any]:
        """Exports one collider as it is now, with only the keys that say where it is solid."""
        (self.folder / "meshes").mkdir(parents=True)
        settings = source.undine.collider
        table = {"name": source.name_full, "matrix": self._rows(self.world(source))}
        table |= {"invert": settings.invert, "margin": short(settings.margin)}
        self._shape(source, table, self.folder / "meshes" / "collider")
        self.sample(0, 0)
        self.finish()
        return table

    def world(self, source: Any) -> Any:
        return source.evaluated_get(self.depsgraph).matrix_world

    def _metres(self, vector: Any) -> list[float]:
        return [short(part * self.unit) for part in vector]

    def _rows(self, matrix: Any) -> list[list[float]]:
        return [self._metres(row) for row in matrix[:3]] + [[0, 0, 0, 1]]

    def _rigid_rows(self, shape: ShapeSampler) -> list[list[float]]:
        return self._rows(shape.placement(self.depsgraph))

    def _track(self, read: Any) -> Track:
        self.tracks.append(Track(read))
        return self.tracks[-1]

    def _object(self, source: Any, role: str, stem: Path) -> dict[str, Any]:
        key = schema.OBJECT.members[role]
        table = table_of(getattr(source.undine, role), key, self.tracks)
        table = {"name": source.name_full, **table}
        if role == "probe":
            return table | {"at": self._metres(self.world(source).translation)}
        if role == "field":
            return table | self._field(source, stem)
        self._shape(source, table, stem)
        for name in [name for name in table if name in key.members]:
            if key.members[name].type == "file":
                table[name] = self._copy(source, table[name], f"{stem.name}_{name}")
        self.placements.append((table, Track(lambda: self._rows(self.world(source)))))
        return table

    def _shape(self, source: Any, table: dict[str, Any], stem: Path) -> None:
        evaluated = source.evaluated_get(self.depsgraph)
        if source.type not in HAS_MESH and not has_instances(source):
            if not is_primitive(source):
                raise UndineError(
                    f'"{source.name}" has no shape; use a mesh, or a cube or sphere empty'
                )
            size = short(source.empty_display_size)
            if source.empty_display_type == "SPHERE":
                table["sphere"] = {"center": [0, 0, 0], "radius": size}
            else:
                table["box"] = {"min": [-size] * 3, "max": [size] * 3}
        elif self.draft and source.type == "MESH" and len(evaluated.data.polygons) > DRAFT_POLYGONS:
            low, high = extremes(local_corners(evaluated))
            table["box"] = {"min": low, "max": [part + 1e-6 for part in high]}
            table.pop("friction_from_vertices", None)
            table.pop("friction_texture", None)
        else:
            painted, uvs = "friction_from_vertices" in table, "friction_texture" in table
            self.shapes.append((table, ShapeSampler(source, stem, colors=painted, uvs=uvs)))

    def _copy(self, source: Any, name: str, stem: str) -> str:
        path = Path(bpy.path.abspath(name, library=source.library))
        if not path.is_file():
            raise UndineError(f'"{source.name}" names {path}, which is not there')
        shutil.copyfile(path, self.folder / "meshes" / f"{stem}{path.suffix}")
        return f"meshes/{stem}{path.suffix}"

    def _field(self, source: Any, stem: Path) -> dict[str, Any]:
        kind = source.undine.field.kind
        keys: dict[str, Any] = {}
        if kind not in SHAPED_FIELDS:
            keys["at"] = self._track(lambda: self._metres(self.world(source).translation))
        if has_shape(source.undine.field):
            keys["shape"] = {}
            self._shape(source, keys["shape"], stem)
            self.placements.append((keys["shape"], Track(lambda: self._rows(self.world(source)))))
        if kind in ("wind", "vortex"):
            keys["direction"] = self._track(
                lambda: [short(part) for part in self.world(source).col[2].xyz.normalized()]
            )
        elif kind == "curve":
            keys["points"] = self._curve(source)
        return keys

    def _curve(self, source: Any) -> list[list[float]]:
        """The first frame's line, from the object's origin."""
        evaluated = source.evaluated_get(self.depsgraph)
        is_line = source.type == "CURVE" and len(source.data.splines) == 1
        mesh = evaluated.to_mesh() if is_line else None
        if mesh is None or mesh.polygons:
            raise UndineError(f'The field "{source.name}" must be a curve: one spline, no faces')
        turn = evaluated.matrix_world.to_3x3()
        points = [self._metres(turn @ vertex.co) for vertex in mesh.vertices]
        evaluated.to_mesh_clear()
        return points + points[:1] if source.data.splines[0].use_cyclic_u else points
