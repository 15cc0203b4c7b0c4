"""Bakes a recipe through the add-on, and renders its contact sheet."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from undine_blender import playback

from . import recipes, sets
from .sheets import COLUMNS, MOST_BYTES, SHEETS
from .studio import set_up_cycles

GUTTER = 4  # Pixels between frames.


def bake(name: str, folder: Path, *, reuse: bool, threads: int) -> None:
    """Leaves the baked scene open, and saved in `folder` for anyone to look at."""
    file = folder.absolute() / "shot.blend"
    if reuse and file.exists():
        bpy.ops.wm.open_mainfile(filepath=str(file))
        return
    for step in recipes.begin(name):
        recipes.take(step)
    scene = bpy.context.scene
    scene.undine.threads = threads
    folder.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # It is there only once the bake is whole.
    scene.undine.cache_folder = str(folder.absolute() / "cache")
    bpy.ops.undine.run()
    bpy.ops.undine.wait()
    bpy.ops.wm.save_as_mainfile(filepath=str(file))


def _render_frame(frame: int, folder: Path) -> Path:
    scene, file = bpy.context.scene, folder.absolute() / f"frame_{frame:04}.png"
    scene.frame_set(frame)
    scene.render.filepath = str(file)
    bpy.ops.render.render(write_still=True)
    return file


def _with_gutter(file: Path) -> Any:
    """Its rows go upward."""
    image = bpy.data.images.load(str(file))
    pixels = np.array(image.pixels[:], np.float32).reshape(image.size[1], image.size[0], 4)
    return np.pad(pixels, ((0, GUTTER), (0, GUTTER), (0, 0)), constant_values=1)


def _join(files: list[Path], picture: Path) -> None:
    """Saves them as one JPEG, at the best quality that is small enough."""
    frames = [_with_gutter(file) for file in files]
    rows = [np.hstack(frames[start : start + COLUMNS]) for start in range(0, len(frames), COLUMNS)]
    pixels = np.vstack(rows[::-1])[:-GUTTER, :-GUTTER]
    image = bpy.data.images.new(picture.stem, pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(pixels.ravel())
    image.file_format = "JPEG"
    for quality in range(94, 0, -2):
        image.save(filepath=str(picture.absolute()), quality=quality, save_copy=True)
        if picture.stat().st_size < MOST_BYTES:
            return


def render(name: str, folder: Path, picture: Path, *, draft: bool, threads: int) -> None:
    sheet, scene = SHEETS[name], bpy.context.scene
    playback.refresh(scene, create=True)
    getattr(sets, name)()
    playback.refresh(scene)  # The new materials get their wet look.
    set_up_cycles(sheet.size, draft=draft, threads=threads)
    scene.cycles.diffuse_bounces = 6  # Foam is grey with fewer.
    scene.cycles.sample_clamp_indirect = 6
    scene.render.use_persistent_data = True
    _join([_render_frame(frame, folder) for frame in sheet.frames], picture)
