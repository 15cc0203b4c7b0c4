"""Finds what the solver's grid makes of a collider.

The solver is asked to fill the space round the collider with one particle at each cell's centre, so
the cells that get none are solid by its own repair of the mesh, margin and inversion. A wall
between two open centres is thinner than a cell, and closes the face between them.

Coordinates here are in cells, from the low corner of the block of cells round the collider.
"""

import json
import math
import re
import shutil
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from . import driver, ply, schema, state
from .domain import cell_size, domain_bounds, extremes
from .errors import UndineError
from .object_tables import ObjectTables
from .shapes import digest, world_triangles
from .values import metres_per_unit

MOST_CELLS = 3_000_000
POINTS_IN_A_STEP = 50_000
SECONDS_OF_WORK = 0.05  # Between two turns of Blender's own.

Cell = tuple[int, int, int]
Face = tuple[int, Cell]  # An axis, and the cell whose low face on that axis it is.


@dataclass(frozen=True)
class Block:
    origin: tuple[float, ...]  # In metres.
    cell: float
    counts: tuple[int, ...]

    @property
    def strides(self) -> Cell:
        return 1, self.counts[0], self.counts[0] * self.counts[1]


@dataclass
class Result:
    block: Block
    name: str
    world: Any  # The object's matrix, so that a result is not drawn once it has moved.
    solid_count: int = 0
    solid_faces: list[Face] = field(default_factory=list)  # Between a solid cell and an open one.
    thin_faces: list[Face] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _block_round(points: list[Any], margin: float, bounds: list[list[float]], cell: float) -> Block:
    firsts, counts = [], []
    for low, high, start, end in zip(*extremes(points), *bounds, strict=True):
        first = max(math.floor((low - margin - start) / cell) - 1, 0)
        last = min(math.ceil((high + margin - start) / cell) + 1, round((end - start) / cell))
        firsts.append(start + first * cell)
        counts.append(last - first)
    if min(counts) < 1:
        raise UndineError("It is outside the domain")
    if math.prod(counts) > MOST_CELLS:
        raise UndineError(f"It spans over {MOST_CELLS:,} cells; choose Preview to see them")
    return Block(tuple(firsts), cell, tuple(counts))


def _filling_scene(block: Block, collider: dict[str, Any]) -> dict[str, Any]:
    """Its cells are twice as wide, so that their eight particles are at the block's centres."""
    sides = [2 * math.ceil(count / 2) * block.cell for count in block.counts]
    box = {"min": block.origin, "max": [a + b for a, b in zip(block.origin, sides, strict=True)]}
    return {
        "time": {"frames": 0},
        "domain": box | {"voxels_per_meter": 0.5 / block.cell},
        "air": {"enabled": False},
        "particles": {"per_cell": 8, "jitter": 0},
        "bake": {"checkpoint_interval": 0},
        "emitter": [{"box": box}],
        "collider": [collider],
    }


def _mark_open(block: Block, file: Path, is_open: bytearray) -> Iterator[None]:
    columns = ply.read(file).columns
    (nx, ny, nz), scale = block.counts, 1 / block.cell
    for start in range(0, len(columns["x"]), POINTS_IN_A_STEP):
        along = (
            [int((part - low) * scale) for part in columns[axis][start : start + POINTS_IN_A_STEP]]
            for axis, low in zip("xyz", block.origin, strict=True)
        )
        for i, j, k in zip(*along, strict=True):
            if i < nx and j < ny and k < nz:
                is_open[i + nx * (j + ny * k)] = 1
        yield


def _solid_faces(block: Block, is_open: bytearray, axis: int) -> Iterator[Face]:
    stride, (nx, ny, _) = block.strides[axis], block.counts
    below, above = (int.from_bytes(b, "little") for b in (is_open[:-stride], is_open[stride:]))
    for found in re.finditer(b"\1", (below ^ above).to_bytes(len(is_open), "little")):
        index = found.start() + stride
        cell = (index % nx, index // nx % ny, index // (nx * ny))
        if cell[axis] > 0:
            yield axis, cell


def _thin_faces(block: Block, is_open: bytearray, tree: Any, axis: int, row: int) -> set[Face]:
    """Follows the lines through the centres of one layer of cells."""
    faces = set()
    u, v, last = (axis + 1) % 3, (axis + 2) % 3, block.counts[axis] - 0.5
    start, way = Vector(), Vector([float(a == axis) for a in range(3)])
    for column in range(block.counts[u]):
        # Slightly off the centres, or a line along a mesh's edge could slip between two triangles.
        start[axis], start[u], start[v] = 0.5, column + 0.5003, row + 0.5007
        while start[axis] < last and (hit := tree.ray_cast(start, way, last - start[axis])[0]):
            cell = [0, 0, 0]
            cell[u], cell[v] = column, row
            cell[axis] = max(math.floor(hit[axis] + 0.5), math.ceil(start[axis]))
            index = sum(a * b for a, b in zip(cell, block.strides, strict=True))
            is_inside = cell[axis] < block.counts[axis]
            if is_inside and is_open[index] and is_open[index - block.strides[axis]]:
                faces.add((axis, (cell[0], cell[1], cell[2])))
            start[axis] = cell[axis] + 0.5
    return faces


def chosen(context: Any) -> Any:
    """The collider whose cells are to be shown, if there is one."""
    active = context.view_layer.objects.active
    is_collider = active is not None and active.undine.role == "collider"
    return active if is_collider and context.scene.undine.show_collider_cells else None


class Finder:
    def __init__(self) -> None:
        self.result: Result | None = None
        self.problem = ""
        self._asked: Any = None
        self._steps: Generator[None, None, None] | None = None

    @property
    def busy(self) -> bool:
        return self._steps is not None

    def ask(self, context: Any) -> None:
        """Starts again if the chosen collider or the grid differs from the last time."""
        source = chosen(context)
        try:
            if source is None:
                self.forget()
            else:
                self._start(context, source)
        except UndineError as error:
            self.forget()
            self.problem = str(error)

    def forget(self) -> None:
        if self._steps is not None:
            self._steps.close()
        self.result, self.problem, self._asked, self._steps = None, "", None, None

    def poll(self) -> bool:
        """Works for a moment. Returns whether it has just ended."""
        if self._steps is None:
            return False
        until = time.monotonic() + SECONDS_OF_WORK
        steps, self._steps = self._steps, None
        try:
            if any(time.monotonic() > until for _ in steps):
                self._steps = steps
        except (UndineError, OSError) as error:
            self.problem = str(error)
        return self._steps is None

    def _start(self, context: Any, source: Any) -> None:
        depsgraph, unit = context.evaluated_depsgraph_get(), metres_per_unit(context.scene)
        if not source.evaluated_get(depsgraph).is_evaluated:
            raise UndineError("It is disabled in the viewport")
        bounds = domain_bounds(context.scene, depsgraph)
        cell = state.now.plan.get("voxel_size") or cell_size(context.scene, bounds)
        world = source.evaluated_get(depsgraph).matrix_world.copy()
        settings = source.undine.collider
        shape = digest(source, depsgraph, colors=False, uvs=False)
        asked = (source.name_full, bounds, cell, world, shape, settings.margin, settings.invert)
        if asked == self._asked:
            return
        self.forget()
        self._asked = asked
        folder = Path(bpy.app.tempdir, "undine_collider")
        shutil.rmtree(folder, ignore_errors=True)
        collider = ObjectTables(context, folder).solid_shape(source)
        points, triangles = world_triangles(source, depsgraph)
        points = [point * unit for point in points]
        block = _block_round(points, max(settings.margin, 0), bounds, cell)
        (folder / schema.SCENE_FILE).write_text(
            json.dumps(_filling_scene(block, collider)), "utf-8"
        )
        corner = Vector(block.origin)
        tree = BVHTree.FromPolygons([(point - corner) / cell for point in points], triangles)
        self._steps = self._find(Result(block, source.name_full, world), folder, tree)

    def _fill(self, result: Result, folder: Path) -> Generator[None, None, None]:
        job = {"task": "run", "scene": schema.SCENE_FILE, "cache": "cache", "backend": "cpu"}
        solver = driver.Driver(
            driver.write_job(folder / "job.json", job | {"points": 8 * MOST_CELLS})
        )
        try:
            while not solver.ended:
                for message in solver.messages(0.01):
                    if message["type"] == "error":
                        raise UndineError(driver.in_blenders_words(message["message"]))
                    if message["type"] == "event" and message["code"].startswith("mesh_"):
                        result.warnings.append(message["message"])
                yield
        finally:
            solver.process.kill()
            solver.process.wait()

    def _find(self, result: Result, folder: Path, tree: Any) -> Generator[None, None, None]:
        block = result.block
        yield from self._fill(result, folder)
        is_open = bytearray(math.prod(block.counts))
        yield from _mark_open(block, folder / "cache/points/points_0000.ply", is_open)
        shutil.rmtree(folder, ignore_errors=True)
        result.solid_count = is_open.count(0)
        for axis in range(3):
            result.solid_faces += _solid_faces(block, is_open, axis)
            for row in range(block.counts[(axis + 2) % 3]):
                result.thin_faces += _thin_faces(block, is_open, tree, axis, row)
                yield
        self.result = result


live = Finder()
