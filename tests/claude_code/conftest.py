import pytest

from support.transcripts import TranscriptFile


@pytest.fixture
def file(home):
    """The transcript of a new session."""
    return TranscriptFile(home)
