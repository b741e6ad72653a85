"""Time that is cut when a search is merged, after it has been filtered."""

from collections.abc import Collection, Sequence
from typing import Self

import attrs

from chirpsmith import config
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import spans
from chirpsmith.gw.bulk.folder import Manifest
from chirpsmith.gw.results import Coverage, SearchResult, gather
from chirpsmith.gw.significance import slid_times
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.triggers import Analysis

OPEN_SETTINGS = ("vetoes", "start", "end", "known_events")
"""The `strain` settings in which a merge may differ from its search."""


def refuse_others(settings: StrainSettings, given: Collection[str], manifest: Manifest) -> None:
    """Of the `given` settings, those that only a new search could honour."""
    stored, now = manifest.provenance["settings"]["strain"], config.unstructure(settings)
    fixed = [name for name in given if name not in OPEN_SETTINGS]
    before, after = ({f"strain.{name}": each[name] for name in fixed} for each in (stored, now))
    if changes := config.differences(before, after):
        raise SettingsError(
            f"That needs a new search: {changes}. A merge can take vetoes, a start, an end and "
            "known events."
        )


@attrs.frozen
class LateCuts:
    coverage: Coverage
    left: spans.Spans
    lost: dict[str, spans.Spans]
    cut: spans.Spans
    """All of `lost`."""

    @classmethod
    def of(cls, settings: StrainSettings, coverage: Coverage) -> Self:
        searched = spans.union(coverage.owned)
        cuts = settings.unwanted(coverage.detectors, searched)
        left, lost = spans.remove(
            searched, ((f"{cause}, in merging", when) for cause, when in cuts)
        )
        if not left:
            raise DataError(f"None of the searched time is left: it is {' or '.join(lost)}.")
        return cls(coverage, left, lost, spans.subtract(searched, left))

    def gather(self, name: str, analyses: Sequence[Analysis]) -> SearchResult:
        if not self.lost:
            return gather(name, self.coverage, analyses)
        pairs = zip(analyses, self.coverage.owned, strict=True)
        result = gather(name, self.coverage, [self._cleaned(*pair) for pair in pairs])
        return attrs.evolve(
            result,
            triggers=result.triggers[spans.contains(self.left, result.triggers.time)],
            analysed=self.left,
            lost={**result.lost, **self.lost},
        )

    def _cleaned(self, analysis: Analysis, owned: spans.Span) -> Analysis:
        """Slides go round a chunk, so the share that is clean in both detectors is a square."""
        if (slid := analysis.background) is None:
            return analysis
        clean = spans.seconds(spans.subtract([owned], self.cut)) / spans.seconds([owned])
        kept = ~spans.contains(self.cut, slid_times(slid)).any(axis=0) & (clean > 0)
        seconds = analysis.background_seconds * clean**2
        return attrs.evolve(analysis, background=slid[kept], background_seconds=seconds)
