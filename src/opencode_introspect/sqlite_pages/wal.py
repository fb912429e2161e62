"""The frames of a write-ahead log, those that a checkpoint has passed included.

A WAL is reused from its start with new salts. So it holds runs of frames, the newest run first.
"""

import struct
from array import array
from bisect import bisect_right

from opencode_introspect.sqlite_pages.raw_files import RawFiles

_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24


def frame_count(files: RawFiles, page_size: int) -> int:
    return max(files.wal_size - _HEADER_BYTES, 0) // (_FRAME_HEADER_BYTES + page_size)


def page_offset(frame: int, page_size: int) -> int:
    return _HEADER_BYTES + frame * (_FRAME_HEADER_BYTES + page_size) + _FRAME_HEADER_BYTES


class Wal:
    def __init__(self, files: RawFiles, page_size: int) -> None:
        #: The number of the page in each frame.
        self.pages = array("I")
        #: How many frames SQLite would apply, and how many pages the database then has.
        self.committed = self.database_pages = 0
        self._frames: dict[int, array[int]] = {}
        self._run_starts, self._commits = array("I"), array("I")
        current, previous = files.read_wal(16, 8), None
        for frame in range(frame_count(files, page_size)):
            at = page_offset(frame, page_size) - _FRAME_HEADER_BYTES
            number, pages_after, salts = struct.unpack(">II8s", files.read_wal(at, 16))
            if salts != previous:
                self._run_starts.append(frame)
                previous = salts
            self.pages.append(number)
            self._frames.setdefault(number, array("I")).append(frame)
            if pages_after:
                self._commits.append(frame)
                if salts == current and len(self._run_starts) == 1:
                    self.committed, self.database_pages = frame + 1, pages_after

    def visible_from(self, frame: int) -> range:
        """The frames of its run, up to the end of the transaction that wrote it."""
        run, commit = bisect_right(self._run_starts, frame), bisect_right(self._commits, frame - 1)
        end = self._run_starts[run] if run < len(self._run_starts) else len(self.pages)
        if commit < len(self._commits):
            end = min(end, self._commits[commit] + 1)
        return range(self._run_starts[run - 1], end)

    def latest(self, number: int, among: range) -> int | None:
        """The last of some frames that holds a page."""
        frames = self._frames.get(number, ())
        found = bisect_right(frames, among.stop - 1)
        return frames[found - 1] if found and frames[found - 1] in among else None
