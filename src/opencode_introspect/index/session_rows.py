"""Compute the index rows of a session from its packs. This uses no file, so workers can run it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opencode_introspect.archive import packs
from opencode_introspect.archive.packs import HEAD_PACK, Pack, Packed, ReadRecords
from opencode_introspect.index import features
from opencode_introspect.index.features import PackContents, PackRows, Row
from opencode_introspect.index.pack_reading import PackReading
from opencode_introspect.model import outline
from opencode_introspect.model.filters import UNKNOWN
from opencode_introspect.model.session import Message, Session, Transcript, last_reply, tally
from opencode_introspect.model.times import millis
from opencode_introspect.support import compression, jsonio, memory

#: Neither the packs nor the rows of a larger session are held in memory all at once.
LARGE_SESSION_BYTES = 48_000_000
# A record takes up to this many times its size while it is read.
_MEMORY_FACTOR = 6
_NO_HEAD = Pack(number=HEAD_PACK, token=0, size=0, data=b"")


class IndexJob(NamedTuple):
    """A session to index, with the state that the index last saw it in."""

    packed: Packed
    indexed_head_key: str | None
    #: The token of each indexed pack. The key is the pack's number.
    indexed_tokens: dict[int, int]
    #: The notes that the index has of the unchanged packs.
    notes: dict[int, bytes]


class IndexedPack(NamedTuple):
    """The rows of one pack, ready to be stored."""

    number: int
    catalog_rows: PackRows
    #: In the order of `features.load()`.
    feature_rows: list[PackRows]


class IndexedSession(NamedTuple):
    """What changes in the index for one session."""

    session: Session
    #: The archive's token for the version of the session that was read.
    token: int
    #: How much the archive held of the session. If the archive is emptied, this shows the loss.
    weight: int
    #: Changes when the head changes in a way that affects how the other packs are read.
    head_key: str
    #: The packs that are new or have changed. The head is always among them.
    changed_packs: Iterable[IndexedPack]
    #: The numbers of the packs whose rows in the index are still right.
    unchanged_packs: set[int]
    #: The number, the token and the notes of each pack whose notes the index lacks.
    new_notes: list[tuple[int, int, bytes]]


def compute(job: IndexJob, read_records: ReadRecords | None = None) -> IndexedSession:
    """Compute the rows of the changed packs. Without `read_records`, they must have their data."""
    result = compute_lazily(job, read_records)
    return result._replace(changed_packs=list(result.changed_packs))


def compute_lazily(job: IndexJob, read_records: ReadRecords | None) -> IndexedSession:
    """Like `compute`, but a pack is read only when its rows are taken from the result.

    Each pack is read without the others, so a new message costs the work of one pack.
    """
    packed = job.packed
    reading = PackReading(packed, read_records=read_records, notes=job.notes)
    head = reading.transcript((), with_loss=True)
    session = head.session
    if not reading.key:  # The head alone cannot describe the session.
        session = reading.transcript(reading.numbers, with_loss=True).session
    head_pack = next((pack for pack in packed.packs if pack.number == HEAD_PACK), _NO_HEAD)
    changed = _changed_packs(job, reading)

    def changed_packs() -> Iterator[IndexedPack]:
        contents = PackContents(session, head.messages, head.moves, head=head)
        yield _rows(head_pack, contents, head.problems)
        for pack in changed:
            yield _rows_beyond_head(pack, session, reading.transcript([pack.number]), head)

    return IndexedSession(
        session=session,
        token=packed.token,
        weight=packed.weight,
        head_key=reading.key,
        changed_packs=changed_packs(),
        unchanged_packs=set(reading.numbers) - {pack.number for pack in changed},
        new_notes=[
            (pack.number, pack.token, notes)
            for pack in packed.packs
            if pack.number not in job.notes and (notes := reading.notes_to_keep(pack))
        ],
    )


def _changed_packs(job: IndexJob, reading: PackReading) -> list[Pack]:
    """List the packs, other than the head, whose rows are missing or outdated.

    Each has the token that the index will store for it.
    """
    indexed_tokens = job.indexed_tokens if reading.key == job.indexed_head_key else {}
    current = [
        pack._replace(token=reading.token(pack))
        for pack in job.packed.packs
        if pack.number != HEAD_PACK
    ]
    return [pack for pack in current if indexed_tokens.get(pack.number) != pack.token]


def _rows_beyond_head(
    pack: Pack, session: Session, transcript: Transcript, head: Transcript
) -> IndexedPack:
    """Compute a pack's rows. Its transcript includes the head, whose content is left out."""
    in_head = {message.id for message in head.messages}
    messages = [m for m in transcript.messages + transcript.queued if m.id not in in_head]
    moves = [move for move in transcript.moves if move not in head.moves]
    problems = [p for p in transcript.problems if p not in head.problems]
    return _rows(pack, PackContents(session, messages, moves, head=None), problems)


def _rows(pack: Pack, contents: PackContents, problems: Sequence[str]) -> IndexedPack:
    """Compute a pack's rows for the catalog and for every feature."""
    messages, delivered = contents.messages, contents.delivered
    reply = last_reply(messages)
    reply_columns = (millis(reply.created), reply.model, reply.agent) if reply else (None,) * 3
    catalog_rows: PackRows = {
        "packs": [(pack.token, *tally(delivered), *reply_columns)],
        "models_and_agents": _models_and_agents(messages),
        "activity": _activity(delivered),
        "pack_outlines": [_outline_row(pack, messages)] if messages else [],
        "problems": [(problem,) for problem in problems],
        "short_of_memory": _short_of_memory(pack),
    }
    feature_rows = [feature.rows(contents) if feature.rows else {} for feature in features.load()]
    return IndexedPack(pack.number, catalog_rows, feature_rows)


def _short_of_memory(pack: Pack) -> list[Row]:
    """Return a row if a record of the pack may have been skipped for lack of memory."""
    needed = pack.size * _MEMORY_FACTOR
    if pack.size <= memory.SMALL_BYTES or memory.has_room(needed):
        return []
    return [(2 * needed,)]  # With less, the next try might end here again, at every command.


def _models_and_agents(messages: Sequence[Message]) -> list[Row]:
    """List each pair of model and agent named in a prompt or a reply."""
    pairs = [(m.model or UNKNOWN, m.agent or UNKNOWN) for m in messages if m.is_work]
    return list(dict.fromkeys(pairs))


def _activity(messages: Sequence[Message]) -> list[Row]:
    """Return the row that says when the session's own prompts and replies were written."""
    times = [millis(m.created) for m in messages if m.is_work and not m.copied]
    if not times:
        return []
    first = min(times)
    return [(first, max(times), jsonio.dumps([time - first for time in times]).decode())]


def _outline_row(pack: Pack, messages: Sequence[Message]) -> Row:
    """Return the times of a pack's first and last message, and the outline of its messages.

    Only a pack that can be read without the others gets an outline. See `sessions.window`.
    """
    times = [message.created for message in messages]
    needs_other_packs = any(
        m.gone or m.elsewhere or m.reverted or m.stand_in or m.kind == "queued" for m in messages
    )
    # A session that has not filled its first pack is quick to read in full.
    is_short = pack.number == HEAD_PACK + 1 and not packs.is_full(pack.number, pack.size)
    runs = None
    if not (needs_other_packs or is_short):
        runs = compression.compress([jsonio.dumps(outline.summarize_runs(messages))])
    return millis(min(times)), millis(max(times)), runs
