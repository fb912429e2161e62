"""Zstandard, always with a checksum so that damage shows."""

import sys
from collections import defaultdict
from collections.abc import Iterable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DamagedError = zstd.ZstdError
decompress = zstd.decompress

# By level. Making a compressor takes longer than compressing a few thousand bytes.
_idle: defaultdict[int, list[zstd.ZstdCompressor]] = defaultdict(list)


def compress(pieces: Iterable[bytes], level: int = 3) -> bytes:
    """Compress the pieces as one frame."""
    every = list(pieces)
    size = sum(map(len, every))
    compressor = _take(level)
    if size < 8_000_000:
        frame = compressor.compress(b"".join(every), compressor.FLUSH_FRAME)
        _idle[level].append(compressor)
        return frame
    # Joining would double the memory that a huge record takes.
    compressor.set_pledged_input_size(size)
    return b"".join([*map(compressor.compress, every), compressor.flush()])


def _take(level: int) -> zstd.ZstdCompressor:
    try:
        return _idle[level].pop()
    except IndexError:
        return zstd.ZstdCompressor(
            options={
                zstd.CompressionParameter.compression_level: level,
                zstd.CompressionParameter.min_match: 5,  # Both smaller and faster, on this text.
                zstd.CompressionParameter.checksum_flag: 1,
            }
        )
