"""`chirpsmith search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the loudest.")] = None,
    force: options.Force = False,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
            plot=plot,
            force=force,
            device=device,
            workers=workers,
            scheduler=scheduler,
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
    facts = "".join(f", with {value} {name}" for name, value in result.facts.items())
    say(f"{result.pipeline} analysed {result.analysed_seconds} s of {detectors}{facts}.")
    for cause, when in result.lost.items():
        where = listed([f"{start}-{end}" for start, end in when])
        say(f"Not analysed: {spans.seconds(when)} s, {cause} ({where})")
    if result.gates:
        say(f"Gated {len(result.gates)}: {listed([f'{d} {t:.2f}' for d, t in result.gates])}")
    events = result.as_json()["events"]
    basis = (
        f"False-alarm rates rest on {result.background_seconds:.0f} s of time slides."
        if result.background is not None
        else "The statistic ranks them; it is no significance."
    )
    say(f"\nTriggers: {len(result.triggers)}. {basis}")
    if rows := list(map(_row, events)):
        print_table(list(rows[0]), [list(row.values()) for row in rows])


def _row(event: dict[str, Any]) -> dict[str, str]:
    row = {"GPS time": f"{event['time']:.3f}", "Statistic": f"{event['stat']:.4g}"}
    row |= {f"SNR {n[4:]}": f"{value:.1f}" for n, value in event.items() if n.startswith("snr_")}
    if "mass1" in event:
        row["Masses"] = "{mass1:.1f} + {mass2:.1f}".format(**event)
    if rate := event.get("far_per_month"):
        row["FAR a month"] = "< " * event.pop("far_is_bound") + f"{float(f'{rate:.2g}'):,.10g}"
    return row | {"Flags": ", ".join(name for name, value in event.items() if value is True)}
