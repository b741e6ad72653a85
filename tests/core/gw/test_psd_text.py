"""Noise curves as people and spreadsheets save them."""

import numpy as np
import pytest

from chirpsmith.errors import DataError
from chirpsmith.gw.psd import read_psd

CLEAN = "10.5,4.5e-46\n100,1.5e-46\n1010.5,2.5e-45\n"


def read(tmp_path, text):
    (tmp_path / "psd.csv").write_text(text)
    return read_psd(tmp_path / "psd.csv")


@pytest.mark.parametrize(
    "text",
    [
        "10,5;4,5E-46\n100;1,5E-46\n1.010,5;2,5E-45\n",
        "10,5\t4,5e-46\n100\t1,5e-46\n1010,5\t2,5e-45\n",
        '10.5,4.5e-46\n100,1.5e-46\n"1,010.5",2.5e-45\n',
        "psd,frequency\n4.5e-46,10.5\n1.5e-46,100\n2.5e-45,1010.5\n",
        ",Frequency (Hz),PSD,note\n0,10.5,4.5e-46,a\n1,100,1.5e-46,b\n2,1010.5,2.5e-45,c\n",
        "2019 April, 3 km arms\n,\nHz,1/Hz\n" + CLEAN + ",\n# the end",
        "0,nan\n5,\n" + CLEAN,
    ],
)
def test_it_reads_as_a_clean_file_does(tmp_path, text):
    found = read(tmp_path, text)
    np.testing.assert_array_equal(found.frequencies, [10.5, 100, 1010.5])
    np.testing.assert_array_equal(found.power, [4.5e-46, 1.5e-46, 2.5e-45])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("f,psd\nabout 5,1e-45\n" + CLEAN, "line 2.*about 5"),
        ("#DIV/0!,1e-45\n" + CLEAN, "line 1.*DIV"),
        (CLEAN + "2000,n/a\n", "line 4.*n/a"),
        (CLEAN + "2000", "line 4, has 1 columns"),
        (CLEAN.replace("\n", ",1e-44\n"), "but has 3 of numbers"),
        ("frequency,psd\n", "two columns"),
    ],
)
def test_what_is_doubtful_is_refused_by_its_line(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)
