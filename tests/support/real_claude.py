"""Real Claude Code, run in a scratch home with loopback as its only network."""

import json
import shlex
import sys
from dataclasses import dataclass

from support.home import ROOT, TOOLS
from support.real import require, sealed

CLAUDE_VERSIONS = ("2.1.358", "2.0.77")


@dataclass
class Turn:
    """What happened to one prompt. See tools/converse_claude.py."""

    session: str | None
    answered: bool
    result: str
    sent: list
    refusals: list
    served: list

    @property
    def sent_text(self):
        """The conversation that the model saw, as JSON text to look for words in."""
        return json.dumps(self.sent, ensure_ascii=False)


class ClaudeCode:
    def __init__(self, version=CLAUDE_VERSIONS[0]):
        self.version = version
        folder = ROOT / ".tools/claude-code-binaries" / version
        require((folder / "unpacked").exists(), f"needs `tools/get-claude-code {version}`")
        script = folder / "package/cli.js"
        self.binary = script if script.exists() else folder / "package/claude"

    def conversation(self, folder, prompt, *script, session=None, flags=(), token_limit=200_000):
        """Return a command line for `sealed` that plays one turn, and prints it as JSON."""
        words = [sys.executable, TOOLS / "converse_claude.py", "--claude", self.binary]
        words += ["--folder", folder, "--script", json.dumps(script or ["Done."])]
        words += ["--flags", json.dumps(flags), "--token-limit", token_limit]
        if session:
            words += ["--session", session]
        return shlex.join(map(str, [*words, prompt]))

    def turn(self, home, folder, prompt, *script, **options):
        """Play one turn in `folder`, a path under /home/dev, and return what happened."""
        done = sealed(home, self.conversation(folder, prompt, *script, **options))
        return Turn(**json.loads(done.stdout))
