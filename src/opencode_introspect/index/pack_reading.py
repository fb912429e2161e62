"""Read a session pack by pack, so that a change costs the work of one pack and little memory.

An app first turns each pack into a draft. Some apps also take notes on it: what the other packs
need to know, such as which messages it has. With the head and all notes, the app can then finish
any draft as a transcript. The index keeps the notes, so an unchanged pack need not be read.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from opencode_introspect import apps
from opencode_introspect.archive import packs
from opencode_introspect.archive.packs import HEAD_PACK, Pack, Packed, ReadRecords
from opencode_introspect.model.endings import with_ending
from opencode_introspect.model.excerpt import start_of
from opencode_introspect.model.records import Draft, Stored
from opencode_introspect.model.session import Message, Transcript, tally
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database

#: The notes on each pack. They are valid while the pack still has the token in their row.
NOTES_TABLE = """CREATE TABLE pack_notes (
    session INTEGER, pack INTEGER, token INTEGER, notes BLOB, UNIQUE (session, pack))"""
#: Drafts are kept in memory for this many bytes of packs. Further ones are made again when needed.
_KEPT_BYTES = 48_000_000
_SHORTENED_LENGTH = 200


class PackReading:
    """Gives the transcript of any of a session's packs."""

    def __init__(
        self,
        packed: Packed,
        *,
        read_records: ReadRecords | None = None,
        notes: Mapping[int, bytes] | None = None,
        keep_drafts: bool = False,
    ) -> None:
        """Without `read_records`, the packs must have their data.

        `notes` are those that the index has. The other packs are read now, if the app needs notes.
        """
        notes = notes or {}
        jsonio.expect(sum(pack.size for pack in packed.packs if pack.number not in notes))
        data = {pack.number: pack.data for pack in packed.packs}
        self._read_records = read_records or (lambda number: packs.decode_to_show(data[number]))
        head_records = self._read_records(HEAD_PACK) if HEAD_PACK in data else []
        self._head = Stored(packed.id, packed.copies, head_records, packed.loss)
        self._app = apps.named(self._head.app)
        #: The numbers of the packs other than the head.
        self.numbers = [number for number in data if number != HEAD_PACK]
        self._drafts: dict[int, Draft] = {}
        self._notes: dict[int, Any] = {}
        if self._app.needs_notes:
            room = float("inf") if keep_drafts else _KEPT_BYTES
            self._collect_notes(packed.packs, notes, room)
        self._reader = self._app.pack_reader(self._head, list(self._notes.values()))

    def _collect_notes(
        self, all_packs: list[Pack], notes: Mapping[int, bytes], room: float
    ) -> None:
        """Take each pack's notes from the index, or else from its draft. Keep drafts that fit."""
        for pack in all_packs:
            if pack.number in notes:
                self._notes[pack.number] = jsonio.loads(compression.decompress(notes[pack.number]))
            elif pack.number != HEAD_PACK:
                draft = self._draft(pack.number)
                self._notes[pack.number] = draft.notes
                room -= pack.size
                if room > 0:
                    self._drafts[pack.number] = draft

    @property
    def key(self) -> str:
        """A summary of all in the head that affects how the other packs are read.

        It is "" if the head alone cannot describe the session.
        """
        return self._reader.key

    def token(self, pack: Pack) -> int:
        """Return a value that changes with a pack, and with the marks that later packs put on it.

        While this and `key` stay the same, so does the pack's transcript.
        """
        return pack.token ^ self._reader.variation(self._notes.get(pack.number))

    def transcript(self, numbers: Iterable[int], *, with_loss: bool = False) -> Transcript:
        """Read the head with some packs. With `with_loss`, add what the session lost to damage."""
        stored = self._head if with_loss else self._head._replace(loss=None)
        return apps.completed(self._reader.transcript(map(self._draft, numbers)), stored)

    def notes_to_keep(self, pack: Pack) -> bytes | None:
        """Return a pack's compressed notes, or None if the index should keep none."""
        # The last pack changes with the next message, so its notes would not be used.
        if pack.number not in self._notes or pack.number == self.numbers[-1]:
            return None
        return compression.compress([jsonio.dumps(self._notes[pack.number])], level=1)

    def _draft(self, number: int) -> Draft:
        """Take the kept draft of a pack, or else make one."""
        return self._drafts.pop(number, None) or self._app.draft(self._read_records(number))


def read_transcript(packed: Packed) -> Transcript:
    """Read a whole session, to show it."""
    reading = PackReading(packed, keep_drafts=True)
    return reading.transcript(reading.numbers, with_loss=True)


def read_shortened(reading: PackReading, *, focus: str) -> Transcript:
    """Read a session that does not fit in memory, with only the start of most tool output.

    The last pack stays whole, and so does each with a message or part whose id ends with `focus`.
    """
    messages: list[Message] = []
    problems: list[str] = []
    for number in reading.numbers:
        transcript = reading.transcript([number])
        own = transcript.messages
        problems += transcript.problems
        ids = [message.id for message in own] + [p.id for message in own for p in message.parts]
        has_focus = bool(focus) and any(each.endswith(focus) for each in ids)
        is_last = number == reading.numbers[-1]
        messages += own if has_focus or is_last else map(_shortened, own)
    head = reading.transcript((), with_loss=True)
    session = head.session._replace(**tally(messages)._asdict())
    notice = (
        f"Session {session.short_id} needs more memory than is free, so most of its tool output is "
        "shortened here. `ocin search` finds all of it. A hit's handle shows its place in full."
    )
    whole = head._replace(session=session, messages=tuple(messages))
    return with_ending(
        whole._replace(problems=tuple(dict.fromkeys([*head.problems, *problems, notice])))
    )


def _shortened(message: Message) -> Message:
    parts = []
    for part in message.parts:
        if part.output and len(part.output) > _SHORTENED_LENGTH:
            output = start_of(part.output, _SHORTENED_LENGTH)
            part = part._replace(output=output, error=part.error and output, spilled=None)
        parts.append(part._replace(url=None) if part.type == "file" else part)
    return message._replace(parts=tuple(parts))


def stored_notes(index: Database, session_id: str, current: Sequence[Pack]) -> dict[int, bytes]:
    """Return the notes that the index has of those of a session's packs that have not changed."""
    if len(current) <= 2:  # No notes are kept on the head and the last pack.
        return {}
    tokens = {(pack.number, pack.token) for pack in current}
    rows = index.rows(
        """SELECT pack, pack_notes.token, notes FROM sessions JOIN pack_notes ON session = number
        WHERE id = ?""",
        (session_id,),
    )
    return {number: notes for number, token, notes in rows if (number, token) in tokens}
