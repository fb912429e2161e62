"""Recognise the git worktrees that Claude Code makes, by their paths."""

import re

# The terminal uses `PROJECT/.claude/worktrees/NAME`.
_INSIDE_PROJECT = re.compile(r"(.+?)[/\\]\.claude[/\\]worktrees[/\\].")
# The desktop app uses `~/.claude-worktrees/PROJECT/NAME`, which tells only the project's name.
_BESIDE_PROJECT = re.compile(r"(.*[/\\]\.claude-worktrees[/\\][^/\\]+)[/\\].")


def main_worktree(directory: str) -> str | None:
    """Return the folder that stands for the project, if a directory is in such a worktree."""
    match = _INSIDE_PROJECT.match(directory) or _BESIDE_PROJECT.match(directory)
    return match[1] if match else None
