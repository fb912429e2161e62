"""Recognise the git worktrees that Claude Code and the tools around it make, by their paths."""

import re

# The terminal uses `PROJECT/.claude/worktrees/NAME`, and many users `PROJECT/.worktrees/NAME`.
_INSIDE_PROJECT = re.compile(r"(.+?)[/\\](?:\.claude[/\\]|\.)worktrees[/\\].")
# The desktop app uses `~/.claude-worktrees/PROJECT/NAME`, and Conductor
# `~/conductor/workspaces/PROJECT/NAME`. These tell only the project's name.
_BESIDE_PROJECT = re.compile(
    r"(.*[/\\](?:\.claude-worktrees|conductor[/\\]workspaces)[/\\][^/\\]+)[/\\]."
)
# A folder of worktrees in a home holds those of several projects.
_HOME = re.compile(r"/root|(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\]+")


def main_worktree(directory: str) -> str | None:
    """Return the folder that stands for the project, if a directory is in such a worktree."""
    match = _INSIDE_PROJECT.match(directory) or _BESIDE_PROJECT.match(directory)
    return match[1] if match and not _HOME.fullmatch(match[1]) else None
