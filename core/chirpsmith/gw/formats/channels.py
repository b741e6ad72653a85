"""What every reader gives: named series, with the quality masks that came with them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.strain import Samples

_DETECTOR = re.compile(r"(?<![A-Za-z0-9])(H1|H2|L1|V1|K1|G1|I1)(?![A-Za-z0-9])")


@attrs.frozen(eq=False)
class Channel:
    name: str
    detector: str | None
    """None where the file does not say."""
    start: float
    step: float
    samples: Samples
    failures: Mapping[str, spans.Spans] = attrs.field(factory=dict)
    """For each named quality bit, when it is off."""


def detector_in(text: str) -> str | None:
    """The detector that a name mentions, if it mentions just one."""
    found = set(_DETECTOR.findall(text))
    return found.pop() if len(found) == 1 else None


def failed_bits(mask: NDArray[Any], names: Sequence[str], start: float) -> dict[str, spans.Spans]:
    """When each bit of a 1 Hz mask is off. `names` are in order of bit."""
    bits = np.nan_to_num(mask).astype(np.int64)
    return {name: spans.where(bits >> bit & 1 == 0, int(start)) for bit, name in enumerate(names)}


def whole_rate(step: float, origin: str) -> int:
    """The sample rate in Hz, freed of the rounding in a stored time step."""
    rate = 1 / step if step > 0 else math.nan
    if not (1023.9 < rate < 32768.1 and math.isclose(rate, round(rate), rel_tol=1e-6)):
        raise DataError(
            f"{origin} is sampled at {rate:.8g} Hz; the rate must be a whole number "
            "from 1024 to 32768."
        )
    return round(rate)
