"""The built-in sections. Each of a run's is a function like a listener's hook."""

from chirpsmith_plugins.studies.sections import (
    carrying_over,
    edges,
    parts,
    progress,
    result,
    techniques,
    tree,
    variety,
)

RUN_SECTIONS = tuple(
    module.sections
    for module in (result, parts, progress, tree, carrying_over, variety, techniques, edges)
)
