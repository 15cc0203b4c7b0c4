"""Errors, in per cent, and the statistics that the cases take of particles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from validation.bake import Array


def relative_error(value: float, reference: float) -> float:
    return 100 * abs(value / reference - 1)


def rms_error(values: Array, reference: Array, scale: float) -> float:
    return 100 * float(np.sqrt(np.mean((values - reference) ** 2))) / scale


def bin_means(x: Array, width: float, *values: Array) -> tuple[Array, ...]:
    """The means of `x` and of each of `values`, in the bins of `x` that hold anything."""
    _, bins, counts = np.unique(np.floor(x / width), return_inverse=True, return_counts=True)
    return tuple(np.bincount(bins, column) / counts for column in (x, *values))


def observed_order(sizes: Sequence[float], errors: Sequence[float]) -> float | None:
    """The least-squares slope of log error against log size, if there is one."""
    if len(set(sizes)) < 2 or not all(0 < error < np.inf for error in errors):
        return None
    return float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])


def damped_wave(signal: Array, interval: float, lag: int) -> tuple[float, float]:
    """The period of a damped wave about any mean, and the share of amplitude that a period keeps.

    Prony's method: samples `lag` apart obey a linear recurrence, whose roots give both. It is best
    conditioned when the lag is near a quarter of the period.
    """
    before, now, after = signal[: -2 * lag], signal[lag:-lag], signal[2 * lag :]
    terms = np.column_stack([now, before, np.ones_like(now)])
    first, second, _ = np.linalg.lstsq(terms, after, rcond=None)[0]
    root = complex(np.roots([1, -first, -second])[0])
    if root.imag == 0:
        return np.nan, np.nan
    lags_in_a_period = 2 * np.pi / abs(float(np.angle(root)))
    return lags_in_a_period * lag * interval, abs(root) ** lags_in_a_period
