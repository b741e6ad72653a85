"""Messages across the sandbox's wall: a JSON header, then plain arrays. Never a pickle."""

import json
import math
import socket
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from chirpsmith.discovery.tasks import Arrays

MAX_HEADER_BYTES = 2**22
NUMERIC_KINDS = "biufc"


def send(channel: socket.socket, header: Mapping[str, Any], arrays: Arrays | None = None) -> None:
    plain = {name: np.asarray(array, order="C") for name, array in (arrays or {}).items()}
    for name, array in plain.items():
        if array.dtype.kind not in NUMERIC_KINDS:
            raise TypeError(f"{name} must be numeric, not {array.dtype}")
    layout = [(name, array.dtype.str, array.shape) for name, array in plain.items()]
    text = json.dumps([header, layout]).encode()
    channel.sendall(len(text).to_bytes(4) + text)
    for array in plain.values():
        if array.size:
            channel.sendall(array.reshape(-1).view(np.uint8).data)


def receive(
    channel: socket.socket, max_bytes: float = math.inf, deadline: float | None = None
) -> tuple[dict[str, Any], Arrays]:
    """One message, by `deadline` on the monotonic clock.

    The sender is not trusted: a bad message raises `ValueError`, and a short one `EOFError`.
    """

    def read(size: int, limit: float) -> Any:
        if size > limit:
            raise ValueError("it is larger than the limit")
        buffer = np.empty(size, np.uint8)
        rest = buffer.data
        while rest:
            if deadline is not None:
                channel.settimeout(max(deadline - time.monotonic(), 1e-6))
            count = channel.recv_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return buffer

    arrays = {}
    try:
        length = int.from_bytes(read(4, 4))
        header, layout = json.loads(read(length, MAX_HEADER_BYTES).tobytes())
        for name, code, shape in layout:
            dtype = np.dtype(str(code))
            if dtype.kind not in NUMERIC_KINDS:
                raise ValueError(f"{dtype} is not numeric")
            raw = read(math.prod(map(int, shape)) * dtype.itemsize, max_bytes)
            arrays[str(name)] = raw.view(dtype).reshape(shape)
            max_bytes -= raw.size
        return dict(header), arrays
    except (TypeError, SyntaxError, OverflowError, RecursionError) as error:
        raise ValueError("it is malformed") from error
