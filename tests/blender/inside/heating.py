"""Steps that follow a temperature from the panels to the surface and its material."""

import math

import bpy
from interface import drawn
from rendering import pixels_of, set_up_camera
from tools import bake, box, empty_scene, estimated, evaluated, exported, tank


def lava_cools_and_its_material_knows(folder):
    scene = tank(folder, last=2)
    scene.undine.liquid.preset = "lava"
    scene.undine.surface.upres = 1
    assert "temperature" not in exported().get("output", {}).get("channels", [])

    plate = box("Plate", "collider", (-0.1, -0.1, -0.1), (1.1, 0.35, 0.05))
    plate.undine.collider.temperature = 20
    scene.undine.heat.speed = 20000
    assert {"undine.heat.speed", "undine.collider.temperature"} <= drawn().shown
    document = exported()
    assert (document["collider"][0]["temperature"], document["heat"]) == (20, {"speed": 20000})

    bake()
    for remesh in (False, True):
        if remesh:
            scene.undine.surface.smoothing = 1
            bake("mesh")
        scene.frame_set(2)
        mesh = evaluated("Undine Liquid").data
        found = [item.value for item in mesh.attributes["temperature"].data]
        assert 20 < min(found) < 1000 < max(found) <= 1150.01
    nodes = bpy.data.objects["Undine Liquid"].active_material.node_tree.nodes
    assert [node.attribute_name for node in nodes if node.type == "ATTRIBUTE"] == ["celsius"]
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    assert shader.inputs["Emission Strength"].is_linked


def an_unticked_temperature_is_the_liquids(folder):
    """So ticking it changes nothing, where 20 °C would have chocolate set in the spout."""
    settings = tank(folder).undine
    settings.liquid.preset = "coating_chocolate"
    emitter = bpy.context.object.undine.emitter
    estimated()
    assert "40 °C" in drawn().texts
    bpy.ops.undine.add_liquid()
    settings.materials[0].preset, emitter.material = "wax", settings.materials[0].name
    estimated()
    emitter.use_temperature = True
    assert emitter.temperature == 70

    collider = box("Tray", "collider", (0.5, 0, 0), (0.7, 0.2, 0.1)).undine.collider
    collider.use_friction = True
    assert collider.friction == 1


def _brightest(folder, preset, degrees):
    """The red of the brightest pixel, for a weightless ball of liquid that the sun shines on."""
    folder = folder / f"{preset} at {degrees}"
    folder.mkdir()
    scene = empty_scene(folder, last=1)
    box("Tank", "domain", (0, -0.25, 0), (1, 0.25, 0.5))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.2, location=(0.5, 0, 0.25))
    bpy.ops.undine.tag(role="emitter")
    if degrees is not None:
        bpy.context.object.undine.emitter.temperature = degrees
    scene.undine.liquid.preset, scene.undine.domain.resolution = preset, 24
    bake()
    set_up_camera(scene)
    bpy.ops.object.light_add(type="SUN", rotation=(math.pi / 2, 0, 0))
    scene.world, scene.render.image_settings.file_format = None, "OPEN_EXR"
    scene.render.filepath = str(folder / "picture.exr")
    bpy.ops.render.render(write_still=True)
    return max(pixels_of(scene.render.filepath)[0::4])


def renders_show_the_temperature(folder):
    """Set chocolate has a fainter glint, and cold lava no glow. With no heat, both are molten."""
    for preset, hot, cold in (("coating_chocolate", 40, 20), ("lava", 1150, 800)):
        without, molten, solid = (_brightest(folder, preset, t) for t in (None, hot, cold))
        assert math.isclose(without, molten, rel_tol=0.05), (preset, without, molten)
        assert molten > 5 * solid, (preset, molten, solid)
