"""Whatever a transcript holds, its copy is a conversation that a provider accepts."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from opencode_introspect import Message, Part, Session, Transcript
from opencode_introspect.resume import fitting
from opencode_introspect.resume.conversation import portable_messages
from opencode_introspect.resume.omissions import Omissions
from support.home import rounds

NOW = datetime(2027, 1, 1, tzinfo=UTC)
SESSION = Session("s", "Title", "/shop", None, NOW, NOW, "live", "s")


def random_part(rng, number):
    words = rng.choice(["", " ", "a\ud800", "word " * 40, "拉" * 9000, "x" * 400_000])
    kind = rng.choice(["text", "text", "reasoning", "tool", "tool", "file"])
    if kind != "tool":
        return Part(id=str(number), type=kind, text=words, synthetic=rng.random() < 0.2)
    status = rng.choice(["completed", "error", "running", None])
    arguments = rng.choice([None, words, {"a": [words]}, {"": 1}])
    return Part(id=str(number), type="tool", tool="t", input=arguments, output=words, status=status)


def random_message(rng, number):
    kinds = [("user", "prompt"), ("system", "note"), *[("assistant", "reply")] * 4]
    role, kind = ("system", "compaction") if rng.random() < 0.01 else rng.choice(kinds)
    is_undone = rng.random() < 0.1
    parts = [random_part(rng, n) for n in range(rng.randrange(4))]
    return Message(
        id=str(number),
        role=role,
        kind=kind,
        created=NOW + timedelta(seconds=number),
        parts=(Part(id="u", type="text", text="UNDONE"),) if is_undone else tuple(parts),
        reverted=is_undone,
        keeps_from=str(rng.randrange(number + 1)),
    )


@pytest.mark.parametrize("seed", rounds(12))
def test_the_models_part_is_valid_and_fits(seed):
    rng = random.Random(seed)
    messages = tuple(random_message(rng, number) for number in range(rng.randrange(1, 120)))
    omissions = Omissions()
    copy = fitting.fit(portable_messages(Transcript(SESSION, messages), omissions), omissions)
    sent = [part for message in copy[fitting.context_start(copy) :] for part in message.parts]
    texts = [part.output if part.type == "tool" else part.text for part in sent]
    assert all(message.parts for message in copy)
    assert all(text.strip() and text != "UNDONE" for text in texts)
    assert all(type(part.input) is dict and "" not in part.input for part in sent if part.tool)
    arguments = json.dumps([part.input for part in sent if part.input], ensure_ascii=False)
    assert len("".join([*texts, arguments]).encode()) <= fitting.BUDGET
