"""Whitening, resampling and gating, one chunk at a time."""

from typing import Literal

import numpy as np
import scipy.fft
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw import filters, psd
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.strain import Chunking, Floats, Segment

_EDGE_HZ = 4.0
_GATE_HALF_SECONDS = 0.125
_GATE_TAPER_SECONDS = 0.25


@frozen(eq=False)
class Whitened:
    """Strain shaped (2, samples), whose noise is white within the band and has variance 1."""

    strain: Singles
    start: int
    rate: int
    detectors: tuple[str, ...]
    gates: list[tuple[str, float]]
    """The detector and GPS time of each glitch that was cut out."""
    response: Floats | None = None
    """Shaped (2, bins): the filter's gain, at even steps from 0 Hz to `rate / 2`."""
    bandwidth: float = 0.0
    """That of the conditioning, in Hz."""

    @property
    def seconds(self) -> int:
        return self.strain.shape[1] // self.rate


@frozen
class Conditioning:
    rate: Literal[1024, 2048, 4096] = field(
        default=1024, metadata=doc("The whitened sample rate, in Hz.")
    )
    low: float = field(
        default=20.0, validator=within(8), metadata=doc("The band's lower edge, in Hz.")
    )
    high: float = field(default=480.0, metadata=doc("The band's upper edge, in Hz."))
    psd_seconds: Literal[2, 4, 8, 16] = field(
        default=4, metadata=doc("The PSD's window, and the filter. Half is lost at each end.")
    )
    chunk_seconds: int = field(
        default=512, validator=within(128, 8192), metadata=doc("How long one PSD serves.")
    )
    gate_sigma: float | None = field(
        default=50.0, validator=within(5), metadata=doc("Cut out whitened peaks above this.")
    )

    def __attrs_post_init__(self) -> None:
        if not self.low + 10 <= self.high <= self.rate / 2 - 2 * _EDGE_HZ:
            raise ValueError(f"high must be from low + 10 to {self.rate / 2 - 2 * _EDGE_HZ:g}")

    @property
    def chunking(self) -> Chunking:
        return Chunking(self.chunk_seconds, 4 * self.psd_seconds, margin=self.psd_seconds // 2)

    @property
    def bandwidth(self) -> float:
        """The band's width in Hz. Within it, whitened noise has a PSD of one over this."""
        return self.high - self.low + 0.75 * _EDGE_HZ

    def whiten(self, segment: Segment, noise: Segment | None = None) -> Whitened:
        """Condition a chunk, less `chunking.margin` seconds at each end.

        The PSD is that of `noise`, the same stretch without injections, if it is given.
        """
        start = segment.start + self.chunking.margin
        strain = np.empty((2, (segment.duration - self.psd_seconds) * self.rate), np.float32)
        gates, gains = [], []
        for index, series in enumerate(segment.series):
            reference = noise.read(index) if noise else None
            strain[index], gain = self.whiten_samples(segment.read(index), series.rate, reference)
            gates += [(series.detector, start + offset) for offset in self._gate(strain[index])]
            gains.append(gain)
        filtered = np.array(gains), self.bandwidth
        return Whitened(strain, start, self.rate, segment.detectors, gates, *filtered)

    def whiten_samples(
        self, samples: Floats, rate: int, noise: Floats | None = None
    ) -> tuple[Singles, Floats]:
        """One detector's samples at `rate` Hz, whitened and not gated, and the filter's gain."""
        singles, scale = filters.near_unity(samples)
        reference, its_scale = (singles, scale) if noise is None else filters.near_unity(noise)
        power = psd.welch(reference, rate, self.psd_seconds, self.rate / 2)
        power *= (its_scale / scale) ** 2
        segments = 2 * len(reference) // (rate * self.psd_seconds) - 1
        frequencies = scipy.fft.rfftfreq(self.psd_seconds * self.rate, 1 / self.rate)
        high = min(self.high, rate / 2 - 2 * _EDGE_HZ)
        gain = filters.ramp(frequencies, self.low - _EDGE_HZ, self.low)
        gain = gain * filters.ramp(frequencies, high + _EDGE_HZ, high)
        gain /= np.sqrt(gain @ gain / self.psd_seconds)
        gain[: len(power)] /= np.sqrt(psd.regularise(power, segments))
        return filters.convolve(singles, rate, filters.design(gain), self.rate), gain / scale

    def _gate(self, whitened: Singles) -> list[float]:
        """Zero the loudest glitches in place, and give their offsets in seconds."""
        if self.gate_sigma is None or max(whitened.max(), -whitened.min()) <= self.gate_sigma:
            return []
        loud = np.flatnonzero(np.abs(whitened) > self.gate_sigma)
        reach = round((_GATE_HALF_SECONDS + _GATE_TAPER_SECONDS) * self.rate)
        offsets = []
        for burst in np.split(loud, np.flatnonzero(np.diff(loud) > reach) + 1):
            offsets.append(float(burst[np.abs(whitened[burst]).argmax()]) / self.rate)
            near = np.arange(max(burst[0] - reach, 0), min(burst[-1] + reach, len(whitened)))
            outside = np.maximum(burst[0] - near, near - burst[-1]) / self.rate
            whitened[near] *= filters.ramp(outside, _GATE_HALF_SECONDS, reach / self.rate)
        return offsets
