"""Enables the add-on from this clone's source, in a Python that has Blender's `bpy`."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

from .stills import ROOT

SOURCE = ROOT / "python" / "blender" / "undine_blender"


def enable(undine: Path, folder: Path) -> None:
    """Lays it out in `folder` as its zip does, with the programs that stand beside `undine`."""
    package = folder / SOURCE.name
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(SOURCE, package)
    (package / "schema.json").write_bytes(subprocess.check_output([undine.absolute(), "schema"]))
    (package / "runtime").mkdir()
    (package / "runtime" / "bin").symlink_to(undine.absolute().parent)
    sys.path.insert(0, str(folder))
    importlib.import_module(SOURCE.name).register()
