"""Strain in GWF frames, through LALFrame. A frame is compressed whole, so it is read whole."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import attrs

from chirpsmith.errors import DataError
from chirpsmith.gw.formats.channels import Channel, detector_in, failed_bits
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Floats

_TYPE_NAMES = {2: "REAL8", 3: "REAL4", 4: "INT4", 10: "UINT4"}  # by the format's type code
# GWOSC names the bits in a mask's unit. These are its names for frames that leave them out.
_USUAL_BITS = {
    "DQMASK": ["DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3"],
    "INJMASK": ["NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ"],
}


@attrs.frozen
class _FrameSamples:
    path: Path
    modified: int
    """Part of the identity, so that a rewritten file is decoded again."""
    channel: str
    frame: int
    kind: str
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        return _decoded(self)[part].copy()


@attrs.frozen(eq=False)
class FrameChannel(Channel):
    """Plain data throughout, so that it can be kept: to list a frame is to read it."""

    samples: _FrameSamples = attrs.field(kw_only=True)


@lru_cache(maxsize=4)  # a chunk can straddle two frames in each detector
def _decoded(samples: _FrameSamples) -> Floats:
    with _lalframe(samples.path) as lalframe:
        file = lalframe.FrFileOpenURL(str(samples.path))
        read = getattr(lalframe, f"FrFileRead{samples.kind}TimeSeries")
        return read(file, samples.channel, samples.frame).data.data


def read_frames(path: Path) -> list[FrameChannel]:
    with _lalframe(path) as lalframe:
        file = lalframe.FrFileOpenURL(str(path))  # refuses a cut file, on which the rest crashes
        raw = lalframe.FrameUFrFileOpen(str(path), "r")
        names = _channel_names(lalframe, lalframe.FrameUFrTOCRead(raw))
        return [
            channel
            for frame in range(lalframe.FrFileQueryNFrame(file))
            for channel in _channels_of(lalframe, raw, path.absolute(), names, frame)
        ]


def _channels_of(
    lalframe: Any, raw: Any, path: Path, names: list[str], frame: int
) -> list[FrameChannel]:
    began = sum(lalframe.FrameUFrTOCQueryGTimeModf(lalframe.FrameUFrTOCRead(raw), frame))
    channels, failures = [], defaultdict[str | None, dict[str, Spans]](dict)
    for name in names:
        # Each of LALFrame's higher calls would read the samples again, for one fact.
        vector = lalframe.FrameUFrChanRead(raw, name, frame)
        kind = _TYPE_NAMES.get(lalframe.FrameUFrChanVectorQueryType(vector), "")
        length, detector = lalframe.FrameUFrChanVectorQueryNData(vector), detector_in(name[:2])
        samples = _FrameSamples(path, path.stat().st_mtime_ns, name, frame, kind, length)
        start = began + lalframe.FrameUFrChanQueryTimeOffset(vector)
        start += lalframe.FrameUFrChanVectorQueryStartX(vector, 0)
        if bits := _bit_names(name, lalframe.FrameUFrChanVectorQueryUnitY(vector)):
            failures[detector].update(failed_bits(_decoded.__wrapped__(samples), bits, start))
        elif kind.startswith("REAL") and not name.upper().endswith("MASK"):
            step = lalframe.FrameUFrChanVectorQueryDx(vector, 0)
            channels.append(FrameChannel(name, detector, start, step, samples=samples))
    return [attrs.evolve(channel, failures=failures[channel.detector]) for channel in channels]


def _channel_names(lalframe: Any, contents: Any) -> list[str]:
    return [
        getattr(lalframe, f"FrameUFrTOCQuery{kind}Name")(contents, index)
        for kind in ("Proc", "Adc", "Sim")
        for index in range(getattr(lalframe, f"FrameUFrTOCQuery{kind}N")(contents))
    ]


def _bit_names(channel: str, unit: str | None) -> list[str]:
    """Those of a quality mask, in order; none for any other channel."""
    for ending, usual in _USUAL_BITS.items():
        if channel.upper().endswith(ending):
            stated = {int(bit): label for bit, label in re.findall(r"(\d+):(\w+)", unit or "")}
            return [stated.get(bit, "") for bit in range(max(stated, default=-1) + 1)] or usual
    return []


@contextmanager
def _lalframe(path: Path) -> Iterator[Any]:
    """The library, kept from printing, with its failures as errors about `path`."""
    import lal
    import lalframe

    level = lal.GetDebugLevel()
    lal.ClobberDebugLevel(0)
    try:
        yield lalframe
    except (RuntimeError, KeyError) as error:
        raise DataError(f"Cannot read {path} as a frame file; it may be cut short.") from error
    finally:
        lal.ClobberDebugLevel(level)
