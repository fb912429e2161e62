"""An export has only the conversation on request, and an app's format only that app's sessions."""

import json

import pytest

from support.home import Home
from support.keys import planted


def files_in(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5", "claude-2.1.358"])
def test_a_conversation_has_no_tool_calls_reasoning_or_subagents(home, history, store):
    home.unpack(store)
    for scenario in ("fix_test", "subagent"):
        whole = history.show(home.scenario(scenario))
        said = [m.text for m in whole.messages if m.kind in ("prompt", "reply") and m.text]
        export = home.run("export", whole.session.id, "--conversation", "-f", "jsonl").stdout
        _, *messages = map(json.loads, export.splitlines())
        assert ["\n\n".join(part["text"] for part in m["parts"]) for m in messages] == said
    for format in ("markdown", "html"):
        options = {"names": home.scenario("fix_test"), "format": format}
        assert "AssertionError" in history.export(**options).text
        assert "AssertionError" not in history.export(**options, conversation=True).text
    error = home.run("export", "--conversation", "-f", "opencode", status=2).stderr
    assert "holds whole sessions" in error


@pytest.mark.parametrize("version", ["2.1.358", "2.0.77", "1.0.128"])
def test_claude_codes_format_is_its_files_byte_for_byte(home, tmp_path, version):
    home.unpack(f"claude-{version}").run("sync")
    project = home.path / ".claude/projects/-home-dev-code-shop"
    originals = files_in(project)
    project.rename(tmp_path / "deleted")
    session_id = home.scenario("subagent")

    printed = home.run("export", session_id, "-f", "claude-code", encoding=None, input=b"").stdout
    assert printed == originals[f"{session_id}.jsonl"]
    home.run("export", "--project", "shop", "-f", "claude-code", "-o", tmp_path / "out")
    exported = files_in(tmp_path / "out")
    assert f"{session_id}.jsonl" in exported and exported.items() <= originals.items()
    read_again = Home(tmp_path / "other").sessions("--source", tmp_path / "out")
    assert read_again.keys() == home.sessions("--project", "shop").keys()


def test_masking_changes_only_the_lines_that_have_a_secret(home):
    secret = planted()["anthropic"].secret
    session_id = home.unpack("claude-2.1.358").scenario("chat")
    [file] = home.path.glob(f".claude/projects/*/{session_id}.jsonl")
    original = file.read_text(encoding="utf-8")
    line = {"type": "queue-operation", "content": f"Use\n{secret}"}
    file.write_bytes(f"{original}{json.dumps(line)}\nnot JSON: {secret}\n".encode())
    masked = home.run("export", session_id, "-f", "claude-code", "--redact").stdout
    assert masked.startswith(original) and secret not in masked
    assert json.loads(masked.splitlines()[-2])["content"].startswith("Use\n[redacted")


def test_an_apps_format_takes_only_its_own_sessions(home, tmp_path):
    sessions = home.unpack("1.19.6").unpack("claude-2.1.358").sessions()
    for app in ("opencode", "claude-code"):
        other = next(id_ for id_, session in sessions.items() if session["app"] != app)
        assert f"--in {app}" in home.run("export", other, "-f", app, status=2).stderr
        for chosen in (["--all", "-o", tmp_path / app], []):
            exported = home.json("export", "-f", app, *chosen)["sessions"]
            assert {sessions[session_id]["app"] for session_id in exported} == {app}
