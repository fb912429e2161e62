"""Files in a mirror can be late, doubled, damaged, or not made by ocin at all."""

import os
import shutil

import pytest

from opencode_introspect.archive import packs
from opencode_introspect.mirror import file_format
from opencode_introspect.model.records import Record
from opencode_introspect.support.compression import compress, decompress
from support.archives import flip
from support.machines import files_in
from support.systems import posix_only

STRANGER = "0123456789ab"


@pytest.fixture
def written(laptop):
    """The laptop's one file of packs."""
    laptop.talk("heron")
    laptop.mirror()
    [path] = laptop.own_folder.glob("*.packs")
    return path


def put(shared, content):
    folder = shared / "ocin-mirror" / STRANGER
    folder.mkdir(exist_ok=True)
    path = folder / f"1800000000000-{file_format.checksum(content)}.packs"
    path.write_bytes(content)
    return path


def pack_with_size(size):
    records = [Record("", "session", "k", {}, b"{}", "opencode.db")]
    plain = decompress(packs.encode("ses_x", 0, records, {"opencode.db": ("opencode", STRANGER)}))
    return compress([plain.replace(b'"sizes":[2]', b'"sizes":[%d]' % size)])


def file_with(*, source="opencode.db", kind="session", key="k", data=None, **fields):
    copy = {"app": "opencode", "machine": STRANGER, "vanished": 0, "changed": 1}
    copy |= fields.pop("copy", {})
    records = [Record("", kind, key, {}, b"{}", source)]
    data = data or packs.encode("ses_x", 0, records, {source: ("opencode", STRANGER)})
    entry = {"session": "ses_x", "pack": 0, "chunk": 0, "serial": 1, "copies": {source: copy}}
    entry |= {"groups": [""], "size": len(data), "checksum": file_format.checksum(data)}
    return file_format.encode(STRANGER, [file_format.MirrorPart(entry | fields, data)])


@pytest.mark.parametrize("fault", ["late", "half", "empty", "header", "format number", "records"])
def test_a_bad_file_is_named_and_its_owner_writes_it_again(laptop, desktop, written, fault):
    size = written.stat().st_size
    if fault == "late":
        written.unlink()
    elif fault in ("half", "empty"):
        os.truncate(written, size // 2 if fault == "half" else 0)
    else:
        flip(written, {"header": 40, "format number": 12, "records": size - 9}[fault], bit=1)

    assert desktop.mirror().waiting == (str(written),)
    assert written.name in desktop.warnings

    assert laptop.mirror().waiting == ()
    assert written.name in laptop.warnings
    assert desktop.mirror().waiting == ()
    assert desktop.texts() == laptop.texts()


def test_a_file_that_arrives_in_the_end_is_read(laptop, desktop, written):
    content = written.read_bytes()
    written.write_bytes(content[:-20])
    assert desktop.mirror().waiting

    written.write_bytes(content)

    assert desktop.mirror().waiting == ()
    assert desktop.texts() == laptop.texts()


@pytest.mark.parametrize("late", [0, 1, 2])
def test_a_late_piece_of_a_long_session_goes_in_its_place(laptop, desktop, late):
    session_id = None
    for number in range(8):
        words = f"{number} {laptop.rng.randbytes(170_000).hex()}"
        session_id = laptop.talk_to_claude(words, session_id)
    laptop.mirror()
    path = sorted(laptop.own_folder.glob("*.packs"), key=first_pack)[late]
    content = path.read_bytes()
    path.unlink()
    desktop.mirror()

    path.write_bytes(content)
    desktop.mirror()

    with laptop.history() as theirs, desktop.history() as ours:
        expected = [(m.id, m.reverted) for m in theirs.show(session_id).messages]
        assert [(m.id, m.reverted) for m in ours.show(session_id).messages] == expected


def first_pack(path):
    with path.open("rb") as file:
        return file_format.read_header(file)["parts"][0]["pack"]


def test_the_owner_hears_of_damage_that_only_another_machine_sees(
    laptop, desktop, written, tmp_path
):
    desktop.shared = shutil.copytree(laptop.shared, tmp_path / "replica")
    damaged = desktop.shared / written.relative_to(laptop.shared)
    flip(damaged, damaged.stat().st_size - 9)
    desktop.mirror()
    shutil.copytree(desktop.own_folder, laptop.own_folder.with_name(desktop.own_folder.name))

    laptop.mirror()

    assert not written.exists()
    shutil.copytree(laptop.own_folder, damaged.parent, dirs_exist_ok=True)
    desktop.mirror()
    assert desktop.texts() == laptop.texts()


@pytest.mark.parametrize("keeps_original", [True, False])
def test_a_conflicted_copy_is_named_counted_once_and_removed(
    laptop, desktop, written, keeps_original
):
    double = shutil.copy(written, written.with_stem(f"{written.stem} (conflicted copy)"))
    if not keeps_original:
        written.unlink()

    desktop.mirror()

    assert "conflicted copy" in desktop.warnings
    assert desktop.calls() == 1
    laptop.mirror()
    assert not double.exists()
    assert len(list(laptop.own_folder.glob("*.packs"))) == 1


def test_a_doubled_folder_is_named_by_a_round_and_by_forget(laptop, written):
    double = shutil.copytree(written.parent, f"{written.parent} (1)")
    [session_id] = laptop.sessions()

    laptop.mirror()

    assert f"{double} is a second copy" in laptop.warnings
    assert f"\n  {double}" in laptop.run("forget", session_id, "--yes").stderr


def test_no_second_mirror_is_started_inside_the_first(laptop, written, shared):
    before = files_in(shared)

    error = laptop.run("mirror", shared / "ocin-mirror", status=2).stderr

    assert f"the mirror in {shared}." in error
    assert files_in(shared) == before


def test_a_damaged_file_stays_while_the_archive_lacks_something(laptop, written):
    laptop.wipe_database()
    laptop.run("sync")
    laptop.archive.unlink()
    flip(written, written.stat().st_size - 9)

    assert laptop.mirror().waiting == (str(written),)

    assert written.exists()


def test_a_newer_format_is_refused(laptop, written, shared):
    put(shared, b"ocin-mirror 2\nwhatever a later release writes")
    laptop.talk("wren")
    before = files_in(shared)

    error = laptop.run("mirror", shared, status=2).stderr

    assert "A newer release" in error and "Upgrade ocin" in error
    assert files_in(shared) == before


@pytest.mark.parametrize(
    "fields",
    [
        {"size": 10**12},
        {"size": 10**8},
        {"serial": 2**70},
        {"session": "ses_other"},
        {"session": "\ud800"},
        {"groups": 5},
        {"copies": {}},
        {"key": 5},
        {"data": b"not a pack"},
        {"data": pack_with_size(10**12)},
        {"data": pack_with_size(-1)},
        {"copy": {"changed": "soon"}},
        {"copy": {"app": "another-app"}},
        {"kind": "place", "copy": {"app": "claude-code"}},
        {"kind": "transcript", "copy": {"app": "claude-code"}},
    ],
    ids=lambda fields: ascii(fields)[:30],
)
def test_an_invalid_file_is_named_and_hides_nothing(laptop, desktop, written, shared, fields):
    path = put(shared, file_with(**fields))

    desktop.mirror()

    assert path.name in desktop.warnings or "ses_x" in desktop.warnings
    assert desktop.texts() == laptop.texts()


def test_a_name_in_the_mirror_never_makes_ocin_read_a_local_path(laptop, desktop, shared):
    desktop.talk("private")
    laptop.mirror()
    put(shared, file_with(source=str(desktop.database), copy={"machine": laptop.own_folder.name}))

    laptop.mirror()

    assert not laptop.hits("private")


@posix_only
def test_links_and_pipes_are_not_opened(laptop, desktop, written, shared, tmp_path):
    outside = written.rename(tmp_path / written.name)
    written.symlink_to(outside)
    os.mkfifo(written.with_name(f"1{'0' * 12}-{'0' * 32}.packs"))
    (shared / "ocin-mirror" / STRANGER).symlink_to(tmp_path)

    report = desktop.mirror()

    assert (report.received, len(report.waiting), report.machines) == (0, 2, ("laptop",))
    assert laptop.mirror().waiting == ()
    assert outside.exists()


@posix_only
def test_a_link_in_place_of_this_machines_folder_is_not_written_through(laptop, written, tmp_path):
    outside = laptop.own_folder.rename(tmp_path / "outside")
    laptop.own_folder.symlink_to(outside)
    before = files_in(outside)

    assert "is a link" in laptop.run("mirror", laptop.shared, status=2).stderr

    assert files_in(outside) == before
