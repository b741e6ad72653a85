"""Comparing searches and explaining them: `ablate` and `report`. Both load on first use."""

from typing import TYPE_CHECKING

from chirpsmith.lazy import on_first_use

if TYPE_CHECKING:
    from chirpsmith_plugins.studies.ablation import ablate
    from chirpsmith_plugins.studies.reporting import report

__all__ = ["ablate", "report"]
__getattr__ = on_first_use(__name__, {"ablate": "ablation", "report": "reporting"})
