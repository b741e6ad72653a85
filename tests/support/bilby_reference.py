"""Bilby's own likelihood, on the data of an observation."""

import bilby
import numpy as np

from chirpsmith_plugins.inference.outputs import BILBY_NAMES

bilby.core.utils.logger.setLevel("WARNING")


def interferometers(observation):
    found = bilby.gw.detector.InterferometerList(list(observation.detectors))
    band = slice(observation.first_bin, observation.first_bin + len(observation.frequencies))
    for site, strain, psd in zip(found, observation.strain, observation.psd, strict=True):
        spectrum = np.zeros(observation.seconds * observation.rate // 2 + 1, complex)
        spectrum[band] = strain
        site.minimum_frequency, site.maximum_frequency = observation.frequencies[[0, -1]]
        site.set_strain_data_from_frequency_domain_strain(
            spectrum, observation.rate, observation.seconds, observation.start
        )
        site.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
            frequency_array=observation.frequencies, psd_array=psd
        )
    return found


def likelihood(observation, source_model=None, approximant="IMRPhenomD", **options):
    """With LAL's `approximant`, unless another source model is given."""
    arguments = {"reference_frequency": 20.0, "minimum_frequency": 20.0}
    generator = bilby.gw.WaveformGenerator(
        duration=observation.seconds,
        sampling_frequency=observation.rate,
        frequency_domain_source_model=source_model or bilby.gw.source.lal_binary_black_hole,
        parameter_conversion=bilby.gw.conversion.convert_to_lal_binary_black_hole_parameters,
        waveform_arguments=arguments | {"waveform_approximant": approximant},
    )
    return bilby.gw.GravitationalWaveTransient(interferometers(observation), generator, **options)


def rows(sources):
    """A table of sources as Bilby's dictionaries."""
    names = [BILBY_NAMES.get(name, name) for name in sources]
    return [
        dict(zip(names, row, strict=True)) for row in np.transpose(list(sources.values())).tolist()
    ]
