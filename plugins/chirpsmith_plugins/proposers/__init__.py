"""Proposers, which write programs."""
