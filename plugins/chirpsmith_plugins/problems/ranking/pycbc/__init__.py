"""Ranking the triggers of a search that PyCBC ran."""

from chirpsmith_plugins.problems.ranking.pycbc.search import PyCBCSearch

__all__ = ["PyCBCSearch"]
