"""A value that is a secret anywhere in the history is masked everywhere."""

import json
from base64 import b64encode

import pytest

from opencode_introspect import History
from opencode_introspect.secrets import pack_scan
from support.agent import connect
from support.home import plain_contents
from support.keys import leaks, planted
from support.writer import bash, tool

PASSWORD = "Walrus!lantern16"
LABEL = "[redacted password]"


def repeat_everywhere(writer, secret):
    """A session that has the secret in every kind of place, with nothing to tell that it is one."""
    session = writer.session(f"Try {secret} again")
    for n in range(30):
        # The padding moves it across the places where some view cuts its text.
        said = f"{'word ' * (30 + n % 10)}{'x' * (n % 4)} {secret} heron"
        writer.prompt(session, said)
        write = tool("write", {"filePath": "/src/notes.py", "content": said})
        writer.reply(session, write, bash(f"pytest {said}", f"{said}\n1 failed in 1s", exit=1))
        writer.reply(session, f"All tests pass. {said}")
    return session


@pytest.mark.parametrize("secret", [PASSWORD, "mapleotter"])
def test_no_tool_and_no_page_repeats_it(home, writer, secret):
    writer.prompt(writer.session(), f"DB_PASSWORD={secret}")
    session = repeat_everywhere(writer, secret)
    calls = [
        ("list", {}),
        ("search", {"query": "heron"}),
        ("search", {"query": "heron word", "mode": "ranked"}),
        *(("read", {"view": view}) for view in ("folded", "full", "conversation", "recap")),
        ("review", {}),
        ("review", {"session": session}),
        ("usage", {"by": "session"}),
        ("usage", {"session": session, "limit": 100}),
        ("files", {"diff": True}),
    ]
    with connect(home) as agent:
        for name, arguments in calls:
            answer = "".join(agent.pages(name, **arguments))
            assert LABEL in answer, (name, arguments)
            assert secret[:4] not in answer, (name, arguments)


@pytest.mark.parametrize("kind", ["markdown", "html"])
def test_an_export_masks_it_in_every_session_and_counts_it_once(home, writer, kind):
    for title in ("Before", "Source", "After"):
        said = f"mysql -p{PASSWORD}" if title == "Source" else f"It is {PASSWORD}."
        writer.prompt(writer.session(f"{title} {PASSWORD}"), said)
    done = home.json("export", "--all", "--format", kind, "--output", "out/")
    files = list((home.path / "out").iterdir())
    assert (len(files), done["masked"]) == (3, 1)
    assert all("1 secret masked" in file.read_text(encoding="utf-8") for file in files)
    assert not any(
        "walrus" in f"{file.name}{file.read_text(encoding='utf-8')}".lower() for file in files
    )


def test_a_running_server_learns_of_a_new_secret(home, writer):
    session = writer.session()
    writer.prompt(session, f"{'Some words. ' * 400} Use {PASSWORD} today")
    with connect(home) as agent:
        assert PASSWORD in "".join(agent.pages("read", session=session, budget=600))
        writer.prompt(writer.session(), f"PGPASSWORD={PASSWORD} psql")
        assert f"Use {LABEL} today" in "".join(agent.pages("read", session=session, budget=600))


def test_it_is_masked_in_another_spelling(writer):
    key = planted()["rsa key"]
    writer.prompt(writer.session(), f"postgres://app:p%40ss-w0rd@db\n{key.text}")
    writer.prompt(writer.session(), planted()["github"].text)
    with History.open() as history:
        masker = history.masker()
    assert masker.mask("Try p@ss-w0rd now") == "Try [redacted url-password] now"
    assert masker.mask("Try p@s\x1b[1ms-w0rd") == "Try [redacted url-password]"
    assert masker.mask("Shortened: p@ss-…") == "Shortened: [redacted url-password]…"
    assert masker.mask("Starts with ghp_...") == "Starts with ghp_..."
    assert not leaks(key.secret, masker.mask(key.secret.split("\n")[2]))


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_password_and_its_base64_give_each_other_away(writer, history, ending):
    in_kubernetes, printed = (
        b64encode(f"{password}{ending}".encode()).decode() for password in ("Cobalt7095", PASSWORD)
    )
    writer.prompt(writer.session(), f"DB_PASSWORD={PASSWORD}\ndata:\n  password: {in_kubernetes}")
    masked = history.masker().mask(["Cobalt7095", printed])
    assert [text.rstrip("=") for text in masked] == [LABEL, LABEL]


@pytest.mark.parametrize(
    "arguments",
    [
        {"password": PASSWORD},
        {"steps": [{"login": {"dbPass": PASSWORD}}]},
        {"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]},
        {"command": "redis-cli", "args": ["-a", PASSWORD]},
        {"run": ["sshpass", "-p", PASSWORD]},
    ],
)
def test_it_is_learnt_from_the_name_or_the_place_of_an_argument(writer, history, arguments):
    writer.reply(writer.session(), tool("run", arguments))
    assert history.masker().mask(f"Use {PASSWORD}") == f"Use {LABEL}"


@pytest.mark.parametrize("word", ["postgres", "password", "test", "admin", "nimbus", "invoice"])
def test_a_common_word_is_masked_only_where_it_is_the_password(home, writer, word):
    writer.prompt(writer.session(directory="/code/nimbus"), f"DB_PASSWORD={word}")
    session = writer.session()
    for said in ("Invoice totals", "Two invoices", "Read invoice_id", f"Now start {word} again"):
        writer.prompt(session, said)
    exported = home.run("export", "--all").stdout
    assert f"Now start {word} again" in exported
    assert (f"DB_PASSWORD={word}" in exported) == (word == "password")


def test_search_for_secrets_lists_the_repeats_too(home, writer):
    source, other = writer.session(), writer.session()
    writer.reply(source, tool("login", {"password": PASSWORD}))
    writer.prompt(other, f"Use {PASSWORD}")
    hits = home.json("search", "--secrets")
    assert {hit["session_id"] for hit in hits} == {source, other}
    assert PASSWORD not in json.dumps(hits)


def test_only_what_has_changed_is_scanned_again(writer, monkeypatch):
    old, new = writer.session(), writer.session()
    writer.prompt(old, f"DB_PASSWORD={PASSWORD}")
    scanned, scan = [], pack_scan.scan

    def note_and_scan(workspace, packs):
        scanned.extend({pack.session_id for pack in packs})
        return scan(workspace, packs)

    monkeypatch.setattr(pack_scan, "scan", note_and_scan)
    with History.open() as history:
        history.masker()
        history.masker()
        assert sorted(scanned) == sorted([old, new])
        writer.prompt(new, "DB_PASSWORD=Cobalt7095")
        assert history.masker().mask([PASSWORD, "Cobalt7095"]) == [LABEL, LABEL]
    assert scanned[2:] == [new]


def test_forget_takes_it_out_of_the_index(home, writer):
    session = writer.session()
    writer.prompt(session, f"DB_PASSWORD={PASSWORD}")
    writer.prompt(writer.session(), "Another")
    home.run("export", "--all")
    assert PASSWORD.encode() in home.index.read_bytes()
    home.run("forget", session, "--yes")
    assert PASSWORD.encode() not in plain_contents(home.index)
