"""Pictures of a posterior."""

import corner
import numpy as np
from matplotlib.figure import Figure

from chirpsmith.gw.filters import ramp
from chirpsmith.gw.sources import chirp_time
from chirpsmith_plugins.inference.posterior import Posterior

LABELS = {
    "chirp_mass": r"Chirp mass ($M_\odot$)",
    "mass_ratio": "Mass ratio",
    "chi_eff": "Effective spin",
    "distance": "Distance (Mpc)",
    "inclination": "Inclination",
    "ra": "Right ascension",
    "dec": "Declination",
}
_DRAWS = 300
_SHOWN_HZ = (300.0, 350.0)  # the picture fades out over this band


def _title(posterior: Posterior) -> str:
    gps, name = posterior.likelihood.observation.gps, posterior.waveform["name"]
    return f"GPS {gps:.2f}: {posterior.method}, {name}" + ", UNCONVERGED" * bool(posterior.faults)


def corner_figure(posterior: Posterior) -> Figure:
    """Contours hold 50% and 90%; the lines mark the median and the 90% interval."""
    table = np.column_stack([posterior.samples[name] for name in LABELS])
    # An untrustworthy posterior may be one point, which has no range of its own.
    limits = np.quantile(table, [0.001, 0.999], axis=0).T + np.array([-1e-6, 1e-6])
    figure = corner.corner(
        table,
        fig=Figure(figsize=(13, 13)),
        labels=list(LABELS.values()),
        range=limits,
        bins=30,
        smooth=1.0,
        color="C0",
        levels=(0.5, 0.9),
        quantiles=(0.05, 0.5, 0.95),
        plot_datapoints=False,
        fill_contours=True,
        quiet=True,
    )
    figure.text(0.95, 0.95, _title(posterior), ha="right", va="top", size=16)
    return figure


def waveform_figure(posterior: Posterior) -> Figure:
    """The whitened strain of each detector, under the median signal and its 90% band."""
    observation = posterior.likelihood.observation
    fade = ramp(observation.frequencies, *_SHOWN_HZ[::-1])
    fade /= np.sqrt(np.mean(fade**2))
    signals = posterior.likelihood.signals({n: c[:_DRAWS] for n, c in posterior.sources.items()})
    data = observation.whitened_series(observation.strain * fade)
    low, middle, high = np.quantile(
        observation.whitened_series(signals * fade), [0.05, 0.5, 0.95], 0
    )
    median = posterior.quantile(0.5)
    times = observation.start - median["tc"] + np.arange(data.shape[1]) / observation.rate
    before = np.clip(chirp_time(median["chirp_mass"], 30), 0.25, 0.6)
    shown = (times > -before) & (times < 0.1)
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    for site, axes in enumerate(figure.subplots(2, 1, sharex=True, sharey=True)):
        axes.plot(times[shown], data[site, shown], color="0.6", linewidth=0.8, label="Strain")
        band = low[site, shown], high[site, shown]
        axes.fill_between(times[shown], *band, color="C3", alpha=0.35, linewidth=0, label="90%")
        axes.plot(times[shown], middle[site, shown], color="C3", linewidth=1.2, label="Median")
        axes.set_ylabel(f"{observation.detectors[site]}, whitened (sigma)")
    figure.axes[0].legend(loc="upper left", ncols=3)
    figure.axes[0].set_title(f"{_title(posterior)}; shown below {_SHOWN_HZ[0]:g} Hz")
    figure.axes[1].set_xlabel(f"Seconds from GPS {median['tc']:.3f}")
    return figure
