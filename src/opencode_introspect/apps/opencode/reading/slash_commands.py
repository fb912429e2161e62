"""Recognize the slash command behind a prompt. OpenCode stores only the command's expanded text."""

import re
from collections.abc import Iterable

from opencode_introspect.model.session import Part
from opencode_introspect.support.json_values import label

#: Each built-in command, and how its template starts, up to the end of its arguments.
_TEMPLATES = (
    (
        "init",
        r"Create or update `AGENTS\.md` for this repository\.\n\nThe goal is [^\n]+\n\n"
        r"User-provided focus or constraints \(honor these\):\n(.*?)\n\n## How to investigate",
    ),
    (
        "init",  # In older versions.
        r"Please analyze this codebase and create an AGENTS\.md file containing:\n.{1,700}"
        r"\nIf there's already an AGENTS\.md, improve it if it's located in [^\n]+(.*)",
    ),
    (
        "review",
        r"You are a code reviewer\. Your job is [^\n]+\n\n---\n\n"
        r"Input:(.*?)\n\n---\n\n## Determining What to Review",
    ),
)
#: A skill is a command too. This follows its text, and has its folder's name and the arguments.
_END_OF_SKILL = re.compile(
    r"\nBase directory for this skill: [^\n]*[/\\]([^\n/\\]+)\n"
    r"Relative paths in this skill \([^\n]+\) are relative to this base directory\.(\n\n.*|\Z)",
    re.DOTALL,
)


def typed_command(parts: Iterable[Part]) -> str | None:
    """Return the command that the user typed, if a prompt's parts show which it was."""
    for part in parts:
        if not (part.is_spoken or part.type == "subtask"):
            continue
        for name, template in _TEMPLATES:
            if match := re.match(template, part.text or "", re.DOTALL):
                return f"/{name} {match[1].strip()}".strip()
        if skill := _END_OF_SKILL.search(part.text or ""):
            return f"/{skill[1]} {skill[2].strip()}".strip()
        # A command that runs in a subagent is stored with its name.
        if command := label((part.extra or {}).get("command")):
            return f"/{command}"
    return None
