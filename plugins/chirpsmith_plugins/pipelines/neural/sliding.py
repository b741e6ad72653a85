"""A network slid over a chunk, and over time slides of it."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
import torch
from numpy.typing import NDArray

from chirpsmith.gw.coincidences import Coincidences
from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Analysis
from chirpsmith_plugins.pipelines.neural.network import Network, Windows


@attrs.frozen(eq=False)
class Scan:
    """Every window that the network judged in one chunk."""

    network: Network
    whitened: Whitened
    encoded: Any
    windows: Windows
    logits: Floats
    background_seconds: float

    @classmethod
    @torch.no_grad()  # type: ignore[untyped-decorator]
    def of(cls, network: Network, whitened: Whitened, slides: int) -> Self:
        """`slides` are circular, and fewer if they would put one signal in both detectors."""
        seconds = whitened.seconds
        steps, shortest = seconds * network.step_rate, 2 * network.tolerance + 1
        count = int(np.clip(seconds / shortest, 1, slides + 1))
        encoded = network.encode(whitened)
        windows = network.candidates(encoded, steps, np.arange(count) * (steps // count))
        logits = np.empty(len(windows))
        for start in range(0, len(windows), network.at_once):
            rows = slice(start, start + network.at_once)
            logits[rows] = network.judge(encoded, windows[rows]).cpu().numpy()
        return cls(network, whitened, encoded, windows, logits, float(seconds * (count - 1)))

    def examples(self, rows: Any) -> torch.Tensor:
        return self.network.examples(self.encoded, self.windows[rows])

    def analysis(self) -> Analysis:
        """The best window of each cluster. Events have a column `row`, their place in `windows`."""
        rows = np.flatnonzero(self.logits > float(self.network.floor))
        times = self.whitened.start + self.network.times(self.encoded, self.windows[rows])
        order = np.lexsort((times[0], self.windows.slide[rows]))
        rows, (first, second) = rows[order], times[:, order]
        slide, gates = self.windows.slide[rows], self.whitened.gates
        reported: Mapping[str, NDArray[Any]] = {"row": rows}
        table = Coincidences({}, slide, first, second, reported, self.background_seconds, gates)
        analysis = table.ranked(self.network.statistic(self.logits[rows]))
        return attrs.evolve(analysis, coincidences=None)  # they have no features to rank by
