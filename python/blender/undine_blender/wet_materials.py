"""Puts the wet look into the materials of colliders that have wet maps, and takes it out again."""

from pathlib import Path
from typing import Any

import bpy

from . import bodies, cache, state, wet_maps, wet_nodes, wet_retiming
from .actions import clear_keys, curves_of, set_lines
from .shapes import HOLDS_PLACE, shaping_modifiers

LOOK = "Undine Wet"  # The name of the group and of its image.
MARK = "undine_wet_look"  # Starts the name of each node that the add-on made of the group.
PLACE_HOLDER = "Undine Wet Place"
SHOWS = "undine_shows"  # On a group: what its nodes were last pointed at.
# A film hardly darkens metal or glass.
CLEAR_SHADERS = ("BSDF_GLASS", "BSDF_REFRACTION", "BSDF_GLOSSY", "BSDF_ANISOTROPIC")
CLEAR_INPUTS = ("Metallic", "Transmission", "Transmission Weight")


def _shown(scene: Any) -> list[Any]:
    """The colliders with wet maps, and the copies that stand in for those that float."""
    sources = wet_maps.colliders(scene)
    copies = [o for o in scene.objects if o.get(bodies.SOURCE) in sources] if sources else []
    return sources + copies


def _materials(target: Any) -> list[Any]:
    return [slot.material for slot in target.material_slots if slot.material]


def _give_material(target: Any) -> None:
    """One that looks like none, for an object that has none."""
    if hasattr(target.data, "materials") and not (_materials(target) or target.data.library):
        target.active_material = bpy.data.materials.new(target.name)


def _is_clear(shader: Any) -> bool:
    if shader.type == "MIX_SHADER":
        mixed = [link.from_node for socket in shader.inputs[1:] for link in socket.links]
        return all(node.type == "BSDF_TRANSPARENT" or _is_clear(node) for node in mixed)
    inputs = (socket for socket in shader.inputs if socket.identifier in CLEAR_INPUTS)
    return shader.type in CLEAR_SHADERS or any(socket.default_value > 0.5 for socket in inputs)


def _use_nodes(material: Any) -> None:
    """Before Blender 5, a material may have only a colour and a roughness."""
    if bpy.app.version >= (5, 0) or material.use_nodes:
        return
    material.use_nodes = True
    values = {"Base Color": material.diffuse_color, "Metallic": material.metallic}
    values["Roughness"] = material.roughness
    for shader in (node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED"):
        for name, value in values.items():
            shader.inputs[name].default_value = value


def _own_nodes(material: Any) -> list[Any]:
    """A node that the artist added has another name, and is left alone."""
    nodes = material.node_tree.nodes if material.node_tree else ()
    return [node for node in nodes if node.type == "GROUP" and node.name.startswith(MARK)]


def _add_look(material: Any, group: Any) -> None:
    """Between each output and the artist's shader."""
    _use_nodes(material)
    tree = material.node_tree
    for output in [node for node in tree.nodes if node.type == "OUTPUT_MATERIAL"]:
        for shader in [link.from_socket for link in output.inputs["Surface"].links]:
            node = tree.nodes.new("ShaderNodeGroup")
            node.name, node.node_tree, node.location = MARK, group, output.location
            output.location.x += 200
            if _is_clear(shader.node):
                node.inputs["Darkening"].default_value = 0
            tree.links.new(shader, node.inputs["Shader"])
            tree.links.new(node.outputs["Shader"], output.inputs["Surface"])


def _remove_look(material: Any) -> None:
    tree = material.node_tree
    for node in _own_nodes(material):
        shaders = [link.from_socket for link in node.inputs["Shader"].links]
        takers = [link.to_socket for link in node.outputs["Shader"].links]
        tree.nodes.remove(node)
        for shader in shaders:
            for taker in takers:
                tree.links.new(shader, taker)


def _place_holders(target: Any) -> list[Any]:
    return [m for m in target.modifiers if m not in shaping_modifiers(target)]


def _hold_place(target: Any, scene: Any, found: cache.Cache, name: str, shows: str) -> None:
    """A modifier for renders alone, so it never reaches an export.

    `name` is a keyed collider's in the cache, or a floating body's in Blender. `shows` is the
    look's `SHOWS`.
    """
    own = _place_holders(target)
    modifier = own[0] if own else target.modifiers.new(PLACE_HOLDER, "NODES")
    old, stamp = modifier.node_group, f"{name} {shows}"
    if old is not None and old.get(SHOWS) == stamp:
        return
    floats = bodies.MARK in target
    find = wet_retiming.body_places if floats else wet_retiming.moves_back
    matrices = find(scene, found, name, len(_textures(found)))
    first = found.placement(scene)["first_frame"]
    tree = wet_nodes.new_place_holder(PLACE_HOLDER, first, matrices, from_own_space=floats)
    tree[HOLDS_PLACE], tree[SHOWS] = True, stamp
    modifier.node_group, modifier.show_viewport = tree, False
    _discard(old)


def _release_place(target: Any) -> None:
    for modifier in _place_holders(target):
        tree = modifier.node_group
        target.modifiers.remove(modifier)
        _discard(tree)


def _discard(tree: Any) -> None:
    if tree is not None and tree.users == 0:
        clear_keys(tree)
        bpy.data.node_groups.remove(tree)


def _moving(scene: Any, found: cache.Cache) -> dict[str, str]:
    """The names in the cache of the colliders that the bake moved, by their names in Blender."""
    names = found.placement(scene).get("names", {})
    baked = found.baked_scene().get("collider", [])
    moved = (c.get("name") for c in baked if c.get("keyframes") or "mesh_sequence" in c)
    return {names.get(f"collider.{name}", name): name for name in moved}


def _textures(found: cache.Cache) -> list[Path]:
    first = found.wet_texture(0)
    return list(first.parent.glob(f"*{first.suffix}"))


def _point_at(group: Any, scene: Any, found: cache.Cache, folder: str) -> None:
    """Gives the group a cache's textures and placement. `folder` is the cache's, as it is saved."""
    first, files = found.wet_texture(0), _textures(found)
    placement, domain = found.placement(scene), found.baked_scene().get("domain")
    changed = first.parent.stat().st_mtime_ns if files else 0
    retiming = found.retiming(scene) if files else None
    retimed = retiming.table() if retiming else ()
    stamp = repr((folder, changed, len(files), placement["first_frame"], domain, retimed))
    if group.get(SHOWS) == stamp:
        return
    group[SHOWS] = stamp
    clear_keys(group)
    image = None
    if files and domain:
        image = bpy.data.images.get((LOOK, None)) or bpy.data.images.new(LOOK, 1, 1)
        image.filepath_raw = f"{folder}/{first.parent.name}/{first.name}"
        image.source, image.colorspace_settings.is_data = "SEQUENCE", True
        image.reload()
        group.nodes[wet_nodes.UNIT].outputs[0].default_value = placement["metres_per_unit"]
        group.nodes[wet_nodes.CELL].outputs[0].default_value = found.voxel_size()
        for socket, part in zip(group.nodes[wet_nodes.CORNER].inputs, domain["min"], strict=True):
            socket.default_value = part
    for node in (node for node in group.nodes if node.type == "TEX_IMAGE"):
        node.image, user = image, node.image_user
        # Blender shows file 1 at the start frame, file 0 before it, and holds the last.
        user.frame_start, user.frame_duration = placement["first_frame"] + 1, len(files) - 1
        user.frame_offset, user.use_auto_refresh = 0, True
        if retimed:
            # The sequence has ended on file 1 before any frame, so the offset alone picks the file.
            user.frame_start, user.frame_duration = -(10**6), 1
            group.keyframe_insert(f'nodes["{node.name}"].image_user.frame_offset')
    nearest = wet_retiming.nearest_files(retiming, len(files)) if retiming else []
    offsets = [(placement["first_frame"] + k, file - 1.0) for k, file in enumerate(nearest)]
    for curve in curves_of(group):
        set_lines(curve, offsets)


def refresh(scene: Any, found: cache.Cache, folder: str) -> None:
    shown = _shown(scene)
    if not shown and bpy.data.node_groups.get((LOOK, None)) is None:
        return
    group = bpy.data.node_groups.get((LOOK, None)) or wet_nodes.new_look(LOOK)
    if shown:
        _point_at(group, scene, found, folder)
    moving = _moving(scene, found)
    for target in (o for o in scene.objects if o.type == "MESH" and o.library is None):
        name = target.get(bodies.MARK) or moving.get(target.name_full)
        if name and target in shown:
            _hold_place(target, scene, found, name, group[SHOWS])
        else:
            _release_place(target)
    for target in shown:
        _give_material(target)
        for material in _materials(target):
            if material.library is not None:
                state.warn(f'The material "{material.name}" is linked, so it cannot look wet')
            elif not _own_nodes(material):
                _add_look(material, group)
    wet = {m for other in bpy.data.scenes for o in _shown(other) for m in _materials(o)}
    for material in bpy.data.materials:
        if material not in wet and material.library is None:
            _remove_look(material)
