"""The suite's command line."""

from __future__ import annotations

import argparse
import math
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from validation.case import Case
from validation.lines import Line
from validation.runs import FIELDS

BUILD = Path(__file__).resolve().parents[1] / "build"


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return float(text)


def line(text: str) -> Line:
    ends = [tuple(map(float, end.split(","))) for end in text.split(":")]
    if [len(end) for end in ends] != [3, 3] or not all(0 <= x <= 1 for end in ends for x in end):
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,Z:X,Y,Z with each from 0 to 1")
    return Line(*ends)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev validate",
        description="Compares Undine with exact solutions, asymptotic laws and experiments. "
        "The exit status is 1 if a case fails, and 2 if the command line is wrong.",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="all of them by default")
    add("--list", action="store_true", help="describe the cases, and run nothing")
    add("--quick", action="store_true", help="only the coarsest resolutions")
    add("--jobs", type=count, default=core_count(), metavar="N", help="runs at a time")
    add("--undine", default=str(BUILD / "bin" / "undine"), metavar="PATH", help="the command")

    add = parser.add_argument_group("solver").add_argument
    add("--mode", help="numerics.viscosity_mode; auto by default")
    add("--precision", choices=("double", "float"), default="double")
    add("--backend", choices=("cpu", "cuda"), default="cpu")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="as for undine run")
    add("--allow", action="append", default=[], metavar="EVENT", help="let this event bind")

    add = parser.add_argument_group(
        "sweeps", "One of these may have several values, while the others are held."
    ).add_argument
    add("--cells", type=count, nargs="+", default=[], metavar="N", help="across the case's length")
    add("--step", type=number, nargs="+", default=[], metavar="SECONDS")
    add("--regularization", type=number, nargs="+", default=[], metavar="RATE", help="1/s")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, default=BUILD / "validation", metavar="DIR", help="build/validation")
    add("--fields", nargs="+", choices=FIELDS, default=[], metavar="FIELD", help=", ".join(FIELDS))
    add(
        "--line",
        type=line,
        action="append",
        default=[],
        metavar="X,Y,Z:X,Y,Z",
        help="sample the fields between two points, given as shares of the domain",
    )
    add("--keep", action="store_true", help="keep each run's cache")
    return parser


def parse(words: Sequence[str] | None, cases: Mapping[str, Case]) -> argparse.Namespace:
    """Exits with status 2 on a mistake."""
    parser = make_parser()
    options = parser.parse_args(words)
    for name in options.cases:
        if name not in cases:
            parser.error(f"there is no case {name!r}; the cases are {', '.join(cases)}")
    if sum(len(values) > 1 for values in (options.cells, options.step, options.regularization)) > 1:
        parser.error("only one of --cells, --step and --regularization may have several values")
    if options.regularization:
        for name in options.cases or cases:
            if "rheology" not in cases[name].scene(cases[name].cells[0]).get("liquid", {}):
                parser.error(f"--regularization does nothing to {name}, which is Newtonian")
    if not options.list and shutil.which(options.undine) is None:
        parser.error(f"{options.undine} is not a program; build it with ./dev build")
    return options
