"""A fresh, confined process for every call of a candidate."""

from chirpsmith.discovery.sandbox.client import Sandbox, SandboxSettings

__all__ = ["Sandbox", "SandboxSettings"]
