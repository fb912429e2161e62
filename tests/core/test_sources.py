"""Every place and shape in which OpenCode has kept sessions."""

import json
import os
import shutil

import pytest

from support.home import TOOLS
from support.systems import posix_only
from support.writer import Writer, dumps, text, tool


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))


def said(shown):
    return [
        part["text"] for m in shown["messages"] for part in m["parts"] if part["type"] == "text"
    ]


def test_the_layout_of_0_x_with_parts_in_files_inline_and_under_metadata(home):
    store = home.data / "project/home-dev-code-shop/storage/session"
    time = {"created": 1_750_000_000_000, "updated": 1_750_000_009_000}
    write_json(
        store / "info/ses_old.json",
        {"id": "ses_old", "title": "Old", "version": "0.5.1", "time": time},
    )
    write_json(store / "share/ses_old.json", {"secret": "share-secret"})
    tokens = {"input": 10, "output": 30, "reasoning": 20, "cache": {"read": 0, "write": 0}}
    spent = {
        "modelID": "m",
        "providerID": "p",
        "cost": 0.5,
        "tokens": tokens,
        "path": {"cwd": "/code/shop"},
    }
    call = {
        "state": "result",
        "toolCallId": "c",
        "toolName": "bash",
        "args": {"command": "ls"},
        "result": "a.py",
    }
    messages = [
        {
            "role": "user",
            "parts": [text("oldest prompt")],
            "metadata": {"time": {"created": time["created"]}},
        },
        {
            "role": "assistant",
            "parts": [{"type": "tool-invocation", "toolInvocation": call}],
            "metadata": {
                "time": {"created": time["created"] + 1},
                "assistant": spent,
                "tool": {"c": {"exit": 3}},
            },
        },
        {
            "role": "user",
            "time": {"created": time["created"] + 2},
            "parts": [text("inline prompt")],
        },
        {"role": "assistant", "time": {"created": time["created"] + 3}, "system": ["x"], **spent},
    ]
    for n, message in enumerate(messages):
        write_json(store / f"message/ses_old/msg_{9 - n}.json", {"id": f"msg_{9 - n}", **message})
    write_json(store / "part/ses_old/msg_6/prt_1.json", {"id": "prt_1", **text("reply in a file")})

    [session] = home.json("list", "--project", "code/shop")
    assert (session["directory"], session["cost"], session["model"]) == ("/code/shop", 1.0, "p/m")
    shown = home.json("show", "ses_old")
    assert said(shown) == ["oldest prompt", "inline prompt", "reply in a file"]
    part = shown["messages"][1]["parts"][0]
    assert (part["tool"], part["output"], part["exit_code"]) == ("bash", "a.py", 3)
    assert shown["messages"][3]["calls"][0]["tokens"]["output"] == 10
    assert home.hits("share-secret") == []


def test_channel_databases_and_opencode_db_are_read_beside_the_main_one(home, writer, tmp_path):
    main = writer.session("In the main one")
    elsewhere = tmp_path / ("a b#.db" if os.name == "nt" else "a b#?.db")
    ids = {main}
    for seed, path in enumerate((home.data / "opencode-dev.db", elsewhere), 1):
        shutil.copy(TOOLS / "empty/1.19.6.db", path)
        with home.connect(path) as db:
            ids.add(Writer(db, seed).session())

    chosen = home.sessions(env={"OPENCODE_DB": str(elsewhere)})
    assert chosen.keys() == ids
    assert sum(session["resumable"] for session in chosen.values()) == 1
    assert not chosen[main]["resumable"]
    # A job that runs without the variable must not take that database for wiped.
    assert {session["state"] for session in home.sessions().values()} == {"live"}
    assert home.sessions()[main]["resumable"]


def test_the_copy_that_opencode_uses_wins_and_an_undone_turn_does_not_come_back(home):
    home.unpack("upgraded")
    session_id = json.loads((home.path / "manifest-1.1.65.json").read_text(encoding="utf-8"))[
        "sessions"
    ]["compaction"]
    before = home.json("show", session_id, "--source", home.data)["messages"]
    with home.connect() as db:
        db.execute("UPDATE session SET title = 'Renamed since' WHERE id = ?", (session_id,))
        for message in before[-2:]:
            db.execute("DELETE FROM message WHERE id = ?", (message["id"],))
        db.execute("DELETE FROM part WHERE id = ?", (before[0]["parts"][0]["id"],))
        Writer(db, now=1_798_800_000_000).prompt(session_id, "Something else")

    shown = home.json("show", session_id)
    assert shown["session"]["title"] == "Renamed since"
    assert [m["id"] for m in shown["messages"][:-1]] == [m["id"] for m in before]
    assert [m["reverted"] for m in shown["messages"]] == [False] * (len(before) - 2) + [
        True,
        True,
        False,
    ]
    assert shown["messages"][0]["parts"][0]["text"] == before[0]["parts"][0]["text"]


def test_one_file_with_both_generations(home):
    home.unpack("v1-then-v2")
    sessions = home.sessions()
    deleted, late = sessions[home.scenario("deleted")], sessions[home.scenario("late_v1")]
    assert (deleted["state"], late["state"], late["resumable"]) == ("gone", "live", False)
    assert said(home.json("show", deleted["id"]))[0] == "Celsius or Fahrenheit?"

    compacted = home.json("show", home.scenario("compaction"))
    assert not any(message["reverted"] for message in compacted["messages"])
    assert sum(len(message.get("calls", ())) for message in compacted["messages"]) == 5
    assert len(home.hits("by city and unit")) == 1

    continued = home.scenario("continued")
    with home.connect() as db:
        Writer(db, now=1_798_800_000_000).prompt(continued, "Back in 1.x")
    last = home.json("show", continued)["messages"][-1]
    assert (last["parts"][0]["text"], last["reverted"]) == ("Back in 1.x", False)


def test_2_x_keeps_prompts_media_and_exit_codes_in_odd_places(home):
    home.unpack("2.2.5")
    [hit] = home.hits("carrier pigeons")
    assert "Queued" in home.run("show", hit["handle"]).stdout
    photo = home.json("show", home.scenario("opt_in_features"))["messages"][0]["parts"][1]
    assert photo["url"].startswith("data:image/png;base64,iVBOR")
    background = home.json("show", home.scenario("background_shell"))["messages"][1]["parts"][0]
    assert background["exit_code"] == 2
    moved = home.json("show", home.scenario("moved"))["messages"]
    assert [m["directory"][-4:] for m in moved if m["kind"] == "prompt"] == ["ther", "shop"]
    assert [hit["kind"] for hit in home.hits("ship on friday")] == ["attached"]

    reply = next(m["id"] for m in moved if m["kind"] == "reply")
    row = (reply, home.scenario("moved"), dumps(text("From session_part")))
    home.sql("INSERT INTO session_part VALUES (?, ?, 0, 'text', NULL, 1, 1, ?)", *row)
    assert [hit["message_id"] for hit in home.hits("From session_part")] == [reply]


@pytest.mark.parametrize("name", ["kilo.db", "mimocode.db"])
def test_a_fork_s_folder_with_unknown_columns_fields_and_types(home, tmp_path, name):
    with home.with_empty_database().connect() as db:
        writer = Writer(db)
        session_id = writer.session()
        writer.prompt(
            session_id, text("Hello") | {"mood": "sunny"}, {"type": "hologram", "depth": 3}
        )
        db.execute(
            "ALTER TABLE session ADD colour DEFAULT 'teal';ALTER TABLE part ADD raw DEFAULT x'00ff'"
        )
    (tmp_path / "fork").mkdir()
    home.database.rename(tmp_path / "fork" / name)

    shown = home.json("--source", tmp_path / "fork", "show")
    assert shown["session"]["extra"] == {"colour": "teal"}
    first, second = shown["messages"][0]["parts"]
    assert first["extra"] == {"mood": "sunny", "raw": {"$bytes": "00ff"}}
    assert (second["type"], second["extra"]["depth"]) == ("hologram", 3)
    assert "hologram" in home.run("show", "--source", tmp_path / "fork").stdout


def test_json_files_that_are_torn_empty_or_orphaned_hide_nothing_else(home):
    home.unpack("1.1.65")
    storage, session_id = home.data / "storage", home.scenario("fix_test")
    whole = home.json("show", session_id, "--source", home.data)
    first, second = whole["messages"][:2]
    torn = storage / f"part/{first['id']}/{first['parts'][0]['id']}.json"
    torn.write_bytes(torn.read_bytes()[:40])
    (storage / f"message/{session_id}/{second['id']}.json").unlink()
    next(storage.glob(f"session/*/{session_id}.json")).write_text("")

    done = home.run("search", "changelog entry", "--json")
    assert torn.stem in done.stderr
    assert session_id in {hit["session_id"] for hit in json.loads(done.stdout)}
    shown = home.json("show", session_id)
    assert [m["id"] for m in shown["messages"]] == [m["id"] for m in whole["messages"]]
    assert said(shown) == said(whole)[1:]
    assert shown["session"]["stand_in"]
    assert home.sessions()[session_id]["directory"] == "/home/dev/code/shop"


def test_a_json_file_rewritten_in_place_is_noticed(home):
    home.unpack("1.1.65").run("sync")
    [hit] = home.hits("Flour, eggs")
    file = home.data / f"storage/part/{hit['message_id']}/{hit['part_id']}.json"
    file.write_bytes(file.read_bytes().replace(b"Flour", b"Semolina"))
    assert [found["part_id"] for found in home.hits("Semolina")] == [hit["part_id"]]


@posix_only
def test_a_spill_path_in_a_session_opens_nothing_outside_the_spill_folder(home, writer):
    (home.data / "tool-output").mkdir()
    (home.data / "auth.json").write_text("the-credential")
    (home.data / "tool-output/tool_link").symlink_to(home.data / "auth.json")
    (home.data / "tool-output/tool_real").write_text("x" * 300_000 + "the-last-bytes")
    paths = [home.data / "auth.json", "/x/tool-output/../auth.json", "/x/tool-output/tool_link"]
    paths.append("C:\\Users\\dev\\.local\\share\\opencode\\tool-output\\tool_real")
    writer.reply(writer.session(), *(tool("bash", {}, "cut", outputPath=str(p)) for p in paths))

    assert home.hits("the-credential") == []
    assert len(home.hits("the-last-bytes")) == 1


@pytest.mark.parametrize("new_database", [False, True])
def test_after_a_wipe_the_stale_json_files_do_not_take_a_session_back_in_time(home, new_database):
    home.unpack("upgraded").run("sync")
    session_id = next((home.data / "storage/message").iterdir()).name
    with home.connect() as db:
        Writer(db, now=1_900_000_000_000).prompt(session_id, "Years later")
        db.execute("UPDATE session SET title = 'Renamed' WHERE id = ?", (session_id,))
    home.run("show", session_id)
    home.wipe_database()
    if new_database:
        home.with_empty_database()

    glanced = home.json("list", "--since", "2030-01-01")
    assert [(s["id"], s["title"], s["resumable"]) for s in glanced] == [
        (session_id, "Renamed", False)
    ]
    everything = home.sessions()
    home.run("sync")
    assert home.sessions() == everything


def test_parts_whose_message_file_is_lost_are_found_whatever_ran_first(home):
    home.unpack("1.1.65")
    [hit] = home.hits("Flour, eggs", "--source", home.data)
    (home.data / f"storage/message/{hit['session_id']}/{hit['message_id']}.json").unlink()
    home.run("list")
    assert [found["part_id"] for found in home.hits("Flour, eggs")] == [hit["part_id"]]


def test_the_whole_output_of_a_background_command_is_searched(home):
    home.unpack("2.2.5")
    (home.data / "shell/p").mkdir()
    (home.data / "shell/p/sh_1.out").write_text("a line that was cut\n")
    note = "[showing the end; full output saved to /x/opencode/shell/p/sh_1.out]"
    home.sql(
        "UPDATE session_message SET data = replace(data, 'tile 7 is missing\\n', ?)"
        " WHERE type = 'synthetic'",
        note + "\\n",
    )
    assert [hit["kind"] for hit in home.hits("a line that was cut")] == ["output"]
