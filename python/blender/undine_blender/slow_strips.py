"""Slows the artist's own NLA strips.

Each track is muted, and a copy just above it plays the same actions with keyed time and influence.
Nothing else about the original changes, so removing the copy and unmuting undoes it.
"""

import math
from typing import Any

from .actions import SLOW_TRACK, set_lines
from .pace import Pace

COPY = f"{SLOW_TRACK}: "  # Starts the name of a copied track, which the original's name ends.
# Frames in which a repeat jumps back to its start. Blender merges keyframes under 0.01 apart.
JUMP = 0.02
# A copy takes these as they are.
KEPT = ("action_frame_start", "action_frame_end", "blend_type", "extrapolation", "mute")
TIMING = ("frame_start", "frame_end", "scale", "repeat", "use_reverse", "blend_in", "blend_out")


def _is_own(track: Any) -> bool:
    return not track.name.startswith(SLOW_TRACK)


def _playing(animation: Any) -> list[Any]:
    tracks = animation.nla_tracks if animation.use_nla else ()
    return [track for track in tracks if _is_own(track) and track.strips and not track.mute]


def can_be_slowed(animation: Any) -> bool:
    """Blender's Python can make no transition, meta strip or copy of a strip's modifier."""
    return all(
        not track.is_solo and strip.type == "CLIP" and not strip.modifiers
        for track in _playing(animation)
        for strip in track.strips
    )


def described(animation: Any) -> list[Any]:
    """All that the copies are made from, but for the shapes of keyed controls."""
    return [
        (track.mute, *(getattr(strip, name) for name in ("action", *KEPT, *TIMING)))
        for track in filter(_is_own, animation.nla_tracks)
        for strip in track.strips
    ]


def _cycles(strip: Any, frame: float) -> float:
    """How often the strip has played its action by that frame of animation."""
    length = (strip.action_frame_end - strip.action_frame_start) * strip.scale
    return float((frame - strip.frame_start) / (length or 1))


def _action_frame(strip: Any, frame: float) -> float:
    if strip.use_animated_time:
        return float(strip.fcurves.find("strip_time").evaluate(frame))
    cycles = _cycles(strip, frame)
    ends_whole = frame > strip.frame_end - 1e-4 and abs(cycles - round(cycles)) < 1e-4
    share = 1 if ends_whole else max(cycles - math.floor(cycles + 1e-5), 0)
    share = 1 - share if strip.use_reverse else share
    first, last = strip.action_frame_start, strip.action_frame_end
    return float(first + share * (last - first))


def _influence(strip: Any, frame: float) -> float:
    if strip.use_animated_influence:
        return float(strip.fcurves.find("influence").evaluate(frame))
    fades = (
        (frame - strip.frame_start, strip.blend_in),
        (strip.frame_end - frame, strip.blend_out),
    )
    return float(min([1, *(max(gone, 0) / length for gone, length in fades if length)]))


def _copy(strip: Any, track: Any, pace: Pace, first: int) -> None:
    """Strips must be copied from left to right, since each is made beyond the last."""

    def playing(frame: float) -> float:
        return first + pace.frame_showing(frame - first)

    start, end = playing(strip.frame_start), playing(strip.frame_end)
    made = track.strips.new(strip.name, math.ceil(start) + 1, strip.action)
    if getattr(strip, "action_slot", None):
        made.action_slot = strip.action_slot
    made.use_sync_length = False
    made.action_frame_end = max(made.action_frame_end, strip.action_frame_end)
    for name in KEPT:
        setattr(made, name, getattr(strip, name))
    made.frame_start, made.frame_end = start, end
    made.use_animated_time = made.use_animated_influence = True
    made.use_animated_time_cyclic = strip.use_animated_time and strip.use_animated_time_cyclic

    # Time and influence are linear between these frames.
    cycles = _cycles(strip, strip.frame_end)
    span = (strip.frame_end - strip.frame_start) / cycles
    jumps = [playing(strip.frame_start + k * span) for k in range(1, math.ceil(cycles - 1e-4))]
    bends = [start, end, *jumps, *(jump - JUMP for jump in jumps)]
    fades = [
        playing(strip.frame_start + strip.blend_in),
        playing(strip.frame_end - strip.blend_out),
    ]
    frames = list(bends)
    for frame in [*fades, *range(first, first + len(pace.reached))]:
        if start < frame < end and all(abs(frame - bend) > JUMP for bend in bends):
            frames.append(frame)
    shown = [(frame, first + pace.animation_frame(frame - first)) for frame in sorted(set(frames))]
    for path, value in (("strip_time", _action_frame), ("influence", _influence)):
        set_lines(made.fcurves.find(path), [(frame, value(strip, at)) for frame, at in shown])


def put_back(animation: Any) -> None:
    tracks = list(animation.nla_tracks)
    for below, track in zip([None, *tracks], tracks, strict=False):
        if track.name.startswith(COPY):
            # The original may have been renamed.
            original = animation.nla_tracks.get(track.name.removeprefix(COPY), below)
            if original is not None:
                original.mute = False
    for track in [track for track in tracks if track.name.startswith(COPY)]:
        animation.nla_tracks.remove(track)


def slow(animation: Any, pace: Pace, first: int) -> None:
    """`first` is the bake's first frame. Any earlier copies must have been put back."""
    for track in _playing(animation) if can_be_slowed(animation) else ():
        made = animation.nla_tracks.new(prev=track)
        made.name, track.mute = COPY + track.name, True
        for strip in track.strips:
            if strip.action is not None:
                _copy(strip, made, pace, first)
