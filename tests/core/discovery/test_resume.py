"""A run that is killed again and again ends as an unbroken one does."""

import json
import subprocess
import sys
import threading
from pathlib import Path

from tests.support import toy
from tests.support.servers import chat


def test_sigkill_changes_nothing_and_no_stored_reply_is_bought_again(server, tmp_path):
    reached, kill_after = threading.Event(), [None]

    def answer(call):
        if len(server.calls) == kill_after[0]:
            reached.set()
        return chat(toy.modelled_reply(call))

    def start(name):
        words = ["discover", "--problem", "curve", "--llm", "openai:toy", "--budget", "40"]
        words += ["--set", f"llm.base_url={server.url}", "--unconfined", "--out", tmp_path / name]
        command = [sys.executable, "-m", "tests.support.toy", *words]
        return subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.DEVNULL)

    server.answer = answer
    assert start("unbroken").wait() == 0
    total, stored = len(server.calls), 0
    for calls in (1, 7, 16, 23):
        server.calls.clear()
        reached.clear()
        kill_after[0] = calls
        process = start("killed")
        assert reached.wait(60)
        process.kill()
        process.wait()
        ((stored,),) = toy.rows(tmp_path / "killed", "SELECT count(*) FROM calls")
    assert 0 < stored < total
    server.calls.clear()
    assert start("killed").wait() == 0
    assert len(server.calls) == total - stored
    assert toy.history(tmp_path / "killed") == toy.history(tmp_path / "unbroken")
    assert json.loads((tmp_path / "killed/summary.json").read_text())["evaluations"] == 40
