"""A trained surrogate, and its file."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chirpsmith.caching import file_key
from chirpsmith.errors import DataError, unknown_name
from chirpsmith.gw.sources import SOLAR_MASS_SECONDS, Domain
from chirpsmith.gw.strain import Floats
from chirpsmith.weights import read_weights, write_weights
from chirpsmith_plugins.waveforms.surrogate import layout

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("models")
CURVES = ("spectrum_amplitude", "spectrum_phase", "wave_phase", "wave_amplitude")
"""In this order each domain needs a run of them: a wave takes its phase from its spectrum's."""
DESIGN_HZ = 20.0
_HIGHEST_REFERENCE = 0.12  # times the total mass; every source has nodes above it


@attrs.frozen
class Extent:
    """The sources that a model was trained on. `lightest` holds from `DESIGN_HZ`."""

    lightest: float
    heaviest: float
    max_mass_ratio: float
    max_spin: float
    has_waves: bool = True
    """Whether there is a time domain, which needs an approximant that rings down."""

    @property
    def lowest(self) -> float:
        """The least product of the lighter mass, in seconds, and a frequency in Hz."""
        return self.lightest * SOLAR_MASS_SECONDS * DESIGN_HZ

    def inputs(self, ratio: Floats, spin1: Floats, spin2: Floats) -> Floats:
        """What the regressors see, shaped (sources, 3)."""
        limits = math.log(self.max_mass_ratio), self.max_spin
        return np.column_stack(layout.inputs(np.log(ratio), spin1, spin2, *limits))

    def domain(self, f_lower: float, reference: float) -> Domain:
        lightest = self.lightest * max(1, DESIGN_HZ / min(f_lower, reference))
        heaviest = min(self.heaviest, _HIGHEST_REFERENCE / (2 * SOLAR_MASS_SECONDS * reference))
        return Domain(f_lower, (lightest, heaviest), self.max_mass_ratio, self.max_spin, False)


@attrs.frozen
class Convention:
    """How the source model ties its phase to `coa_phase`."""

    value: float = 0.0
    slope: float = 0.0
    """It fixes `value * phase - slope * f * d(phase)/df` of the spectrum, at a frequency f."""
    uses_f_ref: bool = True
    """Whether f is `f_ref`. Otherwise it is `f_lower`."""
    latest: float = 1.0
    """The highest f that it starts from, times the total mass."""
    turns: float = 2.0
    """The phase gained for each radian of `coa_phase`."""
    offset: Sequence[float] = (0.0,) * layout.OFFSET_TERMS

    def reference(self, f_lower: float, f_ref: float) -> float:
        return (f_ref or f_lower) if self.uses_f_ref else f_lower


@attrs.frozen(eq=False)
class Curve:
    """One amplitude or phase at the nodes, as `mean + coefficients @ basis`."""

    mean: Floats
    basis: Floats
    first: Floats
    second: Floats
    """Each bank's two hidden layers, shaped (banks, inputs + 1, width), with the biases last."""
    last: Floats
    """From all banks' units and a constant to the coefficients."""
    chebyshev: Floats
    """From the baseline's polynomials to the coefficients."""
    covariance: Floats
    """Of each column of `last`, in units of the noise: the inverse of the Laplace precision."""
    scatter: Floats
    """Shaped (rank, nodes): a factor of the noise's covariance between the nodes."""


def hidden_units(inputs: Any, first: Any, second: Any) -> Any:
    """Every bank's last hidden layer, (sources, banks * width), in NumPy or in torch."""
    values = inputs
    for layer in (first, second):
        values = values @ layer[:, :-1] + layer[:, -1:]
        values = values / (1 + values * values) ** 0.5
    return values.swapaxes(0, 1).reshape(len(inputs), -1)


@attrs.frozen(eq=False)
class Model:
    approximant: str
    extent: Extent
    curves: Mapping[str, Curve]
    convention: Convention = Convention()
    provenance: Mapping[str, Any] = attrs.field(factory=dict)
    """The command that made it, and its validation report."""

    def write(self, path: Path) -> None:
        facts = attrs.asdict(self, filter=lambda field, _: field.name != "curves")
        arrays = {
            f"{name}.{part}": array
            for name, curve in self.curves.items()
            for part, array in attrs.asdict(curve, recurse=False).items()
        }
        write_weights(path, "surrogate", FORMAT_VERSION, facts, arrays)


def find_model(name: str) -> Model:
    """A model that ships, by its name, or the one in a file."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.npz")}
    path = shipped.get(name) or Path(name).expanduser().resolve()
    if not (path.suffix or path.exists()):
        raise unknown_name("surrogate model", name, shipped)
    return _read(path, repr(file_key([path])))


@lru_cache(maxsize=4)
def _read(path: Path, stamp: str) -> Model:
    facts, arrays = read_weights(path, "surrogate", FORMAT_VERSION)
    try:
        curves = {
            name: Curve(**{part: arrays[f"{name}.{part}"] for part in attrs.fields_dict(Curve)})
            for name in CURVES
        }
        extent, convention = Extent(**facts["extent"]), Convention(**facts["convention"])
        model = Model(facts["approximant"], extent, curves, convention, facts["provenance"])
    except (KeyError, TypeError) as error:
        raise DataError(f"{path} is an incomplete surrogate model: {error!r}.") from error
    if not _consistent(model):
        raise DataError(f"{path} is damaged: its arrays do not fit together.")
    return model


def _consistent(model: Model) -> bool:
    """The kernels check no index, so the shapes are checked here."""
    rank, width = layout.RANK, layout.WIDTH
    return len(model.convention.offset) == layout.OFFSET_TERMS and all(
        curve.mean.shape == (layout.NODES,)
        and curve.basis.shape == (rank, layout.NODES)
        and curve.first.shape[1:] == (4, width)
        and curve.second.shape == (len(curve.first), width + 1, width)
        and curve.last.shape == (len(curve.first) * width + 1, rank)
        and curve.chebyshev.shape[1:] == (rank,)
        for curve in model.curves.values()
    )
