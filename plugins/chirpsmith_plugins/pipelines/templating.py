"""Where templates come from."""

from collections.abc import Mapping
from typing import Any

from chirpsmith import registry
from chirpsmith.protocols import WaveformGenerator


def template_waveform(section: Mapping[str, Any]) -> WaveformGenerator:
    """The waveform plugin that `section` names; by default, PyCBC's IMRPhenomD."""
    usual = {"approximant": "IMRPhenomD"} if section.get("name", "pycbc") == "pycbc" else {}
    return registry.choose("waveform", {**usual, **section}, "pycbc")[1]
