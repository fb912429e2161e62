"""`ocin export`: what each format holds, and where it goes."""

import base64
import html
import json
import os
import random
import re

import pytest
from markdown_it import MarkdownIt

from opencode_introspect import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.render import inert_markdown
from support.home import rounds
from support.keys import leaks, planted
from support.systems import has_mode, posix_only
from support.transcripts import TranscriptFile
from support.writer import bash, text, tool

SHARED = ("markdown", "html")
as_html = MarkdownIt("commonmark").enable("table")
as_html.validateLink = lambda url: True


@pytest.fixture
def keys(writer):
    """A session and its subagent, with secrets in every kind of place."""
    keys = planted()
    everything = "\n".join(key.text for key in keys.values())
    session = writer.session(f"Fix {keys['github'].secret}", f"/tmp/{keys['npm'].secret}")
    pasted = f"data:text/plain;base64,{base64.b64encode(everything.encode()).decode()}"
    file = {"type": "file", "mime": "text/plain", "url": pasted, "filename": keys["xai"].secret}
    writer.prompt(session, everything, file)
    path = f"/tmp/{keys['gitlab'].secret}.env"
    writer.reply(
        session,
        text(everything, "reasoning"),
        bash(everything, "line\n" * 3000 + everything),
        tool("write", {"filePath": path, "content": everything}),
        tool("edit", {"filePath": path, "oldString": everything, "newString": ""}),
        tool("fetch", {"headers": {"apiKey": keys["json"].secret}}, error=everything),
        tool("todowrite", {"todos": [{"content": keys["stripe"].text, "status": "pending"}]}),
        error={"name": "APIError", "data": {"message": f"Bad key {keys['openai'].secret}"}},
    )
    writer.prompt(writer.session(keys["groq"].secret, parent_id=session), everything)
    return session, keys


@pytest.mark.parametrize("kind", SHARED)
def test_what_is_passed_on_has_no_secret_and_says_how_many(home, keys, kind):
    session, keys = keys
    done = home.run("export", session, "--format", kind, "-o", "out/")
    [file] = (home.path / "out").iterdir()
    content = file.read_text(encoding="utf-8")
    seen = " ".join((file.name, content, html.unescape(re.sub("<[^>]*>", "", content))))
    assert not [name for name, key in keys.items() if leaks(key.secret, seen + done.stderr)]
    assert not leaks(keys["github"].secret.lower(), file.name)
    assert "data:text" not in content
    assert f"Masked {len(keys)} secrets" in done.stderr

    whole = home.run("export", session, "--format", kind, "--no-redact")
    assert keys["anthropic"].secret in whole.stdout
    assert "not masked" in whole.stderr


@pytest.mark.parametrize("kind", ["jsonl", "opencode"])
def test_an_agent_is_told_that_its_export_lacks_a_pdf(home, writer, kind):
    url = "data:application/pdf;base64,JVBERi0xLjQK"
    writer.prompt(
        writer.session(), "Read.", {"type": "file", "mime": "application/pdf", "url": url}
    )
    for options, is_kept in (((), False), (("--no-redact",), True)):
        done = home.run("export", "--format", kind, *options, env={"CLAUDECODE": "1"})
        assert (url in done.stdout, "leaves out attached" in done.stderr) == (is_kept, not is_kept)


@pytest.mark.parametrize("kind", ["jsonl", "opencode"])
def test_formats_for_moving_data_stay_whole_and_say_so(home, keys, kind):
    session, keys = keys
    done = home.run("export", session, "--format", kind)
    assert all(json.dumps(key.secret)[1:-1] in done.stdout for key in keys.values())
    assert "not masked" in done.stderr


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
@pytest.mark.parametrize("kind", [*SHARED, "jsonl", "opencode"])
def test_spilled_output_and_subagents_come_along(home, store, kind):
    home.unpack(store)
    with History.open() as history:
        long = history.show(home.scenario("long_output"))
        [part] = [part for _, part in long.tool_calls() if part.spilled]
        lost = next(line for line in part.spilled.splitlines() if line not in part.output)
        assert lost in history.export(long.session.id, format=kind).text

        parent = home.scenario("subagent")
        [child] = [session for session in history.list(limit=0) if session.parent_id == parent]
        export = history.export(parent, format=kind)
        assert export.sessions == (parent, child.id)
        assert child.title in export.text
        assert history.export(parent, format=kind, subagents=False).sessions == (parent,)


def test_a_masked_history_masks_the_formats_for_moving_data_too(writer):
    writer.prompt(writer.session(), "DB_PASSWORD=Cobalt7095")
    with MaskedHistory.open() as history:
        assert "Cobalt7095" not in history.export(format="jsonl").text


def test_a_transcript_that_is_not_utf8_is_written_byte_for_byte(home):
    transcript = TranscriptFile(home)
    transcript.entry("user", message={"role": "user", "content": "Hello"})
    transcript.raw(b'{"type": "summary", "summary": "caf\xe9"}\n')
    home.run("export", transcript.id, "--format", "claude-code", "--output", "copy.jsonl")
    assert (home.path / "copy.jsonl").read_bytes() == transcript.path.read_bytes()


def test_jsonl_has_what_show_has_and_each_session_once(recorded):
    lines = recorded.run("export", "--all", "--format", "jsonl").stdout.split("\n")[:-1]
    records = list(map(json.loads, lines))
    ids = [record["id"] for record in records if record["record"] == "session"]
    assert sorted(ids) == sorted(recorded.sessions())
    session = recorded.scenario("fix_test")
    tags = {"record": "message", "session_id": session}
    shown = [tags | message for message in recorded.json("show", session)["messages"]]
    assert [record for record in records if record.get("session_id") == session] == shown


def test_markdown_has_every_text_and_output(recorded):
    with History.open() as history:
        page = as_html.render(history.export(()).text)
        shown = "".join(re.findall(r"\w", html.unescape(re.sub("<[^>]*>", "", page))))
        for message in history.show(recorded.scenario("fix_test")).messages:
            for part in message.parts:
                said = part.text or (part.command and part.output) or ""
                assert "".join(re.findall(r"\w", said)) in shown


def test_session_text_never_acts_in_markdown():
    pieces = [*"\n\n\n` \t\\|>-", "```", "~~~", "    ", "1. ", "a", "<script>", "<!--", "<b x='"]
    pieces += [
        "'>",
        "![a](b)",
        "[a](javascript:b)",
        "[a]: javascript:b",
        "[a]",
        "|-|",
        "\r",
        "&lt;",
    ]
    for seed in rounds(3000):
        rng = random.Random(seed)
        said = "".join(rng.choices(pieces, k=rng.randrange(1, 14)))
        blocks = [inert_markdown.prose(said), inert_markdown.prose(said, quoted=True)]
        blocks += [inert_markdown.fenced(said), f"# {inert_markdown.words(said)}"]
        for block in [*blocks, f"**tool** {inert_markdown.code(said)}"]:
            page = as_html.render(f"{block}\n\n## End")
            assert not re.search(r'<script|<img|<b |<!--|href="javascript', page), (said, page)
            assert page.endswith("<h2>End</h2>\n"), (said, page)


def test_ordinary_markdown_stays_as_it_was_written():
    said = "Use `Vec<String>`, see [docs](https://example.com).\n\n```html\n<b>x</b>\n```"
    assert inert_markdown.prose(said) == said
    assert inert_markdown.prose("A Vec<String> or `<T>`") == "A Vec&lt;String> or `<T>`"


@pytest.mark.parametrize("kind", [*SHARED, "jsonl", "opencode"])
def test_an_export_is_utf8_without_escapes_in_any_locale(home, writer, kind):
    writer.prompt(writer.session(), "协议 \ud800 \x1b]0;title\x07 \0 \x9b2J")
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    output = home.run("export", "--format", kind, env=ascii_only).stdout
    assert "协议" in output
    assert not re.search("[\0\x07\x1b\x9b]", output)


def test_a_title_never_leads_out_of_the_folder(home, writer, tmp_path):
    titles = ["../../evil", "/etc/passwd", "..\\..\\x", "CON", "", ".", "a\nb", "协" * 300, "-rf"]
    for title in titles:
        writer.session(title)
    writer.session("Twin", id="ses_1aaaaaaaa")
    writer.session("Twin", id="ses_2AAAAAAAA")
    writer.session("Odd", id="ses_/../../x")
    folder = tmp_path / "deep/out"
    printed = home.run("export", "--all", "-o", folder).stdout.splitlines()
    files = [file for file in (tmp_path / "deep").rglob("*") if file.is_file()]
    assert sorted(printed) == sorted(map(str, files))
    assert len({file.name.lower() for file in files}) == len(titles) + 3
    assert all(file.parent == folder and re.fullmatch(r"\d[\w-]+\.md", file.name) for file in files)
    if os.name == "posix":
        assert files and all(has_mode(file, 0o600) for file in files)
        assert has_mode(folder, 0o700)


def test_nothing_is_overwritten_unasked(home, writer):
    writer.session("First")
    writer.session("Second")
    home.run("export", "--all", "-o", "out")
    first, second = sorted((home.path / "out").iterdir())
    first.unlink()
    second.write_text("Mine")
    assert "--force" in home.run("export", "--all", "-o", "out", status=2).stderr
    assert (first.exists(), second.read_text(encoding="utf-8")) == (False, "Mine")
    home.run("export", "--all", "-o", "out", "--force")
    assert second.read_text(encoding="utf-8").startswith("# Second")
    assert sorted((home.path / "out").iterdir()) == [first, second]


@posix_only
def test_a_link_is_replaced_and_never_followed(home, writer):
    writer.session()
    (home.path / "mine").write_text("Mine")
    (home.path / "out.md").symlink_to(home.path / "mine")
    home.run("export", "-o", "out.md", "--force")
    assert (home.path / "mine").read_text(encoding="utf-8") == "Mine"


def test_the_ending_tells_the_format_and_filters_choose_the_sessions(home, writer):
    writer.session("Old shop")
    writer.session("New shop")
    writer.session("Weather", "/home/dev/code/weather")

    def titles(*arguments):
        return re.findall("(?m)^# (.*)", home.run("export", *arguments).stdout)

    assert titles() == ["Weather"]
    assert titles("--project", "shop") == ["Old shop", "New shop"]
    assert titles("latest", "--project", "shop") == ["New shop"]
    home.run("export", "-o", "page.html")
    assert (
        (home.path / "page.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")
    )


def test_json_describes_the_export(home, writer):
    session = writer.session("Shop")
    printed = home.json("export")
    assert (printed["sessions"], printed["masked"], printed["files"]) == ([session], 0, [])
    saved = home.json("export", "-o", "shop.md")
    assert (saved["text"], saved["files"]) == ("", ["shop.md"])
    assert (home.path / "shop.md").read_text(encoding="utf-8") == printed["text"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "pdf"], "Choose from: markdown"),
        (["nope"], "No session is named"),
        (["--project", "nowhere"], "No session passes"),
        (["latest", "--all"], "not both"),
        (["--all", "-o", "all.html"], "Give a folder"),
        (["-o", "file/x.md"], "Cannot write"),
        (["-o", ""], "is empty"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(home, writer, tmp_path, arguments, cause):
    writer.session()
    writer.session()
    (folder := tmp_path / "here").mkdir()
    (folder / "file").touch()
    assert cause in home.run("export", *arguments, status=2, cwd=folder).stderr
    assert [file.name for file in folder.iterdir()] == ["file"]


def test_an_ending_of_another_format_is_refused(home):
    home.unpack("1.19.6")
    assert "--format" in home.run("export", "latest", "-o", "x.PDF", status=2).stderr
    assert not (home.path / "x.PDF").exists()
    home.run("export", "latest", "-o", "x.PDF", "--format", "markdown")
    home.run("export", "latest", "-o", "x.txt")
    assert (home.path / "x.PDF").read_bytes() == (home.path / "x.txt").read_bytes()
