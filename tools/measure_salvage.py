"""Damage a store, salvage it, and compare what comes back with the original.

A part of 1.x, or a message of 2.x, counts only if it equals the original. The upper bound comes
from a search that knows the answer, and shares no code with the product.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import closing, suppress
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import apsw
from damage import DELETING, EMPTYING, MISMATCHING, OVERWRITING

from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.archive.store import Archive
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.support.database import Database

OCIN = Path(sys.executable).with_name("ocin")
DATABASE = ".local/share/opencode/opencode.db"
ARCHIVE = ".local/share/opencode-introspect/archive.db"
PAGE = 4096
IDS = ("id", "sessionID", "messageID")
KINDS = DELETING + EMPTYING + OVERWRITING + MISMATCHING


class Shares(NamedTuple):
    """In % of the affected parts, except for the last."""

    select: float
    salvage: float
    bound: float
    #: The salvaged records that OpenCode never wrote.
    wrong: list


class Original:
    """The rows of the database before it is damaged."""

    def __init__(self, database):
        with closing(apsw.Connection(str(database))) as db:
            self.table = "part" if db.table_exists(None, "part") else "session_message"
            rows = db.execute(f"SELECT id, session_id, data FROM {self.table}").fetchall()
            self.session = {id_: session for id_, session, _ in rows}
            self.final = {id_: json.loads(data) for id_, _, data in rows}
            #: For each, the id and JSON of every row that holds it whole.
            self.holders = {id_: [(id_, data)] for id_, _, data in rows}
            #: Every version that is known of each message and part.
            self.versions = defaultdict(list)
            for table in ("message", "part", "session_message"):
                if db.table_exists(None, table):
                    for id_, data in db.execute(f"SELECT id, data FROM {table}"):
                        self.versions[id_].append(json.loads(data))
            events = "SELECT id, data FROM event WHERE type LIKE 'message.%updated%'"
            for event_id, data in db.execute(events) if db.table_exists(None, "event") else ():
                event = json.loads(data)
                info = event.get("part") or event["info"]
                body = {name: value for name, value in info.items() if name not in IDS}
                self.versions[info["id"]].append(body)
                if body == self.final.get(info["id"]):
                    self.holders[info["id"]].append((event_id, data))


def damage(home, kind, seed=1, *, without_events=False):
    """Damage a home's database, and return the ids of the sessions that this deleted."""
    tool = Path(__file__).with_name("damage.py")
    command = [sys.executable, tool, kind, home / DATABASE, "--seed", str(seed)]
    if without_events:
        command.append("--without-events")
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["sessions"]


def salvage(home):
    env = {"HOME": str(home), "USERPROFILE": str(home), "OCIN_DEBUG": "1"}
    done = subprocess.run([OCIN, "salvage", "--json"], env=env, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def files_of(home):
    paths = (home / DATABASE, home / f"{DATABASE}-wal")
    return [path.read_bytes() if path.exists() else b"" for path in paths]


def measure(home, original, kind, seed=1, *, without_events=False):
    """Damage and salvage `home`, which is a scratch copy of the store with no archive."""
    deleted = damage(home, kind, seed, without_events=without_events)
    affected = {id_ for id_, session in original.session.items() if session in deleted}
    affected = affected or set(original.final)
    before = files_of(home)
    salvage(home)
    assert files_of(home) == before, "salvage changed the damaged files"
    back, wrong = read_back(home, original)
    found = selected(home, original), back, still_whole(original, affected, *before)
    return Shares(*(100 * len(ids & affected) / len(affected) for ids in found), wrong)


def read_back(home, original):
    """The ids that the archive now reads as in the original, and the records that are wrong."""
    back, wrong = set(), []
    with closing(Database(str(home / ARCHIVE))) as db:
        archive = Archive(db)
        for stored in map(archive.stored, archive.session_tokens()):
            for entry in merge(stored).messages:
                for piece in filter(None, [*entry.v1_parts, entry.v2]):
                    if original.final.get(piece.record.key) == piece.data:
                        back.add(piece.record.key)
            for record in stored.records:
                is_content = record.kind in ("message", "part", "session_message")
                if record.source == SALVAGED and is_content and not _was_written(record, original):
                    wrong.append(record)
    return back, wrong


def _was_written(record, original):
    data = json.loads(record.body)
    if data in original.versions.get(record.key, ()):
        return True
    # 2.x logs no versions. An earlier one of a reply is unfinished, and starts as the last does.
    final = original.final.get(record.key)
    return bool(
        final
        and original.table == "session_message"
        and "completed" not in data["time"]
        and data["time"]["created"] == final["time"]["created"]
    )


def selected(home, original):
    """What a plain SELECT returns unchanged before its first error. It runs on a copy."""
    folder, same = home / "plain", set()
    shutil.copytree((home / DATABASE).parent, folder, ignore=shutil.ignore_patterns("snapshot"))
    with suppress(apsw.Error), closing(apsw.Connection(str(folder / "opencode.db"))) as db:
        sql = f"SELECT CAST(id AS BLOB), CAST(data AS BLOB) FROM {original.table}"
        for id_, data in db.execute(sql):
            id_ = os.fsdecode(id_ or b"")
            if id_ in original.holders and original.holders[id_][0][1].encode() == data:
                same.add(id_)
    shutil.rmtree(folder)
    return same


def still_whole(original, ids, database, wal):
    """Return the ids whose JSON is still complete in the files, using any version of each page."""
    versions = defaultdict(list)
    for at in range(0, len(database), PAGE):
        versions[at // PAGE + 1].append(database[at : at + PAGE])
    for at in range(32, len(wal) - PAGE, 24 + PAGE):
        versions[int.from_bytes(wal[at : at + 4])].append(wal[at + 24 : at + 24 + PAGE])
    places = defaultdict(list)
    for page in {page for pages in versions.values() for page in pages}:
        for found in re.finditer(rb'(?<!")(?:prt|evt|msg)_\w{26}', page):
            places[found[0].decode()].append((page, found.start()))

    def continues(rest, pointer):
        return not rest or any(
            page[4:].startswith(rest[: PAGE - 4]) and continues(rest[PAGE - 4 :], page[:4])
            for page in versions.get(int.from_bytes(pointer), ())
        )

    def follows(data, page, at):
        start = page.find(data[:12], at, at + 150)
        same = sum(takewhile(bool, map(eq, data, page[start:]))) if start >= 0 else 0
        return same and continues(data[same:], page[start + same : start + same + 4])

    return {
        id_
        for id_ in ids
        if any(
            follows(data.encode(), page, at)
            for holder, data in original.holders[id_]
            for page, at in places[holder[:30]]
        )
    }
