"""Bakes, meshes and renders the stills. It needs a Python that has Blender's `bpy`."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

from .stills import PICTURES, ROOT, STILLS, Still


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev gallery", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(STILLS)}; all by default")
    add("--undine", type=Path, default=ROOT / "build/bin/undine", help="the command that bakes")
    add("--caches", type=Path, default=ROOT / "build/gallery", help="the folder for the bakes")
    add("--out", type=Path, default=PICTURES, help="the folder for the pictures")
    add("--reuse", action="store_true", help="render the bakes that are there, as they are")
    add("--draft", action="store_true", help="half the size, and few samples")
    add("--threads", type=int, default=0, help="one to a core by default")
    parsed = parser.parse_args()
    for name in parsed.names:
        if name not in STILLS:
            parser.error(f"unknown still '{name}'; expected one of: {', '.join(STILLS)}")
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
    # The add-on's modules, without its __init__.py, which needs a schema that only the zip has.
    addon = sys.modules["undine_blender"] = ModuleType("undine_blender")
    addon.__path__ = [str(ROOT / "python" / "blender" / "undine_blender")]
    from .studio import render

    for name in given.names or STILLS:
        cache, picture = given.caches / name, given.out / f"{name}.jpg"
        start = time.monotonic()
        bake(STILLS[name], cache, given)
        baked = time.monotonic()
        render(STILLS[name], cache, picture, draft=given.draft, threads=given.threads)
        print(
            f"{picture}: {picture.stat().st_size / 1000:.0f} kB, baked in {baked - start:.0f} s "
            f"and rendered in {time.monotonic() - baked:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
