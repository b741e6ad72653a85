"""The inputs of `everything`, each made when it is first named."""

import subprocess
import sys
from pathlib import Path

FIRST_GPS = 1_238_205_000
GPS = FIRST_GPS + 16.0
DAY = 86_400


class Inputs:
    """A mapping from an input's name to its path. `host` is a stand-in for GWOSC."""

    def __init__(self, folder, server):
        self.folder, self._server = folder, server

    def __getitem__(self, name):
        if name == "host":
            return self._serve(Path(self["event"]))
        path = self.folder / name
        if not path.exists():
            # In another process: a child's peak memory is counted from this one's.
            command = [sys.executable, "-m", __name__, name, path]
            subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
        return str(path)

    def _serve(self, event):
        from tests.support.servers import open_archive

        files = {f"/files/{path.name}": (200, path.read_bytes()) for path in event.iterdir()}
        self._server.answer = open_archive(self._server.url, "GW000101", files)
        return self._server.url


def waveforms(count):
    """Spectra on a 4 s grid, a thousand sources at a time."""
    import numpy as np

    import chirpsmith

    surrogate, rng = chirpsmith.load("waveform", "surrogate"), np.random.default_rng(0)
    for _ in range(count // 1000):
        sources = {"mass1": rng.uniform(20, 60, 1000), "mass2": rng.uniform(10, 20, 1000)}
        surrogate.frequency_domain(sources, np.arange(4097) / 4)


def _strain(path, seconds):
    from chirpsmith.testing import simulated_segment
    from tests.support import strain_files

    path.mkdir()
    for series in simulated_segment(seconds, [GPS - FIRST_GPS], snr=15).series:
        strain_files.gwosc(path / f"{series.detector}.hdf5", series)


def _triggers(path, count):
    """A day's data set, whose strain is never written, and `count` events in each of two files."""
    import h5py
    import numpy as np

    from chirpsmith.gw.triggers import Triggers, write_events

    path.mkdir()
    for name in ("foreground", "background"):
        with h5py.File(path / f"{name}.hdf", "w") as file:
            for detector in ("H1", "L1"):
                strain = file.create_dataset(f"{detector}/{FIRST_GPS}", (DAY * 2048,), "f8")
                strain.attrs.update(start_time=FIRST_GPS, delta_t=1 / 2048)
    rng, mergers = np.random.default_rng(0), FIRST_GPS + np.arange(40.0, DAY - 40, 27)
    with h5py.File(path / "injections.hdf", "w") as file:
        mass1, mass2, distance = rng.uniform(10, 50, (3, len(mergers)))
        file.update(tc=mergers, mass1=mass1, mass2=mass2, distance=100 * distance)

    def events(times, scale):
        return Triggers(times, rng.exponential(scale, len(times)), np.full(len(times), 0.1))

    noise = [events(FIRST_GPS + rng.uniform(0, DAY, count), 1) for _ in range(2)]
    write_events(path / "found.hdf", Triggers.join([noise[0], events(mergers, 10)]))
    write_events(path / "noise.hdf", noise[1])


def _run(path, count):
    from tests.benchmarks.report import make_run

    path.mkdir()
    make_run(path, count)


STUDY = """
problem.name = "curve"
budget.evaluations = 20
grid.strategy.name = ["evo-mcts", "random"]
"""
MAKERS = {
    "event": (_strain, 32),
    "short_prime": (_strain, 3001),
    "long_prime": (_strain, 30_011),
    "few_triggers": (_triggers, 10_000),
    "many_triggers": (_triggers, 1_000_000),
    "short_run": (_run, 100),
    "long_run": (_run, 10_000),
    "study": (Path.write_text, STUDY),
}

if __name__ == "__main__":
    make, size = MAKERS[sys.argv[1]]
    make(Path(sys.argv[2]), size)
