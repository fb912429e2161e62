"""A file is replaced completely or not at all, and stays private."""

import os

import pytest

from opencode_introspect.support.atomic_write import atomic_write
from support.systems import posix_only


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "folder" / "notes"
    path.parent.mkdir()
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(str(path)) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == ["notes"]


@posix_only
def test_a_new_file_and_its_new_folders_are_private(tmp_path):
    tmp_path.chmod(0o755)
    path = tmp_path / "outer" / "inner" / "notes"
    with atomic_write(str(path)) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"
    modes = [place.stat().st_mode & 0o777 for place in (path, *path.parents[:3])]
    assert modes == [0o600, 0o700, 0o700, 0o755]


@posix_only
def test_a_replaced_file_can_keep_its_mode(tmp_path):
    path = tmp_path / "config"
    path.write_bytes(b"old")
    path.chmod(0o644)
    with atomic_write(str(path), keep_permissions=True) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o644)
