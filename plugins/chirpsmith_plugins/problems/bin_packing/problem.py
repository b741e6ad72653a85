"""The `bin-packing` problem, on the data of MCTS-AHD (arXiv:2501.08603)."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import Task, Term, Vocabulary
from chirpsmith.errors import SettingsError
from chirpsmith.protocols import FitnessMetric, Split
from chirpsmith_plugins.problems.bin_packing import streams
from chirpsmith_plugins.problems.bin_packing.streams import Stream, Streams

PAPER_SEED = 1234
CAPACITIES = (100, 500)

BEST_FIT = """\
import numpy as np


def priority(item, bins_remain_cap):
    # The room that the item would leave
    gap = bins_remain_cap - item
    return -1.0 * gap
"""

FIRST_FIT = """\
import numpy as np


def priority(item, bins_remain_cap):
    return np.zeros(len(bins_remain_cap))
"""

_DESCRIPTION = """\
You are an expert in combinatorial optimisation. Items of whole sizes from 1 to 100 arrive one at \
a time, and each must go at once into a bin of capacity 100 or, in other trials, 500. We are \
searching for a short, readable rule that uses few bins. Fitness is minus the percentage by which \
the bins used exceed the total size over the capacity; higher is better."""

_VOCABULARY = Vocabulary(
    arguments={"item": "item", "bins_remain_cap": "room"},
    terms=(
        Term("gap", "$room - $item", "gap", "The room that the item would leave"),
        Term("score", "-1.0 * $gap", "tight", "Prefer a tight fit"),
        Term("score", "1.0 / ($gap + 1.0)", "snug", "Prefer a very tight fit"),
        Term("score", "$score + 20.0 * ($gap < 1.5)", "exact", "Reward filling a bin"),
        Term(
            "score",
            "$score - 30.0 * np.exp(-(($gap - 10.0) / 7.0) ** 2)",
            "no_sliver",
            "Avoid a gap that few items fit",
        ),
        Term(
            "score",
            "$score - 30.0 * np.greater($room, np.max($room) - 0.5)",
            "reluctant",
            "Put off opening a bin",
        ),
        Term("score", "$score + 5.0 * np.minimum($gap / $item, 1.0)", "roomy", "Leave room"),
    ),
)


@frozen
class BinPacking:
    """Find `priority(item, bins_remain_cap)`, which packs items into bins as they arrive."""

    unfamiliar_data: ClassVar[str] = "items of uniform size from 20 to 100, in bins of 150"

    knowledge: str = field(
        default="A gap smaller than most items is wasted, so the tightest fit is not always best.",
        metadata=doc("The outside knowledge offered to the model."),
    )

    def task(self) -> Task:
        return Task(
            functions=("priority",),
            description=_DESCRIPTION,
            interface=(
                "Write `priority(item, bins_remain_cap)`. `bins_remain_cap` is an integer array "
                "of the room in each bin that `item` fits, unopened bins included. Return one "
                "score for each; the first bin with the highest gets the item. It is called for "
                f"each of up to 10,000 items. You may import NumPy {version('numpy')}."
            ),
            seed=BEST_FIT,
            driver=f"{streams.__name__}:drive",
            metric="excess-bins",
            baselines={"first-fit": FIRST_FIT},
            knowledge=self.knowledge,
            vocabulary=_VOCABULARY,
        )

    def splits(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Mapping[str, Split]:
        if data.folder:
            raise SettingsError("The bin-packing problem draws its own data, and takes no --data.")
        # The paper's generator and order of draws, so that its figures can be checked.
        rng = np.random.RandomState((PAPER_SEED + data.seed) % 2**32)

        def draw(lengths: list[int], capacities: tuple[int, ...]) -> list[Stream]:
            sizes = (np.rint(45 * rng.weibull(3, length)).clip(1, 100) for length in lengths)
            return [Stream(items.astype(np.int64), capacities) for items in sizes]

        train = draw([5000, 1000], CAPACITIES)
        validation = draw([5000] * 5 + [1000] * 5, CAPACITIES)
        lengths = [1000] * 5 + [5000] * 5 + [10_000] * 5
        test = [stream for capacity in CAPACITIES for stream in draw(lengths, (capacity,))]
        return {"train": Streams(train), "validation": Streams(validation), "test": Streams(test)}

    def unfamiliar(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Split:
        sizes = np.random.default_rng(data.seed).integers(20, 100, (5, 2000), endpoint=True)
        return Streams([Stream(items, (150,)) for items in sizes])

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        return "".join(f"# {name}: {value!r}\n" for name, value in provenance.items()) + source
