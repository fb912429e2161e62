"""`restore` says "Done" only if OpenCode has every message afterwards."""

from support.clinic import delete


def restore(home, session_id):
    done = home.run("restore", session_id, "--apply", status=2)
    said = " ".join((done.stdout + done.stderr).split())
    assert "Done" not in said
    return said


def test_a_message_that_opencode_cannot_hold_is_counted(home, writer):
    session_id = writer.session()
    writer.prompt(session_id, "First")
    writer.reply(session_id)
    home.sql("UPDATE message SET id = 'not-an-id' WHERE data ->> 'role' = 'assistant'")
    home.run("sync")
    delete(home, session_id)

    assert "cannot hold 1 message" in restore(home, session_id)
    assert home.sql("SELECT count(*) FROM message") == [(1,)]


def test_messages_for_which_an_older_schema_has_no_table_are_counted(home):
    session_id = home.unpack("1.19.6").scenario("second_api")
    home.run("sync")
    [(held,)] = home.sql("SELECT count(*) FROM session_message WHERE session_id = ?", session_id)
    delete(home, session_id)
    home.sql("DROP TABLE session_message")

    assert f"cannot hold {held} messages" in restore(home, session_id)


def test_a_message_whose_id_another_session_has_taken_stops_it(home, writer):
    session_id, other = writer.session(), writer.session()
    writer.prompt(session_id, "First")
    reply = writer.reply(session_id, "Second")
    home.run("sync")
    for table, column in (("message", "id"), ("part", "message_id")):
        home.sql(f"UPDATE {table} SET session_id = ? WHERE {column} = ?", other, reply)

    assert "same ids" in restore(home, session_id)
