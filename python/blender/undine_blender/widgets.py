"""Rows for the solver's keys, and text that fits a sidebar."""

import textwrap
from collections.abc import Collection, Iterable
from typing import Any

import bpy

from . import state
from .labels import of_choice
from .schema import SIDE_ENDS, TABLES, Key

LABEL_SHARE = 0.46
PIXELS_PER_LETTER = 6.2
SHORT_UNITS = {"degrees": "°", "direction": "", "iterations": "", "deg C": "°C"}


def redraw(*, viewport: bool = False) -> None:
    kinds = ("UI", "HEADER", "WINDOW") if viewport else ("UI", "HEADER")
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type in kinds:
                    region.tag_redraw()


def letters_in_a_line() -> int:
    pixels = bpy.context.region.width / bpy.context.preferences.system.ui_scale
    return max(int((pixels - 85) / PIXELS_PER_LETTER), 16)


def paragraph(layout: Any, text: str, icon: str = "NONE", width: int = 0, height: int = 0) -> None:
    """With a `height`, it is cut or padded to that many lines."""
    width = width or letters_in_a_line()
    column = layout.column(align=True)
    column.scale_y = 0.8
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, width)]
    if 0 < height < len(lines):
        lines[height - 1 :] = [f"{lines[height - 1]}..."]
    lines += [""] * (height - len(lines))
    for index, line in enumerate(lines):
        column.label(text=line, icon=icon if index == 0 or icon == "NONE" else "BLANK1")


def labelled(layout: Any, label: str, longest: str = "") -> Any:
    """The right-hand part of a new row. A label that would be cut short gets a row of its own.

    If the label may grow to `longest`, that decides, so that no button moves under the pointer.
    """
    if len(longest or label) > LABEL_SHARE * letters_in_a_line() + 2:
        layout = layout.column(align=True)
        layout.label(text=label)
        label = ""
    split = layout.split(factor=LABEL_SHARE, align=True)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split.row(align=True)


def figure(layout: Any, label: str, text: str) -> None:
    labelled(layout, label).label(text=text)


def own(layout: Any, group: Any, name: str) -> None:
    """A property of the add-on's own."""
    if group.bl_rna.properties[name].type == "BOOLEAN":
        layout.prop(group, name)
    else:
        labelled(layout, group.bl_rna.properties[name].name).prop(group, name, text="")


def unit_of(key: Key) -> str:
    unit = SHORT_UNITS.get(key.unit, key.unit)
    return unit.replace("^2", "²").replace("^3", "³").replace("^n", "ⁿ")


def _words(value: Any, key: Key) -> str:
    if isinstance(value, bool):
        return "On" if value else "Off"
    if isinstance(value, int | float):
        is_whole = isinstance(value, int) or 1e4 <= value < 1e7
        number = f"{value:,.0f}" if is_whole else f"{value:.4g}"
        return f"{number} {unit_of(key)}"
    return of_choice(value) if isinstance(value, str) else "Not set"


def _dim(layout: Any, text: str) -> None:
    row = layout.row()
    row.active = False
    row.label(text=text)


def leaf(layout: Any, group: Any, key: Key, in_effect: str = "") -> None:
    """A key that is not ticked, or an empty text, shows what the solver takes in its place."""
    if key.type == "boolean" and not key.switch:
        row = layout.row(align=True)
        row.prop(group, key.name)
        if key.animated:
            row.prop_decorator(group, key.name)
        return
    label = f"{key.label} ({unit_of(key)})" if unit_of(key) else key.label
    is_given = not key.switch or getattr(group, key.switch)
    row = labelled(layout, label if is_given else key.label, label)
    if key.switch:
        row.prop(group, key.switch, text="")
        if not is_given:
            _dim(row, in_effect or _words(state.value_in_effect(group, key.name), key))
            return
    if key.path == "emitter.rate":
        row = labelled(layout, "")  # Its six decimals do not fit beside the tick box.
    if key.path == "emitter.material":
        row.prop_search(group, key.name, bpy.context.scene.undine, "materials", text="")
    elif key.type == "choices":
        row.column(align=True).prop(group, key.name)
    elif key.type == "vector" and key.name != "color":
        row.column(align=True).prop(group, key.name, text="")
    else:
        row.prop(group, key.name, text="")
    is_empty = key.type == "string" and not getattr(group, key.name)
    if is_empty and (text := state.value_in_effect(group, key.name)):
        _dim(labelled(layout, ""), text)  # As it must be typed, so without a capital.


def _folded(layout: Any, group: Any, key: Key) -> None:
    is_open = getattr(group, f"show_{key.name}")
    box = layout.box().column()
    head = box.row()
    head.alignment = "LEFT"
    arrow = "DOWNARROW_HLT" if is_open else "RIGHTARROW"
    head.prop(group, f"show_{key.name}", icon=arrow, emboss=False)
    if key.switch:
        head.prop(group, key.switch, text="")
    if is_open:
        inside = box.column()
        inside.active = not key.switch or getattr(group, key.switch)
        keys(inside, getattr(group, key.name), key)


def sides(layout: Any, group: Any) -> None:
    """The kind of each of the domain's six sides, and buttons for all at once."""
    column = layout.column(align=True)
    head = labelled(column, "All Sides")
    for kind in ("wall", "open"):
        head.operator("undine.set_sides", text=of_choice(kind)).kind = kind
    for axis in "xyz":
        row = column.split(factor=0.24, align=True)
        row.label(text=f"-{axis.upper()}, +{axis.upper()}")
        ends = row.row(align=True)
        for end in SIDE_ENDS:
            ends.prop(getattr(getattr(group, axis), end), "kind", text="")


def some(layout: Any, group: Any, table: Key, names: Iterable[str]) -> None:
    """Those of the named keys that apply, in that order."""
    for key in (table.members[name] for name in names):
        if key.applies_to(group):
            (_folded if key.type in TABLES else leaf)(layout, group, key)


def keys(layout: Any, group: Any, table: Key, skip: Collection[str] = ()) -> None:
    """All but those that are shown elsewhere, so that a new key cannot be missed. Tables fold."""
    rest = [name for name in table.members if name not in skip]
    some(layout, group, table, sorted(rest, key=lambda name: table.members[name].type in TABLES))


def bytes_text(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def length_text(metres: float) -> str:
    return f"{metres:.3g} m" if metres >= 1 else f"{metres * 1000:.3g} mm"
