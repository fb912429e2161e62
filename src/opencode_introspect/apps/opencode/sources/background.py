"""Notice that a background command of 2.x wrote more to its output file.

The row that names the file is written when the command starts, and does not change again. So the
files' sizes are part of the stamps of the source, the session and the message.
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

#: Comes between a stamp and each file that is added to it.
_SEPARATOR = "|"
_CLOCK_LEEWAY_MILLIS = 86_400_000
_LARGEST_SEARCHED_BYTES = 4_000_000


class OutputFiles:
    """The output files of shell commands in a data folder, as they are now."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        #: By the key of each as a spill file.
        self.sizes: dict[str, int] = {}
        for project in _entries(os.path.join(folder, "shell")):
            for file in _entries(project.path):
                with suppress(OSError):  # OpenCode has just removed it.
                    self.sizes[f"shell/{project.name}/{file.name}"] = file.stat().st_size

    def stamp(self) -> str:
        """What to add to the source's stamp."""
        return _SEPARATOR + digest(repr(sorted(self.sizes.items()))) if self.sizes else ""

    def by_message(self, rows: "Rows", session_id: str) -> dict[str, str]:
        """What to add to the stamp of each message that started a background command."""
        return {id_: self._suffix(keys) for id_, keys in self._named(rows, session_id).items()}

    def fingerprint(self, rows: "Rows", session_id: str, of_rows: str) -> str:
        """A session's fingerprint, given that of its rows."""
        named = self._named(rows, session_id).values()
        return of_rows + self._suffix(key for keys in named for key in keys)

    def fingerprints(
        self, rows: "Rows", of_rows: Mapping[str, str], known: Mapping[str, str], since: str
    ) -> dict[str, str]:
        """Each session's fingerprint. One whose rows are unchanged names the files that it did."""
        found = {}
        for session_id, current in of_rows.items():
            earlier, *files = known.get(session_id, "").split(_SEPARATOR)
            if earlier == current and _SEPARATOR in since:
                found[session_id] = current + self._suffix(f.partition("=")[0] for f in files)
            else:
                found[session_id] = self.fingerprint(rows, session_id, current)
        return found

    def _suffix(self, keys: Iterable[str]) -> str:
        present = sorted(self.sizes.keys() & set(keys))
        return "".join(f"{_SEPARATOR}{key}={self.sizes[key]}" for key in present)

    def _named(self, rows: "Rows", session_id: str) -> dict[str, list[str]]:
        """By message, the files to which its commands stream."""
        from opencode_introspect.apps.opencode.sources.spill import STREAMING_NOTE, keys_named_in

        named: defaultdict[str, list[str]] = defaultdict(list)
        if self.sizes and kinds.SESSION_V2 in rows.session_tables:
            # Only the rows that are as new as some file are read.
            sql = f"""SELECT id, CAST(data AS BLOB) FROM session_message WHERE session_id = ?
                AND iif(time_updated >= ? AND octet_length(data) < {_LARGEST_SEARCHED_BYTES},
                    instr(data, ?), 0)"""
            for id_, body in rows.until_error(sql, (session_id, self._earliest, STREAMING_NOTE)):
                named[str(id_)] += keys_named_in(body)
        return named

    @cached_property
    def _earliest(self) -> int:
        """A time before the oldest file was started, in Unix milliseconds."""
        long_ago = time.time_ns() // 1_000_000 + _CLOCK_LEEWAY_MILLIS - ID_PERIOD
        starts = (made_at(key.rpartition("/")[2], not_before=long_ago) for key in self.sizes)
        return min(filter(None, starts), default=0) - _CLOCK_LEEWAY_MILLIS


def without_files(fingerprints: Mapping[str, str]) -> dict[str, str]:
    """The fingerprints of the sessions' rows alone."""
    return {id_: found.partition(_SEPARATOR)[0] for id_, found in fingerprints.items()}


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
