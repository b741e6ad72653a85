"""A neural surrogate of aligned-spin, dominant-mode waveforms."""
