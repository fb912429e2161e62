"""Run `ocin` on a pseudo-terminal."""

import os
import pty
import subprocess

from support.home import OCIN


def on_a_terminal(home, *arguments, **env):
    """Return what a command prints when its output is a terminal."""
    ours, theirs = pty.openpty()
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
