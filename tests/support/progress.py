"""Stopping a job at a chosen step of its progress."""

from contextlib import contextmanager

import pytest

from chirpsmith import hooks


def at_step(step, action):
    """A block in which `action` is called when progress reaches `step`, a (task, done) pair."""

    class Listener:
        @hooks.hookimpl
        def chirpsmith_progress(self, task, done):
            if (task, done) == step:
                action()

    return hooks.listening(Listener())


@contextmanager
def interrupted_at(task, done):
    """A block that Ctrl-C must end, at that step."""

    def interrupt():
        raise KeyboardInterrupt

    with at_step((task, done), interrupt), pytest.raises(KeyboardInterrupt):
        yield
