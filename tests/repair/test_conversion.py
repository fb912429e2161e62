"""What 2.x can hold of a session reaches it, although its own import would drop it."""

import json

import pytest

from support.clinic import NOTES, WEATHER, Clinic, delete
from support.real import OpenCode
from support.stuck import Session, data_url, png

PICTURE = {"uri": data_url("image/png", png()), "mime": "image/png", "name": "plot.png"}


def with_subtask(home):
    session = Session(home, "subtask", age=100 * 86_400_000).prompt("Hello.").reply("Hello.")
    session.subtask(agent="general")
    [(session.last_prompt,)] = home.sql("SELECT message_id FROM part WHERE data LIKE '%subtask%'")
    session.calls(session.call("The kestrel is unused.", name="task")).prompt("Thanks.").reply(
        "Ok."
    )
    return session.id


def add_to_second_api(home, session_id):
    """Add a shell command, a summary, an attachment and a queued prompt."""
    for seq, kind, data in (
        (50, "shell", {"callID": "call_1", "command": "ls", "output": "wren.txt"}),
        (51, "compaction", {"reason": "auto", "summary": "All about wind.", "recent": ""}),
        (52, "user", {"text": "See the plot.", "files": [PICTURE]}),
    ):
        time = 1_798_792_800_000 + seq
        home.sql(
            "INSERT INTO session_message VALUES (?, ?, ?, ?, ?5, ?5, ?)",
            *(f"msg_{seq}", session_id, kind, seq, time),
            json.dumps(data | {"time": {"created": time}}),
        )
    home.sql(
        "INSERT INTO session_input VALUES ('msg_53', ?, ?, 'queue', 53, NULL, 1798792900000)",
        *(session_id, json.dumps({"text": "Use pigeons.", "files": [PICTURE]})),
    )
    home.sql("UPDATE event_sequence SET seq = 53 WHERE aggregate_id = ?", session_id)


def imported_by_2x(home):
    """Run OpenCode 2.x until it has imported the sessions of 1.x."""
    clinic = Clinic(home, OpenCode("2.2.5"))
    while not home.sql("SELECT 1 FROM sqlite_schema WHERE name = 'kv'") or not home.sql(
        "SELECT 1 FROM kv WHERE value LIKE '%completed%'"
    ):
        clinic.listed()
    return clinic


def test_subtasks_todos_and_the_second_api_reach_2x(home):
    home.unpack("1.19.6")
    subtask, second_api = with_subtask(home), home.scenario("second_api")
    add_to_second_api(home, second_api)
    [(planned,)] = home.sql("SELECT DISTINCT session_id FROM todo")
    todos = home.sql("SELECT content, status FROM todo ORDER BY position")
    home.run("sync")
    home.database.unlink()
    clinic = Clinic(home, OpenCode("2.2.5"))

    assert "queue" in " ".join(clinic.recover()["notes"])

    def exported(session_id, folder):
        return clinic.opencode.export(home, session_id, folder)["messages"]

    said = json.dumps(exported(subtask, NOTES))
    assert said.index("Review.") < said.index("The kestrel is unused.") < said.index("Thanks.")
    # 2.x has no table of todos. Its list is the input of the last such call.
    items = [item for message in exported(planned, NOTES) for item in message.get("content", ())]
    last = [item for item in items if item.get("name") == "todowrite"][-1]["state"]
    assert last["status"] == "completed"
    assert [(todo["content"], todo["status"]) for todo in last["input"]["todos"]] == todos
    said = json.dumps(exported(second_api, WEATHER))
    for kept in ("def forecast(city)", "wren.txt", "All about wind.", "plot.png"):
        assert kept in said

    clinic.prompt(second_api, WEATHER, status=None)
    assert "Use pigeons." not in json.dumps(exported(second_api, WEATHER))


def test_restore_adds_the_subtask_that_the_import_of_2x_dropped(home):
    session_id = with_subtask(home.unpack("1.19.6"))
    clinic = imported_by_2x(home)
    assert "kestrel" not in json.dumps(clinic.opencode.export(home, session_id))
    assert not any(message["reverted"] for message in home.json("show", session_id)["messages"])

    clinic.run("restore", session_id, "--apply")

    said = json.dumps(clinic.opencode.export(home, session_id))
    assert said.index("Review.") < said.index("The kestrel is unused.") < said.index("Thanks.")
    assert clinic.json("restore", session_id)["actions"] == []


def test_a_dropped_subtask_stays_out_if_an_undo_went_back_beyond_it(home):
    session_id = with_subtask(home.unpack("1.19.6"))
    clinic = imported_by_2x(home)
    home.run("sync")
    home.sql("DELETE FROM session_message WHERE session_id = ?", session_id)
    clinic.prompt(session_id, NOTES, status=None)

    assert clinic.json("restore", session_id)["actions"] == []
    clinic.run("restore", session_id, "--undone", "--apply")
    assert "kestrel" in json.dumps(clinic.opencode.export(home, session_id))


@pytest.mark.parametrize("is_cancelled", [False, True])
@pytest.mark.parametrize("version", ["1.19.6", "2.2.5"])
def test_a_queued_prompt_is_named_and_shown_but_not_sent_again(home, version, is_cancelled):
    home.unpack(version)
    table, waiting = "session_inbox", "type = 'user'"
    text = "payload ->> 'text'"
    if version == "1.19.6":
        add_to_second_api(home, home.scenario("second_api"))
        table, waiting, text = "session_input", "promoted_seq IS NULL", "prompt ->> 'text'"
    [(session_id, prompt)] = home.sql(f"SELECT session_id, {text} FROM {table} WHERE {waiting}")
    home.run("sync")
    if is_cancelled:
        home.sql(f"DELETE FROM {table} WHERE {waiting}")
        home.run("sync")
    delete(home, session_id)

    for options in ((), ("--apply",)):
        notes = " ".join(home.json("restore", session_id, *options)["notes"])
        assert ("not sent again" in notes) != is_cancelled

    assert home.sql(f"SELECT * FROM {table} WHERE session_id = ?", session_id) == []
    assert prompt in home.run("show", session_id).stdout
