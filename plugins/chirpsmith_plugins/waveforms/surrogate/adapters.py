"""The surrogate as approximants of PyCBC, and as a source model of Bilby.

PyCBC imports this for everyone who imports `pycbc.waveform`, so it imports nothing until called.
"""

from functools import lru_cache, partial
from typing import Any

_PYCBC_SOURCE = (
    *("mass1", "mass2", "distance", "inclination", "coa_phase"),
    *(f"spin{body}{axis}" for body in "12" for axis in "xyz"),
    *("eccentricity", "lambda1", "lambda2", "dquad_mon1", "dquad_mon2", "long_asc_nodes"),
)
_HIGHEST = 0.2  # frequency times total mass
_RINGING = 130.0  # time over total mass


@lru_cache(maxsize=16)
def _generator(model: str, f_lower: float, f_ref: float) -> Any:
    from chirpsmith import registry

    return registry.load("waveform", "surrogate", model=model, f_lower=f_lower, f_ref=f_ref)


def _prepare(model: str, given: dict[str, Any]) -> tuple[Any, dict[str, float], float]:
    """The generator, the source, and its total mass in seconds."""
    from chirpsmith.gw.sources import SOLAR_MASS_SECONDS

    generator = _generator(model, float(given["f_lower"]), float(given.get("f_ref") or 0))
    # PyCBC fills in zero or None for all that the caller left out.
    source = {n: given[n] for n in _PYCBC_SOURCE if given.get(n) or n in _PYCBC_SOURCE[:3]}
    generator.frequency_domain(source, ())  # a refusal comes before any grid is sized
    return generator, source, (source["mass1"] + source["mass2"]) * SOLAR_MASS_SECONDS


def _frequency_series(model: str, /, **given: Any) -> tuple[Any, ...]:
    import numpy as np
    from pycbc.types import FrequencySeries

    generator, source, mass = _prepare(model, given)
    step = given["delta_f"]
    highest = given.get("f_final") or _HIGHEST / mass
    frequencies = step * np.arange(2 ** int(np.ceil(np.log2(highest / step))) + 1)
    spectra = generator.frequency_domain(source, frequencies)
    return tuple(
        FrequencySeries(each[0] * (frequencies <= highest), delta_f=step, epoch=-1 / step)
        for each in spectra
    )


def _time_series(model: str, /, **given: Any) -> tuple[Any, ...]:
    import numpy as np
    from pycbc.types import TimeSeries

    from chirpsmith.gw.sources import chirp_mass, chirp_time

    generator, source, mass = _prepare(model, given)
    step, masses = given["delta_t"], np.array([source["mass1"], source["mass2"]])
    longest = 1.5 * chirp_time(float(chirp_mass(*masses)), given["f_lower"]) + 200 * mass
    times = step * np.arange(-int(longest / step), int(_RINGING * mass / step))
    plus, cross = (each[0] for each in generator.time_domain(source, times))
    first = int((plus != 0).argmax())
    return tuple(TimeSeries(w[first:], delta_t=step, epoch=times[first]) for w in (plus, cross))


phenom_frequency_domain = partial(_frequency_series, "IMRPhenomD")
phenom_time_domain = partial(_time_series, "IMRPhenomD")
eob_frequency_domain = partial(_frequency_series, "SEOBNRv4")
eob_time_domain = partial(_time_series, "SEOBNRv4")


def bilby_source_model(
    frequency_array: Any,
    mass_1: float,
    mass_2: float,
    chi_1: float,
    chi_2: float,
    luminosity_distance: float,
    theta_jn: float,
    phase: float,
    **arguments: Any,
) -> dict[str, Any] | None:
    """A `frequency_domain_source_model` for Bilby, with aligned spins.

    Its waveform arguments are `waveform_approximant` (a model's name or file),
    `minimum_frequency`, `reference_frequency` and `catch_waveform_errors`, with the defaults of
    Bilby's `lal_binary_black_hole`, but for IMRPhenomD.
    """
    from chirpsmith.errors import SettingsError

    generator = _generator(
        str(arguments.get("waveform_approximant", "IMRPhenomD")),
        float(arguments.get("minimum_frequency", 20.0)),
        float(arguments.get("reference_frequency", 50.0)),
    )
    source = {"mass1": mass_1, "mass2": mass_2, "spin1z": chi_1, "spin2z": chi_2}
    source |= {"distance": luminosity_distance, "inclination": theta_jn, "coa_phase": phase}
    try:
        plus, cross = generator.frequency_domain(source, frequency_array)
    except SettingsError:
        if arguments.get("catch_waveform_errors"):
            return None
        raise
    return {"plus": plus[0], "cross": cross[0]}
