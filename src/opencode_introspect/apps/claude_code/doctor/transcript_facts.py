"""Read from each transcript the few facts that the checks need, on all cores where that pays."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opencode_introspect.apps.claude_code.doctor import folders
from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.sources import peeking
from opencode_introspect.apps.claude_code.sources.sessions import SessionFile
from opencode_introspect.support import jsonio, parallel

_BATCH_BYTES = 10_000_000
_BYTES_WORTH_PROCESSES = 100_000_000


class TranscriptFacts(NamedTuple):
    """What reading a transcript found. It is cached, so it holds none of the session's text."""

    messages: int = 0
    parts: int = 0
    #: The folder that its records name now, and the one in which it started.
    folder: str = ""
    started_in: str = ""
    entrypoint: str | None = None
    is_sidechain: bool = False
    #: The places at which Claude Code stops reading back, although the file has earlier records.
    gaps: int = 0
    #: Its first record has a parent that is not in the file.
    starts_midway: bool = False
    is_stale: bool = False
    ends_in_error: bool = False
    #: The archive has history of it that the file lacks: from this machine, or from another.
    is_shortened: bool = False
    is_continued_elsewhere: bool = False


def read_outline(file: SessionFile) -> Outline:
    with peeking.open_transcript(file.path) as opened:
        return Outline(opened)


def read_facts(files: Sequence[SessionFile]) -> Iterator[TranscriptFacts | OSError]:
    """Yield each file's facts, or why it cannot be read. This does not look at the archive."""
    batches = parallel.batched(files, lambda file: file.size, _BATCH_BYTES)
    is_large = sum(file.size for file in files) > _BYTES_WORTH_PROCESSES and parallel.cores() > 1
    read = parallel.in_processes(_read_batch, batches) if is_large else map(_read_batch, batches)
    for results in read:
        yield from results


def _read_batch(files: list[SessionFile]) -> list[TranscriptFacts | OSError]:
    jsonio.expect(sum(file.size for file in files))
    results: list[TranscriptFacts | OSError] = []
    for file in files:
        try:
            results.append(_facts(read_outline(file), os.path.basename(file.project_folder)))
        except OSError as error:
            results.append(error)
    return results


def _facts(outline: Outline, project: str) -> TranscriptFacts:
    replies = {link.reply for link in outline.links.values() if link.reply}
    return TranscriptFacts(
        messages=outline.prompts + len(replies),
        parts=outline.parts,
        folder=folders.recorded_folder(outline, project),
        started_in=next(iter(outline.folders), ""),
        entrypoint=outline.entrypoint,
        is_sidechain=bool(outline.links) and not outline.main,
        gaps=len(outline.breaks),
        starts_midway=None in outline.gaps.values(),
        is_stale=outline.is_stale,
        ends_in_error=bool(outline.unanswered_errors),
    )
