"""What `ocin` reads from each store equals what the OpenCode that wrote it exports."""

import json
import shutil

import pytest

from opencode_introspect import History
from opencode_introspect.render.as_json import to_json_value


def exported_content(export):
    """(message id, what was said or called) for each text and tool call of an export."""
    for message in export["messages"]:
        if "parts" in message:
            for part in message["parts"]:
                if part["type"] in ("text", "reasoning"):
                    yield message["info"]["id"], part["text"]
                elif part["type"] == "tool":
                    state = part["state"]
                    output = state.get("output", state.get("error"))
                    yield message["info"]["id"], (part["tool"], state["input"], output)
        elif message["type"] == "shell":
            call = ("shell", {"command": message["command"]}, message["output"]["output"])
            yield message["id"], call
        elif "text" in message:
            yield message["id"], message["text"]
        for item in message.get("content", ()):
            if item["type"] != "tool":
                yield message["id"], item["text"]
                continue
            state = item["state"]
            texts = [piece["text"] for piece in state.get("content", ()) if "text" in piece]
            output = "\n".join(texts) or state.get("structured", {}).get("content")
            yield message["id"], (item["name"], state["input"], output or state["error"]["message"])


def shown_content(shown):
    for message in shown["messages"]:
        for part in message["parts"]:
            if part["type"] in ("text", "reasoning"):
                yield message["id"], part["text"]
            elif part["type"] == "tool":
                yield message["id"], (part["tool"], part["input"], part["output"])


def expected_exports(home):
    """1.19 exports no messages for a session of its second API, so that API's answer stands in."""
    exports = home.exports()
    for file in (home.path / "answers").glob("api/*.json"):
        exports[file.stem]["messages"] = json.loads(file.read_text(encoding="utf-8"))["data"]
    return exports


@pytest.mark.parametrize("synced", [False, True])
def test_every_exported_session_is_listed_once_and_shown_whole(recorded, synced):
    if synced:
        recorded.run("sync")
    exports = expected_exports(recorded)
    listed = recorded.json("list", "--limit", "0")
    assert len({session["id"] for session in listed}) == len(listed)
    assert exports.keys() <= {session["id"] for session in listed}
    assert [s["updated"] for s in listed] == sorted((s["updated"] for s in listed), reverse=True)

    with History.open() as history:
        for session_id, export in exports.items():
            shown = to_json_value(history.show(session_id))
            assert list(shown_content(shown)) == list(exported_content(export))
            assert shown["session"]["title"] == export["info"].get("title", "Untitled session")
            assert not any(message.get("gap") for message in shown["messages"])
            assert history.warnings == ()


def test_a_first_listing_equals_one_from_the_index(recorded):
    first = recorded.sessions()
    recorded.run("sync")
    assert recorded.sessions() == first


def test_everything_outlives_the_data_folder(recorded):
    recorded.run("sync")
    with History.open() as history:
        before = {session.id: history.show(session.id) for session in history.list(limit=0)}
        hits = history.search("e", limit=0)
        shutil.rmtree(recorded.data)

        assert {s.id: s.state for s in history.list(limit=0)} == dict.fromkeys(before, "gone")
        for session_id, transcript in before.items():
            assert history.show(session_id).messages == transcript.messages
        assert history.search("e", limit=0) == hits
    [hit] = recorded.hits("walnut-needle", "--in", "output")
    assert "row 0 okok" in recorded.run("show", hit["handle"]).stdout
    assert not recorded.data.exists()


def test_export_files_read_as_the_store_does(recorded):
    exports = recorded.exports()
    with History.open(recorded.path / "answers/export") as history:
        assert {session.id for session in history.list(limit=0)} == exports.keys()
        for session_id, export in exports.items():
            shown = to_json_value(history.show(session_id))
            assert list(shown_content(shown)) == list(exported_content(export))
    assert not recorded.archive.parent.exists()


def test_reading_changes_no_byte_of_opencodes_data(recorded):
    before = recorded.checksums()
    for command in (["list"], ["show", "latest"], ["search", "walnut"], ["sync", "--deep"]):
        recorded.run(*command)
    recorded.run("search", "walnut", "--source", recorded.data)
    assert recorded.checksums() == before


@pytest.mark.parametrize("released", ["archive-format-1", "archive-format-2"])
def test_an_archive_of_each_released_format_opens_whole(home, released):
    """Each was made by one `ocin sync` of this store. Never make one anew: add the next."""
    exports = home.unpack("v1-then-v2").exports()
    shutil.rmtree(home.data)
    home.unpack(released)
    with History.open() as history:
        for session_id, export in exports.items():
            shown = to_json_value(history.show(session_id))
            assert list(shown_content(shown)) == list(exported_content(export))
        assert history.search("row 2000 walnut-needle", kinds="output")
