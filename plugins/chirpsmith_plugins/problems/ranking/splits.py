"""The `ranking` problem's data as a program sees it: rows in random order, without labels."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.discovery.tasks import Arrays
from chirpsmith.errors import ProgramError
from chirpsmith.gw import rankers
from chirpsmith.gw.coincidences import VAR_SECONDS, Features, best_rows
from chirpsmith.gw.datasets import Findings, Injections, Truth
from chirpsmith.gw.spans import Span
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins.problems.ranking.tables import Events, Filtered

_RECHECKED_ROWS = 500
_TRAITS = ("chirp_mass", "log_consistency", "log_template_prior")
_DETECTOR_TRAITS = ("snr", "chisq", "pulse_snr", "earlier_pulse_snr", "low_power", "sg_chisq")


@attrs.frozen(eq=False)
class _Table:
    filtered: Filtered
    features: Features
    """The signals' rows and then the noise's."""
    calls: list[NDArray[np.intp]]
    """The rows of each call. The last repeats a few."""


@attrs.frozen(eq=False, slots=False)
class FeatureSplit:
    files: Sequence[Path]
    injections: Injections
    thin_by: Sequence[Callable[[Features], Floats]] = ()
    observed: Span | None = None
    added: Sequence[str] = ()
    """The keys of the user's own features."""

    @cached_property
    def table(self) -> _Table:
        filtered, rng = Filtered.read(self.files), np.random.default_rng(0)
        if self.thin_by:
            statistics = [rank(filtered.noise.features) for rank in self.thin_by]
            filtered = attrs.evolve(filtered, noise=filtered.noise.thinned(statistics, rng))
        both = Events.join([filtered.signals, filtered.noise])
        count = int(both.sizes.sum())
        calls = np.array_split(rng.permutation(count), count // rankers.ROWS_PER_CALL + 1)
        again = rng.choice(count, min(_RECHECKED_ROWS, count // 2), replace=False)
        # Only the joined table is kept, since the features are most of the memory.
        signals, noise = (attrs.evolve(e, features={}) for e in (filtered.signals, filtered.noise))
        slim = attrs.evolve(filtered, signals=signals, noise=noise)
        return _Table(slim, both.features, [*calls, again])

    @property
    def identity(self) -> str:
        with np.load(self.files[0]) as arrays:
            opening = arrays["signals._times"][:3].round(0).tobytes()
        facts = repr([path.name for path in self.files]).encode() + opening
        facts += "".join(self.added).encode()
        return hashlib.sha256(facts + self.injections.times.round(3).tobytes()).hexdigest()[:12]

    def __len__(self) -> int:
        return len(self.table.calls)

    def inputs(self, index: int) -> Arrays:
        rows = self.table.calls[index]
        return {name: column[rows] for name, column in self.table.features.items()}

    def assemble(self, outputs: Sequence[Arrays]) -> tuple[Findings, Truth]:
        table, filtered = self.table, self.table.filtered
        pairs = zip(table.calls, outputs, strict=True)
        *answers, repeated = (rankers.stat_from(output, len(rows)) for rows, output in pairs)
        stat = np.empty(sum(map(len, answers)))
        stat[np.concatenate(table.calls[:-1])] = np.concatenate(answers)
        if not np.allclose(repeated, stat[table.calls[-1]], 1e-5, 1e-5 * np.median(np.abs(stat))):
            raise ProgramError(
                "A row's answer changed when it was ranked among other rows. It may depend on "
                "that row's features alone: no means, medians or ranks over rows, and no chance."
            )
        events, traits, first = {}, {}, 0
        for side, group in (("foreground", filtered.signals), ("background", filtered.noise)):
            best = best_rows(stat[first : first + group.sizes.sum()], group.starts)
            rows, var = first + best, np.full(len(best), VAR_SECONDS)
            extra = {"weight": group.weights, "second_time": group.times[best, 1]}
            events[side] = Triggers(group.times[best, 0], stat[rows], var, extra)
            if self.thin_by:  # only the training split gives feedback
                traits[side] = _traits(table.features, rows)
            first += group.sizes.sum()
        findings = Findings(
            events["foreground"],
            events["background"],
            filtered.background_seconds,
            thinned=True,
            traits=traits,
        )
        return findings, Truth(self.injections, filtered.segments, filtered.searched)


def _traits(features: Features, rows: NDArray[np.intp]) -> Mapping[str, Floats]:
    first_is_louder = features["snr_h1"][rows] > features["snr_l1"][rows]

    def of_louder(name: str, louder: bool = True) -> Floats:
        first, second = features[f"{name}_h1"][rows], features[f"{name}_l1"][rows]
        return np.where(first_is_louder == louder, first, second)

    return {
        **{
            f"louder detector's {n}": of_louder(n)
            for n in _DETECTOR_TRAITS
            if f"{n}_h1" in features
        },
        "quieter detector's snr": of_louder("snr", louder=False),
        **{name: features[name][rows] for name in _TRAITS if name in features},
    }
