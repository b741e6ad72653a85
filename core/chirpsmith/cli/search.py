"""`chirpsmith search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options

if TYPE_CHECKING:
    from chirpsmith.gw.searching import SearchResult

_LISTED_SPANS = 3


def search(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Strain files or folders, in any order.")
    ],
    pipeline: options.Pipeline = None,
    out: Annotated[Path | None, Option(metavar="EVENTS.hdf", help="Write all triggers.")] = None,
    force: options.Force = False,
    workers: options.Workers = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Search strain for signals."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("pipeline", "strain", "sandbox"))
    with display.reporting():
        result = chirpsmith.search(
            files,
            pipeline=pipeline,
            out=out,
            force=force,
            workers=workers,
            unconfined=unconfined,
            settings=settings,
        )
    if as_json:
        display.print_json(result.as_json())
        return
    _print(result)
    if out:
        display.say(f"Wrote {len(result.triggers)} triggers to {out}")


def _print(result: "SearchResult") -> None:
    from chirpsmith.cli.display import print_table, say
    from chirpsmith.gw import spans

    def listed(items: list[str]) -> str:
        return ", ".join(items[:_LISTED_SPANS]) + (", ..." if len(items) > _LISTED_SPANS else "")

    detectors = " and ".join(result.detectors)
    say(f"{result.pipeline} analysed {result.analysed_seconds} s of {detectors}.")
    for cause, when in result.lost.items():
        where = listed([f"{start}-{end}" for start, end in when])
        say(f"Not analysed: {spans.seconds(when)} s, {cause} ({where})")
    if result.gates:
        say(f"Gated {len(result.gates)}: {listed([f'{d} {t:.2f}' for d, t in result.gates])}")
    events = result.as_json()["events"]
    say(f"\nTriggers: {len(result.triggers)}. The statistic ranks them; it is no significance.")
    if events:
        print_table(
            ("GPS time", "Statistic", "Within (s)", "Flags"),
            [
                (
                    *(f"{event['time']:.3f}", f"{event['stat']:.4g}", f"{event['var']:.3g}"),
                    ", ".join(name for name, value in event.items() if value is True),
                )
                for event in events
            ],
        )
