"""Find the session that a name means: an id, a part of one, a slug, `latest`, or words of a title.

A name may end with a colon and a place in the session. It is then a handle.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.errors import AmbiguousError, InvalidInputError, NotFoundError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.names import SHORT_ID_LENGTH
from opencode_introspect.model.titles import has_words, is_title
from opencode_introspect.support.surrogates import replace_surrogates

if TYPE_CHECKING:
    from opencode_introspect.model.session import Session
    from opencode_introspect.support.database import Database
    from opencode_introspect.workspace.workspace import Workspace

_MAX_CANDIDATES_SHOWN = 6
_MAX_TITLE_SHOWN = 100


def resolve(
    workspace: Workspace, name: str, filters: Filters | None = None, *, strict: bool = False
) -> str:
    """Return the id of the one session that a name means.

    `filters` narrow `latest` and the words of a title. A command that changes something is
    `strict`: words must then be whole, and no session is preferred to another that has them too.
    """
    id_part = _id_part(name)
    if any(app.is_session_id(id_part) for app in apps.every()):  # No list is needed to find it.
        workspace.sync_sessions([id_part])
        if workspace.archive.session_token(id_part) is not None:
            return id_part
    sessions = candidates(workspace, name, filters, strict=strict)
    if len(sessions) > 1:
        raise ambiguity(name, sessions)
    return sessions[0].id


def candidates(
    workspace: Workspace, name: str, filters: Filters | None = None, *, strict: bool = False
) -> list[Session]:
    """List the sessions that a name fits best, the last updated first. Raise if it fits none."""
    filters, id_part = filters or Filters(), _id_part(name)
    with workspace.fresh_catalog(filters) as index:
        if id_part == "latest":
            if latest := catalog.select(index, filters, limit=1):
                return latest
            raise NotFoundError("No session passes these filters. See what there is: ocin list")
        if sessions := _by_id(index, id_part):
            return sessions
        # The id of a session that is no more must not lead to another, whose title mentions it.
        _raise_if_removed(workspace, id_part)
        if sessions := _by_words(index, name, filters, strict=strict):
            return sessions
    raise NotFoundError(
        f"No session is named {name.strip()!r}. Find its id with `ocin list` or `ocin search "
        f"TEXT`. If it was deleted before ocin saw it, close {apps.titles()} and run "
        "`ocin salvage`."
    )


def ambiguity(name: str, sessions: list[Session]) -> AmbiguousError:
    """Make the error for a name that fits several sessions."""
    from textwrap import shorten

    # Titles are cut between words, because half of a secret could not be masked.
    lines = "".join(
        f"\n  {session.short_id}  {shorten(session.title, _MAX_TITLE_SHOWN, placeholder='…')}"
        for session in sessions[:_MAX_CANDIDATES_SHOWN]
    )
    return AmbiguousError(
        f"{name.strip()!r} is ambiguous: it matches {len(sessions)} sessions. "
        f"Name one by its id:{lines}"
    )


def require_exact(name: str, session: Session) -> None:
    """Raise unless `name` leaves no doubt about the session, for a change that cannot be undone."""
    name = name.strip()
    is_id = len(name) >= SHORT_ID_LENGTH and (name in session.id or name.lower() in session.id)
    if not (is_id or name in ("latest", session.slug) or is_title(session.title, name)):
        raise InvalidInputError(
            f"{name!r} fits session {session.short_id}. This cannot be undone, so give at least "
            "its whole short id, or its whole title. Nothing was changed."
        )


def forgotten(workspace: Workspace, name: str) -> str | None:
    """Find the one forgotten session whose id contains `name`."""
    return _only_match(name, workspace.archive.forgotten())


def lost_to_damage(workspace: Workspace, name: str) -> str | None:
    """Find the one damaged session whose id contains `name`, a short id or more."""
    if len(name) < SHORT_ID_LENGTH:
        return None
    return _only_match(name, workspace.archive.damage.entries())


def _id_part(name: str) -> str:
    """Return the part of a name that may be an id, or "" if the name has several words."""
    words = replace_surrogates(name).split()
    return words[0].partition(":")[0] if len(words) == 1 else ""


def _by_id(index: Database, text: str) -> list[Session]:
    """Find sessions by id, short id, slug, or a part of the id too long to fit by chance."""
    tests = ["id = ?1", "short = ?1", "slug = ?1"] if text else []
    if len(text) >= SHORT_ID_LENGTH:
        tests += ["instr(id, ?1) = 1", "instr(id, ?1)", "instr(id, lower(?1)) = 1"]
    for test in tests:
        if sessions := _where(index, test, text):
            return sessions
    return []


def _by_words(index: Database, name: str, filters: Filters, *, strict: bool) -> list[Session]:
    """Find sessions by words of their titles, or by a few characters of their ids."""
    titled = [s for s in catalog.select(index, filters) if has_words(s.title, name, whole=strict)]
    if strict:
        ids = {session.id for session in titled}
        titled = [session for session in titled if session.parent_id not in ids]
    else:
        titled = next(filter(None, _by_preference(titled, name)), [])
    if not (text := _id_part(name)):
        return titled
    # An id starts with what the user typed far less often than it contains that by chance.
    starting = _where(index, "instr(id, ?1) = 1 OR instr(short, ?1) = 1", text)
    may_be_word = text.isalpha() and text.islower()
    if strict and may_be_word:
        return _merged(titled, starting) if titled else []
    return _merged(titled, starting) or _where(index, "instr(id, ?1)", text)


def _by_preference(sessions: list[Session], name: str) -> Iterator[list[Session]]:
    """Yield ever wider choices: a whole title comes first, and a subagent last."""
    yield [session for session in sessions if is_title(session.title, name)]
    yield [session for session in sessions if session.parent_id is None]
    yield sessions


def _where(index: Database, test: str, text: str) -> list[Session]:
    rows = index.rows(f"SELECT id FROM sessions WHERE {test}", (text,))
    return list(catalog.by_ids(index, (session_id for (session_id,) in rows)).values())


def _merged(first: list[Session], second: list[Session]) -> list[Session]:
    by_id = {session.id: session for session in first + second}
    return sorted(by_id.values(), key=lambda session: session.updated, reverse=True)


def _raise_if_removed(workspace: Workspace, text: str) -> None:
    """Raise if `text` is from the id of a session that was forgotten, or lost to damage."""
    if len(text) >= SHORT_ID_LENGTH and (session_id := forgotten(workspace, text)):
        raise NotFoundError(
            f"Session {session_id} was forgotten. If its app still has it, this brings it "
            f"back: ocin forget --revoke {session_id}"
        )
    if session_id := lost_to_damage(workspace, text):
        raise NotFoundError(
            f"All of session {session_id} was lost to damage in the archive. If you have a "
            "backup, this brings it back: ocin sync BACKUP"
        )


def _only_match(name: str, session_ids: Iterable[str]) -> str | None:
    matches = [session_id for session_id in session_ids if name and name in session_id]
    return matches[0] if len(matches) == 1 else None
