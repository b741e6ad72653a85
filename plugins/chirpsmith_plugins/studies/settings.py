"""The `report` and `study` sections of the settings."""

from typing import Literal

from attrs import field, frozen

from chirpsmith.config import doc, within


@frozen
class ReportSettings:
    transition: float = field(
        default=0.1,
        validator=within(0.05, 1),
        metadata=doc("The share of a run's whole gain that makes one step a phase transition."),
    )
    embedding: str | None = field(
        default=None,
        metadata=doc("`module:function`, from a list of programs to an array with a row for each."),
    )
    tags: Literal["syntax", "model"] = field(
        default="syntax", metadata=doc("Where the techniques of a program are read from.")
    )
    tagged: int = field(
        default=1000,
        validator=within(10, 100_000),
        metadata=doc("The most programs to read techniques from."),
    )


@frozen
class StudySettings:
    seeds: int = field(
        default=5, validator=within(1, 1000), metadata=doc("Runs of each arm, with seeds from 0.")
    )
