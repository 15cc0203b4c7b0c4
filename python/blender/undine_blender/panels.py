"""The sidebar's panels of settings."""

import math
from typing import Any

import bpy

from . import estimate, schema, state, status, widgets
from .roles import ROLES, tagged
from .setups import SETUPS
from .widgets import figure, keys, leaf, own

TABLE = schema.SCENE.members
CELL_SIZE = ("voxels_per_meter", "resolution", "preview_resolution")
COMMON_LIQUID = ("preset", "viscosity_percent", "viscosity", "surface_tension")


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


class Objects(Panel):
    bl_idname = "UNDINE_PT_objects"
    bl_label = "Objects"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        if not tagged(context.scene, "domain"):
            row = layout.split(factor=0.44, align=True)  # The first name is the longest.
            for kind in SETUPS:
                row.operator("undine.quick_setup", text=schema.title(kind)).kind = kind
            layout.separator()
        active = context.active_object
        current = active.undine.role if active and active.select_get() else "none"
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
            keys(layout, settings.domain, TABLE["domain"], skip=CELL_SIZE)
        else:
            keys(layout, getattr(active.undine, current), schema.OBJECT.members[current])


class Actions(Panel):
    bl_idname = "UNDINE_PT_actions"
    bl_label = "Actions"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.row().prop(settings, "quality", expand=True)
        status.buttons(layout)
        status.progress(layout, context.scene)


class Streamflow(Panel):
    bl_idname = "UNDINE_PT_streamflow"
    bl_parent_id = Actions.bl_idname
    bl_label = "Frames and Streamflow"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.prop(settings, "use_scene_range")
        owner = context.scene if settings.use_scene_range else settings
        row = layout.row(align=True)
        row.prop(owner, "frame_start", text="Start")
        row.prop(owner, "frame_end", text="End")
        layout.separator()
        layout.row().prop(settings, "streamflow", expand=True)
        if settings.streamflow == "points":
            own(layout, settings, "display_limit")
        layout.prop(settings, "follow")


class Files(Closed):
    bl_idname = "UNDINE_PT_files"
    bl_parent_id = Actions.bl_idname
    bl_label = "Cache and Exports"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.prop(settings, "cache_folder", text="")
        layout.operator("undine.restart_here")
        layout.operator("undine.export_job")
        layout.operator("undine.export_alembic")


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


def _common_liquid(layout: Any, liquid: Any) -> None:
    members = TABLE["liquid"].members
    leaf(layout, liquid, members["preset"], "Material")
    percent = absolute = ""
    if viscosity := _kinematic_viscosity(liquid):
        percent = f"{max(math.log10(1e6 * viscosity) / 0.09, 0):.1f}%"
        absolute = f"{viscosity:.3g} m²/s"
    leaf(layout, liquid, members["viscosity_percent"], "Viscosity", percent)
    leaf(layout, liquid, members["viscosity"], "Kinematic", absolute)
    leaf(layout, liquid, members["surface_tension"])


def _estimates(layout: Any, backend: str) -> None:
    box = layout.box().column(align=True)
    plan = state.now.plan
    if not plan:
        widgets.paragraph(box, state.now.problem or "Estimating...", "INFO")
        return
    figure(box, "Voxel Size", widgets.length_text(plan["voxel_size"]))
    figure(box, "Grid", " x ".join(map(str, plan["grid"])))
    figure(box, "Particles", f"{plan['particles']:,}")
    figure(box, "Active Cells", f"{plan['active_cells']:,}")
    figure(box, "Viscosity", schema.title(plan["viscosity_mode"]))
    figure(box, "Memory", widgets.bytes_text(plan["memory_bytes"]))
    if backend == "cuda":
        figure(box, "GPU Memory", widgets.bytes_text(plan["on_gpu"]["device_bytes"]))
        figure(box, "Pinned", widgets.bytes_text(plan["on_gpu"]["pinned_bytes"]))
    figure(box, "Bare Cache", widgets.bytes_text(plan["cache_bytes"]))
    for warning in plan["warnings"]:
        box.separator()
        widgets.paragraph(box, warning["message"], "ERROR")


class SimParams(Panel):
    bl_idname = "UNDINE_PT_sim_params"
    bl_label = "Sim Params"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        _common_liquid(layout, settings.liquid)
        widgets.labelled(layout, "").menu("UNDINE_MT_liquids")
        layout.separator()
        layout.prop(settings, "resolution_mode", text="")
        widgets.labelled(layout, "Resolution").prop(
            settings.domain, settings.resolution_mode, text=""
        )
        if settings.quality == "preview":
            leaf(layout, settings.domain, TABLE["domain"].members["preview_resolution"], "Preview")
        leaf(layout, settings.scale, TABLE["scale"].members["behavior"], "Scale")
        layout.operator("undine.capture_scale")
        if settings.scale.behavior == "cinematic":
            keys(layout, settings.scale, TABLE["scale"], skip=["behavior"])
        _estimates(layout, settings.backend)


class Liquid(Closed):
    bl_idname = "UNDINE_PT_liquid"
    bl_parent_id = SimParams.bl_idname
    bl_label = "More of the Liquid"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        numerics = TABLE["numerics"].members
        leaf(layout, settings.numerics, numerics["viscosity_mode"], "Viscosity Mode")
        leaf(layout, settings.numerics.viscosity, numerics["viscosity"].members["preset"], "Effort")
        keys(layout, settings.liquid, TABLE["liquid"], skip=COMMON_LIQUID)


class FurtherLiquids(Closed):
    bl_idname = "UNDINE_PT_further_liquids"
    bl_parent_id = SimParams.bl_idname
    bl_label = "Further Liquids"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        for index, liquid in enumerate(settings.materials):
            box = layout.box().column()
            row = box.row()
            row.prop(liquid, "name", text="")
            row.operator("undine.remove_liquid", text="", icon="X").index = index
            _common_liquid(box, liquid)
            keys(box, liquid, TABLE["materials"], skip=COMMON_LIQUID)
        layout.operator("undine.add_liquid", icon="ADD")


class Forces(Closed):
    bl_idname = "UNDINE_PT_forces"
    bl_parent_id = SimParams.bl_idname
    bl_label = "Time and Forces"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        leaf(layout, settings.time, TABLE["time"].members["scale"], "Time Scale")
        keys(layout, settings.time, TABLE["time"], skip=["scale"])
        keys(layout, settings.forces, TABLE["forces"])
        leaf(layout, settings.air, TABLE["air"].members["enabled"], "Air")
        if settings.air.enabled:
            leaf(layout, settings.air, TABLE["air"].members["pressure"], "Air Pressure")


class Expert(Closed):
    bl_idname = "UNDINE_PT_expert"
    bl_parent_id = SimParams.bl_idname
    bl_label = "Expert"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        for name in ("backend", "precision", "threads"):
            own(layout, settings, name)
        elsewhere = ("time", "domain", "forces", "liquid", "materials", "scale", "surface")
        keys(layout, settings, schema.SCENE, skip=(*elsewhere, "air", "whitewater"))


class Meshify(Closed):
    bl_idname = "UNDINE_PT_meshify"
    bl_label = "Meshify"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.operator("undine.mesh", icon="MESH_ICOSPHERE")
        layout.operator_menu_enum("undine.starter_material", "look", icon="MATERIAL")
        layout.separator()
        keys(layout, settings.surface, TABLE["surface"])


class Whitewater(Closed):
    bl_idname = "UNDINE_PT_whitewater"
    bl_label = "Whitewater"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.operator("undine.whitewater", icon="PARTICLES")
        own(layout, settings, "whitewater_size")
        keys(layout, settings.whitewater, TABLE["whitewater"])


class Debug(Closed):
    bl_idname = "UNDINE_PT_debug"
    bl_label = "Debug"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        status.frame_figures(layout.column(align=True), context.scene)


CLASSES = (
    *(Objects, Actions, Streamflow, Files),
    *(SimParams, Liquid, FurtherLiquids, Forces, Expert),
    *(Meshify, Whitewater, Debug),
)
