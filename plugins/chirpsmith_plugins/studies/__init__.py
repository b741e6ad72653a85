"""Comparing searches and explaining them: `ablate` and `report`. Both load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chirpsmith_plugins.studies.ablation import ablate
    from chirpsmith_plugins.studies.reporting import report

__all__ = ["ablate", "report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "ablation" if name == "ablate" else "reporting"
    return getattr(import_module(f"{__name__}.{home}"), name)
