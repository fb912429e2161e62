"""Read, compare and combine files in pieces, because a transcript can be larger than memory."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from itertools import chain

_CHUNK_BYTES = 2**20


class Content:
    """The bytes of a file, which are read again each time they are needed."""

    def __init__(self, chunks: Callable[[], Iterable[bytes]], size: int | None = None) -> None:
        self.chunks, self._size = chunks, size

    @classmethod
    def of_bytes(cls, data: bytes) -> "Content":
        return cls(lambda: [data], len(data))

    @classmethod
    def of_file(cls, path: str, ranges: Sequence[Sequence[int]] | None = None) -> "Content":
        """Refer to some slices of a file, or to all that it has now. Later lines are left out."""
        slices = [(0, os.path.getsize(path))] if ranges is None else ranges

        def chunks() -> Iterator[bytes]:
            with open(path, "rb") as file:
                for start, end in slices:
                    file.seek(start)
                    for offset in range(start, end, _CHUNK_BYTES):
                        yield file.read(min(_CHUNK_BYTES, end - offset))

        return cls(chunks, sum(end - start for start, end in slices))

    @property
    def size(self) -> int:
        if self._size is None:
            self._size = sum(map(len, self.chunks()))
        return self._size

    @cached_property
    def digest(self) -> str:
        return self._digest_of_first(sys.maxsize)

    def _digest_of_first(self, length: int) -> str:
        digest = sha256()
        for chunk in self.chunks():
            digest.update(chunk[:length])
            if (length := length - len(chunk)) <= 0:
                break
        return digest.hexdigest()

    def starts_with(self, other: "Content") -> bool:
        return self.size >= other.size and self._digest_of_first(other.size) == other.digest

    def lines(self) -> Iterator[bytes]:
        """Yield its lines. Only the last may lack a line break."""
        started: list[bytes] = []
        for chunk in self.chunks():
            for line in BytesIO(chunk):
                started.append(line)
                if line.endswith(b"\n"):
                    yield b"".join(started)
                    started = []
        if started:
            yield b"".join(started)

    def placed_lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line with its offset."""
        offset = 0
        for line in self.lines():
            yield offset, line
            offset += len(line)

    def with_lines(self, lines: bytes) -> "Content":
        """Append lines. If the last line is cut, they start on a new one."""
        last = b"\n"
        for chunk in self.chunks():
            last = chunk[-1:] or last
        added = lines if last == b"\n" else b"\n" + lines
        return Content(lambda: chain(self.chunks(), [added]), self.size + len(added))


EMPTY = Content.of_bytes(b"")


def read_if_present(path: str) -> Content | None:
    try:
        return Content.of_file(path)
    except FileNotFoundError:
        return None


def line_key(line: bytes) -> bytes:
    """Return a short value that stands for a line, with or without its line break."""
    return sha256(line.removesuffix(b"\n")).digest()
