"""In a scene with heat, the add-on carries the temperature to the surface, for materials to use."""

from typing import Any

Table = dict[str, Any]
# The attribute for materials. Cycles keeps "temperature" for volumes, and reads a mesh's as 0.
CELSIUS = "celsius"


def is_in(scene: Table) -> bool:
    """Whether anything in an exported scene has a temperature."""
    domain = scene.get("domain", {})
    sides = [side for pair in domain.get("sides", {}).values() for side in pair]
    tables = [domain, *sides, *scene.get("emitter", []), *scene.get("collider", [])]
    return "air_temperature" in scene.get("heat", {}) or any("temperature" in t for t in tables)


def is_carried(scene: Table) -> bool:
    return "temperature" in scene.get("output", {}).get("channels", [])


def add_to(table: Table, name: str) -> None:
    """Lists the temperature in `output.channels` or `surface.attributes`."""
    if "temperature" not in table.setdefault(name, []):
        table[name].append("temperature")


def carry_in(scene: Table) -> None:
    if is_in(scene):
        add_to(scene.setdefault("output", {}), "channels")
        add_to(scene["surface"], "attributes")
