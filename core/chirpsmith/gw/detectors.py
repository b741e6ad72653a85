"""How a detector on the Earth responds to a passing wave. The geometry is LAL's."""

from typing import Any

import numpy as np

from chirpsmith.errors import DataError
from chirpsmith.gw.strain import Floats

LIGHT_SPEED = 299_792_458.0
_SIDEREAL_DAY_SECONDS = 86_164.0905


def _site(detector: str) -> Any:
    import lal

    if detector not in lal.cached_detector_by_prefix:
        raise DataError(f"LAL knows no detector named {detector}.")
    return lal.cached_detector_by_prefix[detector]


def geometry(detector: str) -> tuple[Floats, Floats]:
    """A detector's response tensor, and its place in light seconds, in the Earth's frame."""
    site = _site(detector)
    return site.response, site.location / LIGHT_SPEED


def light_travel_time(first: str, second: str) -> float:
    """The longest delay between two detectors, in seconds."""
    return float(np.linalg.norm(_site(first).location - _site(second).location) / LIGHT_SPEED)


def sidereal_angle(times: Floats) -> Floats:
    """Greenwich mean sidereal time at each GPS time, in radians."""
    import lal

    return np.array([lal.GreenwichMeanSiderealTime(float(time)) for time in times])


def sidereal_angle_near(gps: float, times: Floats) -> Floats:
    """The same, far more quickly, for many times within hours of `gps`."""
    return sidereal_angle(np.array([gps])) + 2 * np.pi * (times - gps) / _SIDEREAL_DAY_SECONDS


def response(
    detector: str, longitude: Floats, dec: Floats, polarization: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each source's plus and cross antenna factors, and its delay after the geocentre in seconds.

    `longitude` is right ascension less `sidereal_angle`. Angles are in radians.
    """
    site = _site(detector)
    cos, sin = np.cos(longitude), np.sin(longitude)
    towards = np.stack([np.cos(dec) * cos, np.cos(dec) * sin, np.sin(dec)])
    west = np.stack([sin, -cos, np.zeros_like(cos)])
    north = np.cross(west, towards, axis=0)
    x = west * np.cos(polarization) + north * np.sin(polarization)
    y = north * np.cos(polarization) - west * np.sin(polarization)
    arm_x, arm_y = site.response @ x, site.response @ y
    plus, cross = (x * arm_x - y * arm_y).sum(axis=0), (x * arm_y + y * arm_x).sum(axis=0)
    return plus, cross, -(site.location @ towards) / LIGHT_SPEED
