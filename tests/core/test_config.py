from pathlib import Path

import pytest

import chirpsmith
from chirpsmith import config
from chirpsmith.discovery.settings import BudgetSettings, DataSettings, EngineSettings
from chirpsmith.errors import SettingsError


def built(cls, *overrides):
    return config.build(cls, config.read_settings(None, overrides)["s"], "s")


def test_overrides_lie_over_a_file_saved_on_windows(tmp_path):
    file = tmp_path / "run.toml"
    file.write_bytes(b"\xef\xbb\xbf[budget]\r\nevaluations = 7\r\nusd = 1\r\n")
    settings = chirpsmith.read_settings(file, ["budget.usd = 2.5"])
    assert config.build(BudgetSettings, settings["budget"], "budget") == BudgetSettings(7, 2.5)


def test_values_take_the_settings_type():
    assert built(EngineSettings, "s.reject_duplicates=False").reject_duplicates is False
    assert built(BudgetSettings, "s.evaluations=1e3", "s.seconds=none") == BudgetSettings(1000)
    assert built(DataSettings, "s.folder=2027-01-02").folder == Path("2027-01-02").resolve()
    assert built(EngineSettings, f"s.seed={2**60 + 1}").seed == 2**60 + 1


@pytest.mark.parametrize("text", ["PC, SC", '["PC", "SC"]'])
def test_lists_are_typed_either_way(text):
    settings = config.read_settings(None, [f"s.operators={text}"])["s"]
    assert chirpsmith.load("strategy", "evo-mcts", **settings).operators == ("PC", "SC")


@pytest.mark.parametrize(
    ("cls", "override", "message"),
    [
        (BudgetSettings, "s.evaluations=2.5", "s.evaluations must be a whole number"),
        (BudgetSettings, "s.evaluations=0", "s.evaluations must be from 1"),
        (BudgetSettings, "s.usd=nan", "s.usd must be a number"),
        (BudgetSettings, "s.usd=", "s.usd must be a number"),
        (BudgetSettings, "s.evalutions=3", "Did you mean 's.evaluations'"),
        (EngineSettings, "s.reject_duplicates=maybe", "true or false"),
        (DataSettings, "s.size=thorugh", "Did you mean 'thorough'"),
        (DataSettings, "size", "section.key=value"),
    ],
)
def test_a_bad_setting_is_named(cls, override, message):
    with pytest.raises(SettingsError, match=message):
        built(cls, override)


def test_none_stays_text_for_a_text_setting():
    local = {"model": "m", "base_url": "http://127.0.0.1:1"}
    efforts = [chirpsmith.load("llm", "openai", **local, effort=e).effort for e in ("none", "")]
    assert efforts == ["none", None]


def test_nested_settings_are_checked():
    assert chirpsmith.load("pipeline", "coherent", conditioning={"low": 25}).conditioning.low == 25
    with pytest.raises(SettingsError, match=r"Did you mean 'pipeline\.conditioning\.low'"):
        chirpsmith.load("pipeline", "coherent", conditioning={"lwo": 25})


def test_a_misspelt_section_is_named():
    with pytest.raises(SettingsError, match="Did you mean 'budget'"):
        config.sections({"budgte.usd": 1})


def test_a_plugin_may_add_a_section(tmp_path, monkeypatch):
    info = tmp_path / "skymaps-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: skymaps\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[chirpsmith.sections]\nskymap = skymaps:Settings\n")
    with pytest.raises(SettingsError, match="Unknown section"):
        config.sections({"skymap.pixels": 3})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(config, "known_sections", config.known_sections.__wrapped__)
    assert config.sections({"skymap.pixels": 3})["skymap"] == {"pixels": 3}
