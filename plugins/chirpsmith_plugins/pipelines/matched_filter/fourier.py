"""Inverse FFTs on fixed buffers, through FFTW."""

import platform
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from chirpsmith.caching import cached

_LONGEST_MEASURED = 2**14  # longer transforms are rare, and take seconds to measure


def inverse_plan(rows: int, length: int) -> Any:
    """`execute()` puts the unnormalised inverse of `input_array` in `output_array`."""
    return _plan(rows, length, threading.get_ident())


@lru_cache(maxsize=64)
def _plan(rows: int, length: int, thread: int) -> Any:
    import pyfftw

    def plan(effort: str) -> Any:
        source, target = (pyfftw.zeros_aligned((rows, length), "complex64") for _ in range(2))
        made = pyfftw.FFTW(source, target, direction="FFTW_BACKWARD", flags=[effort])
        source[:] = 0  # measuring leaves its own numbers there
        return made

    def measure(folder: Path) -> None:
        plan("FFTW_MEASURE")
        (folder / "wisdom").write_bytes(pyfftw.export_wisdom()[1])

    if length > _LONGEST_MEASURED:
        return plan("FFTW_ESTIMATE")
    # Measured once and kept, so that every run and worker uses one plan and rounds alike.
    folder = cached("fftw", [rows, length, pyfftw.__version__, platform.machine()], measure)
    pyfftw.import_wisdom((b"", (folder / "wisdom").read_bytes(), b""))
    return plan("FFTW_MEASURE")
