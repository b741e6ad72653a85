"""PyCBC's files: banks, single-detector triggers and injections."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import spans
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.sources import REFERENCE_CHIRP_MASS, Table, chirp_mass

MOST_TRIGGERS = 30_000_000
_ROWS_AT_ONCE = 2_000_000
_NEEDED = ("snr", "chisq", "chisq_dof", "coa_phase", "sigmasq", "template_duration")
_INJECTED = ("mass1", "mass2", "distance")

Columns = dict[str, NDArray[Any]]
Distribution = Literal[
    "volume", "distance", "log-distance", "chirp-volume", "chirp-distance", "log-chirp-distance"
]


@attrs.frozen(eq=False)
class Singles:
    """One detector's triggers, in order of `time`. `template` is a row of the bank."""

    searched: spans.Spans
    columns: Columns

    def between(self, start: int, end: int) -> Columns:
        rows = slice(*np.searchsorted(self.columns["time"], [start, end]))
        return {name: column[rows] for name, column in self.columns.items()}


@contextmanager
def _read_as(path: Path, kind: str) -> Iterator[None]:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        yield
    except Exception as error:  # PyCBC's readers raise whatever they meet
        raise DataError(f"Cannot read {path} as PyCBC's {kind}: {error!r}") from error


def read_bank(path: Path) -> Columns:
    """Through PyCBC, so that a bank without hashes gets those that `pycbc_inspiral` gave it."""
    from pycbc.waveform.bank import TemplateBank

    with _read_as(path, "bank"):
        table = TemplateBank(str(path)).table
        spins = {
            n: table[n] if n in table.fieldnames else 0 * table.mass1 for n in ("spin1z", "spin2z")
        }
        return {**{n: np.array(table[n]) for n in ("mass1", "mass2", "template_hash")}, **spins}


def read_triggers(paths: Iterable[Path], bank: Columns, least_snr: float) -> dict[str, Singles]:
    """By detector, from the files of `pycbc_inspiral` or of `pycbc_coinc_mergetrigs`."""
    searched: dict[str, spans.Spans] = defaultdict(list)
    parts: dict[str, list[Columns]] = defaultdict(list)
    count, by_hash = 0, np.argsort(bank["template_hash"])
    for path in paths:
        with open_hdf(path) as file:
            groups = {name: file[name] for name in file if f"{name}/search/end_time" in file}
            if not groups:
                raise DataError(f"{path} holds no PyCBC triggers: it lacks H1/search or the like.")
            for detector, group in groups.items():
                jobs = zip(group["search/start_time"], group["search/end_time"], strict=True)
                searched[detector] += [(math.ceil(start), math.floor(end)) for start, end in jobs]
                for first in range(0, len(group.get("snr", ())), _ROWS_AT_ONCE):
                    rows = slice(first, first + _ROWS_AT_ONCE)
                    columns = _columns(group, rows, path)
                    columns["template"] = _templates(group, rows, bank, by_hash, path)
                    loud = columns["snr"] >= least_snr
                    parts[detector].append({name: c[loud] for name, c in columns.items()})
                    if (count := count + int(loud.sum())) > MOST_TRIGGERS:
                        raise DataError(
                            f"There are over {MOST_TRIGGERS:,} triggers. Give fewer files, or "
                            "raise problem.pycbc.least_snr."
                        )
    if silent := sorted(set(searched) - set(parts)):
        raise DataError(f"The files hold no {silent[0]} triggers.")
    return {
        name: Singles(spans.union(searched[name]), _joined(parts.pop(name))) for name in searched
    }


def _columns(group: Any, rows: slice, path: Path) -> Columns:
    if missing := [name for name in (*_NEEDED, "end_time") if name not in group]:
        raise DataError(f"{path} lacks the trigger column {missing[0]}.")
    if group["end_time"].dtype != np.float64:
        raise DataError(f"{path} stores end_time as {group['end_time'].dtype}, which rounds it.")
    snr = group["snr"][rows]

    def column(name: str) -> NDArray[Any]:
        return group[name][rows] if name in group else np.zeros_like(snr)

    def reduced(name: str, freedom: Any = 1) -> NDArray[Any]:
        """1 where the search did not compute it."""
        value = column(name)
        return np.where((value > 0) & (freedom > 0), value / np.maximum(freedom, 1), 1)

    found = {
        "snr": snr,
        "chisq": reduced("chisq", 2 * column("chisq_dof") - 2),
        "sg_chisq": reduced("sg_chisq"),
        "bank_chisq": reduced("bank_chisq", column("bank_chisq_dof")),
        "auto_chisq": reduced("cont_chisq", column("cont_chisq_dof")),
        "psd_variation": reduced("psd_var_val"),
        "horizon": np.sqrt(column("sigmasq")) / 8,
        "phase": column("coa_phase"),
        "duration": column("template_duration"),
    }
    if broken := [name for name, values in found.items() if not np.isfinite(values).all()]:
        raise DataError(f"{path} holds NaN or infinity in {broken[0]}.")
    return {n: c.astype(np.float32) for n, c in found.items()} | {"time": column("end_time")}


def _templates(
    group: Any, rows: slice, bank: Columns, by_hash: NDArray[np.intp], path: Path
) -> NDArray[np.int32]:
    hashes = bank["template_hash"]
    if "template_hash" in group:
        wanted = group["template_hash"][rows]
        found = by_hash[np.searchsorted(hashes, wanted, sorter=by_hash).clip(0, len(hashes) - 1)]
        agrees = np.array_equal(hashes[found], wanted)
    else:
        found = group["template_id"][rows]
        agrees = len(group["template_boundaries"]) == len(hashes)
    if not agrees:
        raise DataError(
            f"{path} was not made with this bank: it has templates that the bank lacks."
        )
    return found.astype(np.int32)


def _joined(parts: list[Columns]) -> Columns:
    """Jobs that overlap in time report a trigger twice."""
    time, template = (np.concatenate([p[name] for p in parts]) for name in ("time", "template"))
    order = np.lexsort((template, time))
    new = (np.diff(time[order], prepend=0) != 0) | (np.diff(template[order], prepend=-1) != 0)
    return {name: np.concatenate([p[name] for p in parts])[order[new]] for name in parts[0]}


def read_injections(path: Path, distribution: Distribution | None) -> Table:
    """From HDF5 or XML, in order of time, with weights that give a volume in chirp distance."""
    from pycbc.inject import InjectionSet

    with _read_as(path, "injections"):
        injections = InjectionSet(str(path))
        extra = {"volume_weight", "optimal_snr"} & set(getattr(injections.table, "fieldnames", ()))
        table = {
            name: np.array([getattr(row, name) for row in injections.table], float)
            for name in (*_INJECTED, *sorted(extra))
        }
        table["tc"] = np.array([float(time) for time in injections.end_times()])
    if not len(table["tc"]) or not (np.array([table[name] for name in _INJECTED]) > 0).all():
        raise DataError(f"{path} must hold injections, with positive masses and distances.")
    if "volume_weight" not in table:
        table["volume_weight"] = _volumes(table, distribution, path)
    return {name: column[np.argsort(table["tc"])] for name, column in table.items()}


def _volumes(table: Table, distribution: Distribution | None, path: Path) -> NDArray[Any]:
    if distribution is None:
        raise SettingsError(
            f"Set problem.pycbc.distribution to what the injections of {path} are uniform in, "
            "such as chirp-distance or volume."
        )
    ratio = (chirp_mass(table["mass1"], table["mass2"]) / REFERENCE_CHIRP_MASS) ** (5 / 6)
    chirp_distance = table["distance"] / ratio
    drawn = chirp_distance if "chirp" in distribution else table["distance"]
    # With u uniform, each injection stands for 4 pi d^3 (du / dlog d)^-1 times the range of u.
    if distribution.startswith("log"):
        log_width = np.ptp(np.log(drawn))
    else:
        power = 3 if distribution.endswith("volume") else 1
        log_width = np.ptp(drawn**power) / (power * drawn**power)
    return 4 * np.pi * chirp_distance**3 * log_width
