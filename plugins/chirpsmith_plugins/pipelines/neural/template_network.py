"""What both forms of MFCNN share: a filter layer, and an account of any decision."""

from typing import ClassVar

import torch

from chirpsmith_plugins.pipelines.neural.filtering import FilterLayer
from chirpsmith_plugins.pipelines.neural.network import Network

_PATH_POINTS = 32


class TemplateNetwork(Network):
    """Its examples are (rows, channels, templates). SNRs come first, alternating in detector."""

    filter: FilterLayer
    snr_channels: ClassVar[int]
    quiet_snr: ClassVar[float]
    """What noise alone usually gives in those channels."""
    snr_scale: ClassVar[float] = 1.0
    """What they give for an SNR of 1."""

    def evidence(self, examples: torch.Tensor) -> torch.Tensor:
        """Shaped (rows, 2, templates): what each SNR adds to the logit that noise would get.

        These are integrated gradients, so they sum to the whole of that difference.
        """
        excess = (examples - self.quiet_snr).clamp(min=0)
        excess[:, self.snr_channels :] = 0
        total = torch.zeros_like(examples)
        with torch.enable_grad():
            for point in range(_PATH_POINTS):
                between = (examples - excess * (point + 0.5) / _PATH_POINTS).requires_grad_()
                total += torch.autograd.grad(self(between).sum(), between)[0]
        shares = (total * excess / _PATH_POINTS)[:, : self.snr_channels]
        return shares.unflatten(1, (-1, 2)).sum(dim=1)
