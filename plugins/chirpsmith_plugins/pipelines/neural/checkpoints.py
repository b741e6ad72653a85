"""The state of a training between two epochs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import torch

from chirpsmith import config
from chirpsmith.errors import SettingsError
from chirpsmith.weights import read_weights, write_weights
from chirpsmith_plugins.pipelines.neural.models import as_arrays, as_tensors

VERSION = 1
_KIND = "checkpoint"


@attrs.frozen(eq=False)
class Checkpoint:
    path: Path | None
    settings: Mapping[str, Any]
    """All that decides the result."""
    network: torch.nn.Module
    optimiser: torch.optim.Optimizer

    def save(self, progress: Mapping[str, Any]) -> None:
        if self.path is None:
            return
        moments = {
            f"{parameter}/{name}": value
            for parameter, state in self.optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        facts = {"settings": self.settings, "progress": progress}
        arrays = as_arrays(self.network.state_dict() | moments)
        write_weights(self.path, _KIND, VERSION, facts, arrays)

    def restore(self) -> dict[str, Any] | None:
        """Load the network and the optimiser, and give what `save` was told; None if it was not."""
        if self.path is None or not self.path.exists():
            return None
        facts, arrays = read_weights(self.path, _KIND, VERSION)
        if changes := config.differences(facts["settings"], self.settings):
            raise SettingsError(
                f"{self.path} is from a different training: {changes}. "
                "Choose another --out, or delete it."
            )
        tensors, state = as_tensors(arrays), self.optimiser.state_dict()
        for key in [key for key in tensors if "/" in key]:
            parameter, name = key.split("/")
            state["state"].setdefault(int(parameter), {})[name] = tensors.pop(key)
        self.network.load_state_dict(tensors)
        self.optimiser.load_state_dict(state)
        return facts["progress"]
