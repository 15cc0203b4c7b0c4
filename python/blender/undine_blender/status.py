"""The parts of the panels that report on a job and on a cache."""

from typing import Any

from . import cache, jobs, playback, state
from .widgets import figure, length_text, paragraph

DOING = {"run": "Baking", "mesh": "Meshing", "whitewater": "Whitewater:", "clear": "Clearing"}
SLOWEST_STAGES = 10


def buttons(layout: Any) -> None:
    row = layout.row(align=True)
    row.scale_y = 1.4
    if job := jobs.running():
        row.operator("undine.unpause" if job.paused else "undine.pause")
        row.operator("undine.stop")
        row.operator("undine.cancel")
    else:
        row.operator("undine.run", icon="PLAY")
        row.operator("undine.resume")
        row.operator("undine.clear")
        layout.operator("undine.mesh")


def _duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _bar(layout: Any, job: jobs.Job) -> None:
    doing = "Stopping at" if job.stopping else "Paused at" if job.paused else DOING[job.task]
    text = f"{doing} {job.frame + 1} of {job.last + 1}" if job.frame >= 0 else "Starting"
    if (left := job.seconds_left()) is not None:
        text += f", {_duration_text(left)} left"
    share = (job.frame + 1) / (job.last + 1)
    if hasattr(layout, "progress"):
        layout.progress(text=text, factor=share)
    else:
        layout.label(text=f"{share:.0%}  {text}", icon="TIME")


def confirmation(plan: dict[str, Any]) -> str:
    """What the driver said that it runs."""
    lines = [f"Driver: {plan['quality']} quality, {length_text(plan['voxel_size'])} voxels"]
    for entry in plan["presets"]:
        changed = ", ".join(change["key"].replace("_", " ") for change in entry["changes"])
        words = f"with other {changed}" if changed else "unchanged"
        lines.append(f"{entry['liquid']} is {entry['preset']}, {words}")
    return "\n".join(lines)


def progress(layout: Any, scene: Any) -> None:
    found, job = cache.of(scene), jobs.latest
    if state.now.exporting:
        paragraph(layout, f"{state.now.exporting}; Esc cancels", "TIME")
    elif job is not None and job.running:
        _bar(layout, job)
    elif found is not None and found.stats():
        first = found.placement(scene)["first_frame"]
        layout.label(text=f"Baked frames {first} to {first + len(found.stats()) - 1}", icon="FILE")
    elif state.now.problem:
        paragraph(layout, state.now.problem, "INFO")
    else:
        layout.label(text=f"No {scene.undine.quality} frames yet", icon="INFO")
    if job is not None and job.cache == found:
        if job.error:
            box = layout.box()
            box.alert = True
            paragraph(box, job.error, "CANCEL")
            if job.task == "run" and job.resumable:
                box.operator("undine.resume", text="Resume from the Last Checkpoint")
        elif job.plan:
            paragraph(layout, confirmation(job.plan), "CHECKMARK")
        for warning in job.warnings:
            paragraph(layout, warning, "ERROR")
    for notice in state.now.notices:
        paragraph(layout, notice, "ERROR")


def frame_figures(layout: Any, scene: Any) -> None:
    found = cache.of(scene)
    rows = found.stats() if found else []
    frame = playback.frame_in_cache(scene, found) if found else -1
    if not 0 <= frame < len(rows):
        layout.label(text=f"Frame {scene.frame_current} is not baked", icon="INFO")
        return
    row = rows[frame]
    figure(layout, "Particles", f"{row['particles']:,}")
    figure(layout, "Volume", f"{row['volume']:.4g} m³")
    figure(layout, "Substeps", str(row["substeps"]))
    figure(layout, "CFL", f"{row['cfl']:.2f}")
    figure(layout, "Top Speed", f"{row['max_speed']:.3g} m/s")
    figure(layout, "Residual", f"{row['residual']:.2e}")
    figure(layout, "Divergence", f"{row['divergence']:.2e} /s")
    figure(layout, "Iterations", f"{row['pressure_iterations']:.1f}")
    figure(layout, "Viscosity", row["viscosity_mode"])
    if contacts := row.get("contacts"):  # An older cache has none.
        figure(layout, "On Colliders", f"{contacts['touching']:,}")
        figure(layout, "Trapped", f"{contacts['trapped']:,}")
    figure(layout, "Bricks", f"{row['bricks']:,}")
    for reason, count in row["bricks_by_reason"].items():
        if count:
            figure(layout, f"For {reason.replace('_', ' ')}", f"{count:,}")
    figure(layout, "Retries", str(row["retries"]))
    paragraph(layout, f"Route: {row['route']}")
    if route := row.get("viscosity_route"):
        paragraph(layout, f"Viscous route: {route}")
    if row["route_reason"]:
        paragraph(layout, row["route_reason"], "INFO")
    for event in row["events"]:
        paragraph(layout, event["message"], "INFO" if event["severity"] == "note" else "ERROR")
    layout.separator()
    times = sorted(row["stage_times"].items(), key=lambda item: -item[1])
    figure(layout, "All Stages", f"{1000 * sum(seconds for _, seconds in times):.1f} ms")
    for stage, seconds in times[:SLOWEST_STAGES]:
        figure(layout, stage, f"{1000 * seconds:.1f} ms")
