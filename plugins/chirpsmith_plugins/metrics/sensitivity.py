"""The `sensitivity` metric."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Score
from chirpsmith.gw.datasets import MONTH_SECONDS, Findings, Truth
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.metrics import units
from chirpsmith_plugins.metrics.contest import Contest, Outcome
from chirpsmith_plugins.metrics.units import radius

FEWEST_BACKGROUND_EVENTS = 10
GATE_SNR = 15.0
CHIRP_MASS_EDGES = (0.0, 15.0, 25.0, math.inf)
_RANGE_POINTS = 16
_PORTRAYED = 20
_SNR_EDGES = (5, 8, 11, 15, 25, 100)


def far_range(background_seconds: float) -> tuple[float, float]:
    """False alarms a month: 4 to 1000, or at least a decade from where there are 10 events."""
    reached = FEWEST_BACKGROUND_EVENTS * MONTH_SECONDS / background_seconds
    unit = 10.0 ** (math.floor(math.log10(reached)) - 1)  # round up to two digits
    low = max(units.PAPER_RANGE[0], math.ceil(reached / unit - 1e-9) * unit)
    return low, max(units.PAPER_RANGE[1], 10 * low)


@frozen
class Sensitivity:
    """Sensitive volume less chance, averaged over log false-alarm rate, as a radius in Mpc."""

    far: tuple[float, ...] = field(
        default=(),
        validator=units.positive_rates,
        metadata=doc("The false alarms a month at which to give distances.", free=True),
    )
    resamples: int = field(
        default=200, validator=within(20, 10_000), metadata=doc("Bootstrap draws, for the errors.")
    )

    def score(self, output: Findings, truth: Truth) -> Score:
        contest = Contest.of(output, truth)
        seconds = contest.background.seconds
        low, high = far_range(seconds)
        reported = units.rates_to_report(self.far, seconds, low, high)
        rates = np.array([*np.geomspace(low, high, _RANGE_POINTS), *reported])
        point = contest.outcome(rates)
        draws = list(contest.resampled(rates, self.resamples))
        volumes = np.array([outcome.volume for outcome, _ in draws])
        fitnesses = radius(volumes[:, :_RANGE_POINTS].mean(axis=1))
        errors = radius(volumes).std(axis=0, ddof=1)

        def listed(values: Floats) -> list[Any]:
            return units.reachable(values[_RANGE_POINTS:], reported, seconds)

        loud = contest.injections.table.get("optimal_snr", np.zeros(len(contest.hits))) >= GATE_SNR
        strictest, loosest = point.thresholds[0], point.thresholds[_RANGE_POINTS - 1]
        return Score(
            fitness=radius(point.volume[:_RANGE_POINTS].mean()),
            error=fitnesses.std(ddof=1),
            unit="Mpc (chirp distance)" if contest.injections.weighted else "Mpc",
            details={
                "far_range_per_month": [low, high],
                "far_per_month": reported,
                "distance_mpc": listed(radius(point.volume)),
                "distance_error_mpc": listed(errors),
                "distance_with_chance_mpc": listed(radius(point.found_volume)),
                "curve": {
                    "far_per_month": rates[:_RANGE_POINTS].tolist(),
                    "distance_mpc": radius(point.volume[:_RANGE_POINTS]).tolist(),
                    "distance_error_mpc": errors[:_RANGE_POINTS].tolist(),
                },
                "background_seconds": seconds,
                **_sample_sizes(contest, point),
                "by_chirp_mass": _by_mass(contest, point, draws),
            },
            feedback=" ".join(filter(None, [_feedback(contest, point), _portraits(output, point)])),
            replicates=tuple(fitnesses.tolist()),
            solved=tuple(np.flatnonzero(loud & (contest.hits > loosest)).tolist()),
            secured=tuple(np.flatnonzero(loud & (contest.hits > strictest)).tolist()),
        )


def _found_share(contest: Contest, outcome: Outcome) -> Floats:
    """For each injection, the share of the range of rates over which it is found."""
    return (contest.hits > outcome.thresholds[:_RANGE_POINTS, None]).mean(axis=0)


def _sample_sizes(contest: Contest, point: Outcome) -> dict[str, float]:
    share = _found_share(contest, point)
    weights = share * contest.volumes
    total = weights.sum()
    return {
        "injections": len(share),
        "found": float(share.sum()),
        "effective_found": float(total**2 / (weights @ weights)) if total else 0.0,
        "largest_weight_share": float(weights.max() / total) if total else 0.0,
    }


def _by_mass(
    contest: Contest, point: Outcome, draws: list[tuple[Outcome, Floats]]
) -> list[dict[str, Any]]:
    masses = contest.injections.chirp_masses
    bins = np.array([(masses >= low) & (masses < high) for low, high in pairwise(CHIRP_MASS_EDGES)])
    prior = contest.injections.table.get("mass_weight", np.ones(len(masses)))

    def distances(outcome: Outcome, counts: Floats) -> Floats:
        net = _found_share(contest, outcome) - outcome.chance[:_RANGE_POINTS].mean()
        population = np.maximum(bins @ (counts * prior), 1e-300)
        return radius(bins @ (counts * net * contest.volumes) / population)

    values = distances(point, np.ones(len(masses)))
    errors = np.std([distances(*draw) for draw in draws], axis=0, ddof=1)
    return [
        {
            "chirp_mass": [float(masses[inside].min()), float(masses[inside].max())],
            "distance_mpc": float(value),
            "distance_error_mpc": float(error),
        }
        for inside, value, error in zip(bins, values, errors, strict=True)
        if inside.any()
    ]


def _feedback(contest: Contest, point: Outcome) -> str:
    share, table = _found_share(contest, point), contest.injections.table
    parts = []

    def found_by(name: str, values: Floats, edges: tuple[float, ...]) -> None:
        groups = {(a, b): share[(values >= a) & (values < b)] for a, b in pairwise(edges)}
        listed = [f"{a:g}-{b:g}: {g.mean():.0%}" for (a, b), g in groups.items() if len(g)]
        parts.append(f"Signals found, by {name}: {', '.join(listed)}.")

    if "optimal_snr" in table:
        found_by("network SNR", table["optimal_snr"], _SNR_EDGES)
    found_by("chirp mass", contest.injections.chirp_masses, CHIRP_MASS_EDGES)
    strictest, loosest = point.thresholds[0], point.thresholds[_RANGE_POINTS - 1]
    if math.isinf(loosest):
        parts.append("It reports fewer false alarms than are allowed; quieter triggers may help.")
    else:
        parts.append(f"False alarms set thresholds from {loosest:.4g} to {strictest:.4g}.")
    return " ".join(parts)


def _portraits(output: Findings, point: Outcome) -> str:
    """What the loudest false alarms, and the signals that just fail to beat them, look like."""
    if not output.traits or output.background is None:
        return ""
    threshold, stat = point.thresholds[0], output.foreground.stat
    missed = np.flatnonzero(stat <= threshold)
    groups = {
        "loudest false alarms": ("background", np.argsort(-output.background.stat)),
        "nearest misses among the signals": ("foreground", missed[np.argsort(-stat[missed])]),
    }
    parts = []
    for title, (side, rows) in groups.items():
        if len(rows := rows[:_PORTRAYED]):
            medians = [f"{n} {np.median(v[rows]):.3g}" for n, v in output.traits[side].items()]
            parts.append(f"Medians of the {len(rows)} {title}: {', '.join(medians)}.")
    return " ".join(parts)
