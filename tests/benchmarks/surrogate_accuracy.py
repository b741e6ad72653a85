"""The shipped surrogates against PyCBC, on 1,000 fresh sources and the domain's corners.

Run: uv run python -m tests.benchmarks.surrogate_accuracy [IMRPhenomD|SEOBNRv4]...
"""

import sys

import numpy as np

import chirpsmith
from chirpsmith_plugins.waveforms.surrogate import conventions, validation
from chirpsmith_plugins.waveforms.surrogate.model import find_model
from tests.support import lal_truth

SEED = 20270102  # no training run uses it
IN_TIME_DOMAIN, AGAINST_FULL_EOB = 200, 40


def summary(values):
    return "{:.1e} / {:.1e} / {:.1e}".format(*np.quantile(values, [0.5, 0.99, 1]))


def main(model):
    extent, approximant = find_model(model).extent, lal_truth.APPROXIMANTS[model]
    sources = conventions.rows(validation.fresh_sources(extent, 1000, np.random.default_rng(SEED)))
    corners = conventions.rows(validation.corner_sources(extent))
    network, baseline = (
        chirpsmith.load("waveform", "surrogate", model=model, regressor=regressor)
        for regressor in ("network", "chebyshev")
    )

    def misses(source, hertz, truth, generators):
        made = (generator.frequency_domain(source, hertz)[0][0] for generator in generators)
        return [lal_truth.mismatch(hertz, each, truth) for each in made]

    mismatches, hits = [], []
    for source in sources + corners:
        hertz, truth = lal_truth.spectrum(approximant, source)
        mismatches.append(misses(source, hertz, truth, (network, baseline)))
        hits.append(lal_truth.band_hits(network, source, hertz, truth))
    light = np.array([source["mass2"] < 10 for source in sources + corners])
    print(f"{model}: mismatch as median / 99% / worst")
    for name, found in zip(("networks", "Chebyshev"), np.transpose(mismatches), strict=True):
        print(f"  {name}: {summary(found)}; corners' worst {found[len(sources) :].max():.1e}")
        print(f"    from 10 solar masses ({sum(~light)}): {summary(found[~light])}")
        print(f"    below ({sum(light)}): {summary(found[light])}")
    print("  coverage: amplitude {:.1%}, phase {:.1%}".format(*np.hstack(hits).mean(axis=1)))
    print(
        "    at the corners: {:.1%}, {:.1%}".format(*np.hstack(hits[len(sources) :]).mean(axis=1))
    )
    some = sources[:IN_TIME_DOMAIN] + corners
    waves = [lal_truth.wave_mismatch(network, approximant, source) for source in some]
    print(f"  time domain ({len(some)}): {summary(waves)}")
    if model == "SEOBNRv4":
        some = sources[:AGAINST_FULL_EOB]
        full = [misses(s, *lal_truth.spectrum("SEOBNRv4", s), [network]) for s in some]
        print(f"  against SEOBNRv4 itself ({len(some)}): {summary(full)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or lal_truth.APPROXIMANTS:
        main(name)
