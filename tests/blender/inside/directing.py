"""Steps that switch, aim, attract, guide and slow the liquid."""

import math

import bpy
from mathutils import Vector
from tools import (
    addon,
    alerts,
    assert_near,
    bake,
    box,
    evaluated,
    exported,
    refused,
    settled,
    tank,
    the_cache,
    vertices,
)


def key(owner, name, values):
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def remarks():
    """All but the one about the narrow tank."""
    return [text for text in alerts() if "cells long" not in text]


def arrow_directions():
    settled()
    arrows = addon("overlay").guides(bpy.context)[1]
    return [
        (arrow.points[0], (arrow.points[-1] - arrow.points[0]).normalized()) for arrow in arrows
    ]


def emitters_are_switched_and_aimed(folder):
    scene = tank(folder, last=5)
    tap = box("Tap", "emitter", (0.5, 0.05, 0.3), (0.6, 0.15, 0.4))
    emitter = tap.undine.emitter
    emitter.mode, emitter.velocity, emitter.velocity_axes = "inflow", (0, 0, 1), "object"
    tap.rotation_euler = (0, math.pi / 2, 0)
    ((_, way),) = arrow_directions()
    assert_near(way, (1, 0, 0))
    emitter.velocity, emitter.normal_speed = (0, 0, 0), 0.5
    assert len(arrow_directions()) == 6
    for start, way in arrow_directions():
        assert_near(start, tap.location + 0.05 * way)

    assert "enabled" not in exported()["emitter"][0]
    key(emitter, "enabled", {1: False, 2: True, 4: False})
    scene.undine.forces.gravity = (0, 0, 0)
    bake()
    given = [row["emitted"] for row in the_cache().stats()[1:]]
    assert_near(given, [0, 0.06 * 0.5 / 24, 0.06 * 0.5 / 24, 0], 2e-5)


def fields_take_their_shapes(folder):
    scene = tank(folder, last=3)
    zone = box("Zone", "field", (0.5, 0, 0), (0.75, 0.25, 0.5))
    assert zone.hide_render and zone.display_type == "WIRE"
    zone.undine.field.kind = "wind"
    assert "shape" not in exported()["field"][0]
    zone.undine.field.only_inside = True
    (wind,) = exported()["field"]
    assert wind["direction"] == [0, 0, 1] and wind["shape"]["matrix"][0] == [0.25, 0, 0, 0.625]

    zone.undine.field.kind = "attract"
    scene.undine.forces.gravity = (0, 0, 0)
    key(zone, "location", {1: (0.625, 0.125, 0.25), 3: (0.7, 0.125, 0.25)})
    (attraction,) = exported()["field"]
    assert "at" not in attraction and len(attraction["shape"]["keyframes"]) == 9
    bake()
    assert the_cache().stats()[2]["momentum"][0] > 0.2 * 1000 * the_cache().stats()[2]["volume"]
    assert not remarks()
    zone.data.vertices[0].co.x -= 0.1
    assert '"Zone" has another shape' in remarks()[0]


def the_preview_guides_the_final(folder):
    scene = tank(folder, last=3)
    scene.undine.guide_by_preview, scene.undine.domain.preview_resolution = True, 16
    with refused("run the Preview first"):
        bake()
    # Only the preview's liquid is thrown.
    scene.undine.forces.gravity = (0, 0, 0)
    emitter = bpy.data.objects["Water"].undine.emitter
    scene.undine.quality, emitter.velocity = "preview", (0, 0, 0.3)
    bpy.data.objects["Water"].location = (0.5, 0.125, 0.25)
    bake()
    thrown = the_cache().stats()[2]["momentum"][2]
    assert "guide" not in the_cache().baked_scene()
    scene.undine.guide.rate = 100
    assert not remarks()
    scene.undine.quality, emitter.velocity = "final", (0, 0, 0)
    bake()
    assert abs(the_cache().stats()[2]["momentum"][2] / thrown - 1) < 0.1
    scene.undine.guide_by_preview = False
    assert "Guide Final by Preview has changed" in remarks()[0]


def paddle_shot(folder, last):
    """A paddle that its parent moves and a shape key bends, over frames 1 to 3."""
    scene = tank(folder, last)
    paddle = box("Paddle", "collider", (0.5, -0.1, -0.1), (0.6, 0.35, 0.6))
    paddle.parent = bpy.data.objects.new("Arm", None)
    scene.collection.objects.link(paddle.parent)
    key(paddle.parent, "location", {1: (0, 0, 0), 3: (0.2, 0, 0)})
    paddle.shape_key_add()
    bend = paddle.shape_key_add()
    bend.data[0].co.x -= 0.5
    key(bend, "value", {1: 0, 3: 1})
    return scene


def corner_at(frame):
    whole, part = divmod(frame, 1)
    bpy.context.scene.frame_set(int(whole), subframe=part)
    paddle = evaluated("Paddle")
    return paddle.matrix_world @ paddle.data.vertices[0].co


def paddle_as_exported():
    (paddle,) = exported()["collider"]
    meshes = sorted((the_cache().job_folder / "meshes").glob("collider*"))
    numbers = [part for key in paddle["keyframes"] for part in (key["time"], key["matrix"][0][3])]
    return numbers + [part for path in meshes for vertex in vertices(path) for part in vertex]


def slow_motion_keeps_colliders_in_step(folder):
    scene = paddle_shot(folder, last=3)
    usual = {frame: corner_at(frame) for frame in (1, 1.25, 1.75, 2, 2.5, 3)}
    animation = paddle_as_exported()
    action = bpy.data.objects["Arm"].animation_data.action

    scene.undine.time.speed, scene.frame_end = 0.25, 9
    settled()
    for frame, corner in usual.items():
        assert_near(corner_at(1 + 4 * (frame - 1)), corner)
    # The solver is given the same animation, and the speed.
    assert_near(paddle_as_exported(), animation)
    bake()
    assert math.isclose(the_cache().stats()[8]["physical_time"], 2 / 24)
    assert not remarks()

    # A ramp, in which the animation has come 0.75, 1 and 1 frames by frames 2, 3 and 4.
    key(scene.undine.time, "speed", {1: 1, 2: 0.5, 3: 0, 4: 0, 5: 1})
    bake()
    for frame, shown in {2: 1.75, 3: 2, 4: 2, 5: 2.5}.items():
        assert_near(corner_at(frame), usual[shown])
        assert math.isclose(the_cache().stats()[frame - 1]["physical_time"], (shown - 1) / 24)

    bpy.data.objects["Arm"].undine.follows_speed = False
    settled()
    assert bpy.data.objects["Arm"].animation_data.action == action
    bpy.data.objects["Arm"].undine.follows_speed = True
    settled()
    scene.animation_data_clear()
    scene.undine.time.speed = 1
    settled()
    animation = bpy.data.objects["Arm"].animation_data
    assert animation.action == action and not animation.nla_tracks
    assert_near(corner_at(2.5), usual[2.5])


def shown_liquid(frame):
    bpy.context.scene.frame_set(frame)
    mesh = evaluated("Undine Liquid").data
    velocity = [item.vector for item in mesh.attributes["velocity"].data]
    return [sum(part, Vector()) / len(part) for part in ([v.co for v in mesh.vertices], velocity)]


def a_finished_cache_is_retimed(folder):
    scene = paddle_shot(folder, last=3)
    scene.undine.forces.gravity = (0, 0, 0)
    water = bpy.data.objects["Water"]
    water.location, water.scale = (0.2, 0.125, 0.15), (0.125, 0.125, 0.125)
    water.undine.emitter.velocity = (0, 0, 1.5)
    body = box("Body", "collider", (0.85, 0.1, 0.1), (0.95, 0.2, 0.2)).undine.collider
    body.floats, body.velocity = True, (0, 0, 1.2)
    bake()
    start, middle = shown_liquid(1)[0], corner_at(2)
    scene.undine.time.speed, scene.frame_end = 0.25, 9
    assert remarks() == ["The bake is retimed to this speed. Run bakes every frame"]
    assert_near(corner_at(5), middle)
    assert_near(evaluated("Undine Body").location, (0.9, 0.15, 0.15 + 1.2 / 24), 1e-4)

    def check_frames():
        for frame in range(1, 10):
            place, velocity = shown_liquid(frame)
            assert_near(place, start + Vector((0, 0, 1.5 * 0.25 * (frame - 1) / 24)), 0.003)
            assert_near(velocity, (0, 0, 1.5 * 0.25), 0.005)

    check_frames()
    if addon("nodes").NATIVE:  # As a farm without the add-on sees it.
        addon("playback").refresh(scene, saving=True)
        addon("playback").show_frame = lambda _scene: None
        check_frames()


def _strips_of_a_walk(arm):
    """A repeated and stretched step, a reversed one that fades, and a sway that adds to both."""
    animation = arm.animation_data
    step, animation.action = animation.action, None
    key(arm, "location", {1: (0, 0, 0), 9: (0, 0.1, 0.05)})
    sway, animation.action = animation.action, None
    lower, upper = animation.nla_tracks.new(), animation.nla_tracks.new()
    repeated = lower.strips.new("Steps", 2, step)
    repeated.repeat, repeated.scale = 2, 1.25
    back = lower.strips.new("Back", 8, step)
    back.use_reverse, back.blend_in, back.extrapolation = True, 1.5, "HOLD_FORWARD"
    upper.strips.new("Sway", 1, sway).blend_type = "ADD"
    return animation


def slow_motion_slows_the_artists_strips(folder):
    scene = paddle_shot(folder, last=12)
    animation = _strips_of_a_walk(bpy.data.objects["Arm"])
    names = [track.name for track in animation.nla_tracks]
    frames = [1 + quarter / 4 for quarter in range(44)]
    usual = [corner_at(frame) for frame in frames]
    assert len({round(corner.x, 4) for corner in usual}) > 12

    def check(first_at_half_speed):
        """The speed falls from 1 to 0.5 in the frame before that one."""
        settled()
        pace = addon("pace").of_scene(scene, 1)
        assert pace.animation_frame(first_at_half_speed + 9) < first_at_half_speed + 5
        for frame, corner in zip(frames, usual, strict=True):
            assert_near(corner_at(1 + pace.frame_showing(frame - 1)), corner, 1e-4)

    scene.undine.time.speed, scene.frame_end = 0.5, 24
    check(1)
    key(scene.undine.time, "speed", {3: 1, 4: 0.5})
    check(4)
    exported()
    assert not remarks()

    # An edit of the muted original is followed.
    before = corner_at(20)
    animation.nla_tracks[names[1]].strips[0].mute = True
    settled()
    assert_near(before - corner_at(20), (0, 0.1, 0.05))
    animation.nla_tracks[names[1]].strips[0].mute = False

    scene.animation_data_clear()
    scene.undine.time.speed = 1
    settled()
    assert [(track.name, track.mute) for track in animation.nla_tracks] == [
        (name, False) for name in names
    ]
    assert [corner_at(frame) for frame in frames] == usual

    animation.nla_tracks[0].is_solo = True
    scene.undine.time.speed = 0.5
    exported()
    assert 'does not slow the NLA strips of "Arm"' in remarks()[0]
