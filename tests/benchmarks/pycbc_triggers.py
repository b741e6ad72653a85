"""Run `pycbc_inspiral` on simulated glitchy noise, with and without injections, and rank that.

Run: uv run python -m tests.benchmarks.pycbc_triggers FOLDER

`--hours 0.3 --templates 12 --budget 0` made the files in tests/fixtures/pycbc.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import scipy.signal
from pycbc.frame import write_frame
from pycbc.inject import InjectionSet
from pycbc.io import FieldArray
from pycbc.types import TimeSeries

import chirpsmith
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.sources import REFERENCE_CHIRP_MASS, chirp_mass

OPTIONS = """
--sample-rate 1024 --strain-high-pass 15 --pad-data 8 --low-frequency-cutoff 20
--segment-length 128 --segment-start-pad 16 --segment-end-pad 8 --allow-zero-padding
--psd-estimation median --psd-segment-length 8 --psd-segment-stride 4 --psd-inverse-length 4
--approximant IMRPhenomD --order -1 --snr-threshold 4 --chisq-bins 8 --newsnr-threshold 3.5
--cluster-window 1 --cluster-function symmetric
--sgchisq-snr-threshold 6 --sgchisq-locations mtotal>40:20-30,20-45,20-60
--autogating-threshold 50 --autogating-cluster 0.5 --autogating-width 0.125 --autogating-taper 0.25
--autogating-pad 16 --psdvar-segment 8 --psdvar-short-segment 0.25 --psdvar-long-segment 256
--psdvar-psd-duration 8 --psdvar-psd-stride 4 --psdvar-low-freq 20 --psdvar-high-freq 480
--injection-filter-rejector-chirp-time-window 5
"""
MASSES = (20.0, 45.0)


def write_bank(path, count):
    masses = np.geomspace(*MASSES, count)
    columns = {"mass1": masses * 1.05, "mass2": masses / 1.05, "f_lower": np.full(count, 20.0)}
    with h5py.File(path, "w") as file:
        file.update(columns | dict.fromkeys(("spin1z", "spin2z"), np.zeros(count)))
        file.attrs["parameters"] = list(file)


def write_injections(path, start, end):
    """Uniform in chirp distance, as PyCBC's searches draw them."""
    rng, times = np.random.default_rng(0), np.arange(start + 40, end - 40, 8.0)
    count = len(times)
    mass2, mass1 = np.sort(rng.uniform(*MASSES, (2, count)), axis=0)
    ratio = (chirp_mass(mass1, mass2) / REFERENCE_CHIRP_MASS) ** (5 / 6)
    angles = {n: rng.uniform(0, 2 * np.pi, count) for n in ("ra", "polarization", "coa_phase")}
    table = FieldArray.from_kwargs(
        tc=times + rng.uniform(0, 3, count),
        mass1=mass1,
        mass2=mass2,
        distance=rng.uniform(30, 300, count) * ratio,
        dec=np.arcsin(rng.uniform(-1, 1, count)),
        inclination=np.arccos(rng.uniform(-1, 1, count)),
        **angles,
    )
    fixed = {"approximant": "IMRPhenomD", "f_lower": 18.0, "f_ref": 20.0, "taper": "start"}
    InjectionSet.write(str(path), table, static_args=fixed)


def with_seismic_wall(strain, seed):
    """With no power at all below 15 Hz, PyCBC's PSD variation comes out near 3, and not 1."""
    white = np.random.default_rng(seed).standard_normal(len(strain)) * 1e-20 * np.sqrt(RATE / 2)
    return strain + scipy.signal.sosfilt(scipy.signal.butter(8, 13, fs=RATE, output="sos"), white)


def run_pycbc(folder, hours, templates):
    noise = {"glitches_per_minute": 2, "dataset": 2, "segment_seconds": 30_000}
    chirpsmith.simulate(folder / "set", hours=hours, workers=1, settings={"simulation": noise})
    (segment,) = DataSet(folder / "set").strain("background").segments
    write_bank(folder / "bank.hdf", templates)
    write_injections(folder / "injections.hdf", segment.start, segment.end)
    for index, detector in enumerate(segment.detectors):
        frame, channel = folder / f"set/{detector}.gwf", f"{detector}:STRAIN"
        strain = TimeSeries(
            with_seismic_wall(segment.read(index), index), 1 / RATE, epoch=segment.start
        )
        write_frame(str(frame), channel, strain)
        for run, extra in (("noise", ()), ("injected", ("--injection-file", "injections.hdf"))):
            (folder / run).mkdir(exist_ok=True)
            words = ["--frame-files", frame, "--channel-name", channel, "--bank-file", "bank.hdf"]
            words += ["--gps-start-time", segment.start + 8, "--gps-end-time", segment.end - 8]
            words += ["--output", f"{run}/{detector}-INSPIRAL.hdf", *extra, *OPTIONS.split()]
            program = Path(sys.executable).with_name("pycbc_inspiral")
            subprocess.run([sys.executable, program, *map(str, words)], cwd=folder, check=True)


def main(options):
    folder = options.folder.resolve()
    if not (folder / "injected/L1-INSPIRAL.hdf").exists():
        run_pycbc(folder, options.hours, options.templates)
    if options.budget:
        files = {"triggers": "noise", "injection_triggers": "injected"}
        files |= {"bank": "bank.hdf", "injections": "injections.hdf"}
        pycbc = {key: folder / name for key, name in files.items()}
        settings = {"problem.pycbc": {**pycbc, "distribution": "chirp-distance"}}
        found = chirpsmith.discover(
            budget=options.budget, out=folder / "run", workers=1, settings=settings
        ).as_json()
        print("Test fitness: {test:.1f} +/- {test_error:.1f}".format(**found["best"]))
        for name, lead in found["test_lead"].items():
            print("Lead over {}: {difference:.1f} +/- {error:.1f}".format(name, **lead))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=2)
    parser.add_argument("--templates", type=int, default=24)
    parser.add_argument("--budget", type=int, default=200)
    main(parser.parse_args())
