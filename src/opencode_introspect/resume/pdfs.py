"""Choose which PDFs a copy gives to the model as they are, and take the text of the others.

A provider refuses a PDF that is damaged, encrypted or too long, and with it every later prompt.
"""

import io
import logging
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.model.session import Message, Part
from opencode_introspect.resume.images import content_of, data_url

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

PDF = "application/pdf"

# A page takes about 2,500 tokens, because the model gets it both as text and as an image.
_MAX_PAGES = 20
# Bedrock's limits, which are the lowest.
_MAX_FILES, _MAX_BYTES = 5, 4_500_000
# The text of more pages would only be shortened again.
_MAX_PAGES_OF_TEXT = 60


class _Pdf(NamedTuple):
    content: bytes
    pages: int
    is_encrypted: bool
    text: str


def with_accepted_pdfs(messages: Sequence[Message], masker: "Masker | None") -> list[Message]:
    """Keep the latest PDFs that one request may have. Each other one becomes a text file.

    One that cannot be read, or has no text, loses its content. With `masker`, one that has a secret
    becomes a text file too, because only text can be masked.
    """
    kept: list[_Pdf] = []

    def has_secret(pdf: _Pdf) -> bool:
        return masker is not None and masker.mask(pdf.text) != pdf.text

    def converted(file: Part) -> Part:
        pdf = _read(file)
        if pdf and _fit_one_request([*kept, pdf]) and not has_secret(pdf):
            kept.append(pdf)
            return file._replace(url=data_url(PDF, pdf.content), extra={"pages": pdf.pages})
        return file._replace(url=None, text=pdf.text if pdf else None)

    latest_first = []
    for message in reversed(messages):
        if not message.reverted:
            parts = (converted(p) if p.mime == PDF else p for p in message.parts)
            message = message._replace(parts=tuple(parts))
        latest_first.append(message)
    return latest_first[::-1]


def page_count(file: Part) -> int:
    """Return the pages of a PDF that `with_accepted_pdfs` kept, and 0 for any other file."""
    return (file.extra or {}).get("pages", 0) if file.mime == PDF and file.url else 0


def _fit_one_request(pdfs: Sequence[_Pdf]) -> bool:
    return (
        len(pdfs) <= _MAX_FILES
        and all(pdf.pages and not pdf.is_encrypted for pdf in pdfs)
        and sum(pdf.pages for pdf in pdfs) <= _MAX_PAGES
        and sum(len(pdf.content) for pdf in pdfs) <= _MAX_BYTES
    )


def _read(file: Part) -> _Pdf | None:
    content = content_of(file)
    if not content.startswith(b"%PDF-"):
        return None
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it gets past.
    try:
        reader = PdfReader(io.BytesIO(content))
        texts = [page.extract_text() for page in islice(reader.pages, _MAX_PAGES_OF_TEXT)]
        pages = len(reader.pages)
    except Exception:  # A damaged file can raise nearly any error.
        return None
    if pages > len(texts) and any(texts):
        texts.append(f"[This is the text of the first {len(texts)} of {pages} pages.]")
    return _Pdf(content, pages, reader.is_encrypted, "\n\n".join(texts))
