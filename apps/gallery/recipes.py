"""The steps of docs/recipes.md, as data. The gallery and the tests follow them, in any Blender."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from . import props


class Select(NamedTuple):
    names: tuple[str, ...]


class Tag(NamedTuple):
    role: str


class AllSides(NamedTuple):
    kind: str


class Set(NamedTuple):
    path: str  # From the selected objects' `undine`, or else from the scene or its own `undine`.
    value: Any
    frame: int | None = None  # If it is given, the value is keyed there.


Step = Select | Tag | AllSides | Set


class Recipe(NamedTuple):
    model: Callable[[], None]  # Makes the objects in an empty scene.
    steps: list[Step]


def _tag(role: str, *names: str) -> list[Step]:
    return [Select(names), Tag(role)]


DRINK: list[Step] = [
    *_tag("domain", "Domain"),
    AllSides("open"),
    *_tag("collider", "Glass"),
    *_tag("collider", "Ice 1", "Ice 2", "Ice 3"),
    Set("collider.floats", True),
    Set("collider.density", 917),
    *_tag("emitter", "Spout"),
    Set("emitter.mode", "inflow"),
    Set("emitter.velocity", (0, 0, -0.7)),
    Set("emitter.velocity_axes", "object"),
    Set("emitter.enabled", True, frame=1),
    Set("emitter.enabled", False, frame=36),
    Set("liquid.preset", "water"),
    Set("domain.resolution", 72),
    Set("whitewater.amount", 0.15),
    Set("whitewater.with_bake", True),
    Set("whitewater_size", 0.25),
    Set("whitewater.bubbles.buoyancy", 0.2),
    Set("frame_end", 60),
]
CHOCOLATE: list[Step] = [
    *_tag("domain", "Domain"),
    *_tag("collider", "Biscuits"),
    *_tag("emitter", "Spout"),
    Set("emitter.mode", "inflow"),
    Set("emitter.velocity", (0, 0, -0.15)),
    Set("emitter.enabled", True, frame=1),
    Set("emitter.enabled", False, frame=46),
    Set("liquid.preset", "coating_chocolate"),
    Set("liquid.rheology.yield_stress", 4),
    Set("domain.resolution", 72),
    Set("heat.speed", 200),
    Set("heat.air_transfer", 60),
    Set("heat.air_temperature", 42, frame=54),
    Set("heat.air_temperature", 10, frame=58),
    Set("surface.kernel_radius", 3.5),
    Set("frame_end", 84),
]
WALK: list[Step] = [
    *_tag("domain", "Domain"),
    AllSides("open"),
    *_tag("collider", "Left Boot", "Right Boot"),
    *_tag("collider", "Ground"),
    Set("collider.friction", 0.8),
    Set("wet_maps.enabled", True),
    *_tag("emitter", "Puddle"),
    Set("liquid.preset", "water"),
    Set("domain.resolution", 180),
    Set("time.speed", 0.5),
    Set("whitewater.with_bake", True),
    Set("whitewater_size", 0.14),
    Set("frame_end", 60),
]
RECIPES = {
    "drink": Recipe(props.drink, DRINK),
    "chocolate": Recipe(props.chocolate, CHOCOLATE),
    "walk": Recipe(props.walk, WALK),
}


def owners_of(path: str) -> tuple[list[Any], str]:
    """The data that hold a step's property, and the property's name."""
    scene, (*tables, name) = bpy.context.scene, path.split(".")
    choices = ([item.undine for item in bpy.context.selected_objects], [scene], [scene.undine])
    owners = next(c for c in choices if [*tables, name][0] in c[0].bl_rna.properties)
    return [owner.path_resolve(".".join(tables)) if tables else owner for owner in owners], name


def take(step: Step) -> None:
    """Does by script what the step's clicks do."""
    layer = bpy.context.view_layer
    if isinstance(step, Select):
        for item in layer.objects:
            item.select_set(item.name in step.names)
        layer.objects.active = layer.objects[step.names[-1]]
    elif isinstance(step, Tag):
        bpy.ops.undine.tag(role=step.role)
        if step.role == "domain":
            bpy.context.scene.undine.separate_whitewater = True
    elif isinstance(step, AllSides):
        bpy.ops.undine.set_sides(kind=step.kind)
    else:
        owners, name = owners_of(step.path)
        for owner in owners:
            setattr(owner, name, step.value)
            if step.frame is not None:
                owner.keyframe_insert(name, frame=step.frame)


def begin(name: str) -> list[Step]:
    """Models a recipe's objects in an empty scene, and returns the steps from there up to Run."""
    bpy.ops.wm.read_homefile(use_empty=True)
    RECIPES[name].model()
    bpy.context.view_layer.update()
    return RECIPES[name].steps
