"""Parameter estimation: from strain and a GPS time to a posterior."""

from typing import TYPE_CHECKING

from chirpsmith.lazy import on_first_use

if TYPE_CHECKING:
    from chirpsmith_plugins.inference.estimating import infer

__all__ = ["infer"]
__getattr__ = on_first_use(__name__, {"infer": "estimating"})
