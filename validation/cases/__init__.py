"""The cases. Each module here is a family of them, and lists its own in `CASES`."""

from __future__ import annotations

import importlib
import pkgutil

from validation.case import Case


def all_cases() -> dict[str, Case]:
    cases: dict[str, Case] = {}
    for module in pkgutil.iter_modules(__path__):
        for case in importlib.import_module(f"{__name__}.{module.name}").CASES:
            if cases.setdefault(case.name, case) is not case:
                raise ValueError(f"two cases are named {case.name}")
    return cases
