"""Our whole search beside PyCBC's filter loop alone, on two hours of simulated set-3 noise.

PyCBC needs libfftw3. Run: uv run python -m tests.benchmarks.matched_filter_speed [PSD_FOLDER]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import chirpsmith
from chirpsmith.gw.datasets import DataSet

SECONDS = 7200
PYCBC_TEMPLATES = 100  # its cost is the same for every template, so a sample stands for the bank


def pycbc_throughput(segment, bank, rate, block):
    import pycbc.fft
    from pycbc import DYN_RANGE_FAC, filter, psd, strain, types, waveform

    assert "fftw" in pycbc.fft.get_backend_names(), "install libfftw3"
    pycbc.fft.fftw.set_measure_level(1)
    raw = types.TimeSeries(segment.read(0) * DYN_RANGE_FAC, 1 / 2048)
    data = filter.resample_to_delta_t(filter.highpass(raw, 15), 1 / rate).astype(np.float32)
    cut = strain.StrainSegments(data, block, segment_start_pad=16, segment_end_pad=2)
    blocks = cut.fourier_segments()
    noise = psd.inverse_spectrum_truncation(
        psd.interpolate(data.psd(4), 1 / block), 4 * rate, low_frequency_cutoff=15
    )
    for each in blocks:
        each.psd = noise.astype(np.float32)
        each /= each.psd
    memory = types.zeros(cut.time_len, dtype=np.complex64)
    control = filter.MatchedFilterControl(
        20, None, 5.0, cut.time_len, cut.delta_f, np.complex64, blocks, memory, True
    )
    spent = 0.0
    for row in np.linspace(0, len(bank) - 1, PYCBC_TEMPLATES).astype(int):
        source = {n: bank.templates[n][row] for n in ("mass1", "mass2", "spin1z", "spin2z")}
        options = {"approximant": "IMRPhenomD", "f_lower": 20, "f_final": rate / 2, **source}
        template = waveform.get_fd_waveform(delta_f=1 / block, **options)[0] * DYN_RANGE_FAC
        template.resize(cut.freq_len)
        memory[: cut.freq_len] = template.astype(np.complex64)
        norm = filter.sigmasq(template.astype(np.complex64), blocks[0].psd, 20)
        began = time.process_time()
        for index in range(len(blocks)):
            control.matched_filter_and_cluster(index, norm, rate)
        spent += time.process_time() - began
    return PYCBC_TEMPLATES * SECONDS / spent


def our_search(file, workers):
    """The command, from start to exit: its seconds, its largest process in bytes, its JSON."""
    words = ["search", file, "--set", "pipeline.population=mlgwsc1", "--workers", str(workers)]
    began = time.monotonic()
    run = subprocess.Popen(
        [sys.executable, "-m", "chirpsmith", *words, "--json"],
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    facts = json.load(run.stdout)
    return time.monotonic() - began, os.wait4(run.pid, 0)[2].ru_maxrss * 1024, facts


def main(psds):
    pipeline = chirpsmith.load("pipeline", "matched-filter", population="mlgwsc1")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                sys.executable,
                "-m",
                "chirpsmith",
                "simulate",
                "--out",
                folder,
                "--seed",
                "11",
                *psds,
            ],
            check=True,
        )
        (segment,) = DataSet(Path(folder)).strain("background").segments
        pipeline.analyse(segment.crop(segment.start, segment.start + 500))  # warms the caches
        timings = {n: our_search(f"{folder}/background.hdf", n) for n in (1, 2)}
        peers = {
            (rate, block): pycbc_throughput(segment, pipeline.bank, rate, block)
            for rate, block in ((1024, 128), (1024, 256), (1024, 512), (2048, 512))
        }
    for (rate, block), throughput in peers.items():
        print(f"PyCBC's filter loop, {rate} Hz, {block} s blocks: {throughput:,.0f}")
    for workers, (seconds, memory, facts) in timings.items():
        ours = facts["templates"] * 2 * facts["analysed_seconds"] / seconds
        print(
            f"search, {facts['templates']} templates, {workers} workers: {seconds:.1f} s, "
            f"{ours:,.0f} ({ours / max(peers.values()):.1f} x PyCBC's best), {memory / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    main(["--psds", sys.argv[1]] if sys.argv[1:] else [])
