"""Index the frames of a write-ahead log (WAL), including old ones that SQLite ignores.

A frame is one version of one page. After a checkpoint, SQLite writes the WAL again from its start,
and marks the new frames with new random *salts*. So a WAL holds several *runs* of frames with equal
salts. The newest run is first, and the remains of older runs follow it.
"""

import struct
from array import array
from bisect import bisect_left, bisect_right

from opencode_introspect.sqlite_pages.raw_files import RawFiles

_HEADER_BYTES = 32
_SALTS_AT, _SALTS_BYTES = 16, 8
# The page's number, the database's size in pages (0 unless the frame ends a commit), the salts, and
# a checksum that is skipped.
_FRAME_HEADER = struct.Struct(">II8s8x")


def frame_count(files: RawFiles, page_size: int) -> int:
    return max(files.wal_size - _HEADER_BYTES, 0) // (_FRAME_HEADER.size + page_size)


def page_offset(frame: int, page_size: int) -> int:
    """Return the offset in the WAL of a frame's page. Frames are numbered from 0."""
    return _HEADER_BYTES + frame * (_FRAME_HEADER.size + page_size) + _FRAME_HEADER.size


class Wal:
    """Knows which page each frame holds, and where commits and runs end."""

    def __init__(self, files: RawFiles, page_size: int) -> None:
        #: The number of the page in each frame.
        self.page_numbers = array("I")
        #: How many frames SQLite would apply, and how many pages the database then has.
        self.committed_frames = 0
        self.database_pages = 0
        self._frames_by_page: dict[int, array[int]] = {}
        self._run_starts = array("I")
        self._commit_frames = array("I")

        current_salts = files.read_wal(_SALTS_AT, _SALTS_BYTES)
        previous_salts = None
        for frame in range(frame_count(files, page_size)):
            header_at = page_offset(frame, page_size) - _FRAME_HEADER.size
            header = files.read_wal(header_at, _FRAME_HEADER.size)
            number, pages_after_commit, salts = _FRAME_HEADER.unpack(header)
            if salts != previous_salts:
                self._run_starts.append(frame)
                previous_salts = salts
            self.page_numbers.append(number)
            self._frames_by_page.setdefault(number, array("I")).append(frame)
            if pages_after_commit:
                self._commit_frames.append(frame)
                if salts == current_salts and len(self._run_starts) == 1:
                    self.committed_frames = frame + 1
                    self.database_pages = pages_after_commit

    def visible_from(self, frame: int) -> range:
        """Return the frames from the start of a frame's run to the end of its transaction."""
        next_run = bisect_right(self._run_starts, frame)
        next_commit = bisect_left(self._commit_frames, frame)
        end = len(self.page_numbers)
        if next_run < len(self._run_starts):
            end = self._run_starts[next_run]
        if next_commit < len(self._commit_frames):
            end = min(end, self._commit_frames[next_commit] + 1)
        return range(self._run_starts[next_run - 1], end)

    def latest_frame(self, number: int, among: range) -> int | None:
        """Return the last frame in `among` that holds page `number`, or None."""
        frames = self._frames_by_page.get(number, ())
        count = bisect_left(frames, among.stop)
        if count and frames[count - 1] in among:
            return frames[count - 1]
        return None
