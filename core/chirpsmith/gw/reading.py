"""From whatever strain files a user has to the segments that two detectors share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from attrs import field, frozen

from chirpsmith import hooks
from chirpsmith.config import doc
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike
from chirpsmith.gw import joining, spans
from chirpsmith.gw.formats import read_channels
from chirpsmith.gw.formats.channels import Channel, detector_in, whole_rate
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Segment, Series, Strain

USUAL_PAIR = ("H1", "L1")
FLAGS = {
    "fails_cat2": ("CBC_CAT2",),
    "hardware_injection": ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ"),
}
"""Columns of the events file, each true while one of its quality bits is off."""
_SUFFIXES = (".hdf5", ".hdf", ".h5", ".gwf", ".txt", ".txt.gz")


@frozen
class StrainSettings:
    detectors: tuple[str, ...] = field(
        default=(), metadata=doc("The two detectors to use; H1 and L1 where there are more.")
    )
    channels: tuple[str, ...] = field(
        default=(), metadata=doc("The channels to read, where a file has several candidates.")
    )
    require: tuple[str, ...] = field(
        default=("DATA", "CBC_CAT1"),
        metadata=doc("The quality bits that analysed time must pass, where files have masks."),
    )

    def __attrs_post_init__(self) -> None:
        if self.detectors and not len(self.detectors) == len(set(self.detectors)) == 2:
            raise ValueError("detectors must name two detectors, such as H1,V1")


def read_strain(
    sources: Iterable[PathLike | Series], settings: StrainSettings | None = None
) -> Strain:
    """Coincident segments from files, folders of files and `Series`, in any order.

    `H1:path` names the detector of a file that does not. Samples are scanned, not kept.
    """
    settings = settings or StrainSettings()
    pieces: dict[str, list[Series]] = defaultdict(list)
    failures: dict[tuple[str, str], Spans] = defaultdict(list)
    for series, failed in _pieces(sources, settings):
        pieces[series.detector].append(series)
        for bit, when in failed.items():
            failures[series.detector, bit] += when
    pair = _pair(pieces, settings.detectors)
    bits = {bit for _, bit in failures}
    if bits and (unknown := set(settings.require) - bits - set(StrainSettings().require)):
        raise DataError(f"The files have no quality bit {min(unknown)}, only {sorted(bits)}.")
    runs = {detector: joining.join(pieces[detector]) for detector in pair}
    good = spans.union(series.span for detector in pair for series in runs[detector])
    lost = {}
    for cause, when in _losses(runs, good, failures, settings.require):
        if taken := spans.intersect(good, spans.union(when)):
            lost[cause], good = taken, spans.subtract(good, taken)
    flags = {
        column: spans.union(s for d in pair for bit in names for s in failures[d, bit])
        for column, names in FLAGS.items()
        if bits.intersection(names)
    }
    return Strain(list(_segments(good, *runs.values())), lost, flags)


def _pieces(
    sources: Iterable[PathLike | Series], settings: StrainSettings
) -> Iterator[tuple[Series, Mapping[str, Spans]]]:
    for source in sources:
        if isinstance(source, Series):
            yield source, {}
            continue
        named = re.fullmatch(r"([A-Z]\d):(.+)", str(source))
        stated = named[1] if named and not Path(source).exists() else None
        given = Path(named[2] if named and stated else source)
        inside = sorted(given.glob("[!.]*")) if given.is_dir() else None
        for path in [given] if inside is None else [p for p in inside if _is_strain_name(p)]:
            for detector, channel in _strain_channels(path, stated, settings):
                rate = whole_rate(channel.step, str(path))
                series = Series(detector, channel.start, rate, channel.samples, str(path))
                yield series, channel.failures


def _is_strain_name(path: Path) -> bool:
    return path.name.endswith(_SUFFIXES)


def _strain_channels(
    path: Path, stated: str | None, settings: StrainSettings
) -> Iterator[tuple[str, Channel]]:
    """The one channel of each detector in a file that holds its strain."""
    by_detector: dict[str, list[Channel]] = defaultdict(list)
    for channel in read_channels(path):
        detector = channel.detector or stated or detector_in(path.name.upper())
        if detector is None:
            raise DataError(f"{path} does not say which detector it is from; pass it as H1:{path}.")
        if stated in (None, detector) and len(channel.samples):
            by_detector[detector].append(channel)
    if not by_detector:
        raise DataError(f"{path} holds no {stated or 'strain'} samples.")
    for detector, channels in by_detector.items():
        if settings.detectors and detector not in settings.detectors:
            continue
        names = {channel.name for channel in channels}
        wanted = {name for name in settings.channels if detector_in(name) in (detector, None)}
        strain_like = {name for name in names if "STRAIN" in name.upper()}
        chosen = names & wanted if wanted else strain_like or names
        if len(chosen) != 1:
            raise DataError(
                f"{path} has these {detector} channels: {', '.join(sorted(names))}. "
                "Name one of them with --set strain.channels=NAME."
            )
        yield from ((detector, channel) for channel in channels if channel.name in chosen)


def _pair(present: Iterable[str], wanted: Sequence[str]) -> Sequence[str]:
    found = sorted(present)
    pair = wanted or (found if len(found) == 2 else USUAL_PAIR)
    if not set(pair) <= set(found):
        raise DataError(
            f"Strain is needed from two detectors ({' and '.join(pair)}, or those of "
            f"strain.detectors), and the files hold {', '.join(found) or 'none'}."
        )
    if unused := [detector for detector in found if detector not in pair]:
        hooks.notice(f"Using {' and '.join(pair)}, and not {', '.join(unused)}.")
    return pair


def _losses(
    runs: Mapping[str, list[Series]],
    covered: Spans,
    failures: Mapping[tuple[str, str], Spans],
    required: Sequence[str],
) -> Iterator[tuple[str, Spans]]:
    for detector, run in runs.items():
        yield f"no {detector} data", spans.subtract(covered, spans.union(s.span for s in run))
    for detector, run in runs.items():
        yield f"{detector} is NaN, zero or constant", [g for s in run for g in joining.gaps(s)]
        for bit in required:
            yield f"{detector} fails {bit}", failures.get((detector, bit), [])


def _segments(good: Spans, firsts: list[Series], seconds: list[Series]) -> Iterator[Segment]:
    # A change of sample rate ends a series, and so a segment, without any gap.
    edges = np.unique([*good, *(series.span for series in [*firsts, *seconds])])
    usable = spans.contains(good, edges[:-1])
    starts, ends = edges[:-1][usable], edges[1:][usable]
    holders = [
        [run[i - 1] for i in np.searchsorted([s.span[0] for s in run], starts, side="right")]
        for run in (firsts, seconds)
    ]
    for start, end, first, second in zip(starts.tolist(), ends.tolist(), *holders, strict=True):
        if np.array_equal(first.read(start, start + 1), second.read(start, start + 1)):
            raise DataError(
                f"{first.detector} ({first.origin}) and {second.detector} ({second.origin}) hold "
                f"the same samples at GPS {start}. Two detectors' noise must be independent."
            )
        yield Segment(start, end, (first, second))
