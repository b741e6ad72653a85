"""Short stretches of strain, laid over noise as it is read."""

from collections.abc import Sequence

import attrs
import numpy as np

from chirpsmith.gw.strain import Floats, Samples


@attrs.frozen(eq=False)
class Transient:
    first: int
    """The index of its first sample in the segment."""
    samples: Floats


def add_transients(strain: Floats, first: int, transients: Sequence[Transient]) -> Floats:
    """Add to `strain`, in place, what falls in it; it starts at index `first` of the segment."""
    for transient in transients:
        offset = transient.first - first
        begin, end = max(offset, 0), min(offset + len(transient.samples), len(strain))
        if begin < end:
            strain[begin:end] += transient.samples[begin - offset : end - offset]
    return strain


@attrs.frozen(eq=False)
class Overlay:
    """The samples of `base`, with transients added."""

    base: Samples
    transients: Sequence[Transient]

    def __len__(self) -> int:
        return len(self.base)

    def __getitem__(self, part: slice) -> Floats:
        strain = np.asarray(self.base[part], np.float64)
        return add_transients(strain, part.indices(len(self))[0], self.transients)
