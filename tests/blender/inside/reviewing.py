"""Steps that read what stands beside Run."""

import contextlib
import types

import bpy
from editing import small_tank
from exporting import key_linearly
from interface import Layout
from tools import addon, alerts, bake, box, estimated, refused, settled, tank


def _changes():
    settled()
    return addon("review").changed_since_bake(bpy.context.scene)


@contextlib.contextmanager
def _changed(owner, name, value):
    before = getattr(owner, name)
    before = before[:] if hasattr(before, "__len__") else before
    setattr(owner, name, value)
    yield
    setattr(owner, name, before)


def an_edit_outdates_the_bake(folder):
    scene = small_tank(folder)
    settings, objects = scene.undine, bpy.data.objects
    rock = box("Rock", "collider", (0.5, 0, 0), (0.6, 0.1, 0.1))
    wind = box("Wind", "field", (0.5, 0, 0), (0.6, 0.1, 0.1))
    wind.undine.field.kind = "wind"
    bpy.ops.undine.add_liquid()
    bake()
    assert _changes() == []
    for owner, name, value, said in (
        (settings.liquid, "preset", "oil", "Liquid > Preset has changed"),
        (settings.materials[0], "preset", "mud", "Further Liquids > Preset has changed"),
        (settings.domain, "voxels_per_meter", 24, "Domain > Cells per Metre has changed"),
        (settings.domain.sides.z.high, "kind", "open", "Domain > Sides > Z has changed"),
        (scene.render, "fps", 30, "The frame rate has changed"),
        (scene, "frame_start", 2, "The first frame has changed"),
        (objects["Tank"], "scale", (1, 0.25, 0.6), "The domain's box has changed"),
        (rock, "location", (0.56, 0.05, 0.05), '"Rock" has moved'),
        (wind, "rotation_euler", (1, 0, 0), '"Wind" has moved'),
        (rock.data.vertices[0], "co", (-1, 0, 0), '"Rock" has another shape'),
        (rock.undine.collider, "floats", True, '"Rock" > Density has changed'),
        (rock, "hide_viewport", True, '"Rock" is gone'),
    ):
        with _changed(owner, name, value):
            rock.data.update()
            assert _changes() == [said], (name, _changes())
    rock.data.update()
    for owner, name, value in (
        (rock, "name", "Boulder"),
        (rock, "location", (0.55 + 1e-7, 0.05, 0.05)),
        (wind, "scale", (1, 1, 1)),
        (scene, "frame_end", 9),
        (settings.bake, "checkpoint_interval", 3),
        (settings.surface, "preset", "fine"),
        (settings.domain, "preview_resolution", 16),
        (settings, "threads", 1),
    ):
        with _changed(owner, name, value):
            assert _changes() == [], (name, _changes())

    box("Log", "collider", (0.7, 0, 0), (0.8, 0.1, 0.1))
    assert alerts()[0] == 'Bake is out of date:\n"Log" is new'
    with _changed(settings, "quality", "preview"):
        assert _changes() == []
    with refused("cannot be resumed"):
        bake("resume")
    bpy.ops.undine.export_job()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    assert _changes() == ['"Log" is new']
    bake()
    assert addon("review").changed_since_bake(bpy.context.scene) == [] == _changes()


def edits_at_other_frames_outdate_the_bake(folder):
    scene = small_tank(folder, last=5)
    gate = box("Gate", "collider", (0.5, 0, 0), (0.6, 0.1, 0.1))
    bpy.ops.object.empty_add()
    lift = gate.parent = bpy.context.object
    key_linearly(lift, "location", {1: (0, 0, 0), 3: (0, 0, 0.1), 5: (0, 0, 0.1)})
    key_linearly(scene.undine.forces, "drag", {1: 0, 3: 1, 5: 1})
    driven = box("Driven", "collider", (0.8, 0, 0), (0.9, 0.1, 0.1))
    driver = driven.driver_add("delta_location", 2).driver
    driver.expression = "(frame - 1) / 100"
    bake()

    def at(frame):
        scene.frame_set(frame)
        return _changes()

    assert [at(frame) for frame in (1, 2, 5, 9, -3)] == [[]] * 5
    key_linearly(lift, "location", {8: (0, 0.1, 0.3)})  # After the bake's end.
    key_linearly(scene.undine.forces, "drag", {8: 4})
    assert at(1) == at(9) == []
    key_linearly(lift, "location", {3: (0, 0, 0.2)})
    assert at(1) == at(9) == ['"Gate" has other keyframes'] and at(3) == ['"Gate" has moved']
    key_linearly(lift, "location", {3: (0, 0, 0.1)})
    key_linearly(scene.undine.forces, "drag", {3: 2})
    assert at(1) == ["A setting has other keyframes"]
    key_linearly(scene.undine.forces, "drag", {3: 1})
    driver.expression = "(frame - 1) / 50"
    assert at(1) == [] and at(2) == ['"Driven" has moved']
    driver.expression = "(frame - 1) / 100"
    bpy.data.objects["Water"].location.x += 0.01
    assert at(9) == ['"Water" has moved']


def passes_are_outdated_by_their_settings(folder):
    scene = small_tank(folder)
    settings = scene.undine
    settings.whitewater.with_bake = True
    bake()

    def buttons():
        settled()
        return [alert.button for alert in addon("status").alerts(scene) if alert.button]

    assert buttons() == []
    settings.surface.smoothing = 3
    assert buttons() == ["undine.mesh"]
    settings.whitewater.foam.lifetime = 9
    assert buttons() == ["undine.mesh", "undine.whitewater"]
    bake("mesh")
    assert buttons() == ["undine.whitewater"]
    bake("whitewater")
    assert buttons() == []
    settings.scale.behavior, settings.scale.reference_extent = "cinematic", 0.5
    bake()
    assert buttons() == []


def _shown():
    """The texts of the Bake panel, of the list of all warnings, and of the viewport's header."""
    addon("widgets").letters_in_a_line = lambda: 40
    panels, layouts = addon("panels"), (Layout(), Layout(), Layout())
    estimated()
    settled()
    panels.Bake.fill(None, layouts[0], bpy.context, bpy.context.scene.undine)
    panels.Alerts.draw(types.SimpleNamespace(layout=layouts[1]), bpy.context)
    panels.draw_in_header(types.SimpleNamespace(layout=layouts[2]), bpy.context)
    return [[text or "" for text in layout.texts] for layout in layouts]


def warnings_stand_beside_run(folder):
    tank(folder).undine.domain.voxels_per_meter = 64
    quiet, _, header = _shown()
    assert "No warnings" in quiet and header and not any(header)
    bpy.context.scene.undine.domain.voxels_per_meter = 32
    box("Rock", "collider", (0.5, 0, 0), (0.6, 0.1, 0.1)).hide_viewport = True
    for baked in (False, True):
        if baked:
            bake()
        panel, listed, header = _shown()
        assert '"Rock" is disabled' in " ".join(panel) and len(panel) == len(quiet)
        said = " ".join(listed)
        assert said.count("only 8 cells long") == said.count('"Rock" is disabled') == 1, said
        assert header[-1] == "2"
    bpy.data.objects["Water"].undine.emitter.material = "nonesuch"
    panel, *_ = _shown()
    assert "nonesuch" in " ".join(panel) and len(panel) == len(quiet)
    bpy.data.objects["Tank"].undine.role = "none"
    panel, _, header = _shown()
    assert "Tag an object as the domain" in panel and header == []


def a_modifiers_rounding_is_no_edit(folder):
    tank(folder, last=2)
    rock = box("Rock", "collider", (0.5, 0.05, 0), (0.7, 0.2, 0.2))
    rock.modifiers.new("Solidify", "SOLIDIFY")
    bake()
    for nudge, is_edit in ((1e-7, False), (1e-3, True)):
        rock.data.vertices[0].co.x += nudge
        rock.data.update()
        assert any('"Rock" has another shape' in text for text in alerts()) == is_edit
