"""How Numba kernels are compiled, once for each installation."""

import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from chirpsmith.caching import cached, code_key
from chirpsmith.caching.keys import digest

Function = TypeVar("Function", bound=Callable[..., Any])

# With these, LLVM may fold `np.isfinite` to true, so test for NaN outside a kernel.
_SUMS_IN_ANY_ORDER = {"reassoc", "contract", "nsz"}
_USERS_FOLDER = numba.config.CACHE_DIR


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile at import, serially: the sandbox forks later, and threads do not survive that."""

    def compiled(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, fastmath=_SUMS_IN_ANY_ORDER)(function)
        numba.config.CACHE_DIR = str(_compiled_folder(Path(inspect.getfile(function)).parent))
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = _USERS_FOLDER
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compiled


def jitable(function: Function) -> Function:
    """Unchanged for Python. Compiled, it divides without a check, so its loops can be vectorised.

    It belongs in the same folder as the kernels that call it.
    """
    return register_jitable(error_model="numpy", fastmath=_SUMS_IN_ANY_ORDER)(function)


@cache
def _compiled_folder(package: Path) -> Path:
    """Named after all of `package`: Numba watches only a kernel's own file, not what it calls."""
    key = code_key([__file__, *sorted(package.glob("*.py"))])
    if _USERS_FOLDER or os.access(package, os.W_OK):
        return Path(_USERS_FOLDER or package / "__pycache__") / f"kernels-{digest(key)}"
    return cached("kernels", key, lambda folder: None)
