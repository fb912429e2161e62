"""Find the secrets in packs.

Decoding a pack costs more than scanning it, so its text is taken from the search index. The index
has a tool's arguments without their names. A pack in which those may matter, as in
`{"password": "x"}`, is read from the archive instead.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import HEAD_PACK, Packed
from opencode_introspect.archive.store import Archive
from opencode_introspect.index import conditions
from opencode_introspect.search import block_scan
from opencode_introspect.search.blocks import encode
from opencode_introspect.search.matchers import BlockRef
from opencode_introspect.secrets import detection, texts
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

#: The numbers of a session and of one of its packs.
PackKey = tuple[int, int]
#: Secrets, each with the name of the rule that found it.
RuleByValue = dict[bytes, str]


class PackToScan(NamedTuple):
    """A pack whose secrets are not yet known, as the index lists it."""

    session_id: str
    session: int
    number: int
    token: int

    @property
    def key(self) -> PackKey:
        return self.session, self.number


def scan(
    workspace: Workspace, packs: Sequence[PackToScan]
) -> Iterator[tuple[PackToScan, RuleByValue]]:
    """Yield each pack with its secrets."""
    index = workspace.index
    with index.reading():
        need_names = _packs_that_need_names(index, packs)
        from_index = [pack for pack in packs if pack.key not in need_names]
        secrets_by_pack = _scan_in_index(index, from_index)
    yield from ((pack, secrets_by_pack[pack.key]) for pack in from_index)
    yield from _scan_in_archive(workspace.archive, [p for p in packs if p.key in need_names])


def _packs_that_need_names(index: Database, packs: Sequence[PackToScan]) -> set[PackKey]:
    """Find the packs in which a secret may be known only by an argument's name or position."""
    where = conditions.is_in("session", {pack.session for pack in packs})
    sql = f"SELECT session, pack, names, has_word_list FROM argument_names WHERE {where.sql}"
    return {
        (session, pack)
        for session, pack, names, has_word_list in index.rows(sql, where.values)
        if has_word_list or _may_mark_a_secret(names)
    }


@lru_cache(maxsize=1024)
def _may_mark_a_secret(names: str) -> bool:
    """Tell whether one of some keys, one on each line, may name a secret or be one itself."""
    return texts.may_name_a_secret(names.split("\n")) or bool(detection.find(encode(names)))


def _scan_in_index(index: Database, packs: list[PackToScan]) -> dict[PackKey, RuleByValue]:
    secrets_by_pack: dict[PackKey, RuleByValue] = {pack.key: {} for pack in packs}
    in_sessions = blocks_of(index, {pack.session for pack in packs})
    blocks = [block for block in in_sessions if (block.session, block.pack) in secrets_by_pack]
    for block, secrets in block_scan.scan(index, blocks, lambda opened: _secrets_in(opened.text)):
        secrets_by_pack[block.session, block.pack].update(secrets)
    return secrets_by_pack


def blocks_of(index: Database, sessions: Collection[int]) -> list[BlockRef]:
    """List all search blocks of some sessions. Signatures cannot rule any out for these rules."""
    where = conditions.is_in("session", sessions)
    sql = f"SELECT id, session, pack, newest FROM blocks WHERE {where.sql}"
    return [BlockRef(*row) for row in index.rows(sql, where.values)]


def _secrets_in(data: bytes) -> RuleByValue:
    return detection.values_of(data, detection.find(data))


def _scan_in_archive(
    archive: Archive, packs: list[PackToScan]
) -> Iterator[tuple[PackToScan, RuleByValue]]:
    packs_by_session = defaultdict(list)
    for pack in packs:
        packs_by_session[pack.session_id].append(pack)

    def jobs() -> Iterator[tuple[tuple[Packed, list[PackToScan]], int]]:
        for session_id, session_packs in packs_by_session.items():
            if packed := archive.packed(session_id):
                yield (packed, session_packs), packed.size

    for batch in in_batches(archive, _scan_session, jobs(), archive.size(packs_by_session)):
        for scanned in batch:
            yield from scanned


def _scan_session(job: tuple[Packed, list[PackToScan]]) -> list[tuple[PackToScan, RuleByValue]]:
    """Scan some packs of a session, each together with its head.

    This opens no file, so a worker process can run it.
    """
    packed, packs = job
    scanned = []
    for pack in packs:
        needed = [other for other in packed.packs if other.number in (HEAD_PACK, pack.number)]
        transcript = apps.transcript(packed._replace(packs=needed).unpack(to_show=True))
        data = texts.join_texts(texts.collect(transcript)).data
        scanned.append((pack, _secrets_in(data)))
    return scanned
