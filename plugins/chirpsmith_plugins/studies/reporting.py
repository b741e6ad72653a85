"""`report`: one page for a run or a study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chirpsmith import config, hooks
from chirpsmith.discovery import revisiting
from chirpsmith.discovery.lab import Lab
from chirpsmith.discovery.plan import Sections, backend_section
from chirpsmith.discovery.stored import StoredRun
from chirpsmith.errors import ChirpsmithError, DataError, SettingsError
from chirpsmith.files import PathLike
from chirpsmith_plugins.studies import figures, page, tables
from chirpsmith_plugins.studies.blocks import Section
from chirpsmith_plugins.studies.sections import RUN_SECTIONS, comparison
from chirpsmith_plugins.studies.settings import ReportSettings
from chirpsmith_plugins.studies.study import MANIFEST, Study
from chirpsmith_plugins.studies.subject import Subject

REPORT = "report.html"
MAX_RERUNS = 10_000


def report(
    folder: PathLike,
    *,
    rerun: Sequence[int] = (),
    times: int = 20,
    llm: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> Path:
    """Write `report.html` in the folder of a run or a study, finished or not, and give its path.

    The request of each candidate in `rerun` is first made again, `times` times. That needs `llm`
    if a model wrote the run's programs. Nothing else runs a program.
    """
    folder = Path(folder)
    given = {"llm": backend_section(llm), "sandbox.unconfined": unconfined or None}
    sections = config.sections(settings, given)
    if (folder / MANIFEST).exists():
        if rerun:
            raise SettingsError(f"--rerun takes one run, such as those in {folder / 'runs'}.")
        write_study_report(folder)
        return folder / REPORT
    if not (folder / "run.db").exists():
        raise DataError(f"{folder} holds no run (run.db) and no study ({MANIFEST}).")
    if not 1 <= times <= MAX_RERUNS:
        raise SettingsError(f"--times must be from 1 to {MAX_RERUNS}, not {times}.")
    if rerun:
        run = StoredRun.read(folder)
        with Lab(workers, scheduler) as lab:
            for number in rerun:
                revisiting.rerun_edge(run, number, times, sections, lab)
    _write_run_report(folder, sections)
    return folder / REPORT


def write_run_report(folder: Path, settings: config.Settings) -> None:
    """At the end of a search, from its `report` section. No model is asked: the cap is spent."""
    sections = config.sections({"report": settings}, {"report.tags": "syntax"})
    with _excused(f"{folder} is safe, but its report"):
        _write_run_report(folder, sections)


def _write_run_report(folder: Path, sections: Sections) -> None:
    settings = config.build(ReportSettings, sections["report"], "report")
    subject = Subject(StoredRun.read(folder), settings, sections)
    with figures.styled():
        found = [section for make in RUN_SECTIONS for section in make(subject)]
        found += _from_plugins(subject)
    page.write(folder / REPORT, subject.title, found)


def write_study_report(folder: Path) -> Study:
    study = Study.read(folder)
    tables.write_csv(study)
    with figures.styled():
        found = list(comparison.sections(study))
    page.write(folder / REPORT, f"A study of {len(study.arms)} ways to search", found)
    return study


def _from_plugins(subject: Subject) -> Iterator[Section]:
    """Each listener is called alone, so that a broken one costs only its own sections."""
    for listener in hooks.events().chirpsmith_report_sections.get_hookimpls():
        with _excused(f"The report section of {listener.plugin_name}"):
            offered: Any = listener.function(*(subject for _ in listener.argnames))
            yield from [section for section in offered or () if section.blocks]


@contextmanager
def _excused(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = error if isinstance(error, ChirpsmithError) else repr(error)
        hooks.notice(f"{what} failed: {reason}")
