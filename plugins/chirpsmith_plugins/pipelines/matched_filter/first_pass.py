"""The first pass: the whole bank at a coarse rate, to find each detector's loudest triggers."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter.blocks import RATE, SERIES_RATE
from chirpsmith_plugins.pipelines.matched_filter.filtering import Filtering
from chirpsmith_plugins.pipelines.matched_filter.stages import Stage

_BAND_START_HZ = 20
_PRIOR_SLOPE = 1.15
_BETWEEN_SAMPLES = 0.78  # the least share of a peak's power that its nearest sample shows
_BIN_SECONDS = 0.25
_WITHIN_NATS = 5.0


@attrs.frozen(eq=False)
class Anchors:
    """One detector's triggers, from which coincidences are sought."""

    template: NDArray[np.int64]
    time: Floats
    """Seconds into the whitened strain."""


def find_anchors(filtering: Filtering, stage: Stage, trigger_snr: float) -> list[Anchors]:
    """For each detector. A rarer template needs a louder trigger than `trigger_snr`."""
    priors = filtering.log_priors
    thresholds = trigger_snr**2 - filtering.effort.threshold_relief - _PRIOR_SLOPE * priors
    found: list[list[Floats]] = [[np.empty((3, 0))], [np.empty((3, 0))]]
    for overlap in np.unique(filtering.overlaps):
        members = np.flatnonzero(filtering.overlaps == overlap)
        for detector, triggers in _filter(filtering, stage, overlap, members, thresholds):
            found[detector].append(triggers)
    return [_clustered(np.hstack(parts), priors, filtering) for parts in found]


def _filter(
    filtering: Filtering, stage: Stage, overlap: int, members: NDArray[Any], thresholds: Floats
) -> Iterator[tuple[int, Floats]]:
    """Detector, and rows of template, time and squared SNR."""
    blocks, rate = filtering.blocks(overlap), filtering.effort.first_pass_rate
    first_bin = min(_BAND_START_HZ, SERIES_RATE - rate) * blocks.seconds
    band = slice(first_bin, first_bin + rate * blocks.seconds)
    data, weights = (np.ascontiguousarray(a[..., band]) for a in (blocks.spectra, blocks.weights))
    valid = slice(round(blocks.lead * rate), round((blocks.lead + blocks.step) * rate))
    one_sample = np.exp(2j * np.pi * np.arange(data.shape[-1]) / data.shape[-1])
    moments = np.array([weights, weights * one_sample.real, weights * one_sample.imag], np.float32)
    for first in range(0, len(members), stage.templates_at_once):
        rows = members[first : first + stage.templates_at_once]
        templates = filtering.spectra(rows, blocks.seconds, first_bin, data.shape[-1])
        variances, real, imaginary = _power_moments(templates, moments)
        for detector in range(2):
            variance = np.maximum(variances[detector], 1e-9)
            share = variance / filtering.sigmas[detector, rows] ** 2
            needed = thresholds[rows] * np.minimum(share, 1)
            limits = (_BETWEEN_SAMPLES * needed * variance).astype(np.float32)
            places, values = stage.peaks(templates, data[detector], limits, valid)
            which, block, sample = places.T
            alike = (real + 1j * imaginary)[detector, which] / variance[which]
            power, offset = _between_samples(values / np.sqrt(variance[which, None]), alike)
            time = block * blocks.step + (sample + offset - valid.start) / rate
            loud = (power > needed[which]) & (time < filtering.strain.shape[1] / RATE)
            yield detector, np.array([rows[which], time, power / np.sqrt(share[which])])[:, loud]


def _between_samples(values: Complexes, alike: NDArray[Any]) -> tuple[Floats, Floats]:
    """The squared SNR at the best of a sample and the two midpoints beside it, and its offset.

    Neighbouring samples have the correlation `alike`, so their aligned sum is itself a filter.
    """
    before, middle, after = values.T
    turn, variance = np.exp(1j * np.angle(alike)), 2 + 2 * np.abs(alike)
    midpoints = np.abs([middle + before * turn, middle + after / turn]) ** 2 / variance
    options = np.array([midpoints[0], np.abs(middle) ** 2, midpoints[1]])
    return options.max(axis=0), (options.argmax(axis=0) - 1) / 2


def _clustered(triggers: Floats, priors: Floats, filtering: Filtering) -> Anchors:
    """Keep the few likeliest templates at each moment."""
    template, time = triggers[0].astype(np.int64), triggers[1]
    score, moment = triggers[2] / 2 + priors[template], (time.clip(0) / _BIN_SECONDS).astype(int)
    best = np.full(moment.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, moment, score)
    nearby = scipy.ndimage.maximum_filter1d(best, 5)[moment]
    rows = np.flatnonzero(score > nearby - np.maximum(_WITHIN_NATS, 0.15 * nearby))
    rows = rows[np.lexsort((-score[rows], moment[rows]))]
    rank = np.arange(len(rows)) - np.searchsorted(moment[rows], moment[rows])
    rows = rows[rank < filtering.effort.templates_per_trigger]
    return Anchors(template[rows], time[rows])


@kernel("f4[:, :, ::1](c8[:, ::1], f4[:, :, ::1])")
def _power_moments(templates: Complexes, weights: Singles) -> Singles:
    """Each template's squared size, summed against each of the weights."""
    sums = np.empty((*weights.shape[:2], len(templates)), np.float32)
    squares = np.empty(templates.shape[1], np.float32)
    for row in range(len(templates)):
        template = templates[row]
        for i in range(len(squares)):
            squares[i] = template[i].real * template[i].real + template[i].imag * template[i].imag
        for moment, detector in np.ndindex(*weights.shape[:2]):
            against, total = weights[moment, detector], np.float32(0)
            for i in range(len(squares)):
                total += squares[i] * against[i]
            sums[moment, detector, row] = total
    return sums
