"""Whatever happens to a long session's file, every way of reading it gives the same answer."""

import json
import random
import shutil

import pytest

from opencode_introspect import History
from opencode_introspect.apps.claude_code.sources import session_reader
from support.archives import flip_in_pack
from support.home import rounds
from support.transcripts import TranscriptFile


class Story:
    """Does random things to one session, and remembers each prompt that the archive has seen."""

    def __init__(self, home, history, seed):
        self.home, self.history, self.rng = home, history, random.Random(seed)
        self.file = TranscriptFile(home, seed=seed)
        self.twin = self.file.path.parent.with_name("-home-dev-code-twin") / self.file.path.name
        self.words = []
        #: The file's content and its last entry, after each turn.
        self.states = []

    def grow(self):
        for _ in range(self.rng.randrange(1, 6)):
            word = f"w{len(self.words):03}x"
            self.words.append(word)
            self.file.prompt(f"{word} {'x' * self.rng.randrange(900)}")
            self.file.request_copy("The system prompt.")
            self.file.tool("Write", {"file_path": f"/code/{word}", "content": "1"}, "Written.")
            self.file.reply("Done.")
            self.states.append((self.file.path.read_bytes(), self.file.leaf))

    def rewind(self):
        _, self.file.leaf = self.rng.choice(self.states)
        self.grow()

    def compact(self):
        leaf = self.file.leaf
        self.file.entry(
            "system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=leaf
        )
        self.file.prompt("A summary.", isCompactSummary=True)
        self.grow()

    def put_back_an_old_copy(self):
        content, self.file.leaf = self.rng.choice(self.states)
        self.file.path.write_bytes(content)

    def delete_and_go_on(self):
        self.file.path.unlink()
        self.grow()

    def copy_to_another_folder(self):
        self.twin.parent.mkdir(exist_ok=True)
        shutil.copyfile(self.file.path, self.twin)

    def delete_the_copy(self):
        self.twin.unlink(missing_ok=True)

    def sync_a_backup(self):
        folder = self.home.path / f"backups-{self.rng.getrandbits(32)}"
        self.history.backup(folder)
        self.grow()
        self.history.sync(folder)

    def sync_a_loose_copy(self):
        loose = self.home.path / f"loose-{self.rng.getrandbits(32)}" / self.file.path.name
        loose.parent.mkdir()
        loose.write_bytes(self.rng.choice(self.states)[0])
        self.history.sync(loose)

    def sweep_and_restore(self):
        self.twin.unlink(missing_ok=True)
        self.file.path.unlink()
        self.history.sync()
        self.history.restore(self.file.id, apply=True)
        [restored] = self.home.claude.glob(f"projects/*/{self.file.path.name}")
        restored.rename(self.file.path)
        entries = map(json.loads, self.file.path.read_bytes().splitlines())
        self.file.leaf = [entry["uuid"] for entry in entries if "uuid" in entry][-1]

    def step(self):
        actions = [self.grow, self.rewind, self.compact, self.put_back_an_old_copy]
        actions += [self.delete_and_go_on, self.copy_to_another_folder, self.delete_the_copy]
        actions += [self.sync_a_backup, self.sync_a_loose_copy, self.sweep_and_restore]
        action = self.rng.choice(actions)
        print(action.__name__)
        action()


def live_entries(file):
    """Walk up from the file's last entry, as Claude Code does when it resumes."""
    entries = map(json.loads, file.path.read_bytes().splitlines())
    parents = {
        e["uuid"]: e["parentUuid"] or e.get("logicalParentUuid") for e in entries if "uuid" in e
    }
    live, uuid = set(), file.leaf
    while uuid in parents:
        live.add(uuid)
        uuid = parents[uuid]
    return live


def check(story, history):
    file, transcript = story.file, history.show(story.file.id)
    messages = transcript.messages
    prompts = [message for message in messages if message.opens_turn]
    assert sorted(message.text[:5] for message in prompts) == story.words
    on_disk = file.path.read_bytes() + (story.twin.read_bytes() if story.twin.exists() else b"")
    assert [m.id for m in messages if m.gone] == [
        m.id for m in messages if f'"uuid":"{m.id}"'.encode() not in on_disk
    ]

    live = live_entries(file)
    assert [m.text[:5] for m in messages if m.reverted and m.id in live] == []

    [listed] = history.list()
    assert (listed.turns, listed.ended) == (len(prompts), transcript.session.ended)
    assert history.usage().total.calls == 2 * len(prompts)
    assert len(history.files(limit=0, changed=True)) == len(prompts)
    hits = history.search(r"w\d+x", regex=True, kinds="prompt", limit=0)
    assert sorted(hit.message_id for hit in hits) == sorted(message.id for message in prompts)
    rows = history.sql("SELECT id, reverted, gone FROM messages").rows
    assert sorted(map(tuple, rows)) == sorted((m.id, m.reverted, m.gone) for m in messages)
    start = story.rng.randrange(len(messages))
    assert history.window(file.id, start, 5).transcript.messages == messages[start:][:5]


@pytest.mark.parametrize("seed", rounds(4))
def test_the_index_and_the_transcript_agree_after_each_change(home, history, small_limits, seed):
    story = Story(home, history, seed)
    story.grow()
    for _ in range(7):
        history.sync()
        story.step()
        check(story, history)
    before = history.show().messages
    history.close()
    home.index.unlink()
    with History.open() as again:
        assert again.show().messages == before
        check(story, again)


@pytest.mark.parametrize("healed_by", ["the file", "a backup"])
@pytest.mark.parametrize("lost_packs", [[1], [3], [2, 3, 5]])
def test_what_damage_took_comes_back_in_its_place(
    home, history, small_limits, monkeypatch, healed_by, lost_packs
):
    monkeypatch.setattr(session_reader, "_READING_BYTES", 10**6)
    story = Story(home, history, seed=1)
    while len(story.words) < 15:
        story.grow()
    history.sync()
    before = history.show().messages
    if healed_by == "a backup":
        history.backup(home.path / "backups")
        story.file.path.unlink()
        history.sync()
    history.close()
    for number in lost_packs:
        flip_in_pack(home, story.file.id, number)
    with History.open() as again:
        again.sync(deep=True)
        if healed_by == "a backup":
            again.sync(home.path / "backups")
        assert again.show().messages == before
        assert again.window(story.file.id, 9, 20).transcript.messages == before[9:29]
