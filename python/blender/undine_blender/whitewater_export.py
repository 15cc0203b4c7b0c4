"""What directs the whitewater of a finished bake, for Make Whitewater."""

from pathlib import Path
from typing import Any

from . import pace, schema
from .cache import Cache
from .changes import Recorder
from .export import Export
from .values import table_of
from .whitewater import WhitewaterReader


class WhitewaterExport(Export):
    """Only [whitewater], over the frames of a cache, with its meshes named by their whole paths.

    The cache's own speed decides how much animation is read, whatever *Speed* now is.
    """

    def __init__(self, context: Any, folder: Path, found: Cache) -> None:
        super().__init__(context, folder)
        placement, baked = found.placement(self.scene), found.baked_scene()
        self.first = placement["first_frame"]
        frames = max(len(found.stats()) - 1, 0)
        self.pace = pace.of_scene(self.scene, self.first)
        self.animation_frames = pace.of_bake(baked["time"]).frames_reached(frames)
        self.last = self.first + max(frames, self.animation_frames)
        self.names = placement.get("names", {})
        self.colliders = [table.get("name", "") for table in baked.get("collider", [])]

    def _outline(self) -> dict[str, Any]:
        key = schema.SCENE.members["whitewater"]
        whitewater = table_of(self.scene.undine.whitewater, key, self.scene_tracks)
        self._direct(whitewater)
        return {"whitewater": whitewater}

    def _recorders(self) -> dict[str, Recorder]:
        return {"whitewater": Recorder(WhitewaterReader(self.scene, self.depsgraph))}

    def _finish(self, document: dict[str, Any]) -> None:
        self._name_strengths(document, self.colliders)
        whitewater = document["whitewater"]
        for table in whitewater["mask"] + [field.get("shape", {}) for field in whitewater["field"]]:
            for name in table.keys() & {"mesh", "mesh_sequence"}:
                table[name] = str(self.folder / table[name])
