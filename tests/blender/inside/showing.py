"""Steps for what the add-on chooses and draws by itself: weights, materials and overlays."""

import math

import bpy
import rendering
from editing import settle, small_tank
from mathutils import Vector
from tools import (
    addon,
    assert_near,
    bake,
    box,
    empty_scene,
    estimated,
    evaluated,
    exported,
    settled,
    tank,
    the_cache,
    vertices,
)


def _without_top(source):
    mesh = source.data
    points = [vertex.co[:] for vertex in mesh.vertices]
    faces = [face.vertices[:] for face in mesh.polygons if face.normal.z < 0.5]
    mesh.clear_geometry()
    mesh.from_pydata(points, [], faces)
    return source


def floats_is_one_switch(folder):
    scene = empty_scene(folder, last=25)
    scene.undine.streamflow = "points"
    box("Tank", "domain", (0, 0, 0), (1, 0.5, 0.5))
    box("Water", "emitter", (0, 0, 0), (1, 0.5, 0.25))
    scene.undine.domain.voxels_per_meter = 32
    crate = box("Crate", "collider", (0.1, 0.1, 0.18), (0.4, 0.4, 0.32)).undine.collider
    hull = _without_top(box("Hull", "collider", (0.6, 0.1, 0.21), (0.9, 0.4, 0.37))).undine.collider
    crate.floats = hull.floats = True
    tables = exported()["collider"]
    assert tables[0]["density"] == 500 and "density" not in tables[1]
    assert_near([tables[1]["mass"]], [250 * 0.3 * 0.3 * 0.16], 1e-3)
    bake()
    heights = [body["matrix"][2][3] for body in the_cache().stats()[-1]["bodies"]]
    assert_near(heights, (0.25, 0.29), 0.02)  # Half under, and a quarter.

    crate.density, crate.velocity = 800, (1, 0, 0)
    crate.floats = False
    assert not {"density", "velocity"} & exported()["collider"][0].keys()
    crate.floats = True
    assert exported()["collider"][0]["density"] == 800
    scene.undine.liquid.density = 600
    cork = box("Cork", "collider", (0, 0, 0.4), (0.1, 0.1, 0.5)).undine.collider
    cork.floats = True
    assert cork.density == 300
    bpy.ops.mesh.primitive_plane_add(size=0.2, location=(0.5, 0.25, 0.4))
    bpy.ops.undine.tag(role="collider")
    bpy.context.object.undine.collider.floats = True
    assert bpy.context.object.undine.collider.mass > 0 and not estimated().problem


def the_material_follows_the_preset(folder):
    settings = small_tank(folder, last=1).undine
    bake()

    def after(preset):
        bpy.context.scene.undine.liquid.preset = preset
        settle()
        mesh = evaluated("Undine Liquid").data
        return mesh.materials[mesh.polygons[0].material_index].name

    assert [after(name) for name in ("water", "honey")] == ["Undine Water", "Undine Honey"]
    assert_near(bpy.data.materials["Undine Water"].diffuse_color[:3], (0.25, 0.5, 0.85))
    bpy.data.materials["Undine Honey"].roughness = 0.125
    assert after("mud") == "Undine Mud"
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    assert after("honey") == "Undine Honey"
    assert bpy.data.materials["Undine Honey"].roughness == 0.125

    settings = bpy.context.scene.undine
    bpy.ops.undine.add_liquid()
    settings.materials[0].preset = "oil"
    bpy.data.objects["Water"].undine.emitter.material = settings.materials[0].name
    assert after("honey") == "Undine Oil"
    bpy.data.objects["Water"].undine.emitter.material = ""
    assert after("honey") == "Undine Honey"
    bpy.ops.undine.starter_material(look="lava")
    assert after("slime") == "Undine Lava"
    bpy.data.objects["Undine Liquid"].active_material = bpy.data.materials.new("Mine")
    assert after("water") == "Mine"
    presets = settings.liquid.bl_rna.properties["preset"].enum_items.keys()
    assert set(presets) - {"unset"} == set(addon("looks").LIQUIDS)


def _mean_color(pixels):
    seen = [pixels[at : at + 3] for at in range(0, len(pixels), 4) if pixels[at + 3] > 0.9]
    return [sum(parts) / len(seen) for parts in zip(*seen, strict=True)]


def colors_reach_the_render(folder):
    scene = small_tank(folder, last=2)
    scene.undine.liquid.preset = "chocolate"
    rendering.set_up_camera(scene)
    assert "output" not in exported()
    emitter = bpy.data.objects["Water"].undine.emitter
    emitter.color = (0, 0.8, 0)
    scene.undine.streamflow = "points"
    bake()
    bake("mesh")
    red, green, blue = _mean_color(rendering.render(folder / "x", 1))
    assert green > 2 * max(red, blue), (red, green, blue)
    emitter.color = (1, 1, 1)
    bake()
    red, green, blue = _mean_color(rendering.render(folder / "x", 1))
    assert red > green > blue and red < 0.5, (red, green, blue)
    emitter.color = (0, 0, 1)
    scene.frame_set(2)
    assert bake("restart_here").outcome == "finished"
    assert "began without colours" in addon("state").now.notices[0]


def _points_of(name):
    """The places of an object's point cloud, which only nodes can read in every Blender."""
    nodes = addon("nodes")
    reader = bpy.data.objects.new("Reader", bpy.data.meshes.new("Reader"))
    bpy.context.scene.collection.objects.link(reader)
    tree = reader.modifiers.new("Read", "NODES").node_group = nodes.new_tree("Read")
    build = nodes.Builder(tree)
    info = build.add("GeometryNodeObjectInfo", {0: bpy.data.objects[name]}).node
    points = build.add("GeometryNodePointsToVertices", {0: info.outputs["Geometry"]})
    build.add("NodeGroupOutput", {0: points})
    found = sorted(vertex.co[:] for vertex in evaluated(reader.name).data.vertices)
    bpy.data.objects.remove(reader)
    return found


def whitewater_is_three_objects(folder):
    scene, objects = tank(folder, last=16), bpy.data.objects
    scene.undine.whitewater.with_bake, scene.undine.whitewater.min_speed = True, 0.3
    bake()
    assert "Undine Foam" not in objects and not objects["Undine Whitewater"].hide_render
    scene.undine.separate_whitewater = True
    settle()
    assert objects["Undine Whitewater"].hide_render and objects["Undine Whitewater"].hide_viewport
    file = the_cache().file("whitewater_points", 15)
    columns = addon("ply").read(file).columns
    rows = list(zip(*(columns[name] for name in ("x", "y", "z", "kind")), strict=True))
    for saving in (False, True) if addon("nodes").NATIVE else (False,):
        addon("playback").refresh(scene, saving=saving)
        for kind, name in enumerate(("Undine Spray", "Undine Foam", "Undine Bubbles")):
            assert _points_of(name) == sorted(row[:3] for row in rows if row[3] == kind) != []
            assert objects[name].active_material.name == name and not objects[name].hide_render
    foam, bubbles = (
        objects[f"Undine {name}"].active_material.node_tree.nodes["Principled BSDF"].inputs
        for name in ("Foam", "Bubbles")
    )
    assert foam["Roughness"].default_value > 0.5 and bubbles["IOR"].default_value < 1
    scene.undine.separate_whitewater = False
    settle()
    assert objects["Undine Foam"].hide_render and not objects["Undine Whitewater"].hide_render
    assert len(_points_of("Undine Whitewater")) == len(rows)


def guides_show_cells_and_directions(folder):
    scene = empty_scene(folder)
    scene.unit_settings.scale_length = 0.01
    box("Tank", "domain", (10, 0, 0), (110, 25, 50))

    def guides():
        settled()
        return addon("overlay").guides(bpy.context)

    def lines_along_x():
        return sorted({round(point[0], 3) for point in guides()[0][0].points})

    assert len(lines_along_x()) == 65  # With no emitter, the driver has no plan.
    emitter = box("Tap", "emitter", (20, 10, 30), (30, 20, 40)).undine.emitter
    scene.undine.domain.voxels_per_meter = 20
    assert lines_along_x() == list(range(10, 111, 5)) and guides()[1] == []
    corners = {point[:] for drawing in guides()[0][1:] for point in drawing.points}
    assert corners == {(x, y, z) for x in (10, 15) for y in (0, 5) for z in (0, 5)}
    scene.undine.quality, scene.undine.domain.preview_resolution = "preview", 10
    assert lines_along_x() == list(range(10, 111, 10))

    emitter.velocity = (3, 0, -4)
    (arrow,) = guides()[1]
    tip = max(arrow.points, key=Vector((3, 0, -4)).dot)
    assert_near(arrow.points[0], (25, 15, 35), 1e-3)
    assert_near(tip, (25 + 12, 15, 35 - 16), 1e-3)
    scene.undine.show_cell_size = scene.undine.show_directions = False
    assert guides() == ([], [])


def _cells():
    settled()
    finder = addon("collider_cells").live
    assert finder.result is not None, finder.problem
    return finder.result


def _planes(result, faces, axis):
    """Where the faces across an axis are, in the domain's cells."""
    first = round(result.block.origin[axis] / result.block.cell)
    return sorted({first + cell[axis] for across, cell in faces if across == axis})


def collider_cells_are_the_solvers(folder):
    scene = empty_scene(folder, last=1)
    box("Tank", "domain", (0, 0, 0), (1, 1, 1))
    box("Water", "emitter", (0, 0, 0), (1, 1, 1))
    scene.undine.domain.voxels_per_meter, scene.undine.show_collider_cells = 20, True
    block = box("Block", "collider", (0.21, 0.31, 0.41), (0.51, 0.51, 0.56))
    result = _cells()
    assert result.solid_count == 6 * 4 * 3 and result.thin_faces == []
    assert len(result.solid_faces) == 2 * (24 + 12 + 18)
    assert [_planes(result, result.solid_faces, a) for a in range(3)] == [[4, 10], [6, 10], [8, 11]]
    drawn = [point for part in addon("overlay").cells(result, 1) for point in part.points]
    assert_near([*min(drawn), *max(drawn)], (0.2, 0.3, 0.4, 0.5, 0.5, 0.55))
    assert _cells() is result  # It is found again only after a change.

    block.undine.collider.invert = True
    assert _cells().solid_count == math.prod(_cells().block.counts) - 72
    block.undine.collider.invert, block.undine.collider.margin = False, 0.05
    planes = _planes(_cells(), _cells().solid_faces, 0)
    assert (planes[0], planes[-1]) == (3, 11)
    block.undine.collider.margin = 0
    _without_top(block)
    result = _cells()
    assert result.solid_count == 0 and "open mesh" in result.warnings[0]
    assert len(result.thin_faces) == 2 * (12 + 18) + 24
    assert [_planes(result, result.thin_faces, a) for a in range(3)] == [[4, 10], [6, 10], [8]]
    block.location.x += 2
    bpy.context.view_layer.update()
    assert addon("overlay").current_cells(bpy.context) is None
    settled()
    assert addon("collider_cells").live.problem == "It is outside the domain"

    # A bake of the scene itself has no particle in most of each solid cell.
    bpy.data.objects.remove(block)
    bpy.ops.object.empty_add(type="SPHERE", radius=0.3, location=(0.52, 0.47, 0.1))
    bpy.ops.undine.tag(role="collider")
    scene.undine.streamflow = "points"
    bake()
    room = 20**3 - len(vertices(the_cache().file("points", 0))) / 8
    assert_near([_cells().solid_count], [room], 0.02 * room)
    scene.undine.domain.voxels_per_meter = 300
    settled()
    assert "choose Preview" in addon("collider_cells").live.problem


def a_sun_lights_what_lies_under_water(folder):
    scene = empty_scene(folder)
    rendering.set_up_camera(scene)
    scene.world, scene.render.image_settings.file_format = None, "OPEN_EXR"
    scene.render.filepath = str(folder / "picture.exr")
    bpy.ops.object.light_add(type="SUN", rotation=(1, 0, 0))
    box("Bed", "none", (-1, 0, -1), (2, 0.1, 2))
    water = box("Water", "none", (0.5, -0.05, -1), (2, 0.01, 2))
    water.active_material = addon("looks").material("water")
    bpy.ops.render.render(write_still=True)
    blues = rendering.pixels_of(scene.render.filepath)[2::4]
    dry, wet = (sum(blues[column :: rendering.WIDTH]) for column in (30, 100))
    # Before 4.0, Cycles does not dim light that leaves water by the square of its index.
    assert 0.4 * dry < wet < dry, (dry, wet)
    assert addon("wet_materials")._is_clear(water.active_material.node_tree.nodes["Mix Shader"])
