"""What the networks learn: an approximant of PyCBC, read off at the nodes."""

import math
from typing import Any, Self

import attrs
import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import map_coordinates

from chirpsmith.errors import SettingsError, unknown_name
from chirpsmith.gw.filters import ramp
from chirpsmith.gw.sources import MPC_SECONDS, SOLAR_MASS_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import layout

STEP = 2.0
"""Between samples, in units of the total mass. Every ringdown is below its Nyquist frequency."""
AFTER = 1000.0
"""How long a padded wave goes on after the merger, in the same units."""
_TOTAL_MASS = 50.0
_PAST_RINGDOWN = 4 * 750  # a bin of the probe below
_AUDIBLE = 2e-3  # of the peak; the phase of anything fainter is noise
_GAUGE_NODE, _STATIONARY_NODE = 140, 30
Complexes = NDArray[np.complex128]


@attrs.frozen
class Signal:
    """A face-on source at 1 Mpc, in units of its total mass, from well below a frequency."""

    wave: Complexes
    """Plus + i cross, `STEP` apart and ending at `AFTER`."""
    spectrum: Complexes
    """Of plus, from zero to the Nyquist frequency."""
    lag: float = 0.0
    """How much later than that each sample is: a fraction of a step."""

    @property
    def times(self) -> Floats:
        return AFTER + STEP * np.arange(-len(self.wave), 0) + self.lag

    @property
    def frequencies(self) -> Floats:
        return np.arange(len(self.spectrum)) / (STEP * len(self.wave))


@attrs.frozen
class Teacher:
    """An approximant, used in the domain that it is written in."""

    approximant: str
    spectral: bool
    rings_down: bool = True
    """False for a model of the inspiral alone, whose spectrum never dies away."""

    @classmethod
    def of(cls, approximant: str) -> Self:
        """Refuses an approximant that does not run, or has more than the dominant mode."""
        from pycbc import waveform

        spectral, timed = waveform.fd_approximants(), waveform.td_approximants()
        if approximant not in {*spectral, *timed}:
            raise unknown_name("approximant", approximant, {*spectral, *timed})
        # PyCBC answers for these in the frequency domain with a reduced model, from a data file.
        borrowed = approximant.startswith("SEOBNR") and "ROM" not in approximant
        teacher = cls(
            approximant, approximant in spectral and not (borrowed and approximant in timed)
        )
        probe = {"mass1": 40.0, "mass2": 10.0, "spin1z": 0.5, "spin2z": -0.3, "f_lower": 20.0}
        face_on, edge_on = (
            teacher.native(probe | {"inclination": angle}, 4.0)[1] for angle in (0, math.pi / 2)
        )
        if not np.allclose(edge_on.real, face_on.real / 2, 0, 0.005 * abs(face_on).max()):
            raise SettingsError(
                f"{approximant} has modes beyond the dominant one, which the surrogate lacks."
            )
        loudness = abs(face_on) * np.arange(len(face_on))
        endless = (
            teacher.spectral and loudness[_PAST_RINGDOWN:].max(initial=0) > 0.1 * loudness.max()
        )
        return attrs.evolve(teacher, rings_down=not endless)

    def native(self, source: dict[str, float], seconds: float) -> tuple[Floats, Complexes]:
        """Frequencies `1 / seconds` apart and plus, or times and plus + i cross, from PyCBC."""
        from pycbc.waveform import get_fd_waveform, get_td_waveform

        step = STEP * (source["mass1"] + source["mass2"]) * SOLAR_MASS_SECONDS
        options: dict[str, Any] = {"approximant": self.approximant, "f_ref": source["f_lower"]}
        options |= source
        try:
            if self.spectral:
                plus, _ = get_fd_waveform(**options, delta_f=1 / seconds, f_final=0.5 / step)
                return np.arange(len(plus)) / seconds, plus.numpy()
            plus, cross = get_td_waveform(**options, delta_t=step)
        except (RuntimeError, ValueError) as error:
            raise SettingsError(f"{self.approximant} cannot make {source}: {error}") from error
        times = float(plus.start_time) + step * np.arange(len(plus))
        return times, plus.numpy() + 1j * cross.numpy()

    def signal(self, shape: layout.Shape, speed: float, total_mass: float = _TOTAL_MASS) -> Signal:
        """The source of this (ratio, spin1, spin2), unspoilt from the orbital `speed` on."""
        ratio, spin1, spin2 = shape
        speed = min(speed, 0.25)  # models that evolve an orbit need some inspiral
        clean, frequency = layout.time_to_merger(*shape, speed), speed**3 / math.pi
        # A chirp has no sharper frequency than the root of its rate, so a fade must be wider.
        start = frequency / (1.04 + 4 * math.sqrt(3 / (8 * clean * frequency)))
        longest = 1.1 * layout.time_to_merger(*shape, (math.pi * start) ** (1 / 3))
        count = 2 * scipy.fft.next_fast_len(int((longest + 4 * AFTER) / STEP / 2), True)
        unit, lighter = total_mass * SOLAR_MASS_SECONDS, total_mass / (1 + ratio)
        source = {"mass1": total_mass - lighter, "mass2": lighter, "f_lower": start / unit}
        grid, made = self.native(source | {"spin1z": spin1, "spin2z": spin2}, count * STEP * unit)
        made = made * (MPC_SECONDS / unit)
        frequencies = np.arange(count // 2) / (count * STEP)
        if self.spectral:
            spectrum = _resized(made, count // 2) / unit
            fade = ramp(frequencies, start, 0.96 * frequency)
            delayed = spectrum * fade * np.exp(2j * np.pi * frequencies * AFTER)
            wave = scipy.fft.ifft(delayed, count) * (2 / STEP)
            return Signal(wave, spectrum)
        times = grid / unit
        made *= ramp(times, times[0], max(-1.1 * clean, 0.9 * times[0] - 0.1 * clean))
        first = round((times[0] - AFTER) / STEP) + count
        lag = times[0] - (AFTER + STEP * (first - count))
        wave = _resized(np.pad(made[max(-first, 0) :], (max(first, 0), 0)), count)
        spectrum = scipy.fft.fft(wave)[: count // 2] * (STEP / 2)
        return Signal(wave, spectrum * np.exp(-2j * np.pi * frequencies * (AFTER + lag)), lag)

    def curves(self, shape: layout.Shape, lowest: float) -> Floats:
        """The four curves of `model.CURVES`, shaped (4, nodes)."""
        signal = self.signal(shape, layout.lowest_speed(shape[0], lowest))
        frequencies, scale, baseline = layout.frequency_nodes(*shape, lowest, layout.WARPS)
        times, wave_scale, wave_baseline = layout.time_nodes(*shape, lowest, layout.WARPS)
        amplitude, phase = _read_off(signal.frequencies, signal.spectrum, frequencies, baseline)
        times += layout.merger_time(frequencies, phase)
        wave_amplitude, wave_phase = _read_off(signal.times, signal.wave, times, wave_baseline)
        # One constant is free. Whole turns between the domains follow from stationary phase.
        gauge = (phase - baseline)[_GAUGE_NODE]
        f, when = frequencies[_STATIONARY_NODE], np.gradient(phase, frequencies) / (-2 * np.pi)
        expected = phase[_STATIONARY_NODE] + 2 * np.pi * f * when[_STATIONARY_NODE] - np.pi / 4
        found = CubicSpline(times, wave_phase)(when[_STATIONARY_NODE])
        wave_phase += 2 * np.pi * np.rint((expected - found) / (2 * np.pi))
        eta = layout.symmetric_ratio(shape[0])
        phases = eta * (np.array([phase - baseline, wave_phase - wave_baseline]) - gauge)
        return np.array([amplitude / scale, *phases, wave_amplitude / wave_scale])


def _resized(values: Complexes, count: int) -> Complexes:
    return np.pad(values[:count], (0, max(count - len(values), 0)))


def _read_off(
    grid: Floats, values: Complexes, nodes: Floats, baseline: Floats
) -> tuple[Floats, Floats]:
    """Amplitude and unwrapped phase at the nodes, from an even grid."""
    places = (nodes - grid[0]) / (grid[1] - grid[0])
    first = int(places[0]) - 8
    part = slice(first, int(places[-1]) + 8)
    # Less the baseline, the phase turns slowly enough to be unwrapped.
    rest = np.unwrap(np.angle(values[part]) - CubicSpline(nodes, baseline)(grid[part]))
    amplitude, phase = (
        map_coordinates(curve, [places - first], mode="nearest")
        for curve in (abs(values[part]), rest)
    )
    phase += baseline
    # A spectrum peaks at its start, so faintness is judged on the amplitude that a wave would have.
    loudness = amplitude * (nodes if nodes[0] > 0 else 1)
    faint = (loudness < _AUDIBLE * loudness.max()) & (np.arange(len(nodes)) > loudness.argmax())
    if faint.any():
        last = faint.argmax() - 1
        slope = (phase[last] - phase[last - 8]) / (nodes[last] - nodes[last - 8])
        phase[last:] = phase[last] + slope * (nodes[last:] - nodes[last])
    return amplitude, phase
