"""A current list of sessions, for when bringing the whole index up to date would take too long.

It is made from the sessions' own records alone. The store in use describes the sessions that it
has, and whichever of the other sources and the archive has the latest copy describes the rest.
"""

from collections.abc import Callable, Sequence

from opencode_introspect.archive.store import Archive
from opencode_introspect.index import catalog
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Source
from opencode_introspect.support.database import Database


def sessions(
    sources: Sequence[Source],
    archive: Archive,
    index: Database,
    refresh: Callable[[list[str]], None],
    *,
    needs_directory: bool,
    machine: str | None,
) -> list[Session]:
    """`refresh` archives and indexes the few sessions that a glance cannot describe.

    `machine` is the name of the machine that the sources belong to.
    """
    live = archive.live_source()
    in_use: dict[str, Session] = {}
    others: dict[str, Session] = {}
    for source in sources:
        for glanced in source.glance():
            session = glanced._replace(machine=machine)
            if source.name == live and session.state != "gone":
                in_use[session.id] = session
            elif session.id not in others or session.updated > others[session.id].updated:
                others[session.id] = session._replace(resumable=False)
    seen = others | in_use

    tokens = archive.session_tokens()
    lacking = tokens.keys() - in_use.keys()
    indexed = dict(index.rows("SELECT id, token FROM sessions")) if lacking else {}
    were_in_use = archive.fingerprints(live) if lacking else {}
    outdated = [id_ for id_ in lacking if indexed.get(id_) != tokens[id_] or id_ in were_in_use]
    # Where a session's own record is lost or names no directory, its messages tell.
    vague = [s.id for s in seen.values() if s.stand_in or (needs_directory and not s.directory)]
    if outdated or vague:
        refresh(list(dict.fromkeys(outdated + vague)))

    for id_, held in catalog.by_ids(index, lacking).items():
        current = seen.get(id_)
        if current is None and held.state == "elsewhere":
            seen[id_] = held
        elif current is None or held.updated >= current.updated:
            # The glance tells whether a source has it now, and the archive all the rest.
            state = current.state if current else "gone"
            if state != "gone" and held.state in ("live", "archived"):
                state = held.state
            seen[id_] = held._replace(state=state, resumable=False, machine=machine)
    seen |= catalog.by_ids(index, vague)
    forgotten = archive.forgotten()
    return [session for id_, session in seen.items() if id_ not in forgotten]
