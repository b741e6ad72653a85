"""The `simulation` section of the settings."""

from pathlib import Path
from typing import Literal

from attrs import field, frozen

from chirpsmith.config import doc, within

RATE = 2048


@frozen
class SimulationSettings:
    hours: float | None = field(
        default=None,
        validator=within(0.03, 10_000),
        metadata=doc("How much data: by default 2 hours, or all of `noise`."),
    )
    dataset: Literal[1, 2, 3, 4] = field(
        default=3, metadata=doc("The MLGWSC-1 set. Giving `noise` makes the default 4.")
    )
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds everything drawn."))
    psds: Path | None = field(
        default=None, metadata=doc("A folder of measured PSDs, in H1/ and L1/, for sets 2 and 3.")
    )
    noise: tuple[str, ...] = field(
        default=(), metadata=doc("Strain files to take the noise from, for set 4.")
    )
    injections: Literal["challenge", "weighted"] = field(
        default="challenge",
        metadata=doc("The challenge's population, or importance samples at irregular times."),
    )
    spacing: float = field(
        default=20.0,
        validator=within(5),
        metadata=doc("Mean seconds between weighted injections. Below 20, pipelines can guess."),
    )
    glitches_per_minute: float = field(
        default=0.0, validator=within(0, 60), metadata=doc("The glitch rate in each detector.")
    )
    drift: float = field(
        default=0.0,
        validator=within(0, 0.5),
        metadata=doc("The fractional scatter of the noise amplitude, over minutes."),
    )
    segment_seconds: int = field(
        default=7200,
        validator=within(100, 30_000),
        metadata=doc("Segments last from this long to twice that, where there is enough data."),
    )

    def __attrs_post_init__(self) -> None:
        if self.dataset == 4 and not self.noise:
            raise ValueError("dataset 4 is real noise: give the strain files with --noise")
        if self.psds and (self.noise or self.dataset == 1):
            raise ValueError("psds has no effect on set 1, or beside real noise")
        if self.drift and self.noise:
            raise ValueError("drift cannot be added to real noise")
