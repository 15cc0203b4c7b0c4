"""What lasts for one session of Blender, and is in no file."""

import secrets
import sys
from dataclasses import dataclass, field
from typing import Any

# Keys that take the liquid's value if they are not given.
FROM_THE_LIQUID = {
    "emitter.temperature": "liquid.thermal.temperature",
    "collider.friction": "liquid.friction",
    "domain.friction": "liquid.friction",
}


@dataclass
class State:
    token: str = field(default_factory=lambda: f"undine_{secrets.token_hex(4)}")  # For this file.
    unsaved_names: dict[int, str] = field(default_factory=dict)  # Of folders, by scene.
    dirty: bool = True  # Something was edited since the timer last looked.
    exporting: str = ""  # How far an export has come, while it steps through the frames.
    rendering: bool = False
    notices: list[str] = field(default_factory=list)
    unseen: str = ""  # A notice that is yet to pop up.
    plan: dict[str, Any] = field(default_factory=dict)  # The driver's, of the scene as it is now.
    problem: str = ""  # Why there is no plan.
    draft_warnings: list[str] = field(default_factory=list)  # Of the export behind the plan.
    marked: dict[str, list[str]] = field(default_factory=dict)  # The names of objects, by role.
    shown: Any = None  # The scene and the frame at the timer's last look.
    unsettled_since: float | None = None  # When they or anything else last changed, until a review.
    # Which bake was last compared with the scene, and how they differ.
    changes: tuple[Any, list[str]] = (None, [])
    whitewater_changed: bool = False  # Its masks, fields, strengths or keyframes, at that time.


now = State()


def changed(_group: Any = None, _context: Any = None) -> None:
    now.dirty = True


def warn(message: str) -> None:
    """Says it once: on the console, beside Run, and in a pop-up."""
    if message not in now.notices:
        print(f"Undine: warning: {message}", file=sys.stderr, flush=True)
        now.notices.append(message)
        now.unseen = message


def value_in_effect(group: Any, name: str) -> Any:
    """What the solver takes for a key that is not given, or None if that is not known."""
    table, path = now.plan.get("settings", {}), group.path_from_id(name).removeprefix("undine.")
    *parts, name = FROM_THE_LIQUID.get(path, path).split(".")
    if path == "emitter.temperature" and group.material:
        table, parts = table.get("materials", {}), [group.material, *parts[1:]]
    for part in parts:
        if part.startswith("materials["):
            liquid = group.id_data.path_resolve(f"undine.{part}")
            table = table.get("materials", {}).get(liquid.name, {})
        else:
            table = table.get(part, {})
    return table.get(name)
