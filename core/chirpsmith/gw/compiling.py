"""How Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# With these, LLVM may fold `np.isfinite` to true, so test for NaN outside a kernel.
_SUMS_IN_ANY_ORDER = {"reassoc", "contract", "nsz"}


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile at import, serially: the sandbox forks later, and threads do not survive that."""
    compiler = numba.njit(signature, cache=True, nogil=True, fastmath=_SUMS_IN_ANY_ORDER)
    return cast(Callable[[Function], Function], compiler)


def jitable(function: Function) -> Function:
    """Unchanged for Python. Compiled, it divides without a check, so its loops can be vectorised.

    Numba's cache watches only a kernel's own file: touch that after editing one of these elsewhere.
    """
    return register_jitable(error_model="numpy", fastmath=_SUMS_IN_ANY_ORDER)(function)
