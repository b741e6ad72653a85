"""Errors that a user can act on. The command line prints them without a traceback."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ChirpsmithError(Exception):
    """The base of every error that names its own cause."""


class SettingsError(ChirpsmithError):
    """A setting or plugin name is unknown, or a value is not allowed."""


class PluginError(ChirpsmithError):
    """An installed plugin cannot be imported, or breaks its protocol."""


class DataError(ChirpsmithError):
    """A file is missing, damaged or unfit for the job."""


class BackendError(ChirpsmithError):
    """A language model cannot be reached. The run stops, and can be resumed."""


class ClusterError(ChirpsmithError):
    """A Dask scheduler cannot be reached, or its workers cannot do the work."""


class ProgramError(ChirpsmithError):
    """A program crashed, or its output is malformed."""


class ProgramTimeoutError(ProgramError):
    """A program ran past its time limit."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> SettingsError:
    """The error for a misspelt `name`, with the nearest of the `known` ones."""
    choices = sorted(known)
    nearest = " or ".join(map(repr, get_close_matches(name, choices)))
    guess = f" Did you mean {nearest}?" if nearest else ""
    return SettingsError(f"Unknown {what} {name!r}.{guess} Known: {', '.join(choices) or 'none'}.")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Round a call of what the user chose, which may not fit the job."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise PluginError(f"{culprit} failed, and may not suit this job: {error!r}") from error


@contextmanager
def naming_a_full_disk(path: os.PathLike[str]) -> Iterator[None]:
    """The system's error for a write that finds no room does not say where that was."""
    try:
        yield
    except OSError as error:
        # NumPy gives no number, but "800 requested and 96 written".
        number = errno.ENOSPC if " requested and " in str(error) else error.errno
        if number is None or number not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DataError(f"Cannot write {path}: {os.strerror(number)}.") from error
