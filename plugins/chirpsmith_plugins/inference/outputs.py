"""A posterior as a result file of Bilby's, with its pictures beside it."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from chirpsmith import config
from chirpsmith.errors import DataError, SettingsError, naming_a_full_disk
from chirpsmith.files import written_together
from chirpsmith_plugins.inference.posterior import Posterior
from chirpsmith_plugins.inference.prior import Prior

FORMAT_VERSION = 1
BILBY_NAMES = {
    **{"mass1": "mass_1", "mass2": "mass_2", "spin1z": "chi_1", "spin2z": "chi_2"},
    **{"distance": "luminosity_distance", "inclination": "theta_jn", "polarization": "psi"},
    **{"coa_phase": "phase", "tc": "geocent_time"},
}
_OTHER_BYTES = 200_000  # all that a result holds beside its samples
_SUFFIXES = (".json", ".hdf5", ".h5")


def paths(out: Path) -> tuple[Path, Path, Path]:
    """The result, the corner plot and the plot of the waveform."""
    return out, out.with_name(f"{out.stem}_corner.png"), out.with_name(f"{out.stem}_waveform.png")


@contextmanager
def writer(out: Path | None, force: bool) -> Iterator[Callable[[Posterior], None]]:
    """Yield what writes a posterior to `out`, if that is given. Refuses now if it could not."""
    if out is None:
        yield lambda posterior: None
        return
    if out.suffix not in _SUFFIXES:
        raise SettingsError(f"--out must end in {' or '.join(_SUFFIXES)}, for Bilby to open it.")
    with written_together(paths(out), force) as scratches:
        yield partial(_write, out, scratches)


def _write(out: Path, scratches: Sequence[Path], posterior: Posterior) -> None:
    from chirpsmith_plugins.inference import plots

    result, corner, waveform = scratches
    with tempfile.TemporaryDirectory() as folder:
        # Bilby picks the format, and the file's name, by the suffix.
        made = Path(folder) / ("result.json" if out.suffix == ".json" else "result.hdf5")
        with naming_a_full_disk(made), _quiet_bilby():
            _save(posterior, out.stem, made)
        shutil.copyfile(made, result)
    plots.corner_figure(posterior).savefig(corner, format="png", dpi=100)
    plots.waveform_figure(posterior).savefig(waveform, format="png", dpi=100)


def _save(posterior: Posterior, label: str, path: Path) -> None:
    # HDF5 would crash on a full disk, so first see that there is room.
    path.write_bytes(bytes(_OTHER_BYTES + sum(c.nbytes for c in posterior.samples.values())))
    path.unlink()
    _result(posterior, label).save_to_file(str(path), extension=path.suffix[1:], outdir=path.parent)
    if path.with_suffix(".pkl").exists():  # Bilby's only sign of a failed write
        raise DataError(f"Bilby could not write {path}.")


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
