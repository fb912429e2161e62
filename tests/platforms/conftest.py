"""These tests use the system's own paths and shell, so each system must run them."""

import os
import subprocess

import pytest

from support.home import OCIN


@pytest.fixture
def shell(home):
    """Runs a command line as the user pastes it: in cmd on Windows, and in sh elsewhere."""

    def run(line):
        env = home.env | {"PATH": os.pathsep.join([os.path.dirname(OCIN), home.env["PATH"]])}
        done = subprocess.run(
            line, shell=True, env=env, cwd=home.path, input=b"", capture_output=True, check=False
        )
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        return done.stdout.decode(errors="replace")

    return run


@pytest.fixture
def shop(home):
    """A project's folder, whose name needs quoting in every shell."""
    folder = home.path / "Tom's shop & café"
    folder.mkdir()
    return folder.resolve()
