"""Signatures rule out blocks, but never a match."""

import random

import pytest

from opencode_introspect.search import block_scan, layers, signature_hashing, signing
from support.writer import bash


@pytest.fixture(autouse=True)
def sign_everything(monkeypatch):
    monkeypatch.setattr(signing, "_UNSIGNED_BYTES", 0)
    monkeypatch.setattr(layers, "SIGNATURE_BYTES", dict.fromkeys(layers.LAYERS, 1))


@pytest.mark.parametrize("alphabet", ["abcXYZ  _1[{\n", "abcdeVWXYZ  "])
def test_every_piece_of_a_text_is_found(writer, history, monkeypatch, alphabet):
    monkeypatch.setattr(signature_hashing, "_WINDOW_BYTES", 16)
    rng = random.Random(alphabet)
    texts = {}
    with writer.db:
        for n in range(17):
            text = "".join(rng.choices(alphabet + "ßÉ猫K" * (n % 2), k=rng.randrange(1, 60)))
            texts[session := writer.session("-")] = text
            writer.reply(session, bash("-", text) if n % 3 else text)
    for text in texts.values():
        for length in (1, 2, 3, 4, 5, 7, 9, 30):
            for start in (0, rng.randrange(len(text)), -length):
                piece = text[start:][:length]
                expected = {s for s, other in texts.items() if piece.casefold() in other.casefold()}
                hits = history.search(piece, kinds="reply,output", limit=0)
                assert {hit.session_id for hit in hits} == expected


@pytest.mark.parametrize("query", ["connection refused", "qz", "say on", "mode where"])
def test_a_block_without_the_phrase_or_the_two_letters_is_not_read(
    writer, history, monkeypatch, query
):
    output = (
        "a connection, an option refused, one quiz, say oh, try on, may or, mode whe, code where"
    )
    writer.reply(writer.session(), bash("make", output))
    opened, load = [], block_scan.load_block
    monkeypatch.setattr(block_scan, "load_block", lambda *call: opened.append(call) or load(*call))
    assert history.search(query) == opened == []
    assert history.search("option refused") and opened
