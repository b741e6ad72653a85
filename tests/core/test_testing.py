"""The contract checks must notice a plugin that breaks its contract."""

import random

import attrs
import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.records import Intent, Request
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins.pipelines.spectrogram import Spectrogram
from tests.support.toy import Misfit


def test_a_strategy_with_randomness_of_its_own_fails():
    @attrs.define
    class Dicey:
        def ask(self, turn):
            return Request(str(random.random()), Intent.CREATE)

        def tell(self, result): ...

    with pytest.raises(AssertionError, match="same requests"):
        testing.check_strategy(Dicey())


def test_a_pipeline_with_a_wrong_clock_fails():
    class Late(Spectrogram):
        def triggers(self, whitened):
            found = super().triggers(whitened)
            return Triggers(found.time + 1, found.stat, found.var)

    with pytest.raises(AssertionError, match="within its var"):
        testing.check_pipeline(Late())


def test_a_metric_that_minimises_fails():
    with pytest.raises(AssertionError, match="higher fitness is better"):
        testing.check_metric(Misfit(), np.ones(3), np.zeros(3), np.zeros(3))


def test_a_third_partys_problem_passes(toy_plugins):
    testing.check_problem(chirpsmith.load("problem", "curve"))
