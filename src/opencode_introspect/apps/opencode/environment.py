"""Read the environment variables that switch a feature of OpenCode off."""

import os

# With it, a build of any channel uses `opencode.db`.
_NO_CHANNEL_DATABASE = "OPENCODE_DISABLE_CHANNEL_DB"
_NO_CLAUDE_SKILLS = (
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
)


def database_switches() -> dict[str, str]:
    """Return the variable that turns channel databases off, if OpenCode would obey its value."""
    value = os.environ.get(_NO_CHANNEL_DATABASE, "")
    return {_NO_CHANNEL_DATABASE: value} if value in ("1", "true") else {}


def reads_claudes_skills() -> bool:
    """Return whether OpenCode also loads the skills in Claude Code's folder."""
    values = (os.environ.get(name, "").lower() for name in _NO_CLAUDE_SKILLS)
    return not any(value in ("1", "true", "yes", "y", "on") for value in values)
