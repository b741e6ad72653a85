"""Programs that rank coincidences: `rank(f) -> one number a row`, for a table `f` of features."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import ProgramError

Arrays = Mapping[str, NDArray[Any]]

FUNCTIONS = ("rank",)
DRIVER = f"{__name__}:drive"
ROWS_PER_CALL = 500_000


def drive(function: Callable[..., Any], inputs: Arrays) -> Arrays:
    """Call a program, inside the sandbox."""
    return {"stat": np.asarray(function(dict(inputs)))}


def stat_from(outputs: Arrays, rows: int) -> NDArray[np.float64]:
    """What `drive` returned, checked outside the sandbox."""
    stat = outputs.get("stat", np.empty(()))
    if stat.shape != (rows,) or stat.dtype.kind == "c":
        raise ProgramError(
            f"rank must return one real number for each of the {rows} rows, "
            f"not {stat.dtype} of shape {stat.shape}."
        )
    if not np.isfinite(stat).all():
        raise ProgramError("rank must return finite numbers, and gave NaN or infinity.")
    return stat.astype(np.float64)
