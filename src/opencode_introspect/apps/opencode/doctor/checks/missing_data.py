"""The data is not where OpenCode reads."""

import shlex
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor import salvage_need
from opencode_introspect.apps.opencode.doctor.deleted_while_open import adrift, rescue_command
from opencode_introspect.apps.opencode.doctor.losses import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.other_stores import JSON
from opencode_introspect.recovery.phrases import RECOVER, restore_command, sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.folders import tilde

_KEEP_CLOSED = "Keep OpenCode closed until then: what it writes destroys what can be saved."


def deleted_while_open(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if scene.adrift:
        message = (
            f"{adrift(scene.adrift)} Save that first, with the command below. Only then close "
            "OpenCode (for 2.x also: `opencode service stop`), and run `ocin recover`."
        )
        yield Problem("deleted-while-open", "error", message, (), rescue_command(scene.adrift))


def database_missing(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    database = scene.database
    if not scene.uses_database or database.state not in ("missing", "empty"):
        return
    what = f"The database {tilde(scene.path)} is {database.state}."
    if losses.lost:
        what += f" {sessions(losses.lost)} can be put back in a new one."
    if database.wal_size:
        what += (
            " Its write-ahead log is still there and may hold sessions. `ocin salvage` reads "
            f"them, and `ocin recover` does that first. {_KEEP_CLOSED}"
        )
    if losses.lost or database.wal_size:
        yield Problem("database-missing", "error", what, tuple(losses.lost), RECOVER)
    elif not (losses.archived or scene.holdings or scene.adrift or scene.database.size):
        what += (
            " The archive has no sessions, so ocin has nothing to put back, and it cannot undelete "
            "a file. If you have a backup or any copy of the database, add it to the archive, then "
            "run `ocin recover`. If OpenCode keeps its data elsewhere, set XDG_DATA_HOME or "
            "OPENCODE_DB. Otherwise OpenCode starts anew with an empty database."
        )
        yield Problem("database-missing", "error", what, (), "ocin sync BACKUP")


def database_corrupt(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if scene.database.state == "corrupt":
        message = (
            f"The database {tilde(scene.path)} is corrupt ({scene.database.damage}). "
            "`ocin salvage` copies what is whole in it to the archive. `ocin recover` does that "
            f"too, then sets the file aside and builds a new one. {_KEEP_CLOSED} Providers may "
            "need a new login afterwards."
        )
        touched = tuple({**losses.lost, **dict.fromkeys(scene.database.sessions)})
        yield Problem("database-corrupt", "error", message, touched, RECOVER)
    for held in scene.holdings.values():
        if held.store.generation == "corrupt":
            message = f"{tilde(held.store.path)} is corrupt. OpenCode does not use it now."
            fix = shlex.join(["ocin", "salvage", held.store.path])
            yield Problem("database-corrupt", "warning", message, (), fix)


def sessions_gone(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if (lost := losses.with_code(GONE)) and scene.database.usable:
        message = _how_lost(lost, losses)
        yield Problem(GONE, "error", message, lost, RECOVER)
    elif salvage_need.were_emptied(scene, losses):
        message = (
            "The database has no sessions, but its free pages hold traces of some. `ocin salvage` "
            f"copies them to the archive, and `ocin recover` then puts them back. {_KEEP_CLOSED}"
        )
        yield Problem(GONE, "error", message, (), "ocin salvage")
    elif salvage_need.were_mostly_emptied(scene, losses):
        message = (
            "Most of the database is free space, with traces of sessions that it no longer has. "
            f"If you miss any, `ocin salvage` copies them to the archive. {_KEEP_CLOSED}"
        )
        yield Problem(GONE, "warning", message, (), "ocin salvage")
    doubtful = losses.with_code(GONE, lost=False)
    if newest := tuple(id_ for id_ in doubtful if id_ in losses.ambiguous):
        message = (
            f"OpenCode does not have {sessions(newest)} that ocin can still read. Two causes fit. "
            "After a deletion nothing needs doing, so `recover` leaves it so. If an older copy of "
            "the database was put in place, run the command below."
        )
        yield Problem(GONE, "info", message, newest, restore_command(newest))
    if deleted := tuple(id_ for id_ in doubtful if id_ not in losses.ambiguous):
        message = (
            f"OpenCode does not have {sessions(deleted)} that ocin can still read. That looks "
            "intended, as after a deletion, so `recover` leaves it so."
        )
        yield Problem(GONE, "info", message, deleted, restore_command(deleted))


def _how_lost(lost: tuple[str, ...], losses: Losses) -> str:
    newest = [id_ for id_ in lost if id_ in losses.ambiguous]
    incomplete = [id_ for id_ in lost if id_ in losses.scene.verdicts.partial]
    certain = [id_ for id_ in lost if id_ not in losses.ambiguous and id_ not in incomplete]
    sentences = []
    if incomplete:
        sentences.append(
            f"An earlier repair put back only part of {sessions(incomplete)}. The archive now has "
            "more."
        )
    if certain:
        sentences.append(
            "The database was emptied, made anew or set back to an older copy, and lost "
            f"{sessions(certain)} in whole or in part. They can be put back."
        )
    if newest:
        sentences.append(
            f"The database lost the newest {sessions(newest)} that it had, and shows no trace of a "
            "deletion. Two causes fit. If an older copy was put in place, run `ocin recover`. If "
            "you did delete a session, `ocin forget SESSION` keeps it out and erases it from the "
            "archive."
        )
    return " ".join(sentences)


def sessions_elsewhere(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if offered := losses.with_code(ELSEWHERE):
        message = (
            f"OpenCode here does not have the archive's {scene.origins.describe(offered)}. "
            "`recover` brings them in, as this is a new or rebuilt database."
        )
        yield Problem(ELSEWHERE, "warning", message, offered, RECOVER)
    if others := losses.with_code(ELSEWHERE, lost=False):
        message = (
            f"The archive has {scene.origins.describe(others)}. OpenCode here never had them, so "
            "nothing is missing. `restore` brings any of them in."
        )
        fix = restore_command(others)
        if len(others) > 1 and (machine := scene.origins.machine_of(others)):
            fix = shlex.join(["ocin", "restore", "--machine", machine])
        yield Problem(ELSEWHERE, "info", message, others, fix)
    if continued := tuple(i for i in losses.continued_elsewhere if i not in losses.lost):
        message = (
            f"Another machine or database has later turns of {sessions(continued)}. `restore` "
            "adds them here."
        )
        yield Problem(ELSEWHERE, "info", message, continued, restore_command(continued))


def json_not_imported(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if lost := losses.with_code(JSON_ONLY):
        message = (
            f"OpenCode never imported {sessions(lost)} from the JSON files of its versions before "
            "1.2, and no longer reads those. Nothing is lost."
        )
        yield Problem(JSON_ONLY, "error", message, lost, RECOVER)
    if deleted := losses.with_code(JSON_ONLY, lost=False):
        message = (
            f"The old JSON files have {sessions(deleted)} that the database lacks. The rest of "
            "the project was imported, so this was probably a deletion."
        )
        yield Problem(JSON_ONLY, "info", message, deleted, restore_command(deleted))
    in_json = any(held.store.generation == JSON for held in scene.holdings.values())
    if in_json and not (scene.uses_database or scene.installed.path or scene.workspace.given):
        message = (
            "The sessions are in JSON files, which is right up to OpenCode 1.1. A later one needs "
            "them in a database. No `opencode` is on PATH to tell which you have, or to make one."
        )
        yield Problem(JSON_ONLY, "info", message, (), f"{RECOVER} --opencode PATH")


def other_database(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if lost := losses.with_code(OTHER_DATABASE):
        holders = [h.store for h in scene.holdings.values() if h.sessions.keys() & {*lost}]
        places = " and ".join(tilde(s.path) for s in holders if s.generation != JSON)
        extent = "all or the end of " * any(id_ in losses.present for id_ in lost)
        message = (
            f"OpenCode uses {tilde(scene.path)}, and does not see {extent}{sessions(lost)} from "
            f"{places or 'another database'}. Another release channel, another package manager "
            "or OPENCODE_DB does that. Nothing is lost."
        )
        yield Problem(OTHER_DATABASE, "error", message, lost, RECOVER)


def v1_not_imported(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    if lost := losses.with_code(V1_ONLY):
        message = (
            f"OpenCode 2.x lacks all or the end of {sessions(lost)} from 1.x. It imports only "
            "once, and either 1.x ran afterwards or the import stopped. Nothing is lost."
        )
        yield Problem(V1_ONLY, "error", message, lost, RECOVER)


CHECKS = (
    *(deleted_while_open, database_missing, database_corrupt, sessions_gone),
    *(sessions_elsewhere, json_not_imported, other_database, v1_not_imported),
)
