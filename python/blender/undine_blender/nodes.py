"""The geometry nodes that turn a cache's PLY files into something to render."""

import functools
from dataclasses import dataclass
from typing import Any

import bpy

from .actions import clear_keys, curves_of, set_lines
from .heat import CELSIUS

FOLDER_GROUP = ".Undine Folder"
# Slow motion often falls halfway between two baked frames, where rounding must not decide.
NEARLY_HALF = 0.4937
# From 4.5, Blender reads a file for each frame by itself.
NATIVE = hasattr(bpy.types, "GeometryNodeImportPLY") and hasattr(
    bpy.types, "FunctionNodeFormatString"
)


@dataclass(frozen=True)
class Recipe:
    folder: str
    series: str  # The files' names are SERIES_0000.ply and so on.
    first_frame: int
    radius: float | None  # Of points, in metres; None for a surface.
    fades: bool
    kind: int | None  # The only kind of whitewater to show.
    material: str
    # The add-on fills the object's own mesh for the viewport, several times as fast as the import.
    filled: bool
    linear: tuple[tuple[int, int], ...]  # Runs of frames whose colours are not in sRGB.
    retimed: tuple[float, ...]  # If the cache is retimed, the baked frame at each that plays.
    fps: float  # Of a retimed cache.
    has_rest: bool = False  # Its files may have rest positions.
    has_heat: bool = False  # Its files may have temperatures.
    rates: tuple[str, ...] = ()  # The attributes that are per second, and so follow a retiming.


class Builder:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def add(self, kind: str, inputs: dict[str | int, Any], **settings: Any) -> Any:
        """Returns its first output. Inputs are sockets to link, or values."""
        node = self.tree.nodes.new(kind)
        node.location = (200 * len(self.tree.nodes), 0)
        for setting, value in settings.items():
            setattr(node, setting, value)
        if kind == "FunctionNodeFormatString":
            node.format_items.new("STRING", "folder")
            node.format_items.new("INT", "frame")
        # Before 4.0, a node has a socket of one name for each type, and enables one of them.
        sockets = [socket for socket in node.inputs if socket.enabled]
        for name, value in inputs.items():
            named = (socket for socket in sockets if socket.name == name)
            socket = sockets[name] if isinstance(name, int) else next(named)
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            else:
                socket.default_value = value
        return next((socket for socket in node.outputs if socket.enabled), None)

    def math(self, operation: str, *operands: Any) -> Any:
        return self.add("ShaderNodeMath", dict(enumerate(operands)), operation=operation)

    def scaled(self, vector: Any, factor: Any) -> Any:
        return self.add("ShaderNodeVectorMath", {0: vector, "Scale": factor}, operation="SCALE")

    def keyed(self, first: int, values: list[float], slope: float) -> Any:
        """A number with a keyframe at each frame from `first`, and that slope beyond them."""
        socket = self.add("ShaderNodeValue", {})
        socket.keyframe_insert("default_value", frame=first)
        path = socket.path_from_id("default_value")
        curve = next(curve for curve in curves_of(self.tree) if curve.data_path == path)
        curve.extrapolation = "LINEAR"
        values = [values[0] - slope, *values, values[-1] + slope]
        set_lines(curve, list(enumerate(values, first - 1)))
        return socket

    def attribute(self, name: str, kind: str = "FLOAT") -> Any:
        return self.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)

    def switch(self, condition: Any, choices: dict[str | int, Any], kind: str = "GEOMETRY") -> Any:
        return self.add("GeometryNodeSwitch", {0: condition, **choices}, input_type=kind)


def _folder(nodes: Builder, path: str) -> Any:
    """Blender remaps the path in a socket of this subtype, which a group's input can have."""
    group = bpy.data.node_groups.get((FOLDER_GROUP, None))
    if group is None:
        group = bpy.data.node_groups.new(FOLDER_GROUP, "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            socket = group.interface.new_socket("Path", in_out=side, socket_type="NodeSocketString")
            socket.subtype = "FILE_PATH"
        inside = Builder(group)
        inside.add("NodeGroupOutput", {0: inside.add("NodeGroupInput", {})})
    return nodes.add("GeometryNodeGroup", {0: path}, node_tree=group)


def _srgb_from_linear(nodes: Builder, value: Any) -> Any:
    curved = nodes.math("MULTIPLY_ADD", nodes.math("POWER", value, 1 / 2.4), 1.055, -0.055)
    parts: dict[str | int, Any] = {"False": nodes.math("MULTIPLY", value, 12.92), "True": curved}
    return nodes.switch(nodes.math("GREATER_THAN", value, 0.0031308), parts, "FLOAT")


def _with_linear_colors(nodes: Builder, mesh: Any) -> Any:
    """The import decodes colours as sRGB. This undoes that, for a file that has linear ones."""
    decoded = nodes.add("FunctionNodeSeparateColor", {0: nodes.attribute("Col", "FLOAT_COLOR")})
    parts = [_srgb_from_linear(nodes, part) for part in decoded.node.outputs[:3]]
    color = nodes.add("FunctionNodeCombineColor", dict(enumerate(parts)))
    inputs: dict[str | int, Any] = {0: mesh, "Name": "Col", "Value": color}
    return nodes.add("GeometryNodeStoreNamedAttribute", inputs, data_type="FLOAT_COLOR")


def _is_empty(nodes: Builder, path: Any) -> Any:
    """Import PLY prints an error for a file with no vertices. Only such a file reads as text."""
    text = nodes.add("GeometryNodeImportText", {"Path": path})
    text.node.warning_propagation = "NONE"
    found = nodes.add("FunctionNodeFindInString", {"String": text, "Search": "element vertex 0"})
    return found.node.outputs["Count"]


def _imported(nodes: Builder, recipe: Recipe, frame: Any) -> Any:
    if frame is None:
        now = nodes.add("GeometryNodeInputSceneTime", {}).node.outputs["Frame"]
        frame = nodes.math("FLOOR", nodes.math("ADD", now, 0.5 - recipe.first_frame))
    pattern, folder = f"{{folder}}/{recipe.series}_{{frame:04}}.ply", _folder(nodes, recipe.folder)
    path = nodes.add("FunctionNodeFormatString", {0: pattern, "folder": folder, "frame": frame})
    mesh = nodes.add("GeometryNodeImportPLY", {"Path": path})
    if recipe.linear:
        runs = [nodes.math("COMPARE", frame, (a + b) / 2, (b - a) / 2) for a, b in recipe.linear]
        is_linear = functools.reduce(functools.partial(nodes.math, "ADD"), runs)
        mesh = nodes.switch(is_linear, {"False": mesh, "True": _with_linear_colors(nodes, mesh)})
    mesh = nodes.switch(_is_empty(nodes, path), {"False": mesh})
    return nodes.switch(nodes.math("GREATER_THAN", frame, -0.5), {"True": mesh})


def new_tree(name: str) -> Any:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    if hasattr(tree, "interface"):
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    else:
        for sockets in (tree.inputs, tree.outputs):
            sockets.new("NodeSocketGeometry", "Geometry")
    return tree


def _retiming(nodes: Builder, recipe: Recipe) -> tuple[Any, Any, Any]:
    """The nearest baked frame, the cache's seconds from there to now, and the speed it plays at."""
    table, last = recipe.retimed, len(recipe.retimed) - 1
    place = nodes.keyed(recipe.first_frame, list(table), 1)
    frame = nodes.math("FLOOR", nodes.math("ADD", place, NEARLY_HALF))
    seconds = nodes.math("DIVIDE", nodes.math("SUBTRACT", place, frame), recipe.fps)
    around = ((max(k - 1, 0), min(k + 1, last)) for k in range(last + 1))
    speeds = [(table[after] - table[before]) / max(after - before, 1) for before, after in around]
    return frame, seconds, nodes.keyed(recipe.first_frame, speeds, 0)


def build(tree: Any, recipe: Recipe, material: Any) -> None:
    tree.nodes.clear()
    clear_keys(tree)
    nodes = Builder(tree)
    frame, seconds, speed = _retiming(nodes, recipe) if recipe.retimed else (None, None, None)
    geometry = nodes.add("NodeGroupInput", {})
    if NATIVE and recipe.filled:
        choices: dict[str | int, Any] = {"False": _imported(nodes, recipe, frame), "True": geometry}
        geometry = nodes.switch(nodes.add("GeometryNodeIsViewport", {}), choices)
    elif NATIVE:
        geometry = _imported(nodes, recipe, frame)
    parts = [nodes.attribute(name) for name in ("vx", "vy", "vz")]
    velocity = nodes.add("ShaderNodeCombineXYZ", dict(enumerate(parts)))
    if recipe.retimed:
        offset = nodes.scaled(velocity, seconds)
        geometry = nodes.add("GeometryNodeSetPosition", {0: geometry, "Offset": offset})
        velocity = nodes.scaled(velocity, speed)
        for name in recipe.rates:
            rate = nodes.math("MULTIPLY", nodes.attribute(name), speed)
            geometry = nodes.add(
                "GeometryNodeStoreNamedAttribute", {0: geometry, "Name": name, "Value": rate}
            )
    # Cycles and Alembic look for this name.
    geometry = nodes.add(
        "GeometryNodeStoreNamedAttribute",
        {0: geometry, "Name": "velocity", "Value": velocity},
        data_type="FLOAT_VECTOR",
    )
    if recipe.has_rest:
        rest = nodes.add(
            "ShaderNodeCombineXYZ",
            dict(enumerate(nodes.attribute(f"rest_{axis}") for axis in "xyz")),
        )
        stored: dict[str | int, Any] = {0: geometry, "Name": "rest", "Value": rest}
        geometry = nodes.add("GeometryNodeStoreNamedAttribute", stored, data_type="FLOAT_VECTOR")
    if recipe.has_heat:
        stored = {0: geometry, "Name": CELSIUS, "Value": nodes.attribute("temperature")}
        geometry = nodes.add("GeometryNodeStoreNamedAttribute", stored)
    if recipe.radius is None:
        geometry = nodes.add("GeometryNodeSetShadeSmooth", {0: geometry})
    else:
        life = nodes.math("SQRT", nodes.attribute("life")) if recipe.fades else 1
        radius = nodes.math("MULTIPLY", life, recipe.radius)
        inputs: dict[str | int, Any] = {0: geometry, "Radius": radius}
        if recipe.kind is not None:
            inputs["Selection"] = nodes.math("COMPARE", nodes.attribute("kind"), recipe.kind, 0.5)
        geometry = nodes.add("GeometryNodeMeshToPoints", inputs)
    geometry = nodes.add("GeometryNodeSetMaterial", {0: geometry, "Material": material})
    nodes.add("NodeGroupOutput", {0: geometry})
