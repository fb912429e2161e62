"""Turn a session's packs into rows for the index. It touches no file, so workers can do it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive import packs
from opencode_introspect.archive.packs import HEAD_PACK, Pack, Packed
from opencode_introspect.model import outline
from opencode_introspect.model.filters import UNKNOWN
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Message, Session, last_reply, tally
from opencode_introspect.model.times import millis
from opencode_introspect.search import block_building
from opencode_introspect.search.block_building import Block
from opencode_introspect.support import compression, jsonio
from opencode_introspect.usage import indexing

Row = tuple[Any, ...]


class Job(NamedTuple):
    packed: Packed
    #: What the index has: the session's head_key, and the token of each pack.
    head_key: str | None
    tokens: dict[int, int]


class PackDigest(NamedTuple):
    number: int
    #: The rows for each of `tables.PACK_TABLES`, without their first two columns.
    rows: dict[str, list[Row]]
    blocks: list[Block]


class Digest(NamedTuple):
    session: Session
    token: int
    #: With it, the index can tell what an archive held that is later emptied.
    weight: int
    head_key: str
    #: The packs that the index lacks or has an older state of.
    changed: list[PackDigest]
    numbers: list[int]


def digest_session(job: Job) -> Digest:
    """Each pack is read with the head alone, so that a new message costs one pack's work."""
    packed = job.packed
    head_pack = next((pack for pack in packed.packs if pack.number == HEAD_PACK), None)
    head = Stored(packed.id, packed.copies, packs.decode(head_pack.data) if head_pack else [])
    head_key = apps.named(head.app).head_key(head)
    alone = apps.transcript(head._replace(loss=packed.loss))
    session = alone.session if head_key else apps.transcript(packed.unpack(to_show=True)).session
    in_head = {message.id for message in alone.messages}

    stale = [
        pack
        for pack in packed.packs
        if pack is not head_pack
        and (head_key != job.head_key or job.tokens.get(pack.number) != pack.token)
    ]
    jsonio.expect(sum(pack.size for pack in stale))
    title = block_building.title_block(session)
    changed = [
        _pack(session, head_pack or Pack(HEAD_PACK, 0, 0, b""), alone.messages, alone.problems)
    ]
    changed[0].blocks.append(title)
    changed[0].rows.update(indexing.head_rows(alone), moves=list(alone.moves))
    for pack in stale:
        read = apps.transcript(
            head._replace(records=head.records + packs.decode_to_show(pack.data))
        )
        messages = [m for m in read.messages + read.queued if m.id not in in_head]
        changed.append(
            _pack(session, pack, messages, [p for p in read.problems if p not in alone.problems])
        )
        changed[-1].rows["moves"] = [move for move in read.moves if move not in alone.moves]
        del read, messages
    numbers = [pack.number for pack in packed.packs]
    return Digest(session, packed.token, packed.weight, head_key, changed, numbers)


def _pack(
    session: Session, pack: Pack, messages: Sequence[Message], problems: Sequence[str]
) -> PackDigest:
    reply = last_reply(messages)
    last = (millis(reply.created), reply.model, reply.agent) if reply else (None, None, None)
    delivered = [message for message in messages if message.kind != "queued"]
    rows: dict[str, list[Row]] = {
        "packs": [(pack.token, *tally(delivered), *last)],
        "voices": _voices(messages),
        "activity": _activity(delivered),
        "stretches": [_stretch(pack, messages)] if messages else [],
        "problems": [(problem,) for problem in problems],
    }
    return PackDigest(
        pack.number,
        rows | indexing.rows(session, delivered),
        list(block_building.build(session, messages)),
    )


def _voices(messages: Sequence[Message]) -> list[Row]:
    """Each pair of model and agent that was asked or that answered."""
    spoken = (message for message in messages if message.is_work)
    return list(dict.fromkeys((m.model or UNKNOWN, m.agent or UNKNOWN) for m in spoken))


def _activity(messages: Sequence[Message]) -> list[Row]:
    times = [millis(m.created) for m in messages if m.is_work and not m.copied]
    if not times:
        return []
    first = min(times)
    return [(first, max(times), jsonio.dumps([time - first for time in times]).decode())]


def _stretch(pack: Pack, messages: Sequence[Message]) -> Row:
    """When a pack's messages start and end, and their outline if they need no others to be read."""
    times = [message.created for message in messages]
    alone = not any(
        m.gone or m.elsewhere or m.reverted or m.stand_in or m.kind == "queued" for m in messages
    )
    # A session that has not filled its first pack is as quick to read whole.
    is_short = pack.number == HEAD_PACK + 1 and not packs.is_full(pack.number, pack.size)
    runs = None
    if alone and not is_short:
        runs = compression.compress([jsonio.dumps(outline.runs(messages))])
    return millis(min(times)), millis(max(times)), runs
