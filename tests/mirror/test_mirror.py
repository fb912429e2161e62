"""Machines that share a folder have one history."""

import shutil

import pytest

from opencode_introspect.mirror import file_format, tidy
from support.archives import contents, flip_in_pack
from support.clinic import delete, findings
from support.home import Home
from support.machines import Machine, files_in
from support.systems import posix_only


def both_apps(machine, words):
    return [machine.talk(words), machine.talk_to_claude(words)]


def exchange(*machines):
    for machine in (*machines, *machines[:-1]):
        machine.mirror()


def mirrored_text(folder):
    """Every record in the files under a folder, also in the parts that were replaced."""
    bodies = []
    for path in folder.rglob("*.packs"):
        with path.open("rb") as file:
            for entry in file_format.read_header(file)["parts"]:
                part = file_format.MirrorPart(entry, file.read(entry["size"]))
                bodies += [record.body for record in file_format.decode_records(part)]
    return b"".join(bodies).decode()


def test_after_a_round_each_machine_has_the_same_history(laptop, desktop, shared):
    theirs, ours = both_apps(laptop, "heron"), both_apps(desktop, "otter")

    first = laptop.run("mirror", shared)
    second = desktop.run("mirror", shared)
    third = laptop.run("mirror", shared)

    assert "with any secrets in them" in first.stderr
    assert "Wrote 2 sessions" in second.stdout and "Read 2 sessions" in second.stdout
    assert (third.stdout, third.stderr) == ("Read 2 sessions. Other machines: desktop.\n", "")
    for machine in (laptop, desktop):
        assert machine.sessions().keys() == {*theirs, *ours}
        assert {hit["session_id"] for hit in machine.hits("heron")} == set(theirs)
        assert machine.sessions("--machine", "desktop").keys() == set(ours)
        rows = machine.json("usage", "--by", "machine")["rows"]
        assert {row["key"]: row["calls"] for row in rows} == {"laptop": 2, "desktop": 2}
    assert {desktop.sessions()[id_]["state"] for id_ in theirs} == {"elsewhere"}
    assert "otter" not in mirrored_text(laptop.own_folder)


def test_a_machine_that_lost_its_disk_gets_every_record_back(any_recorded, tmp_path, shared):
    old, new = any_recorded, Home(tmp_path / "new")
    old.data.mkdir(parents=True, exist_ok=True)
    (old.data / "auth.json").write_text('{"demo": {"key": "the-credential"}}')
    old.run("mirror", shared)

    new.run("mirror", shared)

    def records(home):
        return {
            id_: sorted((r._replace(source=r.source.partition("@")[0]) for r in found), key=repr)
            for id_, (found, _) in contents(home.archive)[0].items()
        }

    assert records(new) == records(old)
    assert new.json("usage")["total"] == old.json("usage")["total"]
    assert b"the-credential" not in repr(records(new)).encode()


def test_a_round_with_nothing_new_writes_nothing(laptop, desktop, shared):
    both_apps(laptop, "heron"), both_apps(desktop, "otter")
    exchange(laptop, desktop)
    before = files_in(shared)

    for machine in (laptop, desktop):
        assert machine.mirror()[1:4] == (0, 0, 0)
        shutil.rmtree(machine.archive.with_name("mirrors"))
        assert machine.mirror()[1:4] == (0, 0, 0)
        [state] = machine.archive.with_name("mirrors").glob("*.db")
        state.write_bytes(b"damaged" * 1000)
        assert machine.mirror(deep=True)[1:4] == (0, 0, 0)
    assert files_in(shared) == before


@pytest.mark.parametrize("talk", [Machine.talk, Machine.talk_to_claude])
def test_a_turn_writes_little_however_long_its_session_is(laptop, desktop, talk):
    session_id = None
    for size in (400_000, 400_000, 400_000, 100_000, 1_500_000):
        session_id = talk(laptop, laptop.rng.randbytes(size).hex(), session_id)
    laptop.mirror()

    talk(laptop, "one more thing", session_id)

    assert 0 < laptop.mirror().bytes_written < 500_000
    desktop.mirror()
    assert desktop.texts() == laptop.texts()


def test_many_rounds_leave_few_files_and_little_waste(laptop, desktop, shared, monkeypatch):
    monkeypatch.setattr(tidy, "_SOME_SMALL_FILES", 5)
    ids = [laptop.talk(laptop.rng.randbytes(8000).hex()) for _ in range(30)]
    for _ in range(60):
        laptop.talk(laptop.rng.randbytes(2000).hex(), laptop.rng.choice(ids))
        laptop.mirror()

    files = files_in(shared)
    [(packed,)] = laptop.archive_rows("SELECT total(length(data)) FROM packs")
    assert len(files) < 12
    assert sum(map(len, files.values())) < 1.5 * packed
    desktop.mirror()
    assert desktop.texts() == laptop.texts()


@pytest.mark.parametrize("talk", [Machine.talk, Machine.talk_to_claude])
def test_a_session_that_went_on_in_two_places_keeps_both_endings(laptop, desktop, talk, tmp_path):
    session_id = talk(laptop, "start")
    exchange(laptop, desktop)
    desktop.run("restore", session_id, "--apply")
    desktop.now = laptop.now + 10_000
    talk(laptop, "heron", session_id), talk(desktop, "otter", session_id)

    exchange(laptop, desktop)

    for machine in (laptop, desktop):
        assert machine.texts() == {session_id: ["Done."] * 3 + ["heron", "otter", "start"]}
        assert machine.calls() == 3
        messages = machine.json("show", session_id)["messages"]
        marks = [(m.get("elsewhere"), m.get("gone"), m["reverted"]) for m in messages]
        assert marks.count((True, None, False)) == 2 and marks.count((None, None, False)) == 4
        assert machine.mirror().bytes_written == 0
    assert "otter" not in mirrored_text(laptop.own_folder)
    server = Machine(tmp_path / "server", laptop.shared)
    server.mirror()
    counts = [(m.sessions()[session_id]["turns"], m.calls()) for m in (laptop, desktop, server)]
    assert counts == [(3, 3)] * 3
    assert not any(m["reverted"] for m in server.json("show", session_id)["messages"])
    assert server.hits("heron") and server.hits("otter")


def test_what_came_from_a_backup_or_an_export_is_passed_on_once(laptop, desktop, tmp_path):
    retired = Machine(tmp_path / "retired", tmp_path / "unused")
    from_backup = retired.talk("heron")
    retired.run("backup", tmp_path / "backups")
    from_export = retired.talk("otter")
    retired.run("export", from_export, "--format", "opencode", "-o", tmp_path / "export.json")
    laptop.run("sync", tmp_path / "backups", tmp_path / "export.json")

    exchange(laptop, desktop)

    machines = {id_: session["machine"] for id_, session in desktop.sessions().items()}
    assert machines == {from_backup: "retired", from_export: None}
    assert mirrored_text(desktop.own_folder) == ""


def test_when_a_machines_folder_is_deleted_another_writes_its_sessions(laptop, desktop):
    both_apps(laptop, "heron")
    exchange(laptop, desktop)

    shutil.rmtree(laptop.own_folder)

    assert desktop.mirror().sent == 2
    assert "heron" in mirrored_text(desktop.own_folder)


@pytest.mark.parametrize("fault", ["flipped", "deleted", "deleted with the index", "older copy"])
def test_the_mirror_heals_a_damaged_archive(laptop, desktop, fault):
    own, theirs = laptop.talk("heron"), desktop.talk("otter")
    exchange(laptop, desktop)
    older = laptop.archive.read_bytes()
    laptop.talk("wren", own), desktop.talk("vole", theirs)
    exchange(laptop, desktop)
    delete(laptop, own)
    expected, own_folder = laptop.texts(), laptop.own_folder

    if fault == "flipped":
        flip_in_pack(laptop, own), flip_in_pack(laptop, theirs)
        laptop.run("sync", "--deep")
        assert "archive-damaged" in findings(laptop)
    elif fault == "older copy":
        laptop.archive.write_bytes(older)
    else:
        laptop.archive.unlink()
        if fault != "deleted":
            laptop.index.unlink()
    laptop.mirror()

    assert laptop.texts() == expected
    assert laptop.sessions()[own]["state"] == "gone"
    assert "archive-damaged" not in findings(laptop)
    assert laptop.own_folder == own_folder


def test_a_file_is_not_replaced_by_less_than_it_holds(laptop, desktop):
    session_id = laptop.talk("heron")
    laptop.mirror()
    older = laptop.archive.read_bytes(), laptop.database.read_bytes()
    laptop.talk("wren", session_id)
    laptop.mirror()
    # Both go back in time, and the session then grows past its former size.
    laptop.archive.write_bytes(older[0]), laptop.database.write_bytes(older[1])
    laptop.talk("otter " * 500, session_id)

    laptop.mirror()

    assert "wren" in mirrored_text(laptop.own_folder)
    assert "otter" in mirrored_text(laptop.own_folder)


def test_forget_empties_this_machines_files_and_names_the_other_holders(laptop, desktop, tmp_path):
    secret, kept = laptop.talk("heron"), laptop.talk("wren")
    theirs = desktop.talk_to_claude("otter")
    exchange(laptop, desktop)

    assert "the archive of the machine desktop" in laptop.run("forget", secret, "--yes").stderr
    assert "files of the machine desktop" in laptop.run("forget", theirs, "--yes").stderr

    assert "heron" not in mirrored_text(laptop.shared)
    desktop.talk_to_claude("more", theirs)
    exchange(laptop, desktop)
    assert "heron" not in mirrored_text(laptop.shared)
    assert laptop.sessions().keys() == {kept}
    assert desktop.sessions().keys() == {secret, kept, theirs}

    reinstalled = Machine(tmp_path / "again" / "laptop", tmp_path / "copy")
    shutil.copytree(laptop.shared, reinstalled.shared, dirs_exist_ok=True)
    reinstalled.mirror()
    assert reinstalled.sessions().keys() == {kept}

    laptop.run("forget", "--revoke", theirs)
    laptop.mirror()
    assert laptop.texts()[theirs] == desktop.texts()[theirs]


def test_forget_names_an_unmounted_mirror_and_the_next_round_cleans_it(laptop, shared):
    secret = laptop.talk("heron")
    laptop.mirror()
    away = shared.rename(shared.with_name("away"))

    assert f"the mirror {shared}" in laptop.run("forget", secret, "--yes").stderr

    away.rename(shared)
    laptop.mirror()
    assert mirrored_text(shared) == ""


def test_an_unmounted_folder_is_never_created(laptop, tmp_path):
    laptop.talk("heron")
    mount_point = tmp_path / "nas"
    mount_point.mkdir()
    assert "not mounted" in laptop.run("mirror", mount_point / "ocin", status=2).stderr
    assert not any(mount_point.iterdir())

    laptop.run("mirror", mount_point)
    shutil.rmtree(mount_point / "ocin-mirror")
    assert "skipped" in laptop.run("mirror", mount_point, status=2).stderr
    assert not any(mount_point.iterdir())

    assert laptop.json("mirror", mount_point, "--start-over")["sent"] == 1


@pytest.mark.parametrize("is_exact", [False, True])
def test_a_cloned_home_writes_under_a_name_of_its_own(laptop, desktop, tmp_path, is_exact):
    laptop.talk("heron")
    laptop.mirror()
    clone = Machine(tmp_path / "clone", laptop.shared)
    shutil.copytree(laptop.path, clone.path, dirs_exist_ok=True)
    laptop.talk("wren")
    laptop.mirror()
    original = files_in(laptop.own_folder)
    clone.talk("otter")

    with pytest.MonkeyPatch.context() as patch:
        if is_exact:  # As in a copy of a virtual machine's disk, nothing local tells them apart.
            [(mark,)] = laptop.archive_rows("SELECT host FROM state")
            patch.setattr("opencode_introspect.archive.machines.host_mark", lambda _: mark)
        clone.mirror()

    assert clone.own_folder != laptop.own_folder
    assert files_in(laptop.own_folder) == original
    desktop.mirror()
    assert (len(desktop.texts()), desktop.calls()) == (3, 3)


@posix_only
def test_one_mirror_under_two_paths_is_not_taken_for_a_clone(laptop, desktop, shared, tmp_path):
    (tmp_path / "link").symlink_to(shared)
    session_id = laptop.talk("heron")
    for path in (shared, tmp_path / "link") * 2:
        laptop.shared = path
        laptop.talk("wren", session_id)
        assert laptop.mirror().machines == ()

    desktop.mirror()
    assert desktop.texts() == laptop.texts()


def test_a_mirror_of_format_1_is_read(home, shared):
    Home(shared).unpack("mirror-format-1")

    assert home.json("mirror", shared)["waiting"] == []

    sessions = home.sessions().values()
    assert {(s["machine"], s["app"], s["title"]) for s in sessions} == {
        (machine, app, word)
        for machine, word in (("laptop", "heron"), ("desktop", "otter"))
        for app in ("opencode", "claude-code")
    }
    assert home.json("usage")["total"]["calls"] == 5
