"""A small archive in GWOSC's layout, searched whole, in shards, and again."""

import csv
import hashlib
import json
import os
import shutil
import signal
from pathlib import Path

import attrs
import h5py
import numpy as np
import pytest

import chirpsmith
from chirpsmith.cli.main import main
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import joining, spans
from chirpsmith.gw.bulk.folder import shard_numbers
from chirpsmith.gw.formats import frames
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.significance import slid_times
from chirpsmith.gw.strain import Series
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.triggers import read_events
from chirpsmith.testing import simulated_segment
from tests.support.archives import Archive
from tests.support.commands import files_of_at_most, output_of
from tests.support.progress import at_step
from tests.support.strain_files import frames as write_frames
from tests.support.strain_files import piece

START = 1_240_000_512
MERGERS, INJECTED = [70.3, 256.01, 610.7, 930.2], 450.5
ARCHIVE = Archive(
    START,
    files=4,
    file_seconds=256,
    rate=2048,
    mergers=MERGERS,
    hardware_injections=[INJECTED],
    off={("H1", "DATA"): [(130, 140)], ("L1", "CBC_CAT1"): [(700, 720)]},
    glitches_per_minute=1,
    compression=None,
)
SMALL_BANK = {"population": "mlgwsc1", "minimal_match": 0.9}
FIXTURE = Path(__file__).parents[2] / "fixtures/search-1"


@attrs.frozen
class Site:
    folder: Path

    @property
    def settings(self):
        lists = {"vetoes": self.folder / "vetoes.txt", "known_events": self.folder / "known.csv"}
        pipeline = {**SMALL_BANK, "conditioning.chunk_seconds": 128}
        return {"pipeline": pipeline, "strain": lists, "candidates.claim_far": 50}

    def search(self, work, files=None, settings=None, call=chirpsmith.search, **options):
        merged = chirpsmith.config.merge(self.settings, settings)
        files = files or self.folder / "strain"
        return call(files, work=work, workers=1, settings=merged, **options)

    def shard(self, work, shard, **options):
        return self.search(work, call=chirpsmith.search_shard, shard=shard, **options)

    def merge(self, work, **options):
        return chirpsmith.merge(work, workers=1, settings=self.settings, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    ARCHIVE.write(folder / "strain")
    (folder / "vetoes.txt").write_text(f"{START + 800}.5 {START + 829}.5\n")
    (folder / "known.csv").write_text(f"=Ours,{START + 610.6}\n")
    return Site(folder)


@pytest.fixture(scope="module")
def whole(site):
    return site.search(site.folder / "whole")


@pytest.fixture
def work(site, whole, tmp_path):
    return Path(shutil.copytree(site.folder / "whole", tmp_path / "work"))


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def row_at(result, offset):
    (row,) = [r for r in rows_of(result.folder / "candidates.csv") if near(r, offset)]
    return row


def near(row, offset):
    return abs(float(row["time"]) - START - offset) < 0.5


def test_each_signal_is_claimed_once_and_the_hardware_injection_is_only_flagged(whole):
    for merger in MERGERS:
        row = row_at(whole, merger)
        assert (row["claimed"], row["hardware_injection"]) == ("True", "False")
        assert float(row["p_astro"]) > 0.9
    row = row_at(whole, INJECTED)
    assert (row["claimed"], row["hardware_injection"]) == ("False", "True")
    assert whole.as_json()["claimed"] == len(MERGERS)
    assert row_at(whole, 610.7)["known_as"] == "'=Ours"
    assert row_at(whole, 70.3)["utc"] == "2019-04-22T20:36:04Z"


def test_every_second_is_accounted_for_once(whole):
    rows = rows_of(whole.folder / "segments.csv")
    edges = [int(row[side]) for row in rows for side in ("start", "end")]
    assert (edges[0], edges[-1], edges[1:-1:2]) == (START, START + 1024, edges[2::2])
    assert {cause: spans.seconds(when) for cause, when in whole.lost.items()} == {
        "H1 is NaN, zero or constant": 10,
        "L1 fails CBC_CAT1": 20,
        "vetoed by vetoes.txt": 30,
        "within 2 s of an end, which filtering spoils": 16,
    }


def test_missing_files_and_a_range_are_accounted_for(site):
    files = [path for path in site.folder.glob("strain/*") if str(START + 256) not in path.name]
    settings = {"strain": {"start": START - 10, "end": START + 600}}
    result = chirpsmith.search(files, pipeline="spectrogram", workers=1, settings=settings)
    assert result.lost["in no file"] == [(START - 10, START), (START + 256, START + 512)]
    assert result.analysed_seconds + sum(map(spans.seconds, result.lost.values())) == 610


def test_resampled_files_join_without_a_step(tmp_path):
    parts, one = (
        read_strain([Archive(START, n, 32 // n, compression=None).write(tmp_path / str(n))])
        .segments[0]
        .read(1)
        for n in (2, 1)
    )
    assert np.abs(parts - one).max() < 1e-4 * one.std()


def test_a_shard_reads_only_its_own_frames_once_all_are_surveyed(tmp_path, monkeypatch):
    for series in simulated_segment(192, [100]).series:
        for start in (0, 64, 128):
            part = piece(series, start, start + 64)
            write_frames(
                tmp_path / f"{series.detector}-{start}.gwf", part, off={"CBC_CAT1": (50, 64)}
            )
    options = {"work": tmp_path / "work", "pipeline": "coherent", "workers": 1}
    files = sorted(tmp_path.glob("*.gwf"))
    chirpsmith.search_shard(files, shard="3/3", **options)
    opened, entered = set(), frames._lalframe
    monkeypatch.setattr(frames, "_lalframe", lambda path: opened.add(path.name) or entered(path))
    frames._decoded.cache_clear()
    chirpsmith.search_shard(files, shard="1/3", **options)
    assert opened == {"H1-0.gwf", "L1-0.gwf"}
    kept, direct = (
        chirpsmith.search(files, **options),
        chirpsmith.search(files, pipeline="coherent"),
    )
    assert kept.lost == direct.lost and spans.seconds(kept.lost["H1 fails CBC_CAT1"]) == 42
    assert len(kept.triggers) and np.array_equal(kept.triggers.stat, direct.triggers.stat)


def test_a_later_file_that_is_the_other_detectors_copy_is_refused():
    first, second = simulated_segment(96).series
    copy = attrs.evolve(piece(first, 60, 96), detector="L1")
    with pytest.raises(DataError, match="hold the same samples"):
        chirpsmith.search([first, piece(second, 0, 50), copy], pipeline="coherent")


def test_a_gap_in_a_second_that_two_files_share_is_found():
    first, second = np.random.default_rng(0).standard_normal((2, 8 * 1024))
    first[4500] = np.nan
    halves = Series("H1", 0, 1024, first[:4608]), Series("H1", 4.5, 1024, first[4608:])
    lost = read_strain([*halves, Series("L1", 0, 1024, second)]).lost
    assert lost == {"H1 is NaN, zero or constant": [(4, 5)]}


def test_the_results_can_be_checked_from_their_own_files(site, whole):
    table, slid = (read_events(whole.folder / f"{n}.hdf") for n in ("candidates", "background"))
    with h5py.File(whole.folder / "background.hdf") as file:
        months = file.attrs["background_seconds"] / 2_592_000
    counted, quiet = slid.stat[~slid.extra["removed"]], table[-1:]
    assert quiet.extra["far_per_month"] == pytest.approx(
        (counted >= quiet.stat).sum() / months, 0.1
    )
    assert [float(row["stat"]) for row in rows_of(whole.folder / "candidates.csv")] == [*table.stat]
    assert "=Ours" in table.extra["known_as"]
    record = json.loads((whole.folder / "provenance.json").read_text())["search"]
    for path in [*site.folder.glob("strain/*"), site.folder / "vetoes.txt"]:
        assert record["sha256"][str(path)] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert record["settings"]["pipeline"]["slides"] == 200 and "lalsuite" in record["versions"]
    assert (whole.folder / "ifar.png").read_bytes().startswith(b"\x89PNG")


def test_a_candidate_table_masks_its_signals_for_discovery(site, whole):
    settings = StrainSettings(known_events=(whole.folder / "candidates.hdf",), signals="cut")
    masked = read_strain([site.folder / "strain"], settings).lost["round a known event"]
    assert len(masked) == len(MERGERS) and spans.contains(masked, START + np.array(MERGERS)).all()


def test_a_late_veto_cuts_events_and_slides_as_an_early_one_does(site, whole, work, tmp_path):
    (tmp_path / "late.txt").write_text(f"{START + 600} {START + 640}\n")
    vetoes = {"strain.vetoes": [site.folder / "vetoes.txt", tmp_path / "late.txt"]}
    late = chirpsmith.merge(work, settings=chirpsmith.config.merge(site.settings, vetoes))
    assert late.folder == work / "results-vetoed"
    assert late.lost["vetoed by late.txt, in merging"] == [(START + 600, START + 640)]
    assert late.analysed_seconds == whole.analysed_seconds - 40
    assert late.triggers.extra["claimed"].sum() == len(MERGERS) - 1
    times = np.append(late.triggers.time, slid_times(late.background))
    assert not spans.contains([(START + 600, START + 640)], times).any()
    # The live time falls as the slid events of plain noise do.
    quiet = [np.sum(~each.background.extra["removed"]) for each in (late, whole)]
    share = late.background_seconds / whole.background_seconds
    assert share < 0.95 and quiet[0] / quiet[1] == pytest.approx(share, abs=0.03)


def test_a_merge_refuses_strain_settings_that_it_cannot_honour(work):
    with pytest.raises(SettingsError, match=r"new search: strain\.require was"):
        chirpsmith.merge(work, settings={"strain.require": ["DATA", "CBC_CAT2"]})
    with pytest.raises(DataError, match="None of the searched time is left"):
        chirpsmith.merge(work, settings={"strain.end": START})


def test_the_candidates_csv_is_not_taken_for_a_list_of_known_events(site, whole):
    settings = StrainSettings(known_events=(whole.folder / "candidates.csv",))
    with pytest.raises(DataError, match=r"Give the candidates\.hdf"):
        read_strain([site.folder / "strain"], settings)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_shards_with_one_killed_and_restarted_give_a_single_runs_table(site, whole, tmp_path):
    for shard in ("4/4", "1/4", "3/4"):
        site.shard(tmp_path, shard)
    if not (child := os.fork()):
        try:
            with at_step(("Searching", 1), lambda: os.kill(os.getpid(), signal.SIGKILL)):
                site.shard(tmp_path, "2/4")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    with pytest.raises(DataError, match=r"lacks \d of its 9 chunks.*--shard 2/4, or"):
        site.merge(tmp_path)
    early = site.merge(tmp_path, partial=True)
    waiting = spans.seconds(early.lost["not searched yet"])
    assert early.analysed_seconds + waiting == whole.analysed_seconds
    again = site.shard(tmp_path, "2/4")
    assert (again.resumed, again.pending) == (1, 0)
    merged = site.merge(tmp_path)
    for name in ("candidates.csv", "segments.csv", "provenance.json"):
        assert (merged.folder / name).read_bytes() == (whole.folder / name).read_bytes()


def test_keeping_the_work_changes_no_result(site, whole):
    assert site.search(None).as_json() | {"results": str(whole.folder)} == whole.as_json()


def test_shards_have_even_shares_of_time():
    owned = [(0, 500), (500, 1000), *((2000 + 200 * k, 2100 + 200 * k) for k in range(10))]
    assert shard_numbers(owned, 4) == [1, 2, *[3] * 5, *[4] * 5]


def test_resuming_redoes_only_a_chunk_that_was_cut_short(site, work, notices, monkeypatch):
    monkeypatch.delattr(joining, "gaps")  # nor is any file scanned again
    chunk, table = min(work.glob("chunks/*")), work / "results/candidates.csv"
    chunk.write_bytes(chunk.read_bytes()[:1000])
    table.write_text("with my notes")
    site.search(work)
    assert notices == ["Resuming, with 8 of 9 chunks done."]
    assert table.read_text() == "with my notes"


def test_resuming_says_what_differs_but_lets_files_move(site, work, tmp_path):
    moved = Path(shutil.copytree(site.folder / "strain", tmp_path / "moved"))
    assert site.shard(work, "1/1", files=moved).resumed == 9
    with pytest.raises(SettingsError, match=r"pipeline\.slides was 200 and is 9\."):
        site.search(work, settings={"pipeline.slides": 9})
    with pytest.raises(SettingsError, match=r"vetoes and range was 948 s in 9 chunks .* is 982 s"):
        site.search(work, settings={"strain.vetoes": []})
    with h5py.File(path := max(moved.iterdir()), "r+") as file:
        file["strain/Strain"][5] *= 2
    with pytest.raises(SettingsError, match=f"the checksum of {path.name} was"):
        site.search(work, files=moved)


def test_other_results_are_not_replaced_silently(work):
    with pytest.raises(DataError, match=r"claim_far was 50.0 and is 1.0.*--force"):
        chirpsmith.merge(work)
    assert chirpsmith.merge(work, force=True).as_json()["claimed"] == 0
    assert "True" not in [row["claimed"] for row in rows_of(work / "results/candidates.csv")]


def test_results_outlast_a_forced_merge_that_fills_the_disk(work):
    before = {path: path.read_bytes() for path in work.glob("results/[!.]*")}
    with files_of_at_most(5000), pytest.raises(DataError, match="Cannot write"):
        chirpsmith.merge(work, force=True)
    assert {path: path.read_bytes() for path in work.glob("results/[!.]*")} == before


def test_a_veto_option_adds_to_the_settings_vetoes(work, tmp_path):
    for name, offset in (("a.txt", 300), ("b.txt", 350)):
        (tmp_path / name).write_text(f"{START + offset} {START + offset + 10}")
    vetoes = f"--set=strain.vetoes={tmp_path / 'a.txt'}", "--veto", tmp_path / "b.txt"
    printed = output_of("merge", work, *vetoes)
    assert "vetoed by a.txt" in printed and "vetoed by b.txt" in printed


def test_a_new_statistic_ranks_stored_triggers_as_a_new_search_would(site, work, tmp_path):
    program = tmp_path / "plain.py"
    program.write_text("def rank(f):\n    return f['snr_h1'] ** 2 + f['snr_l1'] ** 2\n")
    with pytest.raises(SettingsError, match="merge --statistic"):
        site.search(work, pipeline=program)
    ranked = site.merge(work, statistic=program, unconfined=True)
    end = {"strain.end": START + 130}  # the first chunk
    searched = site.search(None, settings=end, pipeline=program, unconfined=True).triggers
    table = ranked.triggers
    assert ranked.folder == work / "results-plain"
    assert np.array_equal(table.stat[table.time < START + 130], searched.stat)
    assert table.stat == pytest.approx(table.extra["snr_H1"] ** 2 + table.extra["snr_L1"] ** 2)


def test_the_commands(site, tmp_path, capsys):
    def run(*words):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, words)))
        return ending.value.code or capsys.readouterr().out

    (tmp_path / "files.lst").write_text("\n".join(map(str, site.folder.glob("strain/*"))))
    search = ("search", tmp_path / "files.lst", "--pipeline", "coherent", "--workers", 1)
    search += ("--veto", site.folder / "vetoes.txt", "--start", START + 512)
    assert "--work" in run(*search, "--shard", "1/2")
    search += ("--work", tmp_path / "work", "--shard")
    assert "I from 1 to N" in run(*search, "0/2")
    assert json.loads(run(*search, "2/2", "--json"))["pending"] > 0
    assert "chirpsmith merge" in run(*search, "1/2")
    assert "30 s, vetoed by vetoes.txt" in run("merge", tmp_path / "work")
    (tmp_path / "rank.py").write_text("def rank(f): ...")
    assert "keeps no coinc" in run("merge", tmp_path / "work", "--statistic", tmp_path / "rank.py")
    assert "holds no search" in run("merge", tmp_path)


def test_real_strain_in_an_archive_is_flagged_as_its_known_event(open_data, tmp_path):
    (segment,) = read_strain(open_data.glob("gwosc_hdf5/*-1126259446-32.hdf5")).segments
    gap = {(name, "DATA"): [(30, 100)] for name in segment.detectors}
    Archive(segment.start - 50, 1, 128, off=gap, real=segment.series).write(tmp_path)
    result = chirpsmith.search(tmp_path, workers=1, settings={"pipeline": SMALL_BANK})
    loudest = result.as_json()["events"][0]
    assert (loudest["known_event"], loudest["known_as"]) == (True, "GW150914")


def test_a_stored_search_of_format_1_still_merges(tmp_path):
    work = shutil.copytree(FIXTURE, tmp_path / "work")
    then = read_events(FIXTURE / "results/candidates.hdf")
    now = chirpsmith.merge(work, out=tmp_path / "now").triggers.loudest(len(then))
    assert np.array_equal(now.time, then.time)
    assert now.extra["far_per_month"] == pytest.approx(then.extra["far_per_month"])
