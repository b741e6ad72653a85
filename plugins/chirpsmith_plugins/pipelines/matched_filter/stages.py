"""The filter stage: every template against every block, on the CPU or through torch.

Both give the loudest sample of each cell of the valid output, where that passes a threshold.
"""

from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.training import require_extra
from chirpsmith_plugins.pipelines.matched_filter.fourier import inverse_plan

CELL = 32
_CACHED_SAMPLES = 2**14
_DEVICE_SAMPLES = 2**24  # 134 MB an array, since every worker shares the one GPU

Peaks = tuple[NDArray[np.int64], Complexes]
"""Each peak's (template, block, sample), and its value between its two neighbours'."""


class Stage(Protocol):
    @property
    def templates_at_once(self) -> int: ...

    def peaks(
        self, templates: Complexes, blocks: Complexes, limits: Singles, valid: slice
    ) -> Peaks:
        """Shapes are (templates, bins), (blocks, bins), and (templates,) for the squared limits."""


@attrs.frozen
class CpuStage:
    templates_at_once: int = 64

    def peaks(
        self, templates: Complexes, blocks: Complexes, limits: Singles, valid: slice
    ) -> Peaks:
        length = blocks.shape[1]
        plan = inverse_plan(max(_CACHED_SAMPLES // length, 1), length)
        products, series = plan.input_array, plan.output_array
        places = np.empty((len(series) * length // CELL, 3), np.int64)
        values = np.empty((len(places), 3), np.complex64)
        found = [(places[:0], values[:0])]
        for first in range(0, len(templates) * len(blocks), len(series)):
            _multiply(templates, blocks, first, products)
            plan.execute()
            if count := _scan(
                series, first, limits, len(blocks), valid.start, valid.stop, places, values
            ):
                found.append((places[:count].copy(), values[:count].copy()))
        return np.concatenate([p for p, _ in found]), np.concatenate([v for _, v in found])


@kernel("void(c8[:, ::1], c8[:, ::1], i8, c8[:, ::1])")
def _multiply(templates: Complexes, blocks: Complexes, first: int, products: Complexes) -> None:
    for row in range(min(len(products), len(templates) * len(blocks) - first)):
        which, block = divmod(first + row, len(blocks))
        template, data, product = templates[which], blocks[block], products[row]
        for i in range(len(product)):
            product[i] = template[i] * data[i]


@kernel("i8(c8[:, ::1], i8, f4[::1], i8, i8, i8, i8[:, ::1], c8[:, ::1])")
def _scan(
    series: Complexes,
    first: int,
    limits: Singles,
    blocks: int,
    start: int,
    stop: int,
    places: NDArray[np.int64],
    values: Complexes,
) -> int:
    count = 0
    for row in range(min(len(series), len(limits) * blocks - first)):
        template, block = divmod(first + row, blocks)
        limit, whole = limits[template], series[row]
        samples, over = whole[start:stop], np.int32(0)
        for i in range(len(samples)):  # no branch, so that it is vectorised
            over |= np.int32(
                samples[i].real * samples[i].real + samples[i].imag * samples[i].imag > limit
            )
        for cell in range(start, stop if over else start, CELL):
            loudest, where, inside = limit, -1, whole[cell : cell + CELL]
            for i in range(CELL):
                power = inside[i].real * inside[i].real + inside[i].imag * inside[i].imag
                if power > loudest:
                    loudest, where = power, cell + i
            if where >= 0:
                places[count, 0], places[count, 1], places[count, 2] = template, block, where
                values[count] = whole[where - 1 : where + 2]
                count += 1
    return count


@attrs.frozen
class TorchStage:
    device: str
    templates_at_once: int = 2048

    def __attrs_post_init__(self) -> None:
        require_extra("torch", "This device", self.device)

    def peaks(
        self, templates: Complexes, blocks: Complexes, limits: Singles, valid: slice
    ) -> Peaks:
        import torch

        shapes, data, bars = (
            torch.from_numpy(a).to(self.device) for a in (templates, blocks, limits)
        )
        budget = _DEVICE_SAMPLES if self.device == "cuda" else 64 * _CACHED_SAMPLES
        at_once = max(budget // data.numel(), 1)
        found: list[Any] = []
        for first in range(0, len(shapes), at_once):
            rows = slice(first, first + at_once)
            series = torch.fft.ifft(shapes[rows, None] * data, norm="forward")
            sizes, offsets = series[..., valid].abs().unflatten(-1, (-1, CELL)).max(dim=-1)
            template, block, cell = torch.nonzero(sizes > bars[rows, None, None].sqrt()).T
            sample = valid.start + cell * CELL + offsets[template, block, cell]
            around = sample[:, None] + torch.arange(-1, 2, device=self.device)
            values = series[template[:, None], block[:, None], around]
            found.append((torch.stack([template + first, block, sample], dim=1), values))
        places, values = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
        return places, values
