"""Spill files: the whole of a tool's output, where OpenCode kept only a piece of it."""

import os
import re
import stat

from opencode_introspect.model.records import MAX_RECORD_BYTES, Record
from opencode_introspect.opencode import kinds

# A path in a session is untrusted and may be from another machine. Only these plain names are taken
# from it, and they are looked up in the store's own folder.
_NAME = r"(?:tool-output[/\\]+tool_\w+|shell[/\\]+\w+[/\\]+sh_\w+\.out)"
_REFERENCE = rf'(?:"outputPaths?":[\s\[]*"|ull output saved to:? )[^"\n]{{0,1000}}?[/\\]({_NAME})'
# For each folder of spill files, what is in any record that names one of them.
_MARKS = {"tool-output": b"tool-output", "shell": b"output saved to"}


def spill_key(path: str) -> str | None:
    """The key of the spill file that `path` ends with."""
    found = re.search(rf"(?a)(?:^|[/\\])({_NAME})\]?\s*$", path[-300:])
    return _key(found[1]) if found else None


def _key(name: str) -> str:
    return "/".join(filter(None, name.replace("\\", "/").split("/")))


def keys_named_in(body: bytes) -> list[str]:
    """The keys of the spill files that a record names."""
    if not any(mark in body for mark in _MARKS.values()):
        return []
    return [_key(name.decode()) for name in re.findall(_REFERENCE.encode(), body)]


def read_spills(folder: str, records: list[Record], problems: list[str]) -> list[Record]:
    """The spill files in a data folder that the records name."""
    marks = [mark for name, mark in _MARKS.items() if os.path.isdir(os.path.join(folder, name))]
    wanted = {
        (record.group, record.source, _key(name.decode())): None
        for mark in marks
        for record in records
        if mark in record.body
        for name in re.findall(_REFERENCE.encode(), record.body)
    }
    spills = []
    for group, source, key in wanted:
        path = os.path.join(folder, key)
        try:
            found = os.lstat(path)
            if not stat.S_ISREG(found.st_mode):
                continue  # A link could lead to credentials.
            if found.st_size > MAX_RECORD_BYTES:
                problems.append(too_large(path, found.st_size))
                continue
            with open(path, "rb") as file:
                spills.append(Record(group, kinds.SPILL, key, {}, file.read(), source))
        except (FileNotFoundError, NotADirectoryError):
            pass  # OpenCode deletes them after a week.
        except OSError as error:
            problems.append(f"Cannot read {path}: {error.strerror}.")
    return spills


def too_large(what: str, size: int) -> str:
    return (
        f"Skipped {what}: its {size / 1e6:.0f} MB are over the limit of "
        f"{MAX_RECORD_BYTES / 1e6:.0f} MB for one record."
    )


def too_large_for_memory(what: str, size: int) -> str:
    return f"Skipped {what}: its {size / 1e6:.0f} MB do not fit in the memory that is free."
