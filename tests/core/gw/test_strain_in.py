"""Strain as users have it. Numbers in brackets are faults reported against other tools."""

from functools import partial

import attrs
import h5py
import numpy as np
import pytest
from scipy.signal import resample

import chirpsmith
from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.strain import Series
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.triggers import read_events
from chirpsmith.testing import simulated_segment
from tests.support import strain_files as write
from tests.support.strain_files import piece

MERGER = 40.3
search = partial(chirpsmith.search, pipeline="coherent")


@pytest.fixture(scope="module")
def pair():
    return simulated_segment(64, [MERGER]).series


@pytest.fixture(scope="module")
def clean(pair):
    return search(pair).triggers.loudest(1)


def changed(series, where, value):
    samples = series.samples.copy()
    samples[where] = value
    return attrs.evolve(series, samples=samples)


def at_rate(series, rate):
    count = len(series.samples) * rate // series.rate
    return attrs.evolve(series, rate=rate, samples=resample(series.samples, count))


def assert_found(result, clean, tolerance=1e-4):
    loudest = result.triggers.loudest(1)
    assert loudest.time == pytest.approx(clean.time, abs=0.02)
    assert loudest.stat == pytest.approx(clean.stat, rel=tolerance)


def seconds_lost(result, words):
    (when,) = [when for cause, when in result.lost.items() if words in cause]
    return spans.seconds(when)


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        (write.gwosc, "{}.hdf5"),
        (write.gwpy, "both.h5"),
        (write.mlgwsc, "both.hdf"),
        (write.pycbc, "{}-strain.hdf"),
        (write.text, "{}.txt"),
        (write.text, "{}.txt.gz"),
        (write.frames, "{}.gwf"),
    ],
)
def test_every_layout_gives_the_same_event(tmp_path, pair, clean, layout, name):  # [7]
    for series in pair:
        layout(tmp_path / name.format(series.detector), series)
    assert_found(search(tmp_path), clean, tolerance=0)


def test_files_join_in_any_order_with_repeats_and_overlaps(tmp_path, pair, clean):
    cuts = [(0, 40.4, 64), (1, 30, 64), (0, 0, 40.4), (1, 0, 41), (1, 10, 20)]  # [12]
    files = [
        write.gwpy(tmp_path / f"{index}.hdf", piece(pair[detector], start, end))
        for index, (detector, start, end) in enumerate(cuts)
    ]
    assert_found(search([*files, files[0]]), clean, tolerance=0)


@pytest.mark.parametrize("rates", [(4096, 2048), (16384, 1024), (3000, 2048)])
def test_mixed_and_unusual_rates(pair, clean, rates):  # [9]
    assert_found(search(map(at_rate, pair, rates)), clean, tolerance=0.03)


def test_a_folder_may_hold_results_and_says_what_is_passed_over(tmp_path, pair, clean, notices):
    (tmp_path / "more").mkdir()
    for series in pair:
        write.gwosc(tmp_path / f"{series.detector}.hdf5", series)
    write.gwosc(tmp_path / "more/H1.hdf5", pair[0])
    search(tmp_path, out=tmp_path / "events.hdf")
    assert_found(search(tmp_path), clean, tolerance=0)
    assert "events.hdf, which holds no" in notices[-2] and "more. To search it" in notices[-1]


def test_a_rounded_time_step_and_odd_lengths(tmp_path, pair, clean):  # [10]
    for series in pair:
        longer = attrs.evolve(series, samples=np.append(series.samples, series.samples[:1017]))
        write.pycbc(tmp_path / f"{series.detector}.hdf", longer, step=(1 + 3e-8) / series.rate)
    assert_found(search(tmp_path), clean, tolerance=0)


@pytest.mark.parametrize(
    "convert", [np.float32, lambda x: x * 2.0**69, lambda x: x + 1e-15], ids=["f4", "2**69", "DC"]
)
def test_precision_scale_and_offset_do_not_matter(pair, clean, convert):  # [3, 6]
    first = attrs.evolve(pair[0], samples=convert(pair[0].samples))
    assert_found(search([first, pair[1]]), clean)


def test_a_factor_on_some_files_only_is_an_error(pair):  # [6]
    scaled = attrs.evolve(pair[0], samples=pair[0].samples * 2.0**69)
    with pytest.raises(DataError, match="dynamic-range factor"):
        read_strain([piece(pair[0], 0, 30), piece(scaled, 30, 64), pair[1]])


@pytest.mark.parametrize(
    ("where", "value", "lost"),
    [(5000, np.nan, 1), (slice(20480), np.nan, 10), (slice(5000, 5003), 0, 1), (9, np.inf, 1)],
)
def test_gaps_split_the_data(pair, clean, where, value, lost):  # [1]
    result = search([changed(pair[0], where, value), pair[1]])
    assert seconds_lost(result, "H1 is NaN") == lost
    assert result.analysed_seconds + sum(map(spans.seconds, result.lost.values())) == 64
    assert_found(result, clean, tolerance=0.15)


@pytest.mark.parametrize("value", [0.0, 1e-21])
def test_a_dead_detector_is_named(pair, value):  # [2, 4]
    with pytest.raises(DataError, match="64 s: L1 is NaN, zero or constant"):
        search([pair[0], changed(pair[1], slice(None), value)])


def test_missing_time_makes_no_artefact_at_the_seam(pair):  # [13]
    result = search(
        [piece(pair[0], 0, 16), piece(pair[0], 20, 36), pair[1]], pipeline="spectrogram"
    )
    start = pair[0].start
    assert result.analysed == [(start + 2, start + 14), (start + 22, start + 34)]
    assert result.triggers.stat.max() < 1.8


def test_detectors_that_never_overlap_are_an_error(pair):  # [14]
    with pytest.raises(DataError, match="30 s: no H1 data; 30 s: no L1 data"):
        search([piece(pair[0], 0, 30), piece(pair[1], 34, 64)])


def test_no_triggers_is_an_empty_events_file(tmp_path, pair):  # [14]
    result = search(pair, out=tmp_path / "e.hdf", settings={"pipeline.threshold": 1e9})
    assert (result.as_json()["events"], len(read_events(tmp_path / "e.hdf"))) == ([], 0)


def test_spoiled_ends_are_reported_and_give_no_triggers(pair):  # [15]
    result = search([piece(s, 0, 41) for s in pair], pipeline="spectrogram")
    (ends,) = result.lost.values()
    assert spans.contains(ends, pair[0].start + MERGER)
    assert result.triggers.stat.max() < 1.8


def test_too_little_data_says_how_much_is_needed(pair):  # [16]
    with pytest.raises(DataError, match="2 s: in stretches shorter than the 16 s needed"):
        search([piece(series, 0, 2) for series in pair])


@pytest.mark.parametrize("offset", [-0.03, 0.0, 0.01, 0.03])
def test_an_event_on_a_chunk_boundary_is_found_once(offset):  # [17]
    segment = simulated_segment(260, [130 + offset])
    found = search(segment.series, settings={"pipeline.conditioning.chunk_seconds": 128}).triggers
    assert np.sum(np.abs(found.time - segment.start - 130) < 0.5) == 1


def test_one_array_for_both_detectors_is_an_error(pair):  # [18]
    with pytest.raises(DataError, match="the same samples"):
        read_strain([pair[0], attrs.evolve(pair[0], detector="L1")])


def test_float32_trigger_times_are_an_error(tmp_path):  # [11]
    with h5py.File(tmp_path / "e.hdf", "w") as file:
        file.update(time=np.float32([1126259462.42]), stat=[1.0], var=[0.1])
    with pytest.raises(DataError, match="float32"):
        read_events(tmp_path / "e.hdf")


def test_a_frames_channel_is_found_or_asked_for(tmp_path, pair, clean):  # [8]
    one = write.frames(tmp_path / "h.gwf", pair[0], ["LOSC-STRAIN", "PEM-SEISMOMETER"])
    two = write.frames(tmp_path / "l.gwf", pair[1], ["DCS-STRAIN_C01", "DCS-STRAIN_C02"])
    with pytest.raises(DataError, match=r"L1:DCS-STRAIN_C01, L1:DCS-STRAIN_C02.*strain\.channels"):
        search([one, two])
    chosen = {"strain.channels": "L1:DCS-STRAIN_C02"}
    assert_found(search([one, two], settings=chosen), clean)


@pytest.mark.parametrize(("layout", "suffix"), [(write.gwosc, "hdf5"), (write.frames, "gwf")])
def test_quality_masks_cut_and_flag(tmp_path, pair, layout, suffix):
    off = {"CBC_CAT1": (0, 8), "NO_CBC_HW_INJ": (39, 42), "NO_CW_HW_INJ": (0, 64)}
    layout(tmp_path / f"h.{suffix}", pair[0], off=off)
    layout(tmp_path / f"l.{suffix}", pair[1], off={"CBC_CAT2": (50, 60), "BURST_CAT1": (0, 64)})
    result = search(tmp_path, pipeline="spectrogram")
    offsets, flags = result.triggers.time - pair[0].start, result.triggers.extra
    assert (seconds_lost(result, "H1 fails CBC_CAT1"), result.analysed_seconds) == (8, 52)
    assert np.array_equal(flags["hardware_injection"], (offsets >= 39) & (offsets < 42))
    assert np.array_equal(flags["fails_cat2"], (offsets >= 50) & (offsets < 60))


def test_quality_bits_are_read_by_name(tmp_path, pair):
    file = write.gwosc(tmp_path / "h.hdf5", pair[0], {"CBC_CAT1": (0, 8)}, write.DQ_BITS[::-1])
    assert seconds_lost(read_strain([file, pair[1]]), "CBC_CAT1") == 8


def test_a_third_detector_is_set_aside_unless_chosen(pair, notices):
    three = [*pair, attrs.evolve(piece(pair[0], 5, 64), detector="V1", start=pair[0].start)]
    assert read_strain(three).segments[0].detectors == ("H1", "L1")
    assert "not V1" in notices[0]
    assert read_strain(three, StrainSettings(("L1", "V1"))).segments[0].detectors == ("L1", "V1")


def test_a_file_that_names_no_detector_can_be_told_it(tmp_path, pair, clean):
    file = write.pycbc(tmp_path / "strain.hdf", pair[0])
    with pytest.raises(DataError, match="pass it as H1:"):
        read_strain([file, pair[1]])
    assert_found(search([f"H1:{file}", pair[1]]), clean)


def test_files_that_disagree_are_an_error(pair):
    with pytest.raises(DataError, match="different H1 data"):
        read_strain([*pair, changed(pair[0], -1, 1e-21)])


@pytest.mark.parametrize(
    ("layout", "name"),
    [(write.gwosc, "a.h5"), (write.frames, "a.gwf"), (write.text, "a.txt"), (write.text, "a.gz")],
)
def test_a_truncated_file_is_named(tmp_path, pair, layout, name):
    path = layout(tmp_path / name, piece(pair[0], 0, 4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DataError, match=name):
        read_strain([path, pair[1]])


def test_text_saved_on_windows_reads_the_same(tmp_path, pair):
    path = write.text(tmp_path / "h.txt", piece(pair[0], 0, 4))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    (segment,) = read_strain([path, pair[1]]).segments
    assert np.array_equal(segment.read(0), piece(pair[0], 0, 4).samples)


def test_an_events_file_is_not_replaced_silently(tmp_path, pair):
    (tmp_path / "e.hdf").write_text("precious")
    with pytest.raises(DataError, match="--force"):
        search(pair, out=tmp_path / "e.hdf")
    assert (tmp_path / "e.hdf").read_text() == "precious"


def test_no_read_is_longer_than_a_chunk():
    longest = []

    class Watched:
        def __init__(self, seed):
            self.seed = seed

        def __len__(self):
            return 3000 * 1024

        def __getitem__(self, part):
            longest.append(part.stop - part.start)
            return np.random.default_rng([self.seed, part.start]).standard_normal(longest[-1])

    series = [Series(name, 10**9, 1024, Watched(i)) for i, name in enumerate(("H1", "L1"))]
    assert search(series, pipeline="spectrogram", workers=1).analysed_seconds == 2996
    assert max(longest) <= 2**20


def test_arrays_may_be_lists_at_a_rate_that_is_a_float(pair, clean):
    typed = [attrs.evolve(s, rate=float(s.rate), samples=s.samples.tolist()) for s in pair]
    assert search(typed).triggers.loudest(1).stat == pytest.approx(clean.stat, rel=1e-4)
    with pytest.raises(DataError, match=r"H1 series is sampled at 0\.5 Hz"):
        search([attrs.evolve(series, rate=0.5) for series in pair])


def test_no_output_replaces_an_input_even_by_force(pair, tmp_path):
    paths = [write.gwosc(tmp_path / f"{series.detector}.hdf5", series) for series in pair]
    with pytest.raises(DataError, match="one of the inputs"):
        search(tmp_path, out=paths[0], force=True)
    assert read_strain(paths).segments


def test_events_named_csv_are_a_spreadsheet(pair, clean, tmp_path):
    search(pair, out=tmp_path / "events.csv")
    table = np.genfromtxt(tmp_path / "events.csv", delimiter=",", names=True, ndmin=1)
    assert table["time"][table["stat"].argmax()] == clean.time[0]
