"""Runs one step inside Blender: `blender --python step.py -- NAME PATH...`."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))

import baking
import clicking
import coloring
import directing
import directing_whitewater
import editing
import exporting
import following
import guarding
import heating
import interface
import recovering
import rendering
import resuming
import reviewing
import scrubbing
import showing
import tools
import upgrading
import wetting

name, *paths = sys.argv[sys.argv.index("--") + 1 :]
# The module starts with factory settings.
if not bpy.app.binary_path and any(Path.home().rglob("undine/blender_manifest.toml")):
    bpy.ops.preferences.addon_enable(module=tools.PACKAGE)
modules = (baking, clicking, coloring, editing, exporting, guarding, heating, interface)
modules += (recovering, rendering, resuming, reviewing, scrubbing, showing, upgrading)
modules += (directing, directing_whitewater, following, wetting)
step = next(getattr(m, name) for m in modules if hasattr(m, name))
if step(*map(Path, paths)) != "goes on":
    print(f"{name} passed", flush=True)
    if not bpy.app.binary_path and bpy.app.version < (4, 3):
        os._exit(0)  # That module crashes at exit if any property group is registered.
