"""The search's sensitive distance on simulated MLGWSC-1 set 3, under the challenge's weights.

Injections are importance samples, re-weighted to the challenge's population; only those within
its chirp distances count. Nothing is written to disk. For example:

uv run python -m tests.benchmarks.matched_filter_sensitivity ../shared/data/psds --hours 24
"""

import argparse
import pickle
from functools import partial
from pathlib import Path

import attrs
import h5py
import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

import chirpsmith
from chirpsmith import config
from chirpsmith.gw import spans
from chirpsmith.gw.datasets import Findings, Injections, Truth
from chirpsmith.gw.filters import ramp
from chirpsmith.gw.searching import run_pipeline
from chirpsmith.gw.simulation.population import CHIRP_DISTANCE_MPC
from chirpsmith.gw.simulation.recipes import choose_waveform, recipes
from chirpsmith.gw.simulation.settings import RATE, SimulationSettings
from chirpsmith.gw.simulation.transients import Overlay, Transient
from chirpsmith.gw.strain import Strain
from chirpsmith.gw.triggers import Triggers
from chirpsmith.parallel import parallel_map

RATES = [1, 10, 100, 1000]
MONTHS_REACH = 0.990
"""The challenge scales by its furthest injection: in a month, this share of the limit."""


def with_real_glitches(recipe, file):
    """One a minute in each detector. Each comes with the noise round it, so that is cut away."""
    with h5py.File(file) as opened:
        whitened = opened["whitened"][()].astype(float)
    times = np.arange(whitened.shape[1]) / 4096 - 2
    _, _, cells = scipy.signal.stft(whitened, 4096, nperseg=256)
    power = np.abs(cells) ** 2
    level = np.median(power, axis=-1, keepdims=True) / np.log(2)
    loud = scipy.ndimage.uniform_filter(power / level, (1, 2, 2)) > 4
    _, cleaned = scipy.signal.istft(cells * loud, 4096)
    spectra = scipy.fft.rfft(cleaned * ramp(np.abs(times), 1.5, 1))[:, : 2 * RATE + 1] / 2
    f = scipy.fft.rfftfreq(4 * RATE, 1 / RATE)
    rng, noise = np.random.default_rng([recipe.settings.seed, recipe.index]), {}
    for name, samples in recipe.noise.items():
        shapes = scipy.fft.irfft(spectra * np.sqrt(recipe.psds[name].at(f)) * ramp(f, 15, 18))
        starts = rng.integers(len(samples), size=rng.poisson(len(samples) / RATE / 60))
        noise[name] = Overlay(samples, [Transient(int(s), rng.choice(shapes)) for s in starts])
    return attrs.evolve(recipe, noise=noise)


@attrs.frozen
class Reranked:
    """The search, with one of the `ranking` problem's baselines as its statistic."""

    search: object
    source: str

    @property
    def chunking(self):
        return self.search.chunking

    def analyse(self, segment):
        namespace, found = {}, self.search.coincidences(segment)
        exec(self.source, namespace)
        return found.ranked(namespace["rank"](found.features))


def search_segment(settings, source, glitch_file, recipe):
    def pipeline(chosen):
        return Reranked(chirpsmith.load("pipeline", "matched-filter", **chosen), source)

    made = (with_real_glitches(recipe, glitch_file) if glitch_file else recipe).make()
    found, noise = (
        run_pipeline("", pipeline(chosen), Strain([data]), 1)
        for data, chosen in (
            (made.foreground, settings | {"slides": 0}),
            (made.background, settings),
        )
    )
    return found.triggers, noise.background.loudest(5000), noise.background_seconds, made.injections


def challenge_weights(table):
    nearest, furthest = CHIRP_DISTANCE_MPC
    inside = (table["chirp_distance"] >= nearest) & (table["chirp_distance"] <= furthest)
    # The challenge counts the whole sphere, though it injects only into this shell.
    sphere = (MONTHS_REACH * furthest) ** 3 / (furthest**3 - nearest**3)
    physical = (table["distance"] / table["chirp_distance"]) ** 3
    return table | {"volume_weight": table["volume_weight"] * physical * inside * sphere}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("psds", type=Path)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--glitches", type=float, default=0, help="simulated ones a minute")
    parser.add_argument("--real-glitches", type=Path, help="a file of whitened ones")
    parser.add_argument("--set", action="append", default=[], help="pipeline.KEY=VALUE")
    parser.add_argument("--paired", type=Path, help="keeps the first result, to compare later ones")
    parser.add_argument("--statistic", default="matched-filter", help="a baseline of `ranking`")
    options = parser.parse_args()
    overrides = config.read_settings(None, options.set).get("pipeline")
    settings = config.merge({"population": "mlgwsc1", "slides": 500}, overrides)
    simulation = SimulationSettings(
        hours=options.hours,
        seed=options.seed,
        psds=options.psds,
        injections="weighted",
        spacing=12,
        glitches_per_minute=options.glitches,
        segment_seconds=1000,
    )
    plan = recipes(simulation, choose_waveform({}, 3))
    source = chirpsmith.load("problem", "ranking").task().baselines[options.statistic]
    work = partial(search_segment, settings, source, options.real_glitches)
    found, noise, seconds, tables = zip(*parallel_map(work, plan, None, "Searching"), strict=True)
    table = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    segments = [(recipe.start, recipe.end) for recipe in plan]
    truth = Truth(Injections(challenge_weights(table)), segments, spans.union(segments))
    findings = Findings(Triggers.join(found), Triggers.join(noise), sum(seconds))
    score = chirpsmith.load("metric", "sensitivity", far=RATES).score(findings, truth)
    facts = score.details
    for row in zip(RATES, facts["distance_mpc"], facts["distance_error_mpc"], strict=True):
        print(
            "{} a month: {:.0f} +/- {:.0f} Mpc".format(*row)
            if row[1]
            else f"{row[0]}: out of reach"
        )
    print(f"{facts['effective_found']:.0f} effective finds; {sum(seconds) / 2_592_000:.1f} months")
    if options.paired and options.paired.exists():
        lead = np.array(score.lead_over(pickle.loads(options.paired.read_bytes()))) / score.fitness
        print("Fitness against the first result: {:+.2%} +/- {:.2%}".format(*lead))
    elif options.paired:
        options.paired.write_bytes(pickle.dumps(score))


if __name__ == "__main__":
    main()
