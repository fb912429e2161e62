"""Read the type and size of a PNG, JPEG, GIF or WebP image, without decoding its pixels."""

import struct
import zlib
from typing import NamedTuple

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class ImageHeader(NamedTuple):
    mime: str
    width: int
    height: int


def read_image(content: bytes) -> ImageHeader | None:
    """Describe an image. Return None if it has another format, or is cut off or corrupt."""
    try:
        if content.startswith(_PNG):
            return _png(content)
        if content.startswith(b"\xff\xd8\xff"):
            return _jpeg(content)
        if content.startswith((b"GIF87a", b"GIF89a")):
            return ImageHeader("image/gif", *struct.unpack_from("<HH", content, 6))
        if content.startswith(b"RIFF") and content[8:12] == b"WEBP":
            return _webp(content)
    except struct.error:  # It ends too early.
        pass
    return None


def _png(content: bytes) -> ImageHeader | None:
    position, kind = len(_PNG), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, position)
        end = position + 8 + length
        if struct.unpack_from(">I", content, end) != (zlib.crc32(content[position + 4 : end]),):
            return None
        position = end + 4
    return ImageHeader("image/png", *struct.unpack_from(">II", content, 16))


def _jpeg(content: bytes) -> ImageHeader | None:
    position = 2
    while True:
        prefix, marker, length = struct.unpack_from(">BBH", content, position)
        if prefix != 0xFF:
            return None
        if marker in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", content, position + 5)
            has_end = content.find(b"\xff\xd9", position) >= 0
            return ImageHeader("image/jpeg", width, height) if has_end else None
        position += 1 if marker == 0xFF else 2 + length  # A marker may be padded with 0xFF.


def _webp(content: bytes) -> ImageHeader | None:
    length, _, variant = struct.unpack_from("<I4s4s", content, 4)
    if length + 8 > len(content):
        return None
    if variant == b"VP8X":
        width, height = (int.from_bytes(content[at : at + 3], "little") + 1 for at in (24, 27))
    elif variant == b"VP8L":
        (bits,) = struct.unpack_from("<I", content, 21)
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", content, 26))
    return ImageHeader("image/webp", width, height)
