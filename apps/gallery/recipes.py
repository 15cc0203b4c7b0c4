"""The steps of docs/recipes.md, as data. The gallery and the tests follow them, in any Blender."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy

from . import props


class Select(NamedTuple):
    names: tuple[str, ...]  # The last becomes the active object.


class Tag(NamedTuple):
    role: str


class Set(NamedTuple):
    """`path` starts at the first that has it: the active object's `undine`, the scene, or its own."""

    path: str
    value: Any
    frame: int | None = None  # If it is given, the value is keyed there.


Step = Select | Tag | Set


def select(*names: str) -> Select:
    return Select(names)


@dataclass(frozen=True)
class Recipe:
    model: Any  # Makes the props in an empty scene.
    steps: tuple[Step, ...]


def _open_sides() -> list[Step]:
    ends = ("x.low", "x.high", "y.low", "y.high", "z.low", "z.high")
    return [Set(f"domain.sides.{end}.kind", "open") for end in ends]


RECIPES = {
    "drink": Recipe(
        props.drink,
        (
            *(select("Domain"), Tag("domain"), *_open_sides()),
            *(select("Glass"), Tag("collider")),
            *(select("Ice 1", "Ice 2", "Ice 3"), Tag("collider")),
            *(
                step
                for name in ("Ice 1", "Ice 2", "Ice 3")
                for step in (
                    select(name),
                    Set("collider.floats", True),
                    Set("collider.density", 917),
                )
            ),
            *(select("Spout"), Tag("emitter"), Set("emitter.mode", "inflow")),
            Set("emitter.velocity", (0, 0, -0.7)),
            Set("emitter.velocity_axes", "object"),
            Set("emitter.enabled", True, frame=1),
            Set("emitter.enabled", False, frame=36),
            Set("liquid.preset", "water"),
            Set("domain.resolution", 80),
            Set("whitewater.with_bake", True),
            Set("whitewater_size", 0.2),
            Set("frame_end", 66),
        ),
    ),
    "chocolate": Recipe(
        props.chocolate,
        (
            *(select("Domain"), Tag("domain")),
            *(select("Biscuits"), Tag("collider"), Set("collider.temperature", 15)),
            Set("collider.heat_transfer", 100),
            *(select("Spout"), Tag("emitter"), Set("emitter.mode", "inflow")),
            Set("emitter.velocity", (0, 0, -0.15)),
            Set("emitter.enabled", True, frame=1),
            Set("emitter.enabled", False, frame=48),
            Set("liquid.preset", "coating_chocolate"),
            Set("domain.resolution", 96),
            Set("heat.speed", 10),
            Set("heat.air_temperature", 35, frame=48),
            Set("heat.air_temperature", 5, frame=60),
            Set("heat.air_transfer", 150),
            Set("surface.kernel_radius", 3.5),
            Set("frame_end", 96),
        ),
    ),
    "walk": Recipe(
        props.walk,
        (
            *(select("Domain"), Tag("domain"), *_open_sides()),
            *(select("Left Boot", "Right Boot"), Tag("collider")),
            *(select("Ground"), Tag("collider"), Set("wet_maps.enabled", True)),
            Set("collider.friction", 0.5),
            *(select("Puddle"), Tag("emitter")),
            Set("liquid.preset", "water"),
            Set("domain.resolution", 180),
            Set("time.speed", 0.5),
            Set("whitewater.with_bake", True),
            Set("frame_end", 60),
        ),
    ),
}


def owner_of(path: str) -> tuple[Any, str]:
    """The data that holds a step's property, and the property's name."""
    scene, active = bpy.context.scene, bpy.context.view_layer.objects.active
    first, _, _ = path.partition(".")
    holders = (active.undine, scene, scene.undine)
    holder = next(h for h in holders if first in h.bl_rna.properties)
    table, _, name = path.rpartition(".")
    return holder.path_resolve(table) if table else holder, name


def take(step: Step) -> None:
    """Does by script what the step's click does."""
    layer = bpy.context.view_layer
    if isinstance(step, Select):
        for item in layer.objects:
            item.select_set(item.name in step.names)
        layer.objects.active = layer.objects[step.names[-1]]
    elif isinstance(step, Tag):
        bpy.ops.undine.tag(role=step.role)
        if step.role == "domain":
            bpy.context.scene.undine.separate_whitewater = True
    else:
        owner, name = owner_of(step.path)
        setattr(owner, name, step.value)
        if step.frame is not None:
            owner.keyframe_insert(name, frame=step.frame)


def set_up(name: str) -> Any:
    """Follows a recipe from an empty scene up to Run, and returns the scene."""
    bpy.ops.wm.read_homefile(use_empty=True)
    RECIPES[name].model()
    bpy.context.view_layer.update()
    for step in RECIPES[name].steps:
        take(step)
    return bpy.context.scene
