"""The sidebar's panels, in the order of the work, and Run in the viewport's header.

Each panel shows the few settings that most shots need. Its *More* has every other key of the same
tables, so a key that the solver gains appears there by itself.
"""

import math
from typing import Any

import bpy

from . import (
    collider_cells,
    colors,
    estimate,
    labels,
    playback,
    schema,
    slow_motion,
    state,
    status,
    widgets,
)
from .roles import ROLES, SHAPED_FIELDS, tagged
from .setups import SETUPS
from .widgets import figure, keys, leaf, own, some

TABLE = schema.SCENE.members
CELL_SIZE = ("voxels_per_meter", "resolution", "preview_resolution")
WEIGHT = ("density", "mass")
# The keys that each panel shows before its More.
MAIN = {
    "domain": (),
    "emitter": ("mode", "velocity", "velocity_axes", "normal_speed", "enabled", "stop", "color"),
    "collider": ("friction", "invert"),
    "outflow": ("enabled", "start", "stop"),
    "field": ("kind", "strength", "radius", "wavelength", "damping", "lift"),
    "probe": ("kind",),
    "mask": ("amount", "invert", "falloff", "remove", "enabled"),
    "liquid": ("preset", "viscosity_percent", "viscosity", "surface_tension"),
    "surface": ("preset", "kernel_radius", "smoothing"),
    "whitewater": ("preset", "amount", "with_bake"),
}
POPOVER_LETTERS = 50


class Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Undine"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        raise NotImplementedError

    def draw(self, context: Any) -> None:
        estimate.live.wanted = True
        self.fill(self.layout.column(), context, context.scene.undine)


class Closed(Panel):
    bl_options = {"DEFAULT_CLOSED"}


class Bake(Panel):
    bl_idname = "UNDINE_PT_bake"
    bl_label = "Bake"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.row().prop(settings, "quality", expand=True)
        status.buttons(layout)
        owner = context.scene if settings.use_scene_range else settings
        row = layout.row(align=True)
        row.prop(owner, "frame_start", text="Start")
        row.prop(owner, "frame_end", text="End")
        status.progress(layout, context.scene)
        status.gravest_alert(layout, context.scene, Alerts.bl_idname)


class Alerts(bpy.types.Panel):
    """What Undine has to say about the scene and its bake"""

    bl_idname = "UNDINE_PT_alerts"
    bl_label = "Warnings"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    bl_ui_units_x = 18

    def draw(self, context: Any) -> None:
        status.all_alerts(self.layout.column(), context.scene, POPOVER_LETTERS)


def draw_in_header(menu: Any, context: Any) -> None:
    if "domain" in state.now.marked and context.mode == "OBJECT":
        status.in_header(menu.layout, context.scene, Alerts.bl_idname)


def _active_role(context: Any) -> str:
    active = context.active_object
    return str(active.undine.role if active and active.select_get() else "none")


def _collider(layout: Any, context: Any, collider: Any) -> None:
    table = schema.OBJECT.members["collider"]
    own(layout, collider, "floats")
    if collider.floats:
        some(layout, collider, table, WEIGHT)
    some(layout, collider, table, MAIN["collider"])
    own(layout, collider, "whitewater")
    wet = collider.id_data.undine.wet_maps
    own(layout, wet, "enabled")
    if wet.enabled:
        keys(layout, wet, schema.WET_MAPS)
    own(layout, context.scene.undine, "show_collider_cells")
    finder = collider_cells.live
    if collider_cells.chosen(context) is None:
        return
    if finder.result is None:
        widgets.paragraph(layout, finder.problem or "Finding its cells...", "INFO")
        return
    figure(layout, "Solid Cells", f"{finder.result.solid_count:,}")
    figure(layout, "Thin Faces", f"{len(finder.result.thin_faces):,}")
    for warning in finder.result.warnings:
        widgets.paragraph(layout, warning, "INFO")


def _main_keys(role: str, settings: Any, group: Any) -> tuple[str, ...]:
    """An emitter's further keys come forward once they matter."""
    if role != "emitter":
        return MAIN[role]
    liquid = ("material",) if settings.materials or group.material else ()
    return MAIN[role] + liquid + (("gives", "rate") if group.gives == "air" else ())


def _has_several_colors(scene: Any) -> bool:
    return len({tuple(source.undine.emitter.color) for source in tagged(scene, "emitter")}) > 1


class Objects(Panel):
    # Not the name of release 0.1, whose files would put the panel back in the first place.
    bl_idname = "UNDINE_PT_roles"
    bl_label = "Objects"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        if not tagged(context.scene, "domain"):
            layout.label(text="Start with")
            row = layout.split(factor=0.44, align=True)  # The first name is the longest.
            for kind in SETUPS:
                row.operator("undine.quick_setup", text=labels.title(kind)).kind = kind
            layout.label(text="Or tag what is selected")
        active, current = context.active_object, _active_role(context)
        roles = [item.undine.role for item in context.scene.objects]
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for role, label, _, icon, _ in ROLES[1:]:
            text = f"{label.split()[-1]} ({roles.count(role)})"
            grid.operator("undine.tag", text=text, icon=icon, depress=role == current).role = role
        if current == "none":
            return
        row = layout.row()
        row.label(text=active.name, icon="OBJECT_DATA")
        row.operator("undine.tag", text="", icon="X", emboss=False).role = "none"
        if current == "domain":
            widgets.sides(layout, settings.domain.sides)
        elif current == "collider":
            _collider(layout, context, active.undine.collider)
        else:
            group = getattr(active.undine, current)
            some(
                layout, group, schema.OBJECT.members[current], _main_keys(current, settings, group)
            )
            if current == "emitter" and _has_several_colors(context.scene):
                some(layout, settings.particles, TABLE["particles"], colors.MIXING)
            if current == "field" and group.kind not in (*SHAPED_FIELDS, "curve"):
                own(layout, group, "only_inside")
            if current == "field":
                own(layout, group, "whitewater_only")


class MoreOfObject(Closed):
    bl_idname = "UNDINE_PT_more_of_object"
    bl_parent_id = Objects.bl_idname
    bl_label = "More of the Object"

    @classmethod
    def poll(cls, context: Any) -> bool:
        role = _active_role(context)
        return role != "none" and bool(schema.ROOT.members[role].members.keys() - MAIN[role])

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        role = _active_role(context)
        if role == "domain":
            keys(layout, settings.domain, TABLE["domain"], skip=CELL_SIZE)
        else:
            group = getattr(context.active_object.undine, role)
            skip = _main_keys(role, settings, group) + (WEIGHT if role == "collider" else ())
            keys(layout, group, schema.OBJECT.members[role], skip=skip)


def _kinematic_viscosity(liquid: Any) -> float | None:
    """In m²/s. None if the liquid has none, or a law gives it."""
    if liquid.use_viscosity_percent:
        return float(10 ** (0.09 * liquid.viscosity_percent - 6))
    if liquid.use_viscosity:
        return float(liquid.viscosity)
    dynamic, density = (
        getattr(liquid, name)
        if getattr(liquid, f"use_{name}")
        else state.value_in_effect(liquid, name)
        for name in ("dynamic_viscosity", "density")
    )
    return dynamic / density if isinstance(dynamic, float) and density else None


def _main_liquid(layout: Any, liquid: Any) -> None:
    members = TABLE["liquid"].members
    leaf(layout, liquid, members["preset"])
    percent = absolute = ""
    if viscosity := _kinematic_viscosity(liquid):
        percent = f"{max(math.log10(1e6 * viscosity) / 0.09, 0):.1f}%"
        absolute = f"{viscosity:.3g} m²/s"
    leaf(layout, liquid, members["viscosity_percent"], percent)
    leaf(layout, liquid, members["viscosity"], absolute)
    leaf(layout, liquid, members["surface_tension"])


class Liquid(Panel):
    bl_idname = "UNDINE_PT_main_liquid"
    bl_label = "Liquid"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        _main_liquid(layout, settings.liquid)
        widgets.labelled(layout, "").menu("UNDINE_MT_liquids")


class MoreOfLiquid(Closed):
    bl_idname = "UNDINE_PT_liquid"
    bl_parent_id = Liquid.bl_idname
    bl_label = "More of the Liquid"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        keys(layout, settings.liquid, TABLE["liquid"], skip=MAIN["liquid"])


class FurtherLiquids(Closed):
    bl_idname = "UNDINE_PT_further_liquids"
    bl_parent_id = Liquid.bl_idname
    bl_label = "Further Liquids"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        for index, liquid in enumerate(settings.materials):
            box = layout.box().column()
            row = box.row()
            row.prop(liquid, "name", text="")
            row.operator("undine.remove_liquid", text="", icon="X").index = index
            _main_liquid(box, liquid)
            keys(box, liquid, TABLE["materials"], skip=MAIN["liquid"])
        layout.operator("undine.add_liquid", icon="ADD")


class Grid(Panel):
    bl_idname = "UNDINE_PT_grid"
    bl_label = "Grid"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        row = layout.split(factor=0.62, align=True)
        row.prop(settings, "resolution_mode", text="")
        row.prop(settings.domain, settings.resolution_mode, text="")
        if settings.quality == "preview":
            some(layout, settings.domain, TABLE["domain"], ["preview_resolution"])
        # The rows stay while there is no plan, so that a mistake moves no button.
        plan, figures = state.now.plan, layout.column(align=True)
        figure(figures, "Cell Size", widgets.length_text(plan["voxel_size"]) if plan else "?")
        figure(figures, "Cells", " x ".join(map(str, plan["grid"])) if plan else "?")
        figure(figures, "Particles", f"{plan['particles']:,}" if plan else "?")
        figure(figures, "Memory", widgets.bytes_text(plan["memory_bytes"]) if plan else "?")


class MoreOfGrid(Closed):
    bl_idname = "UNDINE_PT_more_of_grid"
    bl_parent_id = Grid.bl_idname
    bl_label = "Scale and Estimates"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        some(layout, settings.scale, TABLE["scale"], ["behavior"])
        layout.operator("undine.capture_scale")
        if settings.scale.behavior == "cinematic":
            keys(layout, settings.scale, TABLE["scale"], skip=["behavior"])
        if plan := state.now.plan:
            box = layout.box().column(align=True)
            figure(box, "Active Cells", f"{plan['active_cells']:,}")
            figure(box, "Viscosity Mode", labels.title(plan["viscosity_mode"]))
            if settings.backend == "cuda":
                figure(box, "GPU Memory", widgets.bytes_text(plan["on_gpu"]["device_bytes"]))
                figure(box, "Pinned", widgets.bytes_text(plan["on_gpu"]["pinned_bytes"]))
            figure(box, "Bare Cache", widgets.bytes_text(plan["cache_bytes"]))


class Forces(Closed):
    bl_idname = "UNDINE_PT_time_and_forces"
    bl_label = "Time and Forces"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.prop(settings, "use_scene_range")
        keys(layout, settings.time, TABLE["time"])
        if slow_motion.STAMP in context.scene and (active := context.active_object):
            layout.prop(active.undine, "follows_speed", text=f"{active.name} Follows Speed")
        own(layout, settings, "guide_by_preview")
        if settings.guide_by_preview:
            keys(layout, settings.guide, TABLE["guide"])
        keys(layout, settings.air, TABLE["air"], skip=() if settings.air.enabled else ["pressure"])
        keys(layout, settings.forces, TABLE["forces"])


class Heat(Closed):
    bl_idname = "UNDINE_PT_heat"
    bl_label = "Heat and Setting"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        keys(layout, settings.heat, TABLE["heat"])
        some(layout, settings.liquid.setting, TABLE["liquid"].members["setting"], ["by_age"])
        role = _active_role(context)
        if role in ("domain", "emitter", "collider"):
            owner = settings if role == "domain" else context.active_object.undine
            layout.label(text=context.active_object.name, icon="OBJECT_DATA")
            group, table = getattr(owner, role), schema.ROOT.members[role]
            passes_heat = role == "collider" and group.use_temperature
            some(layout, group, table, ["temperature", *["heat_transfer"] * passes_heat])


class Surface(Closed):
    bl_idname = "UNDINE_PT_surface"
    bl_label = "Surface"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.operator("undine.mesh", icon="MESH_ICOSPHERE")
        liquid = playback.shown(context.scene).get("surface")
        material = liquid and liquid.active_material
        text = material.name if material else "Starter Material"
        layout.operator_menu_enum("undine.starter_material", "look", text=text, icon="MATERIAL")
        some(layout, settings.surface, TABLE["surface"], MAIN["surface"])


class MoreOfSurface(Closed):
    bl_idname = "UNDINE_PT_more_of_surface"
    bl_parent_id = Surface.bl_idname
    bl_label = "More of the Surface"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        keys(layout, settings.surface, TABLE["surface"], skip=MAIN["surface"])


class Whitewater(Closed):
    bl_idname = "UNDINE_PT_main_whitewater"
    bl_label = "Whitewater"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.operator("undine.whitewater", icon="PARTICLES")
        some(layout, settings.whitewater, TABLE["whitewater"], MAIN["whitewater"])
        own(layout, settings, "separate_whitewater")
        own(layout, settings, "whitewater_size")


class MoreOfWhitewater(Closed):
    bl_idname = "UNDINE_PT_more_of_whitewater"
    bl_parent_id = Whitewater.bl_idname
    bl_label = "More of the Whitewater"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        keys(layout, settings.whitewater, TABLE["whitewater"], skip=MAIN["whitewater"])


class Viewport(Closed):
    bl_idname = "UNDINE_PT_viewport"
    bl_label = "Viewport"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.row().prop(settings, "streamflow", expand=True)
        if settings.streamflow == "points":
            own(layout, settings, "display_limit")
        for name in ("follow", "show_cell_size", "show_directions", "show_collider_cells"):
            layout.prop(settings, name)


class Files(Closed):
    bl_idname = "UNDINE_PT_cache"
    bl_label = "Cache and Exports"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.prop(settings, "cache_folder", text="")
        layout.operator("undine.restart_here")
        layout.operator("undine.export_job")
        layout.operator("undine.export_alembic")


class Expert(Closed):
    bl_idname = "UNDINE_PT_solver"
    bl_label = "Expert"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        for name in ("backend", "precision", "threads"):
            own(layout, settings, name)
        elsewhere = ("time", "domain", "forces", "liquid", "materials", "scale", "surface")
        keys(
            layout, settings, schema.SCENE, skip=(*elsewhere, "air", "heat", "whitewater", "guide")
        )


class Figures(Closed):
    bl_idname = "UNDINE_PT_figures"
    bl_label = "Figures"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        status.last_job(layout, context.scene)
        status.frame_figures(layout.column(align=True), context.scene)


SIDEBAR = (
    *(Bake, Objects, MoreOfObject, Liquid, MoreOfLiquid, FurtherLiquids, Grid, MoreOfGrid, Forces),
    Heat,
    *(Surface, MoreOfSurface, Whitewater, MoreOfWhitewater, Viewport, Files, Expert, Figures),
)
CLASSES = (*SIDEBAR, Alerts)
