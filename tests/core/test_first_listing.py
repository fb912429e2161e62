"""A first listing with `--since` or `--until` is exact, and reads few sessions."""

import json
from contextlib import closing
from datetime import UTC, datetime

import apsw
import pytest

from support.writer import text


def on_day(writer, day):
    writer.now = round(datetime(2026, 12, day, 12, tzinfo=UTC).timestamp() * 1000)


def session_on(writer, day):
    on_day(writer, day)
    session = writer.session()
    writer.prompt(session, "Go.")
    writer.reply(session, "Done.")
    return session


def start_over(home):
    home.index.unlink(missing_ok=True)
    home.archive.unlink(missing_ok=True)


@pytest.mark.parametrize("span", [("--since", "2026-12-03"), ("--until", "2026-12-07")])
def test_only_the_sessions_that_are_shown_are_read(writer, home, span):
    sessions = [session_on(writer, day) for day in range(1, 10)]
    [shown] = json.loads(home.run("list", "-n", "1", "--json", *span).stdout)
    assert shown["id"] == (sessions[8] if span[0] == "--since" else sessions[6])
    with closing(apsw.Connection(str(home.index))) as index:
        assert index.execute("SELECT id FROM sessions").fetchall() == [(shown["id"],)]


def test_it_equals_a_later_listing_in_every_recorded_store(recorded):
    times = sorted(session["updated"] for session in recorded.sessions().values())
    middle = times[len(times) // 2]
    spans = [("--since", middle), ("--until", middle)]
    recorded.run("sync")
    expected = [recorded.sessions(*span).keys() for span in spans]
    assert all(0 < len(ids) < len(times) for ids in expected)
    for span, ids in zip(spans, expected, strict=True):
        start_over(recorded)
        assert recorded.sessions(*span).keys() == ids


def test_a_fork_is_not_listed_for_its_copies_while_the_original_is_unread(writer, home):
    original = session_on(writer, 1)
    on_day(writer, 3)
    fork = writer.session()
    for created, data in writer.db.execute("SELECT time_created, data FROM message").fetchall():
        message_id = writer.new_id("msg")
        writer.insert("message", id=message_id, session_id=fork, time_created=created, data=data)
    assert home.sessions("--until", "2026-12-02").keys() == {original}


def test_a_message_of_which_only_parts_are_left_counts(writer, home):
    session = session_on(writer, 1)
    on_day(writer, 5)
    writer.db.execute("PRAGMA foreign_keys = OFF")
    writer.part(session, writer.new_id("msg"), text("All that is left."))
    assert home.sessions("--since", "2026-12-04").keys() == {session}


def test_a_message_that_only_the_archive_has_counts(writer, home):
    session = session_on(writer, 1)
    on_day(writer, 5)
    reply = writer.reply(session)
    home.run("sync")
    writer.db.execute("DELETE FROM message WHERE id = ?", (reply,))
    home.index.unlink()
    assert home.sessions("--since", "2026-12-04").keys() == {session}
