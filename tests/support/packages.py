"""Installing a package as a user would, into a folder that only the test's commands look in."""

import json
import os
import subprocess
import sys


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"PYTHONPATH": str(folder / "site")}

    def install(self, package):
        offline = ("--no-deps", "--no-index", "--no-build-isolation")
        self.python("pip", "install", *offline, "--target", self.folder / "site", package)

    def python(self, module, *words, succeeds=True):
        command = [sys.executable, "-m", module, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, capture_output=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout if succeeds else done.stderr

    def chirpsmith(self, *words):
        return json.loads(self.python("chirpsmith", *words, "--json"))
