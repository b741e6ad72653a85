"""What the sliding search and the training loop need of a network."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np
import torch
from numpy.typing import NDArray

from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.strain import Floats

Steps = NDArray[np.int64]


@attrs.frozen(eq=False)
class Windows:
    """Places to judge. Each pairs a step of the first detector with one of the second."""

    slide: Steps
    """0 for the data as it is."""
    first: Steps
    second: Steps

    def __len__(self) -> int:
        return len(self.slide)

    def __getitem__(self, rows: Any) -> "Windows":
        return Windows(self.slide[rows], self.first[rows], self.second[rows])


class Network(torch.nn.Module, ABC):  # type: ignore[misc]
    """Goes over each detector's strain once, and then gives any window a logit."""

    step_rate: ClassVar[int]
    """Windows a second."""
    tolerance: ClassVar[float]
    """A window holds a merger that is within this many seconds of its middle."""
    at_once: ClassVar[int] = 256
    training_slides: ClassVar[int] = 3
    training_passes: ClassVar[int] = 2
    """Over each epoch's examples."""

    floor: torch.Tensor
    """The least logit that is reported. Training sets it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("floor", torch.zeros(()))

    @abstractmethod
    def encode(self, whitened: Whitened) -> Any:
        """All that is computed for one detector at a time, over a whole chunk."""

    @abstractmethod
    def examples(self, encoded: Any, windows: Windows) -> torch.Tensor:
        """One row for each window: the input of the layers that are trained."""

    @abstractmethod
    def forward(self, examples: torch.Tensor) -> torch.Tensor:
        """One logit for each row. Higher is more like a signal."""

    def candidates(self, encoded: Any, steps: int, shifts: Steps) -> Windows:
        """The windows worth judging, with the second detector moved on by each of `shifts`."""
        slide, first = np.divmod(np.arange(len(shifts) * steps), steps)
        return Windows(slide, first, (first + shifts[slide]) % steps)

    def judge(self, encoded: Any, windows: Windows) -> torch.Tensor:
        return self(self.examples(encoded, windows))

    def middles(self, windows: Windows) -> Floats:
        """Shaped (2, windows), in seconds from the chunk's start."""
        return (np.stack([windows.first, windows.second]) + 0.5) / self.step_rate

    def times(self, encoded: Any, windows: Windows) -> Floats:
        """Like `middles`: where in each window the merger is taken to be."""
        return self.middles(windows)

    def statistic(self, logits: Floats) -> Floats:
        return logits

    def paired(self, table: torch.Tensor, windows: Windows) -> torch.Tensor:
        """From a `table` shaped (2, steps, ...), the rows of each window: (windows, 2, ...)."""
        first, second = self.tensor(windows.first), self.tensor(windows.second)
        return torch.stack([table[0, first], table[1, second]], dim=1)

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        """`array` on this network's device."""
        return torch.from_numpy(np.ascontiguousarray(array)).to(next(self.parameters()).device)
