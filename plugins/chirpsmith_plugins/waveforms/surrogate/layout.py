"""Where a waveform is sampled, and the post-Newtonian form that the networks correct.

Units are those of the total mass, and `ratio` is the heavier mass over the lighter. All here is
plain arithmetic, so NumPy, torch and the compiled kernels share it: a source is scalars, or
columns shaped (sources, 1). A curve's amplitude is `scale * learnt`, and its phase is
`baseline + learnt / eta`.
"""

from math import pi
from typing import Any

import numpy as np

from chirpsmith.gw.compiling import jitable

Shape = tuple[Any, Any, Any]
"""The mass ratio, and the heavier and the lighter body's spin."""

NODES = 256
RANK = 24
"""How many basis vectors span a curve."""
WIDTH = 32
"""Of a bank's hidden layers."""
OFFSET_ORDERS = 4
OFFSET_TERMS = 1 + 8 * OFFSET_ORDERS
_STEPS = np.linspace(0, 1, NODES)
_LATE_SPAN = 0.6
WARPS = np.array(
    [
        np.expm1(1.2 * _STEPS) / np.expm1(1.2),
        _LATE_SPAN * _STEPS[::-1],
        np.maximum(2 * _STEPS[::-1] - 1, 0) ** 2,
    ]
)
"""How nodes are spread: in frequency; in time, evenly through the merger; and before that."""
_POLE = 200.0  # the time at which the inspiral's form would diverge, well after the last node
_LAST_TIME = 140.0
_MERGER = (190, 220)  # nodes


@jitable
def symmetric_ratio(ratio: Any) -> Any:
    return ratio / (1 + ratio) ** 2


@jitable
def _spin_orbit(ratio: Any, spin1: Any, spin2: Any) -> Any:
    """The 1.5PN coefficient, tail included."""
    own = (ratio * ratio * spin1 + spin2) / (1 + ratio) ** 2
    return 113 / 12 * own + 25 / 4 * symmetric_ratio(ratio) * (spin1 + spin2) - 4 * pi


@jitable
def lowest_speed(ratio: Any, lowest: float) -> Any:
    """The orbital speed at the first node. `lowest` is the lighter mass times the frequency."""
    return (0.99 * pi * lowest * (1 + ratio)) ** (1 / 3)


@jitable
def time_to_merger(ratio: Any, spin1: Any, spin2: Any, speed: Any) -> Any:
    """From this orbital speed, to 2PN order."""
    eta = symmetric_ratio(ratio)
    second = 3058673 / 508032 + 5429 / 504 * eta + 617 / 72 * eta * eta
    terms = 743 / 252 + 11 / 3 * eta + speed * (1.6 * _spin_orbit(ratio, spin1, spin2))
    return 5 / (256 * eta * speed**8) * (1 + speed**2 * (terms + second * speed**2))


@jitable
def _ringdown_frequency(ratio: Any, spin1: Any, spin2: Any) -> Any:
    """A rough guess, which only has to be smooth."""
    eta, spin = symmetric_ratio(ratio), (ratio * ratio * spin1 + spin2) / (1 + ratio * ratio)
    orbit = 3.464 - 3.517 * eta + 2.576 * eta * eta
    final = spin + eta * (orbit + spin * (0.454 * eta - 0.123 * spin - 2.89))
    return (1.525 - 1.157 * (1 - final) ** 0.129) / (2 * pi)


@jitable
def frequency_nodes(ratio: Any, spin1: Any, spin2: Any, lowest: float, warps: Any) -> Any:
    """The nodes, scale and baseline of the face-on spectrum, up to where ringdown has died."""
    eta, first = symmetric_ratio(ratio), lowest_speed(ratio, lowest)
    last = (pi * (_ringdown_frequency(ratio, spin1, spin2) + 0.08)) ** (1 / 3)
    v = first + (last - first) * warps[0]
    w = 1 / v
    leading, one = -3 / (128 * eta), 3715 / 756 + 55 / 9 * eta
    tail = 4 * _spin_orbit(ratio, spin1, spin2)
    two = 15293365 / 508032 + 27145 / 504 * eta + 3085 / 72 * eta * eta
    baseline = leading * w * (two + w * (tail + w * (one + w * w)))
    # The Newtonian power is 3.5. The networks learn the half that would cost a root at each node.
    return v * v * v * (1 / pi), eta**0.5 * w * w * w * w, baseline


@jitable
def merger_time(frequencies: Any, phase: Any) -> Any:
    """When a spectrum nears its ringdown. LAL's time zero can be 80 masses from that."""
    rise, run = phase.T[_MERGER[1]] - phase.T[_MERGER[0]], frequencies.T
    return -rise / (2 * pi * (run[_MERGER[1]] - run[_MERGER[0]]))


@jitable
def time_nodes(ratio: Any, spin1: Any, spin2: Any, lowest: float, warps: Any) -> Any:
    """The nodes, counted from `merger_time`, scale and baseline of plus + i cross, face on."""
    eta = symmetric_ratio(ratio)
    longest = 1.05 * time_to_merger(ratio, spin1, spin2, lowest_speed(ratio, lowest))
    first, last = (longest + _POLE) ** 0.125, (_POLE - _LAST_TIME) ** 0.125
    y = last + warps[1] + (first - last - _LATE_SPAN) * warps[2]
    square = y * y
    x = y * (eta / 5) ** 0.125
    leading, one = -2 / eta, 3715 / 8064 + 55 / 96 * eta
    tail = 3 / 16 * _spin_orbit(ratio, spin1, spin2)
    baseline = leading * x * x * (tail + x * (one + x * x))
    return _POLE - square * square * square * square, eta / (x * x), baseline


@jitable
def inputs(log_ratio: Any, spin1: Any, spin2: Any, log_max_ratio: float, max_spin: float) -> Any:
    """What the networks see, each from -1 to 1."""
    return 2 * log_ratio / log_max_ratio - 1, spin1 / max_spin, spin2 / max_spin


@jitable
def cubic_slope(a: Any, b: Any, c: Any, first: Any, second: Any, third: Any) -> Any:
    """Of Newton's cubic with these divided differences, `a`, `b` and `c` past its first nodes."""
    return first + (a + b) * second + (a * b + b * c + a * c) * third


@jitable
def phase_offset(ratio: Any, spin1: Any, spin2: Any, frequency: Any, terms: Any) -> Any:
    """What LAL's phase convention adds at its reference `frequency`, linear in `OFFSET_TERMS`."""
    v, eta = (pi * frequency) ** (1 / 3), symmetric_ratio(ratio)
    a, b = ratio * spin1 / (1 + ratio), spin2 / (1 + ratio)
    offset, power = terms[0] + 0 * v, v
    for order in range(OFFSET_ORDERS):
        c = terms[1 + 8 * order :]
        spins = a * (c[3] + c[5] * eta + c[7] * a) + b * (c[4] + c[6] * eta)
        offset, power = offset + power * (c[0] + c[1] * eta + c[2] / eta + spins), power * v * v
    return offset
