"""Claude Code can write a line before the one that it follows."""

import pytest

from opencode_introspect.apps.claude_code.sources import pieces


def write_early(file, *, lines=1):
    """Move the file's last line up."""
    *others, last = file.path.read_bytes().splitlines(keepends=True)
    others.insert(-lines, last)
    file.path.write_bytes(b"".join(others))


def write_with_early_result(file, name):
    file.tool("Write", {"file_path": f"/code/{name}", "content": "1"}, f"Wrote {name}.")
    write_early(file)


@pytest.mark.parametrize("piece_bytes", [1, 100_000])
def test_a_result_before_its_call_belongs_to_it(
    file, history, small_limits, monkeypatch, piece_bytes
):
    monkeypatch.setattr(pieces, "FULL_PIECE_BYTES", piece_bytes)
    names = [f"f{number}" for number in range(12)]
    file.prompt("Write them.")
    for name in names:
        write_with_early_result(file, name)
    file.reply("Done.")
    transcript = history.show()
    assert [(p.tool, p.output) for _, p in transcript.tool_calls()] == [
        ("Write", f"Wrote {name}.") for name in names
    ]
    assert [message.kind for message in transcript.messages] == ["prompt"] + ["reply"] * 13
    assert sorted(row.path for row in history.files()) == sorted(f"/code/{n}" for n in names)


def test_a_result_that_is_read_before_its_call_is_written_joins_it_later(file, history):
    file.prompt("Write it.")
    write_with_early_result(file, "a")
    lines = file.path.read_bytes().splitlines(keepends=True)
    file.path.write_bytes(b"".join(lines[:-1]))
    assert [p.tool for _, p in history.show().tool_calls()] == ["unknown"]
    file.raw(lines[-1])
    assert [(p.tool, p.status) for _, p in history.show().tool_calls()] == [("Write", "completed")]


def test_the_calls_of_a_reply_are_in_the_order_in_which_they_were_made(file, history):
    file.prompt("Check it.")
    file.reply("I will build, then test.", call="msg_1")
    for command in ("make", "make test"):
        file.use("Bash", {"command": command}, call="msg_1")
    write_early(file)
    assert [part.command for _, part in history.show().tool_calls()] == ["make", "make test"]


def test_words_typed_while_allowing_a_parallel_call_are_not_undone(file, history):
    file.prompt("Check it.")
    first = file.use("Bash", {"command": "make"}, call="msg_1")
    first_line = file.leaf
    second = file.use("Bash", {"command": "ls"}, call="msg_1")
    second_line = file.leaf
    result = {"type": "tool_result", "tool_use_id": first, "content": "Built."}
    file.prompt([result, {"type": "text", "text": "And test it."}], parentUuid=first_line)
    file.result(second, "a.py", parentUuid=second_line)
    file.reply("Done.")
    prompts = [(m.text, m.reverted) for m in history.show().messages if m.opens_turn]
    assert prompts == [("Check it.", False), ("And test it.", False)]
