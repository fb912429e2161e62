"""Choose the images that a provider accepts. One refused image would block every later prompt."""

from binascii import a2b_base64, b2a_base64
from io import BytesIO

import imagesize

from opencode_introspect.model.session import Part

_SIGNATURES = {
    "image/png": (0, b"\x89PNG\r\n\x1a\n"),
    "image/jpeg": (0, b"\xff\xd8\xff"),
    "image/gif": (0, b"GIF8"),
    "image/webp": (8, b"WEBP"),
}
# These are Anthropic's limits, which are the lowest. Its 5 MB are measured in base64.
_MAX_BYTES = 3_750_000
_MAX_SIDE = 8000
#: A request with more than 20 images has a lower limit on their size, and the user may add some.
MAX_IMAGES = 10
#: How much base64 a copy sends to the model. A whole request may have 20 MB at some providers.
MAX_TOTAL_LENGTH = 12_000_000


def as_image(file: Part) -> Part | None:
    """Return an attached file as an image with its true type, or None if it would be refused."""
    header, _, payload = (file.url or "").partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        return None
    try:
        data = a2b_base64(payload)
    except ValueError:
        return None
    fitting = (mime for mime, (at, start) in _SIGNATURES.items() if data.startswith(start, at))
    mime = next(fitting, None)
    if mime is None or len(data) > _MAX_BYTES:
        return None
    if not all(0 < side <= _MAX_SIDE for side in imagesize.get(BytesIO(data))):
        return None
    url = f"data:{mime};base64,{b2a_base64(data, newline=False).decode()}"
    return Part(id=file.id, type="file", name=file.name, mime=mime, url=url)
