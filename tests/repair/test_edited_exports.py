"""Restore exports that another tool, or a secret scrubber, has changed."""

import json
import re
from datetime import UTC, datetime

import pytest

TIME = re.compile(r"(?<=: )1\d{12}\b")
FORMS = {
    "seconds": lambda ms: ms / 1000,
    "microseconds": lambda ms: ms * 1000,
    "text": str,
    "ISO": lambda ms: datetime.fromtimestamp(ms / 1000, UTC).isoformat(),
}
STORES = pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])


def only_an_export(home, store):
    """The export of a session, in a home whose OpenCode has none."""
    export = home.unpack(store).exports()[home.scenario("fix_test")]
    home.wipe_database()
    home.with_empty_database(store)
    return export


def sync(home, name, text):
    (home.path / name).write_text(text)
    return home.run("sync", home.path / name)


def with_times(export, form):
    return TIME.sub(lambda found: json.dumps(form(int(found[0]))), json.dumps(export))


def in_opencode(home):
    return home.json("show", "--source", home.database)


def as_exported(home, export):
    return home.json("show", "--source", home.path / f"answers/export/{export['info']['id']}.json")


@STORES
@pytest.mark.parametrize("form", FORMS)
def test_times_in_another_unit_reach_opencode_as_they_were(home, store, form):
    export = only_an_export(home, store)
    sync(home, "edited.json", with_times(export, FORMS[form]))
    home.run("restore", export["info"]["id"], "--apply")
    restored, original = in_opencode(home), as_exported(home, export)
    assert restored["messages"] == original["messages"]
    assert restored["session"]["created"] == original["session"]["created"]


@STORES
@pytest.mark.parametrize("corrected", ["edited.json", "a.json", "z.json"])
@pytest.mark.parametrize("fault", ["time", "cost"])
def test_a_doubtful_value_is_refused_until_the_file_is_corrected(home, store, corrected, fault):
    export = only_an_export(home, store)
    if fault == "time":
        edited = with_times(export, lambda ms: FORMS["ISO"](ms).removesuffix("+00:00"))
    else:
        edited = re.sub(r'"cost": [\d.]+', '"cost": "1,234"', json.dumps(export))
    sync(home, "edited.json", edited)

    done = home.run("restore", export["info"]["id"], "--apply", status=None)
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode and "edited.json" in said and "Correct the file" in said
    assert home.sessions("--source", home.database) == {}

    sync(home, corrected, json.dumps(export))
    home.run("restore", export["info"]["id"], "--apply")
    assert in_opencode(home)["messages"] == as_exported(home, export)["messages"]


def scrubbed(export, word, every=1):
    """With the session's id, and each `every`th other id, overwritten wherever it stands."""
    text = json.dumps(export)
    ids = list(dict.fromkeys(re.findall(r"(?:msg|prt)_\w{26}", text)))
    for id_ in [export["info"]["id"], *ids[::every]]:
        text = text.replace(id_, word)
    return text


def said(shown):
    return [
        (m["role"], m.get("gap"), [(p["type"], p.get("text"), p.get("output")) for p in m["parts"]])
        for m in shown["messages"]
    ]


@STORES
@pytest.mark.parametrize("word", ["REDACTED", "[REDACTED]", "***", "ses_xxxxxxxx"])
def test_sessions_scrubbed_to_one_word_stay_apart_and_count_once(home, store, word):
    exports = list(home.unpack(store).exports().values())
    folder = home.path / "shared"
    folder.mkdir()
    expected = home.sessions("--source", home.path / "answers/export").values()
    home.wipe_database()

    for n, export in enumerate(exports):
        earlier = export | {"messages": export["messages"][:2]}
        (folder / f"{n}-earlier.json").write_text(scrubbed(earlier, word))
    home.run("sync", folder)
    for n, export in enumerate(exports):
        (folder / f"{n}-later.json").write_text(scrubbed(export, word))
    home.run("sync", "--deep", folder)

    def summary(sessions):
        return sorted((s["title"], s["created"], s["messages"], s["cost"]) for s in sessions)

    assert summary(home.sessions().values()) == summary(expected)


@pytest.mark.parametrize("every", [1, 2, 3])
def test_a_scrubbed_session_is_restored_whole_and_in_order(home, opencode, every):
    export = only_an_export(home, opencode.version)
    original = as_exported(home, export)
    sync(home, "scrubbed.json", scrubbed(export, "REDACTED", every))
    [session_id] = home.sessions()
    home.run("restore", session_id, "--apply")

    assert said(in_opencode(home)) == said(home.json("show")) == said(original)
    again = home.path / "again.json"
    again.write_text(json.dumps(opencode.export(home, session_id, "code/shop")))
    assert said(home.json("show", "--source", again)) == said(original)
