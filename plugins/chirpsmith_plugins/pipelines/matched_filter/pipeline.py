"""The `matched-filter` pipeline."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from chirpsmith.config import doc, within
from chirpsmith.gw.coincidences import Coincidences
from chirpsmith.gw.conditioning import Conditioning, Whitened
from chirpsmith.gw.features import Feature, Rows, added_features, with_added
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.sources import chirp_time
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith_plugins.pipelines.drift import drift
from chirpsmith_plugins.pipelines.matched_filter import features, sky, statistic
from chirpsmith_plugins.pipelines.matched_filter.bank import COLUMNS, BankSettings
from chirpsmith_plugins.pipelines.matched_filter.blocks import OVERLAPS, RATE, SERIES_RATE
from chirpsmith_plugins.pipelines.matched_filter.filtering import FAST, THOROUGH, Filtering
from chirpsmith_plugins.pipelines.matched_filter.first_pass import find_anchors
from chirpsmith_plugins.pipelines.matched_filter.second_pass import find_pairs
from chirpsmith_plugins.pipelines.matched_filter.shapes import STRAIN_UNIT
from chirpsmith_plugins.pipelines.matched_filter.stages import CpuStage, Stage, TorchStage

_SHORTEST_SLIDE_SECONDS = 0.1


@frozen
class MatchedFilter(BankSettings):
    """A template-bank search with a coherent statistic, and its own time slides."""

    conditioning: Conditioning = Conditioning()
    slides: int = field(
        default=200,
        validator=within(0, 2000),
        metadata=doc("Time slides within each chunk, for the background."),
    )
    trigger_snr: float = field(
        default=4.3,
        validator=within(3.5, 20),
        metadata=doc("The louder detector's threshold. It rises for rarer templates."),
    )
    shortcuts: bool = field(
        default=True, metadata=doc("A narrower first pass and shorter templates, for speed.")
    )
    drift_correction: bool = field(
        default=True, metadata=doc("Follow the noise's amplitude within a chunk.")
    )
    device: Literal["cpu", "cuda", "torch-cpu"] = field(
        default="cpu", metadata=doc("Where the first pass runs.", free=True)
    )
    # Gathered here, since a notebook's listeners are not in the processes that filter.
    _added: tuple[Feature, ...] = field(
        init=False, repr=False, factory=lambda: added_features(features.DESCRIPTIONS)
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.conditioning.rate != RATE:
            raise ValueError(f"conditioning must have a rate of {RATE} Hz")
        self._stage()

    @property
    def chunking(self) -> Chunking:
        usual = self.conditioning.chunking
        # Below 28 Hz even the longest template has next to nothing to add.
        longest = chirp_time(self.sources().lightest_chirp_mass, 28.0)
        context = int(np.clip(np.ceil(longest), usual.context, OVERLAPS[-1]))
        return Chunking(usual.longest, usual.shortest, usual.margin, context)

    @property
    def features(self) -> Mapping[str, str]:
        return features.DESCRIPTIONS | {added.name: added.meaning for added in self._added}

    @property
    def statistic_source(self) -> str:
        return inspect.getsource(statistic)

    def analyse(self, segment: Segment) -> Analysis:
        found = self.coincidences(segment)
        return found.ranked(statistic.rank(found.features))

    def coincidences(self, segment: Segment, noise: Segment | None = None) -> Coincidences:
        whitened = self.conditioning.whiten(segment, noise)
        drift = self._drift(self.conditioning.whiten(noise) if noise else whitened)
        filtering = self.filtering(whitened, drift)
        seconds = whitened.seconds
        shifts = _shifts(seconds, 0 if noise else self.slides)
        ratio = np.log(filtering.sigmas[1] / filtering.sigmas[0]) @ np.exp(filtering.log_priors)
        density = sky.signal_density(whitened.detectors, round(float(ratio), 1))
        anchors = find_anchors(filtering, self._stage(), self.trigger_snr)
        pairs = find_pairs(filtering, anchors, shifts, density)
        table = features.describe(pairs, filtering, drift, self.conditioning)
        reported = {
            **{
                f"snr_{name}": np.abs(snr)
                for name, snr in zip(whitened.detectors, pairs.snr.T, strict=True)
            },
            **{name: self.bank.templates[name][pairs.template] for name in COLUMNS},
        }
        times = whitened.start + pairs.time
        background = float(seconds * (len(shifts) - 1))
        return Coincidences(
            with_added(self._added, Rows(table, times, whitened)),
            pairs.slide,
            times[:, 0],
            times[:, 1],
            reported,
            background,
            whitened.gates,
            {"templates": len(self.bank)},
        )

    def filtering(self, whitened: Whitened, drift: Singles | float = 1.0) -> Filtering:
        """The bank set against whitened strain."""
        assert whitened.response is not None
        root = self.conditioning.bandwidth**0.5
        strain = np.asarray(whitened.strain * np.float32(root) / drift, np.float32)
        effort = FAST if self.shortcuts else THOROUGH
        return Filtering.of(self.bank, effort, strain, whitened.response * root * STRAIN_UNIT)

    def plot(self, segment: Segment, event: Triggers, path: Path) -> None:
        from chirpsmith_plugins.pipelines.matched_filter.plots import plot_event

        plot_event(self.conditioning.whiten(segment), event, self.generator(), path)

    def _drift(self, whitened: Whitened) -> Singles:
        return drift(whitened) if self.drift_correction else np.ones_like(whitened.strain)

    def _stage(self) -> Stage:
        return (
            CpuStage() if self.device == "cpu" else TorchStage(self.device.removeprefix("torch-"))
        )


def _shifts(seconds: int, slides: int) -> NDArray[np.int64]:
    """Evenly round the chunk, in samples of the SNR series, starting with no shift."""
    count = min(slides + 1, int(seconds / _SHORTEST_SLIDE_SECONDS))
    return np.arange(count) * (seconds * SERIES_RATE // count)
