import threading

import pytest

import chirpsmith
from chirpsmith import hooks, testing
from chirpsmith.discovery.conversation import Message, Prompt
from chirpsmith.errors import BackendError

PROMPT = Prompt((Message("user", "What is π?"),), request=7, step="reflection")


def test_manual_waits_for_a_reply_which_replay_then_gives(tmp_path):
    answer = tmp_path / "0007-reflection.reply.md"
    answer.touch()
    threading.Timer(0.3, answer.write_bytes, ["\ufeffAbout 3.\r\n".encode()]).start()
    assert chirpsmith.load("llm", "manual", folder=tmp_path).complete(PROMPT).text == "About 3.\n"
    assert "What is π?" in (tmp_path / "0007-reflection.prompt.md").read_text()
    replay = chirpsmith.load("llm", "replay", source=tmp_path)
    assert replay.complete(Prompt((), 7, "reflection")).text == "About 3.\n"
    testing.check_llm(replay, PROMPT)


def test_manual_does_not_take_another_runs_reply(tmp_path):
    (tmp_path / "0007-reflection.reply.md").write_text("About 3.")
    manual = chirpsmith.load("llm", "manual", folder=tmp_path)
    testing.check_llm(manual, PROMPT)
    with pytest.raises(BackendError, match="another run"):
        manual.complete(Prompt((Message("user", "What is e?"),), 7, "reflection"))


def test_manual_takes_no_reply_to_a_prompt_that_another_run_wrote_meanwhile(tmp_path):
    class Rival:
        @hooks.hookimpl
        def chirpsmith_notice(self, message):
            (tmp_path / "0000-program.prompt.md").write_text("Theirs")
            (tmp_path / "0000-program.reply.md").write_text("For them")

    with hooks.listening(Rival()), pytest.raises(BackendError, match="another run's prompt"):
        chirpsmith.load("llm", "manual", folder=tmp_path).complete(Prompt((Message("user", "Hi"),)))
