"""Describe sessions by their own records, without reading their messages.

If a session is in the app's current store, its details come from there. Otherwise they come from
its latest copy, which may be in another source or in the archive.
"""

from collections.abc import Collection, Sequence

from opencode_introspect import apps
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive
from opencode_introspect.index import catalog
from opencode_introspect.model.archive_facts import first_machine
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Source
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.quick_catalog.backlog import archived_ids
from opencode_introspect.workspace.workspace import Workspace


def list_sessions(
    workspace: Workspace, app_names: Collection[str], *, needs_directory: bool
) -> list[Session]:
    """List all sessions that some apps have in their sources and in the archive.

    The few that their own record cannot describe are archived and indexed.
    """
    archive, index = workspace.archive, workspace.index
    sources = [source for source in workspace.found.sources if source.app in app_names]
    machine = archive.machines.own().name or None
    in_use, in_other_sources = _read_sources(sources, archive.live_source(), machine)
    listed = in_other_sources | in_use

    not_in_use = archived_ids(archive, app_names) - in_use.keys()
    outdated = _outdated(archive, index, not_in_use)
    # If a session's own record is lost or has no directory, its messages supply the details.
    incomplete = [
        session.id
        for session in listed.values()
        if session.stand_in or (needs_directory and not session.directory)
    ]
    if outdated or incomplete:
        workspace.refresh_sessions(list(dict.fromkeys(outdated + incomplete)))

    for session_id, archived in catalog.by_ids(index, not_in_use).items():
        listed[session_id] = _latest(archived, listed.get(session_id), machine)
    listed |= catalog.by_ids(index, incomplete)
    for session_id in _on_other_machines(archive, app_names) & listed.keys():
        if listed[session_id].state != "elsewhere":
            head = archive.records(session_id, HEAD_PACK)
            began_on = first_machine(Stored(session_id, archive.copies(session_id), head))
            listed[session_id] = listed[session_id]._replace(machine=began_on)
    forgotten = archive.forgotten()
    return [session for session in listed.values() if session.id not in forgotten]


def _on_other_machines(archive: Archive, app_names: Collection[str]) -> set[str]:
    """Return the ids of the sessions that another machine has, or had."""
    own_id = archive.machines.own().id
    theirs = {
        name for name, state in archive.sources().items() if state.machine not in ("", own_id)
    }
    if not theirs:
        return set()
    copies = (copy for name in app_names for copy in archive.every_copy(name))
    return {session_id for session_id, source, *_ in copies if source in theirs}


def _read_sources(
    sources: Sequence[Source], live_source: str, machine: str | None
) -> tuple[dict[str, Session], dict[str, Session]]:
    """Return the sessions of the store in use, and the latest copy of each in the other sources."""
    in_use: dict[str, Session] = {}
    others: dict[str, Session] = {}
    for source in sources:
        for session in source.list_sessions():
            is_in_use = source.name == live_source or apps.named(source.app).uses_every_store
            if is_in_use and session.state != "gone":
                in_use[session.id] = session._replace(machine=machine)
            elif session.id not in others or session.updated > others[session.id].updated:
                others[session.id] = session._replace(machine=machine, resumable=False)
    return in_use, others


def _outdated(archive: Archive, index: Database, not_in_use: Collection[str]) -> list[str]:
    """List the sessions that are out of date in the index, or have just left the store."""
    if not not_in_use:
        return []
    archived_tokens = archive.session_tokens()
    indexed_tokens = dict(index.rows("SELECT id, token FROM sessions"))
    were_in_use = set(archive.fingerprints(archive.live_source()))
    for name, source in archive.sources().items():
        if apps.named(source.app).uses_every_store and not source.imported:
            were_in_use.update(archive.fingerprints(name))
    return [
        session_id
        for session_id in not_in_use
        if indexed_tokens.get(session_id) != archived_tokens[session_id]
        or session_id in were_in_use
    ]


def _latest(archived: Session, in_source: Session | None, machine: str | None) -> Session:
    """Describe a session that is in the archive but not in the store in use."""
    if in_source is None and archived.state == "elsewhere":
        return archived
    if in_source and in_source.updated > archived.updated:
        return in_source
    # The sources tell whether the session still exists. The archive tells everything else.
    state = in_source.state if in_source else "gone"
    if state != "gone" and archived.state in ("live", "archived"):
        state = archived.state
    return archived._replace(state=state, resumable=False, machine=machine)
