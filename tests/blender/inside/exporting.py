"""Steps that check the exported scene."""

import math

import bpy
from mathutils import Matrix, Vector
from tools import (
    addon,
    assert_near,
    bake,
    box,
    empty_scene,
    exported,
    files,
    refused,
    tank,
    the_cache,
    undine,
    vertices,
)


def placed_bounds(table, frame=0):
    name = table.get("mesh") or table["mesh_sequence"].replace("####", f"{frame:04}")
    matrix = Matrix(table["matrix"])
    points = [matrix @ Vector(row[:3]) for row in vertices(the_cache().job_folder / name)]
    return [pick(point[axis] for point in points) for pick in (min, max) for axis in range(3)]


def key_linearly(owner, path, values):
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def export_takes_what_the_viewport_shows(folder):
    scene = empty_scene(folder)
    scene.unit_settings.scale_length = 0.01
    box("Tank", "domain", (0, 0, 0), (100, 25, 50))
    bpy.ops.object.empty_add(type="SPHERE", radius=5, location=(10, 10, 10))
    bpy.ops.undine.tag(role="emitter")
    row = box("A row", "collider", (0, 0, 0), (10, 10, 10))
    row.modifiers.new("Array", "ARRAY").count = 3
    row.modifiers.new("Render only", "ARRAY").show_viewport = False
    row.undine.collider.friction = 0.3
    row.undine.collider.friction_from_vertices = True
    for corner in row.data.color_attributes.new("Rough", "FLOAT_COLOR", "CORNER").data:
        corner.color = (0.5, 0.5, 0.5, 1)
    bpy.ops.object.empty_add(location=(80, 0, 0))
    row.parent = bpy.context.object
    row.parent.scale = (-2, 1, 1)
    row.hide_set(True)

    part = box("Part", "none", (0, 0, 0), (4, 4, 4))
    kit = bpy.data.collections.new("Kit")
    kit.objects.link(part)
    bpy.ops.object.collection_instance_add(collection="Kit", location=(90, 0, 0))
    bpy.context.object.name = "B kit"
    bpy.ops.undine.tag(role="collider")
    painted = box("C painted", "collider", (50, 20, 0), (55, 25, 5))
    picture = bpy.data.images.new("rough", 2, 2)
    picture.save_render(str(folder / "rough.png"))
    painted.undine.collider.friction_texture = "//rough.png"
    box("Disabled", "collider", (0, 0, 0), (1, 1, 1)).hide_viewport = True
    bpy.ops.object.empty_add(location=(50, 10, 20), rotation=(0, math.pi / 2, 0))
    bpy.ops.undine.tag(role="field")
    bpy.context.object.undine.field.kind = "wind"
    bpy.ops.curve.primitive_bezier_circle_add(radius=10, location=(30, 10, 10))
    bpy.ops.undine.tag(role="field")
    bpy.context.object.undine.field.kind = "curve"
    scene.undine.domain.sides.z.high.kind = "open"

    found = exported()
    assert (found["domain"]["min"], found["domain"]["max"]) == ([0, 0, 0], [1, 0.25, 0.5])
    assert found["domain"]["sides"]["z"] == [{}, {"kind": "open"}]
    assert found["emitter"][0]["sphere"]["radius"] == 5
    assert found["emitter"][0]["matrix"][0] == [0.01, 0, 0, 0.1]
    array, instance, _ = found["collider"]
    assert array["friction"] == 0.3 and "keyframes" not in array
    assert_near(placed_bounds(array), [0.2, 0, 0, 0.8, 0.1, 0.1])
    assert {row[3:] for row in vertices(the_cache().job_folder / array["mesh"])} == {(0.5,) * 3}
    assert_near(placed_bounds(instance), [0.9, 0, 0, 0.94, 0.04, 0.04])
    curve, wind = found["field"]
    assert_near(wind["at"] + wind["direction"], [0.5, 0.1, 0.2, 1, 0, 0])
    assert curve["points"][0] == curve["points"][-1]
    assert_near([math.hypot(*point) for point in curve["points"][::12]], [0.1] * 5, 1e-3)
    assert addon("state").now.notices == ['"Disabled" is disabled in the viewport: left out']
    undine("check", the_cache().job_folder / "scene.json")


def export_takes_animation(folder):
    scene = tank(folder)
    scene.frame_start, scene.frame_end = 101, 107
    scene.render.fps, scene.render.fps_base = 30, 1.001
    fps = 30 / 1.001
    driven = box("A driven", "collider", (0, 0, 0), (0.1, 0.1, 0.1))
    driven.driver_add("location", 0).driver.expression = "(frame - 101) / 10"
    swelling = box("B swelling", "collider", (0.5, 0, 0), (0.6, 0.1, 0.1))
    swelling.shape_key_add()
    shape = swelling.shape_key_add()
    for point in shape.data:
        point.co.z *= 3
    key_linearly(shape, "value", {103: 0, 105: 1})
    box("C still", "collider", (0.8, 0, 0), (0.9, 0.1, 0.1)).modifiers.new("Bevel", "BEVEL")
    bent = box("D bent", "collider", (0.3, 0, 0), (0.4, 0.1, 0.1))
    bpy.ops.object.armature_add()
    rig = bent.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
    bent.vertex_groups.new(name="Bone").add(range(4, 8), 1, "REPLACE")
    key_linearly(rig.pose.bones[0], "location", {101: (0, 0, 0), 105: (0.2, 0, 0)})
    water = bpy.data.objects["Water"].undine.emitter
    key_linearly(water, "velocity", {101: (0, 0, 0), 103: (2, 0, 0)})
    key_linearly(scene.undine.liquid, "viscosity_percent", {101: 10, 102: 20})
    scene.frame_set(104)

    found = exported()
    assert scene.frame_current == 104
    assert found["time"] == {"fps": fps, "frames": 6}
    moved, deformed, still, rigged = found["collider"]
    assert len(moved["keyframes"]) == 25
    for key in moved["keyframes"]:
        assert_near([key["matrix"][0][3]], [key["time"] * fps / 10])
    tops = [placed_bounds(deformed, frame)[5] for frame in range(5)]
    assert_near(tops, [0.1, 0.1, 0.1, 0.15, 0.2])
    assert_near(placed_bounds(rigged, 2), [0.3, 0, 0, 0.5, 0.1, 0.1])
    assert "mesh" in still and "matrix" in still
    speeds = found["emitter"][0]["velocity"]["keyframes"]
    assert speeds == [{"time": k / fps, "value": [k, 0, 0]} for k in range(3)]
    assert found["liquid"]["viscosity_percent"]["keyframes"][1] == {"time": 1 / fps, "value": 20}

    first = files(the_cache().job_folder)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    bpy.context.scene.frame_set(1)
    exported()
    assert files(the_cache().job_folder) == first

    bpy.data.objects["A driven"].undine.role = "none"
    bake()
    bpy.context.scene.frame_end = 109
    assert bake("resume").last == 8


def mistakes_are_named(folder):
    scene = empty_scene(folder)
    with refused("Tag an object as the domain"):
        bpy.ops.undine.run()
    box("Tank", "domain", (0, 0, 0), (1, 0.25, 0.5))
    with refused("Tag an object as an emitter"):
        bpy.ops.undine.run()
    water = box("Water", "emitter", (0, 0, 0), (0.25, 0.25, 0.375))
    water.undine.emitter.gives = "air"
    with refused("Every emitter gives air"):
        bpy.ops.undine.run()
    water.undine.emitter.gives = "liquid"
    bake()
    before = files(the_cache().folder)

    bpy.ops.object.camera_add()
    bpy.ops.undine.tag(role="collider")
    with refused('"Camera" has no shape'):
        bpy.ops.undine.run()
    bpy.ops.undine.tag(role="none")
    water.scale.x = 0
    with refused('flatten the shape (in "Water")'):
        bake()
    water.scale.x = 0.25
    scene.undine.liquid.density = 900
    with refused("liquid.density was 1000.0, and is now 900.0\nUndo that"):
        bake("resume")
    assert "--" not in addon("jobs").latest.error
    scene.frame_start = 2
    with refused("The bake began at frame 1"):
        bake("resume")
    assert files(the_cache().folder) == before

    scene.frame_start, scene.frame_end = 1, 6
    scene.frame_set(4)
    assert bake("restart_here").outcome == "finished" and len(the_cache().stats()) == 6
    damaged = the_cache().file("surface", 1)
    damaged.write_bytes(damaged.read_bytes()[:-5])
    scene.frame_set(2)
    assert "surface_0001.ply is damaged" in addon("state").now.notices[0]
    bake("mesh")
    assert len(bpy.data.objects["Undine Liquid"].data.polygons) > 0


def _paddle_wave(folder, how):
    (folder := folder / how).mkdir()
    scene = empty_scene(folder, last=25)
    scene.undine.streamflow = "points"
    box("Tank", "domain", (0, 0, 0), (1.5, 0.25, 0.5))
    box("Water", "emitter", (0.25, 0, 0), (1.5, 0.25, 0.25))
    bpy.ops.object.empty_add(location=(0.8, 0.125, 0))
    bpy.ops.undine.tag(role="probe")
    bpy.context.object.undine.probe.kind = "height"
    mover = paddle = box("Paddle", "collider", (0.15, -0.1, -0.1), (0.25, 0.35, 0.6))
    hinge = (0.2, 0, -0.1)
    if how == "keyed":
        scene.cursor.location = hinge
        bpy.ops.object.origin_set(type="ORIGIN_CURSOR")
    elif how == "parented":
        bpy.ops.object.empty_add(location=hinge)
        mover = paddle.parent = bpy.context.object
        paddle.matrix_parent_inverse = Matrix.Translation(hinge).inverted()
    else:
        bpy.ops.object.armature_add(location=hinge, rotation=(-math.pi / 2, 0, 0))
        rig = paddle.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
        paddle.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
        mover = rig.pose.bones["Bone"]  # It lies along Y.
        mover.rotation_mode = "XYZ"
    key_linearly(mover, "rotation_euler", {1: (0, 0, 0), 11: (0, 0.5, 0)})
    assert len(exported()["collider"][0]["keyframes"]) >= 41
    bake()
    rows = (the_cache().folder / "probes.csv").read_text().splitlines()[1:]
    return [float(row.split(",")[1]) for row in rows]


def three_paddles_make_one_wave(folder):
    keyed = _paddle_wave(folder, "keyed")
    height = max(keyed) - keyed[0]
    assert height > 0.05
    for how in ("parented", "rigged"):
        worst = max(abs(a - b) for a, b in zip(keyed, _paddle_wave(folder, how), strict=True))
        print(f"{how}: off by {worst:.5f} m in a wave of {height:.3f} m")
        assert worst < 0.01 * height
