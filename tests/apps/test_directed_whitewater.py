"""Whitewater from colliders, at any cell size, and directed by keyframes, masks and fields."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from tanks import Baked, box_obj, scene_file
from test_command import undine
from test_passes import columns, counts, files, read_ply

from tests.manual_tables import manual_table

SPRAY, FOAM, BUBBLE = range(3)
SPEED = 5
LAST = 18
"""The short boat's last frame."""

Table = dict[str, Any]


@dataclass
class Frame:
    position: np.ndarray
    velocity: np.ndarray
    kind: np.ndarray
    id: np.ndarray

    def __len__(self) -> int:
        return len(self.id)

    def where(self, chosen: np.ndarray) -> "Frame":
        return Frame(*(values[chosen] for values in vars(self).values()))

    def of(self, kind: int) -> "Frame":
        return self.where(self.kind == kind)


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(part)}" for name, part in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def overrides(settings: Table) -> list[str]:
    """Two underscores in a name stand for a dot."""
    pairs = (f"whitewater.{name.replace('__', '.')}={toml(v)}" for name, v in settings.items())
    return [word for pair in pairs for word in ("--set", pair)]


def read(cache: Path, frame: int) -> Frame:
    undine("export", cache, "--what", "whitewater", "--frames", frame, "--out", cache / "ply")
    rows = read_ply(cache / f"ply/whitewater_{frame:04}.ply")[0]
    return Frame(columns(rows), columns(rows, "vx vy vz"), rows["kind"], rows["id"])


def made(cache: Path, frame: int = LAST, **settings: Any) -> Frame:
    undine("whitewater", cache, "--threads", 1, "--frames", frame, *overrides(settings))
    return read(cache, frame)


def keyed(*pairs: tuple[float, float]) -> Table:
    return {"keyframes": [{"time": time, "value": value} for time, value in pairs]}


def slab(low: list[float], high: list[float], **keys: Any) -> Table:
    return {"box": {"min": low, "max": high}, **keys}


def boat(cell: float, frames: int = LAST, speed: float = SPEED, length: float = 6.4) -> Table:
    """A hull of 2 m enters a pool along y = 0. Its bow is at x = speed * time."""
    hull = {"ellipsoid": {"center": [-1, 0, 0.1], "radii": [1, 0.4, 0.4]}, "name": "boat"}
    hull["keyframes"] = [{"time": t, "translate": [speed * t, 0, 0]} for t in (0, 10)]
    domain = {"min": [0, -2.4, -0.6], "max": [length, 2.4, 1.4], "voxels_per_meter": 1 / cell}
    return {
        "time": {"frames": frames},
        "domain": domain,
        "emitter": [slab([-1, -9, -1], [99, 9, 0])],
        "collider": [hull],
        "whitewater": {"detail": 0.2},
    }


def dam_break(cell: float) -> Table:
    domain = {"max": [3.2, 0.8, 2], "voxels_per_meter": 1 / cell}
    return {"time": {"frames": 24}, "domain": domain, "emitter": [slab([0, 0, 0], [1, 0.8, 1.1])]}


@pytest.fixture(scope="module")
def cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return Baked(tmp_path_factory.mktemp("boat"), boat(0.2)).cache


@pytest.fixture(scope="module")
def plain(cache: Path) -> Frame:
    return made(cache)


def test_a_bow_throws_spray_out_at_about_its_speed_and_leaves_foam(plain: Frame) -> None:
    bow, spray, foam = SPEED * LAST / 24, plain.of(SPRAY), plain.of(FOAM)
    assert len(spray) > 3000
    speeds = np.linalg.norm(spray.velocity, axis=1)
    assert 0.5 * SPEED < np.median(speeds) < SPEED < speeds.max() < 2 * SPEED
    assert np.mean(spray.velocity[:, 1] * spray.position[:, 1] > 0) > 0.9
    assert np.mean(spray.velocity[:, 0] > 0) > 0.9
    assert spray.position[:, 0].max() > bow and np.percentile(spray.position[:, 2], 90) > 0.25
    assert np.mean(foam.position[:, 0] < bow - 2) > 0.25
    assert np.mean(foam.position[:, 0] > bow + 0.2) < 0.001


@pytest.mark.parametrize("speed", [0, SPEED], ids=["at rest", "drifting"])
def test_a_hull_that_keeps_its_place_in_the_liquid_makes_none(tmp_path: Path, speed: int) -> None:
    scene = boat(0.2, frames=8, speed=speed)
    scene["domain"]["sides"] = {"x": "periodic"}
    scene["emitter"][0]["velocity"] = [speed, 0, 0]
    scene["collider"][0]["ellipsoid"]["center"][0] = 2
    assert len(made(Baked(tmp_path, scene).cache, 8)) == 0


@pytest.mark.slow
def test_a_foot_in_a_puddle_throws_spray_all_round(tmp_path: Path) -> None:
    foot = slab([0.35, 0.27, 0], [0.61, 0.37, 0.3], name="foot")
    foot["keyframes"] = [{"time": t, "translate": [0, 0, z]} for t, z in ((0, 0.25), (0.16, 0))]
    domain = {"max": [0.96, 0.64, 0.5], "voxels_per_meter": 64}
    scene = {"time": {"frames": 5}, "domain": domain, "collider": [foot]}
    cache = Baked(tmp_path, scene | {"emitter": [slab([-1, -1, -1], [2, 2, 0.035])]}).cache
    spray = made(cache, 5, trapped_air=0, wave_crests=0).of(SPRAY)
    assert len(spray) > 1000 and np.percentile(spray.position[:, 2], 90) > 0.1
    outwards = np.sign(spray.position[:, 1] - 0.32) * spray.velocity[:, 1]
    assert np.median(outwards) > 0.4
    assert np.mean(spray.position[:, 1] > 0.32) == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_a_hull_that_flies_over_the_liquid_makes_none(tmp_path: Path) -> None:
    scene = boat(0.1, frames=6)
    scene["collider"][0]["ellipsoid"]["center"][2] = 0.6
    assert len(made(Baked(tmp_path, scene).cache, 6)) == 0


def open_share(frame: Frame) -> float:
    """Of the squares of 5 cm in the middle of the wake, those with under a fifth of the mean."""
    x, y, _ = frame.of(FOAM).position.T
    found = np.histogram2d(x, y, (20, 24), [[0.3, 1.3], [-0.6, 0.6]])[0]
    return float(np.mean(found < 0.2 * found.mean()))


def test_foam_gathers_into_a_lace(cache: Path, plain: Frame) -> None:
    carpet = made(cache, foam__lace=0)
    assert len(carpet) == pytest.approx(len(plain), rel=0.02)
    assert open_share(plain) > max(0.05, 4 * open_share(carpet))


@pytest.mark.slow
def test_holes_drift_with_the_flow_and_have_their_size(tmp_path: Path) -> None:
    """A hull that stands in a stream leaves the same lace as one that moves through still water."""

    def openness(flow: float, **settings: Any) -> float:
        scene = boat(0.2, frames=36, speed=SPEED - flow, length=12.8)
        scene["domain"]["sides"] = {"x": "periodic"}
        scene["emitter"][0]["velocity"] = [-flow, 0, 0]
        scene["collider"][0]["ellipsoid"]["center"][0] = 1.2 + 1.5 * flow
        x, y, _ = made(Baked(tmp_path, scene).cache, 36, **settings).of(FOAM).position.T
        found = np.histogram2d(x, y, (60, 24), [[2.5, 5.5], [-0.6, 0.6]])[0]
        return float(np.mean(found < 0.2 * found.mean()))

    still, carpet = openness(0), openness(SPEED, foam__lace=0)
    assert openness(SPEED) == pytest.approx(still, abs=0.1) and still > carpet + 0.15
    assert openness(0, foam__lace_size=0.03) < still - 0.1


def test_amounts_take_keyframes(cache: Path, plain: Frame) -> None:
    assert len(made(cache, amount=0.25)) == pytest.approx(len(plain) / 4, rel=0.02)
    late = made(cache, amount=keyed((0.5, 0), (0.501, 1)))
    assert len(read(cache, 12)) == 0
    assert len(late) == pytest.approx(plain.id.max() - made(cache, 12).id.max(), rel=0.03)
    faded = made(cache, spray__amount=keyed((0, 0), (1, 1)))
    assert len(faded.of(SPRAY)) / len(plain.of(SPRAY)) == pytest.approx(LAST / 24, abs=0.02)
    assert np.array_equal(faded.of(FOAM).position, plain.of(FOAM).position)


def test_a_collider_has_a_strength_and_spray_a_speed(cache: Path) -> None:
    alone = {"trapped_air": 0, "wave_crests": 0, "frame": 8}
    usual = made(cache, **alone)
    assert len(made(cache, **alone, collider__boat__strength=0)) == 0
    twice = made(cache, **alone, collider__boat__strength=2)
    assert len(twice) == pytest.approx(2 * len(usual), rel=0.02)
    fast = made(cache, **alone, spray__speed=2)
    assert fast.of(SPRAY).velocity[:, 2].max() > 1.7 * usual.of(SPRAY).velocity[:, 2].max()


@pytest.mark.slow
def test_a_strength_is_one_colliders_own(tmp_path: Path) -> None:
    """The still rock comes first among the shapes, although it is listed last."""
    scene = boat(0.2, frames=8)
    (hull,) = scene["collider"]
    scene["collider"] = [
        hull | {"name": name, "ellipsoid": hull["ellipsoid"] | {"center": [-1, y, 0.1]}}
        for name, y in (("port", 1.2), ("starboard", -1.2))
    ] + [slab([6, 2, -1], [7, 3, 1], name="rock")]
    keys = {"trapped_air": 0, "wave_crests": 0, "collider__port__strength": 3}
    y = made(Baked(tmp_path, scene).cache, 8, **keys).position[:, 1]
    assert np.sum(y > 0) / np.sum(y < 0) == pytest.approx(3, rel=0.1)


def port_side(**keys: Any) -> list[Table]:
    return [slab([-9, 0, -9], [99, 9, 9], **keys)]


def share_to_port(frame: Frame) -> float:
    return float(np.mean(frame.position[:, 1] > 0))


def test_a_mask_scales_or_forbids_births(cache: Path) -> None:
    assert share_to_port(made(cache, 8, mask=port_side())) < 0.02
    assert share_to_port(made(cache, 8, mask=port_side(invert=True))) > 0.98
    assert share_to_port(made(cache, 8, mask=port_side(amount=3))) == pytest.approx(0.75, abs=0.03)
    assert share_to_port(made(cache, 8, mask=port_side(start=1))) == pytest.approx(0.5, abs=0.03)
    switched_off = port_side(enabled=keyed((0, False), (1, True)))
    assert share_to_port(made(cache, 8, mask=switched_off)) == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_a_mask_fades_over_its_falloff(cache: Path) -> None:
    """The boat is halfway through the falloff."""
    mask = [slab([-9, 20, -9], [99, 30, 9], falloff=40)]
    assert len(made(cache, 8, mask=mask)) / len(made(cache, 8)) == pytest.approx(0.5, abs=0.02)


def test_a_moving_mask_removes_particles(cache: Path, plain: Frame) -> None:
    path = [{"time": t, "translate": [x, 0, 0]} for t, x in ((0, 0), (1, 2))]
    wiper = [slab([-9, -9, -9], [0, 9, 9], amount=1, remove=True, keyframes=path)]
    left = made(cache, mask=wiper).position[:, 0]
    assert left.min() == pytest.approx(2 * LAST / 24, abs=0.005)
    assert len(left) == pytest.approx(np.sum(plain.position[:, 0] > left.min()), rel=0.05)


def wind(strength: float) -> list[Table]:
    return [{"kind": "wind", "direction": [0, 1, 0], "strength": strength}]


@pytest.mark.parametrize(
    ("kind", "name", "slip"),
    [(SPRAY, "spray", 1 / 48), (FOAM, "foam", 1 / 20), (BUBBLE, "bubbles", 0.81 / 80)],
)
def test_a_field_pushes_each_kind_by_its_strength(
    cache: Path, kind: int, name: str, slip: float
) -> None:
    """A gust lasts one frame. `slip` is the mean speed in that frame that 1 m/s² gives.

    It is gentle, so that little foam is blown against the hull or over a wave.
    """
    gust = [wind(0)[0] | {"strength": keyed((7 / 24, 0), (7.001 / 24, 1))}]
    calm = made(cache, 8)
    strengths = {f"{other}__field_strength": 0 for other in ("spray", "foam", "bubbles")}
    blown = made(cache, 8, field=gust, **strengths | {f"{name}__field_strength": 2})
    was = read(cache, 7)
    for other in (SPRAY, FOAM, BUBBLE):
        ids = np.intersect1d(np.intersect1d(calm.id, blown.id), was.of(other).id)
        before, after = (f.position[np.isin(f.id, ids)] for f in (calm, blown))
        # Foam that is blown along a slope is also drawn back to the surface.
        shift = (after - before)[np.abs(after - before)[:, 2] < 0.0003, 1]
        wanted = 2 * slip / 24 if other == kind else 0
        assert np.median(shift) == pytest.approx(wanted, rel=0.05, abs=1e-6)


@pytest.mark.slow
def test_the_liquids_fields_blow_spray_too(tmp_path: Path) -> None:
    """A field that hardly moves the liquid, with a strength that makes it a gale."""
    cache = Baked(tmp_path, boat(0.2, 8) | {"field": wind(0.01)}).cache
    blown = made(cache, 8, spray__field_strength=1000).of(SPRAY)
    same = made(cache, 8, field=wind(9.99), foam__field_strength=0).of(SPRAY)
    assert blown.velocity[:, 1].mean() == pytest.approx(same.velocity[:, 1].mean(), rel=0.05)
    assert blown.velocity[:, 1].mean() > 0.5


def test_a_fields_shape_decides_where_spray_goes(cache: Path, tmp_path: Path) -> None:
    """A gust of one frame changes the velocity by its acceleration / 24, less 2% for drag."""
    calm = made(cache, 6).of(SPRAY)
    was = read(cache, 5).of(SPRAY)
    was = was.where(np.abs(was.position[:, 1]) > 0.15)

    def accelerations(**field: Any) -> np.ndarray:
        """To port, and then to starboard."""
        gust = field | {"strength": keyed((5 / 24, 0), (5.001 / 24, 10))}
        blown = made(cache, 6, field=[gust]).of(SPRAY)
        ids = np.intersect1d(np.intersect1d(calm.id, blown.id), was.id)
        start, before, after = (f.where(np.isin(f.id, ids)) for f in (was, calm, blown))
        change, is_port = 24 / 0.98 * (after.velocity - before.velocity), start.position[:, 1] > 0
        return np.array([np.median(change[side], axis=0) for side in (is_port, ~is_port)])

    (tmp_path / "port.obj").write_text(box_obj([-900, 0, -900], [900, 900, 900]))
    port = {"mesh": str(tmp_path / "port.obj")}
    wall = {"sheet": {"corner": [-9, 0, -9], "edge_u": [30, 0, 0], "edge_v": [0, 0, 30]}}
    far = slab([-99, 20, -99], [99, 30, 99])
    for field, wanted in (
        (wind(0)[0] | {"shape": port}, [[0, 10, 0], [0, 0, 0]]),
        ({"kind": "surface", "shape": port}, [[0, 10, 0], [0, -10, 0]]),
        ({"kind": "surface", "shape": wall}, [[0, 10, 0], [0, -10, 0]]),
        ({"kind": "attract", "shape": far, "damping": 0}, [[0, 10, 9.81]] * 2),
    ):
        assert accelerations(**field) == pytest.approx(np.array(wanted), abs=0.05), field


@pytest.mark.slow
def test_an_attraction_carries_spray_at_its_shapes_velocity(cache: Path) -> None:
    path = [{"time": t, "translate": [0, 0, 3 * t]} for t in (0, 1)]
    lifter = {"kind": "attract", "shape": slab([-9] * 3, [9] * 3, keyframes=path), "strength": 0}
    spray = made(cache, 8, field=[lifter | {"damping": 1000}]).of(SPRAY)
    old = spray.where(np.isin(spray.id, read(cache, 7).of(SPRAY).id))
    assert np.median(old.velocity, axis=0) == pytest.approx(
        [0, 0, 0.98 * (3 - 9.81 / 24)], abs=0.01
    )


def test_the_cache_keeps_the_shapes_of_the_liquids_fields_only(tmp_path: Path) -> None:
    """The liquid's field hardly moves it, and `field_strength` makes it a gale."""
    for name in ("liquid.obj", "own.obj"):
        (tmp_path / name).write_text(box_obj([-900, 0, -900], [900, 900, 900]))
    scene = boat(0.2, 6) | {"field": [wind(0.01)[0] | {"shape": {"mesh": "liquid.obj"}}]}
    scene["whitewater"] |= {"field": [wind(10)[0] | {"shape": {"mesh": "own.obj"}}]}
    cache = Baked(tmp_path, scene).cache
    liquid = files(cache / "particles")

    def drift(**settings: Any) -> float:
        return float(made(cache, 6, **settings).of(SPRAY).velocity[:, 1].mean())

    calm, own = drift(field=[]), drift()
    assert own > calm + 0.1
    (tmp_path / "own.obj").write_text(box_obj([-900, 800, -900], [900, 900, 900]))
    undine("run", scene_file(tmp_path, scene), "--out", cache, "--resume")
    assert files(cache / "particles") == liquid and drift() == pytest.approx(calm, abs=0.001)
    (tmp_path / "liquid.obj").unlink()
    assert drift(field=[], spray__field_strength=1000) == pytest.approx(own, abs=0.03)


def test_slow_motion_takes_amounts_masks_and_fields_along(tmp_path: Path) -> None:
    """At half speed, what is keyed at frame 3 of the animation happens after frame 6."""
    switch = ((3 / 24, 0), (3.001 / 24, 1))
    scene = boat(0.2, frames=8)
    scene["time"]["speed"] = 0.5
    scene["whitewater"] |= {"with_bake": True, "amount": keyed(*switch)}
    cache = Baked(tmp_path, scene).cache
    assert len(read(cache, 6)) == 0 < len(read(cache, 7))
    assert counts(undine("whitewater", cache)) == (0, 9)

    plain = made(cache, 8, amount=1)
    earlier = read(cache, 6)
    made(cache, 8, amount=1, field=[wind(0)[0] | {"strength": keyed(*switch)}])
    assert np.array_equal(read(cache, 6).position, earlier.position)
    assert read(cache, 8).velocity[:, 1].mean() > plain.velocity[:, 1].mean()

    path = [{"time": t, "translate": [x, 0, 0]} for t, x in ((0, 0), (1, 3))]
    wiper = slab([-9, -9, -9], [0, 9, 9], amount=1, remove=True, keyframes=path, start=3.2 / 24)
    assert made(cache, 8, amount=1, mask=[wiper]).position[:, 0].min() == pytest.approx(
        3 * 4 / 24, abs=0.005
    )
    assert len(read(cache, 6)) == len(earlier) and earlier.position[:, 0].min() < 0.2


def test_a_mesh_mask_works_during_a_bake_after_it_and_on_a_resume(tmp_path: Path) -> None:
    shot = tmp_path / "shot"
    shot.mkdir()
    mesh = shot / "mask.obj"
    mesh.write_text(box_obj([-900, 0, -900], [900, 900, 900]))
    scene = boat(0.2, frames=6)
    scene["whitewater"] |= {"with_bake": True, "mask": [{"mesh": "mask.obj", "remove": True}]}
    undine("run", scene_file(shot, scene), "--out", shot / "cache", "--threads", 2)
    shot = Path(shutil.move(shot, tmp_path / "moved"))
    cache, mesh = shot / "cache", shot / "mask.obj"
    liquid, during = files(cache / "particles"), files(cache / "whitewater")
    assert share_to_port(read(cache, 6)) == 0
    assert counts(undine("whitewater", cache)) == (0, 7)
    undine("whitewater", cache, "--force", "--threads", 1)
    assert files(cache / "whitewater") == during

    mesh.write_text(box_obj([-900, -900, -900], [900, 0, 900]))
    scene["whitewater"] |= {"field": wind(1), "collider": {"boat": {"strength": 2}}}
    undine("run", scene_file(shot, scene), "--out", cache, "--resume")
    assert share_to_port(read(cache, 6)) == 1 and files(cache / "particles") == liquid
    mesh.write_text(box_obj([-900, 0, -900], [900, 900, 900]))
    assert share_to_port(made(cache, 6)) == 0
    mesh.unlink()
    assert "whitewater.mask[0].mesh" in undine("whitewater", cache, status=2).stderr
    assert 0.4 < share_to_port(made(cache, 6, mask=[])) < 0.6


@pytest.mark.slow
def test_a_mask_may_be_a_mesh_for_each_frame(cache: Path, tmp_path: Path) -> None:
    for frame in range(9):
        (tmp_path / f"m{frame}.obj").write_text(box_obj([-900] * 3, [10 * frame, 900, 900]))
    mask = [{"mesh_sequence": str(tmp_path / "m#.obj"), "remove": True}]
    assert made(cache, 8, mask=mask).position[:, 0].min() == pytest.approx(0.8, abs=0.01)
    (tmp_path / "m8.obj").write_text(box_obj([-900] * 3, [100, 900, 900]))
    assert counts(undine("whitewater", cache, "--frames", 8, *overrides({"mask": mask}))) == (1, 8)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"collider__ship__strength": 2}, 'no collider whose name is "ship"'),
        ({"mask": [{"amount": 2}]}, "whitewater.mask[0]: needs a shape"),
        ({"field": [{"kind": "wind", "strength": 1}]}, "whitewater.field[0].direction"),
    ],
)
def test_a_mistake_is_named(cache: Path, settings: Table, complaint: str) -> None:
    assert complaint in undine("whitewater", cache, *overrides(settings), status=2).stderr


def test_half_the_cell_size_gives_the_same_bow_spray(tmp_path: Path, cache: Path) -> None:
    finer = Baked(tmp_path, boat(0.1, 10)).cache
    coarse, fine = made(cache, 10), made(finer, 10)
    assert len(fine) == pytest.approx(len(coarse), rel=0.2)
    # Spray is counted as it is thrown. How much is aloft later depends on the liquid under it.
    assert len(read(finer, 2).of(SPRAY)) == pytest.approx(len(read(cache, 2).of(SPRAY)), rel=0.2)
    assert len(fine.of(SPRAY)) == pytest.approx(len(coarse.of(SPRAY)), rel=0.25)
    assert fine.position.mean(axis=0) == pytest.approx(coarse.position.mean(axis=0), abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "row", manual_table("whitewater.md", "scene")[1:], ids=lambda r: r[0] + r[1]
)
def test_the_manuals_counts_at_each_cell_size(tmp_path: Path, row: list[str]) -> None:
    cell = float(row[1])
    scene = boat(cell, 24) if row[0] == "Boat" else dam_break(cell)
    frame = made(Baked(tmp_path, scene).cache, 24)
    found = [len(frame), *(len(frame.of(kind)) for kind in (SPRAY, FOAM, BUBBLE))]
    wanted = [float(text.replace(",", "")) for text in row[2:]]
    assert found[0] == pytest.approx(wanted[0], rel=0.1)
    assert found[1:] == pytest.approx(wanted[1:4], rel=0.25)
    along = frame.position[:, 0]
    assert [along.mean(), along.std()] == pytest.approx(wanted[4:], abs=0.05)


@pytest.mark.slow
def test_the_scale_lock_may_take_values_beyond_their_ranges(tmp_path):
    """Emissivity, the air's pressure and `full_speed` are legal as given, and not once scaled."""

    def dam(size):
        return {
            "time": {"frames": 10},
            "domain": {"max": [2 * size, size / 2, size], "voxels_per_meter": 16 / size},
            "scale": {"behavior": "cinematic", "reference_extent": 2},
            "air": {"pressure": 1e9},
            "emitter": [{"box": {"min": [0, 0, 0], "max": [size, size, 0.8 * size]}}],
            "whitewater": {"detail": size / 16, "with_bake": True},
        }

    def particles(size):
        cache = Baked(tmp_path, dam(size)).cache
        undine("export", cache, "--what=whitewater", "--frames=10", "--out", tmp_path)
        undine("whitewater", cache, "--set=whitewater.full_speed=1e6")
        return len(read_ply(tmp_path / "whitewater_0010.ply")[0])

    assert 100 < particles(1) == pytest.approx(particles(4), rel=0.01)
    radiant = dam(4) | {"liquid": {"thermal": {"emissivity": 1.5}}}
    assert "between 0 and 1," in undine("check", scene_file(tmp_path, radiant), status=2).stderr
