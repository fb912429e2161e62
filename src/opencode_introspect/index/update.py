"""Bring the index up to date with the archive."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from functools import partial

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.damage import Damage
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.index import catalog, features, session_rows, tables
from opencode_introspect.index.pack_reading import stored_notes
from opencode_introspect.index.session_rows import IndexedSession, IndexJob
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter

_BATCHES_PER_TRANSACTION = 16
_FEW_SESSIONS = 10

# Adds up a session's packs. Its model and agent are those of its last reply, if it has one.
_UPDATE_TOTALS = """
    UPDATE sessions SET token = ?2, head_key = ?3, weight = ?4,
        (turns, messages, cost) = (
            SELECT sum(turns), sum(messages), sum(cost) FROM packs WHERE session = ?1),
        (model, agent) = (
            SELECT model, agent FROM (
                SELECT model, agent, replied, pack FROM packs WHERE session = ?1 AND replied >= 0
                UNION ALL SELECT sessions.model, sessions.agent, -1, 0)
            ORDER BY replied DESC, pack DESC LIMIT 1)
    WHERE number = ?1
"""


def update_all(index: Database, archive: Archive, reporter: Reporter) -> None:
    """Index every changed session, and remove those that are no longer in the archive."""
    with archive.db.reading():
        archive_token, archived = archive.token(), archive.session_tokens()
    indexed = dict(index.rows("SELECT id, token FROM sessions"))
    stale = [
        session_id for session_id, token in archived.items() if indexed.get(session_id) != token
    ]
    missing = [
        session_id
        for session_id in indexed.keys() - archived.keys()
        if archive.session_token(session_id) is None  # Another process may have just added it.
    ]
    _record_losses(index, archive, missing, reporter)
    # Each commit waits for the disk, so a small update makes only one.
    with index.writing() if len(stale) <= _FEW_SESSIONS else nullcontext():
        _update(index, archive, stale, reporter)
        with index.writing():
            for session_id in missing:
                remove(index, session_id)
            index.run("UPDATE state SET token = ?", (archive_token,))


def update_sessions(
    index: Database, archive: Archive, ids: Iterable[str], reporter: Reporter
) -> None:
    """Index those of some sessions that have changed."""
    stale = []
    for session_id in ids:
        archived = archive.session_token(session_id)
        indexed = index.value("SELECT token FROM sessions WHERE id = ?", (session_id,))
        if archived is not None and archived != indexed:
            stale.append(session_id)
    _update(index, archive, stale, reporter)


def mark_outdated(index: Database, numbers: Iterable[int]) -> None:
    """Make the next update index some sessions again. Call it inside `index.writing()`."""
    sql = "UPDATE sessions SET token = NULL, head_key = NULL WHERE number = ?"
    index.run_many(sql, [(number,) for number in numbers])
    index.run("UPDATE state SET token = NULL")


def retry_short_of_memory(index: Database, numbers: Collection[int]) -> None:
    """Make the next update read some sessions again, without the notes of the failed try."""
    with index.writing():
        index.run_many("DELETE FROM pack_notes WHERE session = ?", [(n,) for n in numbers])
        mark_outdated(index, numbers)


def remove(index: Database, session_id: str) -> None:
    """Delete a session's rows. Call it inside `index.writing()`."""
    number = index.value("SELECT number FROM sessions WHERE id = ?", (session_id,))
    for table in (*tables.pack_tables(), "pack_notes"):
        index.run(f"DELETE FROM {table} WHERE session = ?", (number,))
    index.run("DELETE FROM sessions WHERE number = ?", (number,))
    _finish(index)


def _finish(index: Database) -> None:
    """Let each feature update what it derives from several packs."""
    for feature in features.load():
        if feature.finish:
            feature.finish(index)


def _record_losses(
    index: Database, archive: Archive, missing: list[str], reporter: Reporter
) -> None:
    """Record damage for each session that left the archive for no known reason.

    That happens when an older copy of the archive file replaces it.
    """
    lost = [
        session_id
        for session_id in missing
        if not (archive.is_forgotten(session_id) or archive.damage.entry(session_id))
    ]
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


def _update(index: Database, archive: Archive, ids: Collection[str], reporter: Reporter) -> None:
    """Index some sessions: most in batches, and then each large one alone."""
    done = 0
    changed_meanwhile: list[str] = []
    ready: list[IndexedSession] = []
    large: list[IndexJob] = []
    jobs = _jobs(index, archive, ids, large)
    batches = in_batches(archive, session_rows.compute, jobs, archive.size(ids))
    for count, batch in enumerate(batches, 1):
        ready += batch
        done += len(batch)
        reporter.progress("Indexing", done, len(ids))
        if count % _BATCHES_PER_TRANSACTION == 0:
            changed_meanwhile += store_sessions(index, archive, ready)
            ready = []
    changed_meanwhile += store_sessions(index, archive, ready)
    for job in large:
        read_records = partial(archive.records, job.packed.id, to_show=True)
        result = session_rows.compute_lazily(job, read_records)
        changed_meanwhile += store_sessions(index, archive, [result])
        done += 1
        reporter.progress("Indexing", done, len(ids))
    if changed_meanwhile:
        update_sessions(index, archive, changed_meanwhile, reporter)


def _jobs(
    index: Database, archive: Archive, ids: Iterable[str], large: list[IndexJob]
) -> Iterator[tuple[IndexJob, int]]:
    """Yield a job for each session, with its size. Add those of large ones to `large` instead."""
    sql = """SELECT head_key, pack, packs.token FROM sessions JOIN packs ON session = number
        WHERE id = ?"""
    for session_id in ids:
        is_large = archive.size([session_id]) > session_rows.LARGE_SESSION_BYTES
        if packed := archive.packed(session_id, with_data=not is_large):
            rows = index.rows(sql, (session_id,))
            head_key = rows[0][0] if rows else None
            tokens = {pack: token for _, pack, token in rows}
            job = IndexJob(packed, head_key, tokens, stored_notes(index, session_id, packed.packs))
            if is_large:
                large.append(job)
            else:
                yield job, packed.size


def store_sessions(index: Database, archive: Archive, results: list[IndexedSession]) -> list[str]:
    """Store the rows of sessions. Skip and return those that another process has changed since."""
    skipped = []
    if results:
        with index.writing():
            for result in results:
                if archive.session_token(result.session.id) == result.token:
                    _store(index, result)
                else:
                    skipped.append(result.session.id)
            _finish(index)
    return skipped


def _store(index: Database, result: IndexedSession) -> None:
    """Replace a session's row, and the rows of its changed packs."""
    number = catalog.put(index, result.session)
    for (pack,) in index.rows("SELECT pack FROM packs WHERE session = ?", (number,)):
        if pack not in result.unchanged_packs:
            for table in tables.pack_tables():
                index.run(f"DELETE FROM {table} WHERE session = ? AND pack = ?", (number, pack))
    for changed in result.changed_packs:
        features.insert_rows(index, number, changed.number, changed.catalog_rows)
        for feature, rows in zip(features.load(), changed.feature_rows, strict=True):
            feature.insert(index, number, changed.number, rows)
    index.run_many(
        "INSERT OR REPLACE INTO pack_notes VALUES (?, ?, ?, ?)",
        [(number, *row) for row in result.new_notes],
    )
    index.run(_UPDATE_TOTALS, (number, result.token, result.head_key, result.weight))
