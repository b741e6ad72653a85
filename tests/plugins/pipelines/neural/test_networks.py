"""`mfcnn` and `cnn`, with the weights that ship."""

import shutil

import attrs
import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.signal

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import filters
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.simulation import glitches
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.simulation.transients import Overlay
from chirpsmith_plugins.pipelines.neural.pipelines import SHIPPED
from tests.support.real_events import EVENTS

torch = pytest.importorskip("torch")

FORMS = {
    "mfcnn": ("mfcnn", {}),
    "published": ("mfcnn", {"architecture": "published"}),
    "cnn": ("cnn", {}),
}


def load(form, **settings):
    name, usual = FORMS[form]
    return chirpsmith.load("pipeline", name, **usual | settings)


def scan(pipeline, segment, slides=0):
    from chirpsmith_plugins.pipelines.neural.sliding import Scan

    return Scan.of(pipeline.model().network, Conditioning().whiten(segment), slides)


def loudest(pipeline, segment):
    return pipeline.analyse(segment).triggers.stat.max(initial=-np.inf)


@pytest.fixture(scope="module")
def segment():
    return testing.simulated_segment(132, [60.3], snr=16)


@pytest.mark.parametrize("form", FORMS)
def test_the_contract(form):
    testing.check_pipeline(load(form))


@pytest.mark.parametrize("row", [0, 17, 34], ids=["light", "middling", "heavy"])
def test_the_filter_layer_is_pycbcs_matched_filter(segment, row):
    from pycbc.filter import matched_filter
    from pycbc.types import FrequencySeries, TimeSeries

    layer, whitened = load("mfcnn").model().network.filter, Conditioning().whiten(segment)
    ours = torch.cat(list(layer(whitened)), dim=-1)[1, row].numpy()
    f = scipy.fft.rfftfreq(segment.duration * 2048, 1 / 2048)
    taps = scipy.fft.rfft(layer.taps[row].double().numpy(), segment.duration * 1024)
    template = np.pad(taps, (0, len(f) - len(taps))) * np.exp(2j * np.pi * f * 1.75)
    # The PSD that the whitening filter stands for, once it is cut to its 4 s.
    gain = np.abs(scipy.fft.rfft(filters.design(whitened.response[1]), segment.duration * 1024))
    gain = np.pad(gain, (0, len(f) - len(gain))).clip(1)
    psd = FrequencySeries(1 / (gain**2 * whitened.bandwidth), f[1])
    strain = TimeSeries(
        segment.read(1) * scipy.signal.windows.tukey(len(f) * 2 - 2, 0.02), 1 / 2048
    )
    theirs = matched_filter(FrequencySeries(template, f[1]), strain, psd, 10, 500).numpy()
    inside = slice(8 * 512, -8 * 512)
    theirs = theirs[2 * 2048 : -2 * 2048 : 4][inside]
    assert np.abs(ours[inside] - theirs).max() < 1e-3
    assert np.median(np.abs(ours[inside]) ** 2) == pytest.approx(2 * np.log(2), rel=0.05)


def test_the_published_architecture_has_the_papers_layers(segment):
    pipeline = load("published")
    network = pipeline.model().network
    assert sum(parameter.numel() for parameter in network.parameters()) == 6898
    assert network.filter.sources.T.tolist() == [[*range(5, 74, 2)]] * 2 + [[0] * 35] * 2
    features = scan(pipeline, segment).examples(slice(None))
    assert features.shape == (128, 2, 35)
    # The authors' own checkpoint gives 5.3 to 5.5 on real noise, from a PSD of 5 s alone.
    assert 4.9 < features.median() < 5.6
    loud = [testing.simulated_segment(mergers=[30], snr=snr) for snr in (60, 90)]
    assert [loudest(pipeline, each) for each in loud] == [1, 1]


def test_the_published_form_reports_no_more_snr_than_a_signal_has():
    loud = testing.simulated_segment(mergers=[30], snr=40)
    event = load("published").analyse(loud).triggers.loudest(1).extra
    assert 28 < np.hypot(event["snr_H1"], event["snr_L1"])[0] < 43


def test_the_detectors_may_come_in_either_order(segment):
    turned = attrs.evolve(segment, series=segment.series[::-1])
    assert loudest(load("mfcnn"), turned) == loudest(load("mfcnn"), segment)


@pytest.mark.parametrize("form", ["mfcnn", "cnn"])
def test_louder_signals_rank_higher(form):
    segments = [testing.simulated_segment(mergers=[30], snr=snr) for snr in (10, 15, 25, 50)]
    assert np.diff([loudest(load(form), each) for each in segments]).min() > 1


def test_mfcnn_wants_the_detectors_to_peak_together():
    together = testing.simulated_segment(mergers=[30], snr=14)
    first, second = together.series
    late = attrs.evolve(second, samples=np.roll(second.samples, 100))  # by 49 ms
    apart = attrs.evolve(together, series=(first, late))
    assert loudest(load("mfcnn"), together) > loudest(load("mfcnn"), apart) + 8
    published = load("published")
    assert scan(published, together).logits.max() == pytest.approx(
        scan(published, apart).logits.max(), abs=1
    )


@pytest.mark.parametrize("form", ["mfcnn", "cnn"])
def test_a_signal_outranks_far_louder_glitches(form):
    segment, rng = testing.simulated_segment(260, [100.3], snr=16, seed=3), np.random.default_rng(5)
    series = []
    for one in segment.series:
        added = glitches.draw_glitches(rng, psd_choices(one.detector, 3, None)[0], 260, 4)
        series.append(attrs.evolve(one, samples=Overlay(one.samples, added)[:]))
    event = chirpsmith.search(series, pipeline=form).triggers.loudest(1)
    assert event.time[0] == pytest.approx(segment.start + 100.3, abs=0.1)
    assert event.extra["far_is_bound"][0]


def test_the_cnn_slides_as_it_was_trained(segment):
    found = scan(load("cnn"), segment, slides=2)
    rows = np.r_[0:3, 960:970, 2040:2060, 6140:6144]
    assert found.network(found.examples(rows)).numpy() == pytest.approx(
        found.logits[rows], abs=1e-3
    )


def test_the_screen_misses_no_loud_pair(segment):
    from chirpsmith_plugins.pipelines.neural.coincident import LEAST_POWER

    found = scan(load("mfcnn"), segment, slides=3)
    power = torch.cat(list(found.network.filter(found.whitened)), dim=-1).abs().numpy() ** 2
    for slide in range(4):
        moved = np.roll(power[1], -slide * power.shape[-1] // 4, axis=-1)
        pairs = power[0] + scipy.ndimage.maximum_filter1d(moved, 11, axis=-1)
        times = np.flatnonzero(pairs.max(axis=0) > LEAST_POWER) / 512
        judged = found.network.middles(found.windows[found.windows.slide == slide])[0]
        assert len(times) and np.abs(times[:, None] - judged).min(axis=1).max() < 1


@pytest.mark.parametrize("form", ["mfcnn", "cnn"])
def test_noise_at_zero_lag_follows_the_slides(form):
    analysis = load(form).analyse(testing.simulated_segment(1028, seed=8))
    expected = len(analysis.background) * 1024 / analysis.background_seconds
    assert expected > 5
    assert abs(len(analysis.triggers) - expected) < 3.5 * expected**0.5


def test_the_evidence_sums_to_the_lead_over_noise_and_names_the_loud_detector(segment, tmp_path):
    quiet = testing.simulated_segment(132, [60.3], snr=7)
    lopsided = attrs.evolve(segment, series=(quiet.series[0], segment.series[1]))
    pipeline, plot = load("mfcnn"), tmp_path / "why.png"
    event = chirpsmith.search(lopsided.series, pipeline="mfcnn", plot=plot).triggers.loudest(1)
    why = pipeline.explain(lopsided, event.time[0])
    assert why.stat == pytest.approx(event.stat[0], abs=1e-3) and plot.stat().st_size > 10_000
    assert why.evidence.sum(axis=1) == pytest.approx(
        [event.extra["evidence_H1"][0], event.extra["evidence_L1"][0]], abs=1e-2
    )
    assert why.snr[1].max() > 1.5 * why.snr[0].max()
    assert 50 < event.extra["mass1"][0] + event.extra["mass2"][0] < 85
    found = scan(pipeline, lopsided)
    example = found.examples([found.logits.argmax()])
    noise = torch.cat([example[:, :4].clamp(max=2.5), example[:, 4:]], dim=1)
    lead = float(found.network(example) - found.network(noise))
    assert float(found.network.evidence(example).sum()) == pytest.approx(lead, rel=0.05)
    with pytest.raises(DataError, match="not in the part"):
        pipeline.explain(segment, segment.start - 5)


@pytest.mark.parametrize("form", ["mfcnn", "cnn"])
@pytest.mark.parametrize(("files", "merger", "_"), [EVENTS[0], EVENTS[3], EVENTS[5]])
def test_real_events_come_first(open_data, form, files, merger, _):
    event = chirpsmith.search(open_data.glob(files), pipeline=form).triggers.loudest(1)
    assert event.time[0] == pytest.approx(merger, abs=0.1)


def test_the_shipped_weights_say_how_they_were_made():
    for form, (name, _) in FORMS.items():
        assert load(form).model().provenance["command"].startswith(f"chirpsmith train {name} ")


def test_wrong_models_and_other_detectors_are_refused(segment, tmp_path):
    with pytest.raises(DataError, match="`train cnn`, not `train mfcnn`"):
        load("mfcnn", weights=SHIPPED / "cnn.npz")
    with pytest.raises(SettingsError, match="is coincident"):
        load("published", weights=SHIPPED / "mfcnn-coincident.npz")
    cut = shutil.copy(SHIPPED / "cnn.npz", tmp_path / "cut.npz")
    cut.write_bytes(cut.read_bytes()[:5000])
    with pytest.raises(DataError, match="damaged"):
        load("cnn", weights=cut)
    virgo = [segment.series[0], attrs.evolve(segment.series[1], detector="V1")]
    with pytest.raises(DataError, match="trained on H1 and L1, not on H1 and V1"):
        chirpsmith.search(virgo, pipeline="mfcnn")


def test_a_long_search_keeps_its_chunks_but_cannot_be_ranked_anew(segment, tmp_path):
    kept = chirpsmith.search(segment.series, pipeline="mfcnn", work=tmp_path / "work")
    assert np.array_equal(
        kept.triggers.stat, chirpsmith.search(segment.series, pipeline="mfcnn").triggers.stat
    )
    (tmp_path / "rank.py").write_text("def rank(f):\n    return f['snr_h1']\n")
    with pytest.raises(DataError, match="keeps no coincidences"):
        chirpsmith.merge(tmp_path / "work", statistic=tmp_path / "rank.py", unconfined=True)
