"""Steps that give colliders wet maps, and measure them in renders."""

import bpy
from rendering import HEIGHT, WIDTH, pixels_of, set_up_camera
from tools import addon, alerts, bake, box, empty_scene, exported, settled, the_cache


def picture(folder, frame):
    """A function that gives the red and the alpha at an X and a Z, in metres."""
    scene = bpy.context.scene
    scene.frame_set(frame)
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(folder / "picture.exr")
    bpy.ops.render.render(write_still=True)
    pixels = pixels_of(scene.render.filepath)

    def at(x, z):
        first = 4 * (min(int(z * WIDTH), HEIGHT - 1) * WIDTH + int(x * WIDTH))
        return pixels[first], pixels[first + 3]

    return at


def glowing_wall(folder, last):
    """A sheet of two triangles that faces the camera, with a blob of liquid on that side."""
    scene = empty_scene(folder, last)
    box("Tank", "domain", (-0.2, -0.25, 0), (1.3, 0.125, 0.5))
    blob = box("Blob", "emitter", (0.125, -0.1, 0.125), (0.25, 0, 0.375))
    bpy.ops.mesh.primitive_plane_add(size=0.5, location=(0.25, 0, 0.25), rotation=(1.5707963, 0, 0))
    wall = bpy.context.object
    bpy.ops.undine.tag(role="collider")
    wall.active_material = bpy.data.materials.new("Paint")
    if bpy.app.version < (5, 0):
        wall.active_material.use_nodes = True
    tree = wall.active_material.node_tree
    tree.links.new(
        tree.nodes.new("ShaderNodeEmission").outputs[0], tree.nodes["Material Output"].inputs[0]
    )
    scene.undine.domain.voxels_per_meter, scene.undine.forces.gravity = 32, (0, 0, 0)
    scene.undine.streamflow = "points"
    set_up_camera(scene)
    scene.world.color, scene.cycles.samples = (0, 0, 0), 8
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs[1].default_value = 0
    return scene, blob, wall


def glow(wetness):
    """Of a white emitter under the film, seen head on."""
    return (1 - 0.5 * wetness) * (1 - 0.04 * wetness)


def one_click_wets_a_collider(folder):
    scene, blob, wall = glowing_wall(folder, last=4)
    blob.undine.emitter.velocity = (1.5, 0, 0)
    bake()
    tree = wall.active_material.node_tree
    links = {(link.from_node.name, link.to_node.name) for link in tree.links}

    wall.undine.wet_maps.enabled = True
    settled()
    bpy.ops.undine.wait()
    assert addon("jobs").latest.task == "wet" and not any("et map" in text for text in alerts())
    assert wall.active_material.name == "Paint" and len(wall.data.vertices) == 4
    for frame, spots in ((0, (1, 0, 0)), (4, (1, 1, 0)), (1, (1, 0, 0)), (9, (1, 1, 0))):
        at = picture(folder, frame)
        for spot, wetness in zip(((0.16, 0.25), (0.38, 0.25), (0.38, 0.45)), spots, strict=True):
            assert abs(at(*spot)[0] - glow(wetness)) < 0.02, (frame, spot, at(*spot))

    # At a quarter of the speed, frame 4 shows the cache's frame 1.
    for speed, wetness in ((0.25, 0), (1, 1)):
        scene.undine.time.speed = speed
        settled()
        at = picture(folder, 4)
        assert abs(at(0.38, 0.25)[0] - glow(wetness)) < 0.02, speed
        assert abs(at(0.28, 0.25)[0] - glow(1)) < 0.02, speed

    # The blob's tail passes x = 0.2 at 0.05 s, and the map lets go of it about 0.02 s later.
    wall.undine.wet_maps.drying_time = 0.12
    settled()
    bpy.ops.undine.wait()
    assert glow(0.65) < picture(folder, 4)(0.2, 0.25)[0] < glow(0.35)
    scene.camera.location.y, scene.camera.rotation_euler.x = 2, -1.5707963
    assert abs(picture(folder, 4)(0.38, 0.25)[0] - 1) < 0.01, "the far side is wet"
    scene.camera.location.y, scene.camera.rotation_euler.x = -2, 1.5707963

    scene.frame_end = 5
    assert bake("resume").outcome == "finished" and the_cache().wet_texture(4).is_file()
    bpy.ops.wm.save_mainfile()
    assert bpy.data.images["Undine Wet"].filepath.startswith("//")
    wall.undine.wet_maps.enabled = False
    settled()
    assert {(link.from_node.name, link.to_node.name) for link in tree.links} == links
    bpy.ops.undine.clear()
    assert not (the_cache().folder / "wet_textures").exists()


def a_moving_collider_stays_wet_under_motion_blur(folder):
    """It leaves the liquid along its normal, at eight cells a frame."""
    scene, _, wall = glowing_wall(folder, last=5)
    for frame, y in ((1, 0), (2, 0.002), (6, 1)):
        wall.location.y = y
        wall.keyframe_insert("location", frame=frame)
    wall.undine.wet_maps.enabled = True
    before = exported()
    bake()
    assert len(wall.modifiers) == 1 and exported() == before
    assert not any("out of date" in text for text in alerts())
    scene.render.use_motion_blur = True
    at = picture(folder, 4)
    assert abs(at(0.19, 0.25)[0] - glow(1)) < 0.02 and abs(at(0.4, 0.25)[0] - 1) < 0.01, at(
        0.19, 0.25
    )


def a_fast_collider_stays_wet_when_retimed(folder):
    """It leaves the liquid at eight cells a frame, and turns. Frame 11 lies between two maps."""
    scene, _, wall = glowing_wall(folder, last=5)
    for frame, y, turn in ((1, 0, 0), (2, 0.002, 0), (6, 1, 1)):
        wall.location.y, wall.rotation_euler.z = y, turn
        wall.keyframe_insert("location", frame=frame)
        wall.keyframe_insert("rotation_euler", frame=frame)
    wall.undine.wet_maps.enabled = True
    bake()
    groups = len(bpy.data.node_groups)
    scene.frame_end = 17
    for speed, frames in ((0.25, (10, 11, 12)), (1, (4,))):
        scene.undine.time.speed = speed
        settled()
        for frame in frames:
            at = picture(folder, frame)
            wet, dry = at(0.2, 0.25)[0], at(0.4, 0.25)[0]
            assert abs(wet - glow(1)) < 0.02 and abs(dry - 1) < 0.01, (speed, frame, wet, dry)
    assert len(bpy.data.node_groups) == groups


def a_floating_body_stays_wet_when_retimed(folder):
    """It leaves the liquid at four cells a frame."""
    scene, _, wall = glowing_wall(folder, last=4)
    block = box("Block", "collider", (0, 0, 0), (0.5, 0.05, 0.5))
    block.active_material = wall.active_material
    bpy.data.objects.remove(wall)
    bpy.data.objects["Tank"].scale.y *= 4
    block.undine.collider.floats, block.undine.collider.velocity = True, (0, 3, 0)
    block.undine.wet_maps.enabled = True
    bake()
    scene.undine.time.speed = 0.25
    settled()
    at = picture(folder, 3)
    wet, dry = at(0.19, 0.25)[0], at(0.4, 0.25)[0]
    assert abs(wet - glow(1)) < 0.02 and abs(dry - 1) < 0.01, (wet, dry)
