"""From settings and strain to a likelihood that suits the event, and places to start from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
import scipy.fft

from chirpsmith import config, hooks, registry
from chirpsmith.errors import SettingsError
from chirpsmith.files import PathLike
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.sources import chirp_time
from chirpsmith.gw.strain import Floats, Series
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.locating import locate
from chirpsmith_plugins.inference.marginal import MarginalLikelihood
from chirpsmith_plugins.inference.mcmc import ENSEMBLES
from chirpsmith_plugins.inference.observation import (
    AFTER_SECONDS,
    SHORTEST_SECONDS,
    Recording,
    read_recording,
)
from chirpsmith_plugins.inference.prior import Prior
from chirpsmith_plugins.inference.settings import InferenceSettings
from chirpsmith_plugins.inference.target import Target

_LONGER_THAN_LEADING_ORDER = 1.25


@attrs.frozen
class Setup:
    """The checked settings that `infer` and `train sbi` share."""

    settings: InferenceSettings
    waveform_name: str
    waveform: WaveformGenerator
    prior: Prior
    reading: StrainSettings

    @classmethod
    def of(cls, sections: Mapping[str, Mapping[str, Any]]) -> Self:
        settings = config.build(InferenceSettings, sections["inference"], "inference")
        prior = config.build(Prior, sections["prior"], "prior")
        reading = config.build(StrainSettings, sections["strain"], "strain")
        section = sections["waveform"]
        usual = {"approximant": "IMRPhenomD"} if section.get("name") == "pycbc" else {}
        name, waveform = registry.choose("waveform", {**usual, **section}, "surrogate")
        if (low := settings.conditioning.low) < waveform.domain.f_lower:
            raise SettingsError(
                f"The waveform starts at {waveform.domain.f_lower:g} Hz, and the band at {low:g}. "
                "Lower waveform.f_lower, or raise inference.conditioning.low."
            )
        return cls(settings, name, waveform, prior.clipped(waveform.domain), reading)

    @property
    def waveform_settings(self) -> dict[str, Any]:
        return {"name": self.waveform_name, **config.unstructure(self.waveform)}

    def record(self, files: Iterable[PathLike | Series], gps: float) -> Recording:
        return read_recording(files, gps, self.settings.conditioning, self.reading)


def seconds_needed(chirp_mass: float, prior: Prior, conditioning: Conditioning) -> int:
    """The length of an observation that holds a signal from the band's lower edge."""
    inspiral = _LONGER_THAN_LEADING_ORDER * chirp_time(chirp_mass, conditioning.low)
    seconds = math.ceil(inspiral + prior.time_window + AFTER_SECONDS)
    return int(scipy.fft.next_fast_len(max(seconds, SHORTEST_SECONDS), True))


def prepare(
    recording: Recording, setup: Setup, rng: np.random.Generator
) -> tuple[MarginalLikelihood, Sequence[Floats]]:
    """A likelihood on enough strain for the signal, and independent sets of likely points."""
    # The last seconds of even a long signal are enough to find it.
    likelihood = MarginalLikelihood(
        recording.observe(SHORTEST_SECONDS), setup.waveform, setup.prior
    )
    starts = [locate(Target(likelihood, rng)) for _ in range(ENSEMBLES)]
    lightest = math.exp(np.quantile(np.vstack(starts)[:, 0], 0.01))
    seconds = seconds_needed(lightest, setup.prior, recording.conditioning)
    if seconds > recording.longest:
        seconds, recording = recording.longest, _shortened(recording, lightest, setup.prior)
    if seconds > SHORTEST_SECONDS or recording.conditioning != setup.settings.conditioning:
        likelihood = MarginalLikelihood(recording.observe(seconds), setup.waveform, setup.prior)
    likelihood.steady(coordinates.sources_at(np.vstack(starts)[::4]), rng)
    return likelihood, starts


def _shortened(recording: Recording, chirp_mass: float, prior: Prior) -> Recording:
    """With the band's lower edge raised until the signal fits in the strain that there is."""
    room = (recording.longest - AFTER_SECONDS - prior.time_window) / _LONGER_THAN_LEADING_ORDER
    low = max(
        math.ceil((chirp_time(chirp_mass, 1.0) / room) ** (3 / 8)), recording.conditioning.low
    )
    hooks.notice(f"Starting at {low:g} Hz, since there are only {recording.longest} s of strain.")
    return attrs.evolve(recording, conditioning=attrs.evolve(recording.conditioning, low=low))
