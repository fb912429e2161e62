"""Compress and decompress with Zstandard. Every frame has a checksum, so damage is detected.

Creating a context takes longer than compressing a few thousand bytes, so each thread reuses its
own. The standard library's `compression.zstd` is much smaller than `zstandard`, but it cannot reuse
a decompressor, which slows searches by 7 to 10%.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader

import zstandard

DamagedError = zstandard.ZstdError

# Larger data is streamed. Joining its pieces would double its memory, and a damaged frame can
# claim any size.
_MAX_UNSTREAMED_BYTES = 8_000_000
_VERIFIED_AT_ONCE_BYTES = 16_384
_QUICK_LEVEL = 2
# A table of this size stays in the processor's cache.
_QUICK_TUNING = {"strategy": zstandard.STRATEGY_FAST, "hash_log": 15, "min_match": 6}


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()
        self.compressors: dict[int, zstandard.ZstdCompressor] = {}
        self.default_level = 3


_contexts = _Contexts()


@contextmanager
def favouring_speed() -> Iterator[None]:
    """Lower this thread's default level. That saves a third of the time, and adds 4% in size."""
    usual_level, _contexts.default_level = _contexts.default_level, _QUICK_LEVEL
    try:
        yield
    finally:
        _contexts.default_level = usual_level


def compress(pieces: Iterable[bytes], level: int | None = None) -> bytes:
    """Compress the pieces as one frame."""
    level = level or _contexts.default_level
    pieces = list(pieces)
    size = sum(map(len, pieces))
    if level not in _contexts.compressors:
        # On session text, a minimum match of five bytes gives smaller output and is faster.
        tuning = _QUICK_TUNING if level == _QUICK_LEVEL else {"min_match": 5}
        settings = zstandard.ZstdCompressionParameters(
            compression_level=level, write_checksum=True, **tuning
        )
        _contexts.compressors[level] = zstandard.ZstdCompressor(compression_params=settings)
    compressor = _contexts.compressors[level]
    if size <= _MAX_UNSTREAMED_BYTES:
        return compressor.compress(b"".join(pieces))
    stream = compressor.compressobj(size)
    return b"".join([*map(stream.compress, pieces), stream.flush()])


def verify(frame: bytes) -> None:
    """Raise `DamagedError` where `decompress` would. It takes little memory."""
    stream = _contexts.decompressor.decompressobj()
    for start in range(0, len(frame), _VERIFIED_AT_ONCE_BYTES):
        stream.decompress(frame[start : start + _VERIFIED_AT_ONCE_BYTES])
    _require_end(stream)


def claimed_size(frame: bytes) -> int:
    """Return the size of a frame's content according to its header, or 0 if it gives none."""
    return max(zstandard.frame_content_size(frame), 0)


def is_large(frame: bytes) -> bool:
    """Return whether a frame claims to hold so much that it should be streamed."""
    return claimed_size(frame) > _MAX_UNSTREAMED_BYTES


def reader(frame: bytes) -> BufferedReader:
    """Return a file object that decompresses a frame as it is read."""
    return BufferedReader(zstandard.ZstdDecompressor().stream_reader(frame))


def decompress(frame: bytes) -> bytes:
    """Decompress exactly one frame. Raise `DamagedError` if it is damaged or bytes follow it."""
    if 0 < claimed_size(frame) <= _MAX_UNSTREAMED_BYTES:
        return _contexts.decompressor.decompress(frame, allow_extra_data=False)
    stream = _contexts.decompressor.decompressobj()
    data = stream.decompress(frame)
    _require_end(stream)
    return data


def _require_end(stream: "zstandard.ZstdDecompressionObj") -> None:
    if not stream.eof or stream.unused_data:
        raise DamagedError("the frame does not end where its data does")
