"""The built-in plugins: one folder for each kind, and the toolkit that they share."""

TOOLKIT = ("chirpsmith_plugins.toolkit", "scipy.signal")
"""What a sandbox for strain programs imports before it forks."""
