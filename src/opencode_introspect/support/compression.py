"""Compress and decompress with Zstandard. Every frame has a checksum, so damage is detected."""

import sys
import threading
from collections.abc import Iterable
from io import BufferedReader, BytesIO, RawIOBase
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DamagedError = zstd.ZstdError

# Larger data is streamed, because joining its pieces would double its memory.
_MAX_UNSTREAMED_BYTES = 8_000_000
_CHUNK_BYTES = 128 * 1024


class _Compressors(threading.local):
    """Each thread reuses its compressors, since making one costs more than a small frame does."""

    def __init__(self) -> None:
        self.by_level: dict[int, zstd.ZstdCompressor] = {}


_compressors = _Compressors()


def compress(pieces: Iterable[bytes], level: int = 3) -> bytes:
    """Compress the pieces as one frame, whose header gives their size."""
    pieces = list(pieces)
    size = sum(map(len, pieces))
    if size > _MAX_UNSTREAMED_BYTES:
        stream = _new_compressor(level)
        stream.set_pledged_input_size(size)
        return b"".join([*map(stream.compress, pieces), stream.flush()])
    if level not in _compressors.by_level:
        _compressors.by_level[level] = _new_compressor(level)
    return _compressors.by_level[level].compress(b"".join(pieces), zstd.ZstdCompressor.FLUSH_FRAME)


def _new_compressor(level: int) -> zstd.ZstdCompressor:
    return zstd.ZstdCompressor(
        options={
            zstd.CompressionParameter.compression_level: level,
            zstd.CompressionParameter.checksum_flag: True,
            # On session text, a minimum match of five bytes gives smaller output and is faster.
            zstd.CompressionParameter.min_match: 5,
        }
    )


def claimed_size(frame: bytes) -> int:
    """Return the size of a frame's content according to its header, or 0 if it gives none."""
    return zstd.get_frame_info(frame).decompressed_size or 0


def is_large(frame: bytes) -> bool:
    """Return whether a frame claims to hold so much that it should be streamed."""
    return claimed_size(frame) > _MAX_UNSTREAMED_BYTES


def decompress(frame: bytes) -> bytes:
    """Decompress exactly one frame. Raise `DamagedError` if it is damaged or bytes follow it."""
    stream = zstd.ZstdDecompressor()
    size = claimed_size(frame)
    # The limit stops a frame that holds far more than it claims.
    data = stream.decompress(frame, size + 1 if 0 < size < sys.maxsize else -1)
    if not stream.eof or stream.unused_data:
        raise _wrong_end()
    return data


def verify(frame: bytes) -> None:
    """Raise `DamagedError` where `decompress` would. It takes little memory."""
    stream = _FrameReader(frame)
    while stream.read(_CHUNK_BYTES):
        pass


def reader(frame: bytes) -> BufferedReader:
    """Return a file object that decompresses a frame as it is read."""
    return BufferedReader(_FrameReader(frame))


class _FrameReader(RawIOBase):
    """Reads exactly one frame in small chunks. `ZstdFile` would double a large read's memory."""

    def __init__(self, frame: bytes) -> None:
        self._input = BytesIO(frame)
        self._stream = zstd.ZstdDecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        stream = self._stream
        while not stream.eof:
            chunk = self._input.read(_CHUNK_BYTES) if stream.needs_input else b""
            if stream.needs_input and not chunk:
                raise _wrong_end()
            if data := stream.decompress(chunk, min(len(buffer), _CHUNK_BYTES)):
                buffer[: len(data)] = data
                return len(data)
        if stream.unused_data or self._input.read(1):
            raise _wrong_end()
        return 0


def _wrong_end() -> DamagedError:
    return DamagedError("the frame does not end where its data does")
