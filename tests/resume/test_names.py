"""Words of a title name a session, and never make a command change the wrong one."""

import random

import pytest

from opencode_introspect import AmbiguousError, NotFoundError
from support.agent import connect
from support.home import rounds

TITLES = (
    "Plan the forecast cache",
    "Fix the discount test",
    "Fix the discount test (fork #1)",
    "fix: round prices",
    "deploy:staging",
    "修复登录页面的bug",
    "Größe der Straße",
    "Rotate key9f3kq7",
)


@pytest.fixture
def ids(writer):
    """Each session's id, by its title."""
    sessions = {title: writer.session(title) for title in TITLES}
    parent = sessions["Fix the discount test"]
    sessions["subagent"] = writer.session("Find forecast callers", parent_id=parent)
    for session_id in sessions.values():
        writer.prompt(session_id, "Go on.")
    return sessions


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("CACHE  plan", "Plan the forecast cache"),
        ("forec", "Plan the forecast cache"),
        ("callers", "subagent"),
        ("fix the discount test", "Fix the discount test"),
        ("discount fork", "Fix the discount test (fork #1)"),
        ("fix: round", "fix: round prices"),
        ("deploy:staging", "deploy:staging"),
        ("登录", "修复登录页面的bug"),
        ("bug", "修复登录页面的bug"),
        ("STRASSE", "Größe der Straße"),
    ],
)
def test_words_of_a_title_name_a_session(history, ids, name, title):
    transcript = history.show(name)
    assert (transcript.session.id, transcript.focus) == (ids[title], None)


@pytest.mark.parametrize("name", ["recast", "cache discount", "key9f", ".*", "%", "", "a\udcff b"])
def test_other_words_name_none(history, ids, name):
    with pytest.raises(NotFoundError):
        history.session(name)


def test_every_command_takes_words(home, ids):
    wanted = ids["deploy:staging"]
    for command in ("show", "review", "export", "doctor"):
        home.run(command, "deploy:staging", status=None if command == "doctor" else 0)
    assert home.sessions("--session", "staging deploy").keys() == {wanted}
    error = home.run("show", "discount", status=2).stderr
    assert "matches 2 sessions" in error and "(fork #1)" in error


def test_an_agent_names_a_session_by_a_title_with_a_colon(home, ids):
    with connect(home) as agent:
        for view in ("folded", "recap"):
            assert "deploy:staging" in agent.call("read", session="deploy:staging", view=view)


def test_the_first_characters_of_a_uuid_name_a_session(home, history):
    session_id = home.unpack("claude-2.1.358").scenario("fix_test")
    for name in (session_id[:5], session_id[:8].upper(), session_id.upper(), session_id[:13]):
        assert history.session(name).id == session_id
    part = history.show(session_id).messages[1].parts[0].id
    assert history.show(f"{session_id[:8]}:{part}").focus == part


def test_filters_choose_among_equal_titles(history, writer):
    writer.session("Update the docs", directory="/home/dev/code/shop")
    blog = writer.session("Update the docs", directory="/home/dev/code/blog")
    assert history.show("docs", project="blog").session.id == blog


def test_an_id_outranks_a_title_that_mentions_it(history, writer, ids):
    wanted = ids["Plan the forecast cache"]
    writer.session(f"Continue {wanted[-8:]}")
    assert history.session(wanted[-8:]).id == wanted

    history.forget(wanted[-8:])
    assert history.forget(wanted[-8:]) == []
    with pytest.raises(NotFoundError, match="was forgotten"):
        history.session(wanted[-8:])


def test_forget_takes_loose_words_only_after_it_has_shown_the_session(home, ids):
    assert "whole title" in home.run("forget", "plan cache", "--yes", status=2).stderr
    home.run("forget", "forec", input="y\n", status=2)
    assert "ambiguous" in home.run("forget", "forecast", input="y\n", status=2).stderr
    assert "ambiguous" in home.run("forget", "Fix the discount test", "--yes", status=2).stderr
    assert len(home.sessions()) == len(ids)

    assert "Plan the forecast cache" in home.run("forget", "plan cache", input="y\n").stderr
    home.run("forget", "fix: round prices", "--yes")
    assert len(home.sessions()) == len(ids) - 2


def test_restore_never_takes_a_word_that_an_id_happens_to_contain(history, writer, ids):
    writer.session("Unrelated", id="ses_0123cafe456789ABCDEFGHIJKL")
    for arguments, options in ((["cafe"], {}), ([], {"session": "cafe"})):
        with pytest.raises(NotFoundError):
            history.restore(arguments, **options)
    with pytest.raises(AmbiguousError):
        history.restore("forecast")
    assert history.restore("plan cache").actions == []


@pytest.mark.parametrize("seed", rounds(3))
def test_a_name_never_leads_to_a_session_that_lacks_it(history, writer, seed):
    rng = random.Random(seed)
    words = ["add", "db", "face", "a:b", "(x)", "50%", "ünï", "缓存", "e2e", "latest"]
    sessions = [writer.session(" ".join(rng.sample(words, 3))) for _ in range(8)]
    for _ in range(40):
        name = " ".join(rng.sample(words[:-1], rng.randint(1, 3)))
        try:
            found = history.session(name)
        except (AmbiguousError, NotFoundError):
            continue
        assert set(name.split()) <= set(found.title.split()) or name.split(":")[0] in found.id
    for session_id in sessions:
        assert history.session(session_id[-8:]).id == session_id
