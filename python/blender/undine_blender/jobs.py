"""The one job that the driver is doing for this Blender, or did last."""

import json
import re
import shutil
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bpy

from . import cache, driver, playback, state, wet_maps
from .baked_names import BakedScene
from .errors import UndineError
from .export import Export
from .schema import SCENE_FILE
from .whitewater_export import WhitewaterExport


def _in_scene_frames(error: str, first_frame: int) -> str:
    """The driver counts checkpoints from 0, and names their files."""
    found = re.search(r"has no checkpoint to restart from up to frame \d+(; it has .*)?$", error)
    if found is None:
        return error
    frames = sorted({first_frame + int(n) for n in re.findall(r"checkpoint_(\d+)", found[0])})
    return (
        "There is no checkpoint up to this frame. Frames with one: "
        f"{', '.join(map(str, frames)) or 'none'}. "
        "To have more next time, raise Checkpoints Kept, under Expert > Checkpoints"
    )


class Job:
    def __init__(self, task: str, found: cache.Cache, file: Path, placement: Any = None) -> None:
        self.task = task
        self.cache = found
        self.file = file
        self.placement = placement  # To be stored once the cache is known to be this bake's.
        self.driver = driver.Driver(file)
        self.plan: dict[str, Any] = {}
        self.frame = -1
        self.last = 0
        self.paused = False
        self.stopping = False
        self.outcome = ""
        self.error = ""
        self.resumable = False  # It failed while running, and not for what it was given.
        self.warnings: list[str] = []
        self._pace: list[tuple[float, int]] = []  # When the latest frames came.

    @property
    def running(self) -> bool:
        return not self.driver.ended

    def seconds_left(self) -> float | None:
        if len(self._pace) < 2 or self.paused:
            return None
        (start, first), (end, last) = self._pace[0], self._pace[-1]
        return (end - start) / (last - first) * (self.last - last)

    def take(self, message: driver.Message) -> None:
        kind = message["type"]
        if kind == "plan":
            self.plan, self.last = message, message["frames"]
        elif kind == "frame":
            self.frame, self.last = message["frame"], message["last"]
            if self.placement:
                self.cache.placement_file.write_text(json.dumps(self.placement) + "\n", "utf-8")
                self.placement = None
                state.changed()
        elif kind in ("paused", "continued"):
            self.paused, self._pace = kind == "paused", []
        elif kind == "event" and message["severity"] == "warning":
            self.warnings.append(driver.in_blenders_words(message["message"]))
        elif kind == "done":
            self.outcome = message["outcome"]
        elif kind == "error":
            self.outcome, self.error = "failed", driver.in_blenders_words(message["message"])
            if self.placement:
                self.error = _in_scene_frames(self.error, self.placement["first_frame"])
            self.resumable = message.get("status") != 2
            state.now.unseen = self.error

    def poll(self, timeout: float = 0) -> bool:
        """Whether there was news."""
        messages, before = self.driver.messages(timeout), self.frame
        for message in messages:
            self.take(message)
        if self.frame > before:
            self._pace = [*self._pace[-8:], (time.monotonic(), self.frame)]
        if (self.frame > before or (messages and not self.running)) and not state.now.rendering:
            for scene in bpy.data.scenes:
                if cache.of(scene) == self.cache:
                    self._show(scene, arrived=self.frame > before)
        return bool(messages)

    def _show(self, scene: Any, *, arrived: bool) -> None:
        windows = bpy.context.window_manager.windows
        playing = any(window.screen.is_animation_playing for window in windows)
        if arrived and self.task == "run" and scene.undine.follow and not playing:
            scene.frame_set(self.cache.placement(scene)["first_frame"] + self.frame)
        playback.refresh(scene, create=True)

    def wait(self) -> None:
        while self.running:
            self.poll(timeout=0.1)


latest: Job | None = None
_points: Job | None = None
_points_made_for: tuple[Path, int, int] | None = None
_wet_maps_tried_for: Any = None


def running() -> Job | None:
    return latest if latest is not None and latest.running else None


def start(task: str, found: cache.Cache, file: Path, placement: Any = None) -> Job:
    global latest
    end_points()
    latest = Job(task, found, file, placement)
    return latest


def end_points() -> None:
    global _points, _points_made_for
    if _points is not None and _points.running:
        _points.driver.send("stop")
        _points.driver.process.wait()
    _points = _points_made_for = None


def keep_points_current(scene: Any) -> None:
    """Points are written for one display limit, and not at all by a bake that is meshed."""
    global _points, _points_made_for
    found, limit = cache.of(scene), scene.undine.display_limit
    if _points is not None and _points.running:
        _points.poll()
    elif found is not None and scene.undine.streamflow == "points" and not running():
        wanted = (found.folder, limit, len(found.stats()))
        if wanted != _points_made_for and found.stats():
            _points_made_for = wanted
            _points = Job("points", found, _cache_job(scene, "points", points=limit))


def keep_wet_maps_current(scene: Any) -> None:
    """Starts a job once after each change, so that one which fails or is stopped stays so."""
    global _wet_maps_tried_for
    found = cache.of(scene)
    if found is None or running() or (latest is not None and latest.resumable):
        return
    wanted = wet_maps.table_for(scene, found) if found.stats() else {}
    tried, _wet_maps_tried_for = _wet_maps_tried_for, (found.identity(), wanted)
    if wanted and tried != _wet_maps_tried_for and not wet_maps.are_current(found, wanted):
        start_on_cache(scene, "wet", settings=wanted)


def forget() -> None:
    """A bake stops at a checkpoint, without being waited for."""
    global latest
    if job := running():
        job.driver.send("stop")
    end_points()
    latest = None


def _cache_job(scene: Any, task: str, **keys: Any) -> Path:
    folder = cache.chosen_for(scene).folder
    job = {"task": task, "cache": str(folder), "threads": scene.undine.threads, **keys}
    return driver.write_job(Path(bpy.app.tempdir, f"undine_{task}.json"), job)


def start_on_cache(scene: Any, task: str, **keys: Any) -> Job:
    cache.require_own(scene)
    return start(task, cache.chosen_for(scene), _cache_job(scene, task, **keys))


def resuming(file: Path) -> Path:
    """Changes a bake's job file into one that goes on with that bake."""
    job = json.loads(file.read_text("utf-8"))
    kept = {key: value for key, value in job.items() if key not in ("overwrite", "restart_from")}
    return driver.write_job(file, {**kept, "resume": True})


def solver_keys(scene: Any) -> dict[str, Any]:
    names = ("quality", "precision", "backend")
    return {"scene": SCENE_FILE, **{name: getattr(scene.undine, name) for name in names}}


def _write_run_job(scene: Any, how: dict[str, Any]) -> Path:
    settings, found = scene.undine, cache.chosen_for(scene)
    job = {"task": "run", **solver_keys(scene), "cache": f"../{settings.quality}"}
    job |= {"threads": settings.threads, **how}
    job["points"] = settings.display_limit if settings.streamflow == "points" else 0
    return driver.write_job(found.job_folder / "job.json", job)


def _steps_of(exporter: Export) -> Generator[str, None, None]:
    state.now.exporting = "Exporting"
    steps = exporter.steps()
    try:
        for progress in steps:
            state.now.exporting = progress
            yield progress
    finally:
        steps.close()
        state.now.exporting = ""


def make_whitewater(context: Any) -> Generator[str, None, None]:
    """Exports what directs the whitewater, and starts the job that makes it."""
    scene = context.scene
    cache.require_own(scene)
    found, folder = cache.chosen_for(scene), Path(bpy.app.tempdir, "undine_whitewater")
    shutil.rmtree(folder, ignore_errors=True)
    exporter = WhitewaterExport(context, folder, found)
    yield from _steps_of(exporter)
    for warning in exporter.warnings:
        state.warn(warning)
    file = _cache_job(scene, "whitewater", settings=exporter.whitewater)
    placement = found.placement(scene) | {"whitewater": exporter.whitewater_record}
    start("whitewater", found, file, placement)


def export(context: Any, how: dict[str, Any]) -> Generator[str, None, Export]:
    """Replaces the job's folder, once all of the new one is there."""
    cache.require_own(context.scene)
    found = cache.chosen_for(context.scene)
    target = found.job_folder
    partial = target.with_suffix(".partial")
    if target.exists() and any(target.iterdir()) and not (target / SCENE_FILE).exists():
        raise UndineError(f"{target} is in the way; move it, or choose another cache folder")
    shutil.rmtree(partial, ignore_errors=True)
    state.now.notices.clear()
    baked = None if how.get("overwrite") else BakedScene(found.baked_scene(), target)
    exporter = Export(context, partial, baked=baked, restarts="restart_from" in how)
    try:
        yield from _steps_of(exporter)
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    _write_run_job(exporter.scene, how)
    for warning in exporter.warnings:
        state.warn(warning)
    return exporter


def start_bake(scene: Any, exported: Export) -> Job:
    found = cache.chosen_for(scene)
    placement = cache.placement_of(scene) | {"record": exported.record}
    placement |= {"names": exported.names} if exported.names else {}
    # Without `with_bake`, the cache keeps any whitewater that it has.
    made = found.placement(scene).get("whitewater", {})
    with_bake = scene.undine.whitewater.with_bake
    placement["whitewater"] = exported.whitewater_record if with_bake else made
    return start("run", found, found.job_folder / "job.json", placement)
