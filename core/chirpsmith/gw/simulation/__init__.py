"""Simulated data sets: noise, glitches and injected signals."""
