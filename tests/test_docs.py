"""The manual and the examples stay true."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from chirpsmith import config
from chirpsmith.discovery.plan import Plan
from chirpsmith.discovery.sandbox import SandboxSettings
from chirpsmith.discovery.settings import BudgetSettings, DataSettings, EngineSettings
from chirpsmith.gw.candidates import CandidatesSettings
from chirpsmith.gw.fetching import FetchSettings
from chirpsmith.gw.scoring import ScoringSettings
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith_plugins.studies.settings import ReportSettings, StudySettings

ROOT = Path(__file__).parents[1]
CORE_SETTINGS = (
    *(BudgetSettings, DataSettings, EngineSettings, SandboxSettings),
    *(StrainSettings, SimulationSettings, ScoringSettings, FetchSettings, CandidatesSettings),
    *(ReportSettings, StudySettings),
)


def setting_rows():
    for cls in CORE_SETTINGS:
        for row in config.describe(cls, cls.__name__.removesuffix("Settings").lower() + "."):
            default = "none" if row["default"] in (None, []) else str(row["default"])
            default = (
                re.sub(r"[][']", "", default).replace("True", "true").replace("False", "false")
            )
            yield f"| `{row['name']}` | {default} | {row['help']} |"


def test_the_table_of_settings_is_the_codes():
    lines = (ROOT / "docs/configuration.md").read_text().splitlines()
    assert [line for line in lines if re.match(r"\| `\w+\.", line)] == list(setting_rows())


def test_links_lead_somewhere():
    for page in [
        ROOT / "README.md",
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("examples/*/README.md"),
    ]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.name)
def test_an_example_configuration_is_accepted(file, monkeypatch):
    for name in ("OPENAI_API_KEY", "DEEPSEEK_API_KEY"):
        monkeypatch.setenv(name, "dummy")
    plan = Plan.from_sections(config.sections(config.read_settings(file)))
    assert plan.names["proposer"] == "llm"


def test_the_example_pipeline_beats_the_spectrogram():
    output = subprocess.check_output([sys.executable, ROOT / "examples/own_pipeline.py"], text=True)
    fitness = dict(re.findall(r"(\w+): (\d+)", output))
    assert int(fitness["quieter"]) > int(fitness["spectrogram"])
