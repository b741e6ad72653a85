"""How each pipeline's detected fraction falls as signals of one SNR depart from general relativity.

The noise is simulated, and every deformation gets the same noise and the same sources.

    python examples/beyond_gr.py --coefficient dchi3 --values -4 -2 0 2 4 --out beyond-gr.png
"""

import argparse

import attrs
import numpy as np
from matplotlib.figure import Figure

import chirpsmith
from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.searching import run_pipeline
from chirpsmith.gw.simulation import population, signals
from chirpsmith.gw.simulation.recipes import recipes
from chirpsmith.gw.simulation.settings import RATE, SimulationSettings
from chirpsmith.gw.simulation.transients import Overlay
from chirpsmith.gw.strain import Segment, Series, Strain

SLIDES = 20
WINDOW_SECONDS = 0.3


def search(pipeline, segment):
    return run_pipeline("", pipeline, Strain([segment]), workers=1)


def threshold(pipeline, noise, per_month):
    """From the pipeline's own time slides, or else from runs on shifted noise."""
    own = search(pipeline, noise)
    if own.background is not None:
        stats, seconds = own.background.stat, own.background_seconds
    else:
        runs = [search(pipeline, noise.slide(3 * slide)) for slide in range(SLIDES)]
        stats = np.concatenate([run.triggers.stat for run in runs])
        seconds = sum(run.analysed_seconds for run in runs)
    allowed = int(per_month * seconds / MONTH_SECONDS)
    return np.sort(stats)[-1 - allowed] if allowed < len(stats) else -np.inf


def with_signals(noise, sources, waveform, psds, snr):
    projected, drawn = signals.project(sources, waveform, psds, noise.start)
    series = []
    for one in noise.series:
        pairs = zip(projected[one.detector], snr / drawn, strict=True)
        scaled = [attrs.evolve(signal, samples=signal.samples * scale) for signal, scale in pairs]
        series.append(attrs.evolve(one, samples=Overlay(one.samples.copy(), scaled)[:]))
    return attrs.evolve(noise, series=tuple(series))


def found_fraction(pipeline, strain, mergers, least_stat):
    triggers = search(pipeline, strain).triggers
    times = triggers.time[triggers.stat > least_stat]
    return (np.abs(mergers[:, None] - times) <= WINDOW_SECONDS).any(axis=1).mean()


def plot(fractions, count, options):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, found in fractions.items():
        error = np.sqrt(np.multiply(found, np.subtract(1, found)) / count)
        axes.errorbar(options.values, found, error, marker="o", capsize=2, label=name)
    title = f"{count} signals of SNR {options.snr:g} in simulated noise, at {options.far:g} a month"
    axes.set(xlabel=options.coefficient, ylabel="Fraction found", ylim=(0, 1.02), title=title)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(options.out, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coefficient", default="dchi3")
    parser.add_argument("--values", type=float, nargs="+", default=[-8, -4, -2, -1, 0, 1, 2, 4, 8])
    parser.add_argument("--snr", type=float, default=12, help="the network's, for every signal")
    parser.add_argument("--far", type=float, default=1000, help="false alarms a month")
    parser.add_argument("--seconds", type=int, default=3600)
    usual = ["matched-filter", "mfcnn", "cnn", "coherent", "spectrogram"]
    parser.add_argument("--pipelines", nargs="+", default=usual)
    parser.add_argument("--out", default="beyond-gr.png")
    options = parser.parse_args()

    settings = SimulationSettings(hours=options.seconds / 3600, segment_seconds=30_000)
    (recipe,) = recipes(settings, chirpsmith.load("waveform", "beyond-gr"))
    series = (Series(name, recipe.start, RATE, made[:]) for name, made in recipe.noise.items())
    noise = Segment(recipe.start, recipe.end, tuple(series))
    rng = np.random.default_rng(0)
    sources = population.tilted_sources(rng, recipe.kind, noise.start, noise.end, recipe.psds, 15)
    pipelines = {name: chirpsmith.load("pipeline", name) for name in options.pipelines}
    thresholds = {name: threshold(each, noise, options.far) for name, each in pipelines.items()}

    fractions = {name: [] for name in pipelines}
    for value in options.values:
        waveform = chirpsmith.load("waveform", "beyond-gr", **{options.coefficient: value})
        strain = with_signals(noise, sources, waveform, recipe.psds, options.snr)
        for name, pipeline in pipelines.items():
            fractions[name].append(
                found_fraction(pipeline, strain, sources["tc"], thresholds[name])
            )
        shares = ", ".join(f"{name} {found[-1]:.0%}" for name, found in fractions.items())
        print(f"{options.coefficient} = {value:g}: {shares}")
    plot(fractions, len(sources["tc"]), options)


if __name__ == "__main__":
    main()
