"""Strain in GWF frames, through LALFrame. A frame is compressed whole, so it is read whole."""

import re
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

_TYPE_NAMES = {2: "INT4", 34: "UINT4", 10: "REAL4", 11: "REAL8"}  # by LAL's type code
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
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        return _decoded(self)[part].copy()


@lru_cache(maxsize=4)  # a chunk can straddle two frames in each detector
def _decoded(samples: _FrameSamples) -> Floats:
    with _lalframe(samples.path) as lalframe:
        file = lalframe.FrFileOpenURL(str(samples.path))
        return _read(lalframe, file, samples.channel, samples.frame).data.data


def read_frames(path: Path) -> list[Channel]:
    channels = []
    with _lalframe(path) as lalframe:
        raw = lalframe.FrameUFrFileOpen(str(path), "r")
        file = lalframe.FrFileOpenURL(str(path))
        names = _channel_names(lalframe, raw)
        for frame in range(lalframe.FrFileQueryNFrame(file)):
            failures = _failures(lalframe, file, raw, names, frame)
            for name in names:
                kind = _TYPE_NAMES.get(lalframe.FrFileQueryChanType(file, name, frame), "")
                if not kind.startswith("REAL") or name.upper().endswith("MASK"):
                    continue
                axis = _read(lalframe, file, name, frame, "Metadata")
                length = lalframe.FrFileQueryChanVectorLength(file, name, frame)
                samples = _FrameSamples(
                    path.absolute(), path.stat().st_mtime_ns, name, frame, length
                )
                detector = detector_in(name[:2])
                masks = failures.get(detector, {})
                start = float(axis.epoch)
                channels.append(Channel(name, detector, start, axis.deltaT, samples, masks))
    return channels


def _channel_names(lalframe: Any, raw: Any) -> list[str]:
    contents = lalframe.FrameUFrTOCRead(raw)
    return [
        getattr(lalframe, f"FrameUFrTOCQuery{kind}Name")(contents, index)
        for kind in ("Proc", "Adc", "Sim")
        for index in range(getattr(lalframe, f"FrameUFrTOCQuery{kind}N")(contents))
    ]


def _failures(
    lalframe: Any, file: Any, raw: Any, names: list[str], frame: int
) -> dict[str | None, dict[str, Spans]]:
    """By detector, when each quality bit is off."""
    failures: dict[str | None, dict[str, Spans]] = {}
    for name in names:
        for ending, usual in _USUAL_BITS.items():
            if name.upper().endswith(ending):
                unit = lalframe.FrameUFrChanVectorQueryUnitY(
                    lalframe.FrameUFrChanRead(raw, name, frame)
                )
                stated = {int(bit): label for bit, label in re.findall(r"(\d+):(\w+)", unit or "")}
                bits = [stated.get(bit, "") for bit in range(max(stated, default=-1) + 1)]
                mask = _read(lalframe, file, name, frame)
                found = failed_bits(mask.data.data, bits or usual, float(mask.epoch))
                failures.setdefault(detector_in(name[:2]), {}).update(found)
    return failures


def _read(lalframe: Any, file: Any, name: str, frame: int, suffix: str = "") -> Any:
    kind = _TYPE_NAMES[lalframe.FrFileQueryChanType(file, name, frame)]
    return getattr(lalframe, f"FrFileRead{kind}TimeSeries{suffix}")(file, name, frame)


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
