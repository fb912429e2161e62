"""What `doctor` says of each kind of store is true, or else "unknown"."""

import shutil

import pytest

UNKNOWN = {"sessions": None, "messages": None, "parts": None}


@pytest.mark.parametrize("name", ["a.json", "session", "a.md", "a.JSON.bak", "a.db", "a.sqlite"])
@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
def test_an_export_is_no_corrupt_database_whatever_its_name(home, store, name):
    session_id = home.unpack(store).scenario("fix_test")
    messages = home.exports()[session_id]["messages"]
    file = home.path / "shared" / name
    file.parent.mkdir()
    shutil.copyfile(home.path / f"answers/export/{session_id}.json", file)

    found = home.json("doctor", "--source", file)
    parts = sum(len(m.get("parts", m.get("content", []))) for m in messages)
    counts = {"sessions": 1, "messages": len(messages), "parts": parts}
    assert (found["findings"], found["counts"]) == ([], counts)
    [described] = found["stores"]
    assert (described["generation"], described["size"]) == ("export", file.stat().st_size)


def test_a_folder_of_exports_counts_as_the_database_that_they_came_from(home):
    folder = home.unpack("1.19.6").path / "answers/export"
    with home.connect(folder / "notes.db") as db:
        db.execute("CREATE TABLE notes (text)")
    found = home.json("doctor", "--source", folder)
    assert found["findings"] == []
    assert found["counts"] == home.json("doctor", status=None)["counts"]

    shutil.copyfile(next(folder.glob("*.json")), folder / "again.json")
    counts = home.json("doctor", "--source", folder)["counts"]
    assert counts == UNKNOWN | {"sessions": found["counts"]["sessions"]}


@pytest.mark.parametrize("given", [False, True])
def test_the_counts_of_a_corrupt_database_are_unknown(home, given):
    with home.unpack("1.19.6").database.open("r+b") as file:
        file.write(bytes(100))
    options = ["--source", home.database] if given else []
    found = home.json("doctor", *options, status=1)
    assert found["counts"] == UNKNOWN
    assert "database-corrupt" in [finding["code"] for finding in found["findings"]]
    assert "sessions, messages and parts unknown" in home.run("doctor", *options, status=1).stdout


@pytest.mark.parametrize("store", ["1.1.65", "upgraded"])
def test_a_store_of_json_files_has_its_size_and_its_parts(home, store):
    storage = home.unpack(store).data / "storage"
    stores = home.json("doctor", status=None)["stores"]
    [described] = [store for store in stores if store["generation"] == "JSON"]
    assert described["size"] == sum(f.stat().st_size for f in storage.rglob("*") if f.is_file())
    messages = [file.stem for file in storage.glob("message/*/*.json")]
    assert described["counts"]["messages"] == len(messages)
    parts = [file for id_ in messages for file in storage.glob(f"part/{id_}/*.json")]
    assert described["counts"]["parts"] == len(parts)
