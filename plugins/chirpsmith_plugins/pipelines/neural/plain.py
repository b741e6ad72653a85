"""A plain one-dimensional convolutional network on whitened strain."""

from itertools import pairwise

import attrs
import torch
from torch import nn

from chirpsmith.gw.conditioning import Whitened
from chirpsmith_plugins.pipelines.neural.network import Network, Windows

_CHANNELS = (32, 48, 64, 64, 64, 96)
_KERNELS = (8, 8, 8, 6, 6)
_SUMMARY = 24
_STRIDE = 64
_WINDOW, _AFTER_MERGER = 786, 100  # samples; the window is the layers' whole field of view
_STEPS_AT_ONCE = 256


@attrs.frozen(eq=False)
class _Summarised:
    strain: torch.Tensor
    """Shaped (2, samples), and padded so that the window of step n starts at `n * _STRIDE`."""
    summaries: torch.Tensor
    """Shaped (2, steps, `_SUMMARY`)."""


class Plain(Network):
    """One stack of convolutions for either detector, and dense layers that join the two."""

    step_rate = 16
    tolerance = 0.05
    at_once = 8192

    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv1d(1, _CHANNELS[0], 48, stride=2), nn.BatchNorm1d(_CHANNELS[0])]
        for (before, after), kernel in zip(pairwise(_CHANNELS), _KERNELS, strict=True):
            layers += [nn.MaxPool1d(2), nn.ReLU(), nn.Conv1d(before, after, kernel)]
            layers += [nn.BatchNorm1d(after)]
        self.trunk = nn.Sequential(*layers, nn.ReLU(), nn.Conv1d(_CHANNELS[-1], _SUMMARY, 1))
        self.head = nn.Sequential(nn.Linear(2 * _SUMMARY, 64), nn.ReLU(), nn.Linear(64, 1))

    def encode(self, whitened: Whitened) -> _Summarised:
        after = _AFTER_MERGER - _STRIDE // 2
        strain = nn.functional.pad(self.tensor(whitened.strain), (_WINDOW - _STRIDE - after, after))
        span = _STEPS_AT_ONCE * _STRIDE
        pieces = [
            self.trunk(strain[:, None, start : start + span + _WINDOW - _STRIDE])
            for start in range(0, whitened.strain.shape[1], span)
        ]
        return _Summarised(strain, torch.cat(pieces, dim=-1).transpose(1, 2).contiguous())

    def examples(self, encoded: _Summarised, windows: Windows) -> torch.Tensor:
        return self.paired(encoded.strain.unfold(1, _WINDOW, _STRIDE), windows)

    def forward(self, examples: torch.Tensor) -> torch.Tensor:
        return self._join(self.trunk(examples.reshape(-1, 1, _WINDOW)).view(-1, 2, _SUMMARY))

    def judge(self, encoded: _Summarised, windows: Windows) -> torch.Tensor:
        return self._join(self.paired(encoded.summaries, windows))

    def _join(self, summaries: torch.Tensor) -> torch.Tensor:
        return self.head(summaries.flatten(1))[:, 0]
