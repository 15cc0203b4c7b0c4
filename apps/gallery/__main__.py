"""Bakes, meshes and renders the pictures. It needs a Python that has Blender's `bpy`."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from . import addon
from .sheets import SHEETS
from .stills import PICTURES, ROOT, STILLS, Still

NAMES = [*STILLS, *SHEETS]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev gallery", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; all by default")
    add("--undine", type=Path, default=ROOT / "build/bin/undine", help="the command that bakes")
    add("--caches", type=Path, default=ROOT / "build/gallery", help="the folder for the bakes")
    add("--out", type=Path, default=PICTURES, help="the folder for the pictures")
    add("--reuse", action="store_true", help="render the bakes that are there, as they are")
    add("--draft", action="store_true", help="half the size, and few samples")
    add("--threads", type=int, default=0, help="one to a core by default")
    parsed = parser.parse_args()
    for name in parsed.names:
        if name not in NAMES:
            parser.error(f"unknown picture '{name}'; expected one of: {', '.join(NAMES)}")
    if not parsed.undine.is_file():
        parser.error(f"{parsed.undine} is not there; make it with ./dev build")
    return parsed


def bake(still: Still, cache: Path, given: argparse.Namespace) -> None:
    def undine(*words: object) -> None:
        threads = ["--threads", str(given.threads)] if given.threads else []
        command = [str(given.undine.absolute()), *map(str, words), *threads]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")

    last = max(still.frames)
    if not (given.reuse and (cache / "particles" / f"frame_{last:04}.undine").exists()):
        undine(
            "run", still.scene_file, "--out", cache, "--overwrite", "--frames", last,
            *still.set_flags,
        )  # fmt: skip
    if still.whitewater:
        undine("whitewater", cache, "--frames", last)
    for frame in still.frames:
        undine("mesh", cache, "--frames", frame)
        if still.whitewater:
            undine("export", cache, "--what", "whitewater", "--frames", frame, "--out", cache)


def main() -> None:
    given = options()
    addon.enable(given.undine, given.caches)
    from . import shoot, studio  # They import the add-on.

    for name in given.names or NAMES:
        cache, picture = given.caches / name, given.out / f"{name}.jpg"
        start = time.monotonic()
        if name in SHEETS:
            shoot.bake(name, cache, reuse=given.reuse, threads=given.threads)
            baked = time.monotonic()
            shoot.render(name, cache, picture, draft=given.draft, threads=given.threads)
        else:
            bake(STILLS[name], cache, given)
            baked = time.monotonic()
            studio.render(STILLS[name], cache, picture, draft=given.draft, threads=given.threads)
        print(
            f"{picture}: {picture.stat().st_size / 1000:.0f} kB, baked in {baked - start:.0f} s "
            f"and rendered in {time.monotonic() - baked:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
