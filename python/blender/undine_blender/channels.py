"""Has particles carry what the surface is to show, which takes two more keys of a scene."""

from . import colors, heat
from .colors import Table


def _carry_colors(document: Table, baked: Table, restarts: bool) -> list[str]:
    if not colors.any_emitter_has_one(document):
        return []
    # Release 0.1 baked coloured emitters without the channel, and such a bake must resume.
    goes_on = baked and (restarts or colors.any_emitter_has_one(baked))
    if goes_on and not colors.are_carried(baked):
        return ["This bake began without colours; press Run to have them"]
    colors.add_to(document.setdefault("output", {}), "channels")
    colors.add_to(document["surface"], "attributes")
    return []


def _carry_rest_positions(document: Table, baked: Table) -> None:
    """The surface's attribute brings its channel along, and a bake that goes on keeps it."""
    carried = baked.get("output", {}).get("channels", [])
    if "rest" in [*document["surface"].get("attributes", []), *carried]:
        channels = document.setdefault("output", {}).setdefault("channels", [])
        channels += [] if "rest" in channels else ["rest"]


def add_to(document: Table, baked: Table, *, restarts: bool) -> list[str]:
    """`baked` is the scene of a bake that goes on, or is empty. Returns warnings."""
    warnings = _carry_colors(document, baked, restarts)
    if not colors.are_carried(document):  # The solver refuses to mix what is not there.
        for name in colors.MIXING:
            document.get("particles", {}).pop(name, None)
    _carry_rest_positions(document, baked)
    heat.carry_in(document)
    return warnings
