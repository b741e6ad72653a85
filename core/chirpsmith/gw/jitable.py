"""Plain functions that Numba kernels may call too."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def jitable(function: Function) -> Function:
    """Unchanged for Python. Compiled, it divides without a check, so its loops can be vectorised.

    Numba's cache watches only a kernel's own file: touch that after editing one of these elsewhere.
    """
    options = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    return register_jitable(**options)(function)
