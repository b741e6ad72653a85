"""Trigger features that users add, through the hook `chirpsmith_trigger_features`."""

import hashlib
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith import hooks
from chirpsmith.caching import package_key
from chirpsmith.errors import PluginError
from chirpsmith.gw.coincidences import Features
from chirpsmith.gw.strain import Floats

if TYPE_CHECKING:
    from chirpsmith.gw.conditioning import Whitened


@attrs.frozen(eq=False)
class Rows:
    """One chunk's coincidences, slid and unslid alike."""

    features: Features
    """The search's own."""
    times: Floats
    """Shaped (rows, 2): the merger's GPS time in each detector. In a slide they are far apart."""
    whitened: "Whitened"

    def samples(self, detector: int) -> NDArray[np.intp]:
        """Each row's index into `whitened.strain[detector]`."""
        offsets = (self.times[:, detector] - self.whitened.start) * self.whitened.rate
        return offsets.astype(np.intp).clip(0, self.whitened.strain.shape[1] - 1)


@attrs.frozen
class Feature:
    name: str
    meaning: str
    """What a language model is told about it."""
    compute: Callable[[Rows], ArrayLike]
    """One finite number a row. It must not reveal the times, which tell slides from signals."""
    version: int = 1
    """Raise it when the values change for a reason that `compute`'s own text does not show."""

    @property
    def key(self) -> str:
        """What a run must keep to."""
        return f"{self.name} {self.version} {source_key(self.compute)}"

    @property
    def stored_key(self) -> list[object]:
        """What stored values must keep to, which includes whatever `compute` may call."""
        return [self.key, *package_key(self.compute)]


def source_key(thing: Any) -> str:
    """Changes with the code of a function or class, as far as Python can show it."""
    try:
        text = inspect.getsource(thing)
    except (OSError, TypeError):  # typed at a prompt, or no plain function
        code = getattr(thing, "__code__", None)
        plain = code and [each for each in code.co_consts if not inspect.iscode(each)]
        text = repr(code and (code.co_code, code.co_names, plain))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def added_features(taken: Collection[str] = ()) -> tuple[Feature, ...]:
    """What the listeners offer, in order of name."""
    added: dict[str, Feature] = {}
    for feature in (f for offer in hooks.events().chirpsmith_trigger_features() for f in offer):
        if not isinstance(feature, Feature):
            raise PluginError(f"chirpsmith_trigger_features must give Features, not {feature!r}.")
        if not feature.name.isidentifier() or feature.name in added or feature.name in taken:
            raise PluginError(f"The feature name {feature.name!r} is taken, or is no plain name.")
        added[feature.name] = feature
    return tuple(added[name] for name in sorted(added))


def with_added(features: Sequence[Feature], rows: Rows) -> Features:
    """The search's own columns, and one more for each feature."""
    table, count = dict(rows.features), len(rows.times)
    for feature in features:
        try:
            column = np.asarray(feature.compute(rows) if count else [], np.float32)
        except Exception as error:
            raise PluginError(f"The feature {feature.name!r} failed: {error!r}") from error
        if column.shape != (count,) or not np.isfinite(column).all():
            raise PluginError(
                f"The feature {feature.name!r} must give a finite number for each of {count} rows."
            )
        table[feature.name] = column
    return table
