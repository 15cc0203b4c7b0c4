"""Steps that follow an emitter's colour, and the surface's other attributes, into Blender."""

import ast
import math

import bpy
from interface import drawn
from tools import addon, assert_near, bake, box, evaluated, exported, tank, the_cache, undine

GREY_AND_DARK = (0.5, 0.5, 0.002)  # The last is on the straight part of the sRGB curve.


def assert_colored(mesh, color, name="Col"):
    colors = mesh.attributes[name].data
    assert len(colors) > 0
    for item in colors:
        assert_near(item.color[:2], color[:2], 1e-3)
        assert_near(item.color[2:3], color[2:], 1e-4)


def assert_colors(color, frames):
    """As the viewport has them, and then as Blender's own import gives them to a render."""
    scene, playback = bpy.context.scene, addon("playback")
    for frame in frames:
        scene.frame_set(frame)
        for saving in (False, True) if addon("nodes").NATIVE else (False,):
            playback.refresh(scene, saving=saving)
            assert_colored(evaluated("Undine Liquid").data, color)
    playback.refresh(scene)


def bake_in_color(folder):
    scene = tank(folder, last=2)
    bpy.data.objects["Water"].undine.emitter.color = GREY_AND_DARK
    scene.undine.output.channels = scene.undine.surface.attributes = {"color"}
    scene.undine.surface.upres = 1
    bake()


def rest_positions_speed_and_vorticity_arrive(folder):
    scene, playback = tank(folder, last=2), addon("playback")
    scene.undine.surface.attributes = {"rest", "speed", "vorticity"}
    scene.undine.surface.upres = 1
    bake()
    for saving in (False, True) if addon("nodes").NATIVE else (False,):
        for frame in (1, 2, 1):  # The last comes from memory.
            scene.frame_set(frame)
            playback.refresh(scene, saving=saving)
            mesh = evaluated("Undine Liquid").data
            names = ("rest", "velocity", "speed", "vorticity")
            rests, velocities, speeds, spins = (mesh.attributes[name].data for name in names)
            moved = max(math.dist(v.co, rests[v.index].vector) for v in mesh.vertices)
            assert moved < 1e-3 if frame == 1 else 0.005 < moved < 0.05, moved
            assert (max(spin.value for spin in spins) > 0.1) == (frame == 2)
            for velocity, speed in zip(velocities, speeds, strict=True):
                assert_near([velocity.vector.length], [speed.value])
    # At half the speed, frame 3 shows the last baked frame.
    scene.frame_set(2)
    playback.refresh(scene)
    fastest = max(speed.value for speed in evaluated("Undine Liquid").data.attributes["speed"].data)
    scene.undine.time.speed, scene.frame_end = 0.5, 3
    scene.frame_set(3)
    playback.refresh(scene)
    speeds = evaluated("Undine Liquid").data.attributes["speed"].data
    assert_near([max(speed.value for speed in speeds)], [fastest / 2])
    scene.undine.time.speed = 1
    playback.refresh(scene)
    scene.undine.surface.attributes, scene.frame_end = set(), 3
    assert bake("resume").outcome == "finished"


def colors_arrive_unchanged(folder):
    bake_in_color(folder)
    assert_colors(GREY_AND_DARK, frames=(2,))
    words = ("export", the_cache().folder, "--what", "surface", "--out", folder, "--format")
    undine(*words, "usd")
    usd = (folder / "surface_0001.usda").read_text().partition("displayColor.timeSamples")[2]
    assert_near(ast.literal_eval(usd[usd.index("(") : usd.index(")") + 1]), GREY_AND_DARK, 1e-4)
    if bpy.app.version >= (4, 0):  # Earlier importers round colours to bytes.
        for kind, name in (("ply", "Col"), ("obj", "Color")):
            undine(*words, kind)
            getattr(bpy.ops.wm, f"{kind}_import")(filepath=str(folder / f"surface_0001.{kind}"))
            assert_colored(bpy.context.object.data, GREY_AND_DARK, name)
        bpy.ops.wm.ply_import(filepath=str(the_cache().file("surface", 1)))
        assert_colored(bpy.context.object.data, GREY_AND_DARK)


def colors_mix_only_while_there_are_some(folder):
    settings = tank(folder, last=1).undine
    settings.particles.color_model, settings.particles.color_mixing = "pigment", 2
    assert bake().outcome == "finished" and "undine.particles.color_model" not in drawn().shown
    box("Dye", "emitter", (0.5, 0, 0), (0.7, 0.2, 0.2)).undine.emitter.color = (0, 0, 1)
    assert "undine.particles.color_model" in drawn().shown
    assert exported()["particles"] == {"color_model": "pigment", "color_mixing": 2}
