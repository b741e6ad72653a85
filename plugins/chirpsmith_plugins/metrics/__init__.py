"""Fitness metrics."""
