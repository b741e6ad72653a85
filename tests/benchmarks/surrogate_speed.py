"""The surrogate against LAL's own calls: both polarisations, the same grids, one core, one run.

Run: OMP_NUM_THREADS=1 uv run python -m tests.benchmarks.surrogate_speed [all|cuda]

`all` adds the minutes that 1,000 waveforms of the full SEOBNRv4 take.
"""

import sys
import time

import numpy as np

import chirpsmith
from chirpsmith_plugins.waveforms.surrogate import conventions, validation
from chirpsmith_plugins.waveforms.surrogate.model import find_model

COUNTS = (10, 100, 1000)
FREQUENCIES = np.arange(4097) / 4
RATE = 4096
TIMES = {span: np.arange(-span * RATE, 0) / RATE + 0.0625 for span in (1, 4)}
"""LAL's own series last 0.7 s on average here, and up to 6 s."""


def sources(count):
    """From 10 solar masses, since LAL refuses this sample rate for lighter ones."""
    rng = np.random.default_rng(count)
    masses = np.sort(rng.uniform(10, 80, (2, count)), axis=0)[::-1]
    return dict(
        zip(
            ("mass1", "mass2", "spin1z", "spin2z"),
            [*masses, *rng.uniform(-0.9, 0.9, (2, count))],
            strict=True,
        )
    )


def seconds(call, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return np.median(times)


def lal_call(approximant):
    import lal
    import lalsimulation as sim

    spectral, code = approximant == "IMRPhenomD", getattr(sim, approximant)
    make = sim.SimInspiralChooseFDWaveform if spectral else sim.SimInspiralChooseTDWaveform
    grid = (0.25, 20.0, 1024.0, 20.0) if spectral else (1 / RATE, 20.0, 20.0)

    def call(s):
        body = (
            s["mass1"] * lal.MSUN_SI,
            s["mass2"] * lal.MSUN_SI,
            0,
            0,
            s["spin1z"],
            0,
            0,
            s["spin2z"],
        )
        return make(*body, 1e6 * lal.PC_SI, 0, 0, 0, 0, 0, *grid, None, code)

    return call


def row(name, singly, repeats, batched=None, counts=COUNTS):
    """Print and give the seconds for each count, singly and then batched."""

    def one_by_one(listed):
        for source in listed:
            singly(source)

    found = []
    for kind, call in {"singly": one_by_one, "batched": batched}.items():
        if call:
            tables = [
                sources(n) if kind == "batched" else conventions.rows(sources(n)) for n in counts
            ]
            found.append([seconds(lambda c=call, t=table: c(t), repeats) for table in tables])
            print(f"{name}, {kind}:", " / ".join(f"{1e3 * each:.4g}" for each in found[-1]), "ms")
    return np.array(found)


def on_cpu():
    phenom, eob = (
        chirpsmith.load("waveform", "surrogate", model=m) for m in ("IMRPhenomD", "SEOBNRv4")
    )

    def ours(name, method, grid):
        return row(name, lambda s: method(s, grid), 9, lambda s: method(s, grid))

    def speed_ups(theirs, mine):
        print("  speed-up singly {:.1f}, batched {:.1f}".format(*theirs[0, -1] / mine[:, -1]))

    print("n =", *COUNTS)
    speed_ups(
        row("IMRPhenomD", lal_call("IMRPhenomD"), 9),
        ours("spectra", phenom.frequency_domain, FREQUENCIES),
    )
    optimised = row("SEOBNRv4_opt", lal_call("SEOBNRv4_opt"), 1)
    for span, times in TIMES.items():
        speed_ups(optimised, ours(f"EOB waves of {span} s", eob.time_domain, times))
    speed_ups(optimised, ours("EOB spectra", eob.frequency_domain, FREQUENCIES))
    row("SEOBNRv4", lal_call("SEOBNRv4"), 1, counts=COUNTS if "all" in sys.argv else COUNTS[:2])


def in_torch(device, count):
    """Needs neither PyCBC nor LAL."""
    import torch

    module = chirpsmith.load("waveform", "surrogate").torch(device, single=True)
    table = validation.fresh_sources(
        find_model("IMRPhenomD").extent, count, np.random.default_rng(0)
    )
    with torch.no_grad():
        taken = seconds(lambda: module(table, FREQUENCIES)[1][-1, -1].item(), 5)
    print(f"torch on {device}: {count / taken:.3g} waveforms a second")


if __name__ == "__main__":
    if "cuda" in sys.argv:
        in_torch("cuda", 32_768)
    else:
        on_cpu()
        in_torch("cpu", 100)
