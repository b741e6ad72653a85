"""`chirpsmith ablate` and `chirpsmith report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chirpsmith.cli import options
from chirpsmith_plugins import studies

if TYPE_CHECKING:
    from chirpsmith_plugins.studies.study import Study


def ablate(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="The arms and their settings.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The study, to start or resume.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the arms and the cap.")] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Compare searches over a grid of settings and seeds."""
    from chirpsmith.cli import display
    from chirpsmith.config import read_settings
    from chirpsmith_plugins.studies import tables

    options.refuse_idle(overrides, (*options.DISCOVERY_SECTIONS, "report", "study", "grid"))
    with display.reporting():
        result = studies.ablate(
            study,
            out=out,
            workers=workers,
            scheduler=scheduler,
            unconfined=unconfined,
            dry_run=dry_run,
            settings=read_settings(config, overrides or ()),
        )
    if as_json:
        display.print_json(tables.as_json(result))
    elif not dry_run:
        _print(result)


def _print(study: "Study") -> None:
    from chirpsmith.cli.display import print_table, say
    from chirpsmith_plugins.studies.sections.comparison import arm_table, difference_table

    for contest in study.contests:
        for table in (arm_table(contest), difference_table(contest)):
            if table.rows:
                say()
                print_table(table.headings, [list(map(str, row)) for row in table.rows])
        say(f"\n{contest.verdict}")
    if study.unfinished:
        say(f"{study.unfinished} runs are unfinished and left out. The same command resumes them.")
    say(f"Cost: ${study.cost_usd:.2f}. The report is {study.folder / 'report.html'}")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run or a study, finished or not.")],
    rerun: Annotated[
        list[int] | None, Option(metavar="NUMBER", help="Make this candidate's request again.")
    ] = None,
    times: Annotated[int, Option(metavar="N", help="How often, for --rerun.")] = 20,
    llm: options.Llm = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Write report.html for a run or a study."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, (*options.DISCOVERY_SECTIONS, "report"))
    with display.reporting():
        path = studies.report(
            folder,
            rerun=rerun or (),
            times=times,
            llm=llm,
            workers=workers,
            scheduler=scheduler,
            unconfined=unconfined,
            settings=settings,
        )
    if as_json:
        display.print_json({"report": str(path)})
    else:
        display.say(f"The report is {path}")
