"""Finding out, by measurement, how an approximant fixes its phase."""

import math
from functools import partial

import attrs
import numpy as np

from chirpsmith.gw.sources import SOLAR_MASS_SECONDS, Table
from chirpsmith.gw.strain import Floats
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.waveforms.surrogate import layout
from chirpsmith_plugins.waveforms.surrogate.evaluation import Evaluator, shapes
from chirpsmith_plugins.waveforms.surrogate.model import DESIGN_HZ, Convention, Model
from chirpsmith_plugins.waveforms.surrogate.targets import Complexes, Teacher

_RULES = ((1.0, 0.0), (1.0, 1.0), (0.0, 0.0))
"""As (value, slope): the spectrum's phase at a frequency, the orbit's there, or the merger's."""
_EOB_LATEST_START = 10**-1.5 / math.pi  # LAL starts these orbits no closer than 10 masses
_SIMPLER_RADIANS = 0.01  # a constant offset is preferred when it is this good


def probe(teacher: Teacher, source: dict[str, float]) -> tuple[Floats, Complexes]:
    """A short piece of the approximant's own output, in which the phase can be compared."""
    grid, made = teacher.native({"f_lower": DESIGN_HZ} | source, 0.5)
    mass = (source["mass1"] + source["mass2"]) * SOLAR_MASS_SECONDS
    piece = (
        (grid >= DESIGN_HZ) & (grid < 3 * DESIGN_HZ) if teacher.spectral else abs(grid) < 50 * mass
    )
    return grid[piece], made[piece]


def phase_error(
    teacher: Teacher,
    evaluator: Evaluator,
    source: dict[str, float],
    piece: tuple[Floats, Complexes],
) -> float:
    """How far the approximant's phase is ahead of the surrogate's, in radians."""
    grid, made = piece
    if teacher.spectral:
        return float(np.angle(np.vdot(evaluator.frequency_domain(source, grid)[0], made)))
    plus, cross = evaluator.time_domain(source, grid)
    return float(np.angle(np.vdot(plus + 1j * cross, made)))


def rows(sources: Table) -> list[dict[str, float]]:
    columns = (column.tolist() for column in sources.values())
    return [dict(zip(sources, row, strict=True)) for row in zip(*columns, strict=True)]


def fit_convention(teacher: Teacher, model: Model, sources: Table, workers: int) -> Convention:
    """The rule, and the smooth offset from it, that best give the phase of these `sources`."""
    listed = rows(sources)
    pieces = parallel_map(
        partial(probe, teacher), listed, workers, "Measuring the phase convention"
    )
    typical = {"mass1": 30.0, "mass2": 20.0}
    plain, turned, referred = (
        probe(teacher, typical | change)[1] for change in ({}, {"coa_phase": 0.3}, {"f_ref": 27.0})
    )
    start = Convention(
        uses_f_ref=not np.allclose(plain, referred, 1e-6, 0),
        latest=_EOB_LATEST_START
        if teacher.approximant.startswith("SEOBNRv") and not teacher.spectral
        else 1.0,
        turns=float(np.rint(np.angle(np.vdot(plain, turned)) / 0.3)),
    )
    table = np.array(list(sources.values()))
    frequency = np.minimum(DESIGN_HZ * SOLAR_MASS_SECONDS * (table[0] + table[1]), start.latest)
    terms = layout.phase_offset(*shapes(table), frequency, np.eye(layout.OFFSET_TERMS)[..., None]).T
    fits = []
    for value, slope in _RULES:
        rule = attrs.evolve(start, value=value, slope=slope)
        evaluator = Evaluator(attrs.evolve(model, convention=rule), DESIGN_HZ, DESIGN_HZ)
        pairs = zip(listed, pieces, strict=True)
        errors = np.exp([1j * phase_error(teacher, evaluator, *pair) for pair in pairs])
        constant = np.angle(errors.sum())
        rest = np.angle(errors * np.exp(-1j * constant))
        offset = np.linalg.lstsq(terms, rest, 1e-7)[0] * (rest.std() > _SIMPLER_RADIANS)
        miss = float((rest - terms @ offset).std())
        offset[0] += constant
        fits.append((miss, attrs.evolve(rule, offset=offset.tolist())))
    return min(fits, key=lambda fit: fit[0])[1]
