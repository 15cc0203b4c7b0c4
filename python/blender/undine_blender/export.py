"""The tagged objects and the settings, as a scene file with its meshes.

Nothing is asked of actions, drivers or constraints. Each frame is evaluated, and what differs from
one to the next is animated.
"""

import functools
import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

from . import cache, channels, pace, schema, slow_motion, wet_maps
from .baked_names import BakedScene
from .changes import Reader, Recorder
from .domain import domain_bounds, the_domain
from .errors import UndineError
from .object_tables import ObjectTables
from .properties import frame_range
from .roles import is_guided, tagged
from .values import Track, resolved, short, table_of
from .whitewater import WhitewaterReader

# The solver joins placements by the shortest arc, so a rotor may turn twice in a frame.
PLACEMENTS_PER_FRAME = 4


def _strength_of(collider: Any) -> float:
    return short(collider.undine.collider.whitewater)


class Export:
    """A draft is of the present frame alone, with boxes for large meshes.

    With `baked`, objects have the names and the order that they have in that cache. `restarts`
    says that the job keeps that cache's first frames, whatever has changed.
    """

    def __init__(
        self,
        context: Any,
        folder: Path,
        *,
        draft: bool = False,
        baked: BakedScene | None = None,
        restarts: bool = False,
    ) -> None:
        self.baked = baked
        self.restarts = restarts
        self.record: dict[str, Any] = {}  # For `changes`. A draft has none.
        self.whitewater_record: dict[str, Any] = {}  # The same, for whitewater.
        self.whitewater: dict[str, Any] = {}  # That table of the finished scene.
        self.names: dict[str, str] = {}  # In Blender, of the objects that have another in the job.
        self.scene = context.scene
        self.depsgraph = context.evaluated_depsgraph_get()
        self.folder = folder
        self.draft = draft
        self.objects = ObjectTables(context, folder, draft=draft)
        self.fps = self.scene.render.fps / short(self.scene.render.fps_base)
        self.first, self.last = frame_range(self.scene)
        self.warnings = self.objects.warnings
        # In slow motion, objects are read at the frames of their animation, wherever those play.
        self.pace = None if draft else pace.of_scene(self.scene, self.first)
        self.animation_frames = self.last - self.first
        if self.pace is not None:
            self.animation_frames = self.pace.frames_reached(self.animation_frames)
        self.scene_tracks: list[Track] = []

    def steps(self) -> Generator[str, None, None]:
        """Fills the folder, and says how far it is after each frame."""
        if self.last < self.first:
            raise UndineError(f"The last frame, {self.last}, is before the first, {self.first}")
        if not self.draft and self.scene.render.frame_map_old != self.scene.render.frame_map_new:
            raise UndineError(
                "Time Stretching would apply twice. Turn it off while baking, or use Speed"
            )
        (self.folder / "meshes").mkdir(parents=True)
        scene = self.scene
        shown, subframe = scene.frame_current, scene.frame_subframe
        try:
            if not self.draft:
                self._slow_animation()
                scene.frame_set(self.first)
            document = self._outline()
            yield from self._sample_frames()
            yield from self._sample_slowed()
            yield from self._sample_motion()
        finally:
            if not self.draft:
                scene.frame_set(shown, subframe=subframe)
        self.objects.finish()
        document = resolved(document)
        self._finish(document)
        self.whitewater = document["whitewater"]
        lines = [f'"{name}": {json.dumps(value)}' for name, value in document.items()]
        (self.folder / schema.SCENE_FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

    def _slow_animation(self) -> None:
        animation = self.scene.animation_data
        if animation and animation.drivers.find(pace.SPEED):
            raise UndineError("Speed cannot have a driver; give it keyframes")
        slow_motion.follow(self.scene, self.first, anew=True)
        for name in slow_motion.left_at_full_speed(self.scene) if self.pace else ():
            self.warnings.append(
                f'Speed does not slow the NLA strips of "{name}", since it has a transition, '
                "a meta strip, a strip with modifiers or a solo track"
            )

    def _go_to(self, animation_frame: float) -> None:
        frame = self.pace.frame_showing(animation_frame) if self.pace else animation_frame
        whole, part = divmod(round(frame, 6), 1)
        self.scene.frame_set(self.first + int(whole), subframe=part)

    def _guide(self, document: dict[str, Any]) -> None:
        table = document.pop("guide", {})
        if self.draft or not is_guided(self.scene):
            return
        preview = cache.Cache(cache.root(self.scene) / "preview")
        if not preview.stats():
            raise UndineError("There is no preview to guide the final bake; run the Preview first")
        if (first := preview.placement(self.scene)["first_frame"]) != self.first:
            raise UndineError(f"The preview began at frame {first}; run it again for this range")
        document["guide"] = {**table, "cache": "../preview"}

    def _finish(self, document: dict[str, Any]) -> None:
        baked = self.baked.scene if self.baked else {}
        self.warnings += channels.add_to(document, baked, restarts=self.restarts)
        if self.baked is not None:
            self.names = self.baked.rename(document, self.folder)
        if maps := wet_maps.table(self.scene, document, self.names):
            document["wet_maps"] = maps
        self._name_strengths(document, [table["name"] for table in document["collider"]])
        del document["mask"]

    def _name_strengths(self, document: dict[str, Any], colliders: list[str]) -> None:
        """Gives each collider's strength under the name that it has in the job."""
        given, named = document["whitewater"].pop("collider"), {}
        for name in colliders:
            if strength := given.pop(self.names.get(f"collider.{name}", name), None):
                named[name] = strength
        document["whitewater"]["collider"] = named
        self.warnings += [
            f'The bake has no collider "{name}", so its Whitewater is left out; press Resume'
            for name, strength in given.items()
            if strength
        ]

    def _recorders(self) -> dict[str, Recorder]:
        kinds = {"liquid": Reader, "whitewater": WhitewaterReader}
        return {name: Recorder(kind(self.scene, self.depsgraph)) for name, kind in kinds.items()}

    def _sample_frames(self) -> Generator[str, None, None]:
        recorders = {} if self.draft else self._recorders()
        bounds = Track(lambda: domain_bounds(self.scene, self.depsgraph))
        for index in range(1 if self.draft else self.last - self.first + 1):
            if index > 0:
                self.scene.frame_set(self.first + index)
            for track in [bounds, *self.scene_tracks]:
                track.sample(index / self.fps)
            if self.pace is None:
                self.objects.sample(index, index / self.fps)
            for recorder in recorders.values():
                recorder.sample(index)
            yield f"Reading frame {self.first + index} of {self.last}"
        frames = range(self.first, self.last + 1)
        records = {name: recorder.finish(frames) for name, recorder in recorders.items()}
        self.record = records.get("liquid", {})
        self.whitewater_record = records.get("whitewater", {})
        if bounds.changes:
            self.warnings.append(f"The domain cannot move; it stays as at frame {self.first}")

    def _sample_slowed(self) -> Generator[str, None, None]:
        for index in range(self.animation_frames + 1 if self.pace else 0):
            if index > self.last - self.first:  # Above full speed, the animation outruns the range.
                self.scene.frame_set(self.first + index)
                for track in self.scene_tracks:
                    track.sample(index / self.fps)
            self._go_to(index)
            self.objects.sample(index, index / self.fps)
            yield f"Reading the animation at frame {self.scene.frame_current} of {self.last}"

    def _sample_motion(self) -> Generator[str, None, None]:
        """A second pass, so that Blender's own simulations have filled their caches in order."""
        moving = self.objects.restart_moving()
        for index in range(self.animation_frames * PLACEMENTS_PER_FRAME + 1 if moving else 0):
            self._go_to(index / PLACEMENTS_PER_FRAME)
            for track in moving:
                track.sample(index / PLACEMENTS_PER_FRAME / self.fps)
            yield f"Following motion at frame {self.scene.frame_current} of {self.last}"

    def _outline(self) -> dict[str, Any]:
        """The scene, with tracks where values may change."""
        settings = self.scene.undine
        document = {"version": 1, **table_of(settings, schema.SCENE, self.scene_tracks)}
        self._guide(document)
        low, high = domain_bounds(self.scene, self.depsgraph)
        document.setdefault("domain", {}).update(min=low, max=high)
        document.setdefault("time", {}).update(fps=self.fps, frames=self.last - self.first)
        document.setdefault("surface", {}).update(with_bake=settings.streamflow == "mesh")
        axes = self.objects.world(the_domain(self.scene)).to_3x3().normalized().col
        if any(max(map(abs, axis)) < 1 - 1e-6 for axis in axes):
            self.warnings.append("The domain is turned, so the box along the axes round it is used")
        for role in schema.ROLES:
            document[role] = self.objects.of_role(role, for_whitewater=False)
        self._direct(document.setdefault("whitewater", {}))
        if not document["emitter"]:
            raise UndineError("Tag an object as an emitter, or there is no liquid")
        if all(table.get("gives") == "air" for table in document["emitter"]):
            raise UndineError("Every emitter gives air; tag another for the liquid")
        return document

    def _direct(self, whitewater: dict[str, Any]) -> None:
        """Adds what objects give to [whitewater]. Strengths go by the names in Blender."""
        for role in ("mask", "field"):
            whitewater[role] = self.objects.of_role(role, for_whitewater=True)
        whitewater["collider"] = {}
        for source in tagged(self.scene, "collider"):
            if source.evaluated_get(self.depsgraph).is_evaluated:
                strength = Track(functools.partial(_strength_of, source), 1)
                self.objects.tracks.append(strength)
                whitewater["collider"][source.name_full] = {"strength": strength}
