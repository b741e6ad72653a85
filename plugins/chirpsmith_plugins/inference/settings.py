"""The `inference` section of the settings."""

from pathlib import Path
from typing import Literal

from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw.conditioning import Conditioning


@frozen
class InferenceSettings:
    method: Literal["mcmc", "sbi"] = field(
        default="mcmc", metadata=doc("Markov chains, or an importance-weighted neural posterior.")
    )
    samples: int = field(
        default=2000, validator=within(100, 200_000), metadata=doc("The fewest effective samples.")
    )
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds the sampler."))
    max_steps: int = field(
        default=8000,
        validator=within(30, 100_000),
        metadata=doc("Where `mcmc` gives up, in steps of an ensemble."),
    )
    model: Path | None = field(
        default=None,
        metadata=doc(
            "A file from `train sbi`. By default one is trained for the event, and cached."
        ),
    )
    min_efficiency: float = field(
        default=0.01,
        validator=within(1e-4, 1),
        metadata=doc("The share of effective samples below which `sbi` fails."),
    )
    conditioning: Conditioning = Conditioning()

    def __attrs_post_init__(self) -> None:
        if self.model and self.method != "sbi":
            raise ValueError("model is for --method sbi")
