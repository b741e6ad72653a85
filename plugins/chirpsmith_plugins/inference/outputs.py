"""A posterior as a result file of Bilby's, with its pictures beside it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from chirpsmith import config
from chirpsmith.errors import SettingsError
from chirpsmith.files import refuse_overwrite, written_whole
from chirpsmith_plugins.inference.posterior import Posterior
from chirpsmith_plugins.inference.prior import Prior

FORMAT_VERSION = 1
BILBY_NAMES = {
    **{"mass1": "mass_1", "mass2": "mass_2", "spin1z": "chi_1", "spin2z": "chi_2"},
    **{"distance": "luminosity_distance", "inclination": "theta_jn", "polarization": "psi"},
    **{"coa_phase": "phase", "tc": "geocent_time"},
}
_SUFFIXES = (".json", ".hdf5", ".h5")


def paths(out: Path) -> tuple[Path, Path, Path]:
    """The result, the corner plot and the plot of the waveform."""
    return out, out.with_name(f"{out.stem}_corner.png"), out.with_name(f"{out.stem}_waveform.png")


def check_free(out: Path, force: bool) -> None:
    """Stop before any work if the outputs cannot be written."""
    if out.suffix not in _SUFFIXES:
        raise SettingsError(f"--out must end in {' or '.join(_SUFFIXES)}, for Bilby to open it.")
    for path in paths(out):
        refuse_overwrite(path, force)
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()


def write(posterior: Posterior, out: Path) -> None:
    from chirpsmith_plugins.inference import plots

    _, corner, waveform = paths(out)
    with written_whole(out) as scratch, tempfile.TemporaryDirectory(dir=out.parent) as folder:
        # Bilby picks the format, and the file's name, by the suffix.
        made = Path(folder) / ("result.json" if out.suffix == ".json" else "result.hdf5")
        with _quiet_bilby():
            _result(posterior, out.stem).save_to_file(
                str(made), extension=made.suffix[1:], outdir=folder
            )
        made.replace(scratch)
    for path, draw in ((corner, plots.corner_figure), (waveform, plots.waveform_figure)):
        with written_whole(path) as scratch:
            draw(posterior).savefig(scratch, format="png", dpi=100)


@contextmanager
def _quiet_bilby() -> Iterator[None]:
    from bilby.core.utils import logger

    level = logger.level
    logger.setLevel("WARNING")
    try:
        yield
    finally:
        logger.setLevel(level)


def _result(posterior: Posterior, label: str) -> Any:
    import pandas
    from bilby.gw.result import CBCResult

    priors = bilby_priors(posterior.prior, posterior.likelihood.observation.gps)
    table = {BILBY_NAMES.get(name, name): column for name, column in posterior.samples.items()}
    facts = {"format_version": FORMAT_VERSION, "prior": config.unstructure(posterior.prior)}
    return CBCResult(
        label=label,
        sampler=f"chirpsmith-{posterior.method}",
        search_parameter_keys=priors.non_fixed_keys,
        fixed_parameter_keys=[],
        constraint_parameter_keys=priors.constraint_keys,
        parameter_labels_with_unit=[
            priors[key].latex_label_with_unit for key in priors.non_fixed_keys
        ],
        priors=priors,
        posterior=pandas.DataFrame(table),
        use_ratio=True,
        sampling_time=posterior.seconds,
        num_likelihood_evaluations=posterior.diagnostics["likelihood_calls"],
        meta_data={"chirpsmith": facts | posterior.as_json()},
    )


def bilby_priors(prior: Prior, gps: float) -> Any:
    """The same prior, as Bilby states it."""
    from bilby.core.prior import Constraint, Cosine, PowerLaw, Sine, Uniform
    from bilby.gw import prior as gw

    def spin(name: str) -> Any:
        if prior.spins == "uniform":
            return Uniform(-prior.max_spin, prior.max_spin, name)
        return gw.AlignedSpin(a_prior=Uniform(0, prior.max_spin), name=name)

    named = [
        gw.UniformInComponentsChirpMass(*prior.chirp_mass_range, name="chirp_mass"),
        gw.UniformInComponentsMassRatio(1 / prior.max_mass_ratio, 1, name="mass_ratio"),
        *(Constraint(*prior.masses, name=name) for name in ("mass_1", "mass_2")),
        *map(spin, ("chi_1", "chi_2")),
        PowerLaw(2, *prior.distance, name="luminosity_distance", unit="Mpc"),
        Sine(name="theta_jn"),
        Cosine(name="dec"),
        Uniform(0, np.pi, "psi", boundary="periodic"),
        *(Uniform(0, 2 * np.pi, name, boundary="periodic") for name in ("ra", "phase")),
        Uniform(gps - prior.time_window, gps + prior.time_window, "geocent_time"),
    ]
    return gw.BBHPriorDict({each.name: each for each in named})
