"""Compute the index rows of a session from its packs. This uses no file, so workers can run it."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive import packs
from opencode_introspect.archive.packs import HEAD_PACK, Pack, Packed
from opencode_introspect.index import features
from opencode_introspect.index.features import PackContents, PackRows, Row
from opencode_introspect.model import outline
from opencode_introspect.model.filters import UNKNOWN
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Message, Session, Transcript, last_reply, tally
from opencode_introspect.model.times import millis
from opencode_introspect.support import compression, jsonio


class IndexJob(NamedTuple):
    """A session to index, with the state that the index last saw it in."""

    packed: Packed
    indexed_head_key: str | None
    #: The token of each indexed pack. The key is the pack's number.
    indexed_tokens: dict[int, int]


class IndexedPack(NamedTuple):
    number: int
    catalog_rows: PackRows
    #: In the order of `features.load()`.
    feature_rows: list[PackRows]


class IndexedSession(NamedTuple):
    session: Session
    token: int
    #: How much the archive held of the session. If the archive is emptied, this shows the loss.
    weight: int
    #: Changes when the head changes in a way that affects how the other packs are read.
    head_key: str
    #: The packs that are new or have changed. The head is always among them.
    changed_packs: list[IndexedPack]
    #: The numbers of the packs whose rows in the index are still right.
    unchanged_packs: set[int]


def compute(job: IndexJob) -> IndexedSession:
    """Compute the rows of the packs that have changed.

    Each pack is read together with only the head, so a new message costs the work of one pack.
    """
    packed = job.packed
    head_pack = next((pack for pack in packed.packs if pack.number == HEAD_PACK), None)
    head = Stored(packed.id, packed.copies, packs.decode(head_pack.data) if head_pack else [])
    head_key = apps.named(head.app).head_key(head)
    head_transcript = apps.transcript(head._replace(loss=packed.loss))
    if head_key:
        session = head_transcript.session
    else:  # The head alone cannot describe the session.
        session = apps.transcript(packed.unpack(to_show=True)).session

    stale, unchanged = [], set()
    for pack in packed.packs:
        if pack is head_pack:
            continue
        if head_key == job.indexed_head_key and job.indexed_tokens.get(pack.number) == pack.token:
            unchanged.add(pack.number)
        else:
            stale.append(pack)
    jsonio.expect(sum(pack.size for pack in stale))

    contents = PackContents(
        session, head_transcript.messages, head_transcript.moves, head=head_transcript
    )
    changed = [_rows(head_pack or Pack(HEAD_PACK, 0, 0, b""), contents, head_transcript.problems)]
    changed += [_read_with_head(pack, session, head, head_transcript) for pack in stale]
    return IndexedSession(
        session=session,
        token=packed.token,
        weight=packed.weight,
        head_key=head_key,
        changed_packs=changed,
        unchanged_packs=unchanged,
    )


def _read_with_head(
    pack: Pack, session: Session, head: Stored, head_transcript: Transcript
) -> IndexedPack:
    """Compute the rows for what a pack adds to the head."""
    records = head.records + packs.decode_to_show(pack.data)
    transcript = apps.transcript(head._replace(records=records))
    in_head = {message.id for message in head_transcript.messages}
    messages = [m for m in transcript.messages + transcript.queued if m.id not in in_head]
    moves = [move for move in transcript.moves if move not in head_transcript.moves]
    problems = [p for p in transcript.problems if p not in head_transcript.problems]
    return _rows(pack, PackContents(session, messages, moves, head=None), problems)


def _rows(pack: Pack, contents: PackContents, problems: Sequence[str]) -> IndexedPack:
    messages, delivered = contents.messages, contents.delivered
    reply = last_reply(messages)
    reply_columns = (millis(reply.created), reply.model, reply.agent) if reply else (None,) * 3
    catalog_rows: PackRows = {
        "packs": [(pack.token, *tally(delivered), *reply_columns)],
        "models_and_agents": _models_and_agents(messages),
        "activity": _activity(delivered),
        "pack_outlines": [_outline_row(pack, messages)] if messages else [],
        "problems": [(problem,) for problem in problems],
    }
    feature_rows = [feature.rows(contents) if feature.rows else {} for feature in features.load()]
    return IndexedPack(pack.number, catalog_rows, feature_rows)


def _models_and_agents(messages: Sequence[Message]) -> list[Row]:
    """List each pair of model and agent named in a prompt or a reply."""
    pairs = [(m.model or UNKNOWN, m.agent or UNKNOWN) for m in messages if m.is_work]
    return list(dict.fromkeys(pairs))


def _activity(messages: Sequence[Message]) -> list[Row]:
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
