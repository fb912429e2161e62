"""Run `ocin` on a pseudo-terminal."""

import os
import subprocess

import pytest

from support.home import OCIN


def open_terminal():
    """Return both ends of a new pseudo-terminal."""
    if not hasattr(os, "openpty"):
        pytest.skip("needs a POSIX terminal")
    return os.openpty()


def on_a_terminal(home, *arguments, **env):
    """Return what a command prints when its output is a terminal."""
    ours, theirs = open_terminal()
    child = subprocess.Popen(
        [OCIN, *arguments],
        env=home.env | env,
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as screen:
        try:
            while chunk := screen.read(65536):
                output += chunk
        except OSError:
            pass
    assert child.wait() in (0, 1), output
    return output.decode().replace("\r\n", "\n")
