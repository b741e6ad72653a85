"""Fitting summed banks of small networks, in torch."""

import attrs
import torch

from chirpsmith import hooks
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate.layout import WIDTH
from chirpsmith_plugins.waveforms.surrogate.model import hidden_units

_RIDGE = 1e-12  # the prior's precision on the last layer, for each source
_STEPS_A_ROUND = 50


class SummedBanks(torch.nn.Module):  # type: ignore[misc]
    """Banks of two hidden layers, whose outputs add up through one linear layer."""

    def __init__(self, banks: int, seed: int) -> None:
        super().__init__()
        random = {"generator": torch.Generator().manual_seed(seed), "dtype": torch.float64}
        self.first = torch.nn.Parameter(0.6 * torch.randn(banks, 4, WIDTH, **random))
        self.second = torch.nn.Parameter(
            torch.randn(banks, WIDTH + 1, WIDTH, **random) / WIDTH**0.5
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """What the last layer sees: every bank's units, and a constant."""
        units = hidden_units(inputs, self.first, self.second)
        return torch.nn.functional.pad(units, (0, 1), value=1.0)


def _last_layer(units: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The best last layer, and the Cholesky factor of its Laplace precision."""
    precision = units.T @ units
    precision.diagonal().add_(_RIDGE * len(units))
    factor = torch.linalg.cholesky(precision)
    return torch.cholesky_solve(units.T @ targets, factor), factor


@attrs.frozen
class Fit:
    """How the network of one curve is trained."""

    name: str
    banks: int
    steps: int
    seed: int
    device: str

    def run(self, inputs: Floats, targets: Floats) -> dict[str, Floats]:
        """A `Curve`'s `first`, `second`, `last` and `covariance`, by least squares.

        L-BFGS moves only the hidden layers: at each step the last one is solved for exactly.
        """
        network = SummedBanks(self.banks, self.seed).to(self.device)
        x, y = (torch.as_tensor(each, device=self.device) for each in (inputs, targets))
        task = f"Fitting the {self.name.replace('_', ' ')}"
        optimiser = torch.optim.LBFGS(
            network.parameters(),
            max_iter=_STEPS_A_ROUND,
            history_size=50,
            line_search_fn="strong_wolfe",
        )

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            units = network(x)
            last, _ = _last_layer(units.detach(), y)
            value = (((units @ last - y) ** 2).sum() / len(x) + _RIDGE * (last**2).sum()).log()
            value.backward()
            return value

        for done in range(0, self.steps, _STEPS_A_ROUND):
            hooks.progress(task, done, self.steps)
            optimiser.step(loss)
        hooks.progress(task, self.steps, self.steps)
        with torch.no_grad():
            last, factor = _last_layer(network(x), y)
            parts = {"first": network.first, "second": network.second, "last": last}
            parts["covariance"] = torch.cholesky_inverse(factor)
            return {name: part.detach().cpu().numpy() for name, part in parts.items()}
