"""Make the copy of a session for another app, or find the copy that is there already.

A copy's id follows from the original's id and conversation. So a second run finds the first copy,
and only an original that has gone on since gets a new one.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, islice

from opencode_introspect import apps
from opencode_introspect.apps.protocol import App
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import Message, Session, Transcript
from opencode_introspect.model.times import datetime_or_epoch, millis
from opencode_introspect.recovery.results import Step
from opencode_introspect.resume.conversation import portable_messages, text_message
from opencode_introspect.resume.fitting import context_start, fit
from opencode_introspect.resume.omissions import Omissions
from opencode_introspect.resume.results import Handover
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.surrogates import replace_surrogates
from opencode_introspect.workspace.workspace import Workspace

_ORIGIN_NOTE = (
    "This conversation is a copy of the {app} session {id}. The earlier tool calls ran there. "
    "Use only the tools that you have now, and read a file again before you change it."
)
_ORIGIN_PATTERN = re.compile(r"This conversation is a copy of the [\w ]+ session ([\w-]+)\. ")
_TITLE_SUFFIX = re.compile(r" \(from [\w ]+ [\w-]+(, copy \d+)?\)$")


def unchanged_original(workspace: Workspace, transcript: Transcript, target: App) -> Session | None:
    """Return the session of `target` that this one copies, if nothing was added to the copy."""
    original_id = _original_id(transcript.messages[0]) if transcript.messages else None
    if original_id is None or _has_own_work(transcript):
        return None
    original = _read(workspace, original_id)
    if original and original.session.resumable and original.session.app == target.name:
        return original.session
    return None


def copy_for(
    workspace: Workspace, transcript: Transcript, target: App, masker: Masker | None
) -> Session | Handover:
    """Return the copy that `target` has of a session as it is now, or else a new copy to write.

    With `masker`, secrets are masked, because the copy may go to another provider.
    """
    original, omissions = transcript.session, Omissions()
    messages = [m for m in portable_messages(transcript, omissions, masker) if not _original_id(m)]
    if all(message.kind == "note" for message in messages):
        raise InvalidInputError(
            f"Session {original.short_id} has no conversation to carry over. Nothing was changed."
        )
    for seed in _seeds(original, messages, is_masked=masker is not None):
        copy_id = target.session_id_from(_digest(seed))
        known = _read(workspace, copy_id)
        if known and known.session.resumable:
            return known.session
        # A copy that was removed can be written again, unless the archive has more of it.
        if not ((known and _has_own_work(known)) or copy_id in workspace.archive.forgotten()):
            break

    now = datetime.now(UTC)
    if masker:  # Before any text is shortened, because no rule recognises half a secret.
        messages = _masked(messages, masker)
        original = original._replace(title=masker.mask(original.title))
    messages = _with_origin_notes(fit(messages, omissions), original)
    earlier = [session for session in copies_of(workspace, original) if session.resumable]
    session = Session(
        id=copy_id,
        title=_title(original, number=len(earlier) + 1),
        directory=original.directory if os.path.isabs(original.directory) else os.getcwd(),
        parent_id=None,
        created=now,
        updated=now,
        state="live",
        short_id=short_id(copy_id),
        app=target.name,
    )
    return Handover(
        session=session,
        messages=tuple(_renumbered(messages, seed, before=now)),
        original=original,
        tools=apps.named(original.app).tool_names(),
        step=_step(original, session, messages),
        notes=[
            *omissions.describe(),
            *(_masking_note(masker) if masker else _secrets_warning(messages, target)),
            *_advice(session, earlier),
        ],
    )


def _read(workspace: Workspace, session_id: str) -> Transcript | None:
    workspace.sync_sessions([session_id])
    stored = workspace.archive.stored(session_id)
    return apps.transcript(stored) if stored else None


def _has_own_work(transcript: Transcript) -> bool:
    return any(message.is_work and not message.copied for message in transcript.messages)


def _original_id(message: Message) -> str | None:
    """Return the id that a copy's note about its origin names."""
    texts = (part.text or "" for part in message.parts if part.synthetic)
    match = _ORIGIN_PATTERN.match(next(texts, ""))
    return match[1] if match else None


def _digest(*values: object) -> bytes:
    return hashlib.sha256(ascii(values).encode()).digest()


def _seeds(original: Session, messages: list[Message], *, is_masked: bool) -> Iterator[bytes]:
    """Yield the values from which the ids of a copy may be made, the preferred one first."""
    content = [_digest(p.text, p.input, p.output) for m in messages for p in m.parts]
    if not is_masked:
        content.append(b"unmasked")
    return (_digest(original.id, content, attempt) for attempt in count())


def _with_origin_notes(messages: list[Message], original: Session) -> list[Message]:
    """Name the original at the start, and again after the last summary, where the model starts."""
    text = _ORIGIN_NOTE.format(app=apps.named(original.app).title, id=original.id)
    noted, start = list(messages), context_start(messages)
    if messages[start].kind == "compaction":
        noted.insert(start + 1, text_message(messages[start], "note", text))
    return [text_message(messages[0], "note", text), *noted]


def _renumbered(messages: list[Message], seed: bytes, *, before: datetime) -> Iterator[Message]:
    """Give messages new ids, and rising times. Apps order by time, and clocks can be wrong."""
    time = 0
    for number, message in enumerate(messages):
        latest = millis(before) - (len(messages) - number)
        time = min(max(millis(message.created), time + 1), latest)
        parts = tuple(
            part._replace(id=_digest(seed, number, position)[:16].hex())
            for position, part in enumerate(message.parts)
        )
        created = datetime_or_epoch(time)
        message_id = _digest(seed, number)[:16].hex()
        yield message._replace(id=message_id, created=created, completed=created, parts=parts)


def _label(original: Session) -> str:
    """Return what the title of every copy has. The title closes the bracket."""
    return f"(from {apps.named(original.app).title} {short_id(original.id)}"


def _title(original: Session, *, number: int) -> str:
    title = replace_surrogates(_TITLE_SUFFIX.sub("", original.title))
    which = f", copy {number}" if number > 1 else ""
    return f"{title} {_label(original)}{which})"


def copies_of(workspace: Workspace, original: Session) -> list[Session]:
    """List the copies of a session in other apps, by their titles, the last updated first."""
    with workspace.fresh_catalog() as index:
        sessions = catalog.select(index, Filters())
    label = _label(original)
    return [session for session in sessions if label in session.title]


def _step(original: Session, copy: Session, messages: list[Message]) -> Step:
    turns = words.count(sum(message.opens_turn for message in messages), "turn")
    calls = words.count(sum(p.type == "tool" for m in messages for p in m.parts), "tool call")
    message = (
        f"Copy {original.short_id} ({turns}, {calls}) from {apps.named(original.app).title} to "
        f"{apps.named(copy.app).title}, as a new session in {tilde(copy.directory)}."
    )
    return Step("copy", message, (copy.id,))


def _masked(messages: list[Message], masker: Masker) -> list[Message]:
    """Mask all but the content of images and PDFs, which masking could only damage."""
    originals = [part for message in messages for part in message.parts]
    masked = masker.mask([part._replace(url=None) for part in originals])
    parts = (part._replace(url=old.url) for part, old in zip(masked, originals, strict=True))
    return [
        message._replace(parts=tuple(islice(parts, len(message.parts)))) for message in messages
    ]


def _masking_note(masker: Masker) -> Iterator[str]:
    if masker.count:
        yield (
            f"The copy has {words.count(masker.count, 'secret')} masked, because it may go to "
            "another provider. If the model needs them, add --no-redact."
        )


def _secrets_warning(messages: list[Message], target: App) -> Iterator[str]:
    """Warn of the secrets that the model will get, because it may be another provider's."""
    masker = Masker()
    parts = (part for message in messages[context_start(messages) :] for part in message.parts)
    masker.mask([(part.text, part.input, part.output) for part in parts])
    if masker.count:
        yield (
            f"The conversation seems to hold {words.count(masker.count, 'secret')}. Your first "
            f"prompt sends all of it to the provider that {target.title} uses. To see which: "
            "ocin search --secrets"
        )


def _advice(copy: Session, earlier: list[Session]) -> Iterator[str]:
    if earlier:
        yield (
            f"The original has gone on since the copy {earlier[0].short_id} was made. That copy "
            f"stays as it is. To continue it instead: ocin resume {earlier[0].short_id}"
        )
    if not os.path.isdir(copy.directory):
        yield "Its folder does not exist. If that has moved: ocin move OLD_FOLDER NEW_FOLDER"
