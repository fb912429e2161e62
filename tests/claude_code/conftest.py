import pytest

from opencode_introspect.apps.claude_code.sources import pieces, session_reader
from opencode_introspect.archive import packs
from opencode_introspect.index import pack_reading, session_rows
from support.transcripts import TranscriptFile


@pytest.fixture
def file(home):
    """The transcript of a new session."""
    return TranscriptFile(home)


@pytest.fixture
def small_limits(monkeypatch):
    """Give a short session many pieces, packs and readings."""
    monkeypatch.setattr(pieces, "FULL_PIECE_BYTES", 900)
    monkeypatch.setattr(packs, "FULL_PACK_BYTES", 3000)
    monkeypatch.setattr(session_reader, "_READING_BYTES", 7000)
    monkeypatch.setattr(session_rows, "LARGE_SESSION_BYTES", 20_000)
    monkeypatch.setattr(pack_reading, "_KEPT_BYTES", 10_000)
