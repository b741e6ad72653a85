"""Veto lists, event lists and file lists, as people save them."""

import numpy as np
import pytest

from chirpsmith.errors import DataError
from chirpsmith.gw import catalogue
from chirpsmith.gw.locating import locate
from chirpsmith.gw.timetables import read_vetoes

A, B = 1126259446, 1126259500


def saved(tmp_path, text, name="list.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        f"{A} {B}",
        f"\ufeff# made by hand\r\n\r\n  {A}\t{B}  # wind, 20 m/s\r\n",
        f"Vetoes of O1\nstart,end\n{A},{B}\n,\n",
        f"# seg start stop duration\n0 {A} {B} 54\n",
        f'"start";"end";"why"\n"{A},5";"{B - 1},25";"a; b"\n',
        f"{A + 20} {B}\n{A}.9 {A + 30}\n",
        f"{A},{B},wind; rain\n",
        f"{A:.18e} {B:.18e}\n",
        f"H1:DMT-FLAG,{A},{B}\nV1,{A - 99},{B}\n",
    ],
)
def test_a_veto_list_means_the_same_however_it_is_saved(tmp_path, text):
    assert read_vetoes(saved(tmp_path, text), ("H1", "L1")) == [(A, B)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{A} {B}\n{B} {A}", "line 2 .* start and then a GPS end"),
        (f"{A} 54", "start and then a GPS end"),
        (f"#REF!,{B}", "start and then a GPS end"),
        ("10 64", "no GPS time"),
        ("2015-09-14T09:50:29 2015-09-14T09:51:23", "no GPS time"),
        ("1,126,259,446;1,126,259,500", "no GPS time"),
        ("1.12626E+09,1.12626E+09", "rounded"),
        ("<?xml version='1.0'?>", "XML"),
    ],
)
def test_an_unclear_veto_list_is_refused(tmp_path, text, words):
    with pytest.raises(DataError, match=words):
        read_vetoes(saved(tmp_path, text), ("H1", "L1"))


def test_the_shipped_catalogue_has_the_times_that_were_measured_in_the_strain():
    known = catalogue.known_events([], 0, 2e9)
    measured = {"GW190521_074359": 1242459857.4668, "GW200220_124850": 1266238148.1523}
    measured |= {"GW170823": 1187529256.5166, "GW191109_010717": 1257296855.2109}
    measured |= {"GW150914": 1126259462.4277, "GW170817": 1187008882.4492}
    assert catalogue.names_at(known, np.array([*measured.values(), 1e9])).tolist() == [
        *measured,
        "",
    ]


def test_a_users_events_are_read_from_gwoscs_table_or_from_bare_times(tmp_path):
    text = (
        "id,commonName,version,GPS\nGW230529_181500-v1,GW230529_181500,1,1369419318.7\n1369419400"
    )
    known = catalogue.known_events([saved(tmp_path, text)], 1369419000, 1369420000)
    assert known == {"GW230529_181500": 1369419318.7, "GPS 1369419400.00": 1369419400}


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / "H1/a b.hdf5", tmp_path / "L1/c.hdf5"]
    for path in paths:
        path.parent.mkdir()
        path.write_bytes(b"\x89HDF")
    return paths


@pytest.mark.parametrize(
    "text",
    [
        "{0}\n{1}\n{0}",
        "\ufeff# O1\r\nH1/a b.hdf5 \r\n\r\nL1/c.hdf5  # the last\r\n",
        'detector,path\nH1,"H1/a b.hdf5"\nL1,L1/c.hdf5,\n',
        "H H1_X 0 1 file://localhost{folder}/H1/a%20b.hdf5\nL L1_X 0 1 file://{1}",
        "H1\nL1/c.hdf5",
    ],
)
def test_a_file_list_means_the_same_however_it_is_saved(tmp_path, files, text):
    listing = saved(tmp_path, text.format(*files, folder=tmp_path))
    assert [file.path for file in locate([listing])] == files


def test_a_listed_file_that_is_missing_is_named(tmp_path, files):
    with pytest.raises(DataError, match=r"line 2 .*gone\.hdf5.* does not exist"):
        locate([saved(tmp_path, "L1/c.hdf5\nL1/gone.hdf5")])


def test_a_folder_of_folders_is_searched_but_for_notes_and_work(tmp_path, files, notices):
    saved(tmp_path, f"{A} {B}", "vetoes.txt")
    (tmp_path / "work").mkdir()
    for name in ("search.json", "candidates.hdf"):
        saved(tmp_path / "work", "", name)
    assert [file.path for file in locate([tmp_path])] == files
    assert "vetoes.txt" in notices[0]
