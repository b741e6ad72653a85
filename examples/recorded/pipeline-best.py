# /// chirpsmith
# format_version = 1
# problem = "pipeline"
# strategy = "evo-mcts"
# proposer = "llm"
# metric = "sensitivity"
# models = [
#     "Claude",
# ]
# seed = 0
# population = "MLGWSC-1: black holes of 7 to 50 solar masses"
# input = "whitened"
#
# [conditioning]
# rate = 1024
# low = 20.0
# high = 480.0
# psd_seconds = 4
# chunk_seconds = 512
# gate_sigma = 50.0
# ///
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal
from scipy.ndimage import gaussian_filter, maximum_filter1d, uniform_filter, uniform_filter1d
from scipy.special import logsumexp, ndtri

RATE, CUT, MERGER = 1024, 4096, 3584  # a cut-out's length, and an alert's place in it
LEAD, HOP, BANDS = 1792, 2048, 10
FREQ = np.maximum(np.arange(CUT // 2) * RATE / CUT, 10)
LAGS = MERGER + np.arange(-44, 45)
STEER = np.exp(2j * np.pi * np.outer(FREQ, LAGS) / RATE).astype(np.complex64)
LAG_H, LAG_L = np.nonzero(abs(LAGS[:, None] - LAGS) <= 10)
BEAMS = np.exp(1j * np.pi / 8 * np.arange(16)[:, None] + 0.35 * np.arange(-2, 3)).ravel()
# IMRPhenomB phase; columns multiply 1, eta, eta spin, eta spin^2, eta^2, eta^2 spin, eta^3
SERIES = np.array([[1, 0, 0, 0, 0, 0, 0],
                   [4.914, -920.9, 492.1, 135, 6742, -1053, -1.34e4],
                   [-50.27, 1.702e4, -9566, -2182, -1.214e5, 2.075e4, 2.386e5],
                   [30.1, -1.254e5, 7.507e4, 1.338e4, 8.735e5, -1.657e5, -1.694e6],
                   [0, -8.898e5, 6.31e5, 5.068e4, 5.981e6, -1.415e6, -1.128e7],
                   [0, 8.696e5, -6.71e5, -3.008e4, -5.838e6, 1.514e6, 1.089e7]])


def unit(shape):
    # Band-limited, and scaled so that noise gives a filter power of 2
    shape = shape * np.interp(FREQ, [22, 28, 460, 480], [0, 1, 1, 0])
    return (shape / np.linalg.norm(shape) * np.sqrt(1.8 / CUT)).astype(np.complex64)


def chirp_filter(chirp_mass, eta=0.24, spin=0.0):
    # Inspiral, merger and ringdown, whitened by a model noise curve
    scale = np.pi * 4.9255e-6 * chirp_mass / eta ** 0.6
    shape = np.array([[0.2974, 0.0448, 0.0956], [0.5941, 0.0898, 0.1911], [0.5080, 0.0775, 0.0224]])
    merge, ring, width = shape @ [eta ** 2, eta, 1] * np.exp(0.3 * spin) / scale
    terms = SERIES @ [1, eta, eta * spin, eta * spin ** 2, eta ** 2, eta ** 2 * spin, eta ** 3]
    terms[2:4] += [113 / 3 * spin, -405 / 8 * spin ** 2]
    powers = np.array([-5, -3, -2, -1, 1, 2]) / 3
    delay = terms * powers @ (scale * ring) ** powers / ring
    phase = 3 / (128 * eta) * ((scale * FREQ[:, None]) ** powers @ terms - delay * FREQ)
    amplitude = np.minimum(FREQ, merge) ** -0.5 * FREQ ** (-2 / 3)
    amplitude /= 1 + (2 * np.maximum(FREQ - ring, 0) / width) ** 2
    noise = 1 + (39 / FREQ) ** 7 + (64 / FREQ) ** 2.5 + (FREQ / 400) ** 2
    return unit(amplitude * np.exp(1j * phase) / np.sqrt(noise))


def beam_prior(count=200000):
    # Delay, relative phase and gain of random sources, weighted by visible volume
    rng = np.random.default_rng(0)
    sky, other = rng.normal(size=(2, count, 3))
    sky, x = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (sky, np.cross(sky, other)))
    arms = np.array([[-0.2239, 0.7998, 0.5569], [-0.9140, 0.0261, -0.4049],
                     [-0.9546, -0.1416, -0.2622], [0.2977, -0.4879, -0.8205]])
    stretch = (arms @ (x + 1j * np.cross(sky, x)).T) ** 2
    pattern = stretch[::2] - stretch[1::2]
    tilt = rng.uniform(-1, 1, count)
    h1, l1 = pattern.real * (1 + tilt ** 2) / 2 + 1j * pattern.imag * tilt
    l1 *= rng.lognormal(0.08, 0.15, count)  # unequal, drifting sensitivity
    delay, phase, gain = np.rint([sky @ [7.129, -5.676, -4.700], np.angle(h1 / l1) * 8 / np.pi,
                                  np.log(abs(l1 / h1)) / 0.35]).astype(int)
    table = np.zeros((21, 16, 5))
    np.add.at(table, (delay + 10, phase % 16, gain.clip(-2, 2) + 2), np.hypot(abs(h1), abs(l1)) ** 3)
    table = gaussian_filter(table, (0.5, 0.5, 0), mode=("nearest", "wrap", "nearest"))
    return np.log(table / table.mean() + 0.02).reshape(21, -1)


# Dense bank: even in inverse chirp mass, quasi-random in mass ratio and spin
MASSES = 1 / np.linspace(1 / 5.9, 1 / 52, 640)
U, V = (0.5 + np.outer([0.7548777, 0.5698403], np.arange(640))) % 1
RATIOS = 1 - U * (1 - np.clip(MASSES / 50, 0.35, 0.8))
DENSE = np.array(list(map(chirp_filter, MASSES, RATIOS / (1 + RATIOS) ** 2, 0.23 * ndtri(0.004 + 0.992 * V))))
ENERGY = abs(DENSE[:, ::16]) ** 2  # in the spectrogram's 4 Hz bins
PRIOR = 3.2 * np.log(np.minimum(MASSES, 33) / 20) - np.maximum(MASSES - 39, 0) ** 2 / 72
COARSE = {k: chirp_filter(MASSES[k]) for k in range(6, 640, 9)}
GLITCHES = np.array([unit(np.exp(-q * np.log(FREQ / f) ** 2))  # tomtes and blips
                     for f, q in ((35, 2), (42, 5), (55, 2), (90, 2), (110, 1), (150, 2), (240, 2))])
BEAM_PRIOR = beam_prior()


def condition(strain):
    # Blank huge pulses that only one detector sees
    peak = maximum_filter1d(abs(strain), 65)
    jammed = maximum_filter1d((peak > 10) & (peak > 4 * peak[::-1]), 193)
    tiles = signal.stft(strain * (1 - uniform_filter1d(jammed.astype(np.float32), 97)), nperseg=256)[2]
    power = np.minimum(abs(tiles) ** 2 / 0.00648, 6)
    power[:, :6] = power[:, 119:] = 1
    # Weigh by inverse noise: drifts over 30 s, or scattered light over 3 s
    level = np.maximum(uniform_filter(power, (1, 5, 241)), uniform_filter(power, (1, 3, 25)) - 0.45).clip(0.3)
    broadband = level[:, 10:45].mean(axis=1, keepdims=True)
    gain = np.sqrt(broadband) / level
    noise = uniform_filter1d(power * gain ** 2, 161)[:, :128] + 1e-3
    volume = -1.5 * np.log(broadband.mean(axis=(0, 1)))  # quiet times see farther
    return signal.istft(tiles * gain)[1].astype(np.float32), noise, volume


def vet(spectrum, chirp, lag, peak):
    # A chirp puts an equal share of its echo in each sub-band
    energy, aligned, at = np.cumsum(abs(chirp) ** 2), chirp * STEER[:, lag], LAGS[lag]
    shares = np.add.reduceat(spectrum * aligned, np.searchsorted(energy / energy[-1], np.arange(BANDS) / BANDS))
    misfit = BANDS ** 2 * shares.var() / (2 * BANDS - 2 + 0.04 * peak) / (1.1 + 3 / peak)
    trusted = peak / ((1 + max(misfit, 1) ** 3) / 2) ** (1 / 3)
    # It beats unswept pulses, and subtracting it leaves neither a pulse nor restless noise
    residual = spectrum - shares.sum() * aligned.conj() / energy[-1]
    echoes = np.vstack([spectrum * GLITCHES, residual * GLITCHES, residual * chirp])
    power = abs(fft.ifft(echoes, CUT, norm="forward")) ** 2
    blip, leftover = power[:-1, at - 80:at + 40].reshape(2, -1).max(axis=1) + 1e-6
    unrest = max(1, power[-1, at - 1500:].mean() / (2.4 + 0.01 * peak), leftover / (15 + 0.1 * peak))
    trusted *= min(1, max(peak, 18) / blip) ** 2 / unrest
    return trusted, np.clip(trusted - 1.4 * blip, 0, 20)


def confirm(spectra, noise, centre):
    # Heavy chirps need more neighbours; each template is scaled by its own local variance
    reach = int(26 + 0.7 * MASSES[centre])
    near = slice(max(centre - reach, 0), centre + reach + 1)
    bank, prior = DENSE[near], PRIOR[near, None]
    sigma = np.sqrt(noise @ ENERGY[near].T / ENERGY[near].sum(axis=1))[..., None]
    echo = np.array([(bank * spectrum) @ STEER for spectrum in spectra]) / sigma
    power = abs(echo) ** 2
    power_h, power_l = power[0][:, LAG_H], power[1][:, LAG_L]
    best, pair = divmod(np.argmax(power_h + power_l + 2 * prior), len(LAG_H))
    lags = [LAG_H[pair], LAG_L[pair]]
    peak = power[[0, 1], best, lags].astype(float) + 1e-6
    trusted, swept = np.transpose([vet(spectra[d] / sigma[d, best], bank[best], lags[d], peak[d]) for d in (0, 1)])
    # Power needs the other detector's support, unless it is clearly swept
    capped = np.minimum(trusted, 9 + 3 * trusted[::-1] + swept)
    weight = (capped + 2 * np.log1p((trusted - capped) / 2)) / peak
    # Sum the likelihood over the leading templates and arrival times, and all beams
    score = (weight[0] * power_h + weight[1] * power_l + 2 * prior).ravel()
    template, pair = np.divmod(np.argpartition(score, -1200)[-1200:], len(LAG_H))
    h1, l1 = (weight[d] ** 0.5 * echo[d, template, lag[pair], None] for d, lag in enumerate((LAG_H, LAG_L)))
    beams = abs(h1 + BEAMS * l1) ** 2 / (2 + 2 * abs(BEAMS) ** 2)
    return logsumexp(beams + BEAM_PRIOR[LAG_L[pair] - LAG_H[pair] + 10] + prior[template])


def pipeline(strain_h1, strain_l1, times):
    strain, noise, volume = condition(np.stack([strain_h1, strain_l1]))
    cuts = sliding_window_view(np.pad(strain, ((0, 0), (MERGER, CUT))), CUT, axis=1)
    spectra = fft.rfft(cuts[:, LEAD:LEAD + len(times):HOP])[..., :-1]

    # One alert track at 512 samples a second: the best coincidence and its template
    alert, template = np.zeros((2, len(times) // 2))
    for k, chirp in COARSE.items():
        echo = fft.ifft(spectra * chirp, norm="forward", overwrite_x=True)
        power = (abs(echo[..., LEAD // 2:(LEAD + HOP) // 2]) ** 2).reshape(2, -1)[:, :len(alert)]
        for own, other in (power, power[::-1]):
            at = np.flatnonzero(own[5:-5] > 14) + 5
            partner = other[at[:, None] + np.arange(-5, 6)].max(axis=1)
            score = np.minimum(own[at], 18 + 3 * partner) + partner + 2 * PRIOR[k]
            better = score > alert[at]
            alert[at[better]], template[at[better]] = score[better], k

    # Confirm the strongest alerts, skipping loud events' sidelobes
    peaks, events = signal.find_peaks(alert, height=31, distance=48)[0], []
    for at in 2 * peaks[np.argsort(-alert[peaks])]:
        if len(events) < 90 and not any(h > 80 and 0.2 < abs(times[at] - t) < 3 for h, t in events):
            height = confirm(fft.rfft(cuts[:, at])[:, :-1], noise[..., at // 128], int(template[at // 2]))
            events.append((height + volume[at // 128], times[at]))

    # Report each event once
    kept = []
    for height, time in sorted(events, reverse=True):
        if all(abs(time - t) > (3 if h > 80 else 1) for t, h in kept):
            kept.append((time, height))
    peak_times, heights = np.reshape(sorted(kept), (-1, 2)).T
    return peak_times, heights, np.full(len(heights), 0.2)
