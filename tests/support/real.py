"""Real OpenCode, run in a scratch home with loopback as its only network."""

import json
import os
import shlex
import subprocess
import sys
from functools import cache

import pytest

from support.home import OCIN, ROOT, TOOLS

VERSIONS = ("1.19.6", "2.2.5")


def require(available, reason):
    """Skip a test that lacks a program, except in CI, where nothing may be skipped."""
    if not available:
        if os.environ.get("OCIN_REQUIRE_TOOLS"):
            pytest.fail(reason)
        pytest.skip(reason)


@cache
def can_seal():
    """Return whether `tools/sealed` works. It needs Linux, root and iproute2, and hides /home."""
    if sys.platform != "linux" or os.geteuid() or "/home/" in f"{ROOT} {OCIN}":
        return False
    trial = ["unshare", "--net", "--mount", "ip", "link", "set", "lo", "up"]
    return subprocess.run(trial, capture_output=True, check=False).returncode == 0


def sealed(home, script, *, status=0, timeout=600):
    """Run a shell script with `home` as /home/dev, where recorded stores have their projects."""
    require(can_seal(), "needs Linux, root and iproute2, and a checkout outside /home")
    done = subprocess.run(
        [TOOLS / "sealed", home.path, "sh", "-ec", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done


class OpenCode:
    def __init__(self, version):
        self.version, self.is_v2 = version, version.startswith("2.")
        folder = ROOT / ".tools/opencode-binaries" / version
        require((folder / "unpacked").exists(), f"needs `tools/get-opencode {version}`")
        self.binary = folder / "package/bin/opencode"

    def command(self, *arguments):
        """Return a command line for `sealed`. It stops 2.x from starting its background service."""
        options = ["--standalone"] if self.is_v2 else []
        return shlex.join([str(self.binary), *arguments, *options])

    def conversation(self, folder, prompt, *script, session=None):
        """Return a command line for `sealed` that plays one turn. See tools/converse.py."""
        words = [sys.executable, TOOLS / "converse.py", "--opencode", self.binary]
        words += ["--folder", folder, "--script", json.dumps(script or ["Done."])]
        if session:
            words += ["--session", session]
        return shlex.join(map(str, [*words, prompt]))

    def _json(self, home, folder, *arguments):
        # OpenCode can exit before a pipe has drained.
        sealed(home, f"cd {shlex.quote(folder)}; {self.command(*arguments)} > ~/answer.json")
        return json.loads((home.path / "answer.json").read_text(encoding="utf-8") or "[]")

    def listed(self, home, folder):
        """Return the ids that `session list` shows in a folder."""
        found = self._json(home, folder, "session", "list", "--format", "json", "-n", "1000")
        return {session["id"] for session in found}

    def export(self, home, session_id, folder="."):
        command = ["session", "export"] if self.is_v2 else ["export"]
        return self._json(home, folder, *command, session_id)
