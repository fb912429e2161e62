"""Claude Code deletes old transcripts. Doctor warns of that, and `restore` reverses it."""

import json
import shutil
import subprocess
import tracemalloc

import pytest

from opencode_introspect import History
from opencode_introspect.apps.claude_code.repair.places import side_file_path
from support.claude_files import SHOP, ClaudeClinic, age, read_records, write_records
from support.home import OCIN, rounds
from support.real import sealed
from support.real_claude import CLAUDE_VERSIONS, ClaudeCode
from support.systems import posix_only

RECORDED = (*CLAUDE_VERSIONS, "1.0.128")


@pytest.fixture
def claude(home):
    return ClaudeClinic(home)


def test_a_user_of_only_claude_code_has_nothing_to_fix(claude):
    shown = claude.run("doctor")
    assert "OpenCode" not in shown.stdout + shown.stderr
    assert claude.severities() == {}
    assert claude.json("doctor")["counts"]["sessions"] == len(claude.home.sessions())
    for command in ("recover", "undo"):
        done = claude.run(command, "--apply")
        assert (done.stdout, done.stderr) == (f"Nothing to {command}.\n", "")
    assert "Claude Code" in claude.run("move", "/nowhere", SHOP, status=2).stderr


def test_doctor_says_what_will_be_deleted_soon_and_whether_it_is_archived(claude):
    old, young = claude.transcript("subagent"), claude.transcript("chat")
    age(old, 27)
    age(young, 20)

    finding = claude.findings()["cleanup-soon"]
    assert (finding["severity"], finding["sessions"]) == ("warning", [old.stem])
    assert "in 3 days" in finding["message"]

    claude.run(*finding["fix"].split()[1:])
    age(old, 28)
    assert claude.severities() == {"cleanup-soon": "info"}

    (claude.root / "settings.json").write_text('{"cleanupPeriodDays": 36500}')
    assert claude.severities() == {}

    (claude.home.path / "code/shop/.claude").mkdir()
    (claude.home.path / "code/shop/.claude/settings.json").write_text('{"cleanupPeriodDays": 25}')
    found = claude.findings()
    assert found["cleanup-soon"]["sessions"] == [old.stem, young.stem]
    assert "~/code/shop/.claude/settings.json" in found["cleanup-setting"]["message"]


def test_a_session_deleted_before_it_was_archived_is_known_from_its_prompts(claude):
    path = claude.transcript("typed")
    path.unlink()

    assert claude.findings()["never-archived"]["sessions"] == [path.stem]
    assert claude.severities(path.stem[-8:]) == {"never-archived": "info"}


def test_a_restored_session_survives_the_real_clean_up_and_resumes(claude):
    program = ClaudeCode()
    kept, deleted = claude.transcript("long_output"), claude.transcript("chat")
    for path in claude.files():
        age(path, 40)
    before = {path: data for path, data in claude.files().items() if kept.stem in str(path)}
    claude.run("sync")
    kept.unlink()
    shutil.rmtree(kept.with_suffix(""))
    claude.run("restore", kept.stem, "--apply")
    (claude.root / ".last-cleanup").unlink(missing_ok=True)

    sealed_path = f"/home/dev/{deleted.relative_to(claude.home.path)}"
    wait = {"command": f"while test -e {sealed_path}; do sleep 0.2; done; sleep 1"}
    steps = ({"tool": "Bash", "input": wait}, "Done.")
    program.turn(claude.home, SHOP, "Wait.", *steps, flags=["--allowedTools", "Bash"])

    assert not deleted.exists()
    assert before.items() <= claude.files().items()
    assert claude.severities() == {"sessions-gone": "info"}
    assert "clean-up has deleted" in claude.findings(deleted.stem)["sessions-gone"]["message"]
    assert claude.json("recover")["actions"] == []
    assert "4000 rows" in program.turn(claude.home, SHOP, "And now?", session=kept.stem).sent_text


@pytest.mark.parametrize("version", RECORDED)
def test_every_byte_comes_back_after_the_folder_is_deleted(home, version):
    claude = ClaudeClinic(home, version)
    before = claude.files()
    claude.run("sync")
    listed = home.sessions()
    shutil.rmtree(claude.root)

    assert claude.severities() == {"sessions-gone": "error"}
    claude.run("recover")
    assert not claude.root.exists()
    claude.recover()

    after = claude.files()
    assert after.items() <= before.items()
    assert all(path in after for path in before if any(id_ in str(path) for id_ in listed))
    assert home.sessions().keys() == listed.keys()
    assert {session["state"] for session in home.sessions().values()} == {"live"}

    claude.run("undo", "--apply")
    assert not claude.root.exists()
    assert claude.severities() == {"sessions-gone": "error"}


@pytest.mark.parametrize("version", CLAUDE_VERSIONS)
def test_the_model_gets_the_same_history_after_a_restore_and_undo_keeps_new_turns(home, version):
    claude, program = ClaudeClinic(home, version), ClaudeCode(version)
    used, unused = claude.transcript("fix_test"), claude.transcript("chat")
    claude.run("sync")
    used.unlink()
    unused.unlink()
    assert claude.severities() == {"sessions-gone": "info"}

    claude.run("restore", used.stem, unused.stem, "--apply")
    turn = program.turn(home, SHOP, "And now?", "The heron.", session=used.stem)

    assert (turn.answered, turn.refusals) == (True, [])
    for words in ("discount test is failing", "100 - percent", "I wrote `CHANGELOG.md`"):
        assert words in turn.sent_text
    assert used.stem[-8:] in claude.json("undo", "--apply")["notes"][0]
    assert b"The heron." in used.read_bytes()
    assert not unused.exists()


def test_restore_puts_back_the_old_files_of_a_session_that_is_still_there(claude):
    path = claude.transcript("long_output")
    before = claude.files()
    claude.run("sync")
    shutil.rmtree(path.with_suffix(""))

    claude.run("restore", path.stem, "--apply")

    assert claude.files() == before
    assert claude.json("restore", path.stem)["actions"] == []


def test_undo_removes_a_restored_session_that_was_only_opened(claude):
    path = claude.transcript("chat")
    claude.run("sync")
    path.unlink()
    claude.run("restore", path.stem, "--apply")
    with path.open("a") as file:  # Version 2.1.358 writes this on /exit.
        print(json.dumps({"type": "mode", "mode": "normal", "sessionId": path.stem}), file=file)

    claude.run("undo", "--apply")

    assert not path.exists()


def test_a_large_transcript_is_restored_in_little_memory(claude):
    path = claude.write_session(*(f"{number:10}" * 10_000 for number in range(400)))
    content = path.read_bytes()
    claude.run("sync")
    path.write_bytes(content[len(content) // 2 :])
    with History.open() as history:
        history.sync()
        history.restore(path.stem)  # This brings the index up to date.
        tracemalloc.start()
        history.restore(path.stem)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        history.restore(path.stem, apply=True)

    assert path.read_bytes().startswith(content)
    assert peak < len(content) / 2


@pytest.mark.parametrize("text", ['{"cleanupPeriodDays": 999,}', '{"cleanupPeriodDays": 999}//'])
def test_settings_that_claude_code_ignores_are_named_and_get_no_hooks(claude, text):
    (settings := claude.root / "settings.json").write_text(text)

    assert "comma" in claude.run("install", "hooks", "--apply", status=2).stdout
    assert settings.read_text() == text
    assert claude.severities() == {"cleanup-setting": "warning"}


def test_a_lone_transcript_is_restored_where_its_folder_lists_it(claude):
    path = claude.transcript("chat")
    content = path.read_bytes()
    path.rename(claude.home.path / "from-a-friend.jsonl")
    claude.run("sync", "/home/dev/from-a-friend.jsonl")
    assert claude.severities() == {"sessions-elsewhere": "info"}
    assert claude.json("recover")["actions"] == []

    claude.run("restore", path.stem, "--apply")

    assert path.read_bytes() == content
    claude.run("undo", "--apply")
    assert not path.exists()
    assert claude.severities() == {}


def test_a_new_computer_is_offered_all_sessions_of_the_old_one(claude):
    before = claude.files()
    claude.run("backup", "/home/dev/backup")
    for name in (".claude", ".local", ".cache"):
        shutil.rmtree(claude.home.path / name, ignore_errors=True)
    claude.run("sync", "/home/dev/backup")

    assert claude.severities().keys() & {"sessions-elsewhere", "sessions-gone"}
    claude.recover()

    assert claude.files() == before


@pytest.mark.parametrize(
    "key",
    [
        "../outside",
        "/tmp/outside",
        "settings.json",
        "projects/../../outside",
        "projects/p/{id}/../../../../outside",
        "projects/p/{id}/..\\..\\outside",
        "projects/p/memory/MEMORY.md",
        "file-history/{id}/C:outside",
        "file-history/another-session/file",
    ],
)
def test_an_archived_path_that_is_not_the_sessions_own_has_no_place(key):
    session_id = "11111111-1111-4111-8111-111111111111"
    assert side_file_path("/root", "p", session_id, key.format(id=session_id)) is None


@posix_only
def test_nothing_is_written_through_a_link_in_a_sessions_folder(claude):
    path = claude.transcript("long_output")
    claude.run("sync")
    path.unlink()
    shutil.rmtree(path.with_suffix(""))
    (outside := claude.home.path / "outside").mkdir()
    path.with_suffix("").symlink_to("../../../outside")

    assert "leads out" in claude.run("restore", path.stem, "--apply", status=2).stdout
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("seed", rounds(2))
def test_a_recovery_that_is_killed_carries_on_and_is_undone_as_one(claude, seed):
    home, before = claude.home, claude.files()
    home.run("sync")
    shutil.rmtree(claude.root / "projects")

    for written in (1 + seed % 5, 8 + seed % 11):
        command = [OCIN, "recover", "--apply"]
        with subprocess.Popen(command, env=home.env, stdout=subprocess.DEVNULL) as child:
            while child.poll() is None and len(list(claude.root.glob("projects/*/*"))) < written:
                pass
            child.kill()
        present = {path: data for path, data in claude.files().items() if path in before}
        assert present.items() <= before.items()
    home.run("recover", "--apply")

    assert claude.files() == before
    home.run("undo", "--apply")
    assert list(claude.root.glob("projects/*/*.jsonl")) == []


def test_doctor_notices_a_session_that_the_hooks_have_not_archived_for_days(claude):
    claude.run("install", "hooks", "--apply")
    receipt = claude.home.path / ".config/opencode-introspect/installed.json"
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"since": 0.0}))
    path = claude.write_session("Hello")
    write_records(path, [read_records(path)[0] | {"timestamp": "2026-01-01T09:00:00.000Z"}])
    age(path, 5)

    assert claude.severities() == {"archiving-stopped": "warning"}
    claude.run("sync")
    assert claude.severities() == {}


@pytest.mark.parametrize("version", CLAUDE_VERSIONS)
def test_the_installed_hooks_archive_a_turn_and_leave_the_users_own_working(home, version):
    claude, program = ClaudeClinic(home, version), ClaudeCode(version)
    mine = {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/mine"}]}]}
    (claude.root / "settings.json").write_text(json.dumps({"hooks": mine}))
    assert "archiving-off" in claude.findings()
    claude.run("install", "hooks", "--apply")
    assert "archiving-off" not in claude.findings()

    turn = program.conversation(SHOP, "Name a bird.", "The hoopoe.")
    wait = "timeout 60 sh -c 'while pgrep -f \"[o]cin sync\"; do sleep 0.2; done' >/dev/null"
    played = json.loads(sealed(home, f"{turn}; {wait}").stdout)
    shutil.rmtree(claude.root / "projects")

    assert played["answered"]
    assert (home.path / "mine").exists()
    assert "The hoopoe." in claude.run("show", played["session"]).stdout
