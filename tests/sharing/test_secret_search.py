"""`search --secrets`, and searches whose snippets are masked."""

from opencode_introspect import History
from opencode_introspect.render.as_json import to_json_value
from opencode_introspect.secrets import search as secret_search
from support.keys import leaks, planted
from support.writer import bash


def test_it_lists_each_session_with_a_secret_and_shows_none(home, writer):
    keys, holders = planted(), set()
    for kind, key in keys.items():
        holders.add(session := writer.session(kind))
        writer.reply(session, bash("cat config", f"# config\n{key.text}\n"))
    writer.prompt(writer.session(), "Nothing to hide.")

    hits = home.json("search", "--secrets")
    assert sorted(hit["session_id"] for hit in hits) == sorted(holders)
    assert all(hit["snippet"][slice(*hit["span"])].startswith("[redacted ") for hit in hits)
    done = home.run("search", "--secrets")
    assert f"{len(keys)} secrets in {len(keys)} sessions" in done.stderr
    assert not [kind for kind, key in keys.items() if leaks(key.secret, done.stdout + str(hits))]


def test_every_secret_in_one_file_is_listed_and_titles_are_masked(home, writer):
    keys = planted()
    session = writer.session(f"Why does {keys['groq'].secret} fail?")
    writer.reply(session, bash("cat .env", "\n".join(key.text for key in keys.values())))
    hits = home.json("search", "--secrets")
    assert len(hits) == len(keys) + 1
    assert not [kind for kind, key in keys.items() if leaks(key.secret, str(hits))]
    assert [hit["kind"] for hit in home.json("search", "--secrets", "--in", "title")] == ["title"]
    assert len(home.json("search", "--secrets", "--limit", "3")) == 3
    assert home.json("search", "--secrets", "--project", "elsewhere", status=1) == []


def test_recorded_sessions_have_none(recorded):
    assert "Found no secrets" in recorded.run("search", "--secrets", status=1).stderr


def test_it_takes_no_query_and_a_plain_search_needs_one(home, writer):
    assert "takes no query" in home.run("search", "--secrets", "aws", status=2).stderr
    assert "query is empty" in home.run("search", status=2).stderr


def test_a_snippet_never_holds_the_half_of_a_secret(writer):
    keys = planted()
    for key in keys.values():
        for gap in (1, 45, 85):
            space = "." * gap
            writer.prompt(writer.session(), f"{key.text} {space} needle {space} {key.text}")
    with History.open() as history:
        unmasked = str(history.search("needle", limit=0))
        assert all(leaks(keys[kind].secret, unmasked) for kind in ("anthropic", "rsa key"))
        for options in ({}, {"ranked": True}):
            hits = history.search("needle", limit=0, masker=history.masker(), **options)
            assert len(hits) == 3 * len(keys)
            assert {hit.snippet[slice(*hit.span)] for hit in hits} == {"needle"}
            assert not [kind for kind, key in keys.items() if leaks(key.secret, str(hits))]


def test_a_match_inside_a_private_key_is_no_hit(writer):
    text, secret = planted()["ssh key"]
    writer.prompt(writer.session(), text)
    with History.open() as history:
        assert history.search(secret[200:220])
        assert history.search(secret[200:220], masker=history.masker()) == []


def test_asking_again_scans_only_what_changed_and_answers_as_the_first_time(
    home, writer, monkeypatch
):
    keys = planted()
    first, second = writer.session(), writer.session()
    writer.reply(first, bash("cat .env", keys["groq"].text))
    writer.prompt(second, "Try hunter2Zebra99x there.")
    answer = home.json("search", "--secrets")
    assert [hit["session_id"] for hit in answer] == [first]

    with History.open() as history, monkeypatch.context() as patch:
        patch.delattr(secret_search, "scan")
        masker = history.masker()
        assert to_json_value(history.secrets(masker=masker)) == answer
        assert masker.count == 1

    # A new secret is found in the unchanged sessions too.
    writer.reply(first, bash("cat db.env", "DB_PASSWORD=hunter2Zebra99x"))
    answer = home.json("search", "--secrets")
    assert sorted(hit["session_id"] for hit in answer) == sorted([first, first, second])
    home.index.unlink()
    assert home.json("search", "--secrets") == answer
