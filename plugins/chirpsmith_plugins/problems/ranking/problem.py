"""The `ranking` problem."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from attrs import field, frozen

from chirpsmith import config, registry
from chirpsmith.config import doc
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import Task
from chirpsmith.errors import SettingsError
from chirpsmith.gw import programs, rankers
from chirpsmith.gw.coincidences import Features
from chirpsmith.gw.datasets import Injections
from chirpsmith.gw.features import Feature, added_features
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import FeatureSource, FitnessMetric, Split
from chirpsmith_plugins.problems.ranking import tables, vocabulary
from chirpsmith_plugins.problems.ranking.pycbc import PyCBCSearch, pairing
from chirpsmith_plugins.problems.ranking.splits import FeatureSplit
from chirpsmith_plugins.problems.strain_source import StrainProblem, announce

SIZES = {"quick": (11.25, 0.9), "thorough": (33.75, 0.97)}
"""Hours of data, and the bank's minimal match."""
SEGMENT_SECONDS = 1500
_SPACING_SECONDS = 12.0
SLIDES = 500
_DEFINING_SETTINGS = ("drift_correction", "conditioning")

_BASELINES = {
    "network-snr": vocabulary.NETWORK_SNR,
    "newsnr": vocabulary.NEWSNR,
    "newsnr+prior": vocabulary.NEWSNR_PRIOR,
}
_PYCBC_BASELINES = {
    "network-snr": vocabulary.NETWORK_SNR,
    "newsnr": vocabulary.NEWSNR,
    "newsnr-sgveto-psdvar": vocabulary.NEWSNR_SGVETO,
}
_PYCBC_VOCABULARY = vocabulary.for_pycbc(pairing.DESCRIPTIONS)

_MASSES = " (7 to 50 solar masses each)"
_DESCRIPTION = f"""\
You are an expert in gravitational-wave data analysis. A matched-filter search for merging black \
holes{_MASSES} has found coincident triggers in the two LIGO detectors, H1 and \
L1. We are searching for a short, readable statistic that ranks real signals above noise. The \
noise drifts, and holds glitches (blips, tomtes, scattered light, whistles), which are loud in one \
detector and pair up by chance with quiet noise in the other.

Fitness is the distance out to which signals are found at 4 to 1000 false alarms a month, with \
light and heavy sources counting alike; higher is better. A statistic that loses loud signals \
which the starting one finds is rejected."""

_KNOWLEDGE = """\
The best statistic is the log of the odds of a signal against noise, so independent pieces of \
evidence add as logarithms. Noise is Gaussian plus a heavy tail of glitches, which mostly resemble \
short, heavy templates. Smooth penalties usually beat hard cuts."""


@frozen(slots=False)
class RankingProblem(StrainProblem):
    """Find `rank(f)`, which orders a search's coincident triggers. The data is filtered once."""

    pipeline: dict[str, Any] = field(
        factory=dict, metadata=doc("The name and settings of the search that gives the features.")
    )
    knowledge: str = field(
        default=_KNOWLEDGE, metadata=doc("The outside knowledge offered to the model.")
    )
    pycbc: PyCBCSearch = field(default=PyCBCSearch(), kw_only=True)

    def task(self) -> Task:
        features: Mapping[str, str]
        if self.pycbc.given:
            features, baselines, terms = pairing.DESCRIPTIONS, _PYCBC_BASELINES, _PYCBC_VOCABULARY
            description = _DESCRIPTION.replace(_MASSES, "")
        else:
            name, search = self._search("quick")
            features, description = search.features, _DESCRIPTION
            baselines = {**_references(name, search), name: search.statistic_source}
            terms = vocabulary.with_features(feature.name for feature in _added(search))
        listed = "\n".join(f"- {feature}: {text}" for feature, text in features.items())
        interface = (
            "Write `rank(f)`. `f` is a dict of equally long float32 arrays, with one row for each "
            "template of each coincidence. Return one finite number a row, higher for a likelier "
            "signal; an event is ranked by its best row. A row's answer may depend on that row "
            f"alone. You may import NumPy {version('numpy')} and SciPy {version('scipy')}. "
            f"The features:\n{listed}"
        )
        return Task(
            functions=rankers.FUNCTIONS,
            description=description,
            interface=interface,
            seed=vocabulary.NEWSNR,
            driver=rankers.DRIVER,
            metric="sensitivity",
            evaluations=400,
            preload=("scipy.special",),
            baselines=baselines,
            knowledge=self.knowledge,
            vocabulary=terms,
        )

    def splits(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Mapping[str, Split]:
        references, added = _PYCBC_BASELINES, []
        if not self.pycbc.given:
            self.announce_if_simulated(data, SIZES[data.size][0])
            name, search = self._search(data.size)
            references, added = _references(name, search), [f.key for f in _added(search)]
        files, injections = self._filtered(data, metric, workers)
        real, made = self.pycbc.given or self.is_observed(data), {}
        for split, share in self.share_out(files, tables.owned_by(files), (1, 1, 1)).items():
            # Finalists and baselines meet the whole background; only the search needs it thinned.
            known = list(map(_trusted, references.values())) if split == "train" else []
            observed = announce(split, tables.owned_by(share)) if real else None
            made[split] = FeatureSplit(share, injections, known, observed, added)
        return made

    @property
    def unfamiliar_data(self) -> str:
        return "" if self.pycbc.given else super().unfamiliar_data

    def unfamiliar(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Split:
        problem, data = self.shifted(data)
        return FeatureSplit(*problem._filtered(data, metric, workers))

    def _filtered(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> tuple[list[Path], Injections]:
        if getattr(metric, "needs_challenge_data", False):
            raise SettingsError(
                "This metric refuses weighted data, which ranking cannot do without."
            )
        if self.pycbc.given:
            if data.folder or self.pipeline:
                raise SettingsError("problem.pycbc takes the place of --data and problem.pipeline.")
            folder, injections = self.pycbc.prepared(self.strain, self.ranges)
            return tables.stored_files(folder), injections
        _, search = self._search(data.size)
        usual = SimulationSettings(
            hours=SIZES[data.size][0],
            injections="weighted",
            spacing=_SPACING_SECONDS,
            segment_seconds=SEGMENT_SECONDS,
        )
        key = [registry.component_key(search), [f.stored_key for f in _added(search)]]
        store = partial(tables.store_features, search)
        folder, injections = self.source(data, usual).prepared("ranking", key, store, workers)
        return tables.stored_files(folder), injections

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        if self.pycbc.given:
            used = vocabulary.features_in(source, pairing.DESCRIPTIONS)
            facts: dict[str, Any] = {"population": "that of a PyCBC search", "features": used}
            return programs.with_header(source, {**provenance, **facts})
        name, search = self._search("thorough")
        settings = config.unstructure(search)
        # The statistic rests on what the features mean, which a user's own bank does not change.
        kept = {key: settings[key] for key in _DEFINING_SETTINGS if key in settings}
        facts = {"population": settings.get("population", ""), "pipeline": {"name": name, **kept}}
        if used := vocabulary.features_in(source, (feature.name for feature in _added(search))):
            facts["features"] = used
        return programs.with_header(source, {**provenance, **facts})

    def _search(self, size: str) -> tuple[str, Any]:
        section = dict(self.pipeline)
        if section.get("name", "matched-filter") == "matched-filter":
            usual = {"population": "mlgwsc1", "minimal_match": SIZES[size][1], "slides": SLIDES}
            section = usual | section
        name, search = registry.choose("pipeline", section, "matched-filter")
        if not isinstance(search, FeatureSource):
            raise SettingsError(f"The {name} pipeline offers no features to rank.")
        return name, search


def _added(search: FeatureSource) -> list[Feature]:
    return [feature for feature in added_features() if feature.name in search.features]


def _references(name: str, search: FeatureSource) -> dict[str, str]:
    """The baselines that thin the training data.

    The built-in search's own statistic is not among them. It comes from this problem, and each
    better one would change the data under stored runs.
    """
    if name == "matched-filter":
        return _BASELINES | {"log-odds": vocabulary.LOG_ODDS}
    return _BASELINES | {name: search.statistic_source}


def _trusted(source: str) -> Callable[[Features], Floats]:
    """A baseline's function. Baselines are the plugins' own code, so they need no sandbox."""
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    return namespace["rank"]
