"""Parameter estimation: from strain and a GPS time to a posterior."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chirpsmith_plugins.inference.estimating import infer

__all__ = ["infer"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that listing the commands compiles nothing."""
    if name != "infer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from chirpsmith_plugins.inference.estimating import infer

    return infer
