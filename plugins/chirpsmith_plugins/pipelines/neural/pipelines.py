"""The `mfcnn` and `cnn` pipelines. Torch is imported only when one is built."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs
import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from chirpsmith.config import doc, within
from chirpsmith.errors import DataError
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith.training import require_extra
from chirpsmith_plugins.pipelines.drift import steadied
from chirpsmith_plugins.pipelines.neural.explanations import Explanation, explain, summarise
from chirpsmith_plugins.pipelines.neural.templates import RATE

if TYPE_CHECKING:
    from chirpsmith_plugins.pipelines.neural.models import Model
    from chirpsmith_plugins.pipelines.neural.sliding import Scan

SHIPPED = Path(__file__).with_name("weights")


@frozen
class _NetworkPipeline(ABC):
    kind: ClassVar[str]

    conditioning: Conditioning = Conditioning()
    weights: Path | None = field(
        default=None, metadata=doc("A model from `train`, in place of the one that ships.")
    )
    slides: int = field(
        default=50,
        validator=within(0, 2000),
        metadata=doc("Time slides within each chunk, for the background."),
    )
    device: Literal["cpu", "cuda"] = field(
        default="cpu", metadata=doc("Where the network runs.", free=True)
    )

    def __attrs_post_init__(self) -> None:
        if self.conditioning.rate != RATE:
            raise ValueError(f"conditioning must have a rate of {RATE} Hz")
        require_extra("torch", f"The {self.kind} pipeline", self.device)
        self.model()

    @property
    def chunking(self) -> Chunking:
        return attrs.evolve(self.conditioning.chunking, context=3)

    def model(self) -> "Model":
        """The network, with the command that trained it and its validation."""
        from chirpsmith_plugins.pipelines.neural.models import shared_model

        return shared_model(self.weights or self._shipped(), self.kind, self.device)

    def analyse(self, segment: Segment) -> Analysis:
        from chirpsmith_plugins.pipelines.neural import threads

        with threads.limited(1):  # each worker has a chunk of its own
            scan = self._scan(segment, self.slides)
            analysis = scan.analysis()
            columns = analysis.triggers.columns()
            columns |= self._described(scan, columns.pop("row"))
        return attrs.evolve(analysis, triggers=Triggers.from_columns(columns), facts=self._facts())

    def _scan(self, segment: Segment, slides: int) -> "Scan":
        from chirpsmith_plugins.pipelines.neural.sliding import Scan

        model = self.model()
        if segment.detectors[::-1] == tuple(model.detectors):
            segment = attrs.evolve(segment, series=segment.series[::-1])
        if segment.detectors != tuple(model.detectors):
            raise DataError(
                f"This {self.kind} was trained on {' and '.join(model.detectors)}, not on "
                f"{' and '.join(segment.detectors)}. Train one with --set training.noise=FILES."
            )
        return Scan.of(model.network, steadied(self.conditioning.whiten(segment)), slides)

    @abstractmethod
    def _shipped(self) -> Path: ...

    def _described(self, scan: "Scan", rows: NDArray[np.intp]) -> Mapping[str, NDArray[Any]]:
        return {}

    def _facts(self) -> Mapping[str, Any]:
        return {}


@frozen
class CNN(_NetworkPipeline):
    """A plain convolutional network on whitened strain, with its own time slides."""

    kind = "cnn"

    def _shipped(self) -> Path:
        return SHIPPED / "cnn.npz"


@frozen
class MFCNN(_NetworkPipeline):
    """Matched filtering over 35 templates as a fixed layer, and a small CNN on its maxima."""

    kind = "mfcnn"

    architecture: Literal["coincident", "published"] | None = field(
        default=None, metadata=doc("That of `weights`, or else ours, which is `coincident`.")
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.architecture not in (None, held := self.model().architecture):
            raise ValueError(f"architecture is {self.architecture}, but {self.weights} is {held}")

    def explain(self, segment: Segment, time: float) -> Explanation:
        """Why the trigger at this GPS `time`, from a search of `segment`, got its statistic."""
        for chunk in segment.chunks(self.chunking):
            if chunk.owned[0] <= time < chunk.owned[1]:
                return explain(self._scan(chunk.segment, 0), time)
        raise DataError(f"GPS {time:.3f} is not in the part of this strain that can be searched.")

    def plot(self, segment: Segment, event: Triggers, path: Path) -> None:
        explain(self._scan(segment, 0), event.time[0]).plot(path)

    def _shipped(self) -> Path:
        return SHIPPED / f"mfcnn-{self.architecture or 'coincident'}.npz"

    def _described(self, scan: "Scan", rows: NDArray[np.intp]) -> Mapping[str, NDArray[Any]]:
        return summarise(scan, rows)

    def _facts(self) -> Mapping[str, Any]:
        return {"templates": len(self.model().network.filter.taps)}
