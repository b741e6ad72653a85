"""`chirpsmith discover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import chirpsmith
from chirpsmith.cli import options

if TYPE_CHECKING:
    from chirpsmith.discovery.summary import Summary


def discover(
    problem: Annotated[str | None, Option(metavar="NAME", help="What to discover.")] = None,
    strategy: Annotated[str | None, Option(metavar="NAME", help="How to search.")] = None,
    llm: options.Llm = None,
    reflector: Annotated[
        str | None, Option(metavar="BACKEND[:MODEL]", help="Another model, for reflection.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="Your data set, or a folder or list of strain files."),
    ] = None,
    budget: Annotated[int | None, Option(metavar="EVALUATIONS", help="Programs to try.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the search.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run, to start or resume.")] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Search for a detection program."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, (*options.DISCOVERY_SECTIONS, "strain"))
    with display.reporting():
        summary = chirpsmith.discover(
            problem=problem,
            strategy=strategy,
            llm=llm,
            reflector=reflector,
            data=data,
            budget=budget,
            seed=seed,
            out=out,
            workers=workers,
            scheduler=scheduler,
            unconfined=unconfined,
            settings=settings,
        )
    if as_json:
        display.print_json(summary.as_json())
    else:
        _print(summary)


def _print(summary: "Summary") -> None:
    from chirpsmith.cli.display import print_table, say, with_error
    from chirpsmith.discovery.tasks import SPLITS

    facts = summary.as_json()
    models = f" ({', '.join(facts['models'])})" if facts["models"] else " (no language model)"
    outcomes = ", ".join(f"{count} {status}" for status, count in facts["statuses"].items())
    say(f"\n{facts['strategy']} with the {facts['proposer']} proposer{models}: {outcomes}.")
    say(f"Stopped because {summary.stopped}. Cost: ${summary.cost_usd:.2f}.")
    say(f"Confinement: {' and '.join(summary.confinement) or 'none'}.\n")
    rows = {f"best (no. {summary.winner.number})": facts["best"], **facts["baselines"]}
    print_table(
        (f"Fitness, {facts['unit']}" if facts["unit"] else "Fitness", *SPLITS),
        [
            (name, *(with_error(row[split], row[f"{split}_error"]) for split in SPLITS))
            for name, row in rows.items()
        ],
    )
    say()
    for name, lead in facts["test_lead"].items():
        say(f"On test data, best - {name} = {with_error(lead['difference'], lead['error'])}")
    pruned = sum(part.pruned for part in summary.pruning.parts)
    cuts = f", less {pruned} of its parts that made no difference" if pruned else ""
    say(f"The program{cuts}{',' * bool(cuts)} is {summary.folder / 'best.py'}")
    if (report := summary.folder / "report.html").exists():
        say(f"The report is {report}")
