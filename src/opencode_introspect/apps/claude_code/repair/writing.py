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

from opencode_introspect.apps.claude_code.doctor.outline import Outline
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
    #: It serves all sessions of a project.
    is_shared: bool = False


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
    written = {change.path for change in changes if isinstance(change, FileWrite)}
    for change in changes:
        if isinstance(change, FileRename):
            entry: Json = {
                "path": change.path,
                "to": change.to,
                "made": _missing_folders(change.to),
            }
            if change.is_shared:
                entry["shared"] = True
            elif os.path.isfile(change.path) and change.path not in written:
                entry["size"] = os.path.getsize(change.path)
            described.append(entry)
        elif isinstance(change, FileWrite):
            entry = {"path": change.path, "after": change.content.digest}
            entry["size"] = change.content.size
            entry |= {"made": _missing_folders(change.path), "before": _digest(change.original)}
            if change.original is not None:
                entry["ranges"] = _ranges(change.original, change.content)
                entry["modified"] = os.stat(change.path).st_mtime_ns
            described.append(entry)
    return described


def _missing_folders(path: str) -> list[str]:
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


def reverse(described: Sequence[Json], *, keeps_shared: bool) -> bool:
    """Reverse one session's changes. If the session has gone on since, do nothing and return False.

    A change that never happened, or that is reversed already, is skipped.
    """
    renamed = {c["path"]: c["to"] for c in described if "to" in c and not os.path.exists(c["path"])}
    if any(_was_written_since(c, renamed.get(c["path"]) or c["path"]) for c in described):
        return False
    for change in reversed(described):
        path = change["path"]
        if change.get("shared") and keeps_shared:
            continue
        if "to" in change:
            if os.path.lexists(change["to"]) and not os.path.lexists(path):
                _rename(change["to"], path)
        elif (content := read_if_present(path)) and _is_as_written(change, path, content):
            if change["before"] is None:
                os.remove(path)
            else:
                _replace(path, Content.of_file(path, change["ranges"]), content, change["modified"])
        for folder in change["made"]:
            with suppress(OSError):  # It is not empty.
                os.rmdir(folder)
    return True


def _was_written_since(change: Json, path: str) -> bool:
    """Tell whether a changed file, which is now at `path`, has been written to since."""
    if "size" not in change or not (content := read_if_present(path)):
        return False
    if "to" in change:
        return bool(path == change["to"] and content.size != change["size"])
    return content.digest != change["before"] and not _is_as_written(change, path, content)


def _is_as_written(change: Json, path: str, content: Content) -> bool:
    """Tell whether a file is as a change left it. A new transcript may have been opened since.

    Claude Code then appends its settings, even if the user quits at once.
    """
    size = change["size"]
    is_new_transcript = change["before"] is None and path.endswith(layout.TRANSCRIPT_ENDING)
    if content.size <= size or not is_new_transcript:
        return bool(content.digest == change["after"])
    added = Outline(Content.of_file(path, [(size, content.size)]).lines())
    return not added.links and Content.of_file(path, [(0, size)]).digest == change["after"]
