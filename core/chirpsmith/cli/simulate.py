"""`chirpsmith simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import chirpsmith
from chirpsmith.cli import options


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    hours: Annotated[float | None, Option(metavar="H", help="How much data; 2 hours.")] = None,
    dataset: Annotated[int | None, Option(metavar="1|2|3|4", help="The MLGWSC-1 set; 3.")] = None,
    psds: Annotated[Path | None, Option(metavar="DIR", help="Measured PSDs.")] = None,
    noise: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Real strain to inject into.")
    ] = None,
    more_noise: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds everything drawn.")] = None,
    force: options.Force = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Make a data set with known signals in it."""
    from chirpsmith.cli import display
    from chirpsmith.gw import spans

    # An option takes one word, so the other files after --noise arrive as arguments.
    if more_noise and not noise:
        raise BadParameter(f"{more_noise[0]} belongs to no option.")
    settings = options.settings(config, overrides, ("simulation", "waveform", "strain"))
    files = [*(noise or ()), *(more_noise or ())]
    with display.reporting():
        data = chirpsmith.simulate(
            out,
            hours=hours,
            dataset=dataset,
            psds=psds,
            noise=files,
            seed=seed,
            force=force,
            workers=workers,
            scheduler=scheduler,
            settings=settings,
        )
    truth = data.truth()
    facts = {
        "out": str(out),
        "noise": "real" if files or settings["simulation"].get("noise") else "simulated",
        "seconds": spans.seconds(truth.segments),
        "segments": len(truth.segments),
        "injections": len(truth.injections),
    }
    if as_json:
        display.print_json(facts)
    else:
        text = "Wrote {seconds} s of {noise} noise, with {injections} injections, to {out}"
        display.say(text.format(**facts))
