"""Has the scene's own animation follow *Speed*, so that it stays in step with the liquid.

Each action is moved to an NLA strip whose time is keyed, which any Blender can render. The action
itself is not changed, and is put back once the speed is 1 again. `slow_strips` does as much for
the strips that the artist made.
"""

import zlib
from collections.abc import Iterator
from typing import Any

from . import pace, slow_strips
from .actions import SLOW_TRACK, set_lines, slow_strip
from .bodies import MARK as BODY

STAMP = "undine_pace"  # On a scene: a digest of what its strips were made from.
FRAMES_BEYOND = 10_000  # A strip reaches this far past both ends of the range, at full speed.


def _animated(scene: Any) -> Iterator[tuple[Any, bool]]:
    """The data with animation that can be edited, and whether each is to be slowed."""
    for source in scene.objects:
        for owner in (source, source.data, getattr(source.data, "shape_keys", None)):
            if owner is None or not getattr(owner, "animation_data", None):
                continue
            is_editable = owner.library is None and not owner.animation_data.use_tweak_mode
            # A floating body's copy is keyed at the frames that play.
            if is_editable and BODY not in source:
                yield owner, source.undine.follows_speed


def _slow(owner: Any, points: list[tuple[float, float]]) -> None:
    animation, strip = owner.animation_data, slow_strip(owner)
    if strip is None and animation.action is None:
        return
    if strip is None:
        track = animation.nla_tracks.new()
        track.name = SLOW_TRACK
        strip = track.strips.new(animation.action.name, 0, animation.action)
        if getattr(animation, "action_slot", None):
            strip.action_slot = animation.action_slot
        strip.blend_type, strip.extrapolation = animation.action_blend_type, "HOLD"
        strip.use_sync_length, strip.use_animated_time = False, True
        animation.action = None
    strip.frame_end = max(strip.frame_end, points[-1][0])
    strip.frame_start = points[0][0]
    set_lines(strip.fcurves.find("strip_time"), points)


def _put_back(owner: Any) -> None:
    animation, strip = owner.animation_data, slow_strip(owner)
    if strip is None:
        return
    if animation.action is not None:
        # The artist has keyed a new action over the strip, which therefore stays, at full speed.
        set_lines(
            strip.fcurves.find("strip_time"), [(f, f) for f in (strip.frame_start, strip.frame_end)]
        )
    else:
        action, slot = strip.action, getattr(strip, "action_slot", None)
        animation.nla_tracks.remove(animation.nla_tracks[SLOW_TRACK])
        animation.action = action
        if slot:
            animation.action_slot = slot


def _stamp(scene: Any, first: int, found: pace.Pace | None) -> str:
    exempt = [source.name_full for source in scene.objects if not source.undine.follows_speed]
    strips = [row for o, _ in _animated(scene) for row in slow_strips.described(o.animation_data)]
    made_from = (first, found and found.reached, exempt, *strips)
    return f"{zlib.crc32(repr(made_from).encode()):x}"


def follow(scene: Any, first: int, *, anew: bool = False) -> None:
    """Acts only on a change of speed or strips, or `anew`, so no action moves as it is keyed."""
    found = pace.of_scene(scene, first)
    if found is None and STAMP not in scene:
        return
    if scene.get(STAMP) == _stamp(scene, first, found) and not anew:
        return
    points = []
    if found is not None:
        frames = [-FRAMES_BEYOND, *range(len(found.reached)), len(found.reached) + FRAMES_BEYOND]
        points = [(first + frame + 0.0, first + found.animation_frame(frame)) for frame in frames]
    for owner, is_slowed in _animated(scene):
        slow_strips.put_back(owner.animation_data)
        if found is not None and is_slowed:
            slow_strips.slow(owner.animation_data, found, first)
            _slow(owner, points)
        else:
            _put_back(owner)
        owner.update_tag()
    if found is None:
        del scene[STAMP]
    else:
        scene[STAMP] = _stamp(scene, first, found)


def left_at_full_speed(scene: Any) -> list[str]:
    """The names of the data whose NLA strips should be slowed, and cannot be."""
    slowed = (owner for owner, is_slowed in _animated(scene) if is_slowed)
    return [owner.name for owner in slowed if not slow_strips.can_be_slowed(owner.animation_data)]
