"""A bank: shipped, placed or read from PyCBC's file, with its waveforms in the cache."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from attrs import field, frozen

from chirpsmith import config, hooks, registry
from chirpsmith.caching import cached, file_key, package_key
from chirpsmith.config import doc, within
from chirpsmith.errors import DataError
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.sources import Table, chirp_mass
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.pipelines.matched_filter import placement
from chirpsmith_plugins.pipelines.matched_filter.populations import POPULATIONS, Population
from chirpsmith_plugins.pipelines.matched_filter.shapes import Shapes, node_frequencies
from chirpsmith_plugins.pipelines.templating import template_waveform

COLUMNS = ("mass1", "mass2", "spin1z", "spin2z")
SHIPPED = Path(__file__).with_name("banks")
_BATCH = 500


@frozen(eq=False)
class Bank:
    templates: Table
    """`COLUMNS`, and `weight`: each template's share of the population."""
    shapes: Shapes
    lead_times: Singles

    def __len__(self) -> int:
        return len(self.shapes)


@frozen
class BankSettings:
    population: Literal["bbh", "mlgwsc1"] = field(
        default="bbh",
        metadata=doc("Detector-frame components of 5 to 150 solar masses, or 7 to 50."),
    )
    masses: tuple[float, ...] = field(
        default=(), metadata=doc("The lightest and heaviest component, in place of those.")
    )
    max_spin: float | None = field(
        default=None, validator=within(0, 0.999), metadata=doc("In place of 0.99.")
    )
    minimal_match: float = field(
        default=0.97,
        validator=within(0.5, 0.995),
        metadata=doc("The match that 99% of the sources have with some template."),
    )
    bank_file: Path | None = field(
        default=None, metadata=doc("A PyCBC bank in HDF5, in place of our own.")
    )
    waveform: dict[str, Any] = field(
        factory=dict,
        hash=False,
        metadata=doc("A waveform plugin's name and settings; by default PyCBC's IMRPhenomD."),
    )

    def __attrs_post_init__(self) -> None:
        if self.masses and not (
            len(self.masses) == 2 and 1 <= self.masses[0] < self.masses[1] <= 500
        ):
            raise ValueError("masses must be two rising values from 1 to 500, such as 1.3,1.5")
        if self.waveform:
            self.generator()

    def generator(self) -> WaveformGenerator:
        return template_waveform(self.waveform)

    def sources(self) -> Population:
        named = POPULATIONS[self.population]
        low, high = self.masses or named.masses
        spin = named.max_spin if self.max_spin is None else self.max_spin
        return attrs.evolve(named, masses=(low, high), max_spin=spin)

    @property
    def bank(self) -> Bank:
        own = BankSettings(
            **{name: getattr(self, name) for name in attrs.fields_dict(BankSettings)}
        )
        # A waveform's setting may name a trained model, which can be replaced.
        models = [Path(str(value)).expanduser().resolve() for value in self.waveform.values()]
        files = [*filter(None, [self.bank_file]), *filter(Path.is_file, models)]
        return _load(own, repr(file_key(files)))


@lru_cache(maxsize=2)
def _load(settings: BankSettings, stamp: str) -> Bank:
    population = settings.sources()
    if settings.waveform and not settings.bank_file:  # said on every use, cached or not
        population = population.clipped(settings.generator().domain)

    def build(folder: Path) -> None:
        templates: Any = _templates(settings, population)
        waveform = settings.generator()
        lightest = float(chirp_mass(templates["mass1"], templates["mass2"]).min())
        nodes, count = node_frequencies(lightest, waveform.domain.f_lower), len(templates["mass1"])
        parts = []
        for first in range(0, count, _BATCH):
            hooks.progress("Generating templates", first, count)
            batch = {name: templates[name][first : first + _BATCH] for name in COLUMNS}
            parts.append(Shapes.of(batch, waveform, nodes))
        hooks.progress("Generating templates", count, count)
        np.savez(folder / "templates.npz", **templates)
        stacked: Any = {
            n: np.vstack([getattr(p, n) for p in parts]) for n in ("amplitude", "phase")
        }
        np.savez(folder / "shapes.npz", nodes=nodes, **stacked)

    generator = registry.plugin_class("waveform", settings.waveform.get("name", "pycbc"))
    code = [package_key(Bank), registry.class_key(generator)]
    folder = cached("banks", [config.unstructure(settings), stamp, code], build)
    with np.load(folder / "templates.npz") as templates, np.load(folder / "shapes.npz") as arrays:
        loaded = Shapes(**arrays)
        return Bank(dict(templates), loaded, loaded.lead_times())


def shipped_file(settings: BankSettings) -> Path:
    return SHIPPED / f"{settings.population}-{settings.minimal_match:g}.npy"


def _templates(settings: BankSettings, clipped: Population) -> Table:
    waveform, population = settings.generator(), settings.sources()
    if settings.bank_file:
        templates = _read_pycbc_bank(settings.bank_file)
        masses = (float(templates["mass2"].min()), float(templates["mass1"].max()) * 1.001)
        spin = float(np.abs([templates["spin1z"], templates["spin2z"]]).max())
        covered = attrs.evolve(population, masses=masses, max_spin=spin).clipped(waveform.domain)
        return placement.weigh(templates, covered, waveform)
    unchanged = population == POPULATIONS[settings.population] and not settings.waveform
    if unchanged and shipped_file(settings).exists():
        table = np.load(shipped_file(settings)).astype(np.float64)
        return dict(zip((*COLUMNS, "weight"), table, strict=True))
    return placement.place(clipped, waveform, settings.minimal_match)


def _read_pycbc_bank(path: Path) -> Table:
    with open_hdf(path) as file:
        if "mass1" not in file or "mass2" not in file:
            raise DataError(f"{path} is no PyCBC bank: it lacks mass1 or mass2.")
        count = len(file["mass1"])
        table = np.array([file[n][()] if n in file else np.zeros(count) for n in COLUMNS], float)
    if not 0 < count <= placement.MAX_TEMPLATES or not table[:2].min() >= 1:
        raise DataError(
            f"{path} must hold 1 to {placement.MAX_TEMPLATES} templates, with masses of 1 or more."
        )
    heavier_first = np.where(table[0] >= table[1], table, table[[1, 0, 3, 2]])
    return dict(zip(COLUMNS, heavier_first, strict=True))
