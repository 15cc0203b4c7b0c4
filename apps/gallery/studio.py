"""Stands a cache's frames in a studio, and renders them with Cycles."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

import bpy
from mathutils import Euler, Matrix, Vector
from undine_blender import looks, ply

from .stills import Still, Triple

SIZE = (480, 360)
SAMPLES = 24
LENS = 70  # Millimetres, on a sensor of 36.
CLEAR = (0.9, 0.9, 0.9)  # What a clear surface leaves of the light in its shadow.

FINISHES: dict[str, dict[str, Any]] = {
    "coral": {"Base Color": (0.85, 0.2, 0.07, 1), "Roughness": 0.4},
    "glass": {"Base Color": (1, 1, 1, 1), "Roughness": 0, "Transmission Weight": 1},
    "navy": {"Base Color": (0.02, 0.08, 0.3, 1), "Roughness": 0.25},
    "steel": {"Base Color": (0.75, 0.76, 0.78, 1), "Roughness": 0.25, "Metallic": 1},
    "stone": {"Base Color": (0.1, 0.1, 0.1, 1), "Roughness": 0.7},
    "white": {"Base Color": (0.85, 0.85, 0.85, 1), "Roughness": 0.6},
    "wood": {"Base Color": (0.4, 0.2, 0.07, 1), "Roughness": 0.55},
}

# ---- Materials


def _shader(material: Any) -> Any:
    return material.node_tree.nodes["Principled BSDF"]


def _output(material: Any) -> Any:
    return material.node_tree.nodes["Material Output"]


def _material(values: dict[str, Any]) -> Any:
    made = bpy.data.materials.new("Finish")
    for name, value in values.items():
        _shader(made).inputs[name].default_value = value
    if "Transmission Weight" in values:
        looks.let_light_through(made, CLEAR)
    return made


def _liquid_material(still: Still) -> Any:
    made = looks.material(still.liquid)
    if still.tint:
        # The colour is then the depth's, and not the surface's.
        _shader(made).inputs["Base Color"].default_value = (1, 1, 1, 1)
        made.node_tree.nodes["Transparent BSDF"].inputs["Color"].default_value = (*CLEAR, 1)
        nodes, link = made.node_tree.nodes, made.node_tree.links.new
        absorbs = nodes.new("ShaderNodeVolumeAbsorption")
        rates = [-10 * math.log(share) for share in still.tint]
        # A shadow with the full colour would blur the liquid's outline.
        density = nodes.new("ShaderNodeMapRange")
        density.inputs["To Min"].default_value = max(rates)
        density.inputs["To Max"].default_value = max(rates) / 4
        link(nodes.new("ShaderNodeLightPath").outputs["Is Shadow Ray"], density.inputs["Value"])
        link(density.outputs[0], absorbs.inputs["Density"])
        absorbs.inputs["Color"].default_value = (*(1 - rate / max(rates) for rate in rates), 1)
        link(absorbs.outputs[0], _output(made).inputs["Volume"])
    return made


# ---- What the cache holds


def _add(data: Any, matrix: Any, material: Any = None) -> Any:
    made = bpy.data.objects.new(data.name, data)
    made.matrix_world = matrix
    if material:
        data.materials.append(material)
    bpy.context.scene.collection.objects.link(made)
    return made


def _mesh(points: Any, faces: Any) -> Any:
    mesh = bpy.data.meshes.new("Mesh")
    mesh.from_pydata(points, [], faces)
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=math.radians(60))
    return mesh


def _read_mesh(path: Path) -> Any:
    found = ply.read(path)
    points = list(zip(*(found.columns[axis] for axis in "xyz"), strict=True))
    return _mesh(points, list(zip(*(found.corners[i::3] for i in range(3)), strict=True)))


def _add_whitewater(path: Path, world: Any, radius: float) -> None:
    columns = ply.read(path).columns
    mesh = _mesh(list(zip(*(columns[axis] for axis in "xyz"), strict=True)), [])
    radii = [radius * math.sqrt(life) for life in columns["life"]]
    mesh.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", radii)
    white = looks.material("whitewater")
    # A glow stands for the light that foam scatters more often than Cycles follows it.
    _shader(white).inputs["Emission Strength"].default_value = 0.25
    white.cycles.emission_sampling = "NONE"
    cloud = bpy.context.view_layer.objects.active = _add(mesh, world, white)
    cloud.select_set(True)
    bpy.ops.object.convert(target="POINTCLOUD")


def _primitive(add: Any, matrix: Any, **sizes: float) -> Any:
    add(**sizes)
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    mesh.transform(matrix)
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=math.radians(60))
    return mesh


def _cylinder(start: Any, end: Any, radius: float) -> Any:
    turn = (end - start).to_track_quat("Z", "Y")
    matrix = Matrix.LocRotScale((start + end) / 2, turn, (radius, radius, (end - start).length / 2))
    return _primitive(bpy.ops.mesh.primitive_cylinder_add, matrix, vertices=64)


def _bristles(low: Any, high: Any) -> Any:
    """Upright rods that fill a box, which is solid to the liquid."""
    pitch = (high.y - low.y) / 9
    rod = _cylinder(Vector((0, 0, low.z)), Vector((0, 0, high.z)), 0.47 * pitch)
    points: list[Any] = []
    faces = []
    for column, row in itertools.product(range(int((high.x - low.x) / pitch)), range(9)):
        foot = Vector((low.x + (column + 0.5) * pitch, low.y + (row + 0.5) * pitch, 0))
        faces += [[len(points) + corner for corner in face.vertices] for face in rod.polygons]
        points += [foot + vertex.co for vertex in rod.vertices]
    return _mesh(points, faces)


def _shape(collider: dict[str, Any], stored: Path) -> Any:
    if "mesh" in collider:
        return _read_mesh(stored)
    if box := collider.get("box"):
        low, high = Vector(box["min"]), Vector(box["max"])
        if collider["name"] == "bristles":
            return _bristles(low, high)
        matrix = Matrix.LocRotScale((low + high) / 2, None, (high - low) / 2)
        return _primitive(bpy.ops.mesh.primitive_cube_add, matrix)
    if rod := collider.get("cylinder"):
        return _cylinder(Vector(rod["from"]), Vector(rod["to"]), rod["radius"])
    if ball := collider.get("ellipsoid"):
        matrix = Matrix.LocRotScale(ball["center"], None, ball["radii"])
        return _primitive(bpy.ops.mesh.primitive_uv_sphere_add, matrix)
    raise ValueError(f"the gallery cannot draw the shape of the collider {collider['name']}")


def _nozzle(emitter: dict[str, Any]) -> Any:
    """A pipe that hides an inflow's cylinder, and goes on upstream. The solver knows of none."""
    rod = emitter["cylinder"]
    mouth, radius = Vector(rod["from"]), rod["radius"]
    upstream = (Vector(rod["to"]) - mouth).normalized()
    return _cylinder(mouth, mouth + 30 * radius * upstream, 1.15 * radius)


def _placement(thing: dict[str, Any], time: float) -> Any:
    """It follows only two keyframes, of translation or about one axis, as the stills have."""

    def value(key: str) -> Any:
        if not any(key in keyframe for keyframe in thing.get("keyframes", [])):
            return Vector(thing.get(key, (0, 0, 0)))
        first, last = thing["keyframes"]
        share = min(max((time - first["time"]) / (last["time"] - first["time"]), 0), 1)
        return Vector(first[key]).lerp(last[key], share)

    turn = Euler([math.radians(angle) for angle in value("rotate")])
    return Matrix.LocRotScale(value("translate"), turn, thing.get("scale"))


def _add_frame(still: Still, cache: Path, frame: int, world: Any, liquid: Any) -> None:
    scene = json.loads((cache / "cache.json").read_text("utf-8"))["scene"]
    stats = json.loads((cache / "stats.jsonl").read_text("utf-8").splitlines()[frame])
    _add(_read_mesh(cache / "surface" / f"surface_{frame:04}.ply"), world, liquid)
    if still.whitewater:
        _add_whitewater(cache / f"whitewater_{frame:04}.ply", world, still.view.width / 1100)
    floating = {body["collider"]: body["matrix"] for body in stats.get("bodies", [])}
    for index, collider in enumerate(scene.get("collider", [])):
        shape = _shape(collider, cache / "geometry" / f"collider_{index}.ply")
        place = (
            Matrix(floating[index]) if index in floating else _placement(collider, stats["time"])
        )
        _add(shape, world @ place, _material(FINISHES[still.finishes[collider["name"]]]))
    for emitter in scene["emitter"]:
        if finish := still.finishes.get(emitter.get("name")):
            place = _placement(emitter, stats["time"])
            _add(_nozzle(emitter), world @ place, _material(FINISHES[finish]))


# ---- The studio, in which the target is the origin, the view is 1 wide, and the camera is at -y


def _facing_origin(place: Triple) -> Any:
    return Matrix.LocRotScale(place, Vector(place).to_track_quat("Z", "Y"), None)


def _add_backdrop(color: Triple, floor: float) -> None:
    """A floor that sweeps up into a wall. It is narrow, so that clear things have dark edges."""
    angles = [math.pi / 2 * step / 16 for step in range(17)]
    sweep = [(0.8 + math.sin(angle), 1 - math.cos(angle)) for angle in angles]
    profile = [(-1.2, 0), (0.7, 0), *sweep, (1.8, 1.6)]
    points = [(x, y, floor + z) for y, z in profile for x in (-1.25, 1.25)]
    faces = [(i, i + 1, i + 3, i + 2) for i in range(0, len(points) - 2, 2)]
    paper = {"Base Color": (*color, 1), "Roughness": 0.6, "Specular IOR Level": 0.1}
    _add(_mesh(points, faces), Matrix(), _material(paper))


def _add_lights() -> None:
    for place, size, watts in (
        ((-1.5, -1.1, 1.5), (1.0, 1.4), 46),
        ((1.7, -0.2, 0.7), (0.4, 1.4), 14),
        ((0.5, 0.9, 1.35), (1.5, 0.35), 16),
    ):
        light = bpy.data.lights.new("Softbox", "AREA")
        light.shape, light.energy = "RECTANGLE", watts
        light.size, light.size_y = size
        _add(light, _facing_origin(place))
    world = bpy.context.scene.world = bpy.data.worlds.new("Studio")
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.1, 0.1, 0.11, 1)


def _add_camera(elevation: float) -> None:
    camera = bpy.data.cameras.new("Camera")
    camera.lens = LENS
    distance, angle = LENS / camera.sensor_width, math.radians(elevation)
    place = (0, -distance * math.cos(angle), distance * math.sin(angle))
    bpy.context.scene.camera = _add(camera, _facing_origin(place))


def set_up_cycles(size: tuple[int, int], *, draft: bool, threads: int) -> None:
    scene = bpy.context.scene
    output, cycles = scene.render, scene.cycles
    output.engine = "CYCLES"
    output.resolution_x, output.resolution_y = size
    output.resolution_percentage = 50 if draft else 100
    if threads:
        output.threads_mode, output.threads = "FIXED", threads
    cycles.samples = 8 if draft else SAMPLES
    cycles.use_denoising = True
    cycles.filter_width = 1.2
    cycles.max_bounces = cycles.transmission_bounces = cycles.transparent_max_bounces = 24
    cycles.glossy_bounces, cycles.diffuse_bounces = 8, 3
    cycles.caustics_reflective = cycles.caustics_refractive = False
    scene.view_settings.view_transform = "Khronos PBR Neutral"


def _expose(picture: Path, draft: bool, threads: int) -> None:
    set_up_cycles(SIZE, draft=draft, threads=threads)
    output = bpy.context.scene.render
    output.image_settings.file_format, output.image_settings.quality = "JPEG", 94
    output.filepath = str(picture.absolute())
    bpy.ops.render.render(write_still=True)


def render(still: Still, cache: Path, picture: Path, *, draft: bool, threads: int) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    view = still.view
    world = (
        Matrix.Rotation(math.radians(-view.azimuth), 4, "Z")
        @ Matrix.Scale(1 / view.width, 4)
        @ Matrix.Translation(-Vector(view.target))
    )
    liquid = _liquid_material(still)
    for index, frame in enumerate(still.frames):
        aside = Matrix.Translation(((index + 0.5) / len(still.frames) - 0.5, 0, 0))
        _add_frame(still, cache, frame, aside @ world, liquid)
    # Just above the liquid's underside, which would otherwise mirror like a surface on air.
    _add_backdrop(still.backdrop, (still.floor - view.target[2]) / view.width + 2e-4)
    _add_lights()
    _add_camera(view.elevation)
    _expose(picture, draft, threads)
