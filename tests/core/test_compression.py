"""A frame comes back as it was written, and damage to it is noticed."""

import random

import pytest

from opencode_introspect.support import compression


@pytest.mark.parametrize("size", [0, 1, 128 * 1024, 300_000, 9_000_000])
def test_data_of_any_size_comes_back(size: int) -> None:
    data = (random.Random(size).randbytes(200_000) * 45)[:size]
    frame = compression.compress([data[:7], data[7:]])

    assert compression.claimed_size(frame) == size
    assert compression.decompress(frame) == compression.reader(frame).read() == data
    compression.verify(frame)


@pytest.mark.parametrize("read", [compression.decompress, compression.verify])
def test_a_frame_that_is_cut_changed_or_extended_is_damaged(read) -> None:
    frame = compression.compress([random.Random(1).randbytes(300_000)])
    changed = frame[:1000] + bytes([frame[1000] ^ 1]) + frame[1001:]

    for damaged in (b"", frame[:3], frame[:200_000], frame[:-1], changed, frame + b"x", frame * 2):
        with pytest.raises(compression.DamagedError):
            read(damaged)
