"""The `spectrogram` pipeline again, in plain double-precision SciPy, to check and time ours by."""

import numpy as np
from scipy import fft, ndimage, signal


def whiten(samples, rate, seconds=4, low=20.0, high=480.0, new_rate=1024):
    f, power = signal.welch(samples, rate, nperseg=seconds * rate, average="median", detrend=False)
    floor = ndimage.median_filter(power, 9, mode="nearest")
    segments = 2 * len(samples) // (seconds * rate) - 1
    power = np.where(power > floor * (1 + 6 / np.sqrt(segments)), power, floor)
    band = np.sin(np.pi / 2 * np.clip(np.minimum(f - low + 4, high + 4 - f) / 4, 0, 1)) ** 2
    gain = band / np.sqrt(power * np.sum(band**2) / seconds)
    taps = fft.fftshift(fft.irfft(gain)) * signal.get_window("hann", seconds * rate)
    return signal.oaconvolve(samples, taps, "valid")[1 :: rate // new_rate]


def spectrogram_triggers(strains, rate, hop=16):
    """Seconds from the first sample, and the statistic. `hop` is in samples at 1024 Hz."""
    powers = []
    for samples in strains:
        whitened = whiten(samples, rate)
        _, times, power = signal.spectrogram(
            whitened, 1024, "hann", 128, noverlap=128 - hop, detrend=False
        )
        powers.append(power.sum(axis=0) * 1024 / 128)
    stat = np.mean(powers, axis=0)
    level, reach = np.median(stat), 512 // hop
    peaks, _ = signal.find_peaks(
        stat, height=level, prominence=0.3 * level, distance=reach, wlen=2 * reach + 1
    )
    return times[peaks] + 2, stat[peaks]
