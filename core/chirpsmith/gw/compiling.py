"""How Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile at import, serially: the sandbox forks later, and threads do not survive that."""
    sums_in_any_order = {"reassoc", "contract", "nsz"}
    compiler = numba.njit(signature, cache=True, nogil=True, fastmath=sums_in_any_order)
    return cast(Callable[[Function], Function], compiler)
