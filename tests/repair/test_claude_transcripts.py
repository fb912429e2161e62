"""Claude Code has a session, but does not list it, resumes only a part, or cannot continue it."""

import base64
import json
import random
import shutil
import struct
import zlib
from unittest.mock import Mock

import pytest
from record_claude import SIGNATURE

from opencode_introspect import History
from opencode_introspect.apps.claude_code.repair import applying
from support.claude_files import SHOP, ClaudeClinic, age, read_records, record, write_records
from support.home import rounds
from support.real_claude import CLAUDE_VERSIONS, ClaudeCode

STORE = "/home/dev/code/store"


@pytest.fixture
def claude(home):
    return ClaudeClinic(home)


def text(words):
    return [{"type": "text", "text": words}]


def call(id_="toolu_1", name="Bash"):
    return [{"type": "tool_use", "id": id_, "name": name, "input": {"command": "ls"}}]


def result(content, id_="toolu_1", **fields):
    return [{"type": "tool_result", "tool_use_id": id_, "content": content, **fields}]


def attached(data, media_type="image/png", kind="image"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return [{"type": kind, "source": source}]


def png(width, padding=0):
    def chunk(kind, data):
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(width + 1)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"paDd", bytes(padding))
        + pixels
        + chunk(b"IEND", b"")
    )


def go_on(path):
    with path.open("a") as file:
        print(json.dumps(record(path.stem, None, {"role": "user", "content": "More"})), file=file)


def apply_fix(claude, finding):
    return claude.json(*finding["fix"].split()[1:], "--apply")


@pytest.mark.parametrize("version", CLAUDE_VERSIONS)
def test_the_sessions_of_a_renamed_folder_are_moved_and_resumed_there(home, version):
    claude = ClaudeClinic(home, version)
    path = claude.transcript("subagent")
    (path.parent / "memory").mkdir(exist_ok=True)
    (path.parent / "memory/MEMORY.md").write_text("Prices are cents.")
    before, listed, modified = claude.files(), home.sessions(), path.stat().st_mtime_ns
    (home.path / "code/shop").rename(home.path / "code/store")
    assert claude.findings(path.stem)["directory-missing"]["fix"] == f"ocin move {SHOP} NEW_FOLDER"

    claude.run("move", SHOP, STORE, "--apply")

    new = claude.root / "projects/-home-dev-code-store"
    assert claude.severities() == {}
    assert (new / "memory/MEMORY.md").exists()
    assert (new / path.name).stat().st_mtime_ns == modified
    moved = home.sessions()
    assert moved.keys() == listed.keys()
    assert (moved[path.stem]["directory"], moved[path.stem]["state"]) == (STORE, "live")
    assert claude.json("move", SHOP, STORE, "--apply")["actions"] == []

    claude.run("undo", "--apply")
    assert claude.files() == before

    claude.run("move", SHOP, STORE, "--apply")
    turn = ClaudeCode(version).turn(home, STORE, "And now?", session=path.stem)
    assert "found a single caller" in turn.sent_text


def test_one_undo_reverses_a_move_in_both_apps(claude):
    home = claude.home.unpack("1.19.6")
    before = {id_: session["directory"] for id_, session in home.sessions().items()}
    (home.path / "code/shop").rename(home.path / "code/store")

    assert len(claude.json("move", SHOP, STORE, "--apply")["actions"]) == 2
    assert {s["app"] for s in home.sessions().values() if s["directory"] == STORE} == {
        "opencode",
        "claude-code",
    }
    (path := next(claude.root.glob("projects/*-store/*.jsonl"))).unlink()
    claude.run("restore", path.stem, "--apply")

    assert len(claude.json("undo", "--apply")["actions"]) == 1
    claude.run("restore", path.stem, "--apply")
    claude.run("undo", "--apply")
    assert len(claude.json("undo", "--apply")["actions"]) == 2
    after = {id_: session["directory"] for id_, session in home.sessions().items()}
    assert after | {path.stem: SHOP} == before
    assert claude.json("undo")["actions"] == []


def test_a_session_that_went_on_in_both_folders_is_joined_by_the_move(claude):
    path = claude.write_session("First", text("One"), "Second", text("Two"))
    records = read_records(path)
    (claude.home.path / "code/shop").rename(claude.home.path / "code/store")
    (new := claude.root / "projects/-home-dev-code-store").mkdir()
    write_records(new / path.name, records[:2])
    write_records(path, records[2:])
    before = claude.files()

    claude.run("move", SHOP, STORE, "--apply")

    assert read_records(new / path.name)[:4] == records
    claude.run("undo", "--apply")
    assert claude.files() == before


@pytest.mark.parametrize("touched", ["shop", "store"])
def test_the_joined_copies_resume_at_the_later_turn_whichever_file_is_newer(claude, touched):
    path = claude.write_session("First", text("One"), "A heron", text("Two"))
    records = read_records(path)
    (claude.home.path / "code/shop").rename(claude.home.path / "code/store")
    (new := claude.root / "projects/-home-dev-code-store").mkdir()
    write_records(path, records[:2])
    write_records(new / path.name, records[2:])
    age(new / path.name if touched == "shop" else path, 1)
    path.with_suffix(".jsonl.moved").write_text("From an earlier move")

    claude.run("move", SHOP, STORE, "--apply")

    assert read_records(new / path.name)[:4] == records
    assert not path.exists()


def test_memory_stays_with_a_moved_session_that_went_on_and_a_clash_is_named(claude):
    old, new = (claude.root / f"projects/-home-dev-code-{name}" for name in ("shop", "store"))
    for path in (old / "memory/MEMORY.md", old / "memory/prices.md", new / "memory/MEMORY.md"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))
    (claude.home.path / "code/shop").rename(claude.home.path / "code/store")

    moved = claude.json("move", SHOP, STORE, "--apply")
    assert "MEMORY.md" in moved["notes"][0]
    continued = moved["actions"][0]["sessions"][-1]
    go_on(new / f"{continued}.jsonl")

    assert continued not in claude.json("undo", "--apply")["actions"][0]["sessions"]
    assert (new / "memory/prices.md").exists()


def test_version_2_0_resumes_a_session_that_moved_to_a_long_folder(home):
    claude, long = ClaudeClinic(home, "2.0.77"), f"code/{'é' * 100}/{'x' * 110}"
    path = claude.write_session("A heron", text("One"))
    (home.path / long).mkdir(parents=True)

    claude.run("move", SHOP, f"/home/dev/{long}", "--apply")

    for version in CLAUDE_VERSIONS[::-1]:
        turn = ClaudeCode(version).turn(home, f"/home/dev/{long}", "And now?", session=path.stem)
        assert "A heron" in turn.sent_text


def test_undo_leaves_a_refiled_session_that_went_on(claude):
    path = claude.transcript("chat")
    path.rename(path.with_name("ses_abc.jsonl"))
    claude.run("recover", "--apply")
    go_on(path)

    assert "Undone" not in claude.run("undo", "--apply").stderr
    assert path.exists()


def test_a_move_in_both_apps_that_is_interrupted_between_them_is_undone_as_one(claude, monkeypatch):
    home = claude.home.unpack("1.19.6")
    before = {id_: session["directory"] for id_, session in home.sessions().items()}
    (new := home.path / "code/store").mkdir()
    with History.open() as history, monkeypatch.context() as patch:
        patch.setattr(applying, "repair", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            history.move(SHOP, str(new), apply=True)
    assert len(home.json("move", SHOP, new, "--apply")["actions"]) == 1

    home.run("undo", "--apply")

    assert {id_: session["directory"] for id_, session in home.sessions().items()} == before


def test_a_transcript_under_a_wrong_name_or_folder_is_filed_rightly(claude):
    renamed, misplaced = claude.transcript("chat"), claude.transcript("named")
    before = claude.files()
    renamed.rename(renamed.with_name("ses_abc.jsonl"))
    (claude.root / "projects/copied").mkdir()
    misplaced.rename(claude.root / "projects/copied" / misplaced.name)

    assert claude.severities() == {"project-mismatch": "error"}
    claude.recover()

    assert claude.files() == before


def test_doctor_says_why_the_picker_hides_a_session(claude):
    scripted, typed = claude.transcript("chat").stem, claude.transcript("typed").stem
    fix = claude.findings(scripted)["hidden-from-picker"]["fix"]
    assert fix == f"cd {SHOP} && claude --resume {scripted}"
    assert claude.findings(typed).keys() == {"visible"}


@pytest.mark.parametrize("version", CLAUDE_VERSIONS)
def test_a_session_with_a_missing_parent_gets_its_start_back(home, version):
    claude, program = ClaudeClinic(home, version), ClaudeCode(version)
    reasoning = [{"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}]
    path = claude.write_session(
        *("A heron", call(), result("a.txt"), reasoning + call("toolu_2")),
        *(result("lost", "toolu_2"), text("One"), "Next", text("Two")),
    )
    records = read_records(path)
    records[0]["timestamp"] = "2027-01-02T08:00:00.000Z"
    write_records(path, [records[0], *records[2:4], *records[5:]])
    damaged, shown = path.read_bytes(), claude.run("show", path.stem).stdout

    assert claude.severities() == {"missing-parent": "error"}
    claude.recover()
    assert claude.run("show", path.stem).stdout == shown
    claude.run("undo", "--apply")
    assert path.read_bytes() == damaged

    apply_fix(claude, claude.findings(path.stem)["missing-parent"])
    turn = program.turn(home, SHOP, "And now?", session=path.stem)
    assert (turn.answered, turn.refusals) == (True, [])
    assert all(words in turn.sent_text for words in ("A heron", "a.txt", "Two"))


def test_one_recover_also_links_a_session_that_was_archived_with_a_gap(claude):
    path = claude.write_session("A heron", text("One"), "Lost", text("Two"), "Next", text("Three"))
    write_records(path, [r for r in read_records(path) if r["message"]["content"] != "Lost"])
    claude.run("sync")
    shutil.rmtree(claude.root / "projects")
    assert "ocin recover" in " ".join(claude.json("restore", path.stem)["notes"])

    claude.recover()

    assert claude.severities() == {}
    claude.run("undo", "--apply")
    assert not path.exists()


def test_a_version_that_skips_progress_records_gets_the_whole_history(home):
    claude, program = ClaudeClinic(home, "2.0.77"), ClaudeCode("2.0.77")
    path = claude.write_session("A heron", text("One"), "Working", text("Two"))
    records = read_records(path)
    records[2] |= {"type": "progress", "data": {"type": "hook_progress"}}
    del records[2]["message"]
    write_records(path, records)
    assert claude.severities() == {}
    assert "A heron" not in program.turn(home, SHOP, "And now?", session=path.stem).sent_text

    assert claude.severities() == {"missing-parent": "error"}
    claude.recover()

    assert "A heron" in program.turn(home, SHOP, "Once more.", session=path.stem).sent_text


def test_a_session_that_would_resume_on_an_old_branch_gets_its_last_turns_back(claude):
    path = claude.write_session("First", text("One"), "A heron", text("Two"))
    records = read_records(path)
    other = record(path.stem, records[1], {"role": "user", "content": "A dead end"})
    marker = {"type": "last-prompt", "leafUuid": other["uuid"], "sessionId": path.stem}
    write_records(path, [*records[:2], other, *records[2:], marker])

    assert claude.severities() == {"stale-leaf": "warning"}
    claude.recover()

    sent = ClaudeCode().turn(claude.home, SHOP, "And now?", session=path.stem).sent_text
    assert ("A heron" in sent, "A dead end" in sent) == (True, False)


@pytest.mark.parametrize("version", CLAUDE_VERSIONS)
def test_a_file_that_came_back_shorter_gets_its_start_back_and_keeps_its_end(home, version):
    claude, program = ClaudeClinic(home, version), ClaudeCode(version)
    path = claude.transcript("fix_test")
    start = path.read_bytes()
    claude.run("sync")
    program.turn(home, SHOP, "Name a bird.", "The hoopoe.", session=path.stem)
    whole = path.read_bytes()
    path.write_bytes(whole.removeprefix(start))

    for _ in range(2):
        assert claude.severities() == {"session-shortened": "error"}
        claude.run("sync")
    claude.recover()

    assert path.read_bytes() == whole
    claude.run("undo", "--apply")
    assert path.read_bytes() == whole.removeprefix(start)


@pytest.mark.parametrize("seed", rounds(6))
def test_whatever_happens_to_a_file_restore_has_every_record_and_undo_is_exact(claude, seed):
    rng = random.Random(seed)
    path = claude.transcript(rng.choice(["fix_test", "compaction", "rewind"]))
    for other in claude.root.glob("projects/*/*.jsonl"):
        if other != path:
            other.unlink()
    prompts = {r["uuid"] for r in read_records(path) if r["type"] == "user"}
    with History.open() as history:
        for _ in range(4):
            history.sync()
            lines = path.read_bytes().splitlines(keepends=True)
            start, end = sorted(rng.sample(range(len(lines) + 1), 2))
            new = record(path.stem, None, {"role": "user", "content": rng.randbytes(9).hex()})
            write_records(path, [new] if rng.random() < 0.5 else [])
            added = path.read_bytes()
            prompts |= {new["uuid"]} if added else set()
            kept = rng.choice([lines[:end], lines[start:], lines[:start] + lines[end:], []])
            damaged = b"".join(kept) + added
            path.write_bytes(damaged)

            if history.restore(path.stem, apply=True).applied and rng.random() < 0.5:
                history.undo(apply=True)
                assert path.read_bytes() == damaged
                history.restore(path.stem, apply=True)

            assert prompts <= {r.get("uuid") for r in read_records(path)}
            assert set(damaged.splitlines()) <= set(path.read_bytes().splitlines())
            assert history.restore(path.stem).actions == []


UNSIGNED = [{"type": "thinking", "thinking": "Hm.", "signature": "of another account"}]
#: Histories that a version cannot continue. The newer one gets over some by itself.
STUCK = {
    "huge image": ("2.1.358", [attached(png(9, padding=4_200_000)), text("Seen")]),
    "foreign call": ("2.1.358", ["Go", call("fn.ls:0", "a b"), result("x", "fn.ls:0"), text("Ok")]),
    "empty error": ("2.1.358", ["Go", call(), result("", is_error=True), text("Ok")]),
    "wide image": ("2.0.77", ["Go", call(), result(attached(png(9000))), text("Seen")]),
    "broken PDF": ("2.0.77", [attached(b"<html>", "application/pdf", "document"), text("Seen")]),
    "signature": ("2.0.77", ["Go", UNSIGNED + text("Ok")]),
    "huge output": ("2.0.77", ["Go", call(), result("row " * 300_000), text("Ok")]),
    "several faults": (
        "2.0.77",
        [
            *("Go", text("") + call(), result("cut \ud83d"), call(), result("again")),
            *(text(" "), result("stray", "toolu_9"), text("Ok")),
        ],
    ),
}


@pytest.mark.parametrize(("version", "contents"), STUCK.values(), ids=STUCK)
def test_a_session_whose_history_is_refused_answers_after_the_fix(home, version, contents):
    claude, program = ClaudeClinic(home, version), ClaudeCode(version)
    shutil.rmtree(claude.root / "projects/-home-dev-code-shop")
    (claude.root / "projects/-home-dev-code-shop").mkdir()
    path = claude.write_session("A heron", text("Yes"), *contents)
    assert not program.turn(home, SHOP, "And now?", session=path.stem).answered
    stuck, shown = path.read_bytes(), claude.run("show", path.stem).stdout

    finding = claude.findings()["session-stuck"]
    assert (finding["severity"], finding["sessions"]) == ("error", [path.stem])
    apply_fix(claude, finding)

    assert "session-stuck" not in claude.findings()
    assert path.read_bytes().startswith(stuck)
    assert claude.run("show", path.stem).stdout == shown
    turn = program.turn(home, SHOP, "Once more.", session=path.stem)
    assert (turn.answered, turn.refusals) == (True, [])
    assert "A heron" in turn.sent_text


def test_a_result_that_was_written_before_its_call_is_no_fault(claude):
    path = claude.write_session("Go", call(), result("x"), text("Ok"))
    records = read_records(path)
    records[1], records[2] = records[2], records[1]
    error = {"role": "assistant", "model": "<synthetic>", "content": text("Prompt is too long")}
    write_records(path, [*records, record(path.stem, records[-1], error, isApiErrorMessage=True)])

    assert "session-stuck" not in claude.findings()


def write_history_refused_as_too_long(claude, **error_fields):
    path = claude.write_session(*(text(f"{number:03} " * 900) for number in range(301)))
    records = read_records(path)
    error = {"role": "assistant", "model": "<synthetic>", "content": text("Prompt is too long")}
    for _ in range(2):
        records.append(record(path.stem, records[-1], error, **error_fields))
    write_records(path, records)
    return path


def test_a_history_of_many_short_texts_is_shortened_too(claude):
    path = write_history_refused_as_too_long(claude, isApiErrorMessage=True)

    apply_fix(claude, claude.findings()["session-stuck"])

    turn = ClaudeCode("2.0.77").turn(claude.home, SHOP, "And now?", session=path.stem)
    assert (turn.answered, turn.refusals) == (True, [])


def test_errors_that_a_fork_copied_without_their_flag_still_count(claude):
    write_history_refused_as_too_long(claude)

    assert "session-stuck" in claude.findings()


def test_a_quota_error_is_no_finding_and_an_abandoned_session_is_no_error(claude):
    program = ClaudeCode()
    path = claude.write_session("Go", call("fn.ls:0"), result("x", "fn.ls:0"), text("Ok"))
    program.turn(claude.home, SHOP, "And now?", session=path.stem)
    quota = {"status": 400, "text": "Your credit balance is too low."}
    program.turn(claude.home, SHOP, "Hello", quota, session=claude.transcript("chat").stem)
    age(path, 12)

    assert claude.severities() == {"session-stuck": "info"}
    assert claude.json("recover")["actions"] == []
    assert apply_fix(claude, claude.findings()["session-stuck"])["applied"]
