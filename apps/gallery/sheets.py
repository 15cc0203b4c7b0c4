"""What each recipe's contact sheet shows. A test holds docs/gallery.md to it."""

from dataclasses import dataclass

COLUMNS = 3
MOST_BYTES = 120_000


@dataclass(frozen=True)
class Sheet:
    frames: tuple[int, ...]  # Blender's, in rows from the top.
    size: tuple[int, int]  # Of one, in pixels.


SHEETS = {
    "drink": Sheet((5, 12, 22, 33, 42, 60), (320, 400)),
    "chocolate": Sheet((8, 20, 32, 44, 56, 84), (360, 300)),
    "walk": Sheet((6, 12, 18, 36, 42, 58), (400, 270)),
}
