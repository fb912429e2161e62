"""Change Claude Code's files so that each change is atomic, loses no line, and can be reversed.

A file is replaced only by content that has all its lines. So the journal needs no text: it says
where in the new content the old one is.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from opencode_introspect.apps.claude_code.repair.content import Content, line_key, read_if_present
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.support.atomic_write import atomic_write
from opencode_introspect.support.folders import make_missing_folders, tilde
from opencode_introspect.support.json_values import Json


class NotWrittenError(Exception):
    """A session's files cannot be changed safely. The text is a sentence that says why."""


class FileWrite(NamedTuple):
    path: str
    content: Content
    #: What the file holds now, or None if it is missing.
    original: Content | None
    #: The picker sorts by modification time, and the clean-up goes by it.
    keeps_time: bool = False


class FileRename(NamedTuple):
    path: str
    to: str


class FileTouch(NamedTuple):
    """Sets a file's modification time to now, so that the clean-up leaves it. It is not undone."""

    path: str


FileChange = FileWrite | FileRename | FileTouch


def require_inside(root: str, path: str) -> None:
    """Refuse a path that leaves the root folder, by its names or through a link.

    The user may have linked a folder of the root, or a project's folder, to another disk.
    """
    names = os.path.relpath(path, root).split(os.sep)
    trusted = 2 if names[0] == layout.PROJECTS else 1
    below = (os.path.join(root, *names[: n + 1]) for n in range(trusted, len(names)))
    if os.pardir in names or len(names) <= trusted or any(map(os.path.islink, below)):
        raise NotWrittenError(f"{tilde(path)} leads out of Claude Code's folder.")


def describe(changes: Sequence[FileChange]) -> list[Json]:
    """Return all that `reverse` needs, for the journal."""
    described: list[Json] = []
    for change in changes:
        if isinstance(change, FileRename):
            described.append({"path": change.path, "to": change.to, "made": _missing(change.to)})
        elif isinstance(change, FileWrite):
            entry: Json = {"path": change.path, "after": change.content.digest}
            entry |= {"made": _missing(change.path), "before": _digest(change.original)}
            if change.original is not None:
                entry["ranges"] = _ranges(change.original, change.content)
                entry["modified"] = os.stat(change.path).st_mtime_ns
            described.append(entry)
    return described


def _missing(path: str) -> list[str]:
    """List the folders that must be made for a file, the innermost first."""
    return [str(folder) for folder in Path(path).parents if not folder.exists()]


def _digest(content: Content | None) -> str | None:
    return None if content is None else content.digest


def _ranges(original: Content, content: Content) -> list[list[int]]:
    """Return the starts and ends of the slices of `content` that make up `original`."""
    if content.starts_with(original):
        return [[0, original.size]]
    keys = {start: line_key(line) for start, line in content.placed_lines()}
    starts = {key: start for start, key in keys.items()}
    ranges = [[0, 0]]
    for line in original.lines():
        if keys.get(ranges[-1][1]) != (key := line_key(line)):
            ranges.append([starts[key], starts[key]])
        ranges[-1][1] += len(line)
    return ranges


def carry_out(change: FileChange) -> None:
    if isinstance(change, FileTouch):
        os.utime(change.path)
    elif isinstance(change, FileRename):
        _rename(change.path, change.to)
    else:
        modified = os.stat(change.path).st_mtime_ns if change.keeps_time else None
        _replace(change.path, change.content, change.original, modified)


def _rename(path: str, to: str) -> None:
    if os.path.lexists(to):
        raise NotWrittenError(f"{tilde(to)} is in the way.")
    make_missing_folders(os.path.dirname(to))
    os.rename(path, to)
    with suppress(OSError):  # It is not empty.
        os.rmdir(os.path.dirname(path))


def _replace(path: str, content: Content, original: Content | None, modified: int | None) -> None:
    """Replace a file unless it has changed since it held `original`. The new one is read back."""
    expected = content.digest
    for leftover in glob(os.path.join(escape(os.path.dirname(path)), ".ocin-*.partial")):
        os.remove(leftover)  # A killed repair left it. The journal's lock keeps others out.
    with atomic_write(path, keep_permissions=True, fsync=False) as file:
        file.writelines(content.chunks())
        file.flush()
        if modified is not None:
            os.utime(file.name, ns=(modified, modified))
        os.fsync(file.fileno())
        is_intact = Content.of_file(file.name).digest == expected
        # Claude Code only appends, so the size tells. This is the last step before the rename.
        size = os.path.getsize(path) if os.path.lexists(path) else None
        if size != (None if original is None else original.size):
            raise NotWrittenError("Claude Code wrote to it just now. Run the command again.")
        if not is_intact:
            raise NotWrittenError(f"What was written for {tilde(path)} reads back differently.")


def reverse(described: Sequence[Json]) -> bool:
    """Reverse one session's changes. If a file has changed since, do nothing and return False.

    A change that never happened, or that is reversed already, is skipped.
    """
    renamed = {c["path"]: c["to"] for c in described if "to" in c and not os.path.exists(c["path"])}
    for change in described:
        if "after" in change:
            found = _digest(read_if_present(renamed.get(change["path"]) or change["path"]))
            if found not in (change["after"], change["before"], None):
                return False
    for change in reversed(described):
        path = change["path"]
        if "to" in change:
            if os.path.lexists(change["to"]) and not os.path.lexists(path):
                _rename(change["to"], path)
        elif (content := read_if_present(path)) is not None and content.digest == change["after"]:
            if change["before"] is None:
                os.remove(path)
            else:
                original = Content.of_file(path, change["ranges"])
                _replace(path, original, content, change["modified"])
        for folder in change["made"]:
            with suppress(OSError):  # It is not empty.
                os.rmdir(folder)
    return True
