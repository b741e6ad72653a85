"""Every extension point. A plugin is an attrs class whose fields are its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from chirpsmith.discovery.conversation import Prompt, Reply
    from chirpsmith.discovery.records import Proposal, Request, Result, Score, Turn, Workbench
    from chirpsmith.discovery.settings import DataSettings
    from chirpsmith.discovery.tasks import Arrays, Task
    from chirpsmith.gw.coincidences import Coincidences, Features
    from chirpsmith.gw.sources import Domain
    from chirpsmith.gw.strain import Chunking, Segment
    from chirpsmith.gw.triggers import Analysis, Triggers

Output = TypeVar("Output", contravariant=True)
Truth = TypeVar("Truth", contravariant=True)


class DetectorPipeline(Protocol):
    """Finds triggers in coincident strain."""

    @property
    def chunking(self) -> Chunking:
        """How much strain one call wants, and how much it loses at each end."""

    def analyse(self, segment: Segment) -> Analysis:
        """Search one chunk. Calls are independent, and may run in other processes."""


@runtime_checkable
class FeatureSource(Protocol):
    """An optional ability of a pipeline: coincidences that another statistic may rank."""

    @property
    def features(self) -> Mapping[str, str]:
        """Each feature's name and meaning."""

    def coincidences(self, segment: Segment, noise: Segment | None = None) -> Coincidences:
        """One chunk's. With its injection-free `noise`, use the PSD of that, and do not slide."""

    @property
    def statistic_source(self) -> str:
        """The pipeline's own ranking, as a program that defines `rank(f)`."""


@runtime_checkable
class Statistic(Protocol):
    """An optional ability of a pipeline: to rank coincidences that were found earlier."""

    def rank(self, features: Features) -> NDArray[np.float64]:
        """One number a row, higher for a likelier signal."""


@runtime_checkable
class Illustrator(Protocol):
    """An optional ability of a pipeline: a picture of one of its events."""

    def plot(self, segment: Segment, event: Triggers, path: Path) -> None: ...


class WaveformGenerator(Protocol):
    """Turns a batch of sources, under PyCBC's parameter names, into polarisations."""

    @property
    def domain(self) -> Domain:
        """The sources and frequencies that it covers."""

    def frequency_domain(
        self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
    ) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """(plus, cross) in 1/Hz, each (sources, frequencies), with the merger at time 0."""

    def time_domain(
        self, parameters: Mapping[str, ArrayLike], times: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(plus, cross), each (sources, times), at `times` in seconds from the merger."""


class Trainable(Protocol):
    """What `train` runs. It enters through `chirpsmith.trainers`, set by the `training` section."""

    def train(
        self, out: Path, sections: Mapping[str, Mapping[str, Any]], workers: int, device: str
    ) -> Mapping[str, Any]:
        """Write the model to `out`, and give a validation report of JSON values."""


class LLMBackend(Protocol):
    """Answers prompts. Calls come from several threads at once."""

    def cost_bound(self, prompt: Prompt) -> float:
        """The most that `complete(prompt)` can cost, in US dollars."""

    def complete(self, prompt: Prompt) -> Reply:
        """The model's reply. Raises `BackendError` when there is none to be had."""


@runtime_checkable
class Keyed(Protocol):
    """An optional ability of a backend: to find a wrong key before any data is prepared."""

    def check_key(self) -> None:
        """Raise `BackendError` if the key is refused. It costs nothing."""


class SearchStrategy(Protocol):
    """Decides what to try next. Its only randomness is `turn.rng`."""

    def ask(self, turn: Turn) -> Request | None:
        """The next request, or None to wait for a result (with none pending, to finish)."""

    def tell(self, result: Result) -> None:
        """The outcome of a request. The first call brings the seed, which has no request."""


class Proposer(Protocol):
    """Writes the program that a request asks for. Calls come from several threads at once."""

    @property
    def uses_model(self) -> bool:
        """Whether a language model writes the code, which then has to be confined."""

    def propose(self, request: Request, bench: Workbench) -> Proposal:
        """Source code and notes for `request`."""

    def review(self, request: Request, proposal: Proposal, bench: Workbench) -> Mapping[str, str]:
        """Further notes on a program that has earned a score."""


class FitnessMetric(Protocol[Output, Truth]):
    """Says how good a program's output is. It runs outside the sandbox."""

    def score(self, output: Output, truth: Truth) -> Score:
        """Higher is better. Raises `ProgramError` for output that deserves no score."""


class Split(Protocol):
    """One share of a problem's data. The program is called once for each instance.

    On a cluster it is pickled, once for each worker, so large data is best held by its path.
    """

    @property
    def identity(self) -> str:
        """Changes when the data does, so that a run is never resumed on other data."""

    def __len__(self) -> int: ...

    def inputs(self, index: int) -> Arrays:
        """All that the sandbox sees of one instance."""

    def assemble(self, outputs: Sequence[Arrays]) -> tuple[Any, Any]:
        """The metric's (output, truth), from the outputs of the first instances."""


@runtime_checkable
class Observed(Protocol):
    """An optional ability of a split: to say which real observations it is made of."""

    @property
    def observed(self) -> tuple[int, int] | None:
        """Its first and last second, or None if it is simulated. Reuse for tests is logged."""


class Problem(Protocol):
    """A function to discover, and the data that it is tried on."""

    def task(self) -> Task:
        """The function's description, seed program and driver."""

    def splits(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Mapping[str, Split]:
        """Independent `train`, `validation` and `test` data."""

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        """The text of `best.py`: `source`, and whatever is needed to use it later."""


@runtime_checkable
class Shiftable(Protocol):
    """An optional ability of a problem: data unlike its training data, to try the winner on."""

    @property
    def unfamiliar_data(self) -> str:
        """How it differs, in a phrase. Empty if, with these settings, there is none."""

    def unfamiliar(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Split: ...
