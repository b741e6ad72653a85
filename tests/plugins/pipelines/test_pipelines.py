import attrs
import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import DataError, ProgramError
from chirpsmith.gw.simulation import glitches
from tests.support import plain_scipy

PAPER_STYLE = """
import numpy as np
from scipy import signal

def pipeline_v2(strain_h1, strain_l1, times):
    rate = 1 / (times[1] - times[0])
    assert rate == 2048 and strain_h1.dtype == np.float64 and strain_h1.std() < 1e-18
    total = 0
    for strain in (strain_h1, strain_l1):
        strain -= strain.mean()
        f, psd = signal.welch(strain, rate, nperseg=4096)
        grid = np.fft.rfftfreq(len(strain), 1 / rate)
        gain = ((grid > 30) & (grid < 300)) / np.sqrt(np.interp(grid, f, psd))
        white = np.fft.irfft(np.fft.rfft(strain) * gain, len(strain))
        _, t, power = signal.spectrogram(white, rate, nperseg=256, noverlap=128)
        total = total + power.mean(axis=0)
    peaks, _ = signal.find_peaks(total, height=np.median(total))
    return times[0] + t[peaks], total[peaks], np.full(len(peaks), 0.2)
"""


@pytest.mark.parametrize("name", ["spectrogram", "coherent"])
def test_the_contract(name):
    testing.check_pipeline(chirpsmith.load("pipeline", name))


def test_a_program_in_the_papers_style_runs_unchanged(tmp_path):
    (tmp_path / "paper.py").write_text(PAPER_STYLE)
    waived = {"unconfined": True}
    testing.check_pipeline(
        chirpsmith.load("pipeline", "program", path=tmp_path / "paper.py", sandbox=waived)
    )


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("def other(): ...", ProgramError, "no top-level function named pipeline"),
        ("def pipeline(*_): return 1 / 0", ProgramError, "(?s)bad.py failed.*ZeroDivisionError"),
        ("def pipeline(*_): return None", ProgramError, "must return"),
        ("def pipeline(*_): return [3.0], [1.0], [0.1]", ProgramError, "clock of `times`"),
        ("def pipeline(a, b, t): return t[:1].astype('f4'), [1], 1", ProgramError, "float32"),
        ("# /// chirpsmith\n# format_version = 9\n# ///\n", DataError, "later release"),
    ],
)
def test_a_faulty_program_says_why(tmp_path, source, error, message):
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(error, match=message):
        chirpsmith.search(
            testing.simulated_segment().series, pipeline=tmp_path / "bad.py", unconfined=True
        )


def test_spectrogram_has_the_loud_triggers_of_plain_scipy():
    segment = testing.simulated_segment(300, np.arange(20, 280, 13.37), snr=20)
    ours = chirpsmith.load("pipeline", "spectrogram").analyse(segment).triggers.loudest(20)
    times, stat = plain_scipy.spectrogram_triggers([segment.read(0), segment.read(1)], 2048)
    loudest = np.argsort(-stat)[:20]
    assert np.array_equal(ours.time - segment.start, times[loudest])
    assert ours.stat == pytest.approx(stat[loudest], rel=1e-4)


def test_coherent_ranks_a_signal_above_a_far_louder_glitch():
    segment = testing.simulated_segment(64, [20], snr=16)
    samples, blip = segment.read(0).copy(), glitches.blip(np.random.default_rng(0))
    samples[80_000 : 80_000 + len(blip)] += blip / np.linalg.norm(blip) * 1e-20
    series = [attrs.evolve(segment.series[0], samples=samples), segment.series[1]]
    first = {
        name: chirpsmith.search(series, pipeline=name).triggers.loudest(1).time[0] - segment.start
        for name in ("spectrogram", "coherent")
    }
    assert first == pytest.approx({"spectrogram": 42.06, "coherent": 20}, abs=0.1)
