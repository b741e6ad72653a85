"""Matched filtering as a fixed convolution layer."""

from collections.abc import Iterator

import numpy as np
import torch

from chirpsmith.gw import filters
from chirpsmith.gw.conditioning import Whitened
from chirpsmith_plugins.pipelines.neural.templates import AFTER_SECONDS, COLUMNS, RATE, SECONDS

_BLOCK_SECONDS = 16
# Each block loses the template's length, and the 2 s that whitening adds at each end.
_LEAD_SECONDS, _TAIL_SECONDS = SECONDS + 2, 2
_STEP_SECONDS = _BLOCK_SECONDS - _LEAD_SECONDS - _TAIL_SECONDS


class FilterLayer(torch.nn.Module):  # type: ignore[misc]
    """Whitens its templates as the strain was whitened, and correlates the two, by FFT."""

    def __init__(self, count: int, series_rate: int) -> None:
        super().__init__()
        self.series_rate = series_rate
        self.register_buffer("taps", torch.zeros(count, SECONDS * RATE))
        self.register_buffer("sources", torch.zeros(count, len(COLUMNS)))

    def kernels(self, whitened: Whitened) -> torch.Tensor:
        """Shaped (2, templates, bins): whitened spectra, each as long as its sensitivity."""
        assert whitened.response is not None
        whitening = np.array([filters.design(gain) for gain in whitened.response])
        whitening = torch.from_numpy(whitening / np.abs(whitening).max()).to(self.taps)
        gains = _spectra(whitening, whitening.shape[1] // 2)
        return gains[:, None] * _spectra(self.taps, round((SECONDS - AFTER_SECONDS) * RATE))

    def forward(self, whitened: Whitened) -> Iterator[torch.Tensor]:
        """The complex SNR at `series_rate`, in successive pieces shaped (2, templates, samples).

        Sample n is for a merger n samples into the strain. In noise, each part has variance 1.
        """
        kernels = self.kernels(whitened)
        scale = 2 * (whitened.bandwidth / _BLOCK_SECONDS) ** 0.5 / RATE
        kernels = (kernels.conj() * (scale / kernels.norm(dim=-1, keepdim=True))).resolve_conj()
        seconds = whitened.seconds
        strain = torch.from_numpy(whitened.strain).to(self.taps)
        room = (_LEAD_SECONDS * RATE, (-seconds % _STEP_SECONDS + _TAIL_SECONDS) * RATE)
        padded = torch.nn.functional.pad(strain, room)
        blocks = torch.fft.rfft(padded.unfold(1, _BLOCK_SECONDS * RATE, _STEP_SECONDS * RATE))
        for block, start in enumerate(range(0, seconds, _STEP_SECONDS)):
            products = kernels * blocks[:, block, None, :-1]
            series = torch.fft.ifft(products, _BLOCK_SECONDS * self.series_rate, norm="forward")
            length = min(_STEP_SECONDS, seconds - start) * self.series_rate
            yield series.narrow(-1, _LEAD_SECONDS * self.series_rate, length)


def _spectra(taps: torch.Tensor, zero: int) -> torch.Tensor:
    """Below the Nyquist frequency, over one block, with time counted from the sample `zero`."""
    padded = torch.nn.functional.pad(taps, (0, _BLOCK_SECONDS * RATE - taps.shape[1]))
    return torch.fft.rfft(padded.roll(-zero, 1))[:, :-1]
