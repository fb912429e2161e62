"""Whatever happens to the archive's bytes, no answer changes in silence, and a backup heals it.

OCIN_TEST_ROUNDS=50 makes this 10,000 cases.
"""

import random
import shutil
from collections import Counter

import pytest

from opencode_introspect import History, NotFoundError
from support.archives import PAGE, contents, flip
from support.home import rounds
from support.writer import bash, dumps, text

CASES_PER_SEED = 50


def make_history(home, writer, rng):
    """Sessions of every kind: in OpenCode, deleted, partly undone, rewritten and forgotten."""
    ids, undone = [], []
    for number in range(rng.choice([6, 6, 45])):
        ids.append(session_id := writer.session(f"Session {number}"))
        for turn in range(rng.randrange(1, 4)):
            turn_ids = [writer.prompt(session_id, f"Question {turn}")]
            output = rng.randbytes(rng.choice([10, 10, 3000]) if number else 1).hex()
            turn_ids.append(writer.reply(session_id, bash("cat log", output), "Done"))
        if number % 3 == 1:
            undone += turn_ids
    for _ in range(3):  # Several packs.
        writer.reply(ids[0], bash("cat big", "x" * 300_000))
    home.run("sync")
    writer.db.executemany("DELETE FROM message WHERE id = ?", zip(undone))
    writer.prompt(ids[1], "Another way")
    rewritten = (dumps(text("Later")), dumps(text("Question 0")), ids[2])
    writer.db.execute("UPDATE part SET data = ? WHERE data = ? AND session_id = ?", rewritten)
    home.run("sync")
    for session_id in (ids[0], ids[3], *ids[6::2]):
        writer.db.execute("DELETE FROM session WHERE id = ?", (session_id,))
    home.run("forget", ids[5], "--yes")
    home.run("sync")


def damage(path, rng):
    size = path.stat().st_size
    kind = rng.choice(["flip", "flip", "flip in a row", "flips", "zeroed pages", "cut"])
    if kind == "flip":
        flip(path, rng.randrange(rng.choice([100, size, size, size])), rng.randrange(8))
    elif kind == "flip in a row":  # Much of a small file is unused space.
        used = [offset for offset, byte in enumerate(path.read_bytes()[: 40 * PAGE]) if byte]
        flip(path, rng.choice(used), rng.randrange(8))
    elif kind == "flips":
        for offset in rng.sample(range(size), 8):
            flip(path, offset, rng.randrange(8))
    elif kind == "zeroed pages":
        with path.open("r+b") as file:
            for page in rng.sample(range(size // PAGE), rng.choice([1, 1, 4])):
                file.seek(page * PAGE)
                file.write(bytes(PAGE))
    else:
        with path.open("r+b") as file:
            file.truncate(rng.choice([0, rng.randrange(size), rng.randrange(size // PAGE) * PAGE]))
    return kind


def shown(history, session_id):
    """The messages, or None if the answer says that damage took some."""
    try:
        messages = history.show(session_id).messages
    except NotFoundError as error:
        assert "damage" in str(error)
        return None
    return None if any("damage" in (message.gap or "") for message in messages) else messages


def listing(history):
    """A cost is a sum over packs, so its last digit depends on how they are cut."""
    return [session._replace(cost=round(session.cost, 9)) for session in history.list(limit=0)]


def damage_finding(history):
    findings = history.doctor(deep=True).findings
    return next((finding for finding in findings if finding.code == "archive-damaged"), None)


@pytest.mark.parametrize("seed", rounds(4))
def test_damage_anywhere_is_never_silent_and_a_backup_heals_it(home, writer, tmp_path, seed):
    rng, outcomes = random.Random(seed), Counter()
    make_history(home, writer, rng)
    home.run("backup", backups := tmp_path / "backups")
    archived, forgotten = contents(home.archive)
    with History.open() as history:
        listed = listing(history)
        expected = {session.id: history.show(session.id).messages for session in listed}
    intact = {file: file.read_bytes() for file in (*home.archive.parent.iterdir(), home.index)}

    for case in range(CASES_PER_SEED):
        for file in home.archive.parent.iterdir():
            file.unlink()
        for file, data in intact.items():
            file.write_bytes(data)
        kind = damage(home.archive, rng)
        shutil.copyfile(home.archive, tmp_path / "damaged.db")
        with History.open() as history:
            now = {session_id: shown(history, session_id) for session_id in expected}
            harmed = {session_id for session_id, messages in now.items() if messages is None}
            assert now == expected | dict.fromkeys(harmed), (case, kind)

            finding = damage_finding(history)
            reported = set(finding.sessions) if finding else set()
            assert reported >= harmed, (case, kind)
            assert reported <= expected.keys(), (case, kind)
            outcomes["reported" if finding else "healed by itself"] += 1

            history.sync(backups)
            assert damage_finding(history) is None, (case, kind)
            assert {id_: shown(history, id_) for id_ in expected} == expected, (case, kind)
            assert listing(history) == listed, (case, kind)
        assert contents(home.archive) == (archived, forgotten), (case, kind)
    print(dict(outcomes))
    assert len(outcomes) == 2
