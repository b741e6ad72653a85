"""`chirpsmith search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options
from chirpsmith.errors import SettingsError

if TYPE_CHECKING:
    from chirpsmith.gw.bulk.filtering import ShardResult
    from chirpsmith.gw.results import SearchResult

_LISTED_SPANS = 3


def search(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Strain files, folders or file lists.")
    ],
    pipeline: options.Pipeline = None,
    veto: options.Veto = None,
    start: Annotated[int | None, Option(metavar="GPS", help="Search nothing earlier.")] = None,
    end: Annotated[int | None, Option(metavar="GPS", help="Search nothing later.")] = None,
    out: Annotated[Path | None, Option(metavar="EVENTS.hdf", help="Write all triggers.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the loudest.")] = None,
    work: Annotated[
        Path | None, Option(metavar="DIR", help="Keep each chunk, resume, and write full results.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Do one of N parts in --work, for `merge`.")
    ] = None,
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

    if shard is not None and (out or plot or not work):
        raise SettingsError(
            "--shard needs --work DIR, and no --out or --plot: `merge` writes results."
        )
    settings = options.settings(config, overrides, ("pipeline", "strain", "candidates", "sandbox"))
    settings["strain"] = options.with_vetoes(settings["strain"], veto)
    given = {"start": start, "end": end}
    settings["strain"] |= {name: value for name, value in given.items() if value is not None}
    shared: dict[str, Any] = {"pipeline": pipeline, "device": device, "workers": workers}
    shared |= {"scheduler": scheduler, "unconfined": unconfined, "settings": settings}
    if work and shard is not None:
        with display.reporting():
            done = chirpsmith.search_shard(files, work=work, shard=shard, **shared)
        _show_shard(done, as_json)
        return
    with display.reporting():
        result = chirpsmith.search(files, out=out, plot=plot, work=work, force=force, **shared)
    show(result, as_json)
    if out and not as_json:
        display.say(f"Wrote {len(result.triggers)} triggers to {out}")


def _show_shard(done: "ShardResult", as_json: bool) -> None:
    from chirpsmith.cli.display import print_json, say

    if as_json:
        print_json(done.as_json())
        return
    rest = f"When the other shards have done their {done.pending}," if done.pending else "Now"
    say(f"Shard {done.shard} has done its {done.chunks} chunks.")
    say(f"{rest} run: chirpsmith merge {done.folder}")


def show(result: "SearchResult", as_json: bool) -> None:
    from chirpsmith.cli.display import print_json, say

    if as_json:
        print_json(result.as_json())
        return
    _print(result)
    if result.folder:
        say(f"The candidate table, and all that goes with it, is in {result.folder}")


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
        row["p_astro"] = f"{event.get('p_astro', 0):.2f}"
    event.pop("known_event", None)
    flags = [name for name, value in event.items() if value is True]
    return row | {"Flags": ", ".join(filter(None, [*flags, event.get("known_as")]))}
