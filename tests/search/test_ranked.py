"""A ranked search finds the session that a vague question is about."""

import random

import pytest

from opencode_introspect import History
from opencode_introspect.search import passages
from support.writer import bash

FILLER = "Some other lines follow here. " * 60


def ranked(history, question, **options):
    hits = history.search(question, ranked=True, **options)
    return list(dict.fromkeys(hit.session_id for hit in hits))


def said(writer, *prompts):
    session = writer.session("Untitled")
    for prompt in prompts:
        writer.prompt(session, prompt)
    return session


@pytest.mark.parametrize(
    ("text", "question", "marked"),
    [
        ("It retries the upload.", "retrying", "retries"),
        ("Call refreshAccessToken first.", "access", "refreshAccessToken"),
        ("Call refresh_access_token first.", "refreshAccessToken", "refresh_access_token"),
        ("The HTTPServer is down.", "server", "HTTPServer"),
        ("That path is hardcoded.", "hard coded", "hardcoded"),
        ("That path is hardcoded.", "hard-coded", "hardcoded"),
        ("Close the modal.", "popup", "modal"),
        ("Pick a color.", "colours", "color"),
        ("We use TypeORM and Memcached.", "memcache", "Memcached"),
        ("Le café est fermé.", "CAFE", "café"),
        ("Die Größe stimmt.", "GRÖSSE", "Größe"),
        ("Очистить кэш сейчас", "КЭШ", "кэш"),
        ("यह किताब अच्छी है", "किताब", "किताब"),
        ("我们决定清理缓存目录。", "缓存怎么办", "缓存"),
        ("我们决定养猫了。", "猫", "猫"),
        ("キャッシュを削除します", "削除", "削除"),
        ("캐시를 삭제합니다", "삭제", "삭제"),
        ("Done🧹cleanup", "cleanup", "cleanup"),
        ("To be or not to be", "or", "or"),
        ("Then a => b.", "=>", "=>"),
        ('He said "near" AND left.', '"NEAR( AND *', "near"),
    ],
)
def test_a_word_is_found_in_another_form(writer, history, text, question, marked):
    said(writer, "Unrelated chatter.")
    session = said(writer, text)
    [hit] = history.search(question, ranked=True)
    assert (hit.session_id, hit.snippet[slice(*hit.span)]) == (session, marked)


def test_the_small_words_of_a_question_do_not_count(writer, history):
    about = said(writer, "Keep coupons for a week.")
    said(writer, "What did we do about the other one, and what did we decide after that?")
    assert ranked(history, "what did we decide about the coupons?") == [about]


def test_a_passage_counts_once_for_a_word_and_its_relatives(writer, history):
    for text in ("popup modal dialog popupmenu", "popup water stones mountains"):
        said(writer, text)
    first, second = history.search("popup", ranked=True)
    assert first.score == second.score


def test_words_in_one_passage_beat_the_same_words_far_apart(writer, history):
    together = said(writer, "The cache is stale.", "Go on now.")
    apart = said(writer, "The cache is big.", "Stale bread.")
    assert ranked(history, "stale cache") == [together, apart]


def test_the_word_itself_beats_a_synonym(writer, history):
    exact, similar = said(writer, "A popup."), said(writer, "A modal.")
    assert ranked(history, "popup") == [exact, similar]


def test_a_pasted_log_counts_for_less_than_the_request(writer, history):
    asked = said(writer, f"Why is the lock stale? {FILLER}")
    pasted = said(writer, f"{FILLER} Why is the lock stale?")
    assert ranked(history, "stale lock") == [asked, pasted]


def test_words_of_a_template_count_for_little(writer, history):
    about = said(writer, "Rounding is off.")
    for _ in range(20):
        said(writer, "Follow the style guide.")
    assert ranked(history, "rounding style guide")[0] == about


@pytest.mark.parametrize(
    ("output", "question"),
    [
        ("read ECONNRESET", "deploy econnreset"),
        ("at parse_lock_file:3", "deploy parse_lock_file"),
        ("3 retries left", "retry"),
        ("at parseLockFile:3", "locks"),
        ("连接超时", "超时"),
    ],
)
def test_a_word_that_only_a_tool_printed_is_found(writer, history, output, question):
    printed = said(writer, "Deploy it.")
    writer.reply(printed, bash("make", output))
    said(writer, "Deploy it.")
    assert ranked(history, question)[0] == printed
    assert ranked(history, question, kinds="output") == [printed]


def test_a_word_is_not_found_inside_another(writer, history):
    writer.reply(said(writer, "A program."), bash("make", "program ramp"))
    assert ranked(history, "ram") == []


def test_filters_apply_to_each_passage(writer, history):
    session = said(writer, "An early heron.")
    writer.reply(session, "A late heron.")
    late, early = history.search("heron")
    assert [hit.kind for hit in history.search("heron", ranked=True, kinds="reply")] == ["reply"]
    assert early.time < late.time
    [hit] = history.search("heron", ranked=True, since=late.time)
    assert hit.part_id == late.part_id


def test_new_and_renamed_text_is_found_at_once(writer, history):
    session = writer.session("Herons")
    writer.prompt(session, "Go.")
    assert ranked(history, "heron") == [session]
    writer.prompt(session, "Count the otters.")
    writer.db.execute("UPDATE session SET title = 'Birds', time_updated = ?", (writer.tick(),))
    assert ranked(history, "otter") == ranked(history, "bird") == [session]
    assert ranked(history, "heron") == []


def test_forget_leaves_no_term_in_the_index(home, writer):
    kept, forgotten = said(writer, "Feed the heron."), said(writer, "Feed the zqxwombat.")
    assert home.hits("--ranked", "zqxwombat")
    assert b"qxwombat" in home.index.read_bytes()
    home.run("forget", forgotten, "--yes")
    assert b"qxwombat" not in home.index.read_bytes()
    assert [hit["session_id"] for hit in home.hits("--ranked", "feed")] == [kept]


@pytest.mark.parametrize("planted", [1, 100])
def test_a_secret_changes_no_score_of_a_guess_that_was_planted_elsewhere(writer, history, planted):
    said(writer, *["walrus walnut"] * planted)
    said(writer, "DB_PASSWORD=Walrus!lantern16")
    right, wrong = (
        [(hit.part_id, hit.score) for hit in history.search(guess, ranked=True, masker=masker)]
        for guess, masker in (("walrus", history.masker()), ("walnut", history.masker()))
    )
    assert right == wrong != []


@pytest.mark.parametrize("seed", range(2))
def test_every_session_with_a_word_is_found_in_the_same_order_at_any_limit(
    writer, monkeypatch, seed
):
    monkeypatch.setattr(passages, "PASSAGE_BYTES", 20)
    rng, words = random.Random(seed), ["heron", "otter", "lock", "feed", "walnut", "Größe"]
    has = {}

    def some(session):
        chosen = rng.choices(words, [9, 6, 4, 2, 1, 1], k=rng.randrange(3)) * rng.choice([1, 1, 30])
        has[session].update(chosen)
        return " ".join(["waln alnut", *chosen])

    with writer.db:
        for _ in range(40):
            has[session := writer.session("Untitled")] = set()
            for _ in range(rng.randrange(1, 4)):
                writer.prompt(session, some(session))
                writer.reply(session, bash("ls", some(session)), bash(some(session), "ok"))
    with History.open() as history:
        history.sync()
        for _ in range(12):
            asked = rng.sample(words, rng.randrange(1, 4))
            whole = history.search(" ".join(asked), ranked=True, limit=0)
            assert {hit.session_id for hit in whole} == {s for s in has if has[s] & {*asked}}
            assert [hit.score for hit in whole] == sorted((h.score for h in whole), reverse=True)
            for limit in (1, 5, 20):
                assert history.search(" ".join(asked), ranked=True, limit=limit) == whole[:limit]


@pytest.mark.parametrize("seed", range(2))
def test_any_text_can_be_asked_for_in_its_own_words(writer, history, seed):
    rng = random.Random(seed)
    pieces = [*"aZ9_-./\"'*^:() \n\x00ßİǅ²ﬁ́猫缓ก🧹—", "\ud800", "NEAR", "getURL", "x" * 700]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(1, 12))) + " heron" for _ in range(40)]
    sessions = [said(writer, text) for text in texts]
    for text, session in zip(texts, sessions, strict=True):
        history.search(text.removesuffix("heron") + "=", ranked=True)
        hits = history.search(text, ranked=True, limit=0)
        assert session in {hit.session_id for hit in hits}
        assert all(hit.snippet[slice(*hit.span)] for hit in hits)


def test_workers_index_the_same_passages(home, monkeypatch):
    home.unpack("1.19.6")
    with History.open() as history:
        alone = history.search("fix the discount test", ranked=True)
    home.index.unlink()
    monkeypatch.setattr(passages, "_BLOCKS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(passages, "_BLOCKS_PER_BATCH", 3)
    monkeypatch.setattr(passages, "_BLOCKS_PER_TRANSACTION", 20)
    with History.open() as history:
        assert alone
        assert history.search("fix the discount test", ranked=True) == alone


@pytest.mark.parametrize("question", ["use client", "one drive", "using statement"])
def test_a_common_word_that_is_part_of_a_name_counts(writer, history, question):
    about = said(writer, f"The {question} is missing here.")
    said(writer, f"The {question.split()[1]} is missing.")
    assert ranked(history, question)[0] == about
