"""Steps that follow the manual's recipes on a coarse grid, and check what comes of them."""

import math
import re
import sys
from pathlib import Path

import bpy
from interface import drawn, unfold
from tools import addon, alerts, bake, evaluated, the_cache

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT))

from apps.gallery import recipes  # noqa: E402


def _words_for(step):
    """What the manual must say for a step, in the panels' words. Its setting must be on a panel."""
    if isinstance(step, recipes.Select):
        return [f"*{name}*" for name in step.names]
    if isinstance(step, recipes.Tag):
        return [f"**{step.role.title()}**"]
    if isinstance(step, recipes.AllSides):
        return ["*All Sides*", f"**{step.kind.title()}**"]
    (owner, *_), name = recipes.owners_of(step.path)
    unfold(bpy.context.scene.undine)
    assert owner.path_from_id(name) in drawn().shown, step
    item = owner.bl_rna.properties[name]
    words = [f"*{item.name.removesuffix(' Frame')}*"]
    if item.type == "ENUM":
        words.append(f"*{item.enum_items[step.value].name}*")
    elif item.type != "BOOLEAN":
        words.append(f" {step.value}".replace("-", "\N{MINUS SIGN}"))
    return words + [f"frame {step.frame}"] * (step.frame is not None)


def baked(name, folder, resolution):
    """The manual's numbered list must have every step's words, and in their order."""
    page = (ROOT / "docs/recipes.md").read_text("utf-8")
    (section,) = (part for part in page.split("\n## ") if f"gallery/{name}.jpg" in part)
    items = re.split(r"\n\d+\. ", section)[1:]
    for step in recipes.begin(name):
        recipes.take(step)
        words = _words_for(step)
        while not all(word in items[0] for word in words):
            items.pop(0)
            assert items, f"the manual lacks {words}"
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    settings = bpy.context.scene.undine
    settings.domain.resolution, settings.threads = resolution, 1  # So few cells need no more.
    assert bake().outcome == "finished"
    return the_cache().stats()


def liquid_at(frame):
    bpy.context.scene.frame_set(frame)
    return evaluated("Undine Liquid").data


def whitewater_at(frame):
    """How many there are of spray, of foam and of bubbles."""
    kinds = list(
        addon("ply").read(the_cache().file("whitewater_points", frame - 1)).columns["kind"]
    )
    return [kinds.count(kind) for kind in range(3)]


def the_drink_is_poured_over_ice(folder):
    stats = baked("drink", folder, 22)
    flow = math.pi * 0.007**2 * 0.7
    assert all(math.isclose(row["emitted"], flow / 24, rel_tol=0.1) for row in stats[2:36])
    assert not any(row["emitted"] for row in stats[36:])
    assert stats[-1]["volume"] > 0.9 * flow * 35 / 24

    points = [vertex.co for vertex in liquid_at(60).vertices]
    assert all(point.xy.length < 0.035 and point.z > 0.011 for point in points)
    level = max(point.z for point in points)
    heights = sorted(evaluated(f"Undine Ice {k}").matrix_world.translation.z for k in (1, 2, 3))
    assert 0.07 < level < 0.09 and heights[0] > 0.035, (level, heights)
    assert abs(heights[-1] - (level - 0.012)) < 0.01, (level, heights)
    assert min(whitewater_at(30)[1:]) > 20, whitewater_at(30)
    assert bpy.data.objects["Undine Bubbles"].active_material.name == "Undine Bubbles"


def the_chocolate_coats_and_sets(folder):
    stats = baked("chocolate", folder, 22)
    assert stats[45]["emitted"] > 0 == stats[46]["emitted"]
    assert not alerts(), alerts()
    poured = [item.value for item in liquid_at(30).attributes["temperature"].data]
    mesh = liquid_at(len(stats))
    cooled = [item.value for item in mesh.attributes["temperature"].data]
    assert sum(poured) / len(poured) > 38 and max(cooled) < 31  # Where it starts to set.
    assert stats[-1]["max_speed"] < 0.002, stats[-1]["max_speed"]

    # It lies all over the top, and has run over the edge.
    liquid = evaluated("Undine Liquid")
    for x, y in ((0, 0), (0.015, 0), (-0.015, 0), (0, 0.015), (0, -0.015)):
        is_hit, place, *_ = liquid.ray_cast((x, y, 0.06), (0, 0, -1))
        assert is_hit and 0.021 < place.z < 0.032, (x, y, place)
    assert min(vertex.co.z for vertex in mesh.vertices) < 0.014
    assert liquid.active_material.name == "Undine Coating Chocolate"


def the_walk_splashes_and_wets_the_ground(folder):
    stats = baked("walk", folder, 56)
    assert math.isclose(stats[48]["physical_time"], 1) and not alerts(), alerts()

    def top(frame):
        return max(vertex.co.z for vertex in liquid_at(frame).vertices)

    def wet_points(frame):
        header = the_cache().file("wet_maps", frame - 1).read_bytes().partition(b"end_header")[0]
        return int(re.search(rb"element vertex (\d+)", header)[1])

    # The boots land at frames 5 and 18 of their keyframes, which play at 9 and 35.
    assert top(5) < -0.02 and top(13) > 0 and top(39) > 0, [top(k) for k in (5, 13, 39)]
    bpy.context.scene.frame_set(35)
    assert abs(evaluated("Left Boot").location.x - 0.07) < 1e-5
    assert sum(whitewater_at(5)) == 0 and min(whitewater_at(39)[:2]) > 50, whitewater_at(39)
    assert wet_points(60) > 1.2 * wet_points(1) > 0
    nodes = bpy.data.objects["Ground"].active_material.node_tree.nodes
    assert [node.node_tree.name for node in nodes if node.type == "GROUP"] == ["Undine Wet"]
