"""A picture of one event."""

from pathlib import Path

import numpy as np
import scipy.fft
import scipy.signal
from matplotlib.figure import Figure

from chirpsmith.files import write_figure
from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.sources import chirp_mass, chirp_time
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins import toolkit
from chirpsmith_plugins.pipelines.matched_filter.bank import COLUMNS

_BAND_HZ = (30.0, 300.0)
_SECONDS = 64
_FREQUENCIES = np.geomspace(20, 480, 120)
_CYCLES = 1.2  # a wavelet's standard deviation


def plot_event(
    whitened: Whitened, event: Triggers, waveform: WaveformGenerator, path: Path
) -> None:
    """For each detector: whitened strain under the fitted template, and a spectrogram."""
    assert whitened.response is not None
    rate, source = whitened.rate, {name: event.extra[name] for name in COLUMNS}
    middle, half = round((event.time[0] - whitened.start) * rate), _SECONDS * rate // 2
    strain = np.pad(whitened.strain, [(0, 0), (half, half)])[:, middle : middle + 2 * half]
    times, frequencies = np.arange(-half, half) / rate, scipy.fft.rfftfreq(2 * half, 1 / rate)
    plus, _ = waveform.frequency_domain(source, frequencies)
    before = np.clip(chirp_time(chirp_mass(source["mass1"], source["mass2"])[0], 30), 0.3, 4)
    shown = (times > -before) & (times < 0.25 * before)
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    for name, data, gain, (upper, lower) in zip(
        whitened.detectors, strain, whitened.response, axes.T, strict=True
    ):
        spectrum = plus[0] * np.interp(frequencies, np.linspace(0, rate / 2, len(gain)), gain)
        banded = toolkit.bandpass([data, _fitted(spectrum, data, rate)], rate, *_BAND_HZ)
        upper.plot(times[shown], banded[0, shown], color="0.6", linewidth=0.8, label="Strain")
        upper.plot(times[shown], banded[1, shown], color="C3", linewidth=1.4, label="Template")
        upper.set_title(f"{name}: SNR {event.extra[f'snr_{name}'][0]:.1f}")
        energy = _energy(data, rate)[:, shown]
        mesh = lower.pcolormesh(
            times[shown], _FREQUENCIES, energy, vmin=0, vmax=25, rasterized=True
        )
        lower.set(yscale="log", xlabel=f"Seconds from GPS {event.time[0]:.3f}")
        lower.set_yticks([32, 64, 128, 256], labels=["32", "64", "128", "256"])
        lower.minorticks_off()
    axes[0, 0].set_ylabel("Whitened, {:g} to {:g} Hz (sigma)".format(*_BAND_HZ))
    axes[0, 0].legend(loc="upper left")
    axes[1, 0].set_ylabel("Frequency (Hz)")
    figure.colorbar(mesh, ax=axes[1], label="Normalised energy")
    figure.suptitle("Template: {mass1[0]:.1f} + {mass2[0]:.1f} solar masses".format(**source))
    write_figure(path, figure, dpi=130)


def _fitted(spectrum: Floats, data: Floats, rate: int) -> Floats:
    """The template at the amplitude, phase and time, within 30 ms of the middle, that fit best."""
    analytic = scipy.fft.ifft(spectrum / np.linalg.norm(spectrum), len(data), norm="ortho")
    overlap = scipy.fft.ifft(scipy.fft.fft(data) * scipy.fft.fft(analytic).conj())
    near = len(data) // 2 + np.arange(-rate * 3 // 100, rate * 3 // 100 + 1)
    best = near[np.abs(overlap[near]).argmax()]
    return 2 * np.real(overlap[best] * np.roll(analytic, best))


def _energy(data: Floats, rate: int) -> Floats:
    """Shaped (frequencies, samples): Morlet power, of mean 1 in whitened noise."""
    rows = []
    for frequency in _FREQUENCIES:
        times = np.arange(-rate // 4, rate // 4 + 1) / rate * frequency
        wavelet = np.exp(2j * np.pi * times - 0.5 * (times / _CYCLES) ** 2)
        rows.append(scipy.signal.oaconvolve(data, wavelet / np.linalg.norm(wavelet), "same"))
    return np.abs(rows) ** 2
