"""Zstandard, always with a checksum so that damage shows.

Making a context takes longer than working on a few thousand bytes, so each thread keeps its own.
`compression.zstd` cannot use a decompressor twice, which is why this is `zstandard`.
"""

from _thread import _local
from collections.abc import Iterable
from io import BufferedReader

import zstandard

DamagedError = zstandard.ZstdError

# Up to this size data is handled in one piece. Above it, joining would double the memory that a
# record takes, and the size that a frame claims may be damage.
_ONE_PIECE_BYTES = 8_000_000


class _Contexts(_local):
    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()
        self.compressors: dict[int, zstandard.ZstdCompressor] = {}


_contexts = _Contexts()


def compress(pieces: Iterable[bytes], level: int = 3) -> bytes:
    """Compress the pieces as one frame."""
    every = list(pieces)
    size = sum(map(len, every))
    if level not in _contexts.compressors:
        # Matches of at least five bytes are both smaller and faster, on this text.
        settings = zstandard.ZstdCompressionParameters(
            compression_level=level, min_match=5, write_checksum=True
        )
        _contexts.compressors[level] = zstandard.ZstdCompressor(compression_params=settings)
    compressor = _contexts.compressors[level]
    if size <= _ONE_PIECE_BYTES:
        return compressor.compress(b"".join(every))
    stream = compressor.compressobj(size)
    return b"".join([*map(stream.compress, every), stream.flush()])


def verify(frame: bytes) -> None:
    """Raise `DamagedError` unless a frame matches its checksum. It takes little memory."""
    for _ in _contexts.decompressor.read_to_iter(frame):
        pass


def reader(frame: bytes) -> BufferedReader:
    """Decompress a frame a piece at a time."""
    return BufferedReader(zstandard.ZstdDecompressor().stream_reader(frame))


def decompress(frame: bytes) -> bytes:
    if 0 < zstandard.frame_content_size(frame) <= _ONE_PIECE_BYTES:
        return _contexts.decompressor.decompress(frame, allow_extra_data=False)
    stream = _contexts.decompressor.decompressobj()
    data = stream.decompress(frame)
    if not stream.eof or stream.unused_data:
        raise DamagedError("the frame does not end where its data does")
    return data
