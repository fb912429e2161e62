"""The archive has every byte of a session's files, and a refresh reads only what is new."""

import os
import random
import shutil
from contextlib import closing

import pytest

from opencode_introspect import History
from opencode_introspect.apps.claude_code.reading.stored_files import (
    stored_files,
)
from opencode_introspect.apps.claude_code.sources import folder, pieces
from opencode_introspect.archive.file import open_archive
from support.home import plain_contents, rounds
from support.transcripts import TranscriptFile


def stored(home, session_id):
    with closing(open_archive(str(home.archive))) as archive:
        return archive.stored(session_id)


def archived_files(home):
    with closing(open_archive(str(home.archive))) as archive:
        sessions = map(archive.stored, archive.session_tokens())
        return {file.path: file.content for s in sessions for file in stored_files(s)}


def test_every_byte_of_every_session_is_archived(recorded_claude, history, small_limits):
    history.sync()
    root = recorded_claude.claude
    files = [path for name in ("projects", "file-history") for path in (root / name).rglob("*")]
    wanted = {p.relative_to(root).as_posix(): p.read_bytes() for p in files if p.is_file()}
    archived = archived_files(recorded_claude)
    assert {path: archived.get(path, b"") for path in wanted} == wanted


def test_a_file_that_comes_back_shorter_takes_nothing_away(home, file, history, small_limits):
    for number in range(6):
        file.turn(f"Early {number}.")
    history.sync()
    earlier = file.path.read_bytes()
    file.path.unlink()
    file.turn("Late.")
    prompts = [m for m in history.show().messages if m.opens_turn]
    assert [(m.text, m.gone, m.reverted) for m in prompts] == [
        *((f"Early {number}.", True, False) for number in range(6)),
        ("Late.", False, False),
    ]

    file.path.write_bytes(earlier + file.path.read_bytes())
    assert [m.gone for m in history.show().messages] == [False] * 14
    assert len(history.search("Late.")) == 1
    assert history.usage().total.calls == 7


def test_a_line_that_is_edited_stays_as_it_was(file, history):
    file.turn("A walnut.")
    history.sync()
    file.path.write_bytes(file.path.read_bytes().replace(b"walnut", b"pea"))
    assert history.show().messages[0].text == "A walnut."


def test_a_session_that_is_moved_stays_one_session(home, file, history):
    file.turn("Hello.")
    history.sync()
    moved = file.path.parent.rename(file.path.parent.with_name("-home-dev-code-store"))
    [session] = history.list()
    assert (session.state, session.messages) == ("live", 2)
    [archived] = stored_files(stored(home, file.id))
    assert archived.path == f"projects/{moved.name}/{file.path.name}"


def test_requests_that_repeat_the_conversation_do_not_grow_the_archive(home, history):
    def archive_growth(seed, *, repeats):
        rng, file, said = random.Random(seed), TranscriptFile(home, seed=seed), []
        file.turn("Start.")
        history.sync()
        before = home.archive.stat().st_size
        for number in range(60):
            said.append(rng.randbytes(10_000).hex())
            file.turn(said[-1])
            for text in said if repeats else ():
                file.request_copy(text)
            if number % 20 == 0:
                history.sync()
        history.sync()
        assert stored_files(stored(home, file.id))[0].content == file.path.read_bytes()
        return home.archive.stat().st_size - before

    assert archive_growth(1, repeats=True) < 1.3 * archive_growth(2, repeats=False)


def test_a_refresh_reads_only_the_end_of_a_transcript(file, history, small_limits, monkeypatch):
    for number in range(60):
        file.turn(f"Prompt {number}.")
    history.sync()
    offsets, real_cut = [], pieces.cut

    def cut(opened, offset, *arguments, **options):
        offsets.append(offset)
        return real_cut(opened, offset, *arguments, **options)

    monkeypatch.setattr(pieces, "cut", cut)
    size = file.path.stat().st_size
    file.turn("A walnut.")
    assert len(history.search("walnut")) == 1
    assert len(offsets) == 1
    assert size - offsets[0] < 2000


def test_a_first_listing_equals_one_from_the_index(recorded_claude, history, monkeypatch):
    def described(**filters):
        listed = history.list(limit=0, **filters)
        return [(s.id, s.directory, s.parent_id, s.updated, s.state) for s in listed]

    monkeypatch.setattr(folder, "_LITTLE_BYTES", 0)
    monkeypatch.setattr("opencode_introspect.sessions.listing._READ_BUDGET_BYTES", 0)
    first = described()
    assert {session.turns for session in history.list()} == {None}
    since = first[len(first) // 2][3]
    first_since = described(since=since)
    history.sync()
    assert (first, first_since) == (described(), described(since=since))


def work_randomly(file, rng, turn_ends):
    action = rng.choice(["turn"] * 3 + ["tools"] * 3 + ["rewind", "queue", "requests", "spill"])
    word = f"w{rng.getrandbits(32):x}"
    if action == "rewind" and turn_ends:
        file.leaf = rng.choice(turn_ends)
    file.prompt(f"{word} {'x' * rng.randrange(900)}")
    if action == "tools":
        uses = [(file.use("Bash", {"command": word}, call=word), file.leaf) for _ in range(3)]
        for use_id, file.leaf in rng.sample(uses, 3):
            file.result(use_id, "ok " * rng.randrange(300))
    elif action == "queue":
        queue = {"type": "queue-operation", "operation": "enqueue", "timestamp": file.timestamp()}
        file.raw(queue | {"content": f"Also {word}."})
        file.tool("TaskCreate", {"subject": word}, f"Task #{word} created")
        file.raw(queue | {"operation": "remove"})
    elif action == "requests":
        for number in range(rng.randrange(9)):
            file.request_copy(f"Message {number}")
    elif action == "spill":
        spill = file.path.with_suffix("") / f"tool-results/{word}.txt"
        spill.parent.mkdir(parents=True, exist_ok=True)
        spill.write_text(f"All of {word}")
        file.tool("Bash", {"command": "cat"}, f"<persisted-output>\nFull output saved to: {spill}")
    turn_ends.append(file.reply("Done."))


@pytest.mark.parametrize("seed", rounds(8))
def test_reading_step_by_step_equals_reading_at_once(home, history, monkeypatch, request, seed):
    rng, file, turn_ends = random.Random(seed), TranscriptFile(home, seed=seed), []
    for _ in range(25):
        work_randomly(file, rng, turn_ends)
    content = file.path.read_bytes()
    with History.open(file.path) as at_once:
        expected, usage = at_once.show(), at_once.usage().total
        hits = [hit.handle for hit in at_once.search("w", limit=0)]

    request.getfixturevalue("small_limits")
    file.path.write_bytes(b"")
    for end in [*sorted(rng.sample(range(len(content)), 8)), len(content)]:
        file.raw(content[file.path.stat().st_size : end])
        history.sync()
    assert history.show().messages == expected.messages
    assert history.usage().total == usage
    assert sorted(hit.handle for hit in history.search("w", limit=0)) == sorted(hits)
    start = rng.randrange(len(expected.messages))
    assert history.window(file.id, start, 5).transcript.messages == expected.messages[start:][:5]
    assert stored_files(stored(home, file.id))[0].content == content


def test_a_backup_brings_everything_to_a_new_machine(recorded_claude, tmp_path):
    before = recorded_claude.sessions()
    recorded_claude.run("backup", tmp_path / "backups")
    files = archived_files(recorded_claude)
    for name in (".claude", ".local", ".cache"):
        shutil.rmtree(recorded_claude.path / name)
    recorded_claude.run("sync", tmp_path / "backups")
    assert recorded_claude.sessions().keys() == before.keys()
    assert archived_files(recorded_claude) == files


def test_a_forgotten_session_leaves_no_text(home, file, history):
    file.turn("A walnut.")
    history.sync()
    history.forget(file.id)
    os.utime(file.path)
    assert history.list() == []
    assert b"walnut" not in plain_contents(home.archive) + plain_contents(home.index)


def test_a_session_too_large_for_memory_is_shown_with_short_output(
    file, history, small_limits, monkeypatch
):
    for word in ("walnut", "pecan", "almond", "hazel"):
        file.prompt("Print it.")
        file.tool("Bash", {"command": "cat"}, f"{'log ' * 900}{word}")
    whole = history.show()
    monkeypatch.setattr("opencode_introspect.support.memory.has_room", lambda size: size < 9000)
    shortened = history.show()
    assert "needs more memory" in history.warnings[0]
    assert [m.id for m in shortened.messages] == [m.id for m in whole.messages]
    assert [len(part.output) > 200 for _, part in shortened.tool_calls()] == [False] * 3 + [True]


def test_forget_takes_subagents_and_warm_ups_and_names_the_right_app(recorded_claude, history):
    session_id = recorded_claude.scenario("subagent")
    assert "Claude Code still has it.\n" in recorded_claude.run("forget", session_id, "-y").stderr
    for path in recorded_claude.claude.glob("projects/**/*.jsonl"):
        os.utime(path)
    history.sync()
    assert history.search("The only caller is") == []
    kept = plain_contents(recorded_claude.archive)
    assert b"The only caller is" not in kept
    assert f'"sessionId":"{session_id}"'.encode() not in kept


def test_a_later_subagent_of_a_forgotten_session_is_not_archived(home, file, history):
    file.turn("First.")
    history.forget(file.id)
    subagent = TranscriptFile(home, seed=1)
    subagent.id, subagent.path = file.id, file.path.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.path.parent.mkdir(parents=True)
    subagent.turn("A walnut.")
    assert history.search("walnut") == []
    assert b"walnut" not in plain_contents(home.archive)
