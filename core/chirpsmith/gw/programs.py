"""Programs in the Evo-MCTS paper's signature: their input, their call and their file header.

`pipeline(strain_h1, strain_l1, times) -> (peak_times, peak_heights, peak_deltat)`
"""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import tomli_w
from attrs import field, frozen
from numpy.typing import NDArray

from chirpsmith.config import doc
from chirpsmith.errors import DataError, ProgramError
from chirpsmith.gw import filters
from chirpsmith.gw.conditioning import Conditioning, Whitened
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import CORE_COLUMNS, Triggers

Arrays = Mapping[str, NDArray[Any]]

FUNCTIONS = ("pipeline", "pipeline_v2", "pipeline_v1")
DRIVER = f"{__name__}:drive"
RAW_RATE = 2048
HEADER_VERSION = 1
_RAW_MARGIN_SECONDS = 4  # for the resampling, and for the program's own whitening
_HEADER = re.compile(r"^# /// chirpsmith\s*\n((?:#.*\n)*?)# ///\s*$", re.MULTILINE)


@frozen
class ProgramInput:
    """What a program is given."""

    input: Literal["whitened", "raw"] = field(
        default="whitened", metadata=doc("Whitened strain, or the paper's raw strain at 2048 Hz.")
    )
    conditioning: Conditioning = Conditioning()

    @property
    def rate(self) -> int:
        return RAW_RATE if self.input == "raw" else self.conditioning.rate

    @property
    def chunking(self) -> Chunking:
        usual = self.conditioning.chunking
        if self.input == "raw":
            return Chunking(usual.longest, usual.shortest + 2, _RAW_MARGIN_SECONDS)
        return usual

    def prepare(self, segment: Segment) -> Whitened:
        """A chunk as the program sees it. Raw strain is float64, and is not gated."""
        if self.input == "whitened":
            return self.conditioning.whiten(segment)
        pairs = enumerate(segment.series)
        raw: Any = np.stack([filters.resample(segment.read(i), s.rate, RAW_RATE) for i, s in pairs])
        start = segment.start + filters.RESAMPLING_SECONDS // 2
        return Whitened(raw, start, RAW_RATE, segment.detectors, gates=[])


def call_inputs(strain: NDArray[Any], rate: int, rng: np.random.Generator) -> Arrays:
    """The driver's inputs. `times` will start at a random second, which tells a program nothing."""
    origin = rng.integers(2**30, 2**31)
    return {"strain": strain, "rate": np.array(rate), "origin": np.array(origin)}


def drive(function: Callable[..., Any], inputs: Arrays) -> Arrays:
    """Call a program, inside the sandbox. Times come back in seconds from the first sample."""
    strain, rate, origin = inputs["strain"], int(inputs["rate"]), int(inputs["origin"])
    end = origin + strain.shape[1] / rate
    returned = function(strain[0], strain[1], np.arange(origin, end, 1 / rate))
    if not isinstance(returned, tuple | list | np.ndarray) or len(returned) != 3:
        raise ProgramError("The program must return (peak_times, peak_heights, peak_deltat).")
    times, heights, widths = returned
    triggers = Triggers(times, heights, widths if np.ndim(widths) else [widths] * np.size(times))
    if len(triggers) and not ((triggers.time >= origin) & (triggers.time <= end)).any():
        raise ProgramError("peak_times must be on the clock of `times`, which does not start at 0.")
    return triggers.columns() | {"time": triggers.time - origin}


def triggers_from(outputs: Arrays, start: int) -> Triggers:
    """What `drive` returned, checked again outside the sandbox, for strain from GPS `start`."""
    if set(outputs) != set(CORE_COLUMNS):
        raise ProgramError("The program's output is malformed.")
    relative = Triggers.from_columns(outputs)
    return Triggers(relative.time + start, relative.stat, relative.var)


def with_header(source: str, facts: Mapping[str, Any]) -> str:
    """`source` under a comment block of TOML that says how to run it."""
    lines = tomli_w.dumps(_without_nulls({"format_version": HEADER_VERSION, **facts})).split("\n")[
        :-1
    ]
    block = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return f"# /// chirpsmith\n{block}# ///\n{source.strip()}\n"


def _without_nulls(value: Any) -> Any:
    """TOML has no null, and settings read an empty value as one."""
    if isinstance(value, Mapping):
        return {key: _without_nulls(inner) for key, inner in value.items()}
    return "" if value is None else value


def read_header(source: str, origin: str) -> dict[str, Any]:
    """The facts in a program's header; none for a program without one."""
    found = _HEADER.search(source)
    try:
        facts = tomllib.loads(re.sub(r"(?m)^# ?", "", found[1])) if found else {}
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"The header of {origin} is not valid TOML: {error}") from error
    if facts.get("format_version", HEADER_VERSION) != HEADER_VERSION:
        raise DataError(f"{origin} was written by a later release of Chirpsmith.")
    return facts
