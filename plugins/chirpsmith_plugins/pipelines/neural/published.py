"""MFCNN as Wang et al. published it (PRD 101, 104003)."""

import attrs
import numpy as np
import scipy.special
import torch
from torch import nn

from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.neural.filtering import FilterLayer
from chirpsmith_plugins.pipelines.neural.network import Windows
from chirpsmith_plugins.pipelines.neural.template_network import TemplateNetwork
from chirpsmith_plugins.pipelines.neural.templates import PUBLISHED_MASSES

_SERIES_RATE = 2048
_WINDOW_SECONDS = 5


@attrs.frozen(eq=False)
class _Maxima:
    """Both shaped (2, windows, templates)."""

    value: torch.Tensor
    time: torch.Tensor


class Published(TemplateNetwork):
    """Each template's largest output in 5 s, at one phase, and a CNN along the templates."""

    step_rate = 1
    tolerance = 2.0
    at_once = 4096
    snr_channels = 2
    quiet_snr = 5.4
    snr_scale = 2**0.5

    def __init__(self) -> None:
        super().__init__()
        self.filter = FilterLayer(len(PUBLISHED_MASSES), _SERIES_RATE)
        self.layers = nn.Sequential(
            *(nn.Conv1d(2, 16, 3), nn.ReLU(), nn.MaxPool1d(4, 2)),
            *(nn.Conv1d(16, 32, 3), nn.ReLU(), nn.MaxPool1d(4, 2)),
            *(nn.Flatten(), nn.Linear(160, 32), nn.ReLU(), nn.Linear(32, 2)),
        )

    def encode(self, whitened: Whitened) -> _Maxima:
        cells = 16  # a second, to place the merger in its window
        pieces = [
            series.real.abs().unflatten(-1, (-1, _SERIES_RATE // cells)).amax(dim=-1)
            for series in self.filter(whitened)
        ]
        size, half = _WINDOW_SECONDS * cells, _WINDOW_SECONDS // 2 * cells
        output = self.snr_scale * torch.cat(pieces, dim=-1)
        value, cell = nn.functional.max_pool1d_with_indices(output, size, cells, half)
        return _Maxima(value.transpose(1, 2), (cell.transpose(1, 2) + 0.5) / cells)

    def examples(self, encoded: _Maxima, windows: Windows) -> torch.Tensor:
        return self.paired(encoded.value, windows)

    def forward(self, examples: torch.Tensor) -> torch.Tensor:
        noise, signal = self.layers(examples).T
        return signal - noise

    def times(self, encoded: _Maxima, windows: Windows) -> Floats:
        """Those of the largest output in each window."""
        middles = self.middles(windows)
        offsets = self.paired(encoded.time, windows) - self.tensor(middles.T[..., None])
        loudest = self.examples(encoded, windows).flatten(1).argmax(dim=1, keepdim=True)
        return middles + offsets.flatten(1).gather(1, loudest)[:, 0].cpu().numpy()

    def statistic(self, logits: Floats) -> Floats:
        """The softmax in single precision, which is 1 for every loud event."""
        return scipy.special.expit(logits.astype(np.float32))
