"""A coarse bake as the guide of a fine one."""

import signal
import subprocess
import time

import numpy as np
import pytest
from tanks import WEIGHTLESS, Baked, ball, box, scene_file, tank
from test_command import command, undine

slow = pytest.mark.slow


def coarse(scene):
    return scene | {"domain": scene["domain"] | {"voxels_per_meter": 50}}


def guided_by(guide, scene, **keys):
    return scene | {"guide": {"cache": str(guide.cache), **keys}}


def blob(frames, velocity, **clock):
    emitter = box([4] * 3, [12] * 3, velocity=velocity)
    return tank([24, 16, 16], frames, emitter, forces=WEIGHTLESS, time=clock)


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    """It was baked in slow motion, and holds a quarter of a second."""
    return Baked(tmp_path_factory.mktemp("guide"), coarse(blob(12, [0.05, 0, 0], speed=0.5)))


def test_liquid_takes_on_the_guides_velocity_at_its_rate(drifting, tmp_path):
    bake = Baked(tmp_path, guided_by(drifting, blob(5, [0, 0, 0], fps=30), rate=6))
    assert bake.velocities().mean(axis=0) == pytest.approx(
        [0.05 * (1 - np.exp(-1)), 0, 0], abs=5e-4
    )


@slow
def test_a_guide_that_moves_far_in_a_frame_does_not_stretch_a_falling_ball(tmp_path):
    """At the end, the ball falls by nearly its own width in a frame."""
    scene = tank([24, 24, 96], 8, ball([12, 12, 84], 8))
    bake = Baked(tmp_path, guided_by(Baked(tmp_path, coarse(scene)), scene, rate=30))
    assert np.abs(bake.velocities() - [0, 0, -9.81 / 3]).max() < 0.02


@slow
def test_motion_that_is_smaller_than_the_size_stays_free(tmp_path):
    def eddy_speed(scene):
        return Baked(tmp_path, scene).rms_speed()

    full = tank([24] * 3, 6, box([0] * 3, [24] * 3), forces=WEIGHTLESS)
    still = Baked(tmp_path, coarse(full))
    stir = {"kind": "vortex", "strength": 0.3, "at": [0.12] * 3, "direction": [0, 0, 1]}
    stirred = full | {"field": [stir | {"radius": 0.05}]}
    free = eddy_speed(stirred)
    assert eddy_speed(guided_by(still, stirred, rate=50, size=0.24)) > 0.9 * free
    assert eddy_speed(guided_by(still, stirred, rate=50, size=0.02)) < 0.6 * free


@slow
@pytest.mark.parametrize(("fps", "frames"), [(24, 18), (40, 30)])
def test_a_fine_dam_break_follows_its_coarse_guide(tmp_path, fps, frames):
    """The guide's floor has friction, which the fine bake lacks."""
    dam = box([0, 0, 0], [12, 8, 16])
    sides = {"z": [{"friction": 0.9}, "wall"]}
    guide = Baked(tmp_path, coarse(tank([64, 8, 24], 18, dam, sides=sides)))
    fine = tank([64, 8, 24], frames, dam, time={"fps": fps})

    def misses(bake):
        """Of the centre of mass, in cells, at each eighth of a second."""
        pairs = ((bake.positions(k * fps // 8), guide.positions(3 * k)) for k in range(1, 7))
        return np.array([abs(a[:, 0].mean() - b[:, 0].mean()) for a, b in pairs])

    free = misses(Baked(tmp_path, fine))
    guided = misses(Baked(tmp_path, guided_by(guide, fine, rate=30)))
    print(free, guided)
    assert free.max() > 5
    assert guided.max() < free.max() / 4


def test_a_missing_or_short_guide_is_refused(drifting, tmp_path):
    def complaint(scene):
        return undine("check", scene_file(tmp_path, scene), status=2).stderr

    assert "holds no cache; bake the guide first" in complaint(
        blob(2, [0, 0, 0]) | {"guide": {"cache": "absent"}}
    )
    longer = blob(12, [0, 0, 0])
    message = "is too short: it holds 0.25 s of physics, and the bake needs 0.5 s"
    assert message in complaint(guided_by(drifting, longer))
    fading = {"keyframes": [{"time": 0.2, "value": 10}, {"time": 0.25, "value": 0}]}
    assert Baked(tmp_path, guided_by(drifting, longer, rate=fading)).last_frame == 12


def test_a_bake_never_writes_over_its_own_guide(drifting, tmp_path):
    scene = scene_file(tmp_path, guided_by(drifting, blob(2, [0, 0, 0])))
    (tmp_path / "link").symlink_to(drifting.cache)
    before = (drifting.cache / "cache.json").read_bytes()
    said = undine("run", scene, "--out", tmp_path / "link", "--overwrite", status=2).stderr
    assert "would replace its own guide" in said
    assert (drifting.cache / "cache.json").read_bytes() == before


@slow
def test_a_bake_stops_if_its_guide_is_baked_again(tmp_path):
    guide = Baked(tmp_path, coarse(blob(4, [0.1, 0, 0])))
    scene = scene_file(tmp_path, guided_by(guide, blob(400, [0, 0, 0], speed=0.01)))
    words = command("run", scene, "--out", tmp_path / "fine", "--threads", 1)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as bake:
        while bake.poll() is None and not (tmp_path / "fine/cache.json").exists():
            time.sleep(0.005)
        bake.send_signal(signal.SIGSTOP)
        try:
            other = scene_file(tmp_path, coarse(blob(4, [0, 0.1, 0])))
            undine("run", other, "--out", guide.cache, "--overwrite", "--threads", 1)
        finally:
            bake.send_signal(signal.SIGCONT)
        assert "has been removed or baked again since this bake began" in bake.communicate()[1]
    assert bake.returncode == 1


def test_a_bake_resumes_with_a_longer_guide_but_not_with_another(tmp_path):
    def run(name, scene, *words, status=0):
        file = scene_file(tmp_path, scene)
        return undine("run", file, "--out", tmp_path / name, "--threads", 1, *words, status=status)

    def fine(frames):
        return blob(frames, [0, 0, 0]) | {"guide": {"cache": "guide"}}

    run("guide", coarse(blob(2, [0.1, 0, 0])))
    run("resumed", fine(2))
    run("guide", coarse(blob(4, [0.1, 0, 0])), "--resume")
    run("resumed", fine(3), "--resume")
    run("whole", fine(3))
    last = "particles/frame_0003.undine"
    assert (tmp_path / "resumed" / last).read_bytes() == (tmp_path / "whole" / last).read_bytes()
    run("guide", coarse(blob(4, [0, 0.1, 0])), "--overwrite")
    assert "guide.cache has other contents" in run("resumed", fine(4), "--resume", status=2).stderr
