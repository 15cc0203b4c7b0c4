"""An emitter's colour needs two more keys to reach the surface, and the add-on gives them."""

from typing import Any

Table = dict[str, Any]
MIXING = ("color_model", "color_mixing")  # Keys of [particles].
WHITE = [1, 1, 1]


def any_emitter_has_one(scene: Table) -> bool:
    """Of an exported scene or a cache's."""
    return any(emitter.get("color", WHITE) != WHITE for emitter in scene.get("emitter", []))


def are_carried(scene: Table) -> bool:
    return "color" in scene.get("output", {}).get("channels", [])


def add_to(table: Table, name: str) -> None:
    """Lists colour in `output.channels` or `surface.attributes`."""
    if "color" not in table.setdefault(name, []):
        table[name].append("color")
