"""The objects that show a cache: its surface, its points and its whitewater."""

import math
from pathlib import Path
from typing import Any

import bpy

from . import (
    bodies,
    cache,
    cache_path,
    frame_meshes,
    heat,
    looks,
    nodes,
    schema,
    slow_motion,
    state,
    wet_materials,
)
from .errors import UndineError
from .properties import frame_range
from .roles import tagged

KINDS = ("spray", "foam", "bubbles")  # In the order of their numbers in a file.
WHITEWATER = ("whitewater_points", *KINDS)
# What an object can show, and its name. A file stores the keys.
PARTS = {"surface": "Liquid", "points": "Points", "whitewater_points": "Whitewater"}
PARTS |= {kind: kind.capitalize() for kind in KINDS}
MARK = "undine_series"
LOOK = "undine_starter"  # On the surface: the starter material that last suited the scene.
SEPARATE = "undine_separate"  # On whitewater: the last value of that switch.
MODIFIER = "Undine Cache"
RECIPE = "undine_recipe"


def _modifier(target: Any) -> Any:
    """The add-on's, whatever it is called now."""
    with_trees = (m for m in target.modifiers if m.type == "NODES" and m.node_group)
    return next((m for m in with_trees if RECIPE in m.node_group), None)


def _players(scene: Any) -> list[Any]:
    """Duplicates play too. One whose modifier was applied is a still, and the artist's."""
    marked = (o for o in scene.objects if MARK in o and o.library is None)
    return sorted((o for o in marked if _modifier(o)), key=lambda o: o.name)


def shown(scene: Any) -> dict[str, Any]:
    """The first object for each part."""
    return {o[MARK]: o for o in reversed(_players(scene))}


def _series(part: str) -> str:
    """The files that it shows."""
    return "whitewater_points" if part in WHITEWATER else part


def _preset(scene: Any) -> str:
    """That of the liquid which all emitters give, or else the scene's own."""
    emitters = (source.undine.emitter for source in tagged(scene, "emitter"))
    names = {emitter.material for emitter in emitters if emitter.gives == "liquid"}
    liquid = scene.undine.materials.get(names.pop()) if len(names) == 1 else None
    return str((liquid or scene.undine.liquid).preset)


def _follow_preset(target: Any, scene: Any, found: cache.Cache) -> None:
    """Replaces the last preset's starter material. Any other is the artist's choice, and stays."""
    preset, colored = _preset(scene), found.has_colored_surface()
    last = target.get(LOOK)
    if last is not None and (last["preset"], bool(last["colored"])) == (preset, colored):
        return
    slot = next(iter(target.material_slots), None)
    if last is not None and slot is not None and slot.material is not None:
        starters = [looks.label_of(last["preset"], colored=c) for c in (False, True)]
        if slot.material.name_full in starters:
            slot.material.use_fake_user = True  # The artist may have edited it.
            slot.material = looks.material(preset, colored=colored)
    target[LOOK] = {"preset": preset, "colored": colored}


def _is_in_use(part: str, scene: Any) -> bool:
    return part not in WHITEWATER or (part in KINDS) == scene.undine.separate_whitewater


def _show_or_hide(target: Any, scene: Any) -> None:
    """Only a change of the setting shows or hides an object, so the artist may too."""
    part, mode, separate = target[MARK], scene.undine.streamflow, scene.undine.separate_whitewater
    if part not in WHITEWATER and target.get("undine_mode") != mode:
        target["undine_mode"] = mode
        target.hide_viewport = (mode == "points") != (part == "points")
    if part in WHITEWATER and bool(target.get(SEPARATE)) != separate:
        target[SEPARATE] = separate
        target.hide_viewport = target.hide_render = not _is_in_use(part, scene)


def _create(scene: Any, found: cache.Cache, part: str) -> Any:
    name = f"Undine {PARTS[part]}"
    made = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    made[MARK] = part
    if part == "surface":
        material = looks.material(_preset(scene), colored=found.has_colored_surface())
    else:
        material = looks.material(PARTS[part].lower())
    made.data.materials.append(material)
    made.hide_render = part == "points"
    tree = nodes.new_tree(name)
    tree[RECIPE] = ""
    made.modifiers.new(MODIFIER, "NODES").node_group = tree
    scene.collection.objects.link(made)
    return made


def _change(owner: Any, name: str, value: Any) -> None:
    """Setting a property, even to its own value, would have the scene evaluated again."""
    if getattr(owner, name) != value:
        setattr(owner, name, value)


def _folder(scene: Any, found: cache.Cache, *, saving: bool) -> str:
    """The cache's, as a .blend file is to store it."""
    settings = scene.undine
    if settings.cache_folder.startswith("//") and (saving or bpy.data.filepath):
        return "//" + Path(settings.cache_folder[2:], settings.quality).as_posix()
    return str(found.folder)


def _recipe(scene: Any, found: cache.Cache, part: str, saving: bool, material: Any) -> Any:
    settings, series, folder = scene.undine, _series(part), _folder(scene, found, saving=saving)
    share = {"points": 0.25, "whitewater_points": settings.whitewater_size}.get(series)
    retiming = found.retiming(scene)
    attributes = settings.surface.attributes if series == "surface" else ()
    return nodes.Recipe(
        folder=f"{folder}/{series}",
        series=series,
        first_frame=found.placement(scene)["first_frame"],
        radius=None if share is None else share * found.voxel_size(),
        fades=series == "whitewater_points",
        kind=KINDS.index(part) if part in KINDS else None,
        material=material.name_full if material else "",
        filled=not saving,
        linear=found.frames_with_linear_colors() if nodes.NATIVE and series == "surface" else (),
        retimed=retiming.table() if retiming else (),
        fps=found.baked_scene()["time"]["fps"] if retiming else 0,
        has_rest=series == "surface" and found.has_rest_positions(),
        has_heat=series == "surface" and heat.is_carried(found.baked_scene()),
        rates=tuple(name for name in schema.SURFACE_ONLY if name in attributes),
    )


def refresh(scene: Any, *, create: bool = False, saving: bool = False) -> None:
    """Brings the objects into line with the settings and the cache.

    For saving, it leaves them as a Blender without the add-on needs them, and empty.
    """
    if scene.library is not None:
        return
    if saving or bpy.data.filepath:
        cache_path.synchronize(scene)
    found = cache.of(scene)
    slow_motion.follow(
        scene, found.placement(scene)["first_frame"] if found else frame_range(scene)[0]
    )
    if found is None:
        return
    bodies.refresh(scene, found)
    wet_materials.refresh(scene, found, _folder(scene, found, saving=saving))
    objects = shown(scene)
    separate = scene.undine.separate_whitewater
    switched = any(bool(o.get(SEPARATE)) != separate for p, o in objects.items() if p in WHITEWATER)
    for part in PARTS:
        is_wanted = (create or (switched and part in WHITEWATER)) and _is_in_use(part, scene)
        if is_wanted and part not in objects and found.file(_series(part), 0).exists():
            objects[part] = _create(scene, found, part)
    for target in _players(scene):
        part = target[MARK]
        _show_or_hide(target, scene)
        if part == "surface":
            _follow_preset(target, scene, found)
        size = 1 / found.placement(scene)["metres_per_unit"]
        if target.get("undine_size") != size:
            target["undine_size"] = size
            target.scale = (size, size, size)
        modifier = _modifier(target)
        material = target.material_slots[0].material if target.material_slots else None
        recipe = _recipe(scene, found, part, saving, material)
        stamp = repr((recipe, nodes.NATIVE))
        if modifier.node_group[RECIPE] != stamp:
            # A duplicate, or a copy of the scene, shares the tree with its original.
            if modifier.node_group.users > 1:
                modifier.node_group = modifier.node_group.copy()
            nodes.build(modifier.node_group, recipe, material)
            modifier.node_group[RECIPE] = stamp
        if saving:
            _fill(target, None)
    if objects and not nodes.NATIVE:
        # A render's thread then swaps the meshes, and the viewport must not read them meanwhile.
        _change(scene.render, "use_lock_interface", True)
    if not saving:
        show_frame(scene)


def frame_in_cache(scene: Any, found: cache.Cache) -> int:
    now: float = scene.frame_current_final  # After time stretching, as nodes and keyframes see it.
    now -= found.placement(scene)["first_frame"]
    if retiming := found.retiming(scene):
        now = retiming.baked_frame(now) + nodes.NEARLY_HALF - 0.5
    return math.floor(now + 0.5)


def show_frame(scene: Any) -> None:
    found = cache.of(scene)
    if found is None or state.now.exporting or (state.now.rendering and nodes.NATIVE):
        return
    for target in _players(scene):
        if not (target.hide_render if state.now.rendering else target.hide_viewport):
            _fill(target, found.file(_series(target[MARK]), frame_in_cache(scene, found)))


def surfaces_by_nearness(scene: Any) -> list[Path]:
    """The files that scrubbing would show, from the present frame outward."""
    found, liquid = cache.of(scene), shown(scene).get("surface")
    if found is None or liquid is None or liquid.hide_viewport:
        return []
    now = frame_in_cache(scene, found)
    frames = sorted(range(len(found.stats())), key=lambda frame: abs(frame - now))
    return [found.file("surface", frame) for frame in frames]


def _fill(target: Any, path: Path | None) -> None:
    mesh = target.data
    if mesh.is_editmode:
        return
    stamp = frame_meshes.stamp_of(path)
    if mesh.get("undine_file") == stamp:
        return
    # While a panel draws, Blender refuses `mesh[...] =` on every thread, a render's too.
    mesh.id_properties_ensure()["undine_file"] = stamp
    mesh.clear_geometry()
    if path and stamp:
        try:
            frame_meshes.memory.fill(mesh, path, stamp, keep=not state.now.rendering)
        except (UndineError, OSError) as error:
            state.warn(str(error))
