"""What each recipe's contact sheet shows. A test holds docs/gallery.md to it."""

from dataclasses import dataclass

COLUMNS = 3


@dataclass(frozen=True)
class Sheet:
    frames: tuple[int, ...]  # Blender's, in rows from the top.
    size: tuple[int, int]  # Of one, in pixels.


SHEETS = {
    "drink": Sheet((4, 12, 22, 33, 40, 64), (320, 400)),
    "chocolate": Sheet((5, 14, 24, 36, 48, 96), (360, 300)),
    "walk": Sheet((5, 8, 12, 21, 25, 37), (400, 270)),
}
