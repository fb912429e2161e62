"""Describe a session from the first and last lines of its transcript, for a first listing."""

from contextlib import suppress

from opencode_introspect.apps.claude_code import NAME, kinds
from opencode_introspect.apps.claude_code.reading.reader import read_transcript
from opencode_introspect.apps.claude_code.sources import old_versions, peeking
from opencode_introspect.apps.claude_code.sources.contents import FolderContents
from opencode_introspect.apps.claude_code.sources.session_reader import SessionReader
from opencode_introspect.apps.claude_code.sources.sessions import FoundSession
from opencode_introspect.model.records import Copy, Record, Stored
from opencode_introspect.model.session import Session

_FIRST_TAIL_BYTES = 8 * 1024
_MOST_BYTES = 8_000_000
_MESSAGE_MARKS = (b'"role":"user"', b'"role":"assistant"')


def describe(session: FoundSession, contents: FolderContents) -> Session:
    records = list(SessionReader(session, contents, known={}).head())
    for file in session.transcripts:
        with suppress(OSError):  # Reading the session will say what is wrong.
            if session.inline_start:
                kind = kinds.INLINE
                lines = old_versions.inline_lines(file.path).get(session.inline_start, [])
            else:
                kind, lines = kinds.TRANSCRIPT, _first_and_last_lines(file.path)
            records.append(Record("sample", kind, file.key, {}, b"".join(lines), contents.source))
    copy = Copy(contents.source, live=True, imported=False, vanished=0, app=NAME)
    described = read_transcript(Stored(session.id, (copy,), records)).session
    return described._replace(turns=None, messages=None, cost=None)


def _first_and_last_lines(path: str) -> list[bytes]:
    """Return the lines up to the first prompt, and those from the last message on."""
    lines = []
    with peeking.open_transcript(path, to_sample=True) as file:
        for line in peeking.lines_of(file):
            lines.append(line)
            is_prompt = _is_message(line) and not (b'"isMeta":true' in line or b'":"<' in line)
            if (is_prompt and b'"[Request interrupted' not in line) or file.tell() > _MOST_BYTES:
                break
        start_length, size = file.tell(), file.seek(0, 2)
        length = _FIRST_TAIL_BYTES
        while True:
            offset = file.seek(max(size - length, start_length))
            tail = file.read(length).splitlines(keepends=True)
            if offset == start_length:
                return lines + tail
            if any(map(_is_message, tail[1:])) or length > _MOST_BYTES:
                return lines + tail[1:]
            length *= 4


def _is_message(line: bytes) -> bool:
    is_request = line.startswith(b'{"type":"api-request')
    return not is_request and any(mark in line for mark in _MESSAGE_MARKS)
