"""`search` finds all that `show` prints, as it is shown, and says whose words they are."""

import json
import re
from itertools import count

import pytest

from opencode_introspect import History
from opencode_introspect.render.terminal import Style
from opencode_introspect.render.transcript import transcript_lines
from support.writer import bash, text, tool

MARK = re.compile(r"zq\d+qz")
#: These fields give a record its shape, or are labels that the filters cover.
LABELS = re.compile(
    r"(?i)type|role|status|.*id|tool|agent|mode|finish|outcome|version|directory|cwd|patchText"
)


def marked(value, numbers):
    """Every text gets a mark of its own, and every record a field that no release knows."""
    if isinstance(value, str):
        return f"{value} zq{next(numbers)}qz"
    if isinstance(value, list):
        return [marked(item, numbers) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name for name in value if LABELS.fullmatch(name)}
    if value.get("type") == "tool":
        kept.add("name")
    if "id" in value or "type" in value:
        value = value | {"novelty": "new"}
    return {name: item if name in kept else marked(item, numbers) for name, item in value.items()}


def printed_and_missed(export, file):
    """The marks that `show --full` prints of an export, and those that no search finds."""
    file.write_text(json.dumps(marked(export, count())), encoding="utf-8")
    with History.open(file) as history:
        transcript = history.show()
        lines = transcript_lines(Style(), transcript, transcript.turns(), full=True)
        printed = set(MARK.findall("\n".join(lines)))
        return printed, {mark for mark in printed if not history.search(mark)}


def test_every_text_that_show_prints_is_found(recorded, tmp_path):
    for session, export in recorded.exports().items():
        printed, missed = printed_and_missed(export, tmp_path / f"{session}.json")
        assert printed
        assert missed == set(), session


def test_errors_attachment_names_and_system_text_are_found_and_opened(writer, home):
    session = writer.session()
    image = {"type": "file", "mime": "image/png", "filename": "invoice.png", "url": "data:,"}
    writer.message(session, {"role": "user", "system": "Answer in Welsh."}, ["Look.", image])
    error = {"name": "APIError", "data": {"message": "Your credit balance is too low"}}
    writer.reply(session, error=error)
    diff = "@@ -1,2 +1,2 @@\n def untouched():\n-a\n+b"
    edit = {"filePath": "a.py", "oldString": "a", "newString": "b"}
    writer.reply(session, tool("edit", edit, "ok", diff=diff))

    for query, kind in {
        "invoice.png": "attached",
        "in Welsh": "attached",
        "credit balance": "reply",
        "def untouched": "output",
    }.items():
        [hit] = home.hits(query)
        assert hit["kind"] == kind
        assert query in home.run("show", hit["handle"], "--around", "0").stdout


@pytest.mark.parametrize(
    "output",
    [
        "\x1b[2m Test Files \x1b[22m \x1b[1m\x1b[31m1 failed\x1b[39m\x1b[22m\r\nDone",
        "Test \x1b]8;;file:///a\x1b\\Files\x1b]8;;\x1b\\  1\x1b]133;C\x07 failed\nDone",
        "Test\x1b[?25l Files\x1b(B\x1b[m  1 \x1b7fai\x1b8led\x1b[K\rDone",
    ],
)
def test_text_is_found_across_escape_codes(writer, history, home, output):
    writer.reply(writer.session(), bash("vitest", output))
    wanted = "Test Files  1 failed"
    assert wanted in home.run("show", "latest", "--full").stdout
    for query, options in (
        (wanted, {}),
        (wanted, {"case_sensitive": True}),
        (r"Test Files +\d failed$", {"regex": True}),
        ("Test Files  \x1b[31m1 failed", {}),
    ):
        [hit] = history.search(query, **options)
        assert hit.snippet[slice(*hit.span)] == wanted
    assert history.search("failed\nDone")
    assert history.search("[31m") == []


def test_an_escape_code_hides_no_text(writer, history):
    writer.reply(writer.session(), bash("cat log", "\x1b]0;walnut\x07 \x1b]8;;almond"))
    assert history.search("walnut")
    assert history.search("almond")


def test_a_prompt_is_only_what_the_user_typed(writer, history):
    session = writer.session()
    pasted = {"type": "file", "mime": "text/plain", "url": "data:text/plain,walnut in a file"}
    subtask = {"type": "subtask", "prompt": "walnut in a template", "agent": "general"}
    writer.prompt(session, "walnut typed", text("walnut added") | {"synthetic": True}, pasted)
    writer.prompt(session, subtask)
    writer.prompt(session, text("walnut from a plugin") | {"ignored": True})
    writer.prompt(writer.session(parent_id=session), "walnut from the parent agent")

    assert [hit.snippet for hit in history.search("walnut", kinds="prompt")] == ["walnut typed"]
    assert len(history.search("walnut", kinds="attached")) == 5


def test_a_plugins_notice_opens_no_turn(writer, history, home):
    session = writer.session()
    writer.prompt(session, "Tidy up.")
    writer.reply(session, bash("ls"))
    writer.prompt(session, text("12K tokens pruned") | {"ignored": True})
    writer.reply(session, "Done.")

    assert history.session(session).turns == 1
    assert [(t.asked, t.ended) for t in history.review(session).turns] == [("Tidy up.", "finished")]
    assert "pruned" in home.run("show", session).stdout
    assert "pruned" not in home.run("show", session, "--conversation").stdout
