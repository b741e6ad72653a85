"""A plain one-dimensional convolutional network on whitened strain."""

from functools import cached_property
from itertools import pairwise

import attrs
import torch
from torch import nn

from chirpsmith.gw.conditioning import Whitened
from chirpsmith_plugins.pipelines.neural.network import Network, Windows

_CHANNELS = (32, 32, 48, 64, 64, 96)
_KERNELS = (8, 8, 8, 6, 6)
_SUMMARY = 24
_STRIDE = 64
_WINDOW, _AFTER_MERGER = 786, 100  # samples; the window is the layers' whole field of view
_STEPS_AT_ONCE = 256


@attrs.frozen(eq=False)
class _Summarised:
    network: "Plain"
    strain: torch.Tensor
    """Shaped (2, samples), and padded so that the window of step n starts at `n * _STRIDE`."""

    @cached_property
    def summaries(self) -> torch.Tensor:
        """Shaped (2, steps, `_SUMMARY`)."""
        span, overlap = _STEPS_AT_ONCE * _STRIDE, _WINDOW - _STRIDE
        starts = range(0, self.strain.shape[1] - overlap, span)
        pieces = (self.strain[:, start : start + span + overlap] for start in starts)
        return torch.cat([self.network.summarise(piece) for piece in pieces], dim=1)


class Plain(Network):
    """One stack of convolutions for either detector, and dense layers that join the two."""

    step_rate = 16
    tolerance = 0.05
    at_once = 8192

    def __init__(self) -> None:
        super().__init__()
        # As images one row high, since torch trains those twice as fast on a CPU.
        layers = [nn.Conv2d(1, _CHANNELS[0], (1, 48), stride=2)]
        for (before, after), kernel in zip(pairwise(_CHANNELS), _KERNELS, strict=True):
            layers += [nn.MaxPool2d((1, 2)), nn.BatchNorm2d(before), nn.ReLU(inplace=True)]
            layers += [nn.Conv2d(before, after, (1, kernel))]
        layers += [nn.BatchNorm2d(after), nn.ReLU(inplace=True), nn.Conv2d(after, _SUMMARY, 1)]
        self.trunk = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(nn.Linear(2 * _SUMMARY, 64), nn.ReLU(), nn.Linear(64, 1))

    def summarise(self, strain: torch.Tensor) -> torch.Tensor:
        """From (rows, samples) to (rows, windows, `_SUMMARY`)."""
        return self.trunk(strain[:, None, None])[:, :, 0].transpose(1, 2)

    def encode(self, whitened: Whitened) -> _Summarised:
        after = _AFTER_MERGER - _STRIDE // 2
        room = (_WINDOW - _STRIDE - after, after)
        return _Summarised(self, nn.functional.pad(self.tensor(whitened.strain), room))

    def examples(self, encoded: _Summarised, windows: Windows) -> torch.Tensor:
        return self.paired(encoded.strain.unfold(1, _WINDOW, _STRIDE), windows)

    def forward(self, examples: torch.Tensor) -> torch.Tensor:
        return self._join(self.summarise(examples.flatten(0, 1)).reshape(-1, 2, _SUMMARY))

    def judge(self, encoded: _Summarised, windows: Windows) -> torch.Tensor:
        return self._join(self.paired(encoded.summaries, windows))

    def _join(self, summaries: torch.Tensor) -> torch.Tensor:
        return self.head(summaries.flatten(1))[:, 0]
