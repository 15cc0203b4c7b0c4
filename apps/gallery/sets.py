"""Dresses the recipes' scenes: the props' materials, backgrounds, lights and cameras.

The liquid, its whitewater and the wet look keep the materials that the add-on gives them.
"""

import math
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector
from undine_blender import looks
from undine_blender.nodes import Builder

from .stills import Triple


def _shader(material: Any) -> Any:
    return material.node_tree.nodes["Principled BSDF"]


def _material(color: Triple, roughness: float, **more: Any) -> Any:
    made = bpy.data.materials.new("Prop")
    values = {"Base Color": (*color, 1), "Roughness": roughness}
    for name, value in (values | {n.replace("_", " "): v for n, v in more.items()}).items():
        _shader(made).inputs[name].default_value = value
    if "Transmission_Weight" in more:
        looks.let_light_through(made, (0.95, 0.95, 0.95))
    return made


def _place(nodes: Builder) -> Any:
    return nodes.add("ShaderNodeTexCoord", {}).node.outputs["Object"]


def _noise(nodes: Builder, size: float, detail: float = 3) -> Any:
    inputs: dict[str | int, Any] = {"Vector": _place(nodes), "Scale": 1 / size, "Detail": detail}
    return nodes.add("ShaderNodeTexNoise", inputs)


def _ramp(nodes: Builder, value: Any, stops: dict[float, Triple]) -> Any:
    ramp = nodes.add("ShaderNodeValToRGB", {0: value})
    for element, (at, color) in zip(ramp.node.color_ramp.elements, stops.items(), strict=True):
        element.position, element.color = at, (*color, 1)
    return ramp


def _mottle(material: Any, size: float, stops: dict[float, Triple]) -> None:
    nodes = Builder(material.node_tree)
    color = _ramp(nodes, _noise(nodes, size, 6), stops)
    nodes.tree.links.new(color, _shader(material).inputs["Base Color"])


def _roughen(material: Any, size: float, height: float) -> None:
    nodes = Builder(material.node_tree)
    bump = nodes.add("ShaderNodeBump", {"Height": _noise(nodes, size), "Distance": height})
    nodes.tree.links.new(bump, _shader(material).inputs["Normal"])


def _finish(target: Any, material: Any) -> None:
    target.data.materials.clear()
    target.data.materials.append(material)
    target.data.shade_smooth()
    target.data.set_sharp_from_angle(angle=math.radians(50))


def _add(primitive: Any, material: Any, at: Triple, size: Triple, **options: Any) -> Any:
    """The primitive is 2 across, as Blender adds it."""
    primitive(location=at, **options)
    made = bpy.context.object
    made.data.transform(Matrix.Diagonal((*(part / 2 for part in size), 1)))
    _finish(made, material)
    return made


def _facing(place: Any, target: Triple) -> Any:
    return Matrix.LocRotScale(place, (Vector(place) - Vector(target)).to_track_quat("Z", "Y"), None)


def _softbox(place: Triple, target: Triple, size: tuple[float, float], radiance: float) -> None:
    bpy.ops.object.light_add(type="AREA")
    made = bpy.context.object
    made.matrix_world, light = _facing(place, target), made.data
    light.shape, (light.size, light.size_y) = "RECTANGLE", size
    light.energy = radiance * math.pi * size[0] * size[1]


def _surroundings(name: str, strength: float, degrees: float) -> None:
    """One of the panoramas that come with Blender."""
    world = bpy.context.scene.world = bpy.data.worlds.new("Surroundings")
    nodes, background = Builder(world.node_tree), world.node_tree.nodes["Background"]
    folder = Path(bpy.utils.system_resource("DATAFILES"), "studiolights", "world")
    turn = (0, 0, math.radians(degrees))
    ways = nodes.add(
        "ShaderNodeMapping", {0: nodes.add("ShaderNodeTexCoord", {}), "Rotation": turn}
    )
    image = bpy.data.images.load(str(folder / f"{name}.exr"))
    color = nodes.add("ShaderNodeTexEnvironment", {0: ways}, image=image)
    nodes.tree.links.new(color, background.inputs["Color"])
    background.inputs["Strength"].default_value = strength


def _camera(target: Triple, width: float, azimuth: float, elevation: float, stop: float) -> Any:
    """`width` is in metres across the picture's longer side, at the target."""
    bpy.ops.object.camera_add()
    made = bpy.context.scene.camera = bpy.context.object
    camera = made.data
    camera.lens, camera.clip_start = 70, 0.01
    distance = width * camera.lens / camera.sensor_width
    turn, rise = math.radians(azimuth), math.radians(elevation)
    way = Vector(
        (math.sin(turn) * math.cos(rise), -math.cos(turn) * math.cos(rise), math.sin(rise))
    )
    made.matrix_world = _facing(Vector(target) + distance * way, target)
    camera.dof.use_dof, camera.dof.focus_distance, camera.dof.aperture_fstop = True, distance, stop
    return made


def _sweep(material: Any) -> None:
    """A table top that curves up into a wall, a hand's length behind the origin."""
    angles = [math.pi / 2 * step / 16 for step in range(17)]
    curve = [(0.15 + 0.15 * math.sin(angle), 0.15 - 0.15 * math.cos(angle)) for angle in angles]
    profile = [(-0.3, 0), (0.14, 0), *curve, (0.3, 0.4)]
    points = [(x, y, z + 2e-5) for y, z in profile for x in (-0.3, 0.3)]
    mesh = bpy.data.meshes.new("Sweep")
    mesh.from_pydata(points, [], [(i, i + 1, i + 3, i + 2) for i in range(0, len(points) - 2, 2)])
    made = bpy.data.objects.new(mesh.name, mesh)
    bpy.context.scene.collection.objects.link(made)
    _finish(made, material)


def _light_box(middle: Triple, radius: float, stops: dict[float, Triple]) -> Any:
    """It glows about a point, as a backlit sheet of acrylic does. That shines through a drink."""
    made = _material((0.04, 0.01, 0.005), 0.1, Emission_Strength=1)
    made.cycles.emission_sampling = "NONE"
    nodes = Builder(made.node_tree)
    away = nodes.add("ShaderNodeVectorMath", {0: _place(nodes), 1: middle}, operation="DISTANCE")
    glow = _ramp(nodes, nodes.math("DIVIDE", away, radius), stops)
    height = nodes.add("ShaderNodeSeparateXYZ", {0: _place(nodes)}).node.outputs["Z"]
    shine = _ramp(nodes, height, {0: (0.5, 0.5, 0.5), 0.002: (0, 0, 0)})  # The wall is matt.
    nodes.tree.links.new(shine, _shader(made).inputs["Specular IOR Level"])
    glow.node.color_ramp.interpolation = "EASE"
    nodes.tree.links.new(glow, _shader(made).inputs["Emission Color"])
    return made


def drink() -> None:
    objects = bpy.data.objects
    _finish(objects["Glass"], _material((1, 1, 1), 0, Transmission_Weight=1))
    objects["Glass"].modifiers["Bevel"].harden_normals = True
    ice = _material((1, 1, 1), 0.06, Transmission_Weight=1, IOR=1.31)
    _roughen(ice, 0.009, 0.0012)
    for number in (1, 2, 3):
        _finish(objects[f"Ice {number}"], ice)
    water = objects["Undine Liquid"].active_material
    _shader(water).inputs["Base Color"].default_value = (1, 1, 1, 1)
    nodes = Builder(water.node_tree)
    tea = nodes.add("ShaderNodeVolumeAbsorption", {"Color": (0.97, 0.74, 0.1, 1), "Density": 80})
    nodes.tree.links.new(tea, nodes.tree.nodes["Material Output"].inputs["Volume"])
    water.node_tree.nodes["Transparent BSDF"].inputs["Color"].default_value = (1, 1, 1, 1)
    _sweep(_light_box((0, 0.19, 0.015), 0.2, {0.1: (1.3, 1.2, 0.95), 1: (0.3, 0.035, 0.012)}))
    middle = (0, 0, 0.05)
    _softbox((-0.3, -0.08, 0.16), middle, (0.07, 0.4), 10)
    _softbox((0.3, -0.02, 0.14), middle, (0.04, 0.4), 9)
    _softbox((0, -0.12, 0.4), middle, (0.25, 0.2), 6)
    _surroundings("studio", 0.1, 0)
    _camera((0, 0, 0.057), 0.138, 0, 12, 16)


def chocolate() -> None:
    biscuits = bpy.data.objects["Biscuits"]
    baked = _material((0, 0, 0), 0.8, Specular_IOR_Level=0.15)
    _mottle(baked, 0.005, {0.3: (0.56, 0.27, 0.07), 0.7: (0.78, 0.5, 0.19)})
    _roughen(baked, 0.0012, 0.0005)
    _finish(biscuits, baked)
    for at in ((-0.058, 0.06, 0), (0.066, 0.1, -0.007)):
        other = biscuits.copy()
        other.undine.role, other.location = "none", at
        bpy.context.scene.collection.objects.link(other)
    _sweep(_material((0.2, 0.42, 0.46), 0.45))
    middle = (0, 0, 0.02)
    _softbox((-0.22, -0.12, 0.22), middle, (0.2, 0.25), 7)
    _softbox((0.12, 0.22, 0.2), middle, (0.2, 0.07), 9)
    _softbox((0.28, -0.12, 0.06), middle, (0.06, 0.25), 5)
    _surroundings("studio", 0.25, 0)
    _camera((0, 0, 0.018), 0.082, 0, 22, 22)


def _bricks(size: tuple[float, float], colors: tuple[Triple, Triple], joint: Triple) -> Any:
    made = _material((0, 0, 0), 0.9, Specular_IOR_Level=0.1)
    nodes = Builder(made.node_tree)
    inputs: dict[str | int, Any] = {"Vector": _place(nodes), "Scale": 1, "Mortar Size": 0.004}
    inputs |= {"Brick Width": size[0], "Row Height": size[1], "Mortar": (*joint, 1)}
    inputs |= {"Color1": (*colors[0], 1), "Color2": (*colors[1], 1)}
    color = nodes.add("ShaderNodeTexBrick", inputs)
    stains = _ramp(nodes, _noise(nodes, 0.06, 8), {0.25: (0.65, 0.65, 0.65), 0.7: (1, 1, 1)})
    color = nodes.add("ShaderNodeVectorMath", {0: color, 1: stains}, operation="MULTIPLY")
    nodes.tree.links.new(color, _shader(made).inputs["Base Color"])
    _roughen(made, 0.008, 0.001)
    return made


def walk() -> None:
    objects, add = bpy.data.objects, bpy.ops.mesh
    rubber, denim = _material((0, 0, 0), 0.25), _material((0, 0, 0), 0.9)
    nodes = Builder(rubber.node_tree)
    height = nodes.add("ShaderNodeSeparateXYZ", {0: _place(nodes)}).node.outputs["Z"]
    color = _ramp(nodes, height, {0.021: (0.015, 0.015, 0.02), 0.023: (0.75, 0.42, 0.005)})
    nodes.tree.links.new(color, _shader(rubber).inputs["Base Color"])
    _mottle(denim, 0.02, {0.3: (0.015, 0.035, 0.09), 0.7: (0.03, 0.07, 0.16)})
    _roughen(denim, 0.04, 0.015)
    for boot in (objects["Left Boot"], objects["Right Boot"]):
        _finish(boot, rubber)
        boot.modifiers["Remesh"].use_smooth_shade = True
        leg = _add(add.primitive_cylinder_add, denim, (0.056, 0, 0.6), (0.108, 0.09, 0.6))
        leg.parent = boot
    paving = _bricks((0.2, 0.1), ((0.11, 0.1, 0.095), (0.06, 0.06, 0.065)), (0.02, 0.02, 0.018))
    _finish(objects["Ground"], paving)
    for x, y, size in (
        (3.1, 0, (4, 1.4)),
        (-3.1, 0, (4, 1.4)),
        (0, -1.7, (12, 2)),
        (0, 4.7, (12, 8)),
    ):
        beyond = _add(add.primitive_plane_add, paving, (0, 0, 0), (size[0], size[1], 1))
        beyond.data.transform(Matrix.Translation((x, y, 0)))
    _surroundings("forest", 1.3, 0)
    bpy.ops.object.light_add(type="SUN")
    sun = bpy.context.object
    sun.matrix_world = _facing((0.3, 1, 0.75), (0, 0, 0))
    sun.data.energy, sun.data.angle, sun.data.color = 4, math.radians(12), (1, 0.9, 0.75)
    camera = _camera((-0.2, 0, 0.1), 1.05, 24, 16, 4)
    for frame, pan in ((8, 0), (48, 0.33)):
        camera.location.x += pan
        camera.keyframe_insert("location", frame=frame)
