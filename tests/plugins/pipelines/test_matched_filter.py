import attrs
import h5py
import numpy as np
import pytest
import scipy.fft
import scipy.stats

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw.simulation import glitches
from chirpsmith.gw.simulation.noise import GaussianNoise, psd_choices
from chirpsmith.gw.simulation.transients import Overlay
from chirpsmith_plugins.pipelines.matched_filter import pairing, sky
from chirpsmith_plugins.pipelines.matched_filter.bank import COLUMNS
from chirpsmith_plugins.pipelines.matched_filter.series import PAD, Filter

SMALL = {"population": "mlgwsc1", "minimal_match": 0.9}


def load(**settings):
    return chirpsmith.load("pipeline", "matched-filter", **SMALL | settings)


def search(series, **settings):
    return chirpsmith.search(series, settings={"pipeline": SMALL | settings})


@pytest.fixture(scope="module")
def segment():
    return testing.simulated_segment(260, [100.3], snr=20)


def test_the_contract():
    testing.check_pipeline(load())


@pytest.fixture(scope="module", params=[0, 1, 2], ids=["light", "middling", "heavy"])
def beside_pycbc(request, segment, tmp_path_factory):
    """Our filter and series, and PyCBC's template, data and PSD, for one template in H1."""
    from pycbc.types import FrequencySeries, TimeSeries
    from pycbc.waveform import get_fd_waveform

    path = tmp_path_factory.mktemp("bank") / "bank.hdf"
    with h5py.File(path, "w") as file:
        file.update(mass1=[8.0, 25.0, 45.0], mass2=[7.0, 12.0, 36.0], spin1z=[0.3, -0.5, 0.1])
    # From below the band, since a template's abrupt start would ring for longer than any block.
    pipeline = load(shortcuts=False, bank_file=path, waveform={"f_lower": 15})
    whitened = pipeline.conditioning.whiten(segment)
    filtering, table = pipeline.filtering(whitened), pipeline.bank.templates
    row = request.param
    filtering.first_nodes[row] = 0
    blocks = filtering.blocks(32)
    (spectrum,) = filtering.spectra(np.array([row]), blocks.seconds, 0, 512 * blocks.seconds)
    ours, series = Filter.of(blocks, 0, spectrum), np.zeros(256 * 512 + 2 * PAD, np.complex64)
    ours.fill(series, range(len(blocks)))
    # PyCBC gets the whitened strain recoloured by the same PSD, so that only filtering differs.
    f, source = np.arange(256 * 512 + 1) / 256, {name: table[name][row] for name in COLUMNS}
    gain = np.maximum(np.interp(f, np.arange(2049) / 4, whitened.response[0]), 1e10)
    data = TimeSeries(whitened.strain[0].astype(float), 1 / 1024).to_frequencyseries() / gain
    psd = FrequencySeries(1 / (gain**2 * pipeline.conditioning.bandwidth), 1 / 256)
    template, _ = get_fd_waveform(
        approximant="IMRPhenomD", delta_f=1 / 256, f_lower=15, f_ref=20, **source
    )
    template.resize(len(f))
    return ours, series, filtering.sigmas[0, row], (template, data, psd)


def test_the_snr_series_is_pycbcs(beside_pycbc):
    from pycbc.filter import matched_filter, sigma

    _, series, our_sigma, (template, data, psd) = beside_pycbc
    expected = matched_filter(template, data, psd, 15).numpy()[::2][30 * 512 : -5 * 512]
    error = series[PAD:-PAD][30 * 512 : -5 * 512] - expected
    assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(expected)
    assert our_sigma == pytest.approx(sigma(template, psd, 15), rel=1e-3)


def test_interpolation_gives_pycbcs_samples_between_ours(beside_pycbc):
    from pycbc.filter import matched_filter

    _, series, _, inputs = beside_pycbc
    fine = np.empty(2 * 2048, np.complex64)
    pairing.interpolate(series, pairing.INTERPOLATION, 97 * 2048, fine)
    expected = matched_filter(*inputs, 15).numpy()[97 * 1024 : 99 * 1024]
    assert np.linalg.norm(fine[::2] - expected) < 0.02 * np.linalg.norm(expected)


def test_chi_squared_is_pycbcs(beside_pycbc):
    from pycbc.vetoes import power_chisq

    ours, series, _, (template, data, psd) = beside_pycbc
    samples = np.arange(40 * 512, 240 * 512, 997)
    expected = power_chisq(template, data, 8, psd, 15).numpy()[2 * samples] / 14
    # The bins' edges fall on different frequency grids, which leaves a little scatter.
    assert np.std(ours.reduced_chisq(samples / 512, series[PAD + samples]) - expected) < 0.03


def test_the_bank_covers_its_population():
    from pycbc.filter import match
    from pycbc.types import FrequencySeries

    pipeline, f = load(), np.arange(8193) / 16
    noise = FrequencySeries(psd_choices("L1", 3, None)[0].at(f), 1 / 16)
    table, sources = pipeline.bank.templates, pipeline.sources().draw(np.random.default_rng(9), 25)
    made = pipeline.generator()
    templates = made.frequency_domain({name: table[name] for name in COLUMNS}, f)[0]
    white = np.complex64(templates / np.sqrt(noise.numpy()))
    white /= np.linalg.norm(white, axis=1, keepdims=True)
    matches = []
    for wave in made.frequency_domain(sources, f)[0]:
        products = white[:, ::8].conj() * np.complex64(wave / np.sqrt(noise.numpy()))[::8]
        nearest = np.argsort(-np.abs(scipy.fft.fft(products, 4096)).max(axis=1))[:3]
        series = [FrequencySeries(each, 1 / 16) for each in (wave, *templates[nearest])]
        matches.append(
            max(match(series[0], s, noise, 20, subsample_interpolation=True)[0] for s in series[1:])
        )
    assert np.sort(matches)[1] > 0.9
    assert table["weight"].sum() == pytest.approx(1)


def test_a_users_ranges_get_a_bank_of_their_own():
    pipeline = load(masses=[25, 45], max_spin=0.3, minimal_match=0.97)
    table = pipeline.bank.templates
    assert 5 < len(pipeline.bank) < 100 and table["mass2"].min() >= 25
    assert np.abs(table["spin1z"]).max() <= 0.3
    testing.check_pipeline(pipeline)


def test_a_pycbc_bank_file_loads(tmp_path):
    with h5py.File(tmp_path / "bank.hdf", "w") as file:
        file.update(mass1=[10.0, 30.0, 50.0], mass2=[10.0, 35.0, 50.0], spin1z=[0, 0.01, 0])
    pipeline = load(bank_file=tmp_path / "bank.hdf")
    assert [pipeline.bank.templates[name][1] for name in COLUMNS] == [35, 30, 0, 0.01]
    testing.check_pipeline(pipeline)
    with pytest.raises(DataError, match="no file"):
        search(testing.simulated_segment().series, bank_file=tmp_path / "missing.hdf")


def test_an_event_has_its_snr_masses_and_a_bound_on_its_rate(segment):
    result = search(segment.series, minimal_match=0.97)
    event = {name: column[0] for name, column in result.triggers.loudest(1).columns().items()}
    assert event["time"] - segment.start == pytest.approx(100.3, abs=0.04)
    assert np.hypot(event["snr_H1"], event["snr_L1"]) == pytest.approx(20, abs=2.5)
    assert event["mass1"] + event["mass2"] == pytest.approx(65, abs=12)
    assert (event["far_per_month"], event["far_is_bound"]) == (2_592_000 / (200 * 256), True)


def test_the_quieter_detector_has_no_threshold(segment):
    quiet = testing.simulated_segment(260, [100.3], snr=3)
    event = search([segment.series[0], quiet.series[1]]).triggers.loudest(1)
    assert event.time[0] - segment.start == pytest.approx(100.3, abs=0.04)
    assert event.extra["snr_L1"][0] < 4


def test_unslid_noise_follows_the_slid_background():
    result = search(testing.simulated_segment(4000, seed=3).series, slides=50)
    expected = len(result.background) * result.analysed_seconds / result.background_seconds
    assert expected > 10
    assert 0.001 < scipy.stats.poisson.cdf(len(result.triggers), expected) < 0.999


def test_a_signal_outranks_louder_glitches():
    segment, rng = testing.simulated_segment(520, [100.3], snr=11), np.random.default_rng(0)
    series = [
        attrs.evolve(
            s,
            samples=Overlay(
                s.samples, glitches.draw_glitches(rng, psd_choices(s.detector, 3, None)[0], 520, 3)
            ),
        )
        for s in segment.series
    ]
    event = search(series).triggers.loudest(1)
    assert event.time[0] - segment.start == pytest.approx(100.3, abs=0.04)


def test_drift_correction_keeps_the_background_down():
    segment = testing.simulated_segment(1500)
    series = [
        attrs.evolve(
            s, samples=GaussianNoise(psd_choices(s.detector, 3, None)[0], 1500 * 2048, (7, i), 0.1)
        )
        for i, s in enumerate(segment.series)
    ]
    steady, fixed, left = (
        np.sum(search(each, drift_correction=correct).background.stat > 16)
        for each, correct in ((segment.series, True), (series, True), (series, False))
    )
    assert fixed < 1.6 * steady and left > 2 * fixed


def test_an_event_on_a_chunk_boundary_is_found_once():
    segment = testing.simulated_segment(260, [130.0])
    found = search(segment.series, conditioning={"chunk_seconds": 128}).triggers
    assert np.sum(np.abs(found.time - segment.start - 130) < 0.5) == 1


def test_no_coincidences_is_no_error():
    result = search(testing.simulated_segment(32).series, trigger_snr=20)
    assert (len(result.triggers), len(result.background)) == (0, 0)


def test_signals_favour_opposite_phases_and_possible_delays():
    density = sky.signal_density(("H1", "L1"), 0.0)
    assert density.sum() == pytest.approx(32 * 32, rel=1e-3)
    assert density.sum(axis=(0, 1)).argmax() in (15, 16)
    assert density[0].sum() < 1e-3 * density[len(density) // 2].sum()


def test_torch_gives_the_same_triggers(segment):
    pytest.importorskip("torch")
    ours, torchs = (load(device=name).coincidences(segment) for name in ("cpu", "torch-cpu"))
    assert len(ours.time) > 1000 and np.array_equal(ours.time, torchs.time)
    assert np.array_equal(ours.features["snr_l1"], torchs.features["snr_l1"])


def test_a_gpu_that_is_absent_is_named():
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is one")
    with pytest.raises(SettingsError, match="needs a GPU"):
        chirpsmith.search([], device="cuda")
