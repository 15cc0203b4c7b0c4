"""Runs inside Blender: bakes liquid in a tank with Mantaflow, and records the cost.

usage: blender -b --factory-startup --python mantaflow.py -- JOB.json

The job has `tank`, `cells`, `frames`, `viscosity` and `mesh`. Its liquid is the box from `low` to
`high`, or else it has the `liquid`, `inflow` and `colliders` of shots.py. The cache and `cost.json`
are left beside it.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import bpy

FPS = 24
MANTA_SECOND = 2.5  # Units of the solver's time.


def fluid_box(low: Sequence[float], high: Sequence[float], kind: str) -> Any:
    bpy.ops.mesh.primitive_cube_add()
    for vertex in bpy.context.object.data.vertices:
        vertex.co = [(high if vertex.co[axis] > 0 else low)[axis] for axis in range(3)]
    modifier = bpy.context.object.modifiers.new(kind, "FLUID")
    modifier.fluid_type = kind
    return modifier


def fluid_mesh(given: dict[str, Any], kind: str) -> Any:
    """Mantaflow's frames count from 1. A mesh with several poses gets a shape key for each."""
    data = bpy.data.meshes.new(kind)
    data.from_pydata(given["poses"][0], [], given["faces"])
    own = bpy.data.objects.new(kind, data)
    bpy.context.collection.objects.link(own)
    own.location = given["at"]
    for second in (0, 1) if given["tilt"] else ():
        own.rotation_euler.y = math.radians(given["tilt"] * second)
        own.keyframe_insert("rotation_euler", frame=1 + FPS * second)
    for frame, pose in enumerate(given["poses"] if len(given["poses"]) > 1 else (), start=1):
        key = own.shape_key_add()
        key.data.foreach_set("co", [number for vertex in pose for number in vertex])
        for at in range(frame - 1, frame + 2):
            key.value = float(at == frame)
            key.keyframe_insert("value", frame=at)
    modifier = own.modifiers.new(kind, "FLUID")
    modifier.fluid_type = kind
    return modifier


def add_liquid(job: dict[str, Any], cell: float) -> None:
    if "low" in job:
        low = [at if at > 0 else -cell for at in job["low"]]
        ends = zip(job["high"], job["tank"], strict=True)
        flows = [fluid_box(low, [at if at < side else side + cell for at, side in ends], "FLOW")]
    else:
        flows = [fluid_mesh(mesh, "FLOW") for mesh in job["liquid"]]
    for modifier in flows:
        flow = modifier.flow_settings
        flow.flow_type, flow.flow_behavior, flow.surface_distance = "LIQUID", "GEOMETRY", 0
        if job.get("inflow"):
            flow.flow_behavior, flow.use_initial_velocity = "INFLOW", True
            flow.velocity_coord = job["inflow"]


def set_up(job: dict[str, Any], cache: Path) -> None:
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.context.scene.render.fps = FPS
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
    # Mantaflow's outermost cells are walls, so its domain is a cell larger all round.
    cell = max(job["tank"]) / job["cells"]
    outer = [side + cell for side in job["tank"]]
    add_liquid(job, cell)
    for mesh in job.get("colliders", ()):
        # Thin walls leak unless they are thickened by this many cells.
        fluid_mesh(mesh, "EFFECTOR").effector_settings.surface_distance = 0.5

    domain = fluid_box([-cell] * 3, outer, "DOMAIN").domain_settings
    settings = {
        "domain_type": "LIQUID",
        "cache_type": "ALL",
        "cache_directory": str(cache),
        "cache_frame_end": job["frames"],
        "resolution_max": job["cells"] + 2,
        "cfl_condition": 2,  # As Undine's.
        "timesteps_max": 100,
        "use_mesh": job["mesh"],
        "use_viscosity": job["viscosity"] > 0,
        "viscosity_value": job["viscosity"] / MANTA_SECOND / (max(outer) + cell) ** 2,
    }
    for name, value in settings.items():
        setattr(domain, name, value)
    bpy.context.view_layer.update()


def timed_messages(bake: Callable[[], object]) -> list[tuple[float, str]]:
    """What the solver's script says it is doing, and when. The module is there only by now."""
    log = [(time.perf_counter(), "start")]
    manta: Any = importlib.import_module("manta")
    manta.mantaMsg = lambda text, level=1: log.append((time.perf_counter(), text))
    bake()
    return [*log, (time.perf_counter(), "end")]


def main() -> None:
    file = Path(sys.argv[-1])
    set_up(json.loads(file.read_text()), file.with_name("mantaflow"))
    log = timed_messages(bpy.ops.fluid.bake_all)

    def times(start: str) -> list[float]:
        return [when for when, text in log if text.startswith(start)]

    cost = {
        "seconds": log[-1][0] - log[0][0],
        "substeps": len(times("Manta step, frame")),
        "meshing": sum(times("Liquid save mesh")) - sum(times("Liquid step mesh")),
    }
    file.with_name("cost.json").write_text(json.dumps(cost))


if __name__ == "__main__":
    main()
