"""The `pipeline` problem in words, for a language model."""

import inspect
import re
from importlib.metadata import version

from chirpsmith.gw.programs import ProgramInput

DESCRIPTION = """\
You are an expert in gravitational-wave data analysis. We are searching for a short, readable \
program that detects merging black holes (7 to 50 solar masses each) in strain from the two LIGO \
detectors, H1 and L1. A signal is a chirp that sweeps up from 20 Hz to a few hundred Hz within 0.2 \
to 10 s, most of it in the last moments. It reaches both detectors within 10 ms, with nearly the \
same shape, and usually with opposite sign. Noise is independent between the detectors. It drifts, \
and holds glitches (blips, tomtes, scattered light, whistles) that are often louder than signals.

Fitness is the distance out to which signals are found at fixed false-alarm rates; higher is \
better. One threshold serves all calls, so a statistic must mean the same in every call. A trigger \
finds a signal if it lies within its own peak_deltat, at most 0.3 s, of the merger. Every trigger \
away from a signal is a false alarm, so report each event once. A program that loses loud signals \
which the starting program finds is rejected."""

KNOWLEDGE = """\
Linear methods on one scale tend to stall. Consider non-linear transforms, thresholds that adapt \
to the local noise, and looking at several time scales at once, for example with wavelets. Robust \
estimators such as the median and MAD resist glitches, and higher-order statistics can tell a \
glitch from a chirp. A real signal is coherent between the detectors. Weigh each step's cost \
against what it adds."""


def interface(given: ProgramInput) -> str:
    band = given.conditioning
    strain = (
        "raw float64 strain, of order 1e-21, with strongly coloured noise"
        if given.input == "raw"
        else f"float32 strain, already whitened from {band.low:g} to {band.high:g} Hz to variance 1"
    )
    return f"""\
Write `pipeline(strain_h1, strain_l1, times)`. The first two arguments are {strain}, at \
{given.rate} Hz, for 12 to {band.chunk_seconds + 12} s. `times` gives each sample's time in \
seconds (float64, from an arbitrary origin). Return `(peak_times, peak_heights, peak_deltat)`: \
three finite, equally long 1-D arrays with each trigger's merger time, its ranking statistic and \
its timing half-width in seconds.

A call should take about a second at most. It has no files, network or other processes. It may \
import NumPy {version("numpy")}, SciPy {version("scipy")} (`scipy.signal.cwt` and `ricker` no \
longer exist) and the fast functions below, with `from chirpsmith_plugins.toolkit import ...`.

{_toolkit_manual(raw=given.input == "raw")}"""


def _toolkit_manual(raw: bool) -> str:
    """Made from the docstrings, so that it cannot fall behind the code."""
    from chirpsmith_plugins import toolkit

    entries = [(toolkit.__doc__ or "").partition("\n\n")[2].replace("\n", " ").strip()]
    for name in toolkit.__all__:
        function = getattr(toolkit, name)
        if inspect.isfunction(function) and (raw or name != "whiten"):
            parameters = inspect.signature(function).parameters.values()
            listed = ", ".join(str(p.replace(annotation=p.empty)) for p in parameters)
            text = re.sub(r"\s+", " ", function.__doc__ or "").strip()
            entries.append(f"- {name}({listed}): {text}")
    return "\n".join(entries)
