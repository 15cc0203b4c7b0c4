"""The add-on's zip, in real Blenders. The steps that run inside them are in inside/.

The quick tests use the `blender` on the PATH. The slow ones add build/bpy, and any programs or
Pythons with `bpy` that $UNDINE_BLENDERS lists, with colons between.
"""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
STEPS = Path(__file__).with_name("inside") / "step.py"
MODULE = ROOT / "build/bpy/bin/python"
OTHERS = [str(MODULE), *filter(None, os.environ.get("UNDINE_BLENDERS", "").split(":"))]
# Tall enough for the whole sidebar, and narrow, since the processor draws it.
IN_XVFB = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 640x1300x24"]
WINDOW = ["--window-geometry", "0", "0", "640", "1300"]
slow = pytest.mark.slow


def make_zip(runtime, folder):
    script = ROOT / "python/blender/make_zip.py"
    command = [sys.executable, script, "--runtime", runtime, "--out", folder]
    return Path(subprocess.check_output(command, text=True).strip())


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    (folder / "bin").mkdir()
    built = Path(os.environ["UNDINE"]).parent
    for path in [built / "undine", built / "undine-driver", *built.glob("libundine_openvdb.*")]:
        (folder / "bin" / path.name).symlink_to(path)
    return folder


@pytest.fixture(scope="session")
def archive(runtime, tmp_path_factory):
    return make_zip(runtime, tmp_path_factory.mktemp("zip"))


class Blender:
    """One with a home of its own."""

    def __init__(self, program, home):
        self.program = program
        self.home = home
        self.is_module = "python" in Path(program).name

    def step(self, name, *arguments, window=False):
        words = ["--", name, *map(str, arguments)]
        if self.is_module and window:
            pytest.skip("bpy has no window")
        if self.is_module:
            command = [self.program, STEPS, *words]
        else:
            start = [*IN_XVFB, self.program, *WINDOW] if window else [self.program, "--background"]
            command = [*start, "-noaudio", "--python-exit-code", "1", "--python", STEPS, *words]
        # Debian's Blender takes the first Python on the PATH for its own.
        environment = {"HOME": self.home, "PATH": "/usr/bin:/bin", "UNDINE": os.environ["UNDINE"]}
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        said = done.stdout + done.stderr
        assert f"{name} passed" in said and done.returncode == 0, said
        # Blender only prints what a handler, a timer or a panel raises.
        print(said)
        assert "Traceback" not in said and "add-on failed" not in said, said
        return said


@pytest.fixture(
    scope="session", params=["blender", *(pytest.param(other, marks=slow) for other in OTHERS)]
)
def blender(request, archive, tmp_path_factory):
    program = shutil.which(request.param)
    if program is None and request.param == str(MODULE):
        pytest.skip("./dev test --full has no bpy for this Python")
    assert program, f"{request.param} is not installed"
    installed = Blender(program, tmp_path_factory.mktemp("home"))
    installed.step("install", archive)
    return installed


def test_the_zip_is_repeatable_and_holds_the_runtime(runtime, archive, tmp_path):
    assert make_zip(runtime, tmp_path).read_bytes() == archive.read_bytes()
    with zipfile.ZipFile(archive) as opened:
        driver = opened.read("undine_blender/runtime/bin/undine-driver")
    assert driver == (runtime / "bin/undine-driver").read_bytes()


@pytest.mark.parametrize(
    "step",
    [
        "export_takes_what_the_viewport_shows",
        "export_takes_animation",
        "mistakes_are_named",
        "panels_show_every_key",
        pytest.param("points_preview_and_clear", marks=slow),
        pytest.param("liquids_and_scale", marks=slow),
        "a_floating_body_is_animated",
        "old_menus_keep_their_choices",
        pytest.param("menu_numbers_pass_through_a_float", marks=slow),
        "an_old_bake_plays_and_resumes",
        pytest.param("an_animated_shot_is_lengthened", marks=slow),
        pytest.param("renamed_objects_resume", marks=slow),
        pytest.param("a_scripts_movie_cannot_start", marks=slow),
        pytest.param("a_read_only_install_bakes", marks=slow),
        pytest.param("the_default_grid_suits_any_size", marks=slow),
        pytest.param("emitters_are_switched_and_aimed", marks=slow),
        pytest.param("fields_take_their_shapes", marks=slow),
        pytest.param("the_preview_guides_the_final", marks=slow),
        pytest.param("slow_motion_keeps_colliders_in_step", marks=slow),
        pytest.param("slow_motion_slows_the_artists_strips", marks=slow),
        pytest.param("a_finished_cache_is_retimed", marks=slow),
        pytest.param("the_domain_is_fixed_and_upright", marks=slow),
        pytest.param("another_machine_bakes_the_job", marks=slow),
        pytest.param("closing_the_file_stops_the_bake", marks=slow),
        pytest.param("frames_and_other_files_are_guarded", marks=slow),
        pytest.param("new_items_move_no_choice", marks=slow),
        pytest.param("colors_arrive_unchanged", marks=slow),
        pytest.param("colors_mix_only_while_there_are_some", marks=slow),
        pytest.param("rest_positions_speed_and_vorticity_arrive", marks=slow),
        pytest.param("one_click_wets_a_collider", marks=slow),
        pytest.param("a_moving_collider_stays_wet_under_motion_blur", marks=slow),
        pytest.param("a_fast_collider_stays_wet_when_retimed", marks=slow),
        pytest.param("a_floating_body_stays_wet_when_retimed", marks=slow),
        pytest.param("lava_cools_and_its_material_knows", marks=slow),
        pytest.param("things_start_to_move_after_the_old_end", marks=slow),
        pytest.param("a_body_follows_its_geometry_nodes", marks=slow),
        pytest.param("three_paddles_make_one_wave", marks=slow),
        pytest.param("quick_setups_bake", marks=slow),
        pytest.param("first_save_brings_the_cache", marks=slow),
        pytest.param("motion_blur_and_whitewater", marks=slow),
        pytest.param("floating_bodies_outlast_edits", marks=slow),
        pytest.param("duplicates_play_and_stills_stay", marks=slow),
        pytest.param("a_copied_scene_spares_the_bake", marks=slow),
        pytest.param("a_script_renders_what_it_chose", marks=slow),
        pytest.param("stretched_time_moves_the_liquid_too", marks=slow),
        pytest.param("curves_and_texts_count_once", marks=slow),
        pytest.param("restart_asks_and_names_frames", marks=slow),
        pytest.param("an_unsaved_bake_is_not_lost", marks=slow),
        pytest.param("frames_change_while_a_panel_draws", marks=slow),
        pytest.param("alembic_has_velocities", marks=slow),
        pytest.param("frames_come_back_from_memory", marks=slow),
        pytest.param("large_frames_are_kept_and_read_ahead", marks=slow),
        pytest.param("an_edit_outdates_the_bake", marks=slow),
        pytest.param("edits_at_other_frames_outdate_the_bake", marks=slow),
        pytest.param("a_modifiers_rounding_is_no_edit", marks=slow),
        pytest.param("passes_are_outdated_by_their_settings", marks=slow),
        pytest.param("warnings_stand_beside_run", marks=slow),
        pytest.param("floats_is_one_switch", marks=slow),
        pytest.param("the_material_follows_the_preset", marks=slow),
        pytest.param("colors_reach_the_render", marks=slow),
        pytest.param("whitewater_is_three_objects", marks=slow),
        pytest.param("whitewater_is_directed_after_the_bake", marks=slow),
        pytest.param("whitewater_follows_slow_motion", marks=slow),
        pytest.param("guides_show_cells_and_directions", marks=slow),
        pytest.param("collider_cells_are_the_solvers", marks=slow),
        pytest.param("one_word_means_one_thing", marks=slow),
        pytest.param("an_old_shot_keeps_its_look", marks=slow),
        pytest.param("a_sun_lights_what_lies_under_water", marks=slow),
        pytest.param("renders_show_the_temperature", marks=slow),
        pytest.param("an_unticked_temperature_is_the_liquids", marks=slow),
        pytest.param("the_drink_is_poured_over_ice", marks=slow),
        pytest.param("the_chocolate_coats_and_sets", marks=slow),
        pytest.param("the_walk_splashes_and_wets_the_ground", marks=slow),
    ],
)
def test_in_blender(blender, step, tmp_path):
    blender.step(step, tmp_path)


def test_a_new_key_needs_no_second_declaration(blender, archive, tmp_path):
    Blender(blender.program, tmp_path).step("new_key_appears", archive, tmp_path)


def test_a_copy_in_another_folder_finds_the_cache(blender, tmp_path):
    if "reads frames natively" in blender.step("the_caches_path_is_remapped", tmp_path):
        Blender(blender.program, tmp_path).step("a_copy_plays_without_the_addon", tmp_path)


@slow
def test_the_gallery_renders_in_the_newest_bpy(tmp_path):
    if not MODULE.exists():
        pytest.skip("./dev test --full has no bpy for this Python")
    words = ["--undine", os.environ["UNDINE"], "--caches", tmp_path, "--out", tmp_path, "--draft"]
    subprocess.run([MODULE, "-m", "apps.gallery", "splash", *words], cwd=ROOT, check=True)
    assert (tmp_path / "splash.jpg").stat().st_size > 5000


@slow
def test_the_gallery_joins_a_recipes_frames(tmp_path):
    """On a coarse grid, and with two small frames."""
    if not MODULE.exists():
        pytest.skip("./dev test --full has no bpy for this Python")
    script = """if True:
        from apps.gallery import __main__ as gallery, recipes, sheets
        recipes.WALK += [recipes.Set("domain.resolution", 48), recipes.Set("frame_end", 12)]
        sheets.SHEETS["walk"] = sheets.Sheet((6, 12), (160, 108))
        gallery.main()
    """
    words = ["--undine", os.environ["UNDINE"], "--caches", tmp_path, "--out", tmp_path, "--draft"]
    subprocess.run([MODULE, "-c", script, "walk", *words], cwd=ROOT, check=True)
    assert (tmp_path / "walk.jpg").stat().st_size > 2000 and (tmp_path / "walk/shot.blend").exists()


@slow
def test_frames_with_nothing_in_them_render_silently(blender, tmp_path):
    assert "ERROR" not in blender.step("empty_frames_render_silently", tmp_path)


@pytest.fixture(scope="session")
def moved_project(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    (folder / "first").mkdir()
    blender.step("bake_kill_resume_and_save", folder / "first")
    return (folder / "first").rename(folder / "moved {é} #1")


def test_a_moved_project_plays(blender, moved_project):
    blender.step("reopen_and_scrub", moved_project)


@slow
def test_frames_render_in_any_order_and_on_a_farm(blender, moved_project, tmp_path):
    if "reads frames natively" in blender.step("render_out_of_order", moved_project):
        Blender(blender.program, tmp_path).step("render_without_the_addon", moved_project)


def test_a_mouse_picks_from_the_menus_and_bakes(blender, tmp_path):
    blender.step("mouse", tmp_path, window=True)


@slow
@pytest.mark.parametrize(
    "step", ["window", "a_windows_movie_cannot_start", "mouse_and_air", "mouse_and_overlays"]
)
def test_in_a_window(blender, step, tmp_path):
    blender.step(step, tmp_path, window=True)
