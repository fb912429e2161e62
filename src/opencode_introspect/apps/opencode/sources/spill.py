"""Spill files: the whole of a tool's output, where OpenCode kept only a piece of it."""

import os
import re
from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources.bodies import contents
from opencode_introspect.model.records import Record

# A path in a session is untrusted and may be from another machine. Only these plain names are taken
# from it, and they are looked up in the store's own folder.
_NAME = r"(?:tool-output[/\\]+tool_\w+|shell[/\\]+\w+[/\\]+sh_\w+\.out)"
# OpenCode spells the first letter in both ways.
_SAVED_NOTE = "ull output saved to"
#: A background command's output is only in the file.
STREAMING_NOTE = "Output is streaming to"
_IN_BACKGROUND = "Command moved to the background"
_LEAD = rf'(?:"outputPaths?":[\s\[]*"|(?:{_SAVED_NOTE}|{STREAMING_NOTE}):? )'
_REFERENCE = rf'{_LEAD}[^"\n]{{0,1000}}?[/\\]({_NAME})'
# For each folder of spill files, one of these is in any record that names such a file.
_MARKS = {"tool-output": [b"tool-output"], "shell": [_SAVED_NOTE.encode(), STREAMING_NOTE.encode()]}


def spill_key(path: str) -> str | None:
    """The key of the spill file that `path` ends with."""
    found = re.search(rf"(?a)(?:^|[/\\])({_NAME})\]?\s*$", path[-300:])
    return _key(found[1]) if found else None


def _key(name: str) -> str:
    return "/".join(filter(None, name.replace("\\", "/").split("/")))


def keys_named_in(body: bytes, folders: Iterable[str] = _MARKS) -> list[str]:
    """The keys of the spill files that a record names, if it may name any in these folders."""
    if not any(mark in body for folder in folders for mark in _MARKS[folder]):
        return []
    return [_key(name.decode()) for name in re.findall(_REFERENCE.encode(), body)]


def paths_noted_in(output: str) -> list[str]:
    """The text after each note in a tool's output that says where all of it is."""
    notes = []
    if output.startswith(_IN_BACKGROUND):
        notes.append(output.partition(STREAMING_NOTE)[2])
    if _SAVED_NOTE in output:
        notes += [output.partition(_SAVED_NOTE)[2], output.rpartition(_SAVED_NOTE)[2]]
    return [note[:2000].partition("\n")[0] for note in notes]


def read_spills(folder: str, records: list[Record], problems: list[str]) -> list[Record]:
    """The spill files in a data folder that the records name."""
    present = [name for name in _MARKS if os.path.isdir(os.path.join(folder, name))]
    wanted = {
        (record.group, record.source, key): None
        for record in (records if present else ())
        for key in keys_named_in(record.body, present)
    }
    return [
        Record(group, kinds.SPILL, key, {}, body, source)
        for group, source, key in wanted
        if (body := contents(os.path.join(folder, key), problems)) is not None
    ]
