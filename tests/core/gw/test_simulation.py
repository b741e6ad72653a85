import attrs
import h5py
import numpy as np
import pytest
from scipy import signal, stats

import chirpsmith
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import detectors, filters
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.simulation import glitches, population
from chirpsmith.gw.simulation.noise import GaussianNoise, psd_choices
from chirpsmith.gw.sources import REFERENCE_CHIRP_MASS, chirp_mass
from chirpsmith.gw.strain import Series
from chirpsmith.testing import simulated_segment
from tests.support import strain_files

PSDS = {name: psd_choices(name, 3, None)[0] for name in ("H1", "L1")}
SET_3 = population.POPULATIONS[3]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return chirpsmith.simulate(tmp_path_factory.mktemp("set3"), hours=0.1, seed=5)


def both(data):
    return (data.strain(which).segments[0] for which in ("foreground", "background"))


def test_the_layout_is_the_challenges(data):
    from pycbc.types import load_timeseries

    strain = load_timeseries(str(data.folder / "foreground.hdf"), "L1/1238205000")
    assert (strain.start_time, strain.sample_rate, strain.duration) == (1238205000, 2048, 360)
    times = data.injections().times - 1238205000
    assert times[0] >= 30 and times[-1] <= 330
    assert ((np.diff(times) >= 24) & (np.diff(times) <= 30)).all()


def test_a_seed_gives_the_same_bytes(data, tmp_path):
    for seed, same in ((5, True), (6, False)):
        again = chirpsmith.simulate(tmp_path / str(seed), hours=0.1, seed=seed)
        pairs = zip(DataSet.files(data.folder), DataSet.files(again.folder), strict=True)
        assert all((a.read_bytes() == b.read_bytes()) == same for a, b in pairs)


def test_injections_are_those_that_pycbc_would_make(data):
    from pycbc.detector import Detector
    from pycbc.filter import sigmasq
    from pycbc.types import FrequencySeries, TimeSeries
    from pycbc.waveform import get_td_waveform

    foreground, background = both(data)
    table = data.injections().table
    modes = [(ell, s * m) for ell, m in ((2, 2), (2, 1), (3, 3), (3, 2), (4, 4)) for s in (1, -1)]
    for row in np.argsort(-data.injections().chirp_masses)[:2]:
        source = {name: float(column[row]) for name, column in table.items()}
        waves = get_td_waveform(
            approximant="IMRPhenomXPHM",
            delta_t=1 / 2048,
            f_lower=15,
            f_ref=20,
            mode_array=modes,
            **source,
        )
        for wave in waves:
            wave.start_time += source["tc"]
        start, power = int(source["tc"]) - 12, 0
        for place, name in enumerate(PSDS):
            sky = (source[key] for key in ("ra", "dec", "polarization"))
            theirs = TimeSeries(np.zeros(16 * 2048), 1 / 2048, epoch=start)
            theirs = theirs.inject(Detector(name).project_wave(*waves, *sky, method="lal"))
            ours = np.subtract(
                *(s.series[place].read(start, start + 16) for s in (foreground, background))
            )
            noise = FrequencySeries(PSDS[name].at(np.arange(16385) / 16), 1 / 16)
            size = sigmasq(theirs, noise, 22, 900)
            assert (
                sigmasq(theirs - TimeSeries(ours, 1 / 2048, epoch=start), noise, 22, 900)
                < 0.01 * size
            )
            power += sigmasq(theirs, noise, 19, 900)
        assert source["optimal_snr"] == pytest.approx(power**0.5, rel=0.01)


def test_the_detector_response_is_lals():
    from pycbc.detector import Detector

    rng = np.random.default_rng(0)
    ra, dec, polarization = rng.uniform(-1.5, 1.5, (3, 20)) * [[4], [1], [2]]
    longitude = ra - detectors.sidereal_angle(np.full(20, 1.24e9))
    for name in ("H1", "L1", "V1"):
        theirs = Detector(name, reference_time=None)
        plus, cross, delay = detectors.response(name, longitude, dec, polarization)
        for row in range(20):
            sky = (ra[row], dec[row])
            lal_pattern = theirs.antenna_pattern(*sky, polarization[row], 1.24e9)
            assert (plus[row], cross[row]) == pytest.approx(lal_pattern, abs=1e-3)
            assert delay[row] == pytest.approx(
                theirs.time_delay_from_earth_center(*sky, 1.24e9), abs=1e-5
            )


@pytest.mark.parametrize("dataset", [1, 3])
def test_noise_has_pycbcs_spectrum(tmp_path, dataset):
    import pycbc.psd

    _, noise = both(chirpsmith.simulate(tmp_path, hours=0.1, dataset=dataset))
    name = {1: "aLIGOZeroDetHighPower", 3: "aLIGOO3LowT1800545"}[dataset]
    expected = pycbc.psd.from_string(name, 2049, 0.5, 10).numpy()
    ratio = signal.welch(noise.read(0), 2048, nperseg=4096)[1][40:2000] / expected[40:2000]
    assert ratio.reshape(-1, 40).mean(axis=1) == pytest.approx(1, abs=0.06)


def test_the_detectors_noise_is_independent(data):
    first, second = Conditioning().whiten(list(both(data))[1]).strain
    assert np.abs(signal.correlate(first, second)).max() < 6.5 * np.sqrt(len(first))


@pytest.mark.parametrize("drift", [0, 0.1])
def test_noise_made_in_pieces_has_no_seams(drift):
    noise = GaussianNoise(PSDS["H1"], 128 * 2048, (1,), drift)
    joined = np.concatenate([noise[:131_071], noise[131_071:]])
    assert np.abs(joined - noise[:]).max() < 1e-5 * joined.std()


def test_drift_has_the_size_asked_for():
    steady, drifting = (GaussianNoise(PSDS["H1"], 3000 * 2048, (1,), d)[:] for d in (0, 0.1))
    gain = drifting.reshape(300, -1).std(axis=1) / steady.reshape(300, -1).std(axis=1)
    assert np.log(gain).std() == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("dataset", [1, 2, 3])
def test_the_populations_are_the_challenges(dataset):
    kind = population.POPULATIONS[dataset]
    drawn = population.challenge_sources(np.random.default_rng(0), kind, 10**9, 10**9 + 50_000)
    lightest = {1: 10, 2: 7, 3: 7}[dataset]
    uniforms = [
        (np.append(drawn["mass1"], drawn["mass2"]) - lightest) / (50 - lightest),
        (drawn["chirp_distance"] ** 3 - 130**3) / (350**3 - 130**3),
        (np.sin(drawn["dec"]) + 1) / 2,
        (np.cos(drawn["inclination"]) + 1) / 2,
        drawn["ra"] / (2 * np.pi),
    ]
    assert min(stats.kstest(values, "uniform").pvalue for values in uniforms) > 0.001
    ratio = (chirp_mass(drawn["mass1"], drawn["mass2"]) / 1.2188) ** (5 / 6)
    assert drawn["distance"] == pytest.approx(drawn["chirp_distance"] * ratio, rel=1e-4)
    assert (drawn["spin1z"].any(), drawn["spin2x"].any()) == (dataset > 1, dataset > 2)


def test_importance_weights_give_the_volume_that_plain_sampling_does():
    def reach(sources):
        """A stand-in for the SNR at a chirp distance of 1 Mpc."""
        longitude = sources["ra"] - detectors.sidereal_angle(sources["tc"])
        plus, cross, _ = detectors.response(
            "H1", longitude, sources["dec"], sources["polarization"]
        )
        cosine = np.cos(sources["inclination"])
        masses = chirp_mass(sources["mass1"], sources["mass2"]) / REFERENCE_CHIRP_MASS
        return 3000 * np.hypot(plus * (1 + cosine**2) / 2, cross * cosine) * masses**-0.1

    rng, span = np.random.default_rng(0), (10**9, 10**9 + 10**6)
    expected = np.mean(
        4 / 3 * np.pi * (reach(population.challenge_sources(rng, SET_3, *span)) / 10) ** 3
    )
    tilted = population.tilted_sources(rng, SET_3, *span, PSDS)
    placed = population.at_drawn_snr(rng, tilted, reach(tilted))
    found = reach(tilted) / placed["chirp_distance"] > 10
    assert np.mean(found * placed["volume_weight"]) == pytest.approx(expected, rel=0.04)


def test_weighted_injections_cannot_be_predicted():
    times = population.tilted_sources(np.random.default_rng(0), SET_3, 0, 50_000, PSDS)["tc"]
    assert 4 * len(times) <= 0.2 * 50_000
    assert stats.kstest(np.diff(times) - 4, "expon", (0, 16)).pvalue > 0.001


def test_glitches_have_a_heavy_tail_of_loudness():
    drawn = glitches.draw_glitches(np.random.default_rng(0), PSDS["H1"], 1000, per_minute=60)
    weights = 4 / 6 / 2048**2 / PSDS["H1"].at(np.arange(6145) / 6)
    snr = np.sqrt([np.abs(np.fft.rfft(g.samples.astype(float))) ** 2 @ weights for g in drawn])
    assert len(snr) == pytest.approx(1000, abs=100)
    assert np.median(snr) == pytest.approx(6 * 2 ** (1 / 1.3), rel=0.1)
    assert np.mean(snr > 60) == pytest.approx(10**-1.3, rel=0.4)


@pytest.mark.parametrize(
    ("label", "least"), [("Blip", 0.8), ("Tomte", 0.8), ("Scattered_Light", 0.6)]
)
def test_glitch_shapes_recover_most_of_real_glitches_snr(open_data, label, least):
    with h5py.File(open_data / "glitches/o3_whitened_glitches.hdf") as file:
        rows = np.flatnonzero(file["label"][()] == label.encode())
        real, snr = file["whitened"][rows], file["snr"][rows]
    spectra = np.fft.rfft(real.astype(float))[:, :4097] / np.sqrt(2048 * 16384)
    rng, recovered = np.random.default_rng(0), np.zeros(len(real))
    for _ in range(150):
        shape = np.fft.rfft(glitches.CLASSES[label.lower()][0](rng)[2048:-2048])
        series = np.fft.ifft(spectra * shape.conj() / np.linalg.norm(shape), 8192) * 8192
        recovered = np.maximum(recovered, np.sqrt(2) * np.abs(series).max(axis=1))
    assert np.median(recovered / snr) > least


def test_measured_psds_are_drawn_for_each_segment(open_data, tmp_path):
    settings = {"simulation.segment_seconds": 120}
    made = chirpsmith.simulate(tmp_path, hours=0.1, psds=open_data / "psds", settings=settings)
    frequencies, chosen = np.arange(25.0, 450), set()
    options = [psd.at(frequencies) for psd in psd_choices("H1", 3, open_data / "psds")]
    for segment in made.strain("background").segments:
        power = signal.welch(segment.read(0), 2048, nperseg=8192)[1][100:1800:4]
        misfits = [np.median(np.abs(np.log(power / option))) for option in options]
        assert min(misfits) < 0.13
        chosen.add(np.argmin(misfits))
    assert len(chosen) > 1


def real_noise(folder, scale=1.0):
    for series in simulated_segment(300).series:
        fast = Series(
            series.detector, series.start, 4096, signal.resample_poly(series.samples, 2, 1)
        )
        strain_files.mlgwsc(folder / "noise.hdf", attrs.evolve(fast, samples=fast.samples * scale))
    return folder / "noise.hdf"


def test_known_events_are_cut_from_real_noise(tmp_path):
    file, event = real_noise(tmp_path), simulated_segment().start + 150
    (tmp_path / "known-events.csv").write_text(f"{event}\n")
    before, after = chirpsmith.simulate(tmp_path / "set4", noise=[file]).truth().segments
    assert before[1] <= event - 16 and event + 4 < after[0]


def test_real_noise_is_kept_with_one_detector_shifted(tmp_path):
    _, noise = both(chirpsmith.simulate(tmp_path / "set4", noise=[real_noise(tmp_path)]))
    original, shifts = simulated_segment(300), []
    for place in range(2):
        ours, theirs = (
            filters.resample(s.read(place), 2048, 1024) * 1e21 for s in (noise, original)
        )
        overlap = signal.correlate(np.diff(theirs), np.diff(ours), "valid")
        assert overlap.max() == pytest.approx(np.sum(np.diff(ours) ** 2), rel=0.01)
        shifts.append(overlap.argmax() / 1024 - (noise.start - original.start))
    assert shifts[0] == 0 and shifts[1] >= 2


def test_real_noise_must_be_in_units_of_strain(tmp_path):
    file = real_noise(tmp_path, 2.0**69)
    with pytest.raises(DataError, match="dynamic-range"):
        chirpsmith.simulate(tmp_path / "set4", noise=[file])
    with h5py.File(file, "a") as opened:
        opened.attrs["dynamic_range_factor"] = 2.0**69
    made = chirpsmith.simulate(tmp_path / "set4", noise=[file])
    assert 1 < np.median(made.injections().table["optimal_snr"]) < 20


def test_what_cannot_be_done_is_refused_and_nothing_is_lost(data, tmp_path):
    with pytest.raises(SettingsError, match="--noise"):
        chirpsmith.simulate(tmp_path, dataset=4)
    with pytest.raises(DataError, match="--force"):
        chirpsmith.simulate(data.folder)
    with pytest.raises(SettingsError, match="spins along the orbital axis"):
        chirpsmith.simulate(tmp_path, hours=0.05, settings={"waveform.approximant": "IMRPhenomD"})
    assert not list(tmp_path.iterdir())
