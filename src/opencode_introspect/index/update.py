"""Bring the index up to date with the archive."""

from collections.abc import Collection, Iterable, Iterator

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.damage import Damage
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.index import catalog, tables
from opencode_introspect.index.session_rows import Digest, Job, digest_session
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter

_BATCHES_PER_TRANSACTION = 16


def update_all(index: Database, archive: Archive, reporter: Reporter) -> None:
    with archive.db.reading():
        token, wanted = archive.token(), archive.session_tokens()
    held = dict(index.rows("SELECT id, token FROM sessions"))
    stale = [id_ for id_, session_token in wanted.items() if held.get(id_) != session_token]
    _update(index, archive, stale, reporter)
    missing = [i for i in held.keys() - wanted.keys() if archive.session_token(i) is None]
    _log_as_lost(index, archive, missing, reporter)
    with index.writing():
        for session_id in missing:
            remove(index, session_id)
        index.run("UPDATE state SET token = ?", (token,))


def _log_as_lost(index: Database, archive: Archive, ids: list[str], reporter: Reporter) -> None:
    """Note the sessions that left the archive with no word, as when an older copy replaced it."""
    lost = [i for i in ids if not (archive.is_forgotten(i) or archive.damage.entry(i))]
    if not lost:
        return
    with archive.db.writing():
        for session_id in lost:
            weight = index.value("SELECT weight FROM sessions WHERE id = ?", (session_id,))
            archive.damage.add(session_id, Damage(now(), weight or 1), {})
    reporter.warn(
        f"The archive no longer has {len(lost):,} of the sessions that it had: another file has "
        "replaced it. Run `ocin doctor`."
    )


def update_sessions(
    index: Database, archive: Archive, ids: Iterable[str], reporter: Reporter
) -> None:
    sql = "SELECT token FROM sessions WHERE id = ?"
    stale = [
        id_ for id_ in ids if archive.session_token(id_) not in (None, index.value(sql, (id_,)))
    ]
    _update(index, archive, stale, reporter)


def _update(index: Database, archive: Archive, ids: Collection[str], reporter: Reporter) -> None:
    work, jobs = digest_session, _jobs(index, archive, ids)
    done, outdated = 0, []
    ready: list[Digest] = []
    for count, digests in enumerate(in_batches(archive, work, jobs, archive.size(ids)), 1):
        ready += digests
        done += len(digests)
        reporter.progress("Indexing", done, len(ids))
        if count % _BATCHES_PER_TRANSACTION == 0:
            outdated += _store_all(index, archive, ready)
            ready = []
    outdated += _store_all(index, archive, ready)
    if outdated:
        update_sessions(index, archive, outdated, reporter)


def _jobs(index: Database, archive: Archive, ids: Iterable[str]) -> Iterator[tuple[Job, int]]:
    for session_id in ids:
        if packed := archive.packed(session_id):
            rows = index.rows(
                """SELECT head_key, pack, packs.token FROM sessions JOIN packs ON session = number
                WHERE id = ?""",
                (session_id,),
            )
            job = Job(packed, rows[0][0] if rows else None, {r[1]: r[2] for r in rows})
            yield job, packed.size


def _store_all(index: Database, archive: Archive, digests: list[Digest]) -> list[str]:
    """Store digests, and return the sessions that another process changed in the meantime."""
    outdated = []
    if digests:
        with index.writing():
            for digest in digests:
                if archive.session_token(digest.session.id) == digest.token:
                    _store(index, digest)
                else:
                    outdated.append(digest.session.id)
    return outdated


def _store(index: Database, digest: Digest) -> None:
    number = catalog.put(index, digest.session)
    held = {pack for (pack,) in index.rows("SELECT pack FROM packs WHERE session = ?", (number,))}
    for pack in held - ({*digest.numbers} - {changed.number for changed in digest.changed}):
        for table in (*tables.PACK_TABLES, "blocks"):
            index.run(f"DELETE FROM {table} WHERE session = ? AND pack = ?", (number, pack))
    for changed in digest.changed:
        for table, rows in changed.rows.items():
            if rows:
                sql = f"INSERT INTO {table} VALUES (?, ?{', ?' * len(rows[0])})"
                index.run_many(sql, [(number, changed.number, *row) for row in rows])
        for block in changed.blocks:
            index.run(
                """INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL);
                INSERT INTO block_data VALUES (last_insert_rowid(), ?, ?, ?)""",
                (number, changed.number, *block),
            )
    index.run(
        """UPDATE sessions SET token = ?2, head_key = ?3, weight = ?4,
            (turns, messages, cost) = (
                SELECT sum(turns), sum(messages), sum(cost) FROM packs WHERE session = ?1),
            (model, agent) = (
                SELECT model, agent FROM (
                    SELECT model, agent, replied, pack FROM packs
                    WHERE session = ?1 AND replied >= 0
                    UNION ALL SELECT sessions.model, sessions.agent, -1, 0)
                ORDER BY replied DESC, pack DESC LIMIT 1)
        WHERE number = ?1""",
        (number, digest.token, digest.head_key, digest.weight),
    )


def remove(index: Database, session_id: str) -> None:
    """Take a session out, inside `index.writing()`."""
    number = index.value("SELECT number FROM sessions WHERE id = ?", (session_id,))
    for table in (*tables.PACK_TABLES, "blocks"):
        index.run(f"DELETE FROM {table} WHERE session = ?", (number,))
    index.run("DELETE FROM reviews")  # That of a parent quotes its subagents.
    index.run("DELETE FROM sessions WHERE number = ?", (number,))
