"""Notice when a background command of 2.x has written more to its output file.

The row that names the file is written when the command starts, and never changes. So the sizes of
these files are appended to the source's stamp, the session's fingerprint and the message's stamp.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.ids import ID_PERIOD, made_at
from opencode_introspect.support.file_stamps import digest

if TYPE_CHECKING:
    from opencode_introspect.apps.opencode.sources.rows import Rows

#: It starts each item that is appended to a stamp or fingerprint: `…|KEY=SIZE|KEY=SIZE`.
_SEPARATOR = "|"
_CLOCK_LEEWAY_MILLIS = 86_400_000
_LARGEST_SEARCHED_BYTES = 4_000_000


class OutputFiles:
    """The current sizes of the shell output files in a data folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        #: The key is a spill key: a file's path from the data folder.
        self.sizes: dict[str, int] = {}
        for project in _scan(os.path.join(folder, "shell")):
            for file in _scan(project.path):
                with suppress(OSError):  # OpenCode has just removed it.
                    # On Windows, `file.stat()` has an old size while the command still writes.
                    self.sizes[f"shell/{project.name}/{file.name}"] = os.path.getsize(file)

    def stamp(self) -> str:
        """Return the text to append to the source's stamp."""
        if not self.sizes:
            return ""
        return _SEPARATOR + digest(repr(sorted(self.sizes.items())))

    def message_suffixes(self, rows: "Rows", session_id: str) -> dict[str, str]:
        """Return the text to append to the stamp of each message that started such a command."""
        keys_by_message = self._keys_by_message(rows, session_id)
        return {message_id: self._suffix(keys) for message_id, keys in keys_by_message.items()}

    def fingerprint(self, rows: "Rows", session_id: str, row_fingerprint: str) -> str:
        """Append the sizes of a session's files to the fingerprint of its rows."""
        key_lists = self._keys_by_message(rows, session_id).values()
        return row_fingerprint + self._suffix(key for keys in key_lists for key in keys)

    def fingerprints(
        self,
        rows: "Rows",
        row_fingerprints: Mapping[str, str],
        known: Mapping[str, str],
        since: str,
    ) -> dict[str, str]:
        """Do as `fingerprint` for all sessions. `known` has those from the stamp `since`."""
        if not self.sizes:
            return dict(row_fingerprints)
        had_files = _SEPARATOR in since
        fingerprints = {}
        for session_id, current in row_fingerprints.items():
            earlier, *earlier_files = known.get(session_id, "").split(_SEPARATOR)
            if had_files and earlier == current:
                # Unchanged rows name the same files as before, so they need no search.
                keys = (file.partition("=")[0] for file in earlier_files)
                fingerprints[session_id] = current + self._suffix(keys)
            else:
                fingerprints[session_id] = self.fingerprint(rows, session_id, current)
        return fingerprints

    def _suffix(self, keys: Iterable[str]) -> str:
        existing_keys = sorted(self.sizes.keys() & set(keys))
        return "".join(f"{_SEPARATOR}{key}={self.sizes[key]}" for key in existing_keys)

    def _keys_by_message(self, rows: "Rows", session_id: str) -> dict[str, list[str]]:
        """Find the files to which each message's commands write."""
        from opencode_introspect.apps.opencode.sources.spill import STREAMING_NOTE, keys_named_in

        keys: defaultdict[str, list[str]] = defaultdict(list)
        if self.sizes and kinds.SESSION_V2 in rows.session_tables:
            # A row that is older than every file cannot name one, so its body is not read.
            sql = f"""SELECT id, CAST(data AS BLOB) FROM session_message WHERE session_id = ?
                AND iif(time_updated >= ? AND octet_length(data) < {_LARGEST_SEARCHED_BYTES},
                    instr(data, ?), 0)"""
            parameters = (session_id, self._time_before_all_files, STREAMING_NOTE)
            for message_id, body in rows.until_error(sql, parameters):
                keys[str(message_id)] += keys_named_in(body)
        return keys

    @cached_property
    def _time_before_all_files(self) -> int:
        """A time before the oldest file was started, in Unix milliseconds."""
        earliest_possible = time.time_ns() // 1_000_000 + _CLOCK_LEEWAY_MILLIS - ID_PERIOD
        # A file is named by its command's id, which holds the time.
        file_names = (key.rpartition("/")[2] for key in self.sizes)
        starts = (made_at(name, not_before=earliest_possible) for name in file_names)
        return min(filter(None, starts), default=0) - _CLOCK_LEEWAY_MILLIS


def without_file_sizes(fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Remove what `OutputFiles` appended, which leaves the fingerprints of the rows."""
    return {key: value.partition(_SEPARATOR)[0] for key, value in fingerprints.items()}


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
