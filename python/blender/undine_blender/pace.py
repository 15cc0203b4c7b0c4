"""How the frames that play map to frames of animation, and to those of a cache.

Frames here are counted from the bake's first. *Speed* is read at each frame and is linear in
between, as the solver's `time.speed` is.
"""

import bisect
import itertools
import math
from dataclasses import dataclass
from typing import Any

from .actions import curves_of
from .properties import frame_range
from .values import short

SPEED = "undine.time.speed"


def _read(table: list[float], place: float) -> float:
    """Interpolates a table that has an entry for each whole place. Beyond it, the slope is 1."""
    if place <= 0 or place >= len(table) - 1:
        end = 0 if place <= 0 else len(table) - 1
        return table[end] + place - end
    whole = int(place)
    return table[whole] + (place - whole) * (table[whole + 1] - table[whole])


class Pace:
    def __init__(self, speeds: list[float]) -> None:
        steps = ((before + after) / 2 for before, after in itertools.pairwise(speeds))
        self.reached = [0.0, *itertools.accumulate(steps)]  # The animation's frame at each frame.

    def animation_frame(self, frame: float) -> float:
        return _read(self.reached, frame)

    def frames_reached(self, frames: int) -> int:
        """The frames of animation that so many frames of playback use."""
        return math.ceil(self.animation_frame(frames) - 1e-6)

    def frame_showing(self, animation_frame: float) -> float:
        """The first, if the animation stands still there."""
        after = bisect.bisect_left(self.reached, animation_frame - 1e-9)
        if after in (0, len(self.reached)):
            end = max(after - 1, 0)
            return end + animation_frame - self.reached[end]
        low, high = self.reached[after - 1 : after + 1]
        return after - 1 + min((animation_frame - low) / (high - low), 1)


def of_scene(scene: Any, first: int) -> Pace | None:
    """None at full speed. `first` is the bake's first frame in the scene."""
    frames = range(first, max(first, frame_range(scene)[1], scene.frame_end) + 1)
    curve = next((c for c in curves_of(scene) if c.data_path == SPEED and not c.mute), None)
    if curve is None:
        speed = short(scene.undine.time.speed)
        return None if speed == 1 else Pace([speed] * len(frames))
    most = scene.undine.time.bl_rna.properties["speed"].hard_max
    speeds = [short(min(max(curve.evaluate(frame), 0), most)) for frame in frames]
    return None if set(speeds) == {1} else Pace(speeds)


def of_bake(time: dict[str, Any]) -> Pace:
    """`time` is the `[time]` of a cache's scene."""
    speed, frames = time.get("speed", 1), range(time["frames"] + 1)
    if not isinstance(speed, dict):
        return Pace([speed] * len(frames))
    places = [key["time"] * time["fps"] for key in speed["keyframes"]]
    values = [key["value"] for key in speed["keyframes"]]

    def at(frame: int) -> float:
        after = bisect.bisect_right(places, frame)
        if after in (0, len(places)):
            return float(values[max(after - 1, 0)])
        share = (frame - places[after - 1]) / (places[after] - places[after - 1])
        return float(values[after - 1] + share * (values[after] - values[after - 1]))

    return Pace([at(frame) for frame in frames])


@dataclass(frozen=True)
class Retiming:
    """Plays a cache at another speed than it was baked at."""

    baked: Pace
    now: Pace

    def baked_frame(self, frame: float) -> float:
        """It may lie between two of the cache's."""
        whole = range(int(frame), int(frame) + 2)
        places = [self.baked.frame_showing(self.now.animation_frame(k)) for k in whole]
        return _read(places, frame - whole[0]) if frame > 0 else frame

    def frame_showing(self, baked_frame: float) -> float:
        return self.now.frame_showing(self.baked.animation_frame(baked_frame))

    def table(self) -> tuple[float, ...]:
        """The baked frame at each frame that plays."""
        return tuple(map(self.baked_frame, range(len(self.now.reached))))


def retiming(scene: Any, first: int, baked_time: dict[str, Any] | None) -> Retiming | None:
    """None if the scene plays at the speed of its bake, whose `[time]` is `baked_time`."""
    now = of_scene(scene, first)
    if baked_time is None or (now is None and baked_time.get("speed", 1) == 1):
        return None
    baked = of_bake(baked_time)
    now = now or Pace([1.0] * (max(frame_range(scene)[1], scene.frame_end) - first + 1))
    is_same = all(abs(a - b) < 1e-4 for a, b in zip(baked.reached, now.reached, strict=False))
    return None if is_same else Retiming(baked, now)
