"""The nodes that look a surface's wetness up in the cache's texture, and that make it look wet.

The texture is sparse and three-dimensional, and lies in scene coordinates; docs/cache.md has its
layout. It is an image sequence, so a render needs no handler, and a farm no add-on.
"""

import itertools
from typing import Any

import bpy

from .nodes import Builder, new_tree

WIDTH = 4096  # Of every picture, in pixels.
TILES_IN_ROW = 32
BRICK_PITCH = 7  # Texels from one brick to the next.
# Attributes of a moving collider: where a vertex is at the frame itself, and 1 to say so.
PLACE, HAS_PLACE = "undine_place", "undine_has_place"
# The nodes that take the cache's placement, by name.
UNIT, CORNER, CELL = "Metres per Unit", "Corner of the Domain", "Cell Size"
REFLECTANCE = 0.04  # Of a film that is seen head on; typical of liquids and varnishes.


class Shading(Builder):
    def vector(self, operation: str, *operands: Any) -> Any:
        return self.add("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)

    def parts(self, vector: Any) -> list[Any]:
        return list(self.add("ShaderNodeSeparateXYZ", {0: vector}).node.outputs)

    def joined(self, *parts: Any) -> Any:
        return self.add("ShaderNodeCombineXYZ", dict(enumerate(parts)))

    def between(self, start: Any, end: Any, share: Any) -> Any:
        return self.math("MULTIPLY_ADD", self.math("SUBTRACT", end, start), share, start)

    def named(self, name: str, output: Any) -> Any:
        output.node.name = output.node.label = name
        return output

    def pixel(self, uv: Any) -> Any:
        """Blender's own interpolation would blur across tiles, through its mipmaps."""
        return self.add("ShaderNodeTexImage", {0: uv}, interpolation="Closest", extension="EXTEND")

    def digits(self, uv: Any) -> Any:
        """A pixel's three bytes."""
        return self.vector(
            "FLOOR", self.vector("MULTIPLY_ADD", self.pixel(uv), (255,) * 3, (0.5,) * 3)
        )

    def header(self, first: int) -> Any:
        """Three whole numbers, from three pixels of the bottom row."""
        numbers: Any = (0, 0, 0)
        for place in (2, 1, 0):
            digits = self.digits(self.joined((first + place + 0.5) / WIDTH, 1e-5))
            numbers = self.vector("MULTIPLY_ADD", numbers, (256,) * 3, digits)
        return numbers

    def grid_place(self, index: Any, columns: int) -> Any:
        """The column and the row of an index."""
        row = self.math("FLOOR", self.math("DIVIDE", index, columns))
        return self.joined(self.math("MULTIPLY_ADD", row, -columns, index), row)


def _add_socket(tree: Any, side: str, kind: str, name: str) -> Any:
    if hasattr(tree, "interface"):
        return tree.interface.new_socket(name, in_out=side, socket_type=kind)
    return (tree.inputs if side == "INPUT" else tree.outputs).new(kind, name)


def _cells(nodes: Shading, position: Any) -> Any:
    """The shaded point, in cells from the domain's low corner."""
    held = nodes.add("ShaderNodeAttribute", {}, attribute_name=PLACE).node.outputs["Vector"]
    is_held = nodes.add("ShaderNodeAttribute", {}, attribute_name=HAS_PLACE).node.outputs[2]
    place = nodes.vector(
        "MULTIPLY_ADD", nodes.vector("SUBTRACT", held, position), is_held, position
    )
    metres = nodes.vector("MULTIPLY", place, nodes.named(UNIT, nodes.add("ShaderNodeValue", {})))
    metres = nodes.vector("SUBTRACT", metres, nodes.named(CORNER, nodes.joined()))
    return nodes.vector("DIVIDE", metres, nodes.named(CELL, nodes.add("ShaderNodeValue", {})))


def _wetness(nodes: Shading) -> tuple[Any, Any]:
    """The wetness, and whether the point is in a brick that has any.

    Both are 0 if the picture is missing, since Blender's magenta gives a table of no rows.
    """
    geometry = nodes.add("ShaderNodeNewGeometry", {}).node.outputs
    size = nodes.header(0)
    low = nodes.vector("SUBTRACT", nodes.header(3), (2**23,) * 3)
    height, first_tile_row, twelfths = nodes.parts(nodes.header(6))
    per_pixel = nodes.joined(1 / WIDTH, nodes.math("DIVIDE", 1, height))

    texels = nodes.vector(
        "MULTIPLY", _cells(nodes, geometry["Position"]), nodes.math("DIVIDE", 12, twelfths)
    )
    texels = nodes.vector("MULTIPLY_ADD", low, (-BRICK_PITCH,) * 3, texels)
    texel = nodes.vector("FLOOR", texels)
    shares = nodes.parts(nodes.vector("SUBTRACT", texels, texel))
    brick = nodes.vector(
        "FLOOR", nodes.vector("DIVIDE", nodes.vector("ADD", texel, (0.5,) * 3), (BRICK_PITCH,) * 3)
    )
    x, y, z = nodes.parts(nodes.vector("MULTIPLY_ADD", brick, (-BRICK_PITCH,) * 3, texel))

    room = nodes.vector(
        "MINIMUM", nodes.vector("ADD", brick, (1, 1, 1)), nodes.vector("SUBTRACT", size, brick)
    )
    rooms, counts, at = nodes.parts(room), nodes.parts(size), nodes.parts(brick)
    least = nodes.math("MINIMUM", nodes.math("MINIMUM", *rooms[:2]), rooms[2])
    entry = nodes.math(
        "MULTIPLY_ADD", nodes.math("MULTIPLY_ADD", at[2], counts[1], at[1]), counts[0], at[0]
    )
    entry = nodes.vector("ADD", nodes.grid_place(entry, WIDTH), (0.5, 1.5, 0))
    tile = nodes.vector(
        "DOT_PRODUCT", nodes.digits(nodes.vector("MULTIPLY", entry, per_pixel)), (1, 256, 0)
    )
    within = nodes.joined(nodes.math("MULTIPLY_ADD", z, 8, x), nodes.math("ADD", first_tile_row, y))
    first = nodes.vector("MULTIPLY_ADD", nodes.grid_place(tile, TILES_IN_ROW), (128, 8, 0), within)
    first = nodes.vector("MULTIPLY", first, per_pixel)

    # Each of the six values counts by the square of the normal's part along its direction.
    normal = geometry["True Normal"]
    facing = [nodes.vector(name, normal, (0, 0, 0)) for name in ("MAXIMUM", "MINIMUM")]
    weights = [nodes.vector("MULTIPLY", part, part) for part in facing]
    values = []
    for k, j, i in itertools.product((0, 1), repeat=3):
        halves = []
        for half, weight in enumerate(weights):
            offset = (64 * half + 8 * k + i + 0.5, j + 0.5, 0)
            color = nodes.pixel(nodes.vector("MULTIPLY_ADD", offset, per_pixel, first))
            halves.append(nodes.vector("DOT_PRODUCT", color, weight))
        values.append(nodes.math("ADD", *halves))
    for share in shares:
        values = [
            nodes.between(a, b, share) for a, b in zip(values[::2], values[1::2], strict=True)
        ]
    has_tile = nodes.math("GREATER_THAN", nodes.math("MINIMUM", least, tile), 0.5)
    return nodes.math("MULTIPLY", values[0], has_tile), has_tile


def new_look(name: str) -> Any:
    """A group that darkens any shader where it is wet, and lays a glossy film over it."""
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    for side in ("INPUT", "OUTPUT"):
        _add_socket(tree, side, "NodeSocketShader", "Shader")
    for label, value in (("Darkening", 0.5), ("Roughness", 0.08)):
        socket = _add_socket(tree, "INPUT", "NodeSocketFloat", label)
        socket.default_value, socket.min_value, socket.max_value = value, 0, 1
    _add_socket(tree, "OUTPUT", "NodeSocketFloat", "Wetness")
    nodes = Shading(tree)
    given = nodes.add("NodeGroupInput", {}).node.outputs
    wetness, has_tile = _wetness(nodes)
    darkening = nodes.math("MULTIPLY", wetness, given["Darkening"])
    dark = nodes.add("ShaderNodeMixShader", {0: darkening, 1: given["Shader"]})
    # Schlick's approximation. The Fresnel node would take the back of a sheet for its inside.
    grazing = nodes.add("ShaderNodeLayerWeight", {"Blend": 0.5}).node.outputs["Facing"]
    reflected = nodes.math(
        "MULTIPLY", nodes.between(REFLECTANCE, 1, nodes.math("POWER", grazing, 5)), wetness
    )
    glossy = "ShaderNodeBsdfGlossy" if bpy.app.version < (4, 0) else "ShaderNodeBsdfAnisotropic"
    film = nodes.add(glossy, {"Color": (1, 1, 1, 1), "Roughness": given["Roughness"]})
    shader = nodes.add("ShaderNodeMixShader", {0: reflected, 1: dark, 2: film})
    # Cycles skips a branch that has no weight, and so most of the lookups on dry parts.
    shader = nodes.add("ShaderNodeMixShader", {0: has_tile, 1: given["Shader"], 2: shader})
    nodes.add("NodeGroupOutput", {0: shader, 1: wetness})
    return tree


def new_place_holder(
    name: str, first_frame: int, matrices: list[Any], *, from_own_space: bool
) -> Any:
    """Geometry nodes that store where each vertex is at the frame itself.

    Under motion blur a shaded point lies where the collider is at another time, and so off the map.
    `matrices` is empty, or has one for each frame from `first_frame`. Each is applied after the
    object's own, or in place of it if `from_own_space`.
    """
    tree = new_tree(name)
    nodes = Shading(tree)
    geometry = nodes.add("NodeGroupInput", {})
    own = nodes.add(
        "GeometryNodeObjectInfo", {0: nodes.add("GeometryNodeSelfObject", {})}
    ).node.outputs
    position = nodes.add("GeometryNodeInputPosition", {})
    scaled = nodes.vector("MULTIPLY", position, own["Scale"])
    inputs: dict[str | int, Any] = {"Vector": scaled, "Rotation": own["Rotation"]}
    turned = nodes.add("ShaderNodeVectorRotate", inputs, rotation_type="EULER_XYZ")
    place = nodes.vector("ADD", turned, own["Location"])
    if matrices:
        place, parts = position if from_own_space else place, []
        for axis in range(3):
            *row, shift = (
                nodes.keyed(first_frame, [rows[axis][k] for rows in matrices], 0) for k in range(4)
            )
            turned = nodes.vector("DOT_PRODUCT", nodes.joined(*row), place)
            parts.append(nodes.math("ADD", turned, shift))
        place = nodes.joined(*parts)
    for label, kind, value in ((PLACE, "FLOAT_VECTOR", place), (HAS_PLACE, "FLOAT", 1)):
        inputs = {0: geometry, "Name": label, "Value": value}
        geometry = nodes.add("GeometryNodeStoreNamedAttribute", inputs, data_type=kind)
    nodes.add("NodeGroupOutput", {0: geometry})
    return tree
