"""The default MFCNN: both phases, a maximum over coincident times, and an unbounded output."""

import attrs
import numpy as np
import torch
from torch import nn

from chirpsmith.gw.coincidences import best_rows, cluster_starts
from chirpsmith.gw.conditioning import Whitened
from chirpsmith_plugins.pipelines.neural.filtering import FilterLayer
from chirpsmith_plugins.pipelines.neural.network import Steps, Windows
from chirpsmith_plugins.pipelines.neural.template_network import TemplateNetwork

SERIES_RATE = 512
LEAST_POWER = 40.0
"""The CNN sees a window only if some template's squared network SNR may pass this."""
_CELL = 8  # samples in a step
_WINDOW = 9 * _CELL
_PAD = 8 * _CELL
_INPUTS, _WIDTH = 14, 32


@attrs.frozen(eq=False)
class _Filtered:
    series: torch.Tensor
    """Shaped (2, templates, samples): the complex SNR, with `_PAD` zeros at each end."""
    power: torch.Tensor
    """Shaped (2, templates, steps): the largest squared SNR in each step."""
    log_ratio: torch.Tensor
    """For each template, of the second detector's sensitivity to the first's."""


class Coincident(TemplateNetwork):
    """Each template's loudest pair of SNRs that light could link, and a CNN along the templates."""

    step_rate = SERIES_RATE // _CELL
    tolerance = 0.15
    training_slides = 100  # they are cheap, since `candidates` screens their windows
    training_passes = 4
    snr_channels = 4
    quiet_snr = 2.5

    def __init__(self, templates: int, max_delay: float) -> None:
        super().__init__()
        self.lag = round(max_delay * SERIES_RATE + 0.5)
        self.filter = FilterLayer(templates, SERIES_RATE)
        self.first = nn.Conv1d(_INPUTS, _WIDTH, 3, padding=1)
        self.identity = nn.Parameter(torch.zeros(_WIDTH, templates))
        self.second = nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1)
        self.context = nn.Linear(2 * _WIDTH, _WIDTH)
        self.votes = nn.Sequential(
            nn.SiLU(), nn.Conv1d(_WIDTH, _WIDTH, 1), nn.SiLU(), nn.Conv1d(_WIDTH, 1, 1)
        )

    def encode(self, whitened: Whitened) -> _Filtered:
        sigmas = self.filter.kernels(whitened).norm(dim=-1)
        samples = whitened.seconds * SERIES_RATE
        # NumPy asks for huge pages and torch does not, which would cost a third of the time.
        series = self.tensor(np.empty((*sigmas.shape, samples + 2 * _PAD), np.complex64))
        series[..., :_PAD] = series[..., -_PAD:] = 0
        start, peaks = _PAD, []
        for piece in self.filter(whitened):
            series[..., start : (start := start + piece.shape[-1])] = piece
            peaks.append(nn.functional.max_pool1d(_squared(piece), _CELL))
        return _Filtered(series, torch.cat(peaks, -1), (sigmas[1] / sigmas[0]).log())

    def candidates(self, encoded: _Filtered, steps: int, shifts: Steps) -> Windows:
        """One window for each cluster of steps in which a pair may pass `LEAST_POWER`."""
        reach = -(-self.lag // _CELL)
        nearby = nn.functional.max_pool1d(encoded.power, 2 * reach + 1, 1, reach)
        found, moves = [], self.tensor(shifts)
        for louder, sign in enumerate((1, -1)):
            template, step = torch.nonzero(encoded.power[louder] > LEAST_POWER / 2).T
            partner = (step + sign * moves[:, None]) % steps
            power = encoded.power[louder, template, step] + nearby[1 - louder, template, partner]
            slide, row = torch.nonzero(power > LEAST_POWER).T
            first = partner[slide, row] if louder else step[row]
            found.append((slide * steps + first, power[slide, row]))
        place, power = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
        order = np.argsort(place, kind="stable")
        slide, first = np.divmod(place[order], steps)
        best = best_rows(power[order], cluster_starts(slide, first / self.step_rate))
        return Windows(slide, first, (first + shifts[slide]) % steps)[best]

    def examples(self, encoded: _Filtered, windows: Windows) -> torch.Tensor:
        """Channels: the pair's SNRs; each detector's own largest SNR, and when that is; the
        pair's time, delay and phase difference; and the ratio of sensitivities."""
        first = self._cut(encoded.series[0], windows.first, 0)
        second = self._cut(encoded.series[1], windows.second, self.lag)
        powers = _squared(first), _squared(second)
        width = 2 * self.lag + 1
        together = powers[0] + nn.functional.max_pool1d(powers[1], width, 1)
        loudness, time = together.max(dim=-1, keepdim=True)
        delays = torch.arange(width, device=time.device)
        delay = powers[1].gather(-1, time + delays).argmax(dim=-1, keepdim=True)
        pair = first.gather(-1, time), second.gather(-1, time + delay)
        alone, when = zip(*(power.max(dim=-1, keepdim=True) for power in powers), strict=True)
        zero = time.gather(1, loudness.argmax(dim=1, keepdim=True))
        turn = (pair[1] * pair[0].conj()).sgn()
        channels = [
            *(snr.abs() for snr in pair),
            *(power.sqrt() for power in alone),
            *(torch.asinh((t - zero) / 4) / 2 for t in (when[0], when[1] - self.lag, time)),
            delay / self.lag - 1,
            turn.real,
            turn.imag,
            2 * encoded.log_ratio[:, None].expand_as(time),
        ]
        return torch.cat(channels, dim=-1).transpose(1, 2).contiguous()

    def forward(self, examples: torch.Tensor) -> torch.Tensor:
        snrs, rest = examples[:, :4], examples[:, 4:]
        quieter, louder = snrs[:, :2].square().sort(dim=1).values.split(1, dim=1)
        # One detector alone, however loud, counts for little until the CNN says otherwise.
        power = quieter + torch.minimum(louder, 36 + 4 * quieter)
        loudness = torch.asinh((power - LEAST_POWER) / 20)
        shortfall = 5 * (snrs[:, 2:] + 1).log()
        shortfall = torch.asinh(shortfall.amax(dim=-1, keepdim=True) - shortfall)
        inputs = torch.cat([torch.asinh(snrs / 2 - 2), rest, loudness, shortfall], dim=1)
        hidden = self.second(nn.functional.silu(self.first(inputs) + self.identity))
        overall = self.context(torch.cat([hidden.mean(dim=-1), hidden.amax(dim=-1)], dim=1))
        votes = 4 * self.votes(hidden + overall[..., None]) + 10 * loudness - 8
        return votes[:, 0].logsumexp(dim=-1)

    def _cut(self, series: torch.Tensor, steps: Steps, margin: int) -> torch.Tensor:
        """Shaped (steps, templates, samples): the series round each step."""
        start = _PAD - (_WINDOW - _CELL) // 2 - margin
        spans = series[:, start:].unfold(1, _WINDOW + 2 * margin, _CELL)
        return spans.transpose(0, 1)[self.tensor(steps)]


def _squared(series: torch.Tensor) -> torch.Tensor:
    """Four times as fast as `abs`."""
    return torch.addcmul(series.real * series.real, series.imag, series.imag)
