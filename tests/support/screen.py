"""Run `ocin` in an emulated terminal, press keys, and read the screen."""

import os
import select
import subprocess
import time

import pyte

from support.home import OCIN
from support.terminal import open_terminal

COLUMNS, LINES = 80, 24
DOWN, ENTER, ESCAPE, BACKSPACE = "\x1b[B", "\r", "\x1b", "\x7f"


class Terminal:
    def __init__(self, home, *arguments, env=None, stdout=None):
        self.screen = pyte.Screen(COLUMNS, LINES)
        self._stream = pyte.ByteStream(self.screen)
        #: Every byte that the terminal got.
        self.received = b""
        self._ours, theirs = open_terminal()
        import termios  # Windows has none.

        termios.tcsetwinsize(theirs, (LINES, COLUMNS))
        self.child = subprocess.Popen(
            [OCIN, *map(str, arguments)],
            env=home.env | {"TERM": "xterm"} | (env or {}),
            cwd=home.path,
            stdin=theirs,
            stdout=stdout or theirs,
            stderr=theirs,
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.wait()
        os.close(self._ours)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def _read(self):
        """Take what has arrived. Return False once the program has closed the terminal."""
        if select.select([self._ours], [], [], 0.1)[0]:
            try:
                data = os.read(self._ours, 65536)
            except OSError:
                return False
            self.received += data
            self._stream.feed(data)
            return bool(data)
        return True

    def wait_for(self, *texts):
        deadline = time.monotonic() + 60
        while not all(text in self.text for text in texts):
            assert self._read() and time.monotonic() < deadline, f"no {texts} in:\n{self.text}"

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def status(self):
        """Wait for the program to end, and return its exit status."""
        deadline = time.monotonic() + 60
        while self._read():
            assert time.monotonic() < deadline, self.text
        return self.child.wait()
