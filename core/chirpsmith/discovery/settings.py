"""The `budget`, `data` and `engine` sections of the settings."""

from pathlib import Path
from typing import Literal

from attrs import field, frozen

from chirpsmith.config import doc, within


@frozen
class BudgetSettings:
    evaluations: int = field(
        default=100,
        validator=within(1, 1e6),
        metadata=doc(
            "Programs to try, counting the seed and failures; 400 for `ranking`.", free=True
        ),
    )
    usd: float = field(
        default=5.0,
        validator=within(0),
        metadata=doc("The most that the run's model calls may cost, in US dollars.", free=True),
    )
    seconds: float | None = field(
        default=None,
        validator=within(0),
        metadata=doc("Start no new work this long after the command began searching.", free=True),
    )


@frozen
class DataSettings:
    seed: int = field(
        default=0, validator=within(0), metadata=doc("Seeds the data, apart from the search.")
    )
    size: Literal["quick", "thorough"] = field(
        default="quick", metadata=doc("How much data to simulate.")
    )
    folder: Path | None = field(
        default=None,
        metadata=doc("A data set, or strain files, to use in place of simulated noise.", free=True),
    )


@frozen
class EngineSettings:
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds the search."))
    window: int = field(
        default=4,
        validator=within(1, 256),
        metadata=doc("Requests in flight at once; 1 is the papers' sequential search."),
    )
    attempts: int = field(
        default=3,
        validator=within(1, 100),
        metadata=doc("Tries per request. Each repair is shown the error, and is an evaluation."),
    )
    reject_duplicates: bool = field(
        default=True, metadata=doc("Ask again, once, for a program that repeats an earlier one.")
    )
    first_stage: float = field(
        default=0.25,
        validator=within(0, 1),
        metadata=doc("The share of the training data that screens a candidate; 0 for no screen."),
    )
    screen_margin: float = field(
        default=0.5,
        validator=within(0),
        metadata=doc("Drop a candidate that trails the best by this share on the first stage."),
    )
    finalists: int = field(
        default=8,
        validator=within(1, 1000),
        metadata=doc("The best training programs, among which validation picks.", free=True),
    )
    prune_trials: int = field(
        default=60,
        validator=within(0, 1000),
        metadata=doc("The most parts of the winner to try removing; 0 leaves it whole.", free=True),
    )
    prune_tolerance: float = field(
        default=0.1,
        validator=within(0, 10),
        metadata=doc("The fitness that pruning may cost, in standard errors.", free=True),
    )
    audit: int = field(
        default=12,
        validator=within(0, 1000),
        metadata=doc(
            "Further programs to test for the report. 0 also skips the unfamiliar data.", free=True
        ),
    )
