"""The second pass: the few templates that triggered, over the whole band and in every slide."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.coincidences import cluster_starts
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter import pairing
from chirpsmith_plugins.pipelines.matched_filter.blocks import RATE, SERIES_RATE
from chirpsmith_plugins.pipelines.matched_filter.filtering import Filtering
from chirpsmith_plugins.pipelines.matched_filter.first_pass import Anchors
from chirpsmith_plugins.pipelines.matched_filter.series import PAD, Filter
from chirpsmith_plugins.pipelines.matched_filter.sky import FINE_RATE

CHISQ_FROM_SNR = 4.0
LEAST_EVIDENCE = 14.5
"""A pair is kept if half its squared SNR, plus its template's log prior, is above this."""
_REACH_SECONDS = 0.06


@attrs.frozen(eq=False)
class Pairs:
    """Coincident triggers. Columns that differ by detector are shaped (rows, 2)."""

    template: NDArray[np.int64]
    slide: NDArray[np.int64]
    time: Floats
    """Seconds into the whitened strain."""
    snr: Complexes
    chisq: Floats
    delay: Floats
    """Of the second detector after the first, once the slide is undone."""
    consistency: Floats

    def __getitem__(self, rows: Any) -> "Pairs":
        return Pairs(*(column[rows] for column in attrs.astuple(self, recurse=False)))


def find_pairs(
    filtering: Filtering, anchors: list[Anchors], shifts: NDArray[np.int64], density: Singles
) -> Pairs:
    """In order of slide and time, with each template once in each cluster."""
    priors = filtering.log_priors
    seconds = filtering.strain.shape[1] // RATE
    series = np.zeros((2, seconds * SERIES_RATE + 2 * PAD), np.complex64)
    whole, two = np.empty(0, np.int64), np.empty((0, 2))
    parts = [Pairs(whole, whole, two, two.astype(np.complex64), two, np.empty(0), np.empty(0))]
    for template in np.union1d(anchors[0].template, anchors[1].template):
        times = [each.time[each.template == template] for each in anchors]
        filters = _filled(filtering, template, series, times, slid=len(shifts) > 1)
        least = 2 * (LEAST_EVIDENCE - priors[template])
        for anchor in range(2):
            if len(times[anchor]):
                places, snr, consistency = pairing.pair(
                    series, anchor, times[anchor], shifts, least, density, pairing.INTERPOLATION
                )
                time, rows = places[:, 1:] / FINE_RATE, np.full(len(snr), template)
                chisq = np.stack(
                    [_chisq(f, time[:, d], snr[:, d]) for d, f in enumerate(filters)], 1
                )
                slid = time[:, 1] - time[:, 0] - shifts[places[:, 0]] / SERIES_RATE
                delay = (slid + seconds / 2) % seconds - seconds / 2
                parts.append(Pairs(rows, places[:, 0], time, snr, chisq, delay, consistency))
    columns = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
    return _without_repeats(Pairs(*map(np.concatenate, columns)))


def _filled(
    filtering: Filtering, template: int, series: Complexes, times: list[Floats], slid: bool
) -> list[Filter]:
    """Both detectors' filters, with `series` filled wherever pairing will look."""
    blocks = filtering.blocks(filtering.overlaps[template])
    (spectrum,) = filtering.spectra(
        np.array([template]), blocks.seconds, 0, blocks.seconds * SERIES_RATE
    )
    edges = np.concatenate(times)[:, None] + [-_REACH_SECONDS, _REACH_SECONDS]
    near = set(np.clip(edges.ravel() // blocks.step, 0, len(blocks) - 1).astype(int).tolist())
    filters = [Filter.of(blocks, detector, spectrum) for detector in range(2)]
    for detector, each in enumerate(filters):
        everywhere = slid and len(times[1 - detector])
        each.fill(series[detector], range(len(blocks)) if everywhere else near)
    return filters


def _chisq(template: Filter, times: Floats, snr: Complexes) -> Floats:
    chisq, loud = np.ones(len(times)), np.flatnonzero(np.abs(snr) > CHISQ_FROM_SNR)
    if len(loud):
        distinct, first, back = np.unique(times[loud], return_index=True, return_inverse=True)
        chisq[loud] = template.reduced_chisq(distinct, snr[loud[first]])[back]
    return chisq


def _without_repeats(pairs: Pairs) -> Pairs:
    """A signal that triggers in both detectors has been paired twice."""
    pairs = pairs[np.lexsort((pairs.time[:, 0], pairs.slide))]
    starts = cluster_starts(pairs.slide, pairs.time[:, 0])
    cluster = np.searchsorted(starts, np.arange(len(pairs.slide)), side="right")
    loudest_first = np.argsort(-np.sum(np.abs(pairs.snr) ** 2, axis=1), kind="stable")
    key = cluster * (pairs.template.max(initial=0) + 1) + pairs.template
    return pairs[np.sort(loudest_first[np.unique(key[loudest_first], return_index=True)[1]])]
