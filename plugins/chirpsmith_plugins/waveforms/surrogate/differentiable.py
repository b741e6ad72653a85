"""The surrogate in torch: batched, differentiable, and at home on a GPU."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from chirpsmith.gw.sources import MPC_SECONDS, SOLAR_MASS_SECONDS
from chirpsmith_plugins.waveforms.surrogate import layout
from chirpsmith_plugins.waveforms.surrogate.evaluation import Evaluator
from chirpsmith_plugins.waveforms.surrogate.kernels import COLUMNS
from chirpsmith_plugins.waveforms.surrogate.model import CURVES, hidden_units

_PARTS = ("first", "second", "last", "basis", "mean")


def _differences(nodes: Tensor, values: Tensor) -> list[Tensor]:
    """Newton's divided differences of orders 0 to 3, each shaped (sources, nodes - order)."""
    table = [values]
    for order in (1, 2, 3):
        table.append(table[-1].diff() / (nodes[:, order:] - nodes[:, :-order]))
    return table


def _stencil(nodes: Tensor, at: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The first of the four nodes around each point, and the point's way from the first three."""
    first = (torch.searchsorted(nodes.detach(), at.detach()) - 2).clamp(0, layout.NODES - 4)
    return first, [at - nodes[:, step:].gather(1, first) for step in range(3)]


def _cubic(table: list[Tensor], first: Tensor, ways: list[Tensor]) -> Tensor:
    total = table[3].to(ways[0].dtype).gather(1, first)
    for order in (2, 1, 0):
        total = torch.addcmul(table[order].to(total.dtype).gather(1, first), ways[order], total)
    return total


class TorchSurrogate(torch.nn.Module):  # type: ignore[misc]
    """The waveform protocol on tensors. Gradients reach every parameter that is a tensor.

    The networks always run in double precision. With `single`, the work on each sample does not.
    """

    def __init__(self, evaluator: Evaluator, single: bool = False) -> None:
        super().__init__()
        self.domain, self._evaluator = evaluator.domain, evaluator
        self._precision = torch.float32 if single else torch.float64
        self.register_buffer("warps", torch.tensor(layout.WARPS))
        for name, curve in evaluator.model.curves.items():
            for part in _PARTS:
                self.register_buffer(f"{name}_{part}", torch.tensor(getattr(curve, part)))

    def frequency_domain(
        self, parameters: Mapping[str, Any], frequencies: Any
    ) -> tuple[Tensor, Tensor]:
        """(plus, cross) in 1/Hz, each complex and shaped (sources, frequencies)."""
        amplitude, phase, plus, cross = self._sampled(parameters, frequencies, True)
        face_on = torch.complex(amplitude * phase.cos(), amplitude * phase.sin())
        return face_on * plus, face_on * (-1j * cross)

    forward = frequency_domain

    def time_domain(self, parameters: Mapping[str, Any], times: Any) -> tuple[Tensor, Tensor]:
        """(plus, cross), each shaped (sources, times)."""
        self._evaluator.require_waves()
        amplitude, phase, plus, cross = self._sampled(parameters, times, False)
        return amplitude * phase.cos() * plus, amplitude * phase.sin() * cross

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self.warps.device)

    def _curve(self, which: int, inputs: Tensor) -> Tensor:
        first, second, last, basis, mean = (getattr(self, f"{CURVES[which]}_{p}") for p in _PARTS)
        return mean + (hidden_units(inputs, first, second) @ last[:-1] + last[-1]) @ basis

    def _sampled(self, parameters: Mapping[str, Any], points: Any, spectral: bool) -> list[Tensor]:
        """The face-on amplitude and phase at each point, and each polarisation's size."""
        given = {name: self._tensor(values).reshape(-1, 1) for name, values in parameters.items()}
        self._evaluator.sources({name: v.detach().cpu().numpy()[:, 0] for name, v in given.items()})
        columns = (given.get(name, self._tensor([[usual]])) for name, usual in COLUMNS.items())
        mass1, mass2, one, two, distance, inclination, coa_phase = torch.broadcast_tensors(*columns)
        extent, f_lower, ordered = self._evaluator.model.extent, self.domain.f_lower, mass1 >= mass2
        ratio, mass = (
            (mass1 / mass2).where(ordered, mass2 / mass1),
            (mass1 + mass2) * SOLAR_MASS_SECONDS,
        )
        shape = (ratio, one.where(ordered, two), two.where(ordered, one))
        limits = math.log(extent.max_mass_ratio), extent.max_spin
        inputs = torch.hstack(layout.inputs(ratio.log(), *shape[1:], *limits))
        eta, grid = layout.symmetric_ratio(ratio), self._tensor(points).reshape(1, -1)
        nodes, scale, baseline = layout.frequency_nodes(*shape, extent.lowest, self.warps)
        phase = _differences(nodes, baseline + self._curve(1, inputs) / eta)
        shift = self._phase_shift(shape, nodes, phase, mass, coa_phase)
        size = mass / (distance * MPC_SECONDS)
        if spectral:
            unit, size, begun, which = mass, size * mass, grid >= f_lower, 0
        else:
            merger = layout.merger_time(nodes, phase[0])[:, None]
            nodes, scale, baseline = layout.time_nodes(*shape, extent.lowest, self.warps)
            nodes = nodes + merger
            phase = _differences(nodes, baseline + self._curve(2, inputs) / eta)
            start = _time_of(f_lower * mass.detach(), nodes.detach(), phase[1].detach())
            unit, begun, which = 1 / mass, grid >= start * mass, 3
        amplitude = _differences(nodes, scale * self._curve(which, inputs))
        phase[0] = (phase[0] + shift) % (2 * math.pi)  # so that single precision is enough
        at, nodes = grid.to(self._precision) * unit.to(self._precision), nodes.to(self._precision)
        inside = begun & (at < nodes[:, -1:])
        stencil = _stencil(nodes, at.where(inside, nodes[:, :1]))
        sizes = size * (1 + inclination.cos() ** 2) / 2, size * inclination.cos()
        sampled = [_cubic(amplitude, *stencil) * inside, _cubic(phase, *stencil)]
        return sampled + [each.to(self._precision) for each in sizes]

    def _phase_shift(
        self,
        shape: layout.Shape,
        nodes: Tensor,
        phase: list[Tensor],
        mass: Tensor,
        coa_phase: Tensor,
    ) -> Tensor:
        rule = self._evaluator.model.convention
        at = (self._evaluator.reference * mass).clamp(max=rule.latest)
        first, ways = _stencil(nodes, at)
        slope = layout.cubic_slope(*ways, *(row.gather(1, first) for row in phase[1:]))
        fixed = rule.value * _cubic(phase, first, ways) - rule.slope * at * slope
        return layout.phase_offset(*shape, at, rule.offset) - fixed + rule.turns * coa_phase


def _time_of(frequency: Tensor, nodes: Tensor, rates: Tensor) -> Tensor:
    """When each wave first reaches its `frequency`. `rates` hold at the nodes' midpoints."""
    rate, middles = 2 * math.pi * frequency, (nodes[:, 1:] + nodes[:, :-1]) / 2
    after = (rates < rate).cumprod(1).sum(1, keepdim=True).clamp(1, layout.NODES - 2)
    around = torch.hstack([after - 1, after])
    (slow, fast), (early, late) = (each.gather(1, around).split(1, 1) for each in (rates, middles))
    return early.lerp(late, ((rate - slow) / (fast - slow)).clamp(max=1)).maximum(nodes[:, :1])
