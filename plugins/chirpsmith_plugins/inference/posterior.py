"""What `infer` gives back."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from chirpsmith.errors import ChirpsmithError
from chirpsmith.gw.sources import Table, chirp_mass
from chirpsmith_plugins.inference.likelihood import Likelihood
from chirpsmith_plugins.inference.prior import Prior

PARAMETERS = {
    "chirp_mass": "solar masses",
    "mass_ratio": "",
    "mass1": "solar masses",
    "mass2": "solar masses",
    "chi_eff": "",
    "spin1z": "",
    "spin2z": "",
    "distance": "Mpc",
    "inclination": "rad",
    "ra": "rad",
    "dec": "rad",
    "tc": "GPS s",
    "polarization": "rad",
    "coa_phase": "rad",
}
"""With their units. Masses are in the detector frame, and `mass_ratio` is at most 1."""
_DERIVED = ("chirp_mass", "mass_ratio", "chi_eff", "log_likelihood")
_FAINT_SNR = 7.5
_EDGE = 0.02  # of a limit's value
_EDGE_SHARE = 0.05


@attrs.frozen(eq=False)
class Posterior:
    samples: Table
    """Equally weighted: `PARAMETERS`, and `log_likelihood` less that of noise alone."""
    likelihood: Likelihood
    prior: Prior
    method: str
    waveform: Mapping[str, Any]
    """The plugin's name and settings."""
    diagnostics: Mapping[str, Any]
    faults: Sequence[str]
    """Why the samples cannot be trusted. `infer` returns no posterior that has any."""
    seconds: float

    @property
    def sources(self) -> Table:
        """The samples, as a likelihood takes them."""
        return {name: column for name, column in self.samples.items() if name not in _DERIVED}

    @property
    def snr(self) -> float:
        """The network's matched-filter SNR, from the likeliest sample."""
        return float(np.sqrt(2 * max(self.samples["log_likelihood"].max(), 0)))

    def quantile(self, share: float) -> dict[str, float]:
        return {name: float(np.quantile(self.samples[name], share)) for name in PARAMETERS}

    def cautions(self) -> list[str]:
        """What a reader should know of a posterior that has converged."""
        samples, prior, gps = self.samples, self.prior, self.likelihood.observation.gps
        if self.snr < _FAINT_SNR:
            return [f"The best SNR is {self.snr:.1f}, which noise can give. Check --gps."]
        nearness = {
            "masses": np.minimum(
                samples["mass2"] / prior.masses[0], prior.masses[1] / samples["mass1"]
            ),
            "distance": np.minimum(*_from_limits(samples["distance"], prior.distance)),
            "time_window": prior.time_window / np.maximum(abs(samples["tc"] - gps), 1e-9),
        }
        if prior.chirp_mass:
            nearness["chirp_mass"] = np.minimum(
                *_from_limits(samples["chirp_mass"], prior.chirp_mass)
            )
        return [
            f"The posterior presses against prior.{name}, so that limit shapes it."
            for name, ratio in nearness.items()
            if np.mean(ratio < 1 + _EDGE) > _EDGE_SHARE
        ]

    def as_json(self) -> dict[str, Any]:
        observation, low, high = (
            self.likelihood.observation,
            self.quantile(0.05),
            self.quantile(0.95),
        )
        return {
            "method": self.method,
            "waveform": dict(self.waveform),
            "detectors": list(observation.detectors),
            "gps": observation.gps,
            "analysed_seconds": observation.seconds,
            "band_hz": observation.frequencies[[0, -1]].tolist(),
            "converged": not self.faults,
            "median": self.quantile(0.5),
            "interval_90": {name: [low[name], high[name]] for name in PARAMETERS},
            "snr": self.snr,
            "samples": len(self.samples["tc"]),
            **self.diagnostics,
            "seconds": self.seconds,
        }


class UnreliableError(ChirpsmithError):
    """The samples cannot be trusted. They are kept in `posterior`, to find out why."""

    def __init__(self, message: str, posterior: Posterior | None = None) -> None:
        super().__init__(message)
        self.posterior = posterior


def _from_limits(values: Any, limits: Sequence[float]) -> tuple[Any, Any]:
    return values / limits[0], limits[1] / values


def with_derived(sources: Table, likelihood: Likelihood) -> Table:
    mass1, mass2 = sources["mass1"], sources["mass2"]
    effective = (mass1 * sources["spin1z"] + mass2 * sources["spin2z"]) / (mass1 + mass2)
    values = (chirp_mass(mass1, mass2), mass2 / mass1, effective, likelihood.log_ratio(sources))
    return sources | dict(zip(_DERIVED, values, strict=True))
