"""Strain, triggers and data sets: all that the core knows of gravitational waves."""
