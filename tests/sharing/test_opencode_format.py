"""Exports in OpenCode's own format, and what the real program makes of them."""

import json
import shutil

import pytest

from support.home import Home
from support.real import OpenCode, sealed
from support.writer import bash, text, tool


def exported(home, folder, *arguments):
    """All sessions' exports by id, in the order in which a shell lists their files."""
    home.run("export", "--all", "-o", folder, *(arguments or ("--format", "opencode")))
    found = (json.loads(file.read_text(encoding="utf-8")) for file in sorted(folder.iterdir()))
    return {export["info"]["id"]: export for export in found}


def import_into(target, opencode, exports):
    lines = ["mkdir -p ~/work; cd ~/work"]
    for n, export in enumerate(exports):
        (target.path / f"{n}.json").write_text(json.dumps(export))
        lines.append(opencode.command(*["session"] * opencode.is_v2, "import", f"../{n}.json"))
    sealed(target, "\n".join(lines))


def said(home, session_id):
    """What was said and done, in terms that both generations have."""
    parts = [p for m in home.json("show", session_id)["messages"] for p in m["parts"]]
    words = "".join(p.get("text") or "" for p in parts if p["type"] != "file")
    calls = [(p["tool"], p["input"], p["exit_code"]) for p in parts if p["type"] == "tool"]
    outputs = [p["output"] for p in parts if p.get("status") == "completed"]
    return "".join(words.split()), calls, outputs


def as_one_session(exports):
    """An import takes seconds, so this puts every shape of message through one."""
    first, *_ = exports.values()
    messages = [message for export in exports.values() for message in export["messages"]]
    info = {k: v for k, v in first["info"].items() if k not in ("parentID", "revert")}
    return {"info": info, "messages": messages}


def test_an_export_has_the_messages_of_opencodes_own(recorded, tmp_path):
    ours = exported(recorded, tmp_path / "out")
    compared = 0
    for session_id, theirs in recorded.exports().items():
        if theirs["messages"] and ("location" in theirs["info"]) == (
            "location" in ours[session_id]["info"]
        ):
            assert ours[session_id]["messages"] == theirs["messages"], session_id
            compared += 1
    assert compared > 10


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
def test_an_export_describes_the_session_as_opencode_does(home, tmp_path, store):
    ours = exported(home.unpack(store), tmp_path / "out")
    assert {id_: export["info"] for id_, export in ours.items()} == {
        id_: export["info"] for id_, export in home.exports().items()
    }


def test_a_session_and_its_subagent_make_the_round_trip(home, opencode, tmp_path):
    parent = home.unpack(opencode.version).scenario("subagent")
    target = Home(tmp_path / "other")
    home.run("export", parent, "--format", "opencode", "-o", target.path / "in")
    command = opencode.command(*["session"] * opencode.is_v2, "import")
    sealed(target, f'mkdir work; cd work; for file in ../in/*.json; do {command} "$file"; done')

    sessions = target.sessions()
    assert sorted(str(s["parent_id"]) for s in sessions.values()) == ["None", parent]
    for session_id in sessions:
        again = opencode.export(target, session_id, "work")
        assert again["messages"] == home.exports()[session_id]["messages"]


def test_every_recorded_session_imports_into_either_generation(recorded, opencode, tmp_path):
    exports = exported(recorded, tmp_path / "out", "--format", f"opencode-{opencode.version[0]}")
    assert not any("refused" in export for export in exports.values())
    joined, target = as_one_session(exports), Home(tmp_path / "other")
    import_into(target, opencode, [joined])
    table = "session_message" if opencode.is_v2 else "message"
    ids = [m.get("info", m)["id"] for m in joined["messages"]]
    assert sorted(ids) == sorted(id_ for (id_,) in target.sql(f"SELECT id FROM {table}"))


@pytest.mark.parametrize(("store", "version"), [("1.19.6", "2.2.5"), ("2.2.5", "1.19.6")])
def test_a_converted_session_reads_the_same_and_can_be_continued(home, tmp_path, store, version):
    opencode, target = OpenCode(version), Home(tmp_path / "other")
    session_id = home.unpack(store).scenario("fix_test")
    export = home.run("export", session_id, "--format", f"opencode-{version[0]}").stdout
    import_into(target, opencode, [json.loads(export)])
    assert said(target, session_id) == said(home, session_id)

    sealed(target, opencode.conversation("/home/dev/work", "Go on", "Gladly.", session=session_id))
    words = said(target, session_id)[0]
    assert words.startswith(said(home, session_id)[0])
    assert words.endswith("Gladly.")


def test_damaged_and_unknown_records_do_not_stop_an_import(home, writer, opencode, tmp_path):
    session = writer.session()
    writer.prompt(session, "Hello \ud800", {"type": "hologram", "depth": 3})
    unfinished = {"type": "tool", "tool": "bash", "state": {"status": "running", "input": "ls"}}
    writer.reply(
        session, {"type": "reasoning", "text": "Hm."}, unfinished, tool("x", None), cost="?"
    )
    damaged = writer.reply(session, text("Still here."), bash("true"))
    home.sql("UPDATE message SET data = '{\"role\":' WHERE id = ?", damaged)

    done = home.run("export", session, "--format", f"opencode-{opencode.version[0]}")
    export = json.loads(done.stdout)
    if not opencode.is_v2:
        assert [part["depth"] for part in export["refused"]] == [3]
        assert "would refuse 1 of the records" in done.stderr
    target = Home(tmp_path / "other")
    import_into(target, opencode, [export])
    assert said(target, session)[0].endswith("Hm.Stillhere.")


def test_the_oldest_layout_gets_what_an_import_requires(home, tmp_path):
    folder = home.data / "project/global/storage/session"
    call = {"state": "result", "toolCallId": "c1", "toolName": "bash", "result": "a.txt"}
    records = {
        "info/ses_old": {"id": "ses_old", "title": "Old", "time": {"created": 1_750_000_000_000}},
        "message/ses_old/msg_1": {"id": "msg_1", "role": "user", "parts": [text("List it")]},
        "message/ses_old/msg_2": {
            "id": "msg_2",
            "role": "assistant",
            "parts": [{"type": "tool-invocation", "toolInvocation": call | {"args": {"a": 1}}}],
            "metadata": {"time": {"created": 1_750_000_000_900}},
        },
    }
    for name, record in records.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(record))
    target = Home(tmp_path / "other")
    import_into(target, OpenCode("1.19.6"), exported(home, tmp_path / "out").values())
    assert said(target, "ses_old") == ("Listit", [("bash", {"a": 1}, None)], ["a.txt"])


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
@pytest.mark.parametrize("scenario", ["long_output", "subagent"])
def test_one_file_carries_spilled_output_and_subagents(home, tmp_path, store, scenario):
    session_id = home.unpack(store).scenario(scenario)
    before = home.run("export", session_id, "--no-redact").stdout
    home.run("export", session_id, "-o", tmp_path / "one.json")
    assert json.loads((tmp_path / "one.json").read_text(encoding="utf-8")).keys() & {
        "spilled",
        "subagents",
    }
    shutil.rmtree(home.data)
    after = home.run("export", session_id, "--no-redact", "--source", tmp_path / "one.json").stdout
    assert after == before


def test_a_turn_that_an_undo_deleted_is_kept_but_does_not_come_back(home, writer):
    session = writer.session()
    writer.prompt(session, "First")
    writer.reply(session, "One.")
    undone = [writer.prompt(session, "A mistake"), writer.reply(session, "Oops.")]
    home.run("sync")
    home.sql("DELETE FROM message WHERE id IN (?, ?)", *undone)
    writer.prompt(session, "Second")

    export = json.loads(home.run("export", "--format", "opencode").stdout)
    assert [m["parts"][0]["text"] for m in export["messages"]] == ["First", "One.", "Second"]
    assert [m["info"]["id"] for m in export["undone"]] == undone


@pytest.mark.parametrize("kind", ["opencode-1", "opencode-2"])
def test_nor_does_a_part_that_an_undo_deleted(home, writer, kind):
    session = writer.session()
    writer.prompt(session, "First")
    writer.reply(session, "Kept.", "Undone.")
    home.run("sync")
    home.sql("DELETE FROM part WHERE data LIKE '%Undone%'")
    writer.prompt(session, "Second")

    export = json.loads(home.run("export", "--format", kind).stdout)
    assert "Kept." in str(export["messages"]) and "Undone." not in str(export["messages"])
    assert [part["text"] for part in export["undone"]] == ["Undone."]
