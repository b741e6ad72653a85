"""HSEvo's two measures of how varied a set of programs is, over their embeddings."""

import math
import pkgutil
from collections.abc import Sequence

import attrs
import numpy as np
import scipy.special
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from chirpsmith.errors import SettingsError, blaming
from chirpsmith_plugins.studies.analyses import code

CLUSTER_DISTANCE = 0.05


@attrs.frozen
class Diversity:
    programs: int
    shannon: float
    """The entropy of the sizes of complete-linkage clusters, cut at a cosine distance of 0.05."""
    cdi: float
    """The entropy of the edge lengths of the Euclidean minimum spanning tree."""

    @property
    def relative_cdi(self) -> float:
        """CDI over the most that so many programs can have."""
        return self.cdi / math.log(self.programs - 1) if self.programs > 2 else 0.0


def diversity(vectors: NDArray[np.float64]) -> Diversity:
    """`vectors` has a row for each program."""
    if len(vectors) < 2:
        return Diversity(len(vectors), 0.0, 0.0)
    clusters = fcluster(linkage(vectors, "complete", "cosine"), CLUSTER_DISTANCE, "distance")
    # Single linkage merges along the edges of the minimum spanning tree.
    edges = linkage(vectors, "single")[:, 2]
    return Diversity(len(vectors), _entropy(np.bincount(clusters)), _entropy(edges))


def embedded(sources: Sequence[str], embedding: str | None) -> NDArray[np.float64]:
    """By the built-in embedding, or by the user's `module:function` on the normalised code."""
    if embedding is None:
        return np.array(list(map(code.vector, sources)))
    try:
        function = pkgutil.resolve_name(embedding)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(f"report.embedding cannot be imported: {error!r}") from error
    with blaming("report.embedding"):
        vectors = np.asarray(function(list(map(code.plain, sources))), float)
    shaped = vectors.ndim == 2 and len(vectors) == len(sources)
    if not (shaped and np.isfinite(vectors).all() and vectors.any(axis=1).all()):
        raise SettingsError("report.embedding must give a finite, non-zero row for each program.")
    return vectors


def _entropy(weights: NDArray[np.number]) -> float:
    return float(scipy.special.entr(weights / weights.sum()).sum()) if weights.any() else 0.0
