"""Find and read spill files, where OpenCode saves a tool's output that is too long for a record.

A spill file's key is its path from the data folder, such as `tool-output/tool_abc`.
"""

import os
import re
from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.record_files import read_file
from opencode_introspect.model.records import Record

# A path in a session is untrusted, and may be from another machine. So only an ending of this form
# is taken from it, and looked up in the store's own folder.
_KEY = r"(?:tool-output[/\\]+tool_\w+|shell[/\\]+\w+[/\\]+sh_\w+\.out)"
# OpenCode writes both "Full output…" and "full output…".
_SAVED_NOTE = "ull output saved to"
#: A background command's output is only in the file that this note names.
STREAMING_NOTE = "Output is streaming to"
_BACKGROUND_NOTE = "Command moved to the background"
_BEFORE_PATH = rf'(?:"outputPaths?":[\s\[]*"|(?:{_SAVED_NOTE}|{STREAMING_NOTE}):? )'
_REFERENCE = rf'{_BEFORE_PATH}[^"\n]{{0,1000}}?[/\\]({_KEY})'
# Maps each folder of spill files to some texts. A record can name a file in that folder only if it
# contains one of them. Searching for these texts is much faster than matching `_REFERENCE`.
_MARKERS = {
    "tool-output": [b"tool-output"],
    "shell": [_SAVED_NOTE.encode(), STREAMING_NOTE.encode()],
}


def spill_key(path: str) -> str | None:
    """Return the key of the spill file at `path`, or None if the path has another form."""
    match = re.search(rf"(?a)(?:^|[/\\])({_KEY})\]?\s*$", path[-300:])
    return _with_single_slashes(match[1]) if match else None


def _with_single_slashes(path: str) -> str:
    return re.sub(r"[/\\]+", "/", path)


def keys_named_in(body: bytes, folders: Iterable[str] = _MARKERS) -> list[str]:
    """Return the keys of the spill files that a record names.

    To save time, a record that cannot name a file in one of `folders` is not searched.
    """
    if not any(marker in body for folder in folders for marker in _MARKERS[folder]):
        return []
    return [_with_single_slashes(key.decode()) for key in re.findall(_REFERENCE.encode(), body)]


def text_after_notes(output: str) -> list[str]:
    """Return the rest of the line after each note that says where a tool's full output is."""
    after_notes = []
    if output.startswith(_BACKGROUND_NOTE):
        after_notes.append(output.partition(STREAMING_NOTE)[2])
    if _SAVED_NOTE in output:  # OpenCode puts this note at the start or at the end.
        after_notes += [output.partition(_SAVED_NOTE)[2], output.rpartition(_SAVED_NOTE)[2]]
    return [text[:2000].partition("\n")[0] for text in after_notes]


def read_spills(data_folder: str, records: list[Record], problems: list[str]) -> list[Record]:
    """Read the spill files that some records name. Each joins the group of its record."""
    folders = [name for name in _MARKERS if os.path.isdir(os.path.join(data_folder, name))]
    if not folders:
        return []
    references = dict.fromkeys(
        (record.group, record.source, key)
        for record in records
        for key in keys_named_in(record.body, folders)
    )
    return [
        Record(group=group, kind=kinds.SPILL, key=key, columns={}, body=body, source=source)
        for group, source, key in references
        if (body := read_file(os.path.join(data_folder, key), problems)) is not None
    ]
