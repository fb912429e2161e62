"""Tell which apps the user has, from their files. This starts no program."""

import mmap
import os
import re
from contextlib import suppress
from glob import escape, glob

from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.install import host_paths
from opencode_introspect.support import programs

_RECENT_TRANSCRIPTS = 10
_VERSION_KEY = b'"version":"'
_VERSION = re.compile(_VERSION_KEY + rb'(\d+)\.(\d+)\.(\d+)[^"]*","gitBranch"')


def is_claude_code_alone() -> bool:
    """Tell whether Claude Code has been used here, and there is no sign of OpenCode."""
    signs = (locate.data_folder(), locate.chosen_database() or "", host_paths.in_opencode())
    return os.path.isdir(host_paths.in_claude("projects")) and not _is_here("opencode", signs)


def is_opencode_alone() -> bool:
    """Tell whether OpenCode has been used here, and there is no sign of Claude Code."""
    # Claude Code's folder proves nothing, because OpenCode reads its skill from there.
    signs = (
        host_paths.in_claude("projects"),
        host_paths.claude_settings(),
        host_paths.claude_config(),
    )
    return os.path.isdir(locate.data_folder()) and not _is_here("claude", signs)


def _is_here(program: str, signs: tuple[str, ...]) -> bool:
    return any(map(os.path.exists, signs)) or programs.find(program) is not None


def oldest_claude_code_in_use() -> tuple[int, ...]:
    """Return the oldest version that wrote one of the latest transcripts, or () if none did.

    An editor may bring its own copy, so the program on PATH is not the only one that counts.
    """
    paths = glob(os.path.join(escape(host_paths.in_claude("projects")), "*", "*.jsonl"))
    latest = sorted(filter(os.path.isfile, paths), key=os.path.getmtime)[-_RECENT_TRANSCRIPTS:]
    return min(filter(None, map(_last_writer, latest)), default=())


def _last_writer(path: str) -> tuple[int, ...]:
    """Return the version that wrote a transcript's last message, or () if there is none."""
    with (
        suppress(OSError, ValueError),  # An empty file cannot be mapped.
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        offset = len(data)
        while (offset := data.rfind(_VERSION_KEY, 0, offset)) >= 0:
            if found := _VERSION.match(data[offset : offset + 100]):
                return tuple(map(int, found.groups()))
    return ()
