"""`simulate`: a data set on disk, in MLGWSC-1's layout."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from rich.filesize import decimal

from chirpsmith import cluster, config, hooks
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike, written_together
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.hdf import open_hdf, stamp_version
from chirpsmith.gw.locating import refuse_replacing
from chirpsmith.gw.simulation.recipes import Recipe, choose_waveform, recipes
from chirpsmith.gw.simulation.settings import RATE, SimulationSettings
from chirpsmith.gw.simulation.transients import add_transients
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain_settings import NoiseSettings
from chirpsmith.parallel import parallel_map

_SAMPLES_AT_ONCE = 448 * RATE
_BYTES_PER_SECOND = 2 * 2 * RATE * 8


@attrs.frozen
class _Job:
    """A segment, and the byte offsets of its empty datasets, which any process may fill."""

    recipe: Recipe
    foreground: tuple[Path, Sequence[int]]
    background: tuple[Path, Sequence[int]]


def simulate(
    out: PathLike,
    *,
    hours: float | None = None,
    dataset: int | None = None,
    psds: PathLike | None = None,
    noise: Sequence[PathLike] | None = None,
    seed: int | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    settings: config.Settings | None = None,
) -> DataSet:
    """Write MLGWSC-1 set 1 to 4 to the folder `out`. Arguments override `settings`."""
    given = {"hours": hours, "dataset": dataset, "psds": psds, "seed": seed}
    files = [str(path) for path in noise] if noise else None
    sections = config.sections(settings, {"simulation": {**given, "noise": files}})
    real = {"dataset": 4} if sections["simulation"].get("noise") else {}
    options = config.build(SimulationSettings, real | sections["simulation"], "simulation")
    waveform = choose_waveform(sections["waveform"], options.dataset)
    reading = config.build(NoiseSettings, sections["strain"], "strain")
    folder = Path(out)
    facts = {"simulation": config.unstructure(options), "waveform": config.unstructure(waveform)}
    outputs = written_together(DataSet.files(folder), force)
    with outputs as (foreground, background, injections), cluster.connected(scheduler):
        refuse_replacing(DataSet.files(folder), options.noise)
        plan = recipes(options, waveform, reading)
        seconds = sum(recipe.end - recipe.start for recipe in plan)
        if options.hours and seconds < round(3600 * options.hours):
            hooks.notice(f"The noise suffices for only {seconds / 3600:.3g} hours.")
        _require_room(folder, seconds)
        places = zip(_allocate(foreground, plan), _allocate(background, plan), strict=True)
        jobs = [_Job(recipe, *place) for recipe, place in zip(plan, places, strict=True)]
        _write_injections(injections, parallel_map(_fill, jobs, workers, "Simulating"), facts)
    return DataSet(folder)


def _require_room(folder: Path, seconds: int) -> None:
    needed, free = seconds * _BYTES_PER_SECOND, shutil.disk_usage(folder).free
    if needed > free:
        raise DataError(f"This needs {decimal(needed)}, and {folder} has {decimal(free)} free.")


def _allocate(path: Path, plan: Sequence[Recipe]) -> list[tuple[Path, list[int]]]:
    places = []
    with open_hdf(path, "w") as file:
        stamp_version(file)
        for recipe in plan:
            offsets = []
            for detector, noise in recipe.noise.items():
                stored = file.create_dataset(f"{detector}/{recipe.start}", (len(noise),), "<f8")
                stored.attrs.update(start_time=float(recipe.start), delta_t=1 / RATE)
                stored[-1] = 0  # HDF5 gives a dataset its place at the first write
                offsets.append(stored.id.get_offset())
            places.append((path.absolute(), offsets))
    return places


def _fill(job: _Job) -> Table:
    made = job.recipe.make()

    def write(place: tuple[Path, Sequence[int]], detector: int, first: int, strain: Any) -> None:
        with place[0].open("r+b") as file:
            file.seek(place[1][detector] + 8 * first)
            file.write(strain.astype("<f8", copy=False).data)

    for detector, series in enumerate(made.background.series):
        for first in range(0, len(series.samples), _SAMPLES_AT_ONCE):
            strain = series.samples[first : first + _SAMPLES_AT_ONCE]
            write(job.background, detector, first, strain)
            add_transients(strain, first, made.signals[detector])
            write(job.foreground, detector, first, strain)
    return made.injections


def _write_injections(path: Path, tables: Sequence[Table], facts: Mapping[str, Any]) -> None:
    with open_hdf(path, "w") as file:
        stamp_version(file)
        file.attrs["settings"] = json.dumps(facts)
        file.update({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
