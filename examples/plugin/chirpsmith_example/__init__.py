"""Plugins that use Chirpsmith's public names alone."""
