"""Export files as people really have them."""

import json

import pytest

SAVED_AS = {
    "banner": lambda text: ("Exporting session: ses_x\n" + text).encode(),
    "banner on the same line": lambda text: ("Exporting session: ses_x" + text).encode(),
    "coloured banner": lambda text: (
        "\x1b[0mExporting [1/1]\x1b[0m\n" + text + "\nDone.\n"
    ).encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: (
        ("Exporting session: ses_x\n" + text).replace("\n", "\r\n").encode("utf-16")
    ),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-le"),
    "one line": lambda text: json.dumps(json.loads(text)).encode(),
    "in a list": lambda text: f"[\n{text}]".encode(),
}


@pytest.fixture(params=["1.19.6", "2.2.5"])
def exported(request, home):
    home.unpack(request.param)
    return home.path / f"answers/export/{home.scenario('non_ascii')}.json"


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_it_reads_the_same(home, exported, form):
    saved = home.path / "session.jsonl"
    saved.write_bytes(SAVED_AS[form](exported.read_text(encoding="utf-8")))
    assert home.json("show", "--source", saved) == home.json("show", "--source", exported)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: data.replace("è".encode(), b"\xe8"), "not UTF-8"),
        (lambda data: b"", "neither an OpenCode database nor an export"),
        (lambda data: b'{"name": "a package"}', "neither an OpenCode database nor an export"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(home, exported, content, cause):
    bad = home.path / "bad.json"
    bad.write_bytes(content(exported.read_bytes()))
    for command in (["list", "--source", bad], ["sync", bad]):
        error = home.run(*command, status=2).stderr
        assert "bad.json" in error and cause in error


def test_a_bad_file_in_a_folder_hides_no_other(home, exported):
    count = len(home.exports())
    (exported.parent / "package.json").write_text('{"name": "unrelated"}')
    exported.write_bytes(exported.read_bytes()[:900])
    done = home.run("list", "-n", "0", "--json", "--source", exported.parent)
    assert len(json.loads(done.stdout)) == count - 1
    assert exported.name in done.stderr and "package.json" not in done.stderr


def content(shown):
    return [
        (m["role"], [(p["type"], p.get("text"), p.get("output")) for p in m["parts"]])
        for m in shown["messages"]
    ]


@pytest.mark.parametrize("word", ["[REDACTED]", "REDACTED_SECRET", "msg_scrubbed"])
def test_scrubbed_ids_keep_every_record_in_file_order(home, tmp_path, word):
    home.unpack("1.19.6")
    export = home.exports()[home.scenario("fix_test")]
    clean = home.json("show", export["info"]["id"])
    for n, message in enumerate(export["messages"]):
        for record in (message["info"], *message["parts"]) if n % 4 else message["parts"][1:]:
            record["id"] = word
    (tmp_path / "whole.json").write_text(json.dumps(export))
    (tmp_path / "shorter.json").write_text(
        json.dumps(export | {"messages": export["messages"][:5]})
    )

    shown = home.json(
        "show", "--source", tmp_path / "whole.json", "--source", tmp_path / "shorter.json"
    )
    assert content(shown) == content(clean)
    assert shown["session"]["cost"] == clean["session"]["cost"]
    assert not any(message["reverted"] or message.get("gone") for message in shown["messages"])


def test_a_sanitized_export_never_replaces_the_real_text(home, tmp_path):
    home.unpack("1.19.6").run("sync")
    session_id = home.scenario("fix_test")
    real, export = home.json("show", session_id), home.exports()[session_id]
    export["info"]["title"] = "[redacted:session-title:x]"
    export["info"]["time"]["updated"] += 1000
    for part in (part for message in export["messages"] for part in message["parts"]):
        part.update({"text": "[redacted:text:x]"} if "text" in part else {})
    (tmp_path / "sanitized.json").write_text(json.dumps(export))
    home.wipe_database()

    home.run("sync", tmp_path / "sanitized.json")
    shown = home.json("show", session_id)
    assert (shown["session"]["title"], content(shown)) == (real["session"]["title"], content(real))


def test_sync_adds_an_export_to_the_archive_for_good(home, exported, tmp_path):
    moved = exported.rename(tmp_path / "elsewhere.json")
    home.wipe_database()
    home.run("sync", moved)
    moved.unlink()
    [session] = home.json("list")
    assert (session["id"], session["state"]) == (exported.stem, "elsewhere")
    assert home.hits("КРЕМ-брюле")
