"""Discover a whole detection pipeline, from strain to triggers."""
