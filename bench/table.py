"""Measures the first table of docs/performance.md, each figure beside its peer in the same run."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import hypre
from passes import ROOT, call, seconds
from shots import SHOTS

Rows = Iterator[tuple[str, str]]
Point = tuple[float, float, float]
REPEATS = 3


@dataclass(frozen=True)
class Case:
    """A box of liquid in a tank, with `cells` along its longest side."""

    tank: Point
    low: Point
    high: Point
    cells: int
    frames: int
    viscosity: float = 0
    mesh: bool = False


DAM = Case((2, 1, 1), (0, 0, 0), (0.6, 1, 0.6), 128, 8)
HONEY = Case((0.4, 0.4, 0.4), (0.125, 0.125, 0), (0.275, 0.275, 0.15), 64, 24, 0.01)


@dataclass(frozen=True)
class Cost:
    seconds: float
    substeps: int
    particles: int
    peak_bytes: int

    @property
    def per_particle(self) -> float:
        """In one substep."""
        return self.seconds / self.substeps / self.particles


@dataclass(frozen=True)
class Bench:
    programs: Path
    folder: Path

    def bake(self, case: Case, threads: int = 0, repeats: int = REPEATS) -> Cost:
        scene = {
            "version": 1,
            "time": {"frames": case.frames},
            "domain": {"max": case.tank, "resolution": case.cells},
            "emitter": [{"box": {"min": case.low, "max": case.high}}],
            "liquid": {"viscosity": case.viscosity, "friction": 1} if case.viscosity else {},
            "surface": {"upres": 2},
        }
        return self.bake_scene(scene, threads, repeats)

    def bake_scene(self, scene: dict[str, Any], threads: int = 0, repeats: int = REPEATS) -> Cost:
        """The median of whole commands."""
        file, cache = self.folder / "scene.json", self.folder / "cache"
        file.write_text(json.dumps(scene))
        words = ["run", file, "--out", cache, "--backend", "cpu"]
        words += ["--threads", str(threads)] if threads else []
        costs = []
        for _ in range(repeats):
            shutil.rmtree(cache, ignore_errors=True)
            os.sync()
            start = time.perf_counter()
            command = [str(word) for word in (self.programs / "undine", *words)]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                said = process.stderr.read() if process.stderr else ""
                _, status, usage = os.wait4(process.pid, 0)
            taken = time.perf_counter() - start
            if status != 0:
                sys.exit(said)
            rows = [json.loads(row) for row in (cache / "stats.jsonl").read_text().splitlines()]
            substeps = sum(row["substeps"] for row in rows)
            costs.append(Cost(taken, substeps, rows[-1]["particles"], 1024 * usage.ru_maxrss))
        return sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]

    def kernels(self, name: str, *flags: str) -> dict[str, Any]:
        words = [f"--benchmark_filter={name}", "--benchmark_format=json", *flags]
        report: dict[str, Any] = json.loads(
            subprocess.check_output([self.programs / "bench_kernels", *words])
        )
        return report

    def mantaflow(self, settings: dict[str, Any]) -> dict[str, float]:
        job = Path(tempfile.mkdtemp(dir=self.folder)) / "job.json"
        job.write_text(json.dumps(settings))
        start = [shutil.which("blender") or "blender", "-b", "--factory-startup"]
        script = ["--python-exit-code", "1", "--python", str(ROOT / "bench/mantaflow.py")]
        # Debian's Blender takes the first Python on the PATH for its own.
        environment = {**os.environ, "PATH": "/usr/bin:/bin"}
        done = subprocess.run(
            [*start, *script, "--", str(job)],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)
        cost: dict[str, float] = json.loads(job.with_name("cost.json").read_text())
        return cost


def against(peer: float, own: float) -> str:
    return f"{peer / own:.3g} times ({own:.3g} s against {peer:.3g})"


def water(bench: Bench) -> Rows:
    peer, own = bench.mantaflow(asdict(DAM)), bench.bake(DAM)
    yield "The dam break, against Mantaflow", against(peer["seconds"], own.seconds)
    per_substep = (peer["seconds"] / peer["substeps"], own.seconds / own.substeps)
    yield "The same, per substep", against(*per_substep)


def honey(bench: Bench) -> Rows:
    peer, own = bench.mantaflow(asdict(HONEY)), bench.bake(HONEY)
    yield "Honey, against Mantaflow", against(peer["seconds"], own.seconds)


def shots(bench: Bench) -> Rows:
    for name, make in SHOTS.items():
        shot = make()
        own = bench.bake_scene(shot.as_scene(bench.folder))
        if shot.suits_mantaflow:
            peer = bench.mantaflow(shot.as_job())
            yield f"{name}, against Mantaflow", against(peer["seconds"], own.seconds)
        else:
            yield name, f"{own.seconds:.3g} s for {shot.frames} frames"


def meshing(bench: Bench) -> Rows:
    case = replace(DAM, frames=6, mesh=True)
    peer = bench.mantaflow(asdict(case))["meshing"] / case.frames
    bench.bake(case, repeats=1)
    words = (bench.programs / "undine", "mesh", bench.folder / "cache", "--force")
    own = sorted(seconds(lambda: call(*words)) for _ in range(REPEATS))[REPEATS // 2]
    yield "Meshing a frame, against Mantaflow", against(peer, own / (case.frames + 1))


def pressure(bench: Bench) -> Rows:
    file, cores = bench.folder / "system.txt", os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        report = bench.kernels("pressure_solve", f"--system={file}")
        peers = hypre.quickest(file, float(report["context"]["pressure_tolerance"]))
    finally:
        os.sched_setaffinity(0, cores)
    own = report["benchmarks"][0]["real_time"] / 1000
    for name, peer in peers.items():
        yield f"A pressure solve on one core, against hypre's {name}", against(peer, own)


def threads(bench: Bench) -> Rows:
    """With one thread the cache's writer has the other core, and with two it has none."""
    pairs = [[bench.bake(DAM, count, repeats=1) for count in (1, 2)] for _ in range(3 * REPEATS)]
    one, two = (median(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
    yield "Two threads against one", against(one, two)
    with ThreadPoolExecutor(2) as pool:
        benches = [replace(bench, folder=Path(tempfile.mkdtemp(dir=bench.folder))) for _ in "ab"]
        both = max(pool.map(lambda own: own.bake(DAM, 1, 3 * REPEATS).seconds, benches))
    yield "Two bakes of one thread, at once against in turn", against(2 * one, both)


def serial(bench: Bench) -> Rows:
    for row in bench.kernels("serial_share")["benchmarks"]:
        size = f"{row['particles'] / 1e6:.3g} million particles"
        yield f"All serial work in a substep, with {size}", f"{row['serial_share']:.1%}"


def growth(bench: Bench) -> Rows:
    small = bench.bake(replace(DAM, frames=5))
    for cells, frames in ((256, 5), (520, 2)):
        large = bench.bake(replace(DAM, cells=cells, frames=frames), repeats=1)
        size = f"{large.particles / 1e6:.3g} million particles"
        ratio = large.per_particle / small.per_particle
        yield f"Time per particle and substep, with {size}", f"{ratio:.2f} times the dam break's"
        yield f"Memory, with {size}", f"{large.peak_bytes / large.particles:.0f} bytes a particle"


def main() -> None:
    parts = {
        part.__name__: part
        for part in (water, honey, shots, meshing, pressure, threads, serial, growth)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in parts]:
        parser.error(f"{unknown[0]} is not one of {', '.join(parts)}")
    print("| figure | value |\n|---|---|")
    with tempfile.TemporaryDirectory(dir=options.programs.parent) as folder:
        for name in dict.fromkeys(options.parts or parts):
            for figure, value in parts[name](Bench(options.programs, Path(folder))):
                print(f"| {figure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
