"""Sitting out a provider's bad minutes, so that they cost no candidate."""

import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from chirpsmith import hooks
from chirpsmith.errors import BackendError

T = TypeVar("T")

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60.0
_LONGEST_REQUESTED_SECONDS = 600.0
_PASSING_STATUSES = (200, 408, 409, 429)  # a stream that fails part-way began with 200


class OutageError(BackendError):
    """A failure that may pass. `pause` is how long the server asks us to wait, in seconds."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


def backend_error(message: str, response: Any) -> BackendError:
    """The error for an HTTP `response`, or for none: an `OutageError` if it may pass."""
    if response is None:
        return OutageError(message)
    status, headers = response.status_code, response.headers
    web_page = status == 200 and "html" in headers.get("content-type", "")
    if web_page or (status < 500 and status not in _PASSING_STATUSES):
        return BackendError(message)
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if 0 <= (pause := unit * float(headers[name])) < math.inf:
                return OutageError(message, min(pause, _LONGEST_REQUESTED_SECONDS))
    return OutageError(message)


def patiently(attempt: Callable[[], T], retries: int) -> T:
    """`attempt()`, made again after each `OutageError`, with pauses that double."""
    pause = FIRST_PAUSE_SECONDS
    for _ in range(retries):
        try:
            return attempt()
        except OutageError as outage:
            # Scattered, so that calls which failed together do not return together.
            seconds = pause * random.uniform(0.75, 1) if outage.pause is None else outage.pause
            hooks.notice(f"{outage} Trying again in {seconds:.0f} s.")
            time.sleep(seconds)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    try:
        return attempt()
    except OutageError as outage:
        raise BackendError(f"{outage} No work is lost: the same command resumes.") from None
