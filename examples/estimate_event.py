"""The masses of a simulated signal: python examples/estimate_event.py"""

import numpy as np

from chirpsmith.testing import simulated_segment
from chirpsmith_plugins.inference import infer

segment = simulated_segment(seconds=32, mergers=[16.0], snr=20)  # 35 + 30 solar masses
posterior = infer(segment.series, segment.start + 16.0, settings={"prior.chirp_mass": (15, 60)})
for name in ("mass1", "mass2", "chi_eff"):
    low, median, high = np.quantile(posterior.samples[name], [0.05, 0.5, 0.95])
    print(f"{name}: {median:.2f}, and 90% from {low:.2f} to {high:.2f}")
