"""The `program` pipeline."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from attrs import field, frozen

from chirpsmith import config
from chirpsmith.config import doc
from chirpsmith.discovery.programs import entry_function, parse
from chirpsmith.discovery.sandbox import Sandbox, SandboxSettings
from chirpsmith.errors import DataError, ProgramError
from chirpsmith.files import read_text
from chirpsmith.gw import programs
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis
from chirpsmith_plugins import TOOLKIT


@frozen
class Program:
    """A Python file with `pipeline(strain_h1, strain_l1, times)`, run in the sandbox.

    `--pipeline FILE.py` selects it. A `best.py` says in its header what input it takes; a file
    with no header gets raw strain at 2048 Hz, as in the Evo-MCTS paper.
    """

    path: Path = field(metadata=doc("The program file."))
    sandbox: SandboxSettings = SandboxSettings()
    _source: str = field(init=False, repr=False)
    _input: ProgramInput = field(init=False)
    _model_free: bool = field(init=False)

    def __attrs_post_init__(self) -> None:
        source = read_text(self.path)
        header = programs.read_header(source, str(self.path))
        if header.get("problem", "pipeline") != "pipeline":
            raise DataError(f"{self.path} solves the {header['problem']} problem, not pipeline.")
        try:
            entry_function(parse(source), programs.FUNCTIONS)
        except ProgramError as error:
            raise ProgramError(f"{self.path}: {error}") from error
        stated = {key: header[key] for key in ("input", "conditioning") if key in header}
        given = config.build(ProgramInput, {"input": "raw"} | stated, str(self.path))
        object.__setattr__(self, "_source", source)
        object.__setattr__(self, "_input", given)
        object.__setattr__(self, "_model_free", header.get("proposer") == "symbolic")

    @property
    def chunking(self) -> Chunking:
        return self._input.chunking

    def analyse(self, segment: Segment) -> Analysis:
        sandbox = _sandbox(self.sandbox, os.getpid())
        prepared = self._input.prepare(segment)
        if not self._model_free:
            sandbox.require_confinement()
        inputs = programs.call_inputs(prepared.strain, prepared.rate, np.random.default_rng())
        try:
            outputs = sandbox.call(self._source, programs.FUNCTIONS, inputs)
        except ProgramError as error:
            where = f"{self.path} failed on the data from GPS {segment.start}"
            raise type(error)(f"{where}:\n{error}") from error
        return Analysis(programs.triggers_from(outputs, prepared.start), prepared.gates)


@cache
def _sandbox(settings: SandboxSettings, process: int) -> Sandbox:
    """One warm server for each process. It ends when the process does."""
    return Sandbox(programs.DRIVER, TOOLKIT, settings)
