"""The manual's tables of settings are the code's."""

import re
from pathlib import Path

import pytest

from chirpsmith import config
from chirpsmith.training import trainer_class
from chirpsmith_plugins.inference.prior import Prior
from chirpsmith_plugins.inference.settings import InferenceSettings

DOCS = Path(__file__).parents[3] / "docs"
PAGES = {
    "waveforms.md": [("training", trainer_class("surrogate"))],
    "inference.md": [
        ("training", trainer_class("sbi")),
        ("prior", Prior),
        ("inference", InferenceSettings),
    ],
}


def setting_rows(page):
    for section, cls in PAGES[page]:
        for row in config.describe(cls, f"{section}."):
            default = "none" if row["default"] in (None, []) else str(row["default"]).strip("[]")
            if ".conditioning." not in row["name"]:
                yield f"| `{row['name']}` | {default} | {row['help']} |"


@pytest.mark.parametrize("page", PAGES)
def test_the_table_of_settings(page):
    lines = (DOCS / page).read_text().splitlines()
    assert [line for line in lines if re.match(r"\| `\w+\.", line)] == list(setting_rows(page))
