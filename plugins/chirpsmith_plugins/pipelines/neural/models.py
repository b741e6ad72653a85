"""Trained networks on disk."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import attrs
import torch
from numpy.typing import NDArray

from chirpsmith.caching import file_key
from chirpsmith.errors import DataError
from chirpsmith.weights import read_weights, write_weights
from chirpsmith_plugins.pipelines.neural.coincident import Coincident
from chirpsmith_plugins.pipelines.neural.network import Network
from chirpsmith_plugins.pipelines.neural.plain import Plain
from chirpsmith_plugins.pipelines.neural.published import Published

VERSION = 1
ARCHITECTURES = {"coincident": Coincident, "published": Published, "plain": Plain}


@attrs.frozen(eq=False)
class Model:
    kind: str
    """`mfcnn` or `cnn`."""
    architecture: str
    shape: Mapping[str, Any]
    """The arguments of the architecture's class."""
    detectors: Sequence[str]
    provenance: Mapping[str, Any] = attrs.field(factory=dict)
    """The `command` that trained it, and its validation `report`."""
    network: Network = attrs.field()

    @network.default
    def _untrained(self) -> Network:
        return ARCHITECTURES[self.architecture](**self.shape).eval()

    def write(self, path: Path) -> None:
        facts = attrs.asdict(self, filter=attrs.filters.exclude("kind", "network"))
        write_weights(path, self.kind, VERSION, facts, as_arrays(self.network.state_dict()))

    @classmethod
    def read(cls, path: Path, kind: str) -> Self:
        facts, arrays = read_weights(path, kind, VERSION)
        try:
            model = cls(kind, **facts)
            model.network.load_state_dict(as_tensors(arrays))
        except (KeyError, TypeError, RuntimeError) as error:
            raise DataError(f"{path} is damaged: its layers do not fit together.") from error
        return model


def shared_model(path: Path, kind: str, device: str) -> Model:
    """The model in a file, read once in each process for as long as the file is unchanged."""
    return _read(path, kind, device, repr(file_key([path])))


@lru_cache(maxsize=4)
def _read(path: Path, kind: str, device: str, stamp: str) -> Model:
    model = Model.read(path, kind)
    model.network.to(device).requires_grad_(False)
    return model


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, NDArray[Any]]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, NDArray[Any]]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
