"""Find what old versions of Claude Code wrote about a session in another session's transcript.

They wrote a subagent's lines among its parent's, and a session's title at the start of a later one.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO

from opencode_introspect.apps.claude_code.sources import layout, peeking
from opencode_introspect.apps.claude_code.sources.sessions import (
    FoundSession,
    SessionFile,
    description_of,
)
from opencode_introspect.support.json_values import Json, label, obj, objects, parsed, text

_SUMMARY = b'{"type":"summary"'
#: Each call that starts a subagent has one of these. The first versions had no types of subagent.
_TASK_CALL_MARKERS = (b'"subagent_type"', b'"name":"Task"', b'"name": "Task"')
#: With the setting `parallelTasksCount`, version 1 added this to a call's prompt.
_PARALLEL_TASK_SUFFIX = "\n\nProvide a thorough and complete analysis."
_CHUNK_BYTES = 256 * 1024


def inline_subagents(parent: FoundSession) -> list[FoundSession]:
    """List the subagents that are written into a session's transcript."""
    return [
        parent._replace(
            id=layout.subagent_id(parent.id, start), parent_id=parent.id, inline_start=start
        )
        for file in _old_transcripts(parent)
        for start in inline_lines(file.path)
    ]


def inline_lines(path: str) -> dict[str, list[bytes]]:
    """Return the lines of each subagent in a parent's transcript, by the `uuid` of its first."""
    subagents: dict[str, list[bytes]] = {}
    start_by_uuid: dict[str, str] = {}
    start = None
    for line, entry in _entries_with(path, b'"isSidechain":true', b'"isSidechain": true'):
        if entry.get("isSidechain") is True and (uuid := label(entry.get("uuid"))):
            parent = label(entry.get("parentUuid"))
            # A line whose parent is lost stays with the subagent of the line before it.
            start = start_by_uuid.get(parent, start) if parent else None
            start = start_by_uuid[uuid] = start or uuid
            subagents.setdefault(start, []).append(line)
    return subagents


def task_arguments(
    subagent: FoundSession, parent: FoundSession | None, first_line: bytes
) -> Json | None:
    """Return the arguments of the call that started a subagent, unless a file describes it."""
    if not parent or any(os.path.exists(description_of(file.path)) for file in subagent.files):
        return None
    content = obj(obj(parsed(first_line)).get("message")).get("content")
    blocks = objects(content)
    prompt = text(blocks[0].get("text") if blocks else content)
    if not prompt:
        return None
    for file in parent.transcripts:
        for _, entry in _entries_with(file.path, *_TASK_CALL_MARKERS):
            for block in objects(obj(entry.get("message")).get("content")):
                arguments = obj(block.get("input"))
                if is_call_for(arguments, prompt):
                    return {name: value for name, value in arguments.items() if name != "prompt"}
    return None


def is_call_for(arguments: Json, prompt: str) -> bool:
    """Tell whether a call with these arguments starts a subagent with this prompt."""
    return arguments.get("prompt") in (prompt, prompt.removesuffix(_PARALLEL_TASK_SUFFIX))


class Summaries:
    """The titles with which transcripts start. Each titles the session that has its `leafUuid`."""

    def __init__(self, sessions: Mapping[str, FoundSession]) -> None:
        self._sessions = sessions
        self._by_folder: dict[str, dict[str, bytes]] = {}

    def of(self, session: FoundSession) -> dict[str, bytes]:
        """Return the lines that title a session, by their `leafUuid`."""
        found: dict[str, bytes] = {}
        for file in _old_transcripts(session):
            lines = self._in_folder(file.project_folder)
            found |= {leaf: lines[leaf] for leaf in _uuids_in(file, lines)}
        return found

    def titled_by(self, new_sessions: Iterable[FoundSession]) -> Iterator[FoundSession]:
        """Yield the sessions to which some new transcripts give a title."""
        files = [file for session in new_sessions for file in _old_transcripts(session)]
        for folder in {file.project_folder for file in files}:
            if lines := _summaries_in(file for file in files if file.project_folder == folder):
                for session, file in self._transcripts_in(folder):
                    if _uuids_in(file, lines):
                        yield session

    def only_for(self, sessions: Iterable[FoundSession]) -> "Summaries":
        """Return a small copy that can answer `of` for these sessions."""
        copy = Summaries({})
        for session in sessions:
            for file in _old_transcripts(session):
                copy._by_folder[file.project_folder] = self._in_folder(file.project_folder)
        return copy

    def _in_folder(self, folder: str) -> dict[str, bytes]:
        if folder not in self._by_folder:
            files = (file for _, file in self._transcripts_in(folder))
            self._by_folder[folder] = _summaries_in(files)
        return self._by_folder[folder]

    def _transcripts_in(self, folder: str) -> Iterator[tuple[FoundSession, SessionFile]]:
        for session in self._sessions.values():
            if not session.parent_id and any(f.project_folder == folder for f in session.files):
                for file in _old_transcripts(session):
                    yield session, file


def _summaries_in(files: Iterable[SessionFile]) -> dict[str, bytes]:
    found = {}
    for file in files:
        start = peeking.start_of(file.path)
        if _SUMMARY not in start:
            continue
        for line in start.splitlines():
            if line.startswith(_SUMMARY) and (leaf := label(obj(parsed(line)).get("leafUuid"))):
                found[leaf] = line
    return found


def _uuids_in(file: SessionFile, wanted: Mapping[str, bytes]) -> list[str]:
    """List the keys of `wanted` that are the `uuid` of a line in a file."""
    if not wanted:
        return []
    find_uuids = re.compile(rb'"uuid": ?"([\w-]+)"').findall
    uuids = (uuid.decode() for chunk in _chunks(file.path) for uuid in find_uuids(chunk))
    return [uuid for uuid in uuids if uuid in wanted]


def _old_transcripts(session: FoundSession) -> list[SessionFile]:
    """Return a top-level session's transcripts that an old version may have started."""
    if session.parent_id:
        return []
    return [file for file in session.transcripts if peeking.is_old(file.path)]


def _entries_with(path: str, *texts: bytes) -> Iterator[tuple[bytes, Json]]:
    """Yield each line that contains one of some texts, with its JSON object."""
    for chunk in _chunks(path):
        if present := [wanted for wanted in texts if wanted in chunk]:
            for line in BytesIO(chunk):
                if any(wanted in line for wanted in present) and (entry := parsed(line)):
                    yield line, entry


def _chunks(path: str) -> Iterator[bytes]:
    """Yield a file in chunks of whole lines. These are much faster to search than single lines."""
    try:
        with peeking.open_transcript(path) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk + file.readline(peeking.LONGEST_LINE_BYTES)
    except OSError:
        return  # Reading that session will say what is wrong.
