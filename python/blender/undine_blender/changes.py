"""Tells whether a scene has changed since its cache was baked, without stepping through its frames.

An export records the settings, placements and shapes of each frame. The frame that is shown is then
compared with its record, which finds a change of any cause. For the other frames, the record has a
digest of the keyframed values, which can be evaluated without changing the frame.
"""

import bisect
import functools
import json
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from . import labels, schema, shapes
from .actions import curves_of
from .domain import domain_bounds
from .properties import frame_range
from .roles import has_shape, is_for_whitewater, is_guided, tagged
from .values import metres_per_unit, short, table_of

VERSION = 2
SCENE = "scene"  # The part that holds the settings. An object's part is ROLE.NAME.
# No frame of the liquid depends on these, but for the speed, to which a cache is retimed.
FREE = ("bake.", "surface.", "whitewater.", "output.pinning", "output.pinned_budget", "time.speed")
# The record's own keys, and what a difference in each means.
PLACEMENT, SHAPE, KEYFRAMES = "/placement", "/shape", "/keyframes"
VERBS = {PLACEMENT: "has moved", SHAPE: "has another shape", KEYFRAMES: "has other keyframes"}
OWN_LABELS = {
    "/bounds": "The domain's box",
    "/fps": "The frame rate",
    "/start": "The first frame",
    "/unit": "The unit scale",
    "/precision": "Precision",
    "/guide": "Guide Final by Preview",
}
LOOKS_ONLY = ("hide_render", "color", "pass_index", "visible_")
STRENGTH = "undine.collider.whitewater"

Values = dict[str, Any]
History = list[list[Any]]  # A frame's index and the value from then on, for each change.
Record = dict[str, dict[str, History]]


def flat(table: Values, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _influences(source: Any, found: set[Any]) -> set[Any]:
    """Adds the object and all data that can move or deform it to `found`."""
    if source is None or source in found:
        return found
    found |= {source, source.data, getattr(source.data, "shape_keys", None)} - {None}
    others = [source.parent, *getattr(source.instance_collection, "all_objects", ())]
    for owner in (*source.constraints, *source.modifiers):
        pointers = (item.identifier for item in owner.bl_rna.properties if item.type == "POINTER")
        others += [getattr(owner, name) for name in pointers]
    for other in others:
        if isinstance(other, bpy.types.Object):
            _influences(other, found)
    return found


def digests_of(curves: list[Any], frames: range) -> list[int]:
    """One for each frame. A curve counts only once it leaves its first value."""
    moved: list[list[tuple[int, float]]] = [[] for _ in frames]
    for curve in curves:
        values = [] if curve.mute else [round(curve.evaluate(frame), 5) for frame in frames]
        for at_frame, value in zip(moved, values, strict=False):
            if value != values[0]:
                at_frame.append((curve.array_index, value))
    return [zlib.crc32(repr(sorted(pairs)).encode()) if pairs else 0 for pairs in moved]


class Reader:
    """Reads the parts of a scene that the liquid depends on, at its present frame."""

    def __init__(self, scene: Any, depsgraph: Any) -> None:
        self.scene, self.depsgraph = scene, depsgraph
        self.objects = {
            f"{role}.{source.name_full}": source
            for role in schema.ROLES
            for source in tagged(scene, role)
            if self.takes(source) and source.evaluated_get(depsgraph).is_evaluated
        }
        self._fixed: dict[Any, Any] = {}  # Digests of the meshes and files that cannot change.

    @staticmethod
    def takes(source: Any) -> bool:
        return not is_for_whitewater(source)

    def parts(self) -> dict[str, Values]:
        return {SCENE: self._settings()} | {n: self._object(o) for n, o in self.objects.items()}

    def keyframe_digests(self, part: str, frames: range) -> list[int]:
        if part == SCENE:
            paths = (
                (curve, curve.data_path.partition("undine.")) for curve in curves_of(self.scene)
            )
            curves = [c for c, (_, own, key) in paths if own and not key.startswith(self._free())]
        else:
            owners = _influences(self.objects[part], set())
            curves = [c for o in owners for c in curves_of(o)]
            curves = [c for c in curves if not c.data_path.startswith((*LOOKS_ONLY, STRENGTH))]
        return digests_of(curves, frames)

    def may_vary(self, part: str, key: str) -> bool:
        """Whether another frame may have another value."""
        source = self.objects.get(part, self.scene)
        if key == "/bounds":
            (source,), key = tagged(self.scene, "domain"), PLACEMENT
        if key == SHAPE:
            return not (shapes.is_fixed(source) or shapes.is_primitive(source))
        if key == PLACEMENT:
            owners = _influences(source, set())
            causes = ("animation_data", "constraints", "rigid_body")
            return any(getattr(owner, cause, None) for owner in owners for cause in causes)
        found = schema.key_at(_schema_path(part, key))
        is_animated = found is not None and (found.animated or found.type == "sides")
        return is_animated and source.animation_data is not None

    def _free(self) -> tuple[str, ...]:
        return FREE if is_guided(self.scene) else (*FREE, "guide.")

    def _settings(self) -> Values:
        scene, settings = self.scene, self.scene.undine
        given = flat(table_of(settings, schema.SCENE))
        values = {key: value for key, value in given if not key.startswith(self._free())}
        if is_guided(scene):
            values["/guide"] = True
        if settings.quality == "final":
            values.pop("domain.preview_resolution", None)
        return values | {
            "/bounds": domain_bounds(scene, self.depsgraph),
            "/fps": scene.render.fps / short(scene.render.fps_base),
            "/start": frame_range(scene)[0],
            "/unit": metres_per_unit(scene),
            "/precision": settings.precision,
        }

    def _object(self, source: Any) -> Values:
        role = source.undine.role
        group, table = getattr(source.undine, role), schema.OBJECT.members[role]
        values = dict(flat(table_of(group, table)))
        for name in values.keys() & {n for n, key in table.members.items() if key.type == "file"}:
            path = Path(bpy.path.abspath(values[name], library=source.library))
            if path not in self._fixed:
                self._fixed[path] = zlib.crc32(path.read_bytes()) if path.is_file() else 0
            values[name] = self._fixed[path]
        world = source.evaluated_get(self.depsgraph).matrix_world
        if role == "probe" or (role == "field" and group.kind != "curve" and not has_shape(group)):
            is_aimed = role == "field" and group.kind in ("wind", "vortex")
            axes = [world.col[2].xyz.normalized()] if is_aimed else []
            return values | {PLACEMENT: [list(map(short, v)) for v in (world.translation, *axes)]}
        if source not in self._fixed or not shapes.is_fixed(source):
            self._fixed[source] = shapes.digest(
                source,
                self.depsgraph,
                colors="friction_from_vertices" in values,
                uvs="friction_texture" in values,
            )
        rows = [list(map(short, row)) for row in world[:3]]
        return values | {PLACEMENT: rows, SHAPE: self._fixed[source]}


class Recorder:
    """Makes the record, as an export steps through the frames."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.record: Record = {}

    def sample(self, index: int) -> None:
        for part, values in self.reader.parts().items():
            for key in sorted(values.keys() | self.record.setdefault(part, {}).keys()):
                self._note(part, key, index, values.get(key))

    def finish(self, frames: range) -> dict[str, Any]:
        for part in self.record:
            for index, digest in enumerate(self.reader.keyframe_digests(part, frames)):
                self._note(part, KEYFRAMES, index, digest)
        return {"version": VERSION, "frames": len(frames), "parts": self.record}

    def _note(self, part: str, key: str, index: int, value: Any) -> None:
        history = self.record[part].setdefault(key, [])
        if not history or history[-1][1] != value:
            history.append([index, value])


def _value_at(history: History, index: int) -> Any:
    count = bisect.bisect_right(history, index, key=lambda change: int(change[0]))
    return history[count - 1][1] if count else None


def _is_same(key: str, now: Any, baked: Any) -> bool:
    if key == SHAPE and now and baked:
        return shapes.is_same_digest(now, baked)
    if key != PLACEMENT or now is None or baked is None or len(now) != len(baked):
        return bool(now == baked)
    # An object that was moved away and back differs by the rounding of Blender's floats.
    return all(math.dist(a, b) <= 1e-5 * math.hypot(*a) for a, b in zip(now, baked, strict=True))


def _schema_path(part: str, key: str) -> str:
    if part != SCENE:
        return f"{part.partition('.')[0]}.{key}"
    if key.startswith("materials."):  # The liquid's name follows, and may itself have dots.
        tails = (f"materials.{key.split('.', n)[-1]}" for n in range(2, key.count(".") + 1))
        return next((path for path in tails if schema.key_at(path)), key)
    return key


def _name_of(part: str) -> str:
    return f'"{part.partition(".")[2]}"'


def _in_words(part: str, key: str) -> str:
    if key in VERBS:
        return f"{'A setting' if part == SCENE else _name_of(part)} {VERBS[key]}"
    if key in OWN_LABELS:
        return f"{OWN_LABELS[key]} has changed"
    steps = _schema_path(part, key).split(".")
    trail = [labels.of_key(".".join(steps[: count + 1])) for count in range(len(steps))]
    trail = trail if part == SCENE else [_name_of(part), *trail[1:]]
    return f"{' > '.join(dict.fromkeys(trail))} has changed"


def differences(
    reader: Reader, record: dict[str, Any], baked_frames: int, *, is_retimed: bool
) -> list[str]:
    """A sentence for each. Like Resume, this allows new names, and any change after the bake.

    No frame of a retimed cache shows what was recorded at that frame.
    """
    baked: Record = record["parts"]
    scene, first = reader.scene, baked[SCENE]["/start"][0][1]
    frames = range(first, first + min(baked_frames, record["frames"]))
    is_baked = scene.frame_current_final in frames and not is_retimed
    index = int(scene.frame_current_final) - first if is_baked else 0
    parts = reader.parts()
    digests = {part: reader.keyframe_digests(part, frames) for part in parts}

    def changed_keys(part: str, old: str) -> list[str]:
        keys = [
            key
            for key in sorted((parts[part].keys() | baked[old].keys()) - {KEYFRAMES})
            if not _is_same(key, parts[part].get(key), _value_at(baked[old].get(key, []), index))
            and (is_baked or not reader.may_vary(part, key))
        ]
        recorded = [_value_at(baked[old][KEYFRAMES], k) for k in range(len(frames))]
        return keys or ([] if recorded == digests[part] else [KEYFRAMES])

    edited = {part: changed_keys(part, part) if part in baked else None for part in parts}
    edited = {part: keys for part, keys in edited.items() if keys != []}
    unmatched = [old for old in baked if old in edited or old not in parts]
    for part in list(edited):
        peers = (old for old in unmatched if old.partition(".")[0] == part.partition(".")[0])
        if former := next((old for old in peers if not changed_keys(part, old)), None):
            unmatched.remove(former)
            del edited[part]
    found = []
    for part, keys in edited.items():
        if keys and part in unmatched:
            unmatched.remove(part)
            found += [_in_words(part, key) for key in keys]
        else:
            found.append(f"{_name_of(part)} is new")
    return found + [f"{_name_of(old)} is gone" for old in unmatched]


@functools.lru_cache(maxsize=4)
def _stored_settings(path: Path, _stamp: int) -> Values:
    """The table that made a cache's surface or whitewater file. Both have it near their start."""
    try:
        with path.open("rb") as file:
            head = file.read(96)
            # Whitewater's header ends with the size of its settings, which may hold keyframes.
            size = struct.unpack("<88xQ", head)[0] if head.startswith(b"UNDINEWW") else 4000
            start = (head + file.read(min(size, 1 << 26))).decode("latin-1")
        text = start[start.index('{"preset"') :].encode("latin-1").decode("utf-8", "replace")
        return dict(flat(json.JSONDecoder().raw_decode(text)[0]))
    except (OSError, ValueError, struct.error):
        return {}


def has_other_settings(path: Path, name: str, in_effect: Values, *, with_units: bool) -> bool:
    """Whether a file was made with another `[surface]` or `[whitewater]` than is in effect.

    Without `with_units`, speeds and times are left out, since the file has them at another scale.
    """
    try:
        stored, wanted = _stored_settings(path, path.stat().st_mtime_ns), dict(flat(in_effect))
    except OSError:
        return False
    for key in (stored.keys() | wanted.keys()) - {"with_bake"} if stored else ():
        declared = schema.key_at(f"{name}.{key}")
        if declared is None or (declared.unit not in ("", "cells", "frames") and not with_units):
            continue
        if f"{key}.keyframes" in stored:  # `in_effect` has only the present frame's value.
            continue
        a, b = (table.get(key, declared.default) for table in (stored, wanted))
        if not (math.isclose(a, b) if isinstance(a, float) and isinstance(b, float) else a == b):
            return True
    return False
