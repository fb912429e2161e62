"""List the transcripts in Claude Code's project folders, without opening any.

Every command does this, so it takes one `stat` call for each file and little else.
"""

import os
from typing import NamedTuple

from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.support.folders import tilde

#: A file's path in its project folder, with `/`; its size; and when it changed, in nanoseconds.
ListedFile = tuple[str, int, int]

_ENDINGS_IN_SUBAGENTS = (
    layout.TRANSCRIPT_ENDING,
    layout.SUBAGENT_DESCRIPTION_ENDING,
    layout.COMPACTION_CALLS,
)
_NOT_SESSION_FOLDERS = ("memory",)


class Listing(NamedTuple):
    #: The key is the path of a project folder.
    files: dict[str, list[ListedFile]]
    problems: list[str]


def list_root(root: str) -> Listing:
    """List every project folder of a root folder."""
    listing = Listing({}, [])
    projects = os.path.join(root, layout.PROJECTS)
    for entry in _entries(projects, listing):
        # A link to another project folder would list its sessions twice.
        is_alias = entry.is_symlink() and os.path.dirname(
            os.path.realpath(entry.path)
        ) == os.path.realpath(projects)
        if entry.is_dir() and not is_alias:
            _add_project(listing, entry.path)
    return listing


def list_project(folder: str) -> Listing:
    """List one project folder, or any other folder of transcripts."""
    listing = Listing({}, [])
    _add_project(listing, folder)
    return listing


def _add_project(listing: Listing, folder: str) -> None:
    files = listing.files[folder] = []
    for entry in _entries(folder, listing):
        name = entry.name
        if name.endswith(layout.TRANSCRIPT_ENDING):
            _add_file(files, entry, name, listing)
        elif entry.is_dir(follow_symlinks=False) and name not in _NOT_SESSION_FOLDERS:
            _add_subagents(files, folder, f"{name}/{layout.SUBAGENTS}", listing)


def _add_subagents(files: list[ListedFile], project: str, folder: str, listing: Listing) -> None:
    for entry in _entries(f"{project}/{folder}", listing):
        if entry.name.endswith(_ENDINGS_IN_SUBAGENTS):
            _add_file(files, entry, f"{folder}/{entry.name}", listing)
        elif entry.is_dir(follow_symlinks=False):
            _add_subagents(files, project, f"{folder}/{entry.name}", listing)


def _add_file(
    files: list[ListedFile], entry: os.DirEntry[str], path: str, listing: Listing
) -> None:
    # A link to a file of another name could lead to credentials.
    if entry.is_symlink() and os.path.basename(os.path.realpath(entry.path)) != entry.name:
        return
    try:
        if entry.is_file():
            status = entry.stat()
            files.append((path, status.st_size, status.st_mtime_ns))
    except FileNotFoundError:
        pass
    except OSError as error:
        listing.problems.append(f"Cannot read {tilde(entry.path)}: {error.strerror}.")


def _entries(folder: str, listing: Listing) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        listing.problems.append(f"Cannot read {tilde(folder)}: {error.strerror}.")
        return []
