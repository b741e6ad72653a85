"""A normalising flow from the `sbi` package, and its file."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import torch
from sbi.inference import NPE
from sbi.neural_nets import posterior_nn

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.gw.strain import Floats
from chirpsmith.weights import read_weights, write_weights

FORMAT_VERSION = 1
_WIDTH, _FEATURES = 256, 32
_BATCH = 256
_SCHEDULE = ((1e-3, 0.6), (3e-4, 0.25), (6e-5, 0.15))
"""Learning rates, each with its share of the epochs."""
_FLOW = "flow."
_ARRAYS = ("templates", "point_whitener", "summary_whitener")


def _builder(summaries: int) -> Any:
    linear, unit = torch.nn.Linear, torch.nn.GELU
    layers = linear(summaries, _WIDTH), unit(), linear(_WIDTH, _WIDTH), unit()
    embedding = torch.nn.Sequential(*layers, linear(_WIDTH, _FEATURES))
    plain = {"z_score_theta": "none", "z_score_x": "none"}
    return posterior_nn(
        "zuko_nsf", hidden_features=64, num_transforms=4, embedding_net=embedding, **plain
    )


def _whitener(values: Floats, floor: float) -> Floats:
    """A matrix with the mean as its last row, which decorrelates and scales the columns."""
    variances, axes = np.linalg.eigh(np.cov(values.T))
    return np.vstack([axes / np.sqrt(variances + floor * variances.max()), values.mean(axis=0)])


def _whitened(values: Floats, whitener: Floats) -> torch.Tensor:
    return torch.as_tensor((values - whitener[-1]) @ whitener[:-1], dtype=torch.float32)


def _seen(summaries: Floats, whitener: Floats) -> torch.Tensor:
    """Rare sources lie far out along the whitener's narrow axes, and are drawn in."""
    return _whitened(summaries, whitener).asinh()


@contextlib.contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    """`sbi` draws from torch's own stream, which is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**31)))
        yield


class _Progress(io.StringIO):
    """Takes the place of `sbi`'s printing and its TensorBoard log."""

    log_dir = None

    def __init__(self, epochs: int) -> None:
        super().__init__()
        self._done, self._epochs = 0, epochs

    def write(self, text: str) -> int:
        if "Epochs trained" in text:
            self._done += 1
            hooks.progress("Training the flow", min(self._done, self._epochs), self._epochs)
        return len(text)

    def log_metric(self, *_: Any, **__: Any) -> None:
        pass

    log_metrics = log_params = add_figure = log_metric  # `flush` is the stream's


@attrs.frozen(eq=False)
class Network:
    flow: Any
    templates: Floats
    """The summary's, as points."""
    point_whitener: Floats
    summary_whitener: Floats
    facts: Mapping[str, Any] = attrs.field(factory=dict)
    """What it was trained for, and how well it did."""

    @classmethod
    def fit(
        cls,
        templates: Floats,
        points: Floats,
        summaries: Floats,
        epochs: int,
        rng: np.random.Generator,
        device: str,
    ) -> Self:
        whiteners = _whitener(points, 0), _whitener(summaries, 1e-4)
        progress = _Progress(epochs)
        with _seeded(rng), contextlib.redirect_stdout(progress), warnings.catch_warnings():
            # The schedule is fixed, and the scaling is done here.
            warnings.filterwarnings("ignore", "Maximum number of epochs|Data has extreme outliers")
            trainer = NPE(
                density_estimator=_builder(summaries.shape[1]), device=device, tracker=progress
            )
            trainer.append_simulations(
                _whitened(points, whiteners[0]), _seen(summaries, whiteners[1])
            )
            for rate, share in _SCHEDULE:
                flow = trainer.train(
                    training_batch_size=_BATCH,
                    learning_rate=rate,
                    validation_fraction=0.05,
                    max_num_epochs=round(share * epochs),
                    force_first_round_loss=True,
                )
        return cls(flow.cpu().eval(), templates, *whiteners)

    def sample(
        self, summary: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Points for one summary, and the log of their density up to a constant."""
        seen = _seen(summary[None], self.summary_whitener)
        with _seeded(rng), torch.no_grad():
            drawn = self.flow.sample((count,), seen)
            density = self.flow.log_prob(drawn, seen)[:, 0].double().numpy()
        matrix, mean = self.point_whitener[:-1], self.point_whitener[-1]
        return drawn[:, 0].double().numpy() @ np.linalg.inv(matrix) + mean, density

    def write(self, path: Path) -> None:
        arrays = {_FLOW + name: value.numpy() for name, value in self.flow.state_dict().items()}
        arrays |= {name: getattr(self, name) for name in _ARRAYS}
        write_weights(path, "sbi", FORMAT_VERSION, self.facts, arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        facts, arrays = read_weights(path, "sbi", FORMAT_VERSION)
        try:
            templates, *whiteners = (arrays.pop(name) for name in _ARRAYS)
            with _seeded(np.random.default_rng(0)):
                examples = [torch.randn(2, whitener.shape[1]) for whitener in whiteners]
                flow = _builder(len(templates) + 1)(*examples)
            flow.load_state_dict(
                {n.removeprefix(_FLOW): torch.tensor(a) for n, a in arrays.items()}
            )
        except (KeyError, RuntimeError) as error:
            raise DataError(
                f"{path} does not fit this release's network. Train it again."
            ) from error
        return cls(flow.eval(), templates, whiteners[0], whiteners[1], facts)
