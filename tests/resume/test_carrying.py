"""`resume --in` copies a session to the other app, which then continues it."""

import json
import shlex
import sys
from base64 import b64encode
from hashlib import sha256

import pytest

from support.home import TOOLS
from support.real import sealed
from support.real_claude import CLAUDE_VERSIONS, ClaudeCode
from support.stuck import MODELS, data_url, png
from support.writer import bash, text, tool

SHOP = "/home/dev/code/shop"


def carry(home, name, app, *options):
    """Write the copy, and return its id."""
    return home.json("resume", name, "--in", app, "--apply", *options)["session"]["id"]


def carry_all(history, app):
    """Copy each session that has a conversation. Map the originals' ids to the copies."""
    return {
        session.id: history.resume(session.id, in_app=app, apply=True).session
        for session in history.list(limit=0)
        if session.app != app and session.turns and not session.parent_id
    }


def try_in_opencode(home, opencode, providers):
    """Prompt each session behind its strict provider. Return the outcomes, and what was sent."""
    for session_id, provider in providers.items() if opencode.is_v2 else ():
        model = json.dumps({"id": MODELS[provider], "providerID": provider})
        home.sql("UPDATE session_v2 SET model = ? WHERE id = ?", model, session_id)
    words = [sys.executable, TOOLS / "try_sessions.py", "--opencode", opencode.binary]
    words += ["--folder", SHOP, *map("=".join, providers.items())]
    outcomes = json.loads(sealed(home, shlex.join(map(str, words))).stdout)
    return outcomes, (home.path / "requests.jsonl").read_text(encoding="utf-8").splitlines()


def counted(home):
    """What must not be counted twice."""
    usage = home.json("usage")["total"]
    return usage, home.json("files", "--limit", "0"), home.json("usage", "--by", "tool")["rows"]


def test_opencode_continues_every_recorded_claude_code_session(home, history, opencode):
    home.unpack("claude-2.1.358").with_empty_database(opencode.version)
    copies = carry_all(history, "opencode")
    names = list(MODELS)
    providers = {copy.id: names[n % len(names)] for n, copy in enumerate(copies.values())}
    outcomes, requests = try_in_opencode(home, opencode, providers)
    assert outcomes == ["answered"] * len(copies)

    def sent(scenario):
        return next(r for r in requests if f"session {home.scenario(scenario)}." in r)

    assert "FAILED" in sent("fix_test") and "oldString" in sent("fix_test")
    assert '"old_string"' not in sent("fix_test")
    assert "iVBORw0KGgo" in sent("image")
    for scenario in ("rewind", "compaction"):
        messages = history.show(home.scenario(scenario)).messages
        prompts = [message for message in messages if message.opens_turn]
        unseen = next((prompt for prompt in prompts if prompt.reverted), prompts[0])
        assert prompts[-1].text in sent(scenario) and unseen.text not in sent(scenario)


@pytest.mark.parametrize(
    ("store", "version"), list(zip(("1.19.6", "2.2.5"), CLAUDE_VERSIONS, strict=True))
)
def test_claude_code_continues_recorded_opencode_sessions(home, history, store, version):
    home.unpack(store)
    copies = carry_all(history, "claude-code")
    for scenario in ("fix_test", "attachments", "compaction", "aborted"):
        original = history.show(home.scenario(scenario))
        copy = copies[original.session.id]
        turn = ClaudeCode(version).turn(home, copy.directory, "Carry on.", session=copy.id)
        assert turn.answered and turn.refusals == [], turn.result
        prompts = [message.text for message in original.messages if message.opens_turn]
        assert json.dumps(prompts[-1], ensure_ascii=False)[1:-1] in turn.sent_text
        assert (prompts[0] in turn.sent_text) != (scenario == "compaction")
        assert original.session.id in turn.sent_text
        own = [m.text for m in history.show(copy.id).messages if m.is_work and not m.copied]
        assert own == ["Carry on.", "Done."]


def test_claude_code_continues_a_session_full_of_what_providers_refuse(home, writer):
    (home.path / "code/shop").mkdir(parents=True)
    session_id = writer.session("Everything at once")
    pictures = [("image/jpeg", png()), ("image/png", png(9000)), ("image/png", b"junk")]
    pictures += [("image/png", png(2500)), ("application/pdf", b"%PDF-")] * 25
    files = [{"type": "file", "mime": mime, "url": data_url(mime, body)} for mime, body in pictures]
    writer.prompt(session_id, "The first wish \ud83d", *files[3:])
    writer.prompt(session_id, " \n", *files[:3])
    running = {"type": "tool", "tool": "bash", "callID": "a:0", "state": {"status": "running"}}
    odd = tool("my server.find/" + "x" * 200, "no object", "", error=" ")
    writer.reply(session_id, text("Hm.", "reasoning"), " ", odd, running, bash("false", exit=1))
    for number in range(700):
        writer.reply(session_id, f"Step {number}. " * 30, bash("cat log", "log line\n" * 500))
    writer.prompt(session_id, "The last wish " + "拉" * 400_000, *files)
    writer.reply(session_id, "\ud83d", odd, running, bash("cat big", "y" * 900_000))

    plan = home.run("resume", "latest", "--in", "claude-code").stdout
    for words in ("1 reasoning block", "2 unfinished tool calls", "gets a summary", "shortens"):
        assert words in " ".join(plan.split())
    copy = carry(home, session_id, "claude-code")
    turn = ClaudeCode().turn(home, SHOP, "Carry on.", session=copy, token_limit=128_000)
    assert turn.answered and turn.refusals == [], turn.result
    assert all(words in turn.sent_text for words in ("first wish", "last wish", "Step 699"))
    assert "Step 0." in home.run("show", copy).stdout and "Step 0." not in turn.sent_text


def pdf(words, pages=1):
    """Return a PDF with the same words on each page."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    page = f"<< /Type /Page /MediaBox [0 0 300 99] /Contents 3 0 R /Resources {font} >>"
    drawing = f"BT /F 12 Tf 9 50 Td ({words}) Tj ET"
    kids = " ".join(f"{4 + number} 0 R" for number in range(pages))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {pages} /Kids [{kids}] >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        *[page] * pages,
    ]
    content, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(content)}"
    return f"{content}{table}{trailer}\n%%EOF\n".encode()


def test_claude_code_gets_a_short_pdf_and_the_text_of_a_long_one(home, writer):
    (home.path / "code/shop").mkdir(parents=True)
    session_id, contents = writer.session(), [pdf("Invoice"), pdf("Tax law", 150), b"%PDF-1.4 cut"]
    mime = "application/pdf"
    files = [{"type": "file", "mime": mime, "url": data_url(mime, body)} for body in contents]
    writer.prompt(session_id, "Check these.", *files)

    plan = " ".join(home.run("resume", session_id, "--in", "claude-code").stdout.split())
    assert "only the text of 1 PDF" in plan and "1 attachment that" in plan
    turn = ClaudeCode().turn(home, SHOP, "Go on.", session=carry(home, session_id, "claude-code"))
    assert turn.answered and turn.refusals == [], turn.result
    assert [b64encode(body).decode() in turn.sent_text for body in contents] == [True, False, False]
    assert "Tax law" in turn.sent_text and "60 of 150 pages" in turn.sent_text


def test_opencode_gets_a_pdf_that_claude_code_read(home, opencode):
    home.with_empty_database(opencode.version)
    (home.path / "code/shop").mkdir(parents=True)
    (home.path / "code/shop/invoice.pdf").write_bytes(pdf("Invoice"))
    read = {"tool": "Read", "input": {"file_path": f"{SHOP}/invoice.pdf"}}
    session_id = ClaudeCode().turn(home, SHOP, "Read the invoice.", read, "Read.").session

    copy = carry(home, session_id, "opencode")
    outcomes, requests = try_in_opencode(home, opencode, {copy: "anthropic"})
    assert outcomes == ["answered"]
    assert b64encode(pdf("Invoice")).decode() in "".join(requests)


def test_a_new_opencode_gets_a_database_and_continues_with_its_own_model(home, opencode):
    home.unpack("claude-2.1.358")
    (home.path / ".config/opencode").mkdir(parents=True)
    (home.path / ".config/opencode/opencode.json").write_text('{"model": "demo/scribe-small",}')
    copy = carry(home, home.scenario("fix_test"), "opencode", "--opencode", opencode.binary)
    assert copy in opencode.listed(home, SHOP)
    sealed(home, opencode.conversation(SHOP, "Carry on.", "Carried.", session=copy))
    reply = [m for m in home.json("show", copy)["messages"] if m["kind"] == "reply"][-1]
    assert reply["model"] == ("demo/scribe-large" if opencode.is_v2 else "demo/scribe-small")
    assert not reply.get("copied") and opencode.export(home, copy)["messages"]

    home.run("undo", "--apply")
    assert home.sessions()[copy]["state"] == "live"


@pytest.mark.parametrize(
    ("store", "source", "app"),
    [
        ("1.19.6", "claude-code", "opencode"),
        ("2.2.5", "claude-code", "opencode"),
        ("1.19.6", "opencode", "claude-code"),
    ],
)
def test_a_copy_is_planned_made_once_counted_never_and_undone(home, store, source, app):
    home.unpack(store).unpack("claude-2.1.358")
    manifest = "manifest-claude-*" if source == "claude-code" else f"manifest-{store}*"
    original = json.loads(next(home.path.glob(manifest)).read_text(encoding="utf-8"))["sessions"][
        "fix_test"
    ]
    before, known, files = counted(home), home.sessions(), home.checksums()

    assert "The copy drops" in home.run("resume", original, "--in", app).stdout
    assert home.sessions().keys() == known.keys() and home.checksums() == files

    copy = carry(home, original, app)
    shown = home.json("show", copy)
    assert original[-8:] in shown["session"]["title"] and shown["session"]["app"] == app
    assert all(message["copied"] for message in shown["messages"])
    assert counted(home) == before
    assert all(turn["copied"] for turn in home.json("review", copy)["turns"])
    assert not [
        f
        for f in home.json("doctor", status=None)["findings"]
        if copy in f["sessions"] and f["severity"] == "error"
    ]

    assert carry(home, original, app) == copy
    assert carry(home, copy, source) == original
    assert home.sessions().keys() == {*known, copy}

    home.run("undo", "--apply")
    assert home.sessions()[copy]["state"] == "gone"
    assert copy not in home.run("recover", "--json").stdout.partition('"notes"')[0]
    assert carry(home, original, app) == copy
    assert home.json("show", copy)["messages"] == shown["messages"]


def test_an_original_that_went_on_gets_a_second_copy_which_says_so(home, writer):
    session_id = writer.session("Fix the discount")
    writer.prompt(session_id, "Fix it.")
    first = carry(home, "discount", "claude-code")
    assert carry(home, "discount", "claude-code") == first

    writer.reply(session_id, "Fixed.")
    second = home.json("resume", "discount", "--in", "claude-code", "--apply")
    assert second["session"]["title"].endswith(f"(from OpenCode {session_id[-8:]}, copy 2)")
    assert f"ocin resume {first[-8:]}" in " ".join(second["notes"])
    assert f"ocin forget {first}" in home.run("forget", session_id, "--yes").stderr


def test_a_secret_goes_to_the_other_apps_provider_only_on_request(home, writer):
    session_id, token = writer.session("Deploy"), "ghp_" + sha256(b"token").hexdigest()[:36]
    writer.prompt(session_id, "Deploy it.")
    assert "secret" not in home.run("resume", session_id, "--in", "claude-code").stdout

    writer.prompt(session_id, f"Use GITHUB_TOKEN={token}")
    notes = " ".join(home.json("resume", session_id, "--in", "claude-code")["notes"])

    assert "1 secret masked" in notes and token not in notes

    for options, has_token in (((), False), (("--no-redact",), True)):
        copy = carry(home, session_id, "claude-code", *options)
        [path] = home.claude.rglob(f"{copy}.jsonl")
        assert (token in path.read_text(encoding="utf-8")) == has_token


def test_a_secret_in_a_pdf_or_in_the_title_is_masked_too(home, writer):
    session_id = writer.session("Log in with Cobalt7095")
    content, mime = pdf("Set DB_PASSWORD=Cobalt7095"), "application/pdf"
    writer.prompt(
        session_id, "Read.", {"type": "file", "mime": mime, "url": data_url(mime, content)}
    )

    def copy(*options):
        [path] = home.claude.rglob(f"{carry(home, session_id, 'claude-code', *options)}.jsonl")
        return path.read_text(encoding="utf-8")

    masked = copy()
    assert "Set DB_PASSWORD=[redacted password]" in masked
    assert "Cobalt7095" not in masked and b64encode(content).decode() not in masked
    assert b64encode(content).decode() in copy("--no-redact")


def test_bad_requests_change_nothing(home, writer):
    empty = writer.session("Nothing yet")
    assert "no conversation" in home.run("resume", empty, "--in", "claude-code", status=2).stderr
    assert "Choose from" in home.run("resume", empty, "--in", "codex", status=2).stderr
    home.run("--demo", "resume", "latest", "--in", "claude-code", "--apply", status=2)
    assert not (home.path / ".claude").exists()


def test_without_opencode_no_trace_of_it_is_left(home):
    session_id = home.unpack("claude-2.1.358").scenario("chat")
    done = home.run("resume", session_id, "--in", "opencode", "--apply", status=2, env={"PATH": ""})
    assert "--opencode PATH" in done.stderr and not home.data.exists()
