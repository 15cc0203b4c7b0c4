"""The gallery's stills are there, small, shown, and can still be baked. Nothing is rendered."""

import json
import os
import subprocess

import pytest

from apps.gallery.sheets import MOST_BYTES, SHEETS
from apps.gallery.stills import PICTURES, ROOT, STILLS


def test_the_folder_holds_the_stills_and_they_are_small():
    pictures = list(PICTURES.iterdir())
    assert {picture.name for picture in pictures} == {f"{name}.jpg" for name in [*STILLS, *SHEETS]}
    assert all(picture.read_bytes().startswith(b"\xff\xd8") for picture in pictures)
    assert sum(picture.stat().st_size for picture in pictures) < 1_500_000


@pytest.mark.parametrize("name", [*STILLS, *SHEETS])
def test_the_readme_shows_it(name):
    assert f"](docs/gallery/{name}.jpg)" in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", STILLS)
def test_the_manual_says_how_it_is_made(name):
    still = STILLS[name]
    lines = (ROOT / "docs/gallery.md").read_text("utf-8").splitlines()
    (row,) = (line for line in lines if f"(gallery/{name}.jpg)" in line)
    _, _, scene, frames, overrides, *_ = (cell.strip() for cell in row.split("|"))
    assert scene == f"`{still.scene}.toml`"
    assert frames == ", ".join(map(str, still.frames))
    assert overrides == ", ".join(f"`{override}`" for override in still.overrides)


@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_is_small_and_the_manual_has_its_frames(name):
    assert (PICTURES / f"{name}.jpg").stat().st_size < MOST_BYTES
    frames = ", ".join(map(str, SHEETS[name].frames))
    assert f"(gallery/{name}.jpg) `{name}` | {frames} |" in (ROOT / "docs/gallery.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("name", STILLS)
def test_its_scene_and_overrides_are_valid(name):
    still = STILLS[name]
    command = [os.environ["UNDINE"], "check", still.scene_file, *still.set_flags, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert max(still.frames) <= json.loads(result.stdout)["frames"]
