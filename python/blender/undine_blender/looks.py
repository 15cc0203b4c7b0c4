"""Starter materials."""

import functools
import math
from typing import Any, NamedTuple

import bpy

from .heat import CELSIUS
from .labels import title


class Look(NamedTuple):
    color: tuple[float, float, float]
    roughness: float
    transmission: float = 0
    ior: float = 1.45
    glow: float = 0


# These are named after the liquids' presets.
LIQUIDS = {
    "water": Look((0.85, 0.94, 1.0), 0, 1, 1.333),
    "oil": Look((0.85, 0.75, 0.15), 0, 1, 1.47),
    "glycerin": Look((1.0, 1.0, 0.97), 0, 1, 1.47),
    "honey": Look((0.95, 0.5, 0.04), 0.03, 1, 1.49),
    "chocolate": Look((0.07, 0.025, 0.01), 0.25),
    "slime": Look((0.3, 0.9, 0.1), 0.12, 0.8, 1.35),
    "toothpaste": Look((0.75, 0.9, 0.9), 0.3),
    "mud": Look((0.13, 0.08, 0.04), 0.45),
    "lava": Look((0.9, 0.09, 0.005), 0.7, glow=2),
    "milk": Look((0.93, 0.92, 0.87), 0.15, ior=1.35),
    "paint": Look((0.02, 0.15, 0.7), 0.12, ior=1.5),
    "syrup": Look((0.8, 0.3, 0.03), 0.02, 1, 1.47),
    "coating_chocolate": Look((0.075, 0.026, 0.011), 0.14),
    "wax": Look((0.9, 0.83, 0.62), 0.3),
}
LOOKS = LIQUIDS | {
    "spray": Look((1.0, 1.0, 1.0), 0.15, 0.5, 1.333),
    "foam": Look((0.95, 0.95, 0.95), 0.8),
    "bubbles": Look((1.0, 1.0, 1.0), 0.05, 1, 1 / 1.333),  # Air, seen from the water.
    "whitewater": Look((0.95, 0.95, 0.95), 0.6),
    "points": Look((0.1, 0.35, 0.9), 0.6),
}
CLEAR_IN_VIEWPORT = (0.25, 0.5, 0.85)
PASSED = 0.93  # The share of diffuse light that a clear surface does not reflect.
GLOWS_BETWEEN = (850, 1150)  # °C
# The presets' solidus and liquidus, in °C.
SETS_BETWEEN = {"chocolate": (24, 31), "coating_chocolate": (24, 31), "wax": (50, 58)}
SET_ROUGHNESS = 0.42
CRUST = (0.02, 0.018, 0.018)


def label_of(name: str, *, colored: bool = False) -> str:
    return f"Undine {title(name if name in LOOKS else 'water')}" + " Colored" * colored


def _add(shader: Any, kind: str, column: int, *inputs: Any, **settings: Any) -> Any:
    """A node that many columns to the left of the shader. Inputs are sockets or numbers."""
    tree = shader.id_data
    node = tree.nodes.new(f"ShaderNode{kind}")
    node.location = (shader.location.x - 200 * column, -200 * (len(tree.nodes) % 2))
    for name, value in settings.items():
        setattr(node, name, value)
    for socket, value in zip(node.inputs, inputs, strict=False):
        if isinstance(value, int | float):
            socket.default_value = value
        else:
            tree.links.new(value, socket)
    return node


def _heat(shader: Any, between: tuple[float, float]) -> Any:
    """It rises from 0 to 1 between two temperatures, and is 1 on a surface that has none."""
    add = functools.partial(_add, shader)
    degrees = add("Attribute", 6, attribute_name=CELSIUS).outputs["Fac"]
    warmth = add("MapRange", 5, degrees, *between).outputs[0]
    is_missing = add("Math", 5, degrees, 0, 1e-6, operation="COMPARE").outputs[0]
    return add("Math", 4, warmth, is_missing, operation="MAXIMUM").outputs[0]


def _dull_as_it_sets(shader: Any, look: Look, between: tuple[float, float]) -> None:
    gloss = _add(shader, "MapRange", 2, _heat(shader, between), 0, 1, SET_ROUGHNESS, look.roughness)
    shader.id_data.links.new(gloss.outputs[0], shader.inputs["Roughness"])


def _glow_with_temperature(shader: Any, look: Look) -> None:
    """The glow fades to a dark crust as the surface cools."""
    tree, add, heat = shader.id_data, functools.partial(_add, shader), _heat(shader, GLOWS_BETWEEN)
    glow = add("Math", 3, heat, 4, operation="POWER").outputs[0]
    strength = add("Math", 2, glow, look.glow, operation="MULTIPLY").outputs[0]
    ramp = add("ValToRGB", 2, glow)
    for element, color in zip(ramp.color_ramp.elements, (CRUST, look.color), strict=True):
        element.color = (*color, 1)
    tree.links.new(strength, shader.inputs["Emission Strength"])
    tree.links.new(ramp.outputs["Color"], shader.inputs["Base Color"])


def let_light_through(clear: Any, color: tuple[float, float, float]) -> Any:
    """Lights what lies in or behind a clear material, in that colour. Returns the node that does.

    Cycles would take that light for caustics, which are noisy, and which a sun or a small lamp does
    not give at all. Diffuse rays pass as shadow rays do, or the light would count twice.
    """
    tree = clear.node_tree
    output = next(node for node in tree.nodes if node.type == "OUTPUT_MATERIAL")
    shader = output.inputs["Surface"].links[0].from_socket
    kinds = ("LightPath", "Math", "BsdfTransparent", "MixShader")
    ray, either, passes, mix = (tree.nodes.new(f"ShaderNode{kind}") for kind in kinds)
    x, y = output.location
    ray.location, either.location = (x - 200, y + 400), (x, y + 200)
    passes.location, mix.location, output.location = (x, y - 150), (x + 200, y), (x + 400, y)
    either.operation, passes.inputs["Color"].default_value = "MAXIMUM", (*color, 1)
    tree.links.new(ray.outputs["Is Shadow Ray"], either.inputs[0])
    tree.links.new(ray.outputs["Is Diffuse Ray"], either.inputs[1])
    for source, socket in zip(
        (either.outputs[0], shader, passes.outputs[0]), mix.inputs, strict=True
    ):
        tree.links.new(source, socket)
    tree.links.new(mix.outputs[0], output.inputs["Surface"])
    return passes


def material(name: str, *, colored: bool = False) -> Any:
    """The one that was made before, with the artist's changes, if it is still there.

    With `colored`, it takes the emitters' colours from the surface in place of its own.
    """
    name = name if name in LOOKS else "water"
    label, look = label_of(name, colored=colored), LOOKS[name]
    if label in bpy.data.materials:
        return bpy.data.materials[label]
    made = bpy.data.materials.new(label)
    is_clear = look.transmission == 1 and min(look.color) > 0.8 and name in LIQUIDS
    made.diffuse_color = (*(CLEAR_IN_VIEWPORT if is_clear else look.color), 1)
    if bpy.app.version < (5, 0):
        made.use_nodes = True
    for refraction in ("use_raytrace_refraction", "use_screen_refraction"):
        if hasattr(made, refraction):
            setattr(made, refraction, look.transmission > 0)
            break
    shader = next(node for node in made.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    # Two of these were renamed in 4.0.
    values = {"Base Color": (*look.color, 1), "Roughness": look.roughness, "IOR": look.ior}
    values |= dict.fromkeys(("Transmission", "Transmission Weight"), look.transmission)
    values |= dict.fromkeys(("Emission", "Emission Color"), (*look.color, 1))
    values["Emission Strength"] = look.glow
    for socket in shader.inputs:
        if socket.identifier in values:
            socket.default_value = values[socket.identifier]
    if look.glow:
        _glow_with_temperature(shader, look)
    if name in SETS_BETWEEN:
        _dull_as_it_sets(shader, look, SETS_BETWEEN[name])
    tinted = [
        s for s in shader.inputs if s.identifier in ("Base Color", "Emission", "Emission Color")
    ]
    if look.transmission == 1:
        # Light crosses two surfaces, and each takes the square root of the colour.
        red, green, blue = (PASSED * math.sqrt(part) for part in look.color)
        tinted.append(let_light_through(made, (red, green, blue)).inputs["Color"])
    if colored:
        attribute = made.node_tree.nodes.new("ShaderNodeAttribute")
        attribute.attribute_name, attribute.location = "Col", (shader.location.x - 250, 200)
        for socket in tinted:
            made.node_tree.links.new(attribute.outputs["Color"], socket)
    return made
