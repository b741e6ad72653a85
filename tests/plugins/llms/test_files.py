import threading

import pytest

import chirpsmith
from chirpsmith import testing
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
