"""Gives each finished `discover` its report. Every command imports this, so it stays light."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chirpsmith import hooks
from chirpsmith.errors import ChirpsmithError


@hooks.hookimpl
def chirpsmith_run_finished(folder: Path, sections: Mapping[str, Mapping[str, Any]]) -> None:
    from chirpsmith_plugins.studies.reporting import write_run_report

    try:
        write_run_report(folder, sections["report"])
    except ChirpsmithError as error:
        hooks.notice(f"The run is safe, but has no report. `chirpsmith report` can add it. {error}")
