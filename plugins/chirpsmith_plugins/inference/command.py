"""`chirpsmith infer`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chirpsmith.cli import options

if TYPE_CHECKING:
    from chirpsmith_plugins.inference.posterior import Posterior

_SECTIONS = ("inference", "prior", "waveform", "strain")
_VERDICTS = {
    "mcmc": "Converged: {effective_samples} effective samples, R-hat {r_hat:.3f}",
    "sbi": "Sample efficiency {efficiency:.1%}: {effective_samples} effective samples",
}


def infer(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Strain files or folders.")],
    gps: Annotated[float, Option(metavar="TIME", help="The merger's GPS time, to 0.1 s.")],
    method: Annotated[str | None, Option(metavar="mcmc|sbi", help="By default mcmc.")] = None,
    waveform: Annotated[
        str | None, Option(metavar="NAME", help="A waveform plugin; by default surrogate.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="RESULT.json", help="Write a Bilby result, and two plots.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the sampler.")] = None,
    force: options.Force = False,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="Where sbi trains.")] = None,
    workers: options.Workers = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the parameters of one event."""
    from chirpsmith.cli import display
    from chirpsmith_plugins.inference import estimating, outputs

    settings = options.settings(config, overrides, (*_SECTIONS, "training"))
    if (method or settings["inference"].get("method")) != "sbi":
        options.refuse_idle(overrides, _SECTIONS)  # a --set that only sbi would read
    with display.reporting():
        posterior = estimating.infer(
            files,
            gps,
            method=method,
            waveform=waveform,
            out=out,
            seed=seed,
            force=force,
            device=device,
            workers=workers,
            settings=settings,
        )
    written = list(map(str, outputs.paths(out))) if out else []
    if as_json:
        display.print_json(posterior.as_json() | {"files": written})
        return
    _print(posterior)
    display.say(
        f"Wrote {', '.join(written)}" if out else "--out keeps the samples, and plots them."
    )


def _print(posterior: "Posterior") -> None:
    from chirpsmith.cli.display import print_table, say
    from chirpsmith_plugins.inference.posterior import PARAMETERS

    facts, rows = posterior.as_json(), []
    band = "{:g} to {:g} Hz".format(*facts["band_hz"])
    say(f"Analysed {facts['analysed_seconds']} s of {' and '.join(facts['detectors'])}, {band}.")
    say(f"The network SNR is {posterior.snr:.1f}. Masses are in the detector frame.\n")
    for name, unit in PARAMETERS.items():
        low, high = facts["interval_90"][name]
        digits = max(1 - math.floor(math.log10(high - low)), 0)
        median, low, high = (f"{value:.{digits}f}" for value in (facts["median"][name], low, high))
        rows.append((name, median, f"{low} to {high}", unit))
    print_table(("Parameter", "Median", "90% interval", "Unit"), rows)
    say(f"\n{_VERDICTS[posterior.method].format(**facts)}, in {posterior.seconds:.0f} s.")
