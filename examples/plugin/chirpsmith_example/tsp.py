"""A problem: build a short tour, one city at a time."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.config import doc, within
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import Arrays, Task
from chirpsmith.errors import ProgramError

PAPER_SEED = 1234
SIZES = (20, 50, 100, 200)

NEAREST_NEIGHBOUR = """\
import numpy as np


def select_next_node(current_node, destination_node, unvisited_nodes, distance_matrix):
    cities = np.fromiter(unvisited_nodes, int)
    # With no weight on leaving home far behind, this is the nearest neighbour.
    cost = distance_matrix[current_node, cities] - 0.0 * distance_matrix[destination_node, cities]
    return cities[np.argmin(cost)]
"""


def drive(select: Callable[..., int], inputs: Arrays) -> Arrays:
    """Runs in the sandbox, and gives the order of the cities, shaped (maps, cities)."""
    tours = []
    for cities in inputs["maps"]:
        x, y = cities.T
        distances = np.hypot(x[:, None] - x, y[:, None] - y)
        tour, unvisited = [0], set(range(1, len(cities)))
        while unvisited:
            city = int(select(tour[-1], 0, set(unvisited), distances))
            if city not in unvisited:
                raise ProgramError(f"City {city} is not among the unvisited.")
            unvisited.remove(city)
            tour.append(city)
        tours.append(tour)
    return {"tours": np.array(tours)}


@attrs.frozen(eq=False)
class Maps:
    """A split. Each instance is a batch of maps, shaped (maps, cities, 2)."""

    batches: Sequence[NDArray[np.float64]]

    @property
    def identity(self) -> str:
        return hashlib.sha256(b"".join(batch.tobytes() for batch in self.batches)).hexdigest()

    def __len__(self) -> int:
        return len(self.batches)

    def inputs(self, index: int) -> Arrays:
        return {"maps": self.batches[index]}

    def assemble(self, outputs: Sequence[Arrays]) -> tuple[Any, Any]:
        return [output.get("tours", np.empty(0)) for output in outputs], self.batches[
            : len(outputs)
        ]


@attrs.frozen
class TravellingSalesman:
    """Find `select_next_node`, which picks the next city of a tour."""

    test_maps: int = attrs.field(
        default=64,
        validator=within(2, 1000),
        metadata=doc("Test maps of each size: 64 in ReEvo, and 1000 in MCTS-AHD."),
    )

    def task(self) -> Task:
        return Task(
            functions=("select_next_node",),
            description="We want short tours of cities in the unit square. Fitness is minus the "
            "mean length of a tour; higher is better.",
            interface="Write `select_next_node(current_node, destination_node, unvisited_nodes, "
            "distance_matrix)`. It returns one of the set `unvisited_nodes`. You may use NumPy.",
            seed=NEAREST_NEIGHBOUR,
            driver=f"{__name__}:drive",
            metric="tour-length",
        )

    def splits(self, data: DataSettings, metric: object, workers: int) -> Mapping[str, Maps]:
        # The papers' generator and order of draws, so that their figures can be checked.
        draw = np.random.RandomState(PAPER_SEED + data.seed).rand
        return {
            "train": Maps([draw(64, 50, 2)]),
            "validation": Maps([draw(64, size, 2) for size in SIZES]),
            "test": Maps([draw(self.test_maps, size, 2) for size in SIZES]),
        }

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        return f"# {dict(provenance)}\n{source}"
