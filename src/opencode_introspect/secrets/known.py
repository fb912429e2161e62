"""Collect the secrets of the whole history. The index keeps them for each pack of each session.

A pack is scanned when an answer is first masked, and again only after it has changed.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import HEAD_PACK, Packed
from opencode_introspect.errors import NoDataError, SourceError, StorageError
from opencode_introspect.secrets import detection, texts
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.ordinary_words import is_ordinary_word
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.runner import Runner
from opencode_introspect.workspace.workspace import Workspace

#: Raise this whenever a rule changes, so that every pack is scanned again.
RULES_VERSION = 5

_PACKS_PER_TRANSACTION = 500


class _IndexedPack(NamedTuple):
    """The key and the token of a pack in the index."""

    session: int
    number: int
    token: int


class _SecretRow(NamedTuple):
    value: bytes
    rule: str
    is_word: bool


#: A pack, and the secrets in it with the names of their rules.
_Scanned = tuple[_IndexedPack, dict[bytes, str]]


def history_masker(runner: Runner) -> Masker:
    """Make a masker that knows the history's secrets, or only the rules if it cannot be read."""
    try:
        return Masker(runner.run(known_secrets))
    except (NoDataError, SourceError, StorageError):  # `doctor` must still answer.
        return Masker()


def known_secrets(workspace: Workspace) -> KnownSecrets:
    """Scan the packs that are new or changed, and return the secrets of all packs."""
    workspace.update()
    index = workspace.index
    is_word = cache(partial(is_ordinary_word, workspace))
    # Another process may change a pack meanwhile. Its secrets are then not stored, but are masked.
    new: set[_SecretRow] = set()
    unsaved: list[tuple[_IndexedPack, list[_SecretRow]]] = []
    for pack, secrets in _scan_new_packs(workspace):
        rows = [_SecretRow(value, rule, is_word(value)) for value, rule in secrets.items()]
        new.update(rows)
        unsaved.append((pack, rows))
        if len(unsaved) == _PACKS_PER_TRANSACTION:
            _store(index, unsaved)
            unsaved = []
    _store(index, unsaved)
    stored = index.rows("SELECT DISTINCT value, rule, is_word FROM secrets")
    return _cached_known_secrets(frozenset(new.union(stored)))


def secrets_by_pack(index: Database) -> dict[tuple[int, int], dict[bytes, str]]:
    """Return the secrets of each scanned pack, by the session's number and the pack's."""
    sql = """SELECT session, pack, value, rule FROM secret_scans
        LEFT JOIN secrets USING (session, pack) WHERE rules = ?"""
    by_pack: dict[tuple[int, int], dict[bytes, str]] = {}
    for session, pack, value, rule in index.rows(sql, (RULES_VERSION,)):
        in_pack = by_pack.setdefault((session, pack), {})
        if value:
            in_pack[value] = rule
    return by_pack


@lru_cache(maxsize=1)
def _cached_known_secrets(rows: frozenset[_SecretRow]) -> KnownSecrets:
    """Reuse one object until the secrets change, so that a server compiles its patterns once."""
    words = frozenset(value for value, _, is_word in rows if is_word)
    return KnownSecrets({value: rule for value, rule, _ in sorted(rows)}, words)


def _scan_new_packs(workspace: Workspace) -> Iterator[_Scanned]:
    """Scan each pack that has not been scanned with the current rules."""
    rows = workspace.index.rows(
        """SELECT id, session, pack, packs.token FROM packs JOIN sessions ON number = session
        WHERE NOT EXISTS (SELECT 1 FROM secret_scans s
            WHERE s.session = packs.session AND s.pack = packs.pack AND rules = ?)""",
        (RULES_VERSION,),
    )
    if not rows:
        return
    packs_by_session = defaultdict(list)
    for session_id, *pack in rows:
        packs_by_session[session_id].append(_IndexedPack(*pack))
    archive, done = workspace.archive, 0

    def jobs() -> Iterator[tuple[tuple[Packed, list[_IndexedPack]], int]]:
        for session_id, packs in packs_by_session.items():
            if packed := archive.packed(session_id):
                yield (packed, packs), packed.size

    for batch in in_batches(archive, _scan_session, jobs(), archive.size(packs_by_session)):
        done += len(batch)
        workspace.reporter.progress("Finding secrets", done, len(packs_by_session))
        for scanned in batch:
            yield from scanned


def _scan_session(job: tuple[Packed, list[_IndexedPack]]) -> list[_Scanned]:
    """Scan some packs of a session, each together with its head.

    This opens no file, so a worker process can run it.
    """
    packed, packs = job
    scanned = []
    for pack in packs:
        needed = [other for other in packed.packs if other.number in (HEAD_PACK, pack.number)]
        transcript = apps.transcript(packed._replace(packs=needed).unpack(to_show=True))
        data = texts.join_texts(texts.collect(transcript)).data
        scanned.append((pack, detection.values_of(data, detection.find(data))))
    return scanned


def _store(index: Database, scanned: list[tuple[_IndexedPack, list[_SecretRow]]]) -> None:
    if not scanned:
        return
    with index.writing():
        for pack, rows in scanned:
            # Store nothing for a pack that has changed or was forgotten in the meantime.
            sql = "SELECT 1 FROM packs WHERE session = ? AND pack = ? AND token = ?"
            if not index.value(sql, pack):
                continue
            pack_key = (pack.session, pack.number)
            for table in ("secret_scans", "secrets"):
                index.run(f"DELETE FROM {table} WHERE session = ? AND pack = ?", pack_key)
            index.run("INSERT INTO secret_scans VALUES (?, ?, ?)", (*pack_key, RULES_VERSION))
            index.run_many(
                "INSERT INTO secrets VALUES (?, ?, ?, ?, ?)", [(*pack_key, *row) for row in rows]
            )
