"""The buttons that edit the scene: roles, the reference scale, further liquids and materials."""

import itertools
from typing import Any

import bpy

from . import bodies, cache, labels, looks, playback, state
from .domain import domain_bounds
from .errors import UndineError
from .operators import Operator
from .roles import ROLES
from .schema import SIDE_ENDS

SEEN_THROUGH = ("domain", "emitter", "outflow", "field", "mask")


class Edit(Operator):
    bl_options = {"UNDO"}

    def begin_shot(self, scene: Any) -> None:
        """A shot that is begun by a click has separate whitewater. Scripts expect one object."""
        settings = scene.undine
        is_chosen = settings.is_property_set("separate_whitewater")
        has_one = "whitewater_points" in playback.shown(scene)
        if self.options.is_invoke and not (is_chosen or has_one):
            settings.separate_whitewater = True


def give_role(target: Any, role: str) -> None:
    """Shapes that only mark out space become wires, and leave the render."""
    if (role in SEEN_THROUGH) != (target.undine.role in SEEN_THROUGH):
        target.display_type = "WIRE" if role in SEEN_THROUGH else "TEXTURED"
        target.hide_render = role in SEEN_THROUGH
    if target.undine.role != role:
        target.undine.role = role


class Tag(Edit):
    """Give the selected objects a role"""

    bl_idname = "undine.tag"
    bl_label = "Tag"
    __annotations__ = {"role": bpy.props.EnumProperty(name="Role", items=ROLES)}

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return next(meaning for role, _, meaning, *_ in ROLES if role == properties.role)

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.selected_objects)

    def act(self, context: Any) -> None:
        targets = context.selected_objects
        if self.role == "domain" and len(targets) > 1:
            raise UndineError("Select one object to be the domain")
        if self.role != "none" and any(playback.MARK in o or bodies.MARK in o for o in targets):
            raise UndineError("The objects that show the cache cannot take part in it")
        for target in targets:
            give_role(target, self.role)
        if self.role == "domain":
            self.begin_shot(context.scene)


class SetSides(Edit):
    """Give the domain's six sides one kind. A wall holds liquid, and an open side removes it"""

    bl_idname = "undine.set_sides"
    bl_label = "Set All Sides"
    __annotations__ = {
        "kind": bpy.props.EnumProperty(
            name="Kind", items=[(name, labels.title(name), "") for name in ("wall", "open")]
        )
    }

    def act(self, context: Any) -> None:
        for axis, end in itertools.product("xyz", SIDE_ENDS):
            context.scene.undine.domain.sides.path_resolve(f"{axis}.{end}").kind = self.kind


class CaptureScale(Edit):
    """Remember the domain's size, so that the shot moves alike after it has been scaled"""

    bl_idname = "undine.capture_scale"
    bl_label = "Capture Reference Scale"

    def act(self, context: Any) -> None:
        low, high = domain_bounds(context.scene, context.evaluated_depsgraph_get())
        scale = context.scene.undine.scale
        scale.reference_size = [b - a for a, b in zip(low, high, strict=True)]
        scale.behavior = "cinematic"


class AddLiquid(Edit):
    """Add a further liquid, for emitters to give"""

    bl_idname = "undine.add_liquid"
    bl_label = "Add Liquid"

    def act(self, context: Any) -> None:
        liquids = context.scene.undine.materials
        names = (f"liquid {number}" for number in range(2, len(liquids) + 3))
        name = next(name for name in names if name not in liquids)
        liquids.add().name = name
        state.changed()


class RemoveLiquid(Edit):
    """Remove this liquid"""

    bl_idname = "undine.remove_liquid"
    bl_label = "Remove Liquid"
    __annotations__ = {"index": bpy.props.IntProperty()}

    def act(self, context: Any) -> None:
        context.scene.undine.materials.remove(self.index)
        state.changed()


class StarterMaterial(Edit):
    """Give the liquid's surface a material to start from"""

    bl_idname = "undine.starter_material"
    bl_label = "Starter Material"
    __annotations__ = {
        "look": bpy.props.EnumProperty(
            name="Look", items=[(name, labels.title(name), "") for name in looks.LIQUIDS]
        )
    }

    @classmethod
    def poll(cls, context: Any) -> bool:
        return "surface" in playback.shown(context.scene)

    def act(self, context: Any) -> None:
        found = cache.of(context.scene)
        material = looks.material(self.look, colored=bool(found and found.has_colored_surface()))
        playback.shown(context.scene)["surface"].active_material = material
        playback.refresh(context.scene)


CLASSES = (Tag, SetSides, CaptureScale, AddLiquid, RemoveLiquid, StarterMaterial)
