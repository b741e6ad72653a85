"""From whatever strain files a user has to the segments that two detectors share."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs
import numpy as np

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike
from chirpsmith.gw import joining, spans
from chirpsmith.gw.formats.channels import Channel, detector_in, whole_rate
from chirpsmith.gw.locating import StrainFile, locate
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Segment, Series, Strain
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.survey import Holding, Survey, Surveyor

USUAL_PAIR = ("H1", "L1")
HARDWARE_INJECTION = "hardware_injection"
FLAGS = {
    "fails_cat2": ("CBC_CAT2",),
    HARDWARE_INJECTION: ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ"),
}
"""Columns of the events file, each true while one of its quality bits is off."""
_Failures = dict[tuple[str, str], Spans]
"""By detector and quality bit, when it is off."""


def read_strain(
    sources: Iterable[PathLike | Series],
    settings: StrainSettings | None = None,
    surveyor: Surveyor | None = None,
) -> Strain:
    """Coincident segments from files, folders, file lists and `Series`, in any order.

    `H1:path` names the detector of a file that does not. Samples are scanned, not kept.
    """
    settings, surveyor = settings or StrainSettings(), surveyor or Surveyor()
    holdings, failures = _holdings(list(sources), settings, surveyor)
    pair = choose_pair(
        {s.detector for holding in holdings for s in holding.pieces}, settings.detectors
    )
    bits = {bit for _, bit in failures}
    if bits and (unknown := set(settings.require) - bits - set(StrainSettings().require)):
        raise DataError(f"The files have no quality bit {min(unknown)}, only {sorted(bits)}.")
    holdings, whole = _wanted(holdings, pair, settings)
    pieces = [piece for holding in holdings for piece in holding.pieces]
    runs = {name: joining.join(p for p in pieces if p.detector == name) for name in pair}
    flags = {
        column: spans.union(s for d in pair for bit in names for s in failures[d, bit])
        for column, names in FLAGS.items()
        if bits.intersection(names)
    }
    known = settings.known((holding.path for holding in holdings if holding.path), whole)
    cuts = list(settings.cuts(pair, known))  # a bad list is refused before the long scan
    if settings.signals == "cut":
        cuts.append(("in a hardware injection", flags.get(HARDWARE_INJECTION, [])))
    surveys = surveyor.survey(holdings)
    joining.require_one_scale(
        zip(pieces, (pair for s in surveys for pair in s.levels), strict=True)
    )
    gaps = {name: _gaps(name, runs[name], holdings, surveys) for name in pair}
    good, lost = spans.remove([whole], [*_losses(runs, gaps, whole, failures, settings), *cuts])
    if settings.signals == "cut":
        taken = [f"{spans.seconds(lost[cause])} s {cause}" for cause, _ in cuts if cause in lost]
        hooks.notice(
            "Masked in GPS {} to {}: ".format(*whole) + f"{'; '.join(taken) or 'nothing'}."
        )
    checksums = {h.name: s.sha256 for h, s in zip(holdings, surveys, strict=True) if s.sha256}
    segments = list(_segments(good, *runs.values()))
    if segments:  # a search checks each chunk, when its frames are decoded anyway
        segments[0].require_independent()
    return Strain(segments, lost, flags, known, checksums)


def _checked(series: Series) -> Series:
    """A user's own array is held to the same rules as a file."""
    origin = f"The {series.detector} series"
    rate = whole_rate(1 / series.rate if series.rate else 0, origin)
    samples = np.asarray(series.samples) if isinstance(series.samples, list) else series.samples
    if getattr(samples, "ndim", 1) != 1:
        raise DataError(f"{origin} must be a one-dimensional array.")
    return attrs.evolve(series, rate=rate, samples=samples)


def _holdings(
    sources: Sequence[PathLike | Series], settings: StrainSettings, surveyor: Surveyor
) -> tuple[list[Holding], _Failures]:
    holdings = [Holding(None, [_checked(s)]) for s in sources if isinstance(s, Series)]
    failures: _Failures = defaultdict(list)
    files = locate(source for source in sources if not isinstance(source, Series))
    for file, channels in zip(files, surveyor.channels([f.path for f in files]), strict=True):
        pieces, origin = [], str(file.path)
        for detector, channel in _strain_channels(file, channels, settings):
            rate = whole_rate(channel.step, origin)
            pieces.append(Series(detector, channel.start, rate, channel.samples, origin))
            for bit, when in channel.failures.items():
                failures[detector, bit] += when
        holdings.append(Holding(file.path, pieces, settings.channels))
    return holdings, failures


def _wanted(
    holdings: Sequence[Holding], pair: Sequence[str], settings: StrainSettings
) -> tuple[list[Holding], spans.Span]:
    """What there is of these detectors in the time asked for, and that time."""
    held = sorted(s.span for holding in holdings for s in holding.pieces if s.detector in pair)
    extent = [(held[0][0], max(end for _, end in held))]
    start, end = settings.bounds(extent)

    def narrowed(holding: Holding) -> Holding:
        ours = [s for s in holding.pieces if s.detector in pair and start < s.end and s.start < end]
        return attrs.evolve(holding, pieces=ours)

    kept = [holding for holding in map(narrowed, holdings) if holding.pieces]
    if not kept and (settings.start or settings.end):
        raise DataError(
            "The files hold GPS {} to {}, and none of the time asked for.".format(*extent[0])
        )
    return kept, (start, max(start, end))


def _strain_channels(
    file: StrainFile, held: Sequence[Channel], settings: StrainSettings
) -> Iterator[tuple[str, Channel]]:
    """The one channel of each detector in a file that holds its strain."""
    path, stated = file.path, file.detector
    by_detector: dict[str, list[Channel]] = defaultdict(list)
    for channel in held:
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


def choose_pair(
    present: Iterable[str], wanted: Sequence[str], what: str = "Strain is"
) -> Sequence[str]:
    found = sorted(present)
    pair = wanted or (found if len(found) == 2 else USUAL_PAIR)
    if not set(pair) <= set(found):
        raise DataError(
            f"{what} needed from two detectors ({' and '.join(pair)}, or those of "
            f"strain.detectors), and the files hold {', '.join(found) or 'none'}."
        )
    if unused := [detector for detector in found if detector not in pair]:
        hooks.notice(f"Using {' and '.join(pair)}, and not {', '.join(unused)}.")
    return pair


def _gaps(
    detector: str, runs: Sequence[Series], holdings: Sequence[Holding], surveys: Sequence[Survey]
) -> Spans:
    """Those in each piece, and those in any second that only the joining of two makes whole."""
    found, scanned = [], []
    for holding, survey in zip(holdings, surveys, strict=True):
        for piece, gaps in zip(holding.pieces, survey.gaps, strict=True):
            if piece.detector == detector:
                found += gaps
                scanned.append(piece.span)
    starts = [run.span[0] for run in runs]
    for span in spans.subtract(spans.union(run.span for run in runs), spans.union(scanned)):
        found += joining.gaps(runs[bisect_right(starts, span[0]) - 1], span)
    return found


def _losses(
    runs: Mapping[str, list[Series]],
    gaps: Mapping[str, Spans],
    whole: spans.Span,
    failures: _Failures,
    settings: StrainSettings,
) -> Iterator[tuple[str, Spans]]:
    covered = spans.union(series.span for run in runs.values() for series in run)
    for detector, run in runs.items():
        yield f"no {detector} data", spans.subtract(covered, spans.union(s.span for s in run))
    yield "in no file", spans.subtract([whole], covered)
    for detector in runs:
        yield f"{detector} is NaN, zero or constant", gaps[detector]
        for bit in settings.require:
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
        yield Segment(start, end, (first, second))
