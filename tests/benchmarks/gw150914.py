"""Results of `infer` on GW150914 against the reference from `bilby_gw150914`.

Run: uv run python -m tests.benchmarks.gw150914 PICTURE.png BILBY.json MCMC.json SBI.json
"""

import sys

import bilby
import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import jensenshannon
from scipy.stats import gaussian_kde

from chirpsmith_plugins.inference.outputs import BILBY_NAMES
from chirpsmith_plugins.inference.plots import LABELS

COMPARED = ("chirp_mass", "mass_ratio", "chi_eff", "distance")


def divergence(first, second):
    """Jensen-Shannon, in nats, between kernel estimates on 100 points."""
    grid = np.linspace(min(first.min(), second.min()), max(first.max(), second.max()), 100)
    return jensenshannon(gaussian_kde(first)(grid), gaussian_kde(second)(grid)) ** 2


def main(picture, *files):
    results = [bilby.read_in_result(file) for file in files]
    figure = Figure(figsize=(11, 3), layout="constrained")
    for name, axes in zip(COMPARED, figure.subplots(1, len(COMPARED)), strict=True):
        reference, *ours = columns = [
            r.posterior[BILBY_NAMES.get(name, name)].to_numpy() for r in results
        ]
        bins = np.linspace(*np.quantile(np.concatenate(columns), [0.0005, 0.9995]), 26)
        axes.hist(reference, bins, density=True, color="0.8", label="Bilby")
        for result, column in zip(results[1:], ours, strict=True):
            method = result.meta_data["chirpsmith"]["method"]
            axes.hist(column, bins, density=True, histtype="step", linewidth=1.4, label=method)
            print(f"{name}, {method}: {divergence(reference, column):.4f} nat")
        print(
            *(
                "{:.4g} ({:.4g} to {:.4g})".format(*np.quantile(c, [0.5, 0.05, 0.95]))
                for c in columns
            )
        )
        axes.set(xlabel=LABELS[name], yticks=[])
    figure.axes[1].legend(loc="upper left")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
