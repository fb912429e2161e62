"""Choose the images that a provider accepts. One refused image would block every later prompt."""

from binascii import a2b_base64, b2a_base64

from opencode_introspect.model.session import Part
from opencode_introspect.recovery.attachments import MAX_PIXELS
from opencode_introspect.support.image_headers import read_image

# Anthropic's limit, which is the lowest. Its 5 MB are measured in base64.
_MAX_BYTES = 3_750_000
#: A request with more than 20 images has a lower limit on their size, and the user may add some.
MAX_IMAGES = 10
#: How much base64 a copy sends to the model. A whole request may have 20 MB at some providers.
MAX_TOTAL_LENGTH = 12_000_000


def as_image(file: Part) -> Part | None:
    """Return an attached file as an image with its true type, or None if it would be refused."""
    content = content_of(file)
    image = read_image(content) if 0 < len(content) <= _MAX_BYTES else None
    if not (image and 0 < image.width <= MAX_PIXELS and 0 < image.height <= MAX_PIXELS):
        return None
    url = data_url(image.mime, content)
    return Part(id=file.id, type="file", name=file.name, mime=image.mime, url=url)


def content_of(file: Part) -> bytes:
    """Decode an attached file. It is empty unless the session holds it, as valid base64."""
    header, _, payload = (file.url or "").partition(",")
    try:
        is_inline = header.startswith("data:") and header.endswith(";base64")
        return a2b_base64(payload) if is_inline else b""
    except ValueError:
        return b""


def data_url(mime: str, content: bytes) -> str:
    return f"data:{mime};base64,{b2a_base64(content, newline=False).decode()}"
