"""Where the gravitational-wave problems get strain with known signals, and how they split it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import attrs
import numpy as np
from attrs import field, frozen

from chirpsmith import config, hooks, registry
from chirpsmith.caching import cached, code_key, file_key, package_key
from chirpsmith.config import doc, within
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import SPLITS
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import written_whole
from chirpsmith.gw import catalogue, spans
from chirpsmith.gw.datasets import DataSet, Injections
from chirpsmith.gw.locating import locate
from chirpsmith.gw.reading import USUAL_PAIR
from chirpsmith.gw.simulation.recipes import Recipe, choose_waveform, recipes
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Segment
from chirpsmith.gw.strain_settings import NoiseSettings, StrainSettings
from chirpsmith.parallel import parallel_map

T = TypeVar("T")

_FEWEST_CHUNKS = 8
_UNFAMILIAR_HOURS = 2.5
_UNFAMILIAR_SEED = 7919

Twins = tuple[Segment, Segment]
"""The same stretch with its injections, and without."""
Maker = Callable[[], tuple[list[Twins], Table]]


@frozen
class StrainSource:
    key: Any
    """Names the data in the cache."""
    makers: Callable[[], Sequence[Maker]]

    def prepared(
        self, name: str, key: Any, store: Callable[[Path, Segment, Segment], None], workers: int
    ) -> tuple[Path, Injections]:
        """The cache folder in which `store` has put what it makes of each segment's twins."""

        def build(folder: Path) -> None:
            jobs = {folder / f"made-{i}.npz": make for i, make in enumerate(self.makers())}
            waiting = [(path, make) for path, make in jobs.items() if not path.exists()]
            if done := len(jobs) - len(waiting):
                hooks.notice(f"Resuming the data, with {done} of {len(jobs)} parts prepared.")
            parallel_map(partial(_store_all, store), waiting, workers, "Preparing data")
            tables = list(filter(None, map(_read_table, jobs)))
            table: Any = {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}
            np.savez(folder / "injections.npz", **table)

        folder = cached(f"{name}-data", [self.key, key, preparing_code()], build, resumes=True)
        return folder, stored_injections(folder)


def _gps_range(split: str) -> Any:
    return field(
        default=(), kw_only=True, metadata=doc(f"The GPS start and end of the {split} data.")
    )


@frozen(slots=False)
class StrainProblem:
    """The settings for simulated noise, and for the user's own."""

    hours: float | None = field(
        default=None,
        validator=within(0.3, 1000),
        metadata=doc("Simulated data over all three splits, in place of what data.size gives."),
    )
    glitches_per_minute: float = field(
        default=1.0, validator=within(0, 60), metadata=doc("In each simulated detector.")
    )
    drift: float = field(
        default=0.03, validator=within(0, 0.5), metadata=doc("Of the simulated noise's amplitude.")
    )
    psds: Path | None = field(
        default=None, metadata=doc("Measured PSDs for the simulated noise.", free=True)
    )
    strain: NoiseSettings = field(
        default=NoiseSettings(), kw_only=True, metadata={"inherits": "strain"}
    )
    train: tuple[int, ...] = _gps_range("training")
    validation: tuple[int, ...] = _gps_range("validation")
    test: tuple[int, ...] = _gps_range("test")

    def __attrs_post_init__(self) -> None:
        given = [getattr(self, name) for name in SPLITS]
        if any(given) and not all(len(span) == 2 and span[0] < span[1] for span in given):
            raise ValueError("train must be START,END in GPS seconds, as must validation and test")
        if spans.seconds(spans.union(self.ranges)) < spans.seconds(self.ranges):
            raise ValueError("train must not overlap validation or test, nor they each other")

    @property
    def ranges(self) -> list[spans.Span]:
        """Those of the three splits, if the user has given them."""
        return [getattr(self, name) for name in SPLITS if getattr(self, name)]

    def is_observed(self, data: DataSettings) -> bool:
        """Whether the noise comes from strain files."""
        return data.folder is not None and not _is_data_set(data.folder)

    def share_out(
        self, chunks: Sequence[T], owned: Sequence[spans.Span], shares: Sequence[float]
    ) -> dict[str, list[T]]:
        """By GPS range or, with none given, in three successive stretches of these `shares`."""
        if self.ranges:
            rows = [
                [i for i, (first, last) in enumerate(owned) if start <= first and last <= end]
                for start, end in self.ranges
            ]
        elif len(chunks) < _FEWEST_CHUNKS:
            raise DataError(
                f"Discovery needs {_FEWEST_CHUNKS} chunks of data to split, about an hour; "
                f"there are {len(chunks)}."
            )
        else:
            cuts = np.rint(np.cumsum([0, *shares]) / sum(shares) * len(chunks)).astype(int)
            rows = [list(range(*cut)) for cut in pairwise(cuts)]
        for name, ours in zip(SPLITS, rows, strict=True):
            if not ours:
                raise DataError(f"The range of problem.{name} holds no whole chunk of the data.")
        return {name: [chunks[i] for i in ours] for name, ours in zip(SPLITS, rows, strict=True)}

    @property
    def unfamiliar_data(self) -> str:
        other, _ = self.shifted(DataSettings())
        return (
            f"{other.hours:g} hours of simulated noise with {other.glitches_per_minute:g} glitches "
            f"a minute in each detector, and an amplitude that drifts by {other.drift:.0%}"
        )

    def shifted(self, data: DataSettings) -> tuple[Self, DataSettings]:
        """The problem on a little fresh noise, with four times the glitches and the drift."""
        other = attrs.evolve(
            self,
            hours=float(np.clip((self.hours or np.inf) / 5, 0.3, _UNFAMILIAR_HOURS)),
            glitches_per_minute=min(4 * max(self.glitches_per_minute, 1), 60),
            drift=min(4 * max(self.drift, 0.03), 0.5),
            train=(),
            validation=(),
            test=(),
        )
        return other, attrs.evolve(data, seed=data.seed + _UNFAMILIAR_SEED, folder=None)

    def announce_if_simulated(self, data: DataSettings, usual_hours: float) -> None:
        if data.folder is None:
            hooks.notice(f"The data is {self.hours or usual_hours:g} hours of simulated noise.")
        elif self.hours:
            hooks.notice(f"All of {data.folder} is used: problem.hours is for simulated noise.")

    def source(self, data: DataSettings, usual: SimulationSettings) -> StrainSource:
        """The user's data or simulated noise, with injections of the kind in `usual`."""
        usual = attrs.evolve(usual, seed=data.seed)
        if data.folder is None:
            simulation = attrs.evolve(
                usual,
                hours=self.hours or usual.hours,
                psds=self.psds,
                glitches_per_minute=self.glitches_per_minute,
                drift=self.drift,
            )
            return _simulated(simulation)
        if self.is_observed(data):
            real = attrs.evolve(usual, hours=None, dataset=4, noise=(str(data.folder),))
            return _in_real_noise(real, self.strain, self.ranges)
        given = DataSet(data.folder)
        _refuse_cuts(given, self.strain)
        if given.injections().weighted == (usual.injections == "weighted"):
            return StrainSource(file_key(DataSet.files(given.folder)), partial(_readers, given))
        if usual.injections == "challenge":
            raise DataError(f"This metric refuses the weighted injections of {data.folder}.")
        hooks.notice(
            f"The injections of {data.folder} are too regular and too faint to search on, so its "
            "background is given weighted ones."
        )
        noise = (str(data.folder / "background.hdf"),)
        return _simulated(attrs.evolve(usual, hours=None, dataset=4, noise=noise))


def preparing_code() -> list[object]:
    """Part of the cache key of any prepared data."""
    return [*package_key(Segment), *package_key(StrainSource), *code_key([catalogue.SHIPPED])]


def announce(split: str, owned: Sequence[spans.Span]) -> spans.Span:
    """Say what real data a split holds, and give its first and last second."""
    start, end = owned[0][0], owned[-1][1]
    hooks.notice(
        f"The {split} data is {spans.seconds(owned) / 3600:.2f} hours of GPS {start} to {end}."
    )
    return start, end


def stored_injections(folder: Path) -> Injections:
    return Injections(_read_table(folder / "injections.npz"))


def _read_table(path: Path) -> Table:
    with np.load(path) as table:
        return dict(table)


def _is_data_set(folder: Path) -> bool:
    return any(path.exists() for path in DataSet.files(folder))


def _refuse_cuts(data: DataSet, reading: StrainSettings) -> None:
    """Its detectors may be shifted apart, so a GPS time does not say what to cut."""
    held = spans.union(data.truth().segments)
    if spans.remove(held, reading.unwanted(reading.detectors or USUAL_PAIR, held))[1]:
        raise SettingsError(
            f"Vetoes, a start and an end cannot cut the data set {data.folder}. Give them to "
            "`simulate --noise`, or give --data the strain files themselves."
        )


def _in_real_noise(
    settings: SimulationSettings, reading: StrainSettings, ranges: Sequence[spans.Span]
) -> StrainSource:
    def makers() -> list[Maker]:
        # Each range is read apart, so that no PSD, shift or slide reaches from one into another.
        parts = [attrs.evolve(reading, start=start, end=end) for start, end in sorted(ranges)]
        waveform = choose_waveform({}, settings.dataset)
        plan = [r for part in parts or [reading] for r in recipes(settings, waveform, part)]
        return [partial(_make, attrs.evolve(recipe, index=i)) for i, recipe in enumerate(plan)]

    files = [file.path for file in locate(settings.noise)]
    inputs = file_key([*files, *reading.lists(files)])
    return StrainSource([*map(config.unstructure, (settings, reading)), ranges, inputs], makers)


def _simulated(settings: SimulationSettings) -> StrainSource:
    def makers() -> list[Maker]:
        plan = recipes(settings, choose_waveform({}, settings.dataset))
        return [partial(_make, recipe) for recipe in plan]

    files = [
        *map(Path, settings.noise),
        *sorted(settings.psds.glob("*/*") if settings.psds else []),
    ]
    waveform = registry.component_key(choose_waveform({}, settings.dataset))
    return StrainSource([config.unstructure(settings), file_key(files), waveform], makers)


def _make(recipe: Recipe) -> tuple[list[Twins], Table]:
    made = recipe.make()
    return [(made.foreground, made.background)], made.injections


def _readers(data: DataSet) -> list[Maker]:
    with_signals, without = (data.strain(which).segments for which in ("foreground", "background"))
    if [(s.start, s.end) for s in with_signals] != [(s.start, s.end) for s in without]:
        raise DataError(f"The foreground and background of {data.folder} cover different times.")
    strain = [partial(_given, [twins], {}) for twins in zip(with_signals, without, strict=True)]
    return [*strain, partial(_given, [], data.injections().table)]


def _given(twins: list[Twins], injections: Table) -> tuple[list[Twins], Table]:
    return twins, injections


def _store_all(store: Callable[[Path, Segment, Segment], None], job: tuple[Path, Maker]) -> None:
    """The file of its injections comes last, and marks the job as done."""
    path, make = job
    twins, injections = make()
    for foreground, background in twins:
        store(path.parent, foreground, background)
    columns: Any = injections
    with written_whole(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **columns)
