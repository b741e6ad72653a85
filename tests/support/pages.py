"""A page of the manual, as the files, commands and code that its reader would type."""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

JOURNEYS = Path(__file__).parents[2] / "docs/journeys"


def follow(name, run):
    """Do all that the page says, in order, in the working folder. Gives what each step printed.

    A block whose first line names a file is saved. `run` gets the words of each shell line.
    """
    printed = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (JOURNEYS / name).read_text(), re.S):
        if file := re.match(r"# (\S+\.\w+)\n", text):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(text)
        elif language == "python":
            with redirect_stdout(io.StringIO()) as output:
                exec(text, {})
            printed.append(output.getvalue())
        else:
            for line in text.splitlines():
                words = shlex.split(line, comments=True)
                printed.append(run(*(match for word in words for match in _expanded(word))))
    return printed


def _expanded(word):
    return map(str, Path().glob(word)) if "*" in word else [word]


def sets(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]
