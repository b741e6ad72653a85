"""Search for readable gravitational-wave detection algorithms, and score them soundly.

Each command is one call here. Names load on first use, so importing the package is quick.
"""

from typing import TYPE_CHECKING

from chirpsmith.errors import ChirpsmithError
from chirpsmith.lazy import on_first_use

if TYPE_CHECKING:
    from chirpsmith.caching.listing import cache
    from chirpsmith.config import read_settings
    from chirpsmith.discovery.run import discover
    from chirpsmith.gw.bulk.merging import merge
    from chirpsmith.gw.fetching import fetch
    from chirpsmith.gw.leaderboard.comparing import leaderboard
    from chirpsmith.gw.scoring import score
    from chirpsmith.gw.searching import search, search_shard
    from chirpsmith.gw.simulation.writing import simulate
    from chirpsmith.registry import load, plugins
    from chirpsmith.training import train

__all__ = [
    "ChirpsmithError",
    "cache",
    "discover",
    "fetch",
    "leaderboard",
    "load",
    "merge",
    "plugins",
    "read_settings",
    "score",
    "search",
    "search_shard",
    "simulate",
    "train",
]

_HOMES = {
    "cache": "caching.listing",
    "discover": "discovery.run",
    "fetch": "gw.fetching",
    "leaderboard": "gw.leaderboard.comparing",
    "load": "registry",
    "merge": "gw.bulk.merging",
    "plugins": "registry",
    "read_settings": "config",
    "score": "gw.scoring",
    "search": "gw.searching",
    "search_shard": "gw.searching",
    "simulate": "gw.simulation.writing",
    "train": "training",
}
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
