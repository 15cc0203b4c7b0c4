"""Runs the `undine` command, and reads what it leaves."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Scene = dict[str, Any]


class CommandError(Exception):
    """The command failed. The message is its own."""


@dataclass(frozen=True)
class Particles:
    """A row of three for each particle, in m and m/s."""

    position: Array
    velocity: Array


def read_ply(path: Path) -> Particles:
    header, _, body = path.read_bytes().partition(b"end_header\n")
    types = {"float": "<f4", "double": "<f8"}
    words = [line.split() for line in header.decode().splitlines() if line.startswith("property")]
    rows = np.frombuffer(body, dtype=[(name, types[kind]) for _, kind, name in words])
    position, velocity = (
        np.column_stack([rows[prefix + axis] for axis in "xyz"]).astype(float)
        for prefix in ("", "v")
    )
    return Particles(position, velocity)


def read_columns(path: Path) -> dict[str, Array]:
    """A CSV file of numbers under a row of plain names."""
    with path.open(encoding="utf-8") as file:
        names = file.readline().strip().split(",")
        values = np.loadtxt(file, delimiter=",", ndmin=2).reshape(-1, len(names))
    return dict(zip(names, values.T, strict=True))


def call(program: Path, *words: object) -> None:
    done = subprocess.run(
        [program, *map(str, words)], capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode != 0:
        last_words = done.stderr.strip().rpartition("\n")[2]
        raise CommandError(last_words or f"undine ended with status {done.returncode}")


class Bake:
    """A finished cache. `scene` is as it was resolved, with every default filled in."""

    def __init__(self, program: Path, cache: Path) -> None:
        self._program = program
        self._cache = cache
        self.scene: Scene = json.loads((cache / "cache.json").read_text("utf-8"))["scene"]
        lines = (cache / "stats.jsonl").read_text("utf-8").splitlines()
        self.stats: list[dict[str, Any]] = [json.loads(line) for line in lines]
        self.times: Array = np.array([row["time"] for row in self.stats], dtype=float)
        self.last_frame = len(self.stats) - 1
        self.cell_size: float = 1 / self.scene["domain"]["voxels_per_meter"]

    def particles(self, frame: int) -> Particles:
        path = self._export("ply", frame) / f"particles_{frame:04}.ply"
        particles = read_ply(path)
        path.unlink()
        return particles

    def probes(self) -> dict[str, Array]:
        """Each column of probes.csv, with a value for each frame."""
        return read_columns(self._cache / "probes.csv")

    def export_fields(self, frame: int) -> Path:
        """A CSV file of the grid fields that the scene's `output.fields` asked for."""
        return self._export("csv", frame) / f"fields_{frame:04}.csv"

    def _export(self, kind: str, frame: int) -> Path:
        folder = self._cache / "export"
        options = ("--format", kind, "--frames", frame, "--out", folder)
        call(self._program, "export", self._cache, *options)
        return folder
