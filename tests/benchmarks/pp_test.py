"""A P-P test of `infer --method mcmc`, from strain to posterior, on LAL's IMRPhenomD.

Run: uv run python -m tests.benchmarks.pp_test docs/images/pp.png [INJECTIONS]
"""

import sys
import time

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom

from tests.support import injections

LIMITS = {"masses": (8.0, 80.0), "chirp_mass": (12.0, 45.0), "distance": (100.0, 900.0)}


def draw(table, each, combined, path):
    figure, levels, count = (
        Figure(figsize=(6, 6), layout="constrained"),
        np.linspace(0, 1, 201),
        len(table),
    )
    axes = figure.subplots()
    for share in (0.683, 0.954, 0.997):
        low, high = np.divide(binom.interval(share, count, levels), count)
        axes.fill_between(levels, low, high, color="k", alpha=0.08, linewidth=0)
    for place, (column, (name, p)) in enumerate(
        zip(np.transpose(table), each.items(), strict=True)
    ):
        style = {
            "linewidth": 1,
            "linestyle": "-" if place < 10 else "--",
            "label": f"{name} ({p:.2f})",
        }
        axes.plot(levels, (column[:, None] <= levels).mean(axis=0), **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), title=f"{count} injections, combined p = {combined:.2f}")
    axes.set(xlabel="Posterior quantile", ylabel="Share of true values below it")
    axes.legend(fontsize=8)
    figure.savefig(path, dpi=90)


def main(path, count=100):
    began, table, snrs, unconverged = time.process_time(), [], [], 0
    for number in range(1000, 1000 + int(count)):
        ranks, posterior = injections.ranks(number, LIMITS, {})
        table.append(ranks)
        snrs.append(posterior.snr)
        unconverged += bool(posterior.faults)
        print(
            number,
            f"SNR {posterior.snr:.1f}, {posterior.seconds:.0f} s",
            *posterior.faults,
            flush=True,
        )
    each, combined = injections.p_values(table)
    print(", ".join(f"{name} {p:.3f}" for name, p in each.items()))
    print("SNR from {:.1f} to {:.1f}, median {:.1f}".format(*np.quantile(snrs, [0, 1, 0.5])))
    print(f"p = {combined:.3f}; {unconverged} unconverged; {time.process_time() - began:.0f} CPU s")
    draw(np.array(table), each, combined, path)
    sys.exit(None if combined > 0.01 else "The P-P test fails.")


if __name__ == "__main__":
    main(*sys.argv[1:])
