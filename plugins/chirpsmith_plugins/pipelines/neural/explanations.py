"""Which templates, in which detector, drove a decision of `mfcnn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.files import PathLike, write_figure
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.neural.templates import COLUMNS

if TYPE_CHECKING:
    from chirpsmith_plugins.pipelines.neural.sliding import Scan


@attrs.frozen(eq=False)
class Explanation:
    time: float
    stat: float
    detectors: tuple[str, ...]
    templates: Table
    """Each template's masses and spins."""
    snr: Floats
    """Shaped (2, templates): the SNRs that the filter layer gave."""
    evidence: Floats
    """Shaped (2, templates): what each of those added to the logit that noise would get."""

    def plot(self, path: PathLike) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(10, 6), layout="constrained")
        above, below = figure.subplots(2, sharex=True)
        places = np.arange(self.snr.shape[1])
        for side, name in enumerate(self.detectors):
            above.plot(places, self.snr[side], "o-", label=name)
            label = f"{name}: {self.evidence[side].sum():+.1f} in all"
            below.bar(places + 0.4 * side - 0.2, self.evidence[side], 0.4, label=label)
        sources = zip(*(self.templates[name] for name in COLUMNS), strict=True)
        labels = [f"{a:.0f}+{b:.0f}, {(a * s + b * t) / (a + b):+.1f}" for a, b, s, t in sources]
        below.set_xticks(places, labels, rotation=90, fontsize=8)
        below.set(xlabel="Template: solar masses, effective spin", ylabel="Added to the logit")
        above.set(title=f"GPS {self.time:.3f}, statistic {self.stat:.3g}", ylabel="Filter output")
        above.set_ylim(bottom=0)
        below.axhline(0, color="black", linewidth=0.5)
        above.legend()
        below.legend()
        write_figure(Path(path), figure, dpi=120)


def explain(scan: "Scan", time: float) -> Explanation:
    """The scan's trigger that holds the GPS `time`."""
    events = scan.analysis().triggers
    event = events[np.abs(events.time - time) <= events.var].loudest(1)
    if not len(event):
        raise DataError(f"mfcnn has no trigger at GPS {time:.3f}.")
    snr, evidence, templates = _account(scan, event.extra["row"])
    detectors = scan.whitened.detectors
    return Explanation(event.time[0], event.stat[0], detectors, templates, snr[0], evidence[0])


def summarise(scan: "Scan", rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
    """Columns for these windows: the template that counted most, and each detector's part."""
    snr, evidence, templates = _account(scan, rows)
    best = evidence.sum(axis=1).argmax(axis=1)
    names = list(enumerate(scan.whitened.detectors))
    return {
        **{f"snr_{name}": snr[np.arange(len(rows)), side, best] for side, name in names},
        **{name: column[best] for name, column in templates.items()},
        **{f"evidence_{name}": evidence[:, side].sum(axis=1) for side, name in names},
    }


def _account(scan: "Scan", rows: NDArray[np.intp]) -> tuple[Floats, Floats, Table]:
    examples, network = scan.examples(rows), scan.network
    tensors = (
        examples[:, :2] / network.snr_scale,
        network.evidence(examples),
        network.filter.sources.T,
    )
    snr, evidence, sources = (tensor.cpu().numpy() for tensor in tensors)
    return snr, evidence, dict(zip(COLUMNS, sources, strict=True))
