"""Add to a transcript what only the archive knows: where it came from, and what damage took."""

from itertools import groupby

from opencode_introspect.model.records import HEAD, Loss, Stored
from opencode_introspect.model.session import Message, Session, Transcript

_CAUSE = "lost to damage in the archive"


def with_archive_facts(transcript: Transcript, stored: Stored) -> Transcript:
    transcript = transcript._replace(session=_with_origin(transcript.session, stored))
    if any(copy.elsewhere for copy in stored.copies):
        transcript = _with_work_from_elsewhere(transcript, stored)
    return _with_gaps(transcript, stored.loss) if stored.loss else transcript


def _with_origin(session: Session, stored: Stored) -> Session:
    """A session is this machine's if an app here has or had it."""
    copies = sorted(stored.copies, key=lambda copy: (copy.elsewhere, copy.source))
    machine = next((copy.machine for copy in copies if copy.machine), None)
    if all(copy.elsewhere for copy in copies):
        return session._replace(machine=machine, state="elsewhere")
    return session._replace(machine=machine)


def _with_work_from_elsewhere(transcript: Transcript, stored: Stored) -> Transcript:
    """Mark the messages that only other machines have. They are not gone from here."""
    foreign = {copy.source for copy in stored.copies if copy.elsewhere}
    ever_here = {record.group for record in stored.records if record.source not in foreign}
    kept_there = {r.group for r in stored.records if r.source in foreign and not r.vanished}
    only_there = kept_there - ever_here
    messages = []
    for message in transcript.messages:
        if message.gone and message.id in only_there:
            parts = tuple(part._replace(gone=False) for part in message.parts)
            message = message._replace(gone=False, elsewhere=bool(ever_here), parts=parts)
        messages.append(message)
    return transcript._replace(messages=tuple(messages))


def _with_gaps(transcript: Transcript, loss: Loss) -> Transcript:
    messages = list(transcript.messages)
    if not messages:
        messages.append(Message("lost", "system", "note", transcript.session.created))
    places = {message.id: place for place, message in enumerate(messages)}
    gaps: dict[int, list[str]] = {}

    previous = None
    groups = (group for group in loss.groups if group != HEAD)
    for is_missing, run in groupby(groups, lambda g: g in loss.incomplete and g not in places):
        ids = list(run)
        if is_missing:
            what = "1 message" if len(ids) == 1 else f"{len(ids):,} messages"
            side = "after this one" if previous is not None else "before this one"
            side = side if transcript.messages else "of this session"
            gaps.setdefault(previous or 0, []).append(f"{what} {side}")
        for place in (places[id_] for id_ in ids if id_ in places):
            previous = place
            if messages[place].id in loss.incomplete:
                gaps.setdefault(place, []).append("some of this message")
    if not gaps:
        gaps[len(messages) - 1] = ["some of this session"]
    for place, lost in gaps.items():
        messages[place] = messages[place]._replace(gap=f"{_CAUSE}: {' and '.join(lost)}")

    problems = transcript.problems
    if not loss.dismissed:
        problems += (f"Some of {transcript.session.id} was {_CAUSE}. Run `ocin doctor`.",)
    return transcript._replace(messages=tuple(messages), problems=problems)
