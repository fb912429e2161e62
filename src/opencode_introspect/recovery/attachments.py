"""Find the attachments of a history that a provider refuses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from opencode_introspect.recovery.refusals import Cause, Refusal
from opencode_introspect.support.image_headers import ImageHeader, read_image
from opencode_introspect.support.words import file_size

#: The lowest limits among the large providers, for an error that names none.
MAX_ENCODED_BYTES = 5 * 2**20
MAX_PIXELS = 8000
_PDF = "application/pdf"


@dataclass(eq=False)
class Attachment:
    """An image or another file that is sent with the history."""

    mime: str
    name: str
    #: Its bytes, or None if the history has only its address.
    content: bytes | None
    #: The provider has not answered any request that held it.
    is_new: bool

    @property
    def is_image(self) -> bool:
        return self.mime.startswith("image/")

    @property
    def encoded_size(self) -> int:
        """Its size in a request, which holds it as base64."""
        return (len(self.content or b"") + 2) // 3 * 4

    @cached_property
    def image(self) -> ImageHeader | None:
        """Its real type and size, or None unless it is an intact image that all providers take."""
        return read_image(self.content or b"")

    def has_side_over(self, pixels: int) -> bool:
        return self.image is not None and max(self.image.width, self.image.height) > pixels

    @property
    def is_damaged(self) -> bool:
        """Whether its bytes are not what its type says."""
        if self.content is None:
            return False
        if self.is_image:
            return self.image is None or self.image.mime != self.mime
        if self.mime == _PDF:
            return b"%PDF-" not in self.content[:1024] or b"/Encrypt" in self.content
        return not self.content

    def describe(self) -> str:
        """Name it, as in "shot.png (image/png, 5.7 MB)"."""
        size = "" if self.content is None else f", {file_size(len(self.content))}"
        return f"{self.name or 'an attachment'} ({self.mime}{size})"


def refused(attachments: Sequence[Attachment], refusal: Refusal) -> list[Attachment]:
    """Return the fewest attachments that explain a refusal. `attachments` are oldest first."""
    cause, limit = refusal.cause, refusal.limit
    if cause is Cause.UNEXPLAINED:
        return [a for a in attachments if a.is_new and (a.is_damaged or _is_oversized(a))]
    suspects = _of_the_named_type(attachments, refusal)
    if cause is Cause.ATTACHMENT_COUNT:
        # Half of the limit is freed, or else the next image would be refused again.
        kept = min(limit or len(suspects), len(suspects)) // 2
        return suspects[: len(suspects) - kept]
    if cause is Cause.UNSUPPORTED_ATTACHMENT:
        return suspects
    if cause is Cause.ATTACHMENT_SIZE:
        proven = [a for a in suspects if a.encoded_size > (limit or MAX_ENCODED_BYTES)]
        return proven or sorted(_newest(suspects), key=lambda a: a.encoded_size)[-1:]
    if cause is Cause.IMAGE_DIMENSIONS:
        proven = [a for a in suspects if a.has_side_over(limit or MAX_PIXELS)]
    else:
        proven = [a for a in suspects if a.is_damaged]
    return proven or _newest(suspects)


def _is_oversized(attachment: Attachment) -> bool:
    if not attachment.is_image:
        return False
    return attachment.has_side_over(MAX_PIXELS) or attachment.encoded_size > MAX_ENCODED_BYTES


def _of_the_named_type(attachments: Sequence[Attachment], refusal: Refusal) -> list[Attachment]:
    """Keep the attachments of the type that an error speaks of, or all if it names none."""
    words = refusal.text.lower()
    if refusal.cause is Cause.UNSUPPORTED_ATTACHMENT:
        # An error may also list the supported types, so the first one that it names counts.
        named = re.search(r"\b(?:image|application|audio|video|text)/[\w.+-]*\w", words)
        if named and (exact := [a for a in attachments if a.mime == named[0]]):
            return exact
    images = [a for a in attachments if a.is_image]
    others = [a for a in attachments if not a.is_image]
    if refusal.cause is Cause.BAD_DOCUMENT:
        return others
    if re.search("image|vision", words):
        return images or others  # Some gateways turn a document's pages into images.
    if re.search("pdf|document|audio|video", words):
        return others
    return list(attachments)


def _newest(attachments: Sequence[Attachment]) -> list[Attachment]:
    """Keep those that the provider never accepted. If it accepted all, any may be at fault."""
    return [attachment for attachment in attachments if attachment.is_new] or list(attachments)
