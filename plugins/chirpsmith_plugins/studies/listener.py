"""Gives each finished `discover` its report. Every command imports this, so it stays light."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chirpsmith import hooks


@hooks.hookimpl
def chirpsmith_run_finished(folder: Path, sections: Mapping[str, Mapping[str, Any]]) -> None:
    from chirpsmith_plugins.studies.reporting import write_run_report

    write_run_report(folder, sections["report"])
