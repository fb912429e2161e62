"""Killed at any instant, a command loses nothing. tests/repair does the same for `recover`."""

import random
import shutil
import subprocess
import sys
import time

import pytest

from opencode_introspect import History
from support.home import OCIN, TOOLS, rounds
from support.writer import bash


def killed_at_random(home, rng, arguments, seconds):
    """Run a command, and kill it at some instant of its first `seconds`. True if it was running."""
    child = subprocess.Popen(
        [OCIN, *arguments], env=home.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        child.wait(rng.uniform(0.2, 1) * seconds)
    except subprocess.TimeoutExpired:
        child.kill()
        return child.wait() != 0
    return False


@pytest.mark.parametrize("seed", rounds(2))
def test_killed_at_any_instant_of_sync_index_or_forget_nothing_is_lost(home, writer, seed):
    rng, expected, kills = random.Random(seed), {}, 0

    def talk():
        session_id = writer.session()
        for _ in range(12):
            message_id = writer.reply(
                session_id, bash("cat", f"needle {rng.randbytes(9000).hex()}")
            )
            expected[message_id] = session_id

    for _ in range(10):
        talk()
    started = time.monotonic()
    home.run("sync")
    seconds = time.monotonic() - started
    with History.open() as history:
        for _ in range(12):
            # What vanishes now was archived by the search that ended the last round.
            victim = rng.choice(sorted(set(expected.values())))
            writer.db.execute("DELETE FROM session WHERE id = ?", (victim,))
            for _ in range(3):
                talk()
            action = rng.choice(["sync", "index", "forget"])
            if action == "index":
                home.index.unlink()
            command = ["forget", victim, "--yes"] if action == "forget" else ["sync"]
            kills += killed_at_random(
                home, rng, command, seconds * (0.5 if action == "forget" else 1)
            )

            found = {hit.message_id: hit.session_id for hit in history.search("needle", limit=0)}
            if action == "forget" and victim not in found.values():
                expected = {id_: owner for id_, owner in expected.items() if owner != victim}
            assert found == expected
            assert history.warnings == ()
    print(f"{kills} kills")
    assert kills
    with home.connect(home.archive) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("seed", rounds(1))
def test_killed_at_any_instant_of_salvage_the_next_one_finds_it_all(home, seed):
    rng, kills = random.Random(seed), 0
    home.unpack("1.19.6")
    kind = ("all-rows-deleted", "header-zeroed")[seed % 2]
    subprocess.run([sys.executable, TOOLS / "damage.py", kind, home.database], check=True)
    started = time.monotonic()
    home.run("salvage")
    seconds, files = time.monotonic() - started, home.checksums()

    with History.open() as history:

        def everything():
            return {
                session.id: history.show(session.id).messages for session in history.list(limit=0)
            }

        expected = everything()
        assert len(expected) > 10
        for _ in range(10):
            for file in (home.archive, home.index):
                shutil.rmtree(file.parent)
            kills += killed_at_random(home, rng, ["salvage"], seconds)
            history.salvage()
            assert everything() == expected
    assert home.checksums() == files
    print(f"{kills} kills")
    assert kills
