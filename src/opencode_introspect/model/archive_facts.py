"""Add the archive's own facts to a transcript: where it came from, and what was lost to damage."""

from itertools import groupby
from typing import NamedTuple

from opencode_introspect.model.endings import with_ending
from opencode_introspect.model.records import BROUGHT_IN, HEAD, Loss, Stored
from opencode_introspect.model.session import Message, Session, Transcript

_CAUSE = "lost to damage in the archive"


def with_archive_facts(transcript: Transcript, stored: Stored) -> Transcript:
    """Add the machine, the ending, the work that was done elsewhere, and notes on lost data."""
    transcript = transcript._replace(session=_with_origin(transcript.session, stored))
    transcript = with_ending(transcript)
    transcript = with_work_from_elsewhere(transcript, stored)
    return _with_gaps(transcript, stored.loss) if stored.loss else transcript


def first_machine(stored: Stored) -> str | None:
    """Name the machine on which a session began. Of several that may be it, prefer this one."""
    marked = {record.source for record in stored.records if record.kind == BROUGHT_IN}
    got_it_later = {copy.machine for copy in stored.copies if copy.source in marked}
    copies = sorted(
        stored.copies, key=lambda copy: (copy.machine in got_it_later, copy.elsewhere, copy.source)
    )
    return next((copy.machine for copy in copies if copy.machine), None)


def _with_origin(session: Session, stored: Stored) -> Session:
    """Set the session's machine, and its state if no app here ever had it."""
    machine = first_machine(stored)
    if all(copy.elsewhere for copy in stored.copies):
        return session._replace(machine=machine, state="elsewhere")
    return session._replace(machine=machine)


class WorkElsewhere(NamedTuple):
    """The groups of a session that this machine never had, and that another source still has."""

    only_there: set[str]
    #: Those of them that nobody can have undone.
    kept: set[str]


def work_elsewhere(stored: Stored) -> WorkElsewhere:
    """Find the work on a session that was done in other places."""
    other_sources = {copy.source for copy in stored.copies if copy.elsewhere}
    if not other_sources:
        return WorkElsewhere(only_there=set(), kept=set())
    ever_here = {record.group for record in stored.records if record.source not in other_sources}
    still_there = {r.group for r in stored.records if r.source in other_sources and not r.vanished}
    only_there = still_there - ever_here
    # Where two machines continued a session, each one's gap looks like an undo. But only a lone
    # file can be older than an undo that left no vanished record.
    lone_files = {copy.source for copy in stored.copies if copy.elsewhere and not copy.machine}
    may_be_undone = {r.group for r in stored.records if r.vanished or r.source in lone_files}
    return WorkElsewhere(only_there, kept=only_there - may_be_undone)


def with_work_from_elsewhere(transcript: Transcript, stored: Stored) -> Transcript:
    """Mark the messages that only other machines have. They are not gone from here."""
    work = work_elsewhere(stored)
    if not work.only_there:
        return transcript
    was_here = not all(copy.elsewhere for copy in stored.copies)
    messages = []
    for message in transcript.messages:
        if message.gone and message.id in work.only_there:
            message = message._replace(reverted=message.reverted and message.id not in work.kept)
            parts = tuple(part._replace(gone=False) for part in message.parts)
            message = message._replace(gone=False, elsewhere=was_here, parts=parts)
        messages.append(message)
    return transcript._replace(messages=tuple(messages))


def _with_gaps(transcript: Transcript, loss: Loss) -> Transcript:
    """Put a note on each message that is incomplete, or is next to missing ones."""
    messages = list(transcript.messages)
    if not messages:
        messages.append(
            Message(id="lost", role="system", kind="note", created=transcript.session.created)
        )
    indexes = {message.id: index for index, message in enumerate(messages)}
    notes: dict[int, list[str]] = {}

    def is_missing(group: str) -> bool:
        return group in loss.incomplete and group not in indexes

    previous = None  # The index of the last message that is still there.
    message_groups = [group for group in loss.groups if group != HEAD]
    if transcript.messages and indexes.keys().isdisjoint(message_groups):
        message_groups = []  # This app's groups are not single messages.
    for run_is_missing, run in groupby(message_groups, is_missing):
        ids = list(run)
        if run_is_missing:
            count = "1 message" if len(ids) == 1 else f"{len(ids):,} messages"
            if not transcript.messages:
                where = "of this session"
            elif previous is None:
                where = "before this one"
            else:
                where = "after this one"
            notes.setdefault(previous or 0, []).append(f"{count} {where}")
        for index in (indexes[message_id] for message_id in ids if message_id in indexes):
            previous = index
            if messages[index].id in loss.incomplete:
                notes.setdefault(index, []).append("some of this message")
    if not notes:
        notes[len(messages) - 1] = ["some of this session"]
    for index, lost in notes.items():
        messages[index] = messages[index]._replace(gap=f"{_CAUSE}: {' and '.join(lost)}")

    problems = transcript.problems
    if not loss.dismissed:
        problems += (f"Some of {transcript.session.id} was {_CAUSE}. Run `ocin doctor`.",)
    return transcript._replace(messages=tuple(messages), problems=problems)
